"""Running GPU jobs off the window's thread."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum

from PySide6.QtCore import QObject, Signal

from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_gpu.client import Worker
from cktile_gpu.errors import GpuError
from cktile_gpu.messages import (
    BackendName,
    BenchReport,
    Device,
    Evaluation,
    JudgeReport,
    Toolchain,
    VerifyReport,
)


class Task(Enum):
    PROBE = "Looking for a GPU…"
    VERIFY = "Verifying…"
    MEASURE = "Measuring…"
    RANK = "Measuring the suggestions…"
    CK = "Compiling against CK…"


Report = VerifyReport | BenchReport | JudgeReport | Evaluation | Device


@dataclass(frozen=True)
class Outcome:
    task: Task
    layout: Layout | None
    result: Report | Exception


class GpuRunner(QObject):
    """Every job has a number, so that the answer to a cancelled one is dropped."""

    changed = Signal()
    finished = Signal(object)  # an Outcome
    _answered = Signal(int, object)

    def __init__(self, worker: Worker | None = None, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._worker = worker or Worker()
        self._thread = ThreadPoolExecutor(1)
        self._generation = 0
        self._pending: list[Task] = []
        self.backend = BackendName.AUTO
        self.device: Device | Exception | None = None
        self._answered.connect(self._receive)

    @property
    def running(self) -> Task | None:
        """The job that the user asked for, if one is under way."""
        return next((task for task in self._pending if task is not Task.PROBE), None)

    @property
    def why_no_measure(self) -> str | None:
        if isinstance(self.device, Device) and self.device.backend is BackendName.HOST:
            return "Measure needs a GPU. Run cktile-viz doctor to see how to reach one."
        return None

    def use(self, backend: BackendName) -> None:
        self.backend = backend
        self.probe()

    def probe(self) -> None:
        backend, self.device = self.backend, None
        self._submit(Task.PROBE, None, lambda: self._worker.probe(backend))

    def verify(self, layout: Layout) -> None:
        backend = self.backend
        self._submit(Task.VERIFY, layout, lambda: self._worker.verify(layout, backend))

    def measure(self, layout: Layout) -> None:
        backend = self.backend
        self._submit(Task.MEASURE, layout, lambda: self._worker.bench([layout], backend))

    def rank(self, layouts: list[Layout]) -> None:
        backend = self.backend
        self._submit(Task.RANK, None, lambda: self._worker.bench(layouts, backend))

    def judge(self, layout: Layout, toolchain: Toolchain) -> None:
        self._submit(Task.CK, layout, lambda: self._worker.judge(layout, toolchain))

    def evaluate(self, source: str, expression: str, toolchain: Toolchain, target: str) -> None:
        self._submit(
            Task.CK, None, lambda: self._worker.evaluate(source, expression, toolchain, target)
        )

    def cancel(self) -> None:
        was_probing = Task.PROBE in self._pending
        self._abandon()
        self.changed.emit()
        if was_probing:
            self.probe()

    def shut_down(self) -> None:
        self._abandon()
        self._thread.shutdown(cancel_futures=True)
        self._worker.close()

    def _abandon(self) -> None:
        self._generation += 1
        self._pending.clear()
        self._worker.cancel()

    def _submit(
        self,
        task: Task,
        layout: Layout | None,
        job: Callable[[], Report],
    ) -> None:
        generation = self._generation

        def run() -> None:
            if generation != self._generation:
                return
            try:
                outcome = Outcome(task, layout, job())
            except (GpuError, InputError, OSError) as failure:
                outcome = Outcome(task, layout, failure)
            self._answered.emit(generation, outcome)

        self._pending.append(task)
        self._thread.submit(run)
        self.changed.emit()

    def _receive(self, generation: int, outcome: Outcome) -> None:
        if generation != self._generation:
            return
        self._pending.remove(outcome.task)
        if outcome.task is Task.PROBE and isinstance(outcome.result, Device | Exception):
            self.device = outcome.result
        self.finished.emit(outcome)
        self.changed.emit()
