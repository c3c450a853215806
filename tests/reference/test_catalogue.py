import json
import re

import numpy as np
import pytest

from cktile_engine import TileDistribution, check_encoding, ck
from cktile_engine.catalogue.patterns import Pattern2D, Raking
from cktile_engine.catalogue.warp_gemms import (
    WARP_GEMM_NAMES,
    Family,
    WarpGemm,
    find_warp_gemm,
    locate_warp_gemm,
)
from cktile_engine.tile.algebra import from_roles
from tests.reference.rows import FOLDER, each_row

FAMILIES = {"rdna3": Family.WMMA_GFX11, "rdna4": Family.WMMA_GFX12}
MATRICES = [json.loads(line) for line in (FOLDER / "matrix_layouts.jsonl").read_text().splitlines()]
# CK has no warp GEMM for fp64.
IN_CK = [row for row in MATRICES if "f64" not in row["instruction"]]


def operand(name):
    gemm, which = name.split(".")
    return getattr(find_warp_gemm(gemm), which.lower())


@each_row("distributions", prefix="WarpGemm")
def test_warp_gemms_match_ck(row):
    assert operand(row["id"]).to_dict() == row["encoding"]


@each_row("distributions", prefix="block_")
def test_block_layouts_are_a_grid_around_the_catalogue_s_operand(row):
    *sizes, name = re.fullmatch(
        r"block_(\d+)x(\d+)x(\d+)_(\d+)x(\d+)warps_(.*)", row["id"]
    ).groups()
    (m, n, k, m_waves, n_waves), gemm = map(int, sizes), find_warp_gemm(name[:-2])
    lengths = {"m": m // m_waves // gemm.m, "n": n // n_waves // gemm.n, "k": k // gemm.k}
    rhs = {"A": ["N", "mM", "k"], "B": ["M", "nN", "k"], "C": ["", "mM", "nN"]}[name[-1]]
    grid = from_roles(lengths | {"M": m_waves, "N": n_waves}, rhs, ["MN"], [rhs[1][0], rhs[2][0]])
    assert (
        ck.make_embed_tile_distribution_encoding(grid, operand(name)).to_dict() == row["encoding"]
    )


@each_row("distributions", prefix="pattern_")
def test_patterns_match_ck(row):
    raking, *sizes, shuffled = re.fullmatch(
        r"pattern_(\w+)_(\d+)x(\d+)_vec(\d+)(_shuffled)?", row["id"]
    ).groups()
    pattern = Pattern2D(Raking(raking), 256, *map(int, sizes))
    assert pattern.encoding(shuffled=bool(shuffled)).to_dict() == row["encoding"]


@pytest.mark.parametrize(
    "row", IN_CK, ids=lambda r: f"{r['arch']}-{r['instruction']}-{r['operand']}"
)
def test_the_rules_agree_with_amd_s_calculator(row):
    m, n, k = map(int, re.search(r"(\d+)x(\d+)x(\d+)", row["instruction"]).groups())
    gemm = WarpGemm(FAMILIES.get(row["arch"], Family.MFMA), m, n, k, k)
    ours = TileDistribution({"A": gemm.a, "B": gemm.b, "D": gemm.c}[row["operand"]]).coords
    theirs = np.array(row["elements"])[..., :: -1 if row["operand"] == "B" else 1]
    if row["arch"] == "rdna4" and row["operand"] != "D" and (ours != theirs).any():
        # CK orders k otherwise here, but in every row alike, which leaves the product unchanged.
        assert (ours[..., 0] == theirs[..., 0]).all()
        assert len(set(zip(ours[..., 1].ravel(), theirs[..., 1].ravel(), strict=True))) == k
    else:
        assert (ours == theirs).all()


@pytest.mark.parametrize("target", ["gfx1100", "gfx1201"])
def test_every_name_gives_sound_operands_of_its_shape(target):
    for name in WARP_GEMM_NAMES:
        gemm, _ = locate_warp_gemm(name, target)
        shapes = [(gemm.m, gemm.k), (gemm.n, gemm.k), (gemm.m, gemm.n)]
        for encoding, lengths in zip((gemm.a, gemm.b, gemm.c), shapes, strict=True):
            assert (name, encoding.x_lengths, check_encoding(encoding)) == (name, lengths, ())
            assert encoding.p_lengths == (32 if "Wmma" in name else 64,)
