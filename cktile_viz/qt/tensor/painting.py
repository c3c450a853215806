"""Painting a `Scene`: the tensor, its padding, the window, and what goes wrong at the edges."""

from dataclasses import dataclass
from itertools import pairwise
from math import ceil, floor

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPen

from cktile_engine.tile.placement import Bounds
from cktile_viz.describe import BOUNDS
from cktile_viz.picks import ElementPick, Pick
from cktile_viz.pictures.scene import Box, Scene
from cktile_viz.qt.heatmap.cells import paint_cells
from cktile_viz.qt.heatmap.pointers import at_least_visible, outline, veils
from cktile_viz.qt.heatmap.text import draw_centred, width_of
from cktile_viz.qt.widgets import theme

_SMALLEST_TILE = 6
# A pattern as well as a colour, so that they differ for everyone.
_STYLES = {
    Bounds.MASKED: ("#101216", "#6b7380", Qt.BrushStyle.BDiagPattern),
    Bounds.STRADDLING: ("#ffe14d", "#000000", Qt.BrushStyle.DiagCrossPattern),
    Bounds.OVERRUN: ("#e5383b", "#000000", Qt.BrushStyle.FDiagPattern),
}


@dataclass(frozen=True)
class Camera:
    """Shows `box` of the tensor in `area` of the widget."""

    box: Box
    area: QRectF

    @property
    def scale(self) -> tuple[float, float]:
        box, area = self.box, self.area
        return area.height() / (box.bottom - box.top), area.width() / (box.right - box.left)

    def point(self, row: float, column: float) -> QPointF:
        down, across = self.scale
        step = QPointF((column - self.box.left) * across, (row - self.box.top) * down)
        return self.area.topLeft() + step

    def rect(self, box: Box) -> QRectF:
        # Far corners are pulled in, since Qt's integer coordinates would overflow.
        near = self.area.adjusted(-20, -20, 20, 20)
        return QRectF(self.point(box.top, box.left), self.point(box.bottom, box.right)) & near

    def place(self, at: QPointF) -> tuple[float, float]:
        (down, across), step = self.scale, at - self.area.topLeft()
        return self.box.top + step.y() / down, self.box.left + step.x() / across


def paint_overview(painter: QPainter, scene: Scene, camera: Camera) -> None:
    _paint_tensor(painter, scene, camera)
    painter.setPen(QPen(QColor(theme.active.text), 1))
    painter.setBrush(QColor(theme.active.accent))
    painter.drawRect(at_least_visible(camera.rect(scene.window)))


def paint_detail(painter: QPainter, scene: Scene, camera: Camera, pick: Pick | None) -> None:
    _paint_coordinates(painter, scene, camera)
    painter.save()
    painter.setClipRect(camera.area)
    painter.fillRect(camera.area, QColor(theme.active.window))
    _paint_tensor(painter, scene, camera)
    window = scene.window
    frame = QRectF(camera.point(window.top, window.left), camera.point(window.bottom, window.right))
    paint_cells(painter, scene.colours, frame)
    _paint_vector_edges(painter, scene, camera, frame)
    if (light := scene.light(pick)) is not None:
        paint_cells(painter, veils(light, theme.active.panel), frame)
    marks = {kind: _rects(scene.bounds == kind, frame) for kind in _STYLES}
    for kind in (Bounds.MASKED, Bounds.OVERRUN):
        _fill(painter, [rect & camera.area for rect in marks[kind]], kind)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QPen(QColor(theme.active.text), 2))
    painter.drawRect(camera.rect(window))
    painter.setPen(QPen(QColor(theme.active.link), 1.5))
    painter.drawRect(camera.rect(scene.tensor))
    # A few elements wide at most, so these go on top, and are never too thin to see.
    straddling = [at_least_visible(rect) & camera.area for rect in marks[Bounds.STRADDLING]]
    _fill(painter, straddling, Bounds.STRADDLING)
    if isinstance(pick, ElementPick) and (place := scene.place_of(pick.element)):
        cell = camera.rect(Box(*place, place[0] + 1, place[1] + 1))
        outline(painter, [at_least_visible(cell)], "white", 1.5)
    painter.restore()


def paint_key(painter: QPainter, scene: Scene, top_left: QPointF, line: float) -> None:
    census = scene.layout.placement.census()
    for index, kind in enumerate(_STYLES):
        swatch = QRectF(top_left.x(), top_left.y() + index * line, 28, line - 6)
        _fill(painter, [swatch], kind)
        painter.setPen(QColor(theme.active.text if census[kind] else theme.active.faint))
        painter.drawText(swatch.bottomRight() + QPointF(8, -3), f"{census[kind]} {BOUNDS[kind]}")


