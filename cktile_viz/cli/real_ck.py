"""Asking the real CK: `verify --backend ck`, and `evaluate`."""

import sys
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from cktile_engine.document import SUFFIX, Resolution
from cktile_engine.layout import Layout
from cktile_engine.targets import TARGETS, get_target
from cktile_engine.wording import count
from cktile_gpu.client import Worker
from cktile_gpu.messages import CkOrder, JudgeReport, Toolchain
from cktile_viz import gallery
from cktile_viz.cli import output
from cktile_viz.cli.options import Json
from cktile_viz.cli.output import Status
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
_ORDERS = {
    CkOrder.EITHER: "indistinguishable: snake and row-major are the same for this layout",
    CkOrder.NEITHER: "neither snake nor row-major",
}


def judge(
    resolution: Resolution, layout: Layout, toolchain: Toolchain, *, isa: bool, as_json: bool
) -> NoReturn:
    with Worker() as worker:
        report = worker.judge(layout, toolchain)
    if as_json:
        findings = output.findings_report(resolution)
        output.print_json(output.fields(report, without="elements") | {"findings": findings})
    else:
        output.say(output.plain(_headline(report), "green" if report.passed else "bold red"))
        output.say(f"Compiled for {report.target} with {report.compiler}. Nothing ran on a GPU.")
        output.print_rows(_rows(report))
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
    as_json: Json = False,
) -> None:
    """Have the compiler evaluate an expression against real CK, and print it as C++."""
    toolchain = Toolchain(ck_include, compiler, hip_include, tuple(includes or ()))
    with Worker() as worker:
        result = worker.evaluate(_source(file), expression, toolchain, get_target(target).name)
    if as_json:
        output.print_json(result)
    elif result.text:
        sys.stdout.write(f"{result.text.rstrip()}\n")
    if result.error:
        output.say(output.plain("error: ", "bold red"), result.error, stderr=True)
        raise typer.Exit(Status.FAILED)


def _source(file: str) -> str:
    source = open_document(file).source
    path = Path(file)
    if file.startswith(gallery.PREFIX) or path.suffix.lower() in (SUFFIX, ".json"):
        return source
    # A header is included, so that its own includes and its `#pragma once` work. A pipe cannot be.
    return f'#include "{path.absolute()}"' if file != "-" and path.is_file() else source


def _headline(report: JudgeReport) -> str:
    if report.passed:
        return f"CK agrees: all {report.checked} registers, the vector and the accesses"
    if report.mismatches:
        return f"CK differs: {count(report.mismatches, 'mismatch', 'mismatches')}"
    if report.error:
        return f"CK refuses {'to load or store ' * bool(report.window)}this layout"
    return "Not a pass, although CK computes what the picture shows"


def _rows(report: JudgeReport) -> list[tuple[str, str]]:
    rows = [("Headers", report.ck_include)]
    if report.error:
        rows.append(("Error", report.error))
    if window := report.window:
        accesses = count(window.num_access, "access", "accesses")
        rows.append(
            ("Vector", f"{window.scalar_per_vector} along Y{window.vector_dim_y}, in {accesses}")
        )
        rows.append(("Order", _ORDERS.get(window.order, window.order)))
    if kernel := report.kernel:
        usage = f"{kernel.vgprs} VGPRs, {kernel.sgprs} SGPRs, {kernel.scratch_bytes} B of scratch"
        rows += [
            (
                "Kernel",
                f"load_tile and store_tile, {sum(kernel.instructions.values())} instructions",
            ),
            ("Registers", usage),
            ("Memory", output.memory_instructions(kernel.instructions)),
        ]
    rows += (("Mismatch", example) for example in report.examples)
    return [*rows, *(("Note", note) for note in report.notes)]
