"""`make bench`: every speed figure that needs no GPU, beside its target."""

import json
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.figures import Figure, report

# Each in a process of its own, so that none pays for another's memory or caches.
MODULES = ("engine_speed", "reader_speed", "window_speed", "suggest_speed", "limits")


def figures() -> Iterator[Figure]:
    for module in MODULES:
        printed = subprocess.check_output([sys.executable, "-m", f"benchmarks.{module}", "--json"])
        yield from (Figure(**fields) for fields in json.loads(printed))


report(figures())
