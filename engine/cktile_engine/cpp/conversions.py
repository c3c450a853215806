"""What a declared type does to a value: integer conversions, and the building of aggregates."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cktile_engine.cpp import arithmetic
from cktile_engine.cpp.scopes import Frame, Lazy
from cktile_engine.cpp.syntax.stream import Code
from cktile_engine.cpp.syntax.tree import BlockKind, Call, Name, Node
from cktile_engine.cpp.text.errors import Unsupported
from cktile_engine.cpp.values import SCALARS, Int, Open, Scalar, Scope, Value
from cktile_engine.findings import Span

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator


SPECIFIERS = ("static", "inline", "constexpr", "const", "std", "ck_tile", "::")


def scalar_named(evaluator: Evaluator, code: Code) -> Scalar | None:
    """The built-in type that ends these specifiers, if they end in one."""
    words = [word for word in evaluator.stream.texts[slice(*code)] if word not in SPECIFIERS]
    return next(filter(None, (SCALARS.get(" ".join(words[i:])) for i in (-3, -2, -1))), None)


def type_named(evaluator: Evaluator, code: Code | None, frame: Frame) -> Value | None:
    """Also an alias, a type parameter or a struct, as long as it is a single name."""
    if code is None or code.start >= code.end:
        return None
    at, texts = code.end - 1, evaluator.stream.texts
    if texts[at] == "auto" or not evaluator.stream.is_name(at):
        return None
    if (kind := scalar_named(evaluator, code)) or texts[at - 1] == "::":
        return kind
    if not any(
        scope.formal(texts[at]) or scope.declared(texts[at], at) for scope in frame.outward()
    ):
        return None
    return evaluator.value(Name(Code(at, at + 1), None, texts[at], at, None), frame)


def initialized(evaluator: Evaluator, node: Node, kind: Code | None, frame: Frame) -> Value:
    """The value that a variable or a result of this type takes from the expression."""
    if isinstance(node, Call) and node.callee is None:
        struct = type_named(evaluator, kind, frame)
        if isinstance(struct, Scope):
            arguments = evaluator.spread(node.arguments, frame)
            return construct(evaluator, struct, arguments, evaluator.span(node))
    return as_declared(evaluator, evaluator.value(node, frame), kind, frame)


def as_declared(evaluator: Evaluator, value: Value, code: Code | None, frame: Frame) -> Value:
    if code is None or not isinstance(value, Int | Open):
        return value
    # An open value may be anything, so a type that is still to be deduced from it says nothing.
    kind = (
        type_named(evaluator, code, frame)
        if isinstance(value, Int)
        else scalar_named(evaluator, code)
    )
    if not isinstance(kind, Scalar):
        return value
    if not kind.is_integer:
        if isinstance(value, Int) and value.type == kind:
            return value  # `half_t{}`, passed on for its type
        raise Unsupported("floating-point arithmetic", evaluator.stream.span(code))
    if isinstance(value, Open):
        return replace(value, conversions=(*value.conversions, kind))
    return arithmetic.convert(value, kind)


def construct(
    evaluator: Evaluator, struct: Scope, arguments: tuple[Lazy, ...], span: Span
) -> Value:
    frame, block = struct.frame, struct.frame.block
    if block.is_enum:
        return evaluator.number(arguments[0]) if arguments else Int(0)
    if block.fields and block.name in block.declarations:
        raise Unsupported(f"the constructor of {block.name}", span)
    if not arguments:
        return struct
    if block.kind is not BlockKind.STRUCT or block.bases or len(arguments) > len(block.fields):
        raise Unsupported(f"the type {block.name} called with arguments", span)
    values = evaluator.every(partial(evaluator.force, each) for each in arguments)
    if isinstance(values[0], Scope) and values[0].frame.block is block:
        return values[0]
    fields: dict[str, Value | Exception] = {
        field.name: as_declared(evaluator, value, field.type, frame)
        for field, value in zip(block.fields, values, strict=False)
    }
    return Scope(replace(frame, variables=fields, outcomes={}))
