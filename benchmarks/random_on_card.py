"""Verifies seeded random cases, and prints what they covered. Exits 1 if any fails.

Usage: python -m benchmarks.random_on_card [auto|hip|cuda|host] [CASES] [PROCESSES]

With one process no other is started, which suits compute-sanitizer.
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from benchmarks.random_cases import random_case, traits
from cktile_gpu import VerifyReport
from cktile_gpu.backends import open_backend
from cktile_gpu.reports import BackendName
from cktile_gpu.verify import verify


def run(backend: str, seed: int) -> tuple[VerifyReport, list[str]]:
    case, op = random_case(seed)
    return verify(case, open_backend(BackendName(backend)), [op]), list(traits(case, op))


def main(backend: str = "auto", cases: str = "500", processes: str = "1") -> int:
    job, seeds = partial(run, backend), range(int(cases))
    if processes == "1":
        results = list(map(job, seeds))
    else:
        with ProcessPoolExecutor(int(processes), get_context("spawn")) as pool:
            results = list(pool.map(job, seeds))
    reports = [report for report, _ in results]
    failed = [report for report in reports if not (report.passed and report.as_predicted)]
    for report in failed:
        print(f"{report.name} failed:", *report.notes, *(e.message for e in report.examples[:1]))
    covered = Counter(trait for _, found in results for trait in found)
    print(", ".join(f"{trait}: {times}" for trait, times in sorted(covered.items())))
    print(
        f"{len(reports) - len(failed)} of {len(reports)} cases pass on {reports[0].device}, back "
        f"end {reports[0].backend}; {sum(report.checked for report in reports)} registers checked."
    )
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
