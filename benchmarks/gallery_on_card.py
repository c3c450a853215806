"""Verifies and measures every gallery layout on a card, and prints the table for the docs.

Usage: gallery_on_card.py [auto|hip|cuda]
"""

import sys

from cktile_engine import resolve
from cktile_gpu import Worker
from cktile_viz.gallery import FAIL_TO_VERIFY, MISTAKES, gallery_document, gallery_names

GOOD_LAYOUT, TARGET = "gemm-a", 0.95
SLOW_MISTAKE = "mistake-lost-vector"


def main(backend: str = "auto") -> int:
    resolutions = {name: resolve(gallery_document(name)) for name in gallery_names()}
    layouts = {name: each.layout for name, each in resolutions.items() if each.layout}
    # A mistake that leaves elements out or loads them twice has no bandwidth worth comparing.
    measured = [name for name in layouts if name not in MISTAKES or name == SLOW_MISTAKE]
    with Worker() as worker:
        checks = {name: worker.verify(layout, backend) for name, layout in layouts.items()}
        report = worker.bench([layouts[name] for name in measured], backend)
    print(f"{report.device}, back end {report.backend}")
    print(f"Device copy: {report.copy_gb_per_s:.0f} GB/s, spread {report.copy_spread:.1%}\n")
    print("| Layout | Registers checked | Mismatches | GB/s | Spread | Of the copy |")
    print("|---|--:|--:|--:|--:|--:|")
    results = dict(zip(measured, report.results, strict=True))
    for name, check in checks.items():
        speed = "– | – | –"
        if result := results.get(name):
            speed = f"{result.gb_per_s:.0f} | {result.spread:.1%} | {result.fraction_of_copy:.3f}"
        print(f"| `{name}` | {check.checked} | {check.mismatches} | {speed} |")
    surprises = [name for name, check in checks.items() if check.passed == (name in FAIL_TO_VERIFY)]
    surprises += (
        name
        for name, code in MISTAKES.items()
        if [finding.code for finding in resolutions[name].findings][:1] != [code]
    )
    if surprises:
        print(f"\nNot as expected: {', '.join(surprises)}.")
    reached = results[GOOD_LAYOUT].fraction_of_copy
    print(f"\n{GOOD_LAYOUT} reaches {reached:.3f} of the copy; the target is {TARGET}.")
    return int(reached < TARGET or bool(surprises))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
