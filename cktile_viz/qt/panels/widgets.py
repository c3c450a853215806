"""The pieces that every panel is made of. Users' text is escaped wherever it meets markup."""

from collections.abc import Iterable
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QLabel, QScrollArea, QVBoxLayout, QWidget

from cktile_viz.qt import theme


class Panel(QDockWidget):
    def __init__(self, title: str, *, scrolls: bool = True) -> None:
        super().__init__(title)
        self.setObjectName(title)
        self.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetMovable)
        self.heading = plain_label(title.upper())
        self.heading.setObjectName("title")
        self.heading.setMinimumWidth(1)
        self.setTitleBarWidget(self.heading)
        frame = QWidget()
        frame.setObjectName("panel")
        self.setWidget(frame)
        self.body = QVBoxLayout(frame)
        self.body.setContentsMargins(0, 0, 0, 0)
        self.body.setSpacing(0)
        if scrolls:
            content, scroller = QWidget(), QScrollArea()
            content.setObjectName("content")
            scroller.setWidget(content)
            scroller.setWidgetResizable(True)
            scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            self.body.addWidget(scroller)
            column = QVBoxLayout(content)
            column.setContentsMargins(0, 0, 0, 0)
            self.body = QVBoxLayout()
            column.addLayout(self.body)
            column.addStretch(1)
            self.body.setContentsMargins(11, 2, 10, 6)
            self.body.setSpacing(6)


def plain_label(text: str = "", *, muted: bool = False) -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setProperty("muted", muted)
    return label


def rich_label() -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.RichText)
    label.setWordWrap(True)
    label.setMinimumWidth(1)  # a long word must not widen the dock
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def coloured(text: str, colour: str = theme.TEXT) -> str:
    return f'<span style="color:{colour}">{escape(text).replace(chr(10), "<br>")}</span>'


def table(rows: Iterable[tuple[str, str]]) -> str:
    return html_table((key, coloured(value)) for key, value in rows)


def html_table(rows: Iterable[tuple[str, str]]) -> str:
    """The values are markup already."""
    cells = "".join(
        f'<tr><td width="84" style="padding-bottom:3px">{coloured(key, theme.MUTED)}</td>'
        f'<td style="padding-bottom:3px">{value}</td></tr>'
        for key, value in rows
    )
    return f'<table cellspacing="0">{cells}</table>'


def signed(sign: str, text: str) -> str:
    """A paragraph that hangs from a sign; both are markup."""
    cells = f'<td width="20"><b>{sign}</b></td><td style="padding-bottom:3px">{text}</td>'
    return f'<table cellspacing="0"><tr>{cells}</tr></table>'
