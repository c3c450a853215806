"""One tab for each open document. With only one open, the bar takes no room."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QTabBar, QToolBar

from cktile_viz.qt.files import Files
from cktile_viz.qt.workspace import Workspace


class Tabs(QToolBar):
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
        if (draft := self._workspace.drafts[index]) is not self._workspace.draft:
            self._workspace.show(draft)

    def _close(self, index: int) -> None:
        self._files.close(self._workspace.drafts[index])

    def _move(self, old: int, new: int) -> None:
        self._workspace.drafts.insert(new, self._workspace.drafts.pop(old))

    def _refresh(self) -> None:
        drafts, bar = self._workspace.drafts, self.bar
        bar.blockSignals(True)
        while bar.count() > len(drafts):
            bar.removeTab(bar.count() - 1)
        for index, draft in enumerate(drafts):
            title = draft.name.replace("&", "&&") + " •" * draft.is_unsaved
            if index == bar.count():
                bar.addTab(title)
            elif bar.tabText(index) != title:
                bar.setTabText(index, title)
            bar.setTabToolTip(index, f"<p>{escape(str(draft.path or draft.name))}</p>")
        bar.setCurrentIndex(drafts.index(self._workspace.draft))
        bar.blockSignals(False)
        self.setVisible(len(drafts) > 1)
