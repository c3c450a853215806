"""The analyses of a layout as rows of text, for the terminal and the window."""

from cktile_engine.document import PathResolution
from cktile_engine.findings import Tone
from cktile_engine.layout import Layout
from cktile_engine.reports.answers import Answer, arrival_answers, layout_answers, stage_answers
from cktile_engine.reports.cures import cure_title, ways_text
from cktile_engine.reports.phrases import lds_text
from cktile_engine.search.trips import LdsTrip, PathCure, PathCures
from cktile_engine.wording import size
from cktile_viz.describe import Rows


def analysis_rows(layout: Layout) -> Rows:
    return [
        (each.title, each.explain() if each.explain else each.verdict)
        for each in layout_answers(layout)
    ]


def stage_rows(resolved: PathResolution) -> Rows:
    """The rows for the selected stage, and for the LDS write and read that belong with it."""
    path, name = resolved.path, resolved.document.spec().name
    rows = [("Stage", f"{name} ({path[name].role})")]
    rows += map(_in_full, stage_answers(path, name))
    for stage, title in zip(path.lds_trip(name), ("LDS write", "LDS read"), strict=True):
        if stage and stage.name != name:
            unknown = "not known; see the findings"
            rows.append(
                (title, lds_text(stage.accesses, in_full=True) if stage.accesses else unknown)
            )
            if stage.role.reads_lds:
                rows += ((each.title, each.verdict) for each in arrival_answers(path, stage.name))
    return rows


def _in_full(answer: Answer) -> tuple[str, str]:
    """What is wrong is explained by the findings that follow."""
    is_explained = answer.explain and answer.tone is not Tone.WRONG
    return answer.title, answer.verdict + (
        f"\n{answer.explain()}" if answer.explain and is_explained else ""
    )


def cure_rows(found: PathCures[PathCure]) -> list[tuple[str, ...]]:
    """The table of fixes for LDS conflicts: a header, the current state, and the fixes in order."""
    present = found.present
    titles = present.target.name, *(stage.name for stage in present.stages), "cycles", "LDS"
    rows = [(*titles, "blocks", "load" if present.load else ""), ("Now", *_cells(present, 0))]
    for number, cure in enumerate(found.cures, 1):
        rows.append((f"{number}. {cure_title(cure)}", *_cells(cure.after, cure.extra_bytes)))
    return rows


def _cells(trip: LdsTrip, extra: int) -> list[str]:
    growth = f" ({'+' if extra > 0 else '-'}{size(abs(extra))})" if extra else ""
    load = trip.load and trip.load.coalescing
    return [
        *(f"{ways_text(cost)} at {cost.bytes_per_lane} B" for cost in trip.costs),
        str(trip.cycles),
        size(trip.n_bytes) + growth,
        str(trip.blocks),
        f"{load.bytes_per_lane} B, {load.used:.0%} used" if load else "",
    ]
