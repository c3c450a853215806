"""Verifies and measures every gallery layout on a card, and prints the table for the docs.

Usage: gallery_on_card.py [auto|hip|cuda]
"""

import sys
from collections import Counter

from cktile_engine.document import Document, Resolution, resolve, resolve_path
from cktile_gpu import Case, Op, Worker
from cktile_gpu.refusals import why_not
from cktile_gpu.reports import Bandwidth
from cktile_viz.gallery import (
    FAIL_TO_VERIFY,
    MISTAKES,
    gallery_document,
    gallery_names,
    layout_names,
)

TARGET = 0.98  # of the device copy, for the best layout
SLOW_MISTAKE = "mistake-lost-vector"


def main(backend: str = "auto") -> int:
    resolutions = {name: _on_show(gallery_document(name)) for name in gallery_names()}
    layouts = {name: each.layout for name, each in resolutions.items() if each.layout}
    # A mistake that leaves elements out or loads them twice has no bandwidth worth comparing.
    measured = [name for name in layout_names() if name not in MISTAKES or name == SLOW_MISTAKE]
    with Worker() as worker:
        checks = {
            name: worker.verify(layout, backend, [op for op in Op if not why_not(layout, op)])
            for name, layout in layouts.items()
        }
        report = worker.bench([Case(layouts[name], name=name) for name in measured], backend)
    print(f"{report.device}, back end {report.backend}")
    print(f"Device copy: {report.copy_gb_per_s:.0f} GB/s, spread {report.copy_spread:.1%}\n")
    print("| Layout | Mismatches | Copy, GB/s | Of the copy | Read only | Write only | LDS ways |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    results = dict(zip(measured, report.results, strict=True))
    for name, check in checks.items():
        print(f"| `{name}` | {check.mismatches} | {_figures(results.get(name))} |")
    rates = (rate for each in report.results for rate in (each, each.read, each.write) if rate)
    print(f"\nThe largest spread is {max(rate.spread for rate in rates):.1%}.")
    print(f"Verified: {dict(Counter(str(op) for each in checks.values() for op in each.ops))}")
    surprises = [name for name, check in checks.items() if check.passed == (name in FAIL_TO_VERIFY)]
    surprises += (
        name
        for name, code in MISTAKES.items()
        if [finding.code for finding in resolutions[name].findings][:1] != [code]
    )
    if surprises:
        print(f"\nNot as expected: {', '.join(surprises)}.")
    reached, best = max((each.fraction_of_copy, name) for name, each in results.items())
    print(f"\n{best} reaches {reached:.3f} of the copy; the target is {TARGET}.")
    return int(reached < TARGET or bool(surprises))


def _on_show(document: Document) -> Resolution:
    return resolve_path(document).stage() if document.stages else resolve(document)


def _figures(result: Bandwidth | None) -> str:
    """The LDS ways are the write's and the read's, each with the engine's in brackets."""
    if result is None:
        return " | ".join("–" * 5)
    shares = (
        f"{rate.fraction_of_copy:.3f}" for rate in (result, result.read, result.write) if rate
    )
    timings = (result.lds_write, result.lds_read)
    ways = ", ".join(f"{each.ways:.1f} ({each.predicted_ways or '–'})" for each in timings if each)
    return " | ".join([f"{result.gb_per_s:.0f}", *shares, ways or "–"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
