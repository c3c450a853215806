"""The legend under a heatmap, wrapped into as many lines as it needs."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from cktile_viz.picks import Pick
from cktile_viz.pictures.palette import Colours
from cktile_viz.pictures.picture import Legend
from cktile_viz.pictures.viewport import Viewport
from cktile_viz.qt.heatmap.cells import paint_cells
from cktile_viz.qt.heatmap.text import SMALL, width_of
from cktile_viz.qt.widgets import theme

_LINE = 18
_SWATCH = 32
_SPACING = 14
_NARROW, _MARGIN = 320, 10
_MOST_SHADES = 16


class HasLegend(Protocol):
    @property
    def legend(self) -> Legend: ...


class _Entry(NamedTuple):
    x: float
    line: int
    text: str
    colours: Colours | None
    pick: Pick | None


def legend_height(picture: HasLegend, left: float, room: float) -> float:
    """The height of the legend and of the margin under it."""
    width = _span(left, room)[1]
    return _LINE * (max(entry.line for entry in _flow(picture, width)) + 1) + 16


def pick_at(picture: HasLegend, viewport: Viewport, at: QPointF) -> Pick | None:
    left, width = _span(viewport.x.start, viewport.x.room)
    x, line = at.x() - left, (at.y() - viewport.y.end - 8) // _LINE
    for entry in _flow(picture, width):
        if entry.line == line and 0 <= x - entry.x < _SWATCH + 6 + width_of(entry.text):
            return entry.pick
    return None


def paint_legend(painter: QPainter, picture: HasLegend, viewport: Viewport) -> None:
    (left, width), top = _span(viewport.x.start, viewport.x.room), viewport.y.end
    painter.setFont(theme.text_font(SMALL))
    painter.setPen(QColor(theme.active.muted))
    for entry in _flow(picture, width):
        x, y = round(left + entry.x), round(top + 12 + entry.line * _LINE)
        if entry.colours is not None:
            steps, last = min(len(entry.colours), _MOST_SHADES), len(entry.colours) - 1
            picks = [round(step * last / max(steps - 1, 1)) for step in range(steps)]
            paint_cells(painter, entry.colours[None, picks], QRectF(x, y, _SWATCH, 11))
            x += _SWATCH + 6
        painter.drawText(QPointF(x, y + 10), entry.text)


def _span(left: float, room: float) -> tuple[float, float]:
    """The legend's left edge and width. In a narrow pane it also runs under the ruler."""
    return (left, room) if room > _NARROW else (_MARGIN, left + room - _MARGIN)


def _flow(picture: HasLegend, width: float) -> Iterator[_Entry]:
    swatches, remarks = picture.legend
    x, line = 0.0, 0
    for text, colours, pick in [*swatches, *((text, None, None) for text in remarks)]:
        needed = width_of(text) + (0 if colours is None else _SWATCH + 6)
        if x and x + needed > width:
            x, line = 0, line + 1
        yield _Entry(x, line, text, colours, pick)
        x += needed + _SPACING
