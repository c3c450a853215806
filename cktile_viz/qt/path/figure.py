"""The strip's cards and wires, fitted into a room, as the window and the files both paint them."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from math import ceil
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QPainter,
    QPainterPath,
    QPen,
    QPolygonF,
    QRegion,
)

from cktile_engine.findings import Tone
from cktile_engine.path.journey import Stop
from cktile_engine.reports.answers import Answer
from cktile_engine.wording import unless_confirmed
from cktile_viz.pictures.grid import Plane, lay_out
from cktile_viz.pictures.path_view import Card, PathPicture, thumbnail_of
from cktile_viz.qt.heatmap.cells import paint_cells
from cktile_viz.qt.heatmap.export import render
from cktile_viz.qt.heatmap.pointers import boxes_around, outline
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.markup import TONE_SIGNS

HEADING_HEIGHT = 26
MARGIN = 11
_BOTTOM = 8
_PADDING = 6
_LEAST_TEXT, _ROOMY_TEXT, _MOST_TEXT = 64, 112, 200
_WIDTH_STEP = 4
_LEAST_GAP, _MARKED_GAP, _MOST_EXTRA_GAP = 16, 28, 26
_LOOP_MARGIN = 5
_BADGE = 8  # radius
_ARROW = 6
_SMALLEST_MARK = 4
_UNLIMITED = 1 << 20


class _Font(NamedTuple):
    pixels: int
    is_bold: bool = False

    @property
    def qt(self) -> QFont:
        return _qt_font(self)


_TITLE, _VERDICT, _SMALL = _Font(12, True), _Font(11), _Font(10)
_HEADING, _SUMMARY = _Font(11, True), _Font(12)


class _Form(NamedTuple):
    """How much a card says."""

    lines: int  # the title, the work and the verdict; without the work; or just the name
    height: int
    above: int  # the room over it, which has its name if it has several lines
    thumbnail: int  # width

    @property
    def frame(self) -> int:
        """The width of all but the text."""
        return self.thumbnail + 3 * _PADDING


_FORMS = _Form(3, 62, 17, 36), _Form(3, 50, 15, 24), _Form(2, 35, 14, 20), _Form(1, 24, 4, 14)

Marked = Mapping[str, Sequence[QRectF]]  # by stage: parts of its thumbnail, which is 1 × 1


class Geometry(NamedTuple):
    form: _Form
    gaps: tuple[int, ...]  # before each column
    widths: tuple[int, ...]
    size: QSize


class PathFigure:
    """It takes more than its room only when the smallest cards do not fit."""

    def __init__(
        self, picture: PathPicture, width: int, height: int, before: "PathFigure | None" = None
    ) -> None:
        """The cards stay where they were `before`, as long as their words fit."""
        self.picture = picture
        self.frame = (
            width,
            height,
            [(card.name, card.place, card.wires, card.in_loop) for card in picture.cards],
        )
        self.cards = {card.name: card for card in picture.cards}
        is_kept = before and before.frame == self.frame and before._has_room_for(picture)
        self.geometry: Geometry = (
            before.geometry if before and is_kept else _fitted(picture, width, height)
        )
        _, gaps, widths, _ = self.geometry
        self._rights = list(accumulate(map(sum, zip(gaps, widths, strict=True))))

    def rect_of(self, name: str) -> QRectF:
        return self._rect_at(*self.cards[name].place)

    def area_of(self, name: str) -> QRegion:
        """All that is painted for the card: with its name, and the link into it."""
        rect, wires = self.rect_of(name), self.cards[name].wires
        link = self.inlet_rect(name).adjusted(0, -_PADDING, 0, _PADDING)
        for wire in wires:
            source = self.rect_of(wire.source)
            link |= QRectF(source.right(), source.center().y() - 2, 1, 4)
            for place in wire.through:
                link |= self._rect_at(*place)
        above = self.geometry.form.above
        return QRegion(rect.adjusted(-2, -above, 1, 1).toRect()).united(link.toRect())

    def thumbnail_rect(self, name: str) -> QRectF:
        rect, form = self.rect_of(name), self.geometry.form
        inset = min(_PADDING, form.height // 6)
        return QRectF(
            rect.left() + _PADDING, rect.top() + inset, form.thumbnail, form.height - 2 * inset
        )

    def inlet_rect(self, name: str) -> QRectF:
        """Where the link into the stage has its labels and its mark."""
        rect, gap = self.rect_of(name), self.geometry.gaps[self.cards[name].place.column]
        return QRectF(rect.left() - gap, rect.top(), gap, rect.height())

    def card_at(self, at: QPointF) -> Card | None:
        above = self.geometry.form.above - 2
        areas = ((c, self.rect_of(c.name).adjusted(0, -above, 0, 0)) for c in self.picture.cards)
        return next((card for card, area in areas if area.contains(at)), None)

    def link_at(self, at: QPointF) -> Card | None:
        """The card that the link leads into."""
        linked = (card for card in self.picture.cards if card.wires or card.lacks_input)
        return next((card for card in linked if self.inlet_rect(card.name).contains(at)), None)

    def paint(
        self,
        painter: QPainter,
        shown: str | None,
        marked: Marked,
        pointed: str | None = None,
        within: QRegion | None = None,
    ) -> None:
        self._paint_loop(painter)
        for card in self.picture.cards:
            if within is None or within.intersects(self.area_of(card.name)):
                self._paint_link(painter, card)
                self._paint_card(painter, card, card.name == shown, card.name == pointed)
                self._paint_thumbnail(painter, card, marked.get(card.name, ()))

    def _paint_loop(self, painter: QPainter) -> None:
        """One tinted shape behind all the stages that are in a loop."""
        above, shape = self.geometry.form.above, QPainterPath()
        shape.setFillRule(Qt.FillRule.WindingFill)
        for card in (each for each in self.picture.cards if each.in_loop):
            is_joined = any(self.cards[wire.source].in_loop for wire in card.wires)
            left = self.inlet_rect(card.name).width() + _PADDING if is_joined else _LOOP_MARGIN
            area = self.rect_of(card.name).adjusted(-left, -above - 1, _LOOP_MARGIN, _LOOP_MARGIN)
            shape.addRoundedRect(area, 6, 6)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillPath(shape, theme.tint(theme.active.accent, 26))

    def _has_room_for(self, picture: PathPicture) -> bool:
        form, gaps, widths, _ = self.geometry
        return all(
            _text_widths([card], form)[0] <= widths[card.place.column] - form.frame
            and _gap_before([card], form) <= max(gaps[card.place.column], _LEAST_GAP)
            for card in picture.cards
            if card != self.cards[card.name]
        )

    def _rect_at(self, column: int, row: float) -> QRectF:
        form, width = self.geometry.form, self.geometry.widths[column]
        top = round(form.above + row * (form.above + form.height))
        return QRectF(self._rights[column] - width, top, width, form.height)

    def _paint_card(self, painter: QPainter, card: Card, is_shown: bool, is_pointed: bool) -> None:
        colours, form, rect = theme.active, self.geometry.form, self.rect_of(card.name)
        answer, is_wrong = card.answer, card.answer.tone is Tone.WRONG
        edge = colours.bad if is_wrong else colours.faint if is_pointed else colours.border
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(colours.accent), 2) if is_shown else QPen(QColor(edge), 1))
        painter.setBrush(QColor(colours.alarm if is_wrong else colours.card))
        painter.drawRoundedRect(rect if is_shown else rect.adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
        tone = colours.muted if answer.tone is Tone.PLAIN else colours.tones[answer.tone]
        left, room = rect.left() + form.frame - _PADDING, rect.width() - form.frame + 1
        if form.lines == 1:
            lines = [(TONE_SIGNS[answer.tone] + card.name, _VERDICT, colours.tones[answer.tone])]
        else:
            work = [(_shortened(card.work, room), _SMALL, colours.muted)] * (form.lines > 2)
            lines = [(answer.title, _TITLE, colours.text), *work, (_signed(answer), _VERDICT, tone)]
            name = _elided(_caption(card), _SMALL, rect.width() - _PADDING)
            colour = colours.link if is_shown else colours.muted
            colour = colours.tones[Tone.SLOW] if card.is_what_if else colour
            _write(painter, rect.left() + _PADDING, rect.top() - 4, name, _SMALL, colour)
        pitch = (form.height - _PADDING) / len(lines)
        for index, (text, font, colour) in enumerate(lines):
            baseline = rect.center().y() + (index - (len(lines) - 1) / 2) * pitch + 4
            _write(painter, left, baseline, _elided(text, font, room), font, colour)

    def _paint_thumbnail(self, painter: QPainter, card: Card, marked: Sequence[QRectF]) -> None:
        area = self.thumbnail_rect(card.name)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.fillRect(area, QColor(theme.active.window))
        if card.encoding:
            paint_cells(painter, thumbnail_of(card.encoding), area)
        if marked:
            painter.fillRect(area, theme.tint(theme.active.card, 90))
            rects = [_part_of(area, part) for part in marked]
            outline(painter, rects, "white", 1)
            for rect in rects:
                painter.fillRect(rect, theme.tint("white", 200))

    def _paint_link(self, painter: QPainter, card: Card) -> None:
        if not (card.wires or card.lacks_input):
            return
        colours, tone, inlet = theme.active, card.link_tone, self.inlet_rect(card.name)
        colour = QColor(colours.faint if tone is Tone.PLAIN else colours.tones[tone])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        ends = len(card.wires) + card.lacks_input
        for index in range(ends):
            # A enters above B.
            height = inlet.center().y() + (index - (ends - 1) / 2) * inlet.height() / (ends + 1)
            tip = QPointF(inlet.right() - 1, round(height) + 0.5)
            pen = QPen(colour, 1.3)
            pen.setStyle(Qt.PenStyle.DashLine if card.is_unchecked else Qt.PenStyle.SolidLine)
            if index < len(card.wires):
                line = self._wire(card, index, tip - QPointF(_ARROW, 0))
            else:
                line = QPainterPath(QPointF(inlet.left() + _PADDING, tip.y()))
                line.lineTo(tip)
                pen.setStyle(Qt.PenStyle.DotLine)
            painter.strokePath(line, pen)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour)
            barbs = (tip + QPointF(-_ARROW, side * _ARROW / 2) for side in (-1, 1))
            painter.drawPolygon(QPolygonF([tip, *barbs]))
        middle = inlet.center() - QPointF(_ARROW / 2, 0)
        clear = 0 if tone is Tone.PLAIN else _BADGE - 3
        if self.geometry.form.lines > 1:
            for text, down in zip(card.buffer, (-5 - clear, 13 + clear), strict=False):
                left = inlet.center().x() - _width(text, _SMALL) / 2
                _write(painter, left, middle.y() + down, text, _SMALL, colours.muted)
        if tone is not Tone.PLAIN:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.drawEllipse(middle, _BADGE, _BADGE)
            sign = "✕" if tone is Tone.WRONG else "!"
            left = middle.x() - _width(sign, _HEADING) / 2
            _write(painter, left, middle.y() + 4, sign, _HEADING, colours.panel)

    def _wire(self, card: Card, index: int, end: QPointF) -> QPainterPath:
        wire = card.wires[index]
        source = self.rect_of(wire.source)
        line = QPainterPath(QPointF(source.right(), round(source.center().y()) + 0.5))

        def bend_to(point: QPointF) -> None:
            start = line.currentPosition()
            halfway = (start.x() + point.x()) / 2
            line.cubicTo(QPointF(halfway, start.y()), QPointF(halfway, point.y()), point)

        for rect in (self._rect_at(*place) for place in wire.through):
            bend_to(QPointF(rect.left(), rect.center().y()))
            line.lineTo(rect.right(), rect.center().y())
        bend_to(end)
        return line


def marks_of(stop: Stop) -> list[QRectF]:
    """The parts of the stage's thumbnail that a journey passes through."""
    assert stop.stage.layout
    rows, columns = lay_out(stop.stage.layout.encoding, Plane.whole(stop.elements.ndim)).shape
    return [
        QRectF(column / columns, row / rows, across / columns, down / rows)
        for row, column, down, across in boxes_around(np.argwhere(stop.elements.reshape(rows, -1)))
    ]


