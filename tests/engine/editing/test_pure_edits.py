"""Edits on the encoding alone."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cktile_engine import Encoding
from cktile_engine.editing.draft import edited
from cktile_engine.editing.edits import (
    NEW_WAVE,
    Add,
    AddX,
    Merge,
    Move,
    Release,
    Remove,
    RemoveX,
    Rename,
    Resize,
    Row,
    RowKind,
    Split,
    describe_edit,
)
from cktile_engine.findings import InputError, has_errors
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.encoding import DimId
from cktile_engine.tile.validation import check_encoding
from tests.engine.editing.random_edits import any_edit, random_edit
from tests.support import encodings, gallery_layout

X0, X1, R = Row(RowKind.X, 0), Row(RowKind.X, 1), Row(RowKind.R)
WAVE, LANE, Y = Row(RowKind.P, 0), Row(RowKind.P, 1), Row(RowKind.Y)
COPY, M0, M1, M2 = DimId(0, 0), DimId(1, 0), DimId(1, 1), DimId(1, 2)
K0, K1 = DimId(2, 0), DimId(2, 1)
GEMM = gallery_layout("gemm-a").encoding
ROW = Encoding([], [[64, 4]], [[1]], [[0]], [1], [1])
TWICE = Encoding([], [[64, 4, 2]], [[1, 1]], [[0, 1]], [1, 1], [1, 2])


def board(encoding):
    """The X rows, R, the P rows and Y, with each dim as its length."""
    owners = [[encoding.length_of(dim) for dim in dims] for dims in (*encoding.ps, encoding.ys)]
    rows = [*encoding.hs, encoding.rs, *owners]
    return " | ".join(" ".join(str(int(length)) for length in row) or "-" for row in rows)


def mapping(encoding):
    return TileDistribution(encoding).elements


DISTINCT = Encoding([7], [[2, 3, 4], [5, 6]], [[1, 0], [1, 2]], [[1, 0], [2, 0]], [1, 2], [0, 1])


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (Move(M0, X0, 0), "2 3 4 | 5 6 | 7 | 3 7 | 4 5 | 2 6"),
        (Move(M0, X0, 1), "2 3 4 | 5 6 | 7 | 3 7 | 4 5 | 2 6"),
        (Move(M0, X0, 2), "3 2 4 | 5 6 | 7 | 3 7 | 4 5 | 2 6"),
        (Move(M2, X0, 0), "4 2 3 | 5 6 | 7 | 3 7 | 4 5 | 2 6"),
        (Move(M1, X1, 1), "2 4 | 5 3 6 | 7 | 3 7 | 4 5 | 2 6"),
        (Move(M1, R, 0), "2 4 | 5 6 | 3 7 | 3 7 | 4 5 | 2 6"),
        (Move(COPY, X0, 3), "2 3 4 7 | 5 6 | - | 3 7 | 4 5 | 2 6"),
        (Move(M2, LANE, 2), "2 3 4 | 5 6 | 7 | 3 7 | 5 4 | 2 6"),
        (Move(K0, Y, 1), "2 3 4 | 5 6 | 7 | 3 7 | 4 | 2 5 6"),
        (Release(0), "2 3 4 | 5 6 | 7 | 7 | 4 5 | 2 6"),
        (Split(K1, 2), "2 3 4 | 5 3 2 | 7 | 3 7 | 4 5 | 2 3 2"),
        (Merge(M1), "2 12 | 5 6 | 7 | 12 7 | 5 | 2 6"),
        (Resize(K0, 9), "2 3 4 | 9 6 | 7 | 3 7 | 4 9 | 2 6"),
        (Add(X1, 1, 9, LANE), "2 3 4 | 5 9 6 | 7 | 3 7 | 9 4 5 | 2 6"),
        (Add(R, 0, 9, None), "2 3 4 | 5 6 | 9 7 | 3 7 | 4 5 | 2 6"),
        (Remove(M1), "2 4 | 5 6 | 7 | 7 | 4 5 | 2 6"),
        (AddX(1), "2 3 4 | 1 | 5 6 | 7 | 3 7 | 4 5 | 1 2 6"),
        (RemoveX(0), "5 6 | 7 | 7 | 5 | 6"),
    ],
)
def test_each_edit_does_what_it_says(edit, expected):
    assert board(edited(DISTINCT, edit)) == expected


@pytest.mark.parametrize(
    ("encoding", "edit", "expected"),
    [
        (GEMM, Move(M1, Y, 0), "2 4 8 | 8 8 | 1 | 8 8 | 4 2 8"),
        (ROW, Move(DimId(1, 1), NEW_WAVE, 0), "64 4 1 | - | 4 | 64 | 1"),
        (ROW, Move(DimId(1, 0), Y, 0), "64 4 | 1 | 1 | 64 4"),
        (edited(GEMM, Merge(K0)), Move(K0, X0, 3), "2 4 8 64 | 1 | 1 | 4 | 8 64 | 2"),
    ],
)
def test_an_emptied_wave_goes_and_other_rows_get_a_dim_of_1(encoding, edit, expected):
    assert board(edited(encoding, edit)) == expected


def test_a_dim_used_twice_moves_by_one_use_or_by_all():
    dim, lane = DimId(1, 1), Row(RowKind.P, 0)
    assert board(edited(TWICE, Move(dim, Y, 2, claim=2))) == "64 4 2 | - | 64 4 | 2 4"
    assert board(edited(TWICE, Move(dim, lane, 0))) == "64 4 2 | - | 4 64 | 2"
    assert check_encoding(edited(TWICE, Release(1))) == ()


def test_a_merge_with_an_idle_dim_keeps_the_other_s_owner():
    padded = edited(GEMM, Add(X1, 1, 1, WAVE))
    assert edited(padded, Merge(DimId(2, 1))) == GEMM


@pytest.mark.parametrize(
    ("encoding", "edit", "words"),
    [
        (GEMM, Move(COPY, Y, 0), "no Y point at R"),
        (GEMM, Move(K1, R, 0), "give K1 to the wave or lane first"),
        (GEMM, Add(R, 0, 2, Y), "no Y point at R"),
        (GEMM, Move(K1, NEW_WAVE, 0), "no third P"),
        (GEMM, Move(K1, X0, 4), "positions 0 to 3, not 4"),
        (GEMM, Move(K1, Row(RowKind.X, 2), 0), "X2 is not one of"),
        (GEMM, Move(K1, Y, 0, claim=0), "is not K1"),
        (GEMM, Release(5), "no entry 5"),
        (GEMM, Split(K1, 3), "3 does not divide K1, 8"),
        (GEMM, Merge(K1), "K1 is last"),
        (GEMM, Resize(K1, 0), "at least 1"),
        (GEMM, Resize(K1, 1 << 20), "over the limit"),
        (GEMM, Rename(K1, "2 fast"), "not a C++ name"),
        (GEMM, Remove(DimId(3, 0)), "no dim with major 3"),
        (ROW, RemoveX(0), "at least one X"),
        (edited(ROW, Remove(DimId(1, 1))), Remove(DimId(1, 1)), "must stay"),
        (Encoding([], [[2] * 10], [[1]], [[0]], [1] * 9, range(1, 10)), Split(M1, 1), "at most 10"),
        (Encoding([], [[2]], [[1]], [[5]], [1], [0]), Remove(M0), "minor 5"),
    ],
)
def test_what_ck_would_refuse_is_refused_in_words(encoding, edit, words):
    with pytest.raises(InputError) as refusal:
        edited(encoding, edit)
    assert words in str(refusal.value)


@given(encodings(), st.data())
def test_a_split_moves_no_element_and_a_merge_undoes_it(encoding, data):
    dim = data.draw(st.sampled_from(list(encoding.dims)))
    length = encoding.length_of(dim)
    inner = data.draw(st.sampled_from([n for n in range(1, length + 1) if length % n == 0]))
    split = edited(encoding, Split(dim, inner))
    assert np.array_equal(mapping(split), mapping(encoding))
    assert edited(split, Merge(dim)) == encoding


@given(encodings(), st.data())
def test_removing_undoes_adding(encoding, data):
    x = data.draw(st.integers(0, len(encoding.hs) - 1))
    at = data.draw(st.integers(0, len(encoding.hs[x])))
    added = edited(encoding, Add(Row(RowKind.X, x), at, 2, Y))
    assert edited(added, Remove(DimId(x + 1, at))) == encoding
    assert edited(edited(encoding, AddX(x)), RemoveX(x)) == encoding


@given(encodings(), st.integers(0, 1 << 32))
def test_no_run_of_edits_leads_to_an_error(encoding, seed):
    rng = random.Random(seed)
    for _ in range(8):
        assert describe_edit(encoding, any_edit(encoding, rng))
        encoding = edited(encoding, random_edit(encoding, rng))
        assert not has_errors(check_encoding(encoding))


@pytest.mark.parametrize(
    ("edit", "title"),
    [
        (Move(K1, LANE, 0), "Give K1 to the lane"),
        (Move(K0, LANE, 0), "Put K0 before M2 in the lane"),
        (Move(M0, X0, 3), "Put M0 last in X0"),
        (Move(M1, R, 0), "Move M1 to R"),
        (Release(0), "Take M1 from the wave"),
        (Split(K0, 2), "Split K0 into 4 × 2"),
        (Merge(K0), "Merge K0 with K1"),
        (Add(X0, 0, 2, Y), "Add a dim of 2 to X0 for the registers"),
        (AddX(2), "Add an X dim after X1"),
    ],
)
def test_an_edit_is_described_in_the_user_s_names(edit, title):
    assert describe_edit(GEMM, edit) == title
