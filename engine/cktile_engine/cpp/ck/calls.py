"""One call of a library function or template, with the checks that all of them share."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from cktile_engine import limits
from cktile_engine.cpp.evaluation.errors import Undecided, gather
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.values import Builtin, Known, Lazy, LibraryType, Value
from cktile_engine.cpp.syntax.tree import Name
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.findings import InputError, Span
from cktile_engine.tile.encoding import SourceInt, sourced
from cktile_engine.tile.transposing import Misfit
from cktile_engine.wording import count

# `K1`, `Shape::K1` and `number<K1>{}` all name a dim K1.
_NAMED = re.compile(r"(?:number<)?(?:\w+(?:::|\.))*?(?!value\b)([^\W\d]\w*)(?:\.value|>\{\})?")


class LibraryCall(NamedTuple):
    evaluator: Evaluator
    name: Name
    arguments: tuple[Lazy, ...]
    span: Span

    def with_arguments(self, arguments: tuple[Lazy, ...], span: Span | None = None) -> LibraryCall:
        return LibraryCall(self.evaluator, self.name, arguments, span or self.span)

    def method(self, run: Callable[[LibraryCall], Value]) -> Builtin:
        """A builtin that is called with this call's arguments followed by its own."""
        return Builtin(lambda more, span: run(self.with_arguments(self.arguments + more, span)))

    @property
    def is_std(self) -> bool:
        """Whether the name is `std`'s. A bare one is CK's, unless the source brings `std`'s in."""
        stream, at = self.evaluator.stream, self.name.at
        if stream.texts[at - 1] == "::":
            return stream.texts[at - 2] == "std"
        return not self.evaluator.outline.from_std.isdisjoint(("namespace", self.name.text))

    def refusal(self, failure: InputError) -> CppError:
        fix = failure.fix if isinstance(failure, Misfit) else None
        return CppError("cannot-compose", f"{self.name.text} fails: {failure}", self.span, fix)

    def exactly(self, number: int) -> tuple[Lazy, ...]:
        if len(self.arguments) != number:
            message = f"{self.name.text} takes {count(number, 'argument')}"
            raise CppError("arguments", f"{message}, not {len(self.arguments)}", self.span)
        return self.arguments

    def record(self) -> None:
        """Record that the entry being evaluated is built from this call."""
        trace = self.evaluator.trace
        trace.built_from[self.name.at] = trace.built_from.get(self.name.at) or trace.in_outer_half

    def indices(self) -> tuple[int, ...]:
        """The arguments as `index_t`s that remember their names and places."""
        return tuple(gather(partial(self._index, each) for each in self.arguments))

    def _index(self, argument: Lazy) -> SourceInt:
        if isinstance(argument.node, Known) and isinstance(argument.node.value, int):
            return sourced(argument.node.value)
        number, span = self.evaluator.number(argument), self.evaluator.span(argument.node)
        written = self.evaluator.stream.source[span.start : span.end]
        if abs(number.value) > limits.MAX_INDEX:
            message = f"{number.value} is over the limit of index_t, {limits.MAX_INDEX}"
            raise CppError("overflow", message, span)
        if isinstance(argument.node, Known):
            return SourceInt(number.value, cause=number.cause)  # it is written nowhere
        match = _NAMED.fullmatch(written) if len(written) < limits.MAX_NESTING else None
        name = match[1] if match and match[1] not in ("true", "false") else None
        return SourceInt(number.value, name, span, number.cause)


Handler = Callable[[LibraryCall], Value | None]
"""Evaluates a library call, or returns None to ask the user for it as an open name."""


def once_known(handler: Handler) -> Handler:
    """Run the handler only once all arguments are known; until then the call is one open name."""

    def run(call: LibraryCall) -> Value | None:
        try:
            return handler(call)
        except Undecided:
            return None

    return run


def type_trait(name: str, handler: Handler) -> dict[str, Handler]:
    """A trait in both of its spellings: `name_t<...>` and `name<...>::type`."""

    def struct(call: LibraryCall) -> LibraryType:
        return LibraryType(name, lambda member: handler(call) if member == "type" else None)

    return {f"{name}_t": handler, name: struct}
