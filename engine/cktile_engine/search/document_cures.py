"""The cures of a document's data path, each written into a copy of the document and checked."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from cktile_engine.document import Document, PathResolution, StageSpec, resolve, resolve_path
from cktile_engine.document.resolution import explicit_choice
from cktile_engine.document.stages import as_path, stage_document
from cktile_engine.editing.cures import with_buffer, with_encoding
from cktile_engine.findings import InputError, has_errors
from cktile_engine.path.stage import StageRole
from cktile_engine.search.cures import (
    LdsTrip,
    PathCure,
    PathCures,
    find_trip,
    is_harmless,
    path_cures,
    serious_codes,
    trip_on_show,
)
from cktile_engine.search.writers import is_matrix_operand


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
    for each in trip.stages:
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
    document = cured.document
    if single:
        document = _as_layout(single, stage_document(document, name))
        cured = _resolved(document, cured)
    after = LdsTrip(cured.path, name)
    if not (_keeps_promise(after, cure.after) and _gains_no_finding(resolved, cured)):
        raise InputError("the cure does not read back")
    fields = cure.before, after, cure.writer, cure.buffer, cure.views
    return WrittenCure(*fields, document, "\n".join(pieces))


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


def _gains_no_finding(before: PathResolution, after: PathResolution) -> bool:
    old, new = (serious_codes(each.findings) for each in (before, after))
    return new <= old and is_harmless(before.path, after.path)
