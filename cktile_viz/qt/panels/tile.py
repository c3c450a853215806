"""The middle of the window: the choice of heatmap, the heatmap, and a word on its state."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QTabBar, QToolButton, QVBoxLayout, QWidget

from cktile_engine.findings import Severity
from cktile_engine.layout import Layout
from cktile_viz.pictures.views import PICTURES, View
from cktile_viz.qt import theme
from cktile_viz.qt.heatmap.view import HeatmapView
from cktile_viz.qt.panels.widgets import plain_label
from cktile_viz.qt.selection import Selection
from cktile_viz.qt.workspace import Workspace


class TilePanel(QWidget):
    def __init__(self, workspace: Workspace, selection: Selection) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._workspace, self._selection = workspace, selection
        self._layout: Layout | None = None
        self.tabs = QTabBar()
        self.tabs.setDrawBase(False)
        self.tabs.setUsesScrollButtons(False)
        for view in View:
            self.tabs.addTab(PICTURES[view].title)
        self.status = plain_label()
        self.status.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.status.setStyleSheet(f"color: {theme.SEVERITY[Severity.WARNING]};")
        self.heatmap = HeatmapView(selection)
        self._top = QHBoxLayout()
        self._top.setContentsMargins(4, 2, 12, 0)
        self._top.addWidget(self.tabs)
        self._top.addWidget(self.status, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addLayout(self._top)
        column.addWidget(self.heatmap)
        self.tabs.currentChanged.connect(self._draw)
        workspace.changed.connect(self.refresh)
        selection.marked.connect(self._say_state)

    @property
    def view(self) -> View:
        return list(View)[self.tabs.currentIndex()]

    def show_view(self, view: View) -> None:
        self.tabs.setCurrentIndex(list(View).index(view))

    def add_button(self, action: QAction) -> None:
        button = QToolButton()
        button.setDefaultAction(action)
        button.setStyleSheet("padding: 3px 10px; margin-left: 10px;")
        self._top.addWidget(button)

    def refresh(self) -> None:
        layout = self._workspace.layout
        if layout is not self._layout:
            # An equal layout may still have new names, but its marks hold.
            if layout != self._layout:
                self._selection.follow_new_layout(layout.encoding.x_lengths if layout else ())
            self._layout = layout
            self._draw()
        self.heatmap.set_stale(self._workspace.is_stale)
        self._say_state()

    def _draw(self) -> None:
        self.heatmap.show_picture(PICTURES[self.view](self._layout) if self._layout else None)

    def _say_state(self) -> None:
        marks = self._selection.marks
        caption = f"{marks.caption} (Esc clears)" if marks else ""
        self.status.setText("Stale: the last good layout" if self._workspace.is_stale else caption)
