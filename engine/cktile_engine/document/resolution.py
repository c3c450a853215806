"""Resolves a document into its layout and findings, for both the GUI and the command line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec

from cktile_engine.analysis.checks import check_distribution, check_layout, check_window
from cktile_engine.cpp.parameters import Parameter, with_warp_gemms_merged
from cktile_engine.cpp.reader import Entry, Reading
from cktile_engine.document.model import Choice, ChoiceByLine, Document
from cktile_engine.document.slips import with_slip_marked
from cktile_engine.document.stages import stage_document
from cktile_engine.findings import Finding, InputError, error, has_errors, warning, worst_first
from cktile_engine.hardware.memory_instructions import Operation
from cktile_engine.hardware.targets import get_target
from cktile_engine.layout import Layout, Settings
from cktile_engine.path.stage import StageRole
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.validation import blocking_errors
from cktile_engine.wording import listing, sentence

_MOST_NAMES_OFFERED = 6


@dataclass(frozen=True)
class Resolution:
    """A document's layout and findings. There is a `layout` whenever a tile can be computed."""

    document: Document
    reading: Reading
    entry: Entry | None
    layout: Layout | None
    findings: tuple[Finding, ...]
    lds_entry: Entry | None = None
    lds_reading: Reading | None = None  # of the document's `lds_from`

    @cached_property
    def of_buffer(self) -> "Resolution | None":
        """The resolution of the LDS descriptor's text, if that is a separate text."""
        holder, reading = self.document.lds_from, self.lds_reading
        if holder is None or reading is None or holder.source == self.document.source:
            return None
        findings = worst_first(
            [*reading.findings, *(self.lds_entry.findings if self.lds_entry else ())]
        )
        holder = msgspec.structs.replace(holder, lds=self.document.lds)
        return Resolution(holder, reading, None, None, findings, self.lds_entry)

    @property
    def encoding(self) -> Encoding | None:
        """The encoding as the layout uses it, with lanes added to a wave-level encoding."""
        return self.layout.encoding if self.layout else self.entry.encoding if self.entry else None

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        entries = (entry for entry in (self.entry, self.lds_entry) if entry)
        asked = [parameter for entry in entries for parameter in entry.parameters]
        return with_warp_gemms_merged([*self.reading.macros, *asked])


def candidates(reading: Reading) -> list[Entry]:
    """The encodings that could be meant when none is chosen."""
    whole = [entry for entry in reading.entries if not (entry.is_part or entry.is_discarded)]
    whole = [entry for entry in whole if not entry.is_secondary] or whole
    if live := [entry for entry in whole if entry.live]:
        return live
    # Undecided branches of one function all wait for the same names, so the first speaks for all.
    undecided = [entry for entry in whole if entry.live is None]
    return list({entry.name: entry for entry in reversed(undecided)}.values())[::-1]


def default_entry(reading: Reading) -> Entry | None:
    """The default among several entries: the first global load, even in an undecided branch."""
    possible = candidates(reading)
    loads = [
        entry
        for entry in reading.entries
        if entry.live is not False and not (entry.is_part or entry.is_discarded)
        if re.search("(?i)dram|global", entry.name) and not entry.is_secondary
    ]
    if len(possible) > 1 and loads:
        return min((e for e in loads if e.name == loads[0].name), key=lambda e: not e.live)
    return next(iter(possible), None)


