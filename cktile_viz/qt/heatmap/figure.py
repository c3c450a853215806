"""One picture fitted into a rectangle: the layers that the window and the files both paint."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter, QPixmap

from cktile_viz.picks import DimPick, ElementPick, Pick, SlotPick, thread_of
from cktile_viz.pictures import palette
from cktile_viz.pictures.palette import Colours
from cktile_viz.pictures.picture import LABEL_STYLES, Picture
from cktile_viz.pictures.viewport import Ruling, Viewport
from cktile_viz.pictures.views import OrderPicture
from cktile_viz.qt.heatmap import cells, legend, pointers, rulers
from cktile_viz.qt.heatmap.cells import is_vector_device
from cktile_viz.qt.heatmap.text import draw_centred, width_of
from cktile_viz.qt.state.selection import Marks
from cktile_viz.qt.widgets import theme

_SMALLEST_FONT, _LARGEST_FONT = 8, 12
_ROOMY = 18
_TWO_LINES = 32
_LINE = 14
_MOST_LABELS = 8192
_OVERHANG = 20
_WIDEST = 160  # label, in pixels

_Lines = tuple[str, ...]
_Row = tuple[tuple[_Lines, bool], ...]  # with whether each label is dark
MARGIN = 12
_TOP_MARGIN = 4


def paint_labels(painter: QPainter, picture: Picture, viewport: Viewport, colours: Colours) -> None:
    x, y = viewport.x, viewport.y
    each_cell = min(x.size, y.size) >= _TWO_LINES
    down, across = (1, 1) if each_cell else picture.block
    rows, columns = y.visible(down), x.visible(across)
    width, height = across * x.size, down * y.size
    if len(rows) * len(columns) > _MOST_LABELS:
        return
    upright = _fitting_style(picture, width, height, each_cell)
    is_tall = upright is None and height >= 2 * width
    fitting = _fitting_style(picture, height, width, each_cell) if is_tall else upright
    if fitting is None:
        return
    style, pixels = fitting
    slots = picture.slots[np.ix_(rows, columns)]
    are_dark = palette.wants_dark_text(
        colours[np.ix_(np.add(rows, down // 2), np.add(columns, across // 2))]
    )
    xs, ys = _middles(x, columns), _middles(y, rows)
    painter.save()
    painter.setFont(theme.text_font(pixels))
    if is_tall:  # then its label reads upwards
        painter.rotate(-90)
        slots, are_dark, xs, ys = slots.T, are_dark.T, [-each for each in ys], xs
    # Layouts repeat, so most rows have the labels of an earlier one.
    lines, alike = _lines_by_slot(picture, style, each_cell), dict[_Row, list[float]]()
    for middle, row, darks in zip(ys, slots.tolist(), are_dark.tolist(), strict=True):
        labels = tuple(zip(map(lines.__getitem__, row), darks, strict=True))
        alike.setdefault(labels, []).append(middle)
    for labels, middles in alike.items():
        if len(middles) > 1 and not is_vector_device(painter):
            _stamp_row(painter, labels, xs, middles, pixels)
        else:
            for middle in middles:
                _paint_row(painter, labels, xs, middle, pixels)
    painter.restore()


class _LinesBySlot(dict[int, _Lines]):
    def __init__(self, picture: Picture, style: int, each_cell: bool) -> None:
        self._picture, self._style, self._each_cell = picture, style, each_cell

    def __missing__(self, slot: int) -> _Lines:
        if slot < 0:
            return ()
        if self._each_cell:
            return self.setdefault(slot, self._picture.cell_labels(slot, self._style))
        return self.setdefault(slot, tuple(self._picture.label(slot, self._style).split("\n")))


_lines_by_slot = lru_cache(maxsize=LABEL_STYLES * 2)(_LinesBySlot)


def _middles(ruling: Ruling, starts: range) -> list[float]:
    """A block's label stays in the middle of the part of it that shows."""
    low, high = ruling.start - _OVERHANG, ruling.end + _OVERHANG
    bounds = np.array([*starts, starts[-1] + starts.step])
    edges = (ruling.start + (bounds - ruling.scroll) * ruling.size).clip(low, high)
    return list(((edges[1:] + edges[:-1]) / 2).tolist())


def _paint_row(painter: QPainter, row: _Row, xs: Sequence[float], y: float, pixels: int) -> None:
    was_dark = None
    for (lines, is_dark), x in zip(row, xs, strict=True):
        if is_dark != was_dark:
            painter.setPen(Qt.GlobalColor.black if is_dark else Qt.GlobalColor.white)
            was_dark = is_dark
        for index, line in enumerate(lines):
            draw_centred(painter, x, y + (index - (len(lines) - 1) / 2) * _LINE, line, pixels)


