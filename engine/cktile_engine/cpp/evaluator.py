"""Lazy evaluation of expressions: only what the asked-for value depends on is looked at."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from typing import TypeVar

from cktile_engine import limits
from cktile_engine.cpp import (
    arithmetic,
    containers,
    functions,
    identity,
    library,
    members,
    names,
    packs,
    statements,
)
from cktile_engine.cpp.parameters import Parameters, Wanted
from cktile_engine.cpp.program import Program
from cktile_engine.cpp.scopes import Frame, Lazy
from cktile_engine.cpp.syntax.stream import Code, Stream
from cktile_engine.cpp.syntax.tree import (
    Assignment,
    Binary,
    Block,
    Call,
    Fold,
    Lambda,
    Literal,
    Name,
    Node,
    Subscript,
    Ternary,
    Unary,
)
from cktile_engine.cpp.text.errors import CppError, Undecided, Unsupported, cycle
from cktile_engine.cpp.trace import Trace
from cktile_engine.cpp.values import (
    SIZE,
    Int,
    Known,
    Open,
    Scalar,
    Scope,
    Seq,
    Tag,
    Value,
    describe,
)
from cktile_engine.findings import Span
from cktile_engine.tile.encoding import sourced

T = TypeVar("T")
_STEPS_PER_INSTANCE = 40  # matching a call or a template takes as long as this many operations


class Evaluator:
    def __init__(self, program: Program, parameters: Parameters) -> None:
        self.program: Program = program
        self.stream: Stream = program.stream
        self.parameters = parameters
        self.trace = Trace()
        self.file = Frame(program.outline.file, None)
        self._depth = 0

    def afresh(self) -> Evaluator:
        """One that has evaluated and asked nothing yet, and is as deeply nested as this."""
        other = Evaluator(self.program, self.parameters.afresh())
        other._depth = self._depth
        return other

    def generic_frame(self, block: Block) -> Frame:
        return Frame(block, self.generic_frame(block.parent)) if block.parent else self.file

    def span(self, node: Node) -> Span:
        return self.stream.span(node.code)

    def spend(self, steps: int, code: Code) -> None:
        self.program.steps += max(steps, 0)
        if self.program.steps > self.program.step_limit:
            raise self.program.over_the_limit(code)

    def value(self, node: Node, frame: Frame) -> Value:
        self.spend(1, node.code)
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
            case Unary(operator="sizeof..."):
                return Int(len(packs.expand(self, node.operand, frame)), SIZE)
            case Unary(operator="requires"):
                return arithmetic.truth(library.exists(self, Lazy(node.operand, frame)))
            case Unary():
                operand = self.number(Lazy(node.operand, frame), _wanted_by(node.operator))
                return arithmetic.unary(node.operator, operand, self.span(node))
            case Binary():
                return self._chain(node, frame)
            case Ternary():
                taken = node.then if self.holds(node.condition, frame) else node.otherwise
                return self.value(taken, frame)
            case Lambda():
                return functions.closure(self, node, frame)
            case Assignment():
                return statements.assign(self, node, frame)
            case Fold():
                return packs.fold(self, node, frame)
            case Known(value=known):
                return (
                    Int(int(known), cause=sourced(known).cause) if isinstance(known, int) else known
                )
        raise Unsupported("this expression", self.span(node))

    def spread(self, nodes: tuple[Node, ...] | None, frame: Frame) -> tuple[Lazy, ...]:
        return packs.spread(self, nodes, frame)

    def apply(self, function: Lazy, arguments: tuple[Lazy, ...], span: Span) -> Value:
        return functions.apply(self, function, arguments, span)

    def same(self, first: Lazy, second: Lazy) -> bool:
        return identity.same(self, first, second)

    def force(self, lazy: Lazy) -> Value:
        node, frame = lazy
        outcome = frame.outcomes.get(node)
        if outcome is not None and not isinstance(outcome, Exception):
            return outcome
        if isinstance(node, Literal):
            return self.value(node, frame)
        return self.once(frame, node, self.span(node), partial(self.value, node, frame))

    def once(self, frame: Frame, key: object, span: Span, work: Callable[[], Value]) -> Value:
        """Works a value out on first use, and remembers it or its failure."""
        if key not in frame.outcomes:
            frame.outcomes[key] = None
            try:
                frame.outcomes[key] = self.nested(span, work)
            except (CppError, Undecided) as failure:
                frame.outcomes[key] = failure.with_traceback(None)
        outcome = frame.outcomes[key]
        if outcome is None:
            raise cycle(self.stream.source, span)
        if isinstance(outcome, Undecided):
            raise Undecided(outcome.names)  # the kept one would keep every frame it passed alive
        if isinstance(outcome, Exception):
            raise outcome.with_traceback(None)
        return outcome

    def instantiated(self, span: Span, work: Callable[[], T]) -> T:
        self.program.steps += _STEPS_PER_INSTANCE  # the work's first step checks them
        return self.nested(span, work)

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

    def settled(self, value: Value, wanted: Wanted, choice: str | None = None) -> Value:
        """The value itself, or for an open name the one that the user gave."""
        if not isinstance(value, Open):
            return value
        given = identity.in_source(
            self, self.parameters.value_of(value, wanted, choice), value.span
        )
        return (
            reduce(arithmetic.convert, value.conversions, given)
            if isinstance(given, Int)
            else given
        )

    def known(self, lazy: Lazy, wanted: Wanted) -> Value:
        return self.settled(self.force(lazy), wanted)

    def number(self, lazy: Lazy, wanted: Wanted = Wanted.NUMBER) -> Int:
        value = self.known(lazy, wanted)
        if isinstance(value, Scope) and value.frame.block.bases:  # a trait derived from a constant
            name = Name(lazy.node.code, None, "value", lazy.node.code.start, None)
            value = self.settled(
                names.find_in(self, value.frame, name, lazy.frame) or value, wanted
            )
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
        results, missing = [], frozenset[str]()
        for task in tasks:
            try:
                results.append(task())
            except Undecided as undecided:
                missing |= undecided.names
        if missing:
            raise Undecided(missing)
        return results

    def numbers(self, lazies: Iterable[Lazy]) -> list[Int]:
        return self.every(partial(self.number, lazy) for lazy in lazies)

    def _size_of(self, operand: Lazy) -> Int:
        value = self.known(operand, Wanted.TYPE)
        kind = value.type if isinstance(value, Int) and not self.is_open(operand) else value
        if isinstance(kind, Scope):
            raise Unsupported(f"the size of {describe(kind)}", self.span(operand.node))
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
                    frame.outcomes[link] = undecided.with_traceback(None)
        return self.force(Lazy(node, frame))

    def _logical(self, decisive: bool, left: Lazy, right: Lazy) -> bool:
        try:
            return decisive if self.holds(*left) == decisive else self.holds(*right)
        except Undecided:
            # Either side may settle it, and then the other's names are not needed.
            with suppress(CppError, Undecided):
                if self.holds(*right) == decisive:
                    return decisive
            raise

    def _binary(self, node: Binary, frame: Frame) -> Value:
        mark, operands = node.operator, (Lazy(node.left, frame), Lazy(node.right, frame))
        if mark in ("&&", "||"):
            return arithmetic.truth(self._logical(mark == "||", *operands))
        if mark in ("==", "!="):
            left, right = identity.settle_pair(self, *operands, Wanted.NUMBER)
            if type(left) is type(right) and isinstance(left, Tag | Seq):
                return arithmetic.truth((left == right) == (mark == "=="))
        else:
            left, right = self.every(partial(self.known, each, Wanted.NUMBER) for each in operands)
        if isinstance(left, Int) and isinstance(right, Int):
            first, second = left, right
        elif result := containers.elementwise(mark, left, right, self.span(node)):
            self.spend(len(result.items), node.code)
            return result
        else:
            first, second = self.numbers(operands)
        if mark in ("/", "%") and second.value == 0:
            divisor = self.stream.spelling(node.right.code)[:60]
            why = (
                f": {divisor} is 0 because {second.cause}" if second.cause else f": {divisor} is 0"
            )
            message = f"{self.stream.spelling(node.code)[:80]} divides by zero{why}"
            raise CppError("division-by-zero", message, self.span(node))
        number = arithmetic.binary(mark, first, second, self.span(node))
        return (
            replace(number, is_constant=True)
            if first.is_constant and second.is_constant
            else number
        )


def _wanted_by(operator: str) -> Wanted:
    return Wanted.BOOL if operator == "!" else Wanted.NUMBER
