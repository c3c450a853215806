from collections import Counter, defaultdict

import pytest

from cktile_gpu import Worker
from tests.gpu.workers import KeptWorker
from tests.support import needs_amd, needs_compiler, needs_hip_python, needs_nvidia

ON_CARDS = [
    pytest.param("cuda", marks=needs_nvidia),
    pytest.param("hip-on-cuda", marks=[needs_nvidia, needs_hip_python]),
    pytest.param("hip", marks=needs_amd),
]
HIP_ON_HOST = pytest.param("hip-on-host", marks=[needs_compiler, needs_hip_python])


@pytest.fixture
def empty_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("CKTILE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


def _select(request, monkeypatch, rocm_stand_in):
    name, _, stand_in = request.param.partition("-on-")
    if stand_in:
        monkeypatch.setenv("ROCM_PATH", rocm_stand_in(stand_in))
    return name


@pytest.fixture(params=[pytest.param("host", marks=needs_compiler), HIP_ON_HOST, *ON_CARDS])
def backend(request, monkeypatch, rocm_stand_in):
    return _select(request, monkeypatch, rocm_stand_in)


@pytest.fixture(params=[HIP_ON_HOST, *ON_CARDS])
def timed_backend(request, monkeypatch, rocm_stand_in):
    return _select(request, monkeypatch, rocm_stand_in)


@pytest.fixture(params=[pytest.param("host", marks=needs_compiler), *ON_CARDS])
def real_backend(request, monkeypatch, rocm_stand_in):
    """Without the stand-in on the CPU, which would build and run what `host` does once more."""
    return _select(request, monkeypatch, rocm_stand_in)


@pytest.fixture
def calls(empty_cache, monkeypatch, rocm_stand_in, tmp_path):
    """How often the stand-in for ROCm has been asked for what."""
    monkeypatch.setenv("ROCM_PATH", rocm_stand_in("host"))
    monkeypatch.setenv("STAND_IN_LOG", str(tmp_path / "calls"))
    return lambda: Counter((tmp_path / "calls").read_text().split())


@pytest.fixture(scope="module")
def running_workers():
    running = defaultdict(Worker)
    yield running
    for worker in running.values():
        worker.close()


@pytest.fixture
def worker(running_workers):
    return KeptWorker(running_workers)


@pytest.fixture
def own_worker():
    """For a test that interrupts its worker, or looks at what it leaves behind."""
    with Worker() as worker:
        yield worker
