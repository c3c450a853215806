"""The state of one reading: its limits on steps and depth, and what its evaluations record."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

from cktile_engine import limits
from cktile_engine.cpp.evaluation.arithmetic import SCALARS, Scalar
from cktile_engine.cpp.evaluation.errors import Undecided, value_or_raise
from cktile_engine.cpp.evaluation.open_names import Parameter, Parameters
from cktile_engine.cpp.evaluation.values import Frame, Value
from cktile_engine.cpp.syntax.outline import Outline
from cktile_engine.cpp.syntax.parser import ParseCache, Parser
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import Block, Declaration, Name
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.findings import Finding, Span
from cktile_engine.hardware.targets import Target

T = TypeVar("T")
_STEPS_PER_TOKEN = 20
_SHALLOW_LEVELS = 48
_STEPS_PER_INSTANCE = 40  # matching a call or a template takes as long as this many operations

BuiltFrom = dict[int, bool]
"""The entries that were used, by token, and whether each was the outer half of an embed."""
SpecializationIndex = dict[tuple[int, ...], dict[tuple[int, ...], list[Declaration]]]
"""Specializations by the positions of their plain numbers, and then by those numbers."""


class Constants(Mapping[Span, int]):
    """Values by the place of their definitions.

    Thousands of encodings may rest on one chain of constants, so theirs are gathered only when
    they are looked at.
    """

    def __init__(self) -> None:
        self.own: dict[Span, int] = {}
        self.others: list[Constants] = []

    @cached_property
    def _all(self) -> dict[Span, int]:
        found: dict[Span, int] = {}
        pending, seen = [self], set()
        while pending:
            if id(each := pending.pop()) not in seen:
                seen.add(id(each))
                found |= each.own
                pending += each.others
        return found

    def __getitem__(self, span: Span) -> int:
        return self._all[span]

    def __iter__(self) -> Iterator[Span]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)


@dataclass
class Trace:
    constants: Constants = field(default_factory=Constants)
    built_from: BuiltFrom = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    in_outer_half: bool = False
    branches: dict[Span, bool] = field(default_factory=dict)  # by arm: whether it ever won
    instances: dict[Frame, None] = field(default_factory=dict)  # the calls and structs, in order
    names: set[str] = field(default_factory=set)  # that were looked up
    borrowed: list[Trace] = field(default_factory=list)  # the traces of shared constants
    undefined: list[Name] = field(default_factory=list)  # for want of a specialization
    sized: dict[Scalar, str] = field(default_factory=dict)  # by `sizeof`, with their spellings

    def absorb(self, other: Trace) -> None:
        self.constants.others.append(other.constants)
        self.instances |= other.instances
        self.borrowed.append(other)
        self.sized = other.sized | self.sized
        self.findings = list(dict.fromkeys([*self.findings, *other.findings]))
        for at, is_outer in other.built_from.items():
            self.built_from[at] = self.built_from.get(at) or is_outer or self.in_outer_half
        for arm, has_won in other.branches.items():
            self.branches[arm] = self.branches.get(arm) or has_won

    def has_looked_up(self, names: frozenset[str]) -> bool:
        pending, seen = [self], set()
        while pending:
            if id(each := pending.pop()) not in seen:
                seen.add(id(each))
                if not names.isdisjoint(each.names):
                    return True
                pending += each.borrowed
        return False


class SharedConstant(NamedTuple):
    outcome: Value | CppError | Undecided
    parameters: Parameters
    trace: Trace


class CheckedScope(NamedTuple):
    findings: list[Finding]
    unchecked: list[Finding]  # the assertions that wait for open names
    used: dict[str, Parameter]  # an assertion asks for nothing, but may use a given value
    constants: Constants
    branches: MutableMapping[Span, bool]


class Program:
    """An outline that is being evaluated, with the steps that are left and the results so far.

    Readings may share the outline and the parse cache, but each has a program of its own.
    """

    def __init__(
        self, outline: Outline, target: Target, templates: Container[str], cache: ParseCache
    ) -> None:
        self.outline, self.stream, self.target = outline, outline.stream, target
        self.parser = Parser(outline, templates, SCALARS, cache)
        self.shared: dict[Declaration, SharedConstant | None] = {}  # None while in progress
        self.indexes: dict[Declaration, SpecializationIndex] = {}  # by the first one
        self.checked_scopes: dict[tuple[Block, object], CheckedScope] = {}  # by block and check
        self.is_directive = False  # the condition of an `#if`
        self.steps = self._depth = 0
        self.step_limit = limits.MAX_EVALUATION_STEPS
        self._most_steps = limits.MAX_EVALUATION_STEPS + _STEPS_PER_TOKEN * self.stream.size

    @property
    def is_exhausted(self) -> bool:
        return self.steps > self.step_limit

    def renew_steps(self) -> None:
        """Starts the next encoding's budget, which is the same however long the source is."""
        if not self.is_exhausted:
            self.step_limit = min(self.steps + limits.MAX_EVALUATION_STEPS, self._most_steps)

    @property
    def is_on_last_steps(self) -> bool:
        """Whether less than one encoding's step budget remains for the whole source."""
        return self.step_limit == self._most_steps

    def spend(self, steps: int, code: TokenRange) -> None:
        if steps > 0:
            self.steps += steps
        if self.steps > self.step_limit:
            limit = f"{limits.MAX_EVALUATION_STEPS} steps"
            if self.is_on_last_steps:
                limit = f"{self._most_steps} steps for the whole source"
            message = f"Evaluation is over the limit of {limit}"
            raise CppError("limit", message, self.stream.span(code))

    def nested(self, span: Span, work: Callable[[], T]) -> T:
        # A call and its argument each take a level.
        if self._depth > 3 * limits.MAX_NESTING:
            limit = f"the limit of {limits.MAX_NESTING} levels"
            raise CppError("limit", f"Calls and definitions nest deeper than {limit}", span)
        self._depth += 1
        try:
            is_low = self._depth % stack.LEVELS_PER_CHECK == 0 and stack.is_low()
            return stack.in_new_thread(work) if is_low else work()
        finally:
            self._depth -= 1

    def instantiated(self, span: Span, work: Callable[[], T]) -> T:
        # Deep calls take longer, since each check for room walks the whole stack.
        self.steps += _STEPS_PER_INSTANCE + max(self._depth - _SHALLOW_LEVELS, 0)
        return self.nested(span, work)

    def memoized(self, frame: Frame, key: object, span: Span, work: Callable[[], Value]) -> Value:
        """Works a value out on first use, and remembers it or its failure."""
        outcomes = frame.outcomes
        if key not in outcomes:
            outcomes[key] = None
            try:
                outcomes[key] = value = self.nested(span, work)
            except Undecided as undecided:
                outcomes[key] = Undecided(undecided.names)
                raise
            except CppError as failure:
                outcomes[key] = failure.with_traceback(None)
            else:
                return value
        if (outcome := outcomes[key]) is None:
            raise self.cycle(span)
        return value_or_raise(outcome)

    def cycle(self, span: Span) -> CppError:
        return CppError("cycle", f"{self.stream.source[slice(*span)][:60]} depends on itself", span)
