"""Asking the real CK: `verify --backend ck`, and `evaluate`."""

import sys
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from cktile_engine.document import Resolution
from cktile_engine.exports.report import findings_report
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.storage import SUFFIX
from cktile_engine.targets import TARGETS, get_target
from cktile_gpu.client import Worker
from cktile_gpu.messages import Toolchain
from cktile_viz import describe, gallery
from cktile_viz.cli import output
from cktile_viz.cli.ending import Status
from cktile_viz.cli.options import Json
from cktile_viz.cli.remote import Command, Host, open_worker
from cktile_viz.sources import open_document


def _option(name: str, metavar: str, text: str, default: str | bool = False) -> Any:
    return typer.Option(
        name, metavar=metavar, help=text, show_default=default, rich_help_panel="Real CK"
    )


CkInclude = Annotated[
    str | None, _option("--ck-include", "DIR", "CK's root or include folder.", "$CK_ROOT")
]
CompilerName = Annotated[
    str | None,
    _option("--compiler", "PROGRAM", "hipcc or clang++.", "$CKTILE_COMPILER, or from PATH"),
]
HipInclude = Annotated[
    str | None,
    _option("--hip-include", "DIR", "HIP's headers, for clang.", "$CKTILE_HIP_INCLUDE, or ROCm's"),
]
Isa = Annotated[
    bool, typer.Option("--isa", help="Print the kernel's whole listing.", rich_help_panel="Real CK")
]
_AMD_TARGETS = ", ".join(name for name, target in TARGETS.items() if target.is_amd)


def judge(
    worker: Worker,
    resolution: Resolution,
    layout: Layout,
    toolchain: Toolchain,
    *,
    isa: bool,
    as_json: bool,
) -> NoReturn:
    with worker:
        report = worker.judge(layout, toolchain)
    if as_json:
        findings = findings_report(resolution)
        output.print_json(output.fields(report, without="elements") | {"findings": findings})
    else:
        output.say(
            output.plain(describe.ck_verdict(report), "green" if report.passed else "bold red")
        )
        output.say(describe.ck_origin(report))
        output.print_rows(describe.ck_rows(report))
        if isa and report.kernel:
            sys.stdout.write(f"\n{report.kernel.listing}")
    output.finish(resolution, passed=report.passed)


def evaluate(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="C++ that compiles after ck_tile/core.hpp, or - for standard input.",
        ),
    ],
    expression: Annotated[
        str,
        typer.Argument(
            metavar="EXPR", help="An encoding, a distribution or a number, as a type or a value."
        ),
    ],
    target: Annotated[str, typer.Option(help=f"{_AMD_TARGETS}.")] = "gfx942",
    ck_include: CkInclude = None,
    compiler: CompilerName = None,
    hip_include: HipInclude = None,
    includes: Annotated[
        list[str] | None, _option("-I", "DIR", "A further include folder. Repeatable.")
    ] = None,
    remote: Host = None,
    remote_command: Command = None,
    as_json: Json = False,
) -> None:
    """Have the compiler evaluate an expression against real CK, and print it as C++."""
    toolchain = Toolchain(ck_include, compiler, hip_include, tuple(includes or ()))
    with open_worker(remote, remote_command) as worker:
        source = _source(file, is_reachable=remote is None)
        result = worker.evaluate(source, expression, toolchain, get_target(target).name)
    if as_json:
        output.print_json(result)
    elif result.text:
        sys.stdout.write(f"{result.text.rstrip()}\n")
    if result.error:
        output.say(output.plain("error: ", "bold red"), result.error, stderr=True)
        raise typer.Exit(Status.FAILED)


def _source(file: str, *, is_reachable: bool) -> str:
    document = open_document(file)
    source = document.source
    for finding in document.read().findings:
        if finding.code == "limit":  # such nesting crashes the compiler
            raise InputError(f"{file}: {finding.message}")
    path = Path(file).absolute()
    if file.startswith(gallery.PREFIX) or path.suffix.lower() in (SUFFIX, ".json"):
        return source
    # A header is included, so that its own includes and its `#pragma once` work. A pipe cannot be,
    # and nor can a file of this machine on another, or a path that would end the directive.
    is_spellable = not {'"', "\n"} & set(str(path))
    can_include = is_reachable and is_spellable and file != "-" and path.is_file()
    return f'#include "{path}"' if can_include else source
