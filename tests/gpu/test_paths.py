"""A kernel that is given no addresses finds what the engine says of a path, right or wrong."""

import json
import subprocess
import sys
from dataclasses import replace

import msgspec
import pytest

from benchmarks.paths_on_card import gallery_path, is_agreed
from benchmarks.random_paths import KINDS, random_path
from cktile_engine import DataPath, InputError
from cktile_gpu import Case, Kernel, read_report
from cktile_gpu.kernels import kernel_source
from tests.engine.path import test_multiply as multiply
from tests.engine.path.test_arrival import ROWS, naive, trip, two_buffers
from tests.gpu.faults import faulty_worker
from tests.gpu.test_isa import AMD_TARGETS, BUILD
from tests.support import needs_compiler, needs_rocm, sample_of


def links_of(report):
    return {link.stage: link for link in report.links}


@pytest.mark.parametrize("name", ["gemm", "attention", "transpose", "mx-fp4", "transposing"])
def test_the_gallery_s_paths_pass(worker, real_backend, name):
    case = gallery_path(f"{name}-path")
    report = worker.verify(case, real_backend)
    assert (report.passed, report.as_predicted, report.mismatches) == (True, True, 0)
    assert [link.stage for link in report.links] == [stage.name for stage in case.path]
    assert all(link.checked for link in report.links)
    turned = [link.stage for link in report.links if link.verdict == "transposed"]
    assert len(turned) == name.startswith("transpos")
    assert read_report(msgspec.json.encode(report)) == report


def test_a_forgotten_xor_fails_where_the_engine_says(worker, real_backend):
    case = gallery_path("mistake-path")
    report, predicted = worker.verify(case, real_backend), case.path.arrival("A read")
    read = links_of(report)["A read"]
    assert (report.passed, report.as_predicted) == (False, True)
    assert (read.verdict, read.wrong, read.first) == ("wrong", predicted.wrong, predicted.first)


def test_places_unwritten_written_twice_and_shared_are_counted(worker, real_backend):
    def found(path):
        report = worker.verify(Case.of_path(path), real_backend)
        assert (report.passed, report.as_predicted) == (False, True)
        return links_of(report)

    # Rows of 8 are written 8 apart and read 16 apart, so the last 32 rows lie past the tile.
    assert found(trip(ROWS, ROWS, read=naive([64, 8], [16, 1])))["read"].unwritten == 32 * 8
    # Rows of 8 that lie 4 apart share 4 places with the next.
    assert found(trip(ROWS, ROWS, naive([64, 8], [4, 1])))["write"].written_twice == 63 * 4
    assert found(two_buffers(8000))["b"].overlap_bytes == 192


def test_operands_that_pair_other_ks_spoil_the_product(worker, real_backend):
    a, b, c = multiply.operands(multiply.PLAIN)
    other_a, other_b = (multiply.reordered(each, 1, [1, 0, 2]) for each in (a, b))
    for operands, is_right in (((other_a, other_b), True), ((other_a, b), False)):
        report = worker.verify(
            Case.of_path(multiply.path_of(multiply.PLAIN, *operands, c)), real_backend
        )
        assert (report.passed, report.as_predicted) == (is_right, True)
        assert (links_of(report)["c"].wrong_products == 0) == is_right


def test_random_paths_do_as_the_engine_says(worker, real_backend):
    cases = list(map(random_path, sample_of(range(4 * len(KINDS)), 2)))
    reports = [worker.verify(case, real_backend) for case in cases]
    assert [
        c.name for c, report in zip(cases, reports, strict=True) if not is_agreed(c, report)
    ] == []
    assert {report.passed for report in reports} == {True, False}


def first_that_passes(kind):
    seeds = range([each.__name__ for each in KINDS].index(kind), 600, len(KINDS))
    return next(case for case in map(random_path, seeds) if case.path.verdict != "wrong")


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("no xor", "gemm"),
        ("no base", "gemm"),
        ("a read from the wrong wave", "gemm"),
        ("an operand's neighbour", "gemm"),
        ("one slice for all", "gemm"),
        ("a direct load without lanes", "direct_to_lds"),
        ("no exchange", "transposing_read"),
        ("the other nibble", "mx-fp4"),
        ("one scale for all", "mx-fp4"),
    ],
)
def test_planted_faults_are_caught(real_backend, fault, kind):
    case = gallery_path(f"{kind}-path") if kind in ("gemm", "mx-fp4") else first_that_passes(kind)
    with faulty_worker(fault) as worker:
        report = worker.verify(case, real_backend)
    assert (report.passed, report.as_predicted) == (False, False)


@needs_compiler
def test_a_stage_is_verified_with_its_own_trip_only(worker):
    report = worker.verify(
        Case.of_stage(gallery_path("gemm-path").path, "B write"), "host", ["lds"]
    )
    assert (report.passed, list(links_of(report))) == (True, ["B load", "B write", "B read"])


def test_the_vector_kernels_refuse_a_trip_that_they_cannot_make():
    case = Case.of_stage(gallery_path("transpose-path").path, "read")
    with pytest.raises(InputError, match="no plain write and read"):
        kernel_source(case, [Kernel.LDS])


def test_a_stage_without_a_layout_is_refused_by_name():
    load, write, read = trip(ROWS, ROWS)
    with pytest.raises(InputError, match="read has no layout"):
        kernel_source(
            Case.of_path(DataPath([load, write, replace(read, layout=None)])), [Kernel.PATH]
        )


@needs_rocm
@pytest.mark.parametrize("target", sample_of(AMD_TARGETS[1::2], 2))
def test_hiprtc_builds_the_kernel_of_every_kind_of_path(target):
    sources = [kernel_source(random_path(seed), [Kernel.PATH]) for seed in range(len(KINDS))]
    built = subprocess.check_output(
        [sys.executable, "-c", BUILD, target], input=json.dumps(sources), text=True
    )
    assert [b"follow_path" in bytes.fromhex(code) for code in built.split()] == [True] * len(KINDS)
