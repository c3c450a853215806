"""`render`: a heatmap as a file."""

from pathlib import Path
from typing import Annotated

import typer

from cktile_engine.findings import InputError
from cktile_engine.reports.inspection import findings_report
from cktile_viz.cli import output
from cktile_viz.cli.loading import load_with_lds
from cktile_viz.cli.options import File, Json, LayoutOptions, with_layout_options
from cktile_viz.colours import Scheme
from cktile_viz.launch import require_qt
from cktile_viz.pictures.views import View
from cktile_viz.writing import write_atomically


@with_layout_options
def render(
    file: File,
    options: LayoutOptions,
    out: Annotated[Path, typer.Option("--output", "-o", help="A .png or .svg file.")],
    view: Annotated[View, typer.Option(help="Which view.")] = View.OWNER,
    theme: Annotated[Scheme, typer.Option(help="The colours around the cells.")] = Scheme.DARK,
    reader: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="For banks and lds: show this layout's read, not the write."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Draw a heatmap into a PNG or SVG file. Needs no display."""
    if out.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"{out} must end in .png or .svg")
    resolution, readers = load_with_lds(file, options, reader, None)
    with_lds = view in (View.BANKS, View.LDS)
    layout = output.require_layout(resolution, file, as_json, with_lds=with_lds)
    reading = output.require_reader(readers, reader, as_json)
    require_qt(window=False)
    from cktile_viz.qt.heatmap.export import render_layout
    from cktile_viz.qt.lds.figure import render_lds

    as_svg = out.suffix.lower() == ".svg"
    lds = (layout.lds_reads(reading) if reading else layout.lds_writes) if with_lds else None
    if lds and view is View.LDS:
        data = render_lds(lds, theme, as_svg=as_svg)
    else:
        data = render_layout(layout, view, theme, lds, as_svg=as_svg)
    if problem := write_atomically(out, data):
        raise InputError(problem)
    if as_json:
        output.print_json({"output": str(out), "findings": findings_report(resolution)})
    else:
        output.say(f"Wrote {out}")
    output.finish(resolution, *readers)
