"""Whether layout A can feed layout B, and what must move.

Thread t of A is thread t of B. An element with several owners comes from the nearest, so the work
is per register of B and not per element. B may take A's tile transposed, or a slice at a time.

>>> from cktile_engine.tile.encoding import Encoding
>>> by_rows = Layout(Encoding([], [[64, 2], [3]], [[1]], [[0]], [1, 2], [1, 0]))
>>> by_columns = Layout(Encoding([], [[64, 2], [3]], [[1]], [[0]], [2, 1], [0, 1]))
>>> found = compare(by_rows, by_columns)
>>> found.verdict.value, found.permutation.tolist()
('registers', [[0, 3, 1, 4, 2, 5]])
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import NDArray

from cktile_engine import limits
from cktile_engine.analysis.matrix_operands import Plane, operand_matches
from cktile_engine.catalogue.matrix_instructions import Matrix
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout, Settings
from cktile_engine.tile.digits import Ints, packed_strides
from cktile_engine.tile.distribution import Owner, TileDistribution
from cktile_engine.wording import count, point, sentence, shape, unless_confirmed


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
    """How B's tile maps onto A's."""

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
        """In the shape of A's tile: the largest `Need` among each element's owners in B."""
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


class Verdict(StrEnum):
    SAME = "same"
    REGISTERS = "registers"
    LANES = "lanes"
    LDS = "lds"


NEED_TITLES = {
    Need.UNWANTED: "not held by B",
    Need.NOTHING: "in place",
    Need.REGISTERS: "in another register",
    Need.LANES: "in another lane",
    Need.LDS: "in another wave",
    Need.MISSING: "not held by A",
}
_VERDICTS = dict(zip(list(Need)[Need.NOTHING : Need.MISSING], Verdict, strict=True))
_COSTS = {
    Need.NOTHING: "as it is: nothing moves",
    Need.REGISTERS: "once each thread reorders its own registers",
    Need.LANES: "by an exchange between the lanes of each wave, without LDS",
    Need.LDS: "only through LDS, since elements change waves",
}


@dataclass(frozen=True)
class Example:
    """The first register of B whose element has the largest `Need`."""

    element: tuple[int, ...]  # in A's tile
    element_in_b: tuple[int, ...]
    source: Owner | None  # the nearest owner in A
    destination: Owner
    sentence: str


@dataclass(frozen=True, eq=False)
class Comparison:
    verdict: Verdict | None  # None if B holds elements that A does not
    sentence: str
    pairing: Pairing
    needs: NDArray[np.uint8] = field(repr=False)
    """The difference map: a `Need` for each element, in the shape of A's tile."""
    counts: Mapping[Need, int]  # of the map's elements; only those that occur
    permutation: Ints | None = field(repr=False)
    """`[slice][register of B]`: the register of A, if it is the same one in every thread."""
    example: Example | None  # None if nothing moves
    notes: tuple[str, ...]
    if_transposed: "Comparison | None"  # only if A's transpose feeds B more cheaply


def compare(a: Layout, b: Layout) -> Comparison:
    """Work out what must move to turn layout A into layout B, on A's target.

    B's tile may be A's, its transpose, a slice, or one wave's piece of either.
    """
    tiles = a.encoding.x_lengths, b.encoding.x_lengths
    ways = _pairings(a, b)
    if not ways:
        step = "give B the same tile as A, or a one-wave tile that divides A's"
        if _pairings(b, a):
            step = "swap A and B to compare them"
        elif tilings(*tiles):
            step = "resize B to span A in all dims but one, or compare with one wave's part of B"
        raise InputError(
            f"B's {shape(tiles[1])} tile is not A's {shape(tiles[0])} tile, its transpose, "
            f"or a slice of either along one X dim; {step}"
        )
    plain, *others = (Exchange(a.distribution, b.distribution, w, a.target.wave_size) for w in ways)
    cheaper = (each for each in others if plain.worst > Need.NOTHING and each.worst < plain.worst)
    return _comparison(a, b, plain, next((_comparison(a, b, e, None) for e in cheaper), None))


def _pairings(a: Layout, b: Layout) -> list[Pairing]:
    tiles = a.encoding.x_lengths, b.encoding.x_lengths
    is_one_wave = b.encoding.num_threads <= a.target.wave_size
    return pairings(*tiles) or (tilings(*tiles) if is_one_wave else [])


def _comparison(a: Layout, b: Layout, exchange: Exchange, other: Comparison | None) -> Comparison:
    needs, worst = exchange.needs_in_tile, exchange.worst
    numbers = zip(Need, np.bincount(needs.ravel()).tolist(), strict=False)
    counts = {need: number for need, number in numbers if number}
    permutation, notes = _permutation(exchange), []
    if worst is Need.MISSING:
        lacking = count(counts[worst], "element")
        verdict = f"cannot feed B, which holds {lacking} that A does not"
    else:
        verdict = f"feeds B {_COSTS[worst]}"
    if other:
        notes.append(other.sentence)
    if worst is Need.REGISTERS and permutation is None:
        notes.append("The source register differs between threads, so each move needs a select")
    if worst in (Need.LANES, Need.LDS) and not exchange.pairing.transposed:
        notes += _other_k_order(a, b)
    return Comparison(
        verdict=_VERDICTS.get(worst),
        sentence=sentence(f"{_subject(exchange.pairing, a)} {verdict}"),
        pairing=exchange.pairing,
        needs=needs,
        counts=counts,
        permutation=permutation,
        example=None if worst is Need.NOTHING else _example(exchange),
        notes=(*notes, *_differences(a, b, exchange.pairing, counts.get(Need.UNWANTED, 0))),
        if_transposed=other,
    )


