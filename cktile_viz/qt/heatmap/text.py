"""Short texts, laid out once and painted many times."""

from functools import lru_cache

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter, QStaticText, QTransform

from cktile_viz.qt.widgets import theme

SMALL = 11


@lru_cache(maxsize=8192)
def width_of(text: str, pixels: int = SMALL) -> float:
    return QFontMetricsF(theme.text_font(pixels)).horizontalAdvance(text)


@lru_cache(maxsize=8192)
def _prepared(text: str, pixels: int) -> tuple[QStaticText, float, float]:
    prepared = QStaticText(text)
    prepared.setTextFormat(Qt.TextFormat.PlainText)
    prepared.prepare(QTransform(), theme.text_font(pixels))
    return prepared, prepared.size().width() / 2, prepared.size().height() / 2


def draw_centred(painter: QPainter, x: float, y: float, text: str, pixels: int = SMALL) -> None:
    """The painter's font must already be `theme.text_font(pixels)`."""
    prepared, half_width, half_height = _prepared(text, pixels)
    painter.drawStaticText(QPointF(round(x - half_width), round(y - half_height + 0.5)), prepared)
