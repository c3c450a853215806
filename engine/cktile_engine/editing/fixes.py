"""Quick fixes: the obvious cures of a finding, each tried out before it is offered.

>>> from cktile_engine import Settings, resolve
>>> from cktile_engine.editing.starters import new_layout
>>> load = new_layout([64, 64], "fp16", 256, "gfx942")
>>> ragged = resolve(replace(load, settings=Settings(lengths=(50, 64))))
>>> [fix.title for fix in quick_fixes(ragged, ragged.findings[0])]
['Pad the view to whole tiles']
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from cktile_engine.analysis.checks import check_layout
from cktile_engine.analysis.matrix_operands import is_matrix_operand
from cktile_engine.analysis.slips import Slip
from cktile_engine.cpp.ck.tile_distribution import SPELLED
from cktile_engine.cpp.parameters import TILE_DTYPE
from cktile_engine.cpp.reader import Entry
from cktile_engine.cpp.text.tokens import tokenize
from cktile_engine.document import Choice, Document, Resolution, resolve
from cktile_engine.document.model import parameter_text
from cktile_engine.document.slips import is_symptom, written_slips
from cktile_engine.document.type_parameters import given_dtypes, named_dtype
from cktile_engine.editing.additions import add_to_source
from cktile_engine.editing.formulas import WAVE_SIZE
from cktile_engine.editing.structure_cures import structure_cures
from cktile_engine.editing.text import Patch, patched
from cktile_engine.editing.transformations import refitted, transposed_by_load
from cktile_engine.findings import Finding, InputError, Severity
from cktile_engine.hardware.dtypes import DTYPES_BY_SPELLING
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.layout import Layout
from cktile_engine.tile.hazards import straddling_origin
from cktile_engine.tile.transposing import Misfit
from cktile_engine.wording import point

Cures = Iterator[tuple[str, Document]]
SHORT_SOURCE = 16_000  # characters; a longer one takes too long to read again for each proposal
_BREAK_THE_VECTOR = {"odd-vector", "vector-refused", "store-emits-nothing"}
_MOST_LITERALS = 4
_USUAL_TARGETS = {64: "gfx942", 32: "gfx1201"}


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
    """Fixes for a finding, most likely first.

    Each removes the finding, or widens a narrow vector, and adds no error.

    A single wrong number comes before all else. No other fix gives a vector that CK cannot move,
    and they add other warnings only if every one does.
    """
    fixes: dict[str, QuickFix] = {}
    if finding.code == "transposing-read":
        return list(_transposing_fixes(resolution))
    for fix in (*_slip_fixes(resolution, finding), *_other_fixes(resolution, finding)):
        fixes.setdefault(fix.title, fix)
    return list(fixes.values())


def _transposing_fixes(resolution: Resolution) -> Iterator[QuickFix]:
    """Fixes for a window that `load_tile_transpose` rejects. Each adds and selects an encoding."""
    if (layout := resolution.layout) is None:
        return
    turned = partial(transposed_by_load, layout.encoding, layout.settings)
    with suppress(InputError):
        title = "Use the window that delivers this encoding"
        yield QuickFix(title, partial(add_to_source, resolution, turned(is_window=False)))
    try:
        turned(is_window=True)
    except InputError as refusal:
        if isinstance(refusal, Misfit) and (nearest := refitted(refusal)):
            how = "Split the dims" if refusal.is_same_layout else "Deal out the tile"
            title = f"{how} as load_tile_transpose demands"
            yield QuickFix(title, partial(add_to_source, resolution, nearest))


def _slip_fixes(resolution: Resolution, finding: Finding) -> Iterator[QuickFix]:
    document, entry = resolution.document, resolution.entry
    for holder, slip in written_slips(document, resolution.reading, entry) if entry else ():
        title = slip.title + ("" if holder is entry else f", on line {holder.line}")
        fix = QuickFix(title, partial(_without_slip, resolution, holder, slip))
        if len(document.source) > SHORT_SOURCE:
            yield from [fix] if is_symptom(finding, holder) else []
            continue
        with suppress(InputError):
            after = resolve(fix.apply())
            trial = _Trial(fix, after.layout, after.findings)
            # Without a layout, the errors that come to light were there already.
            does_harm = resolution.layout and _added(trial, resolution, Severity.ERROR)
            if _cures(trial, resolution, finding) and not does_harm:
                yield _with_width(trial) if finding.code == "narrow-vector" else fix


def _without_slip(resolution: Resolution, holder: Entry, slip: Slip) -> Document:
    assert slip.span is not None
    source = patched(resolution.document.source, [Patch(*slip.span, str(slip.right_number))])
    document = replace(resolution.document, source=source)
    namesakes = (each for each in document.read().entries if Choice.of(holder).names(each))
    if [each.encoding for each in namesakes] != [slip.cured]:
        raise InputError("that number is used in several places")
    return document


def _with_width(trial: _Trial) -> QuickFix:
    return QuickFix(f"{trial.fix.title}, for vectors of {_vector(trial.layout)}", trial.fix.apply)


def _other_fixes(resolution: Resolution, finding: Finding) -> list[QuickFix]:
    trials = [*_value_trials(resolution, finding), *_structure_trials(resolution, finding)]
    cures = [
        trial
        for trial in trials
        if _cures(trial, resolution, finding) and not _added(trial, resolution, Severity.ERROR)
    ]
    cures = [c for c in cures if not _added(c, resolution, Severity.WARNING) & _BREAK_THE_VECTOR]
    cures = [each for each in cures if not _added(each, resolution, Severity.WARNING)] or cures
    if finding.code == "narrow-vector":
        cures = [
            each for each in cures if _load_bytes(each.layout) >= _load_bytes(resolution.layout)
        ]
        widest = max((_vector(each.layout) for each in cures), default=0)
        return [_with_width(each) for each in cures if _vector(each.layout) == widest]
    if finding.code == "type-differs":  # the vector is counted in elements of different sizes
        return [each.fix for each in cures]
    # Fixes that narrow the vector come late. Changing the target comes last, as it mends nothing.
    cures.sort(key=lambda each: _vector(each.layout) < _vector(resolution.layout))
    cures.sort(key=lambda each: _target(each.layout) != _target(resolution.layout))
    return [*(each.fix for each in cures), *_visits(resolution, finding)]


def _visits(resolution: Resolution, finding: Finding) -> Iterator[QuickFix]:
    """Actions that fix nothing, but move the window to where the finding causes harm."""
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
            is_note = finding.severity is Severity.NOTE
            if is_note and is_matrix_operand(layout) > is_matrix_operand(after):
                continue
            title += ", in an expanded copy" if is_composed else ""
            fix = QuickFix(title, partial(plan.written_into, resolution))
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


def _added(trial: _Trial, before: Resolution, severity: Severity) -> set[str]:
    now, then = (
        Counter(each.code for each in findings if each.severity is severity)
        for findings in (trial.findings, before.findings)
    )
    return set(now - then)


def _target(layout: Layout | None) -> str | None:
    return layout.target.name if layout else None


def _load_bytes(layout: Layout | None) -> int:
    return layout.instruction_bytes if layout else 0


def _vector(layout: Layout | None) -> int:
    return layout.traversal.scalar_per_vector if layout else 0


def value_cures(resolution: Resolution, finding: Finding) -> Cures:
    document, layout = resolution.document, resolution.layout
    match finding.code:
        case "unknown-type" | "bad-parameter" | "open-name":
            yield from _misspelt(resolution, finding)
        case "input":
            yield from _misspelt_setting(document)
        case "settings":
            plain = replace(document, settings=document.settings.without_tensor())
            yield "Reset the tensor and the LDS strides", plain
        case "dead-branch" if resolution.entry:
            movable = replace(document, encoding=Choice.of(resolution.entry))
            yield "Show the live branch", resolve(movable, resolution.reading).document
        case "type-differs":
            entry = resolution.entry
            if entry and entry.dtype and not given_dtypes(resolution):
                yield (
                    f"Change the tile's type to {entry.dtype}",
                    document.with_settings(dtype=entry.dtype),
                )
            for each in resolution.parameters:
                if each.key and finding.message.startswith(f"{each.name} "):
                    if dtype := named_dtype(document.parameters[each.key]):
                        yield (
                            f"Change the tile's type to {dtype}",
                            document.with_settings(dtype=dtype),
                        )
                    title = f"Let {each.name} follow the tile's type"
                    yield title, _with_parameter(document, each.key, TILE_DTYPE)
        case "wrong-target":
            yield "Switch to gfx1201", document.with_settings(target="gfx1201")
        case "lane-not-wave-size" if layout and len(document.source) <= SHORT_SOURCE:
            yield from _follow_wave_size(document, layout)
        case _ if layout:
            yield from _tensor_cures(document, layout, finding.code)


def _with_parameter(document: Document, key: str, value: str) -> Document:
    return replace(document, parameters=document.parameters | {key: value})


def _misspelt(resolution: Resolution, finding: Finding) -> Cures:
    document, guess = resolution.document, re.fullmatch(r"Did you mean (\w+)\?", finding.fix or "")
    if guess is None:
        return
    if finding.code != "open-name":
        for key, value in document.parameters.items():
            if f" is {parameter_text(value).rpartition('::')[2].strip()}," in finding.message:
                yield f"Set {key} to {guess[1]}", _with_parameter(document, key, guess[1])
    elif finding.span and (word := re.match(r"\w+", document.source[slice(*finding.span)])):
        # Only as far as this encoding, since further on the name may mean something.
        start, source = finding.span.start, document.source
        end = max(finding.span.end, resolution.entry.statement.end if resolution.entry else 0)
        mended = source[:start] + re.sub(rf"\b{word[0]}\b", guess[1], source[start:end])
        yield f"Replace {word[0]} with {guess[1]}", replace(document, source=mended + source[end:])


def _misspelt_setting(document: Document) -> Cures:
    for name, known in (("dtype", DTYPES_BY_SPELLING), ("target", TARGETS)):
        if (given := getattr(document.settings, name)) not in known:
            for close in get_close_matches(given, known, 1):
                yield f"Set the {name} to {close}", document.with_settings(**{name: close})


def _follow_wave_size(document: Document, layout: Layout) -> Cures:
    lanes, source = layout.encoding.num_lanes, document.source
    if lanes not in _USUAL_TARGETS:
        return
    for key, value in document.parameters.items():
        if parameter_text(value) == str(lanes):
            yield f"Set {key} to {WAVE_SIZE}", _with_parameter(document, key, WAVE_SIZE)
    literals = (token.span for token in tokenize(source) if token.text == str(lanes))
    for span in islice(literals, _MOST_LITERALS):
        title = f"Write {WAVE_SIZE} for the {lanes} on line {span.line_in(source)}"
        mended = source[: span.start] + WAVE_SIZE + source[span.end :]
        yield title, replace(document, source=mended)
    yield f"Switch to {_USUAL_TARGETS[lanes]}", document.with_settings(target=_USUAL_TARGETS[lanes])


def _tensor_cures(document: Document, layout: Layout, code: str) -> Cures:
    settings, tensor = document.settings, layout.tensor
    match code:
        case _ if code in (
            "vector-straddles-edge",
            "false-alignment-guarantee",
            *_BREAK_THE_VECTOR,
        ):
            width = _true_vector(layout)
            yield f"Guarantee vectors of only {width}", document.with_settings(vector_length=width)
        case "false-stride-guarantee":
            yield "Guarantee the true stride", document.with_settings(vector_stride=None)
            yield from _contiguous_dims(document, layout)
        case "narrow-vector":
            if (settings.vector_length, settings.vector_stride) != (None, None):
                assumed = document.with_settings(vector_length=None, vector_stride=None)
                yield "Guarantee the widest vector that the tensor allows", assumed
            yield from _contiguous_dims(document, layout)
        case "window-overrun":
            yield "Pad the view to whole tiles", document.with_settings(pad=True)
            if (width := _true_vector(layout)) < layout.traversal.scalar_per_vector:
                title = f"Pad the view, and guarantee vectors of only {width}"
                yield title, document.with_settings(pad=True, vector_length=width)
            ends = zip(tensor.origin, tensor.lengths, layout.encoding.x_lengths, strict=True)
            inside = tuple(max(0, min(start, length - tile)) for start, length, tile in ends)
            yield "Move the window inside the tensor", document.with_settings(origin=inside)
        case "overlapping-strides":
            yield "Use packed strides", document.with_settings(strides=None)


def _true_vector(layout: Layout) -> int:
    """The widest power of two, within the present vector, that the tensor keeps aligned."""
    tensor, x = layout.tensor, layout.tensor.contiguous_dim
    facts = (tensor.lengths[x], tensor.origin[x], *tensor.other_strides)
    facts += (layout.traversal.scalar_per_vector, layout.dtype.widest_vector)
    return min(number & -number for number in facts if number)


def _contiguous_dims(document: Document, layout: Layout) -> Cures:
    settings = document.settings
    for x, stride in enumerate(layout.tensor.strides):
        # Strides that the user gave are facts about the tensor; others follow the choice.
        if x != layout.tensor.contiguous_dim and (settings.strides is None or stride == 1):
            yield f"Make X{x} the contiguous dim", document.with_settings(contiguous_dim=x)
