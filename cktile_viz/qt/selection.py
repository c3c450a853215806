"""What the user is pointing at, shared by every view."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QObject, Signal

from cktile_engine.tile.digits import Mask

Element = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Marks:
    """Elements that stand out from the rest."""

    elements: Mask
    caption: str
    are_mismatches: bool = False


class Selection(QObject):
    moved = Signal()
    marked = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.hovered: Element | None = None
        self.pinned: Element | None = None
        self.marks: Marks | None = None

    def hover(self, element: Element | None) -> None:
        if element != self.hovered:
            self.hovered = element
            self.moved.emit()

    def pin(self, element: Element | None) -> None:
        self.pinned = element
        self.moved.emit()

    def mark(self, marks: Marks | None) -> None:
        if marks is not self.marks:
            self.marks = marks
            self.marked.emit()

    def clear(self) -> None:
        self.pin(None)
        self.mark(None)

    def follow_new_layout(self, lengths: tuple[int, ...]) -> None:
        """Marks belong to the old layout; a pin stays if its element is still there."""

        def kept(element: Element | None) -> Element | None:
            fits = element and len(element) == len(lengths) and np.less(element, lengths).all()
            return element if fits else None

        self.hovered, self.pinned, self.marks = kept(self.hovered), kept(self.pinned), None
