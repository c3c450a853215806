"""`swizzle`: the cure for an LDS conflict."""

import sys

from cktile_engine.codegen.lds_descriptor import export_lds_descriptor
from cktile_engine.editing.additions import descriptor_name_in
from cktile_engine.reports.advice import cures_report
from cktile_engine.reports.inspection import findings_report
from cktile_engine.search.swizzle import find_cures
from cktile_engine.wording import listing
from cktile_viz.analyses import cure_rows
from cktile_viz.cli import output
from cktile_viz.cli.loading import load_with_lds
from cktile_viz.cli.options import (
    File,
    Json,
    LayoutOptions,
    LdsDescriptor,
    Reader,
    with_layout_options,
)


@with_layout_options
def swizzle(
    file: File,
    options: LayoutOptions,
    reader: Reader = None,
    lds_descriptor: LdsDescriptor = None,
    as_json: Json = False,
) -> None:
    """Find the padding and the XOR swizzle that free a write and a read of LDS conflicts."""
    resolution, readers = load_with_lds(file, options, reader, lds_descriptor)
    writer = output.require_layout(resolution, file, as_json, with_lds=True)
    cures = find_cures(writer, output.require_reader(readers, reader, as_json))
    name = descriptor_name_in(resolution)
    if as_json:
        findings = findings_report(resolution)
        output.print_json(cures_report(cures, name) | {"findings": findings})
        output.finish(resolution, *readers)
    output.print_rows(cure_rows(cures), (writer.target.name, "write", "read", "LDS", "buffer"))
    output.say(f"\n{cures.verdict}")
    if cures.doubts:
        output.say(f"It is unconfirmed {listing(cures.doubts)}.")
    helpful = filter(cures.is_helped_by, (cures.padding, cures.xor))
    for buffer in dict.fromkeys(cure.buffer for cure in helpful):
        sys.stdout.write(f"\n{export_lds_descriptor(buffer, name)}")
    output.finish(resolution, *readers)
