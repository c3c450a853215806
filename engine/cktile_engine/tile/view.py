"""CK's `tensor_view`: a descriptor over a flat numpy array, which it reads and writes in place."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cktile_engine.findings import InputError
from cktile_engine.tile import descriptor as descriptors
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.transforms import UNKNOWN, Transform
from cktile_engine.wording import one_of

Array = NDArray[Any]


class MemoryOperation(StrEnum):
    """What `update` does. CK's default overwrites."""

    SET = "set"
    ATOMIC_ADD = "atomic_add"
    ADD = "add"


@dataclass(frozen=True, eq=False)
class TensorView:
    memory: Array = field(repr=False)
    descriptor: TensorDescriptor
    operation: MemoryOperation = MemoryOperation.SET
    outside: Any = 0  # what a read outside `memory` gives; a write there is dropped

    def __post_init__(self) -> None:
        if not self.memory.flags.c_contiguous:
            raise InputError(
                "the memory must be one contiguous array; strides go in the descriptor"
            )
        if self.memory.size < self.descriptor.element_space_size:
            raise InputError(
                f"the tensor spans {self.descriptor.element_space_size} elements, "
                f"but the memory has {self.memory.size}"
            )

    def read(self, offsets: Ints) -> Array:
        values = self.memory.take(offsets, mode="clip")
        values[~self._holds(offsets)] = self.outside
        return values

    def write(self, offsets: Ints, values: Array, *, add: bool = False) -> None:
        """Write the values in order, so that the last of several writes to one offset wins."""
        held = self._holds(offsets)
        if add:
            np.add.at(self.memory.reshape(-1), offsets[held], values[held])
        else:
            self.memory.put(offsets[held], values[held])

    def _holds(self, offsets: Ints) -> NDArray[np.bool_]:
        return (offsets >= 0) & (offsets < self.memory.size)


def make_tensor_view(
    memory: Array, descriptor: TensorDescriptor, operation: str = "set", outside: Any = 0
) -> TensorView:
    return TensorView(memory, descriptor, one_of(MemoryOperation, operation), outside)


def make_naive_tensor_view(
    memory: Array,
    lengths: Sequence[int],
    strides: Sequence[int],
    guaranteed_vector_length: int = UNKNOWN,
    guaranteed_vector_stride: int = UNKNOWN,
    operation: str = "set",
    outside: Any = 0,
) -> TensorView:
    descriptor = descriptors.make_naive_tensor_descriptor(
        lengths, strides, guaranteed_vector_length, guaranteed_vector_stride
    )
    return make_tensor_view(memory, descriptor, operation, outside)


def make_naive_tensor_view_packed(
    memory: Array,
    lengths: Sequence[int] | None = None,
    guaranteed_vector_length: int = UNKNOWN,
    operation: str = "set",
    outside: Any = 0,
) -> TensorView:
    """A packed view of an array. The lengths default to the array's shape."""
    descriptor = descriptors.make_naive_tensor_descriptor_packed(
        memory.shape if lengths is None else lengths, guaranteed_vector_length
    )
    return make_tensor_view(memory, descriptor, operation, outside)


def transform_tensor_view(
    view: TensorView,
    transforms: Sequence[Transform],
    lower_dims: Sequence[Sequence[int]],
    upper_dims: Sequence[Sequence[int]],
) -> TensorView:
    transformed = descriptors.transform_tensor_descriptor(
        view.descriptor, transforms, lower_dims, upper_dims
    )
    return replace(view, descriptor=transformed)


def pad_tensor_view(
    view: TensorView, tile_lengths: Sequence[int], do_pads: Sequence[bool] | None = None
) -> TensorView:
    padded = descriptors.pad_tensor_descriptor(view.descriptor, tile_lengths, do_pads)
    return replace(view, descriptor=padded)
