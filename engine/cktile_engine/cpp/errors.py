"""The ways in which reading one encoding can stop."""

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


class Undecided(Exception):
    """The result depends on open names. `Parameters` has noted which."""
