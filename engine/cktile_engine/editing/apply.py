"""Applies an edit to a document: re-reads each candidate text, and keeps the first correct one."""

from collections.abc import Iterator
from itertools import product

from msgspec import Struct
from msgspec.structs import replace

from cktile_engine.cpp.reader import Entry, Reading
from cktile_engine.document import Choice, Document, Resolution
from cktile_engine.document.resolution import default_entry
from cktile_engine.editing.additions import add_to_source, with_fitting_tensor
from cktile_engine.editing.draft import Draft
from cktile_engine.editing.edits import Edit, Rename, Resize
from cktile_engine.editing.lengths import proposals
from cktile_engine.editing.sequences import SequenceWriter, Spelled
from cktile_engine.editing.text import Text, patched
from cktile_engine.editing.transformations import Transformed
from cktile_engine.findings import InputError
from cktile_engine.tile.encoding import FIELDS, DimId, Encoding, sourced
from cktile_engine.tile.validation import blocking_errors, require, structural_errors


class NeedsExpansion(InputError):
    """The edit cannot be written in place; call `expand` first."""


class Edited(Struct, frozen=True):
    document: Document
    dim: DimId | None  # where the dim concerned now is; after a removal, its neighbour
    reading: Reading  # of the document, so that `resolve` need not read it again


def is_editable(resolution: Resolution) -> bool:
    encoding = resolution.entry.encoding if resolution.entry else None
    if encoding is None or structural_errors(encoding):
        return False
    text = Text(resolution.document.source)
    return Spelled(text, encoding, follows_aliases=False).own is not None


def expand(resolution: Resolution) -> Document:
    """The layout written out as a plain encoding beside the original, and chosen."""
    encoding = resolution.encoding or _chosen(resolution)[1]
    require(structural_errors(encoding))
    return add_to_source(resolution, Transformed(encoding, "Expanded", "written out"))


def apply_edit(resolution: Resolution, edit: Edit) -> Edited:
    entry, encoding = _chosen(resolution)
    draft = Draft(encoding, edit)
    dim, wanted = draft.ids[draft.focus] if draft.focus else None, draft.encoding
    index = resolution.reading.entries.index(entry)
    for document, others_follow in _attempts(resolution, draft, edit, dim):
        reading = document.read()
        if len(reading.entries) != len(resolution.reading.entries):
            continue
        found = reading.entries[index]
        if found.encoding and _is_right(found.encoding, wanted, edit, others_follow):
            if isinstance(edit, Rename) and _outcomes(resolution.reading) != _outcomes(reading):
                continue
            document = _keep_chosen(document, reading, found)
            document = with_fitting_tensor(document, reading, found.encoding, resolution)
            return Edited(document, dim, reading)
    if isinstance(edit, Rename):
        raise InputError(f"there is no place where a constant {edit.name} can hold this length")
    raise NeedsExpansion("this edit cannot be written in place; expand the layout first")


def _chosen(resolution: Resolution) -> tuple[Entry, Encoding]:
    entry = resolution.entry
    if entry is None or entry.encoding is None:
        raise InputError("there is no layout to edit until the source reads without an error")
    require(structural_errors(entry.encoding))
    return entry, entry.encoding


def _attempts(
    resolution: Resolution, draft: Draft, edit: Edit, dim: DimId | None
) -> Iterator[tuple[Document, bool]]:
    """Candidate documents for the edit, each with whether other lengths may change with it."""
    document, text = resolution.document, Text(resolution.document.source)
    through_aliases = Spelled(text, draft.before, follows_aliases=True)
    if through_aliases.own is None:
        raise NeedsExpansion("this layout is composed; expand it into a plain encoding to edit it")
    in_place = Spelled(text, draft.before, follows_aliases=False)
    concerned = draft.rhs[dim.major].items[dim.minor :] if dim else []
    tried = set()
    for proposal in proposals(text, draft.before, edit, resolution.parameters):
        if proposal.is_at_the_root:
            source = patched(text.source, text.realigned(proposal.patches))
            parameters = document.parameters | dict(proposal.parameters)
            yield replace(document, source=source, parameters=parameters), True
            continue
        texts = dict(zip(concerned, proposal.texts, strict=False))
        for cautious, spelled in product((False, True), (through_aliases, in_place)):
            patches = SequenceWriter(spelled, draft, texts, cautious=cautious).patches()
            source = patched(text.source, text.realigned([*proposal.patches, *patches]))
            if source not in tried:
                tried.add(source)
                yield replace(document, source=source), False


def _is_right(found: Encoding, wanted: Encoding, edit: Edit, others_follow: bool) -> bool:
    if isinstance(edit, Resize) and others_follow:
        same_owners = all(getattr(found, name) == getattr(wanted, name) for name in FIELDS[2:])
        return (
            same_owners
            and list(map(len, found.rhs)) == list(map(len, wanted.rhs))
            and found.length_of(edit.dim) == edit.length
            and len(blocking_errors(found)) <= len(blocking_errors(wanted))
        )
    if isinstance(edit, Rename) and found == wanted:
        return sourced(found.rhs[edit.dim.major][edit.dim.minor]).name == edit.name
    return found == wanted


def _outcomes(reading: Reading) -> list[tuple[Encoding | None, int]]:
    """Each entry's encoding and number of open names, which a rename must not change."""
    return [(entry.encoding, len(entry.needs)) for entry in reading.entries]


def _keep_chosen(document: Document, reading: Reading, entry: Entry) -> Document:
    if document.encoding is None and default_entry(reading) == entry:
        return document
    return replace(document, encoding=Choice.of(entry))
