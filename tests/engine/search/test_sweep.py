from itertools import islice, product

import pytest

from cktile_engine import Document, InputError, resolve
from cktile_engine.document import Choice
from cktile_engine.document.model import ChoiceByLine
from cktile_engine.hardware.targets import FAMILIES
from cktile_engine.search.sweep import MAX_CASES, Sweep, parse_axis
from cktile_viz.gallery import gallery_document
from tests.support import SAMPLES, spell

BRANCHES = (SAMPLES / "if_constexpr_chain.hpp").read_text()


def sweep(document, *axes):
    return Sweep(document, [parse_axis(text) for text in axes])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("kM=64, 128,64", ["64", "128"]),
        ("kM=24..100", ["24", "48", "96"]),
        ("kM=-1..5+3,9", ["-1", "2", "5", "9"]),
        ("T=tuple<sequence<1,2>>,sequence<3,4>", ["tuple<sequence<1,2>>", "sequence<3,4>"]),
        ("n=1<<4,max(1,2),(1<2),8>>1", ["1<<4", "max(1,2)", "(1<2)", "8>>1"]),
        ("dtype=half_t,fp8", ["fp16", "fp8"]),
        ("target=all", list(FAMILIES)),
    ],
)
def test_values_are_read_as_typed(text, values):
    assert list(parse_axis(text).values) == values


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["kM"], "NAME=VALUE"),
        (["kM=1,,2"], "empty value"),
        (["T=sequence<1,2"], "closing >"),
        (["kM=64..32"], "backwards"),
        (["kM=0..8"], "starts at 1"),
        (["kM=1..8+0"], "step of 0"),
        (["kM=a..b"], "FIRST..LAST"),
        (["dtype=fp17"], "unknown data type"),
        (["kM=1", "kM=2"], "swept twice"),
        (["kM=1..2000000000+1"], f"limit of {MAX_CASES}"),
        (["kM=1..100+1", "kK=1..100+1"], f"100 × 100 cases are over the limit of {MAX_CASES}"),
    ],
)
def test_bad_axes_are_refused_by_name(texts, words):
    with pytest.raises(InputError, match=words):
        sweep(Document(""), *texts)


def test_every_case_has_the_figures_of_the_policys_arithmetic():
    cases = sweep(gallery_document("gemm-a"), "kM=16..128", "dtype=fp16,fp8", "target=gfx942,sm_90")
    expected = list(product([16, 32, 64, 128], [2, 1], ["gfx942", "sm_90"]))
    assert len(cases) == len(expected)
    for row, (rows, size, target) in zip(cases, expected, strict=True):
        assert row.document.settings.target == row.values["target"] == target
        assert len(row.cells) == len(cases.header)
        bytes_per_thread = rows * 64 * size // 256
        assert row.fails() == (bytes_per_thread < 16)
        if not row.fails():
            assert (row.vector, row.registers) == (16 // size, bytes_per_thread // 4)
            assert resolve(row.document).layout.encoding.x_lengths == row.tile == (rows, 64)


@pytest.mark.parametrize("ordinal", [None, 0, 1])
def test_each_case_follows_the_function_to_its_live_branch(ordinal):
    choice = None if ordinal is None else Choice("MakeRowLayout", ordinal)
    rows = list(sweep(Document(BRANCHES, encoding=choice), "Cols=64,512,160,32"))
    assert [row.tile for row in rows] == [(32, 64), (512,), None, (32, 32)]
    assert rows[2].severity == "error"
    assert [resolve(rows[i].document).entry.line for i in (0, 1)] == [10, 22]


def test_a_choice_leaves_a_dead_branch_unless_it_was_made_by_line():
    document = Document(BRANCHES, {"Cols": 512}, encoding=Choice("MakeRowLayout", 0))
    assert resolve(document).document.encoding == Choice("MakeRowLayout", 1)
    by_line = Document(BRANCHES, {"Cols": 512}, encoding=ChoiceByLine("MakeRowLayout", 0))
    assert resolve(by_line).findings[0].code == "dead-branch"


def test_a_choice_that_is_gone_moves_within_its_function():
    other = spell("", "64, 8", "1", "0", "1", "1")
    document = Document(other + BRANCHES, {"Cols": 512}, encoding=Choice("MakeRowLayout", 2))
    assert resolve(document).layout.encoding.x_lengths == (512,)
    assert resolve(document).document.encoding == Choice("MakeRowLayout", 1)


def test_a_layout_that_a_target_lacks_is_not_replaced_by_another():
    row = spell("", "get_warp_size(), 8", "1", "0", "1", "1")
    source = f"{row.replace(' E ', ' Other ')}\n#ifdef __gfx942__\n{row}\n#endif\n"
    rows = sweep(Document(source, encoding=Choice("E")), "target=gfx942,gfx90a")
    assert [each.fails() for each in rows] == [False, True]


def test_a_sweep_does_no_more_than_is_asked_of_it(monkeypatch):
    read, seen = Document.read, []
    monkeypatch.setattr(Document, "read", lambda self: seen.append(self) or read(self))
    list(islice(sweep(gallery_document("gemm-a"), "kM=32..3200+32"), 2))
    assert {str(each.parameters["kM"]) for each in seen} == {"32", "64"}


def test_a_name_that_no_case_asks_for_is_reported():
    cases = sweep(gallery_document("gemm-a"), "km=64", "kK=64", "dtype=fp16")
    assert [each.message.split()[0] for each in cases.unused_axes(list(cases))] == ["km"]
