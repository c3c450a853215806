"""The middle of the window: the choice of heatmap, the heatmap, and a word on its state."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QHBoxLayout,
    QSizePolicy,
    QStackedWidget,
    QTabBar,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from cktile_engine.findings import Severity
from cktile_engine.layout import Layout
from cktile_viz.pictures.views import PICTURES, View
from cktile_viz.qt import theme
from cktile_viz.qt.heatmap.view import HeatmapView
from cktile_viz.qt.panels.widgets import plain_label
from cktile_viz.qt.selection import Selection
from cktile_viz.qt.tensor.view import TensorView
from cktile_viz.qt.workspace import Workspace


class TilePanel(QWidget):
    tensor_shown = Signal()

    def __init__(self, workspace: Workspace, selection: Selection) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._workspace, self._selection = workspace, selection
        self._layout: Layout | None = None
        self.tabs = QTabBar()
        self.tabs.setDrawBase(False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.tabs.setUsesScrollButtons(False)
        for view in View:
            self.tabs.addTab(PICTURES[view].title)
        self.tabs.addTab("Tensor")
        self.status = plain_label()
        self.status.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.status.setStyleSheet(f"color: {theme.SEVERITY[Severity.WARNING]};")
        self.heatmap = HeatmapView(selection)
        self.tensor = TensorView(workspace, selection)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.heatmap)
        self._pages.addWidget(self.tensor)
        self._top = QHBoxLayout()
        self._top.setContentsMargins(4, 2, 12, 0)
        self._top.addWidget(self.tabs)
        self._top.addWidget(self.status, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addLayout(self._top)
        column.addWidget(self._pages)
        self.tabs.currentChanged.connect(self._turn_page)
        workspace.changed.connect(self.refresh)
        selection.marked.connect(self._say_state)

    @property
    def view(self) -> View | None:
        """None while the tensor is on show."""
        return [*View, None][self.tabs.currentIndex()]

    def show_view(self, view: View | None) -> None:
        self.tabs.setCurrentIndex([*View, None].index(view))

    def zoom(self, factor: float) -> None:
        (self.heatmap if self.view else self.tensor).zoom(factor)

    def fit(self) -> None:
        self.heatmap.fit()
        self.tensor.fit()

    def start_framing(self) -> None:
        self.show_view(self.view or View.OWNER)
        self.heatmap.set_framing(True)
        self._say_state()

    def clear(self) -> None:
        self.heatmap.set_framing(False)
        self._selection.clear()
        self._say_state()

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
        view, layout = self.view or View.OWNER, self._layout
        self.heatmap.show_picture(PICTURES[view](layout) if layout else None)

    def _turn_page(self) -> None:
        self._pages.setCurrentWidget(self.heatmap if self.view else self.tensor)
        self._draw()
        if self.view is None:
            self.tensor.setFocus()
            self.tensor_shown.emit()

    def _say_state(self) -> None:
        marks = self._selection.marks
        caption = f"{marks.caption} (Esc clears)" if marks else ""
        if self.heatmap.is_framing and not marks:
            caption = "Drag a rectangle (Esc cancels)"
        self.status.setText("Stale: the last good layout" if self._workspace.is_stale else caption)
