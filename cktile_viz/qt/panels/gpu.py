"""The GPU dock: which device is in use, and in short what Verify and Measure found."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from cktile_engine.findings import InputError
from cktile_gpu.messages import Device
from cktile_gpu.remote import ssh_hosts
from cktile_gpu.reports import BackendName
from cktile_viz import runs
from cktile_viz.qt.gpu_jobs import GpuJobs
from cktile_viz.qt.gpu_runner import Task
from cktile_viz.qt.panels.gpu_text import aside, bandwidth_text, failure_text, placement_text
from cktile_viz.qt.panels.widgets import Panel, TextPane, coloured, rich_label
from cktile_viz.qt.preferences import Preferences
from cktile_viz.qt.workspace import Workspace

_HERE = "this machine"
_STEPS = 100


class JobState(QWidget):
    """The device, or while a job runs its progress and Cancel."""

    def __init__(self, jobs: GpuJobs, *, tells_failures: bool = True) -> None:
        super().__init__()
        self._jobs, self._tells_failures = jobs, tells_failures
        self.device, self.cancel = rich_label(), QPushButton("Cancel")
        self.progress = QProgressBar(textVisible=False, maximum=_STEPS)
        self.progress.setFixedSize(60, 8)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.device, 1)
        row.addWidget(self.progress)
        row.addWidget(self.cancel)
        self.cancel.clicked.connect(jobs.runner.cancel)
        jobs.runner.changed.connect(self._refresh)
        jobs.runner.progressed.connect(self._advance)
        self._refresh()

    def _refresh(self) -> None:
        runner = self._jobs.runner
        self.progress.setValue(0)
        for widget in (self.progress, self.cancel):
            widget.setVisible(runner.running is not None)
        if runner.running:
            self.device.setText(coloured(runner.running.value))
        elif self._tells_failures and self._jobs.failure:
            self.device.setText(failure_text(self._jobs.failure))
        elif isinstance(runner.device, Device):
            self.device.setText(coloured(f"{runner.device.backend}: {runner.device.name}"))
        else:
            self.device.setText("not available" if runner.device else Task.PROBE.value)

    def _advance(self, fraction: float, words: str) -> None:
        self.progress.setValue(round(fraction * _STEPS))
        self.device.setText(coloured(f"{words}…"))


class GpuPanel(Panel):
    lab_wanted = Signal()

    def __init__(self, workspace: Workspace, jobs: GpuJobs, preferences: Preferences) -> None:
        super().__init__("GPU", scrolls=False)
        self._workspace, self._jobs, self._preferences = workspace, jobs, preferences
        self._host = ""
        self.backend, self.host = QComboBox(), QComboBox(editable=True)
        self.lab = QPushButton("Lab…")
        self.backend.addItems(list(BackendName))
        self.backend.setToolTip("The back end: hip for AMD, cuda for NVIDIA, host for the CPU")
        self.host.addItem(_HERE)
        self.host.setToolTip(
            "Where jobs run: here, or on a server that ssh reaches without a prompt"
        )
        self.host.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.lab.setToolTip(
            "Predicted and observed placement, the bandwidth chart, and the ISA (F8)"
        )
        self.state, self.results = JobState(jobs, tells_failures=False), TextPane()
        top, controls = QHBoxLayout(), QVBoxLayout()
        top.addWidget(self.backend)
        top.addWidget(self.host, 1)
        top.addWidget(self.lab)
        controls.setContentsMargins(11, 0, 10, 4)
        controls.setSpacing(5)
        controls.addLayout(top)
        controls.addWidget(self.state)
        self.body.addLayout(controls)
        self.body.addWidget(self.results, 1)
        self.backend.textActivated.connect(self._use)
        self.host.textActivated.connect(self.use_host)
        self.lab.clicked.connect(self.lab_wanted)
        jobs.started.connect(self.reveal)
        jobs.runner.finished.connect(self._scroll_to_top)
        jobs.runner.changed.connect(self._refresh)
        workspace.changed.connect(self._refresh)

    def connect_to_the_device(self) -> None:
        """On the host that was last used."""
        host = self._preferences.read().host
        self.host.addItems([name for name in dict.fromkeys([host, *ssh_hosts()]) if name])
        self.host.setCurrentText(host or _HERE)
        if host:
            self.use_host(host)
        else:
            self._jobs.runner.probe()

    def use_host(self, name: str) -> None:
        host = "" if name.strip() == _HERE else name.strip()
        self._jobs.failure = None
        try:
            self._jobs.runner.use_host(host)
        except InputError as refusal:
            self._jobs.failure = refusal
            self.host.setCurrentText(self._host or _HERE)
            self._refresh()
            return
        if host != self._host:
            self._host = host
            self._preferences.change(host=host)

    def _scroll_to_top(self) -> None:
        self.results.verticalScrollBar().setValue(0)

    def _use(self, name: str) -> None:
        self._jobs.runner.use(BackendName(name))

    def _refresh(self) -> None:
        runner, kept = self._jobs.runner, self._workspace.document.runs
        layout, failure = self._workspace.resolution.layout, self._jobs.failure
        failure = failure or (runner.device if isinstance(runner.device, Exception) else None)
        parts = [failure_text(failure)] if failure else []
        if verified := runs.last_verify(kept):
            parts.append(
                placement_text(verified, is_stale=not runs.is_about(verified.layout, layout))
            )
        parts += (bandwidth_text(report, layout) for _, report in runs.benches(kept)[:1])
        if not parts and not runner.running:
            parts.append(aside("Verify runs this layout as a kernel and checks every register."))
        if runner.why_no_measure:
            parts.append(aside(runner.why_no_measure))
        self.results.setText("".join(parts))
