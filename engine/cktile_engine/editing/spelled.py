"""Where in the text each sequence of a spelled-out encoding stands."""

from collections.abc import Sequence
from dataclasses import dataclass

from cktile_engine.cpp.ck.tile_distribution import SPELLED
from cktile_engine.editing.lists import ArgumentList, parse_list
from cktile_engine.editing.text import Text
from cktile_engine.tile.encoding import FIELDS, NESTED_FIELDS, Encoding, sourced

_SEQUENCES = ("sequence", "seq", "S")
_CONDITIONALS = ("conditional_t", "conditional")


@dataclass(frozen=True)
class Place:
    """A sequence or tuple. Without `arguments` it is opaque, and can only be replaced whole."""

    tokens: range
    arguments: ArgumentList | None = None
    rows: tuple["Place", ...] = ()  # of a tuple


class Spelled:
    """`own` is None if the six arguments are not there to edit, as in a composed layout.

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
