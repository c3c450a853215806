"""Asking for a real kernel to be compiled, and watching the compiler until its path is there."""

from pathlib import Path

from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QVBoxLayout,
    QWidget,
)

from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.wording import sentence
from cktile_viz.qt.editor.code_edit import CodePreview
from cktile_viz.qt.panels.gpu import JobState
from cktile_viz.qt.state.captures import Captures
from cktile_viz.qt.state.gpu_jobs import GpuJobs, GpuTask
from cktile_viz.qt.state.preferences import BuildSetup, Preferences
from cktile_viz.qt.widgets.controls import button, drop_down, pack, plain_label

_AS_BUILT = "as in its build, or gfx942"
_ABOUT = (
    "The compiler builds the kernel for the device, and every tile access in it becomes a stage. "
    "That takes about as long as one ordinary compile. Nothing runs, and no GPU is needed."
)
_TOOLS = {
    "ck_include": ("CK", "beside the source, $CK_ROOT, or ROCm's"),
    "compiler": ("Compiler", "hipcc, amdclang++ or the newest clang++"),
    "hip_include": ("HIP's headers", "only for a clang without ROCm"),
}


class CaptureDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        captures: Captures,
        jobs: GpuJobs,
        preferences: Preferences,
        source: str,
        target: str | None = None,
    ) -> None:
        """Giving a `target` means a recompile, whose result replaces the capture that is shown."""
        super().__init__(parent)
        self.setWindowTitle("Recompile the Kernel" if target else "Capture a Kernel")
        self.resize(760, min(560, parent.height() - 60))
        self._captures, self._jobs, self._preferences = captures, jobs, preferences
        self._is_again = target is not None
        known, setup = preferences.read(), preferences.build_of(source) or BuildSetup()
        self.source = _field(source, "a .cpp that launches a CK Tile kernel")
        self.target = drop_down([_AS_BUILT, *(name for name in TARGETS if TARGETS[name].is_amd)])
        self.target.setCurrentText(setup.target or target or _AS_BUILT)
        self.flags = _field(setup.flags, "-I DIR  -D NAME=VALUE")
        self.database = _field(setup.compile_commands, "looked for above the source, and in build/")
        self.tools = {key: _field(getattr(known, key), hint) for key, (_, hint) in _TOOLS.items()}
        self.log, self.kernels = CodePreview(is_cpp=False, wraps=True), QListWidget()
        self.log.setPlaceholderText("The compiler's command will be shown here.")
        self.kernels.hide()
        self.state = JobState(jobs, tells_failures=False)
        self.go = button("Compile", self.start)
        self._arrange(known.host)
        self.go.setDefault(True)
        self.rejected.connect(self._cancel)
        self.kernels.itemActivated.connect(self.start)
        self.state.cancel.clicked.connect(self._note_cancelled)
        jobs.changed.connect(self._enable)
        captures.commanded.connect(self.log.setPlainText)
        captures.offered.connect(self._offer)
        captures.opened.connect(self.accept)
        captures.failed.connect(self._complain)
        self._enable()

    def start(self) -> None:
        if chosen := self.kernels.currentItem():
            self._captures.choose(chosen.text())
            return
        self._preferences.change(**{key: each.text().strip() for key, each in self.tools.items()})
        target = self.target.currentText().removesuffix(_AS_BUILT)
        setup = BuildSetup(target, self.flags.text().strip(), self.database.text().strip())
        self.log.clear()
        try:
            if not (source := self.source.text().strip()):
                raise InputError("name the source to compile")
            self._captures.start(source, setup, again=self._is_again)
        except InputError as refusal:
            self._complain(refusal)

    def _arrange(self, host: str) -> None:
        where = f" It is compiled on {host}, which is the GPU panel's host." if host else ""
        about, form = plain_label(_ABOUT + where, muted=True), QFormLayout()
        about.setWordWrap(True)
        form.addRow("Source", pack(QHBoxLayout(), self.source, button("Browse…", self._browse)))
        form.addRow("Target", self.target)
        form.addRow("Flags", self.flags)
        form.addRow("compile_commands.json", self.database)
        for key, field in self.tools.items():
            form.addRow(_TOOLS[key][0], field)
        row = pack(QHBoxLayout(), None, self.go, button("Close", self.reject))
        pack(
            QVBoxLayout(self), about, form, self.log, self.kernels, self.state, row, grows=self.log
        )

    def _browse(self) -> None:
        folder, kinds = str(Path(self.source.text()).parent), "C++ (*.cpp *.cc *.hip *.cu);;All (*)"
        if name := QFileDialog.getOpenFileName(self, "The Kernel's Source", folder, kinds)[0]:
            self.source.setText(name)

    def _offer(self, names: list[str]) -> None:
        self.log.appendPlainText("\nThe file has several kernels. Choose one:")
        self.kernels.addItems(names)
        self.kernels.setCurrentRow(0)
        self.kernels.show()
        self.kernels.setFocus()
        self.go.setText("Open")
        self._enable()

    def _complain(self, why: object) -> None:
        text = str(why)
        is_place = ":" in text.partition(" ")[0]  # a file's name keeps its case
        self.log.setPlainText(f"{text if is_place else sentence(text)}\n\n{self.log.toPlainText()}")

    def _note_cancelled(self) -> None:
        self._complain("the compile was cancelled")

    def _cancel(self) -> None:
        if self._jobs.running is GpuTask.CAPTURE:
            self._jobs.cancel()

    def _enable(self) -> None:
        self.state.setVisible(self._jobs.running is not None)
        self.go.setEnabled(self._jobs.running is None or bool(self.kernels.count()))


def _field(text: str, hint: str) -> QLineEdit:
    return QLineEdit(text, placeholderText=hint)
