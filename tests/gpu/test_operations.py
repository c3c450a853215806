"""Masks, moves, linear windows, descriptor chains, updates and the two ways into LDS."""

from collections import Counter
from dataclasses import replace

import pytest

from benchmarks.random_cases import random_case, traits
from cktile_engine import Encoding, InputError, Layout, Settings
from cktile_engine.access.lds_schemes import LdsBuffer, XorSwizzle
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.tile import transforms
from cktile_engine.tile.descriptor import (
    make_naive_tensor_descriptor,
    make_naive_tensor_descriptor_packed,
    transform_and_check,
)
from cktile_gpu import Case, Op
from cktile_gpu.refusals import why_not
from cktile_gpu.reports import ELSEWHERE, NOTHING
from tests.gpu.faults import faulty_worker
from tests.support import GEMM_A, needs_compiler, needs_hip_python, sample_of

SAMPLE = range(60)
OPERAND = Layout(Encoding([], [[16], [4, 8]], [[2, 1]], [[0, 0]], [2], [1]))
FOUR_WAVES_ALIKE = Encoding([4], [[8], [8, 8]], [[0], [1, 2]], [[0], [0, 0]], [2], [1])
ALL_THREADS_ALIKE = Encoding([16, 64], [[8]], [[0], [0]], [[0], [1]], [1], [0])
SWIZZLE = LdsBuffer((64, 64), 1, DTYPES["fp16"], XorSwizzle(64, 8, 8)).descriptor
SWIZZLED = Case(Layout(GEMM_A, Settings(target="gfx950"), SWIZZLE), OPERAND)


def gemm_a(**settings):
    """On gfx950, which can load its 16-byte vectors directly into LDS."""
    return Layout(GEMM_A, Settings(target="gfx950", **settings))


def test_random_cases_pass(worker, backend):
    for seed in SAMPLE[:10] if backend == "hip" else sample_of(SAMPLE, 2):
        case, op = random_case(seed)
        report = worker.verify(case, backend, [op])
        assert report.passed, (seed, report.examples)
        assert (report.ops, report.as_predicted, report.observed) == ((op,), True, ())


def test_the_random_sample_covers_what_the_engine_models():
    covered = Counter(trait for seed in SAMPLE for trait in traits(*random_case(seed)))
    kinds = ["Embed", "Unmerge", "Merge", "Xor", "Pad", "RightPad", "Slice", "Freeze", "Replicate"]
    assert set(covered) >= {
        *(f"op {op}" for op in Op),
        *(f"{rank} X dims" for rank in (1, 2, 3)),
        *(f"transform {kind}" for kind in kinds),
        *("masked", "straddling", "moved", "linear", "replicated", "another reader"),
    }


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_is_loaded_stored_and_taken_through_lds(worker, real_backend, dtype):
    vector = DTYPES[dtype].widest_vector
    rows = Encoding([], [[2, 16], [4, vector]], [[1, 2]], [[1, 0]], [1, 2], [0, 1])
    layout = Layout(rows, Settings(dtype, "gfx950"))
    report = worker.verify(layout, real_backend, ["load", "store", "lds"])
    assert (report.passed, report.as_predicted) == (True, True)


@pytest.mark.quick
def test_every_operation_passes_on_a_straddled_edge_before_and_after_a_move(worker, backend):
    layout = gemm_a(lengths=(200, 50), pad=True, vector_length=8, strides=(56, 1))
    case = Case(replace(layout, lds=SWIZZLE), OPERAND, moves=((64, 0),))
    assert {"masked", "straddling"} <= set(traits(case, Op.LOAD))
    report = worker.verify(case, backend, list(Op))
    assert report.passed
    assert report.checked == 2 * 4096 * 6  # the trip through LDS has two sides


