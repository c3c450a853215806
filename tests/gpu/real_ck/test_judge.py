"""Each comparison can fail, and each refusal is the right layout's."""

import re
import shutil

import pytest
from msgspec.structs import replace

from cktile_engine import Encoding, Layout, Settings
from cktile_engine.findings import InputError
from cktile_gpu import GpuError, Snippet, Toolchain, Worker
from cktile_gpu.real_ck.toolchain import find_compiler
from tests.support import GEMM_A, needs_real_ck

pytestmark = needs_real_ck
# Two rows of two vectors each, so that a snake is not row-major.
ZIGZAG = Layout(Encoding([], [[2, 64], [2, 8]], [[1]], [[1]], [1, 2, 2], [0, 0, 1]))
SQUARE = Encoding([], [[8, 2], [8, 2]], [[1, 2]], [[0, 0]], [1, 2], [1, 1])


def exported_as(layout, **other):
    """The engine is asked about one layout, and CK is given the text of another."""
    doctored = Layout(Encoding(**layout.encoding.to_dict() | other), layout.settings)
    return replace(Snippet.of(doctored), layout=Snippet.of(layout).layout)


def row(*lengths, **settings):
    return Layout(Encoding([], [[64, *lengths]], [[1]], [[0]], [1], [1]), Settings(**settings))


GOOD = Snippet.of(Layout(GEMM_A))
EDGE = Snippet.of(Layout(GEMM_A, Settings(lengths=(60, 64), strides=(72, 1), pad=True)))
CASES = {
    "Y at R": Snippet.of(Layout(Encoding([2], [[64, 4]], [[1]], [[0]], [0, 1], [0, 1]))),
    "good": GOOD,
    "lanes transposed": exported_as(Layout(SQUARE), ps_major=[[2, 1]]),
    "registers transposed": exported_as(Layout(SQUARE), ys_major=[2, 1]),
    "fewer registers": exported_as(row(4), hs=[[64, 2]]),
    "narrower view": replace(GOOD, window=GOOD.window.replace("number<8>", "number<2>")),
    "other stride": replace(
        EDGE, window=EDGE.window.replace("make_tuple(72, 1)", "make_tuple(80, 1)")
    ),
    "no masks": replace(EDGE, window=EDGE.window.replace("sequence<1, 1>", "sequence<0, 1>")),
    "odd vector": Snippet.of(row(6, vector_length=6)),
    "wide vector": Snippet.of(row(64, vector_length=64)),
    "dropped store": Snippet.of(row(16, vector_length=16)),
    "half a wave": Snippet.of(Layout(Encoding([], [[32, 4]], [[1]], [[0]], [1], [1]))),
    "H used twice": Snippet.of(Layout(Encoding([], [[2, 64]], [[1]], [[1]], [1, 1], [0, 0]))),
    "large": Snippet.of(
        Layout(Encoding([], [[16, 256, 64], [16]], [[1], [1]], [[1], [2]], [1, 2], [0, 0]))
    ),
}


@pytest.fixture(scope="module")
def reports():
    with Worker() as worker:
        return dict(zip(CASES, worker.judge_all([*CASES.values()], Toolchain()), strict=True))


def test_a_good_layout_passes_among_bad_ones_with_one_instruction_per_vector(reports):
    report = reports["good"]
    assert (report.passed, report.checked, report.error) == (True, 64 * 64, None)
    assert "not run on a GPU" in report.device
    for name in ("buffer_load_dwordx4", "buffer_store_dwordx4"):
        assert report.kernel.instructions[name] == report.kernel.listing.count(name) == 2
    highest = max(map(int, re.findall(r"\bv(?:\[\d+:)?(\d+)", report.kernel.listing)))
    assert (report.kernel.vgprs, report.kernel.scratch_bytes) == (highest + 1, 0)


def test_the_largest_tile_is_checked_in_full(reports):
    assert (reports["large"].passed, reports["large"].checked) == (True, 1 << 22)


def test_wrong_lanes_are_found(reports):
    report = reports["lanes transposed"]
    assert not report.passed
    assert report.mismatches == len(report.elements) == (64 - 8) * 4  # all but the diagonal
    assert report.examples[0] == "wave 0, lane 1, register 0 holds (2, 0) in CK, not (0, 2)"


def test_wrong_registers_and_a_wrong_vector_dim_are_found(reports):
    report = reports["registers transposed"]
    assert report.mismatches == 64 * 2 + 1
    assert report.examples[0] == "the vector is 2 along Y0 in CK, not 2 along Y1"


