"""Other ways for the same threads to load the same tile, with vectors at least as wide.

Conflicts and coalescing follow from where a wave's lanes lie, so one encoding stands for all that
place their lanes alike. That is one of CK's patterns if it can be, or else the present digits in
another order:

>>> from cktile_engine import Layout
>>> present = Layout(Pattern2D(Raking.THREAD, 256, 256, 32, 8).encoding())
>>> first = other_writers(present)[0]
>>> present.encoding.hs, first.layout.encoding.hs, first.raking.value
(((4, 16, 4), (4, 8)), ((4, 4, 16), (4, 8)), 'warp_raked')
"""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, permutations, product, takewhile
from math import gcd

from cktile_engine.catalogue.patterns import Pattern2D, Raking
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.search.candidates import Digit, candidates
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.digits import packed_strides, weighted_digits
from cktile_engine.tile.encoding import DimId, Encoding, Role

_MOST_ORDERS = 120  # of one X's digits, and of all of them together
_MOST_CANDIDATES = 3000
_MOST_WRITERS = 64


@dataclass(frozen=True)
class Writer:
    layout: Layout
    raking: Raking | None  # if it is that pattern of CK's


def other_writers(present: Layout) -> list[Writer]:
    """Other encodings with which the same threads can load the tile, the most likely first."""
    encoding, target = present.encoding, present.target
    if encoding.is_wave_level or encoding.num_lanes != target.wave_size:
        return []
    patterns = dict(_patterns(present))
    rakings = {_digits(each): raking for raking, each in reversed(patterns.items())}
    offered = [*islice(_reordered(encoding), _MOST_ORDERS), *patterns.values(), *_dealt(present)]
    offered.sort(key=lambda each: _digits(each) not in rakings)
    seen, found = {_lanes(encoding)}, list[Writer]()
    for each in offered:
        if (lanes := _lanes(each)) not in seen and len(found) < _MOST_WRITERS:
            seen.add(lanes)
            layout = replace(present, encoding=each)
            if layout.instruction_bytes >= present.instruction_bytes:
                found.append(Writer(layout, rakings.get(_digits(each))))
    return found


def _patterns(present: Layout) -> Iterator[tuple[Raking, Encoding]]:
    tile, threads = present.encoding.x_lengths, present.encoding.num_threads
    if len(tile) == 2 and present.tensor.contiguous_dim == 1:
        last = present.encoding.h_dims(1)[-1:]
        vector = last[0].length if last and last[0].role is Role.REGISTER else 1
        for raking in (Raking.WARP, Raking.BLOCK, Raking.THREAD):
            pattern = Pattern2D(raking, threads, *tile, vector, wave_size=present.target.wave_size)
            with suppress(InputError):
                yield raking, pattern.encoding()


def _reordered(encoding: Encoding) -> Iterator[Encoding]:
    """Reorderings of the H dims in which each keeps its length and its owner."""
    rows = (islice(permutations(range(len(row))), _MOST_ORDERS) for row in encoding.hs)
    for orders in product([tuple(range(len(encoding.rs)))], *rows):
        *ps, ys = (
            [DimId(major, orders[major].index(minor)) for major, minor in dims]
            for dims in (*encoding.ps, encoding.ys)
        )
        rhs = [[row[i] for i in order] for row, order in zip(encoding.rhs, orders, strict=True)]
        yield assemble(rhs, ps, ys)


def _dealt(present: Layout) -> Iterator[Encoding]:
    """The candidates of `suggest`, with waves and repeats outermost where possible."""
    encoding, tensor, dtype = present.encoding, present.tensor, present.dtype
    tile, along = encoding.x_lengths, tensor.contiguous_dim
    widest = gcd(dtype.widest_vector, tile[along])
    every = candidates(
        tile, along, widest, encoding.num_lanes, encoding.num_waves, dtype.packed_size
    )
    least, seen = present.traversal.scalar_per_vector, set[Hashable]()
    wide = takewhile(lambda each: dict(each.rows[along + 1])[Digit.VECTOR] >= least, every)
    for each in islice(wide, _MOST_CANDIDATES):
        loads = each.pattern(packed_strides(tile), 0, dtype)
        if (lanes := (loads.width, loads.lanes)) not in seen:
            seen.add(lanes)
            yield each.encoding()


def _digits(encoding: Encoding) -> Hashable:
    """The encoding's structure, ignoring names and dims of length 1."""
    dims = (encoding.dims[claim.dim] for claim in encoding.claims)
    return tuple((dim.role, dim.x, dim.step, dim.length) for dim in dims if dim.length > 1)


def _lanes(encoding: Encoding) -> Hashable:
    """Where each lane of a wave starts, and the registers that could be its vector."""
    strides, dims = packed_strides(encoding.x_lengths), encoding.dims
    lanes = (dims[dim] for dim in encoding.ps[-1])
    starts = weighted_digits((d.length, 0 if d.x is None else d.step * strides[d.x]) for d in lanes)
    lasts = [dim for dim in encoding.ys if dim.minor == len(encoding.rhs[dim.major]) - 1]
    return starts.tobytes(), frozenset(
        (d.major, dims[d].length) for d in lasts if dims[d].length > 1
    )
