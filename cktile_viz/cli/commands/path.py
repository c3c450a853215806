"""`path`: the report on a document's whole data path."""

from cktile_engine.document import resolve_path
from cktile_engine.findings import has_errors
from cktile_engine.reports.kernel import sources_changed
from cktile_viz.cli import output
from cktile_viz.cli.kernels import print_path, report_of
from cktile_viz.cli.loading import load_chosen, unused_in_path
from cktile_viz.cli.options import File, Json, LayoutOptions, TripOptions, with_layout_options
from cktile_viz.cli.trips import with_trip


@with_layout_options
def path(file: File, options: LayoutOptions, lds: TripOptions, as_json: Json = False) -> None:
    """Follow every element from stage to stage, and show what each stage costs."""
    document, _ = load_chosen(file, options, lds)
    resolved = resolve_path(with_trip(file, document, options, lds))
    remarks = unused_in_path(resolved, options, lds.reader_values())
    if document.capture and (changed := sources_changed(document.capture.changed_files())):
        remarks.append(changed)
    if as_json:
        output.print_json(report_of(resolved, file, remarks))
    else:
        print_path(resolved, file, options.stage)
        output.print_findings(remarks, file, None)
    output.finish(passed=not has_errors(resolved.findings))
