"""The rulers: coordinates, and a band for each H dim in the colour of its owner."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from cktile_engine.tile.encoding import Dim, DimId
from cktile_viz.picks import Digits, DimPick
from cktile_viz.pictures.grid import Axis, Grid
from cktile_viz.pictures.viewport import Ruling, Viewport
from cktile_viz.qt.heatmap.text import SMALL, draw_centred, width_of
from cktile_viz.qt.widgets import theme

_BAND = 19
_NUMBERS = 18
_GAP = 3
_MOST_BANDS = 6
_MOST_LIT = 128


def ruler_sizes(grid: Grid) -> tuple[float, float]:
    """The room that the rulers take to the left and above."""
    widest = width_of(grid.rows.label(grid.rows.length - 1)) + 12
    return widest + _bands_size(grid.rows), _NUMBERS + _bands_size(grid.columns)


def paint_rulers(painter: QPainter, grid: Grid, viewport: Viewport) -> None:
    x, y = viewport.x, viewport.y
    painter.setFont(theme.text_font(SMALL))
    painter.setPen(QColor(theme.active.muted))
    longest = width_of(grid.columns.label(grid.columns.length - 1))
    for column in _numbered(grid.columns, x, longest + 22):
        text = grid.columns.label(column)
        middle = x.pixel(column) + max(min(x.size, 40), width_of(text)) / 2
        draw_centred(painter, middle, y.start - _bands_size(grid.columns) - 9, text)
    for row in _numbered(grid.rows, y, 26):
        text = grid.rows.label(row)
        right = x.start - _bands_size(grid.rows) - 5
        draw_centred(painter, right - width_of(text) / 2, y.pixel(row) + max(y.size, 9) / 2, text)
    for axis, ruling, edge in ((grid.columns, x, y.start), (grid.rows, y, x.start)):
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        sign = -1 if axis is grid.rows else 1
        if sign < 0:
            painter.rotate(-90)  # so the text reads upwards, and places along the axis are negative
        for level, dim in enumerate(axis.dims[:_MOST_BANDS]):
            top = edge - _bands_size(axis) + level * _BAND
            _paint_band(painter, dim, axis.extent(level), ruling, top, sign)
        painter.restore()


def dim_at(grid: Grid, viewport: Viewport, at: QPointF) -> DimPick | None:
    """The dim whose ruler band is at this point, with its value if the band shows values."""
    for axis, ruling, along, depth in (
        (grid.columns, viewport.x, at.x(), at.y() - viewport.y.start),
        (grid.rows, viewport.y, at.y(), at.x() - viewport.x.start),
    ):
        level = int((depth + _bands_size(axis)) // _BAND)
        if 0 <= level < len(axis.dims[:_MOST_BANDS]) and ruling.start <= along < ruling.end:
            dim, extent = axis.dims[level], axis.extent(level)
            value = int(ruling.cell(along)) // extent % dim.length
            return DimPick(dim.id, value if _value_form(dim, extent, ruling) else None)
    return None


def paint_digits(
    painter: QPainter, grid: Grid, viewport: Viewport, digits: Digits, framed: DimId | None
) -> None:
    """Lights each band where its dim, and those outside it, have these values."""
    x, y = viewport.x, viewport.y
    for axis, ruling, edge in ((grid.columns, x, y.start), (grid.rows, y, x.start)):
        for level, dim in enumerate(axis.dims[:_MOST_BANDS]):
            top, colour = edge - _bands_size(axis) + level * _BAND + 1, theme.active.roles[dim.role]
            stretches = _stretches(axis, level, ruling, digits) if dim.id in digits else []
            boxes = [
                QRectF(start, top, max(end - start, 2), _BAND - 2)
                for start, end in [*stretches, (ruling.start, ruling.end)]
            ]
            *lit, band = boxes if axis is grid.columns else map(_turned, boxes)
            for box in lit:
                painter.fillRect(box, theme.tint(colour, 80))
            if dim.id == framed:
                painter.setPen(QPen(QColor(colour), 1.5))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(band)


def _stretches(axis: Axis, level: int, ruling: Ruling, digits: Digits) -> list[tuple[float, float]]:
    shown = ruling.visible(axis.extent(level))
    starts = np.arange(shown.start, shown.stop, shown.step)
    for outer, dim in enumerate(axis.dims[: level + 1]):
        if dim.id in digits:
            starts = starts[starts // axis.extent(outer) % dim.length == digits[dim.id]]
    return [
        (max(ruling.pixel(start), ruling.start), min(ruling.pixel(start + shown.step), ruling.end))
        for start in (starts.tolist() if len(starts) <= _MOST_LIT else [])
    ]


def _turned(box: QRectF) -> QRectF:
    return QRectF(box.y(), box.x(), box.height(), box.width())


def _value_form(dim: Dim, extent: int, ruling: Ruling) -> str | None:
    """How each value is written, if there is room to."""
    room, forms = extent * ruling.size - 8, (f"{dim.label}={{}}  {dim.role}", f"{dim.label}={{}}")
    return next((f for f in forms if width_of(f.replace("{}", str(dim.length - 1))) <= room), None)


def _bands_size(axis: Axis) -> int:
    return _BAND * len(axis.dims[:_MOST_BANDS]) + _GAP


def _numbered(axis: Axis, ruling: Ruling, spacing: float) -> list[int]:
    """Round places in the tile's own radix, at least `spacing` pixels apart."""
    steps = {axis.length}
    for level, dim in enumerate(axis.dims):
        factors = (1 << power for power in range(dim.length.bit_length()))
        steps |= {axis.extent(level) * f for f in factors if level == 0 or dim.length % f == 0}
    step = min((step for step in steps if step * ruling.size >= spacing), default=axis.length)
    last = ruling.end - min(ruling.size, spacing) / 2
    return [cell for cell in ruling.visible(step) if ruling.start - 1 <= ruling.pixel(cell) <= last]


def _paint_band(
    painter: QPainter, dim: Dim, extent: int, ruling: Ruling, top: float, sign: int
) -> None:
    colour, form = QColor(theme.active.roles[dim.role]), _value_form(dim, extent, ruling)
    if form:
        boxes = [
            (ruling.pixel(cell), ruling.pixel(cell + extent), [form.replace("{}", str(value))])
            for cell in ruling.visible(extent)
            for value in [cell // extent % dim.length]
        ]
    else:
        # Its values are too close to name, so one box stands for the whole dim.
        whole = f"{dim.label} × {dim.length}"
        boxes = [(ruling.start, ruling.end, [f"{whole}  {dim.role}", whole, dim.label])]
    for start, end, texts in boxes:
        start, end = sorted((sign * max(start, ruling.start), sign * min(end, ruling.end)))
        if end - start < 4:
            continue
        box = QRectF(start + 1, top + 1.5, end - start - 2, _BAND - 3)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour.red(), colour.green(), colour.blue(), 34 if form else 16))
        painter.drawRoundedRect(box, 3, 3)
        painter.setPen(QPen(colour, 1))
        if text := next((text for text in texts if width_of(text) <= box.width() - 4), None):
            draw_centred(painter, box.center().x(), box.center().y(), text)
