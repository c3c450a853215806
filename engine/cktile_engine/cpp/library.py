"""The parts of CK and the standard library that layouts are written with."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from cktile_engine.cpp import arithmetic, catalogued, containers, descriptors, encodings, maths
from cktile_engine.cpp.parameters import LAYOUT_TAGS, Wanted, normal_name
from cktile_engine.cpp.scopes import Frame, Lazy
from cktile_engine.cpp.syntax.tree import Name
from cktile_engine.cpp.text.errors import (
    NoMember,
    SubstitutionFailure,
    Undecided,
    Undetectable,
    Unsupported,
)
from cktile_engine.cpp.uses import Handler, Use, typed
from cktile_engine.cpp.values import (
    BOOL,
    SCALARS,
    Int,
    Members,
    Native,
    Open,
    Scalar,
    Scope,
    Tag,
    Value,
    describe,
    open_name,
)
from cktile_engine.findings import Span
from cktile_engine.tile.encoding import Encoding

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator


NAMESPACE = "namespace"
NAMESPACES = ("ck_tile", "std", "detail", "impl")
_TAKE_TEMPLATE_ARGUMENTS = ("get", "next_power_of_two", "make_static_distributed_tensor")
_VECTOR = re.compile(r"([a-z]+\d+)x(\d{1,2})_t")


def _layouts(name: str) -> Value | None:
    return Members(name, Tag) if name in ("gemm", "convolution") else None


_CONSTANTS: dict[str, Value] = {
    "true_type": Int(1, BOOL, is_constant=True),
    "false_type": Int(0, BOOL, is_constant=True),
    "void": Tag("void"),
    **{name: Tag(name) for name in LAYOUT_TAGS},
    **dict.fromkeys(NAMESPACES, Members(NAMESPACE, lambda member: None)),
    "tensor_layout": Members("tensor_layout", _layouts),
    **SCALARS,
    **catalogued.ENUMS,
}


def look_up(evaluator: Evaluator, name: Name, frame: Frame) -> Value | None:
    text = name.text
    if name.arguments is None and text in _CONSTANTS:
        return _CONSTANTS[text]
    use = Use(evaluator, name, (), evaluator.span(name))
    if text in _FUNCTIONS:
        return Native(lambda given, span: _call(use.given((), span), given, frame))
    if text.startswith("WarpGemm") or (name.arguments is not None and text in TEMPLATES):
        use = use.given(evaluator.spread(name.arguments, frame))
        return TEMPLATES.get(text, catalogued.warp_gemm)(use)
    if text in ("warpSize", "__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__"):
        return Int(evaluator.program.target.wave_size)
    if (match := _VECTOR.fullmatch(text)) and (element := SCALARS.get(f"{match[1]}_t")):
        return _vector_of(element, int(match[2]))
    return containers.operator_object(text, use)


def _call(use: Use, given: tuple[Lazy, ...], frame: Frame) -> Value:
    evaluator, name = use.evaluator, use.name
    if name.text in _TAKE_TEMPLATE_ARGUMENTS:
        given = evaluator.spread(name.arguments, frame) + given
    if (result := _FUNCTIONS[name.text](use.given(given))) is not None:
        return result
    return open_name(normal_name(evaluator.stream.source[slice(*use.span)]), use.span)


def cast(evaluator: Evaluator, kind: Value, argument: Lazy, span: Span) -> Int:
    if isinstance(kind, Scope) and kind.frame.block.is_enum:
        return evaluator.number(argument)
    if not (isinstance(kind, Scalar) and kind.is_integer):
        raise Unsupported(f"a conversion to {describe(kind)}", span)
    return arithmetic.convert(evaluator.number(argument), kind)


def _static_cast(use: Use) -> Value:
    def run(arguments: tuple[Lazy, ...], span: Span) -> Value:
        (operand,) = Use(use.evaluator, use.name, arguments, span).exactly(1)
        return cast(
            use.evaluator, use.evaluator.known(use.exactly(1)[0], Wanted.TYPE), operand, span
        )

    return Native(run)


def _itself(use: Use) -> Value:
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
    return arithmetic.truth(any(use.evaluator.same(first, other) for other in others))


def _enable_if(use: Use) -> Value:
    condition, *result = use.arguments if len(use.arguments) == 1 else use.exactly(2)
    if not use.evaluator.holds(*condition):
        raise SubstitutionFailure(use.evaluator.stream.written(use.name.code)[:80], use.span)
    return use.evaluator.force(result[0]) if result else _CONSTANTS["void"]


def exists(evaluator: Evaluator, argument: Lazy) -> bool:
    value = None
    with suppress(NoMember, SubstitutionFailure):
        value = evaluator.force(argument)
    if isinstance(value, Open) and not value.is_absent:
        if not evaluator.parameters.is_given(value):
            raise Undetectable(f"whether {value.name} exists", value.span)
        value = evaluator.settled(value, Wanted.TYPE)
    return value is not None and not isinstance(value, Open)


def _void(use: Use) -> Value:
    if not all(exists(use.evaluator, argument) for argument in use.arguments):
        raise SubstitutionFailure(use.evaluator.stream.written(use.name.code)[:80], use.span)
    return _CONSTANTS["void"]


def _connective(use: Use) -> Value:
    truths = (use.evaluator.holds(*argument) for argument in use.arguments)
    if use.name.text.startswith("negation"):
        return arithmetic.truth(not any(truths))
    return arithmetic.truth(all(truths) if use.name.text.startswith("con") else any(truths))


def _data_type(use: Use, argument: Lazy) -> Scalar:
    kind = use.evaluator.known(argument, Wanted.TYPE)
    if not isinstance(kind, Scalar):
        raise use.evaluator.mismatch(argument, "a data type such as fp16", kind)
    return kind


def _numeric_traits(use: Use) -> Value:
    packed = _data_type(use, use.exactly(1)[0]).packed
    return Members("numeric_traits", {"PackedSize": Int(packed)}.get)


def _vector_of(element: Scalar, length: int) -> Scalar:
    # Clang pads a vector to a power of two.
    return Scalar(f"{element.name}x{length}", element.size << max(length - 1, 0).bit_length())


def _vector(use: Use) -> Value:
    element, length = use.exactly(2)
    return _vector_of(_data_type(use, element), use.evaluator.number(length).value)


def _tensor(use: Use) -> Value | None:
    """A distributed tensor is known if its distribution is; otherwise its members are asked for."""
    with suppress(Undecided):
        if len(use.arguments) == 2:
            dtype, distribution = map(use.evaluator.force, use.arguments)
            if isinstance(distribution, Encoding):
                return catalogued.tensor(distribution, dtype)
    return None


TEMPLATES: dict[str, Handler] = {
    **encodings.TEMPLATES,
    **containers.TEMPLATES,
    **dict.fromkeys(("number", "Number", "long_number", "bool_constant"), _constant),
    **dict.fromkeys(("constant", "integral_constant"), _constant),
    **typed("remove_cvref", _itself),
    **typed("remove_cv", _itself),
    **typed("remove_const", _itself),
    **typed("remove_reference", _itself),
    **typed("decay", _itself),
    **typed("conditional", _conditional),
    **typed("enable_if", _enable_if),
    **dict.fromkeys(("is_same_v", "is_same", "same_as", "is_any_of"), _is_any_of),
    **dict.fromkeys(("WarpGemmDispatcher", "WarpGemmMfmaDispatcher"), catalogued.dispatched),
    "tile_distribution_encoding_pattern_2d": catalogued.pattern,
    "TileDistributionEncodingPattern2D": catalogued.pattern,
    "static_distributed_tensor": _tensor,
    "static_cast": _static_cast,
    **{
        name + suffix: _connective
        for name in ("conjunction", "disjunction", "negation")
        for suffix in ("", "_v")
    },
    "void_t": _void,
    "numeric_traits": _numeric_traits,
    "ext_vector_t": _vector,
}
_FUNCTIONS: dict[str, Handler] = {
    **encodings.FUNCTIONS,
    **descriptors.FUNCTIONS,
    **containers.FUNCTIONS,
    **maths.FUNCTIONS,
    "decltype": _itself,
    "make_static_tile_distribution": _itself,
    "make_static_distributed_tensor": _tensor,
}
NAMES = (*TEMPLATES, *_FUNCTIONS)
CORE = {*encodings.TEMPLATES, *encodings.FUNCTIONS, *descriptors.FUNCTIONS}
CORE |= {"sequence", "tuple", "number", "make_tuple", "make_static_tile_distribution"}
