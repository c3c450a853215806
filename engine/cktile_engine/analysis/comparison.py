"""Whether layout A can feed layout B, and what must move.

>>> from cktile_engine.tile.encoding import Encoding
>>> by_rows = Layout(Encoding([], [[64, 2], [3]], [[1]], [[0]], [1, 2], [1, 0]))
>>> by_columns = Layout(Encoding([], [[64, 2], [3]], [[1]], [[0]], [2, 1], [0, 1]))
>>> found = compare(by_rows, by_columns)
>>> found.verdict.value, found.permutation.tolist()
('registers', [[0, 3, 1, 4, 2, 5]])
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from cktile_engine.analysis.exchange import Exchange, Need, Pairing, pairings, tilings
from cktile_engine.analysis.fragments import Plane
from cktile_engine.analysis.matrix_operands import operand_matches
from cktile_engine.catalogue.matrix_instructions import Matrix
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout, Settings
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.distribution import Owner
from cktile_engine.wording import count, point, sentence, shape, unless_confirmed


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
    """The first register of B whose element needs the most."""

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
    """On A's target. B's tile is A's, its transpose, a slice, or one wave's piece of either."""
    tiles = a.encoding.x_lengths, b.encoding.x_lengths
    ways = _pairings(a, b)
    if not ways:
        step = "give B a tile that is A's, or one wave's tile that divides it"
        if _pairings(b, a):
            step = "the other way round they can be compared"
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
        notes.append("Which register to take differs from thread to thread, so each takes a select")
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
    """If B is only there to be multiplied, A may do in its place."""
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
        yield f"A has {a.distribution.num_replicas} copies of each element; the nearest is taken"
    if b.distribution.num_replicas > 1:
        yield f"B has {b.distribution.num_replicas} copies of each element; all must be filled"
    if unwanted:
        yield f"B does not hold {count(unwanted, 'element')} of the tile"
    if a.dtype != b.dtype:
        yield f"Each element is also converted from {a.dtype.name} to {b.dtype.name}"
