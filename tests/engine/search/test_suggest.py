from itertools import permutations, product
from math import prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cktile_engine import Encoding, InputError, Layout, Settings, Severity, check_layout, resolve
from cktile_engine.access.strided import StridedAccesses
from cktile_engine.analysis.bandwidth import strided_coalescing
from cktile_engine.analysis.banks import lds_read_cost, lds_write_cost
from cktile_engine.analysis.coalescing import coalescing
from cktile_engine.analysis.reduction import reduction_cost
from cktile_engine.catalogue.warp_gemms import find_warp_gemm
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.search import suggest as searching
from cktile_engine.search.requests import Operand, Request
from cktile_engine.search.suggest import SearchCancelled, baseline, suggest
from cktile_viz.gallery import gallery_document
from tests.support import GEMM_A, sample_of

MFMA = "WarpGemmMfmaF16F16F32M32N32K8"
MFMA_READ = Layout(Encoding([], [[16], [4, 8]], [[2, 1]], [[0, 0]], [2], [1]))


def ownership(layout):
    """Which elements each lane holds, whatever the order of registers and waves."""
    held = np.sort(layout.distribution.elements).reshape(layout.encoding.num_waves, -1)
    return frozenset(map(bytes, held))


# The reader raises the recursion limit, which hypothesis does not allow during a test.
resolve(gallery_document("gemm-a"))


@st.composite
def requests(draw):
    rank = draw(st.integers(1, 4))
    lengths = st.sampled_from([1, 2, 3, 8, 12, 16] + [40, 64, 96] * (rank < 3))
    tile = tuple(draw(lengths) for _ in range(rank))
    chosen = Settings(
        dtype=draw(st.sampled_from(["fp8", "fp16", "fp32", "fp64"])),
        target=draw(st.sampled_from(list(TARGETS))),
        contiguous_dim=draw(st.integers(0, rank - 1)),
        lengths=draw(st.sampled_from([None, tile, tuple(n + 2 for n in tile)])),
    )
    return Request(tile, draw(st.sampled_from([64, 128, 192])), chosen)


@settings(max_examples=40, deadline=None)
@given(requests())
def test_suggestions_cover_the_tile_are_in_order_and_read_back(request):
    found = suggest(request, limit=4).candidates
    assert [each.cost for each in found] == sorted(each.cost for each in found)
    for each in found:
        encoding = each.layout.encoding
        assert (encoding.x_lengths, encoding.num_threads) == (request.tile, request.threads)
        assert len(np.unique(each.layout.distribution.elements)) == prod(request.tile)
        serious = {f.code for f in check_layout(each.layout) if f.severity is not Severity.NOTE}
        assert serious <= {"too-many-registers"}
        assert resolve(each.document).layout == each.layout
        assert f"of {each.layout.instruction_bytes} B per thread" in each.reason
        quick = strided_coalescing(StridedAccesses.of(each.layout.loads), each.layout.target.cache)
        full = each.coalescing
        assert (quick.lines, quick.sectors) == (full.lines, full.sectors)


def test_every_arrangement_of_bits_in_the_family_is_offered_exactly_once():
    # Each of an 8 x 16 tile's 7 bits goes to the lane (5 of them), the wave or a register.
    request, expected = Request((8, 16), 64, Settings("fp32", "sm_90")), set()
    for roles in set(permutations("LLLLLWY")):
        rows, columns = "".join(roles[:3]), "".join(roles[3:])
        if any("L" in bits and set(bits.strip("WY")) != {"L"} for bits in (rows, columns)):
            continue  # an X has one lane digit
        places = [(1, i) for i in range(3)] + [(2, i) for i in range(4)]
        own = {role: [p for p, r in zip(places, roles, strict=True) if r == role] for role in "LWY"}
        for lanes in (own["L"], sorted(own["L"], key=lambda place: -place[0])):
            majors, minors = ([[p[i] for p in ps] for ps in (own["W"], lanes)] for i in (0, 1))
            ys = list(zip(*own["Y"], strict=True))
            expected.add(ownership(Layout(Encoding([], [[2] * 3, [2] * 4], majors, minors, *ys))))
    offered = [ownership(each.layout) for each in suggest(request, limit=None).candidates]
    assert len(offered) == len(set(offered))
    assert set(offered) == expected


