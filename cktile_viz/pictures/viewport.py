"""Which part of a grid is on screen, and how large."""

from functools import cached_property
from math import ceil, floor
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

LARGEST_CELL = 96.0
_LARGEST_FITTED_CELL = 64.0


class Ruling(Struct, frozen=True, dict=True):
    """One axis of the viewport: `cells` cells seen through `room` pixels that begin at `start`."""

    cells: int
    start: float
    room: float
    zoom: float = 0.0  # the least size of a cell
    scroll: float = 0.0  # in cells

    @property
    def fitted_size(self) -> float:
        return min(max(self.room, 1) / self.cells, _LARGEST_FITTED_CELL)

    @cached_property
    def size(self) -> float:
        return max(self.fitted_size, self.zoom)

    @cached_property
    def end(self) -> float:
        return self.start + min(self.room, self.cells * self.size)

    def pixel(self, cell: float) -> float:
        return self.start + (cell - self.scroll) * self.size

    def cell(self, pixel: float) -> float:
        return (pixel - self.start) / self.size + self.scroll

    def visible(self, step: int = 1) -> range:
        """The first cells of the runs of `step` cells that show."""
        first = floor(self.scroll / step) * step
        return range(first, min(ceil(self.cell(self.end) - 1e-9), self.cells), step)

    def scrolled_to(self, scroll: float) -> Self:
        return replace(self, scroll=max(min(scroll, self.cells - self.room / self.size), 0))

    def zoomed_to(self, zoom: float, anchor: float) -> Self:
        zoomed = replace(self, zoom=zoom)
        return zoomed.scrolled_to(self.cell(anchor) - (anchor - self.start) / zoomed.size)

    def centred_on(self, cell: int) -> Self:
        return self.scrolled_to(cell + 0.5 - self.room / self.size / 2)

    def showing(self, cell: int) -> Self:
        return self.scrolled_to(max(min(self.scroll, cell), cell + 1 - self.room / self.size))


class Viewport(Struct, frozen=True):
    """At first the cells stretch to fill the view. Zooming in grows their short side first."""

    x: Ruling
    y: Ruling

    def cell_at(self, x: float, y: float) -> tuple[int, int] | None:
        if not (self.x.start <= x < self.x.end and self.y.start <= y < self.y.end):
            return None
        row, column = int(self.y.cell(y)), int(self.x.cell(x))
        return min(row, self.y.cells - 1), min(column, self.x.cells - 1)

    def zoomed(self, factor: float, x: float, y: float) -> "Viewport":
        zoom = min(min(self.x.size, self.y.size) * factor, LARGEST_CELL)
        if zoom <= min(self.x.fitted_size, self.y.fitted_size):
            zoom = 0
        return Viewport(self.x.zoomed_to(zoom, x), self.y.zoomed_to(zoom, y))

    @property
    def magnification(self) -> float:
        return min(self.x.size, self.y.size) / min(self.x.fitted_size, self.y.fitted_size)

    @property
    def middle(self) -> tuple[int, int]:
        row, column = (int(each.cell((each.start + each.end) / 2)) for each in (self.y, self.x))
        return row, column

    def magnified(self, times: float, row: int, column: int) -> "Viewport":
        """Around that cell."""
        zoom = min(min(self.x.fitted_size, self.y.fitted_size) * times, LARGEST_CELL) * (times > 1)
        x, y = replace(self.x, zoom=zoom), replace(self.y, zoom=zoom)
        return Viewport(x.centred_on(column), y.centred_on(row))

    def panned(self, dx: float, dy: float) -> "Viewport":
        return Viewport(
            self.x.scrolled_to(self.x.scroll - dx / self.x.size),
            self.y.scrolled_to(self.y.scroll - dy / self.y.size),
        )

    def like(self, other: "Viewport") -> "Viewport":
        """With the other's zoom and position, if it shows a grid of the same shape."""
        if (self.x.cells, self.y.cells) != (other.x.cells, other.y.cells):
            return self
        return Viewport(
            replace(self.x, zoom=other.x.zoom).scrolled_to(other.x.scroll),
            replace(self.y, zoom=other.y.zoom).scrolled_to(other.y.scroll),
        )
