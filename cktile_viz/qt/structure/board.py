"""The chips under the mouse and the arrow keys. It only asks for edits; the text is the truth."""

from PySide6.QtCore import QEvent, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QApplication, QWidget

from cktile_engine.editing.edits import Move, Row, RowKind, describe_edit
from cktile_engine.tile.encoding import DimId, Encoding
from cktile_viz.picks import DimPick, ElementPick
from cktile_viz.qt.heatmap.view import ARROWS
from cktile_viz.qt.state.selection import Selection
from cktile_viz.qt.structure import chips
from cktile_viz.qt.structure.chips import Chip, ChipPlace, Shelf
from cktile_viz.qt.widgets import theme


class ChipBoard(QWidget):
    dropped = Signal(object)  # a Move
    plus_clicked = Signal()
    double_clicked = Signal()
    height_changed = Signal()
    said = Signal(str)

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection = selection
        self.encoding: Encoding | None = None
        self.is_editable = False
        self.shelves: list[Shelf] = []
        self.place = ChipPlace(Row(RowKind.X), 0)
        """Where the keyboard is."""
        self._press: QPointF | None = None
        self._drag: QPointF | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setToolTip(
            "Drag a chip to reorder it or to give it to an owner. Right-click for more."
        )
        selection.moved.connect(self.update)

    @property
    def shelf(self) -> Shelf:
        return next((each for each in self.shelves if each.row == self.place.row), self.shelves[0])

    @property
    def chip(self) -> Chip | None:
        found = self.shelf.chips if self.shelves else ()
        return found[min(self.place.position, len(found) - 1)] if found else None

    def show_encoding(self, encoding: Encoding | None, *, is_editable: bool) -> None:
        self.encoding, self.is_editable = encoding, is_editable
        self._arrange()
        self._ask_for_height()

    def _arrange(self) -> None:
        self.shelves = chips.arrange(self.encoding, self.width()) if self.encoding else []
        self.update()

    def _ask_for_height(self) -> None:
        height = int(self.shelves[-1].rect.bottom()) + 4 if self.shelves else 0
        if height != self.minimumHeight():
            self.setMinimumHeight(height)
            self.height_changed.emit()

    def focus_on(self, dim: DimId, *, among_owners: bool) -> None:
        found = [chip for shelf in self.shelves for chip in shelf.chips if chip.dim == dim]
        if found:
            self.place = found[-1 if among_owners else 0].place
            self.update()

    def chip_at(self, at: QPointF) -> Chip | None:
        return next((c for shelf in self.shelves for c in shelf.chips if c.rect.contains(at)), None)

    def paintEvent(self, event: QPaintEvent) -> None:
        shown, digits = self._selection.shown, self._selection.digits
        lit = {shown.dim} if isinstance(shown, DimPick) else digits.keys()
        lit = set() if isinstance(shown, ElementPick) else lit  # all dims have a part in that
        with QPainter(self) as painter:
            painter.setFont(theme.text_font(chips.FONT))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for shelf in self.shelves:
                chips.paint_shelf(painter, shelf, is_editable=self.is_editable)
                for chip in shelf.chips:
                    value = digits.get(chip.dim)
                    chips.paint_chip(painter, chip, chip.rect, value, is_lit=chip.dim in lit)
            if self.shelves and self.hasFocus():
                self._paint_focus(painter)
            if self._drag is not None and self.chip:
                self._paint_drag(painter, self.chip, self._drag)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()
        # Asked from in here, the scroll area can turn its bar on and off until the stack overflows.
        QTimer.singleShot(0, self, self._ask_for_height)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = event.position()
        if shelf := self._shelf_at(at):
            chip = self.chip_at(at)
            self.place = chip.place if chip else ChipPlace(shelf.row, len(shelf.chips))
            if event.button() is Qt.MouseButton.LeftButton:
                self._press = at if chip else None
                if (plus := shelf.plus) and plus.contains(at):
                    self.plus_clicked.emit()
            self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.chip_at(event.position()):
            self.double_clicked.emit()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position()
        if self._press is None:
            chip = self.chip_at(at)
            self._selection.hover(DimPick(chip.dim) if chip else None)
            self.setCursor(Qt.CursorShape.OpenHandCursor if chip else Qt.CursorShape.ArrowCursor)
        elif (at - self._press).manhattanLength() >= QApplication.startDragDistance() or self._drag:
            self._drag, move = at, self._move_to(at)
            self.said.emit(describe_edit(self.encoding, move) if move and self.encoding else "")
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        was_pressed, was_dragged = self._press is not None, self._drag is not None
        self.cancel_drag()
        if was_dragged and (move := self._move_to(event.position())):
            self.dropped.emit(move)
        elif was_pressed and not was_dragged and self.chip:
            pick = DimPick(self.chip.dim)
            self._selection.pin(None if pick == self._selection.pinned else pick)

    def leaveEvent(self, event: QEvent) -> None:
        self._selection.hover(None)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._selection.hover(None)
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = ARROWS.get(Qt.Key(event.key()))
        if step is None or not self.shelves:
            event.ignore()
            return
        shelf = self.shelves[(self.shelves.index(self.shelf) + step[0]) % len(self.shelves)]
        position = self.chip.place.position + step[1] if self.chip else 0
        self.place = ChipPlace(shelf.row, max(min(position, len(shelf.chips) - 1), 0))
        self._selection.hover(DimPick(self.chip.dim) if self.chip else None)
        self.update()

    def cancel_drag(self) -> None:
        self._press = self._drag = None
        self.update()

    def _shelf_at(self, at: QPointF) -> Shelf | None:
        return next((each for each in self.shelves if each.rect.contains(at)), None)

    def _move_to(self, at: QPointF) -> Move | None:
        shelf, chip = self._shelf_at(at), self.chip
        if shelf is None or chip is None:
            return None
        position = shelf.position_at(at)
        stays = shelf.row == chip.place.row and position - chip.place.position in (0, 1)
        return None if stays else Move(chip.dim, shelf.row, position, chip.claim)

    def _paint_focus(self, painter: QPainter) -> None:
        rect = self.chip.rect if self.chip else self.shelf.plus or self.shelf.gap(0)
        painter.setPen(QPen(QColor(theme.active.text), 1, Qt.PenStyle.DotLine))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(rect.adjusted(-1.5, -1.5, 1.5, 1.5), 6, 6)

    def _paint_drag(self, painter: QPainter, chip: Chip, at: QPointF) -> None:
        painter.fillRect(chip.rect.adjusted(-2, -2, 2, 2), theme.veil())
        if (move := self._move_to(at)) and (shelf := self._shelf_at(at)):
            painter.fillRect(shelf.rect, theme.tint(theme.active.accent, 40))
            painter.fillRect(shelf.gap(move.position), QColor(theme.active.link))
        ghost = chip.rect.translated(at - chip.rect.topLeft() + QPointF(6, -chip.rect.height()))
        painter.fillRect(ghost.adjusted(1, 1, -1, -1), QColor(theme.active.panel))
        chips.paint_chip(painter, chip, ghost, None, is_lit=True)
