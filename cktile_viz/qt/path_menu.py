"""The commands that build a data path from the layout or the stage on show."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QWidget

from cktile_engine.findings import InputError
from cktile_engine.path.stage import StageRole
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.actions import Command


class PathMenu(QObject):
    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace

    def commands(self) -> list[Command | None]:
        def step(name: str, title: str, keys: str, needs: Callable[[], object]) -> Command:
            return Command(f"path_{name}", title, keys, partial(self._open, name), "", needs)

        workspace, in_registers = self._workspace, self._is_in_registers
        return [
            step("write", "&Write It to LDS…", "Ctrl+Alt+W", in_registers),
            step("read", "&Read It Back As…", "Ctrl+Alt+R", self._can_be_read),
            step("registers", "Shuffle, Slice or &Cast It…", "Ctrl+Alt+C", in_registers),
            step("multiply", "&Multiply It…", "Ctrl+Alt+M", in_registers),
            step("scales", "&Give It Scales…", "", lambda: self._role is StageRole.MULTIPLY),
            step("store", "&Store It…", "Ctrl+Alt+S", in_registers),
            step("load", "Add Another &Load…", "", workspace.has_layout),
            None,
            step("stage", "C&hange the Stage…", "Ctrl+Alt+E", lambda: workspace.snapshot.path),
            Command("path_remove", "Remo&ve the Stage", "", self._remove, needs=self._has_several),
        ]

    @property
    def _role(self) -> StageRole | None:
        """A single layout is taken for a global load."""
        snapshot = self._workspace.snapshot
        role = snapshot.document.role or StageRole.GLOBAL_LOAD
        return role if snapshot.resolution.layout else None

    def _is_in_registers(self) -> bool:
        return bool(self._role and self._role.fills_registers)

    def _can_be_read(self) -> bool:
        return self._role not in (None, StageRole.GLOBAL_STORE)

    def _has_several(self) -> bool:
        return len(self._workspace.snapshot.whole_document.stages) > 1

    def _open(self, name: str) -> None:
        from cktile_viz.qt.dialogs import path_steps  # the start does not wait for it

        dialog = path_steps.DIALOGS[name](self._window, self._workspace)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.open()

    def _remove(self) -> None:
        from cktile_engine.editing.path_steps import remove_stage

        document = self._workspace.tab.document
        try:
            self._workspace.edit_whole(remove_stage(document))
            self._workspace.said.emit(f"Removed {document.spec().name}. Undo brings it back.")
        except InputError as refusal:
            self._workspace.said.emit(f"Not done: {refusal}")
