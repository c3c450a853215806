"""A heatmap as a PNG or as an SVG of real rectangles, with its rulers and legend."""

import numpy as np
from PySide6.QtCore import QBuffer, QRect, QRectF, QSize
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

from cktile_engine.layout import Layout
from cktile_viz.pictures.palette import TRANSPARENT, Colours
from cktile_viz.pictures.views import PICTURES, Picture, View
from cktile_viz.qt import theme
from cktile_viz.qt.heatmap import legend
from cktile_viz.qt.heatmap.cells import cell_rect, tile_rect
from cktile_viz.qt.heatmap.figure import MARGIN, Figure, fit

_LABEL_BLOCK = 14, 40  # the height and width at which a block's label is comfortable
_SIDE_RANGE = 480, 3600
_MOST_SVG_RECTANGLES = 100_000


def render_picture(layout: Layout, view: View, *, as_svg: bool) -> bytes:
    _application = QApplication.instance() or QApplication(["render", "-platform", "offscreen"])
    picture = PICTURES[view](layout)
    figure, size = _comfortable(picture)
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if as_svg:
        generator = QSvgGenerator()
        generator.setOutputDevice(buffer)
        generator.setSize(size)
        generator.setViewBox(QRect(0, 0, size.width(), size.height()))
        generator.setTitle(picture.title)
        generator.setDescription("")
        with QPainter(generator) as painter:
            _paint(painter, figure, size, as_rectangles=True)
    else:
        image = QImage(size, QImage.Format.Format_RGB32)
        with QPainter(image) as painter:
            _paint(painter, figure, size, as_rectangles=False)
        image.save(buffer, "PNG")  # type: ignore[call-overload]  # the stub wants bytes; Qt, str
    return bytes(buffer.data().data())


def image_of(colours: Colours) -> QImage:
    rows, columns = colours.shape
    return QImage(colours.tobytes(), columns, rows, QImage.Format.Format_ARGB32).copy()


def _comfortable(picture: Picture) -> tuple[Figure, QSize]:
    cell = np.maximum(np.ceil(np.divide(_LABEL_BLOCK, picture.block)), 4)
    height, width = np.clip(cell * picture.grid.shape, *_SIDE_RANGE)
    frame = fit(picture, 0, 0)
    width += frame.x.start + MARGIN
    below = legend.legend_height(picture, width - frame.x.start - MARGIN) + MARGIN // 2
    viewport = fit(picture, width, height + frame.y.start + below)
    return Figure(picture, viewport, picture.colours), QSize(
        int(width), int(viewport.y.end + below)
    )


def _paint(painter: QPainter, figure: Figure, size: QSize, *, as_rectangles: bool) -> None:
    painter.fillRect(QRectF(0, 0, size.width(), size.height()), QColor(theme.PANEL))
    figure.paint_under(painter)
    colours = figure.colours
    starts = np.argwhere(np.diff(colours, axis=1, prepend=~colours[:, :1]) != 0)
    if as_rectangles and len(starts) <= _MOST_SVG_RECTANGLES:
        # One rectangle per run of a colour; the next start is in this row unless it is at 0.
        ends = np.append(starts[1:, 1], 0)
        for (row, column), end in zip(starts.tolist(), ends.tolist(), strict=True):
            if (colour := int(colours[row, column])) != TRANSPARENT:
                run = 1, (end or colours.shape[1]) - column
                painter.fillRect(cell_rect(figure.viewport, row, column, run), QColor(colour))
    else:
        painter.drawImage(tile_rect(figure.viewport), image_of(colours))
    figure.paint_over(painter)
    figure.paint_pointers(painter)
