"""The legend under a heatmap, wrapped into as many lines as it needs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from cktile_viz.pictures.palette import Colours
from cktile_viz.pictures.views import Picture
from cktile_viz.qt import theme
from cktile_viz.qt.heatmap.text import SMALL, width_of

_LINE = 20
_SWATCH = 48
_SPACING = 16
_MOST_SHADES = 16


class _Entry(NamedTuple):
    x: float
    line: int
    text: str
    colours: Colours | None


def legend_height(picture: Picture, width: float) -> float:
    return _LINE * (max(entry.line for entry in _flow(picture, width)) + 1) + 10


def paint_legend(
    painter: QPainter, picture: Picture, left: float, top: float, width: float
) -> None:
    painter.setFont(theme.text_font(SMALL))
    painter.setPen(QColor(theme.MUTED))
    for entry in _flow(picture, width):
        x, y = round(left + entry.x), round(top + 12 + entry.line * _LINE)
        if entry.colours is not None:
            steps = min(len(entry.colours), _MOST_SHADES)
            picks = np.linspace(0, len(entry.colours) - 1, steps).round().astype(int)
            for step, colour in enumerate(entry.colours[picks].tolist()):
                start = round(step * _SWATCH / steps)
                painter.fillRect(QRectF(x + start, y, _SWATCH - start, 11), QColor.fromRgba(colour))
            x += _SWATCH + 6
        painter.drawText(QPointF(x, y + 10), entry.text)


def _flow(picture: Picture, width: float) -> Iterator[_Entry]:
    swatches, remark = picture.legend()
    remarks = [*remark.split("; "), *["hatched: never loaded"] * picture.has_holes]
    x, line = 0.0, 0
    for text, colours in [*swatches, *((text, None) for text in remarks)]:
        needed = width_of(text) + (0 if colours is None else _SWATCH + 6)
        if x and x + needed > width:
            x, line = 0, line + 1
        yield _Entry(x, line, text, colours)
        x += needed + _SPACING
