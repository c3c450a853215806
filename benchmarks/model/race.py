"""Times hundreds of compiled copy kernels in seconds of a card's time. It needs only cuda-bindings.

Each copies 1 GiB. One far behind its task's first is timed once, and the others seven times.
Unlike `bench`, it does not check what they wrote.

Usage: python -m benchmarks.model.race BUNDLE suggestions.jsonl
"""

import ctypes
import json
import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any
from zipfile import ZipFile

from cuda.bindings import driver

_FAR_BEHIND, _REPEATS = 1.3, 7


def call(function: Callable[..., Sequence[Any]], *arguments: object) -> Any:
    status, *results = function(*arguments)
    if int(status) != 0:
        sys.exit(f"{function.__name__} failed with {status.name}")
    return results[0] if results else None


def launch(function: object, blocks: int, threads: int, *arguments: int) -> None:
    typed = arguments, (ctypes.c_longlong,) * len(arguments)
    call(driver.cuLaunchKernel, function, blocks, 1, 1, threads, 1, 1, 0, 0, typed, 0)


def main(bundle_path: str, output: str) -> None:
    bundle = ZipFile(bundle_path)
    index = json.loads(bundle.read("index"))
    call(driver.cuInit, 0)
    card = call(driver.cuDeviceGet, 0)
    call(driver.cuCtxSetCurrent, call(driver.cuDevicePrimaryCtxRetain, card))
    largest = max(index, key=lambda entry: entry["allocated_bytes"])
    source, target = (int(call(driver.cuMemAlloc, largest["allocated_bytes"])) for _ in range(2))
    events = [call(driver.cuEventCreate, 0) for _ in range(_REPEATS + 1)]

    def kernel(place: int, name: bytes) -> object:
        module = call(driver.cuModuleLoadData, bundle.read(str(place)))
        return call(driver.cuModuleGetFunction, module, name)

    def seconds(copy: object, entry: dict[str, int], repeats: int) -> float:
        arguments = entry["threads"], source, target, entry["batch_stride"]
        launch(copy, 1, *arguments)  # whatever a first launch costs stays off the clock
        call(driver.cuEventRecord, events[0], 0)
        for event in events[1 : repeats + 1]:
            launch(copy, entry["blocks"], *arguments)
            call(driver.cuEventRecord, event, 0)
        call(driver.cuEventSynchronize, events[repeats])
        laps = pairwise(events[: repeats + 1])
        return float(median(call(driver.cuEventElapsedTime, *lap) for lap in laps)) / 1e3

    fill = kernel(index.index(largest), b"fill_pattern")
    for _ in range(200):  # a card that was idle needs a while to reach its clocks
        launch(fill, 1024, 256, source, largest["elements"], 1, 0)
    name = call(driver.cuDeviceGetName, 256, card).partition(b"\0")[0].decode()
    firsts: dict[int, float] = {}
    with Path(output).open("w", buffering=1) as file:
        print(json.dumps({"device": name}), file=file)
        for place, entry in enumerate(index):
            copy, record = kernel(place, b"copy_tiles"), entry["record"]
            taken = seconds(copy, entry, 1)
            if taken <= _FAR_BEHIND * firsts.get(record["task"], taken):
                taken = seconds(copy, entry, _REPEATS)
            firsts.setdefault(record["task"], taken)
            record["gb_per_s"] = round(2 * entry["moved_bytes"] / taken / 1e9, 1)
            print(json.dumps(record, separators=(",", ":")), file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
