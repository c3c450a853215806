"""The two encodings of a transposing LDS read: its window's, and that of the registers it fills.

A group of G lanes reads `run` rows of G elements, a run in each lane, and each lane then gets one
column. Below, the registers are an MFMA operand of 32 × 16, so the window is 16 × 32.

>>> from cktile_engine.hardware.transposing_reads import transposing_read
>>> read = transposing_read("gfx950", 16)
>>> operand = Encoding([], [[32], [2, 2, 4]], [[2, 1]], [[1, 0]], [2, 2], [0, 2])
>>> window = window_for_transposing_read(operand, read)
>>> window.hs, delivered_by_transposing_read(window, read) == operand
(((2, 2, 4), (2, 4, 4)), True)

CK matches the last digits literally, so the same operand is refused if its K is split differently:

>>> long_runs = Encoding([], [[32], [2, 8]], [[2, 1]], [[0, 0]], [2], [1])
>>> try:
...     window_for_transposing_read(long_runs, read)
... except Misfit as misfit:
...     misfit.rule, misfit.nearest.hs, misfit.is_same_layout
(2, ((32,), (2, 2, 4)), True)
"""

from functools import cached_property
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from cktile_engine import limits
from cktile_engine.findings import InputError
from cktile_engine.hardware.transposing_reads import EXCHANGING_LANES, TransposingRead
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.encoding import DimId, Encoding
from cktile_engine.tile.validation import check_encoding, require, structural_errors
from cktile_engine.wording import count, listing, sentence


class _Core(NamedTuple):
    """The last H lengths of both X dims, and which of them end the lane dim."""

    hs: tuple[tuple[int, ...], tuple[int, ...]]
    lane: tuple[DimId, ...]


class Misfit(InputError):
    """One of the four rules of CK's traits is broken. CK itself does not say which."""

    def __init__(self, rule: int, why: str, encoding: Encoding, cores: list[_Core]) -> None:
        super().__init__(f"it breaks rule {rule} of 4: {why}")
        self.rule, self._encoding, self._cores = rule, encoding, cores

    @cached_property
    def nearest(self) -> Encoding | None:
        """The closest encoding that CK accepts for the same tile and threads, by elements moved."""
        encoding = self._encoding
        is_small = encoding.num_threads * encoding.thread_buffer_size <= limits.MAX_ELEMENTS
        if self.rule == 1 or not (encoding.ps and is_small) or check_encoding(encoding):
            return None
        fitting = filter(None, (_refitted(encoding, core) for core in self._cores))
        return max(fitting, key=self._elements_kept, default=None)

    @property
    def is_same_layout(self) -> bool:
        """Whether every thread has the same elements in `nearest`."""
        return self.nearest is not None and self._elements_kept(self.nearest) == 1

    @property
    def fix(self) -> str | None:
        if (nearest := self.nearest) is None:
            return None
        names, old = nearest.labels, self._encoding
        lane, ys = (", ".join(names[dim] for dim in dims) for dims in (nearest.ps[-1], nearest.ys))
        effect = "Every thread keeps its elements"
        if not self.is_same_layout:
            effect = "That moves elements between threads"
        splits = [f"X{x} as {list(h)}" for x, h in enumerate(nearest.hs) if h != old.hs[x]]
        steps = [f"split {listing(splits)}"] * bool(splits)
        steps += [f"let the lane be {lane}"] * bool(splits or nearest.ps != old.ps)
        steps += [f"let the Ys be {ys}"] * bool(splits or nearest.ys != old.ys)
        return f"{sentence('; '.join(steps))}. {effect}."

    def _elements_kept(self, other: Encoding) -> float:
        old, new = (np.sort(TileDistribution(each).elements) for each in (self._encoding, other))
        return float(np.mean(old == new)) if old.shape == new.shape else 0


