"""`export`: a layout as C++, JSON, CSV or a program."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from cktile_engine.codegen.encoding import alias_for, export_ck, export_function
from cktile_engine.document import Resolution, resolve_path
from cktile_engine.document.storage import write_document
from cktile_engine.editing.templated import export_formulas
from cktile_engine.findings import InputError
from cktile_engine.reports.inspection import findings_report
from cktile_engine.reports.tables import csv_pieces
from cktile_viz.cli import output
from cktile_viz.cli.loading import load_chosen, resolve_loaded, unused_in_path
from cktile_viz.cli.options import (
    File,
    Formulas,
    Json,
    LayoutOptions,
    TripOptions,
    with_layout_options,
)
from cktile_viz.cli.trips import load_trip, with_trip
from cktile_viz.sources import path_of, split_line
from cktile_viz.writing import write_atomically


class Format(StrEnum):
    CK = "ck"
    JSON = "json"
    CSV = "csv"
    HIP = "hip"
    CKTILE = "cktile"
    KERNEL = "kernel"


@with_layout_options
def export(
    file: File,
    options: LayoutOptions,
    lds: TripOptions,
    kind: Annotated[
        Format,
        typer.Option(
            "--format",
            help="ck: C++ for CK Tile. json: the encoding's six fields. csv: the element that "
            "each register holds. hip: a standalone test program. cktile: a document. "
            "kernel: a CK Tile kernel for a GEMM data path.",
        ),
    ] = Format.CK,
    function: Annotated[
        bool,
        typer.Option(
            "--function",
            help="With --format ck: write whole functions, with the tensor view and the window. "
            "With --formulas too, write one function template that makes the distribution.",
        ),
    ] = False,
    numbers: Annotated[
        bool,
        typer.Option(
            "--numbers", help="With --format ck: write numbers instead of named constants."
        ),
    ] = False,
    formulas: Formulas = False,
    out: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write to this file instead of standard output."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Export a layout as C++, JSON, CSV, a HIP program or a document, or a GEMM as a kernel."""
    if (function or numbers or formulas) and kind is not Format.CK:
        raise InputError("--function, --numbers and --formulas go with --format ck")
    if numbers and formulas:
        raise InputError("give --numbers or --formulas, not both")
    if out and out.exists() and (source := path_of(split_line(file)[0])) and out.samefile(source):
        raise InputError(f"{out} is the file that is being exported")
    if kind in (Format.CKTILE, Format.KERNEL):
        resolution, pieces = _whole(file, options, lds, kind)
    else:
        resolution = load_trip(file, options, lds, as_json).resolution
        pieces = _pieces(resolution, kind, function=function, numbers=numbers, formulas=formulas)
    output.warn_about(resolution, file)
    findings = {"findings": findings_report(resolution)}
    if out and pieces:
        if problem := write_atomically(out, map(str.encode, pieces)):
            raise InputError(problem)
        if as_json:
            output.print_json({"output": str(out)} | findings)
    elif as_json and not pieces:
        output.print_json({"text": None} | findings)
    elif as_json and pieces and kind is not Format.JSON:
        output.print_json_with_text(pieces, findings)
    else:
        sys.stdout.writelines(pieces or ())
    output.finish(resolution)


def _whole(
    file: str, options: LayoutOptions, lds: TripOptions, kind: Format
) -> tuple[Resolution, Iterable[str] | None]:
    """Exports a whole-file format. A document is written even with errors, so it can be fixed."""
    loaded, reading = load_chosen(file, options, lds)
    document = with_trip(file, loaded, options, lds)
    if document.stages:
        resolved = resolve_path(document)
        names = [stage.name for stage in resolved.path]
        findings = resolved.findings_seen_from(resolved.document.spec().name, names)
        findings += tuple(unused_in_path(resolved, options, lds.reader_values()))
        resolution, document = replace(resolved.stage(), findings=findings), resolved.document
    else:
        resolution = resolve_loaded(file, loaded, reading, options)
        document = resolution.document
    if kind is Format.KERNEL:
        # Deferred, since it imports Jinja.
        from cktile_engine.reports.gemm_kernel import export_kernel

        return resolution, [export_kernel(resolve_path(document).path)]
    return resolution, [write_document(document).decode()]


def _pieces(
    resolution: Resolution, kind: Format, *, function: bool, numbers: bool, formulas: bool
) -> Iterable[str] | None:
    """The output in chunks, or None if the source does not give enough for this format."""
    entry, layout = resolution.entry, resolution.layout
    if entry is None or entry.encoding is None:
        return None
    if kind is Format.JSON:
        return [
            msgspec.json.encode((resolution.encoding or entry.encoding).to_dict()).decode(),
            "\n",
        ]
    if formulas:
        return [export_formulas(resolution, function=function)]
    if kind is Format.CK and not function:
        return [export_ck(entry.encoding, alias_for(entry.name), numbers=numbers)]
    if layout is None:
        return None
    if kind is Format.CSV:
        return csv_pieces(layout)
    if kind is Format.HIP:
        from cktile_gpu.program import export_program  # only this format needs the templates

        return [export_program(layout)]
    return [export_function(layout, alias_for(entry.name), numbers=numbers)]
