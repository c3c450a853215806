"""The whole tensor in a strip, and the window's neighbourhood below. The window drags in both."""

from operator import mul
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from cktile_engine.wording import point, shape
from cktile_viz.picks import ElementPick, Pick
from cktile_viz.pictures.scene import Box, Scene
from cktile_viz.qt.heatmap.export import render
from cktile_viz.qt.heatmap.text import SMALL, width_of
from cktile_viz.qt.heatmap.view import ARROWS, Sight, wheel_zoom
from cktile_viz.qt.state.snapshot import News, Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.tensor import painting
from cktile_viz.qt.tensor.painting import Camera
from cktile_viz.qt.widgets import theme

_MARGIN, _LINE, _STRIP = 12, 20, 56
_STEPS = {key: (0, *step) for key, step in ARROWS.items()}
_STEPS |= {Qt.Key.Key_PageUp: (-1, 0, 0), Qt.Key.Key_PageDown: (1, 0, 0)}
_TALLEST_ROW = 120
_HINT = "Drag the window, or step it with the arrows; Shift moves by elements."


class _Drag(NamedTuple):
    """Everything as it was at the press, since the view must not move under the pointer."""

    scene: Scene
    cameras: tuple[Camera, Camera]
    in_overview: bool
    grip: tuple[float, float]


class TensorCanvas(QWidget):
    looked = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._selection = workspace, workspace.selection
        self._scene: Scene | None = None
        self._drag: _Drag | None = None
        self._zoomed: Box | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._selection.moved.connect(self.update)
        self.draw(workspace.snapshot)

    def cameras(self) -> tuple[Camera, Camera]:
        """The overview's and the detail's."""
        scene = self._scene
        assert scene is not None
        if self._drag:
            overview, detail = self._drag.cameras
            follows = Camera(scene.neighbourhood, detail.area)
            return overview, follows if self._drag.in_overview else detail
        left = _MARGIN + 8 + width_of(str(int(max(scene.padded.bottom, scene.window.bottom) * 10)))
        width, top = self.width() - left - _MARGIN, _LINE + _STRIP + 2 * _LINE
        height = min(self.height() - top - 4 * _LINE - _MARGIN, scene.tile[0] * _TALLEST_ROW)
        return (
            Camera(scene.padded.around(scene.window), QRectF(left, _LINE + 6, width, _STRIP)),
            Camera(self._zoomed or scene.neighbourhood, QRectF(left, top, width, max(height, 1))),
        )

    def zoom(self, factor: float, at: QPointF | None = None) -> None:
        if self._scene:
            camera = self.cameras()[1]
            about = camera.place(camera.area.center() if at is None else at)
            self._look(camera.box.zoomed(factor, about))
            self.looked.emit()

    def fit(self) -> None:
        self._zoomed = None
        self.update()
        self.looked.emit()

    def sight(self) -> Sight | None:
        if (scene := self._scene) is None:
            return None
        box, window, whole = self._zoomed or scene.neighbourhood, scene.window, scene.neighbourhood
        middle = np.clip(np.add(box[:2], box[2:]) / 2, window[:2], np.subtract(window[2:], 1))
        times = (whole.right - whole.left) / (box.right - box.left)
        return Sight(ElementPick(scene.element_at(*middle) or ()), times)

    def follow(self, sight: Sight) -> None:
        if self._scene and (place := self._scene.place_of(sight.middle.element[-2:])):
            self._look(self._scene.neighbourhood.zoomed(sight.magnification, place))

    def export(self, *, as_svg: bool) -> bytes | None:
        return render(self._paint, self.size(), "Tensor", as_svg=as_svg) if self._scene else None

    def explain(self, pick: Pick) -> list[tuple[str, str]]:
        return []

    def pick_at(self, at: QPointF) -> ElementPick | None:
        element = self._scene and self._scene.element_at(*self.cameras()[1].place(at))
        return ElementPick(element) if element else None

    def _look(self, box: Box) -> None:
        assert self._scene is not None
        whole = self._scene.neighbourhood
        self._zoomed = box if box.right - box.left < whole.right - whole.left - 1e-6 else None
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(wheel_zoom(event), event.position())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._paint(painter)

    def _paint(self, painter: QPainter) -> None:
        if (scene := self._scene) is None:
            return
        overview, detail = self.cameras()
        tensor, left = scene.layout.tensor, detail.area.left()
        caption = f"Tensor {shape(tensor.lengths)}"
        if tensor.pad:
            caption += f", padded to {shape(scene.layout.placement.descriptor.lengths)}"
        caption += f"; window at {point(tensor.origin)}"
        if len(tensor.origin) > 2:
            caption += "; first plane, counts for all"
        painter.setFont(theme.text_font(SMALL))
        painter.setPen(QColor(theme.active.text))
        painter.drawText(QPointF(left, _LINE - 4), caption)
        painting.paint_overview(painter, scene, overview)
        painting.paint_detail(painter, scene, detail, self._selection.shown)
        painting.paint_key(painter, scene, QPointF(left, detail.area.bottom() + 10), _LINE)
        if painter.device() is self:
            painter.setPen(QColor(theme.active.muted))
            painter.drawText(QPointF(left, detail.area.bottom() + 4 * _LINE + 2), _HINT)
        if self._workspace.snapshot.is_stale:
            painter.fillRect(self.rect(), theme.veil())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_left = event.button() is Qt.MouseButton.LeftButton
        if (scene := self._scene) is None or self._workspace.snapshot.is_stale or not is_left:
            return
        cameras, at, window = self.cameras(), event.position(), scene.window
        if cameras[0].area.contains(at):
            centre = (window.top + window.bottom) / 2, (window.left + window.right) / 2
            self._drag = _Drag(scene, cameras, True, centre)
            self.mouseMoveEvent(event)
        elif cameras[1].area.contains(at):
            self._drag = _Drag(scene, cameras, False, cameras[1].place(at))
            self._selection.pin(self.pick_at(at))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if drag := self._drag:
            self._workspace.set_settings("origin", origin=self._dragged_origin(drag, event))
        elif self._scene:
            element = self.pick_at(event.position())
            self._selection.hover(element)
            self.setCursor(Qt.CursorShape.OpenHandCursor if element else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag = None
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._selection.hover(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._workspace.settle()
        step, scene = _STEPS.get(Qt.Key(event.key())), self._scene
        if step is None or scene is None or self._workspace.snapshot.is_stale:
            event.ignore()
            return
        is_fine = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        sizes = (1, 1, 1) if is_fine else (1, 1, *scene.layout.encoding.x_lengths)[-3:]
        self._workspace.set_settings(origin=scene.moved(*map(mul, step, sizes)))

    def _dragged_origin(self, drag: _Drag, event: QMouseEvent) -> tuple[int, ...]:
        """On whole tiles in the overview; in the detail by whole vectors, which stay aligned."""
        scene, place = drag.scene, drag.cameras[not drag.in_overview].place(event.position())
        is_fine = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        grains = (1, 1) if is_fine else scene.tile if drag.in_overview else scene.vector
        phase = np.array(scene.window[:2] if drag.in_overview else (0, 0))
        steps = np.rint((np.subtract(place, drag.grip) + phase) / grains) * grains - phase
        return scene.moved(*map(int, steps))

    def draw(self, snapshot: Snapshot) -> None:
        self._scene = Scene(snapshot.layout) if snapshot.layout else None
        if News.PARTNER not in snapshot.news and (self._drag is None or self._drag.in_overview):
            self._zoomed = None
        self.update()
