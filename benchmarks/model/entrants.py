"""Compiles the suggestions and their rivals for `race.py`. It needs no card.

Usage: python -m benchmarks.model.entrants BUNDLE
"""

import json
import re
import sys
from zipfile import ZIP_DEFLATED, ZipFile

from benchmarks.model import cases, records
from cktile_engine import Layout
from cktile_engine.search.requests import Request
from cktile_engine.search.suggest import suggest
from cktile_gpu.backends.cuda import compile_source
from cktile_gpu.bench import PREFERRED_BYTES, plan_cover
from cktile_gpu.case import Case
from cktile_gpu.kernels import kernel_source, launch_shape
from cktile_gpu.reports import Kernel

_LEADERS, _SAMPLE = 5, 50
# As templates that nothing uses, these are never generated, which halves the time.
_UNTIMED = re.compile(r'extern "C"(?= __global__[^;{]*(read_tiles|write_tiles|tally_pattern)\()')


def entrants(task: cases.Task, seed: int) -> list[Layout]:
    """The leaders, the best of each vector width, and a seeded sample of all candidates."""
    found = suggest(Request(task.tile, task.threads, task.settings), limit=None)
    ranked = [each.layout for each in found.candidates]
    widths = {layout.vector_bytes: layout for layout in reversed(ranked)}
    rivals = [*widths.values(), *task.layouts(seed)[:_SAMPLE]]
    return list(dict.fromkeys([*ranked[:_LEADERS], *rivals]))


def main(path: str) -> None:
    index: list[records.Record] = []
    with ZipFile(path, "w", ZIP_DEFLATED) as bundle:
        for number, task in enumerate(cases.HELD_OUT_TASKS):
            for layout in entrants(task, seed=number):
                source = _UNTIMED.sub("template <int>", kernel_source(layout, [Kernel.COPY]))
                bundle.writestr(str(len(index)), compile_source(source, cases.TARGET).cubin)
                plan, size = plan_cover(layout, PREFERRED_BYTES), layout.dtype.size
                index.append(
                    {
                        "record": {"task": number} | records.describe(layout),
                        "blocks": plan.blocks,
                        "threads": launch_shape(Case(layout), Kernel.COPY, cases.LANES)[0],
                        "batch_stride": plan.batch_stride,
                        "elements": plan.allocated_elements,
                        "allocated_bytes": plan.allocated_elements * size,
                        "moved_bytes": plan.moved_elements * size,
                    }
                )
        bundle.writestr("index", json.dumps(index))


if __name__ == "__main__":
    main(*sys.argv[1:])