def _paint_tensor(painter: QPainter, scene: Scene, camera: Camera) -> None:
    padded = camera.rect(scene.padded)
    painter.fillRect(padded, QColor(theme.active.button))
    painter.fillRect(padded, QBrush(QColor(theme.active.border), Qt.BrushStyle.BDiagPattern))
    painter.fillRect(camera.rect(scene.tensor), QColor(theme.active.tensor))
    painter.setPen(QPen(QColor(theme.active.window), 1))
    rows, columns = _tile_edges(scene, camera)
    ys, xs = [camera.point(r, 0).y() for r in rows], [camera.point(0, c).x() for c in columns]
    painter.drawLines([QLineF(padded.left(), y, padded.right(), y) for y in ys])
    painter.drawLines([QLineF(x, padded.top(), x, padded.bottom()) for x in xs])


def _paint_vector_edges(painter: QPainter, scene: Scene, camera: Camera, frame: QRectF) -> None:
    (down, across), (rows, columns), shown = camera.scale, scene.vector, frame & camera.area
    painter.setPen(QPen(QColor(14, 16, 20, 130), 1))
    if rows * down >= _SMALLEST_TILE:
        ys = np.arange(frame.top(), shown.bottom(), rows * down)
        painter.drawLines([QLineF(shown.left(), y, shown.right(), y) for y in ys[ys > shown.top()]])
    if columns * across >= _SMALLEST_TILE:
        xs = np.arange(frame.left(), shown.right(), columns * across)
        xs = xs[xs > shown.left()]
        painter.drawLines([QLineF(x, shown.top(), x, shown.bottom()) for x in xs])


def _tile_edges(scene: Scene, camera: Camera) -> list[range]:
    box, edges = camera.box, []
    bounds = zip(box[:2], box[2:], scene.padded[2:], scene.tile, camera.scale, strict=True)
    for low, high, limit, tile, scale in bounds:
        first, last = max(ceil(low / tile), 0) * tile, floor(min(high, limit))
        edges.append(range(first, last + 1, tile) if tile * scale >= _SMALLEST_TILE else range(0))
    return edges


def _paint_coordinates(painter: QPainter, scene: Scene, camera: Camera) -> None:
    area, window = camera.area, scene.window
    for axis, edges in enumerate(_tile_edges(scene, camera)):
        if axis == 0 and len(scene.layout.encoding.hs) == 1:
            continue
        taken: list[float] = []
        # The most telling numbers come first, and the others give way to them.
        marks = [(scene.tensor[2 + axis], theme.active.link)]
        marks += ((side, theme.active.text) for side in window[axis::2])
        marks += ((edge, theme.active.muted) for edge in edges)
        for index, colour in marks:
            text, at = str(int(index)), camera.point(index, index)
            along, room = (at.x(), width_of(text) + 6) if axis else (at.y(), 13)
            is_shown = camera.box[axis] <= index <= camera.box[2 + axis]
            if is_shown and all(abs(along - other) >= room for other in taken):
                taken.append(along)
                painter.setPen(QColor(colour))
                x = at.x() if axis else area.left() - 6 - width_of(text) / 2
                draw_centred(painter, x, area.top() - 9 if axis else at.y(), text)


def _rects(mask: NDArray[np.bool_], frame: QRectF) -> list[QRectF]:
    """Rows that look alike share their rectangles, so a large tile has few."""
    rects, (rows, columns) = [], mask.shape
    down, across = frame.height() / rows, frame.width() / columns
    changes = [0, *(np.flatnonzero((mask[1:] != mask[:-1]).any(axis=1)) + 1), rows]
    for top, bottom in pairwise(changes):
        runs = np.flatnonzero(np.diff(mask[top], prepend=False, append=False)).reshape(-1, 2)
        for left, right in runs.tolist():
            width, height = (right - left) * across, (bottom - top) * down
            cells = QRectF(left * across, top * down, width, height)
            rects.append(QRectF(cells.translated(frame.topLeft()).toAlignedRect()))
    return rects


def _fill(painter: QPainter, rects: list[QRectF], kind: Bounds) -> None:
    ground, ink, pattern = _STYLES[kind]
    for rect in rects:
        painter.fillRect(rect, QColor(ground))
        painter.fillRect(rect, QBrush(QColor(ink), pattern))
