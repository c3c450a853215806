"""Where one element of a data path comes from, and where it goes.

It is followed by register and not by its coordinates, so on a wrong link the journey is what
really happens. Across a multiply, one element becomes a row or a column:

    A load     A write    A read     multiply    store
    (4, 8)  →  (4, 8)  →  (4, 8)  →  row 4    →  row 4
    row 4   ←  row 4   ←  row 4   ←  (4, 70)  →  (4, 70)

>>> from cktile_engine import Encoding, Layout
>>> rows = Layout(Encoding([], [[64], [64]], [[1]], [[0]], [2], [0]))
>>> columns = Layout(Encoding([], [[64], [64]], [[2]], [[0]], [1], [0]))
>>> path = DataPath([
...     Stage("load", "global-load", rows),
...     Stage("write", "lds-write", rows, ["load"]),
...     Stage("read", "lds-read", columns, ["write"]),
... ])
>>> stops = journey(path, Spot("load", (4, 8)))
>>> stops["write"].addresses.tolist(), stops["read"].threads.tolist()
([528], [8])
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cktile_engine.findings import InputError
from cktile_engine.path.arrival import NOTHING
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.multiply import operand_rows, rows_multiplied
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.tile.digits import Ints, Mask
from cktile_engine.wording import count


class Spot(NamedTuple):
    """An element of a stage's layout, at one position of its window or in one of its slices."""

    stage: str
    element: tuple[int, ...]
    window: int = 0


@dataclass(frozen=True, eq=False)
class Stop:
    """The registers of one stage that a journey passes through. Empty if it ends earlier."""

    stage: Stage
    reached: Mask  # [window][thread][register], of `Stage.held`
    is_wrong: bool  # some of these registers receive the wrong element
    # the registers hold the element's products or factors, not the element
    is_across_multiply: bool

    @cached_property
    def _indices(self) -> tuple[Ints, ...]:
        return np.unravel_index(np.flatnonzero(self.reached), self.reached.shape)

    @property
    def windows(self) -> Ints:
        """`[register reached]`: its window.

        `threads`, `registers` and `addresses` match this order.
        """
        return self._indices[0]

    @property
    def threads(self) -> Ints:
        return self._indices[1]

    @property
    def registers(self) -> Ints:
        return self._indices[2]

    @property
    def addresses(self) -> Ints:
        """The LDS byte addresses, for a stage that writes LDS."""
        assert self.stage.accesses
        return np.asarray(self.stage.accesses.of_registers[0][self._indices])

    @property
    def coords(self) -> Ints:
        """`[register reached][x]`, in the area that all the stage's windows cover."""
        elements = self.stage.elements[self.threads, self.registers]
        coords = np.transpose(np.unravel_index(elements, self.stage.held.encoding.x_lengths))
        return np.asarray(coords + self.stage.held_origins[self.windows])

    @cached_property
    def elements(self) -> Mask:
        """A mask of the elements reached over all windows, in the shape of the stage's layout."""
        return self.stage.elements_in(self.reached)

    @cached_property
    def spot(self) -> Spot | None:
        """The position, if the journey has exactly one element in this stage."""
        if np.count_nonzero(self.elements) != 1 or self.windows[0] != self.windows[-1]:
            return None
        element = np.unravel_index(self.elements.argmax(), self.elements.shape)
        return Spot(self.stage.name, tuple(map(int, element)), int(self.windows[0]))


Journey = dict[str, Stop]


def journey(path: DataPath, start: Spot) -> Journey:
    """Trace one element through the stages, in path order, up to a link that cannot be traced.

    A stage after a slice does not know which slice it is given, and is taken to have the first.
    """
    reached = {start.stage: _registers_of(path[start.stage], start)}
    across: set[str] = set()
    for stage in reversed(list(path)):
        if stage.name in reached and reached[stage.name].any() and path.arrival(stage.name):
            is_across = stage.role is StageRole.MULTIPLY or stage.name in across
            for source, found in _feeding(path, stage, reached[stage.name], is_across):
                reached[source] = found | reached.get(source, False)
                across |= {source} if is_across else set()
    for stage in path:
        sources = [s.name for s in path.sources(stage.name) if np.any(reached.get(s.name))]
        if stage.name not in reached and sources and path.arrival(stage.name):
            reached[stage.name] = _fed(path, stage, reached)
            if stage.role is StageRole.MULTIPLY or across.intersection(sources):
                across.add(stage.name)
    return {
        name: Stop(stage, reached[name], _is_wrong(path, name, reached[name]), name in across)
        for stage in path
        if (name := stage.name) in reached
    }


