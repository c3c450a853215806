"""A `Case` is the input of a GPU job: a layout, plus its reader, window moves or data path."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from operator import floordiv
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace as replace_fields

from cktile_engine import limits
from cktile_engine.access.accesses import Accesses
from cktile_engine.access.lowering import in_aligned_vectors
from cktile_engine.access.transfer import Transfer, covering_origins, fits_in
from cktile_engine.findings import InputError
from cktile_engine.hardware.memory_instructions import direct_lane_bytes
from cktile_engine.hardware.targets import REGISTER_BYTES
from cktile_engine.layout import Layout, Settings
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.tile.descriptor import (
    TensorDescriptor,
    make_naive_tensor_descriptor,
    make_naive_tensor_descriptor_packed,
    pad_tensor_descriptor,
)
from cktile_engine.tile.placement import Placement
from cktile_engine.wording import count, point
from cktile_gpu import paths

MAX_MOVES = 16
MAX_READ_POSITIONS = 4096
LEAST_BLOCK_THREADS = 256
LEAST_BLOCK_BYTES = 8 << 10
MOST_HELD_BYTES = 64
L2_LINE_BYTES = 128
MISALIGNED_WALK_BYTES = 8 * L2_LINE_BYTES


@dataclass(frozen=True)
class Case:
    layout: Layout
    reader: Layout | None = None  # reads the tile back from LDS; its dtype and tensor are ignored
    name: str = ""
    # The rest is for verifying only.
    moves: tuple[tuple[int, ...], ...] = ()  # window steps; each position is checked
    view: TensorDescriptor | None = field(default=None, hash=False)  # in place of the strides
    async_lds: TensorDescriptor | None = field(default=None, hash=False)  # issues × waves × lanes
    path: DataPath | None = None  # the path that the layout is a stage of; all links are checked

    def __post_init__(self) -> None:
        rank = len(self.layout.encoding.hs)
        if len(self.moves) > MAX_MOVES:
            raise InputError(f"{len(self.moves)} moves are over the limit of {MAX_MOVES}")
        for step in self.moves:
            if len(step) != rank or max(map(abs, step)) > limits.MAX_INDEX:
                raise InputError(f"a move is {count(rank, '32-bit number')}, not {point(step)}")
        if self.async_lds and len(self.async_lds.lengths) != 3:
            raise InputError("the LDS descriptor of an async load must be issues × waves × lanes")
        if self.reader:  # raises if the reader does not fit
            covering_origins(self.layout.encoding.x_lengths, self.reader.encoding)
        _ = self.placements

    @classmethod
    def of(cls, subject: "Case | Layout") -> "Case":
        return subject if isinstance(subject, Case) else cls(subject)

    @classmethod
    def of_path(cls, path: DataPath, name: str = "") -> Self:
        return replace(cls.of_stage(path, next(iter(path)).name, name), path=path)

    @classmethod
    def of_stage(cls, path: DataPath, stage: str, name: str = "") -> Self:
        """The case for one stage: the layout that moves its tile, and the part of the path around
        it.

        It includes the stage's LDS buffer and reader if the single-layout kernels can run them.
        """
        own, (write, read) = paths.stage_that_moves(path, stage), path.lds_trip(stage)
        if (layout := own.layout) is None:
            raise InputError(f"{own.name} has no layout; see its findings")
        is_plain = write and _is_plain_trip(layout, write, read)
        layout = replace(
            layout,
            settings=replace_fields(layout.settings, lds_strides=None),
            lds=write.descriptor if write and is_plain else None,
            lds_problem="",
        )
        reader = read.layout if read and is_plain else None
        return cls(layout, reader, name, path=paths.trip_of(path, stage))

    @cached_property
    def stages(self) -> DataPath:
        """The stages of the case's path, or else of its own LDS write and read."""
        return self.path or DataPath(
            [
                Stage("load", StageRole.GLOBAL_LOAD, self.layout),
                Stage("write", StageRole.LDS_WRITE, self.layout, ("load",)),
                Stage(
                    "read",
                    StageRole.LDS_READ,
                    replace(self.reader or self.layout, settings=self._reader_settings, lds=None),
                    ("write",),
                ),
            ]
        )

    @property
    def _reader_settings(self) -> Settings:
        order = (self.reader or self.layout).settings.order
        return Settings(self.layout.dtype.name, self.layout.target.name, order)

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
    def transfer(self) -> Transfer:
        """The global window at its origin, and then after each move."""
        load = self.layout.global_transfer
        if not (self.view or self.moves):
            return load
        origins = np.cumsum([self.layout.tensor.origin, *self.moves], axis=0)
        buffer = replace(load.buffer, descriptor=self.descriptor)
        return replace(load, buffer=buffer, origins=origins)

    @property
    def placements(self) -> list[Placement]:
        return self.transfer.placements

    @cached_property
    def piece_length(self) -> int:
        """The elements that one global instruction of our kernels moves."""
        return in_aligned_vectors(self.transfer, self.layout.target).elements_per_lane

    def lds_accesses(self, *, is_read: bool) -> Accesses:
        return self._lds_reads if is_read else self.layout.lds_writes

    @property
    def lds_bytes(self) -> int:
        return self.layout.lds_buffer.n_bytes

    @property
    def lds_write(self) -> Placement:
        return self.layout.lds_writes.transfer.placement

    @property
    def lds_reads(self) -> list[Placement]:
        """The reader's window in each position on the written tile."""
        return self._lds_reads.transfer.placements

    def lds_piece_length(self, *, is_read: bool) -> int:
        transfer = self.lds_accesses(is_read=is_read).transfer
        return in_aligned_vectors(transfer, self.layout.target).elements_per_lane

    @cached_property
    def _lds_reads(self) -> Accesses:
        reads, tile = self.layout.lds_reads(self.reader), self.layout.encoding.x_lengths
        positions = prod(map(floordiv, tile, (self.reader or self.layout).encoding.x_lengths))
        if positions > min(len(reads.transfer.origins), MAX_READ_POSITIONS):
            raise InputError(
                f"the reader takes {positions} positions to cover the tile, over the limit of "
                f"{MAX_READ_POSITIONS} positions and 2^22 registers"
            )
        return reads

    @property
    def lane_spacing(self) -> int:
        """The distance in LDS between the lanes of an async load, in elements."""
        return self.layout.dtype.in_lds.elements_in(direct_lane_bytes(self.transfer.vector_bytes))

    @cached_property
    def issues(self) -> TensorDescriptor:
        """Where an async load goes: packed, unless another descriptor is given."""
        traversal, encoding = self.placements[0].traversal, self.layout.encoding
        run = encoding.num_lanes * self.lane_spacing
        packed = [traversal.num_access, encoding.num_waves, run]
        return self.async_lds or make_naive_tensor_descriptor_packed(packed)


