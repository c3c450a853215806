"""Whether two types, or two template arguments, are the same."""

import re
from collections.abc import Sequence
from functools import partial

from cktile_engine.cpp.evaluation import objects
from cktile_engine.cpp.evaluation.arithmetic import BOOL, Int, Scalar, Wrapper
from cktile_engine.cpp.evaluation.errors import (
    gather,
)
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.open_names import LAYOUT_TAGS, Wanted, normal_name
from cktile_engine.cpp.evaluation.values import (
    Frame,
    Lazy,
    LibraryType,
    Open,
    Scope,
    Tag,
    Tup,
    Value,
    bare,
    qualifiers_of,
)
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.tree import UNSURE, BlockKind, Formal, Name, Node
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import Unsupported

_STEPS_PER_COMPARISON = 16
# A name like this is taken for an enumerator of another file. A wrong guess only changes what is
# asked for first: if the user gives a number, the enumerator's own number is asked for too.
_ENUMERATOR = re.compile(
    r"(\w*(?:Enum|_enum|Kind|Scheduler|Mode|Type|Number|Order|Pattern|Specialization))::(\w+)"
)


def same(evaluator: Evaluator, first: Lazy, second: Lazy, wanted: Wanted = Wanted.TYPE) -> bool:
    if not same_unqualified(evaluator, first, second, wanted):
        return False
    a, b = map(evaluator.force_type, (first, second))
    # A number is an argument's value, of which nothing else matters.
    if any(isinstance(each := bare(x), Int) and not each.is_constant for x in (a, b)):
        return True
    is_value = any(_names_a_variable(evaluator, each.node) for each in (first, second))
    marks = [
        qualifiers_of(value)
        if evaluator.parameters.lacks(bare(value))
        else evaluator.qualifiers(lazy)
        for lazy, value in ((first, a), (second, b))
    ]
    if not is_value and UNSURE in marks[0] | marks[1]:
        raise unsure_qualifiers(evaluator, first)
    return is_value or marks[0] == marks[1]


def unsure_qualifiers(evaluator: Evaluator, kind: Lazy) -> Unsupported:
    what = "whether this type is const or a reference, without remove_cvref_t"
    return Unsupported(what, evaluator.span(kind.node))


def _are_bf16_and_uint16(a: Scalar, b: Scalar) -> bool:
    return a.length == b.length and {(a.element or a).name, (b.element or b).name} == {
        "bf16",
        "uint16",
    }


def _names_a_variable(evaluator: Evaluator, node: Node) -> bool:
    outline = evaluator.outline
    if isinstance(node, Name):
        return node.text in outline.variables and node.text not in outline.types
    return isinstance(node, tree.Subscript)


def same_unqualified(evaluator: Evaluator, first: Lazy, second: Lazy, wanted: Wanted) -> bool:
    evaluator.spend(_STEPS_PER_COMPARISON, first.node.code)
    a, b = evaluator.force_all((first, second))
    if isinstance(a, Open) and isinstance(b, Open) and a.resolved == b.resolved and not a.reason:
        return True
    if number := next((each for each in (a, b) if isinstance(each, Int)), None):
        wanted = Wanted.BOOL if number.type is BOOL else Wanted.NUMBER
    a, b = (objects.as_scalar(evaluator, x) for x in comparands(evaluator, first, second, wanted))
    span = evaluator.span(first.node)
    if isinstance(a, Scope) and isinstance(b, Scope):
        return evaluator.nested(span, partial(_same_instance, evaluator, a.frame, b.frame))
    if isinstance(a, Tup) and isinstance(b, Tup):
        items = first.holding(a.items), first.holding(b.items)
        return a.kind is b.kind and all_same(evaluator, *items)
    if isinstance(a, Int) and isinstance(b, Int) and a == b and a.wrapper and b.wrapper:
        if Wrapper.TRAIT in (a.wrapper, b.wrapper):
            raise Unsupported("a comparison with a trait, rather than with its ::type", span)
        return (a.wrapper, a.type) == (b.wrapper, b.type)
    if isinstance(a, Scalar) and isinstance(b, Scalar) and _are_bf16_and_uint16(a, b):
        raise Unsupported("whether bf16_t is uint16_t, which depends on the ROCm version", span)
    if isinstance(a, LibraryType) and a == b and a.arguments is None:
        raise Unsupported(f"a comparison of two types {a.name}", span)
    return a == b


@stack.recursive
def all_same(evaluator: Evaluator, left: Sequence[Lazy], right: Sequence[Lazy]) -> bool:
    return len(left) == len(right) and all(
        same(evaluator, a, b) for a, b in zip(left, right, strict=True)
    )


def _same_instance(evaluator: Evaluator, a: Frame | None, b: Frame | None) -> bool:
    while a and b and a is not b:
        if a.block is not b.block:
            return False
        span = evaluator.stream.span_at(a.block.start)
        if (a.bindings is None) != (b.bindings is None):
            raise Unsupported(f"a comparison of {a.block.name} with its own template", span)
        if a.block.kind is BlockKind.STRUCT and (a.variables or b.variables):
            raise Unsupported(f"a comparison of two objects of {a.block.name}", span)
        if not all_same(evaluator, a.arguments, b.arguments):
            return False
        if not same_auto_types(evaluator, a.block.template, a.arguments, b.arguments):
            return False
        a, b = a.parent, b.parent
    return True


def same_auto_types(
    evaluator: Evaluator, formals: tuple[Formal, ...], left: Sequence[Lazy], right: Sequence[Lazy]
) -> bool:
    """Equal numbers of different types are different arguments for an `auto` parameter."""
    for place, pair in enumerate(zip(left, right, strict=False) if formals else ()):
        if evaluator.stream.spelling(formals[min(place, len(formals) - 1)].type) == "auto":
            a, b = evaluator.force_all(pair)
            if isinstance(a, Int) and isinstance(b, Int) and a.type != b.type:
                return False
    return True


def comparands(evaluator: Evaluator, first: Lazy, second: Lazy, wanted: Wanted) -> list[Value]:
    """Two values to compare. An enumerator from another file needs no number for that."""
    pair = first, second
    values = gather(partial(_comparand, evaluator, *two, wanted) for two in (pair, pair[::-1]))
    if not any(isinstance(value, Open) for value in values):
        return values
    if any(isinstance(value, Tag) for value in values):
        return [Tag(v.resolved.rpartition("::")[2]) if isinstance(v, Open) else v for v in values]
    return gather(partial(evaluator.substitute, value, wanted) for value in values)


def _comparand(evaluator: Evaluator, this: Lazy, other: Lazy, wanted: Wanted) -> Value:
    value = evaluator.force(this)
    if not isinstance(value, Open) or _enumerator(evaluator, this):
        return value
    last_word = evaluator.stream.texts[other.node.code.end - 1]
    choice = last_word if last_word in LAYOUT_TAGS else _enumerator(evaluator, other)
    return evaluator.substitute(value, Wanted.TYPE if choice else wanted, choice)


def _enumerator(evaluator: Evaluator, lazy: Lazy) -> str | None:
    if not isinstance(lazy.node, Name) or lazy.node.owner is None:
        return None
    match = _ENUMERATOR.fullmatch(normal_name(evaluator.stream.spelling(lazy.node.code)))
    if not match or lazy.frame.declaring(match[1]):
        return None
    return match[0] if evaluator.parameters.lacks(evaluator.force(lazy)) else None
