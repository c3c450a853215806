"""Opening the dialogs. Each is imported at its first use, which keeps the start quick."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QDialog

if TYPE_CHECKING:
    from cktile_viz.qt.dialogs.help import HelpDialog
    from cktile_viz.qt.main_window import MainWindow


class Dialogs(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._help: HelpDialog | None = None

    def gallery(self) -> None:
        from cktile_viz.qt.dialogs.gallery import GalleryDialog

        dialog = GalleryDialog(self._window)
        dialog.chosen.connect(self._window.files.open)
        _open(dialog)

    def new_layout(self) -> None:
        from cktile_viz.qt.dialogs.new_layout import NewLayoutDialog

        dialog = NewLayoutDialog(self._window, self._window.workspace.document.settings)
        dialog.made.connect(self._window.files.add_unsaved)
        _open(dialog)

    def real_ck(self) -> None:
        from cktile_viz.qt.dialogs.real_ck import RealCkDialog

        w = self._window
        dialog = RealCkDialog(w, w.workspace, w.runner, w.preferences)
        dialog.evaluated.connect(w.files.add_unsaved)
        _open(dialog)

    def help(self) -> None:
        from cktile_viz.qt.dialogs.help import HelpDialog

        w = self._window
        keys = {"Keys": w.commands.values(), "Keys on a chip": w.structure.commands.values()}
        self._help = self._help or HelpDialog(w, w.workspace, w.selection, keys)
        self._help.show()
        self._help.refresh()
        self._help.activateWindow()


def _open(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()
