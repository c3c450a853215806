"""The heatmap widget: one pyqtgraph image between painted layers, with zoom, pan and picking."""

from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPen,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QApplication,
    QGraphicsItem,
    QGraphicsRectItem,
    QStyleOptionGraphicsItem,
    QWidget,
)

from cktile_viz.pictures import palette
from cktile_viz.pictures.palette import Colours
from cktile_viz.pictures.viewport import Viewport
from cktile_viz.pictures.views import Picture
from cktile_viz.qt import theme
from cktile_viz.qt.heatmap.cells import cell_rect, tile_rect
from cktile_viz.qt.heatmap.figure import Figure, fit
from cktile_viz.qt.selection import Element, Selection

ZOOM_STEP = 1.3
_WHEEL_NOTCH = 120
_BGRA_TO_RGBA = [2, 1, 0, 3]
ARROWS = {
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
}


def wheel_zoom(event: QWheelEvent) -> float:
    return float(ZOOM_STEP ** (event.angleDelta().y() / _WHEEL_NOTCH))


class _Layer(QGraphicsRectItem):
    def __init__(self, draw: Callable[[QPainter], None]) -> None:
        super().__init__()
        self._draw = draw

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        self._draw(painter)


class _CachedLayer(_Layer):
    """So that moving the pointer does not paint thousands of labels again."""

    _pixmap: QPixmap | None = None

    def invalidate(self) -> None:
        self._pixmap = None
        self.update()

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        ratio = painter.device().devicePixelRatioF()
        size = (self.rect().size() * ratio).toSize()
        if self._pixmap is None or self._pixmap.size() != size:
            self._pixmap = QPixmap(size)
            self._pixmap.setDevicePixelRatio(ratio)
            self._pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(self._pixmap) as cache:
                self._draw(cache)
        painter.drawPixmap(0, 0, self._pixmap)