def paint_heading(
    painter: QPainter, area: QRectF, title: str, summary: Sequence[Answer], about: str = ""
) -> None:
    """The summary is at the right, and loses its last phrases if room is short."""
    colours, baseline = theme.active, area.center().y() + 4
    _write(painter, area.left(), baseline, title, _HEADING, colours.muted)
    room = area.width() - _width(title, _HEADING)
    needs = list(accumulate(_width(_signed(answer), _SUMMARY) + 2 * MARGIN for answer in summary))
    fitting = max(sum(need <= room for need in needs), 1)
    left = area.right() - min(needs[fitting - 1], room) + 2 * MARGIN
    start = area.left() + _width(title, _HEADING) + MARGIN
    _write(
        painter,
        start,
        baseline,
        _elided(about, _SUMMARY, left - start - MARGIN),
        _SUMMARY,
        colours.text,
    )
    for answer in summary[:fitting]:
        colour = colours.muted if answer.tone is Tone.PLAIN else colours.tones[answer.tone]
        text = _elided(_signed(answer), _SUMMARY, area.right() - left + 1)
        _write(painter, left, baseline, text, _SUMMARY, colour)
        left += _width(text, _SUMMARY) + 2 * MARGIN


def render_path(
    picture: PathPicture, shown: str | None = None, marked: Marked | None = None, *, as_svg: bool
) -> bytes:
    """With the largest cards."""
    figure = PathFigure(picture, _UNLIMITED, _UNLIMITED)
    title, size = "DATA PATH", figure.geometry.size
    summary = sum(_width(_signed(answer), _SUMMARY) + 2 * MARGIN for answer in picture.summary)
    width = max(
        size.width(),
        ceil(_width(title, _HEADING) + _width(picture.about, _SUMMARY) + summary) + 2 * MARGIN + 1,
    )

    def paint(painter: QPainter) -> None:
        heading = QRectF(MARGIN, 2, width - 2 * MARGIN, HEADING_HEIGHT)
        paint_heading(painter, heading, title, picture.summary, picture.about)
        painter.translate(0, HEADING_HEIGHT)
        figure.paint(painter, shown, marked or {})

    return render(paint, QSize(width, size.height() + HEADING_HEIGHT), "Data path", as_svg=as_svg)


