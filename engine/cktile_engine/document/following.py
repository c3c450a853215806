"""Keeps the chosen encoding and descriptor selected while their text is edited.

A choice is a name and an ordinal. Typing can change either, or hide the entry for a moment, and
none of that should put another encoding in its place.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from cktile_engine.cpp.reader import Entry, Reading
from cktile_engine.document.model import Choice, Document
from cktile_engine.document.resolution import (
    Resolution,
    candidates,
    default_entry,
    resolve,
    without_chosen_entry,
)

_LONGEST_TYPO = 12  # characters


def resolve_after(
    before: Resolution | None,
    document: Document,
    reading: Reading | None = None,
    lds_reading: Reading | None = None,
) -> Resolution:
    """`resolve` after a manual text edit. `before` is the last resolution that had an entry."""
    plain = resolve(document, reading, lds_reading=lds_reading)
    if not (before and before.entry and plain.reading.entries):
        return plain
    edit, reading = _Edit(before.document.source, document.source), plain.reading
    if edit.old == edit.new:
        return plain
    shares_no_name = not _names(before.reading) & _names(reading)
    is_another_text = edit.replaces_most or (shares_no_name and not edit.is_a_typo)
    followed = document
    if before.lds_entry and document.lds == before.document.lds and not document.lds_from:
        buffer = edit.successor(
            before.lds_entry, *(r.final_descriptors for r in (before.reading, reading))
        )
        if buffer or is_another_text:
            followed = replace(followed, lds=buffer and Choice.of(buffer))
    if document.encoding in (before.document.encoding, Choice.of(before.entry)):
        entry = edit.successor(before.entry, before.reading.entries, reading.entries)
        if entry is None and not is_another_text:
            lost = replace(followed, encoding=Choice.of(before.entry))
            return without_chosen_entry(lost, reading)
        is_alone = len(candidates(reading)) == 1 and not (entry and entry.is_secondary)
        is_obvious = is_alone or entry is default_entry(reading)
        if entry is None or document.encoding or not (is_obvious or edit.replaces_most):
            followed = replace(followed, encoding=entry and Choice.of(entry))
    return plain if followed == document else resolve(followed, reading, lds_reading=lds_reading)


@dataclass(frozen=True)
class _Edit:
    old: str
    new: str

    @cached_property
    def _same_start(self) -> int:
        return _common_length(self.old, self.new)

    @cached_property
    def _same_end(self) -> int:
        return _common_length(*(text[self._same_start :][::-1] for text in (self.old, self.new)))

    @property
    def is_a_typo(self) -> bool:
        changed = max(len(self.old), len(self.new)) - self._same_start - self._same_end
        return changed <= _LONGEST_TYPO

    @cached_property
    def replaces_most(self) -> bool:
        if 2 * (self._same_start + self._same_end) >= len(self.old):
            return False
        lines = set(self.old.splitlines())  # or two small edits far apart would count
        return 2 * len(lines.intersection(self.new.splitlines())) < len(lines)

    def successor(self, entry: Entry, old: Sequence[Entry], new: Sequence[Entry]) -> Entry | None:
        """The entry now at the old one's position, or else the one with its name and ordinal."""
        namesakes = [each for each in new if each.name == entry.name]
        # With one fewer, the ordinal may now be a neighbour's.
        are_all_there = len(namesakes) >= sum(each.name == entry.name for each in old)
        named = namesakes[entry.ordinal] if are_all_there else None
        start = self._moved(entry.span.start)
        placed = next((each for each in new if each.span.start == start), None)
        placed = placed or _renamed(entry, old, new)
        if placed is None or placed.name == entry.name:
            return placed or named
        # Functions that start alike can slide into each other's place when one is added or removed.
        is_renamed = len(new) == len(old) or all(each.name != placed.name for each in old)
        return named or (placed if is_renamed else None)

    def _moved(self, at: int) -> int | None:
        if at < self._same_start:
            return at
        is_after = at >= len(self.old) - self._same_end
        return at + len(self.new) - len(self.old) if is_after else None


def _renamed(entry: Entry, old: Sequence[Entry], new: Sequence[Entry]) -> Entry | None:
    """The entry at the same index, if all the other functions are unchanged."""
    if len(old) != len(new):
        return None
    pairs = list(zip(old, new, strict=True))
    if any(was.name not in (now.name, entry.name) for was, now in pairs):
        return None
    return next(now for was, now in pairs if was.span == entry.span)


def _common_length(a: str, b: str) -> int:
    """Find the common length by bisection; a per-character loop would make typing lag."""
    return bisect_left(range(1, len(a) + 1), True, key=lambda n: a[:n] != b[:n])


def _names(reading: Reading) -> set[str]:
    return {entry.name for entry in reading.entries}
