"""The window: its panels, and the signals that connect them."""

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QApplication, QMainWindow

from cktile_engine.document import Document
from cktile_engine.findings import Finding
from cktile_engine.wording import count
from cktile_gpu.client import Worker
from cktile_gpu.reports import VerifyReport
from cktile_viz import runs
from cktile_viz.qt.dialog_opener import DialogOpener
from cktile_viz.qt.docks import Docks
from cktile_viz.qt.exports import Exports
from cktile_viz.qt.files import Files
from cktile_viz.qt.layout_menu import LayoutMenu
from cktile_viz.qt.menus import build_menus
from cktile_viz.qt.panels.analysis import AnalysisPanel
from cktile_viz.qt.panels.findings import FindingsPanel
from cktile_viz.qt.panels.gpu import GpuPanel
from cktile_viz.qt.panels.inspector import InspectorPanel
from cktile_viz.qt.panels.memory import MemoryPanel
from cktile_viz.qt.panels.parameters import ParametersPanel
from cktile_viz.qt.panels.source import SourcePanel
from cktile_viz.qt.panels.summary import SummaryPanel
from cktile_viz.qt.panels.tab_bar import TabBar
from cktile_viz.qt.panels.toolbar import Toolbar
from cktile_viz.qt.state.gpu_jobs import GpuJobs, GpuTask
from cktile_viz.qt.state.partner import Partner
from cktile_viz.qt.state.preferences import Preferences
from cktile_viz.qt.state.selection import Marks, Selection
from cktile_viz.qt.state.tab import Tab
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.structure.panel import StructurePanel
from cktile_viz.qt.tile.panel import TilePanel
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.actions import Actions

_MESSAGE_MILLISECONDS = 6000