@pytest.mark.parametrize(("target", "along"), sample_of(product(TARGETS, (0, 1)), 3))
@pytest.mark.slow
def test_the_winner_has_full_vectors_and_wastes_no_line(target, along):
    request = Request((128, 64), 256, Settings(target=target, contiguous_dim=along))
    found = suggest(request, limit=None)
    best, worst = found.candidates[0].layout, found.candidates[-1].layout
    assert (best.vector_bytes, coalescing(best).line_use) == (16, 1)
    assert coalescing(worst).line_use < 0.1
    assert any("NVIDIA" in doubt for doubt in found.doubts) == (target != "sm_90")


def test_the_tensor_limits_the_vector():
    for chosen, vector in ((Settings(lengths=(64, 4100)), 4), (Settings(vector_length=-1), 1)):
        best = suggest(Request((64, 64), 256, chosen)).candidates[0]
        assert best.layout.traversal.scalar_per_vector == vector


@pytest.mark.parametrize(
    ("gemm", "target"), [(MFMA, "gfx942"), ("WarpGemmWmma_f32_16x16x16_f16_f16", "gfx1100")]
)
@pytest.mark.parametrize("which", "ABC")
def test_every_wave_of_an_operand_holds_whole_tiles_of_the_instruction(gemm, target, which):
    warp = getattr(find_warp_gemm(gemm, target), which.lower())
    inner = Layout(warp).distribution.coords
    found = suggest(Request((128, 64), 128, Settings(target=target), Operand(gemm, which)), None)
    assert len({ownership(each.layout) for each in found.candidates}) == found.considered > 1
    for each in found.candidates:
        layout = resolve(each.document).layout
        assert not layout.distribution.holes.any()
        coords = layout.distribution.coords.reshape(
            layout.encoding.num_waves, len(inner), -1, *inner.shape[1:]
        )
        assert (coords % warp.x_lengths == inner[:, None]).all()
        corners = coords // warp.x_lengths
        assert (corners == corners[:, :1, :, :1]).all()


@pytest.mark.parametrize("target", ["gfx942", "gfx950"])
def test_with_a_reader_the_document_brings_a_buffer_that_frees_both(target):
    request = Request((128, 64), 256, Settings(target=target), partner=MFMA_READ)
    best = suggest(request).candidates[0]
    layout = resolve(best.document).layout
    assert (lds_write_cost(layout).ways, lds_read_cost(layout, MFMA_READ).ways) == (1, 1)
    assert "XOR" in best.reason


def test_stopping_early_and_sharing_counts_change_no_cost():
    request = Request((32, 32), 64, Settings(lds_strides=(40, 1)), partner=MFMA_READ)
    everything = suggest(request, limit=None).candidates
    assert [each.cost for each in suggest(request, 5).candidates] == [
        each.cost for each in everything[:5]
    ]
    for each in everything:
        assert each.trip.write.total_cycles == lds_write_cost(each.layout).total_cycles


def test_a_reader_is_suggested_for_a_writer():
    writer = Layout(find_warp_gemm(MFMA + "TransposedCDistribution").c)
    best = suggest(Request((32, 32), 64, partner=writer, partner_writes=True)).candidates[0]
    buffered = Layout(writer.encoding, lds=best.layout.lds)
    assert best.trip.write == lds_write_cost(buffered)
    assert best.trip.read == lds_read_cost(buffered, best.layout)
    assert best.trip.write.ways < lds_write_cost(writer).ways


def test_a_suggestion_is_added_to_the_user_s_own_text():
    before = resolve(gallery_document("one-row-per-lane"))
    best = suggest(Request.of(before.layout)).candidates[0]
    after = resolve(best.added_to(before))
    assert after.layout == best.layout
    assert after.findings == ()
    assert before.layout.encoding in [entry.encoding for entry in after.reading.entries]


