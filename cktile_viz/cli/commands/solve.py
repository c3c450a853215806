"""`solve`: derives the loads and LDS buffers that feed a warp GEMM, as C++."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cktile_engine.catalogue.warp_gemms import locate_warp_gemm
from cktile_engine.document import resolve_path
from cktile_engine.document.storage import write_document
from cktile_engine.editing.gemm_operands import TensorOrder
from cktile_engine.editing.gemm_path import gemm_path
from cktile_engine.findings import InputError, Severity
from cktile_engine.layout import Settings
from cktile_engine.reports.gemm_kernel import export_kernel
from cktile_engine.search.solve import with_conflicts_cured
from cktile_engine.wording import whole_numbers
from cktile_viz.cli import output
from cktile_viz.cli.kernels import print_stages, report_of
from cktile_viz.cli.options import Json
from cktile_viz.writing import write_atomically


def solve(
    warp_gemm: Annotated[
        str,
        typer.Argument(
            help="A warp GEMM that cktile-viz catalogue lists, with any template arguments."
        ),
    ],
    tile: Annotated[str, typer.Option(metavar="MxNxK", help="The block tile's lengths.")],
    waves: Annotated[
        str, typer.Option(metavar="MxN", help="The number of waves along M and N.")
    ] = "2x2",
    a_order: Annotated[
        TensorOrder, typer.Option(help="The memory order of A (M × K). With row, K is contiguous.")
    ] = TensorOrder.ROW_MAJOR,
    b_order: Annotated[
        TensorOrder,
        typer.Option(help="The memory order of B (K × N). With column, K is contiguous."),
    ] = TensorOrder.COLUMN_MAJOR,
    target: Annotated[
        str | None,
        typer.Option(
            help="The GPU architecture, such as gfx942.", show_default="one that has the warp GEMM"
        ),
    ] = None,
    direct: Annotated[
        bool, typer.Option("--direct", help="Load from global memory directly into LDS.")
    ] = False,
    scales: Annotated[
        bool | None,
        typer.Option(help="Load MX scales for A and B.", show_default="for types under 8 bits"),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Write the C++, or a .cktile document, into this file."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Work out the loads, LDS buffers and reads that feed a warp GEMM, and print them as C++."""
    name = warp_gemm.removeprefix("ck_tile::").partition("<")[0].strip()
    if target is None and "Dispatcher" not in name:
        target = locate_warp_gemm(name, Settings().target)[1]
    document = with_conflicts_cured(
        gemm_path(
            whole_numbers("--tile", tile),
            whole_numbers("--waves", waves),
            warp_gemm,
            target or Settings().target,
            orders=(a_order, b_order),
            direct=direct,
            scales=scales,
            epilogue=False,
        )
    )
    resolved, is_document = resolve_path(document), bool(out and out.suffix == ".cktile")
    text = write_document(document).decode() if is_document else export_kernel(resolved.path)
    if out and (problem := write_atomically(out, [text.encode()])):
        raise InputError(problem)
    if as_json:
        output.print_json(report_of(resolved, str(out or name), []) | {"text": text})
    elif out:
        print_stages(resolved)
    else:
        sys.stdout.write(text)
    for stage in () if as_json else resolved.path:
        serious = (f for f in resolved.own_findings(stage.name) if f.severity is not Severity.NOTE)
        output.print_findings(serious, stage.name, None, stderr=True)
