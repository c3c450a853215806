"""`list`: the encodings and descriptors in a file."""

from dataclasses import replace

from cktile_engine.analysis.checks import check_threads
from cktile_engine.cpp.parameters import ASKS_FOR_A_VALUE
from cktile_engine.cpp.reader import Entry
from cktile_engine.document import Document
from cktile_engine.document.resolution import layout_of
from cktile_engine.document.slips import with_slip_marked
from cktile_engine.document.stages import stage_document
from cktile_engine.findings import Finding, Severity, has_errors, worst_first
from cktile_engine.layout import Settings
from cktile_engine.reports.inspection import descriptor_report, entry_report, finding_report
from cktile_engine.tile.validation import blocking_errors
from cktile_engine.wording import shape
from cktile_viz.cli import output
from cktile_viz.cli.loading import load_document, unused_parameters
from cktile_viz.cli.options import File, Json, LayoutOptions, with_layout_options


@with_layout_options
def list_encodings(file: File, options: LayoutOptions, as_json: Json = False) -> None:
    """List every encoding and descriptor in a file, and the names that still need a --set value."""
    document, reading = load_document(file, options)
    document = stage_document(document, document.spec().name) if document.stages else document
    source = document.source
    listed = [
        (entry, with_slip_marked(_entry_findings(entry, document), document, reading, entry))
        for entry in reading.entries
    ]
    descriptors = [entry for entry in reading.descriptors if not entry.is_part]
    general = [*reading.findings, *unused_parameters(options, reading)]
    problems = [
        finding
        for entry, findings in listed
        for finding in findings
        if finding.code not in ASKS_FOR_A_VALUE and entry.live is not False
    ]
    if as_json:
        output.print_json(
            {
                "encodings": [entry_report(entry, found, source) for entry, found in listed],
                "descriptors": [descriptor_report(entry, source) for entry in descriptors],
                "findings": [finding_report(finding, source) for finding in general],
            }
        )
    else:
        rows = [
            (str(entry.line), entry.title, _state(entry))
            for entry in (*reading.entries, *descriptors)
        ]
        if rows:
            output.print_rows(rows, ("line", "name", "state"))
        elif not reading.findings:
            output.say(f"{file} has no tile_distribution_encoding")
        doubts = (finding for entry in descriptors for finding in entry.findings)
        found = [*general, *problems, *(f for f in doubts if f.code not in ASKS_FOR_A_VALUE)]
        serious = (each for each in found if each.severity is not Severity.NOTE)
        output.print_findings(worst_first(serious), file, source)
    output.finish(passed=not has_errors([*general, *problems]))


def _entry_findings(entry: Entry, document: Document) -> tuple[Finding, ...]:
    if entry.dtype and document.follows_source_type:  # then it is the tile's type
        entry = replace(
            entry, findings=tuple(f for f in entry.findings if f.code != "type-differs")
        )
    if entry.encoding is None or entry.is_outer or blocking_errors(entry.encoding):
        return entry.findings
    # The tensor options fit only one tile shape, but the target applies to every encoding.
    layout = layout_of(entry.encoding, Settings(target=document.settings.target))
    return worst_first([*entry.findings, *check_threads(layout)])


def _state(entry: Entry) -> str:
    needs = f"needs {', '.join(entry.needs)}"
    if entry.live is False:
        return f"in a dead branch, as {entry.why_dead}"
    if entry.needs:
        return needs if entry.live else f"in an undecided branch, which {needs}"
    if entry.descriptor:
        return f"descriptor of {shape(entry.descriptor.lengths)}"
    if entry.encoding is None or blocking_errors(entry.encoding):
        return "has an error"
    encoding = entry.encoding
    part = ", part of another" if entry.is_part else ""
    part += ", not returned" if entry.is_discarded else ""
    owners = "waves" if encoding.is_wave_level else "threads"
    return f"{shape(encoding.x_lengths)} over {shape(encoding.p_lengths) or 1} {owners}{part}"
