"""The Structure dock, which writes each edit of the chips into the source."""

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QMenu

from cktile_engine.cpp.ck.tile_distribution import SPELLED
from cktile_engine.editing.apply import NeedsExpansion, apply_edit, expand
from cktile_engine.editing.edits import Edit, Move, describe_edit
from cktile_engine.findings import InputError
from cktile_engine.tile.validation import structural_errors
from cktile_viz.picks import DimPick
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.structure.board import ChipBoard
from cktile_viz.qt.structure.commands import ChipCommands
from cktile_viz.qt.widgets.actions import Actions
from cktile_viz.qt.widgets.controls import NO_MARGINS, Notice, Panel, button, pack


class StructurePanel(Panel):
    drawn = Signal()  # so `best_height` may have changed

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Structure", workspace)
        self._selection = workspace.selection
        self.board = ChipBoard(self._selection)
        tip = "Write it out as a plain encoding, beside the original"
        self.expand = button("Expand", self.expand_layout, tip)
        self.notice = Notice(self.expand)
        self.chip_commands = ChipCommands(self.board)
        self.commands = Actions(self.board, workspace.settle)
        self.menu = self.commands.fill(QMenu(self), self.chip_commands.table())
        for action in self.commands.values():
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            action.setShortcutVisibleInContextMenu(True)
            self.board.addAction(action)
        pack(self.body, self.notice, self.board, margins=NO_MARGINS, spacing=2)
        self.board.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.board.customContextMenuRequested.connect(self._show_menu)
        self.board.dropped.connect(self.apply)
        self.board.plus_clicked.connect(self.commands["add"].trigger)
        self.board.double_clicked.connect(self.commands["resize"].trigger)
        self.board.said.connect(workspace.said)
        self.menu.aboutToHide.connect(self._enable_keys)
        self.chip_commands.wanted.connect(self.apply)
        self.chip_commands.said.connect(workspace.said)

    @property
    def best_height(self) -> int:
        notice = 0 if self.notice.isHidden() else self.notice.sizeHint().height()
        return self.board.minimumHeight() + notice

    def apply(self, edit: Edit) -> None:
        workspace, board = self._workspace, self.board
        workspace.settle()
        try:
            done = apply_edit(workspace.snapshot.resolution, edit)
        except InputError as refusal:
            if isinstance(refusal, NeedsExpansion) and self.notice.isHidden():
                self.notice.say("That edit has no place in this text.")
            self._workspace.said.emit(f"Not done: {refusal}")
            return
        assert board.encoding is not None
        self._workspace.said.emit(describe_edit(board.encoding, edit))
        # The dims are numbered anew, and the edit's effect should show unveiled.
        self._selection.hover(None)
        if isinstance(self._selection.pinned, DimPick):
            self._selection.pin(None)
        workspace.edit(done.document, reading=done.reading)
        if done.dim:
            row = edit.to if isinstance(edit, Move) else board.place.row
            board.focus_on(done.dim, among_owners=row.is_owner and board.place.row.is_owner)

    def expand_layout(self) -> None:
        self._workspace.settle()
        try:
            self._workspace.edit(expand(self._workspace.snapshot.resolution))
        except InputError as refusal:
            self._workspace.said.emit(f"Not done: {refusal}")
        self.board.setFocus()

    def draw(self, snapshot: Snapshot) -> None:
        resolution, layout = snapshot.resolution, snapshot.layout
        encoding = resolution.encoding
        is_current = encoding is not None and not structural_errors(encoding)
        span = encoding.span if encoding and is_current else None
        is_editable = bool(span and resolution.document.source.startswith(SPELLED, span.start))
        shown = encoding if is_current else layout.encoding if layout else None
        self.board.show_encoding(shown, is_editable=is_editable)
        self.notice.say("Composed: expand it to edit." if is_current and not is_editable else "")
        self.drawn.emit()

    def _show_menu(self, at: QPoint) -> None:
        self.commands.refresh()
        self.menu.popup(self.board.mapToGlobal(at))

    def _enable_keys(self) -> None:
        """Each key checks for itself, since the keyboard moves on after the menu has gone."""
        for action in self.commands.values():
            action.setEnabled(True)
