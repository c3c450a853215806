"""Why lanes collide in LDS, in one sentence about the tile's rows.

Each lane writes 16 bytes of its own row, and the rows are 128 bytes apart:

>>> from cktile_engine import Encoding, Layout, Settings
>>> rows = Encoding([], [[64], [8]], [[1]], [[0]], [2], [0])
>>> conflict_cause(Layout(rows, Settings(lds_strides=(64, 1))).lds_writes)
'lanes 0–7 write rows 0–7, which are 128 B apart and so start in the same bank'
"""

from collections.abc import Collection

import numpy as np

from cktile_engine.access.accesses import Accesses
from cktile_engine.access.transfer import DirectTransfer, Transfer
from cktile_engine.analysis.banks import BANK_BYTES, Phase, phase_ways, verb_of, worst_phase
from cktile_engine.wording import listing, runs

_MOST_LISTED = 4
_Row = tuple[int, ...]  # an element's indices, without that of the contiguous dim


def conflict_cause(accesses: Accesses) -> str | None:
    """Explain the worst phase of the worst instruction. None if nothing conflicts."""
    return phase_cause(accesses, Phase.of(accesses, *worst_phase(phase_ways(accesses))))


def phase_cause(accesses: Accesses, phase: Phase) -> str | None:
    """Explain the conflict on the phase's busiest bank."""
    if not phase.collisions:
        return None
    worst, verb = max(phase.collisions, key=lambda each: each.ways), verb_of(accesses)
    along = contiguous_dim(accesses.transfer)
    row_of = _rows_of_lanes(accesses, phase, along)
    rows = list(dict.fromkeys(row_of[lane] for lane in worst.lanes))
    where, lanes = _rows_text(rows, along), f"lanes {_numbers(worst.lanes)}"
    banks = numbered("bank", range(worst.bank, worst.bank + worst.banks))
    if len(rows) == worst.ways:
        groups = [[lane for lane in row_of if row_of[lane] == row] for row in rows]
        if (pitch := _pitch(accesses, rows, along)) and pitch % (
            len(phase.words) * BANK_BYTES
        ) == 0:
            reason = f"which are {pitch} B apart and so start in the same bank"
            return f"{_groups_text(groups)} {verb} {where}, {reason}"
        first, *others = (_banks_asked(accesses, phase, group) for group in groups)
        if all(each == first for each in others):
            reason = f"{'all' if others[1:] else 'both'} in {numbered('bank', first)}"
            return f"{_groups_text(groups)} {verb} {where}, {reason}"
        return f"{lanes} {verb} {where}, which overlap in {banks}"
    parts = f"{lanes} {verb} parts of {where}"
    if apart := _even_step([phase.addresses[lane] for lane in worst.lanes]):
        reason = "and overlap" if apart % (len(phase.words) * BANK_BYTES) else "and so meet"
        return f"{parts} that are {apart} B apart, {reason} in {banks}"
    return f"{parts} that lie in {worst.ways} different words of {banks}"


def rivals_text(phase: Phase, lane: int) -> str:
    lanes, banks = phase.rivals(lane)
    if lanes:
        return f"lane {lane} collides with {numbered('lane', lanes)} in {numbered('bank', banks)}"
    word = phase.addresses[lane] // BANK_BYTES
    sharing = [n for n, at in phase.addresses.items() if at // BANK_BYTES == word and n != lane]
    free = f"; it shares a word with {numbered('lane', sharing)}, which is free" if sharing else ""
    return f"lane {lane} collides with no other{free}"


def numbered(noun: str, numbers: Collection[int]) -> str:
    """
    >>> numbered("bank", [3]), numbered("lane", [0, 4]), numbered("row", [0, 1, 2, 8])
    ('bank 3', 'lanes 0 and 4', 'rows 0–2, 8')
    """
    return f"{noun}{'s' if len(numbers) > 1 else ''} {_numbers(numbers)}"


def contiguous_dim(transfer: Transfer) -> int:
    """The dim with the smallest stride in LDS. A direct load keeps that of global memory."""
    descriptor = (
        transfer.load if isinstance(transfer, DirectTransfer) else transfer
    ).buffer.descriptor
    steps = descriptor.steps_at([0] * len(descriptor.lengths))
    moving = (x for x, step in enumerate(steps) if step)
    return min(moving, key=lambda x: (abs(steps[x]), descriptor.lengths[x] == 1), default=0)


def _rows_of_lanes(accesses: Accesses, phase: Phase, along: int) -> dict[int, _Row]:
    window, issue = divmod(phase.issue, accesses.issues_per_window)
    starts = accesses.transfer.distribution.coords_of(accesses.registers[issue, :1])[:, 0]
    rows = np.delete(starts + accesses.transfer.origins[window], along, axis=1)
    first_thread = phase.wave * accesses.target.wave_size
    return {lane: tuple(rows[first_thread + lane].tolist()) for lane in phase.addresses}


def _pitch(accesses: Accesses, rows: list[_Row], along: int) -> int | None:
    """The bytes from each row's start to the next one's, if strides place the rows evenly."""
    buffer = accesses.transfer.buffer
    if not accesses.transfer.is_strided:
        return None
    starts = buffer.descriptor.calculate_offset(np.insert(rows, along, 0, axis=1))
    return _even_step(buffer.addresses(starts).tolist())


def _even_step(addresses: list[int]) -> int | None:
    steps = np.unique(np.diff(np.unique(addresses)))
    return int(steps[0]) if len(steps) == 1 else None


def _banks_asked(accesses: Accesses, phase: Phase, lanes: list[int]) -> set[int]:
    touched = np.add.outer(
        [phase.addresses[lane] for lane in lanes], range(accesses.bytes_per_lane)
    )
    return set((touched // BANK_BYTES % len(phase.words)).ravel().tolist())


def _rows_text(rows: list[_Row], along: int) -> str:
    if len(rows[0]) == 1:
        return numbered("row" if along else "column", [index for (index,) in rows])
    if not rows[0]:
        return "the tile"
    names = [f"({', '.join(map(str, [*row[:along], ':', *row[along:]]))})" for row in sorted(rows)]
    few = listing(names) if len(names) <= _MOST_LISTED else f"{names[0]}, {names[1]} … {names[-1]}"
    return f"row{'s' if len(rows) > 1 else ''} {few}"


def _groups_text(groups: list[list[int]]) -> str:
    """List the lanes of each row separately, if the text stays short."""
    are_runs = all(len(group) == group[-1] - group[0] + 1 > 1 for group in groups)
    if are_runs and len(groups) <= _MOST_LISTED:
        return f"lanes {listing(map(runs, groups))}"
    return numbered("lane", [lane for group in groups for lane in group])


def _numbers(numbers: Collection[int]) -> str:
    ordered = sorted(numbers)
    are_apart = len(ordered) <= _MOST_LISTED and (np.diff(ordered) > 1).all()
    return listing(map(str, ordered)) if are_apart else runs(ordered)
