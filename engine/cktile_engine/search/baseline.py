"""Where the user's own layout stands among the suggestions."""

from dataclasses import dataclass

import numpy as np

from cktile_engine.layout import Layout
from cktile_engine.search.suggest import Suggestions, cost_of

_TIE = 5e-4  # costs are shown to three decimals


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
