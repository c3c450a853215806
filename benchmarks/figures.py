"""A measured figure beside its target, and how such figures are printed."""

import json
import statistics
import sys
import timeit
from collections.abc import Callable, Iterable
from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    value: float
    target: float
    met: bool
    detail: str = ""


def at_most(name: str, value: float, target: float, detail: str = "") -> Figure:
    return Figure(name, value, target, value <= target, detail)


def at_least(name: str, value: float, target: float, detail: str = "") -> Figure:
    return Figure(name, value, target, value >= target, detail)


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    return statistics.median(timeit.repeat(work, number=1, repeat=repeats))


def report(figures: Iterable[Figure]) -> None:
    if "--json" in sys.argv:
        print(json.dumps([figure._asdict() for figure in figures]))
        return
    for name, value, target, met, detail in figures:
        print(
            f"{name:<54}{value:>8.3g}  target {target:<5g}{'met   ' if met else 'MISSED'}  {detail}"
        )
