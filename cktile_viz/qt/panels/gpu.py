"""The GPU dock: which device is in use, and what Verify and Measure found."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton

from cktile_engine.layout import Layout
from cktile_engine.wording import sentence
from cktile_gpu.messages import BackendName, BenchReport, Device, VerifyReport
from cktile_viz import describe
from cktile_viz.qt import theme
from cktile_viz.qt.drafts import Draft
from cktile_viz.qt.gpu_runner import GpuRunner, Outcome, Task
from cktile_viz.qt.panels.widgets import Panel, coloured, rich_label, signed
from cktile_viz.qt.workspace import Workspace

_MOST_EXAMPLES = 3


class GpuPanel(Panel):
    def __init__(self, workspace: Workspace, runner: GpuRunner) -> None:
        super().__init__("GPU")
        self._workspace, self._runner = workspace, runner
        self._outcomes: WeakKeyDictionary[Draft, dict[Task, Outcome]] = WeakKeyDictionary()
        self._asked_for: dict[Task, Outcome] = {}
        self.backend = QComboBox()
        self.backend.addItems(list(BackendName))
        self.backend.setToolTip("The back end: hip for AMD, cuda for NVIDIA, host for the CPU")
        self.device = rich_label()
        self.cancel = QPushButton("Cancel")
        self.results = rich_label()
        top = QHBoxLayout()
        top.addWidget(self.backend)
        top.addWidget(self.device, 1)
        top.addWidget(self.cancel)
        self.body.addLayout(top)
        self.body.addWidget(self.results)
        self.backend.textActivated.connect(self._use)
        self.cancel.clicked.connect(runner.cancel)
        runner.changed.connect(self.refresh)
        runner.finished.connect(self._keep)
        workspace.changed.connect(self.refresh)

    def verify(self) -> None:
        self._start(Task.VERIFY, self._runner.verify)

    def measure(self) -> None:
        self._start(Task.MEASURE, self._runner.measure)

    def refresh(self) -> None:
        runner = self._runner
        self.cancel.setVisible(runner.running is not None)
        if runner.running:
            self.device.setText(coloured(runner.running.value))
        elif isinstance(runner.device, Device):
            self.device.setText(coloured(f"{runner.device.backend}: {runner.device.name}"))
        else:
            text = "not available" if runner.device else Task.PROBE.value
            self.device.setText(coloured(text, theme.active.muted))
        outcomes = self._outcomes.get(self._workspace.draft, {})
        parts = [self._outcome(outcomes[task]) for task in Task if task in outcomes]
        if isinstance(runner.device, Exception):
            parts = [_failure(runner.device)]
        elif not parts and not runner.running:
            parts.append(_aside("Verify runs this layout as a kernel and checks every register."))
        if runner.why_no_measure:
            parts.append(_aside(runner.why_no_measure))
        self.results.setText("".join(parts))

    def _start(self, task: Task, run: Callable[[Layout], None]) -> None:
        """The answer belongs to this draft, whichever is on show when it comes."""
        if layout := self._workspace.resolution.layout:
            self._asked_for = self._outcomes.setdefault(self._workspace.draft, {})
            self._asked_for.pop(task, None)
            self.reveal()
            run(layout)

    def _keep(self, outcome: Outcome) -> None:
        if outcome.task in (Task.VERIFY, Task.MEASURE):
            self._asked_for[outcome.task] = outcome

    def _use(self, name: str) -> None:
        self._runner.use(BackendName(name))

    def _outcome(self, outcome: Outcome) -> str:
        result = outcome.result
        is_stale = outcome.layout != self._workspace.resolution.layout
        if isinstance(result, Exception):
            return "" if is_stale else _failure(result)
        stale = _aside("Stale: the layout has changed since.") if is_stale else ""
        if isinstance(result, VerifyReport):
            return _placement(result, is_stale) + stale
        assert isinstance(result, BenchReport)
        return _bandwidth(result, is_stale) + stale


def _aside(text: str) -> str:
    return f'<p style="margin:2px 0 4px 0">{coloured(text, theme.active.muted)}</p>'


def _failure(failure: Exception) -> str:
    return signed(coloured("✕", theme.active.bad), coloured(sentence(str(failure)[:600])))


def _placement(report: VerifyReport, is_stale: bool) -> str:
    sign, colour = ("✓", theme.active.good) if report.passed else ("✕", theme.active.bad)
    details = [f"on {report.device}", *report.notes]
    details += [f"{each.op}: {each.message}" for each in report.examples[:_MOST_EXAMPLES]]
    headline = coloured(
        describe.verdict(report), theme.active.faint if is_stale else theme.active.text
    )
    rest = coloured("\n".join(details[: 1 if is_stale else None]), theme.active.muted)
    return signed(
        coloured(sign, theme.active.faint if is_stale else colour), f"{headline}<br>{rest}"
    )


def _bandwidth(report: BenchReport, is_stale: bool) -> str:
    (result,) = report.results
    longest = max(result.gb_per_s, report.copy_gb_per_s)
    ours = f"This layout: {result.gb_per_s:.0f} GB/s, {result.fraction_of_copy:.0%} of the copy"
    bars = [
        (ours, result.gb_per_s, theme.active.faint if is_stale else theme.active.accent),
        (f"Device copy: {report.copy_gb_per_s:.0f} GB/s", report.copy_gb_per_s, theme.active.faint),
    ]
    html = "".join(
        f'<p style="margin:4px 0 2px 0">{coloured(text)}</p>'
        f'<table cellspacing="0" width="{round(99 * speed / longest) + 1}%" bgcolor="{colour}">'
        '<tr><td style="font-size:7px">&nbsp;</td></tr></table>'
        for text, speed, colour in bars
    )
    method = f"Median of {report.repeats} on {report.device}, spread {result.spread:.1%}."
    return html + _aside("\n".join([method, *result.notes]))
