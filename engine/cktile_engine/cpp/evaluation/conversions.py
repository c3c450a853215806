"""What a type makes of the value that initializes it, and which type a value has."""

from msgspec import structs

from cktile_engine.cpp.evaluation import arithmetic
from cktile_engine.cpp.evaluation.arithmetic import Int, Scalar
from cktile_engine.cpp.evaluation.values import (
    Container,
    Open,
    Scope,
    Tup,
    Value,
    bare,
    describe,
    qualified,
    qualifiers_of,
)
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import Unsupported
from cktile_engine.findings import Span

NO_ITEMS = Tup((), Container.BRACES)


@stack.recursive
def type_of(value: Value) -> Value:
    """What `decltype` keeps of a value."""
    match inner := bare(value):
        case Int(is_constant=False):
            inner = inner.type
        case Tup():
            inner = structs.replace(inner, items=tuple(map(type_of, inner.items)))
        case Scope(frame=frame) if frame.variables:
            inner = Scope(structs.replace(frame, variables=None, outcomes={}, children={}))
    return qualified(inner, qualifiers_of(value))


@stack.recursive
def converted(value: Value, kind: Value | None, span: Span) -> Value:
    """Convert a value to any type but a struct of the source. None is `auto` or an unknown type.

    >>> pair = Tup((Int(2), Int(300)), Container.BRACES)
    >>> kind = Tup((arithmetic.SCALARS["uint8_t"],) * 3, Container.ARRAY)
    >>> [item.value for item in converted(pair, kind, Span(0, 0)).items]
    [2, 44, 44]
    """
    if isinstance(kind, Tup):
        return _container(value, kind, span)
    if isinstance(value, Tup) and value.kind is Container.BRACES:
        if len(value.items) == 1:
            return converted(value.items[0], kind, span)
        if kind is None:
            return value
        if value.items:
            raise Unsupported(f"{describe(kind)} made of several values", span)
        return Int(0, kind) if isinstance(kind, Scalar) else kind
    if isinstance(kind, Scope) and isinstance(value, Int | Tup):
        raise Unsupported(f"a conversion to {describe(kind)}", span)
    if not isinstance(kind, Scalar) or not isinstance(value, Int | Open):
        return value
    if not kind.is_integer:
        if isinstance(value, Int) and value.type == kind:
            return value  # `half_t{}`, passed on for its type
        raise Unsupported("floating-point arithmetic", span)
    if isinstance(value, Open):
        return structs.replace(value, conversions=(*value.conversions, kind))
    return arithmetic.convert(value, kind)


def _container(value: Value, kind: Tup, span: Span) -> Value:
    if isinstance(value, Int) and kind.kind is Container.ARRAY:
        value = Tup((value,), Container.BRACES)
    if not isinstance(value, Tup):
        return value
    items, types = value.items, [bare(each) for each in kind.items]
    if value.kind is Container.BRACES:
        is_flat = not (types and isinstance(types[0], Tup))
        if len(items) == 1 and isinstance(items[0], Tup) and is_flat:  # a copy, or double braces
            return _container(items[0], kind, span)
        if not is_flat and any(isinstance(item, Int) for item in items):
            raise Unsupported("a nested list without its inner braces", span)
        # CK's array repeats its last item, where every other fills up with zeros.
        filler = items[-1] if items and kind.kind is Container.ARRAY else NO_ITEMS
        items += (filler,) * (len(types) - len(items))
    if len(items) != len(types):
        raise Unsupported(f"{len(items)} values for {describe(kind)} of {len(types)}", span)
    made = (
        each if item is NO_ITEMS and isinstance(each, Open) else converted(bare(item), each, span)
        for item, each in zip(items, types, strict=True)
    )
    return Tup(tuple(made), kind.kind)
