"""A `Case` is a layout with all else that a run may need, and where the engine says it goes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from math import gcd, prod
from operator import add
from typing import NamedTuple, Self

import numpy as np

from cktile_engine import limits
from cktile_engine.analysis.lds import lds_guarantees, window_origins
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.targets import WIDEST_ACCESS_BYTES
from cktile_engine.tile.descriptor import (
    TensorDescriptor,
    make_naive_tensor_descriptor,
    make_naive_tensor_descriptor_packed,
    pad_tensor_descriptor,
)
from cktile_engine.tile.placement import Placement
from cktile_engine.wording import count, point

MAX_MOVES = 16
MAX_READ_POSITIONS = 4096
LEAST_BLOCK_THREADS = 256
LEAST_BLOCK_BYTES = 8 << 10
MOST_HELD_BYTES = 64


@dataclass(frozen=True)
class Case:
    layout: Layout
    reader: Layout | None = None  # reads the tile back from LDS; its type and tensor play no part
    name: str = ""
    # The rest is for verifying only.
    moves: tuple[tuple[int, ...], ...] = ()  # the window is checked before and after each
    view: TensorDescriptor | None = field(default=None, hash=False)  # in place of the strides
    async_lds: TensorDescriptor | None = field(default=None, hash=False)  # issues × waves × lanes

    def __post_init__(self) -> None:
        rank = len(self.layout.encoding.hs)
        if len(self.moves) > MAX_MOVES:
            raise InputError(f"{len(self.moves)} moves are over the limit of {MAX_MOVES}")
        for step in self.moves:
            if len(step) != rank or max(map(abs, step)) > limits.MAX_INDEX:
                raise InputError(f"a move is {count(rank, '32-bit number')}, not {point(step)}")
        if self.async_lds and len(self.async_lds.lengths) != 3:
            raise InputError("the LDS descriptor of an async load must be issues × waves × lanes")
        if self.reader:
            window_origins(self.layout.encoding.x_lengths, self.reader)  # refuses a misfit
        _ = self.placements

    @classmethod
    def of(cls, subject: "Case | Layout") -> "Case":
        return subject if isinstance(subject, Case) else cls(subject)

    def with_async_strides(self, per_issue: int, per_wave: int) -> Self:
        strides = [per_issue, per_wave, 1]
        return replace(self, async_lds=make_naive_tensor_descriptor(self.issues.lengths, strides))

    @cached_property
    def descriptor(self) -> TensorDescriptor:
        if self.view is None:
            return self.layout.placement.descriptor
        tile = self.layout.encoding.x_lengths
        return pad_tensor_descriptor(self.view, tile) if self.layout.settings.pad else self.view

    @cached_property
    def placements(self) -> list[Placement]:
        """The global window at its origin, and then after each move."""
        first = self.layout.placement
        if self.view:
            first = replace(first, descriptor=self.descriptor)

        def moved(placement: Placement, step: tuple[int, ...]) -> Placement:
            return replace(placement, origin=tuple(map(add, placement.origin, step)))

        return list(accumulate(self.moves, moved, initial=first))

    @cached_property
    def piece_length(self) -> int:
        """The elements that one global instruction moves."""
        size = self.layout.dtype.size
        # On plain strides it must hold for every tile of the tensor, which are all timed.
        everywhere = 0 if self.view else self.layout.instruction_bytes // size
        return gcd(everywhere, _aligned_length(self.placements, size))

    @property
    def lds_bytes(self) -> int:
        return self.layout.lds_descriptor.element_space_size * self.layout.dtype.size

    @cached_property
    def lds_write(self) -> Placement:
        layout = self.layout
        buffer = replace(layout.lds_descriptor, guarantees=tuple(lds_guarantees(layout)))
        origin = (0,) * len(buffer.lengths)
        return Placement(buffer, origin, layout.distribution, layout.settings.order)

    @cached_property
    def lds_reads(self) -> list[Placement]:
        """The reader's window in each position on the written tile."""
        reader, tile = self.reader or self.layout, self.layout.encoding.x_lengths
        origins = window_origins(tile, reader).tolist()
        positions = prod(t // p for t, p in zip(tile, reader.encoding.x_lengths, strict=True))
        if positions > min(len(origins), MAX_READ_POSITIONS):
            raise InputError(
                f"the reader takes {positions} positions to cover the tile, over the limit of "
                f"{MAX_READ_POSITIONS} positions and 2^22 registers"
            )
        buffer, order = self.lds_write.descriptor, reader.settings.order
        return [Placement(buffer, tuple(at), reader.distribution, order) for at in origins]

    def lds_piece_length(self, *, is_read: bool) -> int:
        placements = self.lds_reads if is_read else [self.lds_write]
        return _aligned_length(placements, self.layout.dtype.size)

    @cached_property
    def issues(self) -> TensorDescriptor:
        """Where an async load goes: packed, unless another descriptor is given."""
        traversal, encoding = self.placements[0].traversal, self.layout.encoding
        run = encoding.num_lanes * traversal.scalar_per_vector
        packed = [traversal.num_access, encoding.num_waves, run]
        return self.async_lds or make_naive_tensor_descriptor_packed(packed)


class Packing(NamedTuple):
    """How many tiles one timed block moves: `groups` side by side, `rounds` times over."""

    groups: int
    rounds: int

    @classmethod
    def of(cls, layout: Layout) -> Self:
        threads, size = layout.encoding.num_threads, layout.dtype.size
        is_whole_waves = threads % layout.target.wave_size == 0
        groups = max(LEAST_BLOCK_THREADS // threads, 1) if is_whole_waves else 1
        wanted = LEAST_BLOCK_BYTES // (groups * layout.distribution.num_held * size)
        # No lane is given more than it could have in flight without costing occupancy.
        pieces = layout.encoding.thread_buffer_size * size // layout.instruction_bytes
        fitting = MOST_HELD_BYTES // (pieces * max(layout.instruction_bytes, 4))
        return cls(groups, max(min(wanted, fitting), 1))

    @property
    def tiles(self) -> int:
        return self.groups * self.rounds


def _aligned_length(placements: Sequence[Placement], element_bytes: int) -> int:
    """The longest piece, of up to 16 bytes, that every vector splits into at aligned offsets."""
    starts = (int(np.bitwise_or.reduce(each.offsets[each.valid])) for each in placements)
    vector = placements[0].traversal.scalar_per_vector
    return gcd(WIDEST_ACCESS_BYTES // element_bytes, vector, *starts)
