"""Resolves a document into its data path, for both the GUI and the command line."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec

from cktile_engine.analysis.memory_checks import check_coalescing
from cktile_engine.cpp.reader import Reading
from cktile_engine.document.following import resolve_after
from cktile_engine.document.model import Document, StageSpec
from cktile_engine.document.resolution import Resolution, explicit_choice, resolve
from cktile_engine.document.stages import (
    as_path,
    encoding_holder,
    stage_document,
    warp_gemm_of,
    with_stage_edited,
)
from cktile_engine.findings import Finding, InputError, error, worst_first
from cktile_engine.hardware.memory_instructions import main_instruction
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import Compiled, Stage, StageRole
from cktile_engine.wording import sentence, size

_ABOUT_THE_BUFFER = {
    "lds-written-twice",
    "async-lds-ignored",
    "buffers-overlap",
    "lds-too-large",
    "lds-overrun",
}


@dataclass(frozen=True, eq=False)
class PathResolution:
    """The data path and findings of a document with stages."""

    document: Document
    path: DataPath
    _layouts: dict[str, Resolution] = field(repr=False)  # each stage by itself
    _faults: dict[str, list[Finding]] = field(repr=False)
    _followed: dict[str, Resolution] = field(repr=False)  # the last of each that had an entry

    def stage(self, name: str | None = None) -> Resolution:
        """Resolve the named stage, or the selected one, with its findings and its input link's."""
        return self._with_links[self.document.spec(name).name]

    def own_findings(self, name: str) -> tuple[Finding, ...]:
        """A stage's findings, except those about an encoding inherited from an earlier stage."""
        holder = encoding_holder(self.document, name).name
        shared = () if holder == name else self._layouts[holder].findings
        return tuple(each for each in self.stage(name).findings if each not in shared)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return worst_first(each for stage in self.path for each in self.own_findings(stage.name))

    def findings_seen_from(self, name: str, others: Iterable[str]) -> tuple[Finding, ...]:
        """The findings of all stages. Those in another text than this stage's lose their spans."""
        own = self.stage(name)
        found = list(own.findings)
        for other in (each for each in others if each != name):
            is_here = self.stage(other).document.source == own.document.source
            for each in self.own_findings(other):
                if not is_here:  # a finding about a link names its stages itself
                    where = f"In {other}: " if each in self._layouts[other].findings else ""
                    each = replace(each, span=None, message=where + each.message)
                found.append(replace(each, elements=None))
        return worst_first(found)

    def source_of(self, name: str) -> str:
        """The name of the text that the stage's findings point into."""
        return encoding_holder(self.document, name).source

    def without_history(self) -> "PathResolution":
        """A copy to pass as `before` that reuses cached work but does not move any choice."""
        return replace(self, _followed={})

    def showing(self, name: str) -> "PathResolution":
        return replace(self, document=msgspec.structs.replace(self.document, stage=name))

    @cached_property
    def _with_links(self) -> dict[str, Resolution]:
        return {name: self._linked(name, each) for name, each in self._layouts.items()}

    def _linked(self, name: str, alone: Resolution) -> Resolution:
        is_in_this_text = alone.lds_entry and alone.document.lds_from is None
        of_buffer = alone.lds_entry.span if alone.lds_entry and is_in_this_text else None
        of_encoding = alone.entry.span if alone.entry else None
        placed = (
            replace(each, span=of_buffer if each.code in _ABOUT_THE_BUFFER else of_encoding)
            for each in (*self._faults[name], *self.path.findings(name), *self._in_real_lds(name))
        )
        own, stage = list(alone.findings), self.path[name]
        if stage.role is StageRole.TRANSPOSING_READ and stage.accesses:  # the path says it too
            own = [each for each in own if each.code != "needs-newer-ck"]
        if stage.layout and stage.layout.instruction:  # the compiler's width replaces our guess
            own = [each for each in own if each.code != "uncoalesced"]
            own += check_coalescing(stage.layout, store=stage.role is StageRole.GLOBAL_STORE)
            alone = replace(alone, layout=stage.layout)
        return replace(alone, findings=worst_first([*own, *placed]))

    def _in_real_lds(self, name: str) -> Iterator[Finding]:
        """Check a write against its real LDS array.

        Edited stages are skipped, as it would grow too.
        """
        stage, facts = self.path[name], self.document.spec(name).compiled
        if not (facts and stage.is_as_compiled):
            return
        if facts.unwritten_bytes and all(
            f.code != "lds-unwritten" for f in self.path.findings(name)
        ):
            yield error(
                "lds-unwritten",
                f"{name} reads {size(facts.unwritten_bytes)} that nothing has written yet",
                fix="Check the origins of its window and of the writes, and their order.",
            )
        if facts.array_bytes and (accesses := stage.accesses):
            end = int((accesses.addresses * accesses.active).max()) + accesses.bytes_per_lane
            end += max(facts.bases) - (stage.base or 0)
            if stage.role.writes_lds and not stage.unchecked and end > facts.array_bytes:
                yield error(
                    "lds-overrun",
                    f"{name} writes up to byte {end} of {facts.array}, "
                    f"which has only {facts.array_bytes}",
                    fix="Make GetSmemSize include this descriptor's element space size.",
                )


