"""Calibrating against a simulated card, with a noisy clock and a port that hides conflicts."""

from dataclasses import replace

import numpy as np
import pytest

from cktile_engine.hardware.targets import FAMILIES, TARGETS, LdsRule
from cktile_gpu.calibration import calibration_from
from cktile_gpu.lds_cycles import bank_cycles
from cktile_gpu.messages import Device
from cktile_gpu.reports import BackendName
from tests.support import needs_compiler, needs_hip_python, needs_nvidia

BALLAST_CYCLES = 16


def cycles_by_hand(asked, rule):
    """For aligned accesses, of which the first word decides."""
    phases = rule.phases
    pairs = ([(byte, asked[lane ^ bit]) for lane, byte in enumerate(asked)] for bit in (1, 2))
    if rule.merges_pairs and any(all(a == b or min(a, b) < 0 for a, b in each) for each in pairs):
        phases = [first + second for first, second in zip(phases[::2], phases[1::2], strict=True)]
    total = 0
    for phase in phases:
        banks = [word % rule.banks for word in {asked[lane] // 4 for lane in phase} if word >= 0]
        total += max(map(banks.count, banks), default=0)
    return total


def simulated(target, noise=0.12):
    """A tick is 0.37 cycles, and one timing in 50 is held up by something else."""
    random = np.random.default_rng(1)

    def timer_of(width, is_read):
        rule = (target.lds_reads if is_read else target.lds_writes)[max(width, 4)]
        port = (width + 4) * target.wave_size / 128

        def timer(instructions):
            banks = np.array([cycles_by_hand(each, rule) for each in instructions.tolist()])
            delays = (random.random(len(banks)) < 0.02) * random.exponential(3, len(banks))
            jitter = random.normal(0, noise, len(banks))
            return (np.maximum(banks + BALLAST_CYCLES, port) + jitter + delays) / 0.37

        return timer

    return timer_of


def calibrated(target, **options):
    backend = BackendName.HIP if target.is_amd else BackendName.CUDA
    device = Device(backend, "simulated", target.name, wave_size=target.wave_size)
    return calibration_from(simulated(target, **options), device, lambda *_: None)


@pytest.mark.parametrize("name", FAMILIES)
def test_every_table_is_found_again(name):
    target = FAMILIES[name]
    found = calibrated(target)
    assert (found.differences, len(found.rules)) == ((), 12 if target.is_amd else 10)
    for rule in found.rules:
        table = target.lds_reads if rule.direction == "read" else target.lds_writes
        known = table[max(rule.bytes_per_lane, 4)]
        assert (rule.banks, rule.merges_pairs) == (known.banks, known.merges_pairs)
        assert set(rule.phases) == set(known.phases)


def test_a_card_that_differs_from_the_table_is_said_to():
    table = TARGETS["gfx1201"]
    odd_and_even = LdsRule((tuple(range(0, 32, 2)), tuple(range(1, 32, 2))), 32)
    halves = LdsRule((tuple(range(16)), tuple(range(16, 32))), 64)
    card = replace(table, lds_reads={**table.lds_reads, 16: halves})
    assert calibrated(card).differences == (
        "A read of 16 B uses 64 banks, but the table has 32.",
        "A read of 16 B serves the lanes as runs of 16, but the table has runs of 8.",
    )
    # Its two patterns of known cost then cost the same, so nothing can be said.
    found = calibrated(replace(table, lds_reads={**table.lds_reads, 8: odd_and_even}), noise=0)
    assert [rule.bytes_per_lane for rule in found.rules if not rule.is_sound] == [8]


def test_timings_that_drown_in_noise_give_no_rule():
    found = calibrated(TARGETS["gfx1201"], noise=1.5)
    assert not any(rule.is_sound for rule in found.rules)
    assert all("follows no rule" in line for line in found.differences)


def test_a_two_way_conflict_of_a_write_is_not_hidden_by_the_port():
    lanes = np.arange(64)
    instructions = np.array([lanes * 512, lanes * 512 + lanes % 2 * 16, lanes * 4, lanes * 8])
    timer = simulated(TARGETS["gfx942"], noise=0)(4, False)
    ticks = np.median([timer(instructions) for _ in range(9)], axis=0)
    assert bank_cycles(ticks, 64).round(2).tolist() == [2, 4]


@needs_compiler
@needs_hip_python
def test_a_clock_that_does_not_advance_gives_no_rule(calls, worker):
    rules = worker.calibrate("hip").rules
    assert all("clock does not advance" in rule.problem and not rule.is_sound for rule in rules)


@needs_nvidia
def test_the_nvidia_card_s_rules_are_found(worker):
    found = worker.calibrate("cuda")
    assert all(rule.is_sound for rule in found.rules)
    assert found.differences == ()
