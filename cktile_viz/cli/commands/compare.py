"""`compare`: what it takes to turn one layout into another."""

from collections.abc import Iterator
from typing import Annotated

import typer

from cktile_engine.analysis import comparison
from cktile_engine.analysis.comparison import NEED_TITLES, Comparison, Verdict
from cktile_engine.reports.inspection import comparison_report, findings_report
from cktile_engine.wording import shape
from cktile_viz.cli import output
from cktile_viz.cli.loading import load, with_unused
from cktile_viz.cli.options import Json, LayoutOptions, with_layout_options

_MOST_REGISTERS = 64
_MOST_SLICES = 4


@with_layout_options
def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="The layout that has the tile, as a FILE.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The layout that is to get it.")],
    options: LayoutOptions,
    arrays: Annotated[
        bool, typer.Option("--arrays", help="With --json: add the difference map.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Say whether A feeds B as it is, through registers, across lanes, or only through LDS."""
    both = [load(a, options, quiet=True), load(b, options.for_another_tile(), quiet=True)]
    both[0] = with_unused(both[0], options, both[1])
    findings = []
    for name, spec, resolution in zip("AB", (a, b), both, strict=True):
        output.warn_about(resolution, spec)
        findings += [finding | {"layout": name} for finding in findings_report(resolution)]
    first, second = (resolution.layout for resolution in both)
    if first is None or second is None:
        if as_json:
            output.print_json({"verdict": None, "findings": findings})
        output.finish(passed=False)
    found = comparison.compare(first, second)
    if as_json:
        output.print_json(comparison_report(found, arrays=arrays) | {"findings": findings})
    else:
        output.print_rows(
            [
                ("A", f"{a}, {shape(first.encoding.x_lengths)}"),
                ("B", f"{b}, {shape(second.encoding.x_lengths)}"),
                *_rows(found),
            ]
        )
    output.finish(*both, passed=found.verdict is not None)


def _rows(found: Comparison) -> Iterator[tuple[str, str]]:
    yield "Verdict", f"{found.verdict or 'none'}: {found.sentence}"
    yield "Elements", ", ".join(f"{n} {NEED_TITLES[need]}" for need, n in found.counts.items())
    if found.example:
        yield "For example", found.example.sentence
    is_plain = found.verdict is Verdict.SAME and found.pairing.slices == 1
    if found.permutation is not None and not is_plain:
        lines = [
            (f"For slice {index}, B takes A's " if found.pairing.slices > 1 else "B takes A's ")
            + " ".join(map(str, registers[:_MOST_REGISTERS]))
            + (" …" if len(registers) > _MOST_REGISTERS else "")
            for index, registers in enumerate(found.permutation[:_MOST_SLICES])
        ]
        yield "Registers", "\n".join(lines + (["…"] if found.pairing.slices > _MOST_SLICES else []))
    if found.notes:
        yield "Notes", "\n".join(found.notes)
