"""The base of all heatmaps: a grid of slots, each with a colour and a label.

A *slot* is one register of one thread. A pick highlights the slots that it selects.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cktile_engine.access.accesses import Accesses
from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Ints
from cktile_viz.picks import DimPick, ElementPick, Pick, SlotPick
from cktile_viz.pictures import palette
from cktile_viz.pictures.grid import Axis, Grid, Plane, lay_out
from cktile_viz.pictures.palette import Colours

LABEL_STYLES = 4
DARK, DIM, LIT = range(3)
Light = NDArray[np.uint8]


class Swatch(NamedTuple):
    text: str
    colours: Colours
    pick: Pick | None = None


Legend = tuple[list[Swatch], list[str]]  # the swatches and the remarks


class Picture(ABC):
    """A *block* is a rectangle of cells that share one label."""

    title: str
    about: str
    least_label_height = 8.5  # pixels
    names_registers = True  # under a cell's own label
    grid: Grid
    slots: Ints  # `[row][column]`; negative for a hole

    def __init__(
        self,
        layout: Layout,
        plane: Plane | None = None,
        replica: int = 0,
        lds: Accesses | None = None,
    ) -> None:
        self.layout = layout
        self.plane = plane or Plane.whole(len(layout.encoding.hs))
        self.replica = replica
        self.lds = lds  # the write or read that the Banks view is about
        self._registers = layout.encoding.thread_buffer_size
        self._lay_out()

    @abstractmethod
    def _lay_out(self) -> None:
        """Sets `grid` and `slots`."""

    @cached_property
    def block(self) -> tuple[int, int]:
        return self._block_along(self.grid.rows), self._block_along(self.grid.columns)

    @cached_property
    def colours(self) -> Colours:
        """`[row][column]`, with holes transparent."""
        colours = self._colour(self.slots)
        if self.has_holes:
            colours[self.slots < 0] = palette.TRANSPARENT
        return colours

    @cached_property
    def legend(self) -> Legend:
        swatches, remarks = self._legend()
        return swatches, remarks + (["hatched: never loaded"] if self.has_holes else [])

    @cached_property
    def telling_slots(self) -> list[int]:
        """A few slots that include the one with the longest label."""
        return [int(self.slots.max())]

    @property
    def has_holes(self) -> bool:
        return False

    def light(self, pick: Pick | None) -> Light | None:
        """How strongly each cell is highlighted; it broadcasts to `[row][column]`.

        Picking a dim highlights every other one of its values. Picking an access also highlights
        the earlier ones, more faintly.
        """
        if isinstance(pick, DimPick) and (found := self.place_of(pick)):
            axis, level = found
            digits = (self.grid.rows, self.grid.columns)[axis].digits(level)
            if pick.value is None:
                light = np.where(digits % 2, DIM, LIT)
            else:
                light = np.where(digits == pick.value, LIT, DARK)
            return np.expand_dims(light.astype(np.uint8), 1 - axis)
        if not isinstance(pick, SlotPick):
            return None
        of_registers = np.zeros(self._registers, np.uint8)
        if pick.access is not None and pick.register is None:
            of_registers[self.layout.traversal.access_of_register < pick.access] = DIM
        of_registers[pick.registers(self.layout)] = LIT
        return self._light_threads(pick.threads(self.layout), of_registers)

    def place_of(self, pick: DimPick) -> tuple[int, int] | None:
        """The axis, 0 for the rows, and the level at which the dim counts."""
        axes = enumerate((self.grid.rows, self.grid.columns))
        places = ((a, i) for a, axis in axes for i, d in enumerate(axis.dims) if d.id == pick.dim)
        return next(places, None)

    def explain(self, pick: Pick) -> list[tuple[str, str]]:
        """What this view adds to the inspector's answer."""
        return []

    def cell_labels(self, slot: int, style: int) -> tuple[str, ...]:
        """One or two lines, for when each cell has room for its own."""
        label = self.label(slot, style)
        return (label, f"r{slot % self._registers}") if self.names_registers else (label,)

    def _block_along(self, axis: Axis) -> int:
        """One vector, if it lies along this axis."""
        traversal = self.layout.traversal
        is_along = axis.dims and axis.dims[-1].owner == f"Y{traversal.vector_dim_y}"
        is_whole = axis.length % traversal.scalar_per_vector == 0 and axis.step == 1
        return traversal.scalar_per_vector if is_along and is_whole else 1

    @abstractmethod
    def pick_at(self, row: int, column: int) -> ElementPick: ...

    @abstractmethod
    def cells_of(self, pick: ElementPick) -> Ints:
        """`[cell][row, column]`: where the element shows, the picked replica first."""

    @abstractmethod
    def cells_holding(self, slots: Ints) -> Ints:
        """`[cell][row, column]`, in order, for those of the slots that show."""

    @abstractmethod
    def arrange(self, tile: NDArray[Any]) -> NDArray[Any]:
        """`[row][column]`, from values in the tile's shape."""

    @abstractmethod
    def label(self, slot: int, style: int) -> str:
        """The label of the block that starts with this slot. Higher styles are narrower."""

    @abstractmethod
    def _light_threads(self, threads: Ints, of_registers: Light) -> Light: ...

    @abstractmethod
    def _colour(self, slots: Ints) -> Colours: ...

    @abstractmethod
    def _legend(self) -> Legend: ...


class TilePicture(Picture, ABC):
    """A heatmap with one cell per element, coloured for one of the element's owners."""

    def _lay_out(self) -> None:
        layout, replica = self.layout, self.replica
        self.grid = lay_out(layout.encoding, self.plane)
        self.slots = self.arrange(layout.distribution.first_slots)
        if replica:
            step = layout.distribution.replica_steps[replica]
            self.slots = np.where(self.slots < 0, self.slots, self.slots + step)
        self._shown_lengths = [layout.encoding.x_lengths[x] for x in self.plane.shown]

    @property
    def has_holes(self) -> bool:
        distribution = self.layout.distribution
        return distribution.num_held < distribution.first_slots.size

    def pick_at(self, row: int, column: int) -> ElementPick:
        indices = np.unravel_index(row * self.grid.shape[1] + column, self._shown_lengths)
        shown = dict(zip(self.plane.shown, map(int, indices), strict=True))
        element = tuple(shown.get(x, held) for x, held in enumerate(self.plane.at))
        return ElementPick(element, self.replica)

    def cells_of(self, pick: ElementPick) -> Ints:
        return self._cells(np.array(pick.element)[:, None])

    def cells_holding(self, slots: Ints) -> Ints:
        places = self.layout.distribution.elements.take(slots)
        return self._cells(np.array(np.unravel_index(places, self.layout.encoding.x_lengths)))

    def arrange(self, tile: NDArray[Any]) -> NDArray[Any]:
        return self.plane.cut(tile).reshape(self.grid.shape)

    def _cells(self, indices: Ints) -> Ints:
        """From `[x][element]`."""
        for x in self.plane.held:
            indices = indices[:, indices[x] == self.plane.at[x]]
        places = np.ravel_multi_index(tuple(indices[list(self.plane.shown)]), self._shown_lengths)
        return np.stack(np.divmod(places, self.grid.shape[1]), axis=-1)

    def _light_threads(self, threads: Ints, of_registers: Light) -> Light:
        light = np.zeros(self.layout.encoding.x_lengths, np.uint8)
        for level in (DIM, LIT):
            slots = np.ix_(threads, np.flatnonzero(of_registers == level))
            light.put(self.layout.distribution.elements[slots], level)
        return self.arrange(light)
