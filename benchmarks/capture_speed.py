"""How long a capture takes beside a plain compile for the device, and our own peak memory.

Usage: python -m benchmarks.capture_speed [KERNEL ...] [--json], with the toolchain of `.ci/run`.
"""

import os
import re
import resource
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from statistics import median
from time import perf_counter

from benchmarks.figures import Figure, at_most, report
from benchmarks.kernel_answers import FOLDER
from cktile_engine import resolve_path
from cktile_gpu.messages import CaptureJob, CaptureNews, Toolchain
from cktile_gpu.real_ck.capture import TO_IR, capture
from cktile_viz.pictures.path_view import PathPicture

_ROUNDS = 3


def figures(name: str) -> Iterator[Figure]:
    rounds = [_race(name) for _ in range(_ROUNDS)]
    plain = f"a plain compile takes {median(each[0] for each in rounds):.1f} s"
    for at, title, target in ((1, "its path", 1.15), (2, "complete", 1.5)):
        ratio = median(each[at] / each[0] for each in rounds)
        yield at_most(f"capture {name}, {title}, of a plain compile", ratio, target, plain)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    yield at_most(f"capture {name}, MB of our own process", peak, 1000)


def _race(name: str) -> tuple[float, float, float]:
    """Seconds for a plain compile, until the path can be drawn, and until all is known."""
    command, drawn, start = list[str](), list[float](), perf_counter()

    def hear(news: CaptureNews) -> None:
        command.extend(shlex.split(news.command))
        for document in news.documents:
            PathPicture.of(resolve_path(document))
            drawn.append(perf_counter() - start)

    (document,) = capture(
        CaptureJob(str(FOLDER / f"{name}.cpp"), Toolchain()), lambda *_: None, hear
    )
    complete, start = perf_counter() - start, perf_counter()
    plain = [*(each for each in command if each not in TO_IR), "-S", "-o", "-"]
    assembly = subprocess.check_output(plain, text=True)
    seconds = perf_counter() - start
    assert document.capture
    assert document.capture.resources
    if Counter(document.capture.resources.instructions) - Counter(
        re.findall(r"\n\s+(\w+)", assembly)
    ):
        sys.exit(f"the captured instructions of {name} are not those of a plain compile")
    return seconds, drawn[0], complete


if __name__ == "__main__":
    os.environ["CKTILE_CACHE_DIR"] = ""
    names = [each for each in sys.argv[1:] if each != "--json"] or ["gemm", "fmha"]
    report(figure for name in names for figure in figures(name))
