"""The window: its panels, and the commands that connect them."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QIcon
from PySide6.QtWidgets import QApplication, QMainWindow, QTabWidget, QWidget

from cktile_engine.document import Document
from cktile_engine.exports.ck import alias_for, export_ck
from cktile_engine.exports.function import export_function
from cktile_engine.exports.table import export_csv
from cktile_engine.findings import Finding
from cktile_engine.wording import count
from cktile_gpu.client import Worker
from cktile_gpu.messages import VerifyReport
from cktile_viz.pictures.views import PICTURES
from cktile_viz.qt import theme
from cktile_viz.qt.actions import Command, install
from cktile_viz.qt.files import Files
from cktile_viz.qt.gpu_runner import GpuRunner, Outcome
from cktile_viz.qt.heatmap.view import ZOOM_STEP
from cktile_viz.qt.layout_menu import LayoutMenu
from cktile_viz.qt.panels.answers import InspectorPanel, StructurePanel, SummaryPanel
from cktile_viz.qt.panels.findings import FindingsPanel
from cktile_viz.qt.panels.gpu import GpuPanel
from cktile_viz.qt.panels.memory import MemoryPanel
from cktile_viz.qt.panels.parameters import ParametersPanel
from cktile_viz.qt.panels.source import SourcePanel
from cktile_viz.qt.panels.tile import TilePanel
from cktile_viz.qt.panels.toolbar import Toolbar
from cktile_viz.qt.selection import Marks, Selection
from cktile_viz.qt.workspace import Workspace

_MESSAGE_MILLISECONDS = 6000


class MainWindow(QMainWindow):
    def __init__(self, document: Document, worker: Worker | None = None) -> None:
        super().__init__()
        self.workspace = Workspace(document, self)
        self.selection = Selection(self)
        self.runner = GpuRunner(worker, self)
        self.files = Files(self, self.workspace)
        # The tile comes first, so that the selection fits the layout before others read it.
        self.tile = TilePanel(self.workspace, self.selection)
        self.source = SourcePanel(self.workspace)
        self.parameters = ParametersPanel(self.workspace)
        self.structure = StructurePanel(self.workspace)
        self.memory = MemoryPanel(self.workspace)
        self.summary = SummaryPanel(self.workspace)
        self.inspector = InspectorPanel(self.workspace, self.selection)
        self.findings = FindingsPanel(self.workspace)
        self.gpu = GpuPanel(self.workspace, self.runner)
        self.layout_menu = LayoutMenu(self, self.workspace, self.selection, self.tile)
        self.commands = install(self, self._commands(), first=self.workspace.settle)
        self.toolbar = Toolbar(self.workspace, self.commands)
        self._arrange()
        self.files.opened.connect(self._show_opened)
        self.files.said.connect(self._say)
        self.parameters.rearranged.connect(self._fit_left_docks)
        self.layout_menu.written.connect(self.source.show_encoding)
        self.tile.tensor_shown.connect(self.memory.raise_)
        self.findings.chosen.connect(self._show_finding)
        self.runner.finished.connect(self._show_mismatches)
        self.runner.changed.connect(self._refresh)
        self.workspace.changed.connect(self._refresh)
        self.workspace.changed.emit()
        self.source.show_encoding()
        self.source.editor.setFocus()

    def fit_docks(self) -> None:
        """Shares the room out among the docks, once the window has its size."""
        sides = [min(self.width() * 31 // 100, 500), min(self.width() * 23 // 100, 360)]
        self.resizeDocks([self.source, self.summary], sides, Qt.Orientation.Horizontal)
        self._fit_left_docks()
        heights = [(self.height() - 110) * share // 100 for share in (24, 22, 29, 25)]
        self.resizeDocks(self._right, heights, Qt.Orientation.Vertical)

    def _fit_left_docks(self) -> None:
        room, below = self.height() - 110, 175
        fields = min(self.parameters.best_height, room // 3)
        self.resizeDocks(
            self._left, [room - fields - below, fields, below], Qt.Orientation.Vertical
        )

    def _show_opened(self) -> None:
        self.selection.clear()
        self.runner.forget()
        self.tile.fit()
        self.source.show_encoding()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.files.may_close())
        if event.isAccepted():
            self.runner.shut_down()

    def _commands(self) -> list[Command]:
        workspace = self.workspace
        views = [
            Command(
                view, "&View", picture.title, f"Ctrl+{i + 1}", partial(self.tile.show_view, view)
            )
            for i, (view, picture) in enumerate(PICTURES.items())
        ]
        return [
            Command("open", "&File", "Open…", "Ctrl+O", self.files.ask_to_open),
            Command("gallery", "&File", "Gallery…", "Ctrl+L", self.files.show_gallery),
            Command("save", "&File", "Save…", "Ctrl+S", self.files.ask_to_save),
            Command("quit", "&File", "Quit", "Ctrl+Q", self.close),
            Command("undo", "&Edit", "Undo", "Ctrl+Z", workspace.undo),
            Command("redo", "&Edit", "Redo", "Ctrl+Shift+Z; Ctrl+Y", workspace.redo),
            Command("copy", "&Edit", "Copy C++", "Ctrl+Shift+C", self._copy, "Copy the encoding"),
            Command(
                "copy_numbers",
                "&Edit",
                "Copy C++ in Numbers",
                "",
                partial(self._copy, numbers=True),
            ),
            Command("copy_function", "&Edit", "Copy C++ as Functions", "", self._copy_function),
            Command("copy_map", "&Edit", "Copy the Map as CSV", "", self._copy_map),
            *views,
            Command("tensor", "&View", "Tensor", "Ctrl+4", partial(self.tile.show_view, None)),
            Command(
                "zoom_in", "&View", "Zoom In", "Ctrl++; Ctrl+=", partial(self.tile.zoom, ZOOM_STEP)
            ),
            Command(
                "zoom_out", "&View", "Zoom Out", "Ctrl+-", partial(self.tile.zoom, 1 / ZOOM_STEP)
            ),
            Command("fit", "&View", "Fit", "Ctrl+0", self.tile.fit, "Show the whole tile"),
            Command("clear", "&View", "Clear Selection", "Esc", self.tile.clear),
            *self.layout_menu.commands(),
            Command(
                "verify", "&GPU", "Verify", "F5", self._verify, "Check placement with a kernel"
            ),
            Command("measure", "&GPU", "Measure", "F6", self._measure, "Measure bandwidth"),
            Command("cancel", "&GPU", "Cancel", "Shift+F5", self.runner.cancel),
        ]

    def _arrange(self) -> None:
        self.setWindowIcon(QIcon(theme.icon_path("app")))
        self.setContentsMargins(6, 0, 6, 0)
        self.addToolBar(self.toolbar)
        self.setCentralWidget(self.tile)
        self.tile.add_button(self.commands["fit"])
        self._left = [self.source, self.parameters, self.structure]
        self._right = [self.summary, self.inspector, self.findings, self.gpu]
        for dock in self._left:
            self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, dock)
        for dock in self._right:
            self.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, dock)
        self.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.tabifyDockWidget(self.structure, self.memory)
        for dock in (self.structure, self.memory):
            dock.setTitleBarWidget(QWidget())  # their tabs name them
        self.structure.raise_()
        self.statusBar().setSizeGripEnabled(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)

    def _refresh(self) -> None:
        workspace, runner, entry = self.workspace, self.runner, self.workspace.resolution.entry
        can_run = workspace.resolution.layout is not None and runner.running is None
        for name, enabled in (
            ("undo", workspace.can_undo),
            ("redo", workspace.can_redo),
            ("copy", entry is not None and entry.encoding is not None),
            ("copy_numbers", entry is not None and entry.encoding is not None),
            ("copy_function", workspace.resolution.layout is not None),
            ("copy_map", workspace.resolution.layout is not None),
            ("verify", can_run),
            ("measure", can_run and runner.why_no_measure is None),
            ("cancel", runner.running is not None),
        ):
            self.commands[name].setEnabled(enabled)
        for command in self.layout_menu.commands():
            self.commands[command.name].setEnabled(workspace.resolution.layout is not None)
        if any(finding.code == "settings" for finding in workspace.resolution.findings):
            self.memory.raise_()
        self.setWindowTitle(f"{entry.name} – cktile-viz" if entry else "cktile-viz")

    def _say(self, message: str) -> None:
        self.statusBar().showMessage(message, _MESSAGE_MILLISECONDS)

    def _copy(self, *, numbers: bool = False) -> None:
        if (entry := self.workspace.resolution.entry) and entry.encoding:
            self._put(export_ck(entry.encoding, alias_for(entry.name), numbers=numbers), "C++")

    def _copy_function(self) -> None:
        resolution = self.workspace.resolution
        if resolution.entry and resolution.layout:
            self._put(export_function(resolution.layout, alias_for(resolution.entry.name)), "C++")

    def _copy_map(self) -> None:
        if layout := self.workspace.resolution.layout:
            self._put(export_csv(layout), "CSV")

    def _put(self, text: str, language: str) -> None:
        QApplication.clipboard().setText(text)
        self._say(f"Copied {count(len(text.splitlines()), 'line')} of {language}.")

    def _verify(self) -> None:
        if layout := self.workspace.resolution.layout:
            self.runner.verify(layout)

    def _measure(self) -> None:
        if layout := self.workspace.resolution.layout:
            self.runner.measure(layout)

    def _show_finding(self, finding: Finding) -> None:
        if finding.span:
            self.source.editor.select(finding.span)
        elements = finding.elements
        caption = "" if elements is None else count(int(elements.sum()), "element") + " concerned"
        self.selection.mark(None if elements is None else Marks(elements, caption))

    def _show_mismatches(self, outcome: Outcome) -> None:
        report, layout = outcome.result, outcome.layout
        if not (isinstance(report, VerifyReport) and layout and layout == self.workspace.layout):
            return
        wrong = np.zeros(layout.encoding.x_lengths, bool)
        wrong.flat[list(report.elements)] = True
        caption = f"✕ {count(len(report.elements), 'element')} misplaced"
        self.selection.mark(Marks(wrong, caption, are_mismatches=True) if report.elements else None)
