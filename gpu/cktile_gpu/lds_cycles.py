"""Times a layout's LDS instructions one by one, relative to a conflict-free instruction."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cktile_engine.access.lowering import in_aligned_pieces
from cktile_engine.analysis.banks import lds_cost
from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.tile.digits import Ints
from cktile_gpu.backends.base import Card, Launch, holding, require_block
from cktile_gpu.case import Case
from cktile_gpu.errors import GpuError
from cktile_gpu.kernels import LDS_ROUND, LDS_THREADS, SYMBOLS, launch_shape
from cktile_gpu.messages import Device
from cktile_gpu.refusals import require_buildable, require_inside_lds
from cktile_gpu.reports import Kernel, LdsTiming

MOST_INSTRUCTIONS = 256
_FREE, _ONE_BANK, _TWO_BANKS = -1, -2, -3  # reference instructions; see lds_cycles.hip
_FEWEST_CYCLES = 0.25
_TRIES = 3
_FEW_ROUNDS, _MANY_ROUNDS = 2, 18
Floats = NDArray[np.float64]
# Clock ticks per instruction, ballast included (see lds_timer.hip).
Timer = Callable[[Ints], Floats]


class UselessClock(GpuError):
    pass


def require_timeable(case: Case, device: Device) -> None:
    require_buildable(case, Kernel.LDS_READ)
    require_block(device, *launch_shape(case, Kernel.LDS_READ, device.wave_size))
    layout, reader = case.layout, case.reader or case.layout
    # The timed kernel checks no bounds, and threads of another wave size would stray.
    if (lanes := reader.encoding.num_lanes) != layout.target.wave_size:
        raise InputError(f"the reader's lane dim is {lanes}, and not {layout.target.name}'s wave")
    require_inside_lds(case)


def on_card(card: Card, launch: Launch, symbol: str, lds_bytes: int) -> Timer:
    wave = card.device.wave_size

    def clocked(instructions: Ints, rounds: int) -> Ints:
        # Repeat the timing, since another process on the GPU can disturb a single try.
        tries = instructions.astype(np.int64).repeat(_TRIES, axis=0)
        times = np.zeros(len(tries), np.int64)
        with holding(card, tries) as given, holding(card, times) as address:
            launch(symbol, 1, LDS_THREADS, [given, len(tries), wave, rounds, address], lds_bytes)
            card.download(times, address)
        return np.asarray(times.reshape(-1, _TRIES).min(axis=1))

    def timer(instructions: Ints) -> Floats:
        # The difference leaves out what the barriers and the first latency cost.
        extra = clocked(instructions, _MANY_ROUNDS) - clocked(instructions, _FEW_ROUNDS)
        return extra / ((_MANY_ROUNDS - _FEW_ROUNDS) * LDS_ROUND * LDS_THREADS // wave)

    return timer


def bank_cycles(ticks: Floats, wave: int) -> Floats:
    """Converts clock ticks to bank cycles, using the first two instructions as references.

    In the first, all lanes read different words of one bank, which takes one cycle per lane. The
    second uses two banks, and takes half as long. Together they give the ticks per cycle and the
    fixed overhead. They are left out of the result.
    """
    one_bank, two_banks = ticks[:2]
    if not 0 < two_banks < one_bank:
        raise UselessClock("the card's clock does not advance with the work that LDS is given")
    return np.asarray(wave - (one_bank - ticks[2:]) * (wave / 2) / (one_bank - two_banks))


def time_lds(card: Card, launch: Launch, case: Case, *, is_read: bool) -> LdsTiming:
    kernel, wave = Kernel.LDS_READ if is_read else Kernel.LDS_WRITE, card.device.wave_size
    target = TARGETS.get(card.device.arch)
    timed = in_aligned_pieces(case.lds_accesses(is_read=is_read), target or case.layout.target)
    # The kernel is told which wave takes which element of which vector, and finds the address.
    accesses, elements = timed.vector_starts
    encoding, traversal = timed.transfer.distribution.encoding, timed.transfer.traversal
    waves = len(timed.transfer.origins) * -(-encoding.num_threads // wave)
    total = waves * timed.issues_per_window
    # Evenly spaced samples could alias with the layout's own period.
    chosen = np.random.default_rng(0).choice(total, min(total, MOST_INSTRUCTIONS), replace=False)
    turns = (accesses * traversal.scalar_per_vector + elements)[chosen % timed.issues_per_window]
    chosen = chosen // timed.issues_per_window * encoding.thread_buffer_size + turns
    chosen //= case.layout.dtype.packed_size
    instructions = np.concatenate([[_ONE_BANK, _TWO_BANKS, _FREE], chosen])
    timer = on_card(card, launch, SYMBOLS[kernel], launch_shape(case, kernel, wave)[1])
    free, *cycles = bank_cycles(timer(instructions), wave).tolist()
    if free < _FEWEST_CYCLES:
        raise UselessClock("a conflict-free LDS instruction took no time")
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
