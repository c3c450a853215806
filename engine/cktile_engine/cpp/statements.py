"""Running a function's statements.

Most functions only branch and return, and their constants stay lazy. One that loops or assigns runs
in order, and evaluates each expression in a frame of its own, since no value may be remembered.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING

from cktile_engine.cpp import arithmetic, declarations
from cktile_engine.cpp.conversions import as_declared, initialized
from cktile_engine.cpp.identity import same
from cktile_engine.cpp.members import item
from cktile_engine.cpp.parameters import Wanted
from cktile_engine.cpp.scopes import Frame, Lazy
from cktile_engine.cpp.syntax.stream import Code
from cktile_engine.cpp.syntax.tree import (
    Assignment,
    Block,
    BlockKind,
    Declaration,
    Effect,
    If,
    Jump,
    Label,
    Loop,
    Name,
    Node,
    RangeLoop,
    Return,
    Statement,
    Subscript,
    Switch,
    may_return,
)
from cktile_engine.cpp.text.errors import CppError, Undecided, Unsupported
from cktile_engine.cpp.values import Int, Seq, Tag, Tup, Value

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator


VOID = Tag("void")
_STEPS_PER_STATEMENT = 20  # so that an endless loop is refused as quickly as an endless call
_ITEMS_PER_STEP = 200  # that an assignment copies
_HARMLESS = ("(void)", "static_cast<void>(", "assert(", "ignore=", "[[fallthrough]]")


def execute(evaluator: Evaluator, frame: Frame) -> Value | None:
    """What the function returns, if anything."""
    if frame.block.is_imperative:
        frame.variables = {}
    result = _run(evaluator, frame, frame.block.statements)
    return None if isinstance(result, Jump) else result


def assign(evaluator: Evaluator, node: Assignment, frame: Frame) -> Value:
    span, target = evaluator.span(node), Lazy(node.target, frame)
    if node.operator == "=" and node.value:
        return _store(evaluator, node.target, evaluator.value(node.value, frame), frame)
    old, *others = evaluator.numbers([target, Lazy(node.value, frame)] if node.value else [target])
    new = arithmetic.binary(node.operator[:-1], old, others[0] if others else Int(1), span)
    stored = _store(evaluator, node.target, arithmetic.convert(new, old.type), frame)
    return old if node.gives_old else stored


def returns_before(evaluator: Evaluator, frame: Frame, at: int) -> If | None:
    """The `if constexpr` of this block that returns before the token is reached."""
    branches = frame.block.early_returns
    earlier = takewhile(lambda each: (each.otherwise or each.then).end <= at, branches)
    return next((each for each in earlier if _is_sure_to_return(evaluator, each, frame)), None)


def taken_arm(evaluator: Evaluator, branch: If, frame: Frame) -> Block | None:
    holds = evaluator.holds(*_fresh(evaluator, branch.condition, frame))
    taken, noted = branch.then if holds else branch.otherwise, evaluator.trace.branches
    for arm in (branch.then, branch.otherwise):
        if arm and branch.is_constexpr:
            span = evaluator.stream.span(Code(arm.start, arm.end))
            noted[span] = noted.get(span, False) or arm is taken
    return taken


def decide_branches(evaluator: Evaluator, frame: Frame) -> None:
    """Notes the winner of every `if constexpr` here that the values at hand decide."""
    for statement in frame.block.statements:
        if isinstance(statement, Block):
            decide_branches(evaluator, frame.inner(statement))
        elif isinstance(statement, If) and statement.is_constexpr:
            with suppress(CppError, Undecided):
                if arm := taken_arm(evaluator, statement, frame):
                    decide_branches(evaluator, frame.inner(arm))


def _is_sure_to_return(evaluator: Evaluator, statement: Statement, frame: Frame) -> bool:
    evaluator.spend(1, Code(frame.block.start, frame.block.start))
    if isinstance(statement, Block):
        inner = frame.inner(statement)
        return any(_is_sure_to_return(evaluator, each, inner) for each in statement.statements)
    if isinstance(statement, If) and statement.is_constexpr and may_return(statement):
        arm = taken_arm(evaluator, statement, frame)
        return arm is not None and _is_sure_to_return(evaluator, arm, frame)
    return isinstance(statement, Return)


def _fresh(evaluator: Evaluator, code: Code, frame: Frame) -> Lazy:
    return Lazy(evaluator.program.parser.parse(code), frame.forgetful())


def _run(evaluator: Evaluator, frame: Frame, statements: list[Statement]) -> Value | Jump | None:
    for statement in statements:
        if (result := _step(evaluator, statement, frame)) is not None:
            return result
    return None


def _enter(evaluator: Evaluator, block: Block, frame: Frame) -> Value | Jump | None:
    steps = _STEPS_PER_STATEMENT * (1 + len(block.statements)) if frame.variables is not None else 1
    evaluator.spend(steps, Code(block.start, block.start))
    return _run(evaluator, frame.inner(block), block.statements)


def _step(evaluator: Evaluator, statement: Statement, frame: Frame) -> Value | Jump | None:
    match statement:
        case Return(value=code):
            if not _has_any(code):
                return VOID
            node, inner = _fresh(evaluator, code, frame)
            function = next(s.block for s in frame.outward() if s.block.kind is BlockKind.FUNCTION)
            return initialized(evaluator, node, function.returns, inner)
        case If():
            arm = taken_arm(evaluator, statement, frame)
            return _enter(evaluator, arm, frame) if arm else None
        case Block():
            return _enter(evaluator, statement, frame)
        case Declaration() if frame.variables is not None:
            # A variable that cannot be worked out matters only if it is used.
            try:
                frame.variables[statement.name] = declarations.variable(evaluator, statement, frame)
            except (CppError, Undecided) as failure:
                frame.variables[statement.name] = failure
        case Effect():
            _perform(evaluator, statement.code, frame)
        case Loop():
            return _loop(evaluator, statement, frame)
        case RangeLoop():
            return _range_loop(evaluator, statement, frame)
        case Switch():
            return _switch(evaluator, statement, frame)
        case Jump():
            return statement
    return None


def _has_any(code: Code) -> bool:
    return code.start < code.end


def _perform(evaluator: Evaluator, code: Code, frame: Frame) -> None:
    stream = evaluator.stream
    evaluator.spend(code.end - code.start, code)
    spelling = stream.spelling(code).removeprefix("ck_tile::").removeprefix("std::")
    if not spelling or spelling.startswith(_HARMLESS):
        return
    span = stream.span(code)
    # Split at commas, `a <<= 1, ++b` is two statements, and `f<a, b>()` is still one.
    for part in stream.split(code):
        effect = None
        with suppress(CppError):
            effect = _fresh(evaluator, part, frame)
        if not effect or not (
            isinstance(effect.node, Assignment) or spelling.startswith("static_for<")
        ):
            raise Unsupported(f"the statement on line {span.line_in(stream.source)}", span)
        evaluator.value(*effect)


def _loop(evaluator: Evaluator, loop: Loop, frame: Frame) -> Value | None:
    is_tested = loop.tests_first and _has_any(loop.condition)
    while not is_tested or evaluator.holds(*_fresh(evaluator, loop.condition, frame)):
        result = _enter(evaluator, loop.body, frame)
        if result not in (None, Jump.CONTINUE):
            return None if isinstance(result, Jump) else result
        _perform(evaluator, loop.step, frame)
        is_tested = _has_any(loop.condition)
    return None


def _range_loop(evaluator: Evaluator, loop: RangeLoop, frame: Frame) -> Value | None:
    items = _fresh(evaluator, loop.items, frame)
    whole, span = evaluator.known(items, Wanted.SEQUENCE), evaluator.span(items.node)
    if frame.variables is None or not isinstance(whole, Tup | Int):
        raise Unsupported("a loop over this", span)
    for each in whole.items if isinstance(whole, Tup) else [whole]:
        frame.variables[loop.name] = each
        result = _enter(evaluator, loop.body, frame)
        if result not in (None, Jump.CONTINUE):
            return None if isinstance(result, Jump) else result
    return None


def _switch(evaluator: Evaluator, switch: Switch, frame: Frame) -> Value | Jump | None:
    value, statements = _fresh(evaluator, switch.value, frame), switch.body.statements
    labels = [(i, each.value) for i, each in enumerate(statements) if isinstance(each, Label)]
    for start, code in sorted(labels, key=lambda label: label[1] is None):
        if code is None or same(evaluator, value, _fresh(evaluator, code, frame), Wanted.NUMBER):
            result = _run(evaluator, frame.inner(switch.body), statements[start:])
            return None if result is Jump.BREAK else result
    return None


def _store(evaluator: Evaluator, target: Node, value: Value, frame: Frame) -> Value:
    span = evaluator.span(target)
    if isinstance(target, Subscript):
        whole, index = evaluator.value(target.owner, frame), Lazy(target.index, frame)
        old = item(evaluator, whole, index, span)
        if isinstance(whole, Tup) and not isinstance(old, Seq):
            evaluator.spend(len(whole.items) // _ITEMS_PER_STEP, target.code)
            items = list(whole.items)
            items[evaluator.number(index).value] = value
            _store(evaluator, target.owner, replace(whole, items=tuple(items)), frame)
            return value
    for scope in frame.outward() if isinstance(target, Name) and not target.owner else ():
        assert isinstance(target, Name)
        declared = scope.declared(target.text, target.at)
        if variable := declared[-1] if declared else scope.formal(target.text):
            kind = variable.type or Code(0, 0)
            # What a reference stands for is not tracked.
            if scope.variables is None or "&" in evaluator.stream.texts[slice(*kind)]:
                break
            stored = as_declared(evaluator, value, kind, scope)
            scope.variables[target.text] = stored
            return stored
    raise Unsupported(f"the assignment to {evaluator.stream.spelling(target.code)[:60]}", span)
