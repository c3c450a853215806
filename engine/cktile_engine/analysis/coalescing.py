"""Which cache lines and sectors each wave instruction of a load or store touches.

A vector moves in aligned pieces of at most 16 bytes, and each piece is one instruction. Here 64
lanes take 16 bytes each: as 8 rows of 128 bytes, and then as 64 rows of 16.

>>> from cktile_engine import Encoding
>>> across = coalescing(Layout(Encoding([], [[8], [8, 8]], [[1, 2]], [[0, 0]], [2], [1])))
>>> down = coalescing(Layout(Encoding([], [[64], [8]], [[1]], [[0]], [2], [0])))
>>> (across.lines, across.used), (down.lines, down.used)
((8, 1.0), (64, 0.125))

The tensor's first element is taken to start a line, and a wave is the target's, not the lane dim.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cktile_engine.analysis.waves import in_waves
from cktile_engine.layout import Layout
from cktile_engine.targets import WIDEST_ACCESS_BYTES, CacheRule
from cktile_engine.tile.digits import Ints, Mask

NO_LINE = -1


@dataclass(frozen=True)
class Coalescing:
    """Sums over every wave instruction that moves the tile once."""

    bytes_per_lane: int
    cache: CacheRule
    instructions: int
    lines: int
    sectors: int
    bytes_used: int  # lanes of one instruction that ask for the same bytes count once
    fewest_lines: int  # that the same instructions could touch, were their bytes side by side
    worst_lines: int  # of any one instruction
    doubts: tuple[str, ...] = ()  # the unconfirmed facts that this rests on

    @property
    def confirmed(self) -> bool:
        return not self.doubts

    @property
    def lines_per_instruction(self) -> float:
        return self.lines / max(self.instructions, 1)

    @property
    def sectors_per_instruction(self) -> float:
        return self.sectors / max(self.instructions, 1)

    @property
    def line_use(self) -> float:
        return self.bytes_used / max(self.lines * self.cache.line_bytes, 1)

    @property
    def sector_use(self) -> float:
        return self.bytes_used / max(self.sectors * self.cache.sector_bytes, 1)

    @property
    def used(self) -> float:
        """The fraction used of what the target fetches: lines on AMD, sectors on NVIDIA."""
        return self.sector_use if self.cache.fills_sectors else self.line_use


@dataclass(frozen=True, eq=False)
class LineMap:
    """The detail behind `Coalescing`. The counts of an access are sums over its `pieces`."""

    line_of: Ints  # [thread][register]: 0 for its instruction's lowest line; `NO_LINE` if masked
    pieces: int  # instructions per access
    lines: Ints  # [wave][access]
    sectors: Ints  # [wave][access]
    used: NDArray[np.float64]  # [wave][access]: as `Coalescing.used`, or 0 if all is masked


class _Requests(NamedTuple):
    """Instructions whose addresses differ by whole lines are of one kind, and counted once."""

    addresses: Ints  # [wave][kind][lane]; a lane that takes no part repeats one that does
    is_issued: Mask  # [wave][kind]
    kinds: Ints  # [access][piece]


def coalescing(layout: Layout) -> Coalescing:
    addresses, is_issued, kinds = _requests(layout)
    repeats = is_issued * np.bincount(kinds.ravel())
    width, cache = layout.instruction_bytes, layout.target.cache
    return summarise(addresses, repeats, width, cache, _doubts(layout))


def summarise(
    addresses: Ints, repeats: Ints, width: int, cache: CacheRule, doubts: tuple[str, ...] = ()
) -> Coalescing:
    """From byte addresses `[...][lane]`, and how often each of those instructions is issued."""
    pieces, sectors, lines = _distinct(addresses, width, cache)
    return Coalescing(
        bytes_per_lane=width,
        cache=cache,
        instructions=int(repeats.sum()),
        lines=int(np.vdot(lines, repeats)),
        sectors=int(np.vdot(sectors, repeats)),
        bytes_used=int(np.vdot(pieces, repeats)) * width,
        fewest_lines=int(np.vdot(-(-pieces * width // cache.line_bytes), repeats)),
        worst_lines=int((lines * (repeats > 0)).max()),
        doubts=doubts,
    )


def line_map(layout: Layout) -> LineMap:
    addresses, is_issued, kinds = _requests(layout)
    width, cache, traversal = layout.instruction_bytes, layout.target.cache, layout.traversal
    pieces, sectors, lines = (
        (each * is_issued)[:, kinds].sum(axis=-1) for each in _distinct(addresses, width, cache)
    )
    fetched = (sectors if cache.fills_sectors else lines) * cache.fetch_bytes
    ranks = _ranks(addresses // cache.line_bytes).transpose(0, 2, 1)
    of_threads = ranks.reshape(-1, ranks.shape[-1])[: layout.encoding.num_threads]
    piece_of_register = traversal.place_in_vector * layout.dtype.size // width
    line_of = of_threads[:, kinds[traversal.access_of_register, piece_of_register]]
    if _may_be_masked(layout):
        line_of[~layout.placement.valid[:, traversal.access_of_register]] = NO_LINE
    return LineMap(line_of, kinds.shape[1], lines, sectors, pieces * width / np.maximum(fetched, 1))


def _requests(layout: Layout) -> _Requests:
    tensor, size, wave_size = layout.tensor, layout.dtype.size, layout.target.wave_size
    distribution, line = layout.distribution, layout.target.cache.line_bytes
    pieces = np.arange(0, layout.vector_bytes, layout.instruction_bytes)
    if _may_be_masked(layout):
        return _masked_requests(layout, pieces)
    # An address is a part from the thread plus a part from the access.
    of_threads, of_registers = distribution.parts(tensor.strides)
    of_accesses = tensor.origin_offset + of_registers[layout.traversal.registers[:, 0], None]
    steps = of_accesses * size + pieces
    residues = steps % line
    is_present = np.bincount(residues.ravel()) > 0
    waves = in_waves(of_threads * size, wave_size, idle=int(of_threads[-1]) * size)
    addresses = waves[:, None, :] + np.flatnonzero(is_present)[:, None]
    kinds = (np.cumsum(is_present) - 1)[residues]
    return _Requests(addresses, np.ones(addresses.shape[:2], bool), kinds)


def _masked_requests(layout: Layout, pieces: Ints) -> _Requests:
    placement, wave_size = layout.placement, layout.target.wave_size
    is_active = in_waves(placement.valid.T, wave_size, idle=False).transpose(1, 0, 2)
    starts = in_waves(placement.offsets.T * layout.dtype.size, wave_size, idle=0).transpose(1, 0, 2)
    stand_in = np.take_along_axis(starts, is_active.argmax(axis=-1, keepdims=True), axis=-1)
    addresses = np.where(is_active, starts, stand_in)[:, :, None, :] + pieces[:, None]
    return _Requests(
        addresses.reshape(len(starts), -1, wave_size),
        is_active.any(axis=-1).repeat(len(pieces), axis=1),
        np.arange(starts.shape[1] * len(pieces)).reshape(-1, len(pieces)),
    )


def _may_be_masked(layout: Layout) -> bool:
    return layout.tensor.pad and layout.placement.overhangs


def _distinct(addresses: Ints, width: int, cache: CacheRule) -> tuple[Ints, Ints, Ints]:
    """How many different pieces, sectors and lines each instruction has."""
    ordered = np.sort(addresses, axis=-1)
    # Two addresses lie in one aligned unit exactly when they differ only in the bits below it.
    differences = (ordered[..., 1:] ^ ordered[..., :-1]).view(np.uint64)
    pieces, sectors, lines = (
        1 + (differences >= unit).sum(axis=-1)
        for unit in (width, cache.sector_bytes, cache.line_bytes)
    )
    return pieces, sectors, lines


def _ranks(values: Ints) -> Ints:
    """Along the last axis: how many different values are smaller."""
    order = np.argsort(values, axis=-1)
    ordered = np.take_along_axis(values, order, axis=-1)
    climbs = np.cumsum(np.diff(ordered, axis=-1, prepend=ordered[..., :1]) > 0, axis=-1)
    ranks = np.empty_like(values)
    np.put_along_axis(ranks, order, climbs, axis=-1)
    return ranks


def _doubts(layout: Layout) -> tuple[str, ...]:
    target, doubts = layout.target, []
    if not target.cache.confirmed:
        doubts.append(f"that a cache line of {target.name} is {target.cache.line_bytes} B")
    is_capped = layout.instruction_bytes == WIDEST_ACCESS_BYTES < layout.vector_bytes
    if is_capped and not target.widest_access_confirmed:
        doubts.append(f"that no load on {target.name} is wider than {WIDEST_ACCESS_BYTES} B")
    return tuple(doubts)
