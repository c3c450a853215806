"""The heatmaps of a layout's cache lines and LDS banks."""

from functools import cached_property

import numpy as np

from cktile_engine.access.accesses import Accesses
from cktile_engine.analysis.banks import IDLE, BankMap, bank_map, verb_of
from cktile_engine.analysis.coalescing import NO_LINE, LineMap, coalescing, line_map
from cktile_engine.reports.phrases import collision_text, collisions_text
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.wording import count, mean_count, point
from cktile_viz.picks import ElementPick, Pick, SlotPick
from cktile_viz.pictures import palette
from cktile_viz.pictures.grid import Axis
from cktile_viz.pictures.palette import Colours
from cktile_viz.pictures.picture import LABEL_STYLES, Legend, Swatch, TilePicture

_LINE_COLOURS = 8


class LinePicture(TilePicture):
    title = "Lines"
    about = "Which cache line of its wave's instruction each element comes from"

    @cached_property
    def _map(self) -> LineMap:
        return line_map(self.layout)

    @cached_property
    def telling_slots(self) -> list[int]:
        return [int(self._map.line_of.argmax())]

    def label(self, slot: int, style: int) -> str:
        line = self._map.line_of.flat[slot]
        return "" if line == NO_LINE else f"{'line ' if style == 0 else ''}{line}"

    def explain(self, pick: Pick) -> list[tuple[str, str]]:
        slots = pick.owner(self.layout) if isinstance(pick, ElementPick) else pick
        if not isinstance(slots, SlotPick) or slots.access is None:
            return []
        found, layout = self._map, self.layout
        wave = int(slots.threads(layout)[0]) // layout.target.wave_size
        at = wave, slots.access
        touched = f"{count(found.lines[at], 'line')}, {count(found.sectors[at], 'sector')}"
        pieces = f" in {found.pieces} instructions" if found.pieces > 1 else ""
        return [("Cache", f"wave {wave}: {touched}{pieces}, {found.used[at]:.0%} used")]

    def _block_along(self, axis: Axis) -> int:
        return min(super()._block_along(axis), self.layout.loads.elements_per_lane)

    def _colour(self, slots: Ints) -> Colours:
        lines = self._map.line_of.take(slots)
        colours = palette.ordered(_LINE_COLOURS).take(lines, mode="wrap")
        colours[lines == NO_LINE] = palette.GREY
        return colours

    def _legend(self) -> Legend:
        found = coalescing(self.layout)
        swatch = Swatch(f"line 0 → {_LINE_COLOURS - 1}, then again", palette.ordered(_LINE_COLOURS))
        lines = mean_count(found.lines_per_instruction, "line")
        each = f"{lines} of {found.cache.line_bytes} B per load"
        used = f"{found.used:.0%} used{'' if found.confirmed else ', unconfirmed'}"
        return [swatch], [each, used]


