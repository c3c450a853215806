"""A layout's global accesses as strides alone, which is all that their speed depends on."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from cktile_engine.analysis.coalescing import Coalescing, summarise
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.targets import CacheRule
from cktile_engine.tile.digits import weighted_digits
from cktile_engine.tile.encoding import Role

Steps = tuple[tuple[int, int], ...]  # (length, bytes apart) of each digit, slowest first


class Pattern(NamedTuple):
    """One instruction moves `width` bytes per lane, from `start` plus a step of each digit."""

    width: int
    start: int
    lanes: Steps
    waves: Steps
    repeats: Steps

    @staticmethod
    def of(layout: Layout) -> "Pattern":
        """Masks are left out: this is a tile in the tensor's interior."""
        encoding, tensor, size = layout.encoding, layout.tensor, layout.dtype.size
        if encoding.num_lanes != layout.target.wave_size:
            raise InputError(f"the lane dim is not the {layout.target.wave_size} lanes of a wave")
        vector, width = layout.traversal.scalar_per_vector, layout.instruction_bytes
        steps: dict[Role, list[tuple[int, int]]] = {role: [] for role in Role}
        for index, claim in enumerate(encoding.claims):
            dim = encoding.dims[claim.dim]
            moves = dim.x is not None and dim.claim == index
            apart = dim.step * tensor.strides[dim.x or 0] * size * moves
            run = vector if claim.owner == f"Y{layout.traversal.vector_dim_y}" else 1
            steps[claim.role].append((dim.length // run, apart * run))
        steps[Role.REGISTER].append((layout.vector_bytes // width, width))
        lanes, waves, repeats = (
            tuple(step for step in steps[role] if step[0] > 1)
            for role in (Role.LANE, Role.WAVE, Role.REGISTER)
        )
        return Pattern(width, tensor.origin_offset * size, lanes, waves, repeats)

    def coalescing(self, cache: CacheRule) -> Coalescing:
        """Of the instructions that these lanes make, one for each wave and repeat."""
        line, others = cache.line_bytes, self.waves + self.repeats
        shifting = tuple(sorted((length, apart % line) for length, apart in others if apart % line))
        whole = prod(length for length, apart in others if apart % line == 0)
        return _count_requests(self.width, self.start % line, self.lanes, shifting, whole, cache)


@lru_cache(maxsize=4096)  # a search meets the same lanes under many waves and repeats
def _count_requests(
    width: int, start: int, lanes: Steps, shifting: Steps, whole: int, cache: CacheRule
) -> Coalescing:
    repeats = np.bincount((start + weighted_digits(shifting)) % cache.line_bytes)
    shifts = np.flatnonzero(repeats)
    addresses = shifts[:, None] + weighted_digits(lanes)
    return summarise(addresses, repeats[shifts] * whole, width, cache)
