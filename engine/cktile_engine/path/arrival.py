"""Whether every register of a stage gets the element that it should, from the stage before it.

Through LDS, each written address is given its element's number, and the reader's addresses are
then looked up. Here a packed 2 × 2 tile is read through strides that turn it round:

    address    0        1        2        3
    written  (0, 0)   (0, 1)   (1, 0)   (1, 1)
    wanted   (0, 0)   (1, 0)   (0, 1)   (1, 1)     every element arrives, transposed

In registers, all threads run the same instructions, so thread 0 decides which register is copied
to which, and every other thread must find its elements in the same ones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import permutations
from math import gcd, prod
from typing import NamedTuple

import numpy as np

from cktile_engine.access.transfer import fits_in
from cktile_engine.hardware.transposing_reads import EXCHANGING_LANES
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.tile.digits import Ints, Mask, packed_strides

NOTHING = -1
_MOST_PERMUTED_DIMS = 4
_MOST_DENSE_PLACES = 1 << 23


class Verdict(StrEnum):
    SAME = "same"
    TRANSPOSED = "transposed"
    WRONG = "wrong"


@dataclass(frozen=True)
class WrongRegister:
    """`wanted` and `got` are coordinates in the tile of the stage before."""

    thread: int
    wave: int
    lane: int
    register: int
    wanted: tuple[int, ...]
    got: tuple[int, ...] | None  # None if nothing was written there, or it was overwritten
    origin: tuple[int, ...]  # of the window or slice


@dataclass(frozen=True, eq=False)
class Arrival:
    verdict: Verdict
    wrong: int  # registers, over all threads and window positions
    first: WrongRegister | None
    axes: tuple[int, ...] = ()  # the source's X dims, in the order that the stage has them
    slots: Ints | None = field(default=None, repr=False)
    """`[window][thread][register]`: the source's slot that it is filled from, or `NOTHING`."""
    is_wrong: Mask | None = field(default=None, repr=False)  # in the same shape


class LdsImage(NamedTuple):
    """What a read finds in LDS after a write.

    `lowest` and `highest` differ where writes raced for an address.
    """

    lowest: Ints  # [window][thread][register] of the reader: the writer's slot, or `NOTHING`
    highest: Ints


class _View(NamedTuple):
    """One way to map the source's tile onto a stage's."""

    axes: tuple[int, ...]
    lengths: tuple[int, ...]  # of the source along `axes`, or more if the stage overhangs it
    strides: tuple[int, ...]  # that number the stage's elements as `lengths` does the source's

    def number(self, source: Stage) -> Ints:
        """`[slot]`: the element's number.

        `NOTHING` is appended, so that indexing with it returns it.
        """
        weights = np.array(packed_strides(self.lengths))[np.argsort(self.axes)]
        if source.elements is source.held.elements:
            return np.append(source.held.project(weights.tolist()), NOTHING)
        coords = np.unravel_index(source.elements.ravel(), source.held.encoding.x_lengths)
        return np.append(weights @ coords, NOTHING)

    def element(self, number: int) -> tuple[int, ...]:
        index = np.unravel_index(number, self.lengths)
        return tuple(int(index[place]) for place in np.argsort(self.axes))

    def wanted(self, stage: Stage) -> Ints:
        corners = stage.held_origins @ self.strides
        return np.asarray(stage.held.project(self.strides) + corners[:, None, None])


def through_lds(writer: Stage, reader: Stage, lost: Ints | None = None) -> Arrival:
    """Trace a tile from an LDS write to a read.

    `lost` has addresses that another buffer overwrote.
    """
    lowest, highest = _fetched(writer, reader, lost)

    def judge(view: _View) -> Arrival:
        numbers, wanted = view.number(writer), view.wanted(reader)
        # Of two elements that race for a place, the unwanted one may win.
        slots = (
            lowest if lowest is highest else np.where(numbers[lowest] == wanted, highest, lowest)
        )
        return _judged(view, reader, slots, numbers[slots], wanted)

    return _best(map(judge, _views(writer, reader)))


def in_registers(source: Stage, stage: Stage) -> Arrival:
    """Trace a tile between two register stages with the same number of threads."""
    encoding = source.held.encoding
    size, threads = encoding.thread_buffer_size, np.arange(encoding.num_threads)[:, None]

    def judge(view: _View) -> Arrival:
        numbers, wanted = view.number(source), view.wanted(stage)
        order, sought = np.argsort(numbers[:size]), wanted[:, :1]
        found = order[np.searchsorted(numbers[:size], sought, sorter=order) % size]
        # Where thread 0 lacks the element, a copy of the thread's buffer is what a kernel does.
        copied = np.arange(sought.size).reshape(sought.shape) % size
        slots = threads * size + np.where(numbers[found] == sought, found, copied)
        return _judged(view, stage, slots, numbers[slots], wanted)

    return _best(map(judge, _views(source, stage)))


