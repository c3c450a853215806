"""The engine against the `tensor-layouts` package in one run, and its growth up to the limit."""

import io
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import tensor_layouts

from benchmarks.figures import Figure, at_least, at_most, median_seconds, report
from cktile_engine import Encoding, Layout
from cktile_engine.reports.tables import csv_pieces

MOST_GROWTH = 2.0  # in the cost of one element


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


def nanoseconds(work: Callable[[], object]) -> float:
    return 1e9 * median_seconds(work, 9)


def peak_bytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def figures() -> Iterator[Figure]:
    if not np.array_equal(rival_coordinates(), np.asarray(everything(256, 128)[0])):
        sys.exit("The two do not compute the same coordinates.")
    ours = median_seconds(partial(everything, 256, 128), 201)
    theirs = median_seconds(rival_coordinates, 5)
    times = f"{ours * 1e3:.2f} ms and {theirs * 1e3:.0f} ms"
    yield at_least("engine on 256 × 128, times tensor-layouts' speed", theirs / ours, 200, times)
    for what, unit, cost in (("time", "ns", nanoseconds), ("memory", "B", peak_bytes)):
        small, large = (cost(partial(everything, side, side)) / side**2 for side in (512, 2048))
        name = f"engine's {what} per element, 2048² over 512²"
        yield at_most(name, large / small, MOST_GROWTH, f"{large:.1f} and {small:.1f} {unit}")
    yield from csv_figures()


def csv_figures() -> Iterator[Figure]:
    def stream(side: int) -> int:
        return sum(map(len, csv_pieces(Layout(gemm_load(side, side)))))

    text = "".join(csv_pieces(Layout(gemm_load(512, 512))))
    rows = np.loadtxt(io.StringIO(text), np.int64, delimiter=",", skiprows=1)
    ours = median_seconds(partial(stream, 512), 5)
    theirs = median_seconds(lambda: np.savetxt(io.StringIO(), rows, "%d", ","), 3)
    times = f"{ours:.2f} s and {theirs:.2f} s"
    yield at_least("CSV of 512², times numpy.savetxt's speed", theirs / ours, 4, times)
    yield at_most("CSV of 2048², seconds", median_seconds(partial(stream, 2048), 3), 5)
    small, large = (peak_bytes(partial(stream, side)) / 1e6 for side in (512, 2048))
    sizes = f"{large:.1f} and {small:.1f} MB"
    yield at_most("CSV's peak memory, 2048² over 512²", large / small, MOST_GROWTH, sizes)


if __name__ == "__main__":
    report(figures())
