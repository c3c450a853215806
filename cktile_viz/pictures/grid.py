"""A tile of any rank laid out as rows and columns, keeping its row-major order."""

from dataclasses import dataclass
from math import log, prod

import numpy as np

from cktile_engine.tile.encoding import Dim, Encoding

_WRAPPED_WIDTH_PER_HEIGHT = 2


@dataclass(frozen=True)
class Axis:
    dims: tuple[Dim, ...]  # the H dims that count along it, outermost first; none of length 1
    x_lengths: tuple[int, ...]
    step: int = 1  # how far along a wrapped 1D tile one row goes

    @property
    def length(self) -> int:
        return prod(dim.length for dim in self.dims)

    def extent(self, level: int) -> int:
        """How many cells one value of `dims[level]` covers."""
        return prod(dim.length for dim in self.dims[level + 1 :])

    def label(self, index: int) -> str:
        return ", ".join(map(str, np.unravel_index(index * self.step, self.x_lengths)))


@dataclass(frozen=True)
class Grid:
    rows: Axis
    columns: Axis

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.length, self.columns.length


def lay_out(encoding: Encoding) -> Grid:
    """The last X runs across and the others down. A 1D tile wraps at one of its H dims."""
    dims = tuple(dim for dim in encoding.dims.values() if dim.x is not None and dim.length > 1)
    lengths = encoding.x_lengths
    if len(lengths) > 1:
        split = sum(dim.x != len(lengths) - 1 for dim in dims)
        return Grid(Axis(dims[:split], lengths[:-1]), Axis(dims[split:], lengths[-1:]))

    def width(split: int) -> int:
        return prod(dim.length for dim in dims[split:])

    def awkwardness(split: int) -> float:
        return abs(log(width(split) ** 2 / lengths[0] / _WRAPPED_WIDTH_PER_HEIGHT))

    split = min(range(len(dims) or 1), key=awkwardness)
    return Grid(Axis(dims[:split], lengths, width(split)), Axis(dims[split:], lengths))
