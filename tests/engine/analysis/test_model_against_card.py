"""The predictions against the measurements that docs/model-checks.md reports."""

import pytest

from benchmarks.model import cases, checks, fit, probes, records
from cktile_engine.analysis.bandwidth import WEIGHTS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("counter", ["load_sectors", "store_sectors"])
def test_sectors_equal_the_profiler_s(counter):
    pairs = checks.sectors(counter)
    assert pairs.equal == len(pairs.measured) >= 60


def test_lds_cycles_equal_the_measured_ones():
    by_width = checks.lds_layouts()
    assert min(len(by_width[width].measured) for width in (4, 8, 16)) >= 60
    for pairs in by_width.values():
        assert pairs.equal == len(pairs.measured)


@pytest.mark.parametrize("width", probes.WIDTHS)
def test_probes_differ_only_where_idle_phases_still_take_their_cycle(width):
    predicted, measured = checks.lds_probes(width)
    assert set(
        zip(predicted[predicted != measured], measured[predicted != measured], strict=True)
    ) <= {(3, 4)}


def test_only_phases_of_16_lanes_with_merged_pairs_fit_8_byte_accesses():
    rivals = [checks.lds_probes(8, 8), checks.lds_probes(8, 32), checks.lds_probes(8, None, False)]
    ours = checks.lds_probes(8)
    assert max(rival.equal for rival in rivals) < ours.equal == len(ours.measured)


def test_held_out_layouts_are_ranked_the_right_way_round():
    tuning, held_out, suggested = (
        {records.layout_of(row).encoding.x_lengths for row in records.read(name)[1]}
        for name in ("tuning", "held-out", "suggestions")
    )
    assert not tuning & (held_out | suggested)
    right, clear = checks.bandwidths("held-out").ranked()
    assert right >= 0.97 * clear


def test_the_weights_are_those_that_the_tuning_set_gives():
    assert fit.fit() == pytest.approx(WEIGHTS, rel=0.02)


def test_the_first_suggestion_is_close_to_the_best_that_was_measured():
    outcomes = checks.suggestions()
    assert len(outcomes) == len(cases.HELD_OUT_TASKS)
    for outcome in outcomes:
        assert outcome.measured >= 50
        assert outcome.first >= 0.97 * outcome.best, outcome
