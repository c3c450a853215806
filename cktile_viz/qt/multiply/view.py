"""The widget that shows A, B and C. A click on one of them brings its stage on show."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QToolButton, QWidget

from cktile_engine.findings import InputError
from cktile_engine.wording import sentence
from cktile_viz.picks import ElementPick, Pick, SlotPick
from cktile_viz.pictures.multiply_view import Matrix, MultiplyPicture
from cktile_viz.pictures.stage_views import multiply_of
from cktile_viz.qt.heatmap.cells import cell_rect
from cktile_viz.qt.heatmap.pointers import at_least_visible, outline
from cktile_viz.qt.heatmap.view import Sight, wheel_zoom
from cktile_viz.qt.multiply.figure import MultiplyFigure, render_multiply
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme

_LINE = 22


class MultiplyCanvas(QWidget):
    looked = Signal()  # never: it zooms alone

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._selection = workspace, workspace.selection
        self.figure: MultiplyFigure | None = None
        self.refusal = ""
        self._is_seen = False
        self._pointed: tuple[Matrix, int, int] | None = None
        self._press: QPointF | None = None
        self._has_dragged = False
        self.scope = QToolButton(self)
        self.scope.hide()
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.scope.clicked.connect(self._change_scope)
        self._selection.moved.connect(self.update)
        self._selection.pin_moved.connect(self._reveal_pin)

    def set_seen(self, is_seen: bool) -> None:
        """A hidden canvas skips all of its work."""
        was_seen, self._is_seen = self._is_seen, is_seen
        if is_seen and not was_seen:
            self.draw(self._workspace.snapshot)
            self._reveal_pin()

    def draw(self, snapshot: Snapshot) -> None:
        if not self._is_seen:
            return
        old, path = self.figure, snapshot.path
        self.refusal, self._pointed, self.figure = "", None, None
        product = path and multiply_of(path, path[snapshot.whole_document.spec().name])
        try:
            if path and product:
                stages = *path.sources(product.name), product
                is_same = old and list(map(id, old.picture.stages)) == list(map(id, stages))
                self._open(old.picture if old and is_same else MultiplyPicture(path, product), old)
        except InputError as refusal:
            self.refusal = sentence(str(refusal))
        self._show(self.figure)

    def zoom(self, factor: float, at: QPointF | None = None) -> None:
        if figure := self.figure:
            fixed = np.add(figure.corner, np.divide(figure.span, 2))
            if at is not None and (found := figure.cell_at(at)):
                fixed[list(found[0].axes)] = np.add(found[1:], 0.5)
            span = np.array(figure.looking_at(tuple(np.divide(figure.span, factor)), (0,) * 3).span)
            corner = fixed - (fixed - figure.corner) * span / figure.span
            self._show(figure.looking_at(tuple(span), tuple(corner)))

    def fit(self) -> None:
        if self.figure:
            self._show(self.figure.looking_at(self.figure.picture.lengths, (0, 0, 0)))

    def sight(self) -> Sight | None:
        return None

    def follow(self, sight: Sight) -> None:
        pass

    def explain(self, pick: Pick) -> list[tuple[str, str]]:
        return []

    def export(self, *, as_svg: bool) -> bytes | None:
        if (figure := self.figure) is None:
            return None
        pinned, journey = self._selection.pinned, self._selection.journey
        return render_multiply(figure.picture, figure, pinned, journey, as_svg=as_svg)

    def pick_at(self, at: QPointF) -> ElementPick | None:
        """Only in the matrix of the stage on show."""
        found = self.figure.cell_at(at) if self.figure else None
        if found and found[0].stage is self._workspace.snapshot.stage:
            return ElementPick(found[0].spot_at(*found[1:]).element)
        return None

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(QColor(theme.active.muted))
            if (figure := self.figure) is None:
                centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect(), centred, self.refusal)
                return
            figure.paint_matrices(painter)
            figure.paint_selection(painter, self._selection.pinned, self._selection.journey)
            if self._pointed:
                matrix, *cell = self._pointed
                rect = at_least_visible(cell_rect(figure.viewports[matrix], cell[0], cell[1]))
                outline(painter, [rect], "white", 1)
                painter.setFont(theme.text_font(11))
                painter.setPen(QColor(theme.active.muted))
                area = figure.free_corner.adjusted(0, _LINE + self.scope.height() + 4, -24, 0)
                painter.drawText(area, Qt.TextFlag.TextWordWrap, matrix.describe(*cell))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show(self.figure and replace(self.figure, size=self.size()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(wheel_zoom(event), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() is not Qt.MouseButton.RightButton:
            self._press, self._has_dragged = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at, figure = event.position(), self.figure
        if figure is None:
            return
        if self._press is None:
            self._pointed = figure.cell_at(at)
            self.update()
        elif self._pointed and (
            self._has_dragged
            or (at - self._press).manhattanLength() >= QApplication.startDragDistance()
        ):
            step, corner = self._press - at, np.array(figure.corner, float)
            seen = figure.viewports[self._pointed[0]]
            corner[list(self._pointed[0].axes)] += step.y() / seen.y.size, step.x() / seen.x.size
            self._press, self._has_dragged = at, True
            self._show(figure.looking_at(figure.span, tuple(corner)))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click, self._press = self._press is not None and not self._has_dragged, None
        if is_click and self.figure and (found := self.figure.cell_at(event.position())):
            spot = found[0].spot_at(*found[1:])
            self._workspace.show_stage(spot.stage)
            self._selection.pin(ElementPick(spot.element), spot.window)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        pinned, layout = self._selection.pinned, self._workspace.snapshot.layout
        if isinstance(pinned, ElementPick) and layout and (owner := pinned.owner(layout)):
            self._selection.pin(SlotPick(owner.wave, owner.lane))

    def leaveEvent(self, event: QEvent) -> None:
        self._pointed = None
        self.update()

    def _open(self, picture: MultiplyPicture, old: MultiplyFigure | None) -> None:
        """At the first warp tile, unless an edit has left the lengths as they were."""
        is_kept = old and (old.picture.lengths, old.picture.name) == (picture.lengths, picture.name)
        where = (old.span, old.corner) if old and is_kept else (picture.warp_tile, (0, 0, 0))
        self.figure = MultiplyFigure(picture, self.size(), picture.lengths).looking_at(*where)

    def _show(self, figure: MultiplyFigure | None) -> None:
        self.figure = figure
        self.scope.setVisible(figure is not None)
        if figure:
            self.scope.setText("One warp tile" if self._shows_all(figure) else "Whole tile")
            self.scope.adjustSize()
            self.scope.move((figure.free_corner.topLeft() + QPointF(0, _LINE)).toPoint())
        self.update()

    def _shows_all(self, figure: MultiplyFigure) -> bool:
        return figure.span == figure.picture.lengths

    def _change_scope(self) -> None:
        if (figure := self.figure) and self._shows_all(figure):
            self._show(figure.looking_at(figure.picture.warp_tile, (0, 0, 0)))
            self._reveal_pin()
        else:
            self.fit()

    def _reveal_pin(self) -> None:
        """Scrolls by whole spans, so that a warp tile is never shown in part."""
        if not (self._is_seen and (figure := self.figure)):
            return
        corner, span = list(figure.corner), figure.span
        for matrix in figure.picture.matrices:
            if (stop := self._selection.journey.get(matrix.stage.name)) and stop.spot:
                for axis, index in zip(matrix.axes, matrix.cells_of(stop)[0], strict=True):
                    if not 0 <= index - corner[axis] < span[axis]:
                        corner[axis] = index // span[axis] * span[axis]
        self._show(figure.looking_at(span, tuple(corner)))
