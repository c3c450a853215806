"""`bench`: measures the bandwidth and LDS cycles of layouts on a GPU."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import msgspec
import typer

from cktile_engine.document import Resolution, resolve, resolve_path
from cktile_engine.findings import Finding, InputError, has_errors
from cktile_engine.layout import Layout
from cktile_engine.search.sweep import Sweep, SweepAxis, parse_axis
from cktile_engine.wording import size
from cktile_gpu.case import Case
from cktile_gpu.refusals import require_measurable
from cktile_gpu.reports import BackendName, Bandwidth, BenchReport, Measure, Rate
from cktile_viz.cli import output
from cktile_viz.cli.job_options import Backend, Command, Host, open_worker
from cktile_viz.cli.loading import load, load_chosen, with_lds_descriptor
from cktile_viz.cli.options import (
    Json,
    LayoutOptions,
    LdsDescriptor,
    Reader,
    TripOptions,
    with_layout_options,
)
from cktile_viz.cli.trips import load_trip
from cktile_viz.describe import cycles_text

_OVER = "Measure once for each value, as in kK=32,64,128 (see sweep --help). Repeatable."


@with_layout_options
def bench(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="The layouts to measure, in any form that inspect accepts."
        ),
    ],
    options: LayoutOptions,
    backend: Backend = BackendName.AUTO,
    over: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUES", help=_OVER)] = None,
    measure: Annotated[
        list[Measure] | None,
        typer.Option(
            help="What to time besides the copy, which is always timed. Repeatable.",
            show_default="all",
        ),
    ] = None,
    reader: Reader = None,
    lds_descriptor: LdsDescriptor = None,
    remote: Host = None,
    remote_command: Command = None,
    as_json: Json = False,
) -> None:
    """Measure on a GPU how fast layouts copy, read and write a large tensor, and time LDS."""
    axes = [parse_axis(text) for text in over or ()]
    cases: list[Case] = []
    skipped: list[str] = []
    for file in files:
        if axes:
            cases += _swept(file, options, axes, reader, lds_descriptor, skipped)
            continue
        lds = TripOptions(reader, lds_descriptor)
        trip = load_trip(file, options, lds, as_json, quiet=len(files) > 1)
        output.require_layout(trip.resolution, file, as_json, sound=True)
        try:
            for remark in trip.remark_on_kernels():
                output.say(f"{file}: {remark}", stderr=True)
            cases.append(trip.case(file))
            require_measurable(cases[-1])
        except InputError as refusal:
            raise InputError(f"{file}: {refusal}") from None
    if not cases:
        raise InputError("\n".join(["no case can be measured:", *skipped]))
    with open_worker(remote, remote_command) as worker:
        report = worker.bench(cases, backend, measure or list(Measure))
    if as_json:
        output.print_json(msgspec.to_builtins(report) | {"skipped": skipped})
        return
    _print(report)
    for line in skipped:
        output.say(f"Left out {line}")


def _swept(
    file: str,
    options: LayoutOptions,
    axes: Sequence[SweepAxis],
    reader: str | None,
    lds_descriptor: str | None,
    skipped: list[str],
) -> Iterator[Case]:
    """Yields one case per combination of values, re-evaluating the reader and the LDS buffer."""
    document = load_chosen(file, options)[0]
    if document.stages and (reader or lds_descriptor):
        raise InputError(
            f"{file} is a data path, which defines its own LDS stages; leave out the LDS options"
        )
    sweep = Sweep(document, axes)
    rows = list(sweep)
    if not (reader or lds_descriptor):
        output.print_findings(sweep.unused_axes(rows), file, "", stderr=True)
    for row in rows:
        name = " ".join([file, *(f"{axis}={value}" for axis, value in row.values.items())])
        given = options.with_values(row.values)
        try:
            _require_sound(row.findings)
            if document.stages:
                case = Case.of_stage(resolve_path(row.document).path, document.spec().name, name)
            else:
                layout = _sound(resolve(with_lds_descriptor(row.document, lds_descriptor, given)))
                theirs = given.beside(layout.settings)
                case = Case(
                    layout, _sound(load(reader, theirs, quiet=True)) if reader else None, name
                )
            require_measurable(case)
        except InputError as refusal:
            skipped.append(f"{name}: {refusal}")
        else:
            yield case


def _sound(resolution: Resolution) -> Layout:
    _require_sound(resolution.findings)
    if resolution.layout is None:
        raise InputError("there is no layout")
    return resolution.layout


def _require_sound(findings: Sequence[Finding]) -> None:
    if has_errors(findings):
        raise InputError(findings[0].message)


def _print(report: BenchReport) -> None:
    output.say(f"{report.device}, through the {report.backend} back end")
    own = Rate(report.copy_gb_per_s, report.copy_spread, 1.0, report.repeats)
    rows = [("device copy", _speed(own), "", "")]
    rows += [(r.name, _speed(r), _speed(r.read), _speed(r.write)) for r in report.results]
    output.print_rows(rows, ("GB/s, spread, of the device copy", "copy", "read only", "write only"))
    output.say(
        f"Medians over {size(report.results[0].bytes_read)}, with each kernel's work checked. "
        "A copy counts bytes read plus bytes written. All fractions are of the device copy, which "
        f"is the faster of the driver's ({report.driver_copy_gb_per_s:.1f} GB/s) and a plain "
        f"kernel's ({report.plain_copy_gb_per_s:.1f} GB/s)."
    )
    for note in report.notes:
        output.say(note)
    timed = [
        (each.name, cycles_text(each.lds_write), cycles_text(each.lds_read))
        for each in report.results
        if each.lds_write and each.lds_read
    ]
    if timed:
        output.say("")
        output.print_rows(timed, ("slowest LDS instruction", "write", "read"))
    for result in report.results:
        for note in result.notes:
            output.say(f"{result.name}: {note}")


def _speed(rate: Rate | Bandwidth | None) -> str:
    return f"{rate.gb_per_s:7.1f} {rate.spread:5.1%} {rate.fraction_of_copy:6.3f}" if rate else ""
