"""Where in the source one wrong number explains an encoding's findings."""

from collections.abc import Sequence
from dataclasses import replace

from cktile_engine.analysis.slips import Slip, find_slips
from cktile_engine.cpp.ck.tile_distribution import SPELLED
from cktile_engine.cpp.reader import Entry, Reading
from cktile_engine.document.model import Document
from cktile_engine.findings import Finding, Span
from cktile_engine.hardware.targets import get_target
from cktile_engine.tile.encoding import Encoding, sourced

_ABOUT_THE_NUMBER = {"major-out-of-range", "minor-out-of-range", "y-points-at-r"}
_SYMPTOMS = {*_ABOUT_THE_NUMBER, "h-used-twice", "r-used-twice", "h-unused", "r-unused"}


def written_slips(document: Document, reading: Reading, entry: Entry) -> list[tuple[Entry, Slip]]:
    """The slips, each with the entry that contains it: this one, or one it is composed of."""
    if not entry.findings:
        return []
    wave_size, source = get_target(document.settings.target).wave_size, document.source
    is_spelled = source.startswith(SPELLED, entry.span.start)
    return [
        (holder, slip)
        for holder in ([entry] if is_spelled else reading.entries)
        if holder.encoding and any(each.code in _SYMPTOMS for each in holder.findings)
        if source.startswith(SPELLED, holder.span.start) and _is_in(entry, holder)
        for slip in find_slips(holder.encoding, None if holder.is_outer else wave_size)
        if slip.span
    ]


def is_symptom(finding: Finding, holder: Entry) -> bool:
    """Whether the finding of a failed composition merely repeats an error in one of its parts."""
    causes = (each.message for each in holder.findings if each.code in _ABOUT_THE_NUMBER)
    return finding.code in _SYMPTOMS or any(cause in finding.message for cause in causes)


def with_slip_marked(
    findings: Sequence[Finding], document: Document, reading: Reading, entry: Entry | None
) -> tuple[Finding, ...]:
    """Point the first finding that the most likely slip explains at the wrong number."""
    marked = list(findings)
    for holder, slip in written_slips(document, reading, entry)[:1] if entry else ():
        for index in [i for i, each in enumerate(marked) if is_symptom(each, holder)][:1]:
            marked[index] = replace(marked[index], span=slip.span)
    return tuple(marked)


def _is_in(whole: Entry, part: Entry) -> bool:
    if part is whole:
        return True
    if whole.encoding and part.encoding:
        return bool(_places(whole.encoding) & _places(part.encoding)) and part.is_part
    causes = (each.message for each in part.findings if each.code in _ABOUT_THE_NUMBER)
    return part.is_part and any(c in each.message for c in causes for each in whole.findings)


def _places(encoding: Encoding) -> set[Span]:
    """The source spans of the lengths, which survive every composition."""
    spans = (sourced(length).span for lengths in encoding.rhs for length in lengths)
    return set(filter(None, spans))
