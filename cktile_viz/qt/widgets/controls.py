"""The frames and controls that panels and dialogs are made of."""

from collections.abc import Callable, Iterable
from html import escape

from PySide6.QtCore import QSize, Qt, QUrl, Signal
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDockWidget,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme

_HEADING_HEIGHT, _GRIP_HEIGHT = 27, 6
_ANY_HEIGHT = (1 << 24) - 1  # Qt's QWIDGETSIZE_MAX
NO_MARGINS = 0, 0, 0, 0
# How wide a drop-down asks to be.
NARROW = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
FITTED = QComboBox.SizeAdjustPolicy.AdjustToContents


class Panel(QDockWidget):
    wanted = Signal()  # so it must not stay folded

    def __init__(self, title: str, workspace: Workspace, *, scrolls: bool = True) -> None:
        super().__init__(title)
        self._workspace = workspace
        self.is_folded = False
        self.setObjectName(title)
        features = QDockWidget.DockWidgetFeature
        self.setFeatures(features.DockWidgetMovable | features.DockWidgetClosable)
        self.heading = _Heading(title.upper())
        self.setTitleBarWidget(self.heading)
        frame = QWidget()
        frame.setObjectName("panel")
        self.setWidget(frame)
        self.body = pack(QVBoxLayout(frame), margins=NO_MARGINS, spacing=0)
        if scrolls:
            content, scroller = QWidget(), QScrollArea(widgetResizable=True)
            content.setObjectName("content")
            scroller.setWidget(content)
            scroller.setMinimumHeight(20)
            scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            self.body.addWidget(scroller)
            self.body = pack(QVBoxLayout(), margins=(11, 2, 10, 6), spacing=6)
            pack(QVBoxLayout(content), self.body, margins=NO_MARGINS).addStretch(1)

    def draw(self, snapshot: Snapshot) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        self.draw(self._workspace.snapshot)

    def retitle(self, addition: str) -> None:
        """Adds to the name in the panel's heading or tab, but not in the menu."""
        self.setWindowTitle(f"{self.objectName()} {addition}".strip())
        self.toggleViewAction().setText(self.objectName())
        self.heading.setText(self.windowTitle().upper())

    def reveal(self, focus: QWidget | None = None) -> None:
        self.show()
        self.raise_()
        self.wanted.emit()
        if focus:
            focus.setFocus()

    def show_heading(self, is_shown: bool) -> None:
        """A tab already names its dock, so such a dock keeps only a strip to drag it by."""
        self.heading.is_in_a_tab = not is_shown
        self.heading.updateGeometry()
        self.fold(self.is_folded)

    def fold(self, is_folded: bool) -> None:
        self.is_folded = is_folded
        self.widget().setMaximumHeight(0 if is_folded else _ANY_HEIGHT)
        self.widget().setEnabled(not is_folded)  # or Tab would lead into it
        self.setMaximumHeight(self.heading.sizeHint().height() if is_folded else _ANY_HEIGHT)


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
        self.is_in_a_tab = False

    def text(self) -> str:
        return self._text

    def setText(self, text: str) -> None:
        if text != self._text:
            self._text = text
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(1, _GRIP_HEIGHT if self.is_in_a_tab else _HEADING_HEIGHT)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        font = QFont(theme.text_font(11))
        font.setBold(True)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.active.panel))
            painter.setFont(font)
            painter.setPen(QColor(theme.active.muted))
            room = self.width() - 40
            text = painter.fontMetrics().elidedText(self._text, Qt.TextElideMode.ElideMiddle, room)
            painter.drawText(11, 19, "" if self.is_in_a_tab else text)


class TextPane(QTextBrowser):
    """Markup that changes often. Unlike a label it scrolls by itself, and moves no other widget."""

    link_chosen = Signal(object)  # its target

    def __init__(self) -> None:
        super().__init__()
        self._markup, self._is_behind = "", False
        self._targets: list[object] = []
        self._next_targets: list[object] = []
        self.setOpenLinks(False)
        self.setViewportMargins(11, 0, 6, 0)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumHeight(20)
        self.document().setDocumentMargin(1)
        self.anchorClicked.connect(self._choose)

    def text(self) -> str:
        return self._markup

    def link(self, text: str, target: object, colour: str) -> str:
        """Markup for the next `setText`."""
        self._next_targets.append(target)
        style = f"color:{colour}; text-decoration:none"
        return f'<a href="{len(self._next_targets) - 1}" style="{style}">{escape(text)}</a>'

    def setText(self, markup: str) -> None:
        self._targets, self._next_targets = self._next_targets, []
        if markup != self._markup:
            self._markup, self._is_behind = markup, True
            if not self.visibleRegion().isEmpty():  # or else it waits until it is painted
                self._lay_out()

    def paintEvent(self, event: QPaintEvent) -> None:
        self._lay_out()
        super().paintEvent(event)

    def _lay_out(self) -> None:
        if self._is_behind:
            self._is_behind, place = False, self.verticalScrollBar().value()
            self.setHtml(self._markup)
            self.verticalScrollBar().setValue(place)

    def _choose(self, address: QUrl) -> None:
        self.link_chosen.emit(self._targets[int(address.toString())])


class Notice(QWidget):
    """A line that asks something, with the buttons that answer it."""

    def __init__(self, *buttons: QPushButton) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.label = plain_label()
        self.label.setWordWrap(True)
        pack(QHBoxLayout(self), self.label, *buttons, grows=self.label, margins=(10, 4, 8, 4))
        self.hide()

    def say(self, text: str) -> None:
        self.label.setText(text)
        self.setVisible(bool(text))


def pack(
    box: QBoxLayout,
    *items: QWidget | QLayout | None,
    grows: QWidget | QLayout | None = None,
    margins: tuple[int, int, int, int] | None = None,
    spacing: int | None = None,
) -> QBoxLayout:
    """None stands for empty room. The item that `grows` takes what room is left."""
    for item in items:
        if item is None:
            box.addStretch()
        elif isinstance(item, QLayout):
            box.addLayout(item, int(item is grows))
        else:
            box.addWidget(item, int(item is grows))
    if margins:
        box.setContentsMargins(*margins)
    if spacing is not None:
        box.setSpacing(spacing)
    return box


def grid(*rows: Iterable[QWidget]) -> QGridLayout:
    cells = QGridLayout()
    for row, widgets in enumerate(rows):
        for column, widget in enumerate(widgets):
            cells.addWidget(widget, row, column)
    return cells


def button(title: str, run: Callable[[], object], tip: str = "") -> QPushButton:
    made = QPushButton(title)
    made.setToolTip(tip)
    made.clicked.connect(run)
    return made


def cancel_or(dialog: QDialog, title: str, run: Callable[[], None]) -> tuple[QWidget, QPushButton]:
    """The dialog's row of buttons, and the default one."""
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
    default = buttons.addButton(title, QDialogButtonBox.ButtonRole.AcceptRole)
    default.setDefault(True)
    buttons.accepted.connect(run)
    buttons.rejected.connect(dialog.reject)
    return buttons, default


def drop_down(
    items: Iterable[str] = (), tip: str = "", width: QComboBox.SizeAdjustPolicy | None = None
) -> QComboBox:
    box = QComboBox()
    box.setToolTip(tip)
    box.addItems(list(items))
    if width is not None:
        box.setSizeAdjustPolicy(width)
    return box


def plain_label(text: str = "", *, muted: bool = False) -> QLabel:
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText)
    label.setProperty("muted", muted)
    return label


def rich_label() -> QLabel:
    label = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
    label.setMinimumWidth(1)  # a long word must not widen the dock
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label
