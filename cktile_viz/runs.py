"""The GPU reports that a document keeps: the last of each kind, and those that are pinned."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from cktile_engine.document import Run
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.path.data_path import DataPath
from cktile_gpu import BenchReport, LayoutSpec, VerifyReport, read_report
from cktile_gpu.specs import PathStage

Runs = tuple[Run, ...]
_START_BYTES, _MOST_FILE_BYTES = 4096, 64 << 20
_MOST_BYTES = 1 << 20  # of one report; past it, where each element went is not kept


@lru_cache(maxsize=64)
def report_of(run: Run) -> VerifyReport | BenchReport | None:
    """Decodes a saved report. A damaged one gives None, so that the document still opens."""
    with suppress(InputError):
        return read_report(run.report.encode())
    return None


def last_verify(runs: Sequence[Run]) -> VerifyReport | None:
    return next((r for r in map(report_of, runs) if isinstance(r, VerifyReport)), None)


def benches(runs: Sequence[Run]) -> list[tuple[Run, BenchReport]]:
    """The newest first."""
    return [(run, report) for run in runs if isinstance(report := report_of(run), BenchReport)]


def with_report(runs: Runs, report: VerifyReport | BenchReport) -> Runs:
    if isinstance(report, VerifyReport) and len(msgspec.json.encode(report)) > _MOST_BYTES:
        links = tuple(msgspec.structs.replace(link, elements=()) for link in report.links)
        report = msgspec.structs.replace(report, observed=(), elements=(), links=links)
    kept = (run for run in runs if run.pinned or not isinstance(report_of(run), type(report)))
    return (Run(msgspec.json.encode(report).decode()), *kept)


def with_pin(runs: Runs, chosen: Run, *, pinned: bool) -> Runs:
    return tuple(Run(run.report, pinned) if run == chosen else run for run in runs)


def is_about(spec: LayoutSpec, layout: Layout | None, path: DataPath | None = None) -> bool:
    """Whether a report still applies to the current layout, or to the stages that it ran."""
    if spec.stages:
        return path is not None and all(_is_in(path, stage) for stage in spec.stages)
    own = LayoutSpec(spec.encoding, spec.settings, spec.lds, view=spec.view)
    return layout is not None and not layout.lds_problem and own == LayoutSpec.of(layout)


def _is_in(path: DataPath, ran: PathStage) -> bool:
    """A run of a part of a path leaves out the inputs of the stages that it starts from."""
    try:
        now = PathStage.of(path[ran.name])
    except InputError:
        return False
    return ran in (now, msgspec.structs.replace(now, inputs=()))


def report_in(path: Path) -> VerifyReport | BenchReport | None:
    """The report in a file, or None if it does not start like one and may be a layout."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(_START_BYTES)
        if b'"backend"' in start and b'"device"' in start and b"{" in start[:8]:
            return read_report(start + file.read(_MOST_FILE_BYTES))
    return None