def written_places(writer: Stage) -> tuple[Ints, Ints]:
    """The bit at which each written element starts, and the slot that goes there."""
    assert writer.accesses
    slots = np.flatnonzero(writer.accesses.of_registers[1])
    return writer.accesses.bits_of_registers.ravel()[slots], slots


def _fetched(writer: Stage, reader: Stage, lost: Ints | None) -> LdsImage:
    assert reader.accesses
    (written, slots), (asked, active) = written_places(writer), reader.accesses.of_registers
    if lost is not None:
        lasts = (
            reader.accesses.bits_of_registers + reader.accesses.transfer.buffer.dtype.bits - 1
        ) // 8
        active = active & ~np.isin(asked, lost) & ~np.isin(lasts, lost)
    places = np.concatenate([written, reader.accesses.bits_of_registers.ravel()])
    places -= places.min()
    places >>= gcd(reader.accesses.transfer.buffer.dtype.bits, 8).bit_length() - 1
    if places.max() > _MOST_DENSE_PLACES:
        places = np.unique(places, return_inverse=True)[1]
    written, asked = places[: len(written)], places[len(written) :].reshape(asked.shape)
    memory = np.full(places.max() + 1, NOTHING, np.int32)
    memory[written] = slots

    def read() -> Ints:
        found = np.where(active, memory[asked], NOTHING)
        return _exchanged(found, reader) if reader.role is StageRole.TRANSPOSING_READ else found

    if (memory[written] == slots).all():
        return LdsImage(*[read()] * 2)
    by_element = np.argsort(writer.elements.ravel()[slots], kind="stable")
    images = []
    for order in (by_element[::-1], by_element):  # the last assignment to a place stays
        memory[written[order]] = slots[order]
        images.append(read())
    return LdsImage(*images)


def _exchanged(fetched: Ints, reader: Stage) -> Ints:
    read, columns = reader.exchange, np.arange(EXCHANGING_LANES)[:, None]
    by_issue = fetched.reshape(-1, EXCHANGING_LANES, fetched.shape[-1] // read.run, read.run)
    dealt = by_issue.swapaxes(1, 2)[:, :, read.source_lanes, columns % read.run]
    return dealt.swapaxes(1, 2).reshape(fetched.shape)


def _views(source: Stage, stage: Stage) -> list[_View]:
    """The mappings that the shapes allow: a permutation of the dims, a reshape, or a slice."""
    tile, area = source.held.encoding.x_lengths, stage.held_area
    turned = {axes: tuple(tile[x] for x in axes) for axes in axis_orders(len(tile))}
    orders = [axes for axes in turned if turned[axes] == area]
    if not orders and (prod(tile) == prod(area) or len(tile) != len(area)):
        return [_reshaped(axes, turned[axes], area) for axes in turned]
    orders = orders or [axes for axes in turned if fits_in(area, turned[axes])] or list(turned)
    frames = (tuple(map(max, turned[axes], area)) for axes in orders)
    return [_View(*pair, packed_strides(pair[1])) for pair in zip(orders, frames, strict=True)]


def _reshaped(axes: tuple[int, ...], lengths: Sequence[int], area: Sequence[int]) -> _View:
    rows = max(lengths[0], -(-prod(area) // prod(lengths[1:])))
    return _View(axes, (rows, *lengths[1:]), packed_strides(area))


def axis_orders(rank: int) -> Iterator[tuple[int, ...]]:
    """The possible orders of the X dims, with the identity first."""
    dims = tuple(range(rank))
    return permutations(dims) if rank <= _MOST_PERMUTED_DIMS else iter([dims, dims[::-1]])


def _best(arrivals: Iterator[Arrival]) -> Arrival:
    best = next(arrivals)
    while best.wrong and (other := next(arrivals, None)):
        best = other if other.wrong < best.wrong else best
    return best


def _judged(view: _View, stage: Stage, slots: Ints, got: Ints, wanted: Ints) -> Arrival:
    is_wrong = got != wanted
    if not (wrong := int(np.count_nonzero(is_wrong))):
        is_same = list(view.axes) == sorted(view.axes)
        verdict = Verdict.SAME if is_same else Verdict.TRANSPOSED
        return Arrival(verdict, 0, None, view.axes, slots, is_wrong)
    at = window, thread, register = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
    first = WrongRegister(
        int(thread),
        *divmod(int(thread), stage.held.encoding.num_lanes),
        int(register),
        view.element(int(wanted[at])),
        None if got[at] == NOTHING else view.element(int(got[at])),
        tuple(stage.origins[window].tolist()),
    )
    return Arrival(Verdict.WRONG, wrong, first, view.axes, slots, is_wrong)
