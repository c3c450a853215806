"""CK's `tensor_descriptor`: a chain of transforms from a tensor index to an offset in memory.

CK learns that a dim is contiguous from a promise about the naive descriptor's last dim, never from
the strides. So a column-major matrix is described as it is stored, and then turned round:

>>> stored = make_naive_tensor_descriptor([3, 8], [8, 1], 4, 1)
>>> matrix = transpose_tensor_descriptor(stored, [1, 0])
>>> matrix.lengths, int(matrix.calculate_offset([5, 2])), matrix.guarantees[0]
((8, 3), 21, Guarantee(length=4, stride=1))
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cktile_engine.findings import InputError
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.transforms import (
    UNKNOWN,
    Embed,
    Guarantee,
    PassThrough,
    Transform,
    Unmerge,
)


class Link(NamedTuple):
    """A transform, with the dims it takes before its step and the dims it makes after it."""

    transform: Transform
    lower: Sequence[int]
    upper: Sequence[int]


@dataclass(frozen=True)
class TensorDescriptor:
    lengths: tuple[int, ...]
    guarantees: tuple[Guarantee, ...]
    element_space_size: int
    steps: tuple[tuple[Link, ...], ...]  # the first starts from the offset

    def calculate_offset(self, index: ArrayLike) -> Ints:
        """The offsets of indices given as `[...][dim]`."""
        indices = list(np.moveaxis(np.asarray(index, np.int64), -1, 0))
        if len(indices) != len(self.lengths):
            raise InputError(f"an index needs {len(self.lengths)} numbers, not {len(indices)}")
        for step in reversed(self.steps):
            below: dict[int, Ints] = {}
            for transform, lower, upper in step:
                lowered = transform.lower_index([indices[dim] for dim in upper])
                below.update(zip(lower, lowered, strict=True))
            indices = [below[dim] for dim in range(len(below))]
        return np.asarray(indices[0])


def make_naive_tensor_descriptor(
    lengths: Sequence[int],
    strides: Sequence[int],
    guaranteed_vector_length: int = UNKNOWN,
    guaranteed_vector_stride: int = UNKNOWN,
) -> TensorDescriptor:
    """Both guarantees describe the last dim, and CK believes them whatever the strides are."""
    if len(lengths) != len(strides):
        raise InputError(f"{len(lengths)} lengths need as many strides, not {len(strides)}")
    size = 1 + sum((length - 1) * stride for length, stride in zip(lengths, strides, strict=True))
    last = Guarantee(guaranteed_vector_length, guaranteed_vector_stride)
    return _over_memory(Embed(tuple(lengths), tuple(strides)), size, last)


def make_naive_tensor_descriptor_packed(
    lengths: Sequence[int], guaranteed_vector_length: int = UNKNOWN, *, static: bool = True
) -> TensorDescriptor:
    """As in CK of November 2025, where run-time lengths lose the guaranteed vector length."""
    vector_length = max(guaranteed_vector_length, lengths[-1]) if static else UNKNOWN
    return _over_memory(Unmerge(tuple(lengths), static), prod(lengths), Guarantee(vector_length, 1))


def transform_tensor_descriptor(
    descriptor: TensorDescriptor,
    transforms: Sequence[Transform],
    lower_dims: Sequence[Sequence[int]],
    upper_dims: Sequence[Sequence[int]],
) -> TensorDescriptor:
    step = tuple(map(Link, transforms, map(tuple, lower_dims), map(tuple, upper_dims)))
    _require_each_once([dim for link in step for dim in link.lower], len(descriptor.lengths))
    made = [dim for link in step for dim in link.upper]
    _require_each_once(made, len(made))
    lengths: dict[int, int] = {}
    guarantees: dict[int, Guarantee] = {}
    for transform, lower, upper in step:
        lengths.update(zip(upper, transform.upper_lengths, strict=True))
        passed_on = transform.upper_guarantees([descriptor.guarantees[dim] for dim in lower])
        guarantees.update(zip(upper, passed_on, strict=True))
    return TensorDescriptor(
        tuple(lengths[dim] for dim in range(len(made))),
        tuple(guarantees[dim] for dim in range(len(made))),
        descriptor.element_space_size,
        (*descriptor.steps, step),
    )


def transpose_tensor_descriptor(
    descriptor: TensorDescriptor, new_places: Sequence[int]
) -> TensorDescriptor:
    """Dim i becomes dim `new_places[i]` and keeps its guarantee."""
    return transform_tensor_descriptor(
        descriptor,
        [PassThrough(length) for length in descriptor.lengths],
        [[dim] for dim in range(len(descriptor.lengths))],
        [[place] for place in new_places],
    )


def _over_memory(transform: Transform, size: int, last: Guarantee) -> TensorDescriptor:
    lengths = transform.upper_lengths
    link = Link(transform, (0,), tuple(range(len(lengths))))
    return TensorDescriptor(lengths, (*[Guarantee()] * (len(lengths) - 1), last), size, ((link,),))


def _require_each_once(dims: list[int], total: int) -> None:
    if sorted(dims) != list(range(total)):
        raise InputError(f"a step must name each of {total} dims once, but names {dims}")
