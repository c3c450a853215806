"""Finding a card's LDS banks and lane phases by timing alone.

Two lanes are in one phase if making them ask one bank for different words costs a cycle. The number
of banks follows from the shortest distance at which that happens. Each rule that is found then has
to predict the cycles of random instructions that played no part in finding it.
"""

from collections.abc import Callable, Iterator
from itertools import combinations, product

import numpy as np
from msgspec.structs import replace

from cktile_engine.analysis.banks import BANK_BYTES, IDLE, lds_rule, serve
from cktile_engine.hardware.targets import (
    BANK_COUNTS,
    TARGETS,
    WIDEST_ACCESS_BYTES,
    LdsRule,
    Target,
)
from cktile_engine.tile.digits import Ints
from cktile_engine.wording import runs
from cktile_gpu.backends.base import Card, require_block
from cktile_gpu.kernels import LDS_THREADS, ONE_BANK_STRIDE, pattern_timer_source
from cktile_gpu.lds_cycles import Floats, Timer, UselessClock, bank_cycles, on_card
from cktile_gpu.messages import Device, OnProgress
from cktile_gpu.reports import BackendName, Calibration, MeasuredRule

_WIDTHS = (1, 2, 4, 8, 12, 16)
_REPEATS = 101  # timings per probe, of which the median is taken
_HELD_OUT = 200
_LEAST_AGREEMENT = 0.9


def calibrate(card: Card, progress: OnProgress) -> Calibration:
    lds_bytes = ONE_BANK_STRIDE * card.device.wave_size
    require_block(card.device, LDS_THREADS, lds_bytes)
    names = {kind: "time_{}_{}".format(*kind) for kind in _kinds(card.device)}
    progress(0, "Compiling")
    with card.load(pattern_timer_source((name, *kind) for kind, name in names.items())) as launch:
        return calibration_from(
            lambda *kind: on_card(card, launch, names[kind], lds_bytes), card.device, progress
        )


def calibration_from(
    timer_of: Callable[[int, bool], Timer], device: Device, progress: OnProgress
) -> Calibration:
    """`timer_of(bytes_per_lane, is_read)` gives the timer for that kind of instruction."""
    kinds, rules = _kinds(device), list[MeasuredRule]()
    for width, is_read in kinds:
        blank = MeasuredRule(direction="read" if is_read else "write", bytes_per_lane=width)
        progress(len(rules) / len(kinds), f"Timing {blank.direction}s of {width} B")
        try:
            rules.append(_Probe(timer_of(width, is_read), width, device.wave_size).fill_in(blank))
        except UselessClock as failure:
            rules.append(replace(blank, problem=str(failure)))
    target = TARGETS.get(device.arch)
    return Calibration(
        backend=device.backend,
        device=device.name,
        arch=device.arch,
        compiler=device.compiler,
        rules=tuple(rules),
        differences=tuple(_differences(rules, target)) if target else (),
    )


def _kinds(device: Device) -> list[tuple[int, bool]]:
    widths = (w for w in _WIDTHS if w != 12 or device.backend is not BackendName.CUDA)
    return [(width, is_read) for is_read, width in product((True, False), widths)]