def _is_plain_trip(layout: Layout, write: Stage, read: Stage | None) -> bool:
    """Whether the trip is a `store_tile` of this layout and a `load_tile`, with one descriptor."""
    if not all(
        s.layout and s.buffer and s.layout.dtype == layout.dtype for s in (write, read) if s
    ):
        return False
    if write.role is not StageRole.LDS_WRITE or write.held.encoding != layout.encoding:
        return False
    return read is None or (
        read.role is StageRole.LDS_READ
        and read.buffer == write.buffer
        and fits_in(read.held_area, layout.encoding.x_lengths)
    )


class Packing(NamedTuple):
    """How many tiles one timed block moves: `groups` × `rounds` at once, `steps` times over."""

    groups: int
    rounds: int
    steps: int

    @classmethod
    def of(cls, layout: Layout) -> Self:
        threads = layout.encoding.num_threads
        is_whole_waves = threads % layout.target.wave_size == 0
        groups = max(LEAST_BLOCK_THREADS // threads, 1) if is_whole_waves else 1
        wanted = LEAST_BLOCK_BYTES // max(
            layout.dtype.bytes_of(groups * layout.distribution.num_held), 1
        )
        # No lane is given more than it could have in flight without costing occupancy.
        pieces = in_aligned_vectors(layout.global_transfer, layout.target)
        held = pieces.issues_per_window * max(pieces.bytes_per_lane, REGISTER_BYTES)
        rounds = max(min(wanted, MOST_HELD_BYTES // held), 1)
        return cls(groups, rounds, -(-_tiles_to_walk(layout) // (groups * rounds)))

    @property
    def tiles(self) -> int:
        return self.groups * self.rounds * self.steps


def _tiles_to_walk(layout: Layout) -> int:
    """How many tiles a block walks along the contiguous dim, to share few cache lines with others.

    MI300 assigns neighbouring blocks to different L2 caches, which would each fetch a shared line.
    """
    if layout.target.l2_caches == 1:
        return 1
    tensor, dtype, along = layout.tensor, layout.dtype, layout.tensor.contiguous_dim
    width = layout.encoding.x_lengths[along]
    starts = (tensor.origin_offset, *(s for x, s in enumerate(tensor.strides) if x != along))
    is_aligned = not any(dtype.bytes_of(start) % L2_LINE_BYTES for start in starts)
    n_bytes = L2_LINE_BYTES if is_aligned else MISALIGNED_WALK_BYTES
    fitting = (tensor.lengths[along] - tensor.origin[along]) // width
    return max(min(-(-dtype.elements_in(n_bytes) // width), fitting), 1)
