"""Saved captures need no compiler, so most of this runs on the gallery's."""

import io

import pytest
from msgspec.structs import replace

from benchmarks.kernel_answers import FOLDER, differences
from cktile_engine import resolve_path
from cktile_engine.document.storage import read_document, write_document
from cktile_viz.gallery import gallery_document
from tests.support import needs_real_ck

GEMM = gallery_document("gemm-kernel")


def stages_of(run):
    return {each["name"]: each for each in run.json["kernels"][0]["stages"]}


def with_instructions(document, name, **counts):
    return document.with_stage(
        name, compiled=replace(document.spec(name).compiled, instructions=counts)
    )


@pytest.mark.parametrize(("name", "answers"), [("gemm", "gemm"), ("attention", "fmha")])
def test_the_gallerys_kernels_match_their_answers(cli, name, answers):
    run = cli("path", f"gallery:{name}-kernel", "--json")
    assert (run.status, list(differences(answers, run.json["kernels"][0]))) == (0, [])


def test_attentions_s_feeds_p_in_registers_and_its_row_sums_are_not_followed(cli):
    stages = stages_of(cli("path", "gallery:attention-kernel", "--json"))
    assert stages["QKV multiply"]["inputs"] == ["QK slice", "V LDS read"]
    assert stages["QK slice"]["arrival"]["verdict"] == "same"
    assert stages["lse store"]["arrival"] is None


def test_the_report_opens_with_the_loops_costliest_findings(cli):
    found = cli("path", "gallery:attention-kernel", "--json").json["findings"]
    slow = [each["stage"] for each in found if each["code"] in ("lds-conflict", "uncoalesced")]
    assert slow == ["K LDS read", "V LDS read", "K LDS write", "O store", "Q load"]
    lines = cli("path", "gallery:attention-kernel").out.splitlines()
    assert lines[0] == "What matters most"
    assert ".hpp:141 [K LDS read, in the loop]" in lines[1]


def test_run_time_strides_are_said_to_be_assumed_and_can_be_set(cli):
    flags = "--stage", "A load", "--lengths", "256,32", "--strides", "32,1"
    before, after = (
        stages_of(cli("path", "gallery:gemm-kernel", *f, "--json")) for f in ((), flags)
    )
    assert [each["A load"]["used"] for each in (before, after)] == [0.5, 0.5]
    assert "(4096, 1)" in before["A load"]["assumed"][0]
    assert "(32, 1)" in after["A load"]["assumed"][0]
    assert after["A load"]["as_compiled"]


def test_the_compilers_width_beats_the_prediction():
    """By the rules of the banks, 64 lanes that each write 4 of every 16 bytes are 4-way or more."""
    document = with_instructions(GEMM, "A LDS write", ds_write2_b32=16)
    document = with_instructions(document, "E store", buffer_store_dwordx2=32)
    path = resolve_path(document).path
    assert tuple(path.instructions("A LDS write")) == (8, "ds_write2_b32")
    assert path["A LDS write"].lds_cost.ways >= 4
    assert path["E store"].coalescing.used == 0.5
    assert path.verdict == "same"


def test_an_edited_stage_is_predicted_and_the_others_stay_as_compiled():
    document = with_instructions(GEMM, "A LDS write", ds_write2_b32=16)
    edited = document.with_text("", document.source.replace("thread_raked", "warp_raked"))
    path = resolve_path(edited).path
    assert [each.name for each in path if not each.is_as_compiled] == ["A load", "A LDS write"]
    assert (path["A LDS write"].accesses.instruction, path["A LDS write"].lds_cost.ways) == (
        "ds_write_b128",
        1,
    )


def test_a_capture_survives_an_edit_and_a_save():
    saved = write_document(GEMM)
    edited = with_instructions(replace(GEMM, stage="B load"), "A load", buffer_load_dword=1)
    assert read_document(io.BytesIO(write_document(edited, saved)), ".cktile") == edited


def test_a_saved_capture_says_when_its_sources_have_changed(cli, tmp_path):
    (source := tmp_path / "k.cpp").write_text("one\n")
    capture = replace(GEMM.capture, source=str(source))
    capture = replace(capture, checksums=capture.checksums_of([str(source)]))
    (saved := tmp_path / "k.cktile").write_bytes(write_document(replace(GEMM, capture=capture)))

    def said():
        return [
            f["message"] for f in cli("path", saved, "--json").json["findings"] if not f["stage"]
        ]

    source.write_bytes(b"one\r\n")  # as another checkout has it
    assert said() == []
    source.write_text("two\n")
    assert said() == ["k.cpp has changed since the capture"]
    source.unlink()  # as on a colleague's machine
    assert said() == []


def test_another_command_points_a_kernel_to_capture(cli):
    assert f"cktile-viz capture {FOLDER}/gemm.cpp" in cli("inspect", FOLDER / "gemm.cpp").err


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["lost.cpp"], 2, "cannot read"),
        (["k.cktile"], 2, "is a document"),
        (["gallery:gemm-a"], 2, "has no C++ to compile"),
        ([FOLDER / "small.cpp", "-o", "small.cpp"], 2, "saved as a .cktile"),
        ([FOLDER / "small.cpp", "--target", "sm_90"], 2, "AMD targets only"),
        ([FOLDER / "small.cpp", "--ck-include", "nowhere"], 3, "does not hold"),
    ],
)
def test_capture_refuses_before_it_compiles(cli, arguments, status, message):
    run = cli("capture", *arguments)
    assert (run.status, run.out) == (status, "")
    assert message in run.err


@needs_real_ck
def test_one_of_several_kernels_is_chosen_saved_and_opened_again(cli, tmp_path):
    capture, saved = ("capture", FOLDER / "small.cpp", "-DMORE_TYPES"), tmp_path / "k.cktile"
    run = cli(*capture, "--json")
    assert [each["name"] for each in run.json["kernels"]] == [
        f"copy<{t}>" for t in ("fp16", "bf16", "fp8")
    ]
    assert "-DMORE_TYPES" in run.err  # the command is shown
    assert "choose 'copy<fp16>', 'copy<bf16>' or 'copy<fp8>' with" in cli(*capture, "-o", saved).err
    assert "has no kernel 'fp4'" in cli(*capture, "--kernel", "fp4").err
    chosen = cli(*capture, "--kernel", "bf16", "-o", saved, "--json").json["kernels"]
    assert chosen == run.json["kernels"][1:2] == cli("path", saved, "--json").json["kernels"]


def test_another_type_is_a_what_if_for_every_stage_that_shares_it(cli):
    stages = stages_of(cli("path", "gallery:gemm-kernel", "--dtype", "bf16", "--json"))
    assert {each["dtype"] for each in stages.values() if not each["as_compiled"]} == {"bf16"}
    assert [name for name, each in stages.items() if each["as_compiled"]] == ["multiply"]


def test_a_cures_blocks_allow_for_the_kernels_registers(cli):
    """Four waves of 264 VGPRs fill a CU, although its LDS would hold two blocks."""
    assert cli("swizzle", "gallery:gemm-kernel", "--json").json["trip"]["blocks_per_cu"] == 1


def test_cures_are_sought_for_elements_wider_than_a_bank(cli):
    flags = "--dtype", "fp64", "--stage", "K LDS write", "--json"
    found = cli("swizzle", "gallery:attention-kernel", *flags).json
    assert all(each["cycles"] < found["trip"]["cycles"] for each in found["cures"])
    assert not found["trip"]["free"]
