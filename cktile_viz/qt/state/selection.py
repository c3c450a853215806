"""What the user is pointing at and looking at, shared by every view."""

from dataclasses import dataclass

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Mask
from cktile_viz.picks import Digits, ElementPick, Pick
from cktile_viz.pictures.grid import Plane


@dataclass(frozen=True, eq=False)
class Marks:
    """Elements that stand out from the rest."""

    elements: Mask
    caption: str
    are_mismatches: bool = False
    keeps_colours: bool = False


class Selection(QObject):
    """It always fits its layout. Pointing only highlights; pinning may also scroll."""

    moved = Signal()
    pin_moved = Signal()
    marked = Signal()
    turned = Signal()  # to another plane, replica or side of LDS

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._layout: Layout | None = None
        self.pinned: Pick | None = None
        self.hovered: Pick | None = None
        self.marks: Marks | None = None
        self.plane = Plane.whole(0)
        self.replica = 0
        self.shows_read = False  # of LDS, rather than the write

    @property
    def shown(self) -> Pick | None:
        return self.hovered or self.pinned

    @property
    def digits(self) -> Digits:
        return self.shown.digits(self._layout) if self.shown and self._layout else {}

    def hover(self, pick: Pick | None) -> None:
        if (pick := self._fitting(pick)) != self.hovered:
            self.hovered = pick
            self.moved.emit()

    def pin(self, pick: Pick | None) -> None:
        self.pinned = pick = self._fitting(pick)
        if isinstance(pick, ElementPick):
            self._turn(replace(self.plane, at=pick.element), pick.replica)
        self.moved.emit()
        self.pin_moved.emit()

    def mark(self, marks: Marks | None) -> None:
        if marks is not self.marks:
            self.marks = marks
            self.marked.emit()

    def clear(self) -> None:
        self.hovered = None
        self.pin(None)
        self.mark(None)

    def show_plane(self, plane: Plane) -> None:
        self._turn(plane, self.replica)

    def show_replica(self, replica: int) -> None:
        self._turn(self.plane, replica)
        if isinstance(self.pinned, ElementPick):
            self.pin(replace(self.pinned, replica=replica))

    def show_read(self, is_wanted: bool) -> None:
        self.shows_read = bool(is_wanted)
        self.turned.emit()

    def _turn(self, plane: Plane, replica: int) -> None:
        held = tuple(index if x in plane.held else 0 for x, index in enumerate(plane.at))
        if (view := (Plane(plane.shown, held), replica)) != (self.plane, self.replica):
            self.plane, self.replica = view
            self.turned.emit()

    def _fitting(self, pick: Pick | None) -> Pick | None:
        return pick if pick and self._layout and not pick.problem(self._layout) else None

    def fit(self, layout: Layout | None, pinned: Pick | None = None) -> None:
        """Tells nobody, since the views are about to draw the layout anyway."""
        if layout != self._layout:  # an equal layout may have new names, but its marks hold
            self.marks = None
        self._layout = layout
        self.hovered, self.pinned = self._fitting(self.hovered), self._fitting(pinned)
        if layout:
            self.plane = self.plane.fitted(layout.encoding.x_lengths)
            self.replica = self.replica if self.replica < layout.distribution.num_replicas else 0
