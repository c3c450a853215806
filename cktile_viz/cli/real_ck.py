"""The options that name a compiler and CK's headers, and `verify --backend ck`."""

import sys
from typing import Annotated, Any, NoReturn

import typer

from cktile_engine.document import Resolution
from cktile_engine.layout import Layout
from cktile_engine.reports.inspection import findings_report
from cktile_gpu.client import Worker
from cktile_gpu.messages import Toolchain
from cktile_viz import describe
from cktile_viz.cli import output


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
Includes = Annotated[
    list[str] | None, _option("-I", "DIR", "A further include folder. Repeatable.")
]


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
