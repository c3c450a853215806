"""Type traits, integral constants and casts, from CK and from the standard library."""

from collections.abc import Callable
from dataclasses import replace

from msgspec import structs

from cktile_engine.cpp.ck.calls import Handler, LibraryCall, once_known, type_trait
from cktile_engine.cpp.evaluation import (
    arithmetic,
    objects,
    sameness,
    templates,
)
from cktile_engine.cpp.evaluation.arithmetic import SCALARS, Int, Scalar, Wrapper
from cktile_engine.cpp.evaluation.conversions import converted, type_of
from cktile_engine.cpp.evaluation.errors import SubstitutionFailure, Undetectable
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.values import (
    REFERENCES,
    VOID,
    Container,
    Lazy,
    LibraryType,
    Scope,
    Seq,
    Tup,
    Value,
    bare,
    qualified,
    qualifiers_of,
)
from cktile_engine.cpp.syntax.tree import UNSURE, Name, Ternary
from cktile_engine.cpp.text.errors import Unsupported

_CLASSES = (Scope, Seq, Int)
_CV = frozenset(("const", "volatile"))
# The built-in types that CK's vectors hold in place of its own structs.
_STORED_AS = {"pk_int4": SCALARS["int8_t"], "pk_fp4": SCALARS["uint8_t"]}
_PREDICATES: dict[str, Callable[[Scalar], bool]] = {
    "integral": lambda kind: kind.is_integer,
    "signed_integral": lambda kind: kind.is_integer and kind.is_signed,
    "unsigned_integral": lambda kind: kind.is_integer and not kind.is_signed,
    "floating_point": lambda kind: not kind.is_integer,
}


def _static_cast(call: LibraryCall) -> Value:
    def run(inner: LibraryCall) -> Value:
        (operand,) = inner.exactly(1)
        kind = call.evaluator.resolve(call.exactly(1)[0], Wanted.TYPE)
        marks = call.evaluator.qualifiers(call.arguments[0])
        return qualified(
            objects.cast(call.evaluator, kind, operand, inner.span),
            marks if marks & REFERENCES else (),
        )

    return call.with_arguments(()).method(run)


def itself(call: LibraryCall) -> Value:
    return call.evaluator.force(call.exactly(1)[0])


def declared_type(call: LibraryCall) -> Value:
    *discarded, operand = call.arguments or call.exactly(1)
    with call.evaluator.unevaluated(operand.frame):
        for each in discarded:
            call.evaluator.discard(each)
    kind = type_of(call.evaluator.type_only(operand))
    # Parentheses make a reference of a variable, and so does a choice between two.
    is_bracketed = call.evaluator.stream.texts[call.name.at + 2] == "(" and not discarded
    node = operand.node
    is_chosen = isinstance(node, Ternary) and type(node.then) is type(node.otherwise) is Name
    return (
        qualified(kind, [UNSURE])
        if is_chosen or (is_bracketed and isinstance(node, Name))
        else kind
    )


def declared_value(call: LibraryCall) -> Value:
    return qualified(call.evaluator.force_type(call.exactly(1)[0]), ["&&"])


def _removing(marks: frozenset[str]) -> Handler:
    def run(call: LibraryCall) -> Value:
        value = call.evaluator.force_type(call.exactly(1)[0])
        has = qualifiers_of(value)
        # The const of a reference belongs to what it refers to.
        return value if (has - marks) & REFERENCES else qualified(bare(value), has - marks)

    return run


def _conditional(call: LibraryCall) -> Value:
    condition, then, otherwise = call.exactly(3)
    return call.evaluator.force_type(then if call.evaluator.holds(*condition) else otherwise)


def _constant(call: LibraryCall) -> Value:
    text, evaluator = call.name.text, call.evaluator
    *written, operand = call.exactly(2 if text == "integral_constant" else 1)
    value = evaluator.force(operand)
    if not isinstance(value, Int):
        return value
    kind = evaluator.force(written[0]) if written else templates.CONSTANT_TYPES.get(text)
    value = converted(value, objects.as_scalar(evaluator, kind or value.type), call.span)
    wrapper = Wrapper.STD if call.is_std else Wrapper.CK_INTEGRAL if written else Wrapper.CK
    return replace(value, wrapper=wrapper) if isinstance(value, Int) else value


