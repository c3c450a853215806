"""How long CK's largest header takes to list."""

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from benchmarks.figures import Figure, at_most, median_seconds, report
from cktile_engine import read_source
from scripts.set_up import CK_ROOT

HEADER = "include/ck_tile/ops/fmha/pipeline/block_fmha_bwd_pipeline_default_policy.hpp"
REPEATS = 11


def figures() -> Iterator[Figure]:
    source, turns = Path(os.environ.get("CK_ROOT", CK_ROOT), HEADER).read_text(), count(1)

    def list_it() -> None:
        # Each text differs, so that nothing is kept from the reading before.
        reading = read_source(source + "\n" * next(turns))
        assert reading.entries and reading.descriptors

    def change_a_parameter() -> None:
        read_source(source, {"Problem::kBlockSize": str(64 * next(turns))})

    listing, change = (median_seconds(work, REPEATS) for work in (list_it, change_a_parameter))
    name = f"listing a {len(source) / 1000:.0f} KB header, seconds"
    yield at_most(name, listing, 0.5, f"{change * 1e3:.0f} ms again after a parameter changes")


if __name__ == "__main__":
    report(figures())