def _cores(group: int, read: TransposingRead) -> tuple[_Core, _Core]:
    """The cores of the window's encoding and of the registers' encoding."""
    columns = (group // EXCHANGING_LANES, EXCHANGING_LANES // read.run, read.run)
    rows, at = [DimId(1, minor) for minor in range(len(read.rows))], read.rows_before_runs
    window = _Core((read.rows, columns), (DimId(2, 0), *rows[:at], DimId(2, 1), *rows[at:]))
    return window, _Core(((group,), (read.run,)), (DimId(1, 0),))


def delivered_by_transposing_read(window: Encoding, read: TransposingRead) -> Encoding:
    """CK's `OutputTileDistributionTraits`."""
    return _exchanged(window, [_cores(group, read) for group in read.groups])


def window_for_transposing_read(registers: Encoding, read: TransposingRead) -> Encoding:
    """CK's `InputTileDistributionTraits`."""
    return _exchanged(registers, [_cores(group, read)[::-1] for group in read.groups])


def _exchanged(encoding: Encoding, options: list[tuple[_Core, _Core]]) -> Encoding:
    def misfit(rule: int, why: str) -> Misfit:
        return Misfit(rule, why, encoding, [core for core, _ in options])

    require(structural_errors(encoding))
    if len(encoding.hs) != 2:
        raise misfit(1, f"the tile must have 2 X dims, and has {count(len(encoding.hs), 'X dim')}")
    fitting = (pair for pair in options if all(map(_ends_with, encoding.hs, pair[0].hs)))
    if (pair := next(fitting, None)) is None:
        raise misfit(2, _wrong_lengths(encoding, [core for core, _ in options]))
    old, new = pair
    outer = [h[: len(h) - len(end)] for h, end in zip(encoding.hs, old.hs, strict=True)]
    lane = _shifted(old.lane, outer)
    if not (encoding.ps and _ends_with(encoding.ps[-1], lane)):
        wanted = ", ".join(encoding.labels[dim] for dim in lane)
        raise misfit(3, f"the last P dim, which is the lane, must end in {wanted}")
    if encoding.ys[-1:] != ((last := DimId(2, len(encoding.hs[1]) - 1)),):
        raise misfit(4, f"the last Y dim must be {encoding.labels[last]}, the last H of X1")
    outer.reverse()
    hs = [(*start, *end) for start, end in zip(outer, new.hs, strict=True)]
    ps = [_turned(parts) for parts in encoding.ps]
    ps[-1] = ps[-1][: -len(lane)] + _shifted(new.lane, outer)
    ys = (*_turned(encoding.ys[:-1]), DimId(2, len(hs[1]) - 1))
    return assemble([encoding.rs, *hs], ps, ys)


def _wrong_lengths(encoding: Encoding, cores: list[_Core]) -> str:
    ends = [list(dict.fromkeys(core.hs[x] for core in cores)) for x in (0, 1)]
    return ", and ".join(
        f"the H lengths of X{x} must end in {listing((str(list(end)) for end in ends[x]), 'or')}, "
        f"but are {list(map(int, lengths))}"
        for x, lengths in enumerate(encoding.hs)
        if not any(_ends_with(lengths, end) for end in ends[x])
    )


def _ends_with(whole: tuple[object, ...], end: tuple[object, ...]) -> bool:
    return whole[-len(end) :] == end


def _shifted(dims: tuple[DimId, ...], outer: list[tuple[int, ...]]) -> tuple[DimId, ...]:
    return tuple(DimId(major, minor + len(outer[major - 1])) for major, minor in dims)


def _turned(dims: tuple[DimId, ...]) -> tuple[DimId, ...]:
    return tuple(DimId(3 - major if major else 0, minor) for major, minor in dims)


class _Factor(Struct, eq=False):
    """A 2 or the odd part of one dim's length."""

    length: int
    dim: DimId | None = None


def _refitted(encoding: Encoding, core: _Core) -> Encoding | None:
    """The core takes the lowest factors of 2. The others keep their owners where they can."""
    factors = {dim.id: _factors(int(dim.length), dim.id) for dim in encoding.dims.values()}
    rhs: list[list[_Factor]] = [[], [], []]
    for dim in sorted(factors):
        rhs[dim.major] += factors[dim]
    *ps, ys = ([f for dim in dims for f in factors[dim]] for dims in (*encoding.ps, encoding.ys))
    wanted = [prod(each.length for each in parts) for parts in ps]
    wanted[-1], rest = divmod(wanted[-1], prod(core.hs[m - 1][n] for m, n in core.lane))
    for row, lengths in zip(rhs[1:], core.hs, strict=True):
        twos, needed = [each for each in row if each.length == 2], prod(lengths).bit_length() - 1
        if rest or len(twos) < needed:
            return None
        for holder in (row, *ps, ys):
            holder[:] = (each for each in holder if each not in twos[-needed:])
    for parts, length in zip(ps, wanted, strict=True):
        while prod(each.length for each in parts) > length:
            spare = next(each for each in parts if each.length == 2)
            parts.remove(spare)
            rhs[0].remove(spare) if spare in rhs[0] else ys.append(spare)
    for parts, length in zip(ps, wanted, strict=True):
        while prod(each.length for each in parts) < length:
            if more := next((each for each in reversed(ys) if each.length == 2), None):
                ys.remove(more)
            else:
                rhs[0].append(more := _Factor(2))
            parts.append(more)
    _join(rhs, [*ps, ys])
    for row, lengths in zip(rhs[1:], core.hs, strict=True):
        row += map(_Factor, lengths)
    ps[-1] += (rhs[major][minor - len(core.hs[major - 1])] for major, minor in core.lane)
    ids = {f: DimId(major, minor) for major, row in enumerate(rhs) for minor, f in enumerate(row)}
    return assemble(
        [[each.length for each in row] for row in rhs],
        [[ids[each] for each in parts] for parts in ps if parts],
        [ids[each] for each in (*ys, rhs[2][-1])],
    )


def _factors(length: int, dim: DimId) -> list[_Factor]:
    twos = (length & -length).bit_length() - 1
    return [_Factor(each, dim) for each in (length >> twos, *[2] * twos) if each > 1]


def _join(rhs: list[list[_Factor]], owners: list[list[_Factor]]) -> None:
    """Merge the factors of a dim that are still adjacent in their owner."""
    for row in rhs:
        for slow, fast in list(pairwise(row)):
            owner = next((each for each in owners if (slow, fast) in pairwise(each)), None)
            if owner and slow.dim == fast.dim:
                fast.length *= slow.length
                row.remove(slow)
                owner.remove(slow)
