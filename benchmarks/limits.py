"""What a refusal costs, and how the cost grows below the limits.

Times are processor seconds, so that a busy machine changes them little.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from benchmarks.figures import Figure, at_most, report
from benchmarks.hard_inputs import COMMANDS, PAST_A_LIMIT, SHAPES, arguments_for, row, tile
from cktile_viz.cli import main

ABOUT_TENFOLD = 15
TIMES_AN_ANSWER = 3  # two seconds, where an answer takes two thirds of one
PARTS = 150, 1500  # about 22 KB and 220 KB
ROWS = 200, 2000  # 0.4 and 4.1 million elements
TILE_COMMANDS = (
    "inspect {}",
    "compare {} {}",
    "swizzle {}",
    "suggest {}",
    "sweep {} --over dtype=fp16,fp32",
    "render {} -o {}.png",
)
_TURNS = count()


def figures() -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        # First, while this process is small: a child's peak memory starts from its parent's.
        costs = dict(_refusals(Path(folder)))
        for index, (unit, target) in enumerate((("seconds", 2), ("MB", 500))):
            value, name = max((cost[index], name) for name, cost in costs.items())
            yield at_most(f"the worst of {len(costs)} refusals, {unit}", value, target, name)
        worst, (accepted, _) = max(costs.values())[0], _cost(["inspect", "gallery:gemm-a"], "")
        name, detail = "the worst refusal, times an accepted inspect", f"{accepted:.2f} s"
        yield at_most(name, worst / accepted, TIMES_AN_ANSWER, detail)
        file = Path(folder, "grown.hpp")
        for name, shape in SHAPES.items():
            yield _growth(f"source, {name}", "list {}", file, [shape(n) for n in PARTS])
        for command in TILE_COMMANDS:
            yield _growth(f"tile, {command.split()[0]}", command, file, [tile(n) for n in ROWS])


def _refusals(folder: Path) -> Iterator[tuple[str, tuple[float, float]]]:
    for name, (text, limit, suffix) in PAST_A_LIMIT.items():
        file = folder / f"refused{suffix}"
        file.write_text(text)
        is_for_all = name in ("huge lengths", "branching recursion")
        for command in COMMANDS if is_for_all else ["inspect"]:
            yield f"{command}: {name}", _cost(arguments_for(command, file), limit)
    with subprocess.Popen(["yes", row()], stdout=subprocess.PIPE) as endless:
        assert endless.stdout
        yield "endless input", _cost(["inspect", "-"], "4 MiB", endless.stdout.fileno())


def _cost(arguments: list[str], limit: str, stdin: int | None = None) -> tuple[float, float]:
    """Seconds and megabytes of the whole command, with Python's start. No `limit`, no refusal."""
    with TemporaryFile() as said:
        command = [sys.executable, "-m", "cktile_viz", *arguments]
        with subprocess.Popen(command, stdin=stdin, stdout=said, stderr=said) as process:
            _, status, usage = os.wait4(process.pid, 0)
        said.seek(0)
        assert bool(status) == bool(limit), f"{arguments} ended with {status}"
        assert limit.encode() in said.read(), f"{arguments} does not name {limit}"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def _growth(name: str, command: str, file: Path, texts: Sequence[str]) -> Figure:
    arguments = [word.format(file) for word in command.split()]
    small = min(_seconds(arguments, file, texts[0]) for _ in range(3))
    large = min(_seconds(arguments, file, texts[1]) for _ in range(2))
    detail = f"{small:.3f} s, then {large:.3f} s"
    return at_most(f"ten times the {name}", large / small, ABOUT_TENFOLD, detail)


def _seconds(arguments: list[str], file: Path, text: str) -> float:
    file.write_text(f"{text} // {next(_TURNS)}")  # so that no reading is kept from before
    start = time.process_time()
    with (
        Path(os.devnull).open("w") as nowhere,
        redirect_stdout(nowhere),
        redirect_stderr(nowhere),
        suppress(SystemExit),
    ):
        main(arguments)
    return time.process_time() - start


if __name__ == "__main__":
    report(figures())
