"""Folding a panel down to its heading, or a group of panels down to its tabs."""

from collections.abc import Iterable, Sequence

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QMainWindow, QTabBar, QToolButton

from cktile_viz.qt.widgets.controls import Panel

_ARROW_SIZE = 22
_MOVES = {QEvent.Type[name] for name in ("Move", "Resize", "Show", "Hide")}
_ON_THE_WINDOW = Qt.FindChildOption.FindDirectChildrenOnly


class Folds(QObject):
    """Qt's dock tabs take no buttons, so each panel's arrow floats over the window."""

    changed = Signal()

    def __init__(self, window: QMainWindow, panels: Sequence[Panel]) -> None:
        super().__init__(window)
        self._window = window
        self.arrows = {panel: QToolButton(window) for panel in panels}
        for panel, arrow in self.arrows.items():
            arrow.setObjectName("fold")
            arrow.setFixedSize(_ARROW_SIZE, _ARROW_SIZE)
            arrow.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            arrow.clicked.connect(self._toggle)
            panel.installEventFilter(self)
            panel.wanted.connect(self._unfold_sender)

    @property
    def folded(self) -> list[str]:
        return [panel.objectName() for panel in self.arrows if panel.is_folded]

    def restore(self, folded: Iterable[str]) -> None:
        names = set(folded)
        for panel in self.arrows:
            panel.fold(panel.objectName() in names)
        self.refresh()

    def fold(self, panel: Panel, is_folded: bool) -> None:
        if panel.is_folded != is_folded:
            for each in (panel, *self._window.tabifiedDockWidgets(panel)):
                assert isinstance(each, Panel)
                each.fold(is_folded)
                self._place_arrow(each)
            self.changed.emit()

    def refresh(self) -> None:
        """Call this after panels have moved. A folded panel that has joined an open group opens."""
        for panel in self.arrows:
            group = self._window.tabifiedDockWidgets(panel)
            panel.fold(panel.is_folded and all(isinstance(p, Panel) and p.is_folded for p in group))
            self._place_arrow(panel)
        for bar in self._window.findChildren(QTabBar, options=_ON_THE_WINDOW):
            if not bar.property("unfolds"):
                bar.setProperty("unfolds", True)
                bar.tabBarClicked.connect(self._unfold_tab)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _MOVES and isinstance(watched, Panel):
            self._place_arrow(watched)
        elif event.type() is QEvent.Type.ZOrderChange and isinstance(watched, Panel):
            # Not yet, because Qt turns to a dock's tab only if it finds the dock on top.
            QTimer.singleShot(0, self.arrows[watched], self.arrows[watched].raise_)
        return False

    def _place_arrow(self, panel: Panel) -> None:
        arrow, area = self.arrows[panel], panel.geometry()
        arrow.setText("▸" if panel.is_folded else "▾")
        arrow.setToolTip("Open this panel" if panel.is_folded else "Fold this panel away")
        above = _ARROW_SIZE + 4 if panel.heading.is_in_a_tab else -3
        arrow.move(area.right() - _ARROW_SIZE - 3, area.top() - above)
        arrow.setVisible(panel.isVisible() and area.left() >= 0)  # Qt parks the others outside
        arrow.raise_()

    def _toggle(self) -> None:
        panel = next(panel for panel, arrow in self.arrows.items() if arrow is self.sender())
        self.fold(panel, not panel.is_folded)

    def _unfold_sender(self) -> None:
        self.fold(next(panel for panel in self.arrows if panel is self.sender()), False)

    def _unfold_tab(self, index: int) -> None:
        bar = self.sender()
        for panel in self.arrows:
            if isinstance(bar, QTabBar) and panel.windowTitle() == bar.tabText(index):
                self.fold(panel, False)
