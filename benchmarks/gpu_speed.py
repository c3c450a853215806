"""How long a warm worker takes over a layout that it has not seen, and how well two runs agree.

Usage: python -m benchmarks.gpu_speed [auto|hip|cuda] [--json]
"""

import os
import sys
from collections.abc import Callable, Sequence
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.figures import Figure, at_least, at_most, report
from cktile_engine import Layout, Settings, resolve
from cktile_gpu import BenchReport, Worker
from cktile_viz.gallery import MISTAKES, gallery_document, layout_names


def main(backend: str = "auto") -> int:
    names = [name for name in layout_names() if name not in MISTAKES]
    found = (resolve(gallery_document(name)).layout for name in names)
    layouts = list(dict.fromkeys(layout for layout in found if layout))
    with TemporaryDirectory() as empty, Worker() as worker:
        os.environ |= {"CKTILE_CACHE_DIR": empty, "CUDA_CACHE_DISABLE": "1"}
        warm_up = Layout(layouts[0].encoding, Settings(dtype="fp64"))
        worker.verify(warm_up, backend)
        device = worker.bench([warm_up], backend).device
        figures = [
            _slowest("verify a changed layout", lambda x: worker.verify(x, backend), layouts, 0.5),
            _slowest("verify it again", lambda x: worker.verify(x, backend), layouts, 0.5),
            _slowest(
                "measure a changed layout", lambda x: worker.bench([x], backend), layouts, 1.5
            ),
        ]
        first = worker.bench(layouts, backend)
        worker.close()  # so that the second run has another process and other memory
        second = worker.bench(layouts, backend)
    differences = [abs(a / b - 1) for a, b in zip(_rates(first), _rates(second), strict=True)]
    best = max(result.fraction_of_copy for result in first.results)
    figures += [
        at_most("two runs differ by, %", 100 * max(differences), 2, f"{len(differences)} rates"),
        at_least("the best layout, of the device copy", best, 0.98, device),
    ]
    report(figures)
    return int(not all(figure.met for figure in figures))


def _slowest(
    name: str, job: Callable[[Layout], object], layouts: Sequence[Layout], target: float
) -> Figure:
    seconds = []
    for layout in layouts:
        start = perf_counter()
        job(layout)
        seconds.append(perf_counter() - start)
    detail = f"slowest of {len(seconds)}; median {median(seconds):.2f}"
    return at_most(f"{name}, s", max(seconds), target, detail)


def _rates(run: BenchReport) -> list[float]:
    rates = (rate for each in run.results for rate in (each, each.read, each.write) if rate)
    return [run.copy_gb_per_s, *(rate.gb_per_s for rate in rates)]


if __name__ == "__main__":
    sys.exit(main(*(word for word in sys.argv[1:] if word != "--json")))
