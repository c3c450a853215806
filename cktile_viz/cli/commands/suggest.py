"""`suggest`: ranks the encodings that could cover a tile."""

import sys
from dataclasses import asdict, replace
from typing import Annotated, Any

import msgspec
import typer
from rich.console import Console
from rich.progress import Progress

from cktile_engine.document import Document
from cktile_engine.editing.starters import catalogue_layout
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.reports.advice import suggestion_code, suggestions_report
from cktile_engine.search.requests import Operand, Request
from cktile_engine.search.suggest import Baseline, baseline, suggest
from cktile_engine.search.suggestion import Suggestions
from cktile_engine.wording import count, shape, whole_number, whole_numbers
from cktile_gpu.reports import BackendName, BenchReport
from cktile_viz.cli import output
from cktile_viz.cli.job_options import Command, Host, open_worker
from cktile_viz.cli.loading import load, read_descriptor
from cktile_viz.cli.options import Formulas, Json, LayoutOptions, with_layout_options
from cktile_viz.describe import outline

_ANY = "any"


def _text(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


@with_layout_options
def suggest_layouts(
    options: LayoutOptions,
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]", help="Take the tile, threads and tensor from this layout."
        ),
    ] = None,
    tile: Annotated[str | None, _text("NxN", "The tile's lengths.")] = None,
    threads: Annotated[
        str | None,
        _text("N|any", "The block size. By default it is FILE's, or else all are tried."),
    ] = None,
    reduce: Annotated[
        int | None, _text("X", "Count the cost of reducing the tile along this X dim too.")
    ] = None,
    operand: Annotated[
        str | None,
        _text("GEMM:A", "Only suggest layouts that fit this warp GEMM's operand: A, B or C."),
    ] = None,
    reader: Annotated[
        str | None,
        _text("FILE", "Suggest layouts to write the tile to LDS, given that this layout reads it."),
    ] = None,
    writer: Annotated[
        str | None,
        _text(
            "FILE", "Suggest layouts to read the tile from LDS, given that this layout wrote it."
        ),
    ] = None,
    lds_descriptor: Annotated[
        str | None,
        _text(
            "FILE:LINE",
            "The LDS descriptor for --reader or --writer. By default one is chosen for you.",
        ),
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many suggestions to list.")] = 5,
    measure: Annotated[
        int, typer.Option(min=0, metavar="N", help="Measure the best N suggestions on the GPU.")
    ] = 0,
    backend: Annotated[
        BackendName, typer.Option(help="The back end that --measure runs on.")
    ] = BackendName.AUTO,
    remote: Host = None,
    remote_command: Command = None,
    formulas: Formulas = False,
    as_json: Json = False,
) -> None:
    """Rank the encodings that could cover a tile, and explain each one's rank."""
    if reader and writer:
        raise InputError("give --reader or --writer, not both")
    if lds_descriptor and not (reader or writer):
        raise InputError("--lds-descriptor goes with --reader or --writer")
    if remote and not measure:
        raise InputError("--remote goes with --measure")
    worker = open_worker(remote, remote_command)  # a bad name is refused before the search
    present, loaded = None, []
    if file and not tile:
        with_lds = bool(reader or writer) and not lds_descriptor
        loaded = [load(file, options, lds_descriptor, quiet=True)]
        present = output.require_layout(loaded[0], file, as_json, with_lds=with_lds)
    request = _request(present, file, tile, threads, _operand(operand), options)
    request = replace(request, reduce=reduce)
    if lds_descriptor:
        options.refuse_lds_strides()
        request = replace(request, lds=read_descriptor(lds_descriptor, options, request.settings))
    if spec := reader or writer:
        shared = options.beside(request.settings)
        partner = output.require_layout(load(spec, shared, quiet=True), spec, as_json, sound=True)
        request = replace(request, partner=partner, partner_writes=bool(writer))
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Searching", total=1)
        found = suggest(request, max(top, measure), lambda done: bar.update(task, completed=done))
    measured = None
    if measure:
        with worker:
            leaders = [replace(each.layout, lds=None) for each in found.candidates[:measure]]
            measured = worker.bench(leaders, backend, measures=())
    standing = baseline(present, found) if present else None
    if as_json:
        output.print_json(
            _report(found, measured, formulas) | {"present": standing and asdict(standing)}
        )
    else:
        _print(request, found, measured, standing, formulas)
    output.finish(*loaded)


def _operand(text: str | None) -> Operand | None:
    if text is None:
        return None
    gemm, _, which = text.rpartition(":")
    if not gemm or which.upper() not in ("A", "B", "C"):
        raise InputError(f"--operand takes a name from catalogue and :A, :B or :C, not {text!r}")
    return Operand(gemm, which.upper())


def _request(
    layout: Layout | None,
    file: str | None,
    tile: str | None,
    block: str | None,
    operand: Operand | None,
    options: LayoutOptions,
) -> Request:
    threads = None if block in (None, _ANY) else whole_number("--threads", block or "")
    if layout:
        threads = layout.encoding.num_threads if block is None else threads
        return Request(layout.encoding.x_lengths, threads, layout.settings, operand, lds=layout.lds)
    if file or not tile:
        raise InputError("give either FILE or --tile, as in --tile 128x64")
    settings = options.apply(Document("")).settings
    if operand and options.dtype is None:
        own = catalogue_layout(*operand, settings.target).settings.dtype
        settings = msgspec.structs.replace(settings, dtype=own)
    return Request(whole_numbers("--tile", tile), threads, settings, operand)


def _report(found: Suggestions, measured: BenchReport | None, formulas: bool) -> dict[str, Any]:
    report = suggestions_report(found, formulas=formulas)
    if measured:
        report |= {"device": measured.device, "copy_gb_per_s": measured.copy_gb_per_s}
        for candidate, result in zip(report["candidates"], measured.results, strict=False):
            candidate["measured"] = output.fields(result)
    return report


def _print(
    request: Request,
    found: Suggestions,
    measured: BenchReport | None,
    standing: Baseline | None,
    formulas: bool,
) -> None:
    settings, considered = request.settings, count(found.considered, "encoding")
    block = count(request.threads, "thread") if request.threads else "a block of any size"
    output.say(
        f"{shape(request.tile)} {settings.dtype} over {block} on "
        f"{settings.target}: the best of {'' if found.is_complete else 'the first '}{considered}\n"
    )
    speeds = [result.gb_per_s for result in measured.results] if measured else []
    for place, each in enumerate(found.candidates):
        speed = f", measured {speeds[place]:.0f} GB/s" if place < len(speeds) else ""
        threads = "" if request.threads else f"{each.layout.encoding.num_threads} threads: "
        title = f"{place + 1}. {threads}{outline(each.layout.encoding)}"
        output.say(output.plain(title, "bold"), f"  cost {each.cost:.3f}{speed}\n   {each.reason}")
    if found.block_sizes_text:
        output.say(f"\n{found.block_sizes_text}")
    if measured:
        output.say(
            f"\nMeasured on {measured.device}, which copies {measured.copy_gb_per_s:.0f} GB/s."
        )
    if standing:
        output.say(f"\n{standing.sentence}")
    if found.doubts:
        output.say("".join(f"\nIt is unconfirmed {doubt}." for doubt in found.doubts))
    winner = speeds.index(max(speeds)) if speeds and not request.partner else 0
    code = suggestion_code(found.candidates[winner], formulas=formulas)
    sys.stdout.write(f"\n// Number {winner + 1}.\n{code}")
