"""`verify`: runs a layout or a data path as a kernel, or checks a layout against CK's headers."""

import sys
from dataclasses import replace
from enum import StrEnum
from typing import Annotated, NoReturn

import msgspec
import typer

from cktile_engine.document import Resolution
from cktile_engine.findings import InputError, worst_first
from cktile_engine.layout import Layout
from cktile_engine.reports.inspection import findings_report
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.hazards import check_placement
from cktile_engine.wording import whole_numbers
from cktile_gpu.case import Case
from cktile_gpu.client import Worker
from cktile_gpu.messages import Toolchain
from cktile_gpu.refusals import why_not
from cktile_gpu.reports import BackendName, Op, op_names
from cktile_viz import describe
from cktile_viz.cli import job_options, output
from cktile_viz.cli.job_options import ABOUT_BACKENDS, Command, Host, open_worker
from cktile_viz.cli.loading import read_descriptor
from cktile_viz.cli.options import (
    File,
    Json,
    LayoutOptions,
    TripOptions,
    options_in,
    with_layout_options,
)
from cktile_viz.cli.trips import load_trip


class Verifier(StrEnum):
    """The choices of --backend: those that run a kernel, and `ck`, which only compiles."""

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


_window = options_in("Window")


@with_layout_options
def verify(
    file: File,
    options: LayoutOptions,
    lds: TripOptions,
    backend: Annotated[
        Verifier,
        typer.Option(help=f"{ABOUT_BACKENDS} ck compares with real CK, without a GPU."),
    ] = Verifier.AUTO,
    op: Annotated[
        list[OpChoice] | None,
        typer.Option(
            help="The operation to check. Repeatable.",
            show_default="load and store, plus lds with a reader or an LDS buffer; for a path, "
            "every stage",
        ),
    ] = None,
    move: Annotated[
        list[str] | None,
        _window("Move the window by this step, and check again. Repeatable.", False, "N,N"),
    ] = None,
    descriptor: Annotated[
        str | None, _window("The C++ descriptor of the global tensor.", False, "FILE:LINE")
    ] = None,
    async_strides: Annotated[
        str | None, _window("For --op async: the LDS strides per issue and per wave.", False, "N,N")
    ] = None,
    async_descriptor: Annotated[
        str | None,
        _window(
            "For --op async: the C++ descriptor of LDS, as issues × waves × lanes.",
            False,
            "FILE:LINE",
        ),
    ] = None,
    ck_include: job_options.CkInclude = None,
    compiler: job_options.CompilerName = None,
    hip_include: job_options.HipInclude = None,
    isa: job_options.Isa = False,
    remote: Host = None,
    remote_command: Command = None,
    as_json: Json = False,
) -> None:
    """Run the layout or data path as a kernel, and check where every element lands."""
    toolchain = Toolchain(ck_include, compiler, hip_include)
    if backend is not Verifier.CK and (isa or toolchain != Toolchain()):
        raise InputError("--ck-include, --compiler, --hip-include and --isa go with --backend ck")
    if backend is Verifier.CK and op:
        raise InputError(
            "--op does not go with --backend ck, which always checks the load and the store"
        )
    others = bool(descriptor or async_descriptor)
    trip = load_trip(file, options, lds, as_json, quiet=others)
    is_whole = not options.stage and backend is not Verifier.CK
    resolution = (trip.with_all_findings() if is_whole else trip).resolution
    if descriptor:
        resolution = _without_tensor_findings(resolution)
    layout = output.require_layout(resolution, file, as_json, with_lds=True)
    case = trip.case(file, whole=is_whole)
    if case.path and not op and (move or others or async_strides):
        raise InputError(
            "on a data path, --move, --descriptor and the --async options need an --op to apply to"
        )
    case = replace(
        case,
        moves=tuple(whole_numbers("--move", step) for step in move or ()),
        view=_view(descriptor, options, layout),
        async_lds=read_descriptor(async_descriptor, options, layout.settings)
        if async_descriptor
        else None,
    )
    if async_strides:
        case = _with_async_strides(case, async_strides)
    if case.view:
        of_view = tuple(check_placement(case.placements[0]))
        output.warn_about(replace(resolution, findings=of_view), file)
        resolution = replace(resolution, findings=worst_first([*resolution.findings, *of_view]))
    worker = open_worker(remote, remote_command)
    if backend is Verifier.CK:
        if lds != TripOptions() or case.moves or case.view or case.async_lds:
            raise InputError("--backend ck builds a plain window: no LDS or move")
        _judge(worker, resolution, layout, toolchain, isa=isa, as_json=as_json)
    ops, skipped = _chosen_ops(case, op or [])
    with worker:
        report = worker.verify(case, backend, ops)
    report = msgspec.structs.replace(report, notes=(*report.notes, *skipped))
    if as_json:
        output.print_report(report, resolution)
    else:
        good = "green" if report.is_complete else "bold yellow"
        output.say(output.plain(describe.verdict(report), good if report.passed else "bold red"))
        output.say(f"Ran on {report.device}, through the {report.backend} back end.")
        if report.links:
            output.print_rows(describe.link_rows(report), ("stage", "registers", "found"))
        for line in (*report.notes, *(f"  {one.op}: {one.message}" for one in report.examples)):
            output.say(line)
    output.finish(resolution, passed=report.passed)


def _view(spec: str | None, options: LayoutOptions, layout: Layout) -> TensorDescriptor | None:
    if spec is None:
        return None
    promises = options.vector_length, options.vector_stride, options.contiguous_dim
    if options.lengths or options.strides or promises != (None, None, None):
        raise InputError("--descriptor gives the tensor's lengths, strides and guarantees itself")
    return read_descriptor(spec, options, layout.settings)


def _without_tensor_findings(resolution: Resolution) -> Resolution:
    """Drops the findings about the layout's own tensor, for when --descriptor replaces it."""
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
    """The operations to run, and a note on each that `all` skips because the case cannot do it."""
    if OpChoice.ALL not in chosen:
        return list(chosen), []
    named = {Op.LOAD, *(Op(each) for each in chosen if each is not OpChoice.ALL)}
    reasons = {op: why_not(case, op) for op in Op if op not in named}
    skipped = [
        f"The {op_names([op])} was left out: {reason}." for op, reason in reasons.items() if reason
    ]
    return [op for op in Op if not reasons.get(op)], skipped


def _judge(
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
