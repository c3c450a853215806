from collections import Counter

import pytest

from cktile_engine import Encoding, InputError, Layout, Settings
from cktile_gpu import BackendMissing, GpuError
from tests.gpu.faults import faulty_worker
from tests.support import GEMM_A, gallery_layout, needs_compiler, needs_hip_python

WITH_HOLES = Encoding([1], [[2, 4, 8], [8, 8]], [[1], [1, 2]], [[1], [2, 0]], [2], [1])


def test_layouts_copy_four_caches_worth_and_pass_their_check(worker, timed_backend):
    layouts = [gallery_layout(name) for name in ("gemm-a", "attention-v", "wmma-a", "batched-fp8")]
    layouts.append(Layout(GEMM_A, Settings(lengths=(200, 1000), strides=(1001, 1), origin=(3, 5))))
    report = worker.bench(layouts, timed_backend)
    assert report.last_level_cache_bytes >= 1 << 20
    assert len(report.results) == len(layouts)
    for result in report.results:
        assert result.bytes_read >= 4 * report.last_level_cache_bytes
        assert result.fraction_of_copy == pytest.approx(result.gb_per_s / report.copy_gb_per_s)


def test_a_kernel_that_skips_work_gets_no_figure(timed_backend):
    with faulty_worker("a block skipped") as worker, pytest.raises(GpuError, match="were due"):
        worker.bench([Layout(GEMM_A)], timed_backend)


@needs_compiler
def test_the_host_never_reports_a_bandwidth(worker):
    with pytest.raises(BackendMissing, match="runs on the CPU"):
        worker.bench([Layout(GEMM_A)], "host")


@pytest.fixture
def calls(monkeypatch, rocm_stand_in, tmp_path):
    monkeypatch.setenv("ROCM_PATH", rocm_stand_in("host"))
    monkeypatch.setenv("STAND_IN_LOG", str(tmp_path / "calls"))
    return lambda: Counter((tmp_path / "calls").read_text().split())


@needs_compiler
@needs_hip_python
def test_hip_releases_all_that_it_takes_and_says_that_it_is_a_stand_in(calls, worker):
    assert worker.verify(Layout(GEMM_A)).device == "CPU (HIP stand-in)"
    worker.bench([Layout(GEMM_A)])
    made = calls()
    for take, release in (
        ("hipMalloc", "hipFree"),
        ("hipModuleLoadData", "hipModuleUnload"),
        ("hipEventCreate", "hipEventDestroy"),
        ("hiprtcCreateProgram", "hiprtcDestroyProgram"),
    ):
        assert made[take] == made[release] > 0


@needs_compiler
@needs_hip_python
@pytest.mark.parametrize(
    ("layout", "words"),
    [
        (Layout(GEMM_A, Settings(target="gfx1201")), "lane dim"),
        (Layout(GEMM_A, Settings(origin=(8, 0))), "leaves"),
        (Layout(GEMM_A, Settings(strides=(8, 1))), "overlap"),
        (Layout(WITH_HOLES, Settings(strides=(1 << 16, 1))), "32 MiB free"),
    ],
)
def test_what_cannot_be_measured_is_refused(calls, worker, layout, words):
    with pytest.raises(InputError, match=words):
        worker.bench([layout], "hip")
