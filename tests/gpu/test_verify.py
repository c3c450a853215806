import json
import random

import numpy as np
import pytest

from cktile_engine import Encoding, InputError, Layout, Order, Settings
from cktile_engine.hardware.dtypes import DTYPES
from cktile_viz.gallery import FAIL_TO_VERIFY, layout_names
from tests.gpu.faults import faulty_worker
from tests.reference.rows import FOLDER
from tests.support import GEMM_A, gallery_layout, needs_compiler

WIDE = Encoding([1], [[2, 4, 8], [8, 24]], [[1], [1, 2]], [[1], [2, 0]], [1, 2], [0, 1])


def test_every_gallery_layout_passes(worker, real_backend):
    for name in layout_names():
        layout = gallery_layout(name)
        report, is_sound = worker.verify(layout, real_backend), name not in FAIL_TO_VERIFY
        assert (name, report.passed, report.backend) == (name, is_sound, real_backend)
        assert report.checked == 2 * layout.distribution.elements.size


def test_ck_s_own_encodings_pass_with_any_type_order_and_tensor(worker, real_backend):
    rng = random.Random(7)
    rows = map(json.loads, (FOLDER / "distributions.jsonl").read_text().splitlines())
    whole_waves = [row for row in rows if row["p_lengths"][-1] in (32, 64)]
    for row in rng.sample(whole_waves, 16):
        tile = row["x_lengths"]
        settings = Settings(
            dtype=rng.choice([name for name, each in DTYPES.items() if each.packed_size == 1]),
            target="gfx942" if row["p_lengths"][-1] == 64 else "gfx1201",
            order=rng.choice(list(Order)),
            contiguous_dim=rng.randrange(len(tile)),
            lengths=tuple(length + 32 for length in tile),
            origin=tuple(rng.choice([0, 3, 16]) for _ in tile),
        )
        report = worker.verify(Layout(Encoding(**row["encoding"]), settings), real_backend)
        assert report.passed, (row["id"], settings, report.examples)


@pytest.mark.parametrize(
    ("settings", "split"),
    [
        (Settings(dtype="fp32", vector_length=8), "2 aligned pieces of 16 B"),
        (Settings(vector_length=6), "3 aligned pieces of 4 B"),
        (Settings(vector_length=8, origin=(0, 1)), "8 aligned pieces of 2 B"),
    ],
)
def test_wide_odd_and_misaligned_vectors_are_split_and_said_to_be(worker, backend, settings, split):
    report = worker.verify(Layout(WIDE, settings), backend)
    assert report.passed
    assert split in report.notes[0]


def test_a_thread_too_large_to_unroll_passes(worker, backend):
    large = Encoding([], [[3, 64], [5, 40]], [[1]], [[1]], [2, 1, 2], [0, 0, 1])
    assert worker.verify(Layout(large), backend).passed


@pytest.mark.parametrize("fault", ["two lanes swapped", "a register moved", "a wrong stride"])
def test_planted_faults_are_caught_in_both_directions(real_backend, fault):
    # With 8 bits, the wrong stride of 256 shows only in the second pass.
    with faulty_worker(fault) as worker:
        for dtype in ("fp8", "fp16"):
            for op in ("load", "store"):
                report = worker.verify(Layout(GEMM_A, Settings(dtype=dtype)), real_backend, [op])
                assert not report.passed, (dtype, op)
                assert {example.op for example in report.examples} == {op}


@needs_compiler
@pytest.mark.quick
def test_the_mismatches_are_the_swapped_lanes_elements_and_no_others():
    with faulty_worker("two lanes swapped") as worker:
        report = worker.verify(Layout(GEMM_A), "host")
    rows, columns = np.divmod(report.elements, 64)
    assert set(rows) == set(range(0, 64, 8))
    assert set(columns // 8) == {3, 5}
    assert report.mismatches == 2 * len(report.elements) == 2 * 8 * 16
    first = "wave 0, lane 3, register 0 should hold (0, 24), but holds (0, 40)"
    assert report.examples[0].message == first


@needs_compiler
def test_the_access_order_is_verified_too():
    with faulty_worker("the other order") as worker:
        report = worker.verify(Layout(WIDE), "host", ["load"])
    assert "is loaded by access 3, not 5" in report.examples[0].message


@needs_compiler
def test_a_false_stride_guarantee_loads_the_wrong_elements(worker):
    settings = Settings(lengths=(64, 64), strides=(1, 64), vector_length=8, vector_stride=1)
    report = worker.verify(Layout(GEMM_A, settings), "host", ["load"])
    assert report.mismatches == 64 * 64 * 7 // 8


@needs_compiler
def test_holes_and_a_dim_used_twice_are_loaded_as_the_picture_shows(worker):
    twice = Encoding([1], [[2, 4, 8], [8, 8]], [[1], [1, 2]], [[1], [2, 0]], [1, 2], [1, 1])
    report = worker.verify(Layout(twice), "host")
    assert (report.mismatches, report.passed) == (0, False)


def test_a_lane_dim_other_than_the_wave_size_is_never_a_pass(worker, backend):
    half_a_wave = Encoding([], [[32, 8]], [[1]], [[0]], [1], [1])
    for layout in (Layout(GEMM_A, Settings(target="gfx1201")), Layout(half_a_wave)):
        report = worker.verify(layout, backend)
        assert not report.passed
        assert "lane dim" in report.notes[-1]


@needs_compiler
@pytest.mark.parametrize(
    ("layout", "words"),
    [
        (Layout(GEMM_A, Settings(origin=(8, 0))), "leaves the tensor"),
        (Layout(GEMM_A, Settings(strides=(1 << 30, 1))), "2\\^26"),
        (Layout(Encoding([], [[32, 64, 1]], [[1], [1]], [[0], [1]], [1], [2])), "2048 threads"),
        (Layout(Encoding([], [[64, 1 << 14]], [[1]], [[0]], [1], [1])), "16 KiB"),
    ],
)
def test_what_cannot_run_is_refused_before_launch(worker, layout, words):
    with pytest.raises(InputError, match=words):
        worker.verify(layout, "host")
