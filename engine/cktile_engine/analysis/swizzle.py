"""The smallest padding, and the simplest XOR swizzle, that free a writer and a reader of conflicts.

Only buffers that keep both layouts' vectors are tried: a narrower access could hide a conflict, but
at the price of more instructions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from cktile_engine.analysis.banks import BANK_BYTES, IDLE, serve
from cktile_engine.analysis.buffers import LdsBuffer, Padding, Scheme, XorSwizzle
from cktile_engine.analysis.lds import (
    LdsCost,
    lds_guarantees,
    lds_read_cost,
    lds_rule,
    lds_write_cost,
    window_origins,
)
from cktile_engine.analysis.waves import in_waves
from cktile_engine.layout import Layout
from cktile_engine.targets import Target
from cktile_engine.tile.digits import Ints, divisors
from cktile_engine.tile.traversal import plan_traversal
from cktile_engine.wording import size

_SAMPLE = 8  # instructions from which a scheme's conflicts are bounded before all are counted
_BATCH = 256


@dataclass(frozen=True)
class Cure:
    """The best buffer of one kind. It is the packed tile if nothing of that kind does better."""

    buffer: LdsBuffer
    write: LdsCost
    read: LdsCost
    fits: bool  # in the LDS of one block

    @property
    def conflict_cycles(self) -> int:
        return self.write.conflict_cycles + self.read.conflict_cycles

    @property
    def is_free(self) -> bool:
        return self.conflict_cycles == 0


@dataclass(frozen=True)
class Cures:
    write: LdsCost  # in the writer's present buffer
    read: LdsCost
    n_bytes: int
    padding: Cure
    xor: Cure

    @property
    def best(self) -> Cure:
        return min(
            (self.xor, self.padding),
            key=lambda cure: (not cure.fits, cure.conflict_cycles, cure.buffer.n_bytes),
        )

    @property
    def doubts(self) -> tuple[str, ...]:
        costs = self.write, self.read, self.xor.write, self.xor.read
        return tuple(dict.fromkeys(doubt for cost in costs for doubt in cost.doubts))

    @property
    def verdict(self) -> str:
        best, text = self.best, self.best.buffer.summary
        if self.write.conflict_cycles + self.read.conflict_cycles == 0:
            return "The buffer is already free of conflicts."
        if best.buffer.scheme is None:
            if best.is_free:
                return "The packed tile is free of conflicts, with no padding or swizzle."
            return "No padding or XOR that keeps the vectors helps; change a layout instead."
        extra = size(best.buffer.extra_bytes) if best.buffer.extra_bytes else "no"
        if best.is_free:
            return f"Both are freed by {text}, for {extra} more LDS."
        return (
            f"No padding or XOR that keeps the vectors frees both. The best is {text}: "
            f"a {_ways(best.write)} write and a {_ways(best.read)} read."
        )


def find_cures(writer: Layout, reader: Layout | None = None) -> Cures:
    """The tile keeps the contiguous dim that it has in the writer's buffer."""
    reader = reader or writer
    packed = packed_buffer(writer)
    probes = [
        Probe(packed, writer, writer.target, is_read=False),
        Probe(packed, reader, writer.target, is_read=True),
    ]
    vector = max(probe.vector for probe in probes)

    def cure(schemes: Iterator[Scheme]) -> Cure:
        buffer = replace(packed, scheme=best_schemes(list(schemes), probes)[0])
        cured = replace(writer, lds=buffer.descriptor)
        fits = buffer.n_bytes <= writer.target.lds_bytes
        return Cure(buffer, lds_write_cost(cured), lds_read_cost(cured, reader), fits)

    return Cures(
        lds_write_cost(writer),
        lds_read_cost(writer, reader),
        writer.lds_descriptor.element_space_size * writer.dtype.size,
        cure(paddings(packed, vector, writer.target)),
        cure(xor_swizzles(packed, vector, writer.target)),
    )


def packed_buffer(layout: Layout) -> LdsBuffer:
    contiguous = [x for x, each in enumerate(lds_guarantees(layout)) if each.stride == 1]
    along = layout.tensor.contiguous_dim
    along = along if along in contiguous or not contiguous else contiguous[-1]
    return LdsBuffer(layout.encoding.x_lengths, along, layout.dtype)


