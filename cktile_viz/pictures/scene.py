"""The window on its tensor, in the plane of the last two X dims."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cktile_engine.layout import Layout
from cktile_engine.tile.placement import Bounds
from cktile_viz.picks import Pick
from cktile_viz.pictures.palette import Colours
from cktile_viz.pictures.picture import Light
from cktile_viz.pictures.views import OwnerPicture

_CONTEXT = 0.75  # of a tile, shown on each side of the window
_LEAST_CONTEXT = 0.12
_FEWEST_SHOWN = 12


class Box(NamedTuple):
    """In elements of the tensor."""

    top: float
    left: float
    bottom: float
    right: float

    def around(self, other: "Box") -> "Box":
        return Box(*np.minimum(self[:2], other[:2]), *np.maximum(self[2:], other[2:]))

    def zoomed(self, factor: float, about: tuple[float, float]) -> "Box":
        """No side shrinks below a few elements."""
        low, high = np.subtract(self[:2], about), np.subtract(self[2:], about)
        factors = np.minimum(factor, np.maximum((high - low) / _FEWEST_SHOWN, 1))
        return Box(*(about + low / factors), *(about + high / factors))


@dataclass(frozen=True)
class Scene:
    """A 1D tile is one row. Of a tile with more dims, the first plane is shown."""

    layout: Layout

    @property
    def tile(self) -> tuple[int, int]:
        return _plane(self.layout.encoding.x_lengths, 1)

    @property
    def window(self) -> Box:
        (top, left), (rows, columns) = _plane(self.layout.tensor.origin, 0), self.tile
        return Box(top, left, top + rows, left + columns)

    @property
    def tensor(self) -> Box:
        return Box(0, 0, *_plane(self.layout.tensor.lengths, 1))

    @property
    def padded(self) -> Box:
        return Box(0, 0, *_plane(self.layout.placement.descriptor.lengths, 1))

    @property
    def neighbourhood(self) -> Box:
        """The window, and a little of the tensor on each side where there is some."""
        start, end, tile = np.array(self.window[:2]), np.array(self.window[2:]), np.array(self.tile)
        low = np.clip(0, start - _CONTEXT * tile, start) - _LEAST_CONTEXT * tile
        high = np.clip(self.padded[2:], end, end + _CONTEXT * tile) + _LEAST_CONTEXT * tile
        return Box(*low, *high)

    @property
    def vector(self) -> tuple[int, int]:
        """The rows and columns that one vector covers."""
        layout = self.layout
        along = layout.tensor.contiguous_dim - len(layout.encoding.hs)
        width = layout.traversal.scalar_per_vector
        return width if along == -2 else 1, width if along == -1 else 1

    @cached_property
    def colours(self) -> Colours:
        return self._first_plane(self._owners.colours)

    def light(self, pick: Pick | None) -> Light | None:
        light, shape = self._owners.light(pick), self._owners.grid.shape
        return None if light is None else self._first_plane(np.broadcast_to(light, shape))

    def place_of(self, element: tuple[int, ...]) -> tuple[float, float] | None:
        row, column = _plane(element, 0)
        return None if any(element[:-2]) else (self.window.top + row, self.window.left + column)

    @cached_property
    def _owners(self) -> OwnerPicture:
        return OwnerPicture(self.layout)

    @cached_property
    def bounds(self) -> NDArray[np.uint8]:
        of_slots = self.layout.placement.bounds
        return self._first_plane(self.layout.distribution.in_tile(of_slots, Bounds.INSIDE))

    def element_at(self, row: float, column: float) -> tuple[int, ...] | None:
        window, rank = self.window, len(self.layout.encoding.hs)
        if not (window.top <= row < window.bottom and window.left <= column < window.right):
            return None
        return (*[0] * rank, int(row - window.top), int(column - window.left))[-rank:]

    def moved(self, *steps: int) -> tuple[int, ...]:
        """The origin after a step along the last dims."""
        origin = self.layout.tensor.origin
        step = (*[0] * len(origin), *steps)[-len(origin) :]
        return tuple(start + by for start, by in zip(origin, step, strict=True))

    def _first_plane(self, tile: NDArray[np.generic]) -> NDArray[Any]:
        return np.asarray(tile.reshape(-1, *self.tile)[0])


def _plane(numbers: tuple[int, ...], missing: int) -> tuple[int, int]:
    *_, rows, columns = missing, *numbers
    return rows, columns
