"""The LDS options and data paths on the command line."""

import pytest
from msgspec.structs import replace

from cktile_engine.document.storage import write_document
from cktile_engine.editing import path_steps as steps
from cktile_viz.gallery import gallery_document
from tests.support import GEMM_PATH, needs_compiler, needs_qt

BUFFERS = """constexpr auto I8 = number<8>{}; constexpr auto I1 = number<1>{};
auto Rows = make_naive_tensor_descriptor(make_tuple(64, 64), make_tuple(kPitch, 1), I8, I1);
auto Columns = make_naive_tensor_descriptor(make_tuple(64, 64), make_tuple(1, kPitch));
"""
LOAD = "gallery:gemm-a"


@pytest.fixture
def buffers(tmp_path):
    (file := tmp_path / "lds.hpp").write_text(BUFFERS)
    return file


@pytest.fixture
def padded(buffers):
    return LOAD, "--lds-descriptor", f"{buffers}:2", "--set", "kPitch=72"


def edited(tmp_path, old, new):
    assert old in GEMM_PATH.read_text()
    (file := tmp_path / "edited.cktile").write_text(GEMM_PATH.read_text().replace(old, new))
    return file


def test_there_is_no_arrival_without_a_reader(cli):
    report = cli("inspect", LOAD, "--json").json
    assert (report["arrival"], report["lds"]["read"]["ways"]) == (None, 1)


def test_inspect_says_what_arrives(cli, padded, buffers):
    def arrival(*flags):
        run = cli("inspect", *padded, *flags, "--json")
        return run.status, run.json["arrival"], [each["code"] for each in run.json["findings"]]

    assert arrival("--reader", "gallery:mfma-a") == (
        0,
        {"verdict": "same", "wrong": 0, "first": None},
        [],
    )
    assert arrival("--read-descriptor", f"{buffers}:3")[1]["verdict"] == "transposed"
    status, found, codes = arrival("--read-descriptor", f"{buffers}:2", "--reader-set", "kPitch=64")
    assert (status, found["verdict"], found["wrong"]) == (1, "wrong", 63 * 64)
    # Lane 0 seeks its second row, 32, at offset 32 × 64, which is 28 × 72 + 32.
    assert [found["first"][key] for key in ("lane", "wanted", "got")] == [0, [32, 0], [28, 32]]
    assert codes == ["wrong-arrival", "lds-unwritten"]


def test_an_exported_document_gives_the_answers_of_its_flags(cli, padded, buffers, tmp_path):
    flags = (
        *padded,
        "--reader",
        "gallery:mfma-a",
        "--read-descriptor",
        f"{buffers}:3",
        "--target",
        "gfx950",
    )
    saved = tmp_path / "trip.cktile"
    expected = cli("inspect", *flags, "--json").json
    assert cli("export", *flags, "--format", "cktile", "-o", saved).status == 0
    buffers.unlink()
    found = cli("inspect", saved, "--json").json
    for key in ("encoding", "target", "coalescing", "lds", "arrival"):
        assert found[key] == expected[key]
    assert cli("export", saved, "--format", "cktile").out == saved.read_text()


def test_a_layout_alone_is_exported_as_format_1(cli):
    assert cli("export", LOAD, "--set", "kM=128", "--format", "cktile").out.startswith("format = 1")


def test_a_direct_load_is_judged_by_where_it_lands(cli, padded):
    flags = "--lds-write", "async", "--target", "gfx950", "--json"
    report = cli("inspect", LOAD, *flags).json
    assert (report["arrival"]["verdict"], report["lds"]["write"]["instruction"]) == (
        "same",
        "buffer_load_dwordx4 lds",
    )
    run = cli("inspect", *padded, *flags)
    assert (run.status, run.json["arrival"]["verdict"]) == (1, "wrong")


def test_the_report_on_a_path(cli):
    run = cli("path", GEMM_PATH, "--json")
    (kernel,) = run.json["kernels"]
    assert (run.status, kernel["threads"], kernel["lds_bytes"], kernel["vgprs"]) == (
        0,
        256,
        24576,
        None,
    )
    assert kernel["instructions"]["ds_write_b16"] == 128
    stages = {each["name"]: each for each in kernel["stages"]}
    keys = "op", "space", "dtype", "scalar_per_vector", "bytes_per_lane", "calls"
    assert [stages["B write"][key] for key in (*keys, "ways", "base_bytes")] == [
        "store",
        "lds",
        "fp16",
        8,
        16,
        1,
        2,
        16384,
    ]
    assert [stages["multiply"][key] for key in keys] == ["warp_gemm", "vgpr", "fp32", None, None, 1]
    assert (
        "every element arrives, 2 stages with conflicts, 24 KiB of LDS"
        in cli("path", GEMM_PATH).out
    )


