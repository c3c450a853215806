"""A kernel's source and ISA, for any target that the compiler knows. It needs no card."""

from PySide6.QtWidgets import QHBoxLayout, QSplitter, QVBoxLayout, QWidget

from cktile_gpu import CompileReport, Kernel
from cktile_viz.describe import usage_text
from cktile_viz.qt.editor.code_edit import CodePreview
from cktile_viz.qt.state.gpu_jobs import GpuJobs, GpuTask
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import button, drop_down, pack, plain_label, rich_label
from cktile_viz.qt.widgets.markup import coloured, complaint

_OWN_TARGET = "the layout's target"


class KernelPage(QWidget):
    def __init__(self, jobs: GpuJobs) -> None:
        super().__init__()
        self._jobs = jobs
        self._result: CompileReport | Exception | None = None
        self.kernel, self.target = drop_down(Kernel), drop_down([_OWN_TARGET])
        self.run = button("Compile", self.compile)
        self.usage = rich_label()
        self.source, self.listing = CodePreview(), CodePreview(is_cpp=False)
        question = plain_label("The"), self.kernel, plain_label("kernel, for"), self.target
        top, both = pack(QHBoxLayout(), *question, self.run, None), QSplitter()
        for text in (self.source, self.listing):
            both.addWidget(text)
        pack(QVBoxLayout(self), top, self.usage, both, grows=both)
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
            if not snapshot.is_run_by(result.layout):
                text += coloured(" Stale: the layout has changed since.", theme.active.warning)
            self.usage.setText(text)
