"""Writing another encoding or LDS buffer into one stage of a document, and into no other.

As with every edit, each way to write it is read back, and the first that is right is kept.
"""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice, takewhile
from operator import eq
from textwrap import dedent

import numpy as np
from msgspec.structs import replace

from cktile_engine.access.lds_schemes import LdsBuffer
from cktile_engine.catalogue.patterns import PATTERN_TEMPLATE, RAKING_ARGUMENT, Raking
from cktile_engine.codegen.encoding import as_comment
from cktile_engine.codegen.lds_descriptor import export_lds_descriptor
from cktile_engine.document import Choice, Document, PathResolution, Resolution, resolve
from cktile_engine.document.path_resolution import resolve_path
from cktile_engine.document.stages import (
    encoding_holder,
    lds_source,
    stage_document,
    with_stage_edited,
)
from cktile_engine.editing.additions import (
    add_to_source,
    below,
    descriptor_name_in,
    unused_identifier,
    with_lds_buffer,
    with_line_breaks_of,
)
from cktile_engine.editing.apply import apply_edit
from cktile_engine.editing.edits import Move, Row, RowKind
from cktile_engine.editing.formulas import adopted_formulas
from cktile_engine.editing.sequences import parse_list
from cktile_engine.editing.templated import tile_lengths
from cktile_engine.editing.text import Patch, Text, patched
from cktile_engine.editing.transformations import Transformed
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.tile.encoding import DimId, Encoding

_PATTERNS = (PATTERN_TEMPLATE, "TileDistributionEncodingPattern2D")
_IN_NUMBERS = as_comment("These numbers hold for this tile size only.")
_RAKING = re.compile("|".join(Raking))
_MOST_PLACES = 4  # of each kind, at which another raking is tried
_ENDS_A_STATEMENT = re.compile(r"(^\s*(#.*)?|[;{}:])\s*(//.*)?$")


def with_encoding(
    resolved: PathResolution, names: Sequence[str], wanted: Layout, raking: Raking | None
) -> tuple[PathResolution, str]:
    """Put the encoding into these stages, the first being a load. Also returns the new C++."""
    load, old = names[0], resolved.path
    resolved = resolve_path(_set_apart(resolved, names), resolved.without_history())
    own = resolved.stage(load)
    for plain in _attempts(own, wanted, raking):
        if not _deals_like(resolve(plain).layout, wanted):
            continue
        found = resolve_path(_merged(resolved, load, plain), resolved.without_history())
        if all(
            _deals_like(new.layout, wanted)
            if new.name in names
            else (new.layout, new.descriptor) == (old[new.name].layout, old[new.name].descriptor)
            for new in found.path
        ):
            return found, _new_code(own.document, plain)
    raise InputError(f"the new encoding of {load} cannot be written into this text")


def with_buffer(
    resolved: PathResolution,
    write: str,
    buffer: LdsBuffer,
    views: Mapping[str, LdsBuffer],
    *,
    formulas: bool = False,
) -> tuple[PathResolution, str]:
    """Put a new LDS buffer in; `views` has each read's view of it. Also returns the new C++."""
    document, functions = resolved.document, []
    # A read that sees the buffer another way has a function of its own, which would not follow.
    formulas &= all(view == buffer for view in views.values())
    for name, view in {write: buffer, **views}.items():
        plain = stage_document(document, name)
        if name != write and view == buffer:
            plain = replace(plain, lds=None, lds_from=None).with_settings(lds_strides=None)
        else:
            use = "" if name == write else "Read"
            plain, code = _with_function(resolve(plain), view, use, formulas)
            functions.append(code)
        document = with_stage_edited(document, name, plain)
    return resolve_path(document, resolved.without_history()), "\n".join(functions)


def _with_function(
    own: Resolution, buffer: LdsBuffer, use: str, formulas: bool
) -> tuple[Document, str]:
    """Add a function to the text of the current descriptor. Also returns the new C++."""
    plain = own.document
    home = replace(own.of_buffer.document, lds=None) if own.of_buffer else plain
    name = descriptor_name_in(dataclasses.replace(own, document=home), use)
    for lengths in [*(tile_lengths(own) if formulas else ()), None]:
        try:
            written = with_lds_buffer(home, buffer, name, lengths)
            break
        except InputError:
            if lengths is None:
                raise
    code = _IN_NUMBERS * (formulas and not lengths) + export_lds_descriptor(buffer, name, lengths)
    if own.of_buffer is None:
        return written, code
    assert plain.lds_from
    lds_from = replace(plain.lds_from, source=written.source)
    return replace(plain, lds=written.lds, lds_from=lds_from), code


def _set_apart(resolved: PathResolution, names: Sequence[str]) -> Document:
    """Make only these stages inherit the load's encoding; the others select it explicitly."""
    document, entry = resolved.document, resolved.stage(names[0]).entry
    for name in (spec.name for spec in document.stages if spec.name != names[0]):
        spec, holder = document.spec(name), encoding_holder(resolved.document, name)
        if name in names and spec.encoding:
            text = lds_source(document, name) if spec.lds else None
            document = document.with_stage(name, encoding=None, lds_source=text)
        elif name not in names and encoding_holder(document, name).name in names:
            document = document.with_stage(
                name,
                source=holder.source,
                encoding=holder.encoding or (entry and Choice.of(entry)),
                parameters=holder.parameters | spec.parameters,
            )
    return document