class HeatmapView(pg.GraphicsView):  # type: ignore[misc]
    """Scene coordinates are pixels. `Viewport` does the zooming, so text and lines stay sharp."""

    framing = Signal(object, object)  # the elements at two corners of a rectangle being dragged
    framed = Signal()

    def __init__(self, selection: Selection) -> None:
        self.is_framing = False
        self.figure: Figure | None = None
        super().__init__(background=theme.PANEL)
        self._selection = selection
        self._is_stale = False
        self._press: QPointF | None = None
        self._dragged_from: QPointF | None = None
        self._image = pg.ImageItem(axisOrder="row-major")
        self._clip = QGraphicsRectItem()
        self._clip.setPen(QPen(Qt.PenStyle.NoPen))
        self._clip.setFlag(QGraphicsItem.GraphicsItemFlag.ItemClipsChildrenToShape)
        self._image.setParentItem(self._clip)
        self._under = _Layer(self._paint_under)
        self._over = _CachedLayer(self._paint_over)
        self._pointers = _Layer(self._paint_pointers)
        for item in (self._under, self._clip, self._over, self._pointers):
            self.scene().addItem(item)
        self.setMinimumSize(320, 240)
        self.viewport().setMouseTracking(True)
        selection.moved.connect(self._selection_moved)
        selection.marked.connect(self._recolour)

    def show_picture(self, picture: Picture | None) -> None:
        """Zoom and position stay while the tile keeps its shape."""
        self._clip.setVisible(picture is not None)
        if picture is None:
            self.figure = None
            self._over.invalidate()
            self.viewport().update()
            return
        colours = self._colours(picture)
        channels = colours.view(np.uint8).reshape(*colours.shape, 4)
        self._image.setImage(channels.take(_BGRA_TO_RGBA, axis=-1), autoLevels=False, levels=None)
        viewport = fit(picture, self.width(), self.height())
        if self.figure:
            viewport = viewport.like(self.figure.viewport)
        self._place(Figure(picture, viewport, colours))

    def set_framing(self, is_on: bool) -> None:
        """While it is on, a drag draws a rectangle instead of panning."""
        self.is_framing = is_on
        self.viewport().setCursor(
            Qt.CursorShape.CrossCursor if is_on else Qt.CursorShape.ArrowCursor
        )

    def set_stale(self, is_stale: bool) -> None:
        self._is_stale = is_stale
        self._pointers.update()

    def fit(self) -> None:
        if self.figure:
            self._look(fit(self.figure.picture, self.width(), self.height()))

    def zoom(self, factor: float, at: QPointF | None = None) -> None:
        if figure := self.figure:
            area, pinned = tile_rect(figure.viewport), self._selection.pinned
            if at is None and pinned:
                at = cell_rect(figure.viewport, *figure.picture.cell_of(pinned)).center()
            at = at if at is not None and area.contains(at) else area.center()
            self._look(figure.viewport.zoomed(factor, at.x(), at.y()))

    def reveal(self, element: Element) -> None:
        if figure := self.figure:
            row, column = figure.picture.cell_of(element)
            self._look(Viewport(figure.viewport.x.showing(column), figure.viewport.y.showing(row)))

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event is None:  # pyqtgraph calls this while it is still being set up
            return
        area = QRectF(self.rect())
        for layer in (self._under, self._over, self._pointers):
            layer.setRect(area)
        if figure := self.figure:
            self._look(fit(figure.picture, self.width(), self.height()).like(figure.viewport))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(wheel_zoom(event), event.position())
        self._selection.hover(self._element_at(event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._press, self._dragged_from = event.position(), None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position()
        if self._press is None or self.figure is None:
            self._selection.hover(self._element_at(at))
            return
        if self.is_framing:
            self.framing.emit(self._element_near(self._press), self._element_near(at))
            return
        is_far = (at - self._press).manhattanLength() >= QApplication.startDragDistance() / 2
        if self._dragged_from is not None or is_far:
            step = at - (self._press if self._dragged_from is None else self._dragged_from)
            self._dragged_from = at
            self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            self._look(self.figure.viewport.panned(step.x(), step.y()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        was_framing = self.is_framing
        if was_framing:
            self.mouseMoveEvent(event)
        elif self._dragged_from is None and event.button() is Qt.MouseButton.LeftButton:
            self._selection.pin(self._element_at(event.position()))
        self._press = self._dragged_from = None
        self.set_framing(False)
        if was_framing:
            self.framed.emit()

    def leaveEvent(self, event: QEvent) -> None:
        self._selection.hover(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step, figure = ARROWS.get(Qt.Key(event.key())), self.figure
        if step is None or figure is None:
            event.ignore()
            return
        pinned, picture = self._selection.pinned, figure.picture
        cell = np.add(picture.cell_of(pinned), step) if pinned else np.zeros(2, int)
        element = picture.element_at(*np.clip(cell, 0, np.subtract(picture.grid.shape, 1)))
        self._selection.hover(None)
        self._selection.pin(element)
        self.reveal(element)

    def _element_at(self, at: QPointF) -> Element | None:
        if self.figure and (cell := self.figure.viewport.cell_at(at.x(), at.y())):
            return self.figure.picture.element_at(*cell)
        return None

    def _element_near(self, at: QPointF) -> Element | None:
        assert self.figure is not None
        area = tile_rect(self.figure.viewport).adjusted(0, 0, -0.01, -0.01)
        x, y = (
            np.clip(at.x(), area.left(), area.right()),
            np.clip(at.y(), area.top(), area.bottom()),
        )
        return self._element_at(QPointF(x, y))

    def _colours(self, picture: Picture) -> Colours:
        marks = self._selection.marks
        if marks is None:
            return picture.colours
        marked = np.uint32(theme.MISMATCH) if marks.are_mismatches else picture.colours
        return np.where(
            marks.elements.reshape(picture.grid.shape), marked, palette.faded(picture.colours)
        )

    def _recolour(self) -> None:
        self.show_picture(self.figure.picture if self.figure else None)

    def _look(self, viewport: Viewport) -> None:
        assert self.figure is not None
        self._place(Figure(self.figure.picture, viewport, self.figure.colours))

    def _place(self, figure: Figure) -> None:
        self.figure = figure
        self._clip.setRect(tile_rect(figure.viewport))
        self._image.setRect(cell_rect(figure.viewport, 0, 0, figure.picture.grid.shape))
        self._over.invalidate()

    def _selection_moved(self) -> None:
        self._pointers.update()

    def _paint_under(self, painter: QPainter) -> None:
        if self.figure:
            self.figure.paint_under(painter)

    def _paint_over(self, painter: QPainter) -> None:
        if self.figure:
            self.figure.paint_over(painter, self._selection.marks)
        else:
            painter.setPen(QColor(theme.MUTED))
            hint = (
                "Paste a tile_distribution_encoding on the left,\nor open the gallery with Ctrl+L."
            )
            painter.drawText(self._over.rect(), Qt.AlignmentFlag.AlignCenter, hint)

    def _paint_pointers(self, painter: QPainter) -> None:
        if self.figure:
            self.figure.paint_pointers(painter, self._selection.pinned, self._selection.hovered)
        if self._is_stale:
            painter.fillRect(self._pointers.rect(), theme.veil())
