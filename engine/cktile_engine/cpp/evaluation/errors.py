"""The ways in which evaluation can stop, besides wrong code."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from cktile_engine.cpp.evaluation.values import Value
from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.findings import Span

T = TypeVar("T")
_NO_NAMES = frozenset[str]()


class NoMember(Unsupported):
    """The type is known, and the reader knows no such member of it."""


class SubstitutionFailure(CppError):
    """What `enable_if` and `void_t` use to rule a specialization or an overload out."""

    def __init__(self, what: str, span: Span | None) -> None:
        super().__init__("wrong-kind", f"{what} names no type here", span)


class Undetectable(Unsupported):
    """The answer lies in another file, such as whether an open type has a member.

    The question is then an open name itself.
    """


class Undecided(Exception):
    """The result depends on these open names, given as keys of `Parameters.asked`."""

    def __init__(self, names: frozenset[str]) -> None:
        self.names = names


def reason_for(failure: Unsupported) -> str | None:
    """What to tell the user about the open name that takes the place of the failed code."""
    return None if isinstance(failure, Undetectable) else str(failure)


def value_or_raise(remembered: Value | Exception) -> Value:
    """A remembered failure is raised without its traceback, which would keep old frames alive."""
    if isinstance(remembered, Undecided):
        raise Undecided(remembered.names)
    if isinstance(remembered, Exception):
        raise remembered.with_traceback(None)
    return remembered


def gather(tasks: Iterable[Callable[[], T]]) -> list[T]:
    """Runs all tasks, even past an open name, so that the user is asked for every name at once."""
    results, missing = [], _NO_NAMES
    for task in tasks:
        try:
            results.append(task())
        except Undecided as undecided:
            missing |= undecided.names
    if missing:
        raise Undecided(missing)
    return results
