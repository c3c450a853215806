"""How LDS serves one wave instruction.

A wave is served in phases, and a phase takes as many cycles as the most distinct words that it
asks of one bank. Lanes that ask for the same word share it. With lanes 64 bytes apart:

>>> rule = LdsRule(phases=((0, 1, 2, 3),), banks=32)
>>> [(each.bank, each.lanes) for each in collisions(np.array([[0, 64, 128, 192]]), 4, rule)]
[(0, (0, 2)), (16, (1, 3))]

Addresses are `[...][lane]` in bytes, aligned to the access, and `IDLE` for a lane left out.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from cktile_engine.targets import LdsRule
from cktile_engine.tile.digits import Ints, Mask

BANK_BYTES = 4
IDLE = -1


@dataclass(frozen=True)
class Collision:
    """Lanes of one phase that ask the same banks for different words."""

    piece: int  # which of a split vector's instructions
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
    ways = _words_asked(addresses, bytes_per_lane, rule).max(axis=-1)
    cycles = ways.sum(axis=-1)
    return Service(ways.max(axis=-1), cycles, cycles - (ways > 0).sum(axis=-1))


def lane_ways(addresses: Ints, bytes_per_lane: int, rule: LdsRule) -> Ints:
    """`[...][lane]`: how many words the lane's phase asks of the lane's banks; 0 if it is idle."""
    words = _words_asked(addresses, bytes_per_lane, rule)
    groups = words.shape[-1]
    places = _phases(addresses, rule) * groups + addresses // _unit(bytes_per_lane) % groups
    asked = np.take_along_axis(words.reshape(*addresses.shape[:-1], -1), places, axis=-1)
    return np.where(addresses < 0, 0, asked)


def collisions(pieces: Ints, bytes_per_lane: int, rule: LdsRule) -> list[Collision]:
    """Of the instructions `[piece][lane]`, by piece, phase and bank."""
    ways = lane_ways(pieces, bytes_per_lane, rule)
    phases = np.broadcast_to(_phases(pieces, rule), pieces.shape)
    unit = _unit(bytes_per_lane)
    banks = pieces // unit * unit // BANK_BYTES % rule.banks
    lanes: dict[tuple[int, int, int], list[int]] = {}
    for piece, lane in np.argwhere(ways > 1).tolist():
        place = piece, int(phases[piece, lane]), int(banks[piece, lane])
        lanes.setdefault(place, []).append(lane)
    span = -(-bytes_per_lane // BANK_BYTES)
    return [
        Collision(piece, phase, bank, span, tuple(those), int(ways[piece, those[0]]))
        for (piece, phase, bank), those in sorted(lanes.items())
    ]


def shares_words(addresses: Ints, rule: LdsRule) -> bool:
    """Whether two lanes of a phase ever ask for the same word."""
    words = np.sort(addresses[..., _lanes(rule.phases)] // BANK_BYTES, axis=-1)
    return bool(((words[..., 1:] == words[..., :-1]) & (words[..., 1:] >= 0)).any())


def _unit(bytes_per_lane: int) -> int:
    """An aligned access covers a whole group of banks, so one group stands for all of its banks."""
    return max(1 << (bytes_per_lane - 1).bit_length(), BANK_BYTES)


def _words_asked(addresses: Ints, bytes_per_lane: int, rule: LdsRule) -> Ints:
    """`[...][phase][group of banks]`: how many different words."""
    unit, lanes = _unit(bytes_per_lane), _lanes(rule.phases)
    units, groups = addresses // unit, rule.banks * BANK_BYTES // unit
    words = _count(units[..., lanes], groups)
    if rule.merges_pairs and (paired := _is_paired(addresses)).any():
        merged = _count(units[paired][..., lanes.reshape(len(lanes) // 2, -1)], groups)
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
