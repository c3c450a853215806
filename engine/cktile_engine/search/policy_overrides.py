"""The cure of a captured kernel as C++ for that kernel's policy."""

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import NamedTuple

from cktile_engine.access.lds_schemes import LdsBuffer, Padding
from cktile_engine.catalogue.patterns import PATTERN_TEMPLATE, RAKING_ARGUMENT
from cktile_engine.codegen.encoding import dim_names, spell_alias
from cktile_engine.codegen.lds_descriptor import TileLengths, export_lds_descriptor
from cktile_engine.codegen.policy import as_override, encoding_function, function_name
from cktile_engine.document import PathResolution
from cktile_engine.document.captured import CompiledStage, Maker, function_text, source_text
from cktile_engine.editing.sequences import parse_list
from cktile_engine.editing.text import Patch, Text, patched
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES
from cktile_engine.search.trips import PathCure
from cktile_engine.tile.encoding import Encoding
from cktile_engine.wording import listing


class _Function(NamedTuple):
    stage: str
    maker: Maker | None  # that it replaces
    text: str
    has_formulas: bool


def for_the_policy(
    before: PathResolution, after: PathResolution, cure: PathCure, *, formulas: bool
) -> str:
    """Write a cure as policy overrides. With `formulas`, they follow the Problem where possible."""
    functions = [*_encodings(before, after, cure, formulas), *_buffers(before, cure, formulas)]
    policy, *others = {each.maker.policy if each.maker else "" for each in functions}
    policy = "" if others else policy
    if others and formulas:  # they would call a base class that they do not have
        return for_the_policy(before, after, cure, formulas=False)
    remarks = [
        f"{m.at.function} replaces the one at {m.at}." if m else _where_to_use(before, name, cure)
        for name, m, *_ in functions
    ]
    remarks = ["Give this to the pipeline as its policy."] if policy else remarks
    if formulas and not all(each.has_formulas for each in functions):
        remarks.append("Its numbers hold only for the tile sizes and types of this kernel.")
    if cure.extra_bytes > 0 and not policy:
        remarks.append(
            f"The buffer grows by {cure.extra_bytes} B. Make sure that GetSmemSize and the start "
            "of the next buffer follow this descriptor."
        )
    return as_override((each.text for each in functions), policy, _growth(cure, functions), remarks)


def _growth(cure: PathCure, functions: list[_Function]) -> list[str]:
    """Statements that set `more` to the bytes of LDS that the cure adds, if it can add any."""
    buffer, last = cure.buffer, functions[-1]
    if buffer and last.maker and last.has_formulas and isinstance(buffer.scheme, Padding):
        size = f"{last.maker.at.function}<Problem>().get_element_space_size()"
        element = f"sizeof(typename Problem::{_type_name(last.maker)})"
        return [
            f"constexpr index_t now =\n  {size};",
            f"constexpr index_t before =\n  Base::template {size};",
            f"constexpr index_t element = {element};",
            "constexpr index_t bytes = (now - before) *\n"
            f"  ck_tile::max(element, {buffer.dtype.size});",
            "constexpr index_t more = bytes <= 0 ? 0 :\n"
            f"  integer_least_multiple(bytes, {WIDEST_ACCESS_BYTES});",
        ]
    more = cure.extra_bytes + -cure.extra_bytes % WIDEST_ACCESS_BYTES
    return [f"constexpr index_t more = {more};"] * (more > 0)


def _encodings(
    before: PathResolution, after: PathResolution, cure: PathCure, formulas: bool
) -> Iterator[_Function]:
    if not (cure.writer and (load := cure.before.load)):
        return
    old, new = before.stage(load.name), after.stage(load.name)
    assert old.entry and old.encoding and new.encoding
    maker, text = _facts(before, load.name).layout_from, new.document.source
    if not (new.entry and new.entry.name == old.entry.name):  # the cure has added a second
        text = encoding_function(old.entry.name, new.encoding, dim_names(new.encoding))
    own = None
    if formulas and maker:
        function, can_move = _function_in(_unchanged_header(before, maker), maker)
        own = function if can_move else None
    if own and maker and cure.writer.raking:
        own = _with_raking(Text(own), maker, old.document.source, cure.writer.raking)
    elif own:
        own = _with_encoding(Text(own), old.encoding, new.encoding)
    yield _Function(load.name, maker, own or text, bool(own))


