import os
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from cktile_engine import Layout
from cktile_gpu import BackendMissing, Cancelled, GpuError, Worker
from cktile_gpu.client import LOCAL_WORKER
from cktile_gpu.errors import DriverError
from tests.gpu.faults import faulty_worker
from tests.gpu.processes import (
    Compiler,
    assert_nothing_is_left,
    leftovers,
    needs_proc,
    parent_of,
    processes_under,
    wait_until,
)
from tests.support import GEMM_A, needs_compiler, needs_hip_python

pytestmark = [needs_compiler, needs_proc]
LAYOUT = Layout(GEMM_A)


@pytest.fixture(autouse=True)
def scratch(monkeypatch, tmp_path):
    """Every test here also shows that its worker leaves no process and no file."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setenv("CKTILE_CACHE_DIR", "")  # so that each one compiles
    yield folder
    assert_nothing_is_left(folder)


@pytest.fixture
def worker(own_worker):
    return own_worker


@pytest.fixture
def compiler(monkeypatch, tmp_path):
    compiler = Compiler(tmp_path)
    monkeypatch.setenv("CXX", str(compiler.path))
    return compiler


def scripted_worker(*lines, **options):
    """A real worker that runs these lines before each job."""
    body = "".join(f"    {line}\n" for line in lines)
    script = (
        "import os, time, numpy\nfrom cktile_gpu import worker\ndo = worker._do\n"
        "def first(job, tell):\n"
        "    progress = lambda fraction, words: tell(worker.Progress(float(fraction), words))\n"
        f"{body}    return do(job, tell)\n"
        "worker._do = first\nworker.serve()"
    )
    return Worker([sys.executable, "-c", script], **options)


def verifies(worker, backend="host"):
    return worker.verify(LAYOUT, backend, ["load"]).passed


def test_progress_arrives_in_order_and_printing_does_no_harm():
    heard = []
    lines = "progress(0, 'One')", "os.write(1, b'noise')", "progress(0.5, 'Two')"
    with scripted_worker(*lines) as worker:
        worker.on_progress = lambda *step: heard.append(step)
        assert worker.probe("host").backend == "host"
    assert heard == [(0, "One"), (0.5, "Two")]


def test_progress_restarts_the_wait_and_a_hang_names_its_step():
    steps = "for n in range(15): progress(0, f'Step {n}'); time.sleep(0.1)"
    with (
        scripted_worker(steps, "time.sleep(600)", timeout=1) as worker,
        pytest.raises(GpuError, match=r"no answer within 1 s .*Step 14"),
    ):
        worker.probe("host")


def test_a_compile_error_carries_the_log(backend):
    with faulty_worker("bad syntax") as worker, pytest.raises(GpuError, match="oops"):
        worker.verify(LAYOUT, backend)


@pytest.mark.quick
def test_a_kernel_that_crashes_costs_only_its_job():
    with faulty_worker("a wild write") as worker:
        with pytest.raises(GpuError, match=r"Segmentation fault.* while running a kernel"):
            worker.verify(LAYOUT, "host")
        assert worker.probe("host").backend == "host"


def test_a_kernel_that_hangs_is_stopped(scratch):
    with faulty_worker("an endless loop", timeout=3) as worker:
        with pytest.raises(GpuError, match="no answer within 3 s"):
            worker.verify(LAYOUT, "host")
        assert_nothing_is_left(scratch)
        assert worker.probe("host").backend == "host"


def test_a_compiler_that_crashes_costs_only_its_job(compiler, worker):
    compiler.next_time("kill -SEGV $$")
    with pytest.raises(GpuError, match=r"the compiler .*cxx crashed \(Segmentation fault"):
        verifies(worker)
    assert verifies(worker)


def kill(*processes):
    for process in processes:
        with suppress(ProcessLookupError):  # one may have taken the next with it
            os.kill(process, signal.SIGKILL)


INTERRUPTIONS = {
    "cancel": (lambda worker, job: worker.cancel(), Cancelled, "cancelled"),
    "close": (lambda worker, job: worker.close(), Cancelled, "cancelled"),
    "job killed": (lambda worker, job: kill(job), GpuError, "killed, .* lack of memory"),
    "supervisor killed": (lambda worker, job: kill(parent_of(job)), GpuError, "was killed"),
    "both killed": (lambda worker, job: kill(parent_of(job), job), GpuError, "was killed"),
}


@pytest.mark.parametrize("how", INTERRUPTIONS)
def test_an_interrupted_job_takes_its_compiler_with_it(how, compiler, scratch):
    interrupt, error, message = INTERRUPTIONS[how]
    compiler.stall()
    with ThreadPoolExecutor() as pool, Worker() as worker:
        outcome = pool.submit(verifies, worker)
        job = compiler.wait_for_the_stall()
        # Two of ours, two of the compiler's, and the folder. A process shows once it has started.
        assert wait_until(lambda: len(leftovers(scratch)) == 5)
        interrupt(worker, job)
        with pytest.raises(error, match=message):
            outcome.result()
        assert_nothing_is_left(scratch)
        assert worker.probe("host").backend == "host"


def test_a_killed_client_takes_its_worker_with_it(compiler, scratch):
    compiler.stall()
    command = [sys.executable, "-m", "cktile_viz", "verify", "gallery:gemm-a", "--backend", "host"]
    with subprocess.Popen(command) as client:
        compiler.wait_for_the_stall()
        client.kill()
    assert_nothing_is_left(scratch)


def test_a_worker_that_died_or_was_cancelled_between_jobs_is_replaced(scratch, worker):
    worker.start()
    supervisor = next(pid for pid in processes_under(scratch) if parent_of(pid) == os.getpid())
    kill(supervisor)
    assert wait_until(lambda: os.waitid(os.P_PID, supervisor, os.WEXITED | os.WNOWAIT))
    assert worker.probe("host").backend == "host"
    worker.cancel()
    assert worker.probe("host").backend == "host"


def test_lack_of_host_memory_is_named(tmp_path):
    (greedy := tmp_path / "greedy").touch()
    with scripted_worker(f"if os.path.exists('{greedy}'): numpy.empty(2**60, 'u1')") as worker:
        with pytest.raises(GpuError, match="the host is out of memory: Unable to allocate"):
            worker.probe("host")
        greedy.unlink()
        assert worker.probe("host").backend == "host"


def test_a_full_disk_is_named():
    with (
        scripted_worker("os.write(os.open('/dev/full', os.O_WRONLY), b'x')") as worker,
        pytest.raises(GpuError, match="No space left"),
    ):
        worker.probe("host")


@needs_hip_python
@pytest.mark.parametrize(
    ("fault", "message", "survives"),
    [
        ("hipMalloc 2 1", r"the card is out of memory \(hipMalloc failed", True),
        ("hipDeviceSynchronize 700 0", r"the kernel faulted .*hipErrorIllegalAddress", True),
        # ROCm aborts the process on a memory fault.
        (f"hipDeviceSynchronize -{signal.SIGABRT} 0", r"Aborted.* while running a kernel", False),
        (f"hiprtcCompileProgram -{signal.SIGSEGV} 0", r"crashed .* while compiling", False),
    ],
)
def test_a_fault_in_rocm_costs_only_its_job(
    fault, message, survives, monkeypatch, tmp_path, rocm_stand_in, scratch, worker
):
    planted, log = tmp_path / "fault", tmp_path / "calls"
    planted.write_text(fault)
    monkeypatch.setenv("ROCM_PATH", rocm_stand_in("host"))
    monkeypatch.setenv("STAND_IN_FAULT", str(planted))
    monkeypatch.setenv("STAND_IN_LOG", str(log))
    with pytest.raises(GpuError, match=message):
        verifies(worker, "hip")
    if survives:
        calls = Counter(log.read_text().split())
        assert calls["hipMalloc"] == calls["hipFree"] > 0
    assert_nothing_is_left(scratch)  # a driver takes back what a process held
    planted.unlink()
    assert verifies(worker, "hip")


@needs_hip_python
def test_hip_takes_an_empty_allocation_and_refuses_too_large_a_grid(monkeypatch, rocm_stand_in):
    monkeypatch.setenv("ROCM_PATH", rocm_stand_in("host"))
    lines = (
        "from cktile_gpu.backends import open_backend; card = open_backend(job.backend)",
        "with card.allocate(0), card.load('') as launch: launch('any', 2**22, 1024, [])",
    )
    with scripted_worker(*lines) as worker, pytest.raises(GpuError, match="HIP cannot launch"):
        worker.probe("hip")


@pytest.mark.parametrize(
    ("status", "start"),
    [
        ("CUDA_ERROR_OUT_OF_MEMORY", "the card is out of memory"),
        ("CUDA_ERROR_MISALIGNED_ADDRESS", "the kernel faulted"),
        ("hipErrorLaunchOutOfResources", "the kernel needs more"),
        ("hipErrorLaunchTimeOut", "the driver stopped"),
        ("hipErrorIllegalState", "call failed with hipErrorIllegalState"),
    ],
)
def test_a_drivers_status_is_put_into_words(status, start):
    assert str(DriverError("call", status)).startswith(start)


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


def test_the_worker_needs_nothing_of_the_window_or_the_command_line(monkeypatch, tmp_path):
    for name in ("PySide6", "pyqtgraph", "typer", "rich", "cktile_viz"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(9)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with Worker() as worker:
        assert verifies(worker)


def test_the_worker_explains_itself_to_a_person():
    said = subprocess.run([*LOCAL_WORKER, "--help"], capture_output=True, text=True, check=True)
    assert "--remote HOST" in said.stdout
