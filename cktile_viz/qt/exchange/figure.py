"""One step of an exchange fitted into a rectangle, as the window and the files both paint it."""

from dataclasses import dataclass
from functools import cached_property

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from cktile_engine.hardware.transposing_reads import EXCHANGING_LANES
from cktile_viz.pictures.exchange_view import ExchangePicture, Move
from cktile_viz.pictures.palette import wants_dark_text
from cktile_viz.qt.heatmap.export import render
from cktile_viz.qt.heatmap.text import SMALL, draw_centred, width_of
from cktile_viz.qt.widgets import theme

_MARGIN, _LINE, _BELOW = 12, 20, 50
_LEFT, _RIGHT = 74, 30  # for the lanes' numbers and addresses
_WIDEST_CELL, _HIGHEST_ROW = 76, 30
_SHARE_OF_WIRES = 0.14
_EXPORTED = QSize(1500, 620)


@dataclass(frozen=True)
class ExchangeFigure:
    picture: ExchangePicture
    step: int
    size: QSize

    @cached_property
    def moves(self) -> list[Move]:
        return self.picture.moves(self.step)

    def move_at(self, at: QPointF) -> Move | None:
        return next((m for m in self.moves if any(r.contains(at) for r in self._cells(m))), None)

    def paint(self, painter: QPainter, chosen: Move | None) -> None:
        """The wires are those of the lane that gets the `chosen` element."""
        lane = (chosen or next((m for m in self.moves if m.instead), self.moves[0])).to_lane
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._paint_frame(painter, lane)
        for move in self.moves:
            for rect in self._cells(move):
                self._paint_cell(
                    painter, move, rect, is_faded=bool(chosen) and move.to_lane != lane
                )
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for move in (each for each in self.moves if each.to_lane == lane):
            fetched, delivered = self._cells(move)
            start = QPointF(self._cell(0, 0, self.picture.read.run).left(), fetched.center().y())
            end = QPointF(self._cell(1, 0, 0).left(), delivered.center().y())
            middle, wire = (start.x() + end.x()) / 2, QPainterPath(start)
            wire.cubicTo(QPointF(middle, start.y()), QPointF(middle, end.y()), end)
            painter.setPen(QPen(QColor(self.picture.colours[lane]), 3 if move == chosen else 1.5))
            painter.drawPath(wire)
            painter.setPen(QPen(QColor(theme.active.text), 2.5 if move == chosen else 1.2))
            painter.drawRects([each.adjusted(1, 1, -1, -1) for each in (fetched, delivered)])

    def _cells(self, move: Move) -> tuple[QRectF, QRectF]:
        return self._cell(0, move.from_lane, move.place), self._cell(1, move.to_lane, move.slot)

    def _cell(self, side: int, lane: int, place: int) -> QRectF:
        run, room = self.picture.read.run, self.size.width() - _LEFT - _RIGHT - 2 * _MARGIN
        width = max(min(room * (1 - _SHARE_OF_WIRES) / 2 / run, _WIDEST_CELL), 1)
        top = 2 * _LINE + _MARGIN
        height = max(min((self.size.height() - top - _BELOW) / EXCHANGING_LANES, _HIGHEST_ROW), 1)
        left = _MARGIN + _LEFT + side * min(room - run * width, run * width + 3 * _WIDEST_CELL)
        return QRectF(left + place * width, top + lane * height, width, height)

    def _paint_frame(self, painter: QPainter, lane: int) -> None:
        picture, colours, run = self.picture, theme.active, self.picture.read.run
        first, addresses = picture.group(self.step).first_lane, picture.addresses(self.step)
        painter.setFont(theme.text_font(13))
        painter.setPen(QColor(colours.text))
        painter.drawText(QPointF(_MARGIN, _LINE - 3), picture.heading(self.step))
        painter.setFont(theme.text_font(12))
        top = self._cell(0, EXCHANGING_LANES, 0).top() + 6
        below = QRectF(_MARGIN, top, self.size.width() - 2 * _MARGIN, self.size.height() - top)
        painter.drawText(below, Qt.TextFlag.TextWordWrap, picture.verdict(self.step, lane))
        painter.setFont(theme.text_font(SMALL))
        painter.setPen(QColor(colours.muted))
        above = self._cell(0, 0, 0).top() - 6
        for side, caption in enumerate(("fetched from LDS", "delivered to registers")):
            painter.drawText(QPointF(self._cell(side, 0, 0).left(), above), caption)
        right = self._cell(1, 0, run).left() + _RIGHT / 2 + 2
        columns = [
            (_MARGIN + 12, "lane"),
            (right, "lane"),
            (_MARGIN + 50, "byte" * bool(addresses)),
        ]
        for x, title in columns:
            draw_centred(painter, x, above - 4, title)
        for row in range(0, EXCHANGING_LANES, 1 if self._cell(0, 0, 0).height() >= SMALL else 2):
            texts = first + row, first + row, addresses[row] if addresses else ""
            for (x, _), text in zip(columns, texts, strict=True):
                draw_centred(painter, x, self._cell(0, row, 0).center().y(), str(text))

    def _paint_cell(self, painter: QPainter, move: Move, rect: QRectF, *, is_faded: bool) -> None:
        colour = self.picture.colours[move.to_lane]
        painter.setOpacity(0.45 if is_faded else 1)
        painter.fillRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), QColor(colour))
        painter.setPen(QColor("black" if wants_dark_text(colour) else "white"))
        row, column = move.element
        texts = [f"({row}, {column})", f"{row},{column}", str(column % 100)]
        if move.instead:
            texts = [f"✕ {move.instead}", f"✕{move.instead.strip('()').replace(' ', '')}", "✕"]
        text = next((each for each in texts if width_of(each) + 2 <= rect.width()), None)
        if text and rect.height() >= SMALL:
            draw_centred(painter, rect.center().x(), rect.center().y(), text)
        painter.setOpacity(1)


def render_exchange(
    picture: ExchangePicture, step: int | None = None, chosen: Move | None = None, *, as_svg: bool
) -> bytes:
    wanted = 2 * picture.read.run * _WIDEST_CELL + 3 * _WIDEST_CELL + _LEFT + _RIGHT + 2 * _MARGIN
    size = QSize(min(wanted, _EXPORTED.width()), _EXPORTED.height())
    figure = ExchangeFigure(picture, picture.first_step if step is None else step, size)
    return render(lambda painter: figure.paint(painter, chosen), size, picture.title, as_svg=as_svg)
