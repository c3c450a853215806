"""The cures of a document's data path, each written into a copy of the document and checked."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from cktile_engine.analysis.matrix_operands import is_matrix_operand
from cktile_engine.codegen.encoding import as_comment
from cktile_engine.codegen.policy import (
    descriptor_function,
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
from cktile_engine.document.resolution import explicit_choice
from cktile_engine.document.stages import as_path, stage_document
from cktile_engine.editing.cures import with_buffer, with_encoding
from cktile_engine.editing.path_steps import Borrowed, set_buffer
from cktile_engine.findings import InputError, has_errors
from cktile_engine.path.stage import StageRole
from cktile_engine.search.cures import path_cures
from cktile_engine.search.policy_overrides import for_the_policy
from cktile_engine.search.trips import (
    LdsTrip,
    PathCure,
    PathCures,
    find_trip,
    is_sound,
    serious_codes,
    trip_on_show,
)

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
    formulas: bool = False,
    on_step: Callable[[], object] = lambda: None,
) -> PathCures[WrittenCure]:
    """Run `path_cures` on a document. By default, the selected stage's conflicts come first.

    A single layout is taken for a global load that is written to LDS, and stays a single layout.
    With `formulas`, the C++ takes its lengths from the source's names, where it can.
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
            written.append(_written(resolved, cure, single, formulas))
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


def _written(
    resolved: PathResolution, cure: PathCure, single: Document | None, formulas: bool
) -> WrittenCure:
    cured, name, pieces = resolved, cure.before.name, []
    if writer := cure.writer:
        feeders = [stage.name for stage in cure.before.feeders]
        cured, code = with_encoding(cured, feeders, writer.layout, writer.raking)
        pieces.append(code)
    if cure.buffer:
        cured, code = with_buffer(
            cured,
            name,
            cure.buffer,
            cure.views,
            formulas=formulas and not resolved.document.capture,
        )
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
        raise InputError("the C++ written for the cure does not give the intended layout")
    fields = cure.before, after, cure.writer, cure.buffer, cure.views
    code = "\n".join(pieces)
    if document.capture:
        code = (
            _BY_HAND + code
            if cure.blocks
            else for_the_policy(resolved, cured, cure, formulas=formulas)
        )
    return WrittenCure(*fields, document, code, blocks=cure.blocks)


def _with_blocks(resolved: PathResolution, cure: PathCure) -> tuple[PathResolution, str]:
    """Give the write and each read a descriptor in its own text. Also returns the new C++."""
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
