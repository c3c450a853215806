"""CK's `static_distributed_tensor`, for all threads at once: `thread_buffer[thread][register]`.

A *span* is the Y-owned H dims of one X, and a *distributed index* one place in it. An index for
each X names the same register in every thread:

>>> rows = TileDistribution(Encoding([], [[2], [3]], [[1]], [[0]], [2], [0]))
>>> tensor = StaticDistributedTensor.from_tile(rows, [[1, 2, 3], [4, 5, 6]])
>>> [tensor[indices].tolist() for indices in sweep_tile(tensor)]
[[1, 4], [2, 5], [3, 6]]
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from math import gcd, prod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cktile_engine.findings import InputError
from cktile_engine.tile.detail import EncodingDetail
from cktile_engine.tile.digits import Ints, packed_strides, weighted_digits
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.view import Array
from cktile_engine.wording import shape

DistributedIndices = Sequence[Sequence[int]]


@dataclass(frozen=True, eq=False, repr=False)
class StaticDistributedTensor:
    distribution: TileDistribution
    thread_buffer: Array

    def __post_init__(self) -> None:
        wanted = self._encoding.num_threads, self._encoding.thread_buffer_size
        if self.thread_buffer.shape != wanted:
            raise InputError(
                f"the buffer must be {shape(wanted)}, threads × registers, "
                f"not {shape(self.thread_buffer.shape)}"
            )

    def __repr__(self) -> str:
        threads, registers = self.thread_buffer.shape
        tile = f"{shape(self.get_lengths())} {self.thread_buffer.dtype}"
        return f"<StaticDistributedTensor {tile}: {threads} threads × {registers} registers>"

    @classmethod
    def from_tile(cls, distribution: TileDistribution, tile: ArrayLike) -> Self:
        """Distribute a whole tile to the registers that own its elements."""
        tile = np.asarray(tile)
        if tile.shape != (wanted := distribution.encoding.x_lengths):
            raise InputError(f"the tile must be {shape(wanted)}, not {shape(tile.shape)}")
        return cls(distribution, tile.take(distribution.elements))

    def to_tile(self, hole: Any = 0) -> Array:
        """Gather the whole tile, taking each element from its first owner."""
        return self.distribution.in_tile(self.thread_buffer, hole)

    def get_num_of_dimension(self) -> int:
        return len(self._encoding.hs)

    def get_lengths(self) -> tuple[int, ...]:
        return self._encoding.x_lengths

    def get_tile_distribution(self) -> TileDistribution:
        return self.distribution

    def get_thread_buffer(self) -> Array:
        return self.thread_buffer

    def get_distributed_spans(self) -> tuple[tuple[int, ...], ...]:
        return self._encoding.span_lengths

    def get_thread_buffer_size(self) -> int:
        return self._encoding.thread_buffer_size

    def initialize(self, value: Any) -> None:
        self.thread_buffer[...] = value

    def get_y_sliced_thread_data(self, origins: Sequence[int], lengths: Sequence[int]) -> Array:
        """`[thread][register of the slice]`, a copy."""
        return self.thread_buffer[:, y_sliced_registers(self._encoding, origins, lengths)]

    def set_y_sliced_thread_data(
        self, origins: Sequence[int], lengths: Sequence[int], data: ArrayLike
    ) -> None:
        self.thread_buffer[:, y_sliced_registers(self._encoding, origins, lengths)] = data

    def __getitem__(self, indices: DistributedIndices) -> Array:
        """`[thread]`: CK's `operator[]`."""
        return self.thread_buffer[:, _register(self.distribution, indices)]

    def __setitem__(self, indices: DistributedIndices, values: ArrayLike) -> None:
        self.thread_buffer[:, _register(self.distribution, indices)] = values

    @property
    def _encoding(self) -> Encoding:
        return self.distribution.encoding


