import json

import pytest

from cktile_engine import read_source
from tests.reference.rows import each_row
from tests.support import needs_compiler, spell


@pytest.fixture
def as_file(tmp_path):
    def write(name, encoding):
        (tmp_path / name).write_text(json.dumps(encoding))
        return tmp_path / name

    return write


def commas(numbers):
    return ",".join(map(str, numbers))


@each_row("algebra", faithful=True)
def test_slice_gives_ck_s_result(cli, as_file, row):
    ranges = commas(f"{b}:{e}" for b, e in zip(row["begins"], row["ends"], strict=True))
    report = cli("transform", as_file("e.json", row["encoding"]), "--slice", ranges, "--json").json
    assert {key: report[key] for key in row["expect"]} == row["expect"]


@each_row("algebra", op="embed")
def test_embed_gives_ck_s_result(cli, as_file, row):
    outer, inner = as_file("outer.json", row["outer"]), as_file("inner.json", row["inner"])
    run = cli("transform", outer, "--embed", inner, "--json")
    assert (run.json["encoding"] if run.out else None) == row["expect"]


def test_repeats_and_waves_come_first_in_every_x(cli):
    run = cli("transform", "gallery:mfma-c", "--repeat", "2,2", "--waves", "2,2")
    encoding = read_source(run.out).entries[0].encoding
    assert (run.status, encoding.hs) == (0, ((2, 2, 4, 2, 4), (2, 2, 32)))
    assert (encoding.ps_major[0], encoding.ps_minor[0]) == ((1, 2), (1, 1))


def test_source_prints_the_input_with_the_result_in_it(cli):
    run = cli("transform", "gallery:gemm-a", "--shuffle", "1,0", "--source")
    assert "M0 = kM / (M1 * M2);" in run.out
    assert [entry.name for entry in read_source(run.out).entries] == ["ATile", "ATileShuffled"]


def test_a_slice_that_ck_gets_wrong_is_warned_about_in_the_code_too(cli):
    run = cli("transform", "gallery:attention-k-96", "--slice", ":,0:64")
    assert run.status == 0
    assert "ck-refuses-slice" in run.err
    assert "// CK's get_slice_tile refuses" in run.out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "give one of"),
        (["--shuffle", "1,0", "--reduce", "0"], "give one of"),
        (["--shuffle", "0,0"], "each Y from 0 to 1 once"),
        (["--reduce", "0,1"], "at least one X"),
        (["--reduce", "2"], "0 to 1"),
        (["--slice", "0:16,:"], "M1, which belongs to the wave"),
        (["--slice", "0:32"], "2 ranges"),
        (["--slice", "1,2:3,:"], "BEGIN:END"),
        (["--waves", "2,2"], "already has waves"),
        (["--repeat", "0,1"], "positive"),
    ],
)
def test_a_bad_operation_exits_2(cli, arguments, words):
    run = cli("transform", "gallery:gemm-a", *arguments)
    assert run.status == 2
    assert words in run.err


def test_inspect_counts_what_happens_at_the_edge(cli):
    # 36 rows and 36 columns are inside; the vector of columns 96 to 103 starts inside too.
    edge = ["inspect", "gallery:gemm-a", "--json", "--lengths", "100,100", "--origin", "64,64"]
    inside, past = 36 * 36, 36 * 4
    padded = cli(*edge, "--vector-length", "8", "--pad").json
    assert padded["elements"] == {
        "inside": inside,
        "straddling": past,
        "masked": 4096 - inside - past,
        "overrun": 0,
    }
    assert "vector-straddles-edge" in {finding["code"] for finding in padded["findings"]}
    assert cli(*edge).json["elements"]["overrun"] == 4096 - inside


@needs_compiler
def test_verify_masks_a_window_on_the_padding(cli):
    run = cli("verify", "gallery:gemm-a", "--lengths", "60,64", "--pad", "--backend", "host")
    assert run.status == 0
    assert "Placement verified" in run.out


def test_a_transposing_read_is_worked_out_in_both_directions(cli, tmp_path):
    # Real CK derives this window from the operand.
    operand, window = tmp_path / "operand.hpp", tmp_path / "window.hpp"
    operand.write_text(spell("", "16 | 2, 4, 8", "2, 1", "1, 0", "2, 2", "0, 2"))
    flags = "--dtype", "fp8", "--target", "gfx950"
    window.write_text(cli("transform", operand, "--for-transpose-load", *flags).out)
    assert cli("inspect", window, "--json").json["encoding"]["hs"] == [[2, 4, 8], [1, 2, 8]]
    back = cli("transform", window, "--transpose-load", *flags, "--json").json
    assert back["encoding"] == cli("inspect", operand, "--json").json["encoding"]
    refused = cli("transform", operand, "--transpose-load", *flags)
    assert (refused.status, "rule 2 of 4" in " ".join(refused.err.split())) == (2, True)