def _merged(resolved: PathResolution, name: str, plain: Document) -> Document:
    """Merge a stage's edit back. Other stages keep their choices; new values are stage-local."""
    document, before = resolved.document, resolved.stage(name).document
    spec = document.spec(name)
    document = resolve_path(document.with_text(spec.source, plain.source), resolved).document
    values = dict(plain.parameters.items() - before.parameters.items())
    return document.with_stage(name, encoding=plain.encoding, parameters=spec.parameters | values)


def _attempts(own: Resolution, wanted: Layout, raking: Raking | None) -> Iterator[Document]:
    """Try the edit in place, then in a private copy, and last as a new encoding beside the old."""
    suffix = raking.title().replace("_", "") if raking else "Rearranged"
    for each in chain([own], _copied(own, suffix)):
        yield from _raked(each, raking) if raking else ()
        with suppress(InputError):
            yield _reordered(each, wanted.encoding)
    summary = raking.replace("_", "-") if raking else "with its lanes rearranged"
    formulas = adopted_formulas(own, wanted.encoding, wanted.tensor.contiguous_dim)
    yield add_to_source(own, Transformed(wanted.encoding, suffix, summary), formulas)


def _raked(own: Resolution, raking: Raking) -> Iterator[Document]:
    """Change a pattern's raking: in its argument, in that name's definition, or in a parameter."""
    document, entry, text = own.document, own.entry, Text(own.document.source)
    assert entry
    if not (patterns := [at for word in _PATTERNS for at in text.occurrences[word]]):
        return
    here = text.token_at(entry.span.end)

    def nearest(places: list[int]) -> Iterator[int]:
        return islice(sorted(places, key=lambda at: (at > here, abs(here - at))), _MOST_PLACES)

    def written(patch: Patch) -> Document:
        return replace(document, source=patched(text.source, [patch]))

    for key, value in document.parameters.items():
        if _RAKING.search(str(value)) and key in (each.key for each in entry.parameters):
            changed = {key: _RAKING.sub(raking, str(value))}
            yield replace(document, parameters=document.parameters | changed)
    others = [at for each in Raking if each is not raking for at in text.occurrences[each]]
    for at in nearest(others):
        yield written(Patch(*text.tokens[at].span, raking))
    for at in nearest(patterns):
        if (found := parse_list(text, at, {})) and len(found.items) > RAKING_ARGUMENT:
            scope = "ck_tile::" * (text.word(at - 1) == "::")
            argument = text.span(found.items[RAKING_ARGUMENT])
            yield written(Patch(*argument, f"{scope}tile_distribution_pattern::{raking}"))


def _reordered(own: Resolution, wanted: Encoding) -> Document:
    """Reach the new encoding by reordering H dims within each X, keeping names and formulas."""
    while (encoding := own.encoding) and encoding != wanted:
        pairs = zip(wanted.claims, encoding.claims, strict=False)
        moves = [(new.dim, old.dim) for new, old in pairs if new.dim != old.dim]
        to, dim = min(moves, default=(DimId(0, 0), DimId(0, 0)))
        if not (to.major == dim.major > 0 and to.minor < dim.minor):
            raise InputError("the new encoding has different H dims")
        edited = apply_edit(own, Move(dim, Row(RowKind.X, to.major - 1), to.minor))
        own = resolve(edited.document, edited.reading)
    return own.document


def _copied(own: Resolution, suffix: str) -> Iterator[Resolution]:
    """Copy the encoding's function or statement below itself under a new name, and select it."""
    entry, source, text = own.entry, own.document.source, Text(own.document.source)
    assert entry
    body = entry.function or entry.statement
    head_ends = text.token_at(body.start if entry.function else entry.span.start)
    if not (names := [at for at in text.occurrences[entry.name] if at < head_ends]):
        return
    first = names[-1]
    while text.word(first - 1) not in ("", ";", "{", "}", ":"):
        first -= 1
    start, name = text.tokens[first].start, unused_identifier(entry.name + suffix, source)
    end = body.end + source.startswith(";", body.end)
    before, after = text.tokens[names[-1]].span
    at, copy = below(source, end - 1, text.margin(start) + source[start:before] + name)
    copy = with_line_breaks_of(source, copy.replace("\r\n", "\n")) + source[after:end]
    choice = Choice(name, entry.ordinal)
    found = resolve(replace(own.document, source=source[:at] + copy + source[at:], encoding=choice))
    if found.encoding == own.encoding:
        yield found


def _deals_like(found: Layout | None, wanted: Layout) -> bool:
    """Whether two encodings distribute the tile alike, ignoring dims of length 1."""
    if found is None or found.encoding.x_lengths != wanted.encoding.x_lengths:
        return False
    return np.array_equal(found.distribution.elements, wanted.distribution.elements)


def _new_code(before: Document, after: Document) -> str:
    """The new or changed statements, under a line that says where they go."""
    if values := sorted(after.parameters.items() - before.parameters.items()):
        return "".join(as_comment(f"Let {key} be {value}.") for key, value in values)
    old, new = before.source.splitlines(), after.source.splitlines()
    first = _num_shared(old, new)
    kept = _num_shared(old[first:][::-1], new[first:][::-1])
    last = len(new) - kept
    if first + kept == len(old):
        return dedent("\n".join(new[first:last])).strip("\n") + "\n"
    while first and not _ENDS_A_STATEMENT.search(new[first - 1]):
        first -= 1
    while last < len(new) and not _ENDS_A_STATEMENT.search(new[last - 1]):
        last += 1
    remark = as_comment(f"In place of the statement on line {first + 1}:")
    return remark + dedent("\n".join(new[first:last])) + "\n"


def _num_shared(old: list[str], new: list[str]) -> int:
    """The number of leading lines that are equal."""
    return sum(takewhile(bool, map(eq, old, new)))
