"""`path`: the report on a document's whole data path."""

from cktile_engine.document import resolve_path
from cktile_engine.findings import has_errors
from cktile_engine.reports.answers import headline, path_answers, stage_title, work_text
from cktile_engine.reports.inspection import finding_report
from cktile_engine.reports.paths import path_report
from cktile_engine.wording import shape
from cktile_viz.cli import output
from cktile_viz.cli.loading import load_chosen, unused_in_path
from cktile_viz.cli.options import File, Json, LayoutOptions, TripOptions, with_layout_options
from cktile_viz.cli.trips import with_trip


@with_layout_options
def path(file: File, options: LayoutOptions, lds: TripOptions, as_json: Json = False) -> None:
    """Follow every element from stage to stage, and show what each stage costs."""
    document, _ = load_chosen(file, options, lds)
    resolved = resolve_path(with_trip(file, document, options, lds))
    stages, unused = resolved.path, unused_in_path(resolved, options, lds.reader_values())
    if as_json:
        report = path_report(resolved, file)
        report["findings"] += (finding_report(each, None) | {"stage": None} for each in unused)
        output.print_json(report)
    else:
        rows = (
            (
                stage.name,
                stage_title(stage),
                f"{shape(layout.encoding.x_lengths)} {layout.dtype.name}" if layout else "",
                work_text(stages, stage.name),
                headline(stages, stage.name).verdict,
            )
            for stage in stages
            for layout in [stage.layout]
        )
        output.print_rows(rows, ("stage", "does", "tile", "per thread", "verdict"))
        summary = ", ".join(answer.verdict for answer in path_answers(stages))
        output.say(f"\nOn {resolved.document.settings.target}: {summary}.")
        output.print_path_findings(resolved, file)
        output.print_findings(unused, file, None)
    output.finish(passed=not has_errors(resolved.findings))
