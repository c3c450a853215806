"""Opening the dialogs. Each is imported at its first use, which keeps the start quick."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from cktile_engine.document.captured import Frame
from cktile_gpu import BackendMissing, BenchReport, VerifyReport
from cktile_viz.gallery import source_path
from cktile_viz.qt.files import Files
from cktile_viz.qt.state.captures import Captures
from cktile_viz.qt.state.gpu_jobs import GpuJobs
from cktile_viz.qt.state.workspace import Workspace

if TYPE_CHECKING:
    from cktile_viz.qt.dialogs.help import HelpDialog
    from cktile_viz.qt.lab.window import LabWindow


class DialogOpener(QObject):
    def __init__(self, window: QWidget, workspace: Workspace, files: Files, jobs: GpuJobs) -> None:
        super().__init__(window)
        self._window, self._workspace, self._files, self._jobs = window, workspace, files, jobs
        self.captures = Captures(workspace, jobs, files.preferences)
        self._help: HelpDialog | None = None

    def gallery(self) -> None:
        from cktile_viz.qt.dialogs.gallery import GalleryDialog

        dialog = GalleryDialog(self._window)
        dialog.chosen.connect(self._files.open)
        _open(dialog)

    def capture(self) -> None:
        from cktile_viz.qt.dialogs.capture import CaptureDialog

        tab = self._workspace.tab
        source = str(tab.path) if tab.is_header else ""
        _open(
            CaptureDialog(self._window, self.captures, self._jobs, self._files.preferences, source)
        )

    def recompile(self) -> None:
        """It starts by itself only for a source that the user has had compiled before."""
        from cktile_viz.qt.dialogs.capture import CaptureDialog

        if (capture := self._workspace.tab.document.capture) is None:
            return
        source, preferences = source_path(capture.source), self._files.preferences
        fields = self.captures, self._jobs, preferences, source, capture.target
        _open(dialog := CaptureDialog(self._window, *fields))
        if preferences.build_of(source):
            dialog.start()

    def excerpt(self, at: Frame) -> None:
        from cktile_gpu.real_ck.toolchain import find_ck
        from cktile_viz.qt.dialogs.excerpt import ExcerptDialog

        document = self._workspace.tab.document
        if (capture := document.capture) and (facts := document.spec().compiled):
            # One from another machine, or from the gallery, is shown in this machine's CK.
            with suppress(BackendMissing):
                own = capture.ck_include if Path(capture.ck_include, "ck_tile").is_dir() else None
                ck = find_ck(own or self._files.preferences.read().ck_include)
                capture = replace(capture, ck_include=str(ck))
            capture = replace(capture, source=source_path(capture.source))
            _open(ExcerptDialog(self._window, capture, facts, at), is_modal=False)

    def new_layout(self) -> None:
        from cktile_viz.qt.dialogs.new_layout import NewLayoutDialog

        dialog = NewLayoutDialog(self._window, self._workspace.snapshot.document.settings)
        dialog.made.connect(self._files.add_unsaved)
        _open(dialog)

    def new_partner(self) -> None:
        from cktile_viz.qt.dialogs.new_layout import NewLayoutDialog

        parent = QApplication.activeWindow() or self._window
        dialog = NewLayoutDialog(parent, self._workspace.snapshot.document.settings)
        dialog.start_from_the_catalogue()
        dialog.made.connect(self._workspace.choose_partner_document)
        _open(dialog)

    def compare(self) -> None:
        from cktile_viz.qt.dialogs.compare import CompareDialog

        _open(CompareDialog(self._window, self._workspace), is_modal=False)

    def suggest(self) -> None:
        from cktile_viz.qt.dialogs.suggest import SuggestDialog

        _open(SuggestDialog(self._window, self._workspace, self._jobs))

    def sweep(self) -> None:
        from cktile_viz.qt.dialogs.sweep import SweepDialog

        _open(SweepDialog(self._window, self._workspace), is_modal=False)

    def lab(self) -> LabWindow:
        from cktile_viz.qt.lab.window import LabWindow

        lab = next(filter(QWidget.isVisible, self._window.findChildren(LabWindow)), None)
        if lab is None:
            lab = LabWindow(self._window, self._workspace, self._jobs, self._files.ask_to_open)
            _open(lab, is_modal=False)
        lab.activateWindow()
        return lab

    def show_report(self, report: VerifyReport | BenchReport) -> None:
        lab = self.lab()
        page = lab.placement if isinstance(report, VerifyReport) else lab.bandwidth
        lab.pages.setCurrentWidget(page)

    def close_all(self) -> None:
        for dialog in self._window.findChildren(QDialog):
            dialog.close()

    def real_ck(self) -> None:
        from cktile_viz.qt.dialogs.real_ck import RealCkDialog

        dialog = RealCkDialog(self._window, self._workspace, self._jobs, self._files.preferences)
        dialog.evaluated.connect(self._files.add_unsaved)
        _open(dialog)

    def help(self, keys: Mapping[str, Iterable[QAction]]) -> None:
        from cktile_viz.qt.dialogs.help import HelpDialog

        self._help = self._help or HelpDialog(self._window, self._workspace, keys)
        self._help.show()
        self._help.redraw()
        self._help.activateWindow()


def _open(dialog: QDialog, *, is_modal: bool = True) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    (dialog.open if is_modal else dialog.show)()
