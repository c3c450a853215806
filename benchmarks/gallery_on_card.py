"""Verifies and measures every gallery layout on a card, and prints the table for the docs.

Usage: gallery_on_card.py [auto|hip|cuda]
"""

import sys

from cktile_engine import resolve
from cktile_gpu import Worker
from cktile_viz.gallery import gallery_document, gallery_names

GOOD_LAYOUT, TARGET = "gemm-a", 0.95


def main(backend: str = "auto") -> int:
    resolutions = {name: resolve(gallery_document(name)) for name in gallery_names()}
    layouts = {name: each.layout for name, each in resolutions.items() if each.layout}
    with Worker() as worker:
        checks = [worker.verify(layout, backend) for layout in layouts.values()]
        report = worker.bench(list(layouts.values()), backend)
    print(f"{report.device}, back end {report.backend}")
    print(f"Device copy: {report.copy_gb_per_s:.0f} GB/s, spread {report.copy_spread:.1%}\n")
    print("| Layout | Registers checked | Mismatches | GB/s | Spread | Of the copy |")
    print("|---|--:|--:|--:|--:|--:|")
    results = dict(zip(layouts, report.results, strict=True))
    for (name, result), check in zip(results.items(), checks, strict=True):
        print(
            f"| `{name}` | {check.checked} | {check.mismatches} | {result.gb_per_s:.0f} "
            f"| {result.spread:.1%} | {result.fraction_of_copy:.3f} |"
        )
    reached = results[GOOD_LAYOUT].fraction_of_copy
    print(f"\n{GOOD_LAYOUT} reaches {reached:.3f} of the copy; the target is {TARGET}.")
    return int(reached < TARGET or not all(check.passed for check in checks))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
