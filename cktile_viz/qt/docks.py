"""The docks, and where they go until the user moves them."""

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QMainWindow, QTabWidget

from cktile_viz.qt.panels.analysis import AnalysisPanel
from cktile_viz.qt.panels.findings import FindingsPanel
from cktile_viz.qt.panels.gpu import GpuPanel
from cktile_viz.qt.panels.inspector import InspectorPanel
from cktile_viz.qt.panels.memory import MemoryPanel
from cktile_viz.qt.panels.parameters import ParametersPanel
from cktile_viz.qt.panels.source import SourcePanel
from cktile_viz.qt.panels.summary import SummaryPanel
from cktile_viz.qt.state.snapshot import News, Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.structure.panel import StructurePanel
from cktile_viz.qt.tile.panel import TilePanel

_LEFT, _RIGHT = Qt.DockWidgetArea.LeftDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea
_QUEUED = Qt.ConnectionType.QueuedConnection
_BARS = 96  # the height of the menu, tool and status bars
_TABS = 44
_SUMMARY_HEIGHT, _LDS_ROWS = 264, 38
_ROOMY_HEIGHT = 880  # under this, Findings and GPU share a place


class Docks(QObject):
    def __init__(
        self, window: QMainWindow, workspace: Workspace, tile: TilePanel, gpu: GpuPanel
    ) -> None:
        super().__init__(window)
        self._window = window
        self.source = SourcePanel(workspace)
        self.parameters = ParametersPanel(workspace)
        self.structure = StructurePanel(workspace)
        self.memory = MemoryPanel(workspace)
        self.summary = SummaryPanel(workspace)
        self.inspector = InspectorPanel(workspace, tile.explain)
        self.analysis = AnalysisPanel(workspace)
        self.findings = FindingsPanel(workspace)
        self.gpu = gpu
        self._left = [self.source, self.parameters, self.structure, self.memory]
        self._right = [self.summary, self.inspector, self.findings, self.gpu]
        self.all = [*self._left, *self._right, self.analysis]
        self._wanted, self._has_lds = (0, 0), False
        self._strip_height = 0
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        for dock in self.all:
            dock.dockLocationChanged.connect(self._show_headings_soon)
        tile.tensor_shown.connect(self.memory.raise_)
        self.parameters.finished.connect(tile.focus)
        self.parameters.drawn.connect(self._fit_contents)
        self.structure.drawn.connect(self._fit_contents)
        self.structure.board.height_changed.connect(self._fit_contents, _QUEUED)
        # Queued, since a dock is also hidden in the middle of the window's destruction.
        self.analysis.visibilityChanged.connect(self._fit_analysis, _QUEUED)

    def draw(self, snapshot: Snapshot) -> None:
        """Only their places. Each dock is handed the snapshot by itself."""
        if self._has_lds != (
            has_lds := bool(snapshot.layout and snapshot.layout.lds and not snapshot.stage)
        ):
            self._has_lds = has_lds
            if not self.summary.visibleRegion().isEmpty():
                self._fit_analysis(is_on_show=False)
        if News.FIRST_READ in snapshot.news:
            self._fit_source()
        if any(finding.code == "settings" for finding in snapshot.resolution.findings):
            self.memory.raise_()

    def leave_room_above(self, height: int) -> None:
        self._strip_height, self._wanted = height, (0, 0)
        QTimer.singleShot(0, self, self._fit_contents)  # once the window has been laid out

    @property
    def _room(self) -> int:
        return self._window.height() - _BARS - self._strip_height

    def reset(self) -> None:
        self.place()
        self.share_room()

    def place(self) -> None:
        w = self._window
        for area, docks in ((_LEFT, self._left), (_RIGHT, [*self._right, self.analysis])):
            for dock in docks:
                if dock.parent():
                    w.removeDockWidget(dock)
                w.addDockWidget(area, dock)
                dock.show()
        pairs = [
            (self.structure, self.memory),
            (self.summary, self.analysis),
            (self.findings, self.gpu),
        ]
        for front, back in pairs if self._room < _ROOMY_HEIGHT - _BARS else pairs[:2]:
            w.tabifyDockWidget(front, back)
            front.raise_()
        self.show_headings()

    def share_room(self) -> None:
        """Once the window has its size."""
        w = self._window
        sides = [min(w.width() * 31 // 100, 500), min(w.width() * 23 // 100, 360)]
        w.resizeDocks([self.source, self.summary], sides, Qt.Orientation.Horizontal)
        self._share_height(None)
        self._fit_source()
        self._wanted = 0, 0
        self._fit_contents()

    def _show_headings_soon(self) -> None:
        """Once the dock that was dropped has its place."""
        QTimer.singleShot(0, self, self.show_headings)

    def show_headings(self) -> None:
        for dock in self.all:
            dock.show_heading(not self._window.tabifiedDockWidgets(dock))

    def _fit_source(self) -> None:
        """A real header's lines are long. The dock only ever grows by itself."""
        w = self._window
        wanted = min(self.source.best_width, w.width() * 42 // 100)
        if w.isVisible() and wanted > self.source.width():
            w.resizeDocks([self.source], [wanted], Qt.Orientation.Horizontal)
            QTimer.singleShot(0, self, self.source.show_encoding)

    def _fit_analysis(self, is_on_show: bool) -> None:
        w = self._window
        if w.isVisible() and self.summary in w.tabifiedDockWidgets(self.analysis):
            self._share_height(self._room * 55 // 100 if is_on_show else None)

    def _share_height(self, top: int | None) -> None:
        w = self._window
        is_roomy = not w.tabifiedDockWidgets(self.gpu)
        top = top or _SUMMARY_HEIGHT + (_LDS_ROWS if self._has_lds else 0)
        rest, shares = self._room - top, (38, 31, 31) if is_roomy else (52, 48)
        heights = [top, *(rest * share // 100 for share in shares)]
        w.resizeDocks(self._right[: len(heights)], heights, Qt.Orientation.Vertical)

    def _fit_contents(self) -> None:
        """The source gives room to fields and chips as they come and go."""
        w = self._window
        room = self._room
        fields = min(self.parameters.best_height, room // 3)
        chips = min(self.structure.best_height + _TABS, room * 2 // 3 - fields, room * 9 // 20)
        wanted, docks = (fields, chips), (self.source, self.parameters, self.structure)
        if wanted != self._wanted and len(set(map(w.dockWidgetArea, docks))) == 1:
            self._wanted = wanted
            w.resizeDocks(docks, [room - sum(wanted), *wanted], Qt.Orientation.Vertical)
