"""Template argument lists in the text: where their items are, and how to add or drop one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from cktile_engine.cpp.text.tokens import TokenKind
from cktile_engine.editing.text import Patch, Text
from cktile_engine.findings import Span

_COMMENT = r"/\*(?:(?!\*/)[^\r\n])*\*/"
_COMMENTS_BEFORE = re.compile(rf"(?:{_COMMENT}[ \t]*)+\Z")
_COMMENTS_AFTER = re.compile(rf"(?:[ \t]*{_COMMENT})+")


@dataclass(frozen=True)
class ArgumentList:
    head: range  # `ck_tile::sequence`
    items: tuple[range, ...]
    closer: int


def parse_list(text: Text, start: int, numbers: Mapping[int, int]) -> ArgumentList | None:
    """The `name<...>` that starts at this token, unless it is broken or has an `#if` in it.

    `numbers` has the end of each expression that the reader took for a number, by its first token.
    They are stepped over, because only the reader can tell `a < b` from a template.
    """
    opener = start
    while text.word(opener) == "::" or (
        text.word(opener) and text.tokens[opener].kind is TokenKind.NAME
    ):
        opener += 1
    if opener == start or text.word(opener) != "<":
        return None
    items, angles, brackets = [], 0, 0
    first = at = opener + 1
    while (word := text.word(at)) not in ("", ";", "#"):
        if not angles and not brackets and word in (",", ">"):
            if at > first:
                items.append(range(first, at))
            if word == ">":
                return ArgumentList(range(start, opener), tuple(items), at)
            first = at + 1
        elif at in numbers and text.word(numbers[at]) in (",", ">"):
            at = numbers[at] - 1
        else:
            brackets += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
            angles += 0 if brackets else (word == "<") - (word == ">")
        at += 1
    return None


def with_comments(text: Text, item: range) -> Span:
    """The item and the `/* comments */` that touch it, which go where it goes."""
    start, end = text.span(item)
    before = _COMMENTS_BEFORE.search(text.source, text.tokens[item.start - 1].end, start)
    after = _COMMENTS_AFTER.match(text.source, end, text.tokens[item.stop].start)
    return Span(before.start() if before else start, after.end() if after else end)


def insertion(text: Text, into: ArgumentList, at: int, new: Sequence[str], comma: str) -> Patch:
    """`comma` is the separator on one line. A list with an item on each line stays so."""
    if not into.items:
        position = text.tokens[into.head.stop].end
        return Patch(position, position, comma.join(new))
    start, end = with_comments(text, into.items[max(at - 1, 0)])
    # In a numbered listing, a length on a new line would be taken for the line's number.
    if is_one_per_line(text, into) and not (text.remark_after(end) or text.is_marked(end)):
        comma = f",{text.newline}{text.margin(with_comments(text, into.items[-1]).start)}"
    if at == 0:
        return Patch(start, start, "".join(each + comma for each in new))
    return Patch(end, end, "".join(comma + each for each in new))


def deletion(text: Text, items: Sequence[Span], first: int, stop: int) -> Span:
    """These items and as many commas, chosen so that the other items stay on their lines."""
    start, end = items[first].start, items[stop - 1].end
    shares_a_line = first > 0 and "\n" not in text.source[items[first - 1].end : start]
    if stop < len(items) and not shares_a_line:
        return Span(start, items[stop].start)
    return Span(items[first - 1].end if first else start, end)


def is_one_per_line(text: Text, arguments: ArgumentList) -> bool:
    spans = [text.span(item) for item in arguments.items]
    return len(spans) > 1 and all("\n" in text.source[a.end : b.start] for a, b in pairwise(spans))
