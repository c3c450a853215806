"""Where a distributed tile's accesses go when it is placed on a tensor: a window without memory."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cktile_engine.findings import InputError
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.digits import Ints, Mask, packed_strides
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.traversal import Order, Traversal, plan_traversal


class Bounds(IntEnum):
    """Where an element of the window lies, against the tensor's bounds.

    CK checks a vector's first element only.
    """

    INSIDE = 0
    MASKED = 1  # loads give 0 and stores skip it
    STRADDLING = 2  # outside the tensor, but moved with a vector that starts inside
    OVERRUN = 3  # outside the tensor, and nothing checks it


@dataclass(frozen=True)
class Placement:
    descriptor: TensorDescriptor
    origin: tuple[int, ...]
    distribution: TileDistribution
    order: Order = Order.SNAKE
    linear_dims: tuple[bool, ...] | None = None  # for `tile_window_linear`
    packed_size: int = 1  # CK divides a vector's offset by it, and drops the remainder

    def __post_init__(self) -> None:
        tile, tensor = len(self.distribution.encoding.hs), len(self.descriptor.lengths)
        if not tile == tensor == len(self.origin):
            raise InputError(
                f"the tile has {tile} dims, the tensor {tensor} and the origin {len(self.origin)}"
            )
        if self.linear_dims is not None and len(self.linear_dims) != tile:
            raise InputError(f"the tile has {tile} dims, but {len(self.linear_dims)} linear flags")

    @cached_property
    def traversal(self) -> Traversal:
        return plan_traversal(self.distribution.encoding, self.descriptor.guarantees, self.order)

    @cached_property
    def offsets(self) -> Ints:
        """`[thread][access]`: the offset of each access's first element."""
        return self.offsets_of(self._starts, self._starts[0])

    def offsets_of(self, starts: Ints, of_thread_0: Ints) -> Ints:
        """Offsets of accesses, from their tile coordinates and those of the first thread."""
        if self.linear_dims is None:
            return self.descriptor.calculate_offset(starts + self.origin)
        # Steps along linear dims become constants. Unless all dims are linear, CK works them out
        # from the tile's lengths, as if the tensor were no wider than the tile.
        steps = of_thread_0 * self.linear_dims
        if all(self.linear_dims):
            constants = self.descriptor.calculate_offset(steps)
        else:
            constants = steps @ packed_strides(self.distribution.encoding.x_lengths)
        return self.descriptor.calculate_offset(starts - steps + self.origin) + constants

    @cached_property
    def valid(self) -> Mask:
        """`[thread][access]`: whether the access is made."""
        return self.descriptor.is_valid(self._starts + self.origin)

    @cached_property
    def accessed_offsets(self) -> Ints:
        """`[thread][register]`: the offset that the register is really loaded from or stored to."""
        starts = self.truncated(self.offsets)[:, self.traversal.access_of_register]
        return starts + self.traversal.place_in_vector

    @property
    def moves_whole_packs(self) -> bool:
        return self.traversal.scalar_per_vector % self.packed_size == 0

    def truncated(self, offsets: Ints) -> Ints:
        """Where vectors at these offsets really start."""
        is_packed = self.packed_size > 1 and self.moves_whole_packs
        return offsets - offsets % self.packed_size if is_packed else offsets

    @cached_property
    def element_offsets(self) -> Ints:
        """`[thread][register]`: where the element that the register should hold lies."""
        return self.descriptor.calculate_offset(self.distribution.coords + self.origin)

    @property
    def overhangs(self) -> bool:
        """Whether any of the window lies outside the tensor's real elements."""
        bounds = zip(
            self.origin, self.distribution.encoding.x_lengths, self.descriptor.extents, strict=True
        )
        return any(start < real.start or start + n > real.stop for start, n, real in bounds)

    @property
    def is_plainly_inside(self) -> bool:
        """Whether it is known, without looking at any element, that all of them are inside."""
        return self.descriptor.is_plain and not self.overhangs

    @cached_property
    def bounds(self) -> NDArray[np.uint8]:
        """`[thread][register]`: the `Bounds` of what the register holds."""
        if self.is_plainly_inside:
            return np.zeros(self.distribution.elements.shape, np.uint8)
        index = self.distribution.coords + self.origin
        inside = ((index >= 0) & (index < self.descriptor.lengths)).all(axis=-1)
        inside &= self.descriptor.is_valid(index)
        access = self.traversal.access_of_register
        starts_inside = inside[:, self.traversal.registers[access, 0]]
        cases = [~self.valid[:, access], inside, starts_inside]
        bounds = np.select(cases, [Bounds.MASKED, Bounds.INSIDE, Bounds.STRADDLING], Bounds.OVERRUN)
        return bounds.astype(np.uint8)

    @property
    def fates(self) -> NDArray[np.uint8]:
        """An alias of `bounds`, kept for compatibility."""
        return self.bounds

    def census(self) -> dict[Bounds, int]:
        """How many of the held elements fall into each kind of `Bounds`."""
        numbers = np.bincount(self.bounds.ravel(), minlength=len(Bounds)).tolist()
        return {kind: numbers[kind] // self.distribution.num_replicas for kind in Bounds}

    @cached_property
    def stray_offsets(self) -> Ints:
        """The offsets outside the allocation that are read or written, ascending."""
        reached = self.accessed_offsets[self.bounds != Bounds.MASKED]
        return np.unique(reached[(reached < 0) | (reached >= self.descriptor.element_space_size)])

    @cached_property
    def _starts(self) -> Ints:
        return self.distribution.coords_of(self.traversal.registers[:, 0])
