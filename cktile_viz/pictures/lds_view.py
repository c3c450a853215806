"""An LDS buffer as addresses × banks, and the lanes that access it in one phase.

A *row* spans all banks once, so the cells of a column share a bank. Hue shows an element's position
along the contiguous dim: a packed tile has upright stripes, padding slants them, and an XOR swizzle
shuffles each row.
"""

from collections.abc import Iterator
from functools import cached_property
from math import gcd, prod
from typing import NamedTuple

import numpy as np

from cktile_engine.access.accesses import Accesses
from cktile_engine.access.transfer import DirectTransfer
from cktile_engine.analysis.banks import (
    BANK_BYTES,
    Phase,
    lds_cost,
    phase_of_lane,
    phase_ways,
    rule_of,
    verb_of,
    worst_phase,
)
from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import MIB, WIDEST_ACCESS_BYTES
from cktile_engine.layout import Layout
from cktile_engine.reports.conflicts import contiguous_dim, numbered, phase_cause, rivals_text
from cktile_engine.tile.digits import Ints, Mask
from cktile_engine.wording import runs, sentence, shape, size
from cktile_viz.picks import DimPick, Element, ElementPick, Pick, SlotPick, thread_of
from cktile_viz.pictures import palette
from cktile_viz.pictures.palette import Colours
from cktile_viz.pictures.picture import Legend, Swatch

PADDING, OUTSIDE = -1, -2  # in place of an element
_MOST_BYTES = MIB  # several times any card's LDS


class Piece(NamedTuple):
    """Bytes of one row that lanes ask for. An access that runs past its row's end makes two."""

    address: int
    n_bytes: int
    lanes: list[int]


class Use(NamedTuple):
    step: int
    lane: int


