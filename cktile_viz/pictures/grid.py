"""A tile of any rank, or the threads and their registers, laid out as rows and columns."""

from dataclasses import replace
from math import isqrt, log, prod
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from cktile_engine.tile.digits import Ints
from cktile_engine.tile.encoding import Dim, DimId, Encoding, Role

_WRAPPED_WIDTH_PER_HEIGHT = 2
_WORST_ASPECT = 16  # beside that; past it, a row ends inside a dim
PART_OF_A_DIM = DimId(-1, 0)


class Axis(Struct, frozen=True):
    dims: tuple[Dim, ...]  # the dims that count along it, outermost first; none of length 1
    radices: tuple[int, ...]  # of the numbers in its labels
    step: int = 1  # how far along a wrapped 1D tile one row goes
    form: str = ""  # of a label, if that is not numbers with commas between

    @property
    def length(self) -> int:
        return prod(dim.length for dim in self.dims)

    def extent(self, level: int) -> int:
        """How many cells one value of `dims[level]` covers."""
        return prod(dim.length for dim in self.dims[level + 1 :])

    def digits(self, level: int) -> Ints:
        """`[cell]`: the value of `dims[level]`."""
        return np.arange(self.length) // self.extent(level) % self.dims[level].length

    def label(self, index: int) -> str:
        numbers = np.unravel_index(index * self.step, self.radices)
        return self.form.format(*numbers) or ", ".join(map(str, numbers))


class Grid(Struct, frozen=True):
    rows: Axis
    columns: Axis

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.length, self.columns.length


class Plane(Struct, frozen=True):
    """Which X dims of a tile are on show. Each of the others is held at its index in `at`."""

    shown: tuple[int, ...]  # the last runs across, and the others down
    at: tuple[int, ...]

    @staticmethod
    def whole(rank: int) -> "Plane":
        return Plane(tuple(range(rank)), (0,) * rank)

    @property
    def held(self) -> list[int]:
        return [x for x in range(len(self.at)) if x not in self.shown]

    def fitted(self, lengths: tuple[int, ...]) -> "Plane":
        if len(lengths) != len(self.at):
            return Plane.whole(len(lengths))
        at = tuple(min(i, n - 1) for i, n in zip(self.at, lengths, strict=True))
        return Plane(self.shown, at)

    def cut(self, tile: NDArray[Any]) -> NDArray[Any]:
        at = tuple(self.at[x] for x in self.held)
        return np.asarray(tile.transpose(*self.held, *self.shown)[at])


def lay_out(encoding: Encoding, plane: Plane) -> Grid:
    dims = tuple(dim for x in plane.shown for dim in encoding.h_dims(x) if dim.length > 1)
    lengths = tuple(encoding.x_lengths[x] for x in plane.shown)
    if len(lengths) > 1:
        split = sum(dim.x != plane.shown[-1] for dim in dims)
        return Grid(Axis(dims[:split], lengths[:-1]), Axis(dims[split:], lengths[-1:]))

    return _wrapped(dims, lengths[0])


def lay_out_registers(encoding: Encoding) -> Grid:
    dims = [replace(encoding.dims[claim.dim], role=claim.role) for claim in encoding.claims]
    threads, registers = (
        tuple(dim for dim in dims if dim.length > 1 and (dim.role is Role.REGISTER) == is_y)
        for is_y in (False, True)
    )
    form = "W{0} L{1}" if encoding.num_waves > 1 else "L{1}"
    return Grid(
        Axis(threads, (encoding.num_waves, encoding.num_lanes), form=form),
        Axis(registers, (encoding.thread_buffer_size,), form="r{}"),
    )


def _wrapped(dims: tuple[Dim, ...], length: int) -> Grid:
    """A 1D tile's rows end at one of its H dims, unless that leaves it a thin strip."""

    def awkwardness(width: int) -> float:
        return abs(log(width**2 / length / _WRAPPED_WIDTH_PER_HEIGHT))

    width = min((dim.step * dim.length for dim in dims), key=awkwardness, default=1)
    if awkwardness(width) > log(_WORST_ASPECT):
        widths = (dim.step * factor for dim in dims for factor in _divisors(dim.length))
        width = min(widths, key=awkwardness)
    rows = [dim for dim in dims if dim.step >= width]
    columns = [dim for dim in dims if dim.step * dim.length <= width]
    for dim in dims:
        if dim.step < width < dim.step * dim.length:
            part, low = replace(dim, id=PART_OF_A_DIM), width // dim.step
            rows.append(replace(part, label=f"{dim.label}/{low}", length=dim.length // low))
            columns.insert(0, replace(part, label=f"{dim.label}%{low}", length=low))
    return Grid(Axis(tuple(rows), (length,), width), Axis(tuple(columns), (length,)))


def _divisors(number: int) -> list[int]:
    small = [factor for factor in range(1, isqrt(number) + 1) if number % factor == 0]
    return [*small, *(number // factor for factor in small)]
