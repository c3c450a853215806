"""How long CK's largest header takes to list, beside the time that Pygments takes to colour it."""

import gc
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from statistics import median

from pygments.lexers import CppLexer  # type: ignore[import-untyped]

from benchmarks.figures import Figure, at_most, median_seconds, report
from cktile_engine import read_source
from scripts.set_up import CK_ROOT

HEADER = "include/ck_tile/ops/fmha/pipeline/block_fmha_bwd_pipeline_default_policy.hpp"
REPEATS = 11
TIMES_PYGMENTS = 2  # half a second, where Pygments takes a quarter


def figures() -> Iterator[Figure]:
    source, turns = Path(os.environ.get("CK_ROOT", CK_ROOT), HEADER).read_text(), count(1)
    gc.set_threshold(20_000)  # as the window and the commands do

    def list_it() -> None:
        # Each text differs, so that nothing is kept from the reading before.
        reading = read_source(source + "\n" * next(turns))
        assert reading.entries and reading.descriptors

    def change_a_parameter() -> None:
        read_source(source, {"Problem::kBlockSize": str(64 * next(turns))})

    def colour_it() -> None:
        assert list(CppLexer().get_tokens(source))

    pairs = [(median_seconds(list_it, 1), median_seconds(colour_it, 1)) for _ in range(REPEATS)]
    listing, lexing = map(median, zip(*pairs, strict=True))
    change = median_seconds(change_a_parameter, REPEATS)
    name = f"listing a {len(source) / 1000:.0f} KB header"
    again = f"{change * 1e3:.0f} ms again after a parameter changes"
    yield at_most(f"{name}, seconds", listing, 0.5, again)
    yield at_most(f"{name}, times Pygments", listing / lexing, TIMES_PYGMENTS, f"{lexing:.2f} s")


if __name__ == "__main__":
    report(figures())
