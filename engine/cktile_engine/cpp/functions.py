"""Calls: to the source's constexpr functions and lambdas, to the library, and to constructors."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from cktile_engine.cpp import library, names
from cktile_engine.cpp.blocks import Block, If, Opaque, Return, Statement
from cktile_engine.cpp.errors import CppError, Undecided, Unsupported
from cktile_engine.cpp.scopes import Frame, Lazy, bind
from cktile_engine.cpp.stream import Code
from cktile_engine.cpp.syntax import Call
from cktile_engine.cpp.values import (
    Function,
    Int,
    Native,
    Open,
    Scalar,
    Tup,
    Value,
    describe,
    open_name,
)
from cktile_engine.findings import Span

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator


def call(evaluator: Evaluator, node: Call, frame: Frame) -> Value:
    span = evaluator.span(node)
    arguments = tuple(Lazy(argument, frame) for argument in node.arguments)
    if node.callee is None:
        items = evaluator.every(partial(evaluator.force, item) for item in arguments)
        return items[0] if len(items) == 1 else Tup(tuple(items))
    callee = evaluator.value(node.callee, frame)
    match callee:
        case Native():
            return callee.run(arguments, span)
        case Function():
            try:
                return evaluator.nested(span, lambda: _run(evaluator, callee, arguments, span))
            except Unsupported as failure:
                return open_name(evaluator.stream.spelling(node.code), span, str(failure))
        case Scalar():
            return library.cast(evaluator, callee, arguments[0], span) if arguments else Int(0)
        case Open() if arguments or not node.braced:
            suffix = evaluator.stream.spelling(Code(node.callee.code.end, node.code.end))
            made = callee.extended(suffix, span)
            # `Encoding()` constructs a type that the user has given.
            return callee if not arguments and evaluator.parameters.is_given(callee) else made
    if arguments:
        raise Unsupported(f"{describe(callee)} called with arguments", span)
    return callee


def returns_before(evaluator: Evaluator, frame: Frame, at: int) -> If | None:
    """The `if constexpr` of this block that returns before the token is reached."""
    for statement in frame.block.statements:
        is_earlier = isinstance(statement, If) and (statement.otherwise or statement.then).end <= at
        if is_earlier and _is_sure_to_return(evaluator, statement, frame):
            assert isinstance(statement, If)
            return statement
    return None


def _is_sure_to_return(evaluator: Evaluator, statement: Statement, frame: Frame) -> bool:
    if isinstance(statement, Block):
        inner = Frame(statement, frame)
        return any(_is_sure_to_return(evaluator, each, inner) for each in statement.statements)
    if isinstance(statement, If) and statement.is_constexpr and _may_return(statement):
        arm = taken_arm(evaluator, statement, frame)
        return arm is not None and _is_sure_to_return(evaluator, arm, frame)
    return isinstance(statement, Return)


def _may_return(statement: Statement | None) -> bool:
    if isinstance(statement, If):
        return _may_return(statement.then) or _may_return(statement.otherwise)
    if isinstance(statement, Block):
        return any(map(_may_return, statement.statements))
    return isinstance(statement, Return)


def taken_arm(evaluator: Evaluator, branch: If, frame: Frame) -> Block | None:
    holds = evaluator.holds(evaluator.program.parser.parse(branch.condition), frame)
    taken, noted = branch.then if holds else branch.otherwise, evaluator.trace.branches
    for arm in (branch.then, branch.otherwise):
        if arm and branch.is_constexpr:
            span = evaluator.stream.span(Code(arm.start, arm.end))
            noted[span] = noted.get(span, False) or arm is taken
    return taken


def decide_branches(evaluator: Evaluator, frame: Frame) -> None:
    """Notes the winner of every `if constexpr` here that the values at hand decide."""
    for statement in frame.block.statements:
        with suppress(CppError, Undecided):
            if isinstance(statement, If) and statement.is_constexpr:
                inner = taken_arm(evaluator, statement, frame)
            else:
                inner = statement if isinstance(statement, Block) else None
            if inner:
                decide_branches(evaluator, Frame(inner, frame))


def _run(
    evaluator: Evaluator, function: Function, arguments: tuple[Lazy, ...], span: Span
) -> Value:
    fitting = [
        block
        for block in function.overloads
        if sum(formal.default is None and formal.name != "" for formal in block.parameters)
        <= len(arguments)
        <= len(block.parameters)
        and len(function.template_arguments) <= len(block.template)
    ]
    name = function.overloads[0].name or "the lambda"
    if not fitting:
        raise CppError("arguments", f"The arguments do not fit {name}", span)
    if len(fitting) > 1:
        raise Unsupported(f"which overload of {name} is meant", span)
    block = fitting[0]
    bound = bind(block.template, function.template_arguments) | bind(block.parameters, arguments)
    result = execute(evaluator, Frame(block, function.frame, bound))
    if result is None:
        raise Unsupported(f"{name}, which returns nothing here", span)
    kind = names.scalar_named(evaluator, block.returns) if block.returns else None
    return names.as_declared(result, kind, evaluator, block.start)


def execute(evaluator: Evaluator, frame: Frame) -> Value | None:
    for statement in frame.block.statements:
        if isinstance(statement, Return):
            return evaluator.value(evaluator.program.parser.parse(statement.value), frame)
        if isinstance(statement, Opaque):
            token = evaluator.stream.tokens[statement.at]
            line = token.span.line_in(evaluator.stream.source)
            raise Unsupported(f"the statement on line {line}", token.span)
        block = taken_arm(evaluator, statement, frame) if isinstance(statement, If) else statement
        if block and (result := execute(evaluator, Frame(block, frame))) is not None:
            return result
    return None
