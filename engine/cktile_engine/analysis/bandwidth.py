"""How long a copy through a layout takes, where 1 is the card's own copy of as many bytes.

Either memory or the caches' requests set the pace, and the slower wins, softly. The weights were
fitted on an NVIDIA H100 by `benchmarks/model/fit.py`. For any other card the result only puts
layouts in order.
"""

from functools import lru_cache
from math import log2, prod
from operator import mul
from typing import NamedTuple

import numpy as np

from cktile_engine.access.strided import Steps, StridedAccesses
from cktile_engine.analysis.coalescing import Coalescing, summarise
from cktile_engine.hardware.targets import REGISTER_BYTES, WIDEST_ACCESS_BYTES, CacheRule
from cktile_engine.layout import Layout
from cktile_engine.tile.digits import weighted_digits

FITTED_TARGET = "sm_90"
_SOFTNESS = 4
_FULL_RUN_BYTES = 256  # longer runs per instruction gained nothing more
_DEEP_BYTES = 128  # per thread; beyond it, scattered lines cost no more
_SM_THREADS, _SM_BLOCKS, _SM_REGISTERS, _OTHER_REGISTERS = 2048, 32, 65536, 16


class Terms(NamedTuple):
    """The terms of the cost model per byte of the tile, or the fitted weight of each term."""

    # Memory
    in_flight: float  # bytes in flight for the resident blocks, in units of 64 KiB
    short_runs: float  # the same, weighted by how short an instruction's runs are
    narrow_rows: float  # the same, weighted by how much the tile shares lines with other tiles
    ragged_edges: float  # whether it shares sectors with them
    # Requests
    lines: float
    sectors: float
    partial_sectors: float  # that wait for a later instruction to complete them
    shared_sectors: float  # that wait for another block
    scattered_lines: float  # beyond those that the tile has


_MEMORY_TERMS = 4
WEIGHTS = Terms(
    in_flight=0.0103,
    short_runs=0.00173,
    narrow_rows=0.0133,
    ragged_edges=0.447,
    lines=0.141,
    sectors=0.134,
    partial_sectors=0.185,
    shared_sectors=0.609,
    scattered_lines=0.172,
)


def copy_time(layout: Layout) -> float:
    """
    >>> from cktile_engine import Encoding
    >>> across = Layout(Encoding([], [[8, 8], [8, 8]], [[1, 2]], [[1, 0]], [1, 2], [0, 1]))
    >>> down = Layout(Encoding([], [[64], [8, 8]], [[1]], [[0]], [2, 2], [0, 1]))
    >>> copy_time(down) > 2 * copy_time(across)
    True
    """
    return weigh(terms_of(StridedAccesses.of(layout.loads), layout.target.cache))


def weigh(terms: Terms, weights: Terms = WEIGHTS) -> float:
    weighted = list(map(mul, terms, weights))
    memory, requests = 1 + sum(weighted[:_MEMORY_TERMS]), sum(weighted[_MEMORY_TERMS:])
    return float((memory**_SOFTNESS + requests**_SOFTNESS) ** (1 / _SOFTNESS))


def terms_of(pattern: StridedAccesses, cache: CacheRule) -> Terms:
    found, width = strided_coalescing(pattern, cache), pattern.width
    moving = tuple(step for step in (*pattern.lanes, *pattern.waves, *pattern.repeats) if step[1])
    tile_bytes, accesses = width * _number(moving), _number(pattern.repeats)
    threads, thread_bytes = _number(pattern.lanes) * _number(pattern.waves), accesses * width
    # An H100 suffers less from waste in narrow accesses. That is no reason to advise them on AMD.
    felt_width = width if cache.fills_sectors else WIDEST_ACCESS_BYTES
    breadth, depth = felt_width / WIDEST_ACCESS_BYTES, min(thread_bytes / _DEEP_BYTES, 1)
    blocks = _resident_blocks(threads, thread_bytes // min(felt_width, REGISTER_BYTES))
    in_flight = blocks * threads * thread_bytes / (64 << 10)
    rows = contiguous_run(width, moving)
    shared_lines = _overhang(*rows, pattern.start, cache.line_bytes)
    shared_sectors = _overhang(*rows, pattern.start, cache.sector_bytes)
    lines = found.lines * cache.line_bytes / tile_bytes
    sectors = found.sectors * cache.sector_bytes / tile_bytes
    used, run = found.bytes_used / tile_bytes, contiguous_run(width, pattern.lanes)[0]
    return Terms(
        in_flight=in_flight,
        short_runs=in_flight * max(1 - run / _FULL_RUN_BYTES, 0),
        narrow_rows=in_flight * depth * min(shared_lines, 3),
        ragged_edges=min(4 * shared_sectors, 1),
        lines=lines,
        sectors=sectors,
        partial_sectors=min(2 * (sectors - used), 1) * log2(accesses) * breadth,
        shared_sectors=in_flight * shared_sectors,
        scattered_lines=max(lines - used * (1 + shared_lines), 0) * depth * breadth,
    )


def strided_coalescing(pattern: StridedAccesses, cache: CacheRule) -> Coalescing:
    line, others = cache.line_bytes, pattern.waves + pattern.repeats
    shifting = tuple(sorted((length, apart % line) for length, apart in others if apart % line))
    whole = prod(length for length, apart in others if apart % line == 0)
    start = pattern.start % line
    return _count_requests(pattern.width, start, pattern.lanes, shifting, whole, cache)


@lru_cache(maxsize=4096)  # a search meets the same lanes under many waves and repeats
def _count_requests(
    width: int, start: int, lanes: Steps, shifting: Steps, whole: int, cache: CacheRule
) -> Coalescing:
    repeats = np.bincount((start + weighted_digits(shifting)) % cache.line_bytes)
    shifts = np.flatnonzero(repeats)
    addresses = shifts[:, None] + weighted_digits(lanes)
    return summarise(addresses, repeats[shifts] * whole, width, cache)


def contiguous_run(width: int, steps: Steps) -> tuple[int, Steps]:
    """The bytes that these digits cover without a gap, and the digits that move that run.

    >>> contiguous_run(16, ((4, 8192), (8, 16)))
    (128, ((4, 8192),))
    """
    run, others = width, []
    for length, apart in sorted(steps, key=lambda step: step[1]):
        if apart == run:
            run *= length
        else:
            others.append((length, apart))
    return run, tuple(others)


def _resident_blocks(threads: int, data_registers: int) -> int:
    registers = max(data_registers, _OTHER_REGISTERS) + _OTHER_REGISTERS
    return max(min(_SM_BLOCKS, _SM_THREADS // threads, _SM_REGISTERS // (registers * threads)), 1)


@lru_cache(maxsize=1024)
def _overhang(run: int, others: Steps, start: int, unit: int) -> float:
    """Bytes of other tiles in the lines or sectors that this tile touches, per byte of the tile."""
    shifts = (start + weighted_digits(step for step in others if step[1] % unit)) % unit
    return float(np.mean(-(-(shifts + run) // unit))) * unit / run - 1


def _number(steps: Steps) -> int:
    return prod(length for length, _ in steps)
