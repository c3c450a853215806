"""Takes the measurements. It needs an sm_90 card, the cuda extra, and `ncu` for the sectors.

Usage: python -m benchmarks.model.measure FOLDER [tuning|held-out|lds|sectors]...
"""

import csv
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np

from benchmarks.model import cases, probes, records
from benchmarks.model.records import Record
from cktile_engine import Layout
from cktile_engine.analysis.banks import lds_read_map, lds_write_map
from cktile_engine.tile.digits import Ints
from cktile_gpu import Worker
from cktile_gpu.backends import cuda
from cktile_gpu.case import Case, Packing
from cktile_gpu.kernels import COPY_KERNEL, kernel_source, launch_shape
from cktile_gpu.reports import Kernel

Measured = tuple[Record, list[Record]]
_BATCH = 100  # two of them must fit the cache of compiled kernels
_COUNTERS = {
    "load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "store_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "load_instructions": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
}


def build(layout: Layout) -> None:
    """Into the cache on disk, where the timed run finds it."""
    cuda.compile_source(kernel_source(layout, [Kernel.COPY]), cases.TARGET)


def bandwidths(layouts: Sequence[Layout]) -> Measured:
    batches = [layouts[start : start + _BATCH] for start in range(0, len(layouts), _BATCH)]
    rows, copies = [], []
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool, Worker() as worker:
        building = pool.map(build, batches[0])
        for batch, following in zip(batches, [*batches[1:], []], strict=True):
            list(building)
            building = pool.map(build, following)
            report = worker.bench(batch, "cuda", measures=())
            copies.append(report.copy_gb_per_s)
            rows += [
                records.describe(layout) | {"gb_per_s": round(result.gb_per_s, 1)}
                for layout, result in zip(batch, report.results, strict=True)
            ]
    return {"device": report.device, "copy_gb_per_s": round(median(copies), 1)}, rows


def tuning() -> Measured:
    leaders = (cases.near_the_top(task, 36, seed=2) for task in cases.TUNING_TASKS)
    awkward = (cases.best_of_each_width(task, 4, seed=2) for task in cases.AWKWARD_TUNING_TASKS)
    varied = cases.varied(cases.TUNING_TILES, 450, seed=1)
    return bandwidths([layout for some in (varied, *leaders, *awkward) for layout in some])


def held_out() -> Measured:
    return bandwidths(cases.varied(cases.HELD_OUT_TILES, 400, seed=5))


def lds() -> Measured:
    card, rows = cuda.CudaBackend(), []
    with card.load((Path(__file__).parent / "lds_cycles.cu").read_text()) as launch:

        def cycles(addresses: Ints, op: str, width: int) -> list[float]:
            table = np.ascontiguousarray(addresses.reshape(-1, cases.LANES), np.int32)
            times = np.empty(len(table), np.float32)
            with card.allocate(table.nbytes) as there, card.allocate(times.nbytes) as back:
                card.upload(there, table)
                runs = []
                for _ in range(2):  # the lesser of two, since a block can be interrupted
                    launch(f"{op}_{width}", 1, 1024, [there, back, len(table)])
                    card.download(times, back)
                    runs.append(times.copy())
            return [round(each, 2) for each in np.minimum(*runs).tolist()]

        for width in probes.WIDTHS:
            for family, addresses in probes.probes(width).items():
                timed = {op: cycles(addresses, op, width) for op in ("read", "write")}
                rows.append({"width": width, "family": family} | timed)
        for layout, scheme in cases.buffered(200, seed=4):
            row = records.describe(layout) | {"scheme": scheme and asdict(scheme)}
            for op, mapper in (("read", lds_read_map), ("write", lds_write_map)):
                banks = mapper(cases.in_buffer(layout, scheme))
                each = cycles(banks.addresses, op, banks.bytes_per_lane)
                # Pairs of whole cycles and how many instructions took them.
                whole, times = np.unique(np.rint(each).astype(int), return_counts=True)
                row[op] = np.stack([whole, times], axis=1).tolist()
                row[f"{op}_off_by"] = round(float(np.abs(each - np.rint(each)).max()), 2)
            rows.append(row)
    return {"device": card.device.name}, rows


def counted_layouts() -> list[Layout]:
    return cases.varied(cases.HELD_OUT_TILES, 120, seed=3)


def launch_once() -> None:
    """What `ncu` watches: one block of each layout's copy kernel."""
    layouts, card = counted_layouts(), cuda.CudaBackend()
    most = max(each.tensor.descriptor.element_space_size * each.dtype.size for each in layouts)
    with card.allocate(most) as source, card.allocate(most) as target:
        for layout in layouts:
            threads = launch_shape(Case(layout), Kernel.COPY, cases.LANES)[0]
            with card.load(kernel_source(layout, [Kernel.COPY])) as launch:
                launch(COPY_KERNEL, 1, threads, [source, target, 0])
                card.download(np.empty(1, np.uint8), target)


def sectors() -> Measured:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        list(pool.map(build, counted_layouts()))
    options = ["--csv", "--print-units=base", "--clock-control=none", "--cache-control=none"]
    options += ["--target-processes=application-only", f"--metrics={','.join(_COUNTERS.values())}"]
    program = [sys.executable, "-c", "from benchmarks.model.measure import *; launch_once()"]
    printed = subprocess.check_output(["ncu", *options, *program], text=True)
    table = list(csv.DictReader(line for line in printed.splitlines() if line.startswith('"')))
    counts = {(int(row["ID"]), row["Metric Name"]): row["Metric Value"] for row in table}
    rows = [
        records.describe(layout)
        | {"tiles": Packing.of(layout).tiles}
        | {key: int(counts[index, name].replace(",", "")) for key, name in _COUNTERS.items()}
        for index, layout in enumerate(counted_layouts())
    ]
    return {"device": cuda.CudaBackend().device.name}, rows


_SETS: dict[str, Callable[[], Measured]] = {
    "tuning": tuning,
    "held-out": held_out,
    "lds": lds,
    "sectors": sectors,
}


def main(folder: str, *names: str) -> None:
    for name in names or _SETS:
        start = perf_counter()
        card, rows = _SETS[name]()
        records.write(Path(folder, f"{name}.jsonl"), card, rows)
        print(f"{name}: {len(rows)} cases on {card['device']} in {perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
