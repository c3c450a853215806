"""`compile`: the registers, LDS and instructions of a generated kernel. No GPU is needed."""

import sys
from itertools import compress
from typing import Annotated

import typer
from msgspec.structs import replace

from cktile_engine.reports.phrases import occupancy_text
from cktile_engine.wording import count, size
from cktile_gpu.reports import CompileReport, Kernel
from cktile_viz import describe
from cktile_viz.cli import output
from cktile_viz.cli.job_options import Command, Host, open_worker
from cktile_viz.cli.options import (
    File,
    Json,
    LayoutOptions,
    LdsDescriptor,
    Reader,
    TripOptions,
    with_layout_options,
)
from cktile_viz.cli.trips import load_trip


@with_layout_options
def compile_kernel(
    file: File,
    options: LayoutOptions,
    kernel: Annotated[
        Kernel,
        typer.Option(
            help="Which kernel to compile. bench runs copy, read, write, lds-write and "
            "lds-read; verify runs the others."
        ),
    ] = Kernel.COPY,
    arch: Annotated[
        str,
        typer.Option(
            help="Compile for this architecture instead of --target, such as gfx1030.",
            show_default=False,
        ),
    ] = "",
    source: Annotated[bool, typer.Option("--source", help="Print the kernel's source.")] = False,
    isa: Annotated[bool, typer.Option("--isa", help="Print the kernel's assembly.")] = False,
    reader: Reader = None,
    lds_descriptor: LdsDescriptor = None,
    compiler: Annotated[
        str | None,
        typer.Option(
            metavar="PROGRAM",
            help="The clang++ to use for AMD targets.",
            show_default="hiprtc, or else a clang that knows the target",
        ),
    ] = None,
    remote: Host = None,
    remote_command: Command = None,
    as_json: Json = False,
) -> None:
    """Compile a test kernel for the layout, and show its registers, LDS and occupancy.

    Needs no GPU.
    """
    trip = load_trip(file, options, TripOptions(reader, lds_descriptor), as_json)
    resolution = trip.resolution
    output.require_layout(resolution, file, as_json, with_lds=True)
    case = trip.case(file, whole=kernel is Kernel.PATH and not options.stage)
    remarks = [] if kernel is Kernel.PATH else trip.remark_on_kernels()
    with open_worker(remote, remote_command) as worker:
        report = worker.compile(case, kernel, arch, compiler)
    report = replace(report, notes=(*report.notes, *remarks))
    if as_json:
        output.print_report(report, resolution)
    else:
        output.print_rows(_usage_rows(report))
        for text in compress((report.source, report.listing), (source, isa)):
            sys.stdout.write(f"\n{text.rstrip()}\n")
    output.finish(resolution)


def _usage_rows(report: CompileReport) -> describe.Rows:
    occupancy = report.occupancy
    waves = occupancy_text(occupancy) if occupancy else "unknown for this target"
    return [
        ("Target", f"{report.target}, with {report.compiler}"),
        ("Kernel", f"{report.kernel}, in blocks of {count(report.threads, 'thread')}"),
        ("VGPRs", str(report.vgprs)),
        *([("SGPRs", str(report.sgprs))] if report.sgprs is not None else []),
        ("Scratch", f"{report.scratch_bytes} B"),
        ("LDS", size(report.lds_bytes)),
        ("Occupancy", waves),
        ("Instructions", f"{sum(report.instructions.values())} ({report.language})"),
        ("Memory", describe.memory_instructions(report.instructions)),
        *(("Note", note) for note in report.notes),
    ]
