"""One tab for each open document. With only one open, the bar takes no room."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QTabBar, QToolBar

from cktile_viz.qt.files import Files
from cktile_viz.qt.state.workspace import Workspace


class TabBar(QToolBar):
    def __init__(self, workspace: Workspace, files: Files) -> None:
        super().__init__("Documents")
        self.setObjectName("Documents")
        self.setMovable(False)
        self._workspace, self._files = workspace, files
        self.bar = QTabBar(tabsClosable=True, movable=True, expanding=False, drawBase=False)
        self.bar.setObjectName("documents")
        self.bar.setElideMode(Qt.TextElideMode.ElideMiddle)
        self.bar.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.bar.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.addWidget(self.bar)
        self.bar.currentChanged.connect(self._show)
        self.bar.tabCloseRequested.connect(self._close)
        self.bar.tabMoved.connect(self._move)
        workspace.changed.connect(self._refresh)

    def step(self, by: int) -> None:
        self._show((self.bar.currentIndex() + by) % self.bar.count())

    def _show(self, index: int) -> None:
        if (tab := self._workspace.tabs[index]) is not self._workspace.tab:
            self._workspace.show(tab)

    def _close(self, index: int) -> None:
        self._files.close(self._workspace.tabs[index])

    def _move(self, old: int, new: int) -> None:
        self._workspace.tabs.insert(new, self._workspace.tabs.pop(old))

    def _refresh(self) -> None:
        tabs, bar = self._workspace.tabs, self.bar
        bar.blockSignals(True)
        while bar.count() > len(tabs):
            bar.removeTab(bar.count() - 1)
        for index, tab in enumerate(tabs):
            title = tab.name.replace("&", "&&") + " •" * tab.is_unsaved
            if index == bar.count():
                bar.addTab(title)
            elif bar.tabText(index) != title:
                bar.setTabText(index, title)
            bar.setTabToolTip(index, f"<p>{escape(str(tab.path or tab.name))}</p>")
        bar.setCurrentIndex(tabs.index(self._workspace.tab))
        bar.blockSignals(False)
        self.setVisible(len(tabs) > 1)
