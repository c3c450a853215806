"""Quick fixes: the obvious cures of a finding, each tried out before it is offered.

>>> from cktile_engine import Settings, resolve
>>> from cktile_engine.editing.starters import new_layout
>>> load = new_layout([64, 64], "fp16", 256, "gfx942")
>>> ragged = resolve(replace(load, settings=Settings(lengths=(50, 64))))
>>> [fix.title for fix in quick_fixes(ragged, ragged.findings[0])]
['Pad the view to whole tiles']
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from cktile_engine.analysis.checks import check_layout
from cktile_engine.analysis.matrix_operands import operand_matches
from cktile_engine.cpp.ck.tile_distribution import SPELLED
from cktile_engine.document import Document, Resolution, resolve
from cktile_engine.editing.structure_cures import structure_cures
from cktile_engine.editing.value_cures import SHORT_SOURCE, value_cures
from cktile_engine.findings import Finding, InputError, Severity
from cktile_engine.layout import Layout
from cktile_engine.tile.hazards import straddling_origin
from cktile_engine.wording import point


@dataclass(frozen=True)
class QuickFix:
    title: str
    apply: Callable[[], Document] = field(repr=False, compare=False)
    """Gives the cured document. It raises `InputError` if the text has no place for the edit."""


class _Trial(NamedTuple):
    fix: QuickFix
    layout: Layout | None
    findings: Sequence[Finding]


def quick_fixes(resolution: Resolution, finding: Finding) -> list[QuickFix]:
    """The likeliest first. Each removes the finding, or widens a narrow vector, and adds no error.

    Those that add a warning are left out if there are others.
    """
    trials = [*_value_trials(resolution, finding), *_structure_trials(resolution, finding)]
    cures = [
        trial
        for trial in trials
        if _cures(trial, resolution, finding) and not _added(trial, resolution, Severity.ERROR)
    ]
    cures = [each for each in cures if not _added(each, resolution, Severity.WARNING)] or cures
    if finding.code == "narrow-vector":
        cures = [each for each in cures if _vector(each.layout) == _widest(cures)]
        return [_with_width(each) for each in cures]
    if finding.code == "type-differs":  # the vector is counted in elements of different sizes
        return [each.fix for each in cures]
    # Those that cost some of the vector come late, and last another target, which mends nothing.
    cures.sort(key=lambda each: _vector(each.layout) < _vector(resolution.layout))
    cures.sort(key=lambda each: _target(each.layout) != _target(resolution.layout))
    return [*{each.fix.title: each.fix for each in cures}.values(), *_visits(resolution, finding)]


def _visits(resolution: Resolution, finding: Finding) -> Iterator[QuickFix]:
    """These cure nothing: they show the place where the finding does its harm."""
    layout, document = resolution.layout, resolution.document
    is_false = finding.code == "false-alignment-guarantee"
    if layout and is_false and (origin := straddling_origin(layout.placement)):
        moved = partial(replace, document, settings=replace(document.settings, origin=origin))
        yield QuickFix(f"Move the window to the edge tile at {point(origin)}", moved)


def _value_trials(resolution: Resolution, finding: Finding) -> Iterator[_Trial]:
    before = resolution.document
    for title, document in value_cures(resolution, finding):
        reads_alike = _read_from(document) == _read_from(before)
        if not reads_alike and len(before.source) > SHORT_SOURCE:
            # A respelling, which is taken on trust.
            yield _Trial(QuickFix(title, partial(replace, document)), None, ())
            continue
        after = resolve(document, resolution.reading if reads_alike else None)
        # A 64 that sizes the tile is not the wave size, even if changing it mends the lanes.
        if finding.code != "lane-not-wave-size" or _tile(after) == _tile(resolution):
            fix = QuickFix(title, partial(replace, after.document))
            yield _Trial(fix, after.layout, after.findings)


def _structure_trials(resolution: Resolution, finding: Finding) -> Iterator[_Trial]:
    layout, entry = resolution.layout, resolution.entry
    if layout is None or entry is None:
        return
    is_composed = not resolution.document.source.startswith(SPELLED, entry.span.start)
    for title, make_plan in structure_cures(layout, finding):
        with suppress(InputError):
            plan = make_plan()
            after = Layout(plan.encoding, layout.settings)
            # Faster loads are no cure if a matrix instruction can no longer take the result.
            if finding.severity is Severity.NOTE and _is_operand(layout) > _is_operand(after):
                continue
            fix = QuickFix(
                f"{title}, in an expanded copy" if is_composed else title,
                partial(plan.written_into, resolution),
            )
            yield _Trial(fix, after, check_layout(after, outer=entry.is_outer))


def _read_from(document: Document) -> tuple[object, ...]:
    return document.source, document.parameters, document.settings.target, document.settings.dtype


def _tile(resolution: Resolution) -> tuple[int, ...] | None:
    return resolution.layout.encoding.x_lengths if resolution.layout else None


def _cures(trial: _Trial, before: Resolution, finding: Finding) -> bool:
    if finding.code == "narrow-vector":
        return _vector(trial.layout) > _vector(before.layout)
    now, then = (
        sum(each.code == finding.code for each in findings)
        for findings in (trial.findings, before.findings)
    )
    return now < then


def _added(trial: _Trial, before: Resolution, severity: Severity) -> bool:
    now, then = (
        Counter(each.code for each in findings if each.severity is severity)
        for findings in (trial.findings, before.findings)
    )
    return bool(now - then)


def _is_operand(layout: Layout) -> bool:
    return any(match.is_valid for match in operand_matches(layout))


def _target(layout: Layout | None) -> str | None:
    return layout.target.name if layout else None


def _vector(layout: Layout | None) -> int:
    return layout.traversal.scalar_per_vector if layout else 0


def _widest(trials: Sequence[_Trial]) -> int:
    return max(_vector(each.layout) for each in trials)


def _with_width(trial: _Trial) -> QuickFix:
    return QuickFix(f"{trial.fix.title}, for vectors of {_vector(trial.layout)}", trial.fix.apply)