def _stamp_row(
    painter: QPainter, row: _Row, xs: Sequence[float], ys: Sequence[float], pixels: int
) -> None:
    half = _LINE * max(1, *(len(lines) for lines, _ in row)) // 2 + 1
    left, ratio = round(min(xs)) - _WIDEST // 2, painter.device().devicePixelRatioF()
    strip = QPixmap(ceil((max(xs) - min(xs) + _WIDEST) * ratio), ceil(2 * half * ratio))
    strip.setDevicePixelRatio(ratio)
    strip.fill(Qt.GlobalColor.transparent)
    with QPainter(strip) as stamp:
        stamp.setFont(painter.font())
        _paint_row(stamp, row, [x - left for x in xs], half, pixels)
    for y in ys:
        painter.drawPixmap(QPointF(left, round(y) - half), strip)


def _fitting_style(
    picture: Picture, width: float, height: float, each_cell: bool
) -> tuple[int, int] | None:
    """The fullest style, and the font size, at which the longest label fits."""
    if height < picture.least_label_height:
        return None
    pixels = max(min(int(height) - 2, _LARGEST_FONT - each_cell), _SMALLEST_FONT)
    first_style = 0 if height >= _ROOMY else 1  # long labels turn a dense picture into noise
    for size in (pixels, _SMALLEST_FONT):
        for style in range(first_style, LABEL_STYLES):
            lines = _lines_by_slot(picture, style, each_cell)
            labels = [lines[slot] for slot in picture.telling_slots]
            texts = (text for label in labels for text in label)
            if len(labels[0]) > 1 and height < 2 * _LINE - 2:
                continue
            if max((width_of(text, size) for text in texts), default=0) + 5 <= width:
                return style, size
    return None


def fit(picture: Picture, width: float, height: float) -> Viewport:
    left, top = rulers.ruler_sizes(picture.grid)
    left, top = round(left) + MARGIN // 2, top + _TOP_MARGIN
    room = max(width - left - MARGIN, 1)
    below = legend.legend_height(picture, left, room)
    rows, columns = picture.grid.shape
    return Viewport(Ruling(columns, left, room), Ruling(rows, top, max(height - top - below, 1)))


@dataclass(frozen=True)
class FittedPicture:
    picture: Picture
    viewport: Viewport
    colours: Colours

    def pick_at(self, at: QPointF) -> Pick | None:
        """A cell's element, a ruler's dim or a swatch's wave."""
        if cell := self.viewport.cell_at(at.x(), at.y()):
            return self.picture.pick_at(*cell)
        on_ruler = rulers.dim_at(self.picture.grid, self.viewport, at)
        return on_ruler or legend.pick_at(self.picture, self.viewport, at)

    def paint(self, painter: QPainter, marks: Marks | None = None) -> None:
        picture, viewport = self.picture, self.viewport
        if picture.has_holes:
            cells.paint_hatching(painter, viewport)
        rulers.paint_rulers(painter, picture.grid, viewport)
        legend.paint_legend(painter, picture, viewport)
        painter.save()
        painter.setClipRect(cells.tile_rect(viewport))
        cells.paint_visible_cells(painter, self.colours, viewport)
        cells.paint_lines(painter, picture, viewport)
        paint_labels(painter, picture, viewport, self.colours)
        if marks:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            pointers.paint_marks(painter, picture, viewport, marks)
        painter.restore()

    def paint_pointers(
        self, painter: QPainter, pinned: Pick | None = None, hovered: Pick | None = None
    ) -> None:
        picture, viewport, layout = self.picture, self.viewport, self.picture.layout
        if shown := hovered or pinned:
            dim = shown.dim if isinstance(shown, DimPick) else None
            rulers.paint_digits(painter, picture.grid, viewport, shown.digits(layout), dim)
        painter.save()
        painter.setClipRect(cells.tile_rect(viewport))
        lighting = pinned if hovered is None or isinstance(hovered, ElementPick) else hovered
        pointers.paint_shade(painter, picture, viewport, lighting)
        painter.setClipRect(cells.tile_rect(viewport).adjusted(-3, -3, 3, 3))
        followed = lighting or hovered
        thread = thread_of(followed, layout)
        is_several = isinstance(followed, SlotPick) and len(followed.threads(layout)) > 1
        if thread is not None and not is_several:
            pointers.paint_thread(painter, picture, viewport, thread)
        for pick, width in ((hovered, 1.0), (pinned, 2.0)):
            if isinstance(pick, ElementPick):
                pointers.paint_element(painter, picture, viewport, pick, width)
        if isinstance(picture, OrderPicture):
            last = followed.access if isinstance(followed, SlotPick) else None
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            pointers.paint_path(painter, picture, viewport, thread or 0, last)
        painter.restore()
