"""The pieces that every panel is made of. Users' text is escaped wherever it meets markup."""

from collections.abc import Callable, Iterable
from html import escape

from PySide6.QtCore import QSize, Qt, QUrl, Signal
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QDialog,
    QDockWidget,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from cktile_engine.wording import sentence
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme

_HEADING_HEIGHT, _FOLDED_HEIGHT = 27, 6


class Panel(QDockWidget):
    def __init__(self, title: str, workspace: Workspace, *, scrolls: bool = True) -> None:
        super().__init__(title)
        self._workspace = workspace
        self.setObjectName(title)
        features = QDockWidget.DockWidgetFeature
        self.setFeatures(features.DockWidgetMovable | features.DockWidgetClosable)
        self.heading = _Heading(title.upper())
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
            scroller.setMinimumHeight(20)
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

    def draw(self, snapshot: Snapshot) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        self.draw(self._workspace.snapshot)

    def retitle(self, addition: str) -> None:
        """In its heading or its tab, but not in the menu."""
        self.setWindowTitle(f"{self.objectName()} {addition}".strip())
        self.toggleViewAction().setText(self.objectName())
        self.heading.setText(self.windowTitle().upper())

    def reveal(self, focus: QWidget | None = None) -> None:
        self.show()
        self.raise_()
        if focus:
            focus.setFocus()

    def show_heading(self, is_shown: bool) -> None:
        """A dock in a tab is named by that, and keeps only a strip to drag it by."""
        self.heading.is_folded = not is_shown
        self.heading.updateGeometry()


class FollowingDialog(QDialog):
    """While it shows, the main window hands it each snapshot."""

    def __init__(self, parent: QWidget, workspace: Workspace, title: str, size: QSize) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.setWindowTitle(title)
        self.resize(size.boundedTo(parent.size() - QSize(40, 60)))

    def draw(self, snapshot: Snapshot) -> None:
        pass

    def redraw(self) -> None:
        self.draw(self._workspace.snapshot)


class _Heading(QWidget):
    """Not a label, which would have the whole window laid out again for each new text."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self._text = text
        self.is_folded = False

    def text(self) -> str:
        return self._text

    def setText(self, text: str) -> None:
        if text != self._text:
            self._text = text
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(1, _FOLDED_HEIGHT if self.is_folded else _HEADING_HEIGHT)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        font = QFont(theme.text_font(11))
        font.setBold(True)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.active.panel))
            painter.setFont(font)
            painter.setPen(QColor(theme.active.muted))
            room = self.width() - 20
            text = painter.fontMetrics().elidedText(self._text, Qt.TextElideMode.ElideMiddle, room)
            painter.drawText(11, 19, "" if self.is_folded else text)


class TextPane(QTextBrowser):
    """Markup that changes often. Unlike a label it scrolls by itself, and moves no other widget."""

    link_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._markup = ""
        self.setOpenLinks(False)
        self.setViewportMargins(11, 0, 6, 0)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumHeight(20)
        self.document().setDocumentMargin(1)
        self.anchorClicked.connect(self._choose)

    def text(self) -> str:
        return self._markup

    def setText(self, markup: str) -> None:
        if markup != self._markup:
            self._markup, place = markup, self.verticalScrollBar().value()
            self.setHtml(markup)
            self.verticalScrollBar().setValue(place)

    def _choose(self, address: QUrl) -> None:
        self.link_chosen.emit(int(address.toString()))


class Notice(QWidget):
    """A line that asks something, with the buttons that answer it."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.label = plain_label()
        self.label.setWordWrap(True)
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(10, 4, 8, 4)
        self._row.addWidget(self.label, 1)
        self.hide()

    def add_button(self, title: str, run: Callable[[], None]) -> QPushButton:
        button = QPushButton(title)
        button.clicked.connect(run)
        self._row.addWidget(button)
        return button

    def say(self, text: str) -> None:
        self.label.setText(text)
        self.setVisible(bool(text))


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


def coloured(text: str, colour: str | None = None) -> str:
    markup = escape(text).replace("\n", "<br>")
    return f'<span style="color:{colour}">{markup}</span>' if colour else markup


def complaint(why: object) -> str:
    return coloured(sentence(str(why)), theme.active.bad)


def link(text: str, number: int, colour: str) -> str:
    return f'<a href="{number}" style="color:{colour}; text-decoration:none">{escape(text)}</a>'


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