def test_a_misfit_is_a_finding_and_the_other_stages_still_show(cli, tmp_path):
    run = cli("path", edited(tmp_path, "kRows = 128", "kRows = 64"))
    assert run.status == 1
    assert "[B read]:12:" in run.out
    assert "128 × 32 tile does not fit in 64 × 32" in run.out
    assert "8 × ds_read_b128" in run.out


def test_other_commands_take_one_stage(cli):
    read = cli("inspect", GEMM_PATH, "--stage", "B read", "--json").json
    assert (read["x_lengths"], read["lds"]["write"]["ways"], read["lds"]["read"]["ways"]) == (
        [128, 32],
        2,
        1,
    )
    assert cli("inspect", GEMM_PATH, "--stage", "C write", "--json").json["instruction_bytes"] == 2
    assert cli("inspect", GEMM_PATH, "--stage", "multiply", "--json").json["lds"] is None
    assert cli("export", GEMM_PATH, "--stage", "C read", "--format", "json").json["hs"] == [
        [4, 8, 2],
        [8, 8],
    ]
    text = cli("inspect", GEMM_PATH, "--stage", "A load").out
    assert ("Coalescing" in text, "Matrix operand" in text, "Reduce" in text) == (
        True,
        False,
        False,
    )
    own = cli("inspect", GEMM_PATH, "--stage", "B load", "--set", "kRows=256", "--json").json
    assert own["x_lengths"] == [256, 32]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((GEMM_PATH, "--stage", "D"), "there is no stage 'D'; choose from 'A load'"),
        ((LOAD, "--stage", "read"), "--stage needs a data path"),
        ((GEMM_PATH, "--reader", LOAD), "is a data path"),
        ((f"{GEMM_PATH}:3",), "choose a stage with --stage"),
        ((LOAD, "--reader-set", "kM"), "--reader-set takes NAME=VALUE"),
        ((LOAD, "--reader-set", "kM=128"), "128 × 64 tile does not fit in 64 × 64"),
    ],
)
def test_bad_usage(cli, arguments, words):
    run = cli("inspect", *arguments)
    assert (run.status, words in run.err) == (2, True)


def test_a_value_that_no_stage_asks_for_is_reported(cli):
    run = cli("path", GEMM_PATH, "--set", "kRows=64", "--set", "kK=64", "--json")
    unused = [
        each["message"] for each in run.json["findings"] if each["code"] == "unused-parameter"
    ]
    assert unused == ["--set kRows has no effect: no stage asks for that value"]
    assert "--reader-set kQ has no effect" in cli("inspect", LOAD, "--reader-set", "kQ=1").out


def test_a_sweep_follows_the_whole_trip(cli, buffers):
    flags = (
        "--lds-descriptor",
        f"{buffers}:2",
        "--read-descriptor",
        f"{buffers}:2",
        "--reader-set",
        "kPitch=72",
    )
    run = cli("sweep", LOAD, *flags, "--over", "kPitch=64,72", "--json")
    assert [(each["arrival"], each["passed"]) for each in run.json["cases"]] == [
        ("wrong", False),
        ("same", True),
    ]
    assert (run.status, run.json["findings"]) == (1, [])


def test_a_sweep_of_a_path_fails_where_any_stage_does(cli):
    run = cli("sweep", GEMM_PATH, "--over", "kN=128,256", "--json")
    fine, broken = run.json["cases"]
    assert (fine["passed"], fine["write_ways"], fine["read_ways"], fine["lds_bytes"]) == (
        True,
        2,
        1,
        24576,
    )
    assert (broken["passed"], broken["findings"][0]["message"][:7]) == (False, "B read:")