def _fitted(picture: PathPicture, width: int, height: int) -> Geometry:
    """The largest form that has room for every title and verdict, or else one that cuts them."""
    rows = picture.num_rows
    columns: list[list[Card]] = [[] for _ in range(1 + max(c.place.column for c in picture.cards))]
    for card in picture.cards:
        columns[card.place.column].append(card)
    for form in _FORMS:
        tall = ceil(rows * (form.above + form.height)) + _BOTTOM
        gaps = [_gap_before(cards, form) for cards in columns]
        gaps[0] = gaps[0] if any(card.lacks_input for card in columns[0]) else MARGIN
        needed, wanted = zip(*(_text_widths(cards, form) for cards in columns), strict=True)
        room = width - MARGIN - sum(gaps) - form.frame * len(columns)
        least = sum(wanted) if form is _FORMS[0] else sum(min(n, _LEAST_TEXT + 16) for n in needed)
        if tall <= height and least <= room:
            break
    texts = _grown([min(each, _LEAST_TEXT) for each in needed], needed, room)
    texts = _grown(texts, wanted, room)
    texts = _grown(texts, [max(each, _ROOMY_TEXT) for each in wanted], room)
    extra = int(np.clip((room - sum(texts)) // max(len(columns) - 1, 1), 0, _MOST_EXTRA_GAP))
    gaps[1:] = [gap + extra for gap in gaps[1:]]
    widths = tuple(text + form.frame for text in texts)
    return Geometry(form, tuple(gaps), widths, QSize(sum(gaps) + sum(widths) + MARGIN, tall))


def _gap_before(cards: Sequence[Card], form: _Form) -> int:
    labels = (text for card in cards for text in card.buffer if form.lines > 1)
    is_busy = any(c.link_findings or c.lacks_input or len(c.wires) > 1 for c in cards)
    gap = _MARKED_GAP if is_busy else _LEAST_GAP
    return max([gap, *(_stepped(_width(text, _SMALL)) + _PADDING for text in labels)])


def _text_widths(cards: Sequence[Card], form: _Form) -> tuple[int, int]:
    """What a column's titles and verdicts need, and what all of its text would like."""
    if form.lines == 1:
        needed = max(_width(TONE_SIGNS[c.answer.tone] + c.name, _VERDICT) for c in cards)
        return _stepped(needed), _stepped(needed)
    needed = max(
        max(_width(card.answer.title, _TITLE), _width(_signed(card.answer), _VERDICT))
        for card in cards
    )
    work = max(_width(card.work, _SMALL) for card in cards) if form.lines > 2 else 0
    return _stepped(needed), _stepped(max(needed, work))


def _stepped(width: float) -> int:
    """Rounds a width up, so that the columns seldom move while a number is typed."""
    return min(ceil(width / _WIDTH_STEP) * _WIDTH_STEP, _MOST_TEXT)


def _grown(widths: Sequence[int], towards: Sequence[int], room: int) -> list[int]:
    """Each column gets an equal share of the spare room, and passes on what it does not need."""
    grown, spare = list(widths), max(room - sum(widths), 0)
    by_need = sorted(range(len(grown)), key=lambda column: towards[column] - grown[column])
    for done, column in enumerate(by_need):
        more = min(max(towards[column] - grown[column], 0), spare // (len(grown) - done))
        grown[column] += more
        spare -= more
    return grown


def _part_of(area: QRectF, part: QRectF) -> QRectF:
    """In whole pixels, and large enough to see."""
    is_dot = max(part.width() * area.width(), part.height() * area.height()) < _SMALLEST_MARK
    least = _SMALLEST_MARK if is_dot else 1
    width = max(round(part.width() * area.width()), least)
    height = max(round(part.height() * area.height()), least)
    left = round(area.left() + part.center().x() * area.width() - width / 2)
    top = round(area.top() + part.center().y() * area.height() - height / 2)
    return QRectF(left, top, width, height)


def _caption(card: Card) -> str:
    return "↻ " * card.in_loop + card.name + " (what-if)" * card.is_what_if


def _signed(answer: Answer) -> str:
    """A verdict with its sign. If it is unconfirmed, the tooltip explains the question mark."""
    return TONE_SIGNS[answer.tone] + answer.verdict.replace(unless_confirmed(False), " (?)")


def _shortened(work: str, room: float) -> str:
    """A mnemonic loses its first words, since the last ones say its width."""
    number, times, mnemonic = work.partition(" × ")
    words = mnemonic.split("_")
    shorter = (f"{number}{times}…{'_'.join(words[first:])}" for first in range(1, len(words)))
    return next((text for text in (work, *shorter) if _width(text, _SMALL) <= room), work)


def _write(painter: QPainter, x: float, y: float, text: str, font: _Font, colour: str) -> None:
    painter.setFont(font.qt)
    painter.setPen(QColor(colour))
    painter.drawText(QPointF(round(x), round(y)), text)


@cache
def _qt_font(font: _Font) -> QFont:
    made = QFont(theme.text_font(font.pixels))
    made.setBold(font.is_bold)
    return made


@lru_cache(maxsize=1024)
def _width(text: str, font: _Font) -> float:
    return QFontMetricsF(font.qt).horizontalAdvance(text)


@lru_cache(maxsize=1024)
def _elided(text: str, font: _Font, room: float) -> str:
    return QFontMetricsF(font.qt).elidedText(text, Qt.TextElideMode.ElideRight, room)
