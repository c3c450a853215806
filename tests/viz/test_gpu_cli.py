"""verify, bench, compile and the HIP export, with the options that describe a whole case."""

import pytest
from msgspec.structs import replace

from cktile_gpu import LayoutSpec, read_report
from cktile_viz.describe import verdict
from tests.support import (
    gallery_layout,
    needs_compiler,
    needs_hip_python,
    needs_qt,
    needs_rocm,
    spell,
)
from tests.viz.test_cli import XOR

pytestmark = needs_compiler
ON_HOST = "verify", "gallery:gemm-a", "--backend", "host"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "xor.hpp").write_text(XOR)
    (tmp_path / "reader.hpp").write_text(spell("", "16 | 4, 8", "2, 1", "0, 0", "2", "1"))
    (tmp_path / "issues.hpp").write_text(
        "constexpr auto lds = make_naive_tensor_descriptor("
        "make_tuple(2, 4, 512), make_tuple(520, 1040, 1));"
    )


def test_a_report_through_a_swizzled_buffer_is_read_back_whole(cli, files):
    lds = "--reader", "reader.hpp", "--lds-descriptor", "xor.hpp", "--set", "kRows=64"
    run = cli(*ON_HOST, *lds, "--json")
    report = read_report(run.out.encode())
    assert (run.status, report.name, report.ops) == (0, ON_HOST[1], ("load", "store", "lds"))
    case = report.layout.build_case()
    assert case.reader.encoding.x_lengths == (16, 32)
    assert case.layout.lds_descriptor.calculate_offset([1, 0]) == 72


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ("--descriptor xor.hpp --set kRows=128 --move 64,0 --op load", "view"),
        ("--async-descriptor issues.hpp --op async --target gfx950", "async_lds"),
        ("--async-strides 2080,520 --op async --target gfx950", "async_lds"),
    ],
)
def test_descriptors_and_moves_reach_the_kernel(cli, files, options, key):
    run = cli(*ON_HOST, *options.split(), "--json")
    assert (run.status, run.json["passed"], run.json["findings"]) == (0, True, [])
    assert key in run.json["layout"]
    assert run.json["checked"] == 4096 * (1 + options.count("--move"))


def test_what_is_wrong_with_a_descriptor_is_printed(cli, tmp_path):
    (narrow := tmp_path / "narrow.hpp").write_text(
        "auto view = make_naive_tensor_descriptor(make_tuple(100, 56), make_tuple(64, 1));"
    )
    assert "[window-overrun]" in cli(*ON_HOST, "--descriptor", narrow).err


def test_a_reader_and_descriptors_are_read_for_the_layouts_target(cli, files, tmp_path):
    (tmp_path / "reader.hpp").write_text(
        spell("", "get_warp_size() / 4 | 4, 8", "2, 1", "0, 0", "2", "1")
    )
    (tmp_path / "rows.hpp").write_text(
        "auto rows = make_naive_tensor_descriptor("
        "make_tuple(128, 64), make_tuple(512 + get_warp_size(), 1));"
    )
    given = "--reader", "reader.hpp", "--lds-descriptor", "rows.hpp", "--descriptor", "rows.hpp"
    run = cli("verify", "gallery:gemm-a-wave32", "--backend", "host", *given, "--json")
    case = read_report(run.out.encode()).layout.build_case()
    assert (run.status, case.reader.encoding.num_lanes) == (0, 32)
    assert case.view.calculate_offset([1, 0]) == case.layout.lds.calculate_offset([1, 0]) == 544


@pytest.mark.parametrize(
    "command",
    [
        *("inspect", "swizzle", "bench", "verify --backend host"),
        pytest.param("render --view banks -o banks.png", marks=needs_qt),
    ],
)
def test_an_error_in_the_reader_exits_1(cli, files, command):
    run = cli(*command.split(), "gallery:gemm-a", "--reader", "gallery:mistake-used-twice")
    findings = run.out if command == "inspect" else run.err
    assert (run.status, "In read: " in findings, "[h-used-twice]" in findings) == (1, True, True)


def test_a_report_without_its_elements_does_not_speak_of_strays(cli):
    report = read_report(cli(*ON_HOST, "--linear-dims", "1,0", "--json").out.encode())
    assert "misplaced" in verdict(report)
    assert f"{report.mismatches} mismatches" in verdict(replace(report, elements=()))


