"""Work that takes a while, on a thread of its own, with progress and a way to stop it."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from PySide6.QtCore import QObject, Signal

from cktile_engine.findings import InputError


class Background(QObject):
    """Each run has a number, so that what a stopped one still yields is dropped."""

    yielded = Signal(object)
    ended = Signal(str)  # why it was refused, if it was
    _sent = Signal(int, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1)
        self._run = 0
        self.is_running = self._is_closed = False
        self._sent.connect(self._receive)

    def start(self, work: Callable[["Report"], Iterable[object]]) -> None:
        """`work` may pass things on through its argument too, which says whether to go on."""
        if self._is_closed:  # its dialog still hears of changes until it is deleted
            return
        self._run, self.is_running = self._run + 1, True
        run = self._run

        def report(item: object) -> bool:
            if run == self._run:
                self._sent.emit(run, item)
            return run == self._run

        def go() -> None:
            try:
                if all(map(report, work(report))):
                    report(_End(""))
            except InputError as refusal:
                report(_End(str(refusal)))
            except MemoryError:
                report(_End("there is not enough memory for that"))
            except Exception as fault:  # or the dialog would stay busy for ever
                report(_End(f"a fault in cktile-viz stopped this: {fault!r}"))

        self._thread.submit(go)

    def stop(self) -> None:
        self._run += 1
        if self.is_running:
            self.is_running = False
            self.ended.emit("stopped")

    def close(self) -> None:
        self._is_closed = True
        self.stop()
        self._thread.shutdown(cancel_futures=True)

    def _receive(self, run: int, item: object) -> None:
        if run != self._run:
            return
        if isinstance(item, _End):
            self.is_running = False
            self.ended.emit(str(item))
        else:
            self.yielded.emit(item)


Report = Callable[[object], bool]


class _End(str):
    pass
