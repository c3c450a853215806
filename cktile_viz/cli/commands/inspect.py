"""`inspect`: a layout, its analyses, and its findings with their quick fixes."""

from typing import Annotated

import typer

from cktile_engine.editing.fixes import quick_fixes
from cktile_engine.reports.inspection import inspection_report
from cktile_viz import describe
from cktile_viz.analyses import analysis_rows, stage_rows
from cktile_viz.cli import output
from cktile_viz.cli.options import File, Json, LayoutOptions, TripOptions, with_layout_options
from cktile_viz.cli.trips import load_trip


@with_layout_options
def inspect(
    file: File,
    options: LayoutOptions,
    lds: TripOptions,
    arrays: Annotated[
        bool, typer.Option("--arrays", help="With --json: add every coordinate and offset.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show a layout's shape, vector, access order, coalescing, LDS conflicts and findings."""
    trip = load_trip(file, options, lds, as_json)
    resolution = trip.resolution
    fixes = [[fix.title for fix in quick_fixes(resolution, each)] for each in resolution.findings]
    if as_json:
        report = inspection_report(resolution, trip.path, arrays=arrays)
        for reported, titles in zip(report["findings"], fixes, strict=True):
            reported["quick_fixes"] = titles
        output.print_json(report)
        output.finish(resolution)
    if (layout := resolution.layout) and resolution.entry:
        output.print_rows(
            [
                ("Encoding", f"{resolution.entry.title}, line {resolution.entry.line}"),
                ("Target", f"{layout.target.name} ({layout.target.card})"),
                *describe.summary_rows(layout, trip.stage),
                *describe.structure_rows(layout),
                *(stage_rows(trip.path) if trip.path else analysis_rows(layout)),
            ]
        )
        output.say("" if resolution.findings else "\nNo findings.")
    for finding, titles in zip(resolution.findings, fixes, strict=True):
        output.print_findings([finding], file, resolution.document.file_text)
        for title in titles:
            output.say(output.plain(f"  Quick fix: {title}", "dim"))
    output.finish(resolution)
