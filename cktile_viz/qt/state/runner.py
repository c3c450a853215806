"""Work that must not hold up the window: reading a source, a search, or a GPU job.

Every job has a number, and what it says is passed on only while that number is still wanted. This
is decided on the window's thread, so even an answer that was already on its way is dropped.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from queue import SimpleQueue

from PySide6.QtCore import QObject, Qt, Signal

from cktile_engine.findings import InputError
from cktile_gpu.errors import GpuError

Report = Callable[[object], None]


class _Unwanted(Exception):
    """Ends a stopped job at its next report."""


class Runner(QObject):
    """Runs its jobs in turn on one thread. Each ends in `finished`, unless it is stopped."""

    reported = Signal(object)  # whatever a job passes on while it works
    finished = Signal(object)  # its answer, or else an exception whose text can be shown
    _posted = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1)
        self._numbers = count()
        self._wanted: set[int] = set()
        self._mail = SimpleQueue[tuple[int, object, bool]]()
        self._is_closed = False
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def is_running(self) -> bool:
        return bool(self._wanted)

    def start(self, job: Callable[[Report], object]) -> None:
        if not self._is_closed:  # a timer or a closed dialog may still ask
            self._wanted.add(number := next(self._numbers))
            self._thread.submit(self._run, number, job)

    def stop(self) -> None:
        self._wanted.clear()

    def clean_up(self, task: Callable[[], None]) -> None:
        """Runs after the jobs that came before it, and cannot be stopped."""
        self._thread.submit(task)

    def wait(self) -> None:
        """Blocks until every wanted job has ended and its answer has been passed on."""
        while self._wanted:
            self._pass_on(*self._mail.get())

    def close(self) -> None:
        self._is_closed = True
        self.stop()
        self._thread.shutdown()

    def _run(self, number: int, job: Callable[[Report], object]) -> None:
        if number not in self._wanted:
            return
        try:
            answer = job(partial(self._report, number))
        except (InputError, GpuError, OSError, _Unwanted) as refusal:
            answer = refusal
        except MemoryError:
            answer = MemoryError("there is not enough memory for that")
        except Exception as fault:  # or its owner would stay busy for ever
            answer = RuntimeError(f"a fault in cktile-viz stopped this: {fault!r}")
            answer.__cause__ = fault
        self._post(number, answer, is_last=True)

    def _report(self, number: int, item: object) -> None:
        if number not in self._wanted:
            raise _Unwanted
        self._post(number, item, is_last=False)

    def _post(self, number: int, item: object, *, is_last: bool) -> None:
        self._mail.put((number, item, is_last))
        self._posted.emit()

    def _deliver(self) -> None:
        if not self._mail.empty():  # `wait` may have been quicker
            self._pass_on(*self._mail.get())

    def _pass_on(self, number: int, item: object, is_last: bool) -> None:
        if number in self._wanted:
            if is_last:
                self._wanted.remove(number)
            (self.finished if is_last else self.reported).emit(item)