def _verdict(call: LibraryCall, holds: bool) -> Value:
    """A trait is a class, its `_v` form a constant, and a concept a plain bool."""
    if call.name.text.endswith("_v"):
        return qualified(arithmetic.truth(holds), ["const"])
    is_class = call.name.text.startswith(("is_", "negation"))
    return replace(arithmetic.truth(holds), wrapper=Wrapper.TRAIT if is_class else None)


def _is_any_of(call: LibraryCall) -> Value:
    first, *others = (
        call.arguments if call.arguments[2:] and "any" in call.name.text else call.exactly(2)
    )
    return _verdict(call, any(sameness.same(call.evaluator, first, other) for other in others))


def _is_of_a_kind(call: LibraryCall) -> Value:
    (argument,) = call.exactly(1)
    kind = call.evaluator.resolve(argument, Wanted.TYPE)
    marks = qualifiers_of(call.evaluator.force_type(argument))
    if not isinstance(kind, Scalar) or kind.element or kind.underlying or marks & REFERENCES:
        return _verdict(call, False)
    # What CK's small floats are made of depends on the toolchain.
    if UNSURE in marks or (kind.size < 4 and not kind.is_integer):
        raise Unsupported(f"{call.name.text} of this type", call.span)
    return _verdict(call, _PREDICATES[call.name.text.removeprefix("is_").removesuffix("_v")](kind))


def _is_constant(call: LibraryCall) -> Value:
    (argument,) = call.exactly(1)
    value = call.evaluator.resolve(argument, Wanted.TYPE)
    if not isinstance(value, Int) or value.wrapper is not Wrapper.CK:
        return _verdict(call, False)
    (unqualified,) = argument.holding([value])
    return _verdict(call, sameness.same(call.evaluator, argument, unqualified))


def _is_detected(call: LibraryCall) -> Value | None:
    operation, *arguments = call.name.arguments or [None]
    if call.evaluator.stream.texts[call.name.at + 2 : call.name.at + 4] == ["is_tuple", ","]:
        kind = call.evaluator.resolve(call.exactly(2)[1], Wanted.TYPE)
        is_tuple = isinstance(kind, Tup) and kind.kind is Container.TUPLE
        return replace(arithmetic.truth(is_tuple), wrapper=Wrapper.STD)
    if not isinstance(operation, Name):
        raise Unsupported("this operation of is_detected", call.span)
    applied = structs.replace(operation, arguments=tuple(arguments))
    try:
        exists = call.evaluator.exists(Lazy(applied, call.arguments[0].frame))
    except Undetectable:
        return None
    return replace(arithmetic.truth(exists), wrapper=Wrapper.STD)


def _is_convertible(call: LibraryCall) -> Value:
    source, target = call.exactly(2)
    a, b = (call.evaluator.resolve(each, Wanted.TYPE) for each in (source, target))
    is_number = isinstance(a, Int) or (isinstance(a, Scalar) and a.is_integer and not a.underlying)
    is_plain = isinstance(b, Scalar) and b.is_integer and not b.underlying
    if call.evaluator.qualifiers(target) or not ((is_number and is_plain) or a == b):
        raise Unsupported("whether this conversion exists", call.span)
    return _verdict(call, True)


def _enable_if(call: LibraryCall) -> Value:
    condition, *result = call.arguments if len(call.arguments) == 1 else call.exactly(2)
    if not call.evaluator.holds(*condition):
        raise SubstitutionFailure(call.evaluator.stream.written(call.name.code)[:80], call.span)
    return call.evaluator.force_type(result[0]) if result else VOID


def _void(call: LibraryCall) -> Value:
    if not all(call.evaluator.exists(argument) for argument in call.arguments):
        raise SubstitutionFailure(call.evaluator.stream.written(call.name.code)[:80], call.span)
    return VOID


