"""Stepping through the accesses, by hand or on a timer. Each step is a pin, so all views follow.

While the LDS view is on show, the steps are its phases instead.
"""

from PySide6.QtCore import QSignalBlocker, QSize, Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QSlider, QToolButton, QWidget

from cktile_viz.picks import SlotPick, thread_of
from cktile_viz.pictures.stage_views import makes_accesses
from cktile_viz.qt.lds.view import LdsCanvas
from cktile_viz.qt.state.snapshot import News, Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.controls import NO_MARGINS, drop_down, pack, plain_label

_ALL, _WAVE, _LANE = range(3)
_STEP_MILLISECONDS = 40, 700  # a round takes about four seconds, within these
_ROUND_MILLISECONDS = 4000
_PHASE_MILLISECONDS = 500  # each has to be read
_LEAST_SLIDER_WIDTH, _ROOM_FOR_THE_POSITION = 90, 440


class Playback(QWidget):
    """The slider's first stop is no access in particular, and the others are the accesses."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._selection = workspace, workspace.selection
        self._wave = self._lane = 0
        self._timer = QTimer(self)
        self._is_stepping = False
        self._lds: LdsCanvas | None = None
        self.play = QToolButton()
        self.play.setToolTip("Play the steps in order (Ctrl+Space)")
        self.play.setFixedWidth(58)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMinimumWidth(_LEAST_SLIDER_WIDTH)
        self.position = plain_label(muted=True)
        self.position.setFixedWidth(self.fontMetrics().horizontalAdvance("access 00 (0–000)"))
        tip = "Whose accesses: the wave and the lane are the last that you selected"
        self.scope = drop_down(["all threads", "wave 0", "wave 0, lane 00"], tip)
        self.scope.setMinimumWidth(_LEAST_SLIDER_WIDTH)
        controls = self.play, self.slider, self.position, self.scope
        pack(QHBoxLayout(self), *controls, margins=NO_MARGINS)
        self._timer.timeout.connect(self.step)
        self.play.clicked.connect(self.toggle)
        self.slider.valueChanged.connect(self._slide)
        self.scope.activated.connect(self._pin)
        self._selection.pin_moved.connect(self._follow_pin)

    @property
    def is_playing(self) -> bool:
        return self._timer.isActive()

    def draw(self, snapshot: Snapshot) -> None:
        if News.TAB in snapshot.news:
            self._timer.stop()
        self.redraw()

    def drive(self, lds: LdsCanvas | None) -> None:
        if lds is not self._lds:
            self._lds = lds
            self._timer.stop()
            self.redraw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.redraw()

    def minimumSizeHint(self) -> QSize:
        """Without the position, which a narrow bar leaves out."""
        return QSize(3 * _LEAST_SLIDER_WIDTH, super().minimumSizeHint().height())

    def redraw(self) -> None:
        self.position.setVisible(self._lds is None and self.width() >= _ROOM_FOR_THE_POSITION)
        self.scope.setVisible(self._lds is None)
        if self._lds is None:
            self.slider.setToolTip("One access at a time; the earlier ones stay half lit")
            self._show_pin()
            return
        step, total = self._lds.position()
        self.slider.setToolTip("One phase at a time, through every instruction of every wave")
        self.setEnabled(total > 0)
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, max(total - 1, 0))
            self.slider.setValue(step)
        self._show_state()

    def toggle(self) -> None:
        if self.is_playing:
            self._timer.stop()
        elif self.slider.maximum() >= 0:
            shortest, longest = _STEP_MILLISECONDS
            pace = _ROUND_MILLISECONDS // (self.slider.maximum() + 1)
            self._timer.start(
                _PHASE_MILLISECONDS if self._lds else min(max(pace, shortest), longest)
            )
            self.step()
        self._show_state()

    def step(self, by: int = 1) -> None:
        start = self.slider.value() if by > 0 else max(self.slider.value(), 0)
        self.slider.setValue((start + by) % max(self.slider.maximum() + 1, 1))

    def _slide(self, step: int) -> None:
        if self._lds:
            self._lds.show_step(step)
        else:
            self._pin()

    def _pin(self) -> None:
        scope, access = self.scope.currentIndex(), self.slider.value()
        wave, lane = self._wave if scope >= _WAVE else None, self._lane if scope == _LANE else None
        pick = SlotPick(wave, lane, access=access if access >= 0 else None)
        self._is_stepping = True
        self._selection.pin(None if pick == SlotPick() else pick)
        self._is_stepping = False

    def _follow_pin(self) -> None:
        if self._lds:
            self._timer.stop()
        self.redraw()

    def _show_pin(self) -> None:
        layout, pinned = self._workspace.snapshot.layout, self._selection.pinned
        slots = pinned if isinstance(pinned, SlotPick) else SlotPick()
        is_played = layout is not None and makes_accesses(layout)
        self.setEnabled(is_played)
        if not self._is_stepping:
            thread = thread_of(pinned, layout) if layout else None
            self._wave, self._lane = divmod(thread or 0, layout.encoding.num_lanes if layout else 1)
            if isinstance(pinned, SlotPick) or pinned is None:
                is_wave, is_lane = slots.wave is not None, slots.lane is not None
                self.scope.setCurrentIndex(_LANE if is_lane else _WAVE if is_wave else _ALL)
            if slots.access is None:
                self._timer.stop()
        with QSignalBlocker(self.slider):
            self.slider.setRange(
                -1, layout.traversal.num_access - 1 if layout and is_played else -1
            )
            self.slider.setValue(-1 if slots.access is None else slots.access)
        self._show_state()

    def _show_state(self) -> None:
        access, last = self.slider.value(), self.slider.maximum()
        self.position.setText(f"access {access} (0–{last})" if access >= 0 else "all accesses")
        self.play.setText("Pause" if self.is_playing else "Play")
        self.scope.setItemText(_WAVE, f"wave {self._wave}")
        self.scope.setItemText(_LANE, f"wave {self._wave}, lane {self._lane}")
