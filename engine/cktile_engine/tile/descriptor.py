"""CK's `tensor_descriptor`: a chain of transforms from a tensor index to an offset in memory.

CK learns that a dim is contiguous from a promise about the naive descriptor's last dim, never from
the strides. So a column-major matrix is described as it is stored, and then turned round:

>>> stored = make_naive_tensor_descriptor([3, 8], [8, 1], 4, 1)
>>> matrix = transpose_tensor_descriptor(stored, [1, 0])
>>> matrix.lengths, int(matrix.calculate_offset([5, 2])), matrix.guarantees[0]
((8, 3), 21, Guarantee(length=4, stride=1))
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cktile_engine import limits
from cktile_engine.findings import Finding, InputError, announce, warning
from cktile_engine.tile.digits import Ints, Mask
from cktile_engine.tile.transforms import (
    UNKNOWN,
    Embed,
    Guarantee,
    Merge,
    Pad,
    PassThrough,
    RightPad,
    Transform,
    Unmerge,
    Xor,
    offset,
)


class Link(NamedTuple):
    """A transform, with the dims it takes before its step and the dims it makes after it."""

    transform: Transform
    lower: Sequence[int]
    upper: Sequence[int]


@dataclass(frozen=True)
class TensorDescriptor:
    lengths: tuple[int, ...]
    guarantees: tuple[Guarantee, ...]  # CK's safe vector lengths and strides
    element_space_size: int
    extents: tuple[range, ...] = field(repr=False)  # per dim, the indices that are not padding
    steps: tuple[tuple[Link, ...], ...] = field(repr=False)  # the first starts from the offset

    def calculate_offset(self, index: ArrayLike) -> Ints:
        """The offsets of indices given as `[...][dim]`. An invalid index has one too."""
        return self.locate(index)[0]

    def is_valid(self, index: ArrayLike) -> Mask:
        """False for indices in the padding. As in CK, the index must lie within the lengths."""
        return self.locate(index)[1]

    def steps_at(self, index: Sequence[int]) -> list[int]:
        """How far the offset moves for one step along each dim: the strides, if it is affine."""
        here, dims = self.offset_at(index), range(len(self.lengths))
        return [self.offset_at([index[x] + (x == dim) for x in dims]) - here for dim in dims]

    def offset_at(self, index: Sequence[int]) -> int:
        """`calculate_offset` for one index, without the cost of arrays."""
        return int(self._descend(list(index))[0])

    @property
    def is_affine(self) -> bool:
        return all(link.transform.is_affine for step in self.steps for link in step)

    @property
    def has_padding(self) -> bool:
        return self.has(Pad, RightPad)

    def has(self, *kinds: type[Transform]) -> bool:
        return any(isinstance(link.transform, kinds) for step in self.steps for link in step)

    @property
    def is_plain(self) -> bool:
        """Whether it only reorders and pads, so that all within the extents is real memory."""
        later = (link.transform for step in self.steps[1:] for link in step)
        return all(isinstance(transform, PassThrough | Pad) for transform in later)

    def locate(self, index: ArrayLike) -> tuple[Ints, Mask]:
        """`calculate_offset` and `is_valid` in one pass."""
        index = np.asarray(index, np.int64)
        if index.shape[-1:] != (len(self.lengths),):
            raise InputError(f"an index into this tensor has {len(self.lengths)} numbers")
        offset, visited = self._descend(list(np.moveaxis(index, -1, 0)))
        valid = np.ones((), bool)
        for transform, above in visited:
            valid = valid & transform.is_valid(above)
        shape = index.shape[:-1]
        return np.broadcast_to(offset, shape), np.broadcast_to(valid, shape)

    def _descend(self, indices: list[Any]) -> tuple[Ints, list[tuple[Transform, list[Ints]]]]:
        """Apply the transforms to one index or array per dim.

        Returns the offset and each step's input.
        """
        visited = []
        for step in reversed(self.steps):
            below: dict[int, Ints] = {}
            for transform, lower, upper in step:
                above = [indices[dim] for dim in upper]
                visited.append((transform, above))
                below.update(zip(lower, transform.lower_index(above), strict=True))
            indices = [below[dim] for dim in range(len(below))]
        return indices[0], visited


def make_naive_tensor_descriptor(
    lengths: Sequence[int],
    strides: Sequence[int],
    guaranteed_vector_length: int = UNKNOWN,
    guaranteed_vector_stride: int = UNKNOWN,
) -> TensorDescriptor:
    """A strided descriptor. Both guarantees describe the last dim, and CK does not check them."""
    if len(lengths) != len(strides):
        raise InputError(f"{len(lengths)} lengths need as many strides, not {len(strides)}")
    if min(strides, default=0) < 0:
        raise InputError(f"the strides must not be negative, but are {list(strides)}")
    size = 1 + sum((length - 1) * stride for length, stride in zip(lengths, strides, strict=True))
    last = Guarantee(guaranteed_vector_length, guaranteed_vector_stride)
    return _over_memory(Embed(tuple(lengths), tuple(strides)), size, last)


def make_naive_tensor_descriptor_packed(
    lengths: Sequence[int], guaranteed_vector_length: int = UNKNOWN, *, static: bool = True
) -> TensorDescriptor:
    """A packed descriptor.

    As in CK of November 2025, run-time lengths lose the vector guarantee.
    """
    if not lengths:
        raise InputError("a descriptor needs at least one dim")
    vector_length = max(guaranteed_vector_length, lengths[-1]) if static else UNKNOWN
    return _over_memory(Unmerge(tuple(lengths), static), prod(lengths), Guarantee(vector_length, 1))


def make_naive_tensor_descriptor_aligned(lengths: Sequence[int], align: int) -> TensorDescriptor:
    """Packed, except that each row is padded to a multiple of `align` elements."""
    if not lengths or align < 1:
        raise InputError("an aligned descriptor needs a dim and a positive alignment")
    padded = [*lengths[:-1], lengths[-1] + -lengths[-1] % align]
    return make_naive_tensor_descriptor(
        lengths, [prod(padded[i + 1 :]) for i in range(len(padded))]
    )


def make_naive_tensor_descriptor_with_offset(
    lengths: Sequence[int],
    strides: Sequence[int],
    distance: int,
    guaranteed_vector_length: int = UNKNOWN,
    guaranteed_vector_stride: int = UNKNOWN,
) -> TensorDescriptor:
    """A strided descriptor with an offset.

    As in CK, its size excludes the offset, and both guarantees are lost.
    """
    size = make_naive_tensor_descriptor(lengths, strides).element_space_size
    last = Guarantee(guaranteed_vector_length, guaranteed_vector_stride)
    return _shifted(Embed(tuple(lengths), tuple(strides)), size, distance, last)


def make_naive_tensor_descriptor_packed_with_offset(
    lengths: Sequence[int], distance: int, guaranteed_vector_length: int = UNKNOWN
) -> TensorDescriptor:
    size = make_naive_tensor_descriptor_packed(lengths).element_space_size
    return _shifted(Unmerge(tuple(lengths)), size, distance, Guarantee(guaranteed_vector_length, 1))


def transform_tensor_descriptor(
    descriptor: TensorDescriptor,
    transforms: Sequence[Transform],
    lower_dims: Sequence[Sequence[int]],
    upper_dims: Sequence[Sequence[int]],
) -> TensorDescriptor:
    result, doubts = transform_and_check(descriptor, transforms, lower_dims, upper_dims)
    announce(doubts)
    return result


def transform_and_check(
    descriptor: TensorDescriptor,
    transforms: Sequence[Transform],
    lower_dims: Sequence[Sequence[int]],
    upper_dims: Sequence[Sequence[int]],
) -> tuple[TensorDescriptor, list[Finding]]:
    if not len(transforms) == len(lower_dims) == len(upper_dims):
        raise InputError("every transform needs its lower dims and its upper dims")
    step = tuple(map(Link, transforms, map(tuple, lower_dims), map(tuple, upper_dims)))
    _require_each_once([dim for link in step for dim in link.lower], len(descriptor.lengths))
    made = [dim for link in step for dim in link.upper]
    _require_each_once(made, len(made))
    lengths: list[int] = []
    guarantees: list[Guarantee] = []
    extents: list[range] = []
    doubts: list[Finding] = []
    for transform, lower, upper in step:
        _require_fitting(transform, len(lower), len(upper))
        if not transform.fits(below := [descriptor.lengths[dim] for dim in lower]):
            message = f"{transform} reaches past dims {list(lower)}, whose lengths are {below}"
            doubts.append(warning("transform-overruns", message, fix="Give it those lengths."))
        lengths += transform.upper_lengths
        guarantees += transform.upper_guarantees([descriptor.guarantees[dim] for dim in lower])
        extents += transform.upper_extents([descriptor.extents[dim] for dim in lower])
    places = [made.index(dim) for dim in range(len(made))]
    result = TensorDescriptor(
        tuple(lengths[place] for place in places),
        tuple(guarantees[place] for place in places),
        descriptor.element_space_size,
        tuple(extents[place] for place in places),
        (*descriptor.steps, step),
    )
    return result, doubts


def pad_tensor_descriptor(
    descriptor: TensorDescriptor, tile_lengths: Sequence[int], do_pads: Sequence[bool] | None = None
) -> TensorDescriptor:
    """Pads the chosen dims, or all, to whole tiles."""
    rank = len(descriptor.lengths)
    do_pads = [True] * rank if do_pads is None else do_pads
    if not rank == len(tile_lengths) == len(do_pads):
        raise InputError(f"padding needs a tile length and a flag for each of {rank} dims")
    if min(tile_lengths) < 1:
        raise InputError(f"the tile's lengths must be positive, not {list(tile_lengths)}")
    transforms = [
        RightPad(length, -length % tile) if do_pad else PassThrough(length)
        for length, tile, do_pad in zip(descriptor.lengths, tile_lengths, do_pads, strict=True)
    ]
    each = [[dim] for dim in range(rank)]
    return transform_tensor_descriptor(descriptor, transforms, each, each)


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
    _require_fitting(transform, 1, len(lengths))
    if last.length < 1 and last.length != UNKNOWN:
        raise InputError(f"a vector length must be positive, or -1 for none, not {last.length}")
    link = Link(transform, (0,), tuple(range(len(lengths))))
    guarantees = (*[Guarantee()] * (len(lengths) - 1), last)
    return TensorDescriptor(lengths, guarantees, size, tuple(map(range, lengths)), ((link,),))


def _shifted(transform: Transform, size: int, distance: int, last: Guarantee) -> TensorDescriptor:
    flat = _over_memory(offset(size, distance), size, last)
    dims = range(len(transform.upper_lengths))
    return transform_and_check(flat, [transform], [[0]], [dims])[0]


def _require_fitting(transform: Transform, num_lower: int, num_upper: int) -> None:
    if max(num_lower, num_upper, transform.num_lower) > limits.MAX_RH_DIMS:
        raise InputError(f"a transform's dims are over the limit of {limits.MAX_RH_DIMS}")
    numbers = [*transform.upper_lengths]
    numbers += transform.coefficients if isinstance(transform, Embed) else ()
    numbers += [prod(transform.lengths)] if isinstance(transform, Unmerge) else ()
    if max(map(abs, numbers), default=0) > limits.MAX_LENGTH:
        raise InputError("a length or stride is over the limit of 2^62")
    wanted = transform.num_lower, len(transform.upper_lengths)
    if (num_lower, num_upper) != wanted:
        raise InputError(
            f"{transform} has {wanted[0]} lower and {wanted[1]} upper dims, "
            f"not {num_lower} and {num_upper}"
        )
    if isinstance(transform, Xor) and num_upper != 2:
        raise InputError(f"an xor has 2 dims, not {num_upper}")
    if isinstance(transform, Embed) and len(transform.coefficients) != num_upper:
        raise InputError(f"{transform} needs a coefficient for each length")
    if isinstance(transform, Merge | Unmerge) and min(transform.lengths, default=0) < 1:
        raise InputError(f"{transform} needs positive lengths")
    if min(transform.upper_lengths, default=1) < 1:
        raise InputError(f"{transform} gives a length under 1")


def _require_each_once(dims: list[int], total: int) -> None:
    if sorted(dims) != list(range(total)):
        raise InputError(f"a step must name each of {total} dims once, but names {dims}")
