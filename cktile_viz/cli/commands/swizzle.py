"""`swizzle`: searches for ways to remove LDS bank conflicts."""

import sys
from dataclasses import replace

from cktile_engine.analysis.matrix_operands import is_matrix_operand
from cktile_engine.editing.additions import descriptor_name_in
from cktile_engine.reports.advice import cures_report
from cktile_engine.reports.cures import change_text, cure_title, doubts_of, verdict_text
from cktile_engine.reports.inspection import findings_report
from cktile_engine.search.cures import buffer_cures
from cktile_engine.search.document_cures import document_cures
from cktile_engine.wording import listing
from cktile_viz.analyses import cure_rows
from cktile_viz.cli import output
from cktile_viz.cli.options import (
    File,
    Formulas,
    Json,
    LayoutOptions,
    TripOptions,
    with_layout_options,
)
from cktile_viz.cli.trips import load_trip


@with_layout_options
def swizzle(
    file: File,
    options: LayoutOptions,
    lds: TripOptions,
    formulas: Formulas = False,
    as_json: Json = False,
) -> None:
    """Find a writer layout, a padding or an XOR swizzle that removes LDS bank conflicts."""
    trip = load_trip(file, options, lds, as_json)
    resolution, path = trip.resolution, trip.path
    # Flags make a path of a layout without knowing that it is a load.
    is_fixed = bool(lds.has_reader and resolution.layout and is_matrix_operand(resolution.layout))
    found = document_cures(
        path or resolution.document, options.stage, keep_writer=is_fixed, formulas=formulas
    )
    present = found.present
    # The LDS write and read may belong to another stage than the selected one.
    if path and not lds.has_reader:
        findings = path.findings_seen_from(present.name, (each.name for each in present.reads))
        flags = (each for each in resolution.findings if each.code == "unused-parameter")
        resolution = replace(path.stage(present.name), findings=(*findings, *flags))
    output.require_layout(resolution, file, as_json, with_lds=True)
    if as_json:
        report = cures_report(found, buffer_cures(present), descriptor_name_in(resolution))
        output.print_json(report | {"findings": findings_report(resolution)})
        output.finish(resolution)
    if len(present.costs) == len(present.stages):
        titles, *rows = cure_rows(found)
        output.print_rows(rows, titles)
        output.say()
    output.say(verdict_text(found))
    if doubts := doubts_of(found):
        output.say(f"It is unconfirmed {listing(doubts)}.")
    for number, cure in enumerate(found.cures, 1):
        output.say(
            output.plain(f"\n{number}. {cure_title(cure)}.", "bold"), f" {change_text(cure)}"
        )
        sys.stdout.write(output.plain(f"\n{cure.code}").plain)
    output.finish(resolution)
