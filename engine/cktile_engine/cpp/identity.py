"""Whether two types or enumerators are the same, and which one a given name stands for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from cktile_engine.cpp import names
from cktile_engine.cpp.parameters import LAYOUT_TAGS, Wanted, normal_name
from cktile_engine.cpp.scopes import Frame, Lazy
from cktile_engine.cpp.syntax.stream import Code
from cktile_engine.cpp.syntax.tree import Block, BlockKind, Name
from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.cpp.values import BOOL, Int, Known, Open, Scalar, Scope, Tag, Tup, Value
from cktile_engine.findings import Span

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator


_STEPS_PER_COMPARISON = 8
# This decides only what is asked for first: given a number, the enumerator's is asked for too.
_ENUMERATOR = re.compile(
    r"(\w*(?:Enum|_enum|Kind|Scheduler|Mode|Type|Number|Order|Pattern|Specialization))::(\w+)"
)


def settle_pair(evaluator: Evaluator, first: Lazy, second: Lazy, wanted: Wanted) -> list[Value]:
    """Two values to compare. An enumerator from another file needs no number for that."""
    pair = first, second
    values = evaluator.every(
        partial(_beside, evaluator, *two, wanted) for two in (pair, pair[::-1])
    )
    if not any(isinstance(value, Open) for value in values):
        return values
    if any(isinstance(value, Tag) for value in values):
        return [Tag(v.resolved.rpartition("::")[2]) if isinstance(v, Open) else v for v in values]
    return evaluator.every(partial(evaluator.settled, value, wanted) for value in values)


def same(evaluator: Evaluator, first: Lazy, second: Lazy, wanted: Wanted = Wanted.TYPE) -> bool:
    evaluator.spend(_STEPS_PER_COMPARISON, first.node.code)
    a, b = evaluator.every(partial(evaluator.force, each) for each in (first, second))
    if isinstance(a, Open) and isinstance(b, Open) and a.resolved == b.resolved and not a.reason:
        return True
    if number := next((each for each in (a, b) if isinstance(each, Int)), None):
        wanted = Wanted.BOOL if number.type is BOOL else Wanted.NUMBER
    a, b = settle_pair(evaluator, first, second, wanted)
    span = evaluator.span(first.node)
    if isinstance(a, Scope) and isinstance(b, Scope):
        return evaluator.nested(span, partial(_same_instance, evaluator, a.frame, b.frame))
    if isinstance(a, Tup) and isinstance(b, Tup):
        left, right = (
            [Lazy(Known(first.node.code, x), first.frame) for x in t.items] for t in (a, b)
        )
        return all_same(evaluator, left, right)
    for one, other in ((a, b), (b, a)):
        if isinstance(one, Int) and isinstance(other, Scalar) and not one.is_constant:
            raise Unsupported("a comparison with the type of a variable", span)
    return a == b


def in_source(evaluator: Evaluator, value: Value, span: Span) -> Value:
    """What the source declares under the name that the user gave, if it declares any."""
    if isinstance(value, Tup):
        return Tup(tuple(in_source(evaluator, item, span) for item in value.items))
    if not isinstance(value, Tag):
        return value
    homes = {
        home.declarations[value.name][0]: home
        for home in evaluator.program.outline.homes.get(value.name, ())
        if _is_named_by(home, value.qualifiers)
    }
    at_top = [home for home in homes.values() if home.parent is None]
    found = at_top or list(homes.values())
    if len(found) > 1:
        options = " or ".join(f"{home.name}::{value.name}" for home in found[:4])
        raise CppError(
            "bad-parameter", f"The source has several {value.name}", span, f"Write {options}."
        )
    if not found:
        return value
    end = Code(evaluator.stream.size, evaluator.stream.size)
    known = (Known(end, in_source(evaluator, each, span)) for each in value.arguments or ())
    arguments = None if value.arguments is None else tuple(known)
    scope, name = evaluator.generic_frame(found[0]), Name(end, None, value.name, end.end, arguments)
    meant = evaluator.once(
        scope, value, span, lambda: names.find_in(evaluator, scope, name, scope) or value
    )
    return value if isinstance(meant, Open) else meant


def _is_named_by(home: Block, qualifiers: tuple[str, ...]) -> bool:
    path = home.ancestry()
    if any(block.template or block.kind is BlockKind.FUNCTION for block in path):
        return False
    return not qualifiers or tuple(block.name for block in path[-len(qualifiers) :]) == qualifiers


def _beside(evaluator: Evaluator, this: Lazy, other: Lazy, wanted: Wanted) -> Value:
    value = evaluator.force(this)
    if not isinstance(value, Open) or _enumerator(evaluator, this):
        return value
    last_word = evaluator.stream.texts[other.node.code.end - 1]
    choice = last_word if last_word in LAYOUT_TAGS else _enumerator(evaluator, other)
    return evaluator.settled(value, Wanted.TYPE if choice else wanted, choice)


def _enumerator(evaluator: Evaluator, lazy: Lazy) -> str | None:
    if not isinstance(lazy.node, Name) or lazy.node.owner is None:
        return None
    match = _ENUMERATOR.fullmatch(normal_name(evaluator.stream.spelling(lazy.node.code)))
    if not match or any(s.formal(match[1]) or s.declared(match[1]) for s in lazy.frame.outward()):
        return None
    value = evaluator.force(lazy)
    return (
        match[0] if isinstance(value, Open) and not evaluator.parameters.is_given(value) else None
    )


def _same_instance(evaluator: Evaluator, a: Frame | None, b: Frame | None) -> bool:
    while a and b and a is not b:
        if a.block is not b.block:
            return False
        if (a.arguments is None) != (b.arguments is None):
            span = evaluator.stream.span_at(a.block.start)
            raise Unsupported(f"a comparison of {a.block.name} with its own template", span)
        if not all_same(evaluator, a.given, b.given):
            return False
        a, b = a.parent, b.parent
    return True


def all_same(evaluator: Evaluator, left: Sequence[Lazy], right: Sequence[Lazy]) -> bool:
    return len(left) == len(right) and all(
        same(evaluator, a, b) for a, b in zip(left, right, strict=True)
    )
