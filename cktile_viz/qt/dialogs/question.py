"""The frame and the table that the question dialogs share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from PySide6.QtCore import QSize
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QHBoxLayout,
    QProgressBar,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from cktile_engine.findings import InputError
from cktile_viz.qt.state.runner import Runner
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.controls import FollowingDialog, button, pack, rich_label
from cktile_viz.qt.widgets.markup import complaint


class ResultTable(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)

    def start(self, header: Sequence[str]) -> None:
        self.clear()
        self.setColumnCount(len(header))
        self.setHeaderLabels(header)

    def add(self, cells: Iterable[str], colour: str | None = None) -> None:
        item = QTreeWidgetItem(self, list(cells))
        if colour:
            for column in range(self.columnCount()):
                item.setForeground(column, QColor(colour))

    def fit_columns(self) -> None:
        for column in range(self.columnCount() - 1):  # the last takes the rest
            self.resizeColumnToContents(column)
            self.setColumnWidth(column, self.columnWidth(column) + 10)

    def choose(self, row: int) -> None:
        self.setCurrentIndex(self.model().index(row, 0))

    @property
    def row(self) -> int:
        return self.currentIndex().row()


class QuestionDialog(FollowingDialog):
    """Fields on top, then the answer, then a line of state beside the buttons."""

    def __init__(self, parent: QWidget, workspace: Workspace, title: str, size: QSize) -> None:
        super().__init__(parent, workspace, title, size)
        self.runner = Runner(self)
        self.state, self.progress = rich_label(), QProgressBar(textVisible=False)
        self.progress.setFixedSize(120, 8)
        self.body = QVBoxLayout()
        self._buttons = pack(QHBoxLayout(), self.state, self.progress, grows=self.state)
        pack(QVBoxLayout(self), self.body, self._buttons, grows=self.body)
        self.cancel = self.add_button("Cancel", self.stop)
        self.runner.finished.connect(self._end)
        self.finished.connect(self.runner.close)
        self.show_busy(False)

    def add_button(self, title: str, run: Callable[[], object]) -> QPushButton:
        made = button(title, run)
        made.setAutoDefault(False)
        self._buttons.addWidget(made)
        return made

    def show_busy(self, is_busy: bool, steps: int = 0) -> None:
        self.progress.setRange(0, steps)
        self.progress.setValue(0)
        self.progress.setVisible(is_busy)
        self.cancel.setVisible(is_busy)

    def refuse(self, why: object) -> None:
        self.state.setText(complaint(why))

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """An InputError ends the block, and the dialog shows its message."""
        try:
            yield
        except InputError as refusal:
            self.refuse(refusal)

    def stop(self) -> None:
        if self.runner.is_running:
            self.runner.stop()
            self._end(InterruptedError("stopped"))

    def show_answer(self, answer: Any) -> None:
        """Shows the result of the job that was started last."""

    def _end(self, answer: object) -> None:
        self.show_busy(False)
        (self.refuse if isinstance(answer, Exception) else self.show_answer)(answer)