def test_compare_says_what_changed_between_two_paths(cli, tmp_path):
    plain = edited(
        tmp_path, 'inputs = ["A load"]\nlds = { name = "MakeLds" }', 'inputs = ["A load"]'
    )
    run = cli("compare", GEMM_PATH, plain, "--strict", "--json")
    found = [tuple(each.values()) for each in run.json["changes"]]
    assert (run.status, found) == (
        1,
        [("A read", "ways", 1, 4, "worse")],
    )
    assert cli("compare", GEMM_PATH, plain).status == 0
    assert cli("compare", plain, GEMM_PATH, "--strict").status == 0
    assert cli("compare", plain, plain, "--json").json["changes"] == []


def test_compare_gives_b_values_of_its_own(cli):
    assert cli("compare", LOAD, LOAD, "--json").json["verdict"] == "same"
    assert (
        cli("compare", LOAD, LOAD, "--reader-set", "DataType=float", "--json").json["verdict"]
        == "lds"
    )


@needs_compiler
def test_verify_follows_what_the_flags_describe(cli, padded, buffers):
    def verified(*flags):
        run = cli("verify", *padded, *flags, "--backend", "host", "--json")
        return run.status, run.json["as_predicted"], [each["verdict"] for each in run.json["links"]]

    assert verified("--reader", "gallery:mfma-a") == (0, True, [])
    assert verified("--read-descriptor", f"{buffers}:3") == (
        0,
        True,
        ["same", "same", "transposed"],
    )
    wrong = "--read-descriptor", f"{buffers}:2", "--reader-set", "kPitch=64"
    assert verified(*wrong) == (1, True, ["same", "same", "wrong"])


@needs_compiler
def test_verify_takes_a_whole_path_or_one_stage_s_trip(cli):
    def stages(*flags):
        report = cli("verify", "gallery:gemm-path", *flags, "--backend", "host", "--json").json
        return [each["stage"] for each in report["links"]]

    assert len(stages()) == 11
    assert stages("--stage", "B read") == ["B load", "B write", "B read"]
    failed = cli("verify", "gallery:mistake-path", "--backend", "host")
    assert (failed.status, "something is wrong at A read" in failed.out) == (1, True)


@needs_qt
@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--view", "path"), ("A and B pair up", "2-way", "every element arrives")),
        (("--view", "multiply"), ("MFMA 32×32×8", "B read")),
        (("--view", "lds", "--stage", "A read"), ("ds_read_b128",)),
        (("--view", "lds"), ("ds_write_b128", "×2")),
    ],
)
def test_render_draws_a_path(cli, tmp_path, flags, words):
    for suffix in ("png", "svg"):
        assert (
            cli("render", "gallery:gemm-path", *flags, "-o", tmp_path / f"a.{suffix}").status == 0
        )
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert [word for word in words if word not in (tmp_path / "a.svg").read_text()] == []


@needs_qt
def test_render_refuses_a_view_that_a_stage_has_not(cli, tmp_path):
    flags = "--stage", "multiply", "--view", "lines", "-o", tmp_path / "a.png"
    run = cli("render", "gallery:gemm-path", *flags)
    assert (run.status, "does not touch global memory" in run.err) == (2, True)


def test_swizzle_ranks_the_cures_of_a_path(cli):
    report = cli("swizzle", "gallery:gemm-path", "--stage", "A write", "--json").json
    found = [(each["title"], each["free"], each["extra_bytes"]) for each in report["cures"]]
    assert found == [("Load A warp-raked", True, 0), ("Pad the rows", True, 4080)]
    assert (report["present"]["write"]["ways"], report["padding"]["extra_bytes"]) == (2, 4080)


@needs_compiler
def test_verify_says_when_a_link_was_not_followed(cli, tmp_path):
    document = steps.set_inputs(replace(gallery_document("gemm-path"), stage="A write"), [])
    (file := tmp_path / "open.cktile").write_bytes(write_document(document))
    assert "only in part: what reaches A write" in cli("verify", file, "--backend", "host").out


def test_a_stage_without_memory_accesses_is_not_compiled_as_a_copy(cli):
    run = cli("compile", "gallery:gemm-path", "--stage", "multiply")
    assert (run.status, "makes no memory access" in run.err) == (2, True)


def test_another_type_names_a_warp_gemm_for_it(cli):
    out = cli("path", "gallery:gemm-path", "--dtype", "bf16").out
    assert "such as WarpGemmMfmaBf16Bf16F32M32N32K16." in out


def test_the_report_says_where_a_tile_is_transposed(cli):
    assert "(transposed at read)" in cli("path", "gallery:transpose-path").out
