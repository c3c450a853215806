"""One picture fitted into a rectangle: the layers that the window and the files both paint."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QPainter

from cktile_viz.describe import thread_name
from cktile_viz.pictures.palette import Colours
from cktile_viz.pictures.viewport import Ruling, Viewport
from cktile_viz.pictures.views import OrderPicture, Picture
from cktile_viz.qt import theme
from cktile_viz.qt.heatmap import cells, legend, pointers, rulers
from cktile_viz.qt.heatmap.text import SMALL, width_of
from cktile_viz.qt.selection import Element, Marks

MARGIN = 12
_TOP_MARGIN = 4


def fit(picture: Picture, width: float, height: float) -> Viewport:
    left, top = rulers.ruler_sizes(picture.grid)
    left, top = round(left) + MARGIN // 2, top + _TOP_MARGIN
    room = max(width - left - MARGIN, 1)
    below = legend.legend_height(picture, room) + MARGIN // 2
    rows, columns = picture.grid.shape
    return Viewport(Ruling(columns, left, room), Ruling(rows, top, max(height - top - below, 1)))


@dataclass(frozen=True)
class Figure:
    picture: Picture
    viewport: Viewport
    colours: Colours

    def paint_under(self, painter: QPainter) -> None:
        if self.picture.has_holes:
            cells.paint_hatching(painter, self.viewport)

    def paint_over(self, painter: QPainter, marks: Marks | None = None) -> None:
        picture, viewport = self.picture, self.viewport
        rulers.paint_rulers(painter, picture.grid, viewport)
        legend.paint_legend(painter, picture, viewport.x.start, viewport.y.end, viewport.x.room)
        painter.save()
        painter.setClipRect(cells.tile_rect(viewport))
        cells.paint_lines(painter, picture, viewport)
        cells.paint_labels(painter, picture, viewport, self.colours)
        if marks:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            pointers.paint_marks(painter, picture, viewport, marks)
        painter.restore()

    def paint_pointers(
        self, painter: QPainter, pinned: Element | None = None, hovered: Element | None = None
    ) -> None:
        picture, viewport = self.picture, self.viewport
        thread = pointers.thread_holding(picture, pinned or hovered)
        painter.save()
        if isinstance(picture, OrderPicture):
            thread = thread or 0
            self._name_the_path(painter, thread)
        painter.setClipRect(cells.tile_rect(viewport).adjusted(-3, -3, 3, 3))
        if thread is not None:
            pointers.paint_thread(painter, picture, viewport, thread)
        for element, width in ((hovered, 1.0), (pinned, 2.0)):
            if element:
                pointers.paint_element(painter, picture, viewport, element, width)
        if isinstance(picture, OrderPicture):
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            pointers.paint_path(painter, picture, viewport, thread or 0)
        painter.restore()

    def _name_the_path(self, painter: QPainter, thread: int) -> None:
        text, x = f"path of {thread_name(self.picture.layout, thread)}", self.viewport.x
        if self.picture.layout.traversal.num_access > pointers.MOST_STEPS:
            text += f", first {pointers.MOST_STEPS} accesses"
        painter.setFont(theme.text_font(SMALL))
        painter.setPen(QColor(theme.TEXT))
        painter.drawText(QPointF(x.start + x.room - width_of(text), self.viewport.y.end + 22), text)