def _subject(pairing: Pairing, a: Layout) -> str:
    whole, x = "A's transpose" if pairing.transposed else "A", pairing.slice_dim
    if pairing.grid:
        return f"{whole}, in {shape(pairing.grid)} pieces of one wave each,"
    if x is None:
        return whole
    length = a.encoding.x_lengths[x] // pairing.slices
    return f"{whole}, in {pairing.slices} slices of {length} along A's X{x},"


def _permutation(exchange: Exchange) -> Ints | None:
    if exchange.worst > Need.REGISTERS:
        return None
    registers = exchange.first_slots % exchange.a.encoding.thread_buffer_size
    return registers[:, 0] if (registers == registers[:, :1]).all() else None


def _example(exchange: Exchange) -> Example:
    wave_size = exchange.wave_size
    at = np.unravel_index(exchange.needs.argmax(), exchange.needs.shape)
    destination = Owner(int(at[1] + exchange.first_threads[at[0]]), int(at[2]))
    element = tuple(map(int, np.unravel_index(exchange.wanted[at], exchange.a.encoding.x_lengths)))
    in_b = tuple(exchange.b.coords_of(np.array([at[2]]))[at[1], 0].tolist())

    def place(owner: Owner) -> str:
        wave, lane = divmod(owner.thread, wave_size)
        return f"wave {wave}, lane {lane}, register {owner.register}"

    source = None
    if (first := exchange.first_slots[at]) >= 0:
        slots = first + exchange.a.replica_steps
        threads, registers = np.divmod(slots, exchange.a.encoding.thread_buffer_size)
        is_far = threads // wave_size != destination.thread // wave_size
        nearest = np.add(is_far, threads != destination.thread, dtype=int).argmin()
        source = Owner(int(threads[nearest]), int(registers[nearest]))
    renamed = f"as {point(in_b)} " if in_b != element else ""
    words = (
        f"A has {point(element)} {f'in {place(source)}' if source else 'nowhere'}, and B wants it "
        f"{renamed}in {place(destination)}"
    )
    return Example(element, in_b, source, destination, words)


def _other_k_order(a: Layout, b: Layout) -> Iterator[str]:
    """Note when a matrix instruction that takes B would also take A, with another k order."""
    if len(a.encoding.hs) != 2 or a.encoding.p_lengths != b.encoding.p_lengths:
        return
    rows_a, rows_b = (layout.distribution.project((1, 0))[:, 0] for layout in (a, b))
    more_a, more_b = (Plane.of(layout.encoding).rows.offsets for layout in (a, b))
    has_k_in_waves = any(
        dim.major == 2 and encoding.length_of(dim) > 1
        for encoding in (a.encoding, b.encoding)
        for parts in encoding.ps[:-1]
        for dim in parts
    )
    if has_k_in_waves or not (np.array_equal(rows_a, rows_b) and np.array_equal(more_a, more_b)):
        return
    settings = Settings(b.dtype.name, a.target.name)
    takes_a, takes_b = (
        {
            match.instruction: match.confirmed
            for match in operand_matches(Layout(layout.encoding, settings))
            if match.operand is not Matrix.C and match.is_valid and not match.transposed
        }
        for layout in (a, b)
    )
    if name := next((name for name in takes_b if name in takes_a), None):
        yield (
            f"Nothing need move for {name}{unless_confirmed(takes_a[name])}: it can take A "
            "in place of B, if its other operand is loaded in A's order of k"
        )


def _differences(a: Layout, b: Layout, pairing: Pairing, unwanted: int) -> Iterator[str]:
    target = a.target
    if b.target.wave_size != target.wave_size:
        yield f"B is for {b.target.name}, but both are taken to run on A's {target.name}"
    for name, encoding in (("A", a.encoding), ("B", b.encoding)):
        if encoding.num_lanes != target.wave_size:
            yield (
                f"{name}'s lane dim is {encoding.num_lanes}; its threads are counted "
                f"in {target.name}'s waves of {target.wave_size}"
            )
    if pairing.grid:
        yield (
            "B is one wave's tile, so each piece of A is assumed to go to the wave that holds most "
            "of it. A GEMM whose waves share this operand, or split its K, still needs LDS"
        )
    elif a.encoding.num_threads != b.encoding.num_threads:
        yield (
            f"A has {count(a.encoding.num_threads, 'thread')} and B has {b.encoding.num_threads}; "
            "both are counted from thread 0 of one block"
        )
    if a.distribution.num_replicas > 1:
        yield f"A has {a.distribution.num_replicas} copies of each element; the nearest one is used"
    if b.distribution.num_replicas > 1:
        yield f"B has {b.distribution.num_replicas} copies of each element; all must be filled"
    if unwanted:
        yield f"B does not hold {count(unwanted, 'element')} of the tile"
    if a.dtype != b.dtype:
        yield f"Each element is also converted from {a.dtype.name} to {b.dtype.name}"
