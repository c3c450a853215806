"""What the editor adds to the text of one resolution."""

from dataclasses import dataclass, field

from cktile_engine.cpp.parameters import ASKS_FOR_A_VALUE
from cktile_engine.document import Resolution
from cktile_engine.findings import Finding, Severity, Span
from cktile_engine.tile.encoding import DimId, Role, sourced
from cktile_viz.places import dim_places


@dataclass(frozen=True)
class Notes:
    """Lines count from 1."""

    findings: dict[Span, list[Finding]] = field(default_factory=dict)  # worst first
    severities: dict[int, Severity] = field(default_factory=dict)  # by line
    values: dict[int, list[int]] = field(default_factory=dict)  # of the constants, by line
    dead: list[Span] = field(default_factory=list)
    won: list[range] = field(default_factory=list)  # the lines of the branches that are taken
    dims: dict[DimId, list[Span]] = field(default_factory=dict)
    roles: dict[str, Role] = field(default_factory=dict)


def notes_on(resolution: Resolution) -> Notes:
    source, notes = resolution.document.source, Notes()
    elsewhere = (
        finding
        for entry in resolution.reading.entries
        for finding in entry.findings
        if finding.severity is Severity.ERROR and finding.code not in ASKS_FOR_A_VALUE
    )
    for finding in dict.fromkeys([*resolution.findings, *elsewhere]):
        if finding.span and finding.severity is not Severity.NOTE:
            notes.findings.setdefault(finding.span, []).append(finding)
            notes.severities.setdefault(finding.span.line_in(source), finding.severity)
    entries = [entry for entry in (resolution.entry, resolution.lds_entry) if entry]
    for span, value in sorted({pair for entry in entries for pair in entry.constants.items()}):
        notes.values.setdefault(_last_line(span, source), []).append(value)
    notes.dead.extend(resolution.reading.dead_spans)
    for span, has_won in (pair for entry in entries for pair in entry.branches.items()):
        if has_won:
            notes.won.append(range(span.line_in(source), _last_line(span, source) + 1))
        else:
            notes.dead.append(span)
    if layout := resolution.layout:
        notes.dims.update(dim_places(source, layout.encoding))
        for dim in layout.encoding.dims.values():
            if name := sourced(layout.encoding.rhs[dim.id.major][dim.id.minor]).name:
                notes.roles[name] = dim.role
    return notes


def _last_line(span: Span, source: str) -> int:
    return Span(span.end, span.end).line_in(source)
