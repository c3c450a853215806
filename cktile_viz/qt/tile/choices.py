"""What to show of a tile that one picture cannot hold: which replica or plane."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHBoxLayout, QSlider, QWidget

from cktile_viz.pictures.grid import Plane
from cktile_viz.qt.state.snapshot import Snapshot
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.widgets.controls import FITTED, drop_down, pack, plain_label

_PLANE_RANK = 2


class _Stepper(QWidget):
    def __init__(self, tip: str) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.label = plain_label(muted=True)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setPageStep(1)
        self.slider.setMaximumWidth(140)
        pack(QHBoxLayout(self), self.label, self.slider, margins=(0, 0, 6, 0))

    def show_value(self, title: str, value: int, total: int) -> None:
        self.label.setText(f"{title} {value} (0–{total - 1})")
        widest = f"{title} {total - 1} (0–{total - 1})"
        self.label.setFixedWidth(self.label.fontMetrics().horizontalAdvance(widest) + 2)
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, total - 1)
            self.slider.setValue(value)


class ViewChoices(QWidget):
    """Hidden while there is nothing to choose."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._selection = workspace, workspace.selection
        self.replica = _Stepper("Every element has several owners: which of them to show")
        tip = "The X dim that runs down, or all the others one after another"
        self.down = drop_down((), tip, FITTED)
        self.across = drop_down((), "The X dim that runs across", FITTED)
        self.held: list[_Stepper] = []
        controls = self.replica, self.down, self.across
        self._row = pack(QHBoxLayout(self), *controls, None, margins=(12, 0, 12, 0))
        for box in (self.down, self.across):
            box.activated.connect(self._choose_axes)
        self.replica.slider.valueChanged.connect(self._selection.show_replica)
        self._selection.turned.connect(self._redraw)

    def _redraw(self) -> None:
        self.draw(self._workspace.snapshot)

    def draw(self, snapshot: Snapshot) -> None:
        layout, plane = snapshot.layout, self._selection.plane
        replicas = layout.distribution.num_replicas if layout else 1
        lengths = layout.encoding.x_lengths if layout else ()
        has_planes = len(lengths) > _PLANE_RANK
        self.setVisible(has_planes or replicas > 1)
        self.replica.setVisible(replicas > 1)
        self.replica.show_value("Replica", self._selection.replica, replicas)
        for box in (self.down, self.across):
            box.setVisible(has_planes)
        if has_planes and self.across.count() != len(lengths):
            for box, way in ((self.down, "down"), (self.across, "across")):
                box.clear()
                box.addItems([f"X{x} {way}" for x in range(len(lengths))])
            self.down.addItem("all others down")
        held = plane.held if has_planes else []
        if has_planes:
            self.down.setCurrentIndex(plane.shown[0] if held else len(lengths))
            self.across.setCurrentIndex(plane.shown[-1])
        while len(self.held) < len(held):
            self.held.append(_Stepper("Where along this X dim the plane lies"))
            self.held[-1].slider.valueChanged.connect(self._slide)
            self._row.insertWidget(self._row.count() - 1, self.held[-1])
        for index, stepper in enumerate(self.held):
            stepper.setVisible(index < len(held))
            for x in held[index : index + 1]:
                stepper.show_value(f"X{x} at", plane.at[x], lengths[x])

    def _choose_axes(self) -> None:
        plane = self._selection.plane
        down, across = self.down.currentIndex(), self.across.currentIndex()
        if down == across == plane.shown[-1]:  # the other takes what this one had
            across = plane.shown[-2]
        elif down == across:
            down = plane.shown[-1]
        others = [x for x in range(len(plane.at)) if x != across]
        rows = [down] if down in others else others
        self._selection.show_plane(Plane((*rows, across), plane.at))
        self._redraw()

    def _slide(self) -> None:
        plane = self._selection.plane
        moved = {x: each.slider.value() for x, each in zip(plane.held, self.held, strict=False)}
        at = tuple(moved.get(x, 0) for x in range(len(plane.at)))
        self._selection.show_plane(Plane(plane.shown, at))
