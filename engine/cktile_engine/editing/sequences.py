"""The six sequences in the text: where their items stand, and the patches that change them."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from cktile_engine.cpp.ck.tile_distribution import SPELLED
from cktile_engine.cpp.text.tokens import TokenKind
from cktile_engine.editing.draft import Digit, Draft, Group, Use
from cktile_engine.editing.text import Patch, Text
from cktile_engine.findings import Span
from cktile_engine.tile.encoding import FIELDS, NESTED_FIELDS, Encoding, sourced

_COMMENT = r"/\*(?:(?!\*/)[^\r\n])*\*/"
_COMMENTS_BEFORE = re.compile(rf"(?:{_COMMENT}[ \t]*)+\Z")
_COMMENTS_AFTER = re.compile(rf"(?:[ \t]*{_COMMENT})+")
_SEQUENCES = ("sequence", "seq", "S")
_CONDITIONALS = ("conditional_t", "conditional")


class ArgumentList(Struct, frozen=True):
    head: range  # `ck_tile::sequence`
    items: tuple[range, ...]
    closer: int


def parse_list(text: Text, start: int, numbers: Mapping[int, int]) -> ArgumentList | None:
    """The `name<...>` that starts at this token, unless it is broken or has an `#if` in it.

    `numbers` has the end of each expression that the reader took for a number, by its first token.
    They are stepped over, because only the reader can tell `a < b` from a template.
    """
    opener = start
    while (word := text.word(opener)) and (
        word == "::" or text.tokens[opener].kind is TokenKind.NAME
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


class Place(Struct, frozen=True):
    """A sequence or tuple. Without `arguments` it is opaque, and can only be replaced whole."""

    tokens: range
    arguments: ArgumentList | None = None
    rows: tuple["Place", ...] = ()  # of a tuple


class Spelled:
    """An encoding's text. `own` is None if its six arguments are not there, as in a composition.

    With `follows_aliases`, an alias that nothing else uses is edited where it is defined.
    """

    def __init__(self, text: Text, encoding: Encoding, *, follows_aliases: bool) -> None:
        self.text = text
        self._follows_aliases = follows_aliases
        fields = [_rows_of(encoding, name) for name in FIELDS]
        spans = (sourced(number).span for rows in fields for row in rows for number in row)
        numbers = (text.tokens_in(span) for span in spans if span)
        self._numbers = {each.start: each.stop for each in numbers if len(each) > 1}
        at = text.token_at(encoding.span.start) if encoding.span else -1
        own = parse_list(text, at, self._numbers) if text.word(at) == SPELLED else None
        self.own = own if own and len(own.items) == len(FIELDS) else None
        self.fields = [
            self._tuple(item, rows) if name in NESTED_FIELDS else self._sequence(item, rows[0])
            for name, rows, item in zip(FIELDS, fields, own.items if own else (), strict=False)
        ]

    def _tuple(self, item: range, rows: Sequence[Sequence[int]]) -> Place:
        found = self._list(item, ("tuple",), [number for row in rows for number in row])
        if found is None or len(found.items) != len(rows):
            return Place(item)
        return Place(item, found, tuple(map(self._sequence, found.items, rows)))

    def _sequence(self, item: range, numbers: Sequence[int]) -> Place:
        found = self._list(item, _SEQUENCES, numbers)
        return Place(item, found if found and len(found.items) == len(numbers) else None)

    def _list(
        self, item: range, heads: Sequence[str], numbers: Sequence[int]
    ) -> ArgumentList | None:
        text = self.text
        if len(item) == 1:
            value = self._private_alias(item.start) if self._follows_aliases else None
            return self._list(value, heads, numbers) if value else None
        found = parse_list(text, item.start, self._numbers)
        head = text.word(found.head[-1]) if found else ""
        if found and head in _CONDITIONALS and numbers and (first := sourced(numbers[0]).span):
            taken = (arm for arm in found.items[1:] if text.token_at(first.start) in arm)
            return next((self._list(arm, heads, numbers) for arm in taken), None)
        return found if found and head in heads and found.closer == item[-1] else None

    def _private_alias(self, use: int) -> range | None:
        text = self.text
        mentions = text.occurrences[text.word(use)]
        if len(mentions) != 2 or mentions[1] != use:
            return None
        name = mentions[0]
        if text.word(name - 1) == "using" and ";" in text.words[name:use]:
            return range(name + 2, text.words.index(";", name))
        start = name
        while text.word(start - 1) not in ("", ";", "typedef"):
            start -= 1
        return range(start, name) if text.word(start - 1) == "typedef" else None


def _rows_of(encoding: Encoding, field: str) -> Sequence[Sequence[int]]:
    rows: Sequence[Sequence[int]] = getattr(encoding, field)
    return rows if field in NESTED_FIELDS else [getattr(encoding, field)]


class _Cell(NamedTuple):
    """One number of a sequence."""

    key: Hashable  # the same before and after the edit
    value: int
    text: str | None = None  # if the edit says how to write it


_Field = list[Group[_Cell]]


class SequenceWriter:
    """`texts` has the new lengths that are not to be written as plain numbers.

    A `cautious` writer takes no expression out of an opaque sequence, where its names may mean
    something else.
    """

    def __init__(
        self, spelled: Spelled, draft: Draft, texts: Mapping[Digit, str], *, cautious: bool
    ) -> None:
        self._text, self._spelled, self._cautious = spelled.text, spelled, cautious
        self._old, self._new = _fields(Draft(draft.before), {}), _fields(draft, texts)
        self._values = {c.key: c.value for rows in self._old for row in rows for c in row.items}
        self._kept = {cell.key for rows in self._new for row in rows for cell in row.items}
        self._items: dict[Hashable, range] = {}
        self._heads: dict[bool, str] = {}  # by whether it is the tuple's
        for name, place, rows in zip(FIELDS, spelled.fields, self._old, strict=True):
            is_tuple = name in NESTED_FIELDS
            self._note_head(place, is_tuple)
            for each, row in zip(place.rows if is_tuple else [place], rows, strict=False):
                self._note_head(each, is_tuple=False)
                items = each.arguments.items if each.arguments else ()
                self._items |= zip((cell.key for cell in row.items), items, strict=False)
        last = self._text.tokens[spelled.fields[-1].tokens.start]
        self._comma = "," if self._text.source[last.start - 1] == "," else ", "

    def patches(self) -> Iterator[Patch]:
        fields = zip(FIELDS, self._spelled.fields, self._old, self._new, strict=True)
        for name, place, old, new in fields:
            if name in NESTED_FIELDS:
                yield from self._tuple(place, old, new)
            else:
                yield from self._sequence(place, old[0].items, new[0].items)

    def _note_head(self, place: Place, is_tuple: bool) -> None:
        if place.arguments:
            self._heads.setdefault(is_tuple, self._text.spelling(place.arguments.head))

    def _tuple(self, place: Place, old: _Field, new: _Field) -> Iterator[Patch]:
        if place.arguments is None:
            rows = [self._spell(row.items) for row in new]
            if rows != [self._spell(row.items) for row in old]:
                yield from self._replace(place, self._wrap(rows, is_tuple=True))
            return
        spans = [self._text.span(item) for item in place.arguments.items]
        old_keys, new_keys = [row.origin for row in old], [row.origin for row in new]
        for first, stop, rows_now in _changes(old_keys, new_keys):
            texts = [self._spell(new[at].items) for at in rows_now]
            yield from self._splice(place.arguments, spans, first, stop, texts)
        for row in new:
            if row.origin is not None:
                yield from self._sequence(place.rows[row.origin], old[row.origin].items, row.items)

    def _sequence(self, place: Place, old: list[_Cell], new: list[_Cell]) -> Iterator[Patch]:
        if place.arguments is None:
            if self._spell(old) != self._spell(new):
                yield from self._replace(place, self._spell(new))
            return
        spans = [self._vacated(cell) for cell in old]
        old_keys, new_keys = [cell.key for cell in old], [cell.key for cell in new]
        # In a list of the same length, every line keeps its number of items.
        pairs = list(enumerate(new))
        if len(old) == len(new):
            yield from self._reorder_remarks(place.arguments, old_keys, new_keys)
        else:
            pairs = [(old_keys.index(cell.key), cell) for cell in new if cell.key in old_keys]
            for first, stop, cells in _changes(old_keys, new_keys):
                texts = [self._dressed(new[at]) for at in cells]
                yield from self._splice(place.arguments, spans, first, stop, texts)
                # Erasing spares comments, but those of an item that moved have gone with it.
                yield from (Patch(*span) for span in spans[first + len(texts) : stop])
                pairs = [(at, cell) for at, cell in pairs if not first <= at < stop]
        for at, cell in pairs:
            if cell != old[at]:
                yield Patch(*spans[at], self._dressed(cell))

    def _splice(
        self, into: ArgumentList, spans: list[Span], first: int, stop: int, texts: list[str]
    ) -> Iterator[Patch]:
        """Puts the texts in place of the items from `first` up to `stop`."""
        for span, text in zip(spans[first:stop], texts, strict=False):
            yield Patch(*span, text)
        if (rest := first + len(texts)) > stop:
            yield insertion(self._text, into, stop, texts[stop - first :], self._comma)
        elif rest < stop:
            yield from self._text.erase(deletion(self._text, spans, rest, stop))

    def _reorder_remarks(
        self, arguments: ArgumentList, old: list[Hashable], new: list[Hashable]
    ) -> Iterator[Patch]:
        """Move the comments with their items, if each item has its own line and comment."""
        text = self._text
        if old == new or set(old) != set(new) or not is_one_per_line(text, arguments):
            return
        found = (text.remark_after(text.span(item).end) for item in arguments.items)
        remarks = [remark for remark in found if remark]
        if len(remarks) == len(old):
            for remark, key in zip(remarks, new, strict=True):
                yield Patch(*remark, text.source[slice(*remarks[old.index(key)])])

    def _replace(self, place: Place, new: str) -> Iterator[Patch]:
        span = self._text.span(place.tokens)
        yield Patch(span.start, span.start, new)
        yield from self._text.erase(span)

    def _vacated(self, cell: _Cell) -> Span:
        """The comments of an item that is dropped stay behind."""
        item = self._items[cell.key]
        return with_comments(self._text, item) if cell.key in self._kept else self._text.span(item)

    def _spell(self, cells: list[_Cell]) -> str:
        return self._wrap([self._dressed(cell) for cell in cells], is_tuple=False)

    def _wrap(self, items: list[str], *, is_tuple: bool) -> str:
        assert self._spelled.own is not None
        start = self._spelled.own.head.start
        namespace = "ck_tile::" if self._text.word(start - 1) == "::" else ""
        head = self._heads.get(is_tuple, namespace + ("tuple" if is_tuple else "sequence"))
        return f"{head}<{self._comma.join(items)}>"

    def _dressed(self, cell: _Cell) -> str:
        text, item = self._text, self._items.get(cell.key)
        is_as_before = self._values.get(cell.key) == cell.value
        if item is None:
            span = sourced(cell.value).span if is_as_before and not self._cautious else None
            borrowed = text.spelling(text.tokens_in(span)) if span else None
            return cell.text or borrowed or str(int(cell.value))
        own, whole = text.span(item), with_comments(text, item)
        written = text.source[own.start : own.end]
        if "\n" in written and text.is_only_code(own):
            written = text.spelling(item)
        core = cell.text or (written if is_as_before else str(int(cell.value)))
        return text.source[whole.start : own.start] + core + text.source[own.end : whole.end]


def _changes(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int, range]]:
    for tag, first, stop, start, end in SequenceMatcher(None, old, new, False).get_opcodes():
        if tag != "equal":
            yield first, stop, range(start, end)


def _fields(draft: Draft, texts: Mapping[Digit, str]) -> list[_Field]:
    """The sequences, in the order of the encoding's arguments."""
    ids = draft.ids

    def lengths(row: Group[Digit]) -> Group[_Cell]:
        cells = [_Cell(each.origin or each, each.length, texts.get(each)) for each in row.items]
        return Group(cells, row.origin)

    def uses(owner: Group[Use], part: str) -> Group[_Cell]:
        cells = [
            _Cell((part, use if use.origin is None else use.origin), getattr(ids[use.digit], part))
            for use in owner.items
        ]
        return Group(cells, owner.origin)

    rs, *hs = map(lengths, draft.rhs)
    ps = [[uses(owner, part) for owner in draft.ps] for part in ("major", "minor")]
    return [[rs], hs, *ps, [uses(draft.ys, "major")], [uses(draft.ys, "minor")]]
