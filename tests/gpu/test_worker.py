import sys
import threading

import pytest

from cktile_engine import Layout
from cktile_gpu import BackendMissing, Cancelled, GpuError, Worker
from tests.gpu.faults import faulty_worker
from tests.support import GEMM_A, needs_compiler

pytestmark = needs_compiler
LAYOUT = Layout(GEMM_A)


def test_a_compile_error_carries_the_log(backend):
    with faulty_worker("bad syntax") as worker, pytest.raises(GpuError, match="oops"):
        worker.verify(LAYOUT, backend)


def test_a_crash_costs_only_its_job():
    with faulty_worker("a wild write") as worker:
        with pytest.raises(GpuError, match="Segmentation fault"):
            worker.verify(LAYOUT, "host")
        assert worker.probe("host").backend == "host"


def test_a_hang_is_stopped_and_leaves_no_files(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with faulty_worker("an endless loop", timeout=3) as worker:
        with pytest.raises(GpuError, match="no answer within 3 s"):
            worker.verify(LAYOUT, "host")
        assert list(tmp_path.iterdir()) == []


def test_cancel_ends_a_running_job():
    with faulty_worker("an endless loop") as worker:
        worker.probe("host")
        threading.Timer(0.5, worker.cancel).start()
        with pytest.raises(Cancelled):
            worker.verify(LAYOUT, "host")
        assert worker.probe("host").backend == "host"


def test_a_worker_that_cannot_start_says_why():
    broken = Worker([sys.executable, "-c", "import no_such_module"])
    with broken, pytest.raises(GpuError, match="no_such_module"):
        broken.probe()


def test_a_missing_compiler_is_named(monkeypatch, worker):
    monkeypatch.setenv("CXX", "no-such-c++")
    with pytest.raises(BackendMissing, match="no-such-c"):
        worker.verify(LAYOUT, "host")


def test_files_in_the_current_folder_are_not_imported(monkeypatch, tmp_path, worker):
    (tmp_path / "numpy.py").write_text("raise SystemExit(9)")
    monkeypatch.chdir(tmp_path)
    assert worker.probe("host").backend == "host"
