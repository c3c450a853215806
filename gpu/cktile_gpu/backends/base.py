"""The interface of a back end. Addresses and kernel arguments are plain 64-bit integers."""

import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from itertools import pairwise
from typing import Any, Protocol, TypeVar, runtime_checkable

from numpy.typing import NDArray

from cktile_engine.findings import InputError
from cktile_engine.wording import size
from cktile_gpu.errors import GpuError
from cktile_gpu.messages import Device

T = TypeVar("T")


class Launch(Protocol):
    def __call__(
        self, kernel: str, blocks: int, threads: int, arguments: Sequence[int], lds_bytes: int = 0
    ) -> None: ...


class Backend(Protocol):
    device: Device

    def load(self, source: str) -> AbstractContextManager[Launch]: ...

    def allocate(self, n_bytes: int) -> AbstractContextManager[int]:
        """The address is aligned to at least 16 bytes."""

    def upload(self, address: int, data: NDArray[Any]) -> None: ...

    def download(self, data: NDArray[Any], address: int) -> None:
        """Waits for the kernels that were launched before."""


@runtime_checkable
class Card(Backend, Protocol):
    """A back end on a GPU, which can also time kernels."""

    def free_bytes(self) -> int: ...

    def copy(self, target: int, source: int, n_bytes: int) -> None:
        """The driver's own device-to-device copy, queued like a kernel."""

    def event(self) -> AbstractContextManager[object]: ...

    def record(self, event: object) -> None: ...

    def milliseconds(self, start: object, stop: object) -> float:
        """Waits for `stop`."""


@contextmanager
def owned(handle: T, release: Callable[[T], object]) -> Iterator[T]:
    try:
        yield handle
    except BaseException:
        # After a fault every driver call fails, and the first failure is the one to report.
        with suppress(GpuError):
            release(handle)
        raise
    release(handle)


@contextmanager
def holding(backend: Backend, data: NDArray[Any]) -> Iterator[int]:
    """Copies `data` to the device, and yields its address there."""
    with backend.allocate(data.nbytes) as address:
        backend.upload(address, data)
        yield address


def run_compiler(command: Sequence[str], text: str = "") -> subprocess.CompletedProcess[str]:
    """Runs a compiler on `text`. It must not inherit standard input, which carries the jobs."""
    return subprocess.run(command, input=text, capture_output=True, text=True, errors="replace")


def require_block(device: Device, threads: int, lds_bytes: int) -> None:
    if threads > device.max_threads:
        raise InputError(
            f"the kernel needs {threads} threads, but {device.name} allows {device.max_threads}"
        )
    if lds_bytes > device.max_lds_bytes:
        raise InputError(
            f"the kernel needs {size(lds_bytes)} of LDS, "
            f"but {device.name} gives a block {size(device.max_lds_bytes)}"
        )


def time_on_device(
    card: Card, work: Callable[[], None], warm_ups: int, repeats: int
) -> list[float]:
    """Seconds per run. The runs are queued back to back, so the host's pace plays no part."""
    with ExitStack() as stack:
        events = [stack.enter_context(card.event()) for _ in range(repeats + 1)]
        for _ in range(warm_ups):
            work()
        card.record(events[0])
        for event in events[1:]:
            work()
            card.record(event)
        return [card.milliseconds(start, stop) / 1e3 for start, stop in pairwise(events)]
