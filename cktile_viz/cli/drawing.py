"""The two commands that need Qt, which is imported only once they are sure to use it."""

import os
from pathlib import Path
from typing import Annotated

import typer

from cktile_engine.findings import InputError
from cktile_gpu.errors import BackendMissing
from cktile_viz import display, gallery
from cktile_viz.cli import output
from cktile_viz.cli.loading import load, load_document
from cktile_viz.cli.options import File, Json, LayoutOptions, with_layout_options
from cktile_viz.pictures.views import View


@with_layout_options
def open_window(options: LayoutOptions, file: File = gallery.PREFIX + gallery.FIRST) -> None:
    """Open the window. This is also what `cktile-viz [FILE]` does."""
    document, _ = load_document(file, options)
    if not (display.has_display() or os.environ.get("QT_QPA_PLATFORM")):
        raise BackendMissing(
            "there is no display to open the window on; inspect, render and verify work without one"
        )
    _require_qt(window=True)
    from cktile_viz.qt.application import run_window

    raise typer.Exit(run_window(document))


@with_layout_options
def render(
    file: File,
    options: LayoutOptions,
    out: Annotated[Path, typer.Option("--output", "-o", help="A .png or .svg file.")],
    view: Annotated[View, typer.Option(help="Which heatmap.")] = View.OWNER,
    as_json: Json = False,
) -> None:
    """Draw a heatmap into a PNG or SVG file. Needs no display."""
    if out.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"{out} must end in .png or .svg")
    resolution = load(file, options)
    layout = output.require_layout(resolution, file, as_json)
    _require_qt(window=False)
    from cktile_viz.qt.heatmap.export import render_picture

    data = render_picture(layout, view, as_svg=out.suffix.lower() == ".svg")
    try:
        out.write_bytes(data)
    except OSError as failure:
        raise InputError(f"cannot write {out}: {failure.strerror}") from None
    if as_json:
        output.print_json({"output": str(out), "findings": output.findings_report(resolution)})
    else:
        output.say(f"Wrote {out}")
    output.finish(resolution)


def _require_qt(*, window: bool) -> None:
    if missing := display.missing_libraries(window=window):
        raise BackendMissing(f"Qt lacks system libraries; run: {display.install_command(missing)}")
