"""Printing: readable reports, JSON, and the exit status that goes with them."""

import re
import sys
from collections.abc import Iterable
from typing import Any, NoReturn

import msgspec
import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from cktile_engine.document import PathResolution, Resolution
from cktile_engine.findings import Finding, Severity, has_errors
from cktile_engine.layout import Layout
from cktile_engine.reports.inspection import findings_report
from cktile_viz.cli.ending import Status
from cktile_viz.sources import split_line

_STYLES = {Severity.ERROR: "bold red", Severity.WARNING: "bold yellow", Severity.NOTE: "bold cyan"}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNWRAPPED_WIDTH = 200


def plain(text: str, style: str = "") -> Text:
    """Wraps text so that markup and terminal control codes from a file are not interpreted."""
    return Text(_CONTROL_CHARACTERS.sub("\ufffd", text), style)


def say(*parts: str | Text, stderr: bool = False) -> None:
    line = Text.assemble(*(plain(part) if isinstance(part, str) else part for part in parts))
    Console(stderr=stderr, soft_wrap=True).print(line)


def print_json(report: Any) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")


def print_json_with_text(pieces: Iterable[str], rest: dict[str, Any]) -> None:
    """As `print_json({"text": "".join(pieces)} | rest)`, without holding the text."""
    sys.stdout.buffer.write(b'{"text":"')
    sys.stdout.buffer.writelines(msgspec.json.encode(piece)[1:-1] for piece in pieces)
    sys.stdout.buffer.write(b'",' + msgspec.json.encode(rest)[1:] + b"\n")


def fields(report: msgspec.Struct, without: str = "") -> dict[str, Any]:
    return {
        name: value for name, value in msgspec.structs.asdict(report).items() if name != without
    }


def print_rows(rows: Iterable[Iterable[str]], header: Iterable[str] = ()) -> None:
    columns = [Column(plain(title)) for title in header]
    table = Table(*columns, box=None, show_header=bool(columns), pad_edge=False, header_style="dim")
    for first, *rest in rows:
        table.add_row(plain(first, "bold"), *map(plain, rest))
    console = Console(width=None if sys.stdout.isatty() else _UNWRAPPED_WIDTH)
    for line in console.render_lines(table, pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        console.print(text)


def print_findings(
    findings: Iterable[Finding],
    spec: str,
    source: str | None,
    *,
    stderr: bool = False,
    is_place: bool = False,
) -> None:
    """Prefixes each finding with its place in FILE `spec`, or with `spec` itself if `is_place`."""
    for finding in findings:
        place = spec if is_place else split_line(spec)[0]
        if finding.span and source:
            place += f":{finding.span.line_in(source)}:{finding.span.column_in(source)}"
        severity = plain(f"{finding.severity}: ", _STYLES[finding.severity])
        code = plain(f" [{finding.code}]", "dim")
        say(f"{place}: ", severity, finding.message, code, stderr=stderr)
        hint = "Give it with --set NAME=VALUE." if finding.code == "open-name" else None
        if fix := finding.fix or hint:
            say(plain(f"  {fix}", "dim"), stderr=stderr)


def print_path_findings(resolved: PathResolution, spec: str, *, stderr: bool = False) -> None:
    """Worst first. Lines count within the stage's own text."""
    names = [stage.name for stage in resolved.path]
    found = [(each, name) for name in names for each in resolved.own_findings(name)]
    for finding, name in sorted(found, key=lambda pair: list(Severity).index(pair[0].severity)):
        place, source = f"{split_line(spec)[0]} [{name}]", resolved.stage(name).document.source
        print_findings([finding], place, source, stderr=stderr)


def print_report(report: msgspec.Struct, resolution: Resolution) -> None:
    print_json(msgspec.to_builtins(report) | {"findings": findings_report(resolution)})


def warn_about(resolution: Resolution, spec: str) -> None:
    """For commands whose output is something else: errors and warnings, on standard error."""
    serious = [finding for finding in resolution.findings if finding.severity is not Severity.NOTE]
    print_findings(serious, spec, resolution.document.file_text, stderr=True)


def require_layout(
    resolution: Resolution,
    spec: str,
    as_json: bool = False,
    *,
    sound: bool = False,
    with_lds: bool = False,
) -> Layout:
    """Exits unless there is a layout; a `sound` one must also have no errors.

    `with_lds` is for an answer that depends on the LDS buffer, which must then be usable.
    """
    warn_about(resolution, spec)
    layout, is_unsound = resolution.layout, sound and has_errors(resolution.findings)
    if layout is None or is_unsound or (with_lds and layout.lds_problem):
        if as_json:
            print_json({"findings": findings_report(resolution)})
        raise typer.Exit(Status.FAILED)
    return layout


def finish(*resolutions: Resolution, passed: bool = True) -> NoReturn:
    is_sound = not any(has_errors(resolution.findings) for resolution in resolutions)
    raise typer.Exit(Status.OK if passed and is_sound else Status.FAILED)
