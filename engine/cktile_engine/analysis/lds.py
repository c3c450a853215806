"""Bank conflicts when a layout writes its tile to LDS, or reads one from it.

The buffer, type and target are the writer's. A reader with a smaller tile is moved over the whole
buffer, as a GEMM moves its operand's window. `banks.py` has the rule for one instruction.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import gcd, prod

import numpy as np

from cktile_engine import limits
from cktile_engine.analysis.banks import (
    BANK_BYTES,
    IDLE,
    Collision,
    collisions,
    lane_ways,
    serve,
    shares_words,
)
from cktile_engine.analysis.waves import in_waves
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.targets import WIDEST_ACCESS_BYTES, LdsRule, Target
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.digits import Ints, Mask
from cktile_engine.tile.transforms import Guarantee, Pad, RightPad
from cktile_engine.tile.traversal import Traversal, plan_traversal
from cktile_engine.wording import count, shape


@dataclass(frozen=True)
class LdsCost:
    bytes_per_lane: int
    ways: int  # of the worst instruction
    conflict_cycles: int  # of the worst instruction
    instructions: int  # wave instructions that cover the buffer once
    total_cycles: int  # of them all
    total_conflict_cycles: int
    doubts: tuple[str, ...] = ()  # the unconfirmed facts that this rests on

    @property
    def confirmed(self) -> bool:
        return not self.doubts


@dataclass(frozen=True, eq=False)
class BankMap:
    """The detail behind an `LdsCost`, at the window position with the worst instruction.

    An access is LDS's own, whose vector may differ from that of the global load.
    """

    origin: tuple[int, ...]
    traversal: Traversal
    bytes_per_lane: int
    rule: LdsRule
    bank_of: Ints  # [thread][register]: the bank of its first byte; `IDLE` in padding
    ways_of: Ints  # [thread][register]: how many words its phase asks of its access's banks
    ways: Ints  # [wave][access]: of the worst of the access's instructions
    conflict_cycles: Ints  # [wave][access]: summed over them
    addresses: Ints  # [wave][access][piece][lane], in bytes

    @cached_property
    def in_conflict(self) -> Mask:
        """`[thread][register]`."""
        return self.ways_of > 1

    @property
    def worst(self) -> tuple[int, int]:
        """The first (wave, access) with the most conflict cycles."""
        return divmod(int(self.conflict_cycles.argmax()), self.traversal.num_access)

    def collisions(self, wave: int, access: int) -> list[Collision]:
        return collisions(self.addresses[wave, access], self.bytes_per_lane, self.rule)


def lds_write_cost(layout: Layout) -> LdsCost:
    return _Transfer(layout, layout, is_read=False).cost()


def lds_read_cost(layout: Layout, reader: Layout | None = None) -> LdsCost:
    """The cost of reading back what `layout` wrote."""
    return _Transfer(layout, reader or layout, is_read=True).cost()


def lds_write_map(layout: Layout) -> BankMap:
    return _Transfer(layout, layout, is_read=False).bank_map()


def lds_read_map(layout: Layout, reader: Layout | None = None) -> BankMap:
    """Its threads and registers are the reader's."""
    return _Transfer(layout, reader or layout, is_read=True).bank_map()


def lds_guarantees(layout: Layout) -> Sequence[Guarantee]:
    """The descriptor's own, or else the most that the strides could promise."""
    if layout.lds:
        return layout.lds.guarantees
    strides, widest = layout.lds_strides, WIDEST_ACCESS_BYTES // layout.dtype.size
    return [
        Guarantee(gcd(widest, *strides[:x], *strides[x + 1 :]), stride)
        for x, stride in enumerate(strides)
    ]


def lds_rule(target: Target, width: int, *, is_read: bool) -> LdsRule:
    """Accesses under a word are served as words are, as far as is known."""
    return (target.lds_reads if is_read else target.lds_writes)[max(width, BANK_BYTES)]


