"""`inspect`: a layout, its analyses, and its findings with their quick fixes."""

from typing import Annotated

import typer

from cktile_engine.editing.fixes import quick_fixes
from cktile_engine.reports.inspection import inspection_report
from cktile_viz import describe
from cktile_viz.analyses import analysis_rows
from cktile_viz.cli import output
from cktile_viz.cli.loading import load_with_lds
from cktile_viz.cli.options import (
    File,
    Json,
    LayoutOptions,
    LdsDescriptor,
    Reader,
    with_layout_options,
)


@with_layout_options
def inspect(
    file: File,
    options: LayoutOptions,
    arrays: Annotated[
        bool, typer.Option("--arrays", help="With --json: add every coordinate and offset.")
    ] = False,
    reader: Reader = None,
    lds_descriptor: LdsDescriptor = None,
    as_json: Json = False,
) -> None:
    """Show a layout's shape, vector, access order, coalescing, LDS conflicts and findings."""
    resolution, readers = load_with_lds(file, options, reader, lds_descriptor)
    reading_layout = output.require_reader(readers, reader, as_json)
    fixes = [[fix.title for fix in quick_fixes(resolution, each)] for each in resolution.findings]
    if as_json:
        report = inspection_report(resolution, reading_layout, arrays=arrays)
        for reported, titles in zip(report["findings"], fixes, strict=True):
            reported["quick_fixes"] = titles
        output.print_json(report)
        output.finish(resolution, *readers)
    if (layout := resolution.layout) and resolution.entry:
        output.print_rows(
            [
                ("Encoding", f"{resolution.entry.title}, line {resolution.entry.line}"),
                ("Target", f"{layout.target.name} ({layout.target.card})"),
                *describe.summary_rows(layout),
                *describe.structure_rows(layout),
                *analysis_rows(layout, reading_layout),
            ]
        )
        output.say("" if resolution.findings else "\nNo findings.")
    for finding, titles in zip(resolution.findings, fixes, strict=True):
        output.print_findings([finding], file, resolution.document.file_text)
        for title in titles:
            output.say(output.plain(f"  Quick fix: {title}", "dim"))
    output.finish(resolution, *readers)
