"""The table of everything that the reader knows by name. A new template or function goes here."""

import re
from dataclasses import replace

from cktile_engine.cpp.ck import (
    containers,
    integer_math,
    tensor_descriptor,
    tile_distribution,
    type_traits,
    warp_gemm,
)
from cktile_engine.cpp.ck.invocation import Handler, Use
from cktile_engine.cpp.evaluation.arithmetic import BOOL, SCALARS, Int
from cktile_engine.cpp.evaluation.evaluator import Evaluator, Library
from cktile_engine.cpp.evaluation.open_names import LAYOUT_TAGS, normal_name
from cktile_engine.cpp.evaluation.values import (
    LIBRARY_NAMESPACE,
    LIBRARY_NAMESPACE_NAMES,
    VOID,
    Frame,
    Lazy,
    Members,
    Native,
    Seq,
    Tag,
    Tup,
    Value,
    open_name,
)
from cktile_engine.cpp.syntax.tree import Name
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.encoding import Encoding

_TAKE_TEMPLATE_ARGUMENTS = ("get", "next_power_of_two", "make_static_distributed_tensor")
_VECTOR = re.compile(r"([a-z]+\d+)x(\d{1,2})_t")


def _layouts(name: str) -> Value | None:
    return Members(name, Tag) if name in ("gemm", "convolution") else None


_CONSTANTS: dict[str, Value] = {
    "true_type": Int(1, BOOL, is_constant=True),
    "false_type": Int(0, BOOL, is_constant=True),
    "void": VOID,
    **{name: Tag(name) for name in LAYOUT_TAGS},
    **dict.fromkeys(LIBRARY_NAMESPACE_NAMES, LIBRARY_NAMESPACE),
    "tensor_layout": Members("tensor_layout", _layouts),
    **SCALARS,
    "tile_distribution_pattern": Members("tile_distribution_pattern", Tag),
    "WGAttrNumAccessEnum": Members(
        "WGAttrNumAccessEnum", {"Single": Int(1), "Double": Int(2), "Quad": Int(4)}.get
    ),
}
TEMPLATES: dict[str, Handler] = {
    **tile_distribution.TEMPLATES,
    **containers.TEMPLATES,
    **type_traits.TEMPLATES,
    **dict.fromkeys(("WarpGemmDispatcher", "WarpGemmMfmaDispatcher"), warp_gemm.dispatched),
    "tile_distribution_encoding_pattern_2d": tile_distribution.pattern,
    "TileDistributionEncodingPattern2D": tile_distribution.pattern,
    "static_distributed_tensor": tile_distribution.distributed_tensor,
}
_FUNCTIONS: dict[str, Handler] = {
    **tile_distribution.FUNCTIONS,
    **tensor_descriptor.FUNCTIONS,
    **containers.FUNCTIONS,
    **integer_math.FUNCTIONS,
    "decltype": type_traits.itself,
    "make_static_tile_distribution": type_traits.itself,
    "make_static_distributed_tensor": tile_distribution.distributed_tensor,
}
NAMES = (*TEMPLATES, *_FUNCTIONS)
_RESERVED = {"sequence", "tuple", "number", "make_tuple", "make_static_tile_distribution"}.union(
    tile_distribution.TEMPLATES, tile_distribution.FUNCTIONS, tensor_descriptor.FUNCTIONS
)


def _look_up(evaluator: Evaluator, name: Name, frame: Frame) -> Value | None:
    text = name.text
    if name.arguments is None and text in _CONSTANTS:
        return _CONSTANTS[text]
    use = Use(evaluator, name, (), evaluator.span(name))
    if text in _FUNCTIONS:
        return Native(lambda given, span: _call(use.given((), span), given, frame))
    if text.startswith("WarpGemm") or (name.arguments is not None and text in TEMPLATES):
        use = use.given(evaluator.spread(name.arguments, frame))
        return TEMPLATES.get(text, warp_gemm.named)(use)
    if text in ("warpSize", "__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__"):
        return Int(evaluator.program.target.wave_size)
    if (match := _VECTOR.fullmatch(text)) and (element := SCALARS.get(f"{match[1]}_t")):
        return type_traits.vector_of(element, int(match[2]))
    return containers.operator_object(text, use)


def _call(use: Use, given: tuple[Lazy, ...], frame: Frame) -> Value:
    evaluator, name = use.evaluator, use.name
    if name.text in _TAKE_TEMPLATE_ARGUMENTS:
        given = evaluator.spread(name.arguments, frame) + given
    if (result := _FUNCTIONS[name.text](use.given(given))) is not None:
        return result
    return open_name(normal_name(evaluator.stream.source[slice(*use.span)]), use.span)


def _member(evaluator: Evaluator, owner: Value, name: Name, frame: Frame) -> Value | None:
    """A member of one of the library's types."""
    use = Use(evaluator, name, (), evaluator.span(name))
    match owner:
        case Members():
            found = owner.find(name.text)
            if isinstance(found, Encoding) and name.text in tile_distribution.PATTERN_CALLS:
                return tile_distribution.from_pattern(use, found)
            return found
        case Int() if name.text in ("value", "type"):
            return replace(owner, is_constant=name.text == "type")
        case Seq() | Tup():
            explicit = evaluator.spread(name.arguments, frame)
            return containers.member(owner, use.given(explicit))
        case Encoding():
            return tile_distribution.member(owner, name.text)
        case TensorDescriptor():
            return tensor_descriptor.member(owner, use)
    return None


LIBRARY = Library(_look_up, _member, warp_gemm.refuse_unknown, _RESERVED)