class MainWindow(QMainWindow):
    def __init__(self, preferences: Preferences, worker: Worker | None = None) -> None:
        super().__init__()
        self.preferences = preferences
        self._scheme = preferences.read().scheme
        theme.choose_theme(self._scheme)
        self.workspace = workspace = Workspace(self)
        # It hears of a change first, so that it fits the layout before any panel reads it.
        self.selection = selection = Selection(workspace, self)
        self.files = Files(self, workspace, preferences)
        self.partner = Partner(workspace)
        self.tile = TilePanel(workspace, selection, self.partner)
        self.source = SourcePanel(workspace, selection, self.files.watcher)
        self.parameters = ParametersPanel(workspace)
        self.structure = StructurePanel(workspace, selection)
        self.memory = MemoryPanel(workspace)
        self.summary = SummaryPanel(workspace)
        self.inspector = InspectorPanel(workspace, selection, self.tile.explain)
        self.analysis = AnalysisPanel(workspace, self.partner)
        self.findings = FindingsPanel(workspace)
        self.jobs = GpuJobs(workspace, self.partner, worker)
        self.gpu = GpuPanel(workspace, self.jobs, preferences)
        self.tab_bar = TabBar(workspace, self.files)
        self.docks = Docks(self)
        self.dialogs = DialogOpener(self)
        self.exports = Exports(workspace, self.tile, self.files)
        self.layout_menu = LayoutMenu(self, workspace, selection, self.tile)
        self.commands = Actions(self, workspace.settle)
        build_menus(self)
        self.toolbar = Toolbar(workspace, self.commands)
        self._arrange()
        self._connect()

    def start(self, tab: Tab, size: QSize) -> None:
        """Shows the tab, in the window as it was left, or else at this size."""
        remembered = self.preferences.read()
        if not self.restoreGeometry(remembered.geometry):
            self.resize(size)
        self.docks.reset()
        is_restored = self.restoreState(remembered.docks)
        self.docks.show_headings()
        self.files.add(tab)
        self.files.recover()
        theme.style_widgets()
        self.show()
        if not is_restored:
            self.docks.share_room()
        self.source.show_encoding()
        self.source.editor.setFocus()

    def use_scheme(self, name: str) -> None:
        self._scheme = name
        self.preferences.change(scheme=name)
        self._retheme()

    def has_scheme(self, name: str) -> bool:
        return name == self._scheme

    def reset_docks(self) -> None:
        self.docks.reset()
        self.docks.share_room()

    def focus_source(self) -> None:
        self.source.reveal()
        self.source.editor.setFocus()

    def focus_chips(self) -> None:
        self.structure.reveal()
        self.structure.board.setFocus()

    def focus_findings(self) -> None:
        self.findings.reveal()
        self.findings.text.setFocus()

    def clear(self) -> None:
        self.structure.board.cancel_drag()
        self.tile.clear()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.files.close_all())
        if event.isAccepted():
            geometry, docks = (
                bytes(each.data()) for each in (self.saveGeometry(), self.saveState())
            )
            self.preferences.change(geometry=geometry, docks=docks)
            self.dialogs.close_all()
            self.jobs.shut_down()
            self.workspace.shut_down()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls() or event.mimeData().hasText())

    def dropEvent(self, event: QDropEvent) -> None:
        dropped = event.mimeData()
        for url in dropped.urls():
            if url.isLocalFile():
                self.files.open(url.toLocalFile())
            else:
                self._say(f"{url.toString()} is not a file on this machine")
        if not dropped.hasUrls():
            self.files.add_unsaved(Document("\n".join(dropped.text().splitlines())))
        event.acceptProposedAction()

    def _arrange(self) -> None:
        self.setFont(theme.text_font())  # widgets older than the style sheet lose the default
        self.setWindowIcon(QIcon(theme.icon_path("app")))
        self.setContentsMargins(6, 0, 6, 0)
        self.setAcceptDrops(True)
        self.addToolBar(self.toolbar)
        self.addToolBarBreak()
        self.addToolBar(self.tab_bar)
        self.setCentralWidget(self.tile)
        self.tile.offer(
            [self.commands[name] for name in ("split", "fit")],
            [self.commands[name] for name in ("copy_png", "copy_svg", "png", "svg")],
        )
        self.commands["split"].setIconText("Split")
        self.commands["swizzle"].setIconText("Cure…")
        self.analysis.offer(self.commands["swizzle"])
        self.statusBar().setSizeGripEnabled(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)

    def _connect(self) -> None:
        for speaker in (self.files, self.exports, self.structure, self.findings, self.jobs):
            speaker.said.connect(self._say)
        for dock in self.docks.all:
            dock.dockLocationChanged.connect(self.docks.show_headings_soon)
        self.layout_menu.written.connect(self.source.show_encoding)
        self.tile.tensor_shown.connect(self.memory.raise_)
        self.partner.catalogue_wanted.connect(self.dialogs.new_partner)
        self.gpu.lab_wanted.connect(self.dialogs.lab)
        self.jobs.report_wanted.connect(self.files.ask_to_open)
        self.files.report_opened.connect(self.jobs.add)
        self.files.report_opened.connect(self.dialogs.show_report)
        self.parameters.finished.connect(self.tile.focus)
        self.findings.chosen.connect(self._show_finding)
        self.jobs.finished.connect(self._show_mismatches)
        self.jobs.changed.connect(self._refresh)
        self.workspace.switched.connect(self.tile.fit)
        self.workspace.changed.connect(self._refresh)
        QApplication.styleHints().colorSchemeChanged.connect(self._retheme)

    def _retheme(self) -> None:
        theme.choose_theme(self._scheme)
        theme.style_widgets()
        self.workspace.changed.emit()

    def _refresh(self) -> None:
        tab, resolution = self.workspace.tab, self.workspace.resolution
        self.commands.refresh()
        if any(finding.code == "settings" for finding in resolution.findings):
            self.memory.raise_()
        self.setWindowTitle(f"{tab.name}{' •' * tab.is_unsaved} – cktile-viz")

    def _say(self, message: str) -> None:
        self.statusBar().showMessage(message, _MESSAGE_MILLISECONDS)

    def _show_finding(self, finding: Finding) -> None:
        if finding.span:
            self.source.editor.select(finding.span)
        elements = finding.elements
        caption = "" if elements is None else count(int(elements.sum()), "element") + " concerned"
        self.selection.mark(None if elements is None else Marks(elements, caption))

    def _show_mismatches(self, task: GpuTask, report: object) -> None:
        layout = self.workspace.layout
        if isinstance(report, VerifyReport) and layout and runs.is_about(report.layout, layout):
            wrong = np.zeros(layout.encoding.x_lengths, bool)
            wrong.flat[list(report.elements)] = True
            marks = Marks(wrong, f"✕ {count(len(report.elements), 'element')} misplaced", True)
            self.selection.mark(marks if report.elements else None)
