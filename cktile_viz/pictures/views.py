"""The heatmaps. Each looks its colours and labels up by slot, and computes no mapping itself."""

from abc import ABC, abstractmethod
from enum import StrEnum
from functools import cached_property
from itertools import takewhile
from math import prod
from typing import NamedTuple

import numpy as np

from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.encoding import Role
from cktile_viz.pictures import palette
from cktile_viz.pictures.grid import Axis, lay_out
from cktile_viz.pictures.palette import Colours

_MOST_WAVES_IN_LEGEND = 16
_MOST_NUMBERS_LISTED = 4


class View(StrEnum):
    OWNER = "owner"
    ORDER = "order"
    VECTORS = "vectors"


class Swatch(NamedTuple):
    text: str
    colours: Colours


class Picture(ABC):
    """A *block* is a rectangle of cells that share one label."""

    title: str

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.grid = lay_out(layout.encoding)
        self.slots = layout.distribution.first_slots.reshape(self.grid.shape)
        self.block = self._block_along(self.grid.rows), self._block_along(self.grid.columns)
        self._registers = layout.encoding.thread_buffer_size

    @cached_property
    def colours(self) -> Colours:
        """`[row][column]`, with holes transparent."""
        colours = self._colour(self.slots)
        if self.has_holes:
            colours[self.slots < 0] = palette.TRANSPARENT
        return colours

    @property
    def has_holes(self) -> bool:
        return self.layout.distribution.num_held < self.slots.size

    def element_at(self, row: int, column: int) -> tuple[int, ...]:
        place = row * self.grid.shape[1] + column
        return tuple(map(int, np.unravel_index(place, self.layout.encoding.x_lengths)))

    def cell_of(self, element: tuple[int, ...]) -> tuple[int, int]:
        place = int(np.ravel_multi_index(element, self.layout.encoding.x_lengths))
        return divmod(place, self.grid.shape[1])

    def cells_of(self, places: Ints) -> Ints:
        """`[...][row, column]` for row-major places in the tile."""
        return np.stack(np.divmod(places, self.grid.shape[1]), axis=-1)

    def cell_labels(self, slot: int, style: int) -> tuple[str, str]:
        """Two lines, for when each cell has room for its own."""
        return self.label(slot, style), f"r{slot % self._registers}"

    def _block_along(self, axis: Axis) -> int:
        """One vector, if it lies along this axis."""
        traversal, ys = self.layout.traversal, self.layout.encoding.ys
        if not (axis.dims and ys and axis.dims[-1].owner == f"Y{traversal.vector_dim_y}"):
            return 1
        return traversal.scalar_per_vector

    @abstractmethod
    def _colour(self, slots: Ints) -> Colours: ...

    @abstractmethod
    def label(self, slot: int, style: int) -> str:
        """The label of the block that starts with this slot. Higher styles are shorter."""

    @abstractmethod
    def legend(self) -> tuple[list[Swatch], str]:
        """The swatches, and a remark."""


LABEL_STYLES = 3


