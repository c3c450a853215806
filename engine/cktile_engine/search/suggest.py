"""The best encodings for a tile, by the model of a copy and, with a partner, of LDS.

>>> best = suggest(Request((64, 64), threads=256)).candidates[0]
>>> best.layout.encoding.hs, best.coalescing.used
(((2, 4, 8), (8, 8)), 1.0)
"""

from bisect import insort
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from math import gcd, log2, prod

import numpy as np

from cktile_engine import limits
from cktile_engine.access.strided import StridedAccesses
from cktile_engine.analysis.bandwidth import FITTED_TARGET, terms_of, weigh
from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES
from cktile_engine.layout import Layout
from cktile_engine.search.candidates import MAX_CANDIDATES, Candidate, candidates, operand_encodings
from cktile_engine.search.partners import Partnership
from cktile_engine.search.requests import Request
from cktile_engine.search.suggestion import Suggestion, Suggestions
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.validation import CK_MAX_P_AND_Y_DIMS
from cktile_engine.wording import a_or_an, count, shape

# A copy hardly notices more instructions, but a kernel with other work does.
_COST_OF_HALVING_THE_VECTOR = 0.01
# An H100 does not mind which lane takes what, but AMD's GCN coalesces four neighbours at a time.
_COST_OF_TURNED_LANES = 0.005
# In the time of one LDS cycle, an H100's memory brings each of its SMs about this many bytes.
_BYTES_PER_LDS_CYCLE = 13
_REPORT_EVERY = 256
_TIE = 5e-4  # costs are shown to three decimals


class SearchCancelled(Exception):
    """`cancelled` answered yes."""


def suggest(
    request: Request,
    limit: int | None = 10,
    progress: Callable[[float], None] | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Suggestions:
    """`progress` gets a rising fraction. Both are called on the calling thread, and often."""
    if limit is not None and limit < 1:
        raise InputError(f"the number of suggestions must be at least 1, not {limit}")

    def report(fraction: float) -> None:
        if cancelled and cancelled():
            raise SearchCancelled
        if progress:
            progress(fraction)

    report(0)
    found = list(islice(_all_candidates(request), MAX_CANDIDATES + 1))
    is_complete, found = len(found) <= MAX_CANDIDATES, found[:MAX_CANDIDATES]
    if not found:
        raise InputError(_why_none(request))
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
        layouts = ((Layout(_encoding(found[i]), request.settings), costs[i]) for i in order[:limit])
        best = [Suggestion(request, layout, cost, None) for layout, cost in layouts]
    report(1)
    return Suggestions(tuple(best), len(found), is_complete, _doubts(best[0]))


def cost_of(request: Request, encoding: Encoding) -> float:
    """What the search would give this encoding."""
    (cost,) = _copy_costs(request, [encoding])
    if request.partner:
        trip = Partnership(request, request.partner).trip(encoding)
        return cost + _cycle_weight(request) * trip.cycles
    return cost


def _cycle_weight(request: Request) -> float:
    return _BYTES_PER_LDS_CYCLE / request.sample.dtype.bytes_of(prod(request.tile))


def _all_candidates(request: Request) -> Iterator[Candidate | Encoding]:
    sample = request.sample
    lanes, waves = sample.target.lanes_and_waves(request.threads)
    if request.warp and request.operand:
        grids = operand_encodings(request.tile, request.warp, waves, request.operand.axes)
        yield from (g for g in grids if g.num_threads * g.thread_buffer_size <= limits.MAX_ELEMENTS)
    elif _held(request) <= limits.MAX_ELEMENTS:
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
        yield round(weigh(terms_of(pattern, sample.target.cache)) * (1 + distaste), 6)


def _with_trips(
    request: Request,
    partnership: Partnership,
    ranked: list[tuple[float, Candidate | Encoding]],
    limit: int,
    report: Callable[[float], None],
) -> list[Suggestion]:
    """Counting conflicts is slow, so it stops once no trip could lift the next into the list."""
    weight = _cycle_weight(request)
    least, best = weight * partnership.least_cycles, list[Suggestion]()
    for index, (cost, each) in enumerate(ranked):
        if len(best) == limit and cost + least >= best[-1].cost:
            break
        report(0.5 + 0.5 * index / len(ranked))
        layout = Layout(_encoding(each), request.settings, request.lds)
        trip = partnership.trip(layout.encoding)
        if trip.buffer and trip.buffer.scheme:
            layout = replace(layout, lds=trip.buffer.descriptor)
        suggestion = Suggestion(request, layout, cost + weight * trip.cycles, trip)
        insort(best, suggestion, key=lambda kept: kept.cost)
        del best[limit:]
    return best


def _encoding(candidate: Candidate | Encoding) -> Encoding:
    return candidate.encoding() if isinstance(candidate, Candidate) else candidate


def _held(request: Request) -> int:
    """Threads × registers, with the copies that threads which do not divide the tile must hold."""
    return prod(request.tile) * request.threads // gcd(request.threads, prod(request.tile))


def _why_none(request: Request) -> str:
    what = f"{request.threads} threads cannot cover {a_or_an(shape(request.tile))} tile"
    if not (request.operand or request.sample.placement.moves_whole_packs):
        pack = request.sample.dtype.packed_size
        return f"{what}: its rows, strides and origin must be whole packs of {pack} elements"
    if request.operand and request.operand.which == "C":
        waves = count(request.threads // request.sample.target.wave_size, "wave")
        return f"{what}: its tiles of operand C cannot be shared evenly among {waves}"
    if request.operand or _held(request) > limits.MAX_ELEMENTS:
        return f"{what}: with the copies that they need, its elements are over the limit of 2^22"
    return f"{what} within CK's limit of {CK_MAX_P_AND_Y_DIMS} P and Y dims; merge some of its dims"


def _doubts(best: Suggestion) -> tuple[str, ...]:
    doubts, target = list(best.coalescing.doubts), best.layout.target.name
    if best.trip:
        doubts += (*best.trip.write.doubts, *best.trip.read.doubts)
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
    wanted = request.threads, request.sample.target.wave_size
    if not covers or (encoding.num_threads, encoding.num_lanes) != wanted:
        why = f"it does not cover the tile with {wanted[0]} threads in waves of {wanted[1]}"
        return Baseline(None, None, None, f"The present layout has no cost, since {why}.")
    cost, ranked = cost_of(request, encoding), list(enumerate(found.candidates))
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