@pytest.mark.parametrize(
    ("fault", "case", "ops", "words"),
    [
        ("two lanes swapped", SWIZZLED, list(Op), ""),
        ("no masks", Case(gemm_a(lengths=(64, 56), pad=True)), list(Op), ""),
        ("no move", Case(gemm_a(), moves=((0, 64),)), list(Op), "after 1 move"),
        ("a write past the window", Case(gemm_a()), ["store"], "belongs to no element"),
        ("a write past the guard", Case(gemm_a()), ["store"], "1 access went past the guard"),
        ("an overwrite", Case(gemm_a(dtype="int32")), ["update"], "should come from"),
        ("one replica adds", Case(Layout(FOUR_WAVES_ALIKE)), ["update"], "4 additions, but got 1"),
        ("no xor", SWIZZLED, ["lds"], "LDS offset 72 should hold (1, 0), but holds (1, 8)"),
        ("a reader that stays", SWIZZLED, ["lds"], "should hold (0, 32), but holds (0, 0)"),
        ("waves for issues", Case(gemm_a()), ["async"], "LDS offset"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_planted_faults_are_caught_by_each_operation(real_backend, fault, case, ops, words):
    with faulty_worker(fault) as worker:
        report = worker.verify(case, real_backend, ops)
    assert not (report.passed or report.as_predicted)
    assert {example.op for example in report.examples} == set(ops)
    assert words in report.examples[0].message


@needs_compiler
def test_the_report_says_which_element_each_wrong_slot_really_had():
    with faulty_worker("two lanes swapped") as worker:
        report = worker.verify(SWIZZLED, "host", list(Op))
    elements = SWIZZLED.layout.distribution.elements
    *own, read = sorted(report.observed, key=lambda seen: seen.by_reader)
    assert [seen.op for seen in own] == list(Op)
    for seen in own:
        assert len(seen.slots) == 4 * 2 * 16
        for slot, expected, found in zip(seen.slots, seen.expected, seen.found, strict=True):
            thread, register = divmod(slot, 16)
            assert (expected, found) == (elements[thread, register], elements[thread ^ 6, register])
    assert (read.op, read.by_reader) == ("lds", True)
    assert max(read.slots) < 64 * 8
    assert sorted(zip(read.expected, read.found, strict=True)) == sorted(
        zip(own[0].expected, own[0].found, strict=True)
    )


@needs_compiler
def test_what_is_no_element_of_the_tile_is_marked_so():
    with faulty_worker("no masks") as worker:
        layout = gemm_a(lengths=(64, 56), strides=(128, 1), pad=True)
        load, store = worker.verify(layout, "host").observed
    for seen in (load, store):
        assert len(seen.slots) == 64 * 8
        assert (set(seen.expected), set(seen.found)) == ({NOTHING}, {ELSEWHERE})


@needs_compiler
@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        (gemm_a(linear_dims=(1, 0)), "steps by the tile's width"),
        (gemm_a(lengths=(64, 64), strides=(1, 64), vector_length=8, vector_stride=1), "stride 1"),
    ],
)
def test_a_false_promise_fails_just_as_the_engine_predicts(worker, layout, cause):
    report = worker.verify(layout, "host", list(Op) if layout.settings.linear_dims else ["load"])
    assert (report.passed, report.as_predicted) == (False, True)
    assert cause in report.notes[1]


@pytest.mark.parametrize("dtype", ["bf16", "int32", "fp64"])
def test_a_thousand_replicas_each_add_once(worker, real_backend, dtype):
    layout = Layout(ALL_THREADS_ALIKE, Settings(dtype))
    assert worker.verify(layout, real_backend, ["update"]).passed


@pytest.mark.parametrize("dtype", ["fp8", "bf8"])
def test_eight_bit_floats_add_once_per_replica(worker, real_backend, dtype):
    assert worker.verify(Layout(FOUR_WAVES_ALIKE, Settings(dtype)), real_backend, ["update"]).passed


@needs_compiler
def test_a_reader_or_a_buffer_brings_the_trip_through_lds_with_it(worker):
    assert worker.verify(gemm_a(), "host").ops == ("load", "store")
    assert worker.verify(gemm_a(lds_strides=(72, 1)), "host").ops == ("load", "store", "lds")


@needs_compiler
def test_a_reader_of_another_wave_size_is_never_a_pass(worker):
    half_a_wave = Layout(Encoding([], [[32], [8]], [[1]], [[0]], [2], [0]))
    report = worker.verify(Case(gemm_a(), half_a_wave), "host", ["lds"])
    assert not report.passed
    assert "reader's lane dim is 32" in report.notes[-1]


def _xor_of_96_columns():
    packed = make_naive_tensor_descriptor_packed([64, 96], static=False)
    return transform_and_check(packed, [transforms.Xor((64, 96))], [[0, 1]], [[0, 1]])[0]


@pytest.mark.parametrize(
    ("case", "op", "words"),
    [
        (gemm_a(dtype="fp8", vector_length=2), "update", "no atomic add for 2 × fp8"),
        (gemm_a(dtype="int8"), "update", "no atomic add"),
        (gemm_a(vector_length=1), "update", "no atomic add for 1 × fp16"),
        (gemm_a(vector_length=8, origin=(0, 1)), "update", "aligned words"),
        (gemm_a(lengths=(64, 60), pad=True, vector_length=8), "store", "leaves the tensor's"),
        (Case(gemm_a(), moves=((64, 0),)), "load", "window at (64, 0) leaves"),
        (Case(gemm_a(origin=(0, 32)), view=_xor_of_96_columns()), "load", "leaves the tensor's"),
        (Layout(GEMM_A, lds=make_naive_tensor_descriptor([64, 64], [8, 1])), "lds", "same offset"),
    ],
)
def test_why_an_operation_cannot_run_is_known_without_a_card(case, op, words):
    assert words in why_not(case, Op(op))


@needs_compiler
@needs_hip_python
@pytest.mark.parametrize(
    ("case", "op", "words"),
    [
        (gemm_a(lds_strides=(1024, 1)), "lds", "gives a block 64 KiB"),
        (gemm_a(strides=(1 << 19, 1)), "load", "32 MiB free"),
        (Case(gemm_a()).with_async_strides(512, 512), "async", "overlap in LDS"),
    ],
)
def test_what_does_not_fit_is_refused_before_launch(calls, worker, case, op, words):
    worker.verify(OPERAND, "hip", ["load"])
    before = calls()
    with pytest.raises(InputError, match=words):
        worker.verify(case, "hip", [op])
    assert calls() == before
