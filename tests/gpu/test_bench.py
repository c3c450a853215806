from unittest.mock import MagicMock

import pytest

from benchmarks.lds_on_card import cases as lds_cases
from cktile_engine import Encoding, InputError, Layout, Settings, ck
from cktile_gpu import BackendMissing, Case, GpuError, bench
from cktile_gpu.case import Packing
from cktile_gpu.messages import Device
from tests.gpu.faults import faulty_worker
from tests.support import GEMM_A, gallery_layout, needs_compiler, needs_hip_python, needs_nvidia

WITH_HOLES = Encoding([1], [[2, 4, 8], [8, 8]], [[1], [1, 2]], [[1], [2, 0]], [2], [1])


def test_layouts_copy_four_caches_worth_and_pass_their_check(worker, timed_backend):
    layouts = [gallery_layout(name) for name in ("gemm-a", "attention-v", "wmma-a", "batched-fp8")]
    layouts.append(
        Layout(
            GEMM_A, Settings(lengths=(200, 1000), strides=(1001, 1), origin=(3, 5), vector_length=8)
        )
    )
    report = worker.bench(layouts, timed_backend, ["read", "write"])
    assert report.last_level_cache_bytes >= 1 << 20
    assert len(report.results) == len(layouts)
    for result in report.results:
        assert result.bytes_read >= 4 * report.last_level_cache_bytes
        assert result.read.gb_per_s > 0 < result.write.gb_per_s
    assert [result.tiles_per_block > 1 for result in report.results[:3]] == [False, False, True]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("a block skipped", "timed copy wrote .* were due"),
        ("a plain copy of a part", "timed plain copy wrote"),
        ("a read skipped", "timed read did not sum"),
        ("a write skipped", "timed write wrote .* were due"),
    ],
)
def test_a_kernel_that_skips_work_gets_no_figure(timed_backend, fault, words):
    with faulty_worker(fault) as worker, pytest.raises(GpuError, match=words):
        worker.bench([Layout(GEMM_A)], timed_backend, ["read", "write"])


@needs_compiler
@needs_hip_python
def test_a_clock_that_does_not_advance_gives_no_ways(calls, worker):
    with pytest.raises(GpuError, match="clock does not advance"):
        worker.bench([Layout(GEMM_A)], "hip", ["lds"])
    (result,) = worker.bench([Layout(GEMM_A)], "hip").results
    assert (result.lds_write, result.lds_read) == (None, None)
    assert "LDS was not timed: the card's clock does not advance" in result.notes[-1]


@pytest.mark.parametrize(
    ("row", "pitch", "walked"), [(32, 4096, 64), (8, 4096, 64), (64, 4096, 64), (32, 4097, 512)]
)
def test_a_block_walks_along_its_rows_until_it_has_whole_cache_lines(row, pitch, walked):
    tile = Encoding(
        [], [[4, 4, 512 // row], [row // 8, 8]], [[1], [1, 2]], [[1], [2, 0]], [1, 2], [0, 1]
    )
    layout = Layout(tile, Settings(lengths=(8192, 4096), strides=(pitch, 1), vector_length=8))
    assert Packing.of(layout).tiles * row == walked


def test_a_large_cache_gets_16_times_its_size_and_the_faster_copy_is_the_yardstick(monkeypatch):
    card = MagicMock(device=Device("hip", "card", "gfx942", 256 << 20, 64))
    card.free_bytes.return_value = 192 << 30
    monkeypatch.setattr(
        bench, "time_on_device", lambda _, work, *__: [1.0 + (work.func == card.copy)]
    )
    monkeypatch.setattr(bench._Run, "_check_target", lambda *_, **__: 0)
    report = bench.bench([Layout(GEMM_A)], card, [])
    assert report.results[0].bytes_read == 4 << 30
    assert report.copy_gb_per_s == report.plain_copy_gb_per_s == 2 * report.driver_copy_gb_per_s
    assert (report.results[0].fraction_of_copy, report.notes) == (1, ())
    card.free_bytes.return_value = 8 << 30
    assert "4 times the last-level cache" in bench.bench([Layout(GEMM_A)], card, []).notes[0]
    with pytest.raises(InputError, match="reaches only 2 GiB"):
        bench.bench([Layout(GEMM_A, Settings(lengths=(64, 1 << 24), dtype="fp32"))], card, [])


@needs_nvidia
def test_on_a_card_the_cycles_give_the_ways_that_the_engine_predicts(worker):
    results = worker.bench(lds_cases(), "cuda", ["lds"]).results
    ways = [32, 1, 1, 16, 1, 1, 8, 1, 1]
    assert [each.lds_read.ways for each in results] == pytest.approx(ways, rel=0.05, abs=0.2)
    assert [round(each.lds_write.ways) for each in results] == [1] * 9
    assert [each.lds_read.predicted_ways for each in results] == ways


@needs_nvidia
@pytest.mark.parametrize(("pitch", "width", "ways"), [(64, 16, 8), (72, 16, 1), (68, 8, 1)])
def test_merged_lds_accesses_are_timed_as_merged_unless_misaligned(worker, pitch, width, ways):
    # A row per lane, as scalars. At a pitch of 128 B, the 8 lanes of a phase share their banks.
    rows = Encoding([], [[64], [8, 8]], [[1]], [[0]], [2, 2], [0, 1])
    layout = Layout(rows, lds=ck.make_naive_tensor_descriptor([64, 64], [pitch, 1]))
    (result,) = worker.bench([layout], "cuda", ["lds"]).results
    for timing in (result.lds_write, result.lds_read):
        assert (timing.bytes_per_lane, timing.predicted_ways) == (width, ways)
        assert round(timing.ways) == ways
    assert any("ds_write_b128" in note for note in result.notes) == (width < 16)


def test_a_tile_too_large_for_lds_still_has_a_bandwidth(worker, timed_backend):
    layout = Layout(GEMM_A, Settings(lds_strides=(4096, 1)))
    (result,) = worker.bench([layout], timed_backend, ["lds"]).results
    assert result.lds_read is None
    assert "LDS was not timed: the kernel needs" in result.notes[0]


def test_progress_rises_through_verifying_and_measuring(worker, timed_backend):
    heard = []
    worker.on_progress = lambda *step: heard.append(step)
    worker.verify(Layout(GEMM_A), timed_backend)
    assert [words for _, words in heard] == ["Compiling", "Checking the load", "Checking the store"]
    heard.clear()
    worker.bench([Case(Layout(GEMM_A), name=name) for name in "AB"], timed_backend, [])
    assert heard == [
        (0, "Compiling A"),
        (0.25, "Timing A"),
        (0.5, "Compiling B"),
        (0.75, "Timing B"),
    ]


@needs_compiler
def test_the_host_never_reports_a_bandwidth(worker):
    with pytest.raises(BackendMissing, match="runs on the CPU"):
        worker.bench([Layout(GEMM_A)], "host")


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
