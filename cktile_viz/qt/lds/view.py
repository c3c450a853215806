"""The LDS view in the window: stepping, scrolling, and its part in the shared selection."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRect, QSignalBlocker, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QScrollBar, QWidget

from cktile_engine.access.accesses import Accesses
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Mask
from cktile_engine.wording import sentence
from cktile_viz.picks import ElementPick, Pick, SlotPick
from cktile_viz.pictures.lds_view import LdsPicture, Use, names_a_lane
from cktile_viz.pictures.stage_views import misread_write
from cktile_viz.pictures.viewport import Viewport
from cktile_viz.qt.heatmap.view import ARROWS, Sight, wheel_zoom
from cktile_viz.qt.lds.figure import RIGHT_MARGIN, LdsFigure, Pointers, fit, render_phase
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme
from cktile_viz.qt.widgets.messages import hint_for

_MAGNIFICATIONS = 0.1, 8
_PIXELS_PER_WHEEL_UNIT = 0.7
_BAR_WIDTH = 12
_PAGE_KEYS = {Qt.Key.Key_PageUp: -1, Qt.Key.Key_PageDown: 1}


class LdsCanvas(QWidget):
    looked = Signal()  # never: it has no cells in common with the other views, so it zooms alone
    stepped = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._selection = workspace, workspace.selection
        self.figure: LdsFigure | None = None
        self.refusal = ""
        self._drawn: Snapshot | None = None
        self._is_seen = False
        self._step, self._magnification = 0, 1.0
        self._pointed: int | None = None  # the address under this view's own pointer
        self._press: QPointF | None = None
        self._has_dragged = False
        self._backdrop: tuple[tuple[object, ...], QPixmap] = (), QPixmap()
        self.bar = QScrollBar(self)
        self.bar.hide()
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.bar.valueChanged.connect(self._scroll_to)
        self._selection.moved.connect(self.update)
        self._selection.marked.connect(self.update)
        self._selection.pin_moved.connect(self._follow_pin)

    def set_seen(self, is_seen: bool) -> None:
        """A hidden canvas skips all of its work."""
        was_seen, self._is_seen = self._is_seen, is_seen
        if is_seen and not was_seen:
            self._follow_pin()

    def draw(self, snapshot: Snapshot) -> None:
        self._current()
        self.update()

    def position(self) -> tuple[int, int]:
        """The step on show, and how many there are."""
        figure = self._current()
        return (self._step, figure.picture.num_steps) if figure else (0, 0)

    def show_step(self, step: int) -> None:
        if figure := self._current():
            self._go(figure, step)
            self._selection.moved.emit()  # what the inspector says of a lane is about this step

    def zoom(self, factor: float, at: QPointF | None = None) -> None:
        if figure := self._current():
            self._magnification = float(np.clip(self._magnification * factor, *_MAGNIFICATIONS))
            old, new = figure.viewport, self._fitted(figure.picture)
            if at is None:  # then the lanes stay in sight
                rects = (figure.rect_of(piece.address, 1) for piece in figure.pieces)
                at = next(
                    (rect.topLeft() for rect in rects if rect), QPointF(old.x.start, old.y.start)
                )
            x = new.x.scrolled_to(old.x.cell(at.x()) - (at.x() - new.x.start) / new.x.size)
            y = new.y.scrolled_to(old.y.cell(at.y()) - (at.y() - new.y.start) / new.y.size)
            zoomed = replace(figure, viewport=Viewport(x, y))
            self._show(zoomed.with_every_lane() if figure.is_folded else zoomed)

    def fit(self) -> None:
        self._magnification = 1
        self._refit()

    def sight(self) -> Sight | None:
        return None

    def follow(self, sight: Sight) -> None:
        pass

    def export(self, *, as_svg: bool) -> bytes | None:
        if (figure := self._current()) is None:
            return None
        pinned = self._pointers(figure, None)
        return render_phase(figure.picture, figure.phase, pinned, as_svg=as_svg)

    def explain(self, pick: Pick) -> list[tuple[str, str]]:
        if (figure := self._current()) is None:
            return []
        return figure.picture.explain(pick, self._layout, self._step, self._window(figure, pick))

    def pick_at(self, at: QPointF) -> ElementPick | None:
        found = self._find(self.figure.address_at(at) if self.figure else None)
        return found[0] if found else None

    def pointers(self) -> Pointers:
        figure = self._current()
        return self._pointers(figure, self._selection.hovered) if figure else Pointers()

    def paintEvent(self, event: QPaintEvent) -> None:
        snapshot = self._workspace.snapshot
        with QPainter(self) as painter:
            if figure := self.figure:
                painter.drawPixmap(0, 0, self._painted_buffer(figure))
                figure.paint_phase(painter, self.pointers())
            else:
                painter.setPen(QColor(theme.active.muted))
                centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                room = self.rect().adjusted(RIGHT_MARGIN, 0, -RIGHT_MARGIN, 0)
                painter.drawText(room, centred, self.refusal or hint_for(snapshot))
            if snapshot.is_stale:
                painter.fillRect(self.rect(), theme.veil())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._refit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom(wheel_zoom(event), event.position())
        else:
            self._pan(QPointF(event.angleDelta()) * _PIXELS_PER_WHEEL_UNIT)
        self._point_at(event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() is not Qt.MouseButton.RightButton:
            self._press, self._has_dragged = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position()
        if self._press is None:
            self._point_at(at)
        elif (
            self._has_dragged
            or (at - self._press).manhattanLength() >= QApplication.startDragDistance()
        ):
            self._pan(at - self._press)
            self._press, self._has_dragged = at, True

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click, self._press = self._press is not None and not self._has_dragged, None
        if is_click and event.button() is Qt.MouseButton.LeftButton and (figure := self.figure):
            if (band := figure.band_at(event.position())) and band.is_fold:
                self._scroll_to(
                    band.rows.start - (band.top - figure.viewport.y.start) / figure.viewport.y.size
                )
            else:
                self._pin(figure.address_at(event.position()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Uses what the first click selected, since that click may have scrolled the rows."""
        if isinstance(pinned := self._selection.pinned, ElementPick):
            owner = pinned.owner(self._layout)
            self._selection.hover(None)
            self._selection.pin(owner and SlotPick(owner.wave, owner.lane))

    def leaveEvent(self, event: QEvent) -> None:
        self._pointed = None
        self._selection.hover(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, figure = Qt.Key(event.key()), self._current()
        if figure and key in _PAGE_KEYS:
            self.show_step((self._step + _PAGE_KEYS[key]) % figure.picture.num_steps)
        elif figure and key in ARROWS:
            self._move_pin(figure, *ARROWS[key])
        else:
            event.ignore()

    @property
    def _layout(self) -> Layout:
        layout = self._workspace.snapshot.layout
        assert layout is not None
        return layout

    def _current(self) -> LdsFigure | None:
        """The figure for the present snapshot. It is rebuilt only if that has changed."""
        snapshot = self._workspace.snapshot
        if not self._is_seen:
            return None
        if snapshot is not self._drawn:
            self._drawn, self.refusal = snapshot, ""
            old, self.figure = self.figure, None  # or after a fault it would pass for the new one
            try:
                if accesses := snapshot.lds_accesses:
                    self._open(accesses, old)
            except InputError as refusal:
                self.refusal = sentence(str(refusal))
            if self.figure is None:
                self.bar.hide()
                self.stepped.emit()
        return self.figure

    def _open(self, accesses: Accesses, old: LdsFigure | None) -> None:
        """Starts at the worst phase or at the selection, unless an edit has changed no address."""
        snapshot = self._workspace.snapshot
        written = misread_write(snapshot.path, snapshot.stage)
        drawn = old and (old.picture.accesses, old.picture.contents.accesses)
        is_same = drawn and drawn[0] is accesses and drawn[1] is (written or accesses)
        picture = old.picture if old and is_same else LdsPicture(accesses, written)
        if old and picture.is_like(old.picture):
            self._show(replace(old, picture=picture))
            return
        self._step = picture.worst_step
        self._go(LdsFigure(picture, picture.phase(self._step), self._fitted(picture)), self._step)
        self._follow_pin()

    def _go(self, figure: LdsFigure, step: int) -> None:
        self._step = step
        self._show(replace(figure, phase=figure.picture.phase(step)).with_every_lane())
        self.stepped.emit()

    def _show(self, figure: LdsFigure) -> None:
        self.figure, y = figure, figure.viewport.y
        with QSignalBlocker(self.bar):
            self.bar.setRange(0, int(np.ceil(y.cells - y.room / y.size - 1e-6)))
            self.bar.setPageStep(int(y.room / y.size))
            self.bar.setValue(round(y.scroll))
        left = self.width() - (RIGHT_MARGIN + _BAR_WIDTH) // 2
        self.bar.setGeometry(QRect(left, int(y.start), _BAR_WIDTH, int(y.room)))
        self.bar.setVisible(self.bar.maximum() > 0)
        self.update()

    def _fitted(self, picture: LdsPicture) -> Viewport:
        return fit(picture, self.width(), self.height(), self._magnification)

    def _refit(self) -> None:
        if figure := self.figure:
            old, new = figure.viewport, self._fitted(figure.picture)
            viewport = Viewport(new.x.scrolled_to(old.x.scroll), new.y.scrolled_to(old.y.scroll))
            self._show(replace(figure, viewport=viewport).with_every_lane())

    def _pan(self, by: QPointF) -> None:
        """Going up or down opens the folds."""
        if figure := self.figure:
            is_folded = figure.is_folded and abs(by.y()) <= abs(by.x())
            viewport = figure.viewport.panned(by.x(), by.y())
            self._show(replace(figure, viewport=viewport, is_folded=is_folded))

    def _scroll_to(self, row: float) -> None:
        if figure := self.figure:
            viewport = Viewport(figure.viewport.x, figure.viewport.y.scrolled_to(row))
            self._show(replace(figure, viewport=viewport, is_folded=False))

    def _find(self, address: int | None) -> tuple[ElementPick, int] | None:
        figure = self.figure
        return (
            figure.picture.pick_at(address, figure.phase)
            if figure and address is not None
            else None
        )

    def _window(self, figure: LdsFigure, pick: Pick | None) -> int:
        """The window in which to show an element: the one pointed at, or else the phase's."""
        pointed = self._find(self._pointed) if pick is self._selection.hovered else None
        return pointed[1] if pointed else figure.picture.window_of(figure.phase)

    def _use(self, figure: LdsFigure, pick: Pick | None) -> Use | None:
        return figure.picture.use_of(pick, self._layout, self._step, self._window(figure, pick))

    def _pointers(self, figure: LdsFigure, hovered: Pick | None) -> Pointers:
        picks = self._selection.pinned, hovered
        addresses = (figure.picture.address_of(each, self._window(figure, each)) for each in picks)
        uses = (self._use(figure, each) for each in reversed(picks) if names_a_lane(each))
        lane = next((use.lane for use in uses if use and use.step == self._step), None)
        return Pointers(next(addresses), next(addresses), lane)

    def _lit(self, picture: LdsPicture, pick: Pick | None) -> Mask | None:
        elements, marks = picture.elements_of(pick, self._layout), self._selection.marks
        if elements is None and marks:
            elements = marks.elements
        return None if elements is None else picture.in_buffer(elements)

    def _painted_buffer(self, figure: LdsFigure) -> QPixmap:
        """Kept, so that moving the pointer does not paint a thousand labels again."""
        selection, ratio = self._selection, self.devicePixelRatioF()
        wide = (
            each
            for each in (selection.hovered, selection.pinned)
            if not isinstance(each, ElementPick)
        )
        pick = next(filter(None, wide), None)
        wanted = figure, pick, selection.marks, theme.active, ratio
        if wanted != self._backdrop[0]:
            pixmap = QPixmap(self.size() * ratio)
            pixmap.setDevicePixelRatio(ratio)
            pixmap.fill(QColor(theme.active.panel))
            with QPainter(pixmap) as painter:
                figure.paint_buffer(painter, self._lit(figure.picture, pick))
            self._backdrop = wanted, pixmap
        return self._backdrop[1]

    def _point_at(self, at: QPointF) -> None:
        pointed = self.figure.address_at(at) if self.figure else None
        if pointed != self._pointed:
            self._selection.hover(None)  # the same element of another window is news too
            self._pointed = pointed
        self._selection.hover(self.pick_at(at))

    def _pin(self, address: int | None) -> None:
        figure, found = self.figure, self._find(address)
        if figure and found:
            pick, window = found
            if use := figure.picture.use_of(pick, self._layout, self._step, window):
                self._go(figure, use.step)
        self._pointed = None
        self._selection.hover(None)
        self._selection.pin(*found or (None,))

    def _move_pin(self, figure: LdsFigure, down: int, across: int) -> None:
        """Moves the selection to the next cell in that direction that has an element."""
        picture, here = figure.picture, self._pointers(figure, None)
        if here.pinned is None:
            lanes = figure.phase.addresses
            self._pin(
                lanes[here.lane] if here.lane is not None else next(iter(lanes.values()), None)
            )
            return
        step = down * picture.row_bytes + across * max(picture.grain, self._layout.dtype.size)
        end = picture.start + picture.held.size if step > 0 else picture.start - 1
        if (
            address := next(filter(self._find, range(here.pinned + step, end, step)), None)
        ) is not None:
            self._pin(address)

    def _follow_pin(self) -> None:
        if (figure := self._current()) is None:
            return
        window = self._selection.window
        if window is None or window >= len(figure.picture.accesses.transfer.origins):
            window = figure.picture.window_of(figure.phase)
        if use := figure.picture.use_of(self._selection.pinned, self._layout, self._step, window):
            self._go(figure, use.step)
