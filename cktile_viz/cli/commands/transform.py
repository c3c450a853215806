"""`transform`: derives one encoding from another, like the window's Layout menu."""

import sys
from dataclasses import replace
from typing import Annotated, Any

import typer

from cktile_engine.codegen.encoding import export_ck
from cktile_engine.document import Resolution
from cktile_engine.editing import transformations
from cktile_engine.editing.additions import add_to_source, commentary, result_alias
from cktile_engine.findings import InputError, has_errors, worst_first
from cktile_engine.reports.inspection import finding_report
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.transposing import Misfit
from cktile_engine.tile.validation import check_encoding
from cktile_viz.cli import output
from cktile_viz.cli.loading import load
from cktile_viz.cli.options import File, Json, LayoutOptions, with_layout_options


def _operation(flag: str, metavar: str | None, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Operation")


@with_layout_options
def transform(
    file: File,
    options: LayoutOptions,
    shuffle: Annotated[
        str | None,
        _operation(
            "--shuffle", "Y,Y", "Reorder the Y dims: list the old indices in their new order."
        ),
    ] = None,
    reduce: Annotated[
        str | None, _operation("--reduce", "X,X", "Reduce along these X dims.")
    ] = None,
    ranges: Annotated[
        str | None,
        _operation("--slice", "A:B,C:D", "Slice the tile: give begin:end for each X dim."),
    ] = None,
    embed: Annotated[
        str | None,
        _operation(
            "--embed", "FILE", "Embed this option's encoding (inner) in the main FILE's (outer)."
        ),
    ] = None,
    repeat: Annotated[
        str | None,
        _operation("--repeat", "N,N", "Repeat the encoding this many times along each X dim."),
    ] = None,
    waves: Annotated[
        str | None,
        _operation("--waves", "N,N", "Spread the encoding over this many waves along each X dim."),
    ] = None,
    delivered: Annotated[
        bool,
        _operation(
            "--transpose-load",
            None,
            "Give the encoding that load_tile_transpose returns for a window with this one.",
        ),
    ] = False,
    window: Annotated[
        bool,
        _operation(
            "--for-transpose-load",
            None,
            "The reverse: give the window encoding for which load_tile_transpose returns this one.",
        ),
    ] = False,
    source: Annotated[
        bool, typer.Option("--source", help="Print the whole source, with the result added to it.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Shuffle, embed, reduce, slice or transpose an encoding, and print the result as C++."""
    grid = repeat if waves is None else waves
    if (
        sum(given is not None for given in (shuffle, reduce, ranges, embed, grid))
        + delivered
        + window
        != 1
    ):
        raise InputError(
            "give one of --shuffle, --reduce, --slice, --embed, --repeat and --waves, "
            "--transpose-load, or --for-transpose-load"
        )
    resolution = load(file, options, quiet=embed is not None)
    encoding = _encoding_of(resolution, file, as_json)
    if shuffle is not None:
        result = transformations.shuffled(encoding, shuffle)
    elif reduce is not None:
        result = transformations.reduced(encoding, reduce)
    elif ranges is not None:
        result = transformations.sliced(encoding, ranges)
    elif delivered or window:
        result = _transposed(resolution, encoding, is_window=delivered)
    elif embed is not None:
        inner = load(embed, options.for_another_tile(), quiet=True)
        name = inner.entry.name if inner.entry else embed
        other = _encoding_of(inner, embed, as_json)
        result = transformations.embedded(encoding, other, f"around {name}")
    else:
        result = transformations.repeated(encoding, repeat or "", waves or "")

    assert resolution.entry is not None
    if source:
        text = add_to_source(resolution, result).source
    else:
        alias = result_alias(resolution.entry, result)
        text = commentary(resolution.entry, result) + export_ck(result.encoding, alias)
    findings = worst_first([*result.findings, *check_encoding(result.encoding)])
    unplaced = [replace(finding, span=None) for finding in findings]
    if as_json:
        report: dict[str, Any] = {"encoding": result.encoding.to_dict(), "text": text}
        if part := result.slice:
            report |= {"y_origins": part.y_origins, "y_lengths": part.y_lengths}
        output.print_json(report | {"findings": [finding_report(each, "") for each in unplaced]})
    else:
        sys.stdout.write(text)
        output.print_findings(unplaced, "result", "", stderr=True)
    output.finish(passed=not has_errors(findings))


def _transposed(
    resolution: Resolution, encoding: Encoding, *, is_window: bool
) -> transformations.Transformed:
    settings = resolution.document.settings
    try:
        return transformations.transposed_by_load(encoding, settings, is_window=is_window)
    except Misfit as misfit:
        who = "load_tile_transpose" if is_window else "InputTileDistributionTraits"
        fix = misfit.nearest and f". {misfit.fix}\n\n{export_ck(misfit.nearest, 'Refitted')}"
        raise InputError(
            f"{who} does not take this encoding for {settings.dtype}, because {misfit}{fix or ''}"
        ) from None


def _encoding_of(resolution: Resolution, spec: str, as_json: bool) -> Encoding:
    """Checks only that there is an encoding, since half of an embed is not a valid layout alone."""
    return (resolution.layout or output.require_layout(resolution, spec, as_json)).encoding
