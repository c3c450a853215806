import numpy as np
import pytest

from cktile_engine import Document, Encoding, InputError, Layout, Settings, resolve
from tests.support import GEMM_A, spell

NAMES = "constexpr index_t M0 = 2, M1 = 4, M2 = 8, K0 = 8, K1 = 8;\n"
FIELDS = {
    "rs": "1",
    "hs": "M0, M1, M2 | K0, K1",
    "ps_major": "1 | 1, 2",
    "ps_minor": "1 | 2, 0",
    "ys_major": "1, 2",
    "ys_minor": "0, 1",
}


def resolved(settings=None, **changes):
    return resolve(Document(NAMES + spell(**FIELDS | changes), settings=settings or Settings()))


def only(resolution, code):
    (finding,) = (each for each in resolution.findings if each.code == code)
    return finding


def test_a_sound_layout_has_no_findings():
    assert resolved().findings == ()


def test_a_dim_used_twice_is_named_and_ck_s_tile_is_still_computed():
    resolution = resolved(ys_major="2, 1", ys_minor="1, 1")
    twice, unused = only(resolution, "h-used-twice"), only(resolution, "h-unused")
    assert (twice.severity, twice.message) == ("error", "M1 is used by both P0 and Y1")
    assert unused.severity == "warning"
    assert resolution.document.source[slice(*unused.span)] == "M0"
    # M0 is held at 0, so the lower half of the rows is never loaded.
    assert (unused.elements == (np.arange(64) >= 32)[:, None]).all()
    assert resolution.layout.distribution.owners((40, 0)) == []


@pytest.mark.parametrize(
    ("changes", "code", "severity", "words", "drawable"),
    [
        ({"hs": "100 / 32, M1, M2 | K0, K1"}, "truncated-length", "warning", "100 / 32", True),
        ({"rs": "3"}, "r-unused", "warning", "of length 3", True),
        ({"hs": "M0, M1, M2 | 4, K1"}, "lane-not-wave-size", "warning", "is 32, but", True),
        ({"hs": "M0, 32, M2 | K0, K1"}, "too-many-threads", "warning", "2048 threads", True),
        ({"hs": "256, M1, M2 | K0, K1"}, "too-many-registers", "warning", "1024 registers", True),
        ({"ys_major": "0, 2"}, "y-points-at-r", "error", "Y0 points at R", True),
        ({"ys_major": "", "ys_minor": ""}, "no-y", "error", "no Y", True),
        ({"ps_major": "1 | 1 | 2", "ps_minor": "1 | 2 | 0"}, "too-many-p", "error", "3 P", True),
        ({"ps_major": " | 1, 2", "ps_minor": " | 2, 0"}, "empty-p", "error", "P0 is empty", True),
        ({"hs": "M0 / 4, M1, M2 | K0, K1"}, "zero-length", "error", "2 / 4 truncates", False),
        ({"hs": "-1, M1, M2 | K0, K1"}, "negative-length", "error", "is -1", False),
        ({"ys_major": "1, 3"}, "major-out-of-range", "error", "Y1 has major 3", False),
        ({"ys_minor": "0, -1"}, "minor-out-of-range", "error", "(K0, K1)", False),
        ({"ps_minor": "1 | 2"}, "major-minor-mismatch", "error", "P1 major has 2", False),
        ({"ps_minor": "1"}, "major-minor-mismatch", "error", "P minor has 1", False),
        ({"hs": "1 << 20, M1, M2 | K0, K1"}, "limit", "error", "2^22", False),
    ],
)
def test_mistakes_in_the_encoding(changes, code, severity, words, drawable):
    resolution = resolved(**changes)
    finding = only(resolution, code)
    assert finding.severity == severity
    assert words in finding.message
    assert (resolution.layout is not None) == drawable


def test_eleven_p_and_y_dims_are_refused_as_in_ck():
    def with_ys(number):
        hs = f"64, {', '.join('1' * number)}"
        minors = ", ".join(map(str, range(1, number + 1)))
        source = spell("", hs, "1", "0", ", ".join("1" * number), minors)
        return {finding.code for finding in resolve(Document(source)).findings}

    assert "too-many-dims" in with_ys(10)
    assert "too-many-dims" not in with_ys(9)


@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [
        (
            Settings(strides=(1, 64), vector_length=8, vector_stride=1),
            "false-stride-guarantee",
            "stride is 64",
        ),
        (Settings(strides=(4100, 1), vector_length=8), "false-alignment-guarantee", "X0 is 4100"),
        (
            Settings(target="sm_90", strides=(4100, 1), vector_length=8),
            "vector-split",
            "2 pieces of 8 B",
        ),
        (Settings(dtype="fp32", vector_length=8), "vector-split", "2 pieces of 16 B"),
        (Settings(origin=(8, 0)), "window-overrun", "at (8, 0) leaves"),
        (Settings(strides=(1, 1)), "overlapping-strides", "(1, 1)"),
        (Settings(strides=(60_000_000, 1)), "offset-overflow", "32-bit"),
        (Settings(vector_length=-1), "narrow-vector", "no vector length"),
        (Settings(vector_stride=-1), "narrow-vector", "stride 1"),
        (Settings(lengths=(64, 100)), "narrow-vector", "guarantees 4"),
        (Settings(origin=(0, 1)), "narrow-vector", "the origin along X1 is 1"),
        (Settings(contiguous_dim=0), "narrow-vector", "M2, the last H"),
    ],
)
def test_findings_about_the_tensor(settings, code, words):
    assert words in only(resolved(settings), code).message


def test_a_narrow_vector_says_which_dim_the_layout_is_meant_for():
    assert "a contiguous X1" in only(resolved(Settings(contiguous_dim=0)), "narrow-vector").fix
    column_major = resolved(Settings(lengths=(64, 64), strides=(1, 64)))
    assert "it is X0 that has stride 1" in only(column_major, "narrow-vector").fix


def test_a_vector_of_six_is_warned_about():
    resolution = resolved(Settings(vector_length=6), hs="M0, M1, M2 | K0, 6")
    assert resolution.layout.traversal.scalar_per_vector == 6
    assert only(resolution, "odd-vector").severity == "warning"


def test_the_default_tensor_is_whole_tiles_and_packed():
    tile = Encoding([], [[4], [16, 6]], [[1, 2]], [[0, 0]], [2], [1])
    tensor = Layout(tile).tensor
    assert (tensor.lengths, tensor.strides, tensor.vector_length) == ((4, 4128), (4128, 1), 8)
    assert Layout(tile, Settings(contiguous_dim=0)).tensor.strides == (1, 4096)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (Settings(lengths=(64,)), "must be 2 numbers"),
        (Settings(lengths=(0, 64)), "not 0"),
        (Settings(contiguous_dim=2), "has 2 X dims"),
        (Settings(vector_length=0), "-1 for none"),
        (Settings(lds_strides=(1, 1)), "overlap"),
        (Settings(dtype="fp17"), "unknown data type"),
        (Settings(target="gfx1"), "unknown target"),
    ],
)
def test_bad_settings_name_their_cause(settings, words):
    with pytest.raises(InputError, match=words):
        Layout(GEMM_A, settings)
