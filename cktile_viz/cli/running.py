"""The commands that build or run kernels: verify, bench and compile."""

from typing import Annotated, Any

import msgspec
import typer

from cktile_engine.findings import InputError
from cktile_engine.wording import size
from cktile_gpu.bench import require_measurable
from cktile_gpu.client import Worker
from cktile_gpu.messages import BackendName, Op
from cktile_viz import describe
from cktile_viz.cli import output
from cktile_viz.cli.loading import load
from cktile_viz.cli.options import File, Json, LayoutOptions, with_layout_options

Backend = Annotated[
    BackendName, typer.Option(help="hip is for AMD cards, cuda for NVIDIA, host for the CPU.")
]
_MEMORY_INSTRUCTIONS = ("global_", "buffer_", "flat_", "scratch_", "ds_", "ld.global", "st.global")


@with_layout_options
def verify(
    file: File,
    options: LayoutOptions,
    backend: Backend = BackendName.AUTO,
    op: Annotated[Op | None, typer.Option(help="Check one direction.", show_default="both")] = None,
    as_json: Json = False,
) -> None:
    """Run the layout as a kernel and compare where every element lands."""
    resolution = load(file, options)
    layout = output.require_layout(resolution, file, as_json)
    with Worker() as worker:
        report = worker.verify(layout, backend, [op] if op else list(Op))
    if as_json:
        findings = output.findings_report(resolution)
        output.print_json(_fields(report, without="elements") | {"findings": findings})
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
    with Worker() as worker:
        report = worker.bench(layouts, backend)
    named = list(zip(files, report.results, strict=True))
    if as_json:
        results = [{"name": file} | _fields(result) for file, result in named]
        output.print_json(_fields(report) | {"results": results})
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
def compile_kernel(file: File, options: LayoutOptions, as_json: Json = False) -> None:
    """Build the copy kernel for --target, without a card, and count its instructions."""
    resolution = load(file, options)
    layout = output.require_layout(resolution, file, as_json)
    with Worker() as worker:
        report = worker.compile(layout)
    if as_json:
        output.print_json(_fields(report) | {"findings": output.findings_report(resolution)})
        output.finish(resolution)
    memory = [
        f"{number} × {name}"
        for name, number in report.instructions.items()
        if name.startswith(_MEMORY_INSTRUCTIONS)
    ]
    output.print_rows(
        [
            ("Target", f"{report.target}, with {report.compiler}"),
            ("VGPRs", str(report.vgprs)),
            ("Scratch", f"{report.scratch_bytes} B"),
            ("Instructions", f"{sum(report.instructions.values())} ({report.language})"),
            ("Memory", "\n".join(memory)),
            *(("Note", note) for note in report.notes),
        ]
    )
    output.finish(resolution)


def _fields(report: msgspec.Struct, without: str = "") -> dict[str, Any]:
    return {
        name: value for name, value in msgspec.structs.asdict(report).items() if name != without
    }