def _nowhere(stage: Stage) -> Mask:
    encoding = stage.held.encoding
    return np.zeros((len(stage.origins), encoding.num_threads, encoding.thread_buffer_size), bool)


def _registers_of(stage: Stage, spot: Spot) -> Mask:
    if stage.layout is None:
        raise InputError(f"{stage.name} has no layout")
    reached = _nowhere(stage)
    if not 0 <= spot.window < len(reached):
        raise InputError(f"{stage.name} has {count(len(reached), 'window')}, counted from 0")
    is_turned = stage.role is StageRole.TRANSPOSING_READ
    for owner in stage.held.owners(spot.element[::-1] if is_turned else spot.element):
        reached[spot.window, owner.thread, owner.register] = True
    return reached


def _is_wrong(path: DataPath, name: str, reached: Mask) -> bool:
    if (arrival := path.arrival(name)) is None or not arrival.wrong:
        return False
    return arrival.is_wrong is None or bool(arrival.is_wrong[reached].any())


def _slots_into(path: DataPath, stage: Stage) -> Ints:
    arrival = path.arrival(stage.name)
    assert arrival
    assert arrival.slots is not None
    return arrival.slots


def _feeding(
    path: DataPath, stage: Stage, reached: Mask, in_every_window: bool
) -> list[tuple[str, Mask]]:
    sources = path.sources(stage.name)
    if stage.role is StageRole.MULTIPLY:
        return [
            (each.name, _factors(each, stage, x % 2, reached)) for x, each in enumerate(sources)
        ]
    (source,) = sources
    slots, found = _slots_into(path, stage)[reached], _nowhere(source)
    slots = slots[slots != NOTHING]
    if source.role.writes_lds:  # each copy of the element is written to that place
        firsts = source.held.first_slots.take(source.held.elements.take(slots))
        slots = np.add.outer(firsts, source.held.replica_steps).ravel()
    found.reshape(len(found), -1)[: None if in_every_window else 1, slots] = True
    return [(source.name, found)]


def _fed(path: DataPath, stage: Stage, reached: dict[str, Mask]) -> Mask:
    sources = path.sources(stage.name)
    if stage.role is not StageRole.MULTIPLY:
        by_slot = np.append(reached[sources[0].name].any(axis=0), False)  # the last for `NOTHING`
        return by_slot.take(_slots_into(path, stage))
    found = _nowhere(stage)
    for x, operand in enumerate(sources):
        if operand.name in reached:
            found |= _products(operand, stage, x % 2, reached[operand.name])
    return found


def _factors(operand: Stage, c: Stage, x: int, reached: Mask) -> Mask:
    given, used, rows = _wave_rows(operand, c, x)
    rows[used[reached[0]]] = True
    return rows.take(given)


def _products(operand: Stage, c: Stage, x: int, reached: Mask) -> Mask:
    given, used, rows = _wave_rows(operand, c, x)
    rows[given[reached]] = True
    return rows.take(used)


def _wave_rows(operand: Stage, c: Stage, x: int) -> tuple[Ints, Ints, Mask]:
    """Numbers for the row that each register of the operand has, and for the row that each of the
    accumulator's is made from; and an empty mask over those. Each wave has numbers of its own.
    """
    length, lanes = c.held.encoding.x_lengths[x], c.held.encoding.num_lanes
    threads, waves = operand.held.encoding.num_threads, operand.held.encoding.num_waves
    firsts = (np.arange(c.held.encoding.num_threads) // lanes % waves * length)[:, None]
    given, used = operand_rows(operand) + firsts[:threads], rows_multiplied(operand, c, x) + firsts
    return given, used, np.zeros(waves * length, bool)
