"""Jobs on the open layout. Their reports go into the document that they were started from."""

from collections.abc import Sequence
from contextlib import suppress

from PySide6.QtCore import QObject, Signal

from cktile_engine.analysis.sweep_axes import SweepAxis
from cktile_engine.document import resolve
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.wording import count, size
from cktile_gpu import BenchReport, Case, Kernel, Op, VerifyReport
from cktile_gpu.refusals import require_measurable
from cktile_viz import runs
from cktile_viz.describe import outline
from cktile_viz.qt.state.gpu_runner import GpuRunner, GpuTask, Outcome
from cktile_viz.qt.state.partner import Partner
from cktile_viz.qt.state.tab import Tab
from cktile_viz.qt.state.workspace import Workspace

_MOST_CASES = 64


class GpuJobs(QObject):
    started = Signal()
    report_wanted = Signal()
    said = Signal(str)

    def __init__(self, workspace: Workspace, partner: Partner, runner: GpuRunner) -> None:
        super().__init__(workspace)
        self._workspace, self._partner, self.runner = workspace, partner, runner
        self._asked_by: Tab | None = None
        self.failure: Exception | None = None
        self.left_out: list[str] = []  # the cases of the last sweep that were not measured, and why
        runner.finished.connect(self._keep)

    def can_run(self) -> bool:
        return self._workspace.has_layout() and self.runner.running is None

    def can_measure(self) -> bool:
        return self.can_run() and self.runner.why_no_measure is None

    def case(self) -> Case | None:
        """With the other layout as its LDS reader, if that fits."""
        if (layout := self._workspace.resolution.layout) is None:
            return None
        with suppress(InputError):
            return Case(layout, self._partner.reader(), _name_of(layout))
        return Case(layout, None, _name_of(layout))

    def verify(self, ops: Sequence[Op] = ()) -> None:
        if case := self._begin():
            self.runner.submit(
                GpuTask.VERIFY, lambda worker, backend: worker.verify(case, backend, ops)
            )

    def measure(self, axes: Sequence[SweepAxis] = ()) -> None:
        self.left_out = []
        swept = self._swept(axes) if axes else []
        if case := self._begin():
            self.runner.submit(
                GpuTask.MEASURE, lambda worker, backend: worker.bench(swept or [case], backend)
            )

    def compile(self, kernel: Kernel, arch: str) -> None:
        if case := self._begin():
            self.runner.submit(
                GpuTask.COMPILE, lambda worker, _: worker.compile(case, kernel, arch)
            )

    def add(self, report: VerifyReport | BenchReport, tab: Tab | None = None) -> None:
        tab = tab or self._workspace.tab
        self._workspace.keep_runs(tab, runs.with_report(tab.document.runs, report))

    def _begin(self) -> Case | None:
        self._workspace.settle()
        if not self.can_run():
            return None
        self._asked_by, self.failure = self._workspace.tab, None
        self.started.emit()
        return self.case()

    def _swept(self, axes: Sequence[SweepAxis]) -> list[Case]:
        from cktile_engine.analysis.sweep import Sweep  # the start does not wait for it

        sweep, cases, obstacles = Sweep(self._workspace.document, axes), [], self.left_out
        reader = present.reader if (present := self.case()) else None
        if len(sweep) > _MOST_CASES:
            raise InputError(
                f"{len(sweep)} cases are over the limit of {_MOST_CASES} for measuring"
            )
        for row in sweep:
            name = ", ".join(f"{axis}={value}" for axis, value in row.values.items())
            try:
                if row.fails() or (layout := resolve(row.document).layout) is None:
                    raise InputError(row.findings[0].message)
                require_measurable(layout)
                cases.append(Case(layout, reader, name))
            except InputError as refusal:
                obstacles.append(f"{name}: {refusal}")
        if not cases:
            raise InputError("\n".join(["no case can be measured:", *obstacles]))
        if obstacles:
            self.said.emit(f"Left out {count(len(obstacles), 'case')}, such as {obstacles[0]}")
        return cases

    def _keep(self, outcome: Outcome) -> None:
        if outcome.task in (GpuTask.VERIFY, GpuTask.MEASURE):
            if isinstance(outcome.result, VerifyReport | BenchReport):
                self.add(outcome.result, self._asked_by)
            elif isinstance(outcome.result, Exception):
                self.failure = outcome.result


def _name_of(layout: Layout) -> str:
    """Runs of one document differ in their dims or their buffer, so those tell them apart."""
    short = (
        outline(layout.encoding)
        .replace(" register", "r")
        .replace(" lane", "l")
        .replace(" wave", "w")
    )
    name = f"{short} {layout.dtype.name}"
    if layout.lds or layout.settings.lds_strides:
        places = Case(layout).lds_write.descriptor.element_space_size
        return f"{name}, LDS {size(places * layout.dtype.size)}"
    return name
