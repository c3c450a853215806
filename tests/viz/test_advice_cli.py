import pytest

from cktile_engine import Encoding, export_ck

MFMA_READ = Encoding([], [[16], [4, 8]], [[2, 1]], [[0, 0]], [2], [1])


@pytest.fixture
def reader(tmp_path):
    path = tmp_path / "reader.hpp"
    path.write_text(export_ck(MFMA_READ))
    return path


def test_inspect_counts_lines_and_names_the_lanes_that_collide(cli):
    report = cli("inspect", "gallery:one-row-per-lane", "--json", "--arrays").json
    counted = report["coalescing"]
    assert (counted["lines_per_instruction"], counted["line_use"]) == (64, 16 / 128)
    assert [registers[0] for registers in report["lines"][:64]] == list(range(64))
    assert report["lds"]["read"]["collisions"][0]["lanes"] == [0, 1, 2, 3, 20, 21, 22, 23]
    assert "LDS read" not in cli("inspect", "gallery:one-row-per-lane").out
    text = cli("inspect", "gallery:one-row-per-lane", "--lds-read", "load").out
    for words in ("64 lines of 128 B (12% used)", "lanes 0–3, 20–23 meet", "[uncoalesced]"):
        assert words in text
    assert "unconfirmed" in cli("inspect", "gallery:gemm-a-wave32", "--target", "gfx1201").out


@pytest.mark.parametrize("kind", ["padding", "xor"])
def test_the_code_that_swizzle_prints_cures_the_conflict(cli, reader, tmp_path, kind):
    pair = "gallery:gemm-a", "--reader", reader
    report = cli("swizzle", *pair, "--json").json
    assert (report["present"]["read"]["ways"], report["padding"]["strides"]) == (4, [80, 1])
    assert report[kind]["code"] in cli("swizzle", *pair).out
    (tmp_path / "lds.hpp").write_text(report[kind]["code"])
    cured = *pair, "--lds-descriptor", tmp_path / "lds.hpp"
    costs = cli("inspect", *cured, "--json").json["lds"]
    assert (costs["write"]["ways"], costs["read"]["ways"]) == (1, 1)
    assert "already free" in cli("swizzle", *cured).out


def test_the_code_that_suggest_prints_is_its_winner(cli, tmp_path):
    asked = "suggest", "--tile", "96x64", "--threads", 128, "--dtype", "fp32", "--top", 3
    first, *others = cli(*asked, "--json").json["candidates"]
    assert len(others) == 2
    assert cli(*asked).out.endswith(first["text"])
    (tmp_path / "best.hpp").write_text(first["text"])
    report = cli("inspect", tmp_path / "best.hpp", "--dtype", "fp32", "--json").json
    assert (report["encoding"], report["findings"]) == (first["encoding"], [])
    assert (report["x_lengths"], report["p_lengths"]) == ([96, 64], [2, 64])


def test_suggest_takes_a_file_s_tile_a_partner_and_an_operand(cli, reader):
    best = cli("suggest", "gallery:one-row-per-lane", "--reader", reader, "--json").json
    best = best["candidates"][0]
    assert Encoding(**best["encoding"]).x_lengths == (256, 64)
    assert (best["lds"]["write"]["ways"], best["lds"]["read"]["ways"]) == (1, 1)
    operand = "WarpGemmMfma_f32_32x32x16_fp8_fp8:B"
    best = cli("suggest", "--tile", "128x32", "--operand", operand, "--json").json["candidates"][0]
    assert (best["scalar_per_vector"], best["coalescing"]["bytes_per_lane"]) == (8, 8)


def test_measuring_without_a_card_is_refused(cli):
    run = cli("suggest", "--tile", "64x64", "--measure", 2, "--backend", "host")
    assert run.status == 3
    assert "needs a GPU" in run.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "either FILE or --tile"),
        (("gallery:gemm-a", "--tile", "8x8"), "either FILE or --tile"),
        (("--tile", "big"), "whole numbers"),
        (("--tile", "64x64", "--threads", 100), "whole waves"),
        (("--tile", "64x64", "--operand", "A"), "--operand takes"),
        (("--tile", "64x64", "--lds-descriptor", "x.hpp"), "goes with --reader"),
    ],
)
def test_suggest_refuses_bad_usage(cli, arguments, words):
    run = cli("suggest", *arguments)
    assert run.status == 2
    assert words in run.err
