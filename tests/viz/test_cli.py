import csv
import json
import subprocess
import sys

import pytest

from cktile_viz.gallery import MISTAKES, gallery_names
from tests.reference.rows import FOLDER, assert_array
from tests.support import GEMM_A, SAMPLES, needs_compiler, needs_hip_python, needs_rocm, spell

SEVERAL = SAMPLES / "several_in_one_header.hpp"
OPEN = SAMPLES / "free_template_parameters.hpp"


def commas(numbers):
    return ",".join(map(str, numbers))


def test_inspect_gives_ck_s_numbers_for_a_json_encoding(cli, tmp_path):
    rows = map(json.loads, (FOLDER / "windows.jsonl").read_text().splitlines())
    for row in [row for row in rows if not row["tensor"].get("packed")][::6]:
        (tmp_path / "e.json").write_text(json.dumps(row["encoding"]))
        tensor = row["tensor"]
        command = ["inspect", tmp_path / "e.json", "--json", "--arrays", "--dtype", row["dtype"]]
        command += ["--lengths", commas(tensor["lengths"]), "--strides", commas(tensor["strides"])]
        command += ["--origin", commas(row["origin"])]
        command += ["--vector-length", tensor["guaranteed_vector_length"]]
        command += ["--vector-stride", tensor["guaranteed_vector_stride"]]
        for order, expected in (("snake", row), ("row-major", row["ck2025"])):
            report = cli(*command, "--order", order).json
            assert report["encoding"] == row["encoding"]
            for key in ("vector_dim_y", "scalar_per_vector", "num_access", "access_ys"):
                assert report[key] == expected[key]
            assert_array(report["offsets"], expected, "offsets")


def test_inspect_reads_well_and_says_what_is_assumed(cli):
    run = cli("inspect", "gallery:gemm-a", "--dtype", "ck_tile::fp8_t", "--set", "kM=128")
    assert run.status == 0
    for words in ("128 × 64 fp8", "16 × fp8 = 16 B, along K1", "snake", "(assumed)", "No findings"):
        assert words in run.out


def test_inspect_reports_the_conflict_between_a_writer_and_its_reader(cli, tmp_path):
    mfma = {"rs": [], "hs": [[16], [4, 8]], "ps_major": [[2, 1]], "ps_minor": [[0, 0]]}
    (tmp_path / "r.json").write_text(json.dumps(mfma | {"ys_major": [2], "ys_minor": [1]}))
    command = ["inspect", "gallery:gemm-a", "--json", "--reader", tmp_path / "r.json"]
    assert cli(*command).json["lds"]["read"]["ways"] == 4
    assert cli(*command, "--lds-strides", "80,1").json["lds"]["read"]["ways"] == 1


XOR = """
constexpr auto rows = make_naive_tensor_descriptor(
    make_tuple(number<kRows>{}, number<8>{}, number<8>{}), make_tuple(64, 8, 1), number<8>{}, 1);
constexpr auto swizzled = transform_tensor_descriptor(rows,
    make_tuple(make_xor_transform(make_tuple(kRows, 8)), make_pass_through_transform(8)),
    make_tuple(sequence<0, 1>{}, sequence<2>{}), make_tuple(sequence<0, 1>{}, sequence<2>{}));
constexpr auto tile = transform_tensor_descriptor(swizzled,
    make_tuple(make_pass_through_transform(kRows), make_merge_transform(make_tuple(8, 8))),
    make_tuple(sequence<0>{}, sequence<1, 2>{}), make_tuple(sequence<0>{}, sequence<1>{}));
"""


def test_an_xor_descriptor_from_cpp_frees_the_mfma_read_as_amd_publishes(cli, tmp_path):
    (tmp_path / "lds.hpp").write_text(XOR)
    (tmp_path / "r.hpp").write_text(spell("", "16 | 4, 8", "2, 1", "0, 0", "2", "1"))
    (listed,) = cli("list", tmp_path / "lds.hpp", "--json").json["descriptors"]
    assert (listed["name"], listed["line"], listed["needs"]) == ("tile", 7, ["kRows"])
    command = ["inspect", "gallery:gemm-a", "--json", "--reader", tmp_path / "r.hpp"]
    command += ["--lds-descriptor", tmp_path / "lds.hpp"]
    assert "kRows needs a value" in cli(*command).err
    assert "does not fit" in cli(*command, "--set", "kRows=32").err
    lds = cli(*command, "--set", "kRows=64").json["lds"]
    assert [(lds[k]["ways"], lds[k]["bytes_per_lane"]) for k in ("write", "read")] == [(1, 16)] * 2


