"""Real kernels through a real compiler. The answers come from `benchmarks/kernels`, and from
kernels that were written to be right or wrong in one way.
"""

import re
import shutil
from pathlib import Path

import pytest

from benchmarks.kernel_answers import FOLDER, differences
from cktile_engine import InputError, resolve_path
from cktile_engine.reports.kernel import ranked
from cktile_engine.reports.paths import path_changes, path_report
from cktile_engine.search.document_cures import document_cures
from cktile_gpu import Case, GpuError, Toolchain, Worker
from cktile_viz import gallery
from tests.support import needs_compiler, needs_real_ck

pytestmark = needs_real_ck
SOURCES = Path(__file__).with_name("sources")


def kernel_of(document):
    return path_report(resolve_path(document), "")["kernels"][0]


def problems(document):
    found = ranked(resolve_path(document))
    return [(each.stage, each.finding.code) for each in found if each.finding.severity != "note"]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """They are compiled in a folder whose name the compiler has to escape."""
    folder = tmp_path_factory.mktemp("cases") / "a #1 é"
    shutil.copytree(SOURCES, folder)
    with Worker() as worker:
        return {each.title: each for each in worker.capture(folder / "cases.cpp", Toolchain())}


@pytest.mark.parametrize("name", ["transpose", "rmsnorm"])
def test_a_kernel_matches_its_answers(name, worker):
    (document,) = worker.capture(FOLDER / f"{name}.cpp", Toolchain())
    assert list(differences(name, kernel_of(document))) == []


@pytest.mark.timeout(400)
def test_the_gemms_conflicts_are_found_cured_and_gone(worker, tmp_path):
    """The tutorial. B is given another load, and A a padded buffer, which needs more LDS."""
    source, text = tmp_path / "gemm.cpp", gallery.source_of("gemm-kernel").read_text()
    source.write_text(text)
    (before,) = worker.capture(source, Toolchain())
    assert list(differences("gemm", kernel_of(before))) == []
    assert before.stages == gallery.gallery_document("gemm-kernel").stages
    worst = ranked(resolve_path(before))[:2]
    assert [each.stage for each in worst] == ["A LDS write", "B LDS write"]

    raked = document_cures(before, "B LDS write", formulas=True).cures[0]
    of_a = document_cures(before, "A LDS write", formulas=True).cures
    padded = next(each for each in of_a if each.extra_bytes)
    assert "Problem::BlockGemmShape::kN" in raked.code
    assert "= 256;" not in raked.code + padded.code
    derived = padded.code.replace("ck_tile::UniversalGemmPipelineAgBgCrPolicy", "CuredPolicy")
    derived = derived.replace("struct CuredPolicy", "struct Policy")
    source.write_text(re.sub(r"using Policy = .*", lambda _: raked.code + derived, text))
    assert before.capture.changed_files() == ["gemm.cpp"]
    (after,) = worker.capture(source, Toolchain())

    assert problems(after) == []
    assert {each["ways"] for each in kernel_of(after)["stages"] if "ways" in each} == {1}
    changes = path_changes(resolve_path(before), resolve_path(after))
    better = [(each.stage, each.before, each.after) for each in changes if each.what == "ways"]
    assert better == [("A LDS write", 2, 1), ("B LDS write", 2, 1)]
    assert after.capture.resources.lds_bytes > before.capture.resources.lds_bytes


def test_awkward_cases_on_a_machine_without_rocms_device_library(worker, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", "/nowhere")
    found = worker.capture(FOLDER / "small.cpp", Toolchain(), defines=["MORE_TYPES"])
    assert [each.title for each in found] == ["copy<fp16>", "copy<bf16>", "copy<fp8>"]
    stages = kernel_of(found[0])["stages"]
    # The dead branch, on line 24, is left out, and the helper on line 8 is a frame of its own.
    assert [(s["op"], s["space"], s["line"]) for s in stages] == [
        ("load", "global", 8),
        ("store", "lds", 21),
        ("load", "lds", 25),
        ("store", "global", 25),
        ("load", "lds", 26),
        ("update", "global", 26),
    ]
    assert (stages[1]["base_bytes"], stages[1]["buffer_bytes"]) == (64 * 72 * 2, (63 * 72 + 64) * 2)
    assert stages[2]["arrival"] is None  # a linear window cannot see strides that are plain ints
    assert stages[4]["arrival"]["verdict"] == "same"
    assert found[0].capture.notes == ()


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        ("reads_with_another_pitch", ["wrong-arrival", "lds-unwritten"]),
        ("overlaps", ["buffers-overlap", "wrong-arrival"]),
        ("overruns", ["lds-overrun"]),
        ("has_a_run_time_pitch_in_lds", ["access-unread"] * 2),
        ("reads_past_what_was_written", ["lds-unwritten"]),
        ("has_too_few_threads", ["launch-bounds"]),
        ("fills_from_either", []),
        ("fills_the_rest_by_hand", []),
        ("takes_turns", []),
        ("double_buffered", []),
        ("raw_and_gathered", []),
        ("uses_a_pointer_too", []),
    ],
)
def test_a_kernel_gets_the_findings_that_it_was_written_for(cases, kernel, expected):
    assert [code for _, code in problems(cases[kernel])] == expected