def make_static_distributed_tensor(
    dtype: DTypeLike, distribution: TileDistribution, thread_buffer: ArrayLike = 0
) -> StaticDistributedTensor:
    """Make a tensor. `thread_buffer` is one value, one thread's registers, or every thread's."""
    encoding = distribution.encoding
    wanted, given = (encoding.num_threads, encoding.thread_buffer_size), np.asarray(thread_buffer)
    if given.shape in ((), wanted[1:]):
        given = np.broadcast_to(given, wanted)
    return StaticDistributedTensor(distribution, given.astype(dtype, order="C"))


def sweep_tile_span(span: Sequence[int]) -> Iterator[tuple[int, ...]]:
    return product(*map(range, span))


def sweep_tile(tensor: StaticDistributedTensor) -> Iterator[tuple[tuple[int, ...], ...]]:
    """The distributed indices of every register, with the last X running fastest."""
    return product(*map(sweep_tile_span, tensor.get_distributed_spans()))


def get_y_indices_from_distributed_indices(
    distribution: TileDistribution, indices: DistributedIndices
) -> tuple[int, ...]:
    detail = EncodingDetail(distribution.encoding)
    spans = detail.distributed_spans_lengthss
    if [np.shape(index) for index in indices] != [(len(span),) for span in spans] or not all(
        0 <= place < length for place, length in zip(chain(*indices), chain(*spans), strict=True)
    ):
        raise InputError(f"{indices} is not one index into each of the spans {spans}")
    places = zip(detail.ys_to_span_major, detail.ys_to_span_minor, strict=True)
    return tuple(indices[major][minor] for major, minor in places)


def get_x_indices_from_distributed_indices(
    distribution: TileDistribution, indices: DistributedIndices
) -> Ints:
    """`[thread][x]`: the tile coordinates that a distributed index means in each thread."""
    return distribution.coords[:, _register(distribution, indices)]


def set_tile_if(
    tensor: StaticDistributedTensor, value: Any, predicate: Callable[[Ints], ArrayLike]
) -> None:
    """Set the elements for which `predicate` holds.

    It is called once, with the coordinates as `[x][thread][register]`: `lambda x: x[1] > x[0]`.
    """
    chosen = np.asarray(predicate(np.moveaxis(tensor.distribution.coords, -1, 0)), bool)
    np.copyto(tensor.thread_buffer, np.asarray(value, tensor.thread_buffer.dtype), where=chosen)


def get_y_unpacks_from_x_unpacks(y_lengths: Sequence[int], x_unpacks: int) -> tuple[int, ...]:
    """How many indices of each Y to take at once, so that together they make `x_unpacks`."""
    if x_unpacks < 1 or prod(y_lengths) % x_unpacks:
        raise InputError(f"{x_unpacks} does not divide {shape(y_lengths)}")
    steps, unpacks = prod(y_lengths) // x_unpacks, []
    for length in y_lengths:
        stepped = gcd(length, steps)
        steps //= stepped
        unpacks.append(length // stepped)
    return tuple(unpacks)


def is_similar_distributed_tensor(first: object, second: object) -> bool:
    """Whether both have the same type and registers per thread, however they are distributed."""
    return (
        isinstance(first, StaticDistributedTensor)
        and isinstance(second, StaticDistributedTensor)
        and first.thread_buffer.dtype == second.thread_buffer.dtype
        and first.get_thread_buffer_size() == second.get_thread_buffer_size()
    )


def y_sliced_registers(encoding: Encoding, origins: Sequence[int], lengths: Sequence[int]) -> Ints:
    whole = encoding.y_lengths
    if not len(origins) == len(lengths) == len(whole) or any(
        not 0 <= start < start + length <= limit
        for start, length, limit in zip(origins, lengths, whole, strict=True)
    ):
        raise InputError(
            f"a Y slice of {list(lengths)} at {list(origins)} does not lie in {list(whole)}"
        )
    strides = packed_strides(whole)
    return int(np.dot(origins, strides)) + weighted_digits(zip(lengths, strides, strict=True))


def _register(distribution: TileDistribution, indices: DistributedIndices) -> int:
    ys = get_y_indices_from_distributed_indices(distribution, indices)
    return int(y_sliced_registers(distribution.encoding, ys, [1] * len(ys))[0])
