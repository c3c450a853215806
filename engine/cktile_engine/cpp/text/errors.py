"""The ways in which reading one encoding can stop."""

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


class NoMember(Unsupported):
    """The type is known, and the reader knows no such member of it."""


class SubstitutionFailure(CppError):
    """What `enable_if` and `void_t` use to rule a specialization or an overload out."""

    def __init__(self, what: str, span: Span | None) -> None:
        super().__init__("wrong-kind", f"{what} names no type here", span)


class Undetectable(Unsupported):
    """Whether an open type has a member. The question is then an open name itself."""


class Undecided(Exception):
    """The result depends on these open names, given as keys of `Parameters.asked`."""

    def __init__(self, names: frozenset[str]) -> None:
        super().__init__()
        self.names = names


def too_deep(span: Span | None) -> CppError:
    return CppError("limit", f"Nesting is over the limit of {limits.MAX_NESTING} levels", span)


def cycle(source: str, span: Span) -> CppError:
    return CppError("cycle", f"{source[span.start : span.end][:60]} depends on itself", span)
