"""How a `tile_window` walks a thread's registers: CK's `load_store_traits`.

One Y may be a vector, and the accesses then count through the Ys. In a snake, a Y runs backwards
on every other pass, so that each step changes one Y only:

>>> Traversal((2, 6), vector_dim_y=1, scalar_per_vector=2, order=Order.SNAKE).access_ys.tolist()
[[0, 0], [0, 2], [0, 4], [1, 4], [1, 2], [1, 0]]
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import prod

import numpy as np

from cktile_engine.tile.digits import Ints, inverse_permutation, packed_strides
from cktile_engine.tile.encoding import DimId, Encoding
from cktile_engine.tile.transforms import Guarantee, Unmerge


class Order(StrEnum):
    SNAKE = "snake"  # CK of October 2024
    ROW_MAJOR = "row-major"  # CK of November 2025


@dataclass(frozen=True)
class Traversal:
    y_lengths: tuple[int, ...]
    vector_dim_y: int
    scalar_per_vector: int
    order: Order

    @property
    def num_access(self) -> int:
        return prod(self.y_lengths) // self.scalar_per_vector

    @cached_property
    def access_ys(self) -> Ints:
        """`[access][y]`: where each access starts."""
        starts = np.empty((self.num_access, len(self.y_lengths)), np.int64)
        for y, column in enumerate(self._start_columns()):
            starts[:, y] = column
        return starts

    @cached_property
    def registers(self) -> Ints:
        """`[access][element of the vector]`: the register that it fills."""
        strides = packed_strides(self.y_lengths) or (1,)
        first = self.access_ys @ np.array(strides[: len(self.y_lengths)], np.int64)
        return first[:, None] + np.arange(self.scalar_per_vector) * strides[self.vector_dim_y]

    @cached_property
    def access_of_register(self) -> Ints:
        return self._turn_of_register // self.scalar_per_vector

    @cached_property
    def place_in_vector(self) -> Ints:
        """`[register]`: which element of its vector it is."""
        return self._turn_of_register % self.scalar_per_vector

    @cached_property
    def _turn_of_register(self) -> Ints:
        return inverse_permutation(self.registers)

    def _start_columns(self) -> list[Ints]:
        steps = [
            self.scalar_per_vector if y == self.vector_dim_y else 1
            for y in range(len(self.y_lengths))
        ]
        counts = [length // step for length, step in zip(self.y_lengths, steps, strict=True)]
        accesses = np.arange(self.num_access)
        columns = []
        for count, period, step in zip(counts, packed_strides(counts), steps, strict=True):
            passes, counter = np.divmod(accesses // period, count)
            if self.order is Order.SNAKE:
                counter = np.where(passes % 2, count - 1 - counter, counter)
            columns.append(counter * step)
        return columns


def y_guarantees(encoding: Encoding, x_guarantees: Sequence[Guarantee]) -> tuple[Guarantee, ...]:
    """CK's `get_window_adaptor_ys_safe_vector_length_strides`.

    Only the last H of an X inherits its guarantee.
    """
    inherited = {
        DimId(x + 1, minor): guarantee
        for x, lengths in enumerate(encoding.hs)
        if lengths
        for minor, guarantee in enumerate(Unmerge(lengths).upper_guarantees([x_guarantees[x]]))
    }
    return tuple(inherited.get(dim, Guarantee()) for dim in encoding.ys)


def plan_traversal(
    encoding: Encoding, x_guarantees: Sequence[Guarantee], order: Order
) -> Traversal:
    vector_dim_y, scalar_per_vector = 0, 1
    for y, (length, stride) in enumerate(y_guarantees(encoding, x_guarantees)):
        if stride == 1 and length > scalar_per_vector:
            vector_dim_y, scalar_per_vector = y, length
    return Traversal(encoding.y_lengths, vector_dim_y, scalar_per_vector, Order(order))
