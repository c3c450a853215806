"""Lazy evaluation of expressions: only what the asked-for value depends on is looked at."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from cktile_engine import limits
from cktile_engine.cpp import arithmetic, functions, library, members, names
from cktile_engine.cpp.errors import CppError, Undecided, Unsupported
from cktile_engine.cpp.outline import Outline
from cktile_engine.cpp.parameters import Parameters, Wanted
from cktile_engine.cpp.parser import Parser
from cktile_engine.cpp.scopes import Frame, Lazy
from cktile_engine.cpp.stream import Stream
from cktile_engine.cpp.syntax import (
    Binary,
    Call,
    Lambda,
    Literal,
    Name,
    Node,
    Subscript,
    Ternary,
    Unary,
)
from cktile_engine.cpp.values import SIZE, Function, Int, Open, Scalar, Tag, Value, describe
from cktile_engine.findings import Finding, Span
from cktile_engine.targets import Target

T = TypeVar("T")
_STEPS_PER_TOKEN = 20


class Program:
    """A token stream made ready for evaluation, with the steps that it may take in all."""

    def __init__(self, stream: Stream, target: Target) -> None:
        self.stream = stream
        self.target: Target = target
        self.outline = Outline(stream)
        self.parser = Parser(stream, self.outline, library.TEMPLATES)
        self.step_limit = limits.MAX_EVALUATION_STEPS + _STEPS_PER_TOKEN * stream.size
        self.steps = 0


@dataclass
class Trace:
    """What one evaluation came across."""

    constants: dict[Span, int]  # by the place of each definition
    sites: dict[int, bool]  # by token: whether it served as the outer half of an embed
    findings: list[Finding]
    in_outer_half: bool = False
    branches: dict[Span, bool] = field(default_factory=dict)  # by arm: whether it ever won


class Evaluator:
    def __init__(self, program: Program, parameters: Parameters) -> None:
        self.program: Program = program
        self.stream = program.stream
        self.parameters = parameters
        self.trace = Trace({}, {}, [])
        self._depth = 0

    def span(self, node: Node) -> Span:
        return self.stream.span(node.code)

    def value(self, node: Node, frame: Frame) -> Value:
        self.program.steps += 1
        if self.program.steps > self.program.step_limit:
            limit = f"the limit of {self.program.step_limit} steps"
            raise CppError("limit", f"Evaluation is over {limit}", self.span(node))
        match node:
            case Literal():
                return arithmetic.literal(node.text, self.span(node))
            case Name(owner=None):
                return names.look_up(self, node, frame)
            case Name(owner=Node() as owner):
                return members.member(self, self.value(owner, frame), node, frame)
            case Call():
                return functions.call(self, node, frame)
            case Subscript():
                index = Lazy(node.index, frame)
                return members.item(self, self.value(node.owner, frame), index, self.span(node))
            case Unary(operator="sizeof"):
                return self._size_of(Lazy(node.operand, frame))
            case Unary():
                operand = self.number(Lazy(node.operand, frame), _wanted_by(node.operator))
                return arithmetic.unary(node.operator, operand, self.span(node))
            case Binary():
                return self._chain(node, frame)
            case Ternary():
                taken = node.then if self.holds(node.condition, frame) else node.otherwise
                return self.value(taken, frame)
            case Lambda():
                return Function((node.block,), frame)
        raise Unsupported("this expression", self.span(node))

    def force(self, lazy: Lazy) -> Value:
        return self.once(lazy.frame, lazy.node, self.span(lazy.node), lambda: self.value(*lazy))

    def once(self, frame: Frame, key: object, span: Span, work: Callable[[], Value]) -> Value:
        """Works a value out on first use, and remembers it or its failure."""
        if key not in frame.outcomes:
            frame.outcomes[key] = None
            try:
                frame.outcomes[key] = self.nested(span, work)
            except (CppError, Undecided) as failure:
                frame.outcomes[key] = failure
        outcome = frame.outcomes[key]
        if outcome is None:
            name = self.stream.source[span.start : span.end][:60]
            raise CppError("cycle", f"{name} depends on itself", span)
        if isinstance(outcome, Exception):
            raise outcome.with_traceback(None)
        return outcome

    def nested(self, span: Span, work: Callable[[], T]) -> T:
        # A call and its argument each take a level.
        if self._depth > 3 * limits.MAX_NESTING:
            limit = f"the limit of {limits.MAX_NESTING} levels"
            raise CppError("limit", f"Calls and definitions nest deeper than {limit}", span)
        self._depth += 1
        try:
            return work()
        finally:
            self._depth -= 1

    def settled(self, value: Value, wanted: Wanted) -> Value:
        """The value itself, or for an open name the one that the user gave."""
        return self.parameters.value_of(value, wanted) if isinstance(value, Open) else value

    def known(self, lazy: Lazy, wanted: Wanted) -> Value:
        return self.settled(self.force(lazy), wanted)

    def number(self, lazy: Lazy, wanted: Wanted = Wanted.NUMBER) -> Int:
        value = self.known(lazy, wanted)
        if not isinstance(value, Int):
            raise self.mismatch(lazy, "a number", value)
        return value

    def holds(self, condition: Node, frame: Frame) -> bool:
        return self.number(Lazy(condition, frame), Wanted.BOOL).value != 0

    def mismatch(self, lazy: Lazy, wanted: str, value: Value) -> CppError:
        spelling = self.stream.spelling(lazy.node.code)[:60]
        message = f"{spelling} must be {wanted}, but is {describe(value)}"
        return CppError("wrong-kind", message, self.span(lazy.node))

    @staticmethod
    def every(tasks: Iterable[Callable[[], T]]) -> list[T]:
        """All results. It goes on past an open name, so that all of them are asked for at once."""
        results, failure = [], None
        for task in tasks:
            try:
                results.append(task())
            except Undecided as undecided:
                failure = undecided
        if failure:
            raise failure
        return results

    def numbers(self, lazies: Iterable[Lazy]) -> list[Int]:
        return self.every(partial(self.number, lazy) for lazy in lazies)

    def _size_of(self, operand: Lazy) -> Int:
        value = self.known(operand, Wanted.TYPE)
        kind = value.type if isinstance(value, Int) and not self.is_open(operand) else value
        if not isinstance(kind, Scalar):
            raise self.mismatch(operand, "a data type such as fp16", value)
        return Int(kind.size, SIZE)

    def is_open(self, lazy: Lazy) -> bool:
        return isinstance(self.force(lazy), Open)

    def _chain(self, node: Binary, frame: Frame) -> Value:
        # `a + b + c + ...` leans left without limit, so go down it before coming back up.
        spine = [node]
        while isinstance(spine[-1].left, Binary):
            spine.append(spine[-1].left)
        for link in reversed(spine):
            if link not in frame.outcomes or link is node:
                try:
                    frame.outcomes[link] = self._binary(link, frame)
                except Undecided as undecided:
                    frame.outcomes[link] = undecided
        return self.force(Lazy(node, frame))

    def _binary(self, node: Binary, frame: Frame) -> Int:
        mark, operands = node.operator, (Lazy(node.left, frame), Lazy(node.right, frame))
        if mark in ("&&", "||"):
            decisive = mark == "||"
            settles = any(self.holds(*operand) == decisive for operand in operands)
            return arithmetic.truth(settles == decisive)
        if mark in ("==", "!="):
            left, right = self.every(partial(self.known, each, Wanted.NUMBER) for each in operands)
            if isinstance(left, Tag) and isinstance(right, Tag):
                return arithmetic.truth((left == right) == (mark == "=="))
        first, second = self.numbers(operands)
        if mark in ("/", "%") and second.value == 0:
            divisor = self.stream.spelling(node.right.code)[:60]
            why = (
                f": {divisor} is 0 because {second.cause}" if second.cause else f": {divisor} is 0"
            )
            message = f"{self.stream.spelling(node.code)[:80]} divides by zero{why}"
            raise CppError("division-by-zero", message, self.span(node))
        return arithmetic.binary(mark, first, second, self.span(node))


def _wanted_by(operator: str) -> Wanted:
    return Wanted.BOOL if operator == "!" else Wanted.NUMBER
