"""Ranks encodings for a tile by modelled copy time, plus any LDS round trip or reduction.

>>> best = suggest(Request((64, 64), threads=256)).candidates[0]
>>> best.layout.encoding.hs, best.coalescing.used
(((2, 4, 8), (8, 8)), 1.0)

Without a block size, it tries them all:

>>> best = suggest(Request((1, 5120), threads=None)).candidates[0].layout
>>> best.encoding.num_threads, best.vector_bytes
(128, 16)
"""

from bisect import insort
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from math import gcd, log2, prod
from operator import attrgetter

import numpy as np

from cktile_engine import limits
from cktile_engine.access.strided import StridedAccesses
from cktile_engine.analysis.bandwidth import FITTED_TARGET, terms_of, weigh
from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import USUAL_BLOCK_THREADS, WIDEST_ACCESS_BYTES
from cktile_engine.layout import Layout
from cktile_engine.search.candidates import (
    MAX_CANDIDATES,
    Candidate,
    Digit,
    candidates,
    operand_encodings,
)
from cktile_engine.search.partners import Partnership
from cktile_engine.search.requests import Request
from cktile_engine.search.suggestion import Suggestion, Suggestions
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.encoding import DimId, Encoding, Role
from cktile_engine.tile.validation import CK_MAX_P_AND_Y_DIMS
from cktile_engine.wording import a_or_an, count, shape

# Extra instructions barely slow a pure copy, but they do slow a kernel with other work.
_COST_OF_HALVING_THE_VECTOR = 0.01
# An H100 does not mind which lane takes what, but AMD's GCN coalesces four neighbours at a time.
_COST_OF_TURNED_LANES = 0.005
# In the time of one LDS cycle, an H100's memory brings each of its SMs about this many bytes.
_BYTES_PER_LDS_CYCLE = 13
# A kernel's other tiles must suit its block too, and CK's shapes are made for powers of two.
_COST_OF_DOUBLING_THE_BLOCK, _COST_OF_AN_ODD_BLOCK = 0.015, 0.03
_COST_OF_A_BLOCK_WITH_HALF_THE_VECTOR = 0.03
_COST_OF_FILLING_THE_REGISTERS = 0.1  # for each doubling past half of them
_LANES_PER_LDS_CYCLE = 32
_REPORT_EVERY = 256
_TIE = 5e-4  # costs are shown to three decimals


class SearchCancelled(Exception):
    """Raised when the `cancelled` callback returns true."""


