"""Whether a layout is good, in words."""

from cktile_engine.analysis.banks import LdsCost
from cktile_engine.document import PathResolution
from cktile_engine.findings import Tone
from cktile_engine.layout import Layout
from cktile_engine.reports.answers import Answer, arrival_answers, layout_answers, stage_answers
from cktile_engine.reports.phrases import lds_text
from cktile_engine.search.swizzle import Cure, Cures
from cktile_engine.wording import sentence, size
from cktile_viz.describe import Rows


def analysis_rows(layout: Layout) -> Rows:
    return [
        (each.title, each.explain() if each.explain else each.verdict)
        for each in layout_answers(layout)
    ]


def stage_rows(resolved: PathResolution) -> Rows:
    """Of the stage on show, and of the rest of the trip through LDS that it is part of."""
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


def cure_rows(cures: Cures) -> list[tuple[str, ...]]:
    """Under the titles write, read, LDS and buffer."""
    now = "Now", _ways(cures.write), _ways(cures.read), size(cures.n_bytes), ""
    return [now, ("Padding", *_cells(cures, cures.padding)), ("XOR", *_cells(cures, cures.xor))]


def _cells(cures: Cures, cure: Cure) -> tuple[str, str, str, str]:
    buffer = cure.buffer
    space = size(buffer.n_bytes) + (f" (+{size(buffer.extra_bytes)})" if buffer.extra_bytes else "")
    space += "" if cure.fits else ", too large"
    return _ways(cure.write), _ways(cure.read), space, sentence(_what(cures, cure))


def _what(cures: Cures, cure: Cure) -> str:
    helps = cures.is_helped_by(cure)
    if cure.buffer.scheme:
        return cure.buffer.summary + ("" if helps else " (no better than now)")
    if helps:
        return "the plain packed tile, which is better than the present buffer"
    return "none is needed" if cure.is_free and not cures.has_conflicts else "none helps"


def _ways(cost: LdsCost) -> str:
    return f"{f'{cost.ways}-way' if cost.ways > 1 else 'free'} at {cost.bytes_per_lane} B"
