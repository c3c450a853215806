"""Pairs each prediction with the committed measurement of it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, groupby, islice, product
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from benchmarks.model import cases, probes, records
from cktile_engine.analysis.bandwidth import copy_time
from cktile_engine.analysis.banks import lds_read_cost, lds_rule, lds_write_cost, serve
from cktile_engine.analysis.coalescing import coalescing
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.layout import Layout
from cktile_engine.search.requests import Request
from cktile_engine.search.suggest import suggest
from cktile_engine.tile.digits import memory_order

CLEAR_DIFFERENCE = 1.2
Floats = NDArray[np.float64]


class Pairs(NamedTuple):
    predicted: Floats
    measured: Floats

    @staticmethod
    def of(rows: ArrayLike) -> "Pairs":
        return Pairs(*np.array(rows, float).T)

    @property
    def equal(self) -> int:
        return int((self.predicted == self.measured).sum())

    def ranked(self) -> tuple[int, int]:
        """Of the clearly different pairs: how many are the right way round, and how many in all."""
        is_clear = self.measured[:, None] > CLEAR_DIFFERENCE * self.measured
        return int((self.predicted[:, None] > self.predicted)[is_clear].sum()), int(is_clear.sum())


class Outcome(NamedTuple):
    task: cases.Task
    candidates: int
    measured: int
    first: float  # GB/s
    best: float


def sectors(counter: str) -> Pairs:
    """Of one block, which may move several small tiles."""
    found = []
    for row in records.read("sectors")[1]:
        tiles = islice(cycle(_tiles_in_memory_order(records.layout_of(row))), row["tiles"])
        found.append((sum(coalescing(tile).sectors for tile in tiles), row[counter]))
    return Pairs.of(found)


def _tiles_in_memory_order(layout: Layout) -> Iterator[Layout]:
    tensor, tile = layout.tensor, layout.encoding.x_lengths
    stored = memory_order(len(tile), tensor.contiguous_dim)
    starts = (range(tensor.origin[x], tensor.lengths[x] - tile[x] + 1, tile[x]) for x in stored)
    for corner in product(*starts):
        origin = tuple(corner[stored.index(x)] for x in range(len(tile)))
        yield replace(layout, settings=msgspec.structs.replace(layout.settings, origin=origin))


def lds_layouts() -> dict[int, Pairs]:
    """By bytes per lane: the mean cycles of a layout's instructions, writing and reading."""
    found: dict[int, list[tuple[float, float]]] = {}
    for row in records.read("lds")[1]:
        if "encoding" in row:
            layout = cases.in_buffer(records.layout_of(row), records.scheme_of(row))
            for op, cost in (("write", lds_write_cost(layout)), ("read", lds_read_cost(layout))):
                cycles, numbers = np.array(row[op]).T
                pair = cost.total_cycles / cost.instructions, cycles @ numbers / numbers.sum()
                found.setdefault(cost.bytes_per_lane, []).append(pair)
    return {width: Pairs.of(found[width]) for width in sorted(found)}


def lds_probes(width: int, lanes: int | None = None, merges_pairs: bool = True) -> Pairs:
    """By the target's rule, or by a rival with `lanes` in a phase or without merged pairs."""
    found: list[tuple[float, float]] = []
    for row in records.read("lds")[1]:
        for op in ("write", "read") if row.get("width") == width else ():
            rule = lds_rule(TARGETS[cases.TARGET], width, is_read=op == "read")
            if lanes:
                phases = np.arange(cases.LANES).reshape(-1, lanes).tolist()
                rule = replace(rule, phases=tuple(map(tuple, phases)))
            can_merge = merges_pairs and len(rule.phases) > 1
            rule = replace(rule, merges_pairs=rule.merges_pairs and can_merge)
            cycles = serve(probes.probes(width)[row["family"]], width, rule).cycles
            found += zip(cycles, np.rint(row[op]), strict=True)
    return Pairs.of(found)


def bandwidths(name: str) -> Pairs:
    """As fractions of the card's own copy."""
    card, rows = records.read(name)
    own = card["copy_gb_per_s"]
    return Pairs.of([(1 / copy_time(records.layout_of(r)), r["gb_per_s"] / own) for r in rows])


def bandwidths_by_counts(name: str) -> Pairs:
    """A baseline ranking: fewer sectors per byte first, and then fewer cache lines."""
    found = []
    for row in records.read(name)[1]:
        layout = records.layout_of(row)
        counted, n_bytes = coalescing(layout), layout.distribution.num_held * layout.dtype.size
        found.append((-(1e6 * counted.sectors + counted.lines) / n_bytes, row["gb_per_s"]))
    return Pairs.of(found)


def suggestions() -> list[Outcome]:
    """It fails if what is suggested first today was not measured."""
    outcomes = []
    for number, rows in groupby(records.read("suggestions")[1], lambda row: row["task"]):
        task = cases.HELD_OUT_TASKS[number]
        found = suggest(Request(task.tile, task.threads, task.settings), limit=1)
        speeds = {records.layout_of(row): row["gb_per_s"] for row in rows}
        first, every = speeds[found.candidates[0].layout], speeds.values()
        outcomes.append(Outcome(task, found.considered, len(every), first, max(every)))
    return outcomes
