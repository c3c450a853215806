"""What a kernel asks for: a distributed tile, loaded from or stored to a buffer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from operator import le

import numpy as np

from cktile_engine import limits
from cktile_engine.findings import InputError
from cktile_engine.hardware.dtypes import DataType
from cktile_engine.hardware.memory_instructions import Operation, Space, direct_lane_bytes
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.digits import Ints, Mask
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.placement import Placement
from cktile_engine.tile.traversal import Order, Traversal
from cktile_engine.wording import shape


@dataclass(frozen=True)
class Buffer:
    space: Space
    descriptor: TensorDescriptor
    dtype: DataType
    base: int = 0  # in bytes, from the start of a cache line or of LDS

    def __post_init__(self) -> None:
        if self.space is Space.LDS:
            vars(self).update(dtype=self.dtype.in_lds)

    @property
    def n_bytes(self) -> int:
        size = self.descriptor.element_space_size
        return self.dtype.bytes_of(size + -size % self.dtype.packed_size)

    def addresses(self, offsets: Ints) -> Ints:
        return self.base + self.dtype.bytes_of(offsets)


@dataclass(frozen=True, eq=False)
class Transfer:
    """One `load_tile` or `store_tile`, made once at each of the window's origins."""

    operation: Operation
    distribution: TileDistribution
    buffer: Buffer
    origins: Ints  # [window][x]
    order: Order = Order.SNAKE
    linear_dims: tuple[bool, ...] | None = None  # for `tile_window_linear`

    @cached_property
    def placement(self) -> Placement:
        """The window at its first origin."""
        return self._placed(self.origins[0].tolist())

    @cached_property
    def placements(self) -> list[Placement]:
        return [self.placement, *map(self._placed, self.origins[1:].tolist())]

    @property
    def traversal(self) -> Traversal:
        return self.placement.traversal

    @property
    def vector_bytes(self) -> int:
        return -(-self.traversal.scalar_per_vector * self.buffer.dtype.bits // 8)

    @cached_property
    def strides(self) -> list[int]:
        """Per X dim, in elements. Unless the descriptor is affine, they hold at the origin only."""
        return self.buffer.descriptor.steps_at(self.placement.origin)

    @cached_property
    def may_be_masked(self) -> bool:
        descriptor = self.buffer.descriptor
        if not descriptor.has_padding:
            return False
        return not (len(self.origins) == 1 and self.placement.is_plainly_inside)

    @property
    def is_strided(self) -> bool:
        """Whether every address is the sum of a per-thread and a per-access offset."""
        is_plain_window = self.linear_dims is None and self.buffer.descriptor.is_affine
        return is_plain_window and not self.may_be_masked and self._starts_on_packs

    @cached_property
    def _starts_on_packs(self) -> bool:
        if (packed_size := self.buffer.dtype.packed_size) == 1:
            return True
        of_threads, of_registers = self.distribution.parts(self.strides)
        corners = self.buffer.descriptor.calculate_offset(self.origins)
        parts = of_threads, of_registers[self.traversal.registers[:, 0]], corners
        return not any((each % packed_size).any() for each in parts)

    def vectors(self) -> tuple[Ints, Mask]:
        """`[window][access][thread]`: the offset of each vector, and whether it is valid."""
        if self.linear_dims is not None:
            offsets, valid = zip(*((p.offsets.T, p.valid.T) for p in self.placements), strict=True)
            return self.placement.truncated(np.stack(offsets)), np.stack(valid)
        starts = self.distribution.coords_of(self.traversal.registers[:, 0]).swapaxes(0, 1)
        places, are_valid = self.buffer.descriptor.locate(starts + self.origins[:, None, None, :])
        return self.placement.truncated(places), are_valid

    def _placed(self, origin: Sequence[int]) -> Placement:
        walk = self.distribution, self.order, self.linear_dims
        return Placement(
            self.buffer.descriptor, tuple(origin), *walk, self.buffer.dtype.packed_size
        )


@dataclass(frozen=True, eq=False)
class DirectTransfer(Transfer):
    """The LDS side of a direct-to-LDS load. Its vectors are those of the global `load`.

    The hardware takes one LDS address per wave, and puts the lanes one after the other from there.
    """

    load: Transfer = field(kw_only=True)
    elements: Ints = field(kw_only=True)  # [thread][register]: which of the tile it fetches

    @property
    def is_strided(self) -> bool:
        return False

    @property
    def traversal(self) -> Traversal:
        return self.load.traversal

    @property
    def is_raw(self) -> bool:
        """Whether the descriptor is issues × waves × lanes, as `async_load_raw` takes it."""
        return not fits_in(self.distribution.encoding.x_lengths, self.buffer.descriptor.lengths)

    def vectors(self) -> tuple[Ints, Mask]:
        encoding, descriptor = self.distribution.encoding, self.buffer.descriptor
        wave, lane = np.divmod(np.arange(encoding.num_threads), encoding.num_lanes)
        if self.is_raw:
            per_issue, per_wave, _ = descriptor.steps_at([0, 0, 0])
            issues = np.arange(self.traversal.num_access)[:, None]
            of_waves = descriptor.offset_at([0, 0, 0]) + issues * per_issue + wave * per_wave
        else:
            of_waves = self.described_vectors[0][:, wave * encoding.num_lanes]
        spacing = self.buffer.dtype.elements_in(direct_lane_bytes(self.vector_bytes))
        offsets = (self.load.placement.truncated(of_waves) + lane * spacing)[None]
        return offsets, np.ones(offsets.shape, bool)

    @cached_property
    def described_vectors(self) -> Ints:
        """Like `vectors`, but at the offsets that a tile-shaped descriptor gives them."""
        return super().vectors()[0]


def fits_in(part: Sequence[int], whole: Sequence[int]) -> bool:
    return len(part) == len(whole) and all(map(le, part, whole))


def covering_origins(tile: Sequence[int], reader: Encoding) -> Ints:
    """`[window][x]`: the origins at which a smaller window covers the tile, up to a size limit."""
    part = reader.x_lengths
    if not fits_in(part, tile):
        raise InputError(f"the reader's {shape(part)} tile does not fit in {shape(tile)}")
    counts = [t // p for p, t in zip(part, tile, strict=True)]
    most = limits.MAX_ELEMENTS // (reader.num_threads * reader.thread_buffer_size)
    places = np.unravel_index(np.arange(min(prod(counts), most)), counts)
    return np.asarray(np.stack(places, axis=-1) * np.array(part))
