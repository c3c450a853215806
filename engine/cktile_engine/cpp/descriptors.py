"""The C++ forms that give a tensor descriptor: a naive one, and chains of transforms on it."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from cktile_engine.cpp.errors import CppError
from cktile_engine.cpp.parameters import Wanted
from cktile_engine.cpp.scopes import Lazy
from cktile_engine.cpp.uses import Use
from cktile_engine.cpp.values import Int, Seq, Tup, Value
from cktile_engine.findings import FindingWarning, InputError
from cktile_engine.tile import descriptor, transforms
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.transforms import Transform

T = TypeVar("T")
_Reader = Callable[[Use, Lazy], Any]


def _number(use: Use, argument: Lazy) -> int:
    return use.evaluator.number(argument).value


def _each(kind: type[T], wanted: Wanted, use: Use, argument: Lazy) -> list[T]:
    evaluator = use.evaluator
    whole = evaluator.known(argument, Wanted.SEQUENCE)
    if not isinstance(whole, Tup | Seq):
        raise evaluator.mismatch(argument, "a tuple", whole)
    given = (Int(item) if isinstance(item, int) else item for item in whole.items)
    items = evaluator.every(partial(evaluator.settled, item, wanted) for item in given)
    if strangers := [item for item in items if not isinstance(item, kind)]:
        raise evaluator.mismatch(argument, "a tuple of other things", strangers[0])
    return [item for item in items if isinstance(item, kind)]


def _numbers(use: Use, argument: Lazy) -> list[int]:
    return [number.value for number in _each(Int, Wanted.NUMBER, use, argument)]


def _dims(use: Use, argument: Lazy) -> list[tuple[int, ...]]:
    return [sequence.items for sequence in _each(Seq, Wanted.SEQUENCE, use, argument)]


def _transforms(use: Use, argument: Lazy) -> list[Transform]:
    return _each(Transform, Wanted.TYPE, use, argument)  # type: ignore[type-abstract]


def _descriptor(use: Use, argument: Lazy) -> TensorDescriptor:
    value = use.evaluator.known(argument, Wanted.TYPE)
    if not isinstance(value, TensorDescriptor):
        raise use.evaluator.mismatch(argument, "a descriptor", value)
    return value


def _calling(
    make: Callable[..., Value], *readers: _Reader, optional: int = 0
) -> Callable[[Use], Value]:
    def run(use: Use) -> Value:
        if not len(readers) - optional <= len(use.arguments) <= len(readers):
            use.exactly(len(readers))
        use.note_site()
        pairs = zip(readers, use.arguments, strict=False)
        arguments = use.evaluator.every(partial(read, use, argument) for read, argument in pairs)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", FindingWarning)
            try:
                made = make(*arguments)
            except InputError as refusal:
                message = f"{use.name.text} fails: {refusal}"
                raise CppError("cannot-compose", message, use.span) from None
        doubts = (each.message for each in caught if isinstance(each.message, FindingWarning))
        use.evaluator.trace.findings += (replace(each.finding, span=use.span) for each in doubts)
        return made

    return run


SITES = {
    "make_naive_tensor_descriptor": _calling(
        descriptor.make_naive_tensor_descriptor, _numbers, _numbers, _number, _number, optional=2
    ),
    "make_naive_tensor_descriptor_packed": _calling(
        descriptor.make_naive_tensor_descriptor_packed, _numbers, _number, optional=1
    ),
    "transform_tensor_descriptor": _calling(
        descriptor.transform_tensor_descriptor, _descriptor, _transforms, _dims, _dims
    ),
}
FUNCTIONS = {
    **SITES,
    "make_pass_through_transform": _calling(transforms.PassThrough, _number),
    "make_pad_transform": _calling(transforms.Pad, _number, _number, _number),
    "make_right_pad_transform": _calling(transforms.RightPad, _number, _number),
    "make_unmerge_transform": _calling(transforms.Unmerge, _numbers),
    "make_embed_transform": _calling(transforms.Embed, _numbers, _numbers),
    "make_xor_transform": _calling(transforms.Xor, _numbers),
    "make_freeze_transform": _calling(transforms.Freeze, _number),
    "make_slice_transform": _calling(transforms.Slice, _number, _number, _number),
    "make_replicate_transform": _calling(transforms.Replicate, _numbers),
    **{
        f"make_merge_transform{variant}": _calling(transforms.Merge, _numbers)
        for variant in ("", "_v2_magic_division", "_v3_division_mod")
    },
}
