"""The three matrices fitted into a rectangle, as the window and the files both paint them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter

from cktile_engine.path.journey import Journey
from cktile_viz.picks import Pick, SlotPick
from cktile_viz.pictures.multiply_view import K, M, Matrix, MultiplyPicture, N
from cktile_viz.pictures.viewport import Ruling, Viewport
from cktile_viz.qt.heatmap import cells, legend, pointers
from cktile_viz.qt.heatmap.export import render
from cktile_viz.qt.heatmap.figure import MARGIN, paint_labels
from cktile_viz.qt.heatmap.text import SMALL, draw_centred, width_of
from cktile_viz.qt.widgets import theme

_LEFT, _CAPTION, _TICKS, _GAP = 38, 17, 15, 12
_SHARES_OF_K = 0.25, 0.45
_TICK_PITCH = 34, 18  # across and down, at least
_FEWEST_CELLS = 4
_EXPORTED = QSize(1400, 1200)
Triple = tuple[float, ...]  # along M, N and K


@dataclass(frozen=True)
class MultiplyFigure:
    picture: MultiplyPicture
    size: QSize
    span: Triple  # how many cells show
    corner: Triple = (0, 0, 0)  # the first of them

    def looking_at(self, span: Triple, corner: Triple) -> "MultiplyFigure":
        lengths = np.array(self.picture.lengths)
        seen = np.minimum(np.maximum(span, _FEWEST_CELLS), lengths)
        first = np.clip(corner, 0, lengths - seen)
        return replace(self, span=tuple(seen.tolist()), corner=tuple(first.tolist()))

    @cached_property
    def viewports(self) -> dict[Matrix, Viewport]:
        room = max(self.size.width() - _LEFT - MARGIN, 1)
        above = _CAPTION + _TICKS
        below = legend.legend_height(self.picture, _LEFT, room)
        across = self._parts(_LEFT, room, _GAP, N)
        down = self._parts(above, self.size.height() - above - below, above, M)

        def ruling(cells: int, axis: int, parts: list[tuple[float, float]]) -> Ruling:
            start, length = parts[axis != K]
            zoomed = Ruling(cells, start, length, length / min(self.span[axis], cells))
            return zoomed.scrolled_to(self.corner[axis] % cells)

        return {
            each: Viewport(ruling(columns, each.axes[1], across), ruling(rows, each.axes[0], down))
            for each in self.picture.matrices
            for rows, columns in [each.picture.grid.shape]
        }

    @property
    def free_corner(self) -> QRectF:
        """Above A, and to the left of B."""
        a, b, _ = self.viewports.values()
        return QRectF(MARGIN, 4, a.x.end - MARGIN, b.y.end - 4)

    def cell_at(self, at: QPointF) -> tuple[Matrix, int, int] | None:
        found = ((each, seen.cell_at(at.x(), at.y())) for each, seen in self.viewports.items())
        return next(((each, *cell) for each, cell in found if cell), None)

    def paint_matrices(self, painter: QPainter) -> None:
        for matrix, viewport in self.viewports.items():
            picture, rows, columns = matrix.picture, viewport.y.visible(), viewport.x.visible()
            self._paint_frame(painter, matrix, viewport)
            painter.save()
            painter.setClipRect(cells.tile_rect(viewport))
            part = picture.colours[rows.start : rows.stop, columns.start : columns.stop]
            area = cells.cell_rect(viewport, rows.start, columns.start, (len(rows), len(columns)))
            cells.paint_cells(painter, np.ascontiguousarray(part), area)
            cells.paint_lines(painter, picture, viewport)
            paint_labels(painter, picture, viewport, picture.colours)
            painter.restore()
        a, _, c = self.viewports.values()
        under = Viewport(Ruling(1, a.x.start, c.x.end - a.x.start), c.y)
        legend.paint_legend(painter, self.picture, under)
        painter.setFont(theme.text_font(13))
        painter.setPen(QColor(theme.active.text))
        painter.drawText(self.free_corner, Qt.TextFlag.TextSingleLine, self.picture.name)

    def paint_selection(self, painter: QPainter, pick: Pick | None, journey: Journey) -> None:
        """A lane shows in all three, and an element with the rows and columns that it meets."""
        for matrix, viewport in self.viewports.items():
            painter.save()
            painter.setClipRect(cells.tile_rect(viewport).adjusted(-2, -2, 2, 2))
            if isinstance(pick, SlotPick) and (pick.wave, pick.lane) != (None, None):
                encoding = matrix.picture.layout.encoding
                wave = pick.wave and pick.wave % encoding.num_waves
                own = SlotPick(wave, pick.lane and pick.lane % encoding.num_lanes)
                painter.setClipRect(cells.tile_rect(viewport))
                pointers.paint_shade(painter, matrix.picture, viewport, own)
            elif stop := journey.get(matrix.stage.name):
                boxes = pointers.boxes_around(matrix.cells_of(stop))
                rects = [cells.cell_rect(viewport, *box[:2], box[2:]) for box in boxes]
                pointers.outline(painter, list(map(pointers.at_least_visible, rects)), "white", 2)
            painter.restore()

    def _parts(self, start: float, room: float, gap: int, axis: int) -> list[tuple[float, float]]:
        """Splits the room between K and M or N, and gives the start and length of each part."""
        share = np.clip(self.span[K] / (self.span[K] + self.span[axis]), *_SHARES_OF_K)
        room = max(room - gap, 2)
        of_k = max(round(room * share), 1)
        return [(start, of_k), (start + of_k + gap, max(room - of_k, 1))]

    def _paint_frame(self, painter: QPainter, matrix: Matrix, viewport: Viewport) -> None:
        x, y = viewport.x, viewport.y
        painter.setFont(theme.text_font(SMALL))
        painter.setPen(QColor(theme.active.text))
        room = int(x.room)
        caption = painter.fontMetrics().elidedText(
            matrix.caption, Qt.TextElideMode.ElideRight, room
        )
        painter.drawText(QPointF(x.start, y.start - _TICKS - 3), caption)
        painter.setPen(QColor(theme.active.muted))
        for at, text in _ticks(x, _TICK_PITCH[0]):
            draw_centred(painter, at, y.start - _TICKS / 2, text)
        for at, text in _ticks(y, _TICK_PITCH[1]) if matrix.letter != "C" else ():
            draw_centred(painter, x.start - 4 - width_of(text) / 2, at, text)


def render_multiply(
    picture: MultiplyPicture,
    seen: MultiplyFigure | None = None,
    pick: Pick | None = None,
    journey: Journey | None = None,
    *,
    as_svg: bool,
) -> bytes:
    """The part that is `seen`, or else the first warp tile."""
    where = (seen.span, seen.corner) if seen else (picture.warp_tile, (0, 0, 0))
    figure = MultiplyFigure(picture, _EXPORTED, picture.lengths).looking_at(*where)

    def paint(painter: QPainter) -> None:
        figure.paint_matrices(painter)
        figure.paint_selection(painter, pick, journey or {})

    return render(paint, _EXPORTED, picture.title, as_svg=as_svg)


def _ticks(ruling: Ruling, pitch: int) -> list[tuple[float, str]]:
    step = next(1 << power for power in count() if ruling.size * (1 << power) >= pitch)
    places = ((ruling.pixel(cell + 0.5), cell) for cell in ruling.visible(step))
    return [(at, str(cell)) for at, cell in places if ruling.start <= at < ruling.end]
