"""Cures for a buffer that a direct-to-LDS load fills, which the hardware leaves only two kinds of:
padding between the waves' blocks, and a swizzle on the global side that the readers undo.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import msgspec

from cktile_engine.access.lds_schemes import GlobalSwizzle
from cktile_engine.access.transfer import DirectTransfer, fits_in
from cktile_engine.access.wave_blocks import WaveBlocks
from cktile_engine.analysis.banks import BANK_BYTES
from cktile_engine.findings import InputError
from cktile_engine.path.stage import Stage
from cktile_engine.search.trips import LdsTrip, PathCure, PathCures, is_sound
from cktile_engine.tile.descriptor import TensorDescriptor, transpose_tensor_descriptor
from cktile_engine.tile.digits import divisors

_MOST_COMBINED = 6  # of each kind, which are tried together if neither is enough


def direct_cures(trip: LdsTrip, on_step: Callable[[], object]) -> PathCures[PathCure]:
    try:
        search = _Search(trip, on_step)
    except InputError as refusal:
        return PathCures(trip, obstacle=str(refusal))
    return PathCures(trip, search.run())


class _Search:
    def __init__(self, trip: LdsTrip, on_step: Callable[[], object]) -> None:
        write = trip.write
        assert write.layout
        assert write.accesses
        assert isinstance(write.accesses.transfer, DirectTransfer)
        self._trip, self._on_step, self._is_raw = trip, on_step, write.accesses.transfer.is_raw
        layout, vector = write.layout, write.layout.traversal.scalar_per_vector
        if len(layout.encoding.hs) != 2 or write.held.num_replicas > 1 or vector == 1:
            raise InputError(f"{write.name} is not a 2D tile in vectors and without copies")
        along = layout.tensor.contiguous_dim
        both = (
            WaveBlocks(layout.encoding, vector, layout.dtype.in_lds, along, 0, b)
            for b in (False, True)
        )
        self._plain = min(
            both, key=lambda blocks: len(blocks.written.steps[0][0].upper)
        )  # simplest
        self._is_turned = {read.name: self._sees_it_turned(read) for read in trip.reads}

    def run(self) -> list[PathCure]:
        plain, trip = self._plain, self._trip
        width = max(read.accesses.elements_per_lane for read in trip.stages if read.accesses)
        turn = plain.dtype.elements_in(trip.target.lds_reads[16].banks * BANK_BYTES)
        gaps = product(range(width, turn, width), (False, True))
        padded = self._ranked(replace(plain, gap=gap, by_wave=order) for gap, order in gaps)
        swizzled = self._ranked(
            replace(plain, swizzle=each) for each in self._swizzles(width, turn)
        )
        found = self._first_sound([plain], [])
        found += self._first_sound(swizzled, found) + self._first_sound(padded, found)
        if all(cure.after.conflict_cycles for cure in found):
            pairs = product(padded[:_MOST_COMBINED], swizzled[:_MOST_COMBINED])
            both = self._ranked(replace(one, swizzle=other.swizzle) for one, other in pairs)
            found += self._first_sound(both, found)
        return sorted(found, key=lambda cure: cure.rank)

    def _sees_it_turned(self, read: Stage) -> bool:
        write, arrival = self._trip.write, self._trip.path.arrival(read.name)
        assert read.layout
        tile, window = self._plain.encoding.x_lengths, read.layout.encoding.x_lengths
        for is_turned in (False, True) if arrival and len(window) == 2 else ():
            if fits_in(window, tile[:: -1 if is_turned else 1]):
                changes = self._changes(self._plain, {read.name: is_turned})
                new = self._trip.path.with_changes(changes).arrival(read.name)
                assert arrival
                is_as_meant = new and (
                    new.axes == arrival.axes or read.descriptor is write.descriptor
                )
                if new and not new.wrong and is_as_meant:
                    return is_turned
        raise InputError(f"it is not known how {read.name} sees the buffer")

    def _swizzles(self, width: int, turn: int) -> Iterator[GlobalSwizzle]:
        """The candidate swizzles, with the fewest packs first."""
        tile, along = self._plain.encoding.x_lengths, self._plain.along
        for packs in divisors(turn // width)[1:]:
            for vectors, rows in product(
                divisors(turn // width // packs), divisors(tile[1 - along])
            ):
                if tile[along] % (packs * vectors * width) == tile[1 - along] % (packs * rows) == 0:
                    yield GlobalSwizzle(rows, packs, vectors * width)

    def _ranked(self, options: Iterable[WaveBlocks]) -> list[WaveBlocks]:
        def cost(blocks: WaveBlocks) -> tuple[int, int]:
            self._on_step()
            views = ((s, _seen(blocks, self._is_turned[s.name])) for s in self._trip.reads)
            costs = (replace(read, descriptor=view).lds_cost for read, view in views)
            return sum(each.total_cycles for each in costs if each), blocks.gap

        return sorted(options, key=cost)

    def _first_sound(self, ranked: list[WaveBlocks], rivals: list[PathCure]) -> list[PathCure]:
        """The first valid cure that beats the current buffer and the other cures, if any."""
        trip = self._trip
        bars = [(cure.after.cycles, cure.extra_bytes) for cure in rivals]
        bars += [] if trip.is_misplaced else [(trip.cycles, -trip.n_bytes)]
        for blocks in ranked[:_MOST_COMBINED]:
            with suppress(InputError):  # the tensor may not be whole periods of a swizzle
                path = trip.path.with_changes(self._changes(blocks, self._is_turned))
                cure = PathCure(trip, LdsTrip(path, trip.name), None, None, {}, blocks=blocks)
                if all((cure.after.cycles, cure.extra_bytes) < bar for bar in bars) and is_sound(
                    trip, cure.after
                ):
                    return [cure]
        return []

    def _changes(self, blocks: WaveBlocks, reads: dict[str, bool]) -> dict[str, dict[str, Any]]:
        layout = self._trip.write.layout
        assert layout
        settings = msgspec.structs.replace(
            layout.settings, swizzle=blocks.swizzle and (*blocks.swizzle,)
        )
        written = blocks.raw if self._is_raw else blocks.written
        return {
            self._trip.name: {"layout": replace(layout, settings=settings), "descriptor": written},
            **{
                name: {"descriptor": _seen(blocks, turned), "base": None}
                for name, turned in reads.items()
            },
        }


def _seen(blocks: WaveBlocks, is_turned: bool) -> TensorDescriptor:
    return transpose_tensor_descriptor(blocks.read, [1, 0]) if is_turned else blocks.read