def resolve(
    document: Document,
    reading: Reading | None = None,
    *,
    remarks: Sequence[Finding] = (),
    lds_reading: Reading | None = None,
) -> Resolution:
    """Resolve a document into a layout. Bad input becomes a finding, never an exception.

    A choice in a dead `if constexpr` branch moves to its function's live one, and a data type that
    nobody chose becomes the source's. The resolution's document holds both changes. `remarks` are
    findings about how the document was made, such as a flag without effect. They join those of a
    layout.

    Of a data path, this resolves the stage on show by itself, with the checks for its role.
    """
    try:
        if document.stages:
            document, reading = stage_document(document, document.spec().name), None
        reading = reading or document.read()
        lds_reading = (lds_reading or document.lds_from.read()) if document.lds_from else None
    except InputError as refusal:
        return Resolution(document, Reading(()), None, None, (_as_finding("input", refusal),))
    entry, layout = _chosen(document.encoding, reading), None
    if entry is None and document.encoding and reading.entries:
        if (entry := _only_live_branch(document.encoding.name, reading)) is None:
            return without_chosen_entry(document, reading)
        moved = f"{_gone(document.encoding, reading)}; this is the function's one live branch"
        remarks = [*remarks, warning("chosen-encoding", moved, entry.span)]
    if entry and (heir := _live_heir(entry, document.encoding, reading)):
        entry, document = heir, msgspec.structs.replace(document, encoding=Choice.of(heir))
    if entry and entry.encoding and document.follows_source_type:
        dtype = entry.dtype or Settings().dtype
        if dtype != document.settings.dtype:
            return _resolve_as(dtype, document, remarks)
    buffer = _chosen_descriptor(document.lds, lds_reading or reading) if document.lds else None
    findings, of_buffer = list(reading.findings), list[Finding]()
    if entry is None:
        if not findings:
            what = "live " if reading.entries else ""
            findings.append(error("no-encoding", f"There is no {what}tile_distribution_encoding"))
    elif entry.encoding and not blocking_errors(entry.encoding):
        try:
            layout, of_buffer = _in_buffer(
                layout_of(entry.encoding, document.settings), document, buffer
            )
            findings += (*_checked(layout, document.role, outer=entry.is_outer), *remarks)
        except InputError as refusal:
            findings.append(_as_finding("settings", refusal))
    elif entry.live is False:
        why = f", as {entry.why_dead}" if entry.why_dead else ""
        findings.append(error("dead-branch", f"This encoding is in a dead branch{why}", entry.span))
    findings += entry.findings if entry else ()
    if document.lds_from and document.lds_from.source != document.source:
        of_buffer = [replace(finding, span=None) for finding in of_buffer]
    marked = with_slip_marked(worst_first(findings + of_buffer), document, reading, entry)
    return Resolution(document, reading, entry, layout, marked, buffer, lds_reading)


def _checked(layout: Layout, role: StageRole | None, *, outer: bool) -> Sequence[Finding]:
    if role is None:
        return check_layout(layout, outer=outer)
    found = check_distribution(layout, outer=outer)
    if outer or not role.in_global_memory:
        return found
    found = check_window(layout, found, Operation.STORE if role.num_inputs else Operation.LOAD)
    if role.in_lds and layout.vector_bytes >= max(layout.target.direct_to_lds_bytes, default=0):
        return [each for each in found if each.code != "narrow-vector"]  # none wider goes to LDS
    return found


def _resolve_as(dtype: str, document: Document, remarks: Sequence[Finding]) -> Resolution:
    settings = msgspec.structs.replace(document.settings, dtype=dtype)
    typed = msgspec.structs.replace(document, settings=settings, default_dtype=None)
    resolution = resolve(typed, remarks=remarks)
    return replace(
        resolution, document=msgspec.structs.replace(resolution.document, default_dtype=dtype)
    )


def layout_of(encoding: Encoding, settings: Settings) -> Layout:
    return Layout(encoding.with_lanes(get_target(settings.target).wave_size), settings)


def without_chosen_entry(document: Document, reading: Reading) -> Resolution:
    """The result when the chosen encoding is missing. No other encoding is substituted."""
    assert document.encoding
    others = list(dict.fromkeys(entry.title for entry in candidates(reading)))
    offer = f", such as {listing(others[:_MOST_NAMES_OFFERED], 'or')}" if others else ""
    gone = error(
        "chosen-encoding",
        _gone(document.encoding, reading),
        fix=f"Look for a typo in it, or choose another{offer}.",
    )
    is_own = document.lds_from is None
    buffer = _chosen_descriptor(document.lds, reading) if document.lds and is_own else None
    return Resolution(document, reading, None, None, worst_first([*reading.findings, gone]), buffer)


