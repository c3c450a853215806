import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cktile_engine import Encoding, InputError, Layout, Settings
from cktile_engine.analysis.reduction import reduction_cost, reduction_costs
from cktile_viz.gallery import gallery_names
from tests.reference.rows import each_row
from tests.support import encodings, gallery_layout


def assert_counted_by_hand(layout, cost):
    results = np.delete(layout.distribution.coords, cost.x, axis=-1)
    is_first = (results == 0).all(axis=-1)
    along = layout.distribution.coords[..., cost.x]
    # Of threads that are copies of each other, the first takes part.
    parts = {}
    for thread in np.flatnonzero(is_first.any(axis=1)).tolist():
        parts.setdefault(frozenset(along[thread, is_first[thread]].tolist()), thread)
    wave_size = layout.target.wave_size
    lanes = {thread for thread in parts.values() if thread < wave_size}
    assert cost.thread_steps == len(next(iter(parts))) - 1
    assert cost.results_per_thread == len(set(map(tuple, results[0].tolist())))
    assert cost.lanes == len(lanes)
    assert 2 ** (cost.lane_steps - 1) < len(lanes) <= 2**cost.lane_steps
    assert cost.waves == cost.wave_steps + 1 == len({t // wave_size for t in parts.values()})
    if cost.lane_masks is not None:
        reached = {0}
        for mask in cost.lane_masks:
            reached |= {lane ^ mask for lane in reached}
        assert reached == lanes
    distinct = {tuple(each) for thread in results.tolist() for each in thread}
    assert 8 * cost.lds_bytes == (cost.waves > 1) * cost.waves * len(distinct) * layout.dtype.bits


@given(encodings(), st.sampled_from(["gfx942", "gfx1100"]))
def test_the_steps_are_those_counted_on_the_coordinates(encoding, target):
    layout = Layout(encoding, Settings(target=target))
    for cost in reduction_costs(layout):
        assert_counted_by_hand(layout, cost)


@pytest.mark.parametrize("name", gallery_names())
def test_so_are_the_gallerys(name):
    layout = gallery_layout(name)
    for cost in reduction_costs(layout):
        assert_counted_by_hand(layout, cost)


@each_row("algebra", op="reduce")
def test_what_is_left_is_what_ck_leaves(row):
    encoding = Encoding(**row["encoding"])
    for x in sorted(row["dims"], reverse=True):
        cost = reduction_cost(Layout(encoding), x)
        encoding = cost.encoding
    if row["expect"] is None:
        assert any("does not compile" in note for note in cost.notes)
    elif len(row["dims"]) == 1:
        assert encoding.to_dict() == row["expect"]
    else:
        assert encoding.to_dict()["hs"] == row["expect"]["hs"]


def test_the_sentence_has_the_users_names():
    assert reduction_cost(gallery_layout("rmsnorm"), 1).sentence == (
        "7 steps in each thread (NRep × NVec), 3 shuffles across 8 lanes (NLane) and 1 step across "
        "2 waves (NWarp) through 512 B of LDS, for each of a thread's 4 results"
    )


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("wmma-a", "2 times too large"),
        ("mistake-hole", "Nothing uses M0"),
        ("mistake-wave64-on-wave32", "waves of 32"),
        ("mfma-c", "No Y is left"),
    ],
)
def test_a_reduction_that_would_go_wrong_says_so(name, words):
    assert any(words in note for note in reduction_cost(gallery_layout(name), 0).notes)


def test_a_dim_that_is_not_there_is_refused():
    with pytest.raises(InputError, match="no X2"):
        reduction_cost(gallery_layout("rmsnorm"), 2)
