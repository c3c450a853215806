"""What an evaluation came across on the way to its value."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from cktile_engine.findings import Finding, Span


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
    sites: dict[int, bool] = field(default_factory=dict)
    """By token: whether it served as the outer half of an embed."""
    findings: list[Finding] = field(default_factory=list)
    in_outer_half: bool = False
    branches: dict[Span, bool] = field(default_factory=dict)  # by arm: whether it ever won

    def absorb(self, other: Trace) -> None:
        self.constants.others.append(other.constants)
        self.findings = list(dict.fromkeys([*self.findings, *other.findings]))
        for at, is_outer in other.sites.items():
            self.sites[at] = self.sites.get(at) or is_outer or self.in_outer_half
        for arm, has_won in other.branches.items():
            self.branches[arm] = self.branches.get(arm) or has_won
