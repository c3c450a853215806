"""Prints the figures of docs/model-checks.md from the committed measurements, and draws its plot.

Usage: python -m benchmarks.model.report
"""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.model import checks, probes, records
from benchmarks.model.checks import Pairs
from cktile_engine.wording import shape

PLOT = Path(__file__).parents[2] / "docs/model-checks.png"


def print_figures() -> None:
    for counter in ("load_sectors", "store_sectors"):
        print(f"{counter}: {_tally(checks.sectors(counter))}")
    for width, pairs in checks.lds_layouts().items():
        print(f"LDS, {width} B, writes and reads of layouts: {_tally(pairs)}")
    for width in probes.WIDTHS:
        print(f"LDS, {width} B, probes: {_tally(checks.lds_probes(width))}")
    for lanes in (8, 16, 32):
        print(f"  8 B in phases of {lanes} lanes: {_tally(checks.lds_probes(8, lanes))}")
    print(f"  8 B without merged pairs: {_tally(checks.lds_probes(8, merges_pairs=False))}")
    for name in ("tuning", "held-out"):
        pairs = checks.bandwidths(name)
        errors = np.percentile(abs(pairs.predicted / pairs.measured - 1), [50, 90, 100])
        print(f"{name}, {len(pairs.measured)} layouts, {records.read(name)[0]}")
        print(f"  the model ranks {_share(pairs)}")
        print(f"  sectors and then lines rank {_share(checks.bandwidths_by_counts(name))}")
        print("  error: median {:.1%}, 90th percentile {:.1%}, worst {:.1%}".format(*errors))
    for task, candidates, measured, first, best in checks.suggestions():
        tensor = ", column-major" if task.contiguous_dim == 0 else ""
        tensor += ", misaligned" if task.ragged else ""
        cells = [f"{shape(task.tile)} {task.dtype}{tensor}", task.threads, candidates, measured]
        cells += [f"{best:.0f}", f"{first:.0f}", f"{first / best:.3f}"]
        print(f"| {' | '.join(map(str, cells))} |")


def draw() -> None:
    figure = Figure(figsize=(11, 3.9), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    lds = Pairs(*np.concatenate(list(checks.lds_layouts().values()), axis=1))
    _scatter(left, checks.sectors("load_sectors"), "Sectors loaded per block")
    _scatter(middle, lds, "LDS cycles per instruction")
    _scatter(right, checks.bandwidths("held-out"), "Held-out bandwidth, of the copy")
    figure.suptitle(
        " and ".join(sorted({records.read(name)[0]["device"] for name in ("sectors", "held-out")}))
    )
    figure.savefig(PLOT, dpi=90)


def _scatter(axes: Any, pairs: Pairs, title: str) -> None:
    ends = np.min(pairs) / 1.3, np.max(pairs) * 1.3
    axes.plot(ends, ends, color="0.6", linewidth=1)
    axes.scatter(pairs.measured, pairs.predicted, s=14, alpha=0.5, linewidths=0, color="#0072b2")
    for scale, axis in ((axes.set_xscale, axes.xaxis), (axes.set_yscale, axes.yaxis)):
        scale("log", base=2)
        axis.set_major_formatter("{x:.5g}")
    axes.set(xlim=ends, ylim=ends, xlabel="measured", ylabel="predicted", title=title)


def _tally(pairs: Pairs) -> str:
    return f"{pairs.equal} of {len(pairs.measured)} equal"


def _share(pairs: Pairs) -> str:
    right, clear = pairs.ranked()
    return f"{right} of {clear} pairs, {right / clear:.1%}"


if __name__ == "__main__":
    print_figures()
    draw()
