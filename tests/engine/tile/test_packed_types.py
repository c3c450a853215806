"""Types that share their bytes. The sizes and the order within a pack are those of CK's headers."""

import pytest

from cktile_engine import Encoding, Layout, Settings
from cktile_engine.advice import Request, suggest
from cktile_engine.analysis.checks import check_layout
from cktile_engine.hardware.dtypes import DTYPES
from tests.engine.cpp.comparison import Case, compiled, disagreement
from tests.support import needs_real_ck


def rows(vector, ys=([1, 2], [0, 1])):
    return Encoding([], [[2, 16], [4, vector]], [[1, 2]], [[1, 0]], *ys)


def warnings_of(encoding, **settings):
    layout = Layout(encoding, Settings(target="gfx950", **settings))
    return {each.code: each.message for each in check_layout(layout) if each.severity != "note"}


@needs_real_ck
def test_sizes_and_packs_are_real_ck_s():
    cases, expected = [], []
    for name in ("pk_fp4", "pk_int4", "e8m0", "uint8", "int16"):
        dtype = DTYPES[name]
        spelling = dtype.ck_names[0]
        cases += [Case("", f"sizeof({spelling})")]
        cases += [Case("", f"numeric_traits<{spelling}>::PackedSize")]
        expected += [dtype.size, dtype.packed_size]
    assert compiled(cases, "gfx942") == expected
    assert not any(map(disagreement, cases, expected))


@pytest.mark.parametrize(
    ("dtype", "bits"),
    [("pk_fp4", [0, 4, 8, 64]), ("pk_int4", [4, 0, 12, 68]), ("pk_fp6x16", [0, 6, 12, 96])],
)
def test_where_elements_0_1_2_and_16_start(dtype, bits):
    assert [DTYPES[dtype].bit_of(offset) for offset in (0, 1, 2, 16)] == bits


def test_32_fp4_are_one_vector_of_16_bytes():
    # Real CK gives ScalarPerVector 32 and 2 accesses for this.
    layout = Layout(rows(32), Settings("pk_fp4", "gfx950"))
    assert (layout.traversal.scalar_per_vector, layout.vector_bytes) == (32, 16)
    assert (len(layout.traversal.registers), warnings_of(rows(32), dtype="pk_fp4")) == (2, {})


@pytest.mark.parametrize(
    ("encoding", "settings", "code", "words"),
    [
        (rows(1), {}, "vector-splits-pack", "not whole packs of 2"),
        (rows(8), {"dtype": "pk_fp6x16"}, "vector-splits-pack", "not whole packs of 16"),
        (rows(32, ([2, 1], [1, 0])), {}, "pack-not-last-y", "not the last Y"),
        (
            rows(32),
            {"strides": (129, 1), "vector_length": 32},
            "offset-splits-pack",
            "the one at 129 is taken from 128",
        ),
    ],
)
def test_what_ck_rounds_down_without_a_word_is_warned_about(encoding, settings, code, words):
    assert words in warnings_of(encoding, **{"dtype": "pk_fp4"} | settings)[code]


@pytest.mark.parametrize(("dtype", "vector"), [("pk_fp4", 32), ("pk_fp6x16", 16), ("int16", 8)])
def test_suggestions_are_in_the_type_that_was_asked_for(dtype, vector):
    best = suggest(Request((64, 256), 256, Settings(dtype, "gfx950"))).candidates[0].layout
    assert (best.dtype.name, best.traversal.scalar_per_vector) == (dtype, vector)
