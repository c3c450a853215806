"""Running GPU jobs off the window's thread, here or on a remote card."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from functools import partial

from PySide6.QtCore import QObject, Signal

from cktile_engine.findings import InputError
from cktile_gpu import GpuError, Worker
from cktile_gpu.messages import Device
from cktile_gpu.reports import BackendName


class GpuTask(Enum):
    PROBE = "Looking for a GPU…"
    VERIFY = "Verifying…"
    MEASURE = "Measuring…"
    COMPILE = "Compiling…"
    RANK = "Measuring the suggestions…"
    CK = "Compiling against CK…"


@dataclass(frozen=True)
class Outcome:
    task: GpuTask
    result: object  # a report, or the exception that took its place


class GpuRunner(QObject):
    """Every job has a number, so that the answer to a cancelled one is dropped."""

    changed = Signal()
    progressed = Signal(float, str)
    finished = Signal(object)  # an Outcome
    _answered = Signal(int, object)
    _reported = Signal(int, float, str)

    def __init__(self, worker: Worker | None = None, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._worker = worker or Worker()
        self._thread = ThreadPoolExecutor(1)
        self._generation = 0
        self._pending: list[GpuTask] = []
        self.backend = BackendName.AUTO
        self.device: Device | Exception | None = None
        self._answered.connect(self._receive)
        self._reported.connect(self._relay)

    @property
    def running(self) -> GpuTask | None:
        """The job that the user asked for, if one is under way."""
        return next((task for task in self._pending if task is not GpuTask.PROBE), None)

    @property
    def why_no_measure(self) -> str | None:
        if isinstance(self.device, Device) and self.device.backend is BackendName.HOST:
            return "Measure needs a GPU: name a server above, or see cktile-viz doctor."
        return None

    def use(self, backend: BackendName) -> None:
        self.backend = backend
        self.probe()

    def use_host(self, host: str) -> None:
        """No host is this machine."""
        worker = Worker.remote(host) if host else Worker()
        self._abandon()
        self._thread.submit(self._worker.close)
        self._worker = worker
        self.probe()

    def probe(self) -> None:
        self.device = None
        self.submit(GpuTask.PROBE, Worker.probe)

    def submit(self, task: GpuTask, job: Callable[[Worker, BackendName], object]) -> None:
        generation, worker, backend = self._generation, self._worker, self.backend

        def run() -> None:
            if generation != self._generation:
                return
            worker.on_progress = partial(self._reported.emit, generation)
            try:
                result = job(worker, backend)
            except (GpuError, InputError, OSError) as failure:
                result = failure
            except Exception as fault:  # or the panel would stay busy for ever
                result = GpuError(f"a fault in cktile-viz stopped this: {fault!r}")
            self._answered.emit(generation, Outcome(task, result))

        self._pending.append(task)
        self._thread.submit(run)
        self.changed.emit()

    def cancel(self) -> None:
        was_probing = GpuTask.PROBE in self._pending
        self._abandon()
        self.changed.emit()
        if was_probing:
            self.probe()

    def shut_down(self) -> None:
        self._abandon()
        self._worker.close()
        self._thread.shutdown()
        self._worker.close()  # a job that was just starting may have connected again

    def _abandon(self) -> None:
        self._generation += 1
        self._pending.clear()
        self._worker.cancel()

    def _relay(self, generation: int, fraction: float, words: str) -> None:
        if generation == self._generation:
            self.progressed.emit(fraction, words)

    def _receive(self, generation: int, outcome: Outcome) -> None:
        if generation != self._generation:
            return
        self._pending.remove(outcome.task)
        if outcome.task is GpuTask.PROBE and isinstance(outcome.result, Device | Exception):
            self.device = outcome.result
        elif isinstance(self.device, Exception) and not isinstance(outcome.result, Exception):
            self.probe()  # whatever was wrong has been put right
        self.finished.emit(outcome)
        self.changed.emit()
