from collections import defaultdict
from math import prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cktile_engine import Encoding, InputError, Layout, Settings
from cktile_engine.analysis.comparison import Exchange, Need, Pairing, compare
from cktile_engine.catalogue.warp_gemms import find_warp_gemm
from cktile_engine.editing.transformations import repeated
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.encoding import DimId
from cktile_engine.tile.slicing import slice_distribution_from_x
from tests.support import GEMM_A, gallery_layout

TRANSPOSED = "TransposedCDistribution"


@st.composite
def covering(draw, factors):
    """Any encoding of a tile with these factors, with copies, holes and dims used twice."""
    rs = draw(st.lists(st.sampled_from([2, 3]), max_size=2))
    hs = [draw(st.permutations(each)) for each in factors]
    dims = [DimId(major, minor) for major, h in enumerate([rs, *hs]) for minor in range(len(h))]
    dims += draw(st.lists(st.sampled_from(dims), max_size=1)) * draw(st.booleans())
    owners = defaultdict(list)
    for dim in draw(st.permutations(dims)):
        owners[draw(st.sampled_from("LLLWWYYYYYY-" if dim.major else "LW"))].append(dim)
    return assemble([rs, *hs], [owners["W"], owners["L"]], owners["Y"])


@st.composite
def pairs(draw):
    factors = [draw(st.lists(st.sampled_from([2, 2, 3]), min_size=1, max_size=3)) for _ in "MN"]
    a, x, transposed = draw(covering(factors)), draw(st.sampled_from([None, 0, 1])), False
    slices = 1 if x is None else factors[x].pop()
    factors = [each or [1] for each in factors]
    if x is None and draw(st.booleans()):
        b = assemble(a.rhs, a.ps, draw(st.permutations(a.ys)))
    else:
        transposed = draw(st.booleans())
        b = draw(covering(factors[::-1] if transposed else factors))
    return Layout(a), Layout(b), Pairing(transposed, x, slices)


def brute_force(a, b, pairing, wave_size):
    held = [list(map(tuple, thread)) for thread in a.distribution.coords.tolist()]
    tile = np.zeros(a.encoding.x_lengths, int)
    x = pairing.slice_dim or 0
    length = tile.shape[x] // pairing.slices
    for part in range(pairing.slices):
        for thread, elements in enumerate(b.distribution.coords.tolist()):
            own = [e for each in held[thread : thread + 1] for e in each if e[x] // length == part]
            first = thread - thread % wave_size
            for register, element in enumerate(elements):
                element = element[::-1] if pairing.transposed else element
                element[x] += part * length
                element = tuple(element)
                places = {
                    Need.NOTHING: [own[register : register + 1]],
                    Need.REGISTERS: [own],
                    Need.LANES: held[first : first + wave_size],
                    Need.LDS: held,
                    Need.MISSING: [[element]],
                }
                need = next(n for n, lists in places.items() if any(element in e for e in lists))
                tile[element] = max(tile[element], need)
    return tile


@settings(max_examples=150)
@given(pairs(), st.sampled_from([2, 4, 6]))
def test_the_difference_map_is_what_a_search_of_every_register_finds(pair, wave_size):
    a, b, pairing = pair
    exchange = Exchange(a.distribution, b.distribution, pairing, wave_size)
    assert exchange.needs_in_tile.tolist() == brute_force(a, b, pairing, wave_size).tolist()


@settings(max_examples=150)
@given(pairs())
def test_the_verdict_the_permutation_and_the_example_are_true(pair):
    a, b = Layout(pair[0].encoding, Settings(target="gfx1201")), pair[1]
    found = compare(a, b)
    expected = brute_force(a, b, found.pairing, 32)
    assert found.verdict == [None, "same", "registers", "lanes", "lds", None][expected.max()]
    assert found.counts == dict(zip(*np.unique(expected, return_counts=True), strict=True))
    if found.permutation is not None:
        taken = a.distribution.coords[: b.encoding.num_threads, found.permutation[0]]
        assert (taken[..., :: -1 if found.pairing.transposed else 1] == b.distribution.coords).all()
    if example := found.example:
        assert expected[example.element] == expected.max()
        assert example.destination in b.distribution.owners(example.element_in_b)
        assert example.source in (a.distribution.owners(example.element) or [None])
    if other := found.if_transposed:
        assert brute_force(a, b, other.pairing, 32).max() < expected.max()


def attention(first, second, waves="4,1", target="gfx942"):
    """The first GEMM's C, two warp tiles wide, and the second's A."""
    c = repeated(find_warp_gemm(first, target).c, "1,2", waves).encoding
    a = repeated(find_warp_gemm(second, target).a, "1,1", "4,1" if waves == "4,1" else "2,1")
    return compare(
        Layout(c, Settings("fp32", target)), Layout(a.encoding, Settings("fp16", target))
    )


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (f"M32N32K8{TRANSPOSED}", "M32N32K8", "same"),
        (f"M16N16K16{TRANSPOSED}", "M16N16K16", "same"),
        (f"M32N32K16SwizzleB{TRANSPOSED}", "M32N32K16", "same"),  # what the swizzle is for
        (f"M32N32K16{TRANSPOSED}", "M32N32K16", "lanes"),
        ("M32N32K8", "M32N32K8", "lanes"),
    ],
)
def test_a_transposed_c_feeds_the_next_gemm_as_in_cks_attention(first, second, verdict):
    found = attention(f"WarpGemmMfmaF16F16F32{first}", f"WarpGemmMfmaF16F16F32{second}")
    assert (found.verdict, found.pairing.slice_dim) == (verdict, 1)
    assert "converted from fp32 to fp16" in found.notes[-1]
    can_reorder_k = any("order of k" in note for note in found.notes)
    assert can_reorder_k == (first == f"M32N32K16{TRANSPOSED}")


