"""Encodings that the source makes without spelling one out where they are named.

An alias may instantiate a template or take a warp GEMM's operand, and a function may return
something that it made of its own encoding.
"""

import re
from collections.abc import Mapping, Sequence

from cktile_engine.cpp.ck.tile_distribution import TRANSPOSED
from cktile_engine.cpp.entries import AN_ENTRY, Entry, Occurrence, find_occurrences, returns_in
from cktile_engine.cpp.evaluation.program import BuiltFrom, Program
from cktile_engine.cpp.syntax.stream import TokenRange, TokenStream
from cktile_engine.cpp.syntax.tree import Block, BlockKind

_MAKES_A_DISTRIBUTION = "make_static_tile_distribution"
_GIVES_AN_ENCODING = {TRANSPOSED}.union(
    *({f"{operand}WarpDstr", f"{operand}WarpDstrEncoding"} for operand in "ABC")
)
_CHANGES_NOTHING = {_MAKES_A_DISTRIBUTION, "decltype", "remove_cvref_t", "typename"}.union(
    ("ck_tile", "detail", "std", "::", "(", "<")
)
_NO_DISTRIBUTION = re.compile(
    r"(?i)tensor|window|tile(?!_?d\w*str)|size|length|desc|tuple|num|^get"
)
_LONGEST_CHAIN = 8  # of names that stand for one another


def find_derived(program: Program, spelled: Sequence[Occurrence]) -> list[Occurrence]:
    """The definitions and returns that may yield another encoding, to be evaluated later."""
    stream, outline = program.stream, program.outline
    starts, makers = {place.at for place in spelled}, {place.function for place in spelled}
    sources = {place.declares for place in spelled if not place.function and place.block.template}
    sources |= {b.name for place in spelled for b in place.block.ancestry() if b.template}
    sources |= _GIVES_AN_ENCODING
    found = [
        place._replace(forwarded=TokenRange(stream.name_start(place.at), place.at + 1))
        for place in find_occurrences(program, {TRANSPOSED})
    ]
    starts |= {place.at for place in found}
    for code, block, name in outline.statement_ranges:
        if name and block.kind is not BlockKind.FUNCTION and _mentions(stream, code, sources):
            sources.add(name)
            declared = (each for each in block.declarations.get(name, ()) if each.value)
            definition = next((each for each in declared if code.start <= each.at < code.end), None)
            is_local = any(each.kind is BlockKind.FUNCTION for each in block.ancestry())
            if definition and definition.value and not is_local and starts.isdisjoint(range(*code)):
                found.append(
                    Occurrence(definition.value.start, block, name, code, definition.value)
                )
    for function in outline.functions:
        for block, each in returns_in(function):
            is_wanted = function in makers or _mentions(stream, each.value, sources)
            if (
                is_wanted
                and not each.value.is_empty
                and _head(stream, each.value, block) not in starts
            ):
                code = TokenRange(each.at, each.value.end)
                found.append(Occurrence(each.at, block, "", code, each.value))
    return found


def _mentions(stream: TokenStream, code: TokenRange, names: set[str]) -> bool:
    return not names.isdisjoint(stream.texts[slice(*code)])


def _head(stream: TokenStream, code: TokenRange, block: Block) -> int:
    """The name that gives the code its value, with local names followed to their definitions."""
    texts, at = stream.texts, code.start
    for _ in range(_LONGEST_CHAIN):
        at = next((i for i in range(*code) if texts[i] not in _CHANGES_NOTHING), code.start)
        while texts[after := _after_arguments(stream, at, code.end)] == "::" and after < code.end:
            at = after + 1 + (texts[after + 1] == "template")
        scopes = (
            each for each in reversed(block.ancestry()) if each.kind is not BlockKind.NAMESPACE
        )
        declared = next((d[-1] for each in scopes if (d := each.declarations.get(texts[at]))), None)
        if not (declared and declared.value) or texts[at - 1] == "::" or texts[at + 1] == "<":
            break
        code = declared.value
    return at


def _after_arguments(stream: TokenStream, at: int, end: int) -> int:
    return (stream.texts[at + 1] == "<" and stream.after_angles(at + 1, end)) or at + 1


def twin_of(entry: Entry, known: Mapping[Occurrence, Entry]) -> Occurrence | None:
    """The entry that has the very same encoding."""
    ours = entry.encoding
    twins = (
        p for p, e in known.items() if ours and e.encoding == ours and e.encoding.span == ours.span
    )
    return next(twins, None)


def is_news(
    stream: TokenStream,
    place: Occurrence,
    entry: Entry,
    known: Mapping[Occurrence, Entry],
    built_from: BuiltFrom,
) -> bool:
    """Whether this gives an encoding that is not listed yet, or hides one that cannot be read."""
    is_operand = _mentions(stream, place.statement, _GIVES_AN_ENCODING)
    if entry.encoding:
        # A warp GEMM's operands are written nowhere, so two equal ones are told apart by name.
        return (is_operand and entry.encoding.span is None) or twin_of(entry, known) is None
    if stream.texts[place.at] == TRANSPOSED:
        return bool(built_from)
    if not entry.live or entry.descriptor or any(AN_ENTRY in f.message for f in entry.findings):
        return False
    beside = [
        each for other, each in known.items() if other.function and other.function is place.function
    ]
    if not beside:
        return (bool(built_from) or is_operand) and not entry.needs
    if entry.needs and {name for each in beside for name in each.needs}.issuperset(entry.needs):
        return False  # it may yet turn out to be one of them
    if any(set(each.findings) >= set(entry.findings) for each in beside):
        return False
    assert place.forwarded
    head = stream.texts[_head(stream, place.forwarded, place.block)]
    is_distribution = _MAKES_A_DISTRIBUTION in stream.texts[slice(*place.forwarded)][:3]
    specifiers = stream.texts[slice(*place.function.returns or (0, 0))] if place.function else []
    is_constant = {"constexpr", "auto"} <= {*specifiers}
    return is_distribution or (is_constant and not _NO_DISTRIBUTION.search(head))
