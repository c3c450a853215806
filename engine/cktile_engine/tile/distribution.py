"""CK's `tile_distribution`: (thread, register) → element, and back.

The map runs from hardware to tile because that way it is a function: an element may have several
owners, or none. Here four lanes share two rows, so every element has two owners:

    lane      0      1      2      3
    holds   row 0  row 1  row 0  row 1

>>> distribution = TileDistribution(Encoding([2], [[2], [3]], [[0, 1]], [[0, 0]], [2], [0]))
>>> distribution.coords[3].tolist()
[[1, 0], [1, 1], [1, 2]]
>>> distribution.owners((1, 2))
[Owner(thread=1, register=2), Owner(thread=3, register=2)]
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cktile_engine.findings import InputError
from cktile_engine.tile.digits import Ints, Mask, packed_strides, weighted_digits
from cktile_engine.tile.encoding import Dim, Encoding, Role
from cktile_engine.tile.validation import blocking_errors, require
from cktile_engine.wording import point, shape

HOLE = -1


class Owner(NamedTuple):
    thread: int
    register: int


@dataclass(frozen=True)
class TileDistribution:
    """The map from slots to elements.

    A *slot* is one register of one thread: `thread * thread_buffer_size + register`.
    """

    encoding: Encoding

    def __post_init__(self) -> None:
        require(blocking_errors(self.encoding))

    def project(self, x_weights: Sequence[int]) -> Ints:
        """`[thread][register]`: the held element's coordinates, weighted and summed."""
        return np.add.outer(*self.parts(x_weights))

    @cached_property
    def coords(self) -> Ints:
        """`[thread][register][x]`: the tile coordinate that each register holds."""
        return self.coords_of(slice(None))

    def coords_of(self, registers: Ints | slice) -> Ints:
        """`[thread][chosen register][x]`, without computing the other registers."""
        of_threads, of_registers = self._coordinate_parts
        # X stays outermost in memory, so that the additions run over long rows.
        return np.moveaxis(of_threads[:, :, None] + of_registers[:, None, registers], 0, -1)

    @cached_property
    def elements(self) -> Ints:
        """`[thread][register]`: the held element's row-major position in the tile."""
        return self.project(packed_strides(self.encoding.x_lengths))

    @cached_property
    def first_slots(self) -> Ints:
        """In the tile's shape: the lowest slot that holds each element, or `HOLE`."""
        # An unused H is held at 0, so any other digit there outweighs every slot.
        never = -prod(self._radices)
        slots = weighted_digits(
            (dim.length, never if dim.claim is None else self._slot_strides[dim.claim])
            for dim in self._h_dims
        )
        return np.maximum(slots, HOLE, out=slots).reshape(self.encoding.x_lengths)

    @cached_property
    def replica_steps(self) -> Ints:
        """`[replica]`: what to add to an element's first slot to reach each of its owners."""
        moving = {dim.claim for dim in self._h_dims}
        digits = enumerate(zip(self._radices, self._slot_strides, strict=True))
        return weighted_digits(digit for index, digit in digits if index not in moving)

    @property
    def num_replicas(self) -> int:
        return len(self.replica_steps)

    @property
    def num_held(self) -> int:
        """How many of the tile's elements have an owner."""
        return prod(self._radices) // self.num_replicas

    @property
    def holes(self) -> Mask:
        return self.first_slots < 0

    def in_tile(self, of_slots: NDArray[Any], hole: object) -> NDArray[Any]:
        """Arrange `[thread][register]` values as a tile, using each element's first owner."""
        tile = of_slots.take(self.first_slots)
        tile[self.holes] = hole
        return tile

    def owners(self, element: Sequence[int]) -> list[Owner]:
        """Every register that holds the element, in thread order; none for a hole."""
        lengths = self.encoding.x_lengths
        if len(element) != len(lengths) or not all(
            0 <= index < length for index, length in zip(element, lengths, strict=True)
        ):
            raise InputError(f"{point(element)} is not in the {shape(lengths)} tile")
        first = int(self.first_slots[tuple(element)])
        if first == HOLE:
            return []
        slots = (first + self.replica_steps).tolist()
        return [Owner(*divmod(slot, self.encoding.thread_buffer_size)) for slot in slots]

    def parts(self, x_weights: Sequence[int]) -> tuple[Ints, Ints]:
        """Split a weighted coordinate into its per-thread and per-register terms."""
        of_threads: list[tuple[int, int]] = []
        of_registers: list[tuple[int, int]] = []
        for index, claim in enumerate(self.encoding.claims):
            dim = self.encoding.dims[claim.dim]
            weight = dim.step * x_weights[dim.x] if dim.x is not None and dim.claim == index else 0
            digits = of_registers if claim.role is Role.REGISTER else of_threads
            digits.append((dim.length, weight))
        return weighted_digits(of_threads), weighted_digits(of_registers)

    @cached_property
    def _coordinate_parts(self) -> tuple[Ints, Ints]:
        axes = np.eye(len(self.encoding.hs), dtype=np.int64).tolist()
        of_threads, of_registers = zip(*map(self.parts, axes), strict=True)
        return np.stack(of_threads), np.stack(of_registers)

    @property
    def _h_dims(self) -> list[Dim]:
        return [dim for dim in self.encoding.dims.values() if dim.x is not None]

    @cached_property
    def _radices(self) -> list[int]:
        return [self.encoding.length_of(claim.dim) for claim in self.encoding.claims]

    @cached_property
    def _slot_strides(self) -> tuple[int, ...]:
        return packed_strides(self._radices)
