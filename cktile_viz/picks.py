"""What can be selected: an element, some threads and registers, or a dim.

>>> from cktile_engine import Encoding
>>> layout = Layout(Encoding([], [[4, 8], [8, 2]], [[1], [1, 2]], [[0], [1, 0]], [2], [1]))
>>> parse_pick("w1 lane 21", layout)
SlotPick(wave=1, lane=21, register=None, access=None)
>>> list(parse_pick("(10, 11)", layout).digits(layout).values())
[1, 2, 5, 1]
"""

import re

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.encoding import DimId, Role
from cktile_engine.wording import point, shape, whole_numbers

Element = tuple[int, ...]
Digits = dict[DimId, int]
_TERM = re.compile(r"[\s,]*(wave|warp|lane|thread|register|reg|access|[wltra])\s*=?\s*(\d{1,9})")


class ElementPick(Struct, frozen=True):
    element: Element
    replica: int = 0  # which of its owners is meant

    def title(self, layout: Layout) -> str:
        return f"element {point(self.element)}"

    def problem(self, layout: Layout) -> str | None:
        lengths = layout.encoding.x_lengths
        bounds = zip(self.element, lengths, strict=False)
        if len(self.element) != len(lengths) or not all(0 <= i < n for i, n in bounds):
            return f"{point(self.element)} is not in the {shape(lengths)} tile"
        return None

    def owner(self, layout: Layout) -> "SlotPick | None":
        """The thread and register that hold the element, or None if no thread does."""
        distribution = layout.distribution
        first, steps = int(distribution.first_slots[self.element]), distribution.replica_steps
        slot = first + int(steps[self.replica % len(steps)])
        return None if first < 0 else SlotPick.of(layout, slot)

    def digits(self, layout: Layout) -> Digits:
        owner = self.owner(layout)
        return (owner.digits(layout) if owner else {}) | {
            dim.id: self.element[dim.x] // dim.step % dim.length
            for dim in layout.encoding.dims.values()
            if dim.x is not None
        }


class SlotPick(Struct, frozen=True):
    """A selection of waves, lanes, registers or accesses. A field that is None selects all."""

    wave: int | None = None
    lane: int | None = None
    register: int | None = None
    access: int | None = None

    @staticmethod
    def of(layout: Layout, slot: int) -> "SlotPick":
        thread, register = divmod(slot, layout.encoding.thread_buffer_size)
        wave, lane = divmod(thread, layout.encoding.num_lanes)
        return SlotPick(wave, lane, register, int(layout.traversal.access_of_register[register]))

    def title(self, layout: Layout) -> str:
        return ", ".join(f"{what} {n}" for what, n in asdict(self).items() if n is not None)

    def problem(self, layout: Layout) -> str | None:
        encoding = layout.encoding
        totals = encoding.num_waves, encoding.num_lanes, encoding.thread_buffer_size
        limits = zip(asdict(self).items(), (*totals, layout.traversal.num_access), strict=True)
        for (what, number), total in limits:
            if number is not None and number >= total:
                return f"there is no {what} {number}; the last is {total - 1}"
        if not len(self.registers(layout)):
            return f"access {self.access} does not fill register {self.register}"
        return None

    def threads(self, layout: Layout) -> Ints:
        waves, lanes = layout.encoding.num_waves, layout.encoding.num_lanes
        return np.add.outer(_among(self.wave, waves) * lanes, _among(self.lane, lanes)).ravel()

    def registers(self, layout: Layout) -> Ints:
        chosen = _among(self.register, layout.encoding.thread_buffer_size)
        if self.access is None:
            return chosen
        return chosen[np.flatnonzero(layout.traversal.access_of_register[chosen] == self.access)]

    def digits(self, layout: Layout) -> Digits:
        """The dims that have the same value over the whole selection, with those values."""
        encoding, digits = layout.encoding, {}
        numbers = {
            Role.WAVE: _among(self.wave, encoding.num_waves),
            Role.LANE: _among(self.lane, encoding.num_lanes),
            Role.REGISTER: self.registers(layout),
        }
        for index, (_, role, dim) in reversed(list(enumerate(encoding.claims))):
            numbers[role], values = np.divmod(numbers[role], encoding.length_of(dim))
            is_fixed = encoding.length_of(dim) > 1 and (values == values[0]).all()
            if is_fixed and encoding.dims[dim].claim == index:
                digits[dim] = int(values[0])
        return dict(sorted(digits.items()))


class DimPick(Struct, frozen=True):
    dim: DimId
    value: int | None = None

    def title(self, layout: Layout) -> str:
        name = layout.encoding.labels[self.dim]
        return name if self.value is None else f"{name} = {self.value}"

    def problem(self, layout: Layout) -> str | None:
        if (dim := layout.encoding.dims.get(self.dim)) is None:
            return "there is no such dim"
        is_over = self.value is not None and self.value >= dim.length
        return f"{dim.label} runs from 0 to {dim.length - 1}" if is_over else None

    def digits(self, layout: Layout) -> Digits:
        return {} if self.value is None else {self.dim: self.value}


Pick = ElementPick | SlotPick | DimPick


def thread_of(pick: Pick | None, layout: Layout) -> int | None:
    """The one thread that a pick is about, or the first if it names a wave or a lane."""
    slots = pick.owner(layout) if isinstance(pick, ElementPick) else pick
    if not isinstance(slots, SlotPick) or slots.wave is slots.lane is None:
        return None
    return (slots.wave or 0) * layout.encoding.num_lanes + (slots.lane or 0)


def parse_pick(text: str, layout: Layout) -> Pick:
    pick = _parse(text.strip(), layout)
    if problem := pick.problem(layout):
        raise InputError(problem)
    return pick


def _parse(text: str, layout: Layout) -> Pick:
    name, _, value = (part.strip() for part in text.partition("="))
    for dim in layout.encoding.dims.values():
        if name in (dim.name, dim.label) and re.fullmatch(r"\d{0,9}", value):
            return DimPick(dim.id, int(value) if value else None)
    if re.match(r"[(\[]?\s*-?\d", text):
        return ElementPick(whole_numbers("an element", text))
    numbers = {word[0]: int(number) for word, number in _TERM.findall(text.lower())}
    if not numbers or _TERM.sub("", text.lower()).strip(", "):
        raise InputError("type an element as 10, 43, threads as wave 1 lane 21, or a dim's name")
    if "t" in numbers:
        numbers["w"], numbers["l"] = divmod(numbers["t"], layout.encoding.num_lanes)
    return SlotPick(*map(numbers.get, "wlra"))


def _among(chosen: int | None, total: int) -> Ints:
    return np.arange(total) if chosen is None else np.array([chosen])
