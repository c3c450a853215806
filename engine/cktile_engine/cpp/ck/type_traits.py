"""Type traits, integral constants and casts, from CK and from the standard library."""

from dataclasses import replace

from cktile_engine.cpp.ck.calls import Handler, LibraryCall, type_trait
from cktile_engine.cpp.evaluation import arithmetic, templates
from cktile_engine.cpp.evaluation.arithmetic import BOOL, Int, Scalar
from cktile_engine.cpp.evaluation.errors import SubstitutionFailure
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.values import VOID, Lazy, LibraryType, Value
from cktile_engine.cpp.syntax.tree import Name
from cktile_engine.cpp.text.errors import Unsupported


def _static_cast(call: LibraryCall) -> Value:
    def run(inner: LibraryCall) -> Value:
        (operand,) = inner.exactly(1)
        kind = call.evaluator.resolve(call.exactly(1)[0], Wanted.TYPE)
        return call.evaluator.cast(kind, operand, inner.span)

    return call.with_arguments(()).method(run)


def itself(call: LibraryCall) -> Value:
    return call.evaluator.force(call.exactly(1)[0])


def _conditional(call: LibraryCall) -> Value:
    condition, then, otherwise = call.exactly(3)
    return call.evaluator.force(then if call.evaluator.holds(*condition) else otherwise)


def _constant(call: LibraryCall) -> Value:
    operand = call.exactly(2 if call.name.text == "integral_constant" else 1)[-1]
    value = call.evaluator.force(operand)
    if not isinstance(value, Int):
        return value
    is_bool = call.name.text == "bool_constant"
    return replace(arithmetic.convert(value, BOOL) if is_bool else value, is_constant=True)


def _is_any_of(call: LibraryCall) -> Value:
    stream = call.evaluator.stream
    if stream.texts[slice(*call.name.code)].count("const") > sum(
        stream.texts[slice(*node.code)].count("const")
        for node, _ in call.arguments
        if isinstance(node, Name) and node.text.startswith(("remove_c", "decay"))
    ):
        raise Unsupported("a comparison of const types", call.span)
    first, *others = (
        call.arguments if call.arguments[2:] and "any" in call.name.text else call.exactly(2)
    )
    return arithmetic.truth(any(templates.same(call.evaluator, first, other) for other in others))


def _enable_if(call: LibraryCall) -> Value:
    condition, *result = call.arguments if len(call.arguments) == 1 else call.exactly(2)
    if not call.evaluator.holds(*condition):
        raise SubstitutionFailure(call.evaluator.stream.written(call.name.code)[:80], call.span)
    return call.evaluator.force(result[0]) if result else VOID


def _void(call: LibraryCall) -> Value:
    if not all(call.evaluator.exists(argument) for argument in call.arguments):
        raise SubstitutionFailure(call.evaluator.stream.written(call.name.code)[:80], call.span)
    return VOID


def _connective(call: LibraryCall) -> Value:
    truths = (call.evaluator.holds(*argument) for argument in call.arguments)
    if call.name.text.startswith("negation"):
        return arithmetic.truth(not any(truths))
    return arithmetic.truth(all(truths) if call.name.text.startswith("con") else any(truths))


def _data_type(call: LibraryCall, argument: Lazy) -> Scalar:
    return call.evaluator.expect(argument, Wanted.TYPE, Scalar, "a data type such as fp16")


def _numeric_traits(call: LibraryCall) -> Value:
    packed = _data_type(call, call.exactly(1)[0]).packed
    return LibraryType("numeric_traits", {"PackedSize": Int(packed)}.get)


def vector_of(element: Scalar, length: int) -> Scalar:
    # Clang pads a vector to a power of two.
    return Scalar(f"{element.name}x{length}", element.size << max(length - 1, 0).bit_length())


def _vector(call: LibraryCall) -> Value:
    element, length = call.exactly(2)
    return vector_of(_data_type(call, element), call.evaluator.number(length).value)


TEMPLATES: dict[str, Handler] = {
    **dict.fromkeys(("number", "Number", "long_number", "bool_constant"), _constant),
    **dict.fromkeys(("constant", "integral_constant"), _constant),
    **type_trait("remove_cvref", itself),
    **type_trait("remove_cv", itself),
    **type_trait("remove_const", itself),
    **type_trait("remove_reference", itself),
    **type_trait("decay", itself),
    **type_trait("conditional", _conditional),
    **type_trait("enable_if", _enable_if),
    **dict.fromkeys(("is_same_v", "is_same", "same_as", "is_any_of"), _is_any_of),
    **dict.fromkeys(("conjunction", "disjunction", "negation"), _connective),
    **dict.fromkeys(("conjunction_v", "disjunction_v", "negation_v"), _connective),
    "static_cast": _static_cast,
    "void_t": _void,
    "numeric_traits": _numeric_traits,
    "ext_vector_t": _vector,
}
