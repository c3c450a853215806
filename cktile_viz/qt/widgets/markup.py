"""Rich text for panes and labels. Users' text is escaped wherever it meets markup."""

from collections.abc import Iterable
from html import escape

from cktile_engine.findings import Tone
from cktile_engine.wording import sentence
from cktile_viz.qt.widgets import theme

TONE_SIGNS = {Tone.GOOD: "✓ ", Tone.PLAIN: "", Tone.SLOW: "▲ ", Tone.WRONG: "✕ "}


def coloured(text: str, colour: str | None = None) -> str:
    markup = escape(text).replace("\n", "<br>")
    return f'<span style="color:{colour}">{markup}</span>' if colour else markup


def complaint(why: object) -> str:
    return coloured(sentence(str(why)), theme.active.bad)


def table(rows: Iterable[tuple[str, str]]) -> str:
    return html_table((key, coloured(value)) for key, value in rows)


def html_table(rows: Iterable[tuple[str, str]], width: int = 82) -> str:
    """The values are markup already."""
    cells = "".join(
        f'<tr><td width="{width}">{coloured(key, theme.active.muted)}</td>'
        f'<td style="padding-bottom:2px">{value}</td></tr>'
        for key, value in rows
    )
    return f'<table cellspacing="0">{cells}</table>'


def signed(sign: str, text: str) -> str:
    """A paragraph that hangs from a sign; both are markup."""
    cells = f'<td width="20"><b>{sign}</b></td><td style="padding-bottom:3px">{text}</td>'
    return f'<table cellspacing="0"><tr>{cells}</tr></table>'
