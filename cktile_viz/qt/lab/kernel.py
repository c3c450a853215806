"""A kernel's source and ISA, for any target that the compiler knows. It needs no card."""

from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QPushButton,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from cktile_gpu import CompileReport, Kernel
from cktile_viz import runs
from cktile_viz.describe import usage_text
from cktile_viz.qt.editor.code_edit import CodePreview
from cktile_viz.qt.state.gpu_jobs import GpuJobs, GpuTask
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.common import coloured, complaint, plain_label, rich_label

_OWN_TARGET = "the layout's target"


class KernelPage(QWidget):
    def __init__(self, jobs: GpuJobs) -> None:
        super().__init__()
        self._jobs = jobs
        self._result: CompileReport | Exception | None = None
        self.kernel, self.target, self.run = QComboBox(), QComboBox(), QPushButton("Compile")
        self.kernel.addItems(list(Kernel))
        self.target.addItem(_OWN_TARGET)
        self.usage = rich_label()
        self.source, self.listing = CodePreview(), CodePreview(is_cpp=False)
        top, column, both = QHBoxLayout(), QVBoxLayout(self), QSplitter()
        for widget in (
            plain_label("The"),
            self.kernel,
            plain_label("kernel, for"),
            self.target,
            self.run,
        ):
            top.addWidget(widget)
        top.addStretch()
        for text in (self.source, self.listing):
            both.addWidget(text)
        column.addLayout(top)
        column.addWidget(self.usage)
        column.addWidget(both, 1)
        self.run.clicked.connect(self.compile)
        for box in (self.kernel, self.target):
            box.activated.connect(self.compile)
        jobs.finished.connect(self._keep)

    def compile(self) -> None:
        arch = self.target.currentText() if self.target.currentIndex() else ""
        self._jobs.compile(Kernel(self.kernel.currentText()), arch)

    def compile_if_empty(self) -> None:
        if self._result is None:
            self.compile()

    def _keep(self, task: GpuTask, result: object) -> None:
        if task is GpuTask.COMPILE and isinstance(result, CompileReport | Exception):
            self._result = result
            report = result if isinstance(result, CompileReport) else None
            self.source.setPlainText(report.source if report else "")
            self.listing.setPlainText(report.listing if report else "")
            known = report.known_targets if report else ()
            self.target.addItems([name for name in known if self.target.findText(name) < 0])

    def draw(self, snapshot: Snapshot) -> None:
        self.run.setEnabled(self._jobs.can_run())
        if isinstance(result := self._result, Exception):
            self.usage.setText(complaint(str(result)[:600]))
        elif result:
            text = coloured(usage_text(result))
            if not runs.is_about(result.layout, snapshot.resolution.layout):
                text += coloured(" Stale: the layout has changed since.", theme.active.warning)
            self.usage.setText(text)