def resolve_path(document: Document, before: PathResolution | None = None) -> PathResolution:
    """Resolve a document's data path.

    A single layout is treated as a global load. Bad input becomes a finding, never an exception.

    `before` is the resolution from before an edit. Its stages' choices are followed through the
    edited text, and whatever the edit leaves alone is not worked out again.
    """
    if not document.stages:
        document = _settled(document)
    layouts: dict[str, Resolution] = {}
    followed = dict(before._followed) if before else {}
    faults: dict[str, list[Finding]] = {}
    stages = []
    for name in [spec.name for spec in document.stages]:
        plain, old = stage_document(document, name), before._layouts.get(name) if before else None
        known = [*layouts.values(), *(before._layouts.values() if before else ())]
        if old and _is_the_same(old.document, plain):
            found = old
        else:
            found = _resolved(plain, followed.get(name), known)
        if found.document != plain:
            document = with_stage_edited(document, name, found.document)
        layouts[name], faults[name] = found, []
        followed |= {name: found} if found.entry else {}
        stages.append(_stage(document, document.spec(name), found, faults[name]))
    path = DataPath(stages, before.path if before else None)
    return PathResolution(document, path, layouts, faults, followed)


def _settled(plain: Document) -> Document:
    """Convert to a path, pinning the encoding and data type that the layout would resolve to."""
    found = resolve(plain)
    path = as_path(found.document)
    return path.with_stage(path.stages[0].name, encoding=explicit_choice(found))


def _is_the_same(one: Document, other: Document) -> bool:
    """Compare documents strictly: Python considers a parameter of true equal to 1."""
    pairs = (one, other), (one.lds_from or one, other.lds_from or other)
    return one == other and all(a.reads_like(b) for a, b in pairs)


def _resolved(plain: Document, followed: Resolution | None, known: list[Resolution]) -> Resolution:
    of_lds = _reading_of(plain.lds_from, known) if plain.lds_from else None
    found = resolve_after(followed, plain, _reading_of(plain, known), of_lds)
    # To a stage, no choice means "as the stage before", which no edit of the text should imply.
    now = found.document
    is_choice_lost = (plain.encoding and not now.encoding) or (plain.lds and not now.lds)
    return resolve(plain, found.reading) if is_choice_lost else found


def _reading_of(plain: Document, known: list[Resolution]) -> Reading | None:
    """Read a stage's text, sharing the reading between stages that have the same text."""
    for each in known:
        if each.reading.entries and each.document.reads_like(plain):
            return each.reading
        if each.lds_reading and each.document.lds_from and each.document.lds_from.reads_like(plain):
            return each.lds_reading
    return None


def _stage(document: Document, spec: StageSpec, found: Resolution, faults: list[Finding]) -> Stage:
    layout, gemm = found.layout, None
    try:
        gemm = warp_gemm_of(document, spec)
    except InputError as refusal:
        faults.append(error("warp-gemm", sentence(str(refusal))))
        layout = None
    if spec.role is StageRole.MULTIPLY and spec.encoding is None:
        faults.append(error("no-encoding", f"{spec.name} needs the encoding of its accumulator"))
        layout = None
    is_direct = spec.role is StageRole.DIRECT_TO_LDS and layout and not layout.lds_problem
    descriptor = found.lds_entry.descriptor if found.lds_entry and is_direct else None
    compiled = None
    if facts := spec.compiled:
        instruction = None if facts.is_partly_used else main_instruction(facts.instructions)
        used = document.capture.resources if document.capture else None
        compiled = Compiled(facts.fingerprint, instruction, used.vgprs if used else 0)
    fields = spec.name, spec.role, layout, spec.inputs, descriptor, spec.base, gemm
    area = spec.area if spec.role.reads_lds and layout else None
    if layout and area:  # a what-if may have made the window larger, or given it another rank
        window = layout.encoding.x_lengths
        area = tuple(map(max, area, window)) if len(area) == len(window) else None
    return Stage(*fields, area, spec.unchecked, spec.reuses, compiled)
