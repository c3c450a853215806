"""The commands that build or run kernels: verify, bench and compile."""

from enum import StrEnum
from typing import Annotated

import typer

from cktile_engine.findings import InputError
from cktile_engine.wording import size
from cktile_gpu.bench import require_measurable
from cktile_gpu.messages import BackendName, Op, Toolchain
from cktile_viz import describe
from cktile_viz.cli import output, real_ck
from cktile_viz.cli.loading import load
from cktile_viz.cli.options import File, Json, LayoutOptions, with_layout_options
from cktile_viz.cli.remote import Command, Host, open_worker

_BACKENDS = "hip is for AMD cards, cuda for NVIDIA, host for the CPU."
Backend = Annotated[BackendName, typer.Option(help=_BACKENDS)]


class Verifier(StrEnum):
    """The back ends, and the real CK, which compiles but runs no kernel."""

    AUTO = BackendName.AUTO
    HIP = BackendName.HIP
    CUDA = BackendName.CUDA
    HOST = BackendName.HOST
    CK = "ck"


@with_layout_options
def verify(
    file: File,
    options: LayoutOptions,
    backend: Annotated[
        Verifier, typer.Option(help=f"{_BACKENDS} ck asks CK's own headers, without a card.")
    ] = Verifier.AUTO,
    op: Annotated[Op | None, typer.Option(help="Check one direction.", show_default="both")] = None,
    ck_include: real_ck.CkInclude = None,
    compiler: real_ck.CompilerName = None,
    hip_include: real_ck.HipInclude = None,
    isa: real_ck.Isa = False,
    remote: Host = None,
    remote_command: Command = None,
    as_json: Json = False,
) -> None:
    """Run the layout as a kernel and compare where every element lands."""
    toolchain = Toolchain(ck_include, compiler, hip_include)
    if backend is not Verifier.CK and (isa or toolchain != Toolchain()):
        raise InputError("--ck-include, --compiler, --hip-include and --isa go with --backend ck")
    if backend is Verifier.CK and op:
        raise InputError("--op does not go with --backend ck, which builds both directions")
    resolution = load(file, options)
    layout = output.require_layout(resolution, file, as_json)
    if backend is Verifier.CK:
        worker = open_worker(remote, remote_command)
        real_ck.judge(worker, resolution, layout, toolchain, isa=isa, as_json=as_json)
    with open_worker(remote, remote_command) as worker:
        report = worker.verify(layout, backend, [op] if op else list(Op))
    if as_json:
        findings = output.findings_report(resolution)
        output.print_json(output.fields(report, without="elements") | {"findings": findings})
    else:
        output.say(output.plain(describe.verdict(report), "green" if report.passed else "bold red"))
        output.say(f"Ran on {report.device}, through the {report.backend} back end.")
        for line in (*report.notes, *(f"  {one.op}: {one.message}" for one in report.examples)):
            output.say(line)
    output.finish(resolution, passed=report.passed)


@with_layout_options
def bench(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="As for inspect.")],
    options: LayoutOptions,
    backend: Backend = BackendName.AUTO,
    remote: Host = None,
    remote_command: Command = None,
    as_json: Json = False,
) -> None:
    """Measure how fast layouts copy a large tensor, beside the card's own copy."""
    resolutions = [load(file, options, quiet=len(files) > 1) for file in files]
    layouts = []
    for file, resolution in zip(files, resolutions, strict=True):
        layouts.append(output.require_layout(resolution, file, as_json, sound=True))
        try:
            require_measurable(layouts[-1])
        except InputError as refusal:
            raise InputError(f"{file}: {refusal}") from None
    with open_worker(remote, remote_command) as worker:
        report = worker.bench(layouts, backend)
    named = list(zip(files, report.results, strict=True))
    if as_json:
        results = [{"name": file} | output.fields(result) for file, result in named]
        output.print_json(output.fields(report) | {"results": results})
        return
    output.say(f"{report.device}, through the {report.backend} back end")
    rows = [("device copy", report.copy_gb_per_s, report.copy_spread, 1.0)]
    rows += [(file, each.gb_per_s, each.spread, each.fraction_of_copy) for file, each in named]
    output.print_rows(
        (
            (name, f"{speed:7.1f}", f"{spread:6.1%}", f"{share:7.3f}")
            for name, speed, spread, share in rows
        ),
        ("", "   GB/s", "spread", "of copy"),
    )
    output.say(
        f"Median of {report.repeats} copies of {size(report.results[0].bytes_read)}, "
        "counting bytes read and written. Each layout's output was checked."
    )
    for file, result in named:
        for note in result.notes:
            output.say(f"{file}: {note}")


@with_layout_options
def compile_kernel(
    file: File,
    options: LayoutOptions,
    remote: Host = None,
    remote_command: Command = None,
    as_json: Json = False,
) -> None:
    """Build the copy kernel for --target, without a card, and count its instructions."""
    resolution = load(file, options)
    layout = output.require_layout(resolution, file, as_json)
    with open_worker(remote, remote_command) as worker:
        report = worker.compile(layout)
    if as_json:
        output.print_json(output.fields(report) | {"findings": output.findings_report(resolution)})
        output.finish(resolution)
    output.print_rows(
        [
            ("Target", f"{report.target}, with {report.compiler}"),
            ("VGPRs", str(report.vgprs)),
            ("Scratch", f"{report.scratch_bytes} B"),
            ("Instructions", f"{sum(report.instructions.values())} ({report.language})"),
            ("Memory", describe.memory_instructions(report.instructions)),
            *(("Note", note) for note in report.notes),
        ]
    )
    output.finish(resolution)
