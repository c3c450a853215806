"""Verifies the gallery's data paths and seeded random ones. Exits 1 if the kernel and the engine
disagree about any.

Usage: python -m benchmarks.paths_on_card [auto|hip|cuda|host] [CASES] [PROCESSES]
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from benchmarks.random_paths import random_path
from cktile_engine import resolve_path
from cktile_engine.findings import has_errors
from cktile_gpu import Case, VerifyReport
from cktile_gpu.backends import open_backend
from cktile_gpu.reports import BackendName
from cktile_gpu.verify import verify
from cktile_viz.gallery import gallery_document, gallery_names, layout_names


def gallery_path(name: str) -> Case:
    return Case.of_path(resolve_path(gallery_document(name)).path, name)


def is_agreed(case: Case, report: VerifyReport) -> bool:
    """Whether every link behaved as predicted, and the path passes exactly if it has no error."""
    is_sound = not any(has_errors(case.stages.findings(each.name)) for each in case.stages)
    return report.as_predicted and report.passed == is_sound


def run(backend: str, which: int | str) -> tuple[VerifyReport, bool]:
    case = gallery_path(which) if isinstance(which, str) else random_path(which)
    report = verify(case, open_backend(BackendName(backend)))
    return report, is_agreed(case, report)


def main(backend: str = "auto", cases: str = "300", processes: str = "1") -> int:
    examples = [name for name in gallery_names() if name not in layout_names()]
    job, every = partial(run, backend), [*examples, *range(int(cases))]
    if processes == "1":  # which suits compute-sanitizer
        results = list(map(job, every))
    else:
        with ProcessPoolExecutor(int(processes), get_context("spawn")) as pool:
            results = list(pool.map(job, every))
    surprises = [report for report, agrees in results if not agrees]
    for report in surprises:
        print(f"{report.name}:", *report.notes)
    kinds = Counter((r.name.rpartition(", ")[2], r.passed) for r, _ in results)
    for kind in dict.fromkeys(kind for kind, _ in kinds):
        print(f"{kind}: {kinds[kind, True]} pass, {kinds[kind, False]} are found wrong")
    print(
        f"{len(results) - len(surprises)} of {len(results)} paths do as the engine says on "
        f"{results[0][0].device}; {sum(report.checked for report, _ in results)} registers checked."
    )
    return int(bool(surprises))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
