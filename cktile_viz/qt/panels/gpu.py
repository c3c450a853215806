"""The GPU dock: which device is in use, and in short what Verify and Measure found."""

from PySide6.QtWidgets import (
    QHBoxLayout,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from cktile_engine.findings import InputError, Severity
from cktile_engine.wording import sentence
from cktile_gpu import BenchReport, VerifyReport
from cktile_gpu.messages import Device
from cktile_gpu.remote import ssh_hosts
from cktile_gpu.reports import BackendName
from cktile_viz import describe, runs
from cktile_viz.qt.state.gpu_jobs import GpuJobs, GpuTask
from cktile_viz.qt.state.preferences import Preferences
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import (
    NARROW,
    NO_MARGINS,
    Panel,
    TextPane,
    button,
    drop_down,
    pack,
    rich_label,
)
from cktile_viz.qt.widgets.markup import coloured, signed

_HERE = "this machine"
_STEPS = 100
_MOST_EXAMPLES = 3


class JobState(QWidget):
    """The device, or while a job runs its progress and Cancel."""

    def __init__(self, jobs: GpuJobs, *, tells_failures: bool = True) -> None:
        super().__init__()
        self._jobs, self._tells_failures = jobs, tells_failures
        self.device, self.cancel = rich_label(), button("Cancel", jobs.cancel)
        self.progress = QProgressBar(textVisible=False, maximum=_STEPS)
        self.progress.setFixedSize(60, 8)
        parts = self.device, self.progress, self.cancel
        pack(QHBoxLayout(self), *parts, grows=self.device, margins=NO_MARGINS)
        jobs.changed.connect(self._refresh)
        jobs.progressed.connect(self._advance)
        self._refresh()

    def _refresh(self) -> None:
        jobs = self._jobs
        self.progress.setValue(0)
        for widget in (self.progress, self.cancel):
            widget.setVisible(jobs.running is not None)
        if jobs.running:
            self.device.setText(coloured(jobs.running.value))
        elif self._tells_failures and self._jobs.failure:
            self.device.setText(failure_text(self._jobs.failure))
        elif isinstance(jobs.device, Device):
            self.device.setText(coloured(f"{jobs.device.backend}: {jobs.device.name}"))
        else:
            self.device.setText("not available" if jobs.device else GpuTask.PROBE.value)

    def _advance(self, fraction: float, words: str) -> None:
        self.progress.setValue(round(fraction * _STEPS))
        self.device.setText(coloured(f"{words}…"))


class GpuPanel(Panel):
    def __init__(self, workspace: Workspace, jobs: GpuJobs, preferences: Preferences) -> None:
        super().__init__("GPU", workspace, scrolls=False)
        self._jobs, self._preferences = jobs, preferences
        self._host = ""
        tip = "The back end: hip for AMD, cuda for NVIDIA, host for the CPU"
        self.backend = drop_down(BackendName, tip)
        tip = "Where jobs run: here, or on a server that ssh reaches without a prompt"
        self.host = drop_down([_HERE], tip, NARROW)
        self.host.setEditable(True)
        self.command = QLineEdit(placeholderText="cktile-worker")
        self.command.hide()
        self.command.setAccessibleName("Remote command")
        self.command.setToolTip(
            "What starts the worker on this server, such as docker exec -i NAME cktile-worker"
        )
        self.lab = QPushButton("Lab…")
        self.lab.setToolTip(
            "Predicted and observed placement, the bandwidth chart, and the ISA (F8)"
        )
        self.state, self.results = JobState(jobs, tells_failures=False), TextPane()
        top = pack(QHBoxLayout(), self.backend, self.host, self.lab, grows=self.host)
        controls = pack(
            QVBoxLayout(), top, self.command, self.state, margins=(11, 0, 10, 4), spacing=5
        )
        pack(self.body, controls, self.results, grows=self.results)
        self.backend.textActivated.connect(jobs.use)
        self.host.textActivated.connect(self.use_host)
        self.command.editingFinished.connect(self._use_command)
        jobs.started.connect(self.reveal)
        jobs.finished.connect(self._scroll_to_top)
        jobs.changed.connect(self.redraw)

    def connect_to_the_device(self) -> None:
        """Connects to the host that was last used."""
        host = self._preferences.read().host
        self.host.addItems([name for name in dict.fromkeys([host, *ssh_hosts()]) if name])
        self.host.setCurrentText(host or _HERE)
        if host:
            self.use_host(host)
        else:
            self._jobs.probe()

    def use_host(self, name: str) -> None:
        host = "" if name.strip() == _HERE else name.strip()
        self._jobs.failure = None
        command = self._preferences.read().remote_commands.get(host, "")
        try:
            self._jobs.use_host(host, command)
        except InputError as refusal:
            self._jobs.failure = refusal
            self.host.setCurrentText(self._host or _HERE)
            self.redraw()
            return
        self.command.setText(command)
        self.command.setVisible(bool(host))
        if host != self._host:
            self._host = host
            self._preferences.change(host=host)

    def _use_command(self) -> None:
        commands, command = self._preferences.read().remote_commands, self.command.text().strip()
        if self._host and command != commands.get(self._host, ""):
            self._preferences.change(remote_commands=commands | {self._host: command})
            self.use_host(self._host)

    def _scroll_to_top(self) -> None:
        self.results.verticalScrollBar().setValue(0)

    def draw(self, snapshot: Snapshot) -> None:
        jobs, kept = self._jobs, snapshot.document.runs
        failure = jobs.failure or (jobs.device if isinstance(jobs.device, Exception) else None)
        parts = [failure_text(failure)] if failure else []
        if verified := runs.last_verify(kept):
            is_stale = not snapshot.is_verified_by(verified)
            parts.append(placement_text(verified, is_stale=is_stale))
        parts += (bandwidth_text(report, snapshot) for _, report in runs.benches(kept)[:1])
        if not parts and not jobs.running:
            what = "the whole path" if snapshot.data_path else "this layout"
            parts.append(aside(f"Verify runs {what} as a kernel and checks every register."))
        if jobs.why_no_measure:
            parts.append(aside(jobs.why_no_measure))
        self.results.setText("".join(parts))


def placement_text(report: VerifyReport, *, is_stale: bool = False) -> str:
    colours = theme.active
    sign, colour = ("✓", colours.good) if report.passed else ("✕", colours.bad)
    if report.passed and not report.is_complete:
        sign, colour = "▲", colours.severities[Severity.WARNING]
    faults = [f"{link.stage}: {fault}." for link in report.links for fault in link.faults]
    details = [f"on {report.device}", *faults[:_MOST_EXAMPLES], *report.notes]
    details += [f"{each.op}: {each.message}" for each in report.examples[:_MOST_EXAMPLES]]
    headline = coloured(describe.verdict(report), colours.faint if is_stale else colours.text)
    rest = coloured("\n".join(details[: 1 if is_stale else None]), colours.muted)
    mark = coloured(sign, colours.faint if is_stale else colour)
    return signed(mark, f"{headline}<br>{rest}") + stale_note(is_stale)


def bandwidth_text(report: BenchReport, snapshot: Snapshot) -> str:
    own = next((each for each in report.results if snapshot.is_run_by(each.layout)), None)
    result, colours = own or report.results[0], theme.active
    longest = max(result.gb_per_s, report.copy_gb_per_s)
    ours = f"{result.gb_per_s:.0f} GB/s, {result.fraction_of_copy:.0%} of the copy"
    name = "This layout" if own and not own.layout.stages else result.name
    ink = colours.accent if own else colours.faint
    bars = [
        (f"{name}: {ours}", result.gb_per_s, ink),
        (f"Device copy: {report.copy_gb_per_s:.0f} GB/s", report.copy_gb_per_s, colours.faint),
    ]
    html = "".join(
        f'<p style="margin:4px 0 2px 0">{coloured(text)}</p>'
        f'<table cellspacing="0" width="{round(99 * speed / longest) + 1}%" bgcolor="{colour}">'
        '<tr><td style="font-size:7px">&nbsp;</td></tr></table>'
        for text, speed, colour in bars
    )
    method = f"Median of {result.repeats} on {report.device}, spread {result.spread:.1%}."
    return html + aside("\n".join([method, *result.notes])) + stale_note(own is None)


def stale_note(is_stale: bool) -> str:
    return aside("Stale: this is not the layout that is open now.") if is_stale else ""


def aside(text: str) -> str:
    return f'<p style="margin:2px 0 4px 0">{coloured(text, theme.active.muted)}</p>'


def failure_text(failure: Exception) -> str:
    return signed(coloured("✕", theme.active.bad), coloured(sentence(str(failure)[:600])))
