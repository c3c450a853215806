"""The commands that check or build one layout's kernels: verify and compile."""

import sys
from dataclasses import replace
from enum import StrEnum
from typing import Annotated, Any

import msgspec
import typer

from cktile_engine.document import Resolution
from cktile_engine.findings import InputError, worst_first
from cktile_engine.layout import Layout
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.hazards import check_placement
from cktile_engine.wording import size, whole_numbers
from cktile_gpu.case import Case
from cktile_gpu.messages import Toolchain
from cktile_gpu.refusals import why_not
from cktile_gpu.reports import BackendName, CompileReport, Kernel, Op
from cktile_viz import describe
from cktile_viz.cli import output, real_ck
from cktile_viz.cli.loading import load_with_lds, read_descriptor
from cktile_viz.cli.options import (
    File,
    Json,
    LayoutOptions,
    LdsDescriptor,
    Reader,
    with_layout_options,
)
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


class OpChoice(StrEnum):
    LOAD = Op.LOAD
    STORE = Op.STORE
    UPDATE = Op.UPDATE
    LDS = Op.LDS
    ASYNC = Op.ASYNC
    ALL = "all"


def _window_option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Window")


@with_layout_options
def verify(
    file: File,
    options: LayoutOptions,
    backend: Annotated[
        Verifier, typer.Option(help=f"{_BACKENDS} ck asks CK's own headers, without a card.")
    ] = Verifier.AUTO,
    op: Annotated[
        list[OpChoice] | None,
        typer.Option(
            help="What to check. Repeatable.",
            show_default="load and store, and lds if there is a reader or a buffer",
        ),
    ] = None,
    reader: Reader = None,
    lds_descriptor: LdsDescriptor = None,
    move: Annotated[
        list[str] | None, _window_option("Move the window, and check again. Repeatable.", "N,N")
    ] = None,
    descriptor: Annotated[
        str | None, _window_option("The global tensor, read from C++.", "FILE:LINE")
    ] = None,
    async_strides: Annotated[
        str | None, _window_option("The LDS strides of async_load's issues and waves.", "N,N")
    ] = None,
    async_descriptor: Annotated[
        str | None, _window_option("Or its issues × waves × lanes, read from C++.", "FILE:LINE")
    ] = None,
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
    others = bool(descriptor or async_descriptor)
    resolution, readers = load_with_lds(file, options, reader, lds_descriptor, quiet=others)
    if descriptor:
        resolution = _without_tensor_findings(resolution)
    layout = output.require_layout(resolution, file, as_json)
    case = Case(
        layout,
        reader_layout(readers, reader, as_json),
        file,
        tuple(whole_numbers("--move", step) for step in move or ()),
        _view(descriptor, options),
        read_descriptor(async_descriptor, options) if async_descriptor else None,
    )
    if async_strides:
        case = _with_async_strides(case, async_strides)
    if case.view:
        found = worst_first([*resolution.findings, *check_placement(case.placements[0])])
        resolution = replace(resolution, findings=found)
    worker = open_worker(remote, remote_command)
    if backend is Verifier.CK:
        if case != Case(layout, name=file) or lds_descriptor:
            raise InputError("--backend ck builds a plain window: no LDS or move")
        real_ck.judge(worker, resolution, layout, toolchain, isa=isa, as_json=as_json)
    ops, skipped = _chosen_ops(case, op or [])
    with worker:
        report = worker.verify(case, backend, ops)
    report = msgspec.structs.replace(report, notes=(*report.notes, *skipped))
    if as_json:
        _print_json(report, resolution)
    else:
        output.say(output.plain(describe.verdict(report), "green" if report.passed else "bold red"))
        output.say(f"Ran on {report.device}, through the {report.backend} back end.")
        for line in (*report.notes, *(f"  {one.op}: {one.message}" for one in report.examples)):
            output.say(line)
    output.finish(resolution, *readers, passed=report.passed)


@with_layout_options
def compile_kernel(
    file: File,
    options: LayoutOptions,
    kernel: Annotated[
        Kernel, typer.Option(help="One of the five that bench times, or the five of verify.")
    ] = Kernel.COPY,
    arch: Annotated[
        str, typer.Option(help="Any that the compiler knows, such as gfx1030.", show_default=False)
    ] = "",
    source: Annotated[bool, typer.Option("--source", help="Print the kernel's source.")] = False,
    isa: Annotated[bool, typer.Option("--isa", help="Print its instructions.")] = False,
    reader: Reader = None,
    lds_descriptor: LdsDescriptor = None,
    remote: Host = None,
    remote_command: Command = None,
    as_json: Json = False,
) -> None:
    """Build a kernel for --target, without a card, and show what it uses."""
    resolution, readers = load_with_lds(file, options, reader, lds_descriptor)
    layout = output.require_layout(resolution, file, as_json)
    case = Case(layout, reader_layout(readers, reader, as_json), file)
    with open_worker(remote, remote_command) as worker:
        report = worker.compile(case, kernel, arch)
    if as_json:
        _print_json(report, resolution)
    else:
        output.print_rows(_usage_rows(report))
        for text in [report.source] * source + [report.listing] * isa:
            sys.stdout.write(f"\n{text.rstrip()}\n")
    output.finish(resolution, *readers)


def reader_layout(readers: list[Resolution], spec: str | None, as_json: bool) -> Layout | None:
    return output.require_layout(readers[0], spec, as_json) if spec else None


def _view(spec: str | None, options: LayoutOptions) -> TensorDescriptor | None:
    if spec is None:
        return None
    promises = options.vector_length, options.vector_stride, options.contiguous_dim
    if options.lengths or options.strides or promises != (None, None, None):
        raise InputError("--descriptor gives the tensor's lengths, strides and guarantees itself")
    return read_descriptor(spec, options)


def _without_tensor_findings(resolution: Resolution) -> Resolution:
    """For when the layout's own tensor is not the one that is used."""
    if resolution.layout is None:
        return resolution
    own = {finding.code for finding in check_placement(resolution.layout.placement)}
    return replace(resolution, findings=tuple(f for f in resolution.findings if f.code not in own))


def _with_async_strides(case: Case, text: str) -> Case:
    if case.async_lds:
        raise InputError("give --async-strides or --async-descriptor, not both")
    if len(strides := whole_numbers("--async-strides", text)) != 2:
        raise InputError("--async-strides takes two numbers: per issue and per wave")
    return case.with_async_strides(*strides)


def _chosen_ops(case: Case, chosen: list[OpChoice]) -> tuple[list[str], list[str]]:
    """`all` leaves out what the case cannot do, with a note, unless that is named too."""
    if OpChoice.ALL not in chosen:
        return list(chosen), []
    named = {Op.LOAD, *(Op(each) for each in chosen if each is not OpChoice.ALL)}
    reasons = {op: why_not(case, op) for op in Op if op not in named}
    skipped = [f"The {op} was left out: {reason}." for op, reason in reasons.items() if reason]
    return [op for op in Op if not reasons.get(op)], skipped


def _print_json(report: msgspec.Struct, resolution: Resolution) -> None:
    output.print_json(
        msgspec.to_builtins(report) | {"findings": output.findings_report(resolution)}
    )


def _usage_rows(report: CompileReport) -> describe.Rows:
    waves = "not on record for this target"
    if occupancy := report.occupancy:
        waves = (
            f"{occupancy.waves_per_simd} of {occupancy.most_waves_per_simd} waves per SIMD, "
            f"limited by {occupancy.limit}" + " (unconfirmed)" * (not occupancy.confirmed)
        )
    return [
        ("Target", f"{report.target}, with {report.compiler}"),
        ("Kernel", f"{report.kernel}, in blocks of {report.threads} threads"),
        ("VGPRs", str(report.vgprs)),
        *[("SGPRs", str(report.sgprs))] * (report.sgprs is not None),
        ("Scratch", f"{report.scratch_bytes} B"),
        ("LDS", size(report.lds_bytes)),
        ("Occupancy", waves),
        ("Instructions", f"{sum(report.instructions.values())} ({report.language})"),
        ("Memory", describe.memory_instructions(report.instructions)),
        *(("Note", note) for note in report.notes),
    ]
