"""Dataflow analysis: which LDS writes can reach each LDS read, over all control-flow paths."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from cktile_engine.access.transfer import fits_in
from cktile_engine.capture.calls import Call, Flow, Pointer
from cktile_engine.capture.descriptors import Described, lds_descriptor, origin_of
from cktile_engine.path.stage import StageRole

_ARRAY_BYTES = 1 << 19  # more than any LDS; each array gets as many bits
_Bytes = int  # a set of LDS bytes, as bits
_Alive = dict[Call, _Bytes]  # what is left of each write


class InLds(NamedTuple):
    described: Described
    places: tuple[Pointer, ...]  # of the buffer, with the descriptor's own offset
    origin: tuple[int | None, ...]

    @property
    def is_exact(self) -> bool:
        return len(self.places) == 1 and None not in (self.places[0].offset, *self.origin)


@dataclass
class Contents:
    met: dict[Call, list[Call]] = field(default_factory=dict)  # by read: the writes
    unwritten: dict[Call, int] = field(default_factory=dict)  # by read: bytes, where it is certain
    clashing: set[Call] = field(default_factory=set)  # writes that overwrite one another's tiles


def in_lds_of(call: Call) -> InLds:
    state = call.lds_state
    assert state
    described = lds_descriptor(state)
    places = (
        Pointer(root, None if offset is None else offset + state.window.bytes_of(described.offset))
        for root, offset in state.pointers
    )
    in_order = sorted(places, key=lambda each: (each.root, each.offset is None, each.offset))
    return InLds(described, tuple(in_order) or (Pointer("", None),), origin_of(state))


def follow_lds(flow: Flow, in_lds: dict[Call, InLds]) -> Contents:
    arrays = list({place.root: None for each in in_lds.values() for place in each.places})
    footprints = {call: _footprint(call, each, arrays) for call, each in in_lds.items()}
    # The hardware places a direct load's lanes by itself, so its footprint is not certain.
    is_all_seen = not flow.has_raw_lds_stores and all(
        call in in_lds and call.operation.role is not StageRole.DIRECT_TO_LDS
        for call in flow.calls
        if call.lds_state or call.operation.role is None
    )
    is_all_seen &= all(each.startswith("@") for each in arrays)
    found = Contents()
    for read, alive in _alive_at_reads(flow, in_lds, footprints).items():
        own = footprints[read]
        found.met[read] = writes = [each for each in alive if alive[each] & own]
        if not in_lds[read].is_exact:
            continue
        if is_all_seen:
            found.unwritten[read] = (own & ~reduce(or_, alive.values(), 0)).bit_count()
        # A write that lies within another's tile is taken to be meant, as after clearing it.
        for meant in (w for w in writes if in_lds[w].is_exact and not own & ~footprints[w]):
            lost = own & ~alive[meant]
            others = {w for w in writes if alive[w] & lost and footprints[w] & ~footprints[meant]}
            found.clashing |= others and {meant, *others}
    return found


def _alive_at_reads(
    flow: Flow, in_lds: dict[Call, InLds], footprints: dict[Call, _Bytes]
) -> dict[Call, _Alive]:
    by_block: dict[str, list[Call]] = {block: [] for block in flow.successors}
    for call in in_lds:
        by_block[call.block].append(call)
    at_reads: dict[Call, _Alive] = {}
    at_start: dict[str, _Alive] = {block: {} for block in flow.successors}
    waiting = dict.fromkeys(flow.successors)
    while waiting:
        del waiting[block := next(iter(waiting))]
        alive = at_start[block]
        for call in by_block[block]:
            own = footprints[call]
            if call.operation.role and call.operation.role.reads_lds:
                at_reads[call] = alive
            elif in_lds[call].is_exact and not call.operation.is_one_access:
                alive = {write: left & ~own for write, left in alive.items()} | {call: own}
            else:
                alive = alive | {call: own}
        for after in flow.successors[block]:
            known = at_start[after]
            at_start[after] = known | {
                w: left | known.get(w, 0) for w, left in alive.items() if left
            }
            waiting |= {after: None} if at_start[after] != known else {}
    return at_reads


def _footprint(call: Call, lds: InLds, arrays: list[str]) -> _Bytes:
    assert call.lds_state
    assert call.operation.tile
    descriptor, tile = lds.described.descriptor, call.operation.tile.encoding.x_lengths
    if not fits_in(tile, descriptor.lengths):
        tile = descriptor.lengths
    # Along a dim whose origin is not known, the window may be anywhere.
    ranges: Iterable[range] = (
        range(whole) if start is None else range(start, start + length)
        for start, length, whole in zip(lds.origin, tile, descriptor.lengths, strict=True)
    )
    offsets = descriptor.calculate_offset(np.stack(np.meshgrid(*ranges), axis=-1)).ravel()
    window, marked = call.lds_state.window, np.zeros(_ARRAY_BYTES, bool)
    each_byte = np.arange(max(window.bytes_of(1), 1))
    marked[np.add.outer(window.bytes_of(offsets), each_byte) % _ARRAY_BYTES] = True
    own = int.from_bytes(np.packbits(marked, bitorder="little").tobytes(), "little")
    found = 0
    for root, offset in lds.places:
        within = (1 << _ARRAY_BYTES) - 1 if offset is None else own << max(offset, 0)
        found |= within << arrays.index(root) * _ARRAY_BYTES
    return found
