"""Finds the smallest padding and the simplest XOR swizzle that remove bank conflicts.

Only buffers that keep the width of both layouts' instructions are tried: a narrower access could
hide a conflict, but at the price of more instructions.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from cktile_engine.access.accesses import Accesses
from cktile_engine.access.lds_schemes import LdsBuffer, Padding, Scheme, XorSwizzle
from cktile_engine.analysis.banks import (
    BANK_BYTES,
    LdsCost,
    Service,
    as_asked,
    lds_cost,
    rule_of,
    serve,
)
from cktile_engine.hardware.targets import Target
from cktile_engine.layout import Layout
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.digits import Ints, Mask, divisors
from cktile_engine.wording import a_or_an, size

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
        doubts = [doubt for cost in costs for doubt in cost.doubts]
        if newer := self.write.with_clang22 or self.read.with_clang22:
            doubts.append(
                f"that your compiler behaves like clang 19 (clang 22 emits {newer.instruction})"
            )
        return tuple(dict.fromkeys(doubts))

    @property
    def has_conflicts(self) -> bool:
        """Whether the current buffer has conflicts."""
        return self.write.conflict_cycles + self.read.conflict_cycles > 0

    def is_helped_by(self, cure: Cure) -> bool:
        """Whether a cure is an improvement.

        A buffer with narrow accesses may have fewer ways, yet take more cycles.
        """
        now, then = (self.write, self.read), (cure.write, cure.read)
        return self.has_conflicts and (
            cure.conflict_cycles < sum(cost.conflict_cycles for cost in now)
            or sum(cost.total_cycles for cost in then) < sum(cost.total_cycles for cost in now)
        )

    @property
    def verdict(self) -> str:
        best, text = self.best, self.best.buffer.summary
        if not self.has_conflicts:
            return "The buffer is already free of conflicts."
        if best.is_free and best.buffer.scheme is None:
            return "The present buffer causes the conflicts: the plain packed tile has none."
        if best.is_free:
            extra = size(best.buffer.extra_bytes) if best.buffer.extra_bytes else "no"
            return f"Both are freed by {text}, for {extra} more LDS."
        least = min(self.xor.conflict_cycles, self.padding.conflict_cycles)
        fitting = " and fits in LDS" if least < best.conflict_cycles else ""
        none = f"No padding or XOR that keeps the vectors{fitting}"
        if not self.is_helped_by(best):
            return f"{none} helps; change a layout instead."
        if best.buffer.scheme is None:
            text = "the plain packed tile, which is better than the present buffer"
        costs = f"{_ways(best.write)} write and {_ways(best.read)} read"
        return f"{none} frees both. The best is {text}: {costs}."


def find_cures(writer: Layout, reader: Layout | None = None) -> Cures:
    """Find the best padding and XOR swizzle for a writer and a reader.

    The tile keeps the contiguous dim that it has in the writer's buffer.
    """

    def lowered(buffer: LdsBuffer) -> tuple[Accesses, Accesses]:
        cured = replace(writer, lds=buffer.descriptor)
        return cured.lds_writes, cured.lds_reads(reader)

    return best_buffers(
        packed_buffer(writer), (writer.lds_writes, writer.lds_reads(reader)), lowered
    )


def best_buffers(
    packed: LdsBuffer,
    present: Sequence[Accesses],
    lowered: Callable[[LdsBuffer], Sequence[Accesses]],
) -> Cures:
    """The best buffers for a write and a read.

    `lowered` gives their accesses in a buffer at byte 0.
    """
    both, target = lowered(packed), present[0].target
    widths = [accesses.elements_per_lane for accesses in both]

    def cure(found: Iterator[Scheme]) -> Cure:
        schemes = list(found)
        if any(accesses.merged_ys for accesses in both):
            # A compiler that merges accesses through plain strides may not through other buffers.
            plain = [scheme for scheme in schemes if replace(packed, scheme=scheme).strides]
            other = replace(packed, scheme=next((s for s in schemes if s not in plain), None))
            if [accesses.elements_per_lane for accesses in lowered(other)] != widths:
                schemes = plain
        buffer = replace(packed, scheme=best_schemes(schemes, both)[0])
        write, read = map(lds_cost, lowered(buffer))
        return Cure(buffer, write, read, fits=buffer.n_bytes <= target.lds_bytes)

    write, read = map(lds_cost, present)
    return Cures(
        write,
        read,
        present[0].transfer.buffer.n_bytes,
        cure(paddings(packed, max(widths), target)),
        cure(xor_swizzles(packed, max(widths), target)),
    )


def packed_buffer(layout: Layout, descriptor: TensorDescriptor | None = None) -> LdsBuffer:
    """The packed buffer for the layout's tile, or for all that `descriptor` describes."""
    tile = descriptor.lengths if descriptor else layout.encoding.x_lengths
    descriptor = descriptor or layout.lds_buffer.descriptor
    promised = [x for x, each in enumerate(descriptor.guarantees) if each.stride == 1]
    steps = descriptor.steps_at([0] * len(descriptor.lengths))
    contiguous = promised or [x for x, step in enumerate(steps) if step == 1]
    along = layout.tensor.contiguous_dim
    along = along if along in contiguous or not contiguous else contiguous[-1]
    return LdsBuffer(tile, along, layout.dtype.in_lds)


