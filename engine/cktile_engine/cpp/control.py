"""Outlining the statements that steer a function: branches, loops and jumps."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from cktile_engine.cpp.blocks import (
    Block,
    BlockKind,
    If,
    Jump,
    Label,
    Loop,
    RangeLoop,
    Return,
    Switch,
)
from cktile_engine.cpp.landmarks import statement_end
from cktile_engine.cpp.stream import Code

if TYPE_CHECKING:
    from cktile_engine.cpp.outline import Outline


def _arm(outline: Outline, parent: Block, at: int, end: int) -> Block:
    arm = Block(BlockKind.BODY, parent, at, end)
    arm.end = outline.statement(arm, at, end)
    return arm


def _head(outline: Outline, block: Block, paren: int) -> tuple[Code, int]:
    """What the parentheses hold, and what follows them. They may have been cut off."""
    if outline.stream.texts[paren] != "(":
        return Code(paren, paren), paren
    inside = outline.stream.inside(paren)
    outline.expression(block, inside)
    return inside, outline.stream.after(paren)


def _body(outline: Outline, block: Block, at: int, end: int) -> int:
    body = outline.open(BlockKind.BODY, block, at)
    block.statements.append(body)
    outline.fill(body, outline.stream.inside(at))
    return body.end


def _if(outline: Outline, block: Block, at: int, end: int) -> int:
    stream = outline.stream
    is_constexpr = stream.texts[at + 1] == "constexpr"
    paren = at + 1 + is_constexpr
    if stream.texts[paren] != "(":
        return paren
    condition = stream.inside(paren)
    if (semicolon := stream.find(";", condition)) < condition.end:
        scope = Block(BlockKind.BODY, block, at, end)
        block.statements.append(scope)
        outline.fill(scope, Code(condition.start, semicolon))
        block, condition = scope, Code(semicolon + 1, condition.end)
    outline.expression(block, condition)
    then = _arm(outline, block, stream.after(paren), end)
    has_else = then.end < end and stream.texts[then.end] == "else"
    otherwise = _arm(outline, block, then.end + 1, end) if has_else else None
    branch = If(at, condition, then, otherwise, is_constexpr)
    for arm in (then, otherwise):
        if arm and is_constexpr:
            arm.guard = branch
    block.statements.append(branch)
    if block.start == at and semicolon < stream.inside(paren).end:
        block.end = (otherwise or then).end
    return (otherwise or then).end


def _for(outline: Outline, block: Block, at: int, end: int) -> int:
    stream = outline.stream
    if stream.texts[at + 1] != "(":
        return at + 1
    outline.mark_imperative(block)
    head, scope = stream.inside(at + 1), Block(BlockKind.BODY, block, at, end)
    block.statements.append(scope)
    first = stream.find(";", head)
    if first == head.end:
        colon = stream.find(":", head)
        items = Code(min(colon + 1, head.end), head.end)
        outline.expression(scope, items)
        body = _arm(outline, scope, stream.after(at + 1), end)
        outline.variables.add(stream.texts[colon - 1])
        scope.statements.append(RangeLoop(stream.texts[colon - 1], items, body))
    else:
        second = stream.find(";", Code(first + 1, head.end))
        outline.fill(scope, Code(head.start, first))
        outline.expression(scope, Code(first + 1, head.end))
        body = _arm(outline, scope, stream.after(at + 1), end)
        step = Code(min(second + 1, head.end), head.end)
        scope.statements.append(Loop(Code(first + 1, second), step, body))
    scope.end = body.end
    return body.end


def _while(outline: Outline, block: Block, at: int, end: int) -> int:
    outline.mark_imperative(block)
    condition, after = _head(outline, block, at + 1)
    body = _arm(outline, block, after, end)
    block.statements.append(Loop(condition, Code(at, at), body))
    return body.end


def _do(outline: Outline, block: Block, at: int, end: int) -> int:
    outline.mark_imperative(block)
    body = _arm(outline, block, at + 1, end)
    if outline.stream.texts[body.end] != "while":
        return body.end
    condition, after = _head(outline, block, body.end + 1)
    block.statements.append(Loop(condition, Code(at, at), body, tests_first=False))
    return after


def _switch(outline: Outline, block: Block, at: int, end: int) -> int:
    value, brace = _head(outline, block, at + 1)
    if outline.stream.texts[brace] != "{":
        return brace
    body = outline.open(BlockKind.BODY, block, brace)
    block.statements.append(Switch(value, body))
    outline.fill(body, outline.stream.inside(brace))
    return body.end


def _label(outline: Outline, block: Block, at: int, end: int) -> int:
    colon = outline.stream.next_of((":", ";"), at)
    is_label = colon < end and outline.stream.texts[colon] == ":"
    if not is_label or statement_end(outline.stream, at + 1, colon) < colon:
        return at + 1
    block.statements.append(Label(Code(at + 1, colon) if colon > at + 1 else None))
    return colon + 1


def _jump(outline: Outline, block: Block, at: int, end: int) -> int:
    block.statements.append(Jump(outline.stream.texts[at]))
    return at + 1 + (outline.stream.texts[at + 1] == ";")


def _return(outline: Outline, block: Block, at: int, end: int) -> int:
    value = Code(at + 1, statement_end(outline.stream, at + 1, end))
    block.statements.append(Return(at, value))
    return outline.expression(block, value)


def _static_assert(outline: Outline, block: Block, at: int, end: int) -> int:
    if outline.stream.texts[at + 1] == "(":
        block.assertions.append(outline.stream.inside(at + 1))
    return outline.expression(block, Code(at, statement_end(outline.stream, at + 1, end)))


STATEMENTS: dict[str, Callable[[Outline, Block, int, int], int]] = {
    "{": _body,
    "if": _if,
    "for": _for,
    "while": _while,
    "do": _do,
    "switch": _switch,
    "case": _label,
    "default": _label,
    "break": _jump,
    "continue": _jump,
    "return": _return,
    "static_assert": _static_assert,
}
