"""`solve`, whose proof is that real CK compiles its C++ to the same path."""

import pytest

from tests.support import CLANG_22, needs_clang_22

HALF, FP4 = "WarpGemmMfmaF16F16F32M32N32K16", "WarpGemmMfma_f32_16x16x128_fp4"
MIXED = "WarpGemmMfma_f32_16x16x128_f8f6f4<fp8_t, pk_fp4_t>"


def lds_ways(report):
    return {stage["ways"] for stage in report["kernels"][0]["stages"] if stage["space"] == "lds"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([HALF, "--tile", "128x128x32"], "store_tile("),
        ([HALF, "--tile", "64x64x32", "--b-order", "row"], "store_tile("),
        ([HALF, "--tile", "64x64x64", "--b-order", "row", "--target", "gfx950"], "tile_transpose("),
        ([HALF, "--tile", "64x64x32", "--direct"], "async_load_tile("),
        ([FP4, "--tile", "64x64x256"], "e8m0_t"),
        ([FP4, "--tile", "64x64x256", "--direct"], "#error"),
        ([HALF, "--tile", "128x128x96", "--direct", "--target", "gfx950"], "async_load_tile("),
        (["WarpGemmMfma_f32_16x16x128_fp8_fp8", "--tile", "64x64x128"], "fp8_t"),
    ],
)
def test_the_path_is_right_and_free_of_conflicts(cli, arguments, words):
    report = cli("solve", *arguments, "--json").json
    assert (lds_ways(report), words in report["text"]) == ({1}, True)
    assert not [each for each in report["findings"] if each["severity"] == "error"]


def test_a_saved_solution_exports_the_same_kernel(cli, tmp_path):
    arguments, saved = (FP4, "--tile", "64x64x256"), tmp_path / "solved.cktile"
    assert cli("solve", *arguments, "-o", saved).status == 0
    assert cli("export", saved, "--format", "kernel").out == cli("solve", *arguments).out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([HALF, "--tile", "128x128"], "M × N × K"),
        ([HALF, "--tile", "64x64x32", "--scales"], "takes no scales"),
        ([FP4, "--tile", "64x64x256", "--target", "gfx1201"], "gfx1201"),
    ],
)
def test_what_cannot_be_solved_is_refused_with_the_cause(cli, arguments, words):
    run = cli("solve", *arguments)
    assert (run.status, words in " ".join(run.err.split())) == (2, True)


def test_a_verdict_that_rests_on_gfx1250_s_order_of_k_is_unconfirmed(cli, tmp_path):
    name = "WarpGemmWmma_f32_16x16x128_f8f6f4<fp8_t, pk_fp4_t>"
    run = cli("solve", name, "--tile", "32x32x128", "-o", tmp_path / "solved.cktile")
    assert "with their scales (unconfirmed)" in run.out


@needs_clang_22
def test_capturing_the_solution_gives_the_same_path(cli, tmp_path):
    source, target = tmp_path / "solved.cpp", ("--target", "gfx950")
    arguments = MIXED, "--tile", "16x16x128", "--waves", "1x1", "--a-order", "column"
    solved = cli("solve", *arguments, *target, "-o", source, "--json").json
    captured = cli("capture", source, *target, "--compiler", CLANG_22, "--json").json

    def summary(report):
        (kernel,) = report["kernels"]
        stages = ((s["role"], s["instruction"], str(s["encoding"])) for s in kernel["stages"])
        return sorted(stages), kernel["arrival"], lds_ways(report)

    assert summary(captured) == summary(solved)
