"""The report on a data path, which `path` and `capture` both print."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cktile_engine.document import PathResolution
from cktile_engine.document.captured import RUN_TIME_STRIDES
from cktile_engine.findings import Finding
from cktile_engine.reports import kernel as words
from cktile_engine.reports.answers import headline, path_answers, stage_title, work_text
from cktile_engine.reports.inspection import finding_report
from cktile_engine.reports.kernel import Concern
from cktile_engine.reports.paths import path_report
from cktile_engine.wording import listing, shape
from cktile_viz.cli import output

_MOST_AT_THE_TOP = 4


def report_of(resolved: PathResolution, file: str, remarks: Iterable[Finding]) -> dict[str, Any]:
    report = path_report(resolved, file)
    report["findings"] += (finding_report(each, None) | {"stage": None} for each in remarks)
    return report


def print_path(resolved: PathResolution, file: str, stage: str | None = None) -> None:
    """Prints the report. If `stage` is given, its full location in the kernel's source is shown."""
    if resolved.document.capture is None:
        print_stages(resolved)
        output.print_path_findings(resolved, file)
        return
    concerns = words.ranked(resolved)
    first = [each for each in concerns if each.matters][:_MOST_AT_THE_TOP]
    output.say(
        output.plain("What matters most" if first else f"{words.nothing_found(resolved)}.", "bold")
    )
    _print_concerns(resolved, first, file)
    output.say()
    print_stages(resolved)
    output.say()
    assumed: dict[str, list[str]] = {}
    for name in (each.name for each in resolved.path):
        for text in words.assumptions(resolved, name):
            assumed.setdefault(text, []).append(name)
    lines = "\n".join(f"{listing(names)}: {text}" for text, names in assumed.items())
    lines += "\nTo set them, give path --stage NAME with --lengths and --strides." * (
        RUN_TIME_STRIDES in lines
    )
    output.print_rows([*words.kernel_rows(resolved), *[("Assumed", lines)] * bool(lines)])
    if stage:
        output.say(output.plain(f"\n{stage}", "bold"))
        output.print_rows(words.origin_rows(resolved, stage))
    if rest := concerns[len(first) :]:
        output.say(output.plain("\nOther findings", "bold"))
        _print_concerns(resolved, rest, file)


def _print_concerns(resolved: PathResolution, concerns: Iterable[Concern], file: str) -> None:
    for each in concerns:
        facts = resolved.document.spec(each.stage).compiled if each.stage else None
        place = words.place_text(facts.sites) if facts else ""
        subject = f"[{each.subject}]" if each.stage else ""
        output.print_findings(
            [each.finding], f"{place or file} {subject}".strip(), None, is_place=True
        )


def print_stages(resolved: PathResolution) -> None:
    path, is_captured = resolved.path, resolved.document.capture is not None
    headlines = {s.name: headline(path, s.name, resolved.own_findings(s.name)) for s in path}
    rows = (
        (
            stage.name,
            stage_title(stage),
            f"{shape(layout.encoding.x_lengths)} {layout.dtype.name}" if layout else "",
            work_text(path, stage.name),
            headlines[stage.name].verdict,
            *(
                ["loop" * bool(facts.calls_in_loop), Path(words.place_text(facts.sites)).name]
                if facts
                else ()
            ),
        )
        for stage in path
        for layout, facts in [(stage.layout, resolved.document.spec(stage.name).compiled)]
    )
    header = ("stage", "does", "tile", "per thread", "verdict", *["in", "called at"] * is_captured)
    output.print_rows(rows, header)
    summary = ", ".join(
        answer.verdict for answer in path_answers(path, headlines)[: 2 if is_captured else None]
    )
    output.say(f"\nOn {resolved.document.settings.target}: {summary}.")
