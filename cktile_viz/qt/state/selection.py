"""What the user is pointing at and looking at, shared by every view."""

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.journey import Journey, Spot, journey
from cktile_engine.tile.digits import Mask
from cktile_viz.picks import Digits, ElementPick, Pick, SlotPick
from cktile_viz.pictures.grid import Plane


class Marks(Struct, frozen=True, eq=False):
    """Elements that stand out from the rest."""

    elements: Mask
    caption: str
    are_mismatches: bool = False
    keeps_colours: bool = False
    is_of_journey: bool = False


class Selection(QObject):
    """It always fits its layout. Pointing only highlights; pinning may also scroll.

    In a data path a pinned element stays the `start` of its `journey`, whichever stage is on show.
    """

    moved = Signal()
    pin_moved = Signal()
    marked = Signal()
    turned = Signal()  # to another plane or replica

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._layout: Layout | None = None
        self.pinned: Pick | None = None
        self.hovered: Pick | None = None
        self.marks: Marks | None = None
        self.plane = Plane.whole(0)
        self.replica = 0
        self._path: DataPath | None = None
        self._stage = ""
        self.start: Spot | None = None
        self.journey: Journey = {}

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

    def pin(self, pick: Pick | None, window: int = 0) -> None:
        """`window` is which of the stage's windows or slices an element is meant in."""
        self.pinned = pick = self._fitting(pick)
        if self.marks and self.marks.is_of_journey:
            self.mark(None)
        self._start_from_the_pin(window)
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
            self.pin(replace(self.pinned, replica=replica), self.window or 0)

    @property
    def window(self) -> int | None:
        """The window that holds the selected element, if just one of the stage's windows does."""
        stop = self.journey.get(self._stage)
        return stop.spot.window if stop and stop.spot else None

    def follow(self, path: DataPath | None, stage: str, *, is_new_tab: bool) -> None:
        """Moves the selection to where the traced element is in this stage. Call `fit` first."""
        is_moved, self._path, self._stage = stage != self._stage, path, stage
        if is_moved and not is_new_tab:
            self.hovered, self.marks, slots = None, None, self.pinned
            # Of all picks, only a wave and a lane mean the same in another layout.
            slots = SlotPick(slots.wave, slots.lane) if isinstance(slots, SlotPick) else None
            self.pinned = None if slots == SlotPick() else slots
        if is_new_tab or path is None or self.start is None:
            self._start_from_the_pin(0)
            return
        self._travel()
        stop = self.journey.get(stage)
        if not (isinstance(self.pinned, ElementPick) and self.start.stage == stage):
            self.pinned = ElementPick(stop.spot.element) if stop and stop.spot else None
        if self.marks is None or self.marks.is_of_journey:
            is_spread = stop and self.pinned is None and stop.elements.any()
            marks = Marks(stop.elements, "", is_of_journey=True) if stop else None
            self.marks = marks if is_spread else None

    def _start_from_the_pin(self, window: int) -> None:
        pick = self.pinned if self._path else None
        self.start = (
            Spot(self._stage, pick.element, window) if isinstance(pick, ElementPick) else None
        )
        self._travel()

    def _travel(self) -> None:
        self.journey = {}
        with suppress(InputError):  # an edit may have taken the start away, perhaps for a moment
            self.journey = journey(self._path, self.start) if self._path and self.start else {}

    def _turn(self, plane: Plane, replica: int) -> None:
        held = tuple(index if x in plane.held else 0 for x, index in enumerate(plane.at))
        if (view := (Plane(plane.shown, held), replica)) != (self.plane, self.replica):
            self.plane, self.replica = view
            self.turned.emit()

    def _fitting(self, pick: Pick | None) -> Pick | None:
        return pick if pick and self._layout and not pick.problem(self._layout) else None

    def fit(self, layout: Layout | None, pinned: Pick | None = None) -> None:
        """Fits the selection to a new layout. It emits no signal, since the views redraw anyway."""
        if layout != self._layout:  # an equal layout may have new names, but its marks hold
            self.marks = None
        self._layout = layout
        self.hovered, self.pinned = self._fitting(self.hovered), self._fitting(pinned)
        if layout:
            self.plane = self.plane.fitted(layout.encoding.x_lengths)
            self.replica = self.replica if self.replica < layout.distribution.num_replicas else 0
