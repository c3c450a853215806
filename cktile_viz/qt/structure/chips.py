"""Where each row and chip lies, and how they are painted."""

from math import prod
from typing import NamedTuple

from msgspec import Struct
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen

from cktile_engine.editing.edits import NEW_WAVE, Row, RowKind, dims_in, rows_of
from cktile_engine.tile.encoding import DimId, Encoding, Role
from cktile_viz.qt.heatmap.text import draw_centred, width_of
from cktile_viz.qt.widgets import theme

FONT = 12
_PITCH, _HEIGHT, _GAP, _DIVIDE = 27, 22, 5, 7
_INSET = (_PITCH - _HEIGHT) // 2
_LEFT, _TITLES, _PLUS, _NARROWEST = 10, 108, 24, 50


class ChipPlace(NamedTuple):
    row: Row
    position: int


class Chip(Struct, frozen=True):
    """In an X or R row it is a dim, and in an owner's row one use of it."""

    place: ChipPlace
    dim: DimId
    claim: int | None
    role: Role
    text: str
    rect: QRectF
    is_faulty: bool  # nothing uses it, or CK ignores this use


class Shelf(Struct, frozen=True):
    row: Row
    title: str
    rect: QRectF
    chips: tuple[Chip, ...]
    plus: QRectF | None  # the button that adds a dim

    def position_at(self, at: QPointF) -> int:
        line = (at.y() - self.rect.top()) // _PITCH
        places = (
            ((chip.rect.top() - self.rect.top()) // _PITCH, chip.rect.center().x())
            for chip in self.chips
        )
        return sum(place < (line, at.x()) for place in places)

    def gap(self, position: int) -> QRectF:
        if position < len(self.chips):
            corner = self.chips[position].rect.topLeft() - QPointF(_GAP, 0)
        elif self.chips:
            corner = self.chips[-1].rect.topRight()
        else:
            corner = QPointF(_LEFT + _TITLES - _GAP, self.rect.top() + _INSET)
        return QRectF(corner.x() + 1, corner.y() - 1, _GAP - 2, _HEIGHT + 2)


def arrange(encoding: Encoding, width: float) -> list[Shelf]:
    rows = rows_of(encoding)
    if len(encoding.ps) < 2:
        rows.insert(rows.index(Row(RowKind.R)) + 1, NEW_WAVE)
    shelves, first_claim, top = [], 0, 2.0
    for row in rows:
        shelves.append(_shelf(encoding, row, first_claim, top, width))
        first_claim += len(shelves[-1].chips) if row.is_owner else 0
        top = shelves[-1].rect.bottom() + (_DIVIDE if row.kind is RowKind.R else 0)
    return shelves


def paint_shelf(painter: QPainter, shelf: Shelf, *, is_editable: bool) -> None:
    painter.setPen(QColor(theme.active.muted))
    box = QRectF(_LEFT, shelf.rect.top(), _TITLES - _GAP, _PITCH)
    name, *_, total = shelf.title.split()
    fits = painter.fontMetrics().horizontalAdvance(shelf.title) <= box.width()
    painter.drawText(
        box, Qt.AlignmentFlag.AlignVCenter, shelf.title if fits else f"{name}  {total}"
    )
    if is_editable and (plus := shelf.plus):
        painter.setPen(QColor(theme.active.faint))
        draw_centred(painter, plus.center().x(), plus.center().y(), "+", FONT)
    if shelf.row.kind is RowKind.R:
        painter.setPen(QColor(theme.active.border))
        y = shelf.rect.bottom() + _DIVIDE / 2
        painter.drawLine(QPointF(_LEFT, y), QPointF(shelf.rect.right() - _LEFT, y))


def paint_chip(
    painter: QPainter, chip: Chip, rect: QRectF, value: int | None, *, is_lit: bool
) -> None:
    colour = theme.active.muted if chip.role is Role.UNUSED else theme.active.roles[chip.role]
    colour = theme.active.bad if chip.is_faulty else colour
    style = Qt.PenStyle.DashLine if chip.is_faulty else Qt.PenStyle.SolidLine
    painter.setPen(QPen(theme.tint(colour, 255 if is_lit else 150), 1 + is_lit, style))
    painter.setBrush(theme.tint(colour, 70 if is_lit else 20))
    painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
    text = chip.text if value is None or chip.claim is None else f"{chip.text}={value}"
    if width_of(text, FONT) > rect.width() - 4:
        metrics = QFontMetricsF(painter.font())
        text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, rect.width() - 4)
    painter.setPen(QColor(colour))
    draw_centred(painter, rect.center().x(), rect.center().y(), text, FONT)


def _shelf(encoding: Encoding, row: Row, first_claim: int, top: float, width: float) -> Shelf:
    """Its chips wrap onto as many lines as they need."""
    start = _LEFT + _TITLES
    corner, chips = QPointF(start, top + _INSET), list[Chip]()
    for position, dim in enumerate(map(encoding.dims.__getitem__, dims_in(encoding, row))):
        claim = first_claim + position if row.is_owner else None
        role = dim.role if claim is None else encoding.claims[claim].role
        text = f"{dim.label} × {dim.length}"  # an owner's chip keeps this room for its value
        size = max(min(int(width_of(text, FONT)) + 12, width - start - _PLUS), _NARROWEST)
        if chips and corner.x() + size + (0 if row.is_owner else _PLUS) > width:
            corner = QPointF(start, corner.y() + _PITCH)
        is_faulty = (dim.claim is None and dim.length > 1) if claim is None else dim.claim != claim
        rect = QRectF(corner.x(), corner.y(), size, _HEIGHT)
        place, label = ChipPlace(row, position), dim.label if row.is_owner else text
        chips.append(Chip(place, dim.id, claim, role, label, rect, is_faulty))
        corner += QPointF(size + _GAP, 0)
    plus = None if row.is_owner else QRectF(corner.x(), corner.y(), _PLUS - _GAP, _HEIGHT)
    area = QRectF(0, top, width, corner.y() - _INSET + _PITCH - top)
    return Shelf(row, _title(encoding, row), area, tuple(chips), plus)


def _title(encoding: Encoding, row: Row) -> str:
    total = prod(map(encoding.length_of, dims_in(encoding, row)))
    if row.kind is RowKind.P:
        what = "lanes" if row.index == len(encoding.ps) - 1 else "waves"
        return "1 wave" if row == NEW_WAVE else f"P{row.index}  {what} {total}"
    titles = {RowKind.X: f"X{row.index}  length", RowKind.R: "R  copies", RowKind.Y: "Y  registers"}
    return f"{titles[row.kind]} {total}"