def _buffers(before: PathResolution, cure: PathCure, formulas: bool) -> Iterator[_Function]:
    """The new descriptor functions, named after the ones that they replace."""
    if not (buffer := cure.buffer):
        return
    write, written_by = cure.before.write, _facts(before, cure.before.name).buffer_from
    views = {
        name: (view, maker)
        for name, view in ({write.name: buffer} | cure.views).items()
        for maker in [_facts(before, name).buffer_from]
        if name == write.name or (view, maker) != (buffer, written_by)
    }
    is_the_tile = write.descriptor and write.descriptor.lengths == buffer.tile
    can_follow = formulas and is_the_tile and len(views) == 1
    for name, (view, maker) in views.items():
        called = maker.at.function if maker else function_name(name, "Descriptor")
        lengths = _following(before, maker, view) if can_follow and maker else None
        yield _Function(name, maker, export_lds_descriptor(view, called, lengths), bool(lengths))


def _following(resolved: PathResolution, maker: Maker, buffer: LdsBuffer) -> TileLengths | None:
    """The lengths of the base policy's descriptor, if its function takes just the problem."""
    header = _unchanged_header(resolved, maker) if maker.policy else ""
    function, _ = _function_in(header, maker)
    if not re.match(r"template <typename \w+>\n", function):
        return None
    # The room that padding takes depends on the element type, so that must be known too.
    if isinstance(buffer.scheme, Padding) and f"Problem::{_type_name(maker)}" not in header:
        return None
    head = f"template <typename Problem, typename Base = {maker.policy}>"
    made = f"Base::template {maker.at.function}<Problem>()"
    return TileLengths.taken_from(made, len(buffer.tile), head)


def _type_name(maker: Maker) -> str:
    """CK's problems name the type of `MakeALdsBlockDescriptor`'s tile `ADataType`."""
    return f"{maker.at.function.removeprefix('Make').partition('Lds')[0]}DataType"


def _unchanged_header(resolved: PathResolution, maker: Maker) -> str:
    """The text of the maker's file, or nothing if it is absent or has changed since the capture."""
    capture, file = resolved.document.capture, maker.at.file
    assert capture
    return "" if capture.changed_files(only=file) else source_text(capture.path_of(file)) or ""


def _function_in(header: str, maker: Maker) -> tuple[str, bool]:
    """The maker's text, and whether it would compile in a subclass."""
    above = "\n".join(header.split("\n")[: maker.at.line - 1])
    head = re.search(r" *template <[^;{}]*\Z", above)
    function = f"{head[0]}\n{function_text(header, maker.at.line)}\n" if head else ""
    of_classes = re.findall(r"template <([^;{}]*)>\s*struct\b", above)
    hidden = re.findall(r"(\w+)\s*(?:=[^,]*)?(?:,|$)", "".join(of_classes[-1:]))
    words = set(re.findall(r"\w+", function))
    return dedent(function), maker.at.function in words and words.isdisjoint(hidden)


def _with_raking(text: Text, maker: Maker, compiled: str, raking: str) -> str | None:
    """Change the raking of the one pattern whose sizes match `compiled`. Other branches stay."""
    sizes = [int(size) for size in re.findall(r"= (\d+);", compiled)][:RAKING_ARGUMENT]
    patterns = filter(None, (parse_list(text, at, {}) for at in text.occurrences[PATTERN_TEMPLATE]))
    live = [
        each.items[RAKING_ARGUMENT]
        for each in patterns
        if [maker.values.get(text.spelling(item)) for item in each.items[:RAKING_ARGUMENT]] == sizes
    ]
    patches = [Patch(*text.span(each), f"tile_distribution_pattern::{raking}") for each in live]
    return patched(text.source, patches) if len(patches) == 1 else None


def _with_encoding(text: Text, old: Encoding, new: Encoding) -> str | None:
    """Replace the one encoding that is spelled like `old`, if `new` has the same dim names."""

    def words(encoding: Encoding) -> Text:
        return Text(spell_alias(encoding, "Tile", dim_names(encoding)).partition("= ")[2][:-2])

    was, now, source = words(old), words(new), text.source
    if sorted(dim_names(old).values()) != sorted(dim_names(new).values()):
        return None
    starts = text.occurrences[was.words[0]]
    live = [range(at, at + len(was.words)) for at in starts]
    live = [each for each in live if text.words_in(each) == was.words]
    if len(live) != 1:
        return None
    margin = text.margin(text.span(live[0]).start)
    return patched(source, [Patch(*text.span(live[0]), now.source.replace("\n", f"\n{margin}"))])


def _where_to_use(resolved: PathResolution, name: str, cure: PathCure) -> str:
    """Say where to call a function that replaces inline code."""
    alike = [read for read, view in cure.views.items() if view == cure.buffer]
    users = [name, *(alike if name == cure.before.name else ())]
    sites = ((each, _facts(resolved, each).sites) for each in users)
    places = (f"{each} ({found[0].stack[0]})" if found else each for each, found in sites)
    return f"Use this for the window of {listing(places)}."


def _facts(resolved: PathResolution, name: str) -> CompiledStage:
    return resolved.document.spec(name).compiled or CompiledStage("")
