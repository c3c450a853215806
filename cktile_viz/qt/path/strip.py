"""The strip of a data path's stages, above the three columns. A single layout has none."""

from html import escape

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import (
    QHBoxLayout,
    QMenu,
    QScrollArea,
    QSizePolicy,
    QToolBar,
    QToolButton,
    QToolTip,
    QVBoxLayout,
    QWidget,
)

from cktile_engine.document import PathResolution
from cktile_engine.findings import Finding
from cktile_engine.path.journey import Journey
from cktile_engine.reports.answers import Answer
from cktile_viz.pictures.path_view import Card, PathPicture
from cktile_viz.qt.heatmap.view import ARROWS
from cktile_viz.qt.path.figure import (
    HEADING_HEIGHT,
    MARGIN,
    Marked,
    PathFigure,
    marks_of,
    paint_heading,
    render_path,
)
from cktile_viz.qt.state.snapshot import News, Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.controls import NO_MARGINS, pack
from cktile_viz.qt.widgets.markup import TONE_SIGNS, coloured

_SHARE_OF_HEIGHT = 0.22  # of the window, that the cards may take
_SCROLL_BAR = 10
_BUTTON = 22
_GAP = 6


class PathStrip(QToolBar):
    height_changed = Signal(int)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Data Path")
        self.setObjectName("path")
        self.setMovable(False)
        self.setContentsMargins(0, 0, 0, _GAP)
        self._workspace = workspace
        self._drawn: PathResolution | None = None
        self._picture: PathPicture | None = None
        self._is_folded = False
        self.menu = QMenu(self)  # of what can be done with the stage on show
        self.heading = _Heading()
        self.cards = Cards(workspace)
        self.fold_button = _small_button("▾", "Fold the stages away, or bring them back")
        self.add_button = _small_button("+", "Add a stage after the selected one")
        self._scroller = QScrollArea()
        self._scroller.setWidget(self.cards)
        self._scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroller.viewport().setObjectName("content")
        self._frame = _Frame()
        self._frame.setFixedHeight(0)
        buttons = self.add_button, self.fold_button
        row = pack(QHBoxLayout(), self.heading, *buttons, margins=(0, 0, 4, 0), spacing=2)
        self._column = QVBoxLayout(self._frame)
        pack(self._column, row, self._scroller, margins=NO_MARGINS, spacing=0)
        self.addWidget(self._frame)
        self._frame.resized.connect(self.fit)
        self.fold_button.clicked.connect(self.toggle_fold)
        self.add_button.clicked.connect(self._ask_to_add)
        self.cards.menu_wanted.connect(self.menu.popup)

    def draw(self, snapshot: Snapshot) -> None:
        if (resolved := snapshot.data_path) is not self._drawn:
            self._drawn, self._picture = resolved, PathPicture.of(resolved) if resolved else None
        self.setVisible(resolved is not None)
        self.fit()
        if snapshot.news & (News.STAGE | News.TAB) and self.cards.figure and self.cards.shown:
            area = self.cards.figure.rect_of(self.cards.shown).toRect()
            self._scroller.ensureVisible(
                area.center().x(), area.center().y(), area.width(), area.height()
            )

    def fit(self) -> None:
        """Fits the strip to the window's size."""
        if self._picture is None or self._drawn is None:
            self.cards.show_figure(None, None)
            self._take_height(0)
            return
        shown, width = self._drawn.document.spec().name, self._frame.width()
        title = f"DATA PATH  {shown}" if self._is_folded else "DATA PATH"
        self.heading.say(title, self._picture.summary, self._picture.about)
        room = int(self.window().height() * _SHARE_OF_HEIGHT)
        figure = PathFigure(self._picture, width - _SCROLL_BAR, room, self.cards.figure)
        self.cards.show_figure(figure, shown)
        size = figure.geometry.size
        height = min(size.height(), room) + _SCROLL_BAR * (size.width() > width)
        self._scroller.setVisible(not self._is_folded)
        self._scroller.setFixedHeight(height)
        self._take_height(HEADING_HEIGHT + (0 if self._is_folded else height))

    def is_open(self) -> bool:
        return not self._is_folded

    def toggle_fold(self) -> None:
        self._is_folded = not self._is_folded
        self.fold_button.setText("▸" if self._is_folded else "▾")
        self.fit()

    def focus(self) -> None:
        if self._is_folded:
            self.toggle_fold()
        self.cards.setFocus()

    def step(self, by: int) -> None:
        """To the next or the previous stage, in the document's order."""
        document = self._workspace.snapshot.whole_document
        index = document.stages.index(document.spec()) + by
        self._workspace.show_stage(document.stages[index % len(document.stages)].name)

    def export(self, *, as_svg: bool) -> bytes | None:
        cards = self.cards
        return self._picture and render_path(
            self._picture, cards.shown, cards.marked, as_svg=as_svg
        )

    def _take_height(self, height: int) -> None:
        if height != self._frame.maximumHeight():
            self._frame.setFixedHeight(height)
            self._column.invalidate()  # Qt skips that while the frame is being resized
            self.height_changed.emit(height and height + _GAP)

    def _ask_to_add(self) -> None:
        self.menu.popup(self.add_button.mapToGlobal(self.add_button.rect().bottomLeft()))


