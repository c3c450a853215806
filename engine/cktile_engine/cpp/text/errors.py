"""The errors that any stage of the reader can raise."""

from collections.abc import Iterable
from difflib import get_close_matches

from cktile_engine import limits
from cktile_engine.findings import Finding, Span, error


class CppError(Exception):
    """The code is wrong, or past a limit."""

    def __init__(self, code: str, message: str, span: Span | None, fix: str | None = None) -> None:
        super().__init__(message)
        self.finding: Finding = error(code, message, span, fix)


class Unsupported(CppError):
    """The code may be right, but the reader cannot follow it."""

    def __init__(self, what: str, span: Span | None) -> None:
        super().__init__("unsupported", f"The reader cannot follow {what}", span)


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    close = get_close_matches(word, known, 1, cutoff)
    return f"Did you mean {close[0]}?" if close else None


def too_deep(span: Span | None) -> CppError:
    return CppError("limit", f"Nesting is over the limit of {limits.MAX_NESTING} levels", span)
