"""Bank conflicts when a layout writes its tile to LDS, or reads one from it.

A wave is served in phases, and a phase takes as many cycles as the most distinct words that it
asks of one bank. Lanes that ask for the same word share it.
"""

from dataclasses import dataclass
from math import gcd

import numpy as np

from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.targets import WIDEST_ACCESS_BYTES, LdsRule
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.transforms import Guarantee
from cktile_engine.tile.traversal import plan_traversal
from cktile_engine.wording import shape

BANK_BYTES = 4
_IDLE = -1


@dataclass(frozen=True)
class LdsCost:
    """The worst wave instruction."""

    bytes_per_lane: int
    ways: int
    conflict_cycles: int
    confirmed: bool  # whether the target's phases for this width have a source


def lds_write_cost(layout: Layout) -> LdsCost:
    return _cost(layout, layout, is_read=False)


def lds_read_cost(layout: Layout, reader: Layout | None = None) -> LdsCost:
    """The cost of reading back what `layout` wrote."""
    if reader and reader.encoding.x_lengths != layout.encoding.x_lengths:
        tile, part = layout.encoding.x_lengths, reader.encoding.x_lengths
        if len(tile) != len(part) or any(p > t for p, t in zip(part, tile, strict=True)):
            raise InputError(f"the reader's {shape(part)} tile does not fit in {shape(tile)}")
    return _cost(layout, reader or layout, is_read=True)


def bank_conflicts(addresses: Ints, bytes_per_lane: int, rule: LdsRule) -> tuple[int, int]:
    """(ways, conflict cycles) of the worst instruction, from `[instruction][lane]` in bytes.

    A negative address is a lane that takes no part.
    """
    # An aligned access covers whole groups of banks, so one group stands for all of its banks.
    unit = max(bytes_per_lane, BANK_BYTES)
    groups = rule.banks * BANK_BYTES // unit
    units = np.sort(addresses[:, np.array(rule.phases)] // unit, axis=-1)
    is_new = np.diff(units, axis=-1, prepend=_IDLE) > 0
    instructions, phases, _ = units.shape
    phase_of = np.arange(instructions * phases).reshape(instructions, phases, 1)
    hits = np.bincount(
        (phase_of * groups + units % groups)[is_new], minlength=instructions * phases * groups
    )
    ways = np.maximum(hits.reshape(instructions, phases, groups).max(axis=-1), 1)
    cycles = (ways - 1).sum(axis=-1)
    worst = int(cycles.argmax())
    return int(ways[worst].max()), int(cycles[worst])


def _cost(buffer: Layout, user: Layout, *, is_read: bool) -> LdsCost:
    strides, size, target = buffer.lds_strides, buffer.dtype.size, buffer.target
    guarantees = [
        Guarantee(gcd(WIDEST_ACCESS_BYTES // size, *strides[:x], *strides[x + 1 :]), stride)
        for x, stride in enumerate(strides)
    ]
    guarantees = list(buffer.lds.guarantees) if buffer.lds else guarantees
    traversal = plan_traversal(user.encoding, guarantees, user.settings.order)
    starts = user.distribution.coords_of(traversal.registers[:, 0])
    addresses = buffer.lds_descriptor.calculate_offset(starts) * size
    width = gcd(
        traversal.scalar_per_vector * size,
        WIDEST_ACCESS_BYTES,
        int(np.gcd.reduce(addresses, axis=None)),
    )
    rule = (target.lds_reads if is_read else target.lds_writes)[max(width, BANK_BYTES)]
    if buffer.lds_descriptor.is_affine:
        # Accesses that shift every lane by the same whole words have the same conflicts.
        addresses = addresses[:, np.unique(addresses[0] % BANK_BYTES, return_index=True)[1]]
    idle = -len(addresses) % target.wave_size
    waves = np.pad(addresses.T, ((0, 0), (0, idle)), constant_values=_IDLE)
    ways, cycles = bank_conflicts(waves.reshape(-1, target.wave_size), width, rule)
    return LdsCost(width, ways, cycles, rule.confirmed and width >= BANK_BYTES)
