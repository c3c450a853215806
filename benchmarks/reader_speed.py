"""How long CK's largest header takes to list, and to read again after one parameter changes."""

import os
import statistics
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from cktile_engine import read_source

HEADER = "include/ck_tile/ops/fmha/pipeline/block_fmha_bwd_pipeline_default_policy.hpp"
TARGET_SECONDS = 0.5
REPEATS = 11


def seconds(inputs: Iterable[tuple[str, dict[str, str]]], *, descriptors: bool) -> float:
    times = []
    for source, parameters in inputs:
        start = time.perf_counter()
        reading = read_source(source, parameters)
        if not (reading.descriptors if descriptors else reading.entries):
            sys.exit("Nothing was found in the header.")
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> int:
    path = Path(os.environ.get("CK_ROOT", ""), HEADER)
    if not path.is_file():
        print("The reader is not timed: set CK_ROOT to a clone of composable_kernel.")
        return 0
    source = path.read_text()
    # Each text differs, so that nothing is kept from the reading before.
    listing = seconds(((source + "\n" * n, {}) for n in range(REPEATS)), descriptors=True)
    changes = ((source, {"Problem::kBlockSize": str(64 * n)}) for n in range(1, REPEATS + 1))
    change = seconds(changes, descriptors=False)
    print(f"Listing {len(source) / 1000:.0f} KB: {listing:.2f} s; the target is {TARGET_SECONDS} s")
    print(f"Its encodings again after a parameter changes: {change * 1e3:.0f} ms")
    return int(listing > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
