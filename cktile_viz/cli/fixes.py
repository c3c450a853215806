"""The quick fixes that `inspect` names under its findings."""

from cktile_engine.document import Resolution
from cktile_engine.editing.fixes import quick_fixes
from cktile_viz.cli import output


def fix_titles(resolution: Resolution) -> list[list[str]]:
    """For each finding."""
    return [[fix.title for fix in quick_fixes(resolution, each)] for each in resolution.findings]


def print_findings_with_fixes(resolution: Resolution, spec: str) -> None:
    for finding, titles in zip(resolution.findings, fix_titles(resolution), strict=True):
        output.print_findings([finding], spec, resolution.document.source)
        for title in titles:
            output.say(output.plain(f"  Quick fix: {title}", "dim"))
