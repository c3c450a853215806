"""What would keep the code around an encoding from compiling.

The value of an encoding is found lazily, but a compiler checks all that it instantiates. So every
function that was called and every struct that was used is gone through again, with its arguments:
its `static_assert`s and constraints, the constants that nothing needed, and the templates it names.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain

from cktile_engine.cpp.evaluation import names, objects, statements, templates
from cktile_engine.cpp.evaluation.conversions import type_of
from cktile_engine.cpp.evaluation.errors import Undecided
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.values import Frame, Function, Lazy, Open, Pack, Scope, bare
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import Block, BlockKind, Declaration, Name, Node
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.cpp.text.tokens import TokenKind
from cktile_engine.findings import Finding, error, note
from cktile_engine.wording import listing

_MOST_FAILURES = 32  # in one scope, since every encoding there repeats them
_MOST_INSTANCES = 400
# These are faults of the code, and never a gap in the reader.
_CERTAIN = ("static-assert", "division-by-zero", "index-out-of-range", "overflow")


class Checker:
    """`is_thorough` adds what only matters once the encoding itself has a value."""

    def __init__(self, evaluator: Evaluator, *, is_thorough: bool) -> None:
        self.evaluator, self._is_thorough = evaluator, is_thorough
        self._stream = evaluator.stream
        self._seen: set[object] = set()
        self.findings: list[Finding] = []
        self.unchecked: list[Finding] = []

    def check_scope(self, scope: Frame) -> None:
        self._seen.add(self._identity(scope))
        self._block(scope)

    def check_instances(self) -> None:
        """Those that the evaluator has met so far, and those that checking them brings up."""
        evaluator, pending = self.evaluator, self.evaluator.trace.instances
        while pending and not evaluator.program.is_exhausted:
            frame, _ = pending.popitem()
            if (identity := self._identity(frame)) in self._seen:
                continue
            if len(self._seen) > _MOST_INSTANCES:
                message = f"Only the first {_MOST_INSTANCES} instances are checked for assertions"
                self.findings.append(note("unchecked-assert", message))
                return
            self._seen.add(identity)
            self._attempt(partial(self._constraints, frame))
            self._block(frame)

    def _identity(self, frame: Frame) -> object:
        """The same for two calls that the compiler would instantiate once."""
        parts: list[object] = []
        for scope in frame.enclosing():
            parts.append(scope.block.template or scope.block.start)
            bound = (scope.bindings or {}).get
            for each in (bound(formal.name) for formal in scope.block.template):
                items = each.items if isinstance(each, Pack) else [each] if each else []
                parts += (self._argument(item, is_type=False) for item in items)
            if scope.block.kind is BlockKind.FUNCTION:
                parts += (self._argument(item, is_type=True) for item in scope.arguments)
        return tuple(parts)

    def _argument(self, argument: Lazy, *, is_type: bool) -> object:
        with suppress(CppError, Undecided):
            value = self.evaluator.force(argument)
            if isinstance(value, Scope):
                return self.evaluator.nested(
                    self.evaluator.span(argument.node), partial(self._identity, value.frame)
                )
            return (
                value.resolved if isinstance(value, Open) else type_of(value) if is_type else value
            )
        return argument.node

    def _attempt(self, work: Callable[[], object]) -> None:
        try:
            work()
        except Undecided:
            pass
        except CppError as failure:
            if failure.finding.code in _CERTAIN:
                self.findings.append(failure.finding)

    def _constraints(self, frame: Frame) -> None:
        if frame.bindings is not None and (
            code := templates.unmet_constraint(self.evaluator, frame)
        ):
            message = f"{frame.block.name} requires {self._stream.written(code)}, which fails"
            values = self._values(self.evaluator.parser.parse(code), frame)
            self.findings.append(error("static-assert", message + values, self._stream.span(code)))

    @stack.recursive
    def _block(self, frame: Frame) -> None:
        evaluator, block = self.evaluator, frame.block
        for code in block.assertions:
            if len(self.findings) < _MOST_FAILURES and not evaluator.program.is_exhausted:
                self._assertion(code, frame)
        if block.kind is BlockKind.STRUCT:
            self._attempt(partial(self._bases, frame))
        if self._is_thorough and block.kind is not BlockKind.NAMESPACE:
            for declared in block.declarations.values():
                self._attempt(partial(self._declaration, declared[-1], frame))
            for code in block.expressions:
                self._mentions(code, frame)
        for statement in block.statements:
            self._attempt(partial(self._statement, statement, frame))

    def _statement(self, statement: tree.Statement, frame: Frame) -> None:
        inner: list[Block | None] = []
        match statement:
            case tree.If(is_constexpr=True):
                inner = [self.evaluator.taken_arm(statement, frame)]
            case tree.If():
                inner = [statement.then, statement.otherwise]
            case tree.Loop() | tree.RangeLoop() | tree.Switch():
                inner = [statement.body]
            case Block():
                inner = [statement]
            case tree.ExprStatement() if self._is_thorough and not frame.may_change:
                # The function has not run, and this may be a call that only checks something.
                if frame.block.kind in tree.LOCAL:
                    statements.run_statement(self.evaluator, statement.code, frame)
        for block in filter(None, inner):
            self.evaluator.spend(1, TokenRange(block.start, block.start))
            self._block(frame.inner(block))

    def _bases(self, frame: Frame) -> None:
        """And the types of its fields."""
        types = (
            objects.declared_type(self.evaluator, each.type, frame) for each in frame.block.fields
        )
        for part in chain(objects.bases(self.evaluator, frame), types):
            if isinstance(part, Scope):
                self.evaluator.trace.instances[part.frame] = None

    def _declaration(self, declaration: Declaration, frame: Frame) -> None:
        """A struct's constants are instantiated only if they are used, but its aliases always."""
        specifiers = self._stream.texts[slice(*declaration.type or (0, 0))]
        is_constant = "constexpr" in specifiers and frame.block.kind in tree.LOCAL
        is_alias = declaration.is_type and not declaration.is_import
        if declaration.value and declaration.template is None and (is_constant or is_alias):
            name = tree.identifier(declaration.name, declaration.value.end)
            names.find_in(self.evaluator, frame, name, frame)

    def _mentions(self, code: TokenRange, frame: Frame) -> None:
        """A template that the code names is instantiated, even on a path that is never run."""
        outline, at = self.evaluator.outline, code.start
        while at < code.end:
            if self._stream.texts[at] in outline.templates and self._stream.texts[at + 1] == "<":
                self._attempt(partial(self._mention, at, frame))
            if body := outline.lambdas.get(at):
                types = (self._stream.texts[slice(*each.type)] for each in body.parameters)
                if not (body.template or any("auto" in each for each in types)):
                    self._block(frame.inner(body))  # a generic one is instantiated by its calls
            at = body.end if body else at + 1

    def _mention(self, at: int, frame: Frame) -> None:
        stream, evaluator = self._stream, self.evaluator
        start, end = stream.name_start(at), stream.after_angles(at + 1, stream.size)
        if end is None or stream.texts[start - 1] in (".", "->", "template"):
            return
        named = bare(evaluator.typed(evaluator.parser.parse(TokenRange(start, end)), frame))
        if isinstance(named, Scope) and (stream.texts[end] in ("::", "{") or stream.is_name(end)):
            evaluator.trace.instances[named.frame] = None
        elif isinstance(named, Function) and stream.texts[end : end + 2] == ["(", ")"]:
            called = templates.overload_for(evaluator, named, (), stream.span_at(at))
            evaluator.trace.instances[called] = None

    def _assertion(self, code: TokenRange, scope: Frame) -> None:
        evaluator, stream, span = self.evaluator, self._stream, self._stream.span(code)
        if scope.is_generic:
            evaluator.program.renew_steps()
        try:
            evaluator.spend(code.end - code.start, code)
            condition = evaluator.parser.parse_first(code)
            span = evaluator.span(condition)
            if evaluator.holds(condition, scope):
                return
        except Undecided as undecided:
            asked = [evaluator.parameters.asked[name] for name in sorted(undecided.names)]
            why = next((each.reason for each in asked if each.reason), None)
            message = why or f"It needs {listing(each.name for each in asked)}"
            doubt = note("unchecked-assert", f"This static_assert is not checked. {message}", span)
            (self.findings if why else self.unchecked).append(doubt)
        except CppError as failure:
            doubt = note("unchecked-assert", f"This static_assert is not checked. {failure}", span)
            self.findings.append(failure.finding if failure.finding.code in _CERTAIN else doubt)
        else:
            words = stream.tokens[condition.code.end : code.end]
            remark = "".join(word.text.strip('"') for word in words if word.kind is TokenKind.TEXT)
            message = f"static_assert({stream.written(condition.code)}) fails"
            message += self._values(condition, scope)
            self.findings.append(error("static-assert", message, span, remark or None))

    def _values(self, condition: Node, frame: Frame) -> str:
        values = ", ".join(dict.fromkeys(_values_in(self.evaluator, condition, frame)))
        return f" with {values}" if values else ""


def _values_in(evaluator: Evaluator, node: Node, frame: Frame) -> Iterator[str]:
    pending = [node]
    while pending:
        match pending.pop():
            case tree.Binary(left=left, right=right):
                pending += (right, left)
            case tree.Unary(operator=mark, operand=operand) if not mark.startswith("sizeof"):
                pending.append(operand)
            case Name() as name:
                with suppress(CppError, Undecided):
                    number = evaluator.number(Lazy(name, frame))
                    yield f"{evaluator.stream.spelling(name.code)} = {number.value}"
