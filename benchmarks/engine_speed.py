"""The engine against the `tensor-layouts` package in one run, and its growth up to the limit."""

import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import tensor_layouts

from cktile_engine import Encoding, Layout

TARGET_RATIO = 200
MOST_GROWTH = 2.0  # in the cost of one element, between the two largest sizes


def gemm_load(rows: int, columns: int) -> Encoding:
    """256 threads, each with vectors of 8."""
    return Encoding(
        [1],
        [[rows // 16, 4, 4], [columns // 128, 16, 8]],
        [[1], [1, 2]],
        [[1], [2, 1]],
        [1, 2, 2],
        [0, 0, 2],
    )


def everything(rows: int, columns: int) -> list[object]:
    """Coordinates, inverse, access order, vector groups and offsets, from nothing."""
    layout = Layout(gemm_load(rows, columns))
    distribution, traversal = layout.distribution, layout.traversal
    return [
        distribution.coords,
        distribution.first_slots,
        distribution.replica_steps,
        traversal.access_ys,
        traversal.access_of_register,
        traversal.registers,
        layout.placement.offsets,
    ]


def rival_coordinates() -> list[list[tuple[int, int]]]:
    # The same 256 x 128 tile as (thread, register) -> row-major place, first mode fastest.
    layout = tensor_layouts.Layout(((16, 4, 4), (8, 16)), ((8, 128, 512), (1, 2048)))
    return [[divmod(layout(thread, d), 128) for d in range(128)] for thread in range(256)]


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> int:
    if not np.array_equal(rival_coordinates(), np.asarray(everything(256, 128)[0])):
        sys.exit("The two do not compute the same coordinates.")
    ours, theirs = seconds(partial(everything, 256, 128), 201), seconds(rival_coordinates, 5)
    print(f"256 × 128 over 256 threads: {ours * 1e3:.2f} ms; tensor-layouts {theirs * 1e3:.0f} ms")
    print(f"{theirs / ours:.0f} times faster; the target is {TARGET_RATIO}\n")
    costs = []
    for side in (256, 512, 1024, 2048):
        work = partial(everything, side, side)
        costs.append(np.array([seconds(work, 9) * 1e9, peak_bytes(work)]) / side**2)
        print(f"{side:4} × {side:<4} {costs[-1][0]:5.1f} ns and {costs[-1][1]:4.1f} B per element")
    return int(theirs / ours < TARGET_RATIO or (costs[-1] / costs[-2]).max() > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