def test_an_error_exits_1_and_still_prints_what_can_be_computed(cli):
    run = cli("inspect", SAMPLES / "error_h_used_twice.hpp", "--json", "--arrays")
    assert (run.status, len(run.json["coords"])) == (1, 256)
    assert run.json["findings"][0]["code"] == "h-used-twice"
    run = cli("inspect", SAMPLES / "error_division_gives_zero.hpp", "--json")
    assert (run.status, run.json["x_lengths"]) == (1, [0, 32])


def test_a_warning_exits_0_and_has_its_place(cli):
    run = cli("inspect", SAMPLES / "warning_h_unused.hpp")
    assert run.status == 0
    assert "warning_h_unused.hpp:3:20: warning: " in run.out


def test_open_names_fail_inspect_but_not_list(cli):
    assert cli("inspect", OPEN).status == 1
    run = cli("list", OPEN, "--json")
    (entry,) = run.json["encodings"]
    assert (run.status, entry["needs"], entry["encoding"]) == (0, ["Length", "Width"], None)
    assert cli("inspect", OPEN, "--set", "Length=384", "--set", "Width=3").status == 0


def test_list_fails_only_for_an_error_in_a_live_encoding(cli):
    assert cli("list", SAMPLES / "error_unclosed.hpp").status == 1
    run = cli("list", SAMPLES / "if_constexpr_chain.hpp", "--json", "--set", "Cols=768")
    assert (run.status, [entry["live"] for entry in run.json["encodings"]]) == (0, [False, True])


def test_a_set_that_does_nothing_is_pointed_out(cli):
    run = cli("inspect", "gallery:gemm-a", "--set", "K1=4")
    assert "--set K1 has no effect" in run.out