def window_origins(tile: Sequence[int], user: Layout) -> Ints:
    """`[window][x]`: where the user's window is put to cover the tile, up to the element limit."""
    part = user.encoding.x_lengths
    if len(tile) != len(part) or any(p > t for p, t in zip(part, tile, strict=True)):
        raise InputError(f"the reader's {shape(part)} tile does not fit in {shape(tile)}")
    counts = [t // p for p, t in zip(part, tile, strict=True)]
    most = limits.MAX_ELEMENTS // (user.encoding.num_threads * user.encoding.thread_buffer_size)
    places = np.unravel_index(np.arange(min(prod(counts), most)), counts)
    return np.asarray(np.stack(places, axis=-1) * np.array(part))


class _Transfer:
    """One layout's writes or reads. Accesses with the same conflicts are of one kind."""

    def __init__(self, buffer: Layout, user: Layout, *, is_read: bool) -> None:
        self.target, self.size, self.is_read = buffer.target, buffer.dtype.size, is_read
        self.descriptor, self.user = buffer.lds_descriptor, user
        self.origins = window_origins(buffer.encoding.x_lengths, user)
        self.traversal = plan_traversal(user.encoding, lds_guarantees(buffer), user.settings.order)
        self.starts, self.kinds = self._kinds_of_access()
        vector = self.traversal.scalar_per_vector * self.size
        alignment = int(np.bitwise_or.reduce(self.starts, axis=None, where=self.starts >= 0))
        alignment = gcd(alignment, WIDEST_ACCESS_BYTES)
        is_whole = vector in self.target.lds_reads and alignment >= vector  # 12 B needs 16 B
        self.width = vector if is_whole else gcd(vector, alignment)
        self.pieces = np.arange(0, vector, self.width)
        self.rule = lds_rule(self.target, self.width, is_read=is_read)

    def cost(self) -> LdsCost:
        addresses = self._instructions(self.starts)
        service = serve(addresses, self.width, self.rule)
        repeats = np.bincount(self.kinds.ravel())[:, None, None]
        ways, conflict_cycles = service.worst()
        return LdsCost(
            bytes_per_lane=self.width,
            ways=ways,
            conflict_cycles=conflict_cycles,
            instructions=int(((service.cycles > 0) * repeats).sum()),
            total_cycles=int((service.cycles * repeats).sum()),
            total_conflict_cycles=int((service.conflict_cycles * repeats).sum()),
            doubts=self._doubts(addresses),
        )

    def bank_map(self) -> BankMap:
        of_kinds = serve(self._instructions(self.starts), self.width, self.rule).conflict_cycles
        origin = self.origins[of_kinds.max(axis=(1, 2))[self.kinds].max(axis=1).argmax()]
        starts = self._addresses(self._first_elements() + origin)
        addresses = self._instructions(starts).transpose(2, 0, 1, 3)
        service = serve(addresses, self.width, self.rule)
        access, byte = self.traversal.access_of_register, self.traversal.place_in_vector * self.size
        of_lanes = lane_ways(addresses, self.width, self.rule).transpose(0, 3, 1, 2)
        of_threads = of_lanes.reshape(-1, *of_lanes.shape[2:])[: starts.shape[1]]
        first = starts.T[:, access]
        return BankMap(
            origin=tuple(origin.tolist()),
            traversal=self.traversal,
            bytes_per_lane=self.width,
            rule=self.rule,
            bank_of=np.where(first < 0, IDLE, (first + byte) // BANK_BYTES % self.rule.banks),
            ways_of=of_threads[:, access, byte // self.width],
            ways=service.ways.max(axis=-1),
            conflict_cycles=service.conflict_cycles.sum(axis=-1),
            addresses=addresses,
        )

    def _kinds_of_access(self) -> tuple[Ints, Ints]:
        """The byte addresses `[kind][thread]`, and the kind of each `[window][access]`."""
        descriptor, accesses = self.descriptor, self.traversal.num_access
        if not descriptor.is_affine or _has_padding(descriptor):
            starts = self._addresses(self._first_elements() + self.origins[:, None, None, :])
            kinds = np.arange(len(self.origins) * accesses).reshape(-1, accesses)
            return starts.reshape(kinds.size, -1), kinds
        # Shifting every lane by whole 16-byte units changes neither conflicts nor alignment.
        strides = descriptor.steps_at([0] * len(descriptor.lengths))
        of_threads, of_registers = self.user.distribution.parts(strides)
        of_windows = descriptor.calculate_offset(self.origins)[:, None]
        shifts = (of_windows + of_registers[self.traversal.registers[:, 0]]) * self.size
        residues, kinds = np.unique(shifts % WIDEST_ACCESS_BYTES, return_inverse=True)
        starts = residues[:, None] + of_threads * self.size
        below_zero = min(int(starts.min()), 0) // WIDEST_ACCESS_BYTES * WIDEST_ACCESS_BYTES
        return starts - below_zero, kinds.reshape(shifts.shape)

    def _first_elements(self) -> Ints:
        """`[access][thread][x]`."""
        return self.user.distribution.coords_of(self.traversal.registers[:, 0]).swapaxes(0, 1)

    def _addresses(self, index: Ints) -> Ints:
        addresses = self.descriptor.calculate_offset(index) * self.size
        if _has_padding(self.descriptor):
            return np.where(self.descriptor.is_valid(index), addresses, IDLE)
        return addresses

    def _instructions(self, starts: Ints) -> Ints:
        """`[access][thread]` as `[access][piece][wave][lane]`."""
        waves = in_waves(starts, self.target.wave_size, IDLE)[:, None]
        return np.where(waves < 0, IDLE, waves + self.pieces[:, None, None])

    def _doubts(self, addresses: Ints) -> tuple[str, ...]:
        name, doubts = self.target.name, []
        is_known = self.width >= BANK_BYTES or self.target.subword_confirmed
        if not (self.rule.confirmed and is_known):
            what = f"{'read' if self.is_read else 'write'} of {count(self.width, 'byte')}"
            doubts.append(f"which lanes {name} serves together in a {what}")
        if not self.target.broadcast_confirmed and shares_words(addresses, self.rule):
            doubts.append(f"that lanes on {name} can share a word")
        return tuple(doubts)


def _has_padding(descriptor: TensorDescriptor) -> bool:
    links = (link for step in descriptor.steps for link in step)
    return any(isinstance(link.transform, Pad | RightPad) for link in links)
