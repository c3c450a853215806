"""Evaluates expressions, calls and statements.

Evaluation is lazy: only what the wanted value depends on is looked at, so the rest of a header may
be anything. An open name is passed along as a value until a number or a type is really needed.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple, TypeVar

from cktile_engine.cpp.evaluation import arithmetic, names, templates
from cktile_engine.cpp.evaluation.arithmetic import SIZE, Int, Scalar
from cktile_engine.cpp.evaluation.errors import (
    NoMember,
    SubstitutionFailure,
    Undecided,
    Undetectable,
    gather,
)
from cktile_engine.cpp.evaluation.open_names import Parameters, Speller, Wanted
from cktile_engine.cpp.evaluation.program import Program, Trace
from cktile_engine.cpp.evaluation.values import (
    VOID,
    Builtin,
    Frame,
    Function,
    Known,
    Lazy,
    Open,
    Scope,
    Seq,
    Tag,
    Tup,
    Value,
    as_value,
    checked_index,
    describe,
    elementwise,
)
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import Block, BlockKind, Declaration, Name, Node
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.findings import Span

T = TypeVar("T")
_Exit = Value | tree.Jump | None  # how a statement ends: by a return, by a jump, or normally
_STEPS_PER_STATEMENT = 20  # so that an endless loop is refused as quickly as an endless call
_SHORT = 32  # tokens, which cannot nest deeply enough to fill the stack
_ITEMS_PER_STEP = 200  # that an assignment copies
_HARMLESS = ("(void)", "static_cast<void>(", "assert(", "ignore=", "[[fallthrough]]")


class Library(NamedTuple):
    """What the evaluator knows without a declaration in the source."""

    look_up: Callable[[Evaluator, Name, Frame], Value | None]
    member: Callable[[Evaluator, Value, Name, Frame], Value | None]  # of one of its own values
    check_type: Callable[[Tag, Open, Open], None]  # one given for an open name, with its member
    reserved: Container[str]  # the templates that win even if the source defines them too


class Evaluator:
    """Each encoding has one of its own, which records what that encoding asks for and uses."""

    def __init__(self, program: Program, library: Library, parameters: Parameters) -> None:
        self.program, self.library, self.parameters = program, library, parameters
        self.stream, self.outline, self.parser = program.stream, program.outline, program.parser
        self.spend, self.memoized = program.spend, program.memoized
        self.nested, self.instantiated = program.nested, program.instantiated
        self.trace = Trace()
        self.file = Frame(program.outline.file, None)

    def fork(self) -> Evaluator:
        """Another evaluator of this program, which has evaluated and asked nothing yet."""
        return Evaluator(self.program, self.library, self.parameters.fork())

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

    # Arguments, and the values that they must have

    def expand_packs(self, nodes: tuple[Node, ...] | None, frame: Frame) -> tuple[Lazy, ...]:
        """A list of arguments, with its packs expanded."""
        arguments: list[Lazy] = []
        for node in nodes or ():
            if isinstance(node, tree.Expansion):
                arguments += templates.expand(self, node.pattern, frame)
            else:
                arguments.append(Lazy(node, frame))
        return tuple(arguments)

    def force(self, lazy: Lazy) -> Value:
        node, frame = lazy
        outcome = frame.outcomes.get(node)
        if outcome is not None and not isinstance(outcome, Exception):
            return outcome
        if isinstance(node, tree.Literal):
            return self.evaluate(node, frame)
        return self.memoized(frame, node, self.span(node), partial(self.evaluate, node, frame))

    def force_all(self, arguments: Iterable[Lazy]) -> list[Value]:
        return gather(partial(self.force, each) for each in arguments)

    def substitute(self, value: Value, wanted: Wanted, choice: str | None = None) -> Value:
        """The value itself, or for an open name the one that the user gave."""
        if not isinstance(value, Open):
            return value
        given = names.declared_as(self, self.parameters.value_of(value, wanted, choice), value.span)
        if isinstance(given, Int):
            return reduce(arithmetic.convert, value.conversions, given)
        return given

    def resolve(self, lazy: Lazy, wanted: Wanted) -> Value:
        return self.substitute(self.force(lazy), wanted)

    def expect(self, lazy: Lazy, wanted: Wanted, kind: type[T], description: str) -> T:
        if not isinstance(value := self.resolve(lazy, wanted), kind):
            raise self.mismatch(lazy, description, value)
        return value

    def number(self, lazy: Lazy, wanted: Wanted = Wanted.NUMBER) -> Int:
        value = self.resolve(lazy, wanted)
        if isinstance(value, Scope) and value.frame.block.bases:  # a trait derived from a constant
            name = Name(lazy.node.code, None, "value", lazy.node.code.start, None)
            member = names.find_in(self, value.frame, name, lazy.frame)
            value = self.substitute(member or value, wanted)
        if not isinstance(value, Int):
            raise self.mismatch(lazy, "a number", value)
        return value

    def numbers(self, lazies: Iterable[Lazy]) -> list[Int]:
        return gather(partial(self.number, lazy) for lazy in lazies)

    def holds(self, condition: Node, frame: Frame) -> bool:
        return self.number(Lazy(condition, frame), Wanted.BOOL).value != 0

    # Expressions

    def evaluate(self, node: Node, frame: Frame) -> Value:
        if node.code.end - node.code.start > _SHORT and stack.is_low():
            return stack.in_new_thread(self.evaluate, node, frame)
        self.spend(1, node.code)
        match node:
            case tree.Literal():
                return arithmetic.literal(node.text, self.span(node))
            case Name(owner=None):
                return names.look_up(self, node, frame)
            case Name(owner=Node() as owner):
                return names.member(self, self.evaluate(owner, frame), node, frame)
            case tree.Call():
                return self._call(node, frame)
            case tree.Subscript():
                index = Lazy(node.index, frame)
                return self.subscript(self.evaluate(node.owner, frame), index, self.span(node))
            case tree.Unary(operator="sizeof"):
                return self._size_of(Lazy(node.operand, frame))
            case tree.Unary(operator="sizeof..."):
                return Int(len(templates.expand(self, node.operand, frame)), SIZE)
            case tree.Unary(operator="requires"):
                return arithmetic.truth(self.exists(Lazy(node.operand, frame)))
            case tree.Unary():
                wanted = Wanted.BOOL if node.operator == "!" else Wanted.NUMBER
                operand = self.number(Lazy(node.operand, frame), wanted)
                return arithmetic.unary(node.operator, operand, self.span(node))
            case tree.Binary():
                return self._chain(node, frame)
            case tree.Ternary():
                taken = node.then if self.holds(node.condition, frame) else node.otherwise
                return self.evaluate(taken, frame)
            case tree.Lambda():
                return self._closure(node, frame)
            case tree.Assignment():
                return self._assign(node, frame)
            case tree.Fold():
                return templates.fold(self, node, frame)
            case Known(value=known):
                return as_value(known)
        raise Unsupported("this expression", self.span(node))

    def _chain(self, node: tree.Binary, frame: Frame) -> Value:
        # `a + b + c + ...` leans left without limit, so go down it before coming back up.
        spine = [node]
        while isinstance(spine[-1].left, tree.Binary):
            spine.append(spine[-1].left)
        for link in reversed(spine):
            if link not in frame.outcomes or link is node:
                try:
                    frame.outcomes[link] = self._binary(link, frame)
                except Undecided as undecided:
                    frame.outcomes[link] = undecided.with_traceback(None)
        return self.force(Lazy(node, frame))

    def _binary(self, node: tree.Binary, frame: Frame) -> Value:
        mark, operands = node.operator, (Lazy(node.left, frame), Lazy(node.right, frame))
        if mark in ("&&", "||"):
            return arithmetic.truth(self._logical(mark == "||", *operands))
        if mark in ("==", "!="):
            left, right = templates.comparands(self, *operands, Wanted.NUMBER)
            if type(left) is type(right) and isinstance(left, Tag | Seq):
                return arithmetic.truth((left == right) == (mark == "=="))
        else:
            left, right = gather(partial(self.resolve, each, Wanted.NUMBER) for each in operands)
        if isinstance(left, Int) and isinstance(right, Int):
            first, second = left, right
        elif result := elementwise(mark, left, right, self.span(node)):
            self.spend(len(result.items), node.code)
            return result
        else:
            first, second = self.numbers(operands)
        if mark in ("/", "%") and second.value == 0:
            divisor = self.stream.spelling(node.right.code)[:60]
            why = f"{divisor} is 0 because {second.cause}" if second.cause else f"{divisor} is 0"
            message = f"{self.stream.spelling(node.code)[:80]} divides by zero: {why}"
            raise CppError("division-by-zero", message, self.span(node))
        number = arithmetic.binary(mark, first, second, self.span(node))
        is_constant = first.is_constant and second.is_constant
        return replace(number, is_constant=True) if is_constant else number

    def _logical(self, decisive: bool, left: Lazy, right: Lazy) -> bool:
        try:
            return decisive if self.holds(*left) == decisive else self.holds(*right)
        except Undecided:
            # Either side may settle it, and then the other's names are not needed.
            with suppress(CppError, Undecided):
                if self.holds(*right) == decisive:
                    return decisive
            raise

    def _size_of(self, operand: Lazy) -> Int:
        value = self.resolve(operand, Wanted.TYPE)
        is_open = isinstance(self.force(operand), Open)
        kind = value.type if isinstance(value, Int) and not is_open else value
        if isinstance(kind, Scope):
            raise Unsupported(f"the size of {describe(kind)}", self.span(operand.node))
        if not isinstance(kind, Scalar):
            raise self.mismatch(operand, "a data type such as fp16", value)
        return Int(kind.size, SIZE)

    def subscript(self, owner: Value, index: Lazy, span: Span) -> Value:
        if isinstance(owner, Open) and not self.parameters.is_given(owner):
            brackets = TokenRange(index.node.code.start - 1, index.node.code.end + 1)
            return self.speller.extend(owner, brackets, index.frame, span)
        owner = self.substitute(owner, Wanted.SEQUENCE)
        if not isinstance(owner, Seq | Tup):
            raise Unsupported(f"an index into {describe(owner)}", span)
        position = checked_index(self.number(index).value, owner, span)
        return as_value(owner.items[position])

    def exists(self, argument: Lazy) -> bool:
        """Whether the expression is well formed, as `requires` and `void_t` ask."""
        value = None
        with suppress(NoMember, SubstitutionFailure):
            value = self.force(argument)
        if isinstance(value, Open) and not value.is_absent:
            if not self.parameters.is_given(value):
                raise Undetectable(f"whether {value.name} exists", value.span)
            value = self.substitute(value, Wanted.TYPE)
        return value is not None and not isinstance(value, Open)

    # Calls

    def _call(self, node: tree.Call, frame: Frame) -> Value:
        span = self.span(node)
        callee = self.evaluate(node.callee, frame) if node.callee else None
        # `Encoding()` constructs a type that the user has given.
        if isinstance(callee, Open) and node.callee:
            if not node.arguments and (node.braced or self.parameters.is_given(callee)):
                return callee
            suffix = TokenRange(node.callee.code.end, node.code.end)
            return self.speller.extend(callee, suffix, frame, span)
        arguments = self.expand_packs(node.arguments, frame)
        if callee is None or (isinstance(callee, Tup) and arguments and node.braced):
            items = self.force_all(arguments)
            is_bare = len(items) == 1 and (callee is None or isinstance(items[0], Tup))
            defaults = callee.items[len(items) :] if callee else ()
            return items[0] if is_bare else Tup((*items, *defaults))
        written = node.callee.text if isinstance(node.callee, Name) else None
        if isinstance(callee, Scope) and not node.braced and written != callee.frame.block.name:
            callee = self._call_operator(callee, node) or callee
        match callee:
            case Scope():
                return names.construct(self, callee, arguments, span)
            case Builtin():
                return callee.run(arguments, span)
            case Function():
                try:
                    return self._invoke(callee, arguments, span)
                except Unsupported as failure:
                    return self.open_name(node.code, frame, str(failure))
            case Scalar():
                return self.cast(callee, arguments[0], span) if arguments else Int(0, callee)
        if arguments:
            raise Unsupported(f"{describe(callee)} called with arguments", span)
        return callee

    def _closure(self, node: tree.Lambda, frame: Frame) -> Function:
        """The body reads variables when it is called, so a captured copy would be wrong."""
        stream = self.stream
        parts = stream.split(stream.inside(node.code.start))
        captures = [stream.texts[slice(*part)] for part in parts]
        if any("=" in capture[1:] for capture in captures):
            raise Unsupported("a capture with an initializer", self.span(node))
        is_copying = any(capture[:1] not in (["&"], ["this"]) for capture in captures)
        if is_copying and any(scope.variables for scope in frame.enclosing()):
            raise Unsupported("a copy of variables that may change", self.span(node))
        return Function((node.block,), frame)

    def apply(self, callee: Lazy, arguments: tuple[Lazy, ...], span: Span) -> Value:
        """Calls a lambda or a function object that was handed to the library."""
        function: Value | None = self.force(callee)
        if isinstance(function, Scope):
            function = self._call_operator(function, callee.node)
        if isinstance(function, Builtin):
            return function.run(arguments, span)
        if not isinstance(function, Function):
            raise Unsupported(f"a call of {self.stream.spelling(callee.node.code)[:60]}", span)
        return self._invoke(function, arguments, span)

    def _invoke(self, function: Function, arguments: tuple[Lazy, ...], span: Span) -> Value:
        def work() -> Value:
            frame = templates.overload_for(self, function, arguments, span)
            block, result = frame.block, self.execute(frame)
            if result is None and not block.is_imperative:
                raise Unsupported(f"{block.name or 'the lambda'}, which returns nothing here", span)
            return result or VOID

        return self.instantiated(span, work)

    def _call_operator(self, owner: Scope, at: Node) -> Value | None:
        name = Name(at.code, None, "operator()", at.code.start, None)
        return names.find_in(self, owner.frame, name, owner.frame)

    def cast(self, kind: Value, argument: Lazy, span: Span) -> Int:
        if isinstance(kind, Scope) and kind.frame.block.is_enum:
            return self.number(argument)
        if not (isinstance(kind, Scalar) and kind.is_integer):
            raise Unsupported(f"a conversion to {describe(kind)}", span)
        return arithmetic.convert(self.number(argument), kind)

    # Statements

    def execute(self, frame: Frame) -> Value | None:
        """Runs a function's body, and gives what it returns.

        Most functions only branch and return, and their constants stay lazy. One that loops or
        assigns runs in order, and nothing that it evaluates is remembered.
        """
        if frame.block.is_imperative:
            frame.variables = {}
        result = self._statements(frame, frame.block.statements)
        return None if isinstance(result, tree.Jump) else result

    def _statements(self, frame: Frame, statements: list[tree.Statement]) -> _Exit:
        for statement in statements:
            if (result := self._statement(statement, frame)) is not None:
                return result
        return None

    @stack.recursive
    def _block(self, block: Block, frame: Frame) -> _Exit:
        steps = 1 if frame.variables is None else _STEPS_PER_STATEMENT * (1 + len(block.statements))
        self.spend(steps, TokenRange(block.start, block.start))
        return self._statements(frame.inner(block), block.statements)

    def _statement(self, statement: tree.Statement, frame: Frame) -> _Exit:
        match statement:
            case tree.Return(value=code):
                if code.is_empty:
                    return VOID
                node, inner = self._parsed(code, frame)
                blocks = (scope.block for scope in frame.enclosing())
                function = next(each for each in blocks if each.kind is BlockKind.FUNCTION)
                return names.initialized(self, node, function.returns, inner)
            case tree.If():
                arm = self.taken_arm(statement, frame)
                return self._block(arm, frame) if arm else None
            case Block():
                return self._block(statement, frame)
            case Declaration() if frame.variables is not None:
                # A variable that cannot be worked out matters only if it is used.
                try:
                    frame.variables[statement.name] = names.variable(self, statement, frame)
                except (CppError, Undecided) as failure:
                    frame.variables[statement.name] = failure
            case tree.ExprStatement():
                self._expression_statement(statement.code, frame)
            case tree.Loop():
                return self._loop(statement, frame)
            case tree.RangeLoop():
                return self._range_loop(statement, frame)
            case tree.Switch():
                return self._switch(statement, frame)
            case tree.Jump():
                return statement
        return None

    def taken_arm(self, branch: tree.If, frame: Frame) -> Block | None:
        holds = self.holds(*self._parsed(branch.condition, frame))
        taken, noted = branch.then if holds else branch.otherwise, self.trace.branches
        for arm in (branch.then, branch.otherwise):
            if arm and branch.is_constexpr:
                span = self.stream.span(TokenRange(arm.start, arm.end))
                noted[span] = noted.get(span, False) or arm is taken
        return taken

    def _parsed(self, code: TokenRange, frame: Frame) -> Lazy:
        return Lazy(self.parser.parse(code), frame.uncached())

    def _expression_statement(self, code: TokenRange, frame: Frame) -> None:
        stream = self.stream
        self.spend(code.end - code.start, code)
        spelling = stream.spelling(code).removeprefix("ck_tile::").removeprefix("std::")
        if not spelling or spelling.startswith(_HARMLESS):
            return
        span = stream.span(code)
        # Splitting at commas makes `a <<= 1, ++b` two statements, but leaves `f<a, b>()` whole.
        for part in stream.split(code):
            effect = None
            with suppress(CppError):
                effect = self._parsed(part, frame)
            if not effect or not (
                isinstance(effect.node, tree.Assignment) or spelling.startswith("static_for<")
            ):
                raise Unsupported(f"the statement on line {span.line_in(stream.source)}", span)
            self.evaluate(*effect)

    def _loop(self, loop: tree.Loop, frame: Frame) -> Value | None:
        is_tested = loop.tests_first and not loop.condition.is_empty
        while not is_tested or self.holds(*self._parsed(loop.condition, frame)):
            result = self._block(loop.body, frame)
            if result not in (None, tree.Jump.CONTINUE):
                return None if isinstance(result, tree.Jump) else result
            self._expression_statement(loop.step, frame)
            is_tested = not loop.condition.is_empty
        return None

    def _range_loop(self, loop: tree.RangeLoop, frame: Frame) -> Value | None:
        items = self._parsed(loop.items, frame)
        whole, span = self.resolve(items, Wanted.SEQUENCE), self.span(items.node)
        if frame.variables is None or not isinstance(whole, Tup | Int):
            raise Unsupported("a loop over this", span)
        for each in whole.items if isinstance(whole, Tup) else [whole]:
            frame.variables[loop.name] = each
            result = self._block(loop.body, frame)
            if result not in (None, tree.Jump.CONTINUE):
                return None if isinstance(result, tree.Jump) else result
        return None

    def _switch(self, switch: tree.Switch, frame: Frame) -> _Exit:
        value, statements = self._parsed(switch.value, frame), switch.body.statements
        labels = [
            (i, each.value) for i, each in enumerate(statements) if isinstance(each, tree.Label)
        ]
        for start, code in sorted(labels, key=lambda label: label[1] is None):
            case = code and self._parsed(code, frame)
            if case is None or templates.same(self, value, case, Wanted.NUMBER):
                result = self._statements(frame.inner(switch.body), statements[start:])
                return None if result is tree.Jump.BREAK else result
        return None

    def _assign(self, node: tree.Assignment, frame: Frame) -> Value:
        span, target = self.span(node), Lazy(node.target, frame)
        if node.operator == "=" and node.value:
            return self._store(node.target, self.evaluate(node.value, frame), frame)
        old, *others = self.numbers([target, Lazy(node.value, frame)] if node.value else [target])
        new = arithmetic.binary(node.operator[:-1], old, others[0] if others else Int(1), span)
        stored = self._store(node.target, arithmetic.convert(new, old.type), frame)
        return old if node.gives_old else stored

    def _store(self, target: Node, value: Value, frame: Frame) -> Value:
        span = self.span(target)
        if isinstance(target, tree.Subscript):
            whole, index = self.evaluate(target.owner, frame), Lazy(target.index, frame)
            old = self.subscript(whole, index, span)
            if isinstance(whole, Tup) and not isinstance(old, Seq):
                self.spend(len(whole.items) // _ITEMS_PER_STEP, target.code)
                items = list(whole.items)
                items[self.number(index).value] = value
                self._store(target.owner, replace(whole, items=tuple(items)), frame)
                return value
        for scope in frame.enclosing() if isinstance(target, Name) and not target.owner else ():
            assert isinstance(target, Name)
            declared = scope.declared(target.text, target.at)
            if variable := declared[-1] if declared else scope.formal(target.text):
                kind = variable.type or TokenRange(0, 0)
                # What a reference stands for is not tracked.
                if scope.variables is None or "&" in self.stream.texts[slice(*kind)]:
                    break
                stored = names.as_declared(self, value, kind, scope)
                scope.variables[target.text] = stored
                return stored
        raise Unsupported(f"the assignment to {self.stream.spelling(target.code)[:60]}", span)