def test_several_encodings_are_listed_and_one_is_picked_by_its_line(cli):
    run = cli("inspect", SEVERAL)
    lines = [entry["line"] for entry in cli("list", SEVERAL, "--json").json["encodings"]]
    assert (run.status, lines) == (2, [14, 40, 52])
    assert all(f"{SEVERAL}:{line}" in run.err for line in lines)
    assert cli("inspect", f"{SEVERAL}:52", "--json").json["x_lengths"] == [256]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["inspct", "gallery:gemm-a"], "inspect"),
        (["inspect", "no-such-file"], "No such file"),
        (["inspect", SAMPLES], "directory"),
        (["inspect", sys.executable], "4 MiB|binary"),
        (["inspect", SAMPLES / "README.md"], "has no tile_distribution_encoding"),
        (["inspect", f"{SEVERAL}:3"], "line 3"),
        (["inspect", "gallery:nope"], "gemm-a"),
        (["inspect", "gallery:gemm-a", "--dtype", "fp7"], "unknown data type"),
        (["inspect", "gallery:gemm-a", "--target", "gfx1"], "unknown target"),
        (["inspect", "gallery:gemm-a", "--set", "kM"], "NAME=VALUE"),
        (["inspect", "gallery:gemm-a", "--lengths", "a,b"], "whole numbers"),
        (["inspect", "gallery:gemm-a", "--origin", "1,2,3"], "2 numbers"),
        (["render", "gallery:gemm-a", "-o", "x.gif"], ".png or .svg"),
        (["bench", "gallery:gemm-a", "--origin", "8,0"], "leaves"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(cli, arguments, words):
    run = cli(*arguments)
    assert (run.status, run.out) == (2, "")
    assert any(word in run.err for word in words.split("|"))


def test_text_from_a_file_is_not_markup(cli, tmp_path):
    source = (SAMPLES / "literal_alias.hpp").read_text()
    (tmp_path / "a.hpp").write_text('static_assert(0, "[/red] \x1b[2J");\n' + source)
    assert "[/red] \ufffd[2J" in cli("inspect", tmp_path / "a.hpp").out


def test_the_csv_has_a_row_per_register(cli):
    rows = list(csv.DictReader(cli("export", "gallery:gemm-a", "--format", "csv").out.splitlines()))
    # Wave 1, lane 21 holds rows 10 and 42, from column 40, of a tensor that is 4096 wide.
    row = rows[85 * 16 + 8 + 3]
    assert len(rows) == 4096
    assert list(map(int, row.values())) == [85, 1, 21, 11, 1, 3, 42, 43, 42 * 4096 + 43, 1]


@pytest.mark.parametrize(
    "flags", ["--format=json", "", "--numbers", "--function", "--function --numbers"]
)
@pytest.mark.slow
def test_an_export_reads_back_through_standard_input(cli, flags):
    text = cli("export", "gallery:gemm-a", *flags.split()).out
    assert ("K1" in text) == (flags in ("", "--function"))
    command = [sys.executable, "-m", "cktile_viz", "inspect", "-", "--json"]
    report = json.loads(subprocess.check_output(command, input=text.encode()))
    assert report["encoding"] == GEMM_A.to_dict()


def test_the_gallery_is_large_and_sound(cli):
    names = cli("gallery", "--json").json["names"]
    assert names == gallery_names()
    assert len(names) >= 24
    for name in names:
        findings = cli("inspect", f"gallery:{name}", "--json").json["findings"]
        if name in MISTAKES:
            assert [finding["code"] for finding in findings][:1] == [MISTAKES[name]]
        else:
            assert {finding["severity"] for finding in findings} <= {"note"}, name


@needs_compiler
@pytest.mark.quick
def test_verify_passes_or_exits_1(cli):
    run = cli("verify", "gallery:gemm-a", "--backend", "host", "--op", "load", "--json")
    assert run.status == 0
    assert [run.json[k] for k in ("backend", "passed", "checked", "mismatches")] == [
        "host",
        True,
        4096,
        0,
    ]
    run = cli("verify", "gallery:mfma-a", "--backend", "host", "--target", "gfx1100")
    assert run.status == 1
    assert "Placement differs" in run.out


@needs_compiler
def test_a_missing_toolchain_exits_3(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    monkeypatch.setenv("CXX", "no-such-c++")
    assert cli("verify", "gallery:gemm-a", "--backend", "host").status == 3
    monkeypatch.delenv("CXX")
    assert cli("bench", "gallery:gemm-a", "--backend", "host").status == 3


@needs_compiler
@needs_hip_python
def test_bench_reports_each_layout_beside_the_copy(cli, monkeypatch, rocm_stand_in):
    monkeypatch.setenv("ROCM_PATH", rocm_stand_in("host"))
    files = ["gallery:gemm-a", "gallery:rmsnorm"]
    report = cli("bench", *files, "--json").json
    assert "stand-in" in report["device"]
    assert [result["name"] for result in report["results"]] == files
    assert min(report["copy_gb_per_s"], *(each["gb_per_s"] for each in report["results"])) > 0
    assert "device copy" in cli("bench", files[0]).out


@needs_rocm
def test_compile_counts_instructions(cli):
    report = cli("compile", "gallery:gemm-a", "--json").json
    assert (report["scratch_bytes"], report["instructions"]["buffer_load_dwordx4"]) == (0, 2)
    assert "2 × buffer_load_dwordx4" in cli("compile", "gallery:gemm-a").out


@needs_compiler
def test_doctor_tries_things_and_says_how_to_get_the_rest(cli, monkeypatch):
    def host_check():
        return next(c for c in cli("doctor", "--json").json["checks"] if c["name"] == "host")

    monkeypatch.delenv("CK_ROOT", raising=False)  # that check is slow, and has a test of its own
    assert host_check()["ok"]
    monkeypatch.setenv("CXX", "no-such-c++")
    check = host_check()
    assert not check["ok"]
    assert "install g++" in check["detail"]


def test_without_a_display_the_window_exits_3(cli, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    run = cli("gallery:gemm-a")
    assert run.status == 3
    assert "no display" in run.err


def test_commands_other_than_render_do_not_import_qt():
    program = (
        "import atexit, sys; from cktile_viz.cli import main;"
        "atexit.register(lambda: print('PySide6' in sys.modules));"
        "main(['inspect', 'gallery:gemm-a'])"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).endswith(b"False\n")
