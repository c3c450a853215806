"""Forces an argument to the value that it must have. The other modules build on this one.

Evaluation is lazy: only what the wanted value depends on is looked at, so the rest of a header may
be anything. An open name is passed along as a value until a number or a type is really needed.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple, TypeVar

from cktile_engine.cpp.evaluation import arithmetic
from cktile_engine.cpp.evaluation.arithmetic import (
    Int,
)
from cktile_engine.cpp.evaluation.errors import (
    SubstitutionFailure,
    Undetectable,
    gather,
)
from cktile_engine.cpp.evaluation.open_names import (
    Parameters,
    Speller,
    Wanted,
)
from cktile_engine.cpp.evaluation.program import Program, Trace
from cktile_engine.cpp.evaluation.values import (
    Frame,
    Function,
    Lazy,
    Open,
    Scope,
    Seq,
    Tag,
    Tup,
    Value,
    as_value,
    bare,
    checked_index,
    describe,
    qualified,
    qualifiers_of,
)
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import UNSURE, Block, Name, Node
from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.findings import Span

T = TypeVar("T")


class Library(NamedTuple):
    """What the evaluator knows without a declaration in the source."""

    look_up: Callable[[Evaluator, Name, Frame], Value | None]
    member: Callable[[Evaluator, Value, Name, Frame], Value | None]  # of one of its own values
    check_type: Callable[[Tag, Open, Open], None]  # one given for an open name, with its member
    aliases: frozenset[str]  # the templates that compute a type, and so deduce nothing
    reserved: frozenset[str]  # the templates that win even if the source defines them too


class Evaluator(ABC):
    """Evaluates one encoding, and records the open names that it asks for and uses.

    C++'s expressions, names and templates are defined by one another. The abstract methods are
    where they call back, and `expressions.Interpreter` fills them in.
    """

    @abstractmethod
    def typed(self, node: Node, frame: Frame) -> Value:
        """The value with its `const` and `&`."""

    @abstractmethod
    def expand_packs(self, nodes: tuple[Node, ...] | None, frame: Frame) -> tuple[Lazy, ...]:
        """A list of arguments, with its packs expanded."""

    @abstractmethod
    def meaning_of(self, given: Value, span: Span) -> Value:
        """What the source declares under a name that the user gave."""

    @abstractmethod
    def base_number(self, struct: Scope, lazy: Lazy) -> Value:
        """The constant that a trait derives from."""

    def __init__(self, program: Program, library: Library, parameters: Parameters) -> None:
        self.program, self.library, self.parameters = program, library, parameters
        self.stream, self.outline, self.parser = program.stream, program.outline, program.parser
        self.spend, self.memoized = program.spend, program.memoized
        self.nested, self.instantiated = program.nested, program.instantiated
        self.trace = Trace()
        self.file = Frame(program.outline.file, None)

    def fork(self) -> Evaluator:
        """Another evaluator of this program, which has evaluated and asked nothing yet."""
        return type(self)(self.program, self.library, self.parameters.fork())

    @property
    def speller(self) -> Speller:
        return Speller(self.outline, self.spend, self.evaluate)

    def open_name(self, code: TokenRange, frame: Frame, reason: str | None = None) -> Open:
        return self.speller.spell(code, frame, reason)

    def generic_frame(self, block: Block) -> Frame:
        return reduce(Frame.inner, block.ancestry()[1:], self.file)

    def span(self, node: Node) -> Span:
        return self.stream.span(node.code)

    def mismatch(self, lazy: Lazy, wanted: str, value: Value) -> CppError:
        spelling = self.stream.spelling(lazy.node.code)[:60]
        message = f"{spelling} must be {wanted}, but is {describe(value)}"
        return CppError("wrong-kind", message, self.span(lazy.node))

    def force(self, lazy: Lazy) -> Value:
        return bare(self.force_type(lazy))

    def force_type(self, lazy: Lazy) -> Value:
        """Evaluate to a type, keeping its `const` and `&`."""
        node, frame = lazy
        outcome = frame.outcomes.get(node)
        if outcome is not None and not isinstance(outcome, Exception):
            return outcome
        if isinstance(node, tree.Literal):
            return self.typed(node, frame)
        return self.memoized(frame, node, self.span(node), partial(self.typed, node, frame))

    def known_or_typed(self, node: Node, frame: Frame) -> Value:
        """Uses a value that has been forced already, but does not remember a new one."""
        outcome = frame.outcomes.get(node)
        if outcome is None or isinstance(outcome, Exception) or frame.may_change:
            return self.typed(node, frame)
        return outcome

    def force_all(self, arguments: Iterable[Lazy]) -> list[Value]:
        return gather(partial(self.force, each) for each in arguments)

    def substitute(self, value: Value, wanted: Wanted, choice: str | None = None) -> Value:
        """The value itself, or for an open name the one that the user gave."""
        if not isinstance(value := bare(value), Open):
            return value
        given = self.meaning_of(bare(self.parameters.value_of(value, wanted, choice)), value.span)
        if isinstance(given, Int):
            return reduce(arithmetic.convert, value.conversions, given)
        return given

    def resolve(self, lazy: Lazy, wanted: Wanted) -> Value:
        return self.substitute(self.force(lazy), wanted)

    def qualifiers(self, lazy: Lazy) -> frozenset[str]:
        """The qualifiers that the source adds, plus those of a type that the user gave."""
        value = self.force_type(lazy)
        if isinstance(name := bare(value), Open):
            earlier = self.parameters.asked.get(name.resolved)
            given = self.parameters.value_of(name, earlier.kind if earlier else Wanted.TYPE)
            value = qualified(given, qualifiers_of(value))
        return qualifiers_of(value)

    def type_only(self, operand: Lazy) -> Value:
        """The value of an operand that C++ does not evaluate, or its type if that is declared."""
        node, frame = operand
        with self.unevaluated(frame):
            return self.typed(tree.Unary(node.code, "unevaluated", node), frame)

    def expect(self, lazy: Lazy, wanted: Wanted, kind: type[T], description: str) -> T:
        if not isinstance(value := self.resolve(lazy, wanted), kind):
            raise self.mismatch(lazy, description, value)
        return value

    def number(self, lazy: Lazy, wanted: Wanted = Wanted.NUMBER) -> Int:
        value = self.resolve(lazy, wanted)
        if isinstance(value, Scope):
            value = self.substitute(self.base_number(value, lazy), wanted)
        is_enumerator = isinstance(value, Tag) and value.name.endswith("_raked")
        # `int n(f(x));` looks like a prototype.
        if is_enumerator or (isinstance(value, Function) and not value.overloads[0].is_defined):
            raise Unsupported(
                f"{self.stream.spelling(lazy.node.code)[:60]} as a number", self.span(lazy.node)
            )
        if not isinstance(value, Int):
            raise self.mismatch(lazy, "a number", value)
        return value

    def numbers(self, lazies: Iterable[Lazy]) -> list[Int]:
        return gather(partial(self.number, lazy) for lazy in lazies)

    def holds(self, condition: Node, frame: Frame) -> bool:
        return self.number(Lazy(condition, frame), Wanted.BOOL).value != 0

    def evaluate(self, node: Node, frame: Frame) -> Value:
        return bare(self.typed(node, frame))

    @contextmanager
    def unevaluated(self, frame: Frame) -> Iterator[None]:
        """Undoes what an operand assigns, where C++ only asks for its type."""
        scopes = frame.enclosing() if frame.may_change else ()
        before = [(scope, dict(scope.variables)) for scope in scopes if scope.variables is not None]
        try:
            yield
        finally:
            for scope, variables in before:
                scope.variables = variables

    def subscript(self, owner: Value, index: Lazy, span: Span) -> Value:
        if isinstance(owner, Open) and not self.parameters.is_given(owner):
            brackets = TokenRange(index.node.code.start - 1, index.node.code.end + 1)
            return self.speller.extend(owner, brackets, index.frame, span)
        owner = self.substitute(owner, Wanted.SEQUENCE)
        if not isinstance(owner, Seq | Tup):
            raise Unsupported(f"an index into {describe(owner)}", span)
        place = self.number(index)
        item = as_value(owner.items[checked_index(place.value, owner, span)])
        if isinstance(owner, Seq) and isinstance(item, Int):
            return replace(item, wrapper=place.wrapper) if place.is_constant else item
        return qualified(item, [UNSURE])

    def exists(self, argument: Lazy) -> bool:
        """Whether the expression is well formed, as `requires` and `void_t` ask."""
        try:
            value = bare(self.type_only(Lazy(argument.node, argument.frame.probe())))
        except SubstitutionFailure:
            return False
        except CppError as failure:
            if isinstance(failure, Unsupported) or failure.finding.code == "limit":
                raise
            raise Unsupported("whether this is well formed", self.span(argument.node)) from None
        if self.parameters.lacks(value) and isinstance(value, Open):
            failure_type = Unsupported if value.reason else Undetectable
            raise failure_type(f"whether {value.name} exists", value.span)
        self.substitute(value, Wanted.TYPE)  # which notes that the given value was used
        return True

    def discard(self, operand: Lazy) -> None:
        """Evaluate an expression for its side effects. A bare name has none."""
        node, frame = operand
        if frame.is_probe:
            self.substitute(self.force(operand), Wanted.TYPE)
        elif not isinstance(node, Name):
            is_unknown = isinstance(self.force(operand), Open)
            if is_unknown and not isinstance(node, tree.Assignment):
                raise self.unknown_statement(node.code)

    def unknown_statement(self, code: TokenRange) -> Unsupported:
        span = self.stream.span(code)
        return Unsupported(f"the statement on line {span.line_in(self.stream.source)}", span)

    def taken_arm(self, branch: tree.If, frame: Frame) -> Block | None:
        holds = self.holds(*self.parsed(branch.condition, frame))
        taken, noted = branch.then if holds else branch.otherwise, self.trace.branches
        for arm in (branch.then, branch.otherwise):
            if arm and branch.is_constexpr:
                span = self.stream.span(TokenRange(arm.start, arm.end))
                noted[span] = noted.get(span, False) or arm is taken
        return taken

    def parsed(self, code: TokenRange, frame: Frame) -> Lazy:
        return Lazy(self.parser.parse(code), frame.uncached())