class _Frame(QWidget):
    resized = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.resized.emit()


class _Heading(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title = self.about = ""
        self.summary: tuple[Answer, ...] = ()
        self.setFixedHeight(HEADING_HEIGHT)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def say(self, title: str, summary: tuple[Answer, ...], about: str) -> None:
        if (title, summary, about) != (self.title, self.summary, self.about):
            self.title, self.summary, self.about = title, summary, about
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            area = QRectF(self.rect()).adjusted(MARGIN, 2, -MARGIN, 0)
            paint_heading(painter, area, self.title, self.summary, self.about)


class Cards(QWidget):
    """It repaints only the cards that look different."""

    menu_wanted = Signal(QPoint)  # where on the screen; its stage is on show by then

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.figure: PathFigure | None = None
        self.shown: str | None = None
        self.marked: Marked = {}
        self._journey: Journey = {}
        self._pointed: str | None = None
        self._looks: dict[str, object] = {}
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        workspace.selection.pin_moved.connect(self._refresh)

    def show_figure(self, figure: PathFigure | None, shown: str | None) -> None:
        if figure and not (self.figure and figure.geometry is self.figure.geometry):
            self.resize(figure.geometry.size)
            self.update()
        self.figure, self.shown = figure, shown
        self._refresh()

    def tip_at(self, at: QPointF) -> str:
        if self.figure and (card := self.figure.card_at(at)):
            return _card_tip(card)
        return _link_tip(card) if self.figure and (card := self.figure.link_at(at)) else ""

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() is QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), self.tip_at(QPointF(event.pos())), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), QColor(theme.active.panel))
            if self.figure:
                self.figure.paint(painter, self.shown, self.marked, self._pointed, event.region())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = event.position()
        card = self.figure and (self.figure.card_at(at) or self.figure.link_at(at))
        if card and card.name != self.shown:
            self._workspace.show_stage(card.name)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        card = self.figure.card_at(event.position()) if self.figure else None
        self._pointed = card.name if card else None
        self._refresh()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointed = None
        self._refresh()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if not (self.figure and self.shown):
            return
        if event.reason() is QContextMenuEvent.Reason.Keyboard:
            corner = self.figure.rect_of(self.shown).bottomLeft().toPoint()
            self.menu_wanted.emit(self.mapToGlobal(corner))
        elif card := self.figure.card_at(QPointF(event.pos())):
            self._workspace.show_stage(card.name)
            self.menu_wanted.emit(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.figure and self.shown and (step := ARROWS.get(Qt.Key(event.key()))):
            self._workspace.show_stage(self.figure.picture.neighbour(self.shown, *step))
        else:
            event.ignore()

    def _refresh(self) -> None:
        if (figure := self.figure) is None:
            return
        if (journey := self._workspace.selection.journey) is not self._journey:
            self._journey, self.marked = journey, {n: marks_of(stop) for n, stop in journey.items()}
        before, self._looks = self._looks, {}
        for name, card in figure.cards.items():
            self._looks[name] = (
                card,
                name == self.shown,
                name == self._pointed,
                self.marked.get(name),
            )
            if self._looks[name] != before.get(name):
                self.update(figure.area_of(name))


def _small_button(text: str, tip: str) -> QToolButton:
    button = QToolButton()
    button.setObjectName("flat")
    button.setText(text)
    button.setToolTip(tip)
    button.setFixedSize(_BUTTON, _BUTTON)
    return button


def _card_tip(card: Card) -> str:
    answer = card.answer
    verdict = coloured(TONE_SIGNS[answer.tone] + answer.verdict, theme.active.tones[answer.tone])
    lines = [f"<b>{escape(card.name)}</b>: {escape(answer.title)}", escape(card.work), verdict]
    lines += ["↻ It runs in a loop."] * card.in_loop
    lines += ["It has been edited since it was compiled."] * card.is_what_if
    why = f"<p>{coloured(answer.explain())}</p>" if answer.explain else ""
    return f'<p style="white-space:pre">{"<br>".join(filter(None, lines))}</p>{why}'


def _link_tip(card: Card) -> str:
    sources = " and ".join(wire.source for wire in card.wires)
    lines = [f"<b>{escape(sources)} → {escape(card.name)}</b>"]
    if card.buffer:
        lines.append(f"Through {escape(' of LDS, '.join(card.buffer))}")
    findings = "".join(map(_finding_tip, card.link_findings))
    return f'<p style="white-space:pre">{"<br>".join(lines)}</p>{findings}'


def _finding_tip(finding: Finding) -> str:
    message = coloured(f"{finding.message}.", theme.active.severities[finding.severity])
    return f"<p>{message} {escape(finding.fix or '')}</p>"
