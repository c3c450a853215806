"""The heatmap widget: a picture, with zoom, pan and picking."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QApplication,
    QSizePolicy,
    QWidget,
)

from cktile_viz.picks import Element, ElementPick, Pick, SlotPick
from cktile_viz.pictures import palette
from cktile_viz.pictures.palette import Colours
from cktile_viz.pictures.picture import Picture
from cktile_viz.pictures.viewport import Viewport
from cktile_viz.qt.heatmap.cells import (
    cell_rect,
    tile_rect,
)
from cktile_viz.qt.heatmap.export import render_picture
from cktile_viz.qt.heatmap.figure import FittedPicture, fit
from cktile_viz.qt.state.selection import Selection
from cktile_viz.qt.widgets import theme

ZOOM_STEP = 1.3
_WHEEL_NOTCH = 120
ARROWS = {
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
}


class Sight(NamedTuple):
    """A view's centre and zoom, in a form that another view can follow."""

    middle: ElementPick
    magnification: float
    figure: FittedPicture | None = None


def wheel_zoom(event: QWheelEvent) -> float:
    return float(ZOOM_STEP ** (event.angleDelta().y() / _WHEEL_NOTCH))


class HeatmapView(QWidget):
    """`Viewport` does the zooming, so text and lines stay sharp."""

    framing = Signal(object, object)  # the elements at two corners of a rectangle being dragged
    framed = Signal()
    looked = Signal()  # the user has zoomed or panned

    def __init__(self, selection: Selection) -> None:
        self.is_framing = False
        self.figure: FittedPicture | None = None
        self._theme = theme.active
        super().__init__()
        self._selection = selection
        self._is_stale = False
        self._hint = ""
        self._press: QPointF | None = None
        self._dragged_from: QPointF | None = None
        self._still: QPixmap | None = None  # all but the pointers, so that hovering is quick
        self.setMinimumSize(200, 200)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        selection.moved.connect(self._selection_moved)
        selection.pin_moved.connect(self._reveal_pin)
        selection.marked.connect(self._recolour)

    def show_picture(self, picture: Picture | None) -> None:
        """Zoom and position stay while the tile keeps its shape."""
        if picture is None:
            self.figure = self._still = None
            self.update()
            return
        viewport = fit(picture, self.width(), self.height())
        if self.figure:
            viewport = viewport.like(self.figure.viewport)
        self.figure = FittedPicture(picture, viewport, self._colours(picture))
        self._look(viewport)

    def set_framing(self, is_on: bool) -> None:
        """While it is on, a drag draws a rectangle instead of panning."""
        self.is_framing = is_on
        shapes = Qt.CursorShape
        self.setCursor(shapes.CrossCursor if is_on else shapes.ArrowCursor)

    def set_state(self, hint: str, *, is_stale: bool) -> None:
        """The hint shows where there is no picture."""
        self._hint, self._is_stale = hint, is_stale
        self.update()

    def fit(self) -> None:
        if self.figure:
            self._move(fit(self.figure.picture, self.width(), self.height()))

    def zoom(self, factor: float, at: QPointF | None = None) -> None:
        if figure := self.figure:
            area = tile_rect(figure.viewport)
            if at is None and (cell := self._pinned_cell()):
                at = cell_rect(figure.viewport, *cell).center()
            at = at if at is not None and area.contains(at) else area.center()
            self._move(figure.viewport.zoomed(factor, at.x(), at.y()))

    def sight(self) -> Sight | None:
        if (figure := self.figure) is None:
            return None
        middle = figure.picture.pick_at(*figure.viewport.middle)
        return Sight(middle, figure.viewport.magnification, figure)

    def follow(self, sight: Sight) -> None:
        if figure := self.figure:
            if sight.figure and sight.figure.picture.grid == figure.picture.grid:
                self._look(figure.viewport.like(sight.figure.viewport))
            else:
                cells = figure.picture.cells_of(sight.middle).tolist() or [figure.viewport.middle]
                self._look(figure.viewport.magnified(sight.magnification, *cells[0]))

    def export(self, *, as_svg: bool) -> bytes | None:
        if self.figure is None:
            return None
        return render_picture(self.figure.picture, self._selection.pinned, as_svg=as_svg)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if figure := self.figure:
            self._look(fit(figure.picture, self.width(), self.height()).like(figure.viewport))

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if self._theme is not theme.active:  # a new theme restyles every widget
            self._theme = theme.active
            self._recolour()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(wheel_zoom(event), event.position())
        self._selection.hover(self.pick_at(event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() is not Qt.MouseButton.RightButton:
            self._press, self._dragged_from = event.position(), None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        pick = self.pick_at(event.position())
        if self.figure and isinstance(pick, ElementPick):
            owner = pick.owner(self.figure.picture.layout)
            self._selection.hover(None)
            self._selection.pin(owner and SlotPick(owner.wave, owner.lane))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position()
        if self._press is None or self.figure is None:
            self._selection.hover(self.pick_at(at))
            return
        if self.is_framing:
            self.framing.emit(self._element_near(self._press), self._element_near(at))
            return
        is_far = (at - self._press).manhattanLength() >= QApplication.startDragDistance() / 2
        if self._dragged_from is not None or is_far:
            step = at - (self._press if self._dragged_from is None else self._dragged_from)
            self._dragged_from = at
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
            self._move(self.figure.viewport.panned(step.x(), step.y()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._press is None:
            return
        if was_framing := self.is_framing:
            self.mouseMoveEvent(event)
        elif self._dragged_from is None and event.button() is Qt.MouseButton.LeftButton:
            self._selection.pin(self.pick_at(event.position()))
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
        pinned, last = self._pinned_cell(), np.subtract(figure.picture.grid.shape, 1)
        row, column = np.clip(np.add(pinned, step), 0, last) if pinned else (0, 0)
        self._selection.hover(None)
        self._selection.pin(figure.picture.pick_at(row, column))

    def pick_at(self, at: QPointF) -> Pick | None:
        return self.figure.pick_at(at) if self.figure else None

    def _pinned_cell(self) -> tuple[int, int] | None:
        pinned = self._selection.pinned
        if self.figure and isinstance(pinned, ElementPick):
            return next(iter(self.figure.picture.cells_of(pinned).tolist()), None)
        return None

    def _reveal_pin(self) -> None:
        if self.figure and (cell := self._pinned_cell()):
            old = self.figure.viewport
            if (new := Viewport(old.x.showing(cell[1]), old.y.showing(cell[0]))) != old:
                self._look(new)

    def _element_near(self, at: QPointF) -> Element:
        assert self.figure is not None
        area = tile_rect(self.figure.viewport).adjusted(0, 0, -0.01, -0.01)
        x = np.clip(at.x(), area.left(), area.right())
        y = np.clip(at.y(), area.top(), area.bottom())
        cell = self.figure.viewport.cell_at(x, y)
        assert cell is not None
        return self.figure.picture.pick_at(*cell).element

    def _colours(self, picture: Picture) -> Colours:
        marks = self._selection.marks
        if marks is None or marks.keeps_colours:
            return picture.colours
        marked = np.uint32(palette.MISMATCH) if marks.are_mismatches else picture.colours
        others = palette.faded(picture.colours, QColor(theme.active.panel).rgb())
        return np.where(picture.arrange(marks.elements), marked, others)

    def _recolour(self) -> None:
        self.show_picture(self.figure.picture if self.figure else None)

    def _move(self, viewport: Viewport) -> None:
        self._look(viewport)
        self.looked.emit()

    def _look(self, viewport: Viewport) -> None:
        assert self.figure is not None
        self.figure, self._still = replace(self.figure, viewport=viewport), None
        self.update()

    def _selection_moved(self) -> None:
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if figure := self.figure:
                self._still = self._still or self._paint_still(figure)
                painter.drawPixmap(0, 0, self._still)
                figure.paint_pointers(painter, self._selection.pinned, self._selection.hovered)
            else:
                painter.fillRect(self.rect(), QColor(theme.active.panel))
                painter.setPen(QColor(theme.active.muted))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self._hint)
            if self._is_stale:
                painter.fillRect(self.rect(), theme.veil())

    def _paint_still(self, figure: FittedPicture) -> QPixmap:
        pixmap = QPixmap(self.size() * self.devicePixelRatioF())
        pixmap.setDevicePixelRatio(self.devicePixelRatioF())
        pixmap.fill(QColor(theme.active.panel))
        with QPainter(pixmap) as painter:
            figure.paint(painter, self._selection.marks)
        return pixmap
