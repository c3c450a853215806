"""What 16 lanes fetch in one transposing read, and what each of them is then dealt.

    fetched                      delivered
    lane 0   (0,0) (0,1) ...     lane 0   (0,0) (1,0) ...
    lane 4   (1,0) (1,1) ...     lane 1   (0,1) (1,1) ...

A *step* counts such groups of lanes, by window, wave and instruction.
"""

from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from cktile_engine.findings import InputError
from cktile_engine.hardware.transposing_reads import EXCHANGING_LANES
from cktile_engine.path.arrival import NOTHING
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import Stage
from cktile_engine.wording import count, doubts_text, listing, point
from cktile_viz.picks import Element
from cktile_viz.pictures import palette


class Move(NamedTuple):
    """Of one element. Lanes count within the 16."""

    from_lane: int
    place: int  # in that lane's run
    to_lane: int
    slot: int
    element: Element  # of the window
    instead: str  # what really arrives, if that is not the element


class Group(NamedTuple):
    window: int
    wave: int
    issue: int
    first_lane: int


class ExchangePicture:
    title = "Exchange"
    about = "How a transposing read redistributes what 16 lanes have fetched"

    def __init__(self, path: DataPath, stage: Stage) -> None:
        if stage.layout is None:
            raise InputError(f"{stage.name} has no window that CK takes; see its findings")
        encoding = stage.layout.encoding
        if encoding.num_lanes % EXCHANGING_LANES:
            raise InputError(f"the lane dim is {encoding.num_lanes}, which is not a multiple of 16")
        self.stage, self.read, self._window = stage, stage.exchange, stage.layout.distribution
        self._arrival, self._sources = path.arrival(stage.name), path.sources(stage.name)
        issues = encoding.thread_buffer_size // self.read.run
        groups = encoding.num_lanes // EXCHANGING_LANES
        self._shape = len(stage.origins), encoding.num_waves, issues, groups
        self.num_steps = prod(self._shape)

    @property
    def first_step(self) -> int:
        """The step with the first wrong register, if there is one."""
        if not (self._arrival and self._arrival.wrong and self._arrival.is_wrong is not None):
            return 0
        is_wrong = self._arrival.is_wrong
        return self._step_of(*map(int, np.unravel_index(is_wrong.argmax(), is_wrong.shape)))

    @cached_property
    def colours(self) -> list[int]:
        """Colours each element by the lane that receives it."""
        hues = [palette.shades(hue, 5) for hue in palette.WAVE_HUES]
        return [int(each[shade]) for shade in (1, 3) for each in hues]

    def group(self, step: int) -> Group:
        window, wave, issue, group = map(int, np.unravel_index(step, self._shape))
        return Group(window, wave, issue, group * EXCHANGING_LANES)

    def steps_with(self, element: Element, window: int) -> list[int]:
        """The steps in which the element is moved, one for each replica."""
        owners = self._window.owners(element)
        return [self._step_of(window, owner.thread, owner.register) for owner in owners]

    def moves(self, step: int) -> list[Move]:
        group, run = self.group(step), self.read.run
        thread, register = self._first_thread(group), group.issue * run
        return [
            Move(
                source,
                lane % run,
                lane,
                slot,
                tuple(self._window.coords[thread + source, register + lane % run].tolist()),
                self._instead(group.window, thread + lane, register + slot),
            )
            for lane, sources in enumerate(self.read.source_lanes.tolist())
            for slot, source in enumerate(sources)
        ]

    def addresses(self, step: int) -> list[int] | None:
        """The LDS addresses that the lanes supply, if the buffer is known."""
        if (accesses := self.stage.accesses) is None:
            return None
        group = self.group(step)
        threads = slice(first := self._first_thread(group), first + EXCHANGING_LANES)
        starts = accesses.of_registers[0][group.window, threads, group.issue * self.read.run]
        return list(map(int, starts))

    def heading(self, step: int) -> str:
        group = self.group(step)
        numbers = zip(("window", "wave", "instruction"), group, self._shape, strict=False)
        parts = [f"{name} {n} (0–{of - 1})" for name, n, of in numbers if of > 1]
        lanes = f"lanes {group.first_lane}–{group.first_lane + EXCHANGING_LANES - 1}"
        return " · ".join([self.read.mnemonic, *parts, lanes])

    def verdict(self, step: int, lane: int) -> str:
        first, moves = self.group(step).first_lane, self.moves(step)
        own = [each for each in moves if each.to_lane == lane]
        sources = [str(first + each.from_lane) for each in own]
        lanes = listing(sources) if len(sources) <= 8 else f"{sources[0]} to {sources[-1]}"
        text = f"Lane {first + lane} gets element {own[0].place} of the runs of lanes {lanes}"
        text += doubts_text([self.read.doubt] if self.read.doubt else []) + "."
        if wrong := [each for each in (*own, *moves) if each.instead]:
            total, where = sum(bool(each.instead) for each in moves), wrong[0]
            text += (
                f" {count(total, 'register')} of these lanes are wrong. Where lane "
                f"{first + where.from_lane} looks for {point(where.element)}, LDS holds "
                f"{where.instead}."
            )
        return text

    def _instead(self, window: int, thread: int, register: int) -> str:
        arrival = self._arrival
        if arrival is None or arrival.is_wrong is None or arrival.slots is None:
            return ""
        if not arrival.is_wrong[window, thread, register]:
            return ""
        if (slot := arrival.slots[window, thread, register]) == NOTHING:
            return "nothing"
        (writer,) = self._sources
        found = np.unravel_index(writer.elements.flat[slot], writer.held.encoding.x_lengths)
        return point(int(found[x]) for x in reversed(arrival.axes))

    def _first_thread(self, group: Group) -> int:
        return group.wave * self._window.encoding.num_lanes + group.first_lane

    def _step_of(self, window: int, thread: int, register: int) -> int:
        wave, lane = divmod(thread, self._window.encoding.num_lanes)
        index = window, wave, register // self.read.run, lane // EXCHANGING_LANES
        return int(np.ravel_multi_index(index, self._shape))
