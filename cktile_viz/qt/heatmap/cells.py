"""What is drawn on the cells: the hatching of holes, the lines between blocks, and labels."""

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from cktile_viz.pictures import palette
from cktile_viz.pictures.palette import Colours
from cktile_viz.pictures.viewport import Viewport
from cktile_viz.pictures.views import LABEL_STYLES, Picture
from cktile_viz.qt import theme
from cktile_viz.qt.heatmap.text import draw_centred, width_of

_SMALLEST_FONT, _LARGEST_FONT = 8, 12
_SMALLEST_RULED_BLOCK = 4
_SMALLEST_RULED_CELL = 9
_ROOMY = 18
_TWO_LINES = 32
_HATCH_PITCH = 7
_MOST_LABELS = 4096


def tile_rect(viewport: Viewport) -> QRectF:
    x, y = viewport.x, viewport.y
    return QRectF(x.start, y.start, x.end - x.start, y.end - y.start)


def cell_rect(viewport: Viewport, row: int, column: int, size: tuple[int, int] = (1, 1)) -> QRectF:
    x, y = viewport.x, viewport.y
    return QRectF(x.pixel(column), y.pixel(row), size[1] * x.size, size[0] * y.size)


def paint_hatching(painter: QPainter, viewport: Viewport) -> None:
    """Goes under the cells, and shows through the holes."""
    area = tile_rect(viewport)
    painter.fillRect(area, QColor(theme.WINDOW))
    painter.setPen(QPen(QColor("#8a4444"), 1))
    width, height = area.width(), area.height()
    lines = []
    for reach in range(0, int(width + height), _HATCH_PITCH):
        x, y = min(reach, width), min(reach, height)
        lines.append(QLineF(x, reach - x, reach - y, y).translated(area.topLeft()))
    painter.drawLines(lines)


def paint_lines(painter: QPainter, picture: Picture, viewport: Viewport) -> None:
    x, y = viewport.x, viewport.y
    for steps, smallest, alpha in (
        ((1, 1), _SMALLEST_RULED_CELL, 26),
        (picture.block, _SMALLEST_RULED_BLOCK, 170),
    ):
        for ruling, step in zip((y, x), steps, strict=True):
            if ruling.size * step < smallest:
                continue
            # Fine lines would otherwise outweigh the cells between them.
            painter.setPen(QPen(QColor(14, 16, 20, min(alpha, int(ruling.size * step * 14))), 1))
            places = [round(ruling.pixel(cell)) for cell in ruling.visible(step)[1:]]
            if ruling is y:
                painter.drawLines([QLineF(x.start, at, x.end, at) for at in places])
            else:
                painter.drawLines([QLineF(at, y.start, at, y.end) for at in places])


def paint_labels(painter: QPainter, picture: Picture, viewport: Viewport, colours: Colours) -> None:
    """One label per block once it fits, and one per cell once two lines fit there."""
    x, y = viewport.x, viewport.y
    each_cell = min(x.size, y.size) >= _TWO_LINES
    down, across = (1, 1) if each_cell else picture.block
    rows, columns = y.visible(down), x.visible(across)
    width, height = across * x.size, down * y.size
    pixels = max(min(int(height) - 2, _LARGEST_FONT - each_cell), _SMALLEST_FONT)
    if height < _SMALLEST_FONT - 0.5 or len(rows) * len(columns) > _MOST_LABELS:
        return
    fitting = _fitting_style(picture, width, height, pixels, each_cell)
    if fitting is None:
        return
    style, pixels = fitting
    shown = np.ix_(rows, columns)
    slots = picture.slots[shown]
    # A block's label stays in the middle of the part of it that shows.
    xs = [
        (max(x.pixel(c), x.start - 20) + min(x.pixel(c + across), x.end + 20)) / 2 for c in columns
    ]
    ys = [(max(y.pixel(r), y.start - 20) + min(y.pixel(r + down), y.end + 20)) / 2 for r in rows]
    middles = np.ix_(np.add(rows, down // 2), np.add(columns, across // 2))
    is_dark = palette.wants_dark_text(colours[middles])
    painter.setFont(theme.text_font(pixels))
    for pen, chosen in ((Qt.GlobalColor.black, is_dark), (Qt.GlobalColor.white, ~is_dark)):
        painter.setPen(pen)
        chosen = chosen & (slots >= 0)
        places = np.argwhere(chosen).tolist()
        for (row, column), slot in zip(places, slots[chosen].tolist(), strict=True):
            if each_cell:
                top, bottom = picture.cell_labels(slot, style)
                draw_centred(painter, xs[column], ys[row] - 7, top, pixels)
                draw_centred(painter, xs[column], ys[row] + 7, bottom, pixels)
            else:
                draw_centred(painter, xs[column], ys[row], picture.label(slot, style), pixels)


def _fitting_style(
    picture: Picture, width: float, height: float, pixels: int, each_cell: bool
) -> tuple[int, int] | None:
    """The fullest style, and the font size, at which the longest label fits."""
    last = int(picture.slots.max())
    first_style = 0 if height >= _ROOMY else 1  # long labels turn a dense picture into noise
    for size in (pixels, _SMALLEST_FONT):
        for style in range(first_style, LABEL_STYLES):
            texts = picture.cell_labels(last, style) if each_cell else [picture.label(last, style)]
            if max(width_of(text, size) for text in texts) + 5 <= width:
                return style, size
    return None
