"""Where each register of layout B finds its element in layout A.

Thread t of A is thread t of B. An element with several owners comes from the nearest, so the work
is per register of B and not per element. B may take A's tile transposed, or a slice at a time.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import NDArray

from cktile_engine import limits
from cktile_engine.findings import InputError
from cktile_engine.tile.digits import Ints, packed_strides
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.wording import shape


class Need(IntEnum):
    """What it takes to bring an element to where B wants it, from the least to the most."""

    UNWANTED = 0  # B does not hold it
    NOTHING = 1
    REGISTERS = 2
    LANES = 3
    LDS = 4
    MISSING = 5  # A does not hold it


@dataclass(frozen=True)
class Pairing:
    """How B's tile lies on A's."""

    transposed: bool  # B's last two X dims are A's, exchanged
    slice_dim: int | None  # the X dim of A that is cut
    slices: int
    grid: tuple[int, ...] | None = None  # pieces along each X of A, if several dims are cut


def pairings(a: tuple[int, ...], b: tuple[int, ...]) -> list[Pairing]:
    """The ways that a tile of shape `b` covers one of shape `a`, the plainest first.

    >>> pairings((128, 64), (128, 16))
    [Pairing(transposed=False, slice_dim=1, slices=4, grid=None)]
    """
    found = []
    for transposed in (False, True)[: len(b)] if len(a) == len(b) else ():
        part = _turned(b, transposed)
        cut = [x for x in range(len(a)) if a[x] != part[x]]
        if len(cut) <= 1 and all(a[x] % part[x] == 0 for x in cut):
            found.append(Pairing(transposed, next(iter(cut), None), prod(a) // prod(b)))
    return found


def tilings(a: tuple[int, ...], b: tuple[int, ...]) -> list[Pairing]:
    """The ways that one wave's tile of shape `b` covers `a` piece by piece."""
    found = []
    for transposed in (False, True)[: len(b)] if len(a) == len(b) else ():
        grid, rests = zip(*map(divmod, a, _turned(b, transposed)), strict=True)
        if not any(rests):
            found.append(Pairing(transposed, None, prod(grid), grid))
    return found


@dataclass(frozen=True)
class Exchange:
    """Arrays are `[slice][thread of B][register of B]`, and elements are positions in A's tile."""

    a: TileDistribution
    b: TileDistribution
    pairing: Pairing
    wave_size: int

    def __post_init__(self) -> None:
        encoding = self.b.encoding
        slots = (self.pairing.slices, encoding.num_threads, encoding.thread_buffer_size)
        if prod(slots) > limits.MAX_ELEMENTS:
            raise InputError(
                f"{shape(slots)} slices × threads × registers are over the limit of 2^22"
            )

    @cached_property
    def wanted(self) -> Ints:
        strides, x = packed_strides(self.a.encoding.x_lengths), self.pairing.slice_dim
        step = 0 if x is None else strides[x] * self._slice_length
        first = self.b.project(_turned(strides, self.pairing.transposed))
        if grid := self.pairing.grid:
            corners = np.indices(grid).reshape(len(grid), -1).T * self._piece
            return np.add.outer(corners @ strides, first)
        return np.add.outer(np.arange(self.pairing.slices) * step, first)

    @cached_property
    def first_threads(self) -> Ints:
        """`[slice]`: where B's thread 0 is. A piece goes to the wave that holds most of it."""
        if not self.pairing.grid:
            return np.zeros(self.pairing.slices, np.int64)
        slots = self.first_slots.reshape(self.pairing.slices, -1)
        waves = slots // (self.a.encoding.thread_buffer_size * self.wave_size)
        shares = [(waves == wave).sum(axis=1) for wave in range(max(int(waves.max()), 0) + 1)]
        return np.asarray(np.argmax(shares, axis=0) * self.wave_size)

    @cached_property
    def first_slots(self) -> Ints:
        """The first slot of A that holds each wanted element; negative for none."""
        return self.a.first_slots.take(self.wanted)

    @cached_property
    def needs(self) -> NDArray[np.uint8]:
        threads_of_a = self.a.encoding.num_threads
        threads = np.add.outer(self.first_threads, np.arange(self.b.encoding.num_threads))[
            ..., None
        ]
        holders = self.first_slots // self.a.encoding.thread_buffer_size
        # Threads that are copies of each other hold the same elements, and others share none.
        originals = self.a.first_slots.take(self.a.elements[:, 0])
        originals //= self.a.encoding.thread_buffer_size
        in_waves = np.arange(threads_of_a) // self.wave_size * threads_of_a + originals
        needs = np.full(self.wanted.shape, Need.LDS, np.uint8)
        needs[np.isin(threads // self.wave_size * threads_of_a + holders, in_waves)] = Need.LANES
        is_own = (holders == originals.take(threads, mode="clip")) & (threads < threads_of_a)
        needs[is_own] = Need.REGISTERS
        needs[self._in_place == self.wanted] = Need.NOTHING
        needs[self.first_slots < 0] = Need.MISSING
        return needs

    @cached_property
    def worst(self) -> Need:
        return Need(self.needs.max())

    @cached_property
    def needs_in_tile(self) -> NDArray[np.uint8]:
        """In A's shape: the most that any of an element's owners in B needs."""
        tile = np.zeros(self.a.encoding.x_lengths, np.uint8)
        for need in Need:
            tile.put(self.wanted[self.needs == need], need)
        return tile

    @property
    def _piece(self) -> tuple[int, ...]:
        return _turned(self.b.encoding.x_lengths, self.pairing.transposed)

    @property
    def _slice_length(self) -> int:
        return self.a.encoding.x_lengths[self.pairing.slice_dim or 0] // self.pairing.slices

    @property
    def _in_place(self) -> Ints:
        """What B's registers hold if nothing moves: each thread's part of the slice, in order."""
        pieces, x = self.pairing.grid, self.pairing.slice_dim
        elements = self.a.elements[: None if pieces else self.b.encoding.num_threads]
        grid = np.indices(elements.shape)
        threads, places = grid[0], grid[1]
        slices = np.zeros_like(elements)
        if pieces:
            slices = self.a.coords // self._piece @ packed_strides(pieces)
        elif x is not None:
            slices = self.a.coords[: len(elements), :, x] // self._slice_length
        if self.pairing.slices > 1:
            order = slices.argsort(axis=1, kind="stable")
            slices, elements = slices[threads, order], elements[threads, order]
            starts = np.where(np.diff(slices, prepend=-1) != 0, places, 0)
            places = places - np.maximum.accumulate(starts, axis=1)
        held, fits = np.full_like(self.wanted, -1), places < self.b.encoding.thread_buffer_size
        threads = threads - self.first_threads[slices]
        fits &= (threads >= 0) & (threads < self.b.encoding.num_threads)
        held[slices[fits], threads[fits], places[fits]] = elements[fits]
        return held


def _turned(per_dim: tuple[int, ...], transposed: bool) -> tuple[int, ...]:
    return (*per_dim[:-2], *per_dim[:-3:-1]) if transposed else per_dim
