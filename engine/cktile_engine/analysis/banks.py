"""How LDS serves one wave instruction.

A wave is served in phases, and a phase takes as many cycles as the most distinct words that it
asks of one bank. Lanes that ask for the same word share it. With lanes 64 bytes apart:

>>> rule = LdsRule(phases=((0, 1, 2, 3),), banks=32)
>>> [(each.bank, each.lanes) for each in collisions(np.array([[0, 64, 128, 192]]), 4, rule)]
[(0, (0, 2)), (16, (1, 3))]

Addresses are `[...][lane]` in bytes, and `IDLE` for a lane left out. A misaligned access is taken
to ask for every word that it touches.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from cktile_engine.hardware.targets import LdsRule
from cktile_engine.tile.digits import Ints, Mask

BANK_BYTES = 4
IDLE = -1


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
    """Per instruction."""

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
    """Of the instructions `[piece][lane]`, by piece, phase and bank."""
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
    is_idle, starts = addresses[..., None] < 0, addresses[..., None]
    alignment = 1 << (bytes_per_lane - 1).bit_length()
    if not np.bitwise_or.reduce(starts, None, where=~is_idle) % alignment:
        unit = max(alignment, BANK_BYTES)
        return starts // unit, unit
    touched = np.append(np.arange(0, bytes_per_lane, BANK_BYTES), bytes_per_lane - 1)
    return np.where(is_idle, IDLE, (starts + touched) // BANK_BYTES), BANK_BYTES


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
