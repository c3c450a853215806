"""The cures of a document's data path, each written into a copy of the document and checked."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from cktile_engine.codegen.encoding import as_comment, dim_names
from cktile_engine.codegen.lds_descriptor import export_lds_descriptor
from cktile_engine.codegen.policy import (
    as_override,
    descriptor_function,
    encoding_function,
    function_name,
    swizzle_function,
)
from cktile_engine.document import (
    Choice,
    Document,
    PathResolution,
    StageSpec,
    resolve,
    resolve_path,
)
from cktile_engine.document.captured import CompiledStage, Maker
from cktile_engine.document.resolution import explicit_choice
from cktile_engine.document.stages import as_path, stage_document
from cktile_engine.editing.cures import with_buffer, with_encoding
from cktile_engine.editing.path_steps import Borrowed, set_buffer
from cktile_engine.findings import InputError, has_errors
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES
from cktile_engine.path.stage import StageRole
from cktile_engine.search.cures import path_cures
from cktile_engine.search.trips import (
    LdsTrip,
    PathCure,
    PathCures,
    find_trip,
    is_sound,
    serious_codes,
    trip_on_show,
)
from cktile_engine.search.writers import is_matrix_operand
from cktile_engine.wording import listing

_BY_HAND = as_comment(
    "These describe one buffer. If the kernel takes turns among several, give each a start of its "
    "own, and let GetSmemSize count them."
)


@dataclass(frozen=True, eq=False)
class WrittenCure(PathCure):
    document: Document
    code: str  # the C++ that is new in it


def document_cures(
    document: Document | PathResolution,
    stage: str | None = None,
    *,
    keep_writer: bool = False,
    on_step: Callable[[], object] = lambda: None,
) -> PathCures[WrittenCure]:
    """As `path_cures`. Without `stage`, the trip on show comes first if it has a conflict.

    A single layout is taken for a global load that is written to LDS, and stays a single layout.
    """
    single = document if isinstance(document, Document) and not document.stages else None
    resolved = _resolved(document) if isinstance(document, Document) else document
    path, shown = resolved.path, resolved.document.spec().name
    trip = trip_on_show(path, shown) if stage is None else find_trip(path, stage)
    for each in () if trip.is_misplaced else trip.stages:
        if has_errors(resolved.stage(each.name).findings):
            return PathCures(trip, obstacle=f"{'the layout' if single else each.name} has an error")
    layout = trip.write.layout
    keep_writer |= bool(single and layout and trip.conflict_cycles and is_matrix_operand(layout))
    found = path_cures(path, trip.name, keep_writer=keep_writer, on_step=on_step)
    written = []
    for cure in found.cures:
        on_step()
        with suppress(InputError):
            written.append(_written(resolved, cure, single))
    unwritten = "no cure can be written into this text" if found.cures and not written else ""
    return PathCures(found.present, written, found.obstacle or unwritten)


def _resolved(document: Document, before: PathResolution | None = None) -> PathResolution:
    if not document.stages:
        alone = resolve(document)
        document = as_path(replace(alone.document, encoding=explicit_choice(alone)))
        load, *others = document.stages
        write = others[0] if others else StageSpec("write", StageRole.LDS_WRITE, (load.name,))
        document = replace(document, stages=(load, write))
    return resolve_path(document, before and before.without_history())


def _written(resolved: PathResolution, cure: PathCure, single: Document | None) -> WrittenCure:
    cured, name, pieces = resolved, cure.before.name, []
    if writer := cure.writer:
        feeders = [stage.name for stage in cure.before.feeders]
        cured, code = with_encoding(cured, feeders, writer.layout, writer.raking)
        pieces.append(code)
    if cure.buffer:
        cured, code = with_buffer(cured, name, cure.buffer, cure.views)
        pieces.append(code)
    if cure.blocks:
        cured, code = _with_blocks(cured, cure)
        pieces.append(code)
    document = cured.document
    if single:
        document = _as_layout(single, stage_document(document, name))
        cured = _resolved(document, cured)
    after = LdsTrip(cured.path, name)
    gains_a_finding = serious_codes(cured.findings) - serious_codes(resolved.findings)
    if gains_a_finding or not (_keeps_promise(after, cure.after) and is_sound(cure.before, after)):
        raise InputError("the cure does not read back")
    fields = cure.before, after, cure.writer, cure.buffer, cure.views
    code = "\n".join(pieces)
    if document.capture:
        code = _BY_HAND + code if cure.blocks else _for_the_policy(resolved, cured, cure)
    return WrittenCure(*fields, document, code, blocks=cure.blocks)


def _with_blocks(resolved: PathResolution, cure: PathCure) -> tuple[PathResolution, str]:
    """The write and each read get a descriptor in a text of its own. Also gives the new C++."""
    assert cure.blocks
    document, write, pieces = resolved.document, cure.after.write, []
    for stage in cure.after.stages:
        assert stage.descriptor
        name = function_name(stage.name, "Descriptor")
        pieces.append(text := descriptor_function(name, stage.descriptor))
        buffer = Borrowed(Document(text, lds=Choice(name)), f"{stage.name} LDS")
        document = set_buffer(replace(document, stage=stage.name), buffer)
        document = document.with_stage(stage.name, base=None) if stage.role.reads_lds else document
    if swizzle := cure.blocks.swizzle:
        remark = as_comment(f"Make the global window of {write.name} on this view of its tensor.")
        name = function_name(write.name, "SwizzledView")
        pieces.append(remark + swizzle_function(name, swizzle, cure.blocks.along))
    settings = replace(document.spec(write.name).settings, swizzle=swizzle and (*swizzle,))
    document = replace(
        document.with_stage(write.name, settings=settings), stage=resolved.document.stage
    )
    return resolve_path(document, resolved.without_history()), "\n".join(pieces)


class _Function(NamedTuple):
    stage: str
    maker: Maker | None  # that it replaces
    text: str


def _new_functions(
    before: PathResolution, after: PathResolution, cure: PathCure
) -> Iterator[_Function]:
    """Under the names of those that made what they replace."""
    if cure.writer and (load := cure.before.load):
        old, new = before.stage(load.name), after.stage(load.name)
        assert old.entry
        assert new.encoding
        text = new.document.source
        if not (new.entry and new.entry.name == old.entry.name):  # the cure has added a second
            text = encoding_function(old.entry.name, new.encoding, dim_names(new.encoding))
        yield _Function(load.name, _facts(before, load.name).layout_from, text)
    if cure.buffer:
        write, written_by = cure.before.name, _facts(before, cure.before.name).buffer_from
        for name, view in ({write: cure.buffer} | cure.views).items():
            maker = _facts(before, name).buffer_from
            if name == write or (view, maker) != (cure.buffer, written_by):
                called = maker.at.function if maker else function_name(name, "Descriptor")
                yield _Function(name, maker, export_lds_descriptor(view, called))


def _for_the_policy(before: PathResolution, after: PathResolution, cure: PathCure) -> str:
    functions = list(_new_functions(before, after, cure))
    policy, *others = {maker.policy if maker else "" for _, maker, _ in functions}
    policy = "" if others else policy
    remarks = [
        f"{m.at.function} replaces the one at {m.at}." if m else _where_to_use(before, name, cure)
        for name, m, _ in functions
    ]
    remarks = ["Give this to the pipeline as its policy."] if policy else remarks
    if cure.extra_bytes > 0 and not policy:
        remarks.append(
            f"The buffer grows by {cure.extra_bytes} B. Make sure that GetSmemSize and the start "
            "of the next buffer follow this descriptor."
        )
    more = cure.extra_bytes + -cure.extra_bytes % WIDEST_ACCESS_BYTES
    return as_override((text for _, _, text in functions), policy, more, remarks)


def _where_to_use(resolved: PathResolution, name: str, cure: PathCure) -> str:
    """For a function that takes the place of code which is written in line."""
    alike = [read for read, view in cure.views.items() if view == cure.buffer]
    users = [name, *(alike if name == cure.before.name else ())]
    sites = ((each, _facts(resolved, each).sites) for each in users)
    places = (f"{each} ({found[0].stack[0]})" if found else each for each, found in sites)
    return f"Use this for the window of {listing(places)}."


def _facts(resolved: PathResolution, name: str) -> CompiledStage:
    return resolved.document.spec(name).compiled or CompiledStage("")


def _as_layout(single: Document, write: Document) -> Document:
    taken = ("source", "parameters", "encoding", "lds", "lds_from")
    document = replace(single, **{field: getattr(write, field) for field in taken})
    return document.with_settings(lds_strides=write.settings.lds_strides)


def _keeps_promise(found: LdsTrip, promised: LdsTrip) -> bool:
    mine, theirs = (
        (trip.path.lds_bytes, [(stage.lds_cost, stage.coalescing) for stage in trip.path])
        for trip in (found, promised)
    )
    return mine == theirs
