"""The patches that turn the six sequences in the text into those of a draft."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from cktile_engine.editing.draft import Digit, Draft, Group, Use
from cktile_engine.editing.lists import (
    ArgumentList,
    deletion,
    insertion,
    is_one_per_line,
    with_comments,
)
from cktile_engine.editing.spelled import Place, Spelled
from cktile_engine.editing.text import Patch
from cktile_engine.findings import Span
from cktile_engine.tile.encoding import FIELDS, NESTED_FIELDS, sourced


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
        for first, stop, rows_now in _changes(
            [row.origin for row in old], [row.origin for row in new]
        ):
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
        """Where each item has a line and a comment of its own, the comment is about the item."""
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
    """In the order of the encoding's arguments."""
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
