"""Bank conflicts when a layout writes its tile to LDS, or reads one from it.

A wave is served in phases, and a phase takes as many cycles as the most distinct words that it
asks of one bank. Lanes that ask for the same word share it. With lanes 64 bytes apart:

>>> rule = LdsRule(phases=((0, 1, 2, 3),), banks=32)
>>> [(each.bank, each.lanes) for each in collisions(np.array([[0, 64, 128, 192]]), 4, rule)]
[(0, (0, 2)), (16, (1, 3))]

Addresses are `[...][lane]` in bytes, and `IDLE` for a lane left out. A misaligned access is taken
to ask for every word that it touches.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from cktile_engine.access.accesses import Accesses
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES, LdsRule, Target
from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Ints, Mask
from cktile_engine.tile.traversal import Traversal
from cktile_engine.wording import count, unless_confirmed

BANK_BYTES = 4
IDLE = -1
_ADDRESS_BITS = (1 << 62) - 1


@dataclass(frozen=True)
class Collision:
    """Lanes of one phase that ask the same banks for different words."""

    piece: int  # which of a long vector's instructions
    phase: int
    bank: int  # the first of `banks` in a row
    banks: int
    lanes: tuple[int, ...]
    ways: int


class Service(NamedTuple):
    """How LDS serves a set of instructions, with figures for each instruction."""

    ways: Ints
    cycles: Ints
    conflict_cycles: Ints

    def worst(self) -> tuple[int, int]:
        """The ways and the conflict cycles of the instruction that has the most such cycles."""
        most = self.conflict_cycles.max()
        return max(int(self.ways[self.conflict_cycles == most].max()), 1), int(most)


def serve(addresses: Ints, bytes_per_lane: int, rule: LdsRule) -> Service:
    ways = _words_asked(addresses, *_units(addresses, bytes_per_lane), rule).max(axis=-1)
    cycles = ways.sum(axis=-1)
    return Service(ways.max(axis=-1), cycles, cycles - (ways > 0).sum(axis=-1))


def lane_ways(addresses: Ints, bytes_per_lane: int, rule: LdsRule) -> Ints:
    """`[...][lane]`: how many words the lane's phase asks of its busiest bank; 0 if it is idle."""
    return np.asarray(_unit_ways(addresses, *_units(addresses, bytes_per_lane), rule).max(axis=-1))


