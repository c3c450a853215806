"""The window: its parts, the signals that connect them, and handing each the snapshot."""

import re
import sys
from typing import Protocol

import numpy as np
from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon, QResizeEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QWidget

from cktile_engine.document import Document
from cktile_engine.findings import Finding
from cktile_engine.wording import count
from cktile_gpu.client import Worker
from cktile_gpu.reports import VerifyReport
from cktile_viz.qt import menus
from cktile_viz.qt.dialog_opener import DialogOpener
from cktile_viz.qt.docks import Docks
from cktile_viz.qt.exports import Exports
from cktile_viz.qt.files import Files
from cktile_viz.qt.layout_menu import LayoutMenu
from cktile_viz.qt.panels.gpu import GpuPanel
from cktile_viz.qt.panels.tab_bar import TabBar
from cktile_viz.qt.panels.toolbar import Toolbar
from cktile_viz.qt.path.strip import PathStrip
from cktile_viz.qt.path_menu import PathMenu
from cktile_viz.qt.state.gpu_jobs import GpuJobs, GpuTask
from cktile_viz.qt.state.preferences import Preferences
from cktile_viz.qt.state.selection import Marks
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.tab import Tab
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.tile.panel import TilePanel
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.actions import Actions
from cktile_viz.qt.widgets.controls import FollowingDialog
from cktile_viz.sources import WithOptions

_MESSAGE_MILLISECONDS = 6000


class SnapshotView(Protocol):
    def draw(self, snapshot: Snapshot) -> None: ...


