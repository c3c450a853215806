"""The value that a declaration gives its constant, variable, alias or enumerator."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from cktile_engine.cpp import members, packs, sharing
from cktile_engine.cpp.conversions import SPECIFIERS, construct, initialized
from cktile_engine.cpp.parameters import Wanted
from cktile_engine.cpp.scopes import Frame, Lazy
from cktile_engine.cpp.syntax.parser import ASSIGNMENTS
from cktile_engine.cpp.syntax.stream import Code
from cktile_engine.cpp.syntax.tree import Call, Declaration, Literal, Node
from cktile_engine.cpp.text.errors import Undetectable, Unsupported
from cktile_engine.cpp.values import Int, Known, Open, Scalar, Scope, Tup, Value, open_name

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator


_INCREMENTS = {"++", "--"}


def variable(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> Value:
    """The value that a variable starts with, in a function that runs in order."""
    value = initial_value(evaluator, declaration, scope.forgetful())
    return value.through(declaration.name) if isinstance(value, Open) else value


def constant(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> Value:
    span = evaluator.stream.span_at(declaration.at)
    return evaluator.once(
        scope, declaration, span, partial(sharing.value, evaluator, declaration, scope, _constant)
    )


def _constant(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> Value:
    specifiers = evaluator.stream.texts[slice(*declaration.type)] if declaration.type else ["const"]
    try:
        if "const" not in specifiers and "constexpr" not in specifiers:
            _require_unchanged(evaluator, declaration, scope)
        value = initial_value(evaluator, declaration, scope)
    except Unsupported as failure:
        span = evaluator.stream.span_at(declaration.at)
        return open_name(
            declaration.name, span, None if isinstance(failure, Undetectable) else str(failure)
        )
    if isinstance(value, Open):
        value = value.through(declaration.name)
    code = declaration.value
    if code and declaration.type and scope.is_generic:
        is_literal = isinstance(evaluator.program.parser.parse(code), Literal)
        if isinstance(value, Int) and not is_literal:
            evaluator.trace.constants.own[evaluator.stream.span(code)] = value.value
    return value


def initial_value(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> Value:
    parse, specifiers = evaluator.program.parser.parse, declaration.type
    node = parse(declaration.value) if declaration.value else None
    if specifiers is None:
        if node and not declaration.increment:
            return evaluator.value(node, scope)
        first = evaluator.number(Lazy(node, scope)).value if node else 0
        return Int(first + declaration.increment)
    if declaration.extent:
        return _array(evaluator, declaration.extent, node, scope)
    if node is None or (isinstance(node, Call) and node.callee is None and not node.arguments):
        # `constexpr Encoding e{};` has its whole meaning in its type.
        texts, span = evaluator.stream.texts, evaluator.stream.span_at(declaration.at)
        first = next((i for i in range(*specifiers) if texts[i] not in SPECIFIERS), specifiers.end)
        kind = evaluator.value(parse(Code(first, specifiers.end)), scope)
        if isinstance(kind, Scalar) and node is None:
            raise Unsupported(f"{declaration.name}, which is given no value", span)
        if isinstance(kind, Scope):
            return construct(evaluator, kind, (), span)
        return Int(0, kind) if isinstance(kind, Scalar) else kind
    if declaration.element is not None:
        index = Lazy(Known(node.code, declaration.element), scope)
        whole = evaluator.known(Lazy(node, scope), Wanted.SEQUENCE)
        return members.item(evaluator, whole, index, evaluator.span(node))
    return initialized(evaluator, node, specifiers, scope)


def _array(evaluator: Evaluator, extent: Code, node: Node | None, scope: Frame) -> Tup:
    given = packs.spread(evaluator, node.arguments, scope) if isinstance(node, Call) else ()
    items = evaluator.every(partial(evaluator.force, each) for each in given)
    size = len(items)
    if extent.start < extent.end:
        size = evaluator.number(Lazy(evaluator.program.parser.parse(extent), scope)).value
    evaluator.spend(size, extent)
    return Tup((*items, *[Int(0)] * (size - len(items))))


def _require_unchanged(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> None:
    name = declaration.name
    later = evaluator.stream.texts[declaration.at + 2 : scope.block.end]
    evaluator.spend(len(later) // 10, Code(declaration.at, declaration.at))
    if any(text == name and _is_changed(later, at) for at, text in enumerate(later)):
        span = evaluator.stream.span_at(declaration.at)
        raise Unsupported(f"{name}, which is assigned more than once", span)


def _is_changed(texts: list[str], at: int) -> bool:
    # `>>=` is three tokens, since each `>` may close a template's arguments.
    is_assigned = any("".join(texts[at + 1 : at + 1 + width]) in ASSIGNMENTS for width in (1, 3))
    return is_assigned or not _INCREMENTS.isdisjoint(texts[max(at - 1, 0) : at + 2])
