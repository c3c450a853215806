"""Global accesses described by strides alone, so that a search can score thousands cheaply."""

from math import gcd
from typing import NamedTuple

from cktile_engine.access.accesses import Accesses
from cktile_engine.findings import InputError
from cktile_engine.tile.encoding import Role

Steps = tuple[tuple[int, int], ...]  # (length, bytes apart) of each digit, slowest first


class StridedAccesses(NamedTuple):
    """One instruction moves `width` bytes per lane, from `start` plus a step of each digit."""

    width: int
    start: int
    lanes: Steps
    waves: Steps
    repeats: Steps

    @staticmethod
    def of(accesses: Accesses) -> "StridedAccesses":
        """Describe a tile in the tensor's interior, where no lane is masked."""
        transfer, wave_size = accesses.transfer, accesses.target.wave_size
        encoding, buffer = transfer.distribution.encoding, transfer.buffer
        if encoding.num_lanes != wave_size:
            raise InputError(f"the lane dim is not the {wave_size} lanes of a wave")
        # How much of each Y one instruction covers, from the fastest Y up.
        covered, left = {}, accesses.elements_per_lane
        ys = accesses.merged_ys or (transfer.traversal.vector_dim_y,)
        for y in reversed(ys if left > 1 else ()):
            covered[f"Y{y}"] = gcd(left, encoding.y_lengths[y])
            left //= covered[f"Y{y}"]
        steps: dict[Role, list[tuple[int, int]]] = {role: [] for role in Role}
        for index, claim in enumerate(encoding.claims):
            dim, run = encoding.dims[claim.dim], covered.get(claim.owner, 1)
            moves = dim.x is not None and dim.claim == index
            apart = dim.step * run * transfer.strides[dim.x or 0] if moves else 0
            if dim.length > run:
                steps[claim.role].append((dim.length // run, buffer.dtype.bytes_of(apart)))
        start = buffer.base + buffer.dtype.bytes_of(
            buffer.descriptor.offset_at(transfer.placement.origin)
        )
        digits = (tuple(steps[role]) for role in (Role.LANE, Role.WAVE, Role.REGISTER))
        return StridedAccesses(accesses.bytes_per_lane, start, *digits)
