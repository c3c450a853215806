import pytest

from cktile_engine import Encoding
from tests.support import needs_real_ck, spell

PROBLEM = """
#pragma once
#include "ck_tile/ops/gemm.hpp"
#include "shape.hpp"

using Row = tensor_layout::gemm::RowMajor;
using Col = tensor_layout::gemm::ColumnMajor;
using MyProblem = UniversalGemmPipelineProblem<half_t, half_t, float, Shape,
    TileGemmUniversalTraits<false, false, false, false, Row, Col, Row>>;
"""
SHAPE = (
    "using Shape = TileGemmShape<sequence<256, 128, 32>, sequence<2, 2, 1>, sequence<32, 32, 8>>;"
)


@pytest.fixture
def zigzag(tmp_path):
    path = tmp_path / "zigzag.hpp"
    path.write_text(spell("", "2, 64 | 2, 8", "1", "1", "1, 2, 2", "0, 0, 1"))
    return path


@needs_real_ck
def test_another_known_order_is_said_and_is_no_failure(cli, zigzag):
    run = cli("verify", zigzag, "--backend", "ck", "--isa")
    assert run.status == 0
    for words in (
        "CK agrees: all 2048 registers",
        "Nothing ran on a GPU",
        "order is row-major, but the layout is set to snake",
        "4 × buffer_load_dwordx4",
        "s_endpgm",
    ):
        assert words in run.out


@needs_real_ck
def test_a_refusal_keeps_the_json_keys(cli, tmp_path):
    (tmp_path / "bad.hpp").write_text(spell("2", "64, 4", "1", "0", "0, 1", "0, 1"))
    run = cli("verify", tmp_path / "bad.hpp", "--backend", "ck", "--json")
    keys = [run.json[key] for key in ("backend", "passed", "checked", "mismatches")]
    assert (run.status, keys) == (1, ["ck", False, 0, 0])
    assert "not run on a GPU" in run.json["device"]
    assert "Y dim pointed to R" in run.json["error"]


@needs_real_ck
def test_a_real_policy_is_evaluated_into_text_that_other_commands_read(cli, tmp_path):
    (tmp_path / "problem.hpp").write_text(PROBLEM)
    (tmp_path / "shape.hpp").write_text(SHAPE)
    expression = "UniversalGemmPipelineAgBgCrPolicy::MakeADramTileDistribution<MyProblem>()"
    run = cli("evaluate", tmp_path / "problem.hpp", expression)
    assert (run.status, run.err) == (0, "")
    (tmp_path / "a.hpp").write_text(run.out)
    encoding = Encoding(**cli("inspect", tmp_path / "a.hpp", "--json").json["encoding"])
    assert (encoding.x_lengths, encoding.num_threads) == ((256, 32), 2 * 2 * 64)


@needs_real_ck
def test_an_error_in_the_file_is_one_line_with_its_place(cli, tmp_path):
    path = tmp_path / "typo.hpp"
    path.write_text("\nconstexpr int kM = kLost;\n")
    run = cli("evaluate", path, "kM")
    assert run == (1, "", f"error: {path}:2: use of undeclared identifier 'kLost'\n")


@needs_real_ck
def test_a_recursion_that_ends_in_cks_headers_is_still_the_files(cli, tmp_path):
    (path := tmp_path / "grows.hpp").write_text(
        "template <index_t... Is> auto grow(sequence<Is...>) { return grow(sequence<Is..., 0>{}); }"
        "using Endless = decltype(grow(sequence<>{}));"
    )
    run = cli("evaluate", path, "1", "--json")
    assert (run.status, run.err.count("\n")) == (1, 1)
    assert run.json["error"].endswith("exceeded maximum depth of 1024")


@needs_real_ck
def test_a_file_may_have_a_quote_in_its_name(cli, tmp_path):
    (path := tmp_path / 'a "b".hpp').write_text("using Five = number<5>;")
    assert cli("evaluate", path, "Five") == (0, "5\n", "")


@pytest.mark.parametrize(
    "command", ["verify gallery:gemm-a --backend ck", "evaluate gallery:gemm-a kM"]
)
@pytest.mark.slow
def test_missing_headers_exit_3_with_one_line(cli, command, tmp_path, monkeypatch):
    monkeypatch.delenv("CK_ROOT", raising=False)
    for flags, words in (([], "are needed"), (["--ck-include", tmp_path], "does not hold")):
        run = cli(*command.split(), *flags)
        assert (run.status, run.err.count("\n")) == (3, 1)
        assert words in run.err


@pytest.mark.parametrize("flags", ["--ck-include .", "--isa", "--backend ck --op load"])
def test_flags_of_another_back_end_are_refused(cli, flags):
    run = cli("verify", "gallery:gemm-a", *flags.split())
    assert run.status == 2
    assert "--backend ck" in run.err


@needs_real_ck
def test_doctor_says_which_order_ck_has_and_auto_never_takes_it(cli):
    report = cli("doctor", "--json").json
    check = next(each for each in report["checks"] if each["name"] == "ck")
    assert check["ok"]
    assert check["detail"].endswith("access order is row-major")
    assert next(each for each in report["checks"] if each["name"] == "capture")["ok"]
    assert report["auto"] != "ck"
