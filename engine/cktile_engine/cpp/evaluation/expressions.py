"""Evaluates an expression, by handing each kind of node to the module that knows it."""

from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce

from msgspec import structs

from cktile_engine.cpp.evaluation import (
    arithmetic,
    functions,
    names,
    objects,
    sameness,
    statements,
    templates,
)
from cktile_engine.cpp.evaluation.arithmetic import INT, LONG, SIZE, Int, Scalar
from cktile_engine.cpp.evaluation.conversions import converted, type_of
from cktile_engine.cpp.evaluation.errors import (
    Undecided,
    gather,
)
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.values import (
    Frame,
    Known,
    Lazy,
    Open,
    Scope,
    Seq,
    Tag,
    Tup,
    Value,
    as_value,
    bare,
    elementwise,
    qualified,
)
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.tree import Name, Node
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.findings import Span

_SHORT = 32  # tokens, which cannot nest deeply enough to fill the stack
_TYPED_BY_THEIR_ARGUMENTS = ("min", "max", "clamp", "integer_divide_ceil", "integer_least_multiple")


def _specimen_of(value: Value) -> Int | None:
    kind = value.conversions[-1] if isinstance(value, Open) and value.conversions else value
    if isinstance(kind, Scalar) and kind.is_integer:
        return Int(0, kind)
    return kind if isinstance(kind, Int) else None


