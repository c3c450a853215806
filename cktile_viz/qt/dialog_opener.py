"""Opening the dialogs. Each is imported at its first use, which keeps the start quick."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication, QDialog

from cktile_gpu import BenchReport, VerifyReport

if TYPE_CHECKING:
    from cktile_viz.qt.dialogs.help import HelpDialog
    from cktile_viz.qt.lab.window import LabWindow
    from cktile_viz.qt.main_window import MainWindow


class DialogOpener(QObject):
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

    def new_partner(self) -> None:
        from cktile_viz.qt.dialogs.new_layout import NewLayoutDialog

        w = self._window
        dialog = NewLayoutDialog(QApplication.activeWindow() or w, w.workspace.document.settings)
        dialog.start_from_the_catalogue()
        dialog.made.connect(w.partner.choose_document)
        _open(dialog)

    def compare(self) -> None:
        from cktile_viz.qt.dialogs.compare import CompareDialog

        w = self._window
        _open(CompareDialog(w, w.workspace, w.selection, w.partner), is_modal=False)

    def suggest(self) -> None:
        from cktile_viz.qt.dialogs.suggest import SuggestDialog

        w = self._window
        _open(SuggestDialog(w, w.workspace, w.partner, w.jobs))

    def swizzle(self) -> None:
        from cktile_viz.qt.dialogs.swizzle import SwizzleDialog

        _open(SwizzleDialog(self._window, self._window.workspace, self._window.partner))

    def sweep(self) -> None:
        from cktile_viz.qt.dialogs.sweep import SweepDialog

        _open(SweepDialog(self._window, self._window.workspace), is_modal=False)

    def lab(self) -> LabWindow:
        from cktile_viz.qt.lab.window import LabWindow

        w = self._window
        lab = next((each for each in w.findChildren(LabWindow) if each.isVisible()), None)
        if lab is None:
            _open(lab := LabWindow(w, w.workspace, w.jobs), is_modal=False)
        lab.activateWindow()
        return lab

    def show_report(self, report: VerifyReport | BenchReport) -> None:
        lab = self.lab()
        lab.pages.setCurrentWidget(
            lab.placement if isinstance(report, VerifyReport) else lab.bandwidth
        )

    def close_all(self) -> None:
        for dialog in self._window.findChildren(QDialog):
            dialog.close()

    def real_ck(self) -> None:
        from cktile_viz.qt.dialogs.real_ck import RealCkDialog

        w = self._window
        dialog = RealCkDialog(w, w.workspace, w.jobs, w.preferences)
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


def _open(dialog: QDialog, *, is_modal: bool = True) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    (dialog.open if is_modal else dialog.show)()
