import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cktile_engine import Encoding, Layout, Settings, TileDistribution
from cktile_engine.analysis.matrix_operands import matrix_operands
from cktile_engine.catalogue.matrix_instructions import Matrix, instructions_of
from cktile_engine.catalogue.warp_gemms import find_warp_gemm
from cktile_engine.editing.transformations import repeated
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.encoding import DimId
from tests.reference.rows import FOLDER, each_row
from tests.support import GEMM_A, gallery_layout

TARGET_OF = {"cdna2": "gfx90a", "cdna3": "gfx942", "rdna3": "gfx1100", "rdna4": "gfx1201"}
CALCULATED = list(map(json.loads, (FOLDER / "matrix_layouts.jsonl").read_text().splitlines()))


def fits(encoding, operand, dtype="fp16", target="gfx942", transposed=False):
    matches = matrix_operands(Layout(encoding, Settings(dtype, target))).matches
    chosen = (each for each in matches if (each.operand, each.transposed) == (operand, transposed))
    return {each.instruction: each.fit for each in chosen}


def calculated(name, operand):
    wanted = {"instruction": name, "operand": operand}
    return np.array(next(row for row in CALCULATED if wanted.items() <= row.items())["elements"])


@pytest.mark.parametrize("row", CALCULATED, ids=lambda row: row["instruction"] + row["operand"])
def test_the_rules_give_the_calculators_layouts_and_find_them_in_a_block(row):
    target, operand = TARGET_OF[row["arch"]], Matrix(row["operand"].replace("D", "C"))
    (instruction,) = (i for i in instructions_of(target) if i.name == row["instruction"])
    (encoding,) = instruction.encodings(operand)
    elements = np.array(row["elements"])[..., :: -1 if operand == "B" else 1]
    assert TileDistribution(encoding).coords.tolist() == elements.tolist()
    assert instruction.confirmed
    block = repeated(encoding, "3,2", "2,2").encoding
    dtype = instruction.types_of(operand)[0]
    assert fits(block, operand, dtype, target)[instruction.name] == "exact"


@pytest.mark.parametrize(("arch", "target"), TARGET_OF.items())
def test_no_single_block_instruction_is_made_up(arch, target):
    names = {each.name for each in instructions_of(target) if each.blocks == 1}
    assert names == {row["instruction"] for row in CALCULATED if row["arch"] == arch}


@pytest.mark.parametrize("target", TARGETS)
def test_every_instruction_fills_a_wave_with_each_element_of_each_block(target):
    assert bool(instructions_of(target)) == TARGETS[target].is_amd
    for each in instructions_of(target):
        for operand, columns in (("A", each.k), ("C", each.side)):
            encoding = each.encodings(Matrix(operand))[0]
            assert encoding.num_lanes == TARGETS[target].wave_size
            assert TileDistribution(encoding).num_held == each.blocks * each.side * columns


@each_row("distributions", "WarpGemmMfmaF16F16F32")
def test_cks_fp16_warp_gemms_are_operands_of_the_instruction_that_they_issue(row):
    name, operand = row["id"].split(".")
    gemm = find_warp_gemm(name)
    expected = {32: "32x32x8", 16: "16x16x16", 4: "4x4x4_16b"}[gemm.side]
    is_swizzled = gemm.swizzle > 1 and operand in ("BC" if gemm.transposed else "AC")
    is_longer = operand != "C" and gemm.k > gemm.instruction_k and gemm.side > 4
    dtype, transposed = ("fp32", gemm.transposed) if operand == "C" else ("fp16", False)
    found = fits(Encoding(**row["encoding"]), operand, dtype, transposed=transposed)
    fit = "row-order" if is_swizzled else "k-order" if is_longer else "exact"
    assert found[f"v_mfma_f32_{expected}_f16"] == fit


@st.composite
def wave_layouts(draw):
    """Bits of two axes, dealt to the lane and the registers near the way an MFMA has them."""
    rows, ks = draw(st.integers(5, 6)), draw(st.integers(2, 4))
    row_bits = [DimId(1, minor) for minor in range(rows)]
    k_bits = draw(st.permutations([DimId(2, minor) for minor in range(ks)]))
    lanes, registers = [k_bits[0], *row_bits[-5:]], [*row_bits[:-5], *k_bits[1:]]
    dims = [*lanes, *registers]
    for _ in range(draw(st.integers(0, 1))):
        i, j = (draw(st.integers(0, len(dims) - 1)) for _ in "ij")
        dims[i], dims[j] = dims[j], dims[i]
    return assemble([[], [2] * rows, [2] * ks], [dims[:6]], dims[6:])


