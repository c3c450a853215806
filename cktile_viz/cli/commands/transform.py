"""`transform`: what the window's Layout menu does."""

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
from cktile_engine.tile.validation import check_encoding
from cktile_viz.cli import output
from cktile_viz.cli.loading import load
from cktile_viz.cli.options import File, Json, LayoutOptions, with_layout_options


def _operation(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Operation")


@with_layout_options
def transform(
    file: File,
    options: LayoutOptions,
    shuffle: Annotated[
        str | None, _operation("--shuffle", "Y,Y", "The old Ys in their new order.")
    ] = None,
    reduce: Annotated[str | None, _operation("--reduce", "X,X", "The X dims to sum away.")] = None,
    ranges: Annotated[
        str | None, _operation("--slice", "A:B,C:D", "A range for each X dim.")
    ] = None,
    embed: Annotated[str | None, _operation("--embed", "FILE", "Embed that one in this.")] = None,
    repeat: Annotated[str | None, _operation("--repeat", "N,N", "Embed this in repeats.")] = None,
    waves: Annotated[
        str | None, _operation("--waves", "N,N", "Embed this in a grid of waves.")
    ] = None,
    source: Annotated[
        bool, typer.Option("--source", help="Print the whole source with the result written in.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Shuffle, embed, reduce or slice an encoding, and print the result as C++."""
    grid = repeat if waves is None else waves
    if sum(given is not None for given in (shuffle, reduce, ranges, embed, grid)) != 1:
        raise InputError(
            "give one of --shuffle, --reduce, --slice, --embed, or --repeat and --waves"
        )
    resolution = load(file, options, quiet=embed is not None)
    encoding = _encoding_of(resolution, file, as_json)
    if shuffle is not None:
        result = transformations.shuffled(encoding, shuffle)
    elif reduce is not None:
        result = transformations.reduced(encoding, reduce)
    elif ranges is not None:
        result = transformations.sliced(encoding, ranges)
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


def _encoding_of(resolution: Resolution, spec: str, as_json: bool) -> Encoding:
    """Only the result is judged, since half of an embed is not a sound layout by itself."""
    return (resolution.layout or output.require_layout(resolution, spec, as_json)).encoding
