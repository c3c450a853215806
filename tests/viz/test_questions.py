import csv
import io

import pytest

from tests.support import SAMPLES

LOAD = "gallery:gemm-a"


@pytest.mark.parametrize(
    ("a", "b", "verdict", "status"),
    [
        ("gemm-a", "gemm-a", "same", 0),
        ("mfma-c", "mfma-a", "lanes", 0),
        ("gemm-c-block", "gemm-a-registers", "lds", 0),
        ("mistake-hole", "gemm-a", None, 1),
    ],
)
def test_compare_gives_a_verdict(cli, a, b, verdict, status):
    run = cli("compare", f"gallery:{a}", f"gallery:{b}", "--json", "--arrays")
    assert (run.json["verdict"], run.status) == (verdict, status)
    assert sum(map(len, run.json["needs"])) == sum(run.json["elements"].values())
    assert run.json["sentence"] in cli("compare", f"gallery:{a}", f"gallery:{b}").out


def test_compare_prints_the_permutation(cli, tmp_path):
    shuffled = tmp_path / "shuffled.hpp"
    shuffled.write_text(cli("transform", LOAD, "--shuffle", "1,0").out)
    assert "B takes A's 0 8 1 9 2 10" in cli("compare", LOAD, shuffled).out


def test_compare_refuses_unrelated_tiles_and_fails_on_a_broken_one(cli):
    unrelated = cli("compare", LOAD, "gallery:layernorm-gamma")
    assert (unrelated.status, "is not A's 64 × 64 tile" in unrelated.err) == (2, True)
    broken = cli("compare", LOAD, LOAD, "--set", "kM=8", "--json")
    assert (broken.status, broken.json["verdict"]) == (1, None)
    assert {each["layout"] for each in broken.json["findings"]} == {"A", "B"}


def test_inspect_names_the_instruction_the_reductions_and_the_fixes(cli):
    report = cli("inspect", "gallery:mfma-a", "--json").json
    assert report["matrix"]["matches"][0]["instruction"] == "v_mfma_f32_32x32x8_f16"
    assert [each["lane_steps"] for each in report["reductions"]] == [5, 1]
    text = cli("inspect", "gallery:mistake-hole").out
    assert "lane 1 starts at (0, 8)" in text
    assert "3 shuffles across 8 lanes (K0)" in text
    assert "Quick fix: Give M0 to the registers" in text
    first = cli("inspect", "gallery:mistake-hole", "--json").json["findings"][0]
    assert first["quick_fixes"][0] == "Give M0 to the registers"


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--over", "kM=64,128", "--over", "target=all"], 0),
        (["--over", "kM=16..64"], 1),
        (["--over", "kM=80"], 0),
        (["--over", "kM=80", "--strict"], 1),
        (["--over", "km[/b]=64"], 0),
        (["--over", "km=64", "--strict"], 1),
        (["--over", "kM=64", "--set", "kk=32", "--strict"], 1),
        (["--over", "kM"], 2),
        (["--over", "kM=64", "--csv", "--json"], 2),
    ],
)
def test_a_sweeps_exit_status_serves_ci(cli, arguments, status):
    assert cli("sweep", LOAD, *arguments).status == status


def test_a_sweep_names_the_cases_that_fail(cli):
    arguments = "sweep", SAMPLES / "if_constexpr_chain.hpp", "--over", "Cols=64,160,512"
    report = cli(*arguments, "--json").json
    assert [case["passed"] for case in report["cases"]] == [True, False, True]
    assert [case["scalar_per_vector"] for case in report["cases"]] == [4, None, 2]
    text = cli(*arguments).out
    assert "With Cols=160:" in text
    assert text.endswith("1 of 3 cases failed.\n")


def test_csv_keeps_the_users_text_as_text(cli):
    run = cli("sweep", LOAD, "--over", "kM=64,=SUM(1,2),+64", "--over", "@name=-1", "--csv")
    header, *rows = csv.reader(io.StringIO(run.out))
    assert header[:2] == ["kM", "'@name"]
    assert [row[:2] for row in rows] == [["64", "-1"], ["'=SUM(1,2)", "-1"], ["'+64", "-1"]]
    assert rows[0][header.index("vector")] == "8"


def test_a_sweep_asks_which_encoding_is_meant(cli):
    run = cli("sweep", SAMPLES / "several_in_one_header.hpp", "--over", "dtype=fp16")
    assert (run.status, "choose one" in run.err) == (2, True)
