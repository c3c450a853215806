"""What `inspect` says of matrix instructions, reductions and quick fixes."""

from collections.abc import Iterator

from cktile_engine.analysis.matrix_operands import matrix_operands
from cktile_engine.analysis.reduction import reduction_costs
from cktile_engine.document import Resolution
from cktile_engine.editing import quick_fixes
from cktile_engine.layout import Layout
from cktile_viz.cli import output


def answer_rows(layout: Layout) -> Iterator[tuple[str, str]]:
    yield "Matrix operand", "\n".join(matrix_operands(layout).sentences)
    for cost in reduction_costs(layout):
        yield f"Reduce X{cost.x}", "\n".join([cost.sentence, cost.left, *cost.notes])


def fix_titles(resolution: Resolution) -> list[list[str]]:
    """For each finding."""
    return [[fix.title for fix in quick_fixes(resolution, each)] for each in resolution.findings]


def print_findings_with_fixes(resolution: Resolution, spec: str) -> None:
    for finding, titles in zip(resolution.findings, fix_titles(resolution), strict=True):
        output.print_findings([finding], spec, resolution.document.source)
        for title in titles:
            output.say(output.plain(f"  Quick fix: {title}", "dim"))
