"""Expected values are published MI300X counters and AMD's worked examples; see docs/hardware.md."""

import numpy as np
import pytest

from cktile_engine import Encoding, Layout, Settings
from cktile_engine.analysis.lds import bank_conflicts, lds_read_cost, lds_write_cost
from cktile_engine.targets import TARGETS

MEASURED_CYCLES = {
    4: {4: 0, 8: 2, 16: 6, 32: 14, 64: 30, 128: 62, 256: 62},
    8: {8: 0, 16: 4, 32: 12, 64: 28, 128: 60, 256: 60},
    16: {16: 0, 32: 8, 64: 24, 128: 56, 256: 56},
}
MFMA_READ = Encoding([], [[16], [4, 8]], [[2, 1]], [[0, 0]], [2], [1])


@pytest.mark.parametrize("width", MEASURED_CYCLES)
def test_strided_reads_match_the_hardware_counters(width):
    rule = TARGETS["gfx942"].lds_reads[width]
    predicted = {
        stride: bank_conflicts(np.arange(64)[None] * stride, width, rule)[1]
        for stride in MEASURED_CYCLES[width]
    }
    assert predicted == MEASURED_CYCLES[width]


@pytest.mark.parametrize("target", ["gfx942", "gfx950"])
@pytest.mark.parametrize(
    ("chunks", "row_stride", "read_ways"), [(4, 32, 2), (8, 64, 4), (8, 72, 2), (8, 80, 1)]
)
def test_a_row_wise_write_and_an_mfma_read(target, chunks, row_stride, read_ways):
    rows = Encoding([], [[4, 64 // chunks], [chunks, 8]], [[1], [1, 2]], [[0], [1, 0]], [2], [1])
    writer = Layout(rows, Settings(target=target, lds_strides=(row_stride, 1)))
    assert lds_write_cost(writer).ways == 1
    assert lds_read_cost(writer, Layout(MFMA_READ)).ways == read_ways


def test_lanes_that_share_a_word_do_not_conflict():
    assert bank_conflicts(np.zeros((1, 64), int), 4, TARGETS["gfx942"].lds_reads[4]) == (1, 0)


def test_unconfirmed_phases_are_marked():
    assert lds_read_cost(Layout(MFMA_READ)).confirmed
    assert not lds_read_cost(Layout(MFMA_READ, Settings(target="gfx90a"))).confirmed
