"""The heatmaps. Each looks its colours and labels up by slot, and computes no mapping itself."""

from enum import StrEnum
from functools import cached_property
from itertools import takewhile
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.encoding import Role
from cktile_engine.wording import point
from cktile_viz.picks import ElementPick, SlotPick
from cktile_viz.pictures import palette
from cktile_viz.pictures.grid import Axis, lay_out_registers
from cktile_viz.pictures.memory_views import BankPicture, LinePicture
from cktile_viz.pictures.palette import Colours
from cktile_viz.pictures.picture import LABEL_STYLES, Legend, Light, Picture, Swatch, TilePicture

_MOST_WAVES_IN_LEGEND = 16
_POSITION_SHADES = 64
_BEFORE_A_COUNT = " ", " ", "\n", ""  # by label style


class View(StrEnum):
    OWNER = "owner"
    ORDER = "order"
    VECTORS = "vectors"
    REGISTERS = "registers"
    LINES = "lines"
    BANKS = "banks"
    # The remaining views are not heatmaps of the tile.
    LDS = "lds"
    MULTIPLY = "multiply"
    EXCHANGE = "exchange"
    TENSOR = "tensor"


class OwnerPicture(TilePicture):
    title = "Owner"
    about = "Which wave and lane holds each element"

    @cached_property
    def holder(self) -> Layout:
        """The layout whose threads are shown."""
        return self.layout

    @cached_property
    def _shades(self) -> Colours:
        lanes = self.holder.encoding.num_lanes
        hues = palette.WAVE_HUES[: self.holder.encoding.num_waves]
        return np.stack([palette.shades(hue, lanes) for hue in hues])

    def _block_along(self, axis: Axis) -> int:
        shared = takewhile(lambda dim: dim.role is Role.REGISTER, reversed(axis.dims))
        return prod(dim.length for dim in shared)

    def _colour(self, slots: Ints) -> Colours:
        return self._shades.take(slots // self._registers, mode="wrap")

    def label(self, slot: int, style: int) -> str:
        encoding, replicas = self.holder.encoding, self.holder.distribution.num_replicas
        wave, lane = divmod(slot // self._registers, encoding.num_lanes)
        is_counted = replicas > 1 and style < LABEL_STYLES - 1
        times = f"{_BEFORE_A_COUNT[style]}×{replicas}" if is_counted else ""
        owner = (f"W{wave} " if encoding.num_waves > 1 else "") + f"L{lane}" if style == 0 else lane
        return f"{owner}{times}"

    def _legend(self) -> Legend:
        encoding, firsts = self.holder.encoding, self.slots[:: self.block[0], :: self.block[1]]
        per_wave = encoding.num_lanes * self._registers
        shown = np.bincount(firsts[firsts >= 0] // per_wave).nonzero()[0]
        swatches = [
            Swatch(f"wave {wave}", self._shades[wave % len(self._shades)], SlotPick(wave))
            for wave in shown[:_MOST_WAVES_IN_LEGEND].tolist()
        ]
        remarks = [f"lane 0 → {encoding.num_lanes - 1}, light to dark"]
        if (replicas := self.holder.distribution.num_replicas) > 1:
            remarks.append(f"×{replicas} owners each, shown as replica {self.replica} has it")
        return swatches, remarks


class OrderPicture(TilePicture):
    title = "Order"
    about = "Which of its thread's accesses moves each element"

    @cached_property
    def _scale(self) -> Colours:
        return palette.ordered(self.layout.traversal.num_access)

    def _colour(self, slots: Ints) -> Colours:
        return self._scale[self.layout.traversal.access_of_register][slots % self._registers]

    def label(self, slot: int, style: int) -> str:
        return str(self.layout.traversal.access_of_register[slot % self._registers])

    @cached_property
    def telling_slots(self) -> list[int]:
        return [self._registers - 1, int(self.layout.traversal.registers[-1, 0])]

    def _legend(self) -> Legend:
        traversal = self.layout.traversal
        text = "access 0" + (f" → {traversal.num_access - 1}" if traversal.num_access > 1 else "")
        remarks = [f"{traversal.order} order", "arrows: one thread's path"]
        return [Swatch(text, self._scale)], remarks


class VectorPicture(TilePicture):
    title = "Vectors"
    about = "Which elements are moved together"

    @cached_property
    def _shades(self) -> Colours:
        width = self.layout.traversal.scalar_per_vector
        # Only the middle of the range, so that a vector reads as one thing.
        return np.stack(
            [palette.shades(hue, 3 * width)[width : 2 * width] for hue in palette.VECTOR_HUES]
        )

    def _colour(self, slots: Ints) -> Colours:
        rows, columns = (np.arange(n) // b for n, b in zip(slots.shape, self.block, strict=True))
        places = self.layout.traversal.place_in_vector[slots % self._registers]
        return np.asarray(self._shades[np.add.outer(rows, columns) % 2, places])

    def label(self, slot: int, style: int) -> str:
        registers = self.layout.traversal.registers
        first = slot % self._registers
        if registers.shape[1] == 1 or self.block == (1, 1) or style == LABEL_STYLES - 1:
            return f"r{first}"
        step = int(registers[0, 1] - registers[0, 0])
        last = first + step * (registers.shape[1] - 1)
        return f"r{first}–{last}" if step == 1 else f"r{first},{first + step}…{last}"

    def cell_labels(self, slot: int, style: int) -> tuple[str, ...]:
        register, dtype = slot % self._registers, self.layout.dtype
        place = int(self.layout.traversal.place_in_vector[register])
        if dtype.packed_size == 1:
            return f"[{place}]", f"r{register}"
        byte, bit = divmod(dtype.bit_of(place), 8)
        within = f" {'hi' if bit else 'lo'}" if dtype.bits == 4 else f".{bit}"
        return f"{byte}{within}", f"r{register}"

    def _legend(self) -> Legend:
        width = self.layout.traversal.scalar_per_vector
        dtype = self.layout.dtype
        remarks = [f"{width} × {dtype.name} = {width * dtype.bits / 8:g} B"]
        remarks.append("labels are the registers that it fills")
        if dtype.packed_size > 1:
            part = "nibble" if dtype.bits == 4 else "first bit"
            remarks.append(f"zoom in for each element's byte and {part}")
        swatches = [Swatch("one vector" if width > 1 else "one scalar", self._shades[0])]
        swatches.append(Swatch("the next", self._shades[1]))
        return swatches, remarks


class RegisterPicture(Picture):
    """The inverse view: a cell is a register, and its colour says where its element lies."""

    title = "Registers"
    about = "Which element each register of each thread holds"
    least_label_height = 10  # commas hang below the line

    def _lay_out(self) -> None:
        layout = self.layout
        self.grid = lay_out_registers(layout.encoding)
        self._places = layout.distribution.elements
        self.slots = np.arange(self._places.size).reshape(self._places.shape)
        scale = palette.ordered if len(layout.encoding.hs) == 1 else palette.two_way
        self._scale = np.atleast_2d(scale(_POSITION_SHADES))

    def pick_at(self, row: int, column: int) -> ElementPick:
        slot, distribution = int(self.slots[row, column]), self.layout.distribution
        element = self._element(slot)
        step = slot - distribution.first_slots[element]
        return ElementPick(element, int(distribution.replica_steps.searchsorted(step)))

    def cells_of(self, pick: ElementPick) -> Ints:
        distribution = self.layout.distribution
        first = distribution.first_slots[pick.element]
        slots = first + np.roll(distribution.replica_steps, -pick.replica)
        return self.cells_holding(slots[: len(slots) * int(first >= 0)])

    def cells_holding(self, slots: Ints) -> Ints:
        return np.stack(np.divmod(slots, self._registers), axis=-1)

    def arrange(self, tile: NDArray[Any]) -> NDArray[Any]:
        return tile.take(self._places)

    def label(self, slot: int, style: int) -> str:
        start = slot - slot % self.block[1]
        first, last = self._element(start), self._element(start + self.block[1] - 1)
        if style == LABEL_STYLES - 1:
            return ",".join(map(str, first))
        spans = (f"{a}–{b}" if a != b else str(a) for a, b in zip(first, last, strict=True))
        return f"({', '.join(spans)})" if style == 0 else ", ".join(spans)

    def cell_labels(self, slot: int, style: int) -> tuple[str, ...]:
        element = self._element(slot)
        return (",".join(map(str, element)) if style else point(element),)

    def _element(self, slot: int) -> tuple[int, ...]:
        place, indices = int(self._places.flat[slot]), []
        for length in reversed(self.layout.encoding.x_lengths):
            place, index = divmod(place, length)
            indices.append(index)
        return tuple(reversed(indices))

    def _light_threads(self, threads: Ints, of_registers: Light) -> Light:
        light = np.zeros(self.grid.shape, np.uint8)
        light[threads] = of_registers
        return light

    def _colour(self, slots: Ints) -> Colours:
        *others, columns = self.layout.encoding.x_lengths
        rows = np.arange(prod(others)) * _POSITION_SHADES // prod(others)
        across = np.arange(columns) * _POSITION_SHADES // columns
        return self._scale[np.ix_(rows, across)].take(self._places)

    def _legend(self) -> Legend:
        *others, columns = self.layout.encoding.x_lengths
        swatches = [Swatch(f"X{len(others)} 0 → {columns - 1}", self._scale[0])]
        if others:
            names = ", ".join(f"X{x}" for x in range(len(others)))
            last = ", ".join(str(length - 1) for length in others)
            swatches.insert(0, Swatch(f"{names} 0 → {last}", self._scale[:, _POSITION_SHADES // 2]))
        return swatches, ["a row is a thread"]


PICTURES: dict[View, type[Picture]] = {
    View.OWNER: OwnerPicture,
    View.ORDER: OrderPicture,
    View.VECTORS: VectorPicture,
    View.REGISTERS: RegisterPicture,
    View.LINES: LinePicture,
    View.BANKS: BankPicture,
}
