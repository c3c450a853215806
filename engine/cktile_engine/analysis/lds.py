"""Bank conflicts when a layout writes its tile to LDS, or reads one from it.

The buffer, type and target are the writer's. `banks.py` has the rule for one instruction.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cktile_engine.access.accesses import Accesses
from cktile_engine.analysis.banks import (
    BANK_BYTES,
    IDLE,
    Collision,
    collisions,
    lane_ways,
    serve,
    shares_words,
)
from cktile_engine.hardware.memory_instructions import Operation
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES, LdsRule, Target
from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Ints, Mask
from cktile_engine.tile.traversal import Traversal
from cktile_engine.wording import count

_ADDRESS_BITS = (1 << 62) - 1


@dataclass(frozen=True)
class LdsCost:
    bytes_per_lane: int
    ways: int  # of the worst instruction
    conflict_cycles: int  # of the worst instruction
    instructions: int  # wave instructions that cover the buffer once
    total_cycles: int  # of them all
    total_conflict_cycles: int
    doubts: tuple[str, ...] = ()  # the unconfirmed facts that this rests on
    instruction: str | None = None  # the mnemonic, or None if CK refuses the vector
    vector_bytes: int = 0  # of CK's own vector
    with_clang22: "LdsCost | None" = None  # if that compiler chooses another width than clang 19

    @property
    def confirmed(self) -> bool:
        return not self.doubts


@dataclass(frozen=True, eq=False)
class BankMap:
    """The detail behind an `LdsCost`, at the window position with the worst instruction.

    An access is LDS's own, whose vector may differ from that of the global load. Accesses that
    the compiler merges all show the instruction that they share.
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
    return lds_cost(layout.lds_writes)


def lds_read_cost(layout: Layout, reader: Layout | None = None) -> LdsCost:
    """The cost of reading back what `layout` wrote."""
    return lds_cost(layout.lds_reads(reader))


def lds_write_map(layout: Layout) -> BankMap:
    return bank_map(layout.lds_writes)


def lds_read_map(layout: Layout, reader: Layout | None = None) -> BankMap:
    """Its threads and registers are the reader's."""
    return bank_map(layout.lds_reads(reader))


def lds_cost(accesses: Accesses) -> LdsCost:
    # Shifting every lane by whole 16-byte units changes neither conflicts nor alignment.
    kinds = accesses.kinds(WIDEST_ACCESS_BYTES)
    addresses, newer = as_asked(kinds.addresses, kinds.active), accesses.with_newer_clang
    service = serve(addresses, accesses.bytes_per_lane, rule_of(accesses))
    ways, conflict_cycles = service.worst()
    return LdsCost(
        bytes_per_lane=accesses.bytes_per_lane,
        ways=ways,
        conflict_cycles=conflict_cycles,
        instructions=int(((service.cycles > 0) * kinds.repeats).sum()),
        total_cycles=int((service.cycles * kinds.repeats).sum()),
        total_conflict_cycles=int((service.conflict_cycles * kinds.repeats).sum()),
        doubts=tuple(_doubts(accesses, addresses)),
        instruction=accesses.instruction,
        vector_bytes=accesses.transfer.vector_bytes,
        with_clang22=lds_cost(newer) if newer else None,
    )


def bank_map(accesses: Accesses) -> BankMap:
    transfer, width, rule = accesses.transfer, accesses.bytes_per_lane, rule_of(accesses)
    window, issues = _worst_window(accesses), accesses.issues_per_window
    waves = np.arange(accesses.num_waves)[:, None]
    sampled = accesses.sample(waves, window * issues + np.arange(issues))
    addresses, issue = as_asked(*sampled), accesses.issue_of_register
    service, of_access = serve(addresses, width, rule), accesses.issues_of_access
    starts = accesses.by_thread(addresses)[:, issue]
    banks = (starts + accesses.byte_of_register) // BANK_BYTES % rule.banks
    return BankMap(
        origin=tuple(transfer.origins[window].tolist()),
        traversal=transfer.traversal,
        bytes_per_lane=width,
        rule=rule,
        bank_of=np.where(starts < 0, IDLE, banks),
        ways_of=accesses.by_thread(lane_ways(addresses, width, rule))[:, issue],
        ways=service.ways[:, of_access].max(axis=-1),
        conflict_cycles=service.conflict_cycles[:, of_access].sum(axis=-1),
        addresses=addresses[:, of_access],
    )


def lds_rule(target: Target, width: int, *, is_read: bool) -> LdsRule:
    """Accesses under a word are served as words are, as far as is known."""
    return (target.lds_reads if is_read else target.lds_writes)[max(width, BANK_BYTES)]


def rule_of(accesses: Accesses) -> LdsRule:
    is_read = accesses.transfer.operation is Operation.LOAD
    return lds_rule(accesses.target, accesses.bytes_per_lane, is_read=is_read)


def as_asked(addresses: Ints, active: Mask) -> Ints:
    """In the form that `banks.py` takes. An address below 0 wraps round, and keeps its bank."""
    return np.where(active, addresses & _ADDRESS_BITS, IDLE)


def _worst_window(accesses: Accesses) -> int:
    if len(accesses.transfer.origins) == 1:
        return 0
    addresses, active, of_issue = accesses.kinds(WIDEST_ACCESS_BYTES)
    service = serve(as_asked(addresses, active), accesses.bytes_per_lane, rule_of(accesses))
    return int(service.conflict_cycles.max(axis=0)[of_issue].argmax()) // accesses.issues_per_window


def _doubts(accesses: Accesses, addresses: Ints) -> Iterator[str]:
    target, width, rule = accesses.target, accesses.bytes_per_lane, rule_of(accesses)
    verb = "read" if accesses.transfer.operation is Operation.LOAD else "write"
    if not (rule.confirmed and (width >= BANK_BYTES or target.subword_confirmed)):
        yield f"which lanes {target.name} serves together in a {verb} of {count(width, 'byte')}"
    if not target.broadcast_confirmed and shares_words(addresses, rule):
        yield f"that lanes on {target.name} can share a word"
    if accesses.is_misaligned:
        yield f"what a misaligned {verb} of {width} B costs on {target.name}"
    if accesses.doubt:
        yield accesses.doubt
