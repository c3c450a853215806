"""Where each row and chip lies, and how they are painted."""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen

from cktile_engine.editing import NEW_WAVE, Row, RowKind, dims_in, rows_of
from cktile_engine.tile.encoding import DimId, Encoding, Role
from cktile_viz.qt import theme
from cktile_viz.qt.heatmap.text import draw_centred, width_of

FONT = 12
_PITCH, _HEIGHT, _GAP, _DIVIDE = 27, 22, 5, 7
_LEFT, _TITLES, _PLUS = 10, 112, 22


class Place(NamedTuple):
    row: Row
    position: int


@dataclass(frozen=True)
class Chip:
    """In an X or R row it is a dim, and in an owner's row one use of it."""

    place: Place
    dim: DimId
    claim: int | None
    role: Role
    text: str
    rect: QRectF
    is_faulty: bool  # nothing uses it, or CK ignores this use


@dataclass(frozen=True)
class Shelf:
    row: Row
    title: str
    rect: QRectF
    chips: tuple[Chip, ...]

    @property
    def plus(self) -> QRectF | None:
        """The button that adds a dim."""
        left = self.chips[-1].rect.right() + _GAP if self.chips else _LEFT + _TITLES
        return None if self.row.is_owner else QRectF(left, self._top, _PLUS, _HEIGHT)

    def position_at(self, x: float) -> int:
        return sum(chip.rect.center().x() < x for chip in self.chips)

    def gap(self, position: int) -> QRectF:
        before = self.chips[position - 1].rect.right() if position else _LEFT + _TITLES - _GAP
        return QRectF(before + 1, self._top - 1, _GAP - 2, _HEIGHT + 2)

    @property
    def _top(self) -> float:
        return self.rect.top() + (_PITCH - _HEIGHT) // 2


def arrange(encoding: Encoding, width: float) -> list[Shelf]:
    rows = rows_of(encoding)
    if len(encoding.ps) < 2:
        rows.insert(rows.index(Row(RowKind.R)) + 1, NEW_WAVE)
    shelves, first_claim = [], 0
    for index, row in enumerate(rows):
        top = 2 + index * _PITCH + _DIVIDE * row.is_owner
        chips = _chips(encoding, row, first_claim, top + (_PITCH - _HEIGHT) // 2, width)
        shelves.append(Shelf(row, _title(encoding, row), QRectF(0, top, width, _PITCH), chips))
        first_claim += len(chips) * row.is_owner
    return shelves


def paint_shelf(painter: QPainter, shelf: Shelf, *, is_editable: bool) -> None:
    painter.setPen(QColor(theme.active.muted))
    painter.drawText(
        shelf.rect.adjusted(_LEFT, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, shelf.title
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


def _chips(
    encoding: Encoding, row: Row, first_claim: int, top: int, width: float
) -> tuple[Chip, ...]:
    dims = [encoding.dims[dim] for dim in dims_in(encoding, row)]
    # An owner's chip leaves room for the value that the selection gives it.
    wanted = [max(width_of(f"{dim.name} × {dim.length}", FONT) + 16, 56) for dim in dims]
    room = width - _LEFT - _TITLES - _PLUS - _GAP * (len(dims) + 1)
    scale, left, chips = min(max(room, 1) / (sum(wanted) or 1), 1), _LEFT + _TITLES, []
    for position, (dim, size) in enumerate(zip(dims, wanted, strict=True)):
        claim = first_claim + position if row.is_owner else None
        role = dim.role if claim is None else encoding.claims[claim].role
        text = f"{dim.name} × {dim.length}" if claim is None else dim.name
        is_faulty = (dim.claim is None and dim.length > 1) if claim is None else dim.claim != claim
        rect = QRectF(left, top, max(int(size * scale), 6), _HEIGHT)
        chips.append(Chip(Place(row, position), dim.id, claim, role, text, rect, is_faulty))
        left += int(rect.width()) + _GAP
    return tuple(chips)


def _title(encoding: Encoding, row: Row) -> str:
    total = prod(map(encoding.length_of, dims_in(encoding, row)))
    if row.kind is RowKind.P:
        what = "lanes" if row != NEW_WAVE and row.index == len(encoding.ps) - 1 else "waves"
        return "1 wave" if row == NEW_WAVE else f"P{row.index}  {what} {total}"
    titles = {RowKind.X: f"X{row.index}  length", RowKind.R: "R  copies", RowKind.Y: "Y  registers"}
    return f"{titles[row.kind]} {total}"
