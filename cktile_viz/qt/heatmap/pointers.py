"""What follows the selection: shade, outlines, one thread's path, and marked elements."""

from functools import lru_cache
from itertools import pairwise, product
from math import atan2, degrees

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from cktile_engine.tile.digits import Ints
from cktile_viz.picks import ElementPick, Pick
from cktile_viz.pictures.palette import TRANSPARENT, Colours
from cktile_viz.pictures.picture import Light, Picture
from cktile_viz.pictures.viewport import Viewport
from cktile_viz.qt.heatmap.cells import cell_rect, paint_cells
from cktile_viz.qt.state.selection import Marks
from cktile_viz.qt.widgets import theme

_MOST_OUTLINES = 1024
_MOST_STEPS = 1024
_VEILS = 205, 130, 0  # by how lit a cell is
_FEW = 64
_SMALLEST_OUTLINE = 5
_SHORTEST_ARROW = 14
_DARK = QColor(10, 12, 16, 220)


def paint_shade(painter: QPainter, picture: Picture, viewport: Viewport, pick: Pick | None) -> None:
    """Dims the cells that are not part of the selection."""
    if (shade := _shade(picture, pick, theme.active.panel)) is None:
        return
    rows, columns = viewport.y.visible(), viewport.x.visible()
    # A side of length 1 stands for all of its cells.
    sides = zip(shade.shape, (rows, columns), strict=True)
    shown = shade[tuple(slice(r.start, r.stop) if n > 1 else slice(1) for n, r in sides)]
    area = cell_rect(viewport, rows.start, columns.start, (len(rows), len(columns)))
    paint_cells(painter, shown, area)


@lru_cache(maxsize=4)
def _shade(picture: Picture, pick: Pick | None, colour: str) -> Colours | None:
    light = picture.light(pick)
    return None if light is None else veils(light, colour)


def veils(light: Light, colour: str) -> Colours:
    by_light = [theme.tint(colour, alpha).rgba() if alpha else TRANSPARENT for alpha in _VEILS]
    return np.array(by_light, np.uint32)[light]


def paint_thread(painter: QPainter, picture: Picture, viewport: Viewport, thread: int) -> None:
    """Outlines all that the thread holds."""
    registers = picture.layout.encoding.thread_buffer_size
    held = picture.cells_holding(thread * registers + np.arange(registers))
    outline(painter, _block_rects(picture, viewport, held), "white", 1.5)


def paint_element(
    painter: QPainter, picture: Picture, viewport: Viewport, pick: ElementPick, width: float
) -> None:
    cells = picture.cells_of(pick)[:_MOST_OUTLINES].tolist()
    outline(painter, [at_least_visible(cell_rect(viewport, *at)) for at in cells], "white", width)


def paint_marks(painter: QPainter, picture: Picture, viewport: Viewport, marks: Marks) -> None:
    """A cross in each block, so that a mismatch shows by more than colour, however small."""
    cells = np.argwhere(picture.arrange(marks.elements))
    rects = _block_rects(picture, viewport, cells)
    if len(rects) <= _FEW:  # many stand out without, and outlines would hide their colours
        outline(painter, rects, theme.active.bad if marks.are_mismatches else "white", 1)
    if not (marks.are_mismatches and rects):
        return
    blocks = (cells // picture.block) @ (viewport.x.cells, 1)
    firsts = cells[np.unique(blocks, return_index=True)[1]]
    rows, columns = viewport.y.visible(), viewport.x.visible()
    shown = ((firsts >= (rows.start, columns.start)) & (firsts < (rows.stop, columns.stop))).all(1)
    reach = min(rects[0].height(), rects[0].width(), 12) / 2 - 1.5
    arms = [QLineF(-reach, d * reach, reach, -d * reach) for d in (1, -1)]
    painter.setPen(QPen(QColor("white"), 1.2))
    for row, column in firsts[shown].tolist():
        centre = cell_rect(viewport, row, column).center()
        painter.drawLines([arm.translated(centre) for arm in arms])


def paint_path(
    painter: QPainter, picture: Picture, viewport: Viewport, thread: int, last: int | None
) -> None:
    """Draws an arrow from each of the thread's accesses to the next, starting at a dot."""
    layout = picture.layout
    starts = layout.traversal.registers[: None if last is None else last + 1, 0]
    # Where accesses are a few pixels each, more arrows would only merge into a block.
    is_dense = min(picture.block[0] * viewport.y.size, picture.block[1] * viewport.x.size) < 2
    starts = starts[: _FEW if is_dense else _MOST_STEPS]
    cells = picture.cells_holding(thread * layout.encoding.thread_buffer_size + starts).tolist()
    rects = [cell_rect(viewport, row, column, picture.block) for row, column in cells]
    # Left of the middle where there is room, to keep off the labels.
    points = [r.center() - QPointF(r.width() / 4 if r.width() > 40 else 0, 0) for r in rects]
    heads = [head for start, end in pairwise(points) if (head := _arrow_head(start, end))]
    for colour, width in ((_DARK, 5.0), (QColor("white"), 2.0)):
        pen = QPen(colour, width)
        pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        painter.setPen(pen)
        painter.setBrush(colour)
        painter.drawLines([QLineF(start, end) for start, end in pairwise(points)])
        for start in points[:1]:
            painter.drawEllipse(start, 2.5, 2.5)
        for head in heads:
            painter.drawPolygon(head)


def _arrow_head(start: QPointF, end: QPointF) -> QPolygonF | None:
    step = end - start
    if step.manhattanLength() < _SHORTEST_ARROW:
        return None
    back = 180 - degrees(atan2(step.y(), step.x()))
    return QPolygonF([end, *(end + QLineF.fromPolar(6, back + turn).p2() for turn in (-24, 24))])


def _block_rects(picture: Picture, viewport: Viewport, cells: Ints) -> list[QRectF]:
    x, y = viewport.x, viewport.y
    rows, columns = (cells // picture.block * picture.block).T
    shown = (rows < y.cell(y.end)) & (rows + picture.block[0] > y.scroll)
    shown &= (columns < x.cell(x.end)) & (columns + picture.block[1] > x.scroll)
    corners = np.unique(rows[shown] * x.cells + columns[shown])
    if len(corners) > _MOST_OUTLINES:
        return []
    return [
        at_least_visible(cell_rect(viewport, corner // x.cells, corner % x.cells, picture.block))
        for corner in corners.tolist()
    ]


def boxes_around(cells: Ints) -> list[tuple[int, int, int, int]]:
    """The row, column, height and width of each block of cells that form a grid, as a row does."""
    runs = []
    for indices in map(np.unique, cells.T):
        parts = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1) if len(cells) else []
        runs.append([(int(part[0]), len(part)) for part in parts[:_FEW]])
    return [(row, column, down, across) for (row, down), (column, across) in product(*runs)]


def at_least_visible(rect: QRectF) -> QRectF:
    dx, dy = (max(_SMALLEST_OUTLINE - side, 0) / 2 for side in (rect.width(), rect.height()))
    return rect.adjusted(-dx, -dy, dx, dy)


def outline(painter: QPainter, rects: list[QRectF], colour: str, width: float) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for pen in (QPen(_DARK, width + 2), QPen(QColor(colour), width)):
        pen.setJoinStyle(Qt.PenJoinStyle.MiterJoin)
        painter.setPen(pen)
        painter.drawRects(rects)
