"""What would keep the code around an encoding from compiling.

The value of an encoding is found lazily, but a compiler checks all that it instantiates. So every
function that was called and every struct that was used is gone through again, with its arguments:
its `static_assert`s and constraints, the constants that nothing needed, and the templates it names.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

from cktile_engine.cpp.evaluation import names, objects, statements, templates
from cktile_engine.cpp.evaluation.conversions import type_of
from cktile_engine.cpp.evaluation.errors import SubstitutionFailure, Undecided
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.values import (
    VOID,
    Frame,
    Function,
    Lazy,
    Open,
    Pack,
    Scope,
    bare,
    bind,
)
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import Block, BlockKind, Declaration, Formal, Name, Node
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.cpp.text.tokens import TokenKind
from cktile_engine.findings import Finding, error, note
from cktile_engine.wording import listing

_MOST_FAILURES = 32  # in one scope, since every encoding there repeats them
_MOST_INSTANCES = 400
_UNEVALUATED = ("decltype", "sizeof", "noexcept", "requires")
# These errors always mean wrong code, never a limitation of the reader.
_CERTAIN = ("static-assert", "division-by-zero", "index-out-of-range", "overflow")


class Checker:
    """Checks instantiations.

    `is_thorough` adds checks that matter once the encoding has a value.
    """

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
        """Check the instantiations seen so far, and any more that checking them triggers."""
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
        """A key that is equal for two calls that share one instantiation."""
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

    def _attempt(self, work: Callable[[], object], codes: tuple[str, ...] = _CERTAIN) -> None:
        try:
            work()
        except Undecided:
            pass
        except SubstitutionFailure as failure:
            self.findings.append(replace(failure.finding, code="static-assert"))
        except CppError as failure:
            if failure.finding.code in codes:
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
            for formal in (*block.template, *block.parameters):
                self._attempt(partial(self._formal, formal, frame))
            for declared in block.declarations.values():
                self._attempt(partial(self._declaration, declared[-1], frame))
                self._attempt(partial(self._extent, declared[-1], frame))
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
                is_call = self._stream.texts[statement.code.end - 1] == ")"
                if frame.block.kind in tree.LOCAL and is_call:
                    run = partial(statements.run_statement, self.evaluator, statement.code, frame)
                    self._attempt(run, codes=("static-assert",))
        for block in filter(None, inner):
            self.evaluator.spend(1, TokenRange(block.start, block.start))
            self._block(frame.inner(block))

    def _formal(self, formal: Formal, frame: Frame) -> None:
        """Check the default of a template parameter, or the type of a function parameter."""
        evaluator = self.evaluator
        if formal in frame.block.parameters:
            is_by_value = self._stream.texts[formal.type.end - 1] == ">"
            kind = objects.declared_type(evaluator, formal.type, frame) if is_by_value else None
            if isinstance(kind, Scope):
                evaluator.trace.instances[kind.frame] = None
        elif formal.default and formal.name not in (frame.bindings or ()):
            evaluator.force(Lazy(evaluator.parser.parse(formal.default), frame))

    def _bases(self, frame: Frame) -> None:
        """Check a struct's bases and the types of its fields."""
        types = (
            objects.declared_type(self.evaluator, each.type, frame) for each in frame.block.fields
        )
        for part in chain(objects.bases(self.evaluator, frame), types):
            if isinstance(part, Scope):
                self.evaluator.trace.instances[part.frame] = None

    def _declaration(self, declaration: Declaration, frame: Frame) -> None:
        """A struct's constant is instantiated only if it is used, unless its type is deduced."""
        evaluator, is_local = self.evaluator, frame.block.kind in tree.LOCAL
        specifiers = self._stream.texts[slice(*declaration.type or (0, 0))]
        is_constant = "constexpr" in specifiers and (is_local or "auto" in specifiers)
        is_alias = declaration.is_type and not declaration.is_import and declaration.value
        is_local_struct = is_local and declaration.is_type and declaration.block
        if declaration.template is not None or not (
            is_constant or is_alias or is_local_struct or declaration.enum
        ):
            return
        evaluator.trace.undefined.clear()
        name = tree.identifier(declaration.name, frame.block.end)
        value = bare(names.find_in(evaluator, frame, name, frame) or VOID)
        span = self._stream.span_at(declaration.at)
        if isinstance(value, Scope) and is_local_struct:
            evaluator.trace.instances[value.frame] = None
        elif isinstance(value, Scope):
            self._constraints(value.frame)
        elif value is VOID and is_constant:
            self.findings.append(error("static-assert", f"{declaration.name} gets no value", span))
        elif isinstance(value, Open) and not evaluator.parameters.is_given(value):
            self.findings += self._undefined()
            if value.reason:
                message = f"Whether {declaration.name} compiles is not checked. {value.reason}"
                self.unchecked.append(note("unchecked-assert", message, span))

    def _undefined(self) -> list[Finding]:
        written = ((self._stream.written(x.code), x) for x in self.evaluator.trace.undefined)
        return [
            error(
                "static-assert", f"No specialization defines {text} here", self.evaluator.span(name)
            )
            for text, name in written
        ]

    def _extent(self, array: Declaration, frame: Frame) -> None:
        if array.extent and not array.extent.is_empty:
            size = self.evaluator.number(Lazy(self.evaluator.parser.parse(array.extent), frame))
            if size.value < 0:
                message = f"The array {array.name} would have {size.value} items"
                self.findings.append(
                    error("static-assert", message, self._stream.span(array.extent))
                )

    def _mentions(self, code: TokenRange, frame: Frame) -> None:
        """A template that the code names is instantiated, even on a path that is never run."""
        outline, at = self.evaluator.outline, code.start
        while at < code.end:
            if self._stream.texts[at] in outline.templates and self._stream.texts[at + 1] == "<":
                self._attempt(partial(self._mention, at, frame))
            if self._stream.texts[at] in _UNEVALUATED:
                at = self._stream.after(at + 1) - 1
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
        elif isinstance(named, Function) and stream.texts[end] == "(":
            block, arguments = named.overloads[0], named.template_arguments
            if len(named.overloads) == 1:  # whatever its arguments are
                called = Frame(block, named.frame, bind(block.template, arguments))
            else:
                given = (
                    Lazy(evaluator.parser.parse(x), frame) for x in stream.split(stream.inside(end))
                )
                called = templates.overload_for(evaluator, named, tuple(given), stream.span_at(at))
            evaluator.trace.instances[called] = None

    def _assertion(self, code: TokenRange, scope: Frame) -> None:
        evaluator, stream, span = self.evaluator, self._stream, self._stream.span(code)
        if scope.is_generic:
            evaluator.program.renew_steps()
        evaluator.trace.undefined.clear()
        try:
            evaluator.spend(code.end - code.start, code)
            condition = evaluator.parser.parse_first(code)
            span = evaluator.span(condition)
            if evaluator.holds(condition, scope):
                return
        except Undecided as undecided:
            self.findings += self._undefined()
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
