"""How problems are reported: a `Finding` about a layout, or an `InputError` about a request."""

import inspect
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class InputError(ValueError):
    """Input that cannot be used at all. The message names the cause."""


class Span(NamedTuple):
    """The characters `source[start:end]`."""

    start: int
    end: int

    def line_in(self, source: str) -> int:
        return bisect_right(_line_starts(source), self.start)

    def column_in(self, source: str) -> int:
        return self.start - _line_starts(source)[self.line_in(source) - 1] + 1


@lru_cache(maxsize=4)  # or placing every finding would read the source once for each
def _line_starts(source: str) -> list[int]:
    return [0, *(match.end() for match in re.finditer("\n", source))]


class Severity(StrEnum):
    ERROR = "error"  # CK refuses it, or it cannot be what the author meant
    WARNING = "warning"  # CK accepts it, and it may be meant
    NOTE = "note"


class Tone(StrEnum):
    """Whether an answer is good or bad news, which decides how it is shown."""

    GOOD = "good"
    PLAIN = "plain"
    SLOW = "slow"
    WRONG = "wrong"


@dataclass(frozen=True)
class Finding:
    """One problem, in the user's names. `code` is stable; the wording is not."""

    severity: Severity
    code: str
    message: str
    span: Span | None = None
    fix: str | None = None
    elements: NDArray[np.bool_] | None = field(default=None, compare=False, repr=False)
    """The elements concerned, as a mask in the tile's shape."""


class FindingWarning(UserWarning):
    """Reports a finding to a script: the operation does what CK does, and then warns."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(f"{finding.message}. {finding.fix or ''}".strip())
        self.finding = finding


def announce(findings: Iterable[Finding]) -> None:
    # Point at the first caller outside the engine, so that each line of a script warns.
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("cktile_engine."):
        level, frame = level + 1, frame.f_back
    for finding in findings:
        if finding.severity is not Severity.NOTE:
            warnings.warn(FindingWarning(finding), stacklevel=level)


def error(code: str, message: str, span: Span | None = None, fix: str | None = None) -> Finding:
    return Finding(Severity.ERROR, code, message, span, fix)


def warning(code: str, message: str, span: Span | None = None, fix: str | None = None) -> Finding:
    return Finding(Severity.WARNING, code, message, span, fix)


def note(code: str, message: str, span: Span | None = None, fix: str | None = None) -> Finding:
    return Finding(Severity.NOTE, code, message, span, fix)


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity is Severity.ERROR for finding in findings)


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    ranks = list(Severity)
    return tuple(sorted(dict.fromkeys(findings), key=lambda found: ranks.index(found.severity)))
