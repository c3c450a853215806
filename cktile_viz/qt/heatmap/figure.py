"""One picture fitted into a rectangle: the layers that the window and the files both paint."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from cktile_viz.picks import DimPick, ElementPick, Pick, SlotPick, thread_of
from cktile_viz.pictures.palette import Colours
from cktile_viz.pictures.picture import Picture
from cktile_viz.pictures.viewport import Ruling, Viewport
from cktile_viz.pictures.views import OrderPicture
from cktile_viz.qt.heatmap import cells, labels, legend, pointers, rulers
from cktile_viz.qt.state.selection import Marks

MARGIN = 12
_TOP_MARGIN = 4


def fit(picture: Picture, width: float, height: float) -> Viewport:
    left, top = rulers.ruler_sizes(picture.grid)
    left, top = round(left) + MARGIN // 2, top + _TOP_MARGIN
    room = max(width - left - MARGIN, 1)
    below = legend.legend_height(picture, left, room) + MARGIN // 2
    rows, columns = picture.grid.shape
    return Viewport(Ruling(columns, left, room), Ruling(rows, top, max(height - top - below, 1)))


@dataclass(frozen=True)
class FittedPicture:
    picture: Picture
    viewport: Viewport
    colours: Colours

    def pick_at(self, at: QPointF) -> Pick | None:
        """A cell's element, a ruler's dim or a swatch's wave."""
        if cell := self.viewport.cell_at(at.x(), at.y()):
            return self.picture.pick_at(*cell)
        on_ruler = rulers.dim_at(self.picture.grid, self.viewport, at)
        return on_ruler or legend.pick_at(self.picture, self.viewport, at)

    def paint_under(self, painter: QPainter) -> None:
        if self.picture.has_holes:
            cells.paint_hatching(painter, self.viewport)

    def paint_over(self, painter: QPainter, marks: Marks | None = None) -> None:
        picture, viewport = self.picture, self.viewport
        rulers.paint_rulers(painter, picture.grid, viewport)
        legend.paint_legend(painter, picture, viewport)
        painter.save()
        painter.setClipRect(cells.tile_rect(viewport))
        cells.paint_lines(painter, picture, viewport)
        labels.paint_labels(painter, picture, viewport, self.colours)
        if marks:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            pointers.paint_marks(painter, picture, viewport, marks)
        painter.restore()

    def paint_pointers(
        self, painter: QPainter, pinned: Pick | None = None, hovered: Pick | None = None
    ) -> None:
        picture, viewport, layout = self.picture, self.viewport, self.picture.layout
        if shown := hovered or pinned:
            dim = shown.dim if isinstance(shown, DimPick) else None
            rulers.paint_digits(painter, picture.grid, viewport, shown.digits(layout), dim)
        painter.save()
        painter.setClipRect(cells.tile_rect(viewport))
        lighting = pinned if hovered is None or isinstance(hovered, ElementPick) else hovered
        pointers.paint_shade(painter, picture, viewport, lighting)
        painter.setClipRect(cells.tile_rect(viewport).adjusted(-3, -3, 3, 3))
        followed = lighting or hovered
        thread = thread_of(followed, layout)
        is_several = isinstance(followed, SlotPick) and len(followed.threads(layout)) > 1
        if thread is not None and not is_several:
            pointers.paint_thread(painter, picture, viewport, thread)
        for pick, width in ((hovered, 1.0), (pinned, 2.0)):
            if isinstance(pick, ElementPick):
                pointers.paint_element(painter, picture, viewport, pick, width)
        if isinstance(picture, OrderPicture):
            last = followed.access if isinstance(followed, SlotPick) else None
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            pointers.paint_path(painter, picture, viewport, thread or 0, last)
        painter.restore()
