"""What it costs to reduce a tile along one X dim: within threads, across lanes, across waves.

Each H dim of that X is combined where its owner lives. Here a lane adds up its 4 columns, and
then 8 lanes combine theirs:

>>> rows = Encoding([], [[2, 8], [8, 4]], [[1, 2]], [[1, 0]], [1, 2], [0, 1])
>>> cost = reduction_cost(Layout(rows), 1)
>>> cost.thread_steps, cost.lane_masks, cost.wave_steps, cost.encoding.rs
(3, (1, 2, 4), 0, (8,))
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.tile.algebra import check_reduce, reduce_dims
from cktile_engine.tile.digits import Ints, packed_strides, weighted_digits
from cktile_engine.tile.encoding import Dim, Encoding, Role
from cktile_engine.wording import count, listing, shape, size


@dataclass(frozen=True)
class ReductionCost:
    """The cost of a reduction.

    Steps are per result; each thread has `results_per_thread` results.
    """

    x: int
    results_per_thread: int
    thread_steps: int  # one fewer than the elements that a thread has of each result
    lanes: int
    lane_steps: int  # shuffles
    # the XOR mask of each shuffle step, if XOR shuffles reach all the lanes
    lane_masks: tuple[int, ...] | None
    waves: int
    wave_steps: int  # after one trip through LDS
    lds_bytes: int  # every wave's partial results, in the tile's type
    encoding: Encoding | None  # the reduced encoding; None if a P and a Y share a dim
    sentence: str
    left: str  # the reduced encoding, in words
    notes: tuple[str, ...]


def reduction_costs(layout: Layout) -> tuple[ReductionCost, ...]:
    return tuple(reduction_cost(layout, x) for x in range(len(layout.encoding.hs)))


def reduction_reach(layout: Layout, x: int) -> tuple[list[int], int]:
    """The lanes of wave 0 that share thread 0's results, and how many waves do."""
    dims = [dim for dim in layout.encoding.h_dims(x) if dim.length > 1 and dim.owner]
    partners, wave_size = _partners(layout.encoding, dims), layout.target.wave_size
    return partners[partners < wave_size].tolist(), len(set((partners // wave_size).tolist()))


def reduction_cost(layout: Layout, x: int) -> ReductionCost:
    encoding, wave_size = layout.encoding, layout.target.wave_size
    if not 0 <= x < len(encoding.hs):
        raise InputError(f"there is no X{x}; the tile has {count(len(encoding.hs), 'X dim')}")
    dims = [dim for dim in encoding.h_dims(x) if dim.length > 1 and dim.owner]
    own = prod(dim.length for dim in dims if dim.role is Role.REGISTER)
    near, waves = reduction_reach(layout, x)
    kept = [dim for dim in encoding.dims.values() if dim.x not in (None, x) and dim.owner]
    results = prod(dim.length for dim in kept if dim.role is Role.REGISTER)
    lane_steps, masks = (len(near) - 1).bit_length(), _masks(near)
    lds_bytes = layout.dtype.bytes_of(waves * prod(dim.length for dim in kept)) if waves > 1 else 0

    def names(role: Role) -> str:
        owned = [dim.label for dim in dims if dim.role is role]
        # If the lane dim is not the wave size, a "lane" dim may span waves, and vice versa.
        is_apt = role is Role.REGISTER or encoding.num_lanes == wave_size
        return f" ({' × '.join(owned)})" if is_apt else ""

    stages = []
    if own > 1:
        stages.append(f"{count(own - 1, 'step')} in each thread{names(Role.REGISTER)}")
    if lane_steps:
        stages.append(f"{count(lane_steps, 'shuffle')} across {len(near)} lanes{names(Role.LANE)}")
    if waves > 1:
        stages.append(
            f"{count(waves - 1, 'step')} across {waves} waves{names(Role.WAVE)} "
            f"through {size(lds_bytes)} of LDS"
        )
    each = f", for each of a thread's {results} results" if results > 1 else ""
    try:
        reduced = reduce_dims(encoding, [x])
    except InputError:
        reduced = None
    return ReductionCost(
        x=x,
        results_per_thread=results,
        thread_steps=own - 1,
        lanes=len(near),
        lane_steps=lane_steps,
        lane_masks=masks,
        waves=waves,
        wave_steps=waves - 1,
        lds_bytes=lds_bytes,
        encoding=reduced,
        sentence=listing(stages) + each if stages else "Nothing to combine",
        left=_left(reduced),
        notes=tuple(_notes(layout, x, reduced, masks)),
    )


def _partners(encoding: Encoding, dims: list[Dim]) -> Ints:
    """The threads that hold parts of thread 0's results."""
    claims = [claim for claim in encoding.claims if claim.role is not Role.REGISTER]
    strides = packed_strides([encoding.length_of(claim.dim) for claim in claims])
    return weighted_digits(
        (dim.length, strides[dim.claim])
        for dim in dims
        if dim.claim is not None and dim.role is not Role.REGISTER
    )


def _masks(lanes: list[int]) -> tuple[int, ...] | None:
    bits = tuple(sorted(lane for lane in lanes if lane.bit_count() == 1))
    reached = weighted_digits((2, bit) for bit in bits).tolist()
    return bits if sorted(reached) == sorted(lanes) else None


def _left(reduced: Encoding | None) -> str:
    if reduced is None:
        return "No encoding is left, since a P and a Y share a dim"
    copies = prod(d.length for d in reduced.dims.values() if d.x is None and d.owner)
    what = f"a tile of {shape(reduced.x_lengths)}" if reduced.hs else "one number"
    owners = f", in {copies} copies" if copies > 1 else ""
    return f"Leaves {what}, {reduced.thread_buffer_size} per thread{owners}"


def _notes(
    layout: Layout, x: int, reduced: Encoding | None, masks: tuple[int, ...] | None
) -> Iterator[str]:
    encoding = layout.encoding
    dims = [dim for dim in encoding.dims.values() if dim.length > 1]
    if unused := [dim.label for dim in dims if dim.x == x and not dim.owner]:
        yield f"Nothing uses {listing(unused)}, so the results leave elements out"
    if encoding.ps and encoding.num_lanes != layout.target.wave_size:
        yield (
            f"The lane dim is {encoding.num_lanes}; these are thread 0's steps "
            f"in {layout.target.name}'s waves of {layout.target.wave_size}"
        )
    if masks is None:
        yield "CK's block_tile_reduce_sync takes only powers of two across lanes"
    if copies := [dim for dim in dims if dim.x is None and dim.role is Role.LANE]:
        yield (
            f"CK's block_tile_reduce_sync also combines the copies along "
            f"{listing(dim.label for dim in copies)}, so a sum comes out "
            f"{prod(dim.length for dim in copies)} times too large"
        )
    if reduced and not reduced.ys:
        yield "No Y is left, which CK refuses; give another X a Y of length 1"
    yield from (finding.message for finding in check_reduce(encoding))
