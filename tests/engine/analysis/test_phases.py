"""One phase at a time. Expected values are counted word by word, or worked out by hand."""

from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cktile_engine import Encoding, Layout, Settings, ck
from cktile_engine.access.lds_schemes import LdsBuffer, XorSwizzle
from cktile_engine.analysis.banks import Phase, lds_cost, phase_of_lane, phase_ways, worst_phase
from cktile_engine.hardware.dtypes import get_dtype
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.reports.conflicts import conflict_cause, rivals_text
from tests.support import encodings

ROW_PER_LANE = Encoding([], [[64], [8]], [[1]], [[0]], [2], [0])
THREAD_RAKED = Encoding([1], [[4, 16, 4], [4, 8]], [[1], [1, 2]], [[0], [1, 0]], [1, 2], [2, 1])
XOR = LdsBuffer((256, 32), 1, get_dtype("fp16"), XorSwizzle(64, 8, 8)).descriptor


@given(encodings(), st.sampled_from(sorted(TARGETS)), st.booleans(), st.data())
def test_a_phase_has_the_words_and_rivals_that_its_addresses_give(encoding, target, reads, data):
    strides, reach = [], 1
    for length in reversed(encoding.x_lengths):
        strides.insert(0, reach)
        reach = reach * length + data.draw(st.sampled_from([0, 0, 1, 2, 8]))
    lds = ck.make_naive_tensor_descriptor(encoding.x_lengths, strides, 8, 1)
    dtype = data.draw(st.sampled_from(["fp8", "fp16", "fp32"]))
    layout = Layout(encoding, Settings(dtype, target), lds)
    accesses = layout.lds_reads() if reads else layout.lds_writes
    ways, cost = phase_ways(accesses), lds_cost(accesses)
    assert (ways.sum(), max(ways[worst_phase(ways)], 1)) == (cost.total_cycles, cost.ways)

    at = [data.draw(st.integers(0, n - 1)) for n in ways.shape]
    phase, asked = Phase.of(accesses, *at), defaultdict(lambda: defaultdict(set))
    for lane, address in phase.addresses.items():
        assert address == accesses.addresses[at[0], at[1], lane]
        assert phase_of_lane(accesses, at[0], at[1], lane) == at[2]
        for byte in range(address, address + accesses.bytes_per_lane):
            asked[byte // 4 % len(phase.words)][byte // 4].add(lane)
    assert phase.words.tolist() == [len(asked[bank]) for bank in range(len(phase.words))]
    assert phase.ways == ways[*at]
    for lane in phase.addresses:
        own = {bank: words for bank, words in asked.items() if lane in set().union(*words.values())}
        others = [lanes for words in own.values() for lanes in words.values() if lane not in lanes]
        banks = sorted(bank for bank, words in own.items() if len(words) > 1)
        assert phase.rivals(lane) == (sorted(set().union(*others)), banks)


def test_the_worst_phase_is_in_the_instruction_that_loses_most():
    assert worst_phase(np.array([[[3, 1, 1, 1], [1, 2, 2, 2]]])) == (0, 1, 1)


def strided(encoding, *strides):
    lds = ck.make_naive_tensor_descriptor(encoding.x_lengths, strides, 8, 1)
    return Layout(encoding, Settings(), lds)


COLUMN_PER_LANE = Encoding([], [[8], [64]], [[2]], [[0]], [1], [0])
LONG_ROW = Encoding([], [[1], [64, 64]], [[2]], [[0]], [1, 2], [0, 1])
PLANES = Encoding([], [[32], [2], [8]], [[1, 2]], [[0, 0]], [3], [0])
CAUSES = {
    None: Layout(ROW_PER_LANE).lds_writes,
    "lanes 0–3 and 4–7 write rows 0 and 4, both in banks 0–15": (
        Layout(THREAD_RAKED, lds=XOR).lds_writes
    ),
    # gfx942 reads with lanes 0–3 and 20–23 together.
    "lanes 0, 2, 20 and 22 read rows 0, 2, 20 and 22, all in banks 0–3": (
        strided(ROW_PER_LANE, 32, 1).lds_reads()
    ),
    "lanes 0 and 4 write columns 0 and 4, which are 128 B apart and so start in the same bank": (
        Layout(COLUMN_PER_LANE, Settings(contiguous_dim=0, lds_strides=(1, 16))).lds_writes
    ),
    "lanes 0–7 write parts of row 0 that are 128 B apart, and so meet in banks 0–3": (
        Layout(LONG_ROW).lds_writes
    ),
    # Row 6 runs from byte 120 to 136.
    "lanes 0 and 6 write rows 0 and 6, which overlap in bank 0": (
        strided(ROW_PER_LANE, 10, 1).lds_writes
    ),
    "lanes 0, 2, 4 and 6 write rows (0, 0, :), (1, 0, :), (2, 0, :) and (3, 0, :), "
    "which are 128 B apart and so start in the same bank": strided(PLANES, 64, 8, 1).lds_writes,
}


@pytest.mark.parametrize("cause", CAUSES)
def test_the_cause_of_a_conflict(cause):
    assert conflict_cause(CAUSES[cause]) == cause


def test_lanes_that_share_a_word_are_not_rivals():
    pairs = Encoding([2], [[32], [2]], [[1, 0]], [[0, 0]], [2], [0])
    free = Phase.of(Layout(pairs).lds_reads(), 0, 0, 0)
    assert rivals_text(free, 0).endswith("no other; it shares a word with lane 1, which is free")
    clashing = Phase.of(strided(pairs, 8, 1).lds_reads(), 0, 0, 0)
    assert rivals_text(clashing, 0) == "lane 0 collides with lanes 16–17 in bank 0"
