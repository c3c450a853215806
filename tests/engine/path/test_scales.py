"""Scales and mixed widths, against a multiply carried out by the instruction's published layout."""

from itertools import product

import numpy as np
import pytest

from cktile_engine import DataPath, Encoding, Layout, Settings, Stage, TileDistribution
from cktile_engine.cpp.parameters import read_warp_gemm
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.hardware.targets import get_target

ONE_RUN = Encoding([], [[16], [4, 32]], [[2, 1]], [[0, 0]], [2], [1])
TWO_RUNS = Encoding([], [[16], [2, 4, 16]], [[2, 1]], [[1, 0]], [2, 2], [0, 2])
SCALES = Encoding([], [[16], [4, 1]], [[2, 1]], [[0, 0]], [2], [1])
BLOCKS_MIXED_UP = Encoding([], [[16], [2, 2, 1]], [[2, 2, 1]], [[1, 0, 0]], [2], [2])


def multiply(types, operands, scales=(), scale_type="e8m0"):
    name = f"WarpGemmMfma_f32_16x16x128_f8f6f4<{types[0]}_t, {types[1]}_t>"
    gemm = read_warp_gemm(name, get_target("gfx950"), DTYPES["fp16"])
    inputs = zip("abst", (*operands, *scales), (*types, scale_type, scale_type), strict=False)
    loads = [
        Stage(name, "global-load", Layout(encoding, Settings(dtype, "gfx950")))
        for name, encoding, dtype in inputs
    ]
    sums = Layout(gemm.c, Settings("fp32", "gfx950"))
    return DataPath([*loads, Stage("c", "multiply", sums, [s.name for s in loads], warp_gemm=gemm)])


def errors(path):
    return [each for each in path.findings("c") if each.severity == "error"]


def as_the_instruction_sees(dtype, operand, scale, values, factors):
    lane, slot = np.indices((64, 32))
    k = 16 * (lane // 16) + slot % 16 + 64 * (slot // 16)
    k = k if dtype == "fp8" else 32 * (lane // 16) + slot
    seen = np.zeros((16, 128), np.int64)
    seen[lane % 16, k] = values.ravel()[TileDistribution(operand).elements]
    if scale:
        seen *= (
            factors.ravel()[TileDistribution(scale).elements].reshape(4, 16).T.repeat(32, axis=1)
        )
    return seen


@pytest.mark.parametrize("types", [("fp8", "fp8"), ("pk_fp4", "pk_fp4"), ("fp8", "pk_fp4")])
@pytest.mark.parametrize("scales", [(), (SCALES, SCALES), (SCALES, BLOCKS_MIXED_UP)])
def test_the_verdict_is_whether_the_numbers_come_out(types, scales):
    random, verdicts = np.random.default_rng(0), set()
    values, factors = random.integers(-9, 9, (2, 16, 128)), random.integers(1, 9, (2, 16, 4))
    meant = values * factors.repeat(32, axis=2) if scales else values
    for operands in product([ONE_RUN, TWO_RUNS], repeat=2):
        a, b = map(as_the_instruction_sees, types, operands, scales or [None] * 2, values, factors)
        is_right = (a @ b.T == meant[0] @ meant[1].T).all()
        path = multiply(types, operands, scales)
        assert (path.verdict != "wrong", not errors(path)) == (is_right, is_right), operands
        verdicts.add(bool(is_right))
    assert verdicts == ({False} if BLOCKS_MIXED_UP in scales else {True, False})


def test_fp8_in_ck_s_default_layout_meets_the_scales_of_other_blocks():
    of_a, _ = errors(multiply(("fp8", "fp8"), (ONE_RUN, ONE_RUN), (SCALES, SCALES)))
    assert of_a.code == "scale-mismatch"
    assert "scale for k = 0–31 of row 0 of A" in of_a.message
    assert "0–15" in of_a.message
    assert "32–47" in of_a.message
    assert "WGAttrNumAccessEnum::Double" in of_a.fix


def test_a_scale_of_another_type_or_shape_is_refused():
    types, operands = ("pk_fp4", "pk_fp4"), (ONE_RUN, ONE_RUN)
    assert errors(multiply(types, operands, (SCALES, SCALES), "fp16"))[0].code == "operand-type"
    too_many = Encoding([], [[16], [2, 4]], [[2, 1]], [[1, 0]], [2], [0])
    (found,) = errors(multiply(types, operands, (too_many, SCALES)))
    assert "is 16 × 8, but the 16 × 128 operand needs 16 × 4" in found.message
