"""The table of everything that the reader knows by name. A new template or function goes here."""

import re
from dataclasses import replace
from functools import partial

from cktile_engine.cpp.ck import (
    containers,
    integer_math,
    tensor_descriptor,
    tile_distribution,
    type_traits,
    warp_gemm,
)
from cktile_engine.cpp.ck.calls import Handler, LibraryCall
from cktile_engine.cpp.evaluation import objects
from cktile_engine.cpp.evaluation.arithmetic import BOOL, SCALARS, Int, Wrapper
from cktile_engine.cpp.evaluation.evaluator import Evaluator, Library
from cktile_engine.cpp.evaluation.open_names import LAYOUT_TAGS, Wanted, normal_name
from cktile_engine.cpp.evaluation.values import (
    LIBRARY_NAMESPACE,
    LIBRARY_NAMESPACE_NAMES,
    VOID,
    Frame,
    Known,
    Lazy,
    LibraryType,
    Seq,
    Tag,
    Tup,
    Value,
    open_name,
    qualified,
)
from cktile_engine.cpp.syntax.tree import Name
from cktile_engine.cpp.text.errors import Unsupported
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.encoding import Encoding

_TAKE_TEMPLATE_ARGUMENTS = ("get", "next_power_of_two", "make_static_distributed_tensor", "declval")
_TAKE_A_TYPE = ("min", "max", "clamp", "make_array")
_VECTOR = re.compile(r"([a-z_]+\d+)x(\d{1,2})_t")


def _layouts(name: str) -> Value | None:
    return LibraryType(name, Tag) if name in ("gemm", "convolution") else None


_CONSTANTS: dict[str, Value] = {
    "true_type": Int(1, BOOL, wrapper=Wrapper.STD),
    "false_type": Int(0, BOOL, wrapper=Wrapper.STD),
    "void": VOID,
    **{name: Tag(name) for name in LAYOUT_TAGS},
    **dict.fromkeys(LIBRARY_NAMESPACE_NAMES, LIBRARY_NAMESPACE),
    "tensor_layout": LibraryType("tensor_layout", _layouts),
    **SCALARS,
    "tile_distribution_pattern": LibraryType("tile_distribution_pattern", Tag),
    "WGAttrNumAccessEnum": warp_gemm.ACCESS_COUNTS,
}
TEMPLATES: dict[str, Handler] = {
    **tile_distribution.TEMPLATES,
    **containers.TEMPLATES,
    **type_traits.TEMPLATES,
    **dict.fromkeys(("WarpGemmDispatcher", "WarpGemmMfmaDispatcher"), warp_gemm.dispatched),
    "tile_distribution_encoding_pattern_2d": tile_distribution.pattern,
    "TileDistributionEncodingPattern2D": tile_distribution.pattern,
    **dict.fromkeys(tile_distribution.TRANSPOSING_TRAITS, tile_distribution.transposing_traits),
    "static_distributed_tensor": tile_distribution.distributed_tensor,
}
_FUNCTIONS: dict[str, Handler] = {
    **tile_distribution.FUNCTIONS,
    **tensor_descriptor.FUNCTIONS,
    **containers.FUNCTIONS,
    **integer_math.FUNCTIONS,
    "decltype": type_traits.declared_type,
    "declval": type_traits.declared_value,
    "make_static_tile_distribution": tile_distribution.distribution,
    "make_static_distributed_tensor": tile_distribution.distributed_tensor,
}
NAMES = (*TEMPLATES, *_FUNCTIONS)
_RESERVED = frozenset(
    ("sequence", "tuple", "number", "make_tuple", "make_static_tile_distribution")
).union(tile_distribution.TEMPLATES, tile_distribution.FUNCTIONS, tensor_descriptor.FUNCTIONS)


def _look_up(evaluator: Evaluator, name: Name, frame: Frame) -> Value | None:
    text = name.text
    if name.arguments is None and text in _CONSTANTS:
        return _CONSTANTS[text]
    call = LibraryCall(evaluator, name, (), evaluator.span(name))
    if text in _FUNCTIONS:
        return call.method(partial(_call, frame))
    if text.startswith("WarpGemm") or (name.arguments is not None and text in TEMPLATES):
        call = call.with_arguments(evaluator.expand_packs(name.arguments, frame))
        return TEMPLATES.get(text, warp_gemm.named)(call)
    if text == "array":
        raise Unsupported("an array whose type and size are deduced", call.span)
    if text in ("warpSize", "__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__"):
        return Int(evaluator.program.target.wave_size)
    if (match := _VECTOR.fullmatch(text)) and (element := SCALARS.get(f"{match[1]}_t")):
        return type_traits.vector_of(element, int(match[2]))
    return (
        containers.operator_object(
            call.with_arguments(evaluator.expand_packs(name.arguments, frame))
        )
        if text in containers.OPERATORS
        else None
    )


def _call(frame: Frame, call: LibraryCall) -> Value:
    evaluator, name = call.evaluator, call.name
    if name.text in _TAKE_TEMPLATE_ARGUMENTS:
        call = call.with_arguments(evaluator.expand_packs(name.arguments, frame) + call.arguments)
    elif name.arguments and name.text in _TAKE_A_TYPE:
        kind = evaluator.resolve(Lazy(name.arguments[0], frame), Wanted.TYPE)
        numbers = (
            Known(x.node.code, objects.cast(evaluator, kind, x, call.span)) for x in call.arguments
        )
        call = call.with_arguments(tuple(Lazy(each, frame) for each in numbers))
    elif name.arguments:
        raise Unsupported(f"{name.text} with template arguments", call.span)
    if (result := _FUNCTIONS[name.text](call)) is not None:
        is_reference = name.text in ("min", "max", "clamp") and call.is_std and call.arguments[1:]
        return qualified(result, ["const", "&"] if is_reference else [])
    return open_name(normal_name(evaluator.stream.source[slice(*call.span)]), call.span)


def _member(evaluator: Evaluator, owner: Value, name: Name, frame: Frame) -> Value | None:
    """A member of one of the library's types."""
    call = LibraryCall(evaluator, name, (), evaluator.span(name))
    match owner:
        case LibraryType():
            if name.text == tile_distribution.TRANSPOSED:
                call.record()
            found = owner.find(name.text)
            if isinstance(found, Encoding) and name.text in tile_distribution.PATTERN_CALLS:
                return tile_distribution.from_pattern(call, found)
            return found
        case Int() if name.text == "value":
            return qualified(replace(owner, wrapper=None), ["const"])
        case Int() if name.text == "type":
            is_trait = owner.wrapper is Wrapper.TRAIT
            return replace(owner, wrapper=Wrapper.STD if is_trait else owner.wrapper or Wrapper.CK)
        case Int(is_constant=True) if name.text == "value_type":
            return owner.type
        case Seq() | Tup():
            explicit = evaluator.expand_packs(name.arguments, frame)
            return containers.member(owner, call.with_arguments(explicit))
        case Encoding():
            return tile_distribution.member(owner, call)
        case TensorDescriptor():
            return tensor_descriptor.member(owner, call)
    return None


LIBRARY = Library(
    _look_up, _member, warp_gemm.refuse_unknown, frozenset(type_traits.ALIASES), _RESERVED
)