def fit_by_search(coords, fragment):
    """Groups the registers into fragments, as a compiler would have to."""
    origins = coords[:, :, None] - fragment[:, None]  # [lane][register][slot]
    is_slot = (origins == origins[0]).all(axis=(0, 3)) & (origins[0] % (32, 8) == 0).all(axis=-1)
    slots = {(*origins[0, r, s], s) for r, s in np.argwhere(is_slot)}
    whole = all((row, k, s) in slots for row, k, _ in slots for s in range(4))
    if whole and is_slot.any(axis=1).all():
        return "exact"
    rows = coords[..., 0] - fragment[:, :1, 0]
    halves = coords[..., 1].reshape(2, 32, -1)
    shares_k = (halves == halves[:, :1]).all() and not {*halves[0, 0]} & {*halves[1, 0]}
    rows_fit = (rows == rows[0]).all() and (rows % 32 == 0).all()
    return "k-order" if rows_fit and shares_k and len({*halves[0, 0]}) % 4 == 0 else None


@settings(max_examples=150)
@given(wave_layouts())
def test_a_fit_is_what_a_search_of_the_registers_finds(encoding):
    name, layout = "v_mfma_f32_32x32x8_f16", Layout(encoding)
    coords, found = layout.distribution.coords, matrix_operands(layout)
    expected, fit = fit_by_search(coords, calculated(name, "A")), fits(encoding, "A").get(name)
    if expected == "exact" and fit == "k-order":
        # Moving no register is better than being exact after a move.
        assert coords[0, :4].tolist() != calculated(name, "A")[0].tolist()
    else:
        assert (None if fit == "row-order" else fit) == expected
    assert (found.mismatch is None) == found.is_valid
    if mismatch := found.mismatch:
        assert mismatch.held == tuple(coords[mismatch.lane, 0]) != mismatch.wanted


def test_the_first_lane_that_breaks_the_nearest_instruction_is_named():
    # The upper half of the wave takes 32 more rows, where it should take more of K.
    found = matrix_operands(Layout(Encoding([], [[2, 32], [2]], [[1, 1]], [[0, 1]], [2], [0])))
    mismatch, expected = found.mismatch, calculated("v_mfma_f32_32x32x8_f16", "A")[32, 0]
    assert (mismatch.lane, mismatch.held, mismatch.wanted) == (32, (32, 0), tuple(expected))
    assert "lane 32 starts at (32, 0) instead of (0, 4)" in found.sentence
    assert matrix_operands(Layout(GEMM_A)).mismatch.lane == 1


def test_a_plain_load_is_not_passed_off_as_a_reordered_accumulator():
    load = Encoding([], [[4, 4], [16, 8]], [[1, 2]], [[1, 0]], [1, 2], [0, 1])
    assert matrix_operands(Layout(load)).matches == ()


def test_too_few_registers_are_named_and_so_is_the_type_that_would_fit():
    found = matrix_operands(Layout(gallery_layout("mfma-a").encoding, Settings("fp8")))
    assert not found.is_valid
    assert "lane 0 holds 4 elements along X1, and it takes 8 at a time" in found.sentence
    assert found.sentences[1].startswith("As fp")


def test_registers_in_another_order_are_said_to_be():
    k_first = Encoding([], [[2, 32], [2, 4]], [[2, 1]], [[0, 1]], [2, 1], [1, 0])
    best = matrix_operands(Layout(k_first)).matches[0]
    assert (best.fit, best.registers_in_order) == ("exact", False)


def test_cks_gfx12_operand_differs_from_the_hardwares_by_its_k_order():
    assert matrix_operands(gallery_layout("wmma-a-gfx12")).sentence.endswith("A and B must share")


def test_a_batch_of_operands_is_one():
    batch = Encoding([], [[3], [32], [2, 4]], [[3, 2]], [[0, 0]], [1, 3], [0, 1])
    assert fits(batch, "A") == {"v_mfma_f32_32x32x8_f16": "exact"}


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("gfx908", "v_mfma_f32_32x32x8f16, exactly (unconfirmed)"),
        ("gfx950", "v_mfma_f32_32x32x8_f16, exactly (unconfirmed)"),
        ("gfx1201", "On gfx942 it would be A or B of v_mfma_f32_32x32x8_f16, exactly"),
        ("sm_90", "sm_90 has no MFMA or WMMA"),
    ],
)
def test_other_targets_say_what_they_rest_on(target, words):
    layout = Layout(gallery_layout("mfma-a").encoding, Settings(target=target))
    assert words in " ".join(matrix_operands(layout).sentences)


@pytest.mark.parametrize(("side", "k"), [(16, 32), (32, 16)])
def test_gfx950_takes_cks_wide_operands_exactly(side, k):
    wide = find_warp_gemm(f"WarpGemmMfmaF16F16F32M{side}N{side}K{k}", "gfx950").a
    sentence = matrix_operands(Layout(wide, Settings(target="gfx950"))).sentence
    assert sentence == f"A or B of v_mfma_f32_{side}x{side}x{k}_f16, exactly"