def test_progress_rises_to_the_end_and_a_search_can_be_cancelled():
    seen, request = [], Request((128, 64), 256, partner=Layout(GEMM_A))
    suggest(request, progress=seen.append)
    assert seen == sorted(seen)
    assert (seen[0], seen[-1], len(seen) > 5) == (0, 1, True)
    seen.clear()
    with pytest.raises(SearchCancelled):
        suggest(request, progress=seen.append, cancelled=lambda: len(seen) == 3)
    assert len(seen) == 3


def test_a_search_that_is_cut_short_says_so_and_keeps_its_winner(monkeypatch):
    request = Request((4, 8, 64), 128)
    whole = suggest(request)
    monkeypatch.setattr(searching, "MAX_CANDIDATES", 50)
    short = suggest(request)
    assert (whole.is_complete, short.is_complete, short.considered) == (True, False, 50)
    assert short.candidates[0].layout == whole.candidates[0].layout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (((64, 0), 256), "each at least 1"),
        (((4096, 4096), 256), "over the limit"),
        (((64, 64), 96), "whole waves of 64"),
        (((64, 64), 2048), "up to 1024"),
        (((2047, 2047), 256), "copies"),
        (((3,) * 9 + (64,), 64), "10 P and Y dims"),
        (((64, 64), 64, Settings(contiguous_dim=2)), "contiguous dim is 2"),
        (((48, 64), 64, Settings(), Operand(MFMA, "A")), "not whole 32 × 8 tiles"),
        (((32, 32), 256, Settings(), Operand(MFMA, "C")), "among 4 waves"),
        (((64, 64), 64, Settings(target="sm_90"), Operand(MFMA, "A")), "sm_90 does not have"),
        (((64, 64), 64, Settings(), Operand("WarpGemmNone", "A")), "not one of CK's"),
        (((8, 64), 64, Settings(), None, MFMA_READ), "does not fit"),
        (((64, 64), 64, Settings(), None, MFMA_READ, True), "does not fill"),
    ],
)
def test_refusals_name_their_cause(arguments, words):
    with pytest.raises(InputError, match=words):
        suggest(Request(*arguments))


def test_an_x_without_h_dims_costs_what_one_of_length_1_does():
    empty, unit = (Layout(Encoding([], [hs, [64, 8]], [[2]], [[0]], [2], [1])) for hs in ([], [1]))
    found = suggest(Request((1, 512), 64, partner=unit))
    assert baseline(empty, found).cost == baseline(unit, found).cost


def test_without_a_block_size_the_one_with_the_widest_loads_is_found():
    found = suggest(Request((1, 5120), None, Settings("bf16")))
    best = found.candidates[0].layout
    assert (best.encoding.num_threads, best.vector_bytes) == (128, 16)
    # 5120 elements are 640 vectors of 16 B, which 256 threads cannot share evenly.
    widths = {s.layout.encoding.num_threads: s.layout.vector_bytes for s in found.by_block_size}
    assert widths == {64: 16, 128: 16, 320: 16, 640: 16, 256: 8, 512: 4, 1024: 2}
    costs = [each.cost for each in found.candidates]
    assert costs == sorted(costs)


@pytest.mark.parametrize("x", [0, 1])
@pytest.mark.parametrize("tile", [(64, 256), (4, 5120), (128, 128)])
def test_a_reduction_as_a_goal_makes_it_cheaper_and_gives_a_form_that_ck_takes(tile, x):
    best, plain = (
        suggest(Request(tile, 256, reduce=goal)).candidates[0].layout for goal in (x, None)
    )
    cost, before = reduction_cost(best, x), reduction_cost(plain, x)
    assert (cost.notes, best.vector_bytes) == ((), 16)
    assert cost.lanes * cost.waves <= before.lanes * before.waves
    assert cost.waves == 1 or x == 0
    assert not [each for each in check_layout(best) if each.severity is Severity.ERROR]


def test_a_reduction_along_a_dim_that_the_tile_lacks_is_refused():
    with pytest.raises(InputError, match="there is no X2"):
        Request((64, 64), 256, reduce=2)
