"""What a declared type does to a value: structs with their bases, enums, casts and sizes."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from msgspec import structs

from cktile_engine.cpp.evaluation import arithmetic
from cktile_engine.cpp.evaluation.arithmetic import INT, SIZE, UNSIGNED, Int, Scalar
from cktile_engine.cpp.evaluation.conversions import NO_ITEMS, converted, type_of
from cktile_engine.cpp.evaluation.errors import (
    Undecided,
)
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.values import (
    VOID,
    Container,
    Frame,
    Known,
    Lazy,
    Open,
    Scope,
    Seq,
    Tag,
    Tup,
    Value,
    bare,
    describe,
    qualified,
    qualifiers_of,
)
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import BlockKind, Node
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.findings import Span

_CHANGES_A_SIZE = re.compile(r"\b(?:alignas|aligned|packed)\b|\b\d+[uU]?[lL]+\s*<<")
_LARGE = re.compile(r"(?i)0x[89a-f][0-9a-f]{7}u?")


def declared_type(evaluator: Evaluator, code: TokenRange | None, frame: Frame) -> Value | None:
    """The type among these specifiers, without `const` or `&`. It is None for `auto`."""
    node = evaluator.parser.parse_type(code).type if code else None
    return as_scalar(evaluator, evaluator.force(Lazy(node, frame))) if node else None


def as_scalar(evaluator: Evaluator, kind: Value) -> Value:
    """An enum is a scope where its members are named, and otherwise an integer type."""
    if not (isinstance(kind, Scope) and (block := kind.frame.block).is_enum):
        return kind
    base = declared_type(evaluator, block.base_type, kind.frame)
    if not isinstance(base, Scalar):
        # Without a fixed type, the largest enumerator decides.
        is_large = any(
            _LARGE.fullmatch(text) for text in evaluator.stream.texts[block.start : block.end]
        )
        base = UNSIGNED if is_large else INT
    return structs.replace(base, name=f"{block.name} of token {block.start}", underlying=base)


def initialized(evaluator: Evaluator, node: Node, kind: TokenRange | None, frame: Frame) -> Value:
    """The value that a variable or a result of this type takes from the expression."""
    return as_declared(evaluator, evaluator.evaluate(node, frame), kind, frame)


def as_declared(evaluator: Evaluator, value: Value, code: TokenRange | None, frame: Frame) -> Value:
    """The result has the type's `const` and `&`."""
    if code is None:
        return value
    written, span = evaluator.parser.parse_type(code), evaluator.stream.span(code)
    if written.type is None or not isinstance(value, Int | Open | Tup | Scope):
        return qualified(converted(value, None, span), written.qualifiers)
    try:
        whole = evaluator.force_type(Lazy(written.type, frame))
    except (CppError, Undecided):
        if not isinstance(value, Open):
            raise
        return value  # it may be anything, so a type that is deduced from it says nothing
    kind = bare(whole)
    if isinstance(kind, Open) and evaluator.parameters.is_given(kind) and type(value) is not Open:
        kind = evaluator.substitute(kind, Wanted.TYPE)
    kind = as_scalar(evaluator, kind)
    if isinstance(kind, Scope) and isinstance(value, Tup) and value.kind is Container.BRACES:
        value = construct(evaluator, kind, list(value.items), span)
    elif isinstance(value, Scope) and isinstance(kind, Scalar) and kind.is_integer:
        value = converted(evaluator.number(Lazy(Known(code, value), frame)), kind, span)
    elif isinstance(value, Scope) and isinstance(kind, Scope):
        if kind.frame.block is not value.frame.block:
            blocks = (x.frame.block for x in ancestors(evaluator, value) if isinstance(x, Scope))
            if kind.frame.block not in blocks:
                raise Unsupported(f"a conversion of {describe(value)} to {describe(kind)}", span)
            value = kind
    elif isinstance(kind, Open) and value == NO_ITEMS:
        value = kind
    else:
        value = converted(value, None if isinstance(kind, Open) else kind, span)
    return qualified(qualified(value, qualifiers_of(whole)), written.qualifiers)


def construct(evaluator: Evaluator, struct: Scope, values: list[Value], span: Span) -> Value:
    frame, block = struct.frame, struct.frame.block
    evaluator.trace.instances[frame] = None
    if block.is_opaque and (block.fields or values or block.bases):
        raise Unsupported(f"how {block.name} is constructed", span)
    is_deduced = block.template and frame.bindings is None
    if is_deduced and (values or block.name in evaluator.outline.guided):
        raise Unsupported(f"how the arguments of {block.name} are deduced", span)
    constructors = [each.block for each in frame.declared(block.name) if each.block]
    if len(constructors) == 1:
        evaluator.trace.instances[Frame(constructors[0], frame, {})] = None
    if not values:
        return struct
    if isinstance(values[0], Scope) and values[0].frame.block is block:
        return values[0]
    if block.kind is not BlockKind.STRUCT or block.bases or len(values) > len(block.fields):
        raise Unsupported(f"the type {block.name} called with arguments", span)
    if any(field.extent for field in block.fields):
        raise Unsupported(f"the array in {block.name}", span)
    fields: dict[str, Value | Exception] = {
        field.name: as_declared(evaluator, value, field.type, frame)
        for field, value in zip(block.fields, values, strict=False)
    }
    return Scope(structs.replace(frame, variables=fields, outcomes={}, children={}))


