"""Who holds each element, as the engine predicts and as a kernel was seen to do it."""

import numpy as np

from cktile_engine.tile.digits import Mask
from cktile_engine.tile.distribution import HOLE
from cktile_gpu import Case
from cktile_gpu.reports import Observed
from cktile_viz.picks import Element, SlotPick
from cktile_viz.pictures.grid import Axis
from cktile_viz.pictures.views import OwnerPicture


class PlacementPicture(OwnerPicture):
    """Always drawn on the layout's tile, even when the owners shown are its LDS reader's."""

    def __init__(self, case: Case, seen: Observed | None, *, is_observed: bool) -> None:
        self.holder = case.reader if case.reader and seen and seen.by_reader else case.layout
        super().__init__(case.layout)
        lengths, first = case.layout.encoding.x_lengths, self.holder.distribution.first_slots
        owners = np.full(lengths, HOLE)
        repeated = np.tile(first, np.floor_divide(lengths, first.shape))
        owners[tuple(map(slice, repeated.shape))] = repeated
        self.wrong: Mask = np.zeros(lengths, bool)
        if seen:
            slots, expected, found = (
                np.array(each, int) for each in (seen.slots, seen.expected, seen.found)
            )
            self.wrong.flat[expected[expected >= 0]] = self.wrong.flat[found[found >= 0]] = True
            owners.flat[expected[expected >= 0]] = HOLE if is_observed else slots[expected >= 0]
            if is_observed:
                owners.flat[found[found >= 0]] = slots[found >= 0]
        self._owners, self.slots = owners, self.arrange(owners)
        self._registers = self.holder.encoding.thread_buffer_size

    @property
    def has_holes(self) -> bool:
        return bool((self.slots < 0).any())

    def owner_of(self, element: Element) -> str:
        slot = int(self._owners[element])
        return SlotPick.of(self.holder, slot).title(self.holder) if slot >= 0 else "nobody"

    def _block_along(self, axis: Axis) -> int:
        return super()._block_along(axis) if self.holder is self.layout else 1