class _Probe:
    """One width and direction. An instruction is the byte that each lane asks for, or `IDLE`."""

    def __init__(self, timer: Timer, width: int, wave: int) -> None:
        self._timer, self._width, self._lanes = timer, width, np.arange(wave)
        self._pitch = max(1 << (width - 1).bit_length(), BANK_BYTES)
        scale = self._lanes * ONE_BANK_STRIDE + np.outer([0, WIDEST_ACCESS_BYTES], self._lanes % 2)
        self._scale = np.median(timer(scale.repeat(_REPEATS, axis=0)).reshape(2, -1), axis=1)

    def fill_in(self, blank: MeasuredRule) -> MeasuredRule:
        phases = self._phases()
        banks, agreement, merges, shares = 0, 0.0, False, False
        if len(phases[0]) > 1 and len(set(map(len, phases))) == 1:
            banks = self._banks(phases[0])
            agreement = self._agreement(LdsRule(phases, banks))
            merges = self._steady(self._lanes // 2 * self._pitch) < 0.75 * len(phases)
            shares = self._steady(self._lanes * 0) < len(phases) + 0.5
        return replace(
            blank,
            banks=banks,
            phases=phases,
            merges_pairs=merges,
            shares_words=shares,
            agreement=agreement,
            is_sound=agreement >= _LEAST_AGREEMENT,
        )

    def _cycles(self, instructions: Ints) -> Floats:
        ticks = np.concatenate([self._scale, self._timer(instructions)])
        return bank_cycles(ticks, len(self._lanes))

    def _steady(self, instruction: Ints) -> float:
        return float(np.median(self._cycles(np.tile(instruction, (_REPEATS, 1)))))

    def _conflicts(self, pairs: Ints, distance: int) -> Floats:
        """The cycles that it costs if each pair of lanes asks for bytes so far apart.

        Two neighbours of the first lane take part in other banks. Without them, NVIDIA's cards
        would see lanes that ask in pairs, and serve two phases at once.
        """
        (first, second), rows = pairs.T, np.arange(len(pairs))
        instructions = np.full((len(pairs), 2, len(self._lanes)), IDLE)
        for neighbour, slot in ((0, 0), (1, 2), (2, 3)):
            instructions[rows, :, first ^ neighbour] = slot * WIDEST_ACCESS_BYTES
        instructions[rows, :, second] = distance, distance + WIDEST_ACCESS_BYTES
        meeting, passing = self._cycles(instructions.reshape(-1, len(self._lanes))).reshape(-1, 2).T
        return np.asarray(meeting - passing)

    def _phases(self) -> tuple[tuple[int, ...], ...]:
        pairs = np.array(list(combinations(self._lanes, 2)))
        meets = np.eye(len(self._lanes), dtype=int)
        meets[*pairs.T] = meets[*pairs.T[::-1]] = self._conflicts(pairs, ONE_BANK_STRIDE) > 0.5
        # Noise may spoil one pair, so group the lanes that conflict with mostly the same lanes.
        is_together = 2 * (meets @ meets) > np.maximum.outer(meets.sum(0), meets.sum(0))
        leaders = is_together.argmax(axis=1)
        return tuple(tuple(np.flatnonzero(leaders == each).tolist()) for each in np.unique(leaders))

    def _banks(self, phase: tuple[int, ...]) -> int:
        pairs = np.tile([phase[0], phase[-1]], (_REPEATS, 1))
        costs = (np.median(self._conflicts(pairs, banks * BANK_BYTES)) for banks in BANK_COUNTS)
        return next(
            (b for b, cost in zip(BANK_COUNTS, costs, strict=True) if cost > 0.5), BANK_COUNTS[-1]
        )

    def _agreement(self, rule: LdsRule) -> float:
        """The fraction of random instructions whose cycles the rule gives."""
        places = np.tile(np.arange(8 * len(self._lanes)), (_HELD_OUT, 1))
        asked = np.random.default_rng(0).permuted(places, axis=1)[:, self._lanes] * self._pitch
        return float(
            np.mean(abs(self._cycles(asked) - serve(asked, self._width, rule).cycles) < 0.5)
        )


def _differences(rules: list[MeasuredRule], target: Target) -> Iterator[str]:
    for found in rules:
        what = f"A {found.direction} of {found.bytes_per_lane} B"
        known = lds_rule(target, found.bytes_per_lane, is_read=found.direction == "read")
        if not found.is_sound:
            yield f"{what} follows no rule of banks and phases that the timings could establish."
            continue
        if found.banks != known.banks:
            yield f"{what} uses {found.banks} banks, but the table has {known.banks}."
        if set(found.phases) != {tuple(sorted(phase)) for phase in known.phases}:
            ours, theirs = (phases_text(each.phases) for each in (found, known))
            yield f"{what} serves the lanes as {ours}, but the table has {theirs}."
        if found.merges_pairs != known.merges_pairs:
            does = "merges" if found.merges_pairs else "does not merge"
            yield f"{what} {does} two phases if lanes ask in pairs, unlike in the table."
        if not found.shares_words:
            yield f"{what} is slower if lanes ask for the same word, unlike in the table."


def phases_text(phases: tuple[tuple[int, ...], ...]) -> str:
    if all(phase == tuple(range(phase[0], phase[0] + len(phases[0]))) for phase in phases):
        return f"runs of {len(phases[0])}"
    return " | ".join(map(runs, phases))