def test_the_copies_of_a_double_buffered_loop_are_one_stage(cases):
    stages = kernel_of(cases["double_buffered"])["stages"]
    assert [(s["role"], s["calls"], s["in_loop"]) for s in stages] == [
        ("global-load", 3, True),
        ("lds-write", 3, True),
        ("lds-read", 2, True),
        ("global-store", 2, True),
    ]
    assert stages[1]["bases"] == stages[2]["bases"] == (0, 8192)


@needs_compiler
def test_buffers_that_take_turns_are_linked_by_time_and_verify(cases, worker):
    path = resolve_path(cases["takes_turns"]).path
    assert [path[f"{each} LDS read"].inputs for each in "AB"] == [
        ("A LDS write",),
        ("B LDS write",),
    ]
    assert path["A LDS write"].base == path["B LDS write"].base == 0
    assert worker.verify(Case.of_path(path), "host").passed


def test_a_constant_origin_counts_for_coalescing(cases):
    load, store = kernel_of(cases["has_too_few_threads"])["stages"]
    assert (load["used"], store["used"]) == (0.5, 1)  # rows of 128 B that start 16 B into a line


def test_raw_and_gathered_accesses_are_stages(cases):
    load, store = kernel_of(cases["raw_and_gathered"])["stages"]
    assert (load["op"], load["instructions"]) == ("load_raw", {"buffer_load_dwordx4": 2})
    assert "gathered" in store["assumed"][-1]


def test_what_no_stage_has_is_listed(cases):
    kernel = kernel_of(cases["uses_a_pointer_too"])
    assert [(s["instruction"], s["at"]["line"]) for s in kernel["strays"]] == [
        ("global_store_dword", 87)
    ]
    (load,) = kernel["stages"]  # of which one element is used
    assert (load["instructions"], load["bytes_per_lane"]) == ({"buffer_load_dword": 1}, 16)
    unread = cases["has_a_run_time_pitch_in_lds"].capture.unread
    assert [each.instructions for each in unread] == [{"ds_write_b128": 2}, {"ds_read_b128": 2}]
    assert cases["has_no_tile"].stages == ()


def test_a_stage_has_its_policy_function_with_that_functions_names(cases):
    document = cases["takes_turns"]
    maker = document.spec("A load").compiled.layout_from
    assert (maker.at.file, maker.at.line, maker.at.function) == ("cases.hpp", 9, "MakeRows")
    assert maker.values == {"K1": 8, "K0": 8, "M2": 8, "M1": 4, "M0": 2}
    names = resolve_path(document).path["A load"].layout.encoding.names
    assert list(names.values()) == ["M0", "M1", "M2", "K0", "K1"]


def test_a_result_is_cached_until_a_header_changes(cases, worker):
    capture, steps = cases["overruns"].capture, []
    worker.on_progress = lambda _, words: steps.append(words)
    assert list(worker.capture(capture.source, Toolchain())) == list(cases.values())
    assert (steps, capture.changed_files()) == ([], [])
    header = Path(capture.source).with_suffix(".hpp")
    header.write_text("#error it has changed\n")
    assert capture.changed_files() == ["cases.hpp"]
    with pytest.raises(GpuError, match=r"^cases.hpp:1: it has changed"):
        worker.capture(capture.source, Toolchain())


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("int main() {}", InputError, "k.cpp instantiates no kernel"),
        ("__attribute__((global)) void plain() {}", InputError, r"no kernel .* tile.*plain"),
        ("\nint x = y;", GpuError, "^k.cpp:2: use of undeclared identifier 'y'$"),
        ('#include "lost.hpp"', GpuError, "^k.cpp:1: 'lost.hpp' file not found"),
    ],
)
def test_a_file_without_a_path_says_why(text, error, message, worker, tmp_path):
    (tmp_path / "k.cpp").write_text(text)
    with pytest.raises(error, match=message):
        worker.capture(tmp_path / "k.cpp", Toolchain())
