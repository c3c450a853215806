"""Open names: which ones an encoding asks for, and the values that the user has given them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache

from cktile_engine import limits
from cktile_engine.cpp.evaluation.errors import Undecided
from cktile_engine.cpp.evaluation.values import LibraryType, Open, Value
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.findings import Span

LAYOUT_TAGS = ("RowMajor", "ColumnMajor")


class Wanted(StrEnum):
    NUMBER = "number"
    BOOL = "bool"
    TYPE = "type"
    SEQUENCE = "sequence"
    ENCODING = "encoding"
    WARP_GEMM = "warp GEMM"


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Wanted
    span: Span | None
    key: str | None = None  # the name under which the user gave it a value
    default: str | None = None  # the template's own
    reason: str | None = None  # what the reader could not follow, if the source does define it
    choices: tuple[str, ...] = ()  # the enumerators or layout tags that it is compared with

    @property
    def is_missing(self) -> bool:
        return self.key is None and self.default is None


@lru_cache(maxsize=4096)
def normal_name(name: str) -> str:
    """
    >>> normal_name("typename Policy::template Get<A, 2>()")
    'Policy::Get<A,2>()'
    """
    return re.sub(r"\b(typename|template)\b|\bck_tile\s*::|\s+", "", name)


Consulted = dict[str, tuple[str, str] | None]
"""Each spelling that was looked for, with the key and the text that were found."""


class Parameters:
    """The user's values, and a record of what one encoding has asked of them."""

    def __init__(self, given: Mapping[str, str], read_value: Callable[[str], Value]) -> None:
        self._given = given
        self._keys = {normal_name(key): key for key in given}
        self._read_value = read_value
        self.asked: dict[str, Parameter] = {}
        self.values: dict[str, Value] = {}
        self.consulted: Consulted = {}
        self.is_recorded = True  # whether `consulted` has all that the result depends on

    def fork(self) -> "Parameters":
        return Parameters(self._given, self._read_value)

    def absorb(self, other: "Parameters") -> None:
        """Takes over what another evaluation with the same values has asked."""
        for name, theirs in other.asked.items():
            if not (theirs.key or name in self.asked):
                self._make_room(theirs.span)
            ours = self.asked.get(name, theirs)
            choices = tuple(dict.fromkeys((*ours.choices, *theirs.choices)))
            self.asked[name] = replace(ours, key=ours.key or theirs.key, choices=choices)
        self.values |= other.values
        self.consulted |= other.consulted

    @property
    def answered(self) -> set[str]:
        """The names asked for that have a value, under whichever spelling."""
        return {name for name, each in self.asked.items() if each.key}

    def agrees_with(self, consulted: Consulted) -> bool:
        """Whether an earlier evaluation would get the same answers from these values."""
        return all(self._answer(name) == answer for name, answer in consulted.items())

    def key_for(self, *spellings: str) -> str | None:
        for name in map(normal_name, spellings):
            answer = self.consulted[name] = self._answer(name)
            if answer:
                return answer[0]
        return None

    def _answer(self, name: str) -> tuple[str, str] | None:
        key = self._keys.get(name)
        return None if key is None else (key, self._given[key])

    def is_given(self, name: Open) -> bool:
        return self.key_for(name.resolved, name.name, *name.aliases) is not None

    def lacks(self, value: Value) -> bool:
        """Whether this is an open name that has no value yet."""
        return isinstance(value, Open) and not self.is_given(value)

    def value_of(self, name: Open, kind: Wanted, choice: str | None = None) -> Value:
        key = self.key_for(name.resolved, name.name, *name.aliases)
        earlier = self.asked.get(name.resolved)
        if earlier and not key:
            key = earlier.key  # given under another spelling of the same name
        if not (key or earlier):
            self._make_room(name.span)
        shown = earlier.name if earlier else normal_name(name.name)
        if not earlier and any(other.name == shown for other in self.asked.values()):
            shown = normal_name(name.resolved)  # one spelling has two meanings here
        if name.is_filled and shown != normal_name(name.name):
            key = self.key_for(name.resolved, shown)  # the other meaning's value is not this one's
        default = earlier.default if earlier else None
        offered = LAYOUT_TAGS if choice in LAYOUT_TAGS else filter(None, [choice])
        choices = dict.fromkeys((*(earlier.choices if earlier else ()), *offered))
        span = earlier.span if earlier else name.span
        self.asked[name.resolved] = Parameter(
            shown, kind, span, key, default, name.reason, tuple(choices)
        )
        if key is None:
            raise Undecided(frozenset([name.resolved]))
        try:
            self.values[shown] = self._read_value(self._given[key])
        except CppError as failure:
            raise CppError(
                "bad-parameter",
                f"The value of {shown}, {self._given[key][:60]!r}, cannot be read. {failure}",
                name.span,
            ) from None
        if isinstance(self.values[shown], LibraryType):
            self.asked[name.resolved] = replace(self.asked[name.resolved], kind=Wanted.WARP_GEMM)
        return self.values[shown]

    def _make_room(self, span: Span | None) -> None:
        if len(self.asked) >= limits.MAX_OPEN_NAMES:
            limit = f"the limit of {limits.MAX_OPEN_NAMES}"
            raise CppError("limit", f"The open names are over {limit}", span)

    def offer(self, name: Open, kind: Wanted, default: str) -> None:
        """Notes a template parameter that has a default, which the user may still replace."""
        self.asked.setdefault(name.resolved, Parameter(name.name, kind, name.span, None, default))