def paddings(packed: LdsBuffer, vector: int, target: Target) -> Iterator[Padding]:
    """The fewest bytes first, with whole rows before others of the same size."""
    total, row = prod(packed.tile), packed.tile[packed.along]
    # A gap of a whole turn of the banks is the same as none.
    gaps = range(vector, _bank_elements(packed, target), vector)
    runs = [run for run in divisors(total)[:-1] if run % vector == 0]
    runs = [run for run in runs if run % row == 0 or row % run == 0]
    tried = [Padding(run, gap) for run in runs for gap in gaps if gap <= run]
    yield from sorted(tried, key=lambda p: ((total // p.run - 1) * p.gap, p.run % row > 0))


def xor_swizzles(packed: LdsBuffer, vector: int, target: Target) -> Iterator[XorSwizzle]:
    """The fewest packs first, and then the largest."""
    runs, turn = divisors(prod(packed.tile))[:-1], _bank_elements(packed, target)
    for packs in divisors(turn // vector)[1:]:
        for vectors in reversed(divisors(turn // vector // packs)):
            pack = vectors * vector
            yield from (XorSwizzle(run, packs, pack) for run in runs if run % (packs * pack) == 0)


class Probe:
    """One layout's instructions on the packed tile, to be tried under many schemes."""

    def __init__(self, packed: LdsBuffer, user: Layout, target: Target, *, is_read: bool) -> None:
        traversal = plan_traversal(user.encoding, packed.descriptor.guarantees, user.settings.order)
        self.vector, self._size = traversal.scalar_per_vector, packed.dtype.size
        self._rule = lds_rule(target, self.vector * self._size, is_read=is_read)
        of_threads, of_registers = user.distribution.parts(packed.strides or ())
        windows = packed.descriptor.calculate_offset(window_origins(packed.tile, user))
        self._shifts = np.add.outer(windows, of_registers[traversal.registers[:, 0]]).ravel()
        self._waves = in_waves(of_threads, target.wave_size, IDLE)

    def least_conflicts(self, schemes: Sequence[Scheme | None]) -> Ints:
        """Per scheme, a lower bound of `conflicts`."""
        # A golden-ratio stride does not fall into step with the layout's own periods.
        places = np.arange(_SAMPLE) * 0.618034 % 1
        shifts = self._shifts[(places * len(self._shifts)).astype(np.int64)]
        waves = self._waves[np.arange(_SAMPLE) % len(self._waves)]
        batches = (schemes[start : start + _BATCH] for start in range(0, len(schemes), _BATCH))
        return np.concatenate([self._worst(each, waves, shifts[:, None]) for each in batches])

    def conflicts(self, scheme: Scheme | None) -> int:
        """The conflict cycles of the worst instruction."""
        return int(self._worst([scheme], self._waves, self._shifts[:, None, None])[0])

    def _worst(self, schemes: Sequence[Scheme | None], waves: Ints, shifts: Ints) -> Ints:
        packed = waves + shifts
        offsets = np.stack([scheme.offsets(packed) if scheme else packed for scheme in schemes])
        addresses = np.where(waves < 0, IDLE, offsets * self._size)
        cycles = serve(addresses, self.vector * self._size, self._rule).conflict_cycles
        return np.asarray(cycles.reshape(len(schemes), -1).max(axis=1))


def best_schemes(
    schemes: Sequence[Scheme], probes: Sequence[Probe], most: int = 1
) -> list[Scheme | None]:
    """Those with the fewest conflicts; among equals, no scheme at all and then the earliest."""
    tried = [None, *schemes]
    bounds = np.sum([probe.least_conflicts(tried) for probe in probes], axis=0)
    best: list[tuple[int, int]] = []
    for index in np.argsort(bounds, kind="stable").tolist():
        if len(best) == most and (bounds[index], index) > best[-1]:
            break
        conflicts = sum(probe.conflicts(tried[index]) for probe in probes)
        best = sorted([*best, (conflicts, index)])[:most]
    return [tried[index] for _, index in best]


def _ways(cost: LdsCost) -> str:
    return f"{cost.ways}-way" if cost.ways > 1 else "free"


def _bank_elements(packed: LdsBuffer, target: Target) -> int:
    return max(rule.banks for rule in target.lds_reads.values()) * BANK_BYTES // packed.dtype.size
