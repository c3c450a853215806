"""Which cache lines and sectors each wave instruction of a load or store touches.

Here 64 lanes take 16 bytes each: as 8 rows of 128 bytes, and then as 64 rows of 16.

>>> from cktile_engine import Encoding
>>> across = coalescing(Layout(Encoding([], [[8], [8, 8]], [[1, 2]], [[0, 0]], [2], [1])))
>>> down = coalescing(Layout(Encoding([], [[64], [8]], [[1]], [[0]], [2], [0])))
>>> (across.lines, across.used), (down.lines, down.used)
((8, 1.0), (64, 0.125))

The tensor's first element is taken to start a line, and a wave is the target's, not the lane dim.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cktile_engine.access.accesses import Accesses
from cktile_engine.hardware.memory_instructions import Support
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES, CacheRule
from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Ints, Mask

NO_LINE = -1


@dataclass(frozen=True)
class Coalescing:
    """Sums over every wave instruction that moves the tile once."""

    bytes_per_lane: int  # 0 if CK emits nothing
    cache: CacheRule
    instructions: int
    lines: int
    sectors: int
    bytes_used: int  # lanes of one instruction that ask for the same bytes count once
    fewest_lines: int  # the minimum for these instructions, if their bytes were contiguous
    worst_lines: int  # of any one instruction
    doubts: tuple[str, ...] = ()  # the unconfirmed facts that this rests on
    instruction: str | None = None  # the mnemonic, or None if CK refuses or drops the vector
    vector_bytes: int = 0  # of CK's own vector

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
    """The detail behind `Coalescing`. The counts of an access are sums over its `pieces`.

    Accesses that the compiler merges all show the instruction that they share.
    """

    line_of: Ints  # [thread][register]: 0 for its instruction's lowest line; `NO_LINE` if masked
    pieces: int  # instructions per access
    lines: Ints  # [wave][access]
    sectors: Ints  # [wave][access]
    used: NDArray[np.float64]  # [wave][access]: as `Coalescing.used`, or 0 if all is masked


def coalescing(layout: Layout, *, store: bool = False) -> Coalescing:
    """Count the cache lines and sectors that the layout's global load, or its store, touches."""
    accesses = layout.stores if store else layout.loads
    width, cache = accesses.bytes_per_lane, accesses.target.cache
    kinds = accesses.kinds(cache.line_bytes)
    addresses, is_issued = _without_idle_lanes(kinds.addresses, kinds.active)
    return replace(
        summarise(addresses, is_issued * kinds.repeats, width, cache),
        bytes_per_lane=0 if accesses.support is Support.DROPS else width,
        doubts=_doubts(accesses),
        instruction=accesses.instruction,
        vector_bytes=accesses.transfer.vector_bytes,
    )


def summarise(addresses: Ints, repeats: Ints, width: int, cache: CacheRule) -> Coalescing:
    """Total the figures for byte addresses `[...][lane]`, weighted by each instruction's count."""
    used, sectors, lines = _distinct(addresses, width, cache)
    return Coalescing(
        bytes_per_lane=width,
        cache=cache,
        instructions=int(repeats.sum()),
        lines=int(np.vdot(lines, repeats)),
        sectors=int(np.vdot(sectors, repeats)),
        bytes_used=int(np.vdot(used, repeats)),
        fewest_lines=int(np.vdot(-(-used // cache.line_bytes), repeats)),
        worst_lines=int((lines * (repeats > 0)).max()),
    )


def line_map(layout: Layout) -> LineMap:
    loads, width, cache = layout.loads, layout.instruction_bytes, layout.target.cache
    kinds, line = loads.kinds(cache.line_bytes), cache.line_bytes
    addresses, is_issued = _without_idle_lanes(kinds.addresses, kinds.active)
    of_access, of_register = (
        kinds.of_issue[each] for each in (loads.issues_of_access, loads.issue_of_register)
    )
    used, sectors, lines = (
        (each * is_issued)[:, of_access].sum(axis=-1) for each in _distinct(addresses, width, cache)
    )
    fetched = (sectors if cache.fills_sectors else lines) * cache.fetch_bytes
    # A misaligned lane can end in the line after the one that it starts in.
    ends = np.concatenate([addresses, addresses + width - 1], axis=-1) // line
    line_of = loads.by_thread(_ranks(ends)[..., : addresses.shape[-1]])[:, of_register]
    if loads.is_misaligned:
        line_of += (
            loads.by_thread(addresses % line)[:, of_register] + loads.byte_of_register >= line
        )
    if layout.global_transfer.may_be_masked:
        line_of[~layout.placement.valid[:, layout.traversal.access_of_register]] = NO_LINE
    return LineMap(line_of, of_access.shape[1], lines, sectors, used / np.maximum(fetched, 1))


def _without_idle_lanes(addresses: Ints, active: Mask) -> tuple[Ints, Mask]:
    """Give inactive lanes an active lane's address. Also returns whether any lane is active."""
    if not active.all():
        stand_in = np.take_along_axis(addresses, active.argmax(axis=-1, keepdims=True), axis=-1)
        addresses = np.where(active, addresses, stand_in)
    return addresses, np.asarray(active.any(axis=-1))


def _distinct(addresses: Ints, width: int, cache: CacheRule) -> tuple[Ints, Ints, Ints]:
    """How many different bytes, sectors and lines each instruction has."""
    starts = np.sort(addresses, axis=-1)
    if width.bit_count() == 1 and not np.bitwise_or.reduce(starts, None) % width:
        # Two addresses lie in one aligned unit exactly when they differ only in the bits below it.
        differences = (starts[..., 1:] ^ starts[..., :-1]).view(np.uint64)
        units = width, cache.sector_bytes, cache.line_bytes
        pieces, sectors, lines = (1 + (differences >= unit).sum(axis=-1) for unit in units)
        return pieces * width, sectors, lines

    def covered(unit: int) -> Ints:
        firsts, lasts = starts // unit, (starts + width - 1) // unit
        # From the first unit to the last, less the gaps between one lane and the next.
        gaps = np.maximum(firsts[..., 1:] - lasts[..., :-1] - 1, 0).sum(axis=-1)
        return np.asarray(lasts[..., -1] - firsts[..., 0] + 1 - gaps)

    return covered(1), covered(cache.sector_bytes), covered(cache.line_bytes)


def _ranks(values: Ints) -> Ints:
    """Along the last axis: how many different values are smaller."""
    order = np.argsort(values, axis=-1)
    ordered = np.take_along_axis(values, order, axis=-1)
    climbs = np.cumsum(np.diff(ordered, axis=-1, prepend=ordered[..., :1]) > 0, axis=-1)
    ranks = np.empty_like(values)
    np.put_along_axis(ranks, order, climbs, axis=-1)
    return ranks


def _doubts(accesses: Accesses) -> tuple[str, ...]:
    target, doubts = accesses.target, [accesses.doubt] if accesses.doubt else []
    if not target.cache.confirmed:
        doubts.append(f"that a cache line of {target.name} is {target.cache.line_bytes} B")
    is_capped = accesses.bytes_per_lane == WIDEST_ACCESS_BYTES < accesses.transfer.vector_bytes
    if is_capped and not target.widest_access_confirmed:
        doubts.append(f"that no load on {target.name} is wider than {WIDEST_ACCESS_BYTES} B")
    return tuple(doubts)
