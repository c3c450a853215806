"""Timing a layout's LDS instructions one by one. Conflicts show as multiples of a free one."""

import numpy as np

from cktile_engine.access.lowering import in_aligned_pieces
from cktile_engine.analysis.banks import lds_cost
from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.tile.digits import Ints
from cktile_gpu.backends.base import Card, Launch, holding, require_block
from cktile_gpu.case import Case
from cktile_gpu.kernels import LDS_ROUND, SYMBOLS, launch_shape
from cktile_gpu.messages import Device
from cktile_gpu.refusals import require_buildable, require_inside_lds
from cktile_gpu.reports import Kernel, LdsTiming

MOST_INSTRUCTIONS = 256
_FREE = -1  # the kernel's number for an instruction without conflicts
_TRIES = 3
_FEW_ROUNDS, _MANY_ROUNDS = 2, 10


def require_timeable(case: Case, device: Device) -> None:
    require_buildable(case, Kernel.LDS_READ)
    require_block(device, *launch_shape(case, Kernel.LDS_READ, device.wave_size))
    layout, reader = case.layout, case.reader or case.layout
    # The timed kernel checks no bounds, and threads of another wave size would stray.
    if (lanes := reader.encoding.num_lanes) != layout.target.wave_size:
        raise InputError(f"the reader's lane dim is {lanes}, and not {layout.target.name}'s wave")
    require_inside_lds(case)


def time_lds(card: Card, launch: Launch, case: Case, *, is_read: bool) -> LdsTiming:
    kernel, wave = Kernel.LDS_READ if is_read else Kernel.LDS_WRITE, card.device.wave_size
    target = TARGETS.get(card.device.arch)
    timed = in_aligned_pieces(case.lds_accesses(is_read=is_read), target or case.layout.target)
    # The kernel is told which wave takes which element of which vector, and finds the address.
    accesses, elements = timed.vector_starts
    encoding, traversal = timed.transfer.distribution.encoding, timed.transfer.traversal
    waves = len(timed.transfer.origins) * -(-encoding.num_threads // wave)
    total = waves * timed.issues_per_window
    # A sample at even steps could fall in with the layout's own period.
    chosen = np.random.default_rng(0).choice(total, min(total, MOST_INSTRUCTIONS), replace=False)
    turns = (accesses * traversal.scalar_per_vector + elements)[chosen % timed.issues_per_window]
    chosen = chosen // timed.issues_per_window * encoding.thread_buffer_size + turns
    chosen //= case.layout.dtype.packed_size
    # Another process that takes the card spoils a try, but not the ones right beside it.
    instructions = np.concatenate([[_FREE], chosen]).astype(np.int64).repeat(_TRIES)
    threads, lds_bytes = launch_shape(case, kernel, wave)

    def clocked(rounds: int) -> Ints:
        times = np.zeros_like(instructions)
        with holding(card, instructions) as numbers, holding(card, times) as address:
            arguments = [numbers, len(instructions), wave, rounds, address]
            launch(SYMBOLS[kernel], 1, threads, arguments, lds_bytes)
            card.download(times, address)
        return np.asarray(times.reshape(-1, _TRIES).min(axis=1))

    # The difference leaves out what the barriers and the first latency cost.
    extra = np.maximum(clocked(_MANY_ROUNDS) - clocked(_FEW_ROUNDS), 1)
    issued = (_MANY_ROUNDS - _FEW_ROUNDS) * LDS_ROUND * threads // wave
    free, *cycles = (extra / issued).tolist()
    cost = lds_cost(timed) if target else None
    return LdsTiming(
        bytes_per_lane=timed.bytes_per_lane,
        cycles=max(cycles),
        mean_cycles=sum(cycles) / len(cycles),
        free_cycles=free,
        ways=max(cycles) / free,
        instructions=len(cycles),
        predicted_ways=cost.ways if cost else None,
        predicted_mean_cycles=cost.total_cycles / max(cost.instructions, 1) if cost else None,
    )