def _connective(call: LibraryCall) -> Value:
    """A conjunction or a disjunction derives from the operand that decides it."""
    text = call.name.text
    if text.startswith("negation"):
        return _verdict(call, not call.evaluator.holds(*call.exactly(1)[0]))
    deciding = arithmetic.truth(text.startswith("con"))
    for argument in call.arguments:
        deciding = call.evaluator.number(argument, Wanted.BOOL)
        if bool(deciding.value) != text.startswith("con"):
            break
    is_variable = text.endswith("_v")
    return (
        arithmetic.truth(deciding.value)
        if is_variable
        else replace(deciding, wrapper=Wrapper.TRAIT)
    )


def _data_type(call: LibraryCall, argument: Lazy) -> Scalar:
    kind = call.evaluator.resolve(argument, Wanted.TYPE)
    if isinstance(kind, Scalar) and call.evaluator.qualifiers(argument):
        raise Unsupported(f"{call.name.text} of a const or reference type", call.span)
    return call.evaluator.expect(argument, Wanted.TYPE, Scalar, "a data type such as fp16")


def _numeric_traits(call: LibraryCall) -> Value:
    (argument,) = call.exactly(1)
    is_class = isinstance(call.evaluator.resolve(argument, Wanted.TYPE), _CLASSES)
    packed = 1 if is_class else _data_type(call, argument).packed
    return LibraryType("numeric_traits", {"PackedSize": Int(packed)}.get)


def _vector_traits(call: LibraryCall) -> Value:
    (argument,) = call.exactly(1)
    if isinstance(whole := call.evaluator.resolve(argument, Wanted.TYPE), Tup) and whole.items:
        element, length = whole.items[0], len(whole.items)
    elif isinstance(whole, _CLASSES):
        element, length = whole, 1
    else:
        kind = _data_type(call, argument)
        element, length = _STORED_AS.get(kind.name, kind.element or kind), kind.length
    return LibraryType("vector_traits", {"scalar_type": element, "vector_size": Int(length)}.get)


def vector_of(element: Scalar, length: int) -> Scalar:
    length, element = length * element.length, element.element or element
    element = _STORED_AS.get(element.name, element)
    size = element.size << max(length - 1, 0).bit_length()  # clang pads it to a power of two
    return Scalar(f"{element.name}x{length}", size, element=element, length=length)


def _vector(call: LibraryCall) -> Value:
    element, length = call.exactly(2)
    kind = call.evaluator.expect(element, Wanted.TYPE, Scalar, "a data type such as fp16")
    if kind is arithmetic.BOOL:
        raise Unsupported("a vector of bool", call.span)
    return vector_of(kind, call.evaluator.number(length).value)


ALIASES: dict[str, Handler] = {
    **type_trait("remove_cvref", itself),
    **type_trait("decay", itself),
    **type_trait("remove_cv", _removing(_CV)),
    **type_trait("remove_const", _removing(frozenset(["const"]))),
    **type_trait("remove_reference", _removing(REFERENCES)),
    **type_trait("conditional", _conditional),
    **type_trait("enable_if", _enable_if),
    "void_t": _void,
}
TEMPLATES: dict[str, Handler] = {
    **ALIASES,
    **dict.fromkeys((*templates.CONSTANT_TYPES, "constant", "integral_constant"), _constant),
    **dict.fromkeys(("is_same_v", "is_same", "same_as", "is_any_of"), _is_any_of),
    **dict.fromkeys(_PREDICATES, once_known(_is_of_a_kind)),
    **dict.fromkeys(("is_integral", "is_integral_v"), once_known(_is_of_a_kind)),
    **dict.fromkeys(("is_floating_point", "is_floating_point_v"), once_known(_is_of_a_kind)),
    **dict.fromkeys(("is_constant", "is_constant_v"), once_known(_is_constant)),
    **dict.fromkeys(("conjunction", "disjunction", "negation"), _connective),
    **dict.fromkeys(("conjunction_v", "disjunction_v", "negation_v"), _connective),
    "is_detected": once_known(_is_detected),
    **dict.fromkeys(("convertible_to", "is_convertible_v"), once_known(_is_convertible)),
    "static_cast": _static_cast,
    "numeric_traits": _numeric_traits,
    "vector_traits": once_known(_vector_traits),
    "ext_vector_t": _vector,
}
