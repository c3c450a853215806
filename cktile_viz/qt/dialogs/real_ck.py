"""Asking the real CK about the open layout, or an expression that the reader cannot follow."""

import os

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit, QWidget

from cktile_engine.cpp.parameters import normal_name
from cktile_engine.document import Document
from cktile_engine.wording import sentence
from cktile_gpu.messages import Evaluation, JudgeReport, Toolchain
from cktile_viz import describe
from cktile_viz.qt.editor.code_edit import CodePreview
from cktile_viz.qt.state.gpu_jobs import GpuJobs, GpuTask
from cktile_viz.qt.state.preferences import Preferences
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.controls import button, grid, plain_label

_ABOUT = """Check compiles this layout's C++ against CK's headers with hipcc or clang,
and compares CK's coordinates, offsets, masks, vector and order with the picture's.

Evaluate compiles the whole source and the expression. An encoding opens in
a new tab, and a number fills the parameter of that name.

Neither needs a GPU. Each takes some ten seconds."""


class RealCkDialog(QDialog):
    evaluated = Signal(object)  # a Document

    def __init__(
        self, parent: QWidget, workspace: Workspace, jobs: GpuJobs, preferences: Preferences
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Ask the Real CK")
        self.resize(820, min(560, parent.height() - 60))
        self._workspace, self._jobs, self._preferences = workspace, jobs, preferences
        self.folder = QLineEdit(preferences.read().ck_include)
        self.folder.setPlaceholderText(os.environ.get("CK_ROOT", "CK's root or include folder"))
        self.compiler = QLineEdit(preferences.read().compiler)
        self.compiler.setPlaceholderText("hipcc, amdclang++ or a clang++ that knows the target")
        self.hip_include = QLineEdit(preferences.read().hip_include)
        self.hip_include.setPlaceholderText("only for a clang without ROCm")
        stuck = (each.name for each in workspace.snapshot.resolution.parameters if each.reason)
        self.expression = QLineEdit(next(stuck, ""))
        self.expression.setPlaceholderText("Policy::MakeADramTileDistribution<MyProblem>()")
        self.report = CodePreview(is_cpp=False, wraps=True)
        self.report.setPlainText(_ABOUT)
        self.check = button("Check This Layout", self._check)
        self.evaluate = button("Evaluate", self._evaluate)
        cells = grid(
            (plain_label("CK's headers"), self.folder, button("Browse…", self._browse), self.check),
            (plain_label("HIP's headers"), self.hip_include),
            (plain_label("Compiler"), self.compiler),
            (plain_label("Expression"), self.expression, self.evaluate),
        )
        cells.addWidget(self.report, 4, 0, 1, 4)
        cells.addWidget(button("Close", self.reject), 5, 3)
        self.setLayout(cells)
        self.evaluate.setDefault(True)
        self.rejected.connect(self._cancel)
        jobs.changed.connect(self._enable)
        jobs.finished.connect(self._show)
        self._enable()

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "CK's Headers", self.folder.text()):
            self.folder.setText(folder)

    def _toolchain(self) -> Toolchain:
        fields = {
            "ck_include": self.folder,
            "compiler": self.compiler,
            "hip_include": self.hip_include,
        }
        given = {name: field.text().strip() for name, field in fields.items()}
        self._preferences.change(**given)
        path = self._workspace.snapshot.tab.path
        self.report.setPlainText("Compiling…")
        return Toolchain(
            **{name: text or None for name, text in given.items()},
            includes=(str(path.parent),) if path else (),
        )

    def _check(self) -> None:
        if layout := self._workspace.snapshot.resolution.layout:
            toolchain = self._toolchain()
            self._jobs.submit(GpuTask.CK, lambda worker, _: worker.judge(layout, toolchain))

    def _evaluate(self) -> None:
        if expression := self.expression.text().strip():
            document, toolchain = self._workspace.snapshot.document, self._toolchain()
            source, target = document.source, document.settings.target
            self._jobs.submit(
                GpuTask.CK, lambda worker, _: worker.evaluate(source, expression, toolchain, target)
            )

    def _cancel(self) -> None:
        if self._jobs.running is GpuTask.CK:
            self._jobs.cancel()

    def _enable(self) -> None:
        is_idle = self._jobs.running is None
        self.check.setEnabled(is_idle and self._workspace.has_layout())
        self.evaluate.setEnabled(is_idle)

    def _show(self, task: GpuTask, result: object) -> None:
        if isinstance(result, JudgeReport):
            rows = (
                f"{title:<10}{text}".replace("\n", "\n" + " " * 10)
                for title, text in describe.ck_rows(result)
            )
            listing = result.kernel.listing if result.kernel else ""
            head = describe.ck_verdict(result), describe.ck_origin(result)
            self.report.setPlainText("\n".join([*head, *rows, "", listing]))
        elif isinstance(result, Evaluation):
            self.report.setPlainText(result.error or result.text or "")
            self._use(result)
        elif task is GpuTask.CK:
            self.report.setPlainText(sentence(str(result)))

    def _use(self, result: Evaluation) -> None:
        workspace, name = self._workspace, normal_name(result.expression)
        parameters = workspace.snapshot.resolution.parameters
        asked = [each for each in parameters if normal_name(each.name) == name]
        if result.text and result.encoding:
            settings = workspace.snapshot.document.settings.without_tensor()
            self.evaluated.emit(Document(result.text, settings=settings))
        elif result.text and asked:
            workspace.set_parameter(asked[0].key or asked[0].name, result.text.strip())