class OwnerPicture(Picture):
    title = "Owner"

    @cached_property
    def _shades(self) -> Colours:
        lanes = self.layout.encoding.num_lanes
        hues = palette.WAVE_HUES[: self.layout.encoding.num_waves]
        return np.stack([palette.shades(hue, lanes) for hue in hues])

    @cached_property
    def _copies(self) -> tuple[list[int], list[int]]:
        """How many waves, and how many lanes, past an element's first owner its copies are."""
        threads = self.layout.distribution.replica_steps // self._registers
        waves, lanes = np.divmod(threads, self.layout.encoding.num_lanes)
        return np.unique(waves).tolist(), np.unique(lanes).tolist()

    def _block_along(self, axis: Axis) -> int:
        shared = takewhile(lambda dim: dim.role is Role.REGISTER, reversed(axis.dims))
        return prod(dim.length for dim in shared)

    def _colour(self, slots: Ints) -> Colours:
        return self._shades.take(slots // self._registers, mode="wrap")

    def label(self, slot: int, style: int) -> str:
        wave, lane = divmod(slot // self._registers, self.layout.encoding.num_lanes)
        replicas = self.layout.distribution.num_replicas
        if style == 0:
            waves = _numbers(wave, self._copies[0])
            has_waves = self.layout.encoding.num_waves > 1
            return f"W{waves} " * has_waves + f"L{_numbers(lane, self._copies[1])}"
        return f"{lane} ×{replicas}" if style == 1 and replicas > 1 else str(lane)

    def legend(self) -> tuple[list[Swatch], str]:
        encoding, copies = self.layout.encoding, self._copies[0]
        per_wave = encoding.num_lanes * self._registers
        shown = np.bincount(self.slots[self.slots >= 0] // per_wave).nonzero()[0]
        swatches = [
            Swatch(
                f"wave{'s' * (len(copies) > 1)} {_numbers(wave, copies, ', ')}",
                self._shades[wave % len(self._shades)],
            )
            for wave in shown[:_MOST_WAVES_IN_LEGEND].tolist()
        ]
        remark = f"lane 0 → {encoding.num_lanes - 1}, light to dark"
        if (replicas := self.layout.distribution.num_replicas) > 1:
            remark += f"; {replicas} owners each, coloured by the first"
        return swatches, remark


class OrderPicture(Picture):
    title = "Access order"

    @cached_property
    def _scale(self) -> Colours:
        return palette.ordered(self.layout.traversal.num_access)

    def _colour(self, slots: Ints) -> Colours:
        return self._scale[self.layout.traversal.access_of_register][slots % self._registers]

    def label(self, slot: int, style: int) -> str:
        return str(self.layout.traversal.access_of_register[slot % self._registers])

    def legend(self) -> tuple[list[Swatch], str]:
        traversal = self.layout.traversal
        text = "access 0" + f" → {traversal.num_access - 1}" * (traversal.num_access > 1)
        return [Swatch(text, self._scale)], f"{traversal.order} order"


class VectorPicture(Picture):
    title = "Vectors"

    @cached_property
    def _shades(self) -> Colours:
        width = self.layout.traversal.scalar_per_vector
        # Only the middle of the range, so that a vector reads as one thing.
        return np.stack(
            [palette.shades(hue, 2 * width)[width // 2 :][:width] for hue in palette.VECTOR_HUES]
        )

    def _colour(self, slots: Ints) -> Colours:
        rows, columns = (np.arange(n) // b for n, b in zip(slots.shape, self.block, strict=True))
        places = self.layout.traversal.place_in_vector[slots % self._registers]
        return np.asarray(self._shades[np.add.outer(rows, columns) % 2, places])

    def label(self, slot: int, style: int) -> str:
        registers = self.layout.traversal.registers
        first = slot % self._registers
        if registers.shape[1] == 1 or self.block == (1, 1) or style == LABEL_STYLES - 1:
            return f"r{first}"
        step = int(registers[0, 1] - registers[0, 0])
        last = first + step * (registers.shape[1] - 1)
        return f"r{first}–{last}" if step == 1 else f"r{first},{first + step}…{last}"

    def cell_labels(self, slot: int, style: int) -> tuple[str, str]:
        register = slot % self._registers
        return f"[{self.layout.traversal.place_in_vector[register]}]", f"r{register}"

    def legend(self) -> tuple[list[Swatch], str]:
        width, n_bytes = self.layout.traversal.scalar_per_vector, self.layout.vector_bytes
        what = f"{width} × {self.layout.dtype.name} = {n_bytes} B"
        swatches = [Swatch("one vector" if width > 1 else "one scalar", self._shades[0])]
        swatches.append(Swatch("the next", self._shades[1]))
        return swatches, f"{what}; labels are the registers that it fills"


PICTURES: dict[View, type[Picture]] = {
    View.OWNER: OwnerPicture,
    View.ORDER: OrderPicture,
    View.VECTORS: VectorPicture,
}


def _numbers(first: int, steps: list[int], comma: str = ",") -> str:
    if len(steps) > 2 and steps[-1] == len(steps) - 1:
        return f"{first}–{first + steps[-1]}"
    if len(steps) > _MOST_NUMBERS_LISTED:
        return f"{first}{comma}{first + steps[1]}…{first + steps[-1]}"
    return comma.join(str(first + step) for step in steps)