class Interpreter(Evaluator):
    def typed(self, node: Node, frame: Frame) -> Value:
        start, end = code = node.code
        if end - start > _SHORT and stack.is_low():
            return stack.in_new_thread(self.typed, node, frame)
        self.spend(1, code)
        if type(node) is Name:  # most nodes are, and a `match` is slow
            self.trace.names.add(node.text)
            if node.owner is None:
                return names.look_up(self, node, frame)
            return names.member(self, self.typed(node.owner, frame), node, frame)
        match node:
            case tree.Literal():
                is_wide = self.program.is_directive
                return arithmetic.literal(node.text, self.span(node), is_in_directive=is_wide)
            case tree.Call():
                return functions.call(self, node, frame)
            case tree.Subscript():
                index = Lazy(node.index, frame)
                return self.subscript(self.evaluate(node.owner, frame), index, self.span(node))
            case tree.Unary(operator="sizeof"):
                return objects.size_of(self, Lazy(node.operand, frame))
            case tree.Unary(operator="unevaluated"):
                return functions.declared_result(self, node.operand, frame) or self.force_type(
                    Lazy(node.operand, frame)
                )
            case tree.Unary(operator="decltype"):
                return type_of(self.type_only(Lazy(node.operand, frame)))
            case tree.Unary(operator="sizeof..."):
                return Int(len(templates.expand(self, node.operand, frame)), SIZE)
            case tree.Unary():
                wanted = Wanted.BOOL if node.operator == "!" else Wanted.NUMBER
                operand = self.number(Lazy(node.operand, frame), wanted)
                self._refuse_own_operator(node.operator, Lazy(node.operand, frame))
                return self._widened(arithmetic.unary(node.operator, operand, self.span(node)))
            case tree.Binary():
                return self._chain(node, frame)
            case tree.Ternary():
                return self._conditional(node, frame)
            case tree.QualifiedType(type=Node() as inner):
                return qualified(self.typed(inner, frame), node.qualifiers)
            case tree.Requires():
                return arithmetic.truth(self._is_satisfied(node, frame))
            case tree.Lambda():
                return functions.closure(self, node, frame)
            case tree.Assignment():
                return statements.assign(self, node, frame)
            case tree.Fold():
                return templates.fold(self, node, frame)
            case Known(value=known):
                return as_value(known)
        raise Unsupported("this expression", self.span(node))

    def _widened(self, number: Int) -> Int:
        """In an `#if`, even the result of a comparison has 64 bits."""
        is_narrow = self.program.is_directive and number.type.size < LONG.size
        return arithmetic.convert(number, LONG) if is_narrow else number

    def _chain(self, node: tree.Binary, frame: Frame) -> Value:
        # `a + b + c + ...` leans left without limit, so go down it before coming back up.
        spine = [node]
        while isinstance(spine[-1].left, tree.Binary):
            spine.append(spine[-1].left)
        for link in reversed(spine):
            if link not in frame.outcomes or link is node:
                try:
                    result = self._binary(link, frame)
                    frame.outcomes[link] = self._widened(result) if type(result) is Int else result
                except Undecided as undecided:
                    frame.outcomes[link] = undecided.with_traceback(None)
        return self.force(Lazy(node, frame))

    def _binary(self, node: tree.Binary, frame: Frame) -> Value:
        mark, operands = node.operator, (Lazy(node.left, frame), Lazy(node.right, frame))
        if mark == ",":
            self.discard(operands[0])
            return self.force(operands[1])
        if mark in ("&&", "||"):
            return self._logical(mark, *operands)
        if mark in ("==", "!="):
            left, right = sameness.comparands(self, *operands, Wanted.NUMBER)
            is_of_numbers = isinstance(left, Tup) and all(type(x) is Int for x in left.items)
            if type(left) is type(right) and (is_of_numbers or isinstance(left, Tag | Seq)):
                return arithmetic.truth((left == right) == (mark == "=="))
        else:
            left, right = gather(partial(self.resolve, each, Wanted.NUMBER) for each in operands)
        for each in operands if f"operator{mark[0]}" in self.outline.operators else ():
            self._refuse_own_operator(mark, each)
        if isinstance(left, Int) and isinstance(right, Int):
            first, second = left, right
        elif isinstance(left, Tup) or isinstance(right, Tup):
            raise Unsupported(f"the operator {mark} on a tuple or an array", self.span(node))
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
        if number.cause and mark == "/" and self._rounds_up(node.left, second.value, frame):
            return replace(number, cause=None)
        return number

    def _rounds_up(self, dividend: Node, divisor: int, frame: Frame) -> bool:
        """Whether it is some number plus one less than the divisor, as in `(n + k - 1) / k`."""
        total, rest = self.number(Lazy(dividend, frame)).value, dividend
        while isinstance(rest, tree.Binary) and rest.operator in "+-":
            terms = self.numbers([Lazy(rest.left, frame), Lazy(rest.right, frame)])
            if any(total - term.value == divisor - 1 for term in terms):
                return True
            rest = rest.left
        return False

    def _refuse_own_operator(self, mark: str, operand: Lazy) -> None:
        if f"operator{mark[0]}" in self.outline.operators:
            value = self.force(operand)
            if isinstance(value, Scope) or (isinstance(value, Int) and value.type.underlying):
                what = f"an operator {mark} that the source defines"
                raise Unsupported(what, self.span(operand.node))

    def _logical(self, mark: str, left: Lazy, right: Lazy) -> Int:
        decisive = mark == "||"
        try:
            first = self.number(left, Wanted.BOOL)
            if bool(first.value) == decisive and not first.is_constant:
                return arithmetic.truth(decisive)
            if bool(first.value) == decisive:
                # Of two constants, CK's operator makes a third.
                with suppress(CppError, Undecided), self.unevaluated(right.frame):
                    return arithmetic.binary(mark, first, self.number(right), self.span(left.node))
                return arithmetic.truth(decisive)
            second = self.number(right, Wanted.BOOL)
            return arithmetic.binary(mark, first, second, self.span(left.node))
        except Undecided:
            # Either side may settle it, and then the other's names are not needed.
            with suppress(CppError, Undecided):
                if self.holds(*right) == decisive:
                    return arithmetic.truth(decisive)
            raise

    def _conditional(self, node: tree.Ternary, frame: Frame) -> Value:
        holds = self.holds(node.condition, frame)
        taken, other = (node.then, node.otherwise) if holds else (node.otherwise, node.then)
        value = bare(self.typed(taken, frame))
        if not isinstance(value, Int | Open):
            return value
        with self.unevaluated(frame):
            rival = self._specimen(other, frame)
        if isinstance(value, Open):
            is_wider = rival and arithmetic.result_type("+", INT, rival.type) != INT
            return converted(value, rival.type, self.span(node)) if rival and is_wider else value
        if self.stream.spelling(taken.code) == self.stream.spelling(other.code):
            return value
        value = replace(value, cause=value.cause or self._hidden_truncation(node, frame))
        return converted(
            value, arithmetic.specimen(":", value, rival or value).type, self.span(node)
        )

    def _hidden_truncation(self, node: tree.Ternary, frame: Frame) -> str | None:
        """`n > 1 ? n : 1` gives the 1, even if a division made n smaller than it should be."""
        test, spelling = node.condition, self.stream.spelling
        if not isinstance(test, tree.Binary) or test.operator[0] not in "<>":
            return None
        larger = test.left if test.operator[0] == ">" else test.right
        a, b = (self.force(Lazy(side, frame)) for side in (test.left, test.right))
        is_maximum = spelling(larger.code) == spelling(node.then.code)
        return a.cause or b.cause if is_maximum and type(a) is type(b) is Int and a == b else None

    def _specimen(self, node: Node, frame: Frame) -> Int | None:
        """An arbitrary number of the node's type, for a node that may not be safe to evaluate."""
        if node.code.end - node.code.start > _SHORT and stack.is_low():
            return stack.in_new_thread(self._specimen, node, frame)
        self.spend(1, node.code)
        mark = ":"
        operands: list[Node] = []
        try:
            match node:
                case tree.Binary():
                    mark, operands = node.operator, [node.left, node.right]
                case tree.Unary(operator="-" | "+" | "~" | "!"):
                    mark, operands = node.operator, [node.operand] * 2
                case tree.Ternary():
                    operands = [node.then, node.otherwise]
                case tree.Call(callee=Name(text=name, arguments=explicit)) if (
                    name in _TYPED_BY_THEIR_ARGUMENTS
                ):
                    if explicit:
                        return _specimen_of(self.evaluate(explicit[0], frame))
                    mark, operands = "+", list(node.arguments)
                case _:
                    result = functions.declared_result(self, node, frame)
                    return _specimen_of(bare(result or self.force(Lazy(node, frame))))
        except Undecided:
            return None
        except CppError:
            if isinstance(node, tree.Literal) or self.program.is_exhausted:
                raise
            return None
        parts = (self._specimen(each, frame) or Int(0) for each in operands)
        return reduce(partial(arithmetic.specimen, mark), parts) if operands else None

    def _is_satisfied(self, node: tree.Requires, frame: Frame) -> bool:
        bound = {formal.name: Lazy(kind, frame) for formal, kind in node.parameters}
        formals = tuple(structs.replace(formal, is_type=True) for formal, _ in node.parameters)
        inner = frame.binding(formals, dict(bound))
        return all(
            self.exists(Lazy(each, inner)) and (not is_condition or self.holds(each, inner))
            for each, is_condition in node.requirements
        )

    def expand_packs(self, nodes: tuple[Node, ...] | None, frame: Frame) -> tuple[Lazy, ...]:
        arguments: list[Lazy] = []
        for node in nodes or ():
            if isinstance(node, tree.Expansion):
                arguments += templates.expand(self, node.pattern, frame)
            else:
                arguments.append(Lazy(node, frame))
        return tuple(arguments)

    def meaning_of(self, given: Value, span: Span) -> Value:
        return names.declared_as(self, given, span)

    def base_number(self, struct: Scope, lazy: Lazy) -> Value:
        return objects.as_number(self, struct, lazy)
