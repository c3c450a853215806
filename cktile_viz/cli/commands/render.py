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
    view: Annotated[View, typer.Option(help="Which heatmap.")] = View.OWNER,
    theme: Annotated[Scheme, typer.Option(help="The colours around the cells.")] = Scheme.DARK,
    reader: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="For banks: show this layout's read, not the write."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Draw a heatmap into a PNG or SVG file. Needs no display."""
    if out.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"{out} must end in .png or .svg")
    resolution, readers = load_with_lds(file, options, reader, None)
    layout = output.require_layout(resolution, file, as_json, with_lds=view is View.BANKS)
    reading = output.require_reader(readers, reader, as_json)
    require_qt(window=False)
    from cktile_viz.qt.heatmap.export import render_layout

    data = render_layout(layout, view, theme, reading, as_svg=out.suffix.lower() == ".svg")
    if problem := write_atomically(out, data):
        raise InputError(problem)
    if as_json:
        output.print_json({"output": str(out), "findings": findings_report(resolution)})
    else:
        output.say(f"Wrote {out}")
    output.finish(resolution, *readers)
