"""`compare`: the data movement between two layouts, or the differences between two data paths."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Annotated, NoReturn

import typer

from cktile_engine.analysis import comparison
from cktile_engine.analysis.comparison import NEED_TITLES, Comparison, Verdict
from cktile_engine.document import PathResolution, resolve_path
from cktile_engine.findings import InputError, has_errors
from cktile_engine.path.changes import Effect
from cktile_engine.reports.inspection import comparison_report, findings_report
from cktile_engine.reports.paths import path_changes, path_report
from cktile_engine.wording import count, shape
from cktile_viz.cli import output
from cktile_viz.cli.loading import load_chosen, resolve_loaded, with_unused
from cktile_viz.cli.options import Json, LayoutOptions, TripOptions, with_layout_options
from cktile_viz.describe import change_row

_MOST_REGISTERS = 64
_MOST_SLICES = 4


@with_layout_options
def compare(
    a: Annotated[
        str,
        typer.Argument(
            metavar="A", help="The source layout or the old data path, given as for inspect."
        ),
    ],
    b: Annotated[
        str, typer.Argument(metavar="B", help="The destination layout or the new data path.")
    ],
    options: LayoutOptions,
    arrays: Annotated[
        bool, typer.Option("--arrays", help="With --json: add how far each element must move.")
    ] = False,
    reader_set: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Like --set, but for B only. Repeatable."),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="For two data paths: exit 1 if anything got worse.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show how data must move to get from layout A to layout B, or how two data paths differ."""
    of_b = TripOptions(reader_set=reader_set).for_reader(options.for_another_tile())
    of_b = replace(of_b, stage=options.stage)
    earlier, later = load_chosen(a, options), load_chosen(b, of_b)
    if earlier[0].stages and later[0].stages and not options.stage:
        _compare_paths(resolve_path(earlier[0]), resolve_path(later[0]), b, strict, as_json)
    if strict:
        raise InputError("--strict compares two data paths as a whole")
    both = [
        resolve_loaded(a, *earlier, options, quiet=True),
        resolve_loaded(b, *later, of_b, quiet=True),
    ]
    both[0] = with_unused(both[0], options, both[1])
    both[1] = with_unused(both[1], LayoutOptions(reader_set)) if reader_set else both[1]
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


def _compare_paths(
    before: PathResolution, after: PathResolution, spec: str, strict: bool, as_json: bool
) -> NoReturn:
    """Only errors in B fail the comparison, since B may be the fix for an error in A."""
    found = path_changes(before, after)
    worse = sum(change.effect is Effect.WORSE for change in found)
    if as_json:
        report = {"changes": list(map(asdict, found)), "worse": worse}
        output.print_json(report | {"findings": path_report(after, spec)["findings"]})
    elif found:
        output.print_rows(map(change_row, found), ("stage", "what", "before", "after", ""))
        output.say(f"\n{worse} of {count(len(found), 'change')} made something worse.")
    else:
        output.say("Nothing changed.")
    output.finish(passed=not (has_errors(after.findings) or (strict and worse)))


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
