"""GPU reports and failures in short, as markup for the dock and the lab."""

from cktile_engine.layout import Layout
from cktile_engine.wording import sentence
from cktile_gpu import BenchReport, VerifyReport
from cktile_viz import describe, runs
from cktile_viz.qt import theme
from cktile_viz.qt.panels.widgets import coloured, signed

_MOST_EXAMPLES = 3


def placement_text(report: VerifyReport, *, is_stale: bool = False) -> str:
    colours = theme.active
    sign, colour = ("✓", colours.good) if report.passed else ("✕", colours.bad)
    details = [f"on {report.device}", *report.notes]
    details += [f"{each.op}: {each.message}" for each in report.examples[:_MOST_EXAMPLES]]
    headline = coloured(describe.verdict(report), colours.faint if is_stale else colours.text)
    rest = coloured("\n".join(details[: 1 if is_stale else None]), colours.muted)
    return signed(
        coloured(sign, colours.faint if is_stale else colour), f"{headline}<br>{rest}"
    ) + stale_note(is_stale)


def bandwidth_text(report: BenchReport, layout: Layout | None) -> str:
    own = next((each for each in report.results if runs.is_about(each.layout, layout)), None)
    result, colours = own or report.results[0], theme.active
    longest = max(result.gb_per_s, report.copy_gb_per_s)
    ours = f"{result.gb_per_s:.0f} GB/s, {result.fraction_of_copy:.0%} of the copy"
    bars = [
        (
            f"{'This layout' if own else result.name}: {ours}",
            result.gb_per_s,
            colours.accent if own else colours.faint,
        ),
        (f"Device copy: {report.copy_gb_per_s:.0f} GB/s", report.copy_gb_per_s, colours.faint),
    ]
    html = "".join(
        f'<p style="margin:4px 0 2px 0">{coloured(text)}</p>'
        f'<table cellspacing="0" width="{round(99 * speed / longest) + 1}%" bgcolor="{colour}">'
        '<tr><td style="font-size:7px">&nbsp;</td></tr></table>'
        for text, speed, colour in bars
    )
    method = f"Median of {result.repeats} on {report.device}, spread {result.spread:.1%}."
    return html + aside("\n".join([method, *result.notes])) + stale_note(own is None)


def stale_note(is_stale: bool) -> str:
    return aside("Stale: this is not the layout that is open now.") * is_stale


def aside(text: str) -> str:
    return f'<p style="margin:2px 0 4px 0">{coloured(text, theme.active.muted)}</p>'


def failure_text(failure: Exception) -> str:
    return signed(coloured("✕", theme.active.bad), coloured(sentence(str(failure)[:600])))