def paddings(packed: LdsBuffer, vector: int, target: Target) -> Iterator[Padding]:
    """Candidate paddings, smallest first. Among equals, padding whole rows comes first."""
    total, row = prod(packed.tile), packed.tile[packed.along]
    # A gap of a whole turn of the banks is the same as none.
    gaps = range(vector, _bank_elements(packed, target), vector)
    runs = [run for run in divisors(total)[:-1] if run % vector == 0]
    runs = [run for run in runs if run % row == 0 or row % run == 0]
    tried = [Padding(run, gap) for run in runs for gap in gaps if gap <= run]
    yield from sorted(tried, key=lambda p: ((total // p.run - 1) * p.gap, p.run % row > 0))


def xor_swizzles(packed: LdsBuffer, vector: int, target: Target) -> Iterator[XorSwizzle]:
    """Candidate swizzles: the fewest packs first, and then the largest packs."""
    runs, turn = divisors(prod(packed.tile))[:-1], _bank_elements(packed, target)
    for packs in divisors(turn // vector)[1:]:
        for vectors in reversed(divisors(turn // vector // packs)):
            pack = vectors * vector
            yield from (XorSwizzle(run, packs, pack) for run in runs if run % (packs * pack) == 0)


def best_schemes(
    schemes: Sequence[Scheme], packed: Sequence[Accesses], most: int = 1
) -> list[Scheme | None]:
    """The schemes under which these accesses of the packed tile have the fewest conflicts.

    Among equals, no scheme at all comes first, and then the earliest.
    """
    tried = [None, *schemes]
    bounds = np.sum([_conflicts(a, *_sample(a), tried) for a in packed], axis=0)
    best: list[tuple[int, int]] = []
    for index in np.argsort(bounds, kind="stable").tolist():
        if len(best) == most and (bounds[index], index) > best[-1]:
            break
        each = (_conflicts(a, a.addresses, a.active, [tried[index]])[0] for a in packed)
        best = sorted([*best, (int(sum(each)), index)])[:most]
    return [tried[index] for _, index in best]


def estimated_cycles(accesses: Accesses, schemes: Sequence[Scheme | None]) -> Ints:
    """Estimate each scheme's cycles from a few instructions.

    The accesses must be those of the first scheme, at byte 0.
    """
    (addresses, active), dtype = _sample(accesses), accesses.transfer.buffer.dtype
    if schemes[0]:
        addresses = dtype.bytes_of(schemes[0].packed(dtype.elements_in(addresses)))
    sampled = [each.cycles.sum(axis=1) for each in _services(accesses, addresses, active, schemes)]
    return np.asarray(np.concatenate(sampled) * accesses.num_waves * _issues(accesses) // _SAMPLE)


def _issues(accesses: Accesses) -> int:
    return len(accesses.transfer.origins) * accesses.issues_per_window


def _sample(accesses: Accesses) -> tuple[Ints, Mask]:
    # A golden-ratio stride does not fall into step with the layout's own periods.
    chosen = (np.arange(_SAMPLE) * 0.618034 % 1 * _issues(accesses)).astype(np.int64)
    return accesses.sample(np.arange(_SAMPLE) % accesses.num_waves, chosen)


def _conflicts(
    packed: Accesses, addresses: Ints, active: Mask, schemes: Sequence[Scheme | None]
) -> Ints:
    """Per scheme, the conflict cycles of the worst of these instructions."""
    each = (service.conflict_cycles for service in _services(packed, addresses, active, schemes))
    return np.concatenate([cycles.reshape(len(cycles), -1).max(axis=1) for cycles in each])


def _services(
    accesses: Accesses, packed: Ints, active: Mask, schemes: Sequence[Scheme | None]
) -> Iterator[Service]:
    """How LDS serves these packed-tile addresses under each scheme, one batch at a time."""
    dtype, rule = accesses.transfer.buffer.dtype, rule_of(accesses)
    offsets = dtype.elements_in(packed)
    for start in range(0, len(schemes), _BATCH):
        batch = schemes[start : start + _BATCH]
        moved = np.stack([scheme.offsets(offsets) if scheme else offsets for scheme in batch])
        yield serve(as_asked(dtype.bytes_of(moved), active), accesses.bytes_per_lane, rule)


def _ways(cost: LdsCost) -> str:
    return a_or_an(f"{cost.ways}-way" if cost.ways > 1 else "free")


def _bank_elements(packed: LdsBuffer, target: Target) -> int:
    banks = max(rule.banks for rule in target.lds_reads.values())
    return packed.dtype.elements_in(banks * BANK_BYTES)
