"""The widget that shows a transposing read's exchange, one group of 16 lanes at a time."""

from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QSlider, QWidget

from cktile_engine.findings import InputError
from cktile_engine.path.stage import StageRole
from cktile_engine.wording import sentence
from cktile_viz.picks import ElementPick, Pick
from cktile_viz.pictures.exchange_view import ExchangePicture, Move
from cktile_viz.qt.exchange.figure import ExchangeFigure, render_exchange
from cktile_viz.qt.heatmap.view import Sight
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets import theme

_SLIDER_WIDTH = 150


class ExchangeCanvas(QWidget):
    looked = Signal()  # never: it does not zoom

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._selection = workspace, workspace.selection
        self.picture: ExchangePicture | None = None
        self.refusal = ""
        self._is_seen = False
        self.slider = QSlider(Qt.Orientation.Horizontal, self)
        self.slider.setToolTip("Which 16 lanes of which instruction to show")
        self.slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.slider.valueChanged.connect(self._repaint)
        self._selection.moved.connect(self._repaint)
        self._selection.pin_moved.connect(self._reveal_pin)

    @property
    def figure(self) -> ExchangeFigure | None:
        picture = self.picture
        return ExchangeFigure(picture, self.slider.value(), self.size()) if picture else None

    def set_seen(self, is_seen: bool) -> None:
        """A hidden canvas skips all of its work."""
        was_seen, self._is_seen = self._is_seen, is_seen
        if is_seen and not was_seen:
            self.draw(self._workspace.snapshot)
            self._reveal_pin()

    def draw(self, snapshot: Snapshot) -> None:
        if not self._is_seen:
            return
        old, path, self.refusal, self.picture = self.picture, snapshot.path, "", None
        stage = path and path[snapshot.whole_document.spec().name]
        try:
            if path and stage and stage.role is StageRole.TRANSPOSING_READ:
                self.picture = new = ExchangePicture(path, stage)
                self.slider.setRange(0, new.num_steps - 1)
                if old is None or (old.stage.name, old.first_step) != (stage.name, new.first_step):
                    self.slider.setValue(new.first_step)
        except InputError as refusal:
            self.refusal = sentence(str(refusal))
        self.slider.setVisible(self.picture is not None)
        self.update()

    def zoom(self, factor: float, at: QPointF | None = None) -> None:
        pass

    def fit(self) -> None:
        pass

    def sight(self) -> Sight | None:
        return None

    def follow(self, sight: Sight) -> None:
        pass

    def explain(self, pick: Pick) -> list[tuple[str, str]]:
        if (move := self._move_of(pick)) is None or self.picture is None:
            return []
        group = self.picture.group(self.slider.value())
        register = group.issue * self.picture.read.run + move.slot
        return [("Goes to", f"lane {group.first_lane + move.to_lane}, register {register}")]

    def export(self, *, as_svg: bool) -> bytes | None:
        chosen, step = self._move_of(self._selection.pinned), self.slider.value()
        return render_exchange(self.picture, step, chosen, as_svg=as_svg) if self.picture else None

    def pick_at(self, at: QPointF) -> ElementPick | None:
        figure = self.figure
        if not (figure and (move := figure.move_at(at))):
            return None
        picture, step = figure.picture, figure.step
        steps = picture.steps_with(move.element, picture.group(step).window)
        return ElementPick(move.element, steps.index(step))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if figure := self.figure:
                figure.paint(painter, self._move_of(self._selection.shown))
                return
            painter.setPen(QColor(theme.active.muted))
            centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.rect(), centred, self.refusal)

    def resizeEvent(self, event: QResizeEvent) -> None:
        width = min(_SLIDER_WIDTH, self.width() // 5)
        self.slider.setGeometry(self.width() - width - 12, 2, width, 20)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.slider.wheelEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.slider.keyPressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._selection.hover(self.pick_at(event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton and self.picture:
            window = self.picture.group(self.slider.value()).window
            self._selection.pin(self.pick_at(event.position()), window)

    def leaveEvent(self, event: QEvent) -> None:
        self._selection.hover(None)

    def _repaint(self) -> None:
        self.update()

    def _move_of(self, pick: Pick | None) -> Move | None:
        if not (isinstance(pick, ElementPick) and (figure := self.figure)):
            return None
        return next((each for each in figure.moves if each.element == pick.element), None)

    def _reveal_pin(self) -> None:
        pick = self._selection.pinned
        if not (self._is_seen and self.picture and isinstance(pick, ElementPick)):
            return
        if steps := self.picture.steps_with(pick.element, self._selection.window or 0):
            self.slider.setValue(steps[pick.replica % len(steps)])
