"""`sweep`: checks a policy under many parameter values, and prints a table."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import track

from cktile_engine.cpp.parameters import normal_name
from cktile_engine.findings import Finding, InputError, Severity
from cktile_engine.reports.inspection import finding_report
from cktile_engine.reports.tables import table_csv
from cktile_engine.search.sweep import MAX_CASES, Sweep, SweepRow, parse_axis
from cktile_engine.wording import count
from cktile_viz.cli import output
from cktile_viz.cli.loading import load_chosen, unused_parameters
from cktile_viz.cli.options import File, Json, LayoutOptions, TripOptions, with_layout_options
from cktile_viz.cli.trips import with_trip

_OVER = (
    "What to vary (dtype, target or a name that the source leaves undefined) and its values: "
    "kM=64,128 or kM=32..256 (doubling) or "
    f"kM=32..256+32 or target=all. Repeatable, up to {MAX_CASES} cases."
)


@with_layout_options
def sweep(
    file: File,
    options: LayoutOptions,
    lds: TripOptions,
    over: Annotated[list[str], typer.Option(metavar="NAME=VALUES", help=_OVER)],
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on warnings too.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the table as CSV.")] = False,
    as_json: Json = False,
) -> None:
    """Check a layout or a data path under every combination of values. Exits 1 on any error."""
    if as_csv and as_json:
        raise InputError("give --csv or --json, not both")
    document, reading = load_chosen(file, options, lds)
    axes = [parse_axis(text) for text in over]
    if lds != TripOptions():
        # The swept values override any that the reader's own document has for the same names.
        first = options.with_values(
            {axis.name: axis.values[0] for axis in axes if axis.name != "dtype"}
        )
        document = with_trip(file, first.apply(document), first, lds, any_values=True)
    cases = Sweep(document, axes)
    console = Console(stderr=True)
    quiet = not console.is_terminal
    rows = list(
        track(cases, "Sweeping", len(cases), console=console, transient=True, disable=quiet)
    )
    # A name may be used only in a branch that some of the cases take.
    asked = set[str]().union(*(row.asked for row in rows))
    doubtful = [f"{n}={v}" for n, v in options.parameters().items() if normal_name(n) not in asked]
    general = [*cases.unused_axes(rows), *unused_parameters(LayoutOptions(doubtful), reading)]
    failed = sum(row.fails(strict=strict) for row in rows)
    passed = not (failed or (strict and general))
    # A case that passes may yet fail these.
    general += dict.fromkeys(f for row in rows if not row.fails() for f in row.unchecked)
    source = cases.document.source
    if as_json:
        output.print_json(
            {
                "passed": passed,
                "failed": failed,
                "cases": [_case_report(row, strict) for row in rows],
                "findings": [finding_report(finding, source) for finding in general],
            }
        )
    elif as_csv:
        lines = ((*row.cells, "; ".join(each.message for each in row.findings)) for row in rows)
        sys.stdout.write(table_csv([(*cases.header, "messages"), *lines]))
        output.print_findings(general, file, source, stderr=True)
    else:
        output.print_rows((row.cells for row in rows), cases.header)
        _explain(rows, file)
        output.print_findings(general, file, source)
        output.say(f"\n{failed} of {count(len(rows), 'case')} failed.")
    output.finish(passed=passed)


def _case_report(row: SweepRow, strict: bool) -> dict[str, Any]:
    return {
        "values": row.values,
        "passed": not row.fails(strict=strict),
        "line": row.line,
        "x_lengths": row.tile,
        "threads": row.threads,
        "scalar_per_vector": row.vector,
        "vector_bytes": row.vector_bytes,
        "thread_buffer_size": row.elements_per_thread,
        "registers": row.registers,
        "findings": [finding_report(each, row.document.source) for each in row.findings],
    } | (asdict(row.path) if row.path else {})


def _explain(rows: Sequence[SweepRow], spec: str) -> None:
    """Prints each error and warning once, under the first case that has it."""
    cases: dict[Finding, list[SweepRow]] = {}
    for row in rows:
        for finding in row.findings:
            if finding.severity is not Severity.NOTE:
                cases.setdefault(finding, []).append(row)
    for finding, (first, *others) in cases.items():
        values = ", ".join(f"{name}={value}" for name, value in first.values.items())
        more = f", and in {count(len(others), 'more case')}" if others else ""
        output.say(output.plain(f"\nWith {values}{more}:", "bold"))
        output.print_findings([finding], spec, first.document.source)