def test_another_number_of_registers_is_found(reports):
    report = reports["fewer registers"]
    assert not report.passed
    assert "threads × registers × X dims are 64 × 2 × 1 in CK, not 64 × 4 × 1" in report.examples


def test_a_wrong_width_is_found_and_is_the_only_mismatch(reports):
    report = reports["narrower view"]
    assert (report.passed, report.mismatches) == (False, 1)
    assert report.examples == ("the vector is 2 along Y1 in CK, not 8 along Y1",)


def test_other_offsets_and_other_masks_are_found(reports):
    # Rows 1 to 59 have 8 vectors each, and so have the 4 rows beyond the tensor.
    assert (reports["other stride"].mismatches, reports["no masks"].mismatches) == (59 * 8, 4 * 8)
    assert "in CK, not masked" in reports["no masks"].examples[0]


def test_a_refused_encoding_gets_cks_own_reason(reports):
    report = reports["Y at R"]
    assert (report.passed, report.checked, report.window) == (False, 0, None)
    assert re.fullmatch(r"ck_tile/\S+encoding.hpp:\d+: .*Y dim pointed to R dim", report.error)


def test_a_layout_that_ck_cannot_load_is_still_compared(reports):
    report = reports["odd vector"]
    assert (report.passed, report.checked, report.mismatches) == (False, 64 * 6, 0)
    assert (report.window.scalar_per_vector, report.kernel) == (6, None)
    assert "buffer_addressing" in report.error
    assert len(report.error) < 200


def test_a_refusal_whose_trail_ends_inside_ck_is_still_the_layouts(reports):
    report = reports["wide vector"]
    assert (report.passed, report.mismatches, report.window.scalar_per_vector) == (False, 0, 64)
    assert "not implemented" in report.error


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("dropped store", "to nothing"),
        ("half a wave", "lane dim is 32"),
        ("H used twice", "has an error"),
    ],
)
def test_a_mistake_that_ck_accepts_is_no_pass(reports, name, note):
    report = reports[name]
    assert (report.passed, report.mismatches, report.error) == (False, 0, None)
    assert note in report.notes[0]


def doctored_ck(folder, changes):
    """A copy of CK's core with substitutions in its tile windows."""
    real = find_compiler(Toolchain()).ck_include / "ck_tile"
    shutil.copytree(real / "core", folder / "ck_tile/core")
    shutil.copy(real / "core.hpp", folder / "ck_tile")
    for old, new in changes.items():
        hits = 0
        for header in folder.glob("ck_tile/core/tensor/tile_window*.hpp"):
            text, number = re.subn(old, new, header.read_text())
            header.write_text(text)
            hits += number
        assert hits, "the change no longer fits CK"
    return Toolchain(ck_include=str(folder))


def test_a_ck_that_snakes_as_in_2024_is_recognised(worker, tmp_path):
    older = {r"false /\*!!! no snaked curve! \*/": "true", r"\bTraits\b": "load_store_traits"}
    report = worker.judge(ZIGZAG, doctored_ck(tmp_path, older))
    assert (report.passed, report.window.order, report.notes) == (True, "snake", ())


def test_a_ck_with_a_third_order_fails(worker, tmp_path):
    turned = {r"(using DimAccessOrder =)[^;]*": r"\1 sequence<1, 0, 2>"}
    report = worker.judge(ZIGZAG, doctored_ck(tmp_path, turned))
    assert (report.passed, report.mismatches, report.window.order) == (False, 1, "neither")
    assert "(0, 0, 0), (1, 0, 0), (0, 1, 0)" in report.examples[0]


def test_broken_headers_are_not_blamed_on_the_layout(worker, tmp_path):
    (tmp_path / "ck_tile").mkdir()
    (tmp_path / "ck_tile/core.hpp").write_text('#include "ck_tile/lost.hpp"\n')
    with pytest.raises(GpuError, match=r"failed on the headers .*lost.hpp' file not found$"):
        worker.judge(ZIGZAG, Toolchain(str(tmp_path)))


@pytest.mark.parametrize(
    ("layout", "reason"),
    [
        (row(4096), "4096 elements per thread are over the limit of 2048"),
        (row(1024, vector_length=-1), "1024 accesses per thread are over the limit of 512"),
        (Layout(Encoding([], [[4, 4, 4, 4, 2, 64]], [[1]], [[5]], [1] * 5, range(5))), "× Y dims"),
        (row(4, target="sm_90"), "AMD targets only"),
    ],
)
def test_what_cannot_be_compiled_is_refused(worker, layout, reason):
    with pytest.raises(InputError, match=reason):
        worker.judge(layout, Toolchain())