class BankPicture(TilePicture):
    """A window that moves over the buffer is shown at the position with the worst conflicts."""

    title = "Banks"
    about = "Each element's LDS bank, and the lanes that collide"
    names_registers = False

    @cached_property
    def _accesses(self) -> Accesses:
        return self.lds or self.layout.lds_writes

    @cached_property
    def _user(self) -> TileDistribution:
        return self._accesses.transfer.distribution

    @cached_property
    def _map(self) -> BankMap:
        return bank_map(self._accesses)

    @cached_property
    def _corner(self) -> tuple[int, ...]:
        """Of the window in the tile, which is either the window's own or the whole buffer's."""
        is_own = self._user.encoding.x_lengths == self.layout.encoding.x_lengths
        return (0,) * len(self._map.origin) if is_own else self._map.origin

    @cached_property
    def _banks(self) -> Ints:
        return self._in_tile(self._map.bank_of, IDLE)

    @cached_property
    def _ways(self) -> Ints:
        return self._in_tile(self._map.ways_of, 1)

    @cached_property
    def _most_ways(self) -> int:
        return int(self._map.ways.max())

    @cached_property
    def telling_slots(self) -> list[int]:
        digits = (self._ways > 1) * 3 + (self._ways > 9) + (self._banks > 9)
        return [int(self.layout.distribution.first_slots.flat[digits.argmax()])]

    def label(self, slot: int, style: int) -> str:
        place = self.layout.distribution.elements.flat[slot]
        bank, ways = self._banks.flat[place], self._ways.flat[place]
        if style == LABEL_STYLES - 1 and self._most_ways > 1:  # the hue still tells the bank
            return "!" * int(ways > 1)
        clash = ("!" if style == LABEL_STYLES - 2 else f" ×{ways}") if ways > 1 else ""
        return "" if bank == IDLE else f"{'bank ' if style == 0 else ''}{bank}{clash}"

    def explain(self, pick: Pick) -> list[tuple[str, str]]:
        banks, title = self._map, f"LDS {verb_of(self._accesses)}"
        is_own = self._user.encoding == self.layout.encoding
        if isinstance(pick, SlotPick) and pick.access is not None and is_own:
            access = int(banks.traversal.access_of_register[pick.registers(self.layout)[0]])
            wave = int(pick.threads(self.layout)[0]) // self.layout.target.wave_size
            return [(title, collisions_text(banks, wave, access) or "no conflict")]
        if not isinstance(pick, ElementPick) or self._banks[pick.element] == IDLE:
            return []
        slot = int(self._user.first_slots[tuple(np.subtract(pick.element, self._corner))])
        thread, register = divmod(slot, self._user.encoding.thread_buffer_size)
        wave, lane = divmod(thread, self.layout.target.wave_size)
        collisions = banks.collisions(wave, int(banks.traversal.access_of_register[register]))
        met = next((collision_text(c) for c in collisions if lane in c.lanes), "no conflict")
        return [(title, f"bank {self._banks[pick.element]}, by wave {wave}, lane {lane}\n{met}")]

    def _in_tile(self, of_slots: Ints, elsewhere: int) -> Ints:
        tile = np.full(self.layout.encoding.x_lengths, elsewhere)
        part = self._user.in_tile(of_slots, elsewhere)
        tile[tuple(map(slice, self._corner, np.add(self._corner, part.shape)))] = part
        return tile

    def _block_along(self, axis: Axis) -> int:
        """One lane's access, if it lies along this axis."""
        traversal, encoding = self._map.traversal, self._user.encoding
        width = min(self._accesses.elements_per_lane, traversal.scalar_per_vector)
        along = encoding.dims[encoding.ys[traversal.vector_dim_y]].x if width > 1 else None
        is_along = axis.dims and axis.dims[-1].x == along and axis.step == 1
        return width if is_along and axis.length % width == 0 else 1

    @cached_property
    def _scale(self) -> Colours:
        """`[bank]`. Only the middle of each hue's range, so that its banks read as one group."""
        each = self._map.rule.banks // len(palette.WAVE_HUES)
        return np.ravel([palette.shades(hue, 3 * each)[each:-each] for hue in palette.WAVE_HUES])

    def _colour(self, slots: Ints) -> Colours:
        colours = self._scale[self._banks]
        if self._most_ways > 1:  # so that the conflicts stand out where no label fits
            colours = np.where(self._ways > 1, colours, palette.faded(colours, palette.GREY))
        colours[self._banks == IDLE] = palette.GREY
        return self.arrange(colours)

    def _legend(self) -> Legend:
        banks = self._map
        swatches = [Swatch(f"bank 0 → {banks.rule.banks - 1}", self._scale)]
        clashing, used = np.count_nonzero(self._ways > 1), np.count_nonzero(self._banks != IDLE)
        share = "all" if clashing == used else f"{clashing} of {used}"
        conflicts = f"{share} elements conflict (× or !), up to {self._most_ways} ways"
        remarks = [conflicts if clashing else "no conflict"]
        if 0 < clashing < used:
            swatches.append(Swatch("no conflict", palette.faded(self._scale, palette.GREY)))
        remarks.append(f"the {verb_of(self._accesses)}, {banks.bytes_per_lane} B per lane")
        if len(self._accesses.transfer.origins) > 1:
            remarks.append(f"where it fares worst, at {point(banks.origin)}")
        if self._user.encoding.x_lengths != self.layout.encoding.x_lengths:
            grey = np.array([palette.GREY], np.uint32)
            swatches.append(Swatch("outside the reader's window", grey))
        remarks += ["phases measured on your card"] * banks.rule.measured
        return swatches, remarks + ([] if banks.rule.confirmed else ["unconfirmed phases"])
