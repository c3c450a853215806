"""The verdict on a multiply is whether a block GEMM, run on real numbers, gives the product."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cktile_engine import DataPath, Encoding, Layout, Settings, Stage, TileDistribution
from cktile_engine.catalogue.warp_gemms import find_warp_gemm
from cktile_engine.ck import make_embed_tile_distribution_encoding as embed
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.encoding import DimId

GEMMS = {
    "WarpGemmMfmaF16F16F32M32N32K8": "gfx942",
    "WarpGemmMfmaF16F16F32M32N32K16SwizzleA": "gfx942",
    "WarpGemmMfmaF16F16F32M16N16K32TransposedCDistribution": "gfx942",
    "WarpGemmWmma_f32_16x16x16_f16_f16_gfx12": "gfx1201",
    "WarpGemmWmma_f32_16x16x16_f16_f16_gfx11": "gfx1100",
}
PLAIN = next(iter(GEMMS))
# Two repeats and two waves along M and N, and two repeats along K.
GRIDS = (
    Encoding([2], [[2, 2], [2]], [[1, 0]], [[1, 0]], [1, 2], [0, 0]),
    Encoding([2], [[2, 2], [2]], [[0, 1]], [[0, 1]], [1, 2], [0, 0]),
    Encoding([], [[2, 2], [2, 2]], [[1, 2]], [[1, 1]], [1, 2], [0, 0]),
)


def operands(name):
    gemm = find_warp_gemm(name, GEMMS[name])
    return [embed(grid, gemm.operand(which)) for grid, which in zip(GRIDS, "ABC", strict=True)]


def reordered(encoding, x, order):
    """Every digit keeps its owner, but they make up the index in another order."""
    rhs = list(encoding.rhs)
    rhs[x + 1] = [rhs[x + 1][old] for old in order]

    def moved(dims):
        return [DimId(d.major, order.index(d.minor)) if d.major == x + 1 else d for d in dims]

    return assemble(rhs, list(map(moved, encoding.ps)), moved(encoding.ys))


def path_of(name, a, b, c, dtype="fp16", target=None):
    chosen = target or GEMMS[name]
    a, b, c = map(Layout, (a, b, c), (Settings(each, chosen) for each in (dtype, dtype, "fp32")))
    product = Stage("c", "multiply", c, ["a", "b"], warp_gemm=find_warp_gemm(name, GEMMS[name]))
    return DataPath([Stage("a", "global-load", a), Stage("b", "global-load", b), product])


def gives_the_product(name, *encodings):
    gemm, random = find_warp_gemm(name, GEMMS[name]), np.random.default_rng(0)
    a, b = (random.integers(-99, 99, each.x_lengths) for each in encodings[:2])
    held = [
        tile.ravel()[TileDistribution(each).elements].reshape(4, gemm.c.num_lanes, 2, 2, -1)
        for tile, each in zip((a, b, a @ b.T), encodings, strict=True)
    ]
    places = [TileDistribution(gemm.operand(which)).elements for which in "ABC"]
    for wave, m, n in product(range(4), range(2), range(2)):
        total = 0
        for k in range(2):
            fragments = np.zeros((2, gemm.m * gemm.k), int)
            fragments[0, places[0]], fragments[1, places[1]] = (
                held[0][wave, :, m, k],
                held[1][wave, :, n, k],
            )
            total += fragments[0].reshape(gemm.m, -1) @ fragments[1].reshape(gemm.n, -1).T
        if (total.ravel()[places[2]] != held[2][wave, :, m, n]).any():
            return False
    return True


@settings(max_examples=300)
@given(st.data(), st.sampled_from(list(GEMMS)))
def test_the_verdict_is_whether_the_numbers_come_out(data, name):
    encodings = operands(name)
    for _ in range(data.draw(st.integers(0, 2))):
        which, x = data.draw(st.integers(0, 2)), data.draw(st.integers(0, 1))
        order = data.draw(st.permutations(range(len(encodings[which].hs[x]))))
        is_shared = which < 2 and x == 1 and data.draw(st.booleans())
        for each in (0, 1) if is_shared else (which,):
            encodings[each] = reordered(encodings[each], x, order)
    assert (path_of(name, *encodings).verdict == "same") == gives_the_product(name, *encodings)


def test_k_in_another_order_is_right_only_if_both_have_it():
    a, b, c = operands(PLAIN)
    other_a, other_b = (reordered(each, 1, [1, 0, 2]) for each in (a, b))
    assert path_of(PLAIN, other_a, other_b, c).verdict == "same"
    path = path_of(PLAIN, other_a, b, c)
    # A's lane 0 has k 0-3 and 4-7, and B's has 0-3 and 8-11.
    (finding,) = path.findings("c")
    assert (
        "register 4 of lane 0 holds k = 8 of B, and is multiplied with k = 4 of A"
        in finding.message
    )
    assert (finding.code, path.arrival("c").verdict) == ("k-mismatch", "wrong")


def test_waves_that_the_accumulator_has_the_other_way_round():
    a, b, _ = operands(PLAIN)
    turned = Encoding([], [[2, 2], [2, 2]], [[2, 1]], [[1, 1]], [1, 2], [0, 0])
    path = path_of(PLAIN, a, b, embed(turned, find_warp_gemm(PLAIN).c))
    first = path.arrival("c").first
    assert (first.wave, first.lane, first.wanted, first.got) == (1, 0, (32, 0), (0, 32))
    assert (path.arrival("c").wrong, path.findings("c")[0].code) == (
        2 * 64 * 64,
        "accumulator-mismatch",
    )


ROW_PER_LANE = Encoding([2], [[2, 64], [16]], [[1, 0], [1]], [[0, 0], [1]], [2], [0])
SHORT_B = embed(
    Encoding([2], [[1, 2], [2]], [[0, 1]], [[0, 1]], [1, 2], [0, 0]), find_warp_gemm(PLAIN).b
)


@pytest.mark.parametrize(
    ("changes", "code", "words"),
    [
        ({"dtype": "bf16"}, "operand-type", "A, from a, is bf16, but this MFMA 32×32×8 takes fp16"),
        ({"target": "gfx1100"}, "no-such-instruction", "gfx1100 has no MFMA 32×32×8"),
        ({"a": ROW_PER_LANE}, "not-an-operand", "lane 32 starts at (32, 0) instead of (0, 4)"),
        ({"b": SHORT_B}, "link-misfit", "B is 64 × 16, which do not multiply to the 128 × 128"),
    ],
)
def test_what_keeps_a_multiply_from_being_followed(changes, code, words):
    path = path_of(PLAIN, **dict(zip("abc", operands(PLAIN), strict=True)) | changes)
    assert (path.arrival("c"), path.findings("c")[0].code) == (None, code)
    assert words in path.findings("c")[0].message
