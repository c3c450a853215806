"""The C++ forms that give a tensor descriptor: a naive one, and chains of transforms on it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from cktile_engine.cpp.ck import containers
from cktile_engine.cpp.ck.calls import LibraryCall
from cktile_engine.cpp.evaluation.arithmetic import LONG, Int, constant
from cktile_engine.cpp.evaluation.errors import gather
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.values import Lazy, Seq, Tup, Value
from cktile_engine.findings import InputError
from cktile_engine.tile import descriptor, transforms
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.transforms import Transform

T = TypeVar("T")
_ArgumentReader = Callable[[LibraryCall, Lazy], Any]


def _number(call: LibraryCall, argument: Lazy) -> int:
    return call.evaluator.number(argument).value


def _each(kind: type[T], wanted: Wanted, call: LibraryCall, argument: Lazy) -> list[T]:
    whole = containers.container(call, argument)
    given = (Int(item) if isinstance(item, int) else item for item in whole.items)
    items = gather(partial(call.evaluator.substitute, item, wanted) for item in given)
    if strangers := [item for item in items if not isinstance(item, kind)]:
        raise call.evaluator.mismatch(argument, "a tuple of other things", strangers[0])
    return [item for item in items if isinstance(item, kind)]


def _numbers(call: LibraryCall, argument: Lazy) -> list[int]:
    return [number.value for number in _each(Int, Wanted.NUMBER, call, argument)]


def _dims(call: LibraryCall, argument: Lazy) -> list[tuple[int, ...]]:
    return [sequence.items for sequence in _each(Seq, Wanted.SEQUENCE, call, argument)]


def _transforms(call: LibraryCall, argument: Lazy) -> list[Transform]:
    return _each(Transform, Wanted.TYPE, call, argument)  # type: ignore[type-abstract]


def _descriptor(call: LibraryCall, argument: Lazy) -> TensorDescriptor:
    return call.evaluator.expect(argument, Wanted.TYPE, TensorDescriptor, "a descriptor")


def _handler(
    make: Callable[..., Value], *readers: _ArgumentReader, optional: int = 0
) -> Callable[[LibraryCall], Value]:
    def run(call: LibraryCall) -> Value:
        if not len(readers) - optional <= len(call.arguments) <= len(readers):
            call.exactly(len(readers))
        call.record()
        pairs = zip(readers, call.arguments, strict=False)
        arguments = gather(partial(read, call, argument) for read, argument in pairs)
        try:
            if make is descriptor.transform_tensor_descriptor:
                made, doubts = descriptor.transform_and_check(*arguments)
                call.evaluator.trace.findings += (replace(each, span=call.span) for each in doubts)
                return made
            return make(*arguments)
        except InputError as refusal:
            raise call.refusal(refusal) from None

    return run


def member(owner: TensorDescriptor, call: LibraryCall) -> Value | None:
    def length(dim: int) -> Int:
        if not 0 <= dim < len(owner.lengths):
            raise InputError(f"the descriptor has no dim {dim}")
        return constant(owner.lengths[dim])

    match call.name.text:
        case "get_lengths":
            return Tup(tuple(map(length, range(len(owner.lengths)))))
        case "get_length":
            return call.method(_handler(length, _number))
        case "get_num_of_dimension":
            return Int(len(owner.lengths))
        case "get_element_space_size":
            return Int(owner.element_space_size, LONG)
        case "calculate_offset":
            return call.method(_handler(lambda at: Int(int(owner.calculate_offset(at))), _numbers))
    return None


# Each of these has CK's name in `tile.descriptor`. With it stand the readers of its arguments, and
# how many of those are optional.
_SIGNATURES: dict[str, tuple[list[_ArgumentReader], int]] = {
    "make_naive_tensor_descriptor": ([_numbers, _numbers, _number, _number], 2),
    "make_naive_tensor_descriptor_packed": ([_numbers, _number], 1),
    "make_naive_tensor_descriptor_with_offset": ([_numbers, _numbers, *[_number] * 3], 2),
    "make_naive_tensor_descriptor_packed_with_offset": ([_numbers, _number, _number], 1),
    "make_naive_tensor_descriptor_aligned": ([_numbers, _number], 0),
    "transform_tensor_descriptor": ([_descriptor, _transforms, _dims, _dims], 0),
}
DESCRIPTORS = {
    name: _handler(getattr(descriptor, name), *readers, optional=optional)
    for name, (readers, optional) in _SIGNATURES.items()
}
FUNCTIONS = {
    **DESCRIPTORS,
    "make_pass_through_transform": _handler(transforms.PassThrough, _number),
    "make_pad_transform": _handler(transforms.Pad, _number, _number, _number),
    "make_right_pad_transform": _handler(transforms.RightPad, _number, _number),
    "make_left_pad_transform": _handler(partial(transforms.Pad, right=0), _number, _number),
    "make_insert_transform": _handler(lambda length: transforms.Replicate([length]), _number),
    "make_offset_transform": _handler(transforms.offset, _number, _number),
    "make_unmerge_transform": _handler(transforms.Unmerge, _numbers),
    "make_embed_transform": _handler(transforms.Embed, _numbers, _numbers),
    "make_xor_transform": _handler(transforms.Xor, _numbers),
    "make_freeze_transform": _handler(transforms.Freeze, _number),
    "make_slice_transform": _handler(transforms.Slice, _number, _number, _number),
    "make_replicate_transform": _handler(transforms.Replicate, _numbers),
    **{
        f"make_merge_transform{variant}": _handler(transforms.Merge, _numbers)
        for variant in ("", "_v2_magic_division", "_v3_division_mod")
    },
}
