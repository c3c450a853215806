"""Calls: to the source's constexpr functions and lambdas, to the library, and to constructors."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from cktile_engine.cpp import library, names, packs, statements, templates
from cktile_engine.cpp.conversions import construct
from cktile_engine.cpp.scopes import Frame, Lazy
from cktile_engine.cpp.spelling import extend, unknown
from cktile_engine.cpp.syntax.stream import Code
from cktile_engine.cpp.syntax.tree import Call, Lambda, Name, Node
from cktile_engine.cpp.text.errors import Unsupported
from cktile_engine.cpp.values import (
    Function,
    Int,
    Native,
    Open,
    Scalar,
    Scope,
    Tup,
    Value,
    describe,
)
from cktile_engine.findings import Span

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator


def call(evaluator: Evaluator, node: Call, frame: Frame) -> Value:
    span = evaluator.span(node)
    callee = evaluator.value(node.callee, frame) if node.callee else None
    # `Encoding()` constructs a type that the user has given.
    if isinstance(callee, Open) and node.callee:
        if not node.arguments and (node.braced or evaluator.parameters.is_given(callee)):
            return callee
        return extend(evaluator, callee, Code(node.callee.code.end, node.code.end), frame, span)
    arguments = packs.spread(evaluator, node.arguments, frame)
    if callee is None or (isinstance(callee, Tup) and arguments and node.braced):
        items = evaluator.every(partial(evaluator.force, item) for item in arguments)
        is_bare = len(items) == 1 and (callee is None or isinstance(items[0], Tup))
        return (
            items[0] if is_bare else Tup((*items, *(callee.items[len(items) :] if callee else ())))
        )
    if isinstance(callee, Scope) and not node.braced and not _names_its_type(node, callee):
        callee = _call_operator(evaluator, callee, node) or callee
    match callee:
        case Scope():
            return construct(evaluator, callee, arguments, span)
        case Native():
            return callee.run(arguments, span)
        case Function():
            try:
                return run(evaluator, callee, arguments, span)
            except Unsupported as failure:
                return unknown(evaluator, node.code, frame, str(failure))
        case Scalar():
            return (
                library.cast(evaluator, callee, arguments[0], span) if arguments else Int(0, callee)
            )
    if arguments:
        raise Unsupported(f"{describe(callee)} called with arguments", span)
    return callee


def closure(evaluator: Evaluator, node: Lambda, frame: Frame) -> Function:
    """Its body sees the frame as it is at the call, which suits no captured copy."""
    stream = evaluator.stream
    captures = [stream.texts[slice(*part)] for part in stream.split(stream.inside(node.code.start))]
    if any("=" in capture[1:] for capture in captures):
        raise Unsupported("a capture with an initializer", evaluator.span(node))
    is_copying = any(capture[:1] not in (["&"], ["this"]) for capture in captures)
    if is_copying and any(scope.variables for scope in frame.outward()):
        raise Unsupported("a copy of variables that may change", evaluator.span(node))
    return Function((node.block,), frame)


def apply(evaluator: Evaluator, callee: Lazy, arguments: tuple[Lazy, ...], span: Span) -> Value:
    """Calls a lambda or a function object that was handed to the library."""
    function: Value | None = evaluator.force(callee)
    if isinstance(function, Scope):
        function = _call_operator(evaluator, function, callee.node)
    if isinstance(function, Native):
        return function.run(arguments, span)
    if not isinstance(function, Function):
        raise Unsupported(f"a call of {evaluator.stream.spelling(callee.node.code)[:60]}", span)
    return run(evaluator, function, arguments, span)


def run(evaluator: Evaluator, function: Function, arguments: tuple[Lazy, ...], span: Span) -> Value:
    def work() -> Value:
        frame = templates.overload_for(evaluator, function, arguments, span)
        block, result = frame.block, statements.execute(evaluator, frame)
        if result is None and not block.is_imperative:
            raise Unsupported(f"{block.name or 'the lambda'}, which returns nothing here", span)
        return result or statements.VOID

    return evaluator.instantiated(span, work)


def _names_its_type(node: Call, callee: Scope) -> bool:
    return isinstance(node.callee, Name) and node.callee.text == callee.frame.block.name


def _call_operator(evaluator: Evaluator, owner: Scope, at: Node) -> Value | None:
    name = Name(at.code, None, "operator()", at.code.start, None)
    return names.find_in(evaluator, owner.frame, name, owner.frame)
