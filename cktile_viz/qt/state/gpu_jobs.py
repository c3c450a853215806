"""GPU jobs, here or on a remote card. A report goes into the tab that its job was started from."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from cktile_engine.document import PathResolution, Resolution, resolve, resolve_path
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.wording import count, size
from cktile_gpu import BenchReport, Case, Kernel, Op, VerifyReport, Worker
from cktile_gpu.messages import Device
from cktile_gpu.refusals import require_measurable
from cktile_gpu.reports import BackendName
from cktile_viz import runs
from cktile_viz.describe import outline
from cktile_viz.qt.state.runner import Report, Runner
from cktile_viz.qt.state.tab import Tab
from cktile_viz.qt.state.workspace import Workspace

if TYPE_CHECKING:
    from cktile_engine.search.sweep import SweepAxis

_MOST_CASES = 64


class GpuTask(Enum):
    PROBE = "Looking for a GPU…"
    VERIFY = "Verifying…"
    MEASURE = "Measuring…"
    COMPILE = "Compiling…"
    RANK = "Measuring the suggestions…"
    CK = "Compiling against CK…"
    CAPTURE = "Capturing the kernel…"


class GpuJobs(QObject):
    changed = Signal()
    started = Signal()  # a job on the open layout
    progressed = Signal(float, str)
    heard = Signal(object)  # whatever else a job reports on its way
    finished = Signal(object, object)  # the task, and its report or the exception in its place

    def __init__(self, workspace: Workspace, worker: Worker | None) -> None:
        super().__init__(workspace)
        self._workspace, self._worker = workspace, worker or Worker()
        self._backend = BackendName.AUTO
        self._pending: list[tuple[GpuTask, Tab]] = []  # in the order in which they will end
        self.device: Device | Exception | None = None
        self.failure: Exception | None = None
        self.left_out: list[str] = []  # the cases of the last sweep that were not measured, and why
        self._runner = Runner(self)
        self._runner.reported.connect(self._relay)
        self._runner.finished.connect(self._finish)

    @property
    def running(self) -> GpuTask | None:
        """The job that the user asked for, if one is under way."""
        return next((task for task, _ in self._pending if task is not GpuTask.PROBE), None)

    @property
    def why_no_measure(self) -> str | None:
        if isinstance(self.device, Device) and self.device.backend is BackendName.HOST:
            return "Measure needs a GPU: name a server above, or see cktile-viz doctor."
        return None

    def can_run(self) -> bool:
        return self._workspace.has_layout() and self.running is None

    def can_measure(self) -> bool:
        return self.can_run() and self.why_no_measure is None

    def use(self, backend: str) -> None:
        self._backend = BackendName(backend)
        self.probe()

    def use_host(self, host: str, command: str = "") -> None:
        """An empty host means this machine."""
        worker = Worker.remote(host, command or None) if host else Worker()
        self._abandon()
        self._runner.clean_up(self._worker.close)
        self._worker = worker
        self.probe()

    def probe(self) -> None:
        self.device = None
        self.submit(GpuTask.PROBE, Worker.probe)

    def submit(self, task: GpuTask, job: Callable[[Worker, BackendName], object]) -> None:
        backend = self._backend
        self.submit_reporting(task, lambda worker, _: job(worker, backend))

    def submit_reporting(self, task: GpuTask, job: Callable[[Worker, Report], object]) -> None:
        worker = self._worker

        def run(report: Report) -> object:
            worker.on_progress = lambda *progress: report(progress)
            return job(worker, report)

        self._pending.append((task, self._workspace.tab))
        self._runner.start(run)
        self.changed.emit()

    def cancel(self) -> None:
        was_probing = any(task is GpuTask.PROBE for task, _ in self._pending)
        self._abandon()
        self.changed.emit()
        if was_probing:
            self.probe()

    def shut_down(self) -> None:
        self._abandon()
        self._worker.close()
        self._runner.close()
        self._worker.close()  # a job that was just starting may have connected again

    def case(self, *, whole: bool = False) -> Case | None:
        """Of the layout or the stage on show. `whole` takes in every stage of a data path."""
        snapshot = self._workspace.snapshot
        if snapshot.resolution.layout is None:
            return None
        case = _case_of(snapshot.data_path or snapshot.resolution)
        return replace(case, path=snapshot.data_path.path) if whole and snapshot.data_path else case

    def verify(self, ops: Sequence[Op] = ()) -> None:
        if case := self._begin(whole=True):
            self.submit(GpuTask.VERIFY, lambda worker, backend: worker.verify(case, backend, ops))

    def measure(self, axes: Sequence[SweepAxis] = ()) -> None:
        self.left_out = []
        cases = self._swept(axes) if axes else []
        if case := self._begin():
            cases = cases or [case]
            self.submit(GpuTask.MEASURE, lambda worker, backend: worker.bench(cases, backend))

    def compile(self, kernel: Kernel, arch: str) -> None:
        if case := self._begin(whole=kernel is Kernel.PATH):
            self.submit(GpuTask.COMPILE, lambda worker, _: worker.compile(case, kernel, arch))

    def add(self, report: VerifyReport | BenchReport, tab: Tab | None = None) -> None:
        tab = tab or self._workspace.tab
        self._workspace.keep_runs(tab, runs.with_report(tab.document.runs, report))

    def _begin(self, *, whole: bool = False) -> Case | None:
        self._workspace.settle()
        if not self.can_run():
            return None
        self.failure = None
        self.started.emit()
        return self.case(whole=whole)

    def _swept(self, axes: Sequence[SweepAxis]) -> list[Case]:
        from cktile_engine.search.sweep import Sweep  # the start does not wait for it

        document, cases, obstacles = self._workspace.snapshot.whole_document, [], self.left_out
        sweep = Sweep(document, axes)
        if len(sweep) > _MOST_CASES:
            raise InputError(
                f"{len(sweep)} cases are over the limit of {_MOST_CASES} for measuring"
            )
        for row in sweep:
            name = ", ".join(f"{axis}={value}" for axis, value in row.values.items())
            try:
                if row.fails():
                    raise InputError(row.findings[0].message)
                case = _case_of((resolve_path if document.stages else resolve)(row.document))
                require_measurable(case)
                cases.append(replace(case, name=name))
            except InputError as refusal:
                obstacles.append(f"{name}: {refusal}")
        if not cases:
            raise InputError("\n".join(["no case can be measured:", *obstacles]))
        if obstacles:
            left_out = count(len(obstacles), "case")
            self._workspace.said.emit(f"Left out {left_out}, such as {obstacles[0]}")
        return cases

    def _abandon(self) -> None:
        self._runner.stop()
        self._pending.clear()
        self._worker.cancel()

    def _relay(self, news: object) -> None:
        if isinstance(news, tuple):
            self.progressed.emit(*news)
        else:
            self.heard.emit(news)

    def _finish(self, result: object) -> None:
        task, tab = self._pending.pop(0)
        if task is GpuTask.PROBE and isinstance(result, Device | Exception):
            self.device = result
        elif isinstance(self.device, Exception) and not isinstance(result, Exception):
            self.probe()  # whatever was wrong has been put right
        if task in (GpuTask.VERIFY, GpuTask.MEASURE):
            if isinstance(result, VerifyReport | BenchReport):
                self.add(result, tab)
            elif isinstance(result, Exception):
                self.failure = result
        self.finished.emit(task, result)
        self.changed.emit()


def _case_of(found: Resolution | PathResolution) -> Case:
    if isinstance(found, PathResolution):
        stage = found.document.spec().name
        case = Case.of_stage(found.path, stage)
        return replace(case, name=f"{stage}, {_name_of(case.layout)}")
    if found.layout is None:
        raise InputError("there is no layout")
    return Case(found.layout, name=_name_of(found.layout))


def _name_of(layout: Layout) -> str:
    """Runs of one document differ in their dims or their buffer, so those tell them apart."""
    short = re.sub(" (register|lane|wave)", lambda role: role[1][0], outline(layout.encoding))
    name = f"{short} {layout.dtype.name}"
    if (layout.lds or layout.settings.lds_strides) and not layout.lds_problem:
        return f"{name}, LDS {size(layout.lds_buffer.n_bytes)}"
    return name
