"""`render`: draws a view into a PNG or SVG file."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cktile_engine.document import resolve_path
from cktile_engine.findings import InputError
from cktile_engine.path.stage import StageRole
from cktile_engine.reports.inspection import findings_report
from cktile_viz.cli import output
from cktile_viz.cli.options import File, Json, LayoutOptions, TripOptions, with_layout_options
from cktile_viz.cli.trips import Trip, load_trip
from cktile_viz.colours import Scheme
from cktile_viz.launch import require_qt
from cktile_viz.pictures.exchange_view import ExchangePicture
from cktile_viz.pictures.multiply_view import MultiplyPicture
from cktile_viz.pictures.path_view import PathPicture
from cktile_viz.pictures.stage_views import (
    layout_on_show,
    lds_accesses_of,
    misread_write,
    multiply_of,
    why_no_view,
)
from cktile_viz.pictures.views import PICTURES, View
from cktile_viz.writing import write_atomically


class Drawn(StrEnum):
    """What can be rendered: the strip of stages, and the window's views except the tensor's."""

    OWNER = View.OWNER
    ORDER = View.ORDER
    VECTORS = View.VECTORS
    REGISTERS = View.REGISTERS
    LINES = View.LINES
    BANKS = View.BANKS
    LDS = View.LDS
    MULTIPLY = View.MULTIPLY
    EXCHANGE = View.EXCHANGE
    PATH = "path"


_OF_PATHS = Drawn.PATH, Drawn.MULTIPLY, Drawn.EXCHANGE


@with_layout_options
def render(
    file: File,
    options: LayoutOptions,
    lds: TripOptions,
    out: Annotated[Path, typer.Option("--output", "-o", help="A .png or .svg file.")],
    view: Annotated[
        Drawn,
        typer.Option(help="The view to draw. With --reader, banks and lds show the LDS read."),
    ] = Drawn.OWNER,
    theme: Annotated[
        Scheme, typer.Option(help="The colour scheme of the background and the text.")
    ] = Scheme.DARK,
    as_json: Json = False,
) -> None:
    """Draw a view into a PNG or SVG file. Needs no display."""
    if out.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"{out} must end in .png or .svg")
    trip = load_trip(file, options, lds, as_json)
    if view in _OF_PATHS and trip.path:  # these views also draw a path that has errors
        trip = trip.with_all_findings()
        output.warn_about(trip.resolution, file)
    else:
        output.require_layout(
            trip.resolution, file, as_json, with_lds=view in (Drawn.BANKS, Drawn.LDS)
        )
    require_qt(window=False)
    from cktile_viz.qt.heatmap.export import without_a_window

    without_a_window(theme)
    as_svg = out.suffix.lower() == ".svg"
    if view in _OF_PATHS:
        data = _of_path(trip, view, is_staged=bool(options.stage), as_svg=as_svg)
    else:
        data = _of_layout(trip, view, as_svg=as_svg)
    if problem := write_atomically(out, data):
        raise InputError(problem)
    if as_json:
        output.print_json({"output": str(out), "findings": findings_report(trip.resolution)})
    else:
        output.say(f"Wrote {out}")
    output.finish(trip.resolution)


def _of_path(trip: Trip, view: Drawn, *, is_staged: bool, as_svg: bool) -> bytes:
    from cktile_viz.qt.exchange.figure import render_exchange
    from cktile_viz.qt.multiply.figure import render_multiply
    from cktile_viz.qt.path.figure import render_path

    resolved = trip.path or resolve_path(trip.resolution.document)
    path, shown = resolved.path, resolved.document.spec().name
    if view is Drawn.PATH:
        return render_path(PathPicture.of(resolved), shown if is_staged else None, as_svg=as_svg)
    near = [path[shown], *(() if is_staged else path)]
    if view is Drawn.EXCHANGE:
        if not (reads := [each for each in near if each.role is StageRole.TRANSPOSING_READ]):
            where = f"{shown} is not one" if is_staged else "this has none"
            raise InputError(f"the exchange view needs a transposing read, but {where}")
        return render_exchange(ExchangePicture(path, reads[0]), as_svg=as_svg)
    if (product := next(filter(None, (multiply_of(path, each) for each in near)), None)) is None:
        raise InputError(f"{shown} is neither a multiply nor an operand of one")
    return render_multiply(MultiplyPicture(path, product), as_svg=as_svg)


def _of_layout(trip: Trip, view: Drawn, *, as_svg: bool) -> bytes:
    from cktile_viz.qt.heatmap.export import render_picture
    from cktile_viz.qt.lds.figure import render_lds

    layout, stage, read, accesses = trip.resolution.layout, trip.stage, trip.read, None
    assert layout
    with_lds = view in (Drawn.BANKS, Drawn.LDS)
    if trip.path and stage:
        if with_lds and trip.is_one_layout and read and trip.write:
            # A read through the writer's descriptor is drawn on the whole tile.
            stage, is_apart = read, read.descriptor != trip.write.descriptor
            layout = layout_on_show(read.layout, read) if is_apart and read.layout else layout
        elif not trip.is_one_layout:
            layout = layout_on_show(layout, stage)
        if why := why_no_view(trip.path.path, stage, View(view)):
            raise InputError(f"there is no {view} view: {why}; choose another with --stage")
        accesses = lds_accesses_of(trip.path.path, stage) if with_lds else None
    if view is Drawn.LDS:
        written = misread_write(trip.path.path if trip.path else None, stage)
        return render_lds(accesses or layout.lds_writes, written, as_svg=as_svg)
    return render_picture(PICTURES[View(view)](layout, lds=accesses), as_svg=as_svg)
