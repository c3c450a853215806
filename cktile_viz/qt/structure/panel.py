"""The Structure dock, which writes each edit of the chips into the source."""

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QMenu

from cktile_engine import editing
from cktile_engine.cpp.ck.tile_distribution import SPELLED
from cktile_engine.findings import InputError
from cktile_engine.tile.validation import structural_errors
from cktile_viz.picks import DimPick
from cktile_viz.qt.actions import Actions
from cktile_viz.qt.panels.widgets import Notice, Panel
from cktile_viz.qt.selection import Selection
from cktile_viz.qt.structure.board import Board
from cktile_viz.qt.structure.commands import ChipCommands
from cktile_viz.qt.workspace import Workspace


class StructurePanel(Panel):
    said = Signal(str)

    def __init__(self, workspace: Workspace, selection: Selection) -> None:
        super().__init__("Structure")
        self._workspace, self._selection = workspace, selection
        self.board = Board(selection)
        self.notice = Notice()
        self.expand = self.notice.add_button("Expand", self.expand_layout)
        self.expand.setToolTip("Write it out as a plain encoding, beside the original")
        self.chip_commands = ChipCommands(self.board)
        self.commands = Actions(self.board, workspace.settle)
        self.menu = self.commands.fill(QMenu(self), self.chip_commands.table())
        for action in self.commands.values():
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            action.setShortcutVisibleInContextMenu(True)
            self.board.addAction(action)
        self.body.setContentsMargins(0, 0, 0, 0)
        self.body.setSpacing(2)
        self.body.addWidget(self.notice)
        self.body.addWidget(self.board)
        self.board.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.board.customContextMenuRequested.connect(self._show_menu)
        self.board.dropped.connect(self.apply)
        self.board.plus_clicked.connect(self.commands["add"].trigger)
        self.board.double_clicked.connect(self.commands["resize"].trigger)
        self.board.said.connect(self.said)
        self.menu.aboutToHide.connect(self._enable_keys)
        self.chip_commands.wanted.connect(self.apply)
        self.chip_commands.said.connect(self.said)
        workspace.changed.connect(self._refresh)

    @property
    def best_height(self) -> int:
        return self.board.minimumHeight() + self.notice.sizeHint().height() * (
            not self.notice.isHidden()
        )

    def apply(self, edit: editing.Edit) -> None:
        workspace, board = self._workspace, self.board
        workspace.settle()
        try:
            done = editing.apply_edit(workspace.resolution, edit)
        except InputError as refusal:
            if isinstance(refusal, editing.NeedsExpansion) and self.notice.isHidden():
                self.notice.say("That edit has no place in this text.")
            self.said.emit(f"Not done: {refusal}")
            return
        assert board.encoding is not None
        self.said.emit(editing.describe_edit(board.encoding, edit))
        # The dims are numbered anew, and the edit's effect should show unveiled.
        self._selection.hover(None)
        if isinstance(self._selection.pinned, DimPick):
            self._selection.pin(None)
        workspace.edit(done.document, reading=done.reading)
        if done.dim:
            row = edit.to if isinstance(edit, editing.Move) else board.place.row
            board.focus_on(done.dim, among_owners=row.is_owner and board.place.row.is_owner)

    def expand_layout(self) -> None:
        self._workspace.settle()
        try:
            self._workspace.edit(editing.expand(self._workspace.resolution))
        except InputError as refusal:
            self.said.emit(f"Not done: {refusal}")
        self.board.setFocus()

    def _refresh(self) -> None:
        resolution, layout = self._workspace.resolution, self._workspace.layout
        entry = resolution.entry
        encoding = entry.encoding if entry else None
        is_current = encoding is not None and not structural_errors(encoding)
        is_editable = is_current and resolution.document.source.startswith(
            SPELLED, entry.span.start if entry else 0
        )
        shown = encoding if is_current else layout.encoding if layout else None
        self.board.show_encoding(shown, is_editable=is_editable)
        self.notice.say("Composed: expand it to edit." * (is_current and not is_editable))

    def _show_menu(self, at: QPoint) -> None:
        self.commands.refresh()
        self.menu.popup(self.board.mapToGlobal(at))

    def _enable_keys(self) -> None:
        """Each key checks for itself, since the keyboard moves on after the menu has gone."""
        for action in self.commands.values():
            action.setEnabled(True)
