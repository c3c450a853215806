"""What can be done to the chip that has the keyboard. The keys and the menu are one table."""

from collections.abc import Callable
from functools import partial
from math import isqrt

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QInputDialog

from cktile_engine import limits
from cktile_engine.editing import edits
from cktile_engine.editing.edits import Row, RowKind
from cktile_engine.tile.encoding import Dim, Encoding, Role
from cktile_viz.qt.structure.board import ChipBoard
from cktile_viz.qt.structure.chips import Chip
from cktile_viz.qt.widgets.actions import Command, MenuItem


class ChipCommands(QObject):
    wanted = Signal(object)  # an Edit
    said = Signal(str)

    def __init__(self, board: ChipBoard) -> None:
        super().__init__(board)
        self._board = board
        self.prompt: QInputDialog | None = None
        self._edit_for: Callable[[str], edits.Edit] | None = None

    def table(self) -> list[MenuItem]:
        board, give = self._board, self._give
        on_chip = partial(Command, needs=lambda: board.chip)
        on_row = partial(Command, needs=lambda: board.shelves)
        on_x = partial(Command, needs=lambda: board.shelves and board.shelf.row.kind is RowKind.X)
        return [
            on_chip("to_wave", "Give to the Wave", "W", partial(give, Role.WAVE)),
            on_chip("to_lane", "Give to the Lane", "L", partial(give, Role.LANE)),
            on_chip("to_registers", "Give to the Registers", "R", partial(give, Role.REGISTER)),
            None,
            on_chip("earlier", "Move Left", "Shift+Left", partial(self._shift, -1)),
            on_chip("later", "Move Right", "Shift+Right", partial(self._shift, 2)),
            on_chip("up", "Move to the Row Above", "Shift+Up", partial(self._hop, -1)),
            on_chip("down", "Move to the Row Below", "Shift+Down", partial(self._hop, 1)),
            None,
            on_chip("double", "Double", "+; =", partial(self._scale, 2, 1)),
            on_chip("halve", "Halve", "-", partial(self._scale, 1, 2)),
            on_chip("resize", "Resize…", "Return; Enter", self._resize),
            on_chip("rename", "Rename…", "F2", self._rename),
            on_chip("split", "Split…", "S", self._split),
            on_chip("merge", "Merge with the Next", "M", self._merge),
            None,
            on_row("add", "Add a Dim", "A; Ins", self._add),
            on_chip("remove", "Remove", "Del; Backspace", self._remove),
            on_row("add_x", "Add an X Dim", "X", self._add_x),
            on_x("remove_x", "Remove This X Dim", "Shift+Del", self._remove_x),
        ]

    @property
    def _encoding(self) -> Encoding:
        assert self._board.encoding is not None
        return self._board.encoding

    @property
    def _chip(self) -> Chip:
        assert self._board.chip is not None
        return self._board.chip

    @property
    def _dim(self) -> Dim:
        return self._encoding.dims[self._chip.dim]

    def _give(self, role: Role) -> None:
        self._move(edits.row_of(self._encoding, role))

    def _move(self, row: Row) -> None:
        """In an owner's row, the dim goes to the place that matches the tile's own order."""
        chip, others = self._chip, edits.dims_in(self._encoding, row)
        position = sum(other < chip.dim for other in others)
        self.wanted.emit(edits.Move(chip.dim, row, position, chip.claim))

    def _hop(self, by: int) -> None:
        rows = [shelf.row for shelf in self._board.shelves]
        if 0 <= (index := rows.index(self._chip.place.row) + by) < len(rows):
            self._move(rows[index])

    def _shift(self, by: int) -> None:
        chip = self._chip
        if 0 <= (position := chip.place.position + by) <= len(self._board.shelf.chips):
            self.wanted.emit(edits.Move(chip.dim, chip.place.row, position, chip.claim))

    def _scale(self, times: int, over: int) -> None:
        dim = self._dim
        if dim.length % over:
            self.said.emit(f"{dim.label} is {dim.length}, which has no whole half")
        else:
            self.wanted.emit(edits.Resize(dim.id, dim.length * times // over))

    def _resize(self) -> None:
        dim = self._dim
        self._ask(f"The length of {dim.label}", dim.length, lambda n: edits.Resize(dim.id, int(n)))

    def _rename(self) -> None:
        dim = self._dim
        self._ask(f"A name for {dim.label}", dim.name, partial(edits.Rename, dim.id))

    def _split(self) -> None:
        dim, length = self._dim, max(self._dim.length, 1)
        even = max(factor for factor in range(1, isqrt(length) + 1) if length % factor == 0)
        question = f"Split {dim.label} × {dim.length} in two. The length of the inner part"
        self._ask(question, even, lambda inner: edits.Split(dim.id, int(inner)))

    def _merge(self) -> None:
        self.wanted.emit(edits.Merge(self._chip.dim))

    def _add(self) -> None:
        """A new H dim repeats the tile in registers, and a new R dim copies it to more waves."""
        shelf, chip = self._board.shelf, self._board.chip
        if shelf.row.is_owner:
            major = chip.dim.major if chip else 1
            row = Row(RowKind.X, major - 1) if major else Row(RowKind.R)
            self.wanted.emit(edits.Add(row, 0, 2, shelf.row))
        else:
            role = Role.WAVE if shelf.row.kind is RowKind.R else Role.REGISTER
            owner = edits.row_of(self._encoding, role)
            position = min(self._board.place.position, len(shelf.chips))
            self.wanted.emit(edits.Add(shelf.row, position, 2, owner))

    def _remove(self) -> None:
        chip = self._chip
        edit = edits.Remove(chip.dim) if chip.claim is None else edits.Release(chip.claim)
        self.wanted.emit(edit)

    def _add_x(self) -> None:
        row = self._board.shelf.row
        self.wanted.emit(edits.AddX(row.index if row.kind is RowKind.X else len(self._encoding.hs)))

    def _remove_x(self) -> None:
        self.wanted.emit(edits.RemoveX(self._board.shelf.row.index))

    def _ask(self, question: str, start: int | str, edit_for: Callable[[str], edits.Edit]) -> None:
        if self.prompt:
            self.prompt.deleteLater()
        self.prompt, self._edit_for = QInputDialog(self._board), edit_for
        self.prompt.setWindowTitle("Structure")
        self.prompt.setLabelText(f"{question}:")
        if isinstance(start, int):
            self.prompt.setIntRange(1, limits.MAX_ELEMENTS)
            self.prompt.setIntValue(start)
            self.prompt.intValueSelected.connect(self._answer)
        else:
            self.prompt.setTextValue(start)
            self.prompt.textValueSelected.connect(self._answer)
        self.prompt.open()

    def _answer(self, value: int | str) -> None:
        assert self._edit_for is not None
        self.wanted.emit(self._edit_for(str(value).strip()))