def explicit_choice(resolution: Resolution) -> Choice | None:
    """The choice to store so that every command selects the same encoding."""
    choice, entry = resolution.document.encoding, resolution.entry
    is_open = choice is None and len(candidates(resolution.reading)) > 1
    return Choice.of(entry) if entry and is_open else choice


def _gone(choice: Choice, reading: Reading) -> str:
    has_namesakes = any(entry.name == choice.name for entry in reading.entries)
    what = f"{choice.name} with ordinal {choice.ordinal}" if has_namesakes else choice.name
    return f"The chosen encoding, {what}, is not in the source"


def _only_live_branch(name: str, reading: Reading) -> Entry | None:
    """The function's only live encoding, to which a choice of a dead one would move."""
    branches = [each for each in reading.entries if each.name == name]
    live = [each for each in branches if each.live is not False]
    return live[0] if len(branches) > len(live) == 1 else None


def _chosen(choice: Choice | None, reading: Reading) -> Entry | None:
    if choice is None:
        return default_entry(reading)
    namesakes = _namesakes(choice, reading.entries, reading)
    return min(namesakes, key=lambda each: not choice.names(each), default=None)


def _namesakes(choice: Choice, entries: Sequence[Entry], reading: Reading) -> list[Entry]:
    """The entries with the chosen name. Empty if it is missing, unless an `#if` may hide it."""
    found = [each for each in entries if each.name == choice.name]
    if any(map(choice.names, found)):
        return found
    bodies = [each.function for each in found if each.function]
    dead = reading.dead_spans
    return found if any(b.start <= d.start < b.end for b in bodies for d in dead) else []


def _live_heir(entry: Entry, choice: Choice | None, reading: Reading) -> Entry | None:
    """The encoding that the chosen function makes instead, if the choice is dead or gone."""
    name = choice.name if choice else entry.name
    rivals = [each for each in reading.entries if each.name == name and each.live is not False]
    is_named = choice is None or choice.names(entry)
    if (is_named and entry in rivals) or isinstance(choice, ChoiceByLine):
        return None
    return min(rivals, key=lambda e: (not e.live, e.is_part, e.is_discarded), default=None)


def _chosen_descriptor(choice: Choice, reading: Reading) -> Entry | None:
    """The chosen descriptor or, if its branch is dead, the one that its function makes instead."""
    if isinstance(choice, ChoiceByLine):
        return next(filter(choice.names, reading.descriptors), None)
    namesakes = _namesakes(choice, reading.final_descriptors, reading)
    rivals = [each for each in namesakes if each.live is not False]
    return min(rivals, key=lambda each: (each.is_part, not choice.names(each)), default=None)


def _in_buffer(
    layout: Layout, document: Document, buffer: Entry | None
) -> tuple[Layout, list[Finding]]:
    """Attach the LDS buffer. An unusable one disables only the LDS analyses."""
    if document.lds is None:
        return layout, []
    name, findings = document.lds.name, list(buffer.findings if buffer else ())
    if buffer and has_errors(findings):
        why = f"needs {listing(buffer.needs)}" if buffer.needs else "has an error"
        return replace(layout, lds_problem=f"the LDS descriptor {name} {why}"), findings
    if buffer is None or buffer.descriptor is None:
        gone = error("lds-descriptor", f"{name} makes no LDS descriptor")
        problem = f"the chosen LDS descriptor, in {name}, is not in the source"
        return replace(layout, lds_problem=problem), [gone, *findings]
    try:
        return replace(layout, lds=buffer.descriptor), findings
    except InputError as refusal:
        if document.role is StageRole.DIRECT_TO_LDS:  # its descriptor may have another shape
            return layout, findings
        misfit = replace(_as_finding("lds-descriptor", refusal), span=buffer.span)
        return replace(layout, lds_problem=str(refusal)), [misfit]


def _as_finding(code: str, refusal: InputError) -> Finding:
    return error(code, sentence(str(refusal)))
