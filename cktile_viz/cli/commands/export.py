"""`export`: a layout as C++, JSON, CSV or a program."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from cktile_engine.codegen.encoding import alias_for, export_ck, export_function
from cktile_engine.findings import InputError
from cktile_engine.reports.inspection import findings_report
from cktile_engine.reports.tables import export_csv
from cktile_viz.cli import output
from cktile_viz.cli.loading import load
from cktile_viz.cli.options import File, Json, LayoutOptions, with_layout_options


class Format(StrEnum):
    CK = "ck"
    JSON = "json"
    CSV = "csv"
    HIP = "hip"


@with_layout_options
def export(
    file: File,
    options: LayoutOptions,
    kind: Annotated[
        Format, typer.Option("--format", help="C++, the six fields, the whole map, or a program.")
    ] = Format.CK,
    function: Annotated[
        bool, typer.Option("--function", help="C++: whole functions, with the view and window.")
    ] = False,
    numbers: Annotated[bool, typer.Option("--numbers", help="C++: leave the names out.")] = False,
    as_json: Json = False,
) -> None:
    """Print the encoding as C++ or JSON, its map as CSV, or a HIP program that runs it."""
    if (function or numbers) and kind is not Format.CK:
        raise InputError("--function and --numbers go with --format ck")
    resolution = load(file, options)
    output.warn_about(resolution, file)
    entry, layout, text = resolution.entry, resolution.layout, None
    if entry and entry.encoding and kind is Format.JSON:
        output.print_json(entry.encoding.to_dict())
        output.finish(resolution)
    if kind is Format.CSV:
        text = layout and export_csv(layout)
    elif kind is Format.HIP:
        from cktile_gpu.program import export_program  # only this format needs the templates

        text = layout and export_program(layout)
    elif entry and function:
        text = layout and export_function(layout, alias_for(entry.name), numbers=numbers)
    elif entry and entry.encoding:
        text = export_ck(entry.encoding, alias_for(entry.name), numbers=numbers)
    if as_json:
        output.print_json({"text": text, "findings": findings_report(resolution)})
    else:
        sys.stdout.write(text or "")
    output.finish(resolution)
