"""Choosing a back end. Each is imported only when asked for, since its bindings are optional."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from cktile_gpu.backends.base import Backend, Card
from cktile_gpu.errors import BackendMissing, missing_extra
from cktile_gpu.reports import BackendName

NO_HIP_PYTHON = "hip-python is not installed; it has wheels for Linux on x86-64 only"
NO_CUDA_EXTRA = missing_extra("cuda")
_CARDS = (BackendName.HIP, BackendName.CUDA)


@contextmanager
def optional_import(hint: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise BackendMissing(hint) from None


@cache
def open_backend(name: BackendName) -> Backend:
    if name is BackendName.HIP:
        with optional_import(NO_HIP_PYTHON):
            from cktile_gpu.backends.hip import HipBackend
        return HipBackend()
    if name is BackendName.CUDA:
        with optional_import(NO_CUDA_EXTRA):
            from cktile_gpu.backends.cuda import CudaBackend
        return CudaBackend()
    if name is BackendName.HOST:
        from cktile_gpu.backends.host import HostBackend

        return HostBackend()
    return _first_that_works("No back end works here.", (*_CARDS, BackendName.HOST))


def open_card(name: BackendName) -> Card:
    if name is BackendName.AUTO:
        backend = _first_that_works("Measuring needs a GPU, and none was found.", _CARDS)
    else:
        backend = open_backend(name)
    if not isinstance(backend, Card):
        raise BackendMissing(f"Measuring needs a GPU, and the {name} back end runs on the CPU.")
    return backend


def why_no_card() -> Iterator[str]:
    """Explains why a job fell back to the CPU. CUDA is mentioned only if its driver is loaded."""
    for name in _CARDS if Path("/dev/nvidiactl").exists() else (BackendName.HIP,):
        try:
            open_backend(name)
        except BackendMissing as missing:
            yield f"The CPU was used, because the {name} back end does not work here: {missing}."


def _first_that_works(otherwise: str, names: tuple[BackendName, ...]) -> Backend:
    reasons = [otherwise]
    for name in names:
        try:
            return open_backend(name)
        except BackendMissing as missing:
            reasons.append(f"{name}: {missing}")
    raise BackendMissing("\n".join(reasons))