def test_waves_along_n_need_lds():
    name = f"WarpGemmMfmaF16F16F32M32N32K8{TRANSPOSED}"
    assert attention(name, name, waves="2,2").verdict == "lds"


@pytest.mark.parametrize(("target", "verdict"), [("gfx1201", "same"), ("gfx1100", "lanes")])
def test_gfx11_must_swap_half_waves_to_chain_wmmas(target, verdict):
    name = "WarpGemmWmma_f32_16x16x16_f16_f16"
    assert attention(f"{name}_TransC", name, target=target).verdict == verdict


def test_a_plain_c_feeds_a_through_its_transpose():
    found = compare(gallery_layout("mfma-c"), gallery_layout("mfma-a"))
    assert (found.verdict, found.if_transposed.verdict) == ("lanes", "same")
    assert found.if_transposed.pairing == Pairing(True, 0, 4)
    assert found.notes[0].startswith("A's transpose, in 4 slices of 8")


def test_a_slice_is_fed_by_the_registers_that_slicing_picks():
    parts = [slice_distribution_from_x(GEMM_A, [row, 0], [row + 32, -1]) for row in (0, 32)]
    found = compare(Layout(GEMM_A), Layout(parts[0].encoding))
    assert found.verdict == "same"
    assert found.permutation.tolist() == [part.registers.tolist() for part in parts]


def test_a_register_that_depends_on_the_lane_is_no_permutation():
    everything = Encoding([64], [[64]], [[0]], [[0]], [1], [0])
    one_each = Encoding([], [[64, 1]], [[1]], [[0]], [1], [1])
    found = compare(Layout(everything), Layout(one_each))
    assert (found.verdict, found.permutation) == ("registers", None)
    assert "differs between threads" in found.notes[0]


def test_holes_feed_nothing_and_ask_for_nothing():
    whole, holed = Layout(GEMM_A), gallery_layout("mistake-hole")
    half = prod(GEMM_A.x_lengths) // 2
    lacking, dropping = compare(holed, whole), compare(whole, holed)
    assert (lacking.verdict, lacking.counts[Need.MISSING]) == (None, half)
    assert (dropping.verdict, dropping.counts[Need.UNWANTED]) == ("same", half)


def test_tiles_that_do_not_match_are_refused():
    with pytest.raises(InputError, match="swap A and B"):
        compare(gallery_layout("mfma-a"), gallery_layout("mfma-c"))
    with pytest.raises(InputError, match="not A's 64 × 64 tile"):
        compare(Layout(GEMM_A), gallery_layout("layernorm-gamma"))


def test_too_many_slices_are_refused_before_they_are_made():
    long = Encoding([], [[1 << 16, 64]], [[1]], [[1]], [1], [0])
    copied = Encoding([1024], [[1]], [[0]], [[0]], [1], [0])
    with pytest.raises(InputError, match="over the limit"):
        compare(Layout(long), Layout(copied))