def cast(evaluator: Evaluator, kind: Value, argument: Lazy, span: Span) -> Value:
    if kind is VOID:
        evaluator.discard(argument)
        return VOID
    kind = as_scalar(evaluator, kind)
    if not (isinstance(kind, Scalar) and kind.is_integer):
        raise Unsupported(f"a conversion to {describe(kind)}", span)
    return arithmetic.convert(evaluator.number(argument), kind)


def size_of(evaluator: Evaluator, operand: Lazy) -> Int:
    written = bare(evaluator.type_only(operand))
    value = evaluator.substitute(written, Wanted.TYPE)
    if isinstance(value, Int) and isinstance(written, Open):
        raise evaluator.mismatch(operand, "a data type such as fp16", value)
    kind, number = as_scalar(evaluator, type_of(value)), 1
    while isinstance(kind, Tup) and kind.kind.is_array and kind.items:
        number, kind = number * len(kind.items), evaluator.substitute(kind.items[0], Wanted.TYPE)
    is_enum = (
        isinstance(kind, Scalar)
        and kind.underlying
        and not (isinstance(value, Scope) and value.frame.block.base_type)
    )
    if (is_enum or isinstance(kind, Scope)) and _CHANGES_A_SIZE.search(evaluator.stream.source):
        raise Unsupported(f"the size of {describe(value)}", evaluator.span(operand.node))
    if isinstance(kind, Int | Seq) or is_empty_struct(evaluator, kind):
        return Int(number, SIZE)
    if isinstance(kind, Tag):
        raise evaluator.mismatch(operand, "a data type such as fp16", value)
    if not isinstance(kind, Scalar):
        raise Unsupported(f"the size of {describe(kind)}", evaluator.span(operand.node))
    if isinstance(value, Scalar):
        evaluator.trace.sized.setdefault(kind, evaluator.stream.spelling(operand.node.code))
    return Int(number * kind.size, SIZE)


def is_empty_struct(evaluator: Evaluator, kind: Value) -> bool:
    """With several bases, even one without fields may take more than a byte."""
    if isinstance(kind, Scope):
        evaluator.trace.instances[kind.frame] = None
    blocks = [x.frame.block if isinstance(x, Scope) else None for x in ancestors(evaluator, kind)]
    is_whole = len(blocks) == 1 + sum(len(block.bases) for block in blocks if block)
    return (
        is_whole
        and not evaluator.outline.virtuals
        and all(
            block and block.kind is BlockKind.STRUCT and not block.fields and len(block.bases) < 2
            for block in blocks
        )
    )


def bases(evaluator: Evaluator, scope: Frame, used_at: int | None = None) -> list[Value]:
    """`used_at` is an unqualified name's place. C++ looks for that in no dependent base."""
    found: list[Value] = []
    for code in scope.block.bases:
        evaluator.spend(1, code)
        is_struct = scope.block.kind is BlockKind.STRUCT
        if used_at is None or (
            code.end <= used_at and not (is_struct and _is_dependent(evaluator, code, scope))
        ):
            with suppress(
                CppError if "..." in evaluator.stream.texts[slice(*code)] else Unsupported
            ):
                # Otherwise its members stay open names.
                base = evaluator.force(Lazy(evaluator.parser.parse(code), scope))
                found.append(base)
    return found


def ancestors(evaluator: Evaluator, value: Value) -> Iterator[Value]:
    """The value, its bases, and theirs, the nearest first."""
    pending = deque([value])
    while pending:
        yield (each := pending.popleft())
        if isinstance(each, Scope):
            pending += bases(evaluator, each.frame)


@stack.recursive
def _is_dependent(evaluator: Evaluator, code: TokenRange, scope: Frame) -> bool:
    """Whether it names a template's parameter, directly or through an alias or a nested struct."""
    texts = evaluator.stream.texts
    evaluator.spend(code.end - code.start, code)
    for at in range(*code):
        home = scope.declaring(texts[at], at) if texts[at - 1] != "::" else None
        if home and any(each.block.template for each in home.enclosing()):
            earlier = [d for d in home.declared(texts[at]) if d.at < code.start and d.value]
            if not earlier or _is_dependent(evaluator, earlier[-1].value or code, home):
                return True
    return False


def as_number(evaluator: Evaluator, struct: Scope, lazy: Lazy) -> Value:
    """The constant that a trait derives from."""
    span = evaluator.span(lazy.node)
    for each in ancestors(evaluator, struct):
        if not isinstance(each, Scope):
            return each.extended("::value", span) if isinstance(each, Open) else each
        evaluator.trace.instances[each.frame] = None
        if tree.CONVERSION in each.frame.block.declarations:
            raise Unsupported(f"the conversion function of {each.frame.block.name}", span)
    return struct
