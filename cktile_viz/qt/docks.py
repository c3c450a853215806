"""Where the docks go, until the user moves them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QTabWidget

if TYPE_CHECKING:
    from cktile_viz.qt.main_window import MainWindow

_LEFT, _RIGHT = Qt.DockWidgetArea.LeftDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea
_QUEUED = Qt.ConnectionType.QueuedConnection
_BARS = 96  # the height of the menu, tool and status bars
_TABS = 44
_SUMMARY_HEIGHT, _LDS_ROWS = 228, 40
_ROOMY_HEIGHT = 880  # under this, Findings and GPU share a place


class Docks(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = w = window
        self._left = [w.source, w.parameters, w.structure, w.memory]
        self._right = [w.summary, w.inspector, w.findings, w.gpu]
        self.all = [*self._left, *self._right, w.analysis]
        self._wanted, self._has_lds = (0, 0), False
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        window.workspace.changed.connect(self._fit_contents)
        window.workspace.changed.connect(self._fit_summary)
        window.workspace.first_read.connect(self._fit_source)
        w.structure.board.height_changed.connect(self._fit_contents, _QUEUED)
        # Queued, since a dock is also hidden in the middle of the window's destruction.
        w.analysis.visibilityChanged.connect(self._fit_analysis, _QUEUED)

    def reset(self) -> None:
        w = self._window
        for area, docks in ((_LEFT, self._left), (_RIGHT, [*self._right, w.analysis])):
            for dock in docks:
                if dock.parent():
                    w.removeDockWidget(dock)
                w.addDockWidget(area, dock)
                dock.show()
        pairs = [(w.structure, w.memory), (w.summary, w.analysis), (w.findings, w.gpu)]
        for front, back in pairs[: 2 + (w.height() < _ROOMY_HEIGHT)]:
            w.tabifyDockWidget(front, back)
            front.raise_()
        self.show_headings()

    def share_room(self) -> None:
        """Once the window has its size."""
        w = self._window
        sides = [min(w.width() * 31 // 100, 500), min(w.width() * 23 // 100, 360)]
        w.resizeDocks([w.source, w.summary], sides, Qt.Orientation.Horizontal)
        self._share_height(None)
        self._fit_source()
        self._wanted = 0, 0
        self._fit_contents()

    def show_headings_soon(self) -> None:
        """Once the dock that was dropped has its place."""
        QTimer.singleShot(0, self, self.show_headings)

    def show_headings(self) -> None:
        for dock in self.all:
            dock.show_heading(not self._window.tabifiedDockWidgets(dock))

    def _fit_source(self) -> None:
        """A real header's lines are long. The dock only ever grows by itself."""
        w = self._window
        wanted = min(w.source.best_width, w.width() * 42 // 100)
        if w.isVisible() and wanted > w.source.width():
            w.resizeDocks([w.source], [wanted], Qt.Orientation.Horizontal)
            QTimer.singleShot(0, self, w.source.show_encoding)

    def _fit_summary(self) -> None:
        w, layout = self._window, self._window.workspace.layout
        if self._has_lds != (has_lds := bool(layout and layout.lds)):
            self._has_lds = has_lds
            if not w.summary.visibleRegion().isEmpty():
                self._fit_analysis(is_on_show=False)

    def _fit_analysis(self, is_on_show: bool) -> None:
        w = self._window
        if w.isVisible() and w.summary in w.tabifiedDockWidgets(w.analysis):
            self._share_height((w.height() - _BARS) * 55 // 100 if is_on_show else None)

    def _share_height(self, top: int | None) -> None:
        w = self._window
        is_roomy = not w.tabifiedDockWidgets(w.gpu)
        top = top or _SUMMARY_HEIGHT + _LDS_ROWS * self._has_lds
        rest, shares = w.height() - _BARS - top, (38, 31, 31) if is_roomy else (52, 48)
        heights = [top, *(rest * share // 100 for share in shares)]
        w.resizeDocks(self._right[: len(heights)], heights, Qt.Orientation.Vertical)

    def _fit_contents(self) -> None:
        """The source gives room to fields and chips as they come and go."""
        w = self._window
        room = w.height() - _BARS
        fields = min(w.parameters.best_height, room // 3)
        wanted = (
            fields,
            min(w.structure.best_height + _TABS, room * 2 // 3 - fields, room * 9 // 20),
        )
        docks = w.source, w.parameters, w.structure
        if wanted != self._wanted and all(
            w.dockWidgetArea(d) is w.dockWidgetArea(w.source) for d in docks
        ):
            self._wanted = wanted
            w.resizeDocks(docks, [room - sum(wanted), *wanted], Qt.Orientation.Vertical)
