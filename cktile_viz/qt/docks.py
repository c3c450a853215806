"""The docks, and where they go until the user moves them."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QMainWindow, QTabWidget

from cktile_engine.findings import Finding, has_errors
from cktile_engine.path.stage import Stage
from cktile_viz.pictures.views import View
from cktile_viz.qt.folds import Folds
from cktile_viz.qt.panels.analysis import AnalysisPanel
from cktile_viz.qt.panels.cures import CuresPanel
from cktile_viz.qt.panels.findings import FindingsPanel
from cktile_viz.qt.panels.gpu import GpuPanel
from cktile_viz.qt.panels.inspector import InspectorPanel
from cktile_viz.qt.panels.kernel import KernelPanel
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
_TABS, _FOLDED, _DOCUMENT_TABS = 44, 34, 30
_LITTLE_ROOM, _FEW_CHIPS = 560, 100
_SUMMARY_HEIGHT, _LDS_ROWS, _STAGE_HEIGHT = 290, 38, 190


class Docks(QObject):
    def __init__(
        self, window: QMainWindow, workspace: Workspace, tile: TilePanel, gpu: GpuPanel
    ) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self._selection, self._pinned = workspace.selection, workspace.selection.pinned
        self.source = SourcePanel(workspace)
        self.parameters = ParametersPanel(workspace)
        self.structure = StructurePanel(workspace)
        self.memory = MemoryPanel(workspace)
        self.summary = SummaryPanel(workspace)
        self.inspector = InspectorPanel(workspace, tile.explain)
        self.analysis = AnalysisPanel(workspace)
        self.findings = FindingsPanel(workspace)
        self.cures = CuresPanel(workspace)
        self.kernel = KernelPanel(workspace)
        self.gpu = gpu
        self._left = [self.source, self.parameters, self.structure, self.memory]
        self._right = [self.summary, self.inspector, self.findings]
        self._behind = [self.analysis, self.kernel, self.cures, self.gpu]
        self.all = [*self._left, *self._right, *self._behind]
        self.folds = Folds(window, self.all)
        self._put_away: set[Qt.DockWidgetArea] = set()
        self._has_fields: bool | None = None
        self._wanted, self._has_lds = (0, 0), False
        self._strip_height = 0
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        for dock in self.all:
            dock.dockLocationChanged.connect(self._show_headings_soon)
        workspace.selection.pin_moved.connect(self._show_the_pin)
        self.kernel.conflict_chosen.connect(partial(tile.show_view, View.LDS))
        tile.tensor_shown.connect(self.memory.raise_)
        self.parameters.finished.connect(tile.focus)
        self.parameters.drawn.connect(self._fit_parameters)
        self.folds.changed.connect(self._share_after_a_fold, _QUEUED)
        self.structure.drawn.connect(self._fit_contents)
        self.structure.board.height_changed.connect(self._fit_contents, _QUEUED)

    def draw(self, snapshot: Snapshot) -> None:
        """Only sizes and raises the docks. Each dock gets the snapshot for its own contents."""
        if self._has_lds != (
            has_lds := bool(snapshot.layout and snapshot.layout.lds and not snapshot.stage)
        ):
            self._has_lds = has_lds
            if not self.summary.visibleRegion().isEmpty():
                self._share_height()
        if News.FIRST_READ in snapshot.news:
            self._fit_source()
        if snapshot.stage and snapshot.news & (News.STAGE | News.FIRST_READ):
            self._bring_forward(snapshot.stage, snapshot.resolution.findings)
        if snapshot.news & (News.FIRST_READ | News.CHANGES):
            (self.kernel if snapshot.whole_document.capture else self.inspector).raise_()
        if any(finding.code == "settings" for finding in snapshot.resolution.findings):
            self.memory.raise_()

    def toggle_side(self, area: Qt.DockWidgetArea) -> None:
        """Hides that side's panels, to give the picture their room, or brings them back."""
        is_wanted = not self.shows_side(area)
        self._put_away = self._put_away - {area} if is_wanted else self._put_away | {area}
        for dock in self.all:
            if self._window.dockWidgetArea(dock) == area:
                dock.setVisible(is_wanted)
        self.show_headings()
        QTimer.singleShot(0, self, self._share_after_a_fold)

    def shows_side(self, area: Qt.DockWidgetArea) -> bool:
        """A single panel that a command has brought back does not count as the whole side."""
        shown = (self._window.dockWidgetArea(d) == area and not d.isHidden() for d in self.all)
        return area not in self._put_away and any(shown)

    def restore(self, state: bytes, folded: Sequence[str] = ()) -> bool:
        """Puts the docks where the user left them. An old saved state may lack the newer docks."""
        is_restored = self._window.restoreState(state)
        for front, newer in ((self.findings, self.cures), (self.inspector, self.kernel)):
            if is_restored and newer.objectName().encode("utf-16-be") not in state:
                self._window.tabifyDockWidget(front, newer)
                front.raise_()
        self.show_headings()
        self.folds.restore(folded)
        return is_restored

    def _show_the_pin(self) -> None:
        if self._selection.pinned not in (None, self._pinned):
            self.inspector.raise_()
        self._pinned = self._selection.pinned

    def _bring_forward(self, stage: Stage, findings: Sequence[Finding]) -> None:
        """Raises the panels that say most about the stage."""
        self.analysis.raise_()
        if has_errors(findings):
            self.findings.raise_()
        elif stage.lds_cost and stage.lds_cost.ways > 1:
            self.cures.raise_()

    def leave_room_above(self, height: int) -> None:
        if bool(height) != bool(self._strip_height):
            QTimer.singleShot(0, self, self._share_height)
        self._strip_height, self._wanted = height, (0, 0)
        QTimer.singleShot(0, self, self._fit_contents)  # once the window has been laid out

    @property
    def _room(self) -> int:
        tabs = _DOCUMENT_TABS * (len(self._workspace.tabs) > 1)
        return self._window.height() - _BARS - tabs - self._strip_height

    def reset(self) -> None:
        self.folds.restore(())
        self._put_away = set()
        self.place()
        self.share_room()

    def place(self) -> None:
        w = self._window
        for area, docks in ((_LEFT, self._left), (_RIGHT, [*self._right, *self._behind])):
            for dock in docks:
                if dock.parent():
                    w.removeDockWidget(dock)
                w.addDockWidget(area, dock)
                dock.show()
        pairs = [
            (self.structure, self.memory),
            (self.summary, self.analysis),
            (self.inspector, self.kernel),
            (self.findings, self.cures),
            (self.findings, self.gpu),
        ]
        for front, back in pairs:
            w.tabifyDockWidget(front, back)
            front.raise_()
        self.show_headings()

    def share_room(self) -> None:
        """Gives each dock its usual size. The window must have its own size by then."""
        w = self._window
        sides = [min(w.width() * 31 // 100, 500), min(w.width() * 23 // 100, 360)]
        w.resizeDocks([self.source, self.summary], sides, Qt.Orientation.Horizontal)
        self._share_height()
        self._fit_source()
        self._wanted = 0, 0
        self._fit_contents()

    def _show_headings_soon(self) -> None:
        """Waits until Qt has placed the dock that was dropped."""
        QTimer.singleShot(0, self, self.show_headings)

    def show_headings(self) -> None:
        for dock in self.all:
            dock.show_heading(not self._window.tabifiedDockWidgets(dock))
        self.folds.refresh()

    def _fit_source(self) -> None:
        """Widens the source for a real header's long lines, but never narrows it."""
        w = self._window
        wanted = min(self.source.best_width, w.width() * 42 // 100)
        if w.isVisible() and wanted > self.source.width():
            w.resizeDocks([self.source], [wanted], Qt.Orientation.Horizontal)
            QTimer.singleShot(0, self, self.source.show_encoding)

    def _share_height(self) -> None:
        top = min(_SUMMARY_HEIGHT + (_LDS_ROWS if self._has_lds else 0), self._room * 40 // 100)
        top = min(top, _STAGE_HEIGHT, self._room * 32 // 100) if self._strip_height else top
        rest = self._room - top
        shares = zip(self._right, (top, rest // 2, rest - rest // 2), strict=True)
        wanted = {dock: height for dock, height in shares if not dock.is_folded}
        room = self._room - _FOLDED * (len(self._right) - len(wanted))
        heights = [room * height // max(sum(wanted.values()), 1) for height in wanted.values()]
        self._window.resizeDocks(list(wanted), heights, Qt.Orientation.Vertical)

    def _share_after_a_fold(self) -> None:
        self._wanted = 0, 0
        self._fit_contents()
        self._share_height()

    def _fit_parameters(self) -> None:
        """Their panel folds itself away while the source leaves no name open."""
        if self._has_fields != (has_fields := bool(self.parameters.fields)):
            self._has_fields = has_fields
            if not self.parameters.heading.is_in_a_tab:
                self.folds.fold(self.parameters, not has_fields)
        self._fit_contents()

    def _fit_contents(self) -> None:
        """Sizes the Parameters and Structure panels to their contents. The source gets the rest."""
        w = self._window
        room = self._room
        most = room // 3 if room > _LITTLE_ROOM else room // 4
        fields = _FOLDED if self.parameters.is_folded else min(self.parameters.best_height, most)
        beside = room * (2 / 3 if room > _LITTLE_ROOM else 0.42)  # what the source leaves them
        chips = int(
            min(self.structure.best_height + _TABS, max(beside - fields, _FEW_CHIPS), room * 0.45)
        )
        chips = _FOLDED if self.structure.is_folded else chips
        wanted, docks = (fields, chips), (self.source, self.parameters, self.structure)
        if wanted != self._wanted and len(set(map(w.dockWidgetArea, docks))) == 1:
            self._wanted = wanted
            w.resizeDocks(docks, [room - sum(wanted), *wanted], Qt.Orientation.Vertical)
