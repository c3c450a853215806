"""What a block really loads when its lane dim is not the wave size.

CK takes wave = thread / W and lane = thread % W, and a P's leading digit takes what is left over.
"""

from typing import NamedTuple

import numpy as np

from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Mask
from cktile_engine.wording import count


class WaveMismatch(NamedTuple):
    missed: Mask  # in the tile's shape
    past: int  # registers whose element lies outside the tile


def wave_mismatch(layout: Layout) -> WaveMismatch:
    """For a block that keeps its thread count, and has one or two P dims."""
    encoding, distribution = layout.encoding, layout.distribution
    waves, lanes = np.divmod(np.arange(encoding.num_threads), layout.target.wave_size)
    digits = {}
    for parts, rest in zip(reversed(encoding.ps), (lanes, waves), strict=False):
        for dim in reversed(parts[1:]):
            rest, digits[dim] = np.divmod(rest, encoding.length_of(dim))
        digits |= dict.fromkeys(parts[:1], rest)
    starts = np.zeros((len(lanes), len(encoding.hs)), np.int64)
    for dim, digit in digits.items():
        if (x := encoding.dims[dim].x) is not None:
            starts[:, x] += digit * encoding.dims[dim].step
    coords = starts[:, None] + distribution.coords[0]
    inside = (coords < encoding.x_lengths).all(axis=-1)
    missed = ~distribution.holes
    missed[tuple(coords[inside].T)] = False
    return WaveMismatch(missed, int((~inside).sum()))


def consequence(layout: Layout, found: WaveMismatch) -> str:
    encoding, wave_size = layout.encoding, layout.target.wave_size
    text = (
        f"With its {encoding.num_threads} threads, {int(found.missed.sum())} of the "
        f"{count(found.missed.size, 'element')} are never loaded"
    )
    if not found.past:
        return text
    who = "waves" if encoding.num_lanes > wave_size else "lanes"
    return f"{text}, and the extra {who} run past the tile, by {count(found.past, 'element')}"