class MainWindow(QMainWindow):
    def __init__(self, preferences: Preferences, worker: Worker | None = None) -> None:
        super().__init__()
        self.preferences = preferences
        self._scheme = preferences.read().scheme
        theme.choose_theme(self._scheme)
        self.workspace = workspace = Workspace(self._draw, self)
        self.files = Files(self, workspace, preferences)
        self.jobs = GpuJobs(workspace, worker)
        self.tile = TilePanel(workspace)
        self.docks = Docks(self, workspace, self.tile, GpuPanel(workspace, self.jobs, preferences))
        self.tab_bar = TabBar(workspace)
        self.strip = PathStrip(workspace)
        self.dialogs = DialogOpener(self, workspace, self.files, self.jobs)
        self.exports = Exports(workspace, self.tile, self.strip, self.files)
        self.layout_menu = LayoutMenu(self, workspace, self.tile)
        self.path_menu = PathMenu(self, workspace)
        self.commands = Actions(self, workspace.settle)
        self._build_menus()
        self.toolbar = Toolbar(workspace, self.commands, preferences)
        self._arrange()
        self._connect()

    def views(self) -> list[SnapshotView]:
        """The views that get each snapshot. None relies on another, so the order is free."""
        own = Qt.FindChildOption.FindDirectChildrenOnly
        dialogs = filter(QWidget.isVisible, self.findChildren(FollowingDialog, options=own))
        frame: list[SnapshotView] = [self.files, self.tab_bar, self.toolbar, self.tile, self.docks]
        return [*frame, self.strip, *self.tile.views(), *self.docks.all, *dialogs]

    def start(
        self,
        tab: Tab,
        size: QSize,
        with_options: WithOptions | None = None,
        *,
        is_asked_for: bool = True,
    ) -> None:
        """Opens the window as it was left, or else at this size, and adds the tab.

        A tab that nobody asked for is an example, which shows only if there is nothing else.
        """
        remembered = self.preferences.read()
        if not self.restoreGeometry(remembered.geometry):
            self.resize(size)
        self.docks.place()
        is_restored = self.docks.restore(remembered.docks, remembered.folded)
        self.insertToolBarBreak(self.strip)  # a state from before there was a strip has none
        self.files.start(tab, with_options, is_asked_for=is_asked_for)
        theme.style_widgets()
        self.show()
        if not is_restored:
            self.docks.share_room()
        self.docks.source.show_encoding()
        self.docks.source.editor.setFocus()

    def use_scheme(self, name: str) -> None:
        self._scheme = name
        self.preferences.change(scheme=name)
        self._retheme()

    def has_scheme(self, name: str) -> bool:
        return name == self._scheme

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.files.close_all())
        if event.isAccepted():
            geometry, docks = bytes(self.saveGeometry().data()), bytes(self.saveState().data())
            self.preferences.change(geometry=geometry, docks=docks, folded=self.docks.folds.folded)
            self.dialogs.close_all()
            self.jobs.shut_down()
            self.docks.cures.shut_down()
            self.workspace.shut_down()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() is QEvent.Type.ActivationChange and self.isActiveWindow():
            self.files.look_soon()  # a kernel has too many headers to watch them all
        super().changeEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.strip.fit()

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
            self.files.add_unsaved(Document(re.sub(r"\r\n?", "\n", dropped.text())))
        event.acceptProposedAction()

    def _build_menus(self) -> None:
        workspace, commands = self.workspace, self.commands
        docks, dialogs = self.docks, self.dialogs
        for title, items in {
            "&File": menus.file_menu(self, workspace, self.files, self.exports, dialogs, self.jobs),
            "&Edit": menus.edit_menu(workspace, self.exports, docks),
            "&View": menus.view_menu(commands, self.tile, docks, self.use_scheme, self.has_scheme),
            "&Layout": menus.layout_menu(workspace, self.layout_menu, docks),
            "&Path": [*self.path_menu.commands(), *menus.strip_commands(workspace, self.strip)],
            "&Analyse": menus.analyse_menu(workspace, dialogs, docks),
            "&GPU": menus.gpu_menu(self.jobs, dialogs),
            "&Help": menus.help_menu(commands, dialogs, docks),
        }.items():
            commands.fill(self.menuBar().addMenu(title), items)

    def _arrange(self) -> None:
        self.setFont(theme.text_font())  # widgets older than the style sheet lose the default
        self.setWindowIcon(QIcon(theme.icon_path("app")))
        self.setContentsMargins(6, 0, 6, 0)
        self.setAcceptDrops(True)
        self.addToolBar(self.toolbar)
        self.addToolBarBreak()
        self.addToolBar(self.tab_bar)
        self.addToolBar(self.strip)
        self.setCentralWidget(self.tile)
        self.tile.offer(
            [self.commands[name] for name in ("split", "fit")],
            [self.commands[name] for name in ("copy_png", "copy_svg", "png", "svg")],
        )
        self.commands["split"].setIconText("Split")
        self.strip.menu.addActions(
            [self.commands[each.name] for each in self.path_menu.commands() if each]
        )
        self.statusBar().setSizeGripEnabled(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)

    def _connect(self) -> None:
        self.workspace.said.connect(self._say)
        self.workspace.catalogue_wanted.connect(self.dialogs.new_partner)
        self.tab_bar.bar.tabCloseRequested.connect(self.files.close)
        self.strip.height_changed.connect(self.docks.leave_room_above)
        self.layout_menu.written.connect(self.docks.source.show_encoding)
        self.docks.gpu.lab.clicked.connect(self.dialogs.lab)
        self.files.report_opened.connect(self.jobs.add)
        self.files.report_opened.connect(self.dialogs.show_report)
        self.files.kernel_opened.connect(self.dialogs.capture, Qt.ConnectionType.QueuedConnection)
        self.docks.source.capture.clicked.connect(self.commands["capture"].trigger)
        self.docks.source.recompile.clicked.connect(self.commands["recompile"].trigger)
        self.docks.source.place_chosen.connect(self.dialogs.excerpt)
        self.dialogs.captures.failed.connect(self._say_why_not)
        self.docks.findings.chosen.connect(self._show_finding)
        self.jobs.finished.connect(self._show_mismatches)
        self.jobs.changed.connect(self._refresh_commands)
        QApplication.styleHints().colorSchemeChanged.connect(self._retheme)

    def _retheme(self) -> None:
        theme.choose_theme(self._scheme)
        theme.style_widgets()
        self._draw(self.workspace.snapshot)

    def _draw(self, snapshot: Snapshot) -> None:
        self.setWindowTitle(f"{snapshot.tab.title} – cktile-viz")
        self._refresh_commands()
        for view in self.views():
            try:
                view.draw(snapshot)
            except Exception as fault:  # as with Qt's slots, one fault does not stop the others
                sys.excepthook(type(fault), fault, fault.__traceback__)

    def _refresh_commands(self) -> None:
        self.commands.refresh()

    def _say(self, message: str) -> None:
        self.statusBar().showMessage(message, _MESSAGE_MILLISECONDS)

    def _say_why_not(self, failure: Exception) -> None:
        self._say(f"The capture did not finish: {failure}")

    def _show_finding(self, finding: Finding) -> None:
        if finding.span:
            self.workspace.show_buffer_text(False)
            self.docks.source.editor.select(finding.span)
        elements = finding.elements
        caption = "" if elements is None else count(int(elements.sum()), "element") + " concerned"
        self.workspace.selection.mark(None if elements is None else Marks(elements, caption))

    def _show_mismatches(self, task: GpuTask, report: object) -> None:
        """Marks the misplaced elements. In a data path it shows the first stage that has any."""
        workspace = self.workspace
        if not (isinstance(report, VerifyReport) and workspace.snapshot.is_verified_by(report)):
            return
        elements = () if report.links else report.elements
        if link := next((each for each in report.links if each.elements), None):
            workspace.show_stage(link.stage)
            elements = link.elements
        if layout := workspace.snapshot.layout:
            wrong = np.zeros(layout.encoding.x_lengths, bool)
            wrong.flat[list(elements)] = True
            marks = Marks(wrong, f"✕ {count(len(elements), 'element')} misplaced", True)
            workspace.selection.mark(marks if elements else None)