def suggest(
    request: Request,
    limit: int | None = 10,
    progress: Callable[[float], None] | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Suggestions:
    """Find the best encodings for a request, best first.

    `progress` receives a rising fraction. It and `cancelled` are called often, on the calling
    thread.
    """
    if limit is not None and limit < 1:
        raise InputError(f"the number of suggestions must be at least 1, not {limit}")

    def report(fraction: float) -> None:
        if cancelled and cancelled():
            raise SearchCancelled
        if progress:
            progress(fraction)

    report(0)
    if request.threads is None:
        return _over_block_sizes(request, limit, report)
    found = list(
        islice(
            filter(partial(_can_reduce, request), _all_candidates(request, request.threads)),
            MAX_CANDIDATES + 1,
        )
    )
    is_complete, found = len(found) <= MAX_CANDIDATES, found[:MAX_CANDIDATES]
    if not found:
        raise InputError(_why_none(request, request.threads))
    if request.reduce is not None and not request.operand:
        # Loads take most of a reduction's time, so its shuffles only decide among the widest.
        widest = _vector_of(found[0])
        found = [each for each in found if _vector_of(each) == widest]
    share, costs = 0.5 if request.partner else 1, []
    for index, cost in enumerate(_copy_costs(request, found)):
        if index % _REPORT_EVERY == 0:
            report(share * index / len(found))
        costs.append(cost)
    order = sorted(range(len(found)), key=costs.__getitem__)
    if request.partner:
        partnership = Partnership(request, request.partner)
        ranked = [(costs[index], found[index]) for index in order]
        best = _with_trips(request, partnership, ranked, limit or len(found), report)
    else:
        layouts = (
            (Layout(_encoding(request, found[i]), request.settings), costs[i])
            for i in order[:limit]
        )
        best = [Suggestion(request, layout, cost, None) for layout, cost in layouts]
    report(1)
    return Suggestions(tuple(best), len(found), is_complete, _doubts(best[0]))


def _over_block_sizes(
    request: Request, limit: int | None, report: Callable[[float], None]
) -> Suggestions:
    """Block sizes that need more copies of the elements than another are left out."""
    copies = {threads: _held(request, threads) for threads in request.block_sizes}
    sizes = [n for n in copies if request.operand or copies[n] == min(copies.values())]
    searches, refusals = list[Suggestions](), list[InputError]()
    for done, threads in enumerate(sizes):
        progress = partial(lambda done, part: report((done + part) / len(sizes)), done)
        try:
            searches.append(suggest(replace(request, threads=threads), limit, progress))
        except InputError as refusal:
            refusals.append(refusal)
    if not searches:
        raise refusals[0]
    lists = [
        [replace(each, cost=each.cost + _block_cost(each.layout)) for each in search.candidates]
        for search in searches
    ]
    best = sorted(chain(*lists), key=attrgetter("cost"))
    leaders = sorted((each[0] for each in lists), key=attrgetter("cost"))
    considered = sum(search.considered for search in searches)
    is_complete = all(search.is_complete for search in searches)
    report(1)
    return Suggestions(
        tuple(best[:limit]), considered, is_complete, _doubts(best[0]), tuple(leaders)
    )


def _block_cost(layout: Layout) -> float:
    threads = layout.encoding.num_threads
    doublings, is_odd = abs(log2(threads / USUAL_BLOCK_THREADS)), threads.bit_count() > 1
    halvings = log2(WIDEST_ACCESS_BYTES / layout.instruction_bytes)
    crowding = max(log2(2 * layout.num_vgprs / layout.target.registers_per_lane), 0)
    return (
        _COST_OF_DOUBLING_THE_BLOCK * doublings
        + _COST_OF_AN_ODD_BLOCK * is_odd
        + _COST_OF_A_BLOCK_WITH_HALF_THE_VECTOR * halvings
        + _COST_OF_FILLING_THE_REGISTERS * crowding
    )


def cost_of(request: Request, encoding: Encoding) -> float:
    """The cost that the search would assign to this encoding."""
    (cost,) = _copy_costs(request, [encoding])
    if request.partner:
        trip = Partnership(request, request.partner).trip(encoding)
        return cost + _cycle_weight(request) * trip.cycles
    return cost


def _cycle_weight(request: Request) -> float:
    return _BYTES_PER_LDS_CYCLE / request.sample.dtype.bytes_of(prod(request.tile))


def _all_candidates(request: Request, threads: int) -> Iterator[Candidate | Encoding]:
    sample = request.sample
    lanes, waves = sample.target.lanes_and_waves(threads)
    if request.warp and request.operand:
        grids = operand_encodings(request.tile, request.warp, waves, request.operand.axes)
        yield from (g for g in grids if g.num_threads * g.thread_buffer_size <= limits.MAX_ELEMENTS)
    elif _held(request, threads) <= limits.MAX_ELEMENTS:
        along, pack = sample.tensor.contiguous_dim, sample.dtype.packed_size
        if sample.placement.moves_whole_packs:
            widest = max(sample.loads.elements_per_lane, pack)
            yield from candidates(request.tile, along, widest, lanes, waves, pack)


def _copy_costs(request: Request, found: list[Candidate | Encoding]) -> Iterator[float]:
    sample, dtype = request.sample, request.sample.dtype
    strides, start = sample.tensor.strides, dtype.bytes_of(sample.tensor.origin_offset)
    for each in found:
        if isinstance(each, Candidate):
            pattern = each.pattern(strides, start, dtype)
        else:
            pattern = StridedAccesses.of(Layout(each, request.settings).loads)
        halvings = log2(WIDEST_ACCESS_BYTES / pattern.width)
        is_turned = any(0 < apart < pattern.lanes[-1][1] for _, apart in pattern.lanes)
        distaste = _COST_OF_HALVING_THE_VECTOR * halvings + _COST_OF_TURNED_LANES * is_turned
        copy = weigh(terms_of(pattern, sample.target.cache)) * (1 + distaste)
        yield round(copy + _cycle_weight(request) * _reduction_cycles(request, each), 6)


def _reduction_shares(each: Candidate | Encoding, x: int) -> tuple[int, int, int]:
    """The lanes and the waves that share a result, and the results of all threads together."""
    if isinstance(each, Candidate):
        along = each.shares(x + 1)
        lanes, waves = along[Digit.LANE], along[Digit.WAVE]
        digits = prod(length for row in each.rows for _, length in row)
        return lanes, waves, digits // (along[Digit.REPEAT] * along[Digit.VECTOR])
    own, lanes, waves = (
        prod(dim.length for dim in each.h_dims(x) if dim.role is role)
        for role in (Role.REGISTER, Role.LANE, Role.WAVE)
    )
    return lanes, waves, each.num_threads * each.thread_buffer_size // own


def _reduction_cycles(request: Request, each: Candidate | Encoding) -> float:
    """Shuffles go through the LDS unit. Across waves, one write is followed by a read for each."""
    if request.reduce is None:
        return 0
    lanes, waves, results = _reduction_shares(each, request.reduce)
    return (log2(lanes) + (1 + waves) * (waves > 1)) * results / _LANES_PER_LDS_CYCLE


def _vector_of(each: Candidate | Encoding) -> int:
    assert isinstance(each, Candidate)
    return prod(each.shares(major)[Digit.VECTOR] for major in range(len(each.rows)))


def _can_reduce(request: Request, each: Candidate | Encoding) -> bool:
    """False with copies in other lanes, which CK's `block_tile_reduce_sync` would add up too."""
    if request.reduce is None or not isinstance(each, Candidate):
        return True
    return each.shares(0)[Digit.LANE] == 1


def _with_trips(
    request: Request,
    partnership: Partnership,
    ranked: list[tuple[float, Candidate | Encoding]],
    limit: int,
    report: Callable[[float], None],
) -> list[Suggestion]:
    """Add LDS costs. Counting conflicts is slow, so stop once no candidate can enter the list."""
    weight = _cycle_weight(request)
    least, best = weight * partnership.least_cycles, list[Suggestion]()
    for index, (cost, each) in enumerate(ranked):
        if len(best) == limit and cost + least >= best[-1].cost:
            break
        report(0.5 + 0.5 * index / len(ranked))
        layout = Layout(_encoding(request, each), request.settings, request.lds)
        trip = partnership.trip(layout.encoding)
        if trip.buffer and trip.buffer.scheme:
            layout = replace(layout, lds=trip.buffer.descriptor)
        suggestion = Suggestion(request, layout, cost + weight * trip.cycles, trip)
        insort(best, suggestion, key=lambda kept: kept.cost)
        del best[limit:]
    return best


def _encoding(request: Request, candidate: Candidate | Encoding) -> Encoding:
    """CK cannot reduce a tile unless a Y is left, so another X gets one of length 1 if need be."""
    made = candidate.encoding() if isinstance(candidate, Candidate) else candidate
    others = [major for major in range(1, len(made.rhs)) if major - 1 != request.reduce]
    if request.reduce is None or not others or any(y.major in others for y in made.ys):
        return made
    major, rhs = others[0], [*map(list, made.rhs)]
    if made.dims[DimId(major, len(rhs[major]) - 1)].owner:
        rhs[major].append(1)
    return assemble(rhs, made.ps, [DimId(major, len(rhs[major]) - 1), *made.ys])


def _held(request: Request, threads: int) -> int:
    """Threads × registers, with the copies that threads which do not divide the tile must hold."""
    return prod(request.tile) * threads // gcd(threads, prod(request.tile))


def _why_none(request: Request, threads: int) -> str:
    what = f"{threads} threads cannot cover {a_or_an(shape(request.tile))} tile"
    if not (request.operand or request.sample.placement.moves_whole_packs):
        pack = request.sample.dtype.packed_size
        return f"{what}: its rows, strides and origin must be whole packs of {pack} elements"
    if request.operand and request.operand.which == "C":
        waves = count(threads // request.sample.target.wave_size, "wave")
        return f"{what}: its tiles of operand C cannot be shared evenly among {waves}"
    if request.operand or _held(request, threads) > limits.MAX_ELEMENTS:
        return f"{what}: with the copies that they need, its elements are over the limit of 2^22"
    if request.reduce is not None and next(_all_candidates(request, threads), None):
        return f"{what} without copies in other lanes, which CK's reduction would count again"
    return f"{what} within CK's limit of {CK_MAX_P_AND_Y_DIMS} P and Y dims; merge some of its dims"


def _doubts(best: Suggestion) -> tuple[str, ...]:
    doubts, target = list(best.coalescing.doubts), best.layout.target.name
    if best.trip:
        doubts += (*best.trip.write.doubts, *best.trip.read.doubts)
    if best.request.reduce is not None:
        doubts.append("that a reduction takes as long as its count of LDS cycles suggests")
    if target != FITTED_TARGET:
        doubts.append(f"that {target} ranks layouts as the NVIDIA H100 behind the model does")
    return tuple(dict.fromkeys(doubts))


@dataclass(frozen=True)
class Baseline:
    cost: float | None  # None if the layout does not do what the candidates do
    equals: int | None  # the index of the candidate that moves the same vectors in every thread
    ties: int | None  # the index of the first candidate of the same cost
    sentence: str


def baseline(layout: Layout, found: Suggestions) -> Baseline:
    best, encoding = found.candidates[0], layout.encoding
    request = best.request
    covers = encoding.x_lengths == request.tile and not layout.distribution.holes.any()
    threads = encoding.num_threads if found.by_block_size else request.threads
    wanted = threads, request.sample.target.wave_size
    if not covers or (encoding.num_threads, encoding.num_lanes) != wanted:
        why = f"it does not cover the tile with {wanted[0]} threads in waves of {wanted[1]}"
        return Baseline(None, None, None, f"The present layout has no cost, since {why}.")
    cost = cost_of(request, encoding) + _block_cost(layout) * bool(found.by_block_size)
    ranked = list(enumerate(found.candidates))
    ties = [(index, each) for index, each in ranked if abs(each.cost - cost) < _TIE]
    equals = next((index for index, each in ties if _moves_alike(layout, each.layout)), None)
    if equals is not None:
        is_level = equals > 0 and ties[0][0] == 0
        standing = f"it is number {equals + 1}" + (", as cheap as number 1" if is_level else "")
    elif ties:
        standing = f"it ties with number {ties[0][0] + 1}"
    else:
        more = "more" if cost > best.cost else "less"
        standing = f"{abs(cost / best.cost - 1):.1%} {more} than number 1"
    sentence = f"The present layout costs {cost:.3f}: {standing}."
    return Baseline(cost, equals, ties[0][0] if ties else None, sentence)


def _moves_alike(a: Layout, b: Layout) -> bool:
    first, second = (np.sort(each.distribution.elements, axis=1) for each in (a, b))
    return a.vector_bytes == b.vector_bytes and np.array_equal(first, second)
