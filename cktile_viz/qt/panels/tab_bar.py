"""One tab for each open document. With only one open, the bar takes no room."""

from html import escape

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSizePolicy, QTabBar, QToolBar

from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace


class TabBar(QToolBar):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Documents")
        self.setObjectName("Documents")
        self.setMovable(False)
        self._workspace = workspace
        self.bar = QTabBar(tabsClosable=True, movable=True, expanding=False, drawBase=False)
        self.bar.setObjectName("documents")
        self.bar.setElideMode(Qt.TextElideMode.ElideMiddle)
        self.bar.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.bar.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.addWidget(self.bar)
        self.bar.currentChanged.connect(self._show)
        self.bar.tabMoved.connect(workspace.move_tab)

    def _show(self, index: int) -> None:
        if (tab := self._workspace.tabs[index]) is not self._workspace.tab:
            self._workspace.show(tab)

    def draw(self, snapshot: Snapshot) -> None:
        tabs, bar = snapshot.tabs, self.bar
        with QSignalBlocker(bar):
            while bar.count() > len(tabs):
                bar.removeTab(bar.count() - 1)
            for index, tab in enumerate(tabs):
                title = tab.title.replace("&", "&&")
                if index == bar.count():
                    bar.addTab(title)
                elif bar.tabText(index) != title:
                    bar.setTabText(index, title)
                bar.setTabToolTip(index, f"<p>{escape(str(tab.path or tab.name))}</p>")
            bar.setCurrentIndex(snapshot.tab_index)
        self.setVisible(len(tabs) > 1)