class LdsPicture:
    """A *step* counts the phases in which any lane takes part, by wave and instruction."""

    title = "LDS"
    about = "The buffer as addresses × banks, one phase of an instruction at a time"

    def __init__(self, accesses: Accesses, written: Accesses | None = None) -> None:
        """For a read that gets wrong elements, the cells show what was really `written`."""
        self.accesses, self._buffer = accesses, accesses.transfer.buffer
        # The hardware places a direct load's lanes, whatever the descriptor says.
        self._is_direct = isinstance(accesses.transfer, DirectTransfer)
        tile = accesses.transfer.distribution.encoding.x_lengths
        self.lengths = tile if self._is_direct else self._buffer.descriptor.lengths
        if max(self._buffer.n_bytes, self._buffer.dtype.bytes_of(prod(self.lengths))) > _MOST_BYTES:
            raise self._too_large()
        self.row_bytes = rule_of(accesses).banks * BANK_BYTES
        # Cells are small enough that even a misaligned access covers whole cells.
        self.grain = gcd(accesses.bytes_per_lane, accesses.alignment)
        self.cell_bytes = max(self.grain, BANK_BYTES)
        self._fill()
        self.contents = LdsPicture(written) if written else self
        self.drawn = self.contents._at_addresses_of(self) if written else self.held
        self._ways = phase_ways(accesses)
        self._steps = np.flatnonzero(self._ways) if self._ways.any() else np.zeros(1, np.int64)

    def _fill(self) -> None:
        """Sets `start`, the first row's address, and `held[row][byte]`, an element's number."""
        buffer, accesses = self._buffer, self.accesses
        (elements, bits), width = self._places(), max(buffer.dtype.bits // 8, 1)
        addresses = bits // 8
        asked = accesses.addresses[accesses.active]
        low, high = buffer.base, buffer.base + buffer.n_bytes
        for starts, n_bytes in ((addresses, width), (asked, accesses.bytes_per_lane)):
            low = int(starts.min(initial=low))
            high = int(starts.max(initial=high - n_bytes)) + n_bytes
        if high - low > _MOST_BYTES:
            raise self._too_large(high - low)
        self.start = low - low % self.row_bytes
        held = np.full(high + -high % self.row_bytes - self.start, OUTSIDE)
        held[buffer.base - self.start :][: buffer.n_bytes] = PADDING
        for byte in range(width):  # backwards, so that the first of several stays
            held[addresses[::-1] - self.start + byte] = elements[::-1]
        self.held: Ints = held.reshape(-1, self.row_bytes)
        self._bits = np.full(self.lengths, 8 * self.start - 1)
        self._bits.put(elements[::-1], bits[::-1])
        self._addresses = self._bits // 8
        num_placed = int(np.count_nonzero(self._addresses >= self.start))
        self._overlaps = np.count_nonzero(held >= 0) < num_placed * buffer.dtype.bits // 8

    def _at_addresses_of(self, other: "LdsPicture") -> Ints:
        at = np.arange(other.held.size).reshape(other.held.shape) + other.start - self.start
        return np.where((at >= 0) & (at < self.held.size), self.held.take(at, mode="clip"), OUTSIDE)

    def _places(self) -> tuple[Ints, Ints]:
        """The row-major numbers of the elements that are in the buffer, and their first bits."""
        if isinstance(transfer := self.accesses.transfer, DirectTransfer):
            (bits,), (active,) = self.accesses.bits_of_registers, self.accesses.of_registers[1]
            return transfer.elements[active], bits[active]
        indices = np.unravel_index(np.arange(prod(self.lengths)), self.lengths)
        offsets, valid = self._buffer.descriptor.locate(np.array(indices).T)
        return np.flatnonzero(valid), 8 * self._buffer.base + self._buffer.dtype.bit_of(
            offsets[valid]
        )

    def _too_large(self, n_bytes: int = 0) -> InputError:
        target, span = self.accesses.target, size(max(n_bytes, self._buffer.n_bytes))
        return InputError(
            f"the {shape(self.lengths)} buffer spans {span}, which is too much to draw; "
            f"a block on {target.name} has {size(target.lds_bytes)} of LDS"
        )

    @property
    def num_steps(self) -> int:
        return len(self._steps)

    @property
    def worst_step(self) -> int:
        return self._step_of(*worst_phase(self._ways))

    def is_like(self, other: "LdsPicture") -> bool:
        """Whether the other picture has the same rows, and the same lanes on them in every step."""
        mine, theirs = self.accesses, other.accesses
        return (
            (self.start, rule_of(mine)) == (other.start, rule_of(theirs))
            and mine.bytes_per_lane == theirs.bytes_per_lane
            and np.array_equal(self.held, other.held)
            and np.array_equal(self.drawn, other.drawn)
            and np.array_equal(mine.addresses, theirs.addresses)
            and np.array_equal(mine.active, theirs.active)
        )

    def phase(self, step: int) -> Phase:
        return Phase.of(
            self.accesses, *map(int, np.unravel_index(self._steps[step], self._ways.shape))
        )

    def pieces(self, phase: Phase) -> list[Piece]:
        sharing: dict[int, list[int]] = {}
        for lane, address in phase.addresses.items():
            sharing.setdefault(address, []).append(lane)
        return [
            Piece(*extent, lanes)
            for address, lanes in sharing.items()
            for extent in self._in_rows(address, self.accesses.bytes_per_lane)
        ]

    def row_of(self, address: int) -> int:
        return (address - self.start) // self.row_bytes

    def element_at(self, address: int) -> Element | None:
        """The element in a cell, in the buffer's own indices."""
        is_drawn = 0 <= address - self.start < self.held.size
        if not is_drawn or (place := self.held.flat[address - self.start]) < 0:
            return None
        return tuple(map(int, np.unravel_index(place, self.lengths)))

    def window_of(self, phase: Phase) -> int:
        return phase.issue // self.accesses.issues_per_window

    def address_of(self, pick: Pick | None, window: int) -> int | None:
        """Where a picked element lies while the window is at that one of its origins."""
        if not isinstance(pick, ElementPick):
            return None
        index = self.accesses.transfer.origins[window] + pick.element
        is_placed = _are_within(index, self.lengths) and self._addresses[*index] >= self.start
        return int(self._addresses[*index]) if is_placed else None

    def pick_at(self, address: int, phase: Phase) -> tuple[ElementPick, int] | None:
        """The tile's element, and the window that holds it: that of the phase, if it does."""
        if (element := self.element_at(address)) is None:
            return None
        distribution = self.accesses.transfer.distribution
        inside = element - self.accesses.transfer.origins
        holds = _are_within(inside, distribution.encoding.x_lengths)
        if not holds.any():
            return None
        window = self.window_of(phase) if holds[self.window_of(phase)] else int(holds.argmax())
        element, first = tuple(inside[window].tolist()), phase.wave * self.accesses.target.wave_size
        threads = [owner.thread - first for owner in distribution.owners(element)]
        replica = next((n for n, lane in enumerate(threads) if lane in phase.addresses), 0)
        return ElementPick(element, replica), window

    def use_of(self, pick: Pick | None, layout: Layout, step: int, window: int) -> Use | None:
        """The step and the lane that access the pick, preferring steps near the given one."""
        accesses, wave_size = self.accesses, self.accesses.target.wave_size
        if isinstance(pick, SlotPick):
            threads = np.zeros(accesses.num_waves * wave_size, bool)
            threads[pick.threads(layout)] = True
            issues = np.zeros(accesses.issues_per_window, bool)
            issues[accesses.issue_of_register[pick.registers(layout)]] = True
            is_use = threads.reshape(-1, 1, wave_size) & np.resize(issues, (self._ways.shape[1], 1))
        elif (address := self.address_of(pick, window)) is not None:
            starts = accesses.addresses
            is_use = (starts <= address) & (starts > address - accesses.bytes_per_lane)
        else:
            return None
        uses, here = np.argwhere(is_use & accesses.active), self.phase(step)
        if not len(uses):
            return None
        waves, issues, lanes = uses.T
        is_owner = waves * wave_size + lanes == thread_of(pick, layout)
        wishes = (  # the last counts most
            np.isin(lanes, list(here.addresses)),
            waves == here.wave,
            issues == here.issue,
            is_owner & isinstance(pick, ElementPick),
            issues // accesses.issues_per_window == window,
        )
        wave, issue, lane = uses[
            (np.array(wishes).T @ (1 << np.arange(len(wishes)))).argmax()
        ].tolist()
        return Use(self._step_of(wave, issue, phase_of_lane(accesses, wave, issue, lane)), lane)

    def elements_of(self, pick: Pick | None, layout: Layout) -> Mask | None:
        """The pick as a tile-shaped mask: what threads hold, or every other value of a dim."""
        tile = np.zeros(layout.encoding.x_lengths, bool)
        if isinstance(pick, SlotPick):
            slots = np.ix_(pick.threads(layout), pick.registers(layout))
            tile.put(layout.distribution.elements[slots], True)
            return tile
        if isinstance(pick, DimPick) and (dim := layout.encoding.dims[pick.dim]).x is not None:
            digits = np.indices(tile.shape, sparse=True)[dim.x] // dim.step % dim.length
            return np.asarray(
                tile | (digits % 2 == 0 if pick.value is None else digits == pick.value)
            )
        return None

    def in_buffer(self, elements: Mask) -> Mask:
        """`[row][byte]`, from the tile's shape, at every origin of the window."""
        indices = np.argwhere(elements) + self.accesses.transfer.origins[:, None]
        indices = indices[_are_within(indices, self.lengths)]
        chosen = np.zeros(self.lengths, bool)
        chosen[tuple(indices.T)] = True
        return np.asarray(chosen.take(self.held, mode="clip") & (self.held >= 0))

    def colours(self, held: Ints) -> Colours:
        """The colours of a part of `held`, transparent where there is no element."""
        places = held // prod(self.lengths[self._along + 1 :]) % self.lengths[self._along]
        colours = self._hues.take(places // self._hue_run, mode="wrap")
        colours[held < 0] = palette.TRANSPARENT
        return colours

    @cached_property
    def legend(self) -> Legend:
        if self.contents is not self:
            swatches, _ = self.contents.legend
            return swatches, ["the cells are as they were written, not as this read takes them"]
        starts = range(0, self.lengths[self._along], self._hue_run)
        again = ", then again" if len(starts) > len(self._hues) else ""
        starts = starts[: len(self._hues)]
        places = f"{starts[0]}, {starts[1]} … {starts[-1]}" if starts[4:] else runs(starts)
        swatch = Swatch(f"X{self._along} = {places}{again}", self._hues[: len(starts)])
        remarks = {
            f"a cell is {self.cell_bytes} B and names its first element": True,
            "hatched: padding": (self.held == PADDING).any(),
            "the accesses are misaligned": self.accesses.is_misaligned,
            "elements are where the hardware puts them": self._is_direct,
            "some elements share an address": self._overlaps,
            (trust := lds_cost(self.accesses).trust.strip(" ()")): bool(trust),
        }
        return [swatch], [text for text, applies in remarks.items() if applies]

    def heading(self, phase: Phase) -> tuple[str, str]:
        """What is on show, and which part of it."""
        accesses = self.accesses
        what = accesses.instruction or f"{verb_of(accesses)} of {accesses.bytes_per_lane} B"
        numbers = {"wave": phase.wave, "instruction": phase.issue, "phase": phase.number}
        parts = zip(numbers.items(), self._ways.shape, strict=True)
        return what, " · ".join(
            f"{name} {n}" + f" (0–{of - 1})" * (of > 1) for (name, n), of in parts
        )

    def verdict(self, phase: Phase, lane: int | None = None) -> str:
        if lane is not None:
            return sentence(rivals_text(phase, lane)) + "."
        if cause := phase_cause(self.accesses, phase):
            return f"{phase.ways}-way conflict: {cause}."
        if not phase.addresses:
            return "No lane takes part."
        lanes = numbered("lane", phase.addresses)
        elsewhere = " in this phase" if self._ways.max() > 1 else ""
        return f"No conflict{elsewhere}: one cycle serves {lanes}."

    def explain(self, pick: Pick, layout: Layout, step: int, window: int) -> list[tuple[str, str]]:
        """What this view adds to the inspector's answer."""
        rows = []
        if (address := self.address_of(pick, window)) is not None:
            assert isinstance(pick, ElementPick)
            dtype, within = self._buffer.dtype, ""
            if dtype.packed_size > 1:
                bit = self._bits[*self.accesses.transfer.origins[window] + pick.element]
                within = f", {dtype.place_in_byte(int(bit))}"
            bank = address % self.row_bytes // BANK_BYTES
            rows.append(("In LDS", f"byte {address}{within}, bank {bank}"))
        if names_a_lane(pick) and (use := self.use_of(pick, layout, step, window)):
            phase = self.phase(use.step)
            when = f"wave {phase.wave}, instruction {phase.issue}, phase {phase.number}"
            rows.append(
                (f"LDS {verb_of(self.accesses)}", f"{when}\n{rivals_text(phase, use.lane)}")
            )
        return rows

    def _step_of(self, wave: int, issue: int, number: int) -> int:
        place = np.ravel_multi_index((wave, issue, number), self._ways.shape)
        return int(self._steps.searchsorted(place))

    def _in_rows(self, address: int, n_bytes: int) -> Iterator[tuple[int, int]]:
        first = min(n_bytes, self.row_bytes - address % self.row_bytes)
        yield address, first
        if first < n_bytes:
            yield address + first, n_bytes - first

    @cached_property
    def _along(self) -> int:
        return contiguous_dim(self.accesses.transfer)

    @cached_property
    def _hue_run(self) -> int:
        """How many elements share a hue: whole cells, and at most the 16 bytes that a swizzle
        moves.
        """
        n_bytes = self._buffer.dtype.bytes_of(self.lengths[self._along]) // len(self._hues)
        n_bytes = min(1 << max(n_bytes - 1, 0).bit_length(), WIDEST_ACCESS_BYTES)
        return max(self._buffer.dtype.elements_in(max(n_bytes, self.cell_bytes)), 1)

    @cached_property
    def _hues(self) -> Colours:
        return np.array([palette.shades(hue, 5)[1] for hue in palette.WAVE_HUES])


def _are_within(indices: Ints, lengths: tuple[int, ...]) -> Mask:
    return np.asarray(((indices >= 0) & (indices < lengths)).all(axis=-1))


def names_a_lane(pick: Pick | None) -> bool:
    return isinstance(pick, ElementPick) or (isinstance(pick, SlotPick) and pick.lane is not None)
