"""The cells themselves, the hatching of holes, and the lines between blocks."""

from math import ceil, log2

import numpy as np
from PySide6.QtCore import QLineF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPaintEngine, QPainter, QPen

from cktile_viz.pictures.palette import TRANSPARENT, Colours
from cktile_viz.pictures.picture import Picture
from cktile_viz.pictures.viewport import Viewport
from cktile_viz.qt.widgets import theme

_SMALLEST_SHARP_CELL = 2  # pixels
_SMALLEST_RULED_BLOCK = 6
_SMALLEST_RULED_CELL = 9
_HATCH_PITCH = 7
_LONGEST_IMAGE_SIDE = 32767  # that Qt paints
_MOST_SVG_RECTANGLES = 100_000


def tile_rect(viewport: Viewport) -> QRectF:
    x, y = viewport.x, viewport.y
    return QRectF(x.start, y.start, x.end - x.start, y.end - y.start)


def cell_rect(viewport: Viewport, row: int, column: int, size: tuple[int, int] = (1, 1)) -> QRectF:
    x, y = viewport.x, viewport.y
    return QRectF(x.pixel(column), y.pixel(row), size[1] * x.size, size[0] * y.size)


def is_vector_device(painter: QPainter) -> bool:
    return painter.paintEngine().type() is QPaintEngine.Type.SVG


def _thinned(colours: Colours) -> Colours:
    """With rows or columns left out, if there are more than an image can have."""
    down, across = (-(-side // _LONGEST_IMAGE_SIDE) for side in colours.shape)
    return colours[::down, ::across]


def image_of(colours: Colours) -> QImage:
    colours = _thinned(colours)
    rows, columns = colours.shape
    return QImage(colours.tobytes(), columns, rows, QImage.Format.Format_ARGB32).copy()


def _blend_step(pixels: float) -> int:
    """How many cells to average. It is a power of two, since layouts repeat in those."""
    return 1 if pixels >= 1 else 1 << ceil(log2(1.5 / pixels))


def _is_fine(pixels: float) -> bool:
    """Whether whole pixels would give some of these cells visibly more room than others."""
    return pixels < _SMALLEST_SHARP_CELL and pixels != 1


def image_to_fill(colours: Colours, room: QSizeF) -> QImage:
    """Small cells are averaged, since picking one cell for each pixel would give moiré."""

    def sides(cells: int, pixels: float) -> tuple[int, int, int]:
        if not _is_fine(pixels / cells):
            return cells, cells, cells
        groups, wanted = -(-cells // _blend_step(pixels / cells)), max(round(pixels), 1)
        return groups, groups * -(-wanted // groups), wanted

    image, modes = image_of(colours), Qt.TransformationMode
    # Average each group, repeat it to at least its size on the screen, and average down to that.
    steps = zip(
        sides(image.width(), room.width()), sides(image.height(), room.height()), strict=True
    )
    for size, is_smooth in zip(steps, (True, False, True), strict=True):
        mode = modes.SmoothTransformation if is_smooth else modes.FastTransformation
        image = image.scaled(*size, Qt.AspectRatioMode.IgnoreAspectRatio, mode)
    return image


def paint_visible_cells(painter: QPainter, colours: Colours, viewport: Viewport) -> None:
    ratio = painter.device().devicePixelRatioF()
    down, across = (
        each.visible(_blend_step(each.size * ratio)) for each in (viewport.y, viewport.x)
    )
    part = colours[down.start : down[-1] + down.step, across.start : across[-1] + across.step]
    paint_cells(painter, part, cell_rect(viewport, down.start, across.start, part.shape))
    if max(down.step, across.step) > 1 and not is_vector_device(painter):
        _paint_blend_note(painter, viewport)


def paint_cells(painter: QPainter, colours: Colours, area: QRectF) -> None:
    """An image, but in an SVG one rectangle per run of a colour."""
    if is_vector_device(painter):
        starts = np.argwhere(np.diff(colours, axis=1, prepend=~colours[:, :1]) != 0)
        if len(starts) <= _MOST_SVG_RECTANGLES:
            rows, columns = colours.shape
            height, width = area.height() / rows, area.width() / columns
            ends = np.append(starts[1:, 1], 0)  # the next start is in this row unless it is at 0
            for (row, start), end in zip(starts.tolist(), ends.tolist(), strict=True):
                if (colour := int(colours[row, start])) != TRANSPARENT:
                    run = QRectF(
                        start * width, row * height, ((end or columns) - start) * width, height
                    )
                    painter.fillRect(run.translated(area.topLeft()), QColor.fromRgba(colour))
            return
    size = area.size() * painter.device().devicePixelRatioF()
    painter.drawImage(area, image_to_fill(colours, size))


def _paint_blend_note(painter: QPainter, viewport: Viewport) -> None:
    text = " Colours are blended. Zoom in to see each cell. "
    painter.setFont(theme.text_font(11))
    box = QRectF(painter.fontMetrics().boundingRect(text)).adjusted(-4, -2, 4, 2)
    box.moveBottomRight(tile_rect(viewport).adjusted(0, 0, -4, -4).bottomRight())
    painter.fillRect(box, theme.tint(theme.active.panel, 210))
    painter.setPen(QColor(theme.active.text))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


def paint_hatching(painter: QPainter, viewport: Viewport) -> None:
    """Goes under the cells, and shows through the holes."""
    area = tile_rect(viewport)
    painter.fillRect(area, QColor(theme.active.window))
    painter.setPen(QPen(theme.tint(theme.active.bad, 125), 1))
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
