"""Small phrases that messages share, and lists of numbers as people type them."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from cktile_engine.findings import InputError

_MOST_RUNS = 8
_Word = TypeVar("_Word", bound=StrEnum)
_SAID_WITH_A_VOWEL = re.compile(r"8|1[18](\d{3})*(?!\d)|sm_|LDS")


def _figure(number: int) -> str:
    """Format a number, which may have more digits than a line holds or than Python will print."""
    return f"about 2^{number.bit_length() - 1}" if number > 1 << 64 else str(number)


def count(number: int, noun: str, plural: str | None = None) -> str:
    """
    >>> count(1, "wave"), count(2, "access", "accesses")
    ('1 wave', '2 accesses')
    """
    return f"{_figure(number)} {noun if number == 1 else plural or noun + 's'}"


def a_or_an(phrase: str) -> str:
    """Prefix "a" or "an" to a phrase that may start with a number or a target's name.

    >>> [a_or_an(f"{ways}-way") for ways in (4, 8, 11, 16, 80, 110)], a_or_an("sm_90")
    (['a 4-way', 'an 8-way', 'an 11-way', 'a 16-way', 'an 80-way', 'a 110-way'], 'an sm_90')
    """
    return f"{'an' if _SAID_WITH_A_VOWEL.match(phrase) else 'a'} {phrase}"


def listing(words: Iterable[str], last: str = "and") -> str:
    """
    >>> listing(["P0", "P1", "Y1"])
    'P0, P1 and Y1'
    """
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final


def doubts_text(doubts: Sequence[str]) -> str:
    return f" (it is unconfirmed {listing(doubts)})" if doubts else ""


def unless_confirmed(is_confirmed: bool) -> str:
    return "" if is_confirmed else " (unconfirmed)"


def mean_count(number: float, noun: str) -> str:
    shown = f"{number:.3g}"
    return f"{shown} {noun if shown == '1' else noun + 's'}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def shape(lengths: Iterable[int]) -> str:
    return " × ".join(map(_figure, lengths))


def point(indices: Iterable[int]) -> str:
    return f"({', '.join(map(str, indices))})"


def whole_numbers(what: str, text: str) -> tuple[int, ...]:
    """
    >>> whole_numbers("the lengths", "64 x 100"), whole_numbers("the origin", "(0, -8)")
    ((64, 100), (0, -8))
    """
    try:
        return tuple(map(int, re.split(r"\s*[,x×]\s*|\s+", text.strip("()[] "))))
    except ValueError:
        message = f"{what} must be whole numbers with commas between, not {text[:60]!r}"
        raise InputError(message) from None


def whole_number(what: str, text: str) -> int:
    number, *others = whole_numbers(what, text)
    if others:
        raise InputError(f"{what} must be one number")
    return number


def one_of(choices: type[_Word], word: str) -> _Word:
    if word not in list(choices):
        raise InputError(f"{word!r} is not {listing(choices, 'or')}")
    return choices(word)


def size(n_bytes: int) -> str:
    """
    >>> size(512), size(24 * 1024), size(3 << 29)
    ('512 B', '24 KiB', '1.5 GiB')
    """
    for shift, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")):
        if n_bytes >> shift:
            return f"{n_bytes / (1 << shift):.4g} {unit}"
    return f"{n_bytes} B"


def runs(numbers: ArrayLike) -> str:
    """
    >>> runs([9, 0, 1, 2, 8, 5]), runs(range(3, 200, 16))
    ('0–2, 5, 8–9', '3, 19 … 195')
    """
    numbers = np.unique(numbers)
    breaks = np.flatnonzero(np.diff(numbers) > 1)
    firsts, lasts = numbers[np.append(0, breaks + 1)], numbers[np.append(breaks, -1)]

    def run(index: int) -> str:
        return f"{firsts[index]}" + (f"–{lasts[index]}" if lasts[index] > firsts[index] else "")

    if len(firsts) <= _MOST_RUNS:
        return ", ".join(map(run, range(len(firsts))))
    listed = 2 if len(np.unique(np.diff(firsts))) == 1 else _MOST_RUNS
    return f"{', '.join(map(run, range(listed)))} … {run(-1)}"
