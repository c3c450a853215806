"""Type traits, integral constants and casts, from CK and from the standard library."""

from dataclasses import replace

from cktile_engine.cpp.ck.invocation import Handler, Use, typed
from cktile_engine.cpp.evaluation import arithmetic, templates
from cktile_engine.cpp.evaluation.arithmetic import BOOL, Int, Scalar
from cktile_engine.cpp.evaluation.errors import SubstitutionFailure
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.values import VOID, Lazy, Members, Value
from cktile_engine.cpp.syntax.tree import Name
from cktile_engine.cpp.text.errors import Unsupported


def _static_cast(use: Use) -> Value:
    def run(call: Use) -> Value:
        (operand,) = call.exactly(1)
        kind = use.evaluator.known(use.exactly(1)[0], Wanted.TYPE)
        return use.evaluator.cast(kind, operand, call.span)

    return use.given(()).method(run)


def itself(use: Use) -> Value:
    return use.evaluator.force(use.exactly(1)[0])


def _conditional(use: Use) -> Value:
    condition, then, otherwise = use.exactly(3)
    return use.evaluator.force(then if use.evaluator.holds(*condition) else otherwise)


def _constant(use: Use) -> Value:
    operand = use.exactly(2 if use.name.text == "integral_constant" else 1)[-1]
    value = use.evaluator.force(operand)
    if not isinstance(value, Int):
        return value
    is_bool = use.name.text == "bool_constant"
    return replace(arithmetic.convert(value, BOOL) if is_bool else value, is_constant=True)


def _is_any_of(use: Use) -> Value:
    stream = use.evaluator.stream
    if stream.texts[slice(*use.name.code)].count("const") > sum(
        stream.texts[slice(*node.code)].count("const")
        for node, _ in use.arguments
        if isinstance(node, Name) and node.text.startswith(("remove_c", "decay"))
    ):
        raise Unsupported("a comparison of const types", use.span)
    first, *others = (
        use.arguments if use.arguments[2:] and "any" in use.name.text else use.exactly(2)
    )
    return arithmetic.truth(any(templates.same(use.evaluator, first, other) for other in others))


def _enable_if(use: Use) -> Value:
    condition, *result = use.arguments if len(use.arguments) == 1 else use.exactly(2)
    if not use.evaluator.holds(*condition):
        raise SubstitutionFailure(use.evaluator.stream.written(use.name.code)[:80], use.span)
    return use.evaluator.force(result[0]) if result else VOID


def _void(use: Use) -> Value:
    if not all(use.evaluator.exists(argument) for argument in use.arguments):
        raise SubstitutionFailure(use.evaluator.stream.written(use.name.code)[:80], use.span)
    return VOID


def _connective(use: Use) -> Value:
    truths = (use.evaluator.holds(*argument) for argument in use.arguments)
    if use.name.text.startswith("negation"):
        return arithmetic.truth(not any(truths))
    return arithmetic.truth(all(truths) if use.name.text.startswith("con") else any(truths))


def _data_type(use: Use, argument: Lazy) -> Scalar:
    return use.evaluator.expect(argument, Wanted.TYPE, Scalar, "a data type such as fp16")


def _numeric_traits(use: Use) -> Value:
    packed = _data_type(use, use.exactly(1)[0]).packed
    return Members("numeric_traits", {"PackedSize": Int(packed)}.get)


def vector_of(element: Scalar, length: int) -> Scalar:
    # Clang pads a vector to a power of two.
    return Scalar(f"{element.name}x{length}", element.size << max(length - 1, 0).bit_length())


def _vector(use: Use) -> Value:
    element, length = use.exactly(2)
    return vector_of(_data_type(use, element), use.evaluator.number(length).value)


TEMPLATES: dict[str, Handler] = {
    **dict.fromkeys(("number", "Number", "long_number", "bool_constant"), _constant),
    **dict.fromkeys(("constant", "integral_constant"), _constant),
    **typed("remove_cvref", itself),
    **typed("remove_cv", itself),
    **typed("remove_const", itself),
    **typed("remove_reference", itself),
    **typed("decay", itself),
    **typed("conditional", _conditional),
    **typed("enable_if", _enable_if),
    **dict.fromkeys(("is_same_v", "is_same", "same_as", "is_any_of"), _is_any_of),
    **dict.fromkeys(("conjunction", "disjunction", "negation"), _connective),
    **dict.fromkeys(("conjunction_v", "disjunction_v", "negation_v"), _connective),
    "static_cast": _static_cast,
    "void_t": _void,
    "numeric_traits": _numeric_traits,
    "ext_vector_t": _vector,
}