def test_all_leaves_out_what_ck_cannot_do_and_says_so(cli):
    run = cli(*ON_HOST, "--op", "all", "--dtype", "int8", "--target", "gfx950")
    assert run.status == 0
    assert "for the load, store, LDS round trip and async load" in run.out
    assert "The update was left out: CK has no atomic add" in run.out


def test_a_false_linear_dim_fails_and_names_the_cause(cli):
    run = cli(*ON_HOST, "--linear-dims", "1,0", "--op", "load")
    assert run.status == 1
    assert "steps by the tile's width" in run.out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("verify --op update --dtype int8", "no atomic add"),
        ("verify --move 1", "a move is 2"),
        ("verify --move 64,0", "leaves the tensor's allocation"),
        ("verify --linear-dims 2,0", "a 0 or 1"),
        ("verify --linear-dims 1", "linear flags"),
        ("verify --async-strides 8", "two numbers"),
        ("verify --descriptor xor.hpp --strides 64,1", "itself"),
        ("verify --backend ck --move 0,64", "plain window"),
        ("export --function --linear-dims 0,1", "plain window"),
        ("export --format hip --origin 8,0", "cannot be measured"),
        ("bench --over kK=3", "no case can be measured"),
    ],
)
def test_bad_usage_exits_2(cli, files, arguments, words):
    command, *options = arguments.split()
    run = cli(command, "gallery:gemm-a", *options)
    assert (run.status, run.out) == (2, "")
    assert words in run.err


@needs_hip_python
def test_bench_sweeps_a_parameter_and_names_what_it_leaves_out(cli, monkeypatch, rocm_stand_in):
    monkeypatch.setenv("ROCM_PATH", rocm_stand_in("host"))
    run = cli("bench", "gallery:gemm-a", "--over", "kK=3,32,64", "--measure", "read", "--json")
    narrow, wide = read_report(run.out.encode()).results
    assert (narrow.name, wide.name) == ("gallery:gemm-a kK=32", "gallery:gemm-a kK=64")
    assert narrow.layout.build().encoding.x_lengths == (64, 32)
    assert wide.layout == LayoutSpec.of(gallery_layout("gemm-a"))
    assert (wide.read.gb_per_s > 0, wide.write) == (True, None)
    assert [line.partition(": ")[0] for line in run.json["skipped"]] == ["gallery:gemm-a kK=3"]


@needs_rocm
def test_compile_prints_the_source_and_the_isa_on_request(cli):
    command = "compile", "gallery:gemm-a", "--kernel", "lds"
    short, long = cli(*command).out, cli(*command, "--source", "--isa").out
    assert "8 of 8 waves per SIMD" in short
    assert [word in short for word in ("through_lds(", "s_endpgm")] == [False, False]
    assert [word in long for word in ("through_lds(", "s_endpgm")] == [True, True]


def test_export_gives_a_whole_program(cli):
    run = cli("export", "gallery:gemm-a", "--format", "hip")
    assert run.status == 0
    assert run.out.startswith("// A 64 x 64 tile of fp16")
    assert "int main()" in run.out


def test_a_wholly_masked_window_says_that_it_tests_no_placement(cli):
    masked = *ON_HOST, "--pad", "--lengths", "50,64", "--origin", "64,0", "--op", "all"
    masked += "--target", "gfx950"
    report = read_report(cli(*masked, "--json").out.encode())
    assert (report.passed, report.touches_memory) == (True, False)
    assert (
        "no memory access. There, the load, store, update, LDS round trip and async load"
        in report.notes[0]
    )
    assert verdict(report).startswith("Placement not tested")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--pad --lengths 64,64 --move 64,0", "After 1 move, the window at (64, 0) is wholly"),
        ("--lengths 128,64 --move 0,64", "window at (0, 64) leaves the 128 × 64 tensor"),
        ("--strides 0,1", "several elements the same offset"),
    ],
)
def test_a_pass_says_where_it_could_not_have_failed(cli, options, words):
    report = cli(*ON_HOST, *options.split(), "--json").json
    assert report["passed"] and report["touches_memory"]
    assert [note for note in report["notes"] if words in note]


def test_a_partly_masked_window_is_verified_and_a_masked_one_is_not_timed(cli):
    assert cli(*ON_HOST, "--pad", "--lengths", "50,64", "--json").json["notes"] == []
    run = cli("bench", *ON_HOST[1:], "--pad", "--lengths", "50,64", "--origin", "64,0")
    assert (run.status, "masks 4096 elements" in run.err) == (2, True)