def collisions(pieces: Ints, bytes_per_lane: int, rule: LdsRule) -> list[Collision]:
    """The collisions of the instructions `[piece][lane]`, ordered by piece, phase and bank."""
    units, unit = _units(pieces, bytes_per_lane)
    ways = _unit_ways(pieces, units, unit, rule)
    phases = np.broadcast_to(_phases(pieces, rule), pieces.shape)
    banks = units * (unit // BANK_BYTES) % rule.banks
    lanes: dict[tuple[int, int, int, int], dict[int, None]] = {}
    for at in map(tuple, np.argwhere(ways > 1).tolist()):
        place = at[0], int(phases[at[:2]]), int(banks[at]), int(ways[at])
        lanes.setdefault(place, {})[at[1]] = None
    span = -(-min(unit, bytes_per_lane) // BANK_BYTES)
    return [
        Collision(piece, phase, bank, span, tuple(those), words)
        for (piece, phase, bank, words), those in sorted(lanes.items())
    ]


def shares_words(addresses: Ints, rule: LdsRule) -> bool:
    """Whether two lanes of a phase ever ask for the same word."""
    words = np.sort(addresses[..., _lanes(rule.phases)] // BANK_BYTES, axis=-1)
    return bool(((words[..., 1:] == words[..., :-1]) & (words[..., 1:] >= 0)).any())


def _units(addresses: Ints, bytes_per_lane: int) -> tuple[Ints, int]:
    """What each lane asks for, as `[...][lane][unit]`, and the bytes of a unit.

    An aligned access covers a whole group of banks, so that one unit can stand for all its words.
    """
    starts = addresses[..., None]
    alignment = 1 << (bytes_per_lane - 1).bit_length()
    if not np.bitwise_or.reduce(np.maximum(addresses, 0), None) % alignment:
        unit = max(alignment, BANK_BYTES)
        return starts // unit, unit
    touched = np.append(np.arange(0, bytes_per_lane, BANK_BYTES), bytes_per_lane - 1)
    return np.where(starts < 0, IDLE, (starts + touched) // BANK_BYTES), BANK_BYTES


def _unit_ways(addresses: Ints, units: Ints, unit: int, rule: LdsRule) -> Ints:
    words, outer = _words_asked(addresses, units, unit, rule), addresses.shape[:-1]
    groups = words.shape[-1]
    places = _phases(addresses, rule)[..., None] * groups + units % groups
    asked = np.take_along_axis(words.reshape(*outer, -1), places.reshape(*outer, -1), axis=-1)
    return np.where(units < 0, 0, asked.reshape(units.shape))


def _words_asked(addresses: Ints, units: Ints, unit: int, rule: LdsRule) -> Ints:
    """`[...][phase][group of banks]`: how many different words."""
    lanes, groups = _lanes(rule.phases), rule.banks * BANK_BYTES // unit
    by_phase = units[..., lanes, :].reshape(*addresses.shape[:-1], len(lanes), -1)
    words = _count(by_phase, groups)
    if rule.merges_pairs and (paired := _is_paired(addresses)).any():
        merged = _count(by_phase[paired].reshape(int(paired.sum()), len(lanes) // 2, -1), groups)
        words[paired] = np.concatenate([merged, np.zeros_like(merged)], axis=-2)
    return words


def _count(units: Ints, groups: int) -> Ints:
    """From `[...][lane of the phase]` to `[...][group]`."""
    ordered = np.sort(units, axis=-1).reshape(-1, units.shape[-1])
    is_new = ordered >= 0
    is_new[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    places = np.arange(len(ordered))[:, None] * groups + (ordered & (groups - 1))
    hits = np.bincount(places[is_new], minlength=len(ordered) * groups)
    return hits.reshape(*units.shape[:-1], groups)


def _is_paired(addresses: Ints) -> Mask:
    """Whether every lane has the address of lane XOR 1, or every lane that of lane XOR 2."""
    lanes = np.arange(addresses.shape[-1])
    others = addresses[..., np.stack([lanes ^ 1, lanes ^ 2])]
    own = addresses[..., None, :]
    return np.asarray(((own == others) | (own < 0) | (others < 0)).all(axis=-1).any(axis=-1))


def _phases(addresses: Ints, rule: LdsRule) -> Ints:
    """The phase of each lane, in a shape that broadcasts against the addresses."""
    lanes = _lanes(rule.phases)
    phases: Ints = np.argsort(lanes, axis=None) // lanes.shape[1]
    return phases // (1 + _is_paired(addresses)[..., None]) if rule.merges_pairs else phases


@cache
def _lanes(phases: tuple[tuple[int, ...], ...]) -> Ints:
    return np.array(phases)


@dataclass(frozen=True)
class LdsCost:
    bytes_per_lane: int
    ways: int  # of the worst instruction
    conflict_cycles: int  # of the worst instruction
    instructions: int  # wave instructions that cover the buffer once
    total_cycles: int  # summed over those instructions
    total_conflict_cycles: int
    doubts: tuple[str, ...] = ()  # the unconfirmed facts that this rests on
    instruction: str | None = None  # the mnemonic, or None if CK refuses the vector
    vector_bytes: int = 0  # of CK's own vector
    with_clang22: "LdsCost | None" = None  # if that compiler chooses another width than clang 19
    measured: bool = False  # whether its banks and phases were measured on the user's card

    @property
    def confirmed(self) -> bool:
        return not self.doubts

    @property
    def trust(self) -> str:
        """The suffix for a verdict that says how certain it is."""
        is_measured = self.measured and self.confirmed
        return " (measured on your card)" if is_measured else unless_confirmed(self.confirmed)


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
        """`[thread][register]`: whether the register's access has a bank conflict."""
        return self.ways_of > 1

    @property
    def worst(self) -> tuple[int, int]:
        """The first (wave, access) with the most conflict cycles."""
        return divmod(int(self.conflict_cycles.argmax()), self.traversal.num_access)

    def collisions(self, wave: int, access: int) -> list[Collision]:
        return collisions(self.addresses[wave, access], self.bytes_per_lane, self.rule)


@dataclass(frozen=True, eq=False)
class Phase:
    """The lanes of one wave's instruction that LDS serves together."""

    wave: int
    issue: int
    number: int
    addresses: dict[int, int]  # by lane, for those that take part
    words: Ints  # [bank]: how many different words they ask of it
    collisions: list[Collision]

    @staticmethod
    def of(accesses: Accesses, wave: int, issue: int, number: int) -> "Phase":
        width, rule = accesses.bytes_per_lane, rule_of(accesses)
        addresses, active = accesses.sample(np.array([wave]), np.array([issue]))
        asked = as_asked(addresses, active)
        lanes = np.flatnonzero(active & (_phases(asked, rule) == number))
        units, unit = _units(asked, width)
        words = _words_asked(asked, units, unit, rule)[0, number].repeat(unit // BANK_BYTES)
        words[np.arange(rule.banks) * BANK_BYTES % unit >= width] = 0  # 12 B of a unit of 16
        found = [each for each in collisions(asked, width, rule) if each.phase == number]
        by_lane = dict(zip(lanes.tolist(), addresses[0, lanes].tolist(), strict=True))
        return Phase(wave, issue, number, by_lane, words, found)

    @property
    def ways(self) -> int:
        return int(self.words.max())

    def word_of(self, lane: int, bank: int) -> int:
        """The word that the lane asks of a bank that it touches."""
        first = self.addresses[lane] // BANK_BYTES
        return first + (bank - first) % len(self.words)

    def rivals(self, lane: int) -> tuple[list[int], list[int]]:
        """The lanes that ask this lane's banks for other words, and those banks."""
        met = [each for each in self.collisions if lane in each.lanes]
        lanes = {
            other
            for each in met
            for other in each.lanes
            if self.word_of(other, each.bank) != self.word_of(lane, each.bank)
        }
        return sorted(lanes), [each.bank + step for each in met for step in range(each.banks)]


def phase_of_lane(accesses: Accesses, wave: int, issue: int, lane: int) -> int:
    asked = as_asked(*accesses.sample(np.array([wave]), np.array([issue])))
    return int(_phases(asked, rule_of(accesses)).flat[lane])


def phase_ways(accesses: Accesses) -> Ints:
    """`[wave][issue][phase]`: the cycles that it takes, which are 0 if no lane takes part."""
    addresses, active, of_issue = accesses.kinds(WIDEST_ACCESS_BYTES)
    asked = as_asked(addresses, active)
    words = _words_asked(asked, *_units(asked, accesses.bytes_per_lane), rule_of(accesses))
    return np.asarray(words.max(axis=-1)[:, of_issue])


def worst_phase(ways: Ints) -> tuple[int, int, int]:
    """Given `phase_ways`, the busiest phase of the instruction with the most conflict cycles."""
    extra = np.maximum(ways - 1, 0).sum(axis=-1, keepdims=True)
    wave, issue, number = np.unravel_index((ways * (extra == extra.max())).argmax(), ways.shape)
    return int(wave), int(issue), int(number)


def lds_write_cost(layout: Layout) -> LdsCost:
    return lds_cost(layout.lds_writes)


def lds_read_cost(layout: Layout, reader: Layout | None = None) -> LdsCost:
    """The cost of reading back what `layout` wrote."""
    return lds_cost(layout.lds_reads(reader))


def lds_write_map(layout: Layout) -> BankMap:
    return bank_map(layout.lds_writes)


def lds_read_map(layout: Layout, reader: Layout | None = None) -> BankMap:
    """The bank map of reading the tile back, indexed by the reader's threads and registers."""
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
        measured=rule_of(accesses).measured,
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
    """The bank rule for an access width. Sub-word accesses use a word's rule unless measured."""
    rules = target.lds_reads if is_read else target.lds_writes
    return rules.get(width) or rules[max(width, BANK_BYTES)]


def rule_of(accesses: Accesses) -> LdsRule:
    return lds_rule(accesses.target, accesses.bytes_per_lane, is_read=verb_of(accesses) == "read")


def verb_of(accesses: Accesses) -> str:
    """The verb for these LDS accesses in a message."""
    return "read" if accesses.transfer.operation.reads else "write"


def as_asked(addresses: Ints, active: Mask) -> Ints:
    """The addresses with `IDLE` for inactive lanes. Negative ones wrap and keep their bank."""
    return np.where(active, addresses & _ADDRESS_BITS, IDLE)


def _worst_window(accesses: Accesses) -> int:
    if len(accesses.transfer.origins) == 1:
        return 0
    addresses, active, of_issue = accesses.kinds(WIDEST_ACCESS_BYTES)
    service = serve(as_asked(addresses, active), accesses.bytes_per_lane, rule_of(accesses))
    return int(service.conflict_cycles.max(axis=0)[of_issue].argmax()) // accesses.issues_per_window


def _doubts(accesses: Accesses, addresses: Ints) -> Iterator[str]:
    target, width, rule = accesses.target, accesses.bytes_per_lane, rule_of(accesses)
    verb = verb_of(accesses)
    if not (rule.confirmed and (width >= BANK_BYTES or target.subword_confirmed or rule.measured)):
        yield f"which lanes {target.name} serves together in a {verb} of {count(width, 'byte')}"
    if not target.broadcast_confirmed and shares_words(addresses, rule):
        yield f"that lanes on {target.name} can share a word"
    if accesses.is_misaligned:
        yield f"what a misaligned {verb} of {width} B costs on {target.name}"
    if accesses.doubt:
        yield accesses.doubt
