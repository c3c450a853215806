"""A view outside its widget: a PNG, an SVG of real rectangles, or a thumbnail."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QBuffer, QRect, QSize
from PySide6.QtGui import QColor, QImage, QPainter, QPixmap
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

from cktile_engine.layout import Layout
from cktile_viz.colours import Scheme
from cktile_viz.picks import Pick
from cktile_viz.pictures.picture import Picture
from cktile_viz.pictures.views import OwnerPicture
from cktile_viz.qt.heatmap import legend
from cktile_viz.qt.heatmap.cells import image_to_fill
from cktile_viz.qt.heatmap.figure import MARGIN, FittedPicture, fit
from cktile_viz.qt.widgets import theme

_LABEL_BLOCK = 14, 40  # the height and width at which a block's label is comfortable
_CLIPS = QSvgGenerator.SvgVersion.Svg11  # the default, SVG Tiny, has no clipping
_SIDE_RANGE = 480, 3600


def without_a_window(scheme: Scheme) -> None:
    """Makes painting possible with no display. Qt itself keeps the application alive."""
    if QApplication.instance() is None:
        QApplication(["render", "-platform", "offscreen"])
    theme.use_colours(scheme)


def thumbnail(layout: Layout, size: QSize) -> QPixmap:
    """With twice the pixels, for dense screens."""
    image = image_to_fill(OwnerPicture(layout).colours, (size * 2).toSizeF())
    pixmap = QPixmap.fromImage(image.scaled(size * 2))
    pixmap.setDevicePixelRatio(2)
    return pixmap


def render_picture(picture: Picture, pinned: Pick | None = None, *, as_svg: bool) -> bytes:
    """Draws the whole picture, at a size where its labels fit."""
    cell = np.maximum(np.ceil(np.divide(_LABEL_BLOCK, picture.block)), 4)
    height, width = np.clip(cell * picture.grid.shape, *_SIDE_RANGE)
    frame = fit(picture, 0, 0)
    width += frame.x.start + MARGIN
    below = legend.legend_height(picture, frame.x.start, width - frame.x.start - MARGIN)
    viewport = fit(picture, width, height + frame.y.start + below)
    figure = FittedPicture(picture, viewport, picture.colours)

    def paint(painter: QPainter) -> None:
        figure.paint(painter)
        figure.paint_pointers(painter, pinned)

    size = QSize(int(width), int(figure.viewport.y.end + below))
    return render(paint, size, picture.title, as_svg=as_svg)


def render(paint: Callable[[QPainter], None], size: QSize, title: str, *, as_svg: bool) -> bytes:
    buffer, area = QBuffer(), QRect(0, 0, size.width(), size.height())
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    device = QSvgGenerator(_CLIPS) if as_svg else QImage(size, QImage.Format.Format_RGB32)
    if isinstance(device, QSvgGenerator):
        device.setOutputDevice(buffer)
        device.setSize(size)
        device.setViewBox(area)
        device.setTitle(title)
        device.setDescription("")
    with QPainter(device) as painter:
        painter.fillRect(area, QColor(theme.active.panel))
        paint(painter)
    if isinstance(device, QImage):
        device.save(buffer, "PNG")  # type: ignore[call-overload]  # the stub wants bytes; Qt, str
    return bytes(buffer.data().data())
