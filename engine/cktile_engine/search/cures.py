"""Cures for one trip through LDS in a data path: another writer, another buffer, or both.

A trip costs the cycles of its write and of all its reads. The reads depend on the buffer alone, so
writers are paired only with the buffers that the reads like best. A few instructions of each
candidate decide the order in which candidates are put into the path, and only the figures of that
path are ever reported.

>>> from cktile_engine import Encoding, Layout
>>> columns = Layout(Encoding([], [[64], [64]], [[1]], [[0]], [2], [0]))
>>> found = path_cures(DataPath([Stage("write", "lds-write", columns)]))
>>> found.present.cycles, [(each.after.cycles, each.extra_bytes) for each in found.cures]
(512, [(64, 0), (64, 1008)])
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import numpy as np

from cktile_engine.access.accesses import Accesses
from cktile_engine.access.lds_schemes import LdsBuffer, Padding, Scheme
from cktile_engine.analysis.banks import BANK_BYTES, rule_of
from cktile_engine.analysis.checks import check_distribution, check_window
from cktile_engine.analysis.coalescing import coalescing
from cktile_engine.findings import has_errors
from cktile_engine.hardware.memory_instructions import Operation
from cktile_engine.layout import Layout
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.search.direct_cures import direct_cures
from cktile_engine.search.swizzle import (
    Cures,
    best_buffers,
    estimated_cycles,
    find_cures,
    packed_buffer,
    paddings,
    xor_swizzles,
)
from cktile_engine.search.trips import (
    LdsTrip,
    PathCure,
    PathCures,
    find_trip,
    is_sound,
    serious_codes,
)
from cktile_engine.search.writers import Writer, other_writers
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.digits import Ints, memory_order

_MOST_TRIED = 16  # candidates of one kind that are put into the path
_MOST_PAIRED = 96  # buffers that every writer is tried in
_MOST_ELEMENTS = 1 << 19  # more fit in no LDS


def path_cures(
    path: DataPath,
    stage: str | None = None,
    *,
    keep_writer: bool = False,
    on_step: Callable[[], object] = lambda: None,
) -> PathCures[PathCure]:
    """Search for ways to remove the bank conflicts of one LDS write and its reads.

    This takes the trip that `stage` belongs to or leads to, or else the costliest one.

    `on_step` is called every few milliseconds, and may stop the search by raising.
    """
    trip = find_trip(path, stage)
    if trip.is_misplaced and len(trip.costs) == len(trip.stages):
        return direct_cures(trip, on_step)
    for each in trip.stages:
        if each.lds_cost is None or has_errors(path.findings(each.name)):
            return PathCures(trip, obstacle=f"{each.name} has an error")
    if not trip.conflict_cycles:
        return PathCures(trip)
    if trip.write.role is StageRole.DIRECT_TO_LDS:
        return direct_cures(trip, on_step)
    search = _Search(trip, on_step)
    return PathCures(trip, search.run(keep_writer), search.obstacle)


def buffer_cures(trip: LdsTrip) -> Cures | None:
    """Run `find_cures` on the write and the costliest read. None if no buffer can be tried."""
    write = trip.write
    if len(trip.costs) < len(trip.stages) or not (write.layout and write.accesses):
        return None
    if write.role is StageRole.DIRECT_TO_LDS:
        return None
    read = max(trip.reads, key=lambda s: s.lds_cost.total_cycles if s.lds_cost else 0, default=None)
    is_plain = not read or (read.role is StageRole.LDS_READ and read.descriptor == write.descriptor)
    if is_plain:
        return find_cures(
            replace(write.layout, lds=write.descriptor), read.layout if read else None
        )
    search = _Search(trip)
    if search.obstacle or not (read and read.accesses):
        return None
    both = [write, read]
    return best_buffers(
        search.packed,
        [write.accesses, read.accesses],
        lambda buffer: [search.lowered(stage, buffer) for stage in both],
    )


class _Option(NamedTuple):
    promise: tuple[float, ...]  # the estimated cycles, the extra bytes, and the loss of coalescing
    writer: Writer | None
    buffer: LdsBuffer | None


class _Search:
    def __init__(self, trip: LdsTrip, on_step: Callable[[], object] = lambda: None) -> None:
        write = trip.write
        assert write.layout
        assert write.descriptor
        assert write.accesses
        self._trip, self._on_step = trip, on_step
        self._views: dict[str, LdsBuffer] = {}
        self.obstacle = ""
        if prod(write.descriptor.lengths) > _MOST_ELEMENTS:
            self.obstacle = f"the buffer of {write.name} is too large for any LDS"
        else:
            self.packed = packed_buffer(write.layout, write.descriptor)
            for read in trip.reads:
                if view := _view(self.packed, write.descriptor, read):
                    self._views[read.name] = view
                else:
                    self.obstacle = (
                        f"{read.name} views the buffer other than by a transpose or a reshape"
                    )

    def run(self, keep_writer: bool) -> list[PathCure]:
        """The best cure of each kind. A larger change is offered only if it does better."""
        load = None if keep_writer else self._trip.load
        writers = dict(self._writers(load)) if load else {}
        found = self._best(self._in_present_buffer(writers))
        if self.obstacle:
            return found
        width = max(self.lowered(s, self.packed).elements_per_lane for s in self._trip.stages)
        buffers = [self.packed, *self._buffers(width)]
        of_reads = sum(self._estimates(read, buffers) for read in self._trip.reads)
        of_reads += np.zeros(len(buffers), np.int64)
        alone = list(self._options(None, 0, buffers, of_reads))
        unpadded = self._best(o for o in alone if not _is_padded(o.buffer))
        plain = [cure for cure in unpadded if cure.buffer == self.packed]  # padding must beat that
        found += unpadded + self._best((o for o in alone if _is_padded(o.buffer)), plain)
        found += self._best(self._paired(writers, buffers, of_reads, found), found)
        if all(cure.after.conflict_cycles for cure in found):
            found += self._narrowing(width, min((c.after.cycles for c in found), default=np.inf))
        return sorted(found, key=lambda cure: cure.rank)

    def lowered(self, stage: Stage, buffer: LdsBuffer) -> Accesses:
        view = replace(self._views.get(stage.name, buffer), scheme=buffer.scheme)
        accesses = replace(stage, descriptor=view.descriptor, base=0).accesses
        assert accesses
        return accesses

    def _writers(self, load: Stage) -> Iterator[tuple[Writer, float]]:
        """The candidate writers, each with its loss of coalescing."""
        assert load.layout
        assert load.coalescing
        for writer in other_writers(load.layout):
            self._on_step()
            yield writer, load.coalescing.used - coalescing(writer.layout).used

    def _buffers(self, vector: int) -> list[LdsBuffer]:
        trip, packed = self._trip, self.packed
        schemes: list[Scheme] = [*xor_swizzles(packed, vector, trip.target)]
        schemes += paddings(packed, vector, trip.target)
        room = max(trip.n_bytes, trip.target.lds_bytes - (trip.write.base or 0))
        buffers = (replace(packed, scheme=scheme) for scheme in schemes)
        return [buffer for buffer in buffers if buffer.n_bytes <= room]

    def _estimates(self, stage: Stage, buffers: Sequence[LdsBuffer]) -> Ints:
        """Estimate cycles per buffer, lowering once for all buffers that compile alike."""
        alike, cycles = defaultdict(list), np.zeros(len(buffers), np.int64)
        for at, each in enumerate(buffers):
            alike[type(each.scheme), each.vector_length, each.strides is None].append(at)
        for places in alike.values():
            self._on_step()
            accesses = self.lowered(stage, buffers[places[0]])
            cycles[places] = estimated_cycles(accesses, [buffers[at].scheme for at in places])
            cycles[places] += accesses.is_misaligned * self._trip.cycles
        return cycles

    def _options(
        self, writer: Writer | None, loss: float, buffers: Sequence[LdsBuffer], of_reads: Ints
    ) -> Iterator[_Option]:
        cycles = of_reads + self._estimates(_dealt(self._trip.write, writer), buffers)
        for buffer, estimate in zip(buffers, cycles.tolist(), strict=True):
            yield _Option((estimate, buffer.n_bytes - self._trip.n_bytes, loss), writer, buffer)

    def _in_present_buffer(self, writers: dict[Writer, float]) -> Iterator[_Option]:
        of_reads = sum(cost.total_cycles for cost in self._trip.costs[1:])
        for writer, loss in writers.items():
            self._on_step()
            if cost := _dealt(self._trip.write, writer).lds_cost:
                yield _Option((of_reads + cost.total_cycles, 0, loss), writer, None)

    def _paired(
        self,
        writers: dict[Writer, float],
        buffers: list[LdsBuffer],
        of_reads: Ints,
        rivals: list[PathCure],
    ) -> Iterator[_Option]:
        """Pair writers with buffers, skipping pairs that lose even if the write is free."""
        extra = [buffer.n_bytes - self._trip.n_bytes for buffer in buffers]
        liked, bar = (
            np.lexsort((np.array(extra), of_reads))[:_MOST_PAIRED].tolist(),
            self._bar(rivals),
        )
        for writer, loss in writers.items():
            least = _least_cycles(self.lowered(_dealt(self._trip.write, writer), self.packed))
            if kept := [
                at for at in liked if (of_reads[at] + least, extra[at], max(loss, 0)) < bar
            ]:
                yield from self._options(writer, loss, [buffers[at] for at in kept], of_reads[kept])

    def _narrowing(self, width: int, to_beat: float) -> list[PathCure]:
        """Try buffers that split the vectors. They cost instructions, so they must save cycles."""
        word = max(self.packed.dtype.elements_in(BANK_BYTES), self.packed.dtype.packed_size)
        buffers = [each for each in self._buffers(word) if each.vector_length < width]
        of_reads = sum(self._estimates(read, buffers) for read in self._trip.reads)
        options = self._options(None, 0, buffers, of_reads + np.zeros(len(buffers), np.int64))
        return [cure for cure in self._best(options) if cure.after.cycles < to_beat]

    def _bar(self, rivals: Iterable[PathCure]) -> tuple[float, ...]:
        """The score that a candidate's estimate must beat."""
        kept = ((c.after.cycles, c.extra_bytes, max(-c.coalescing_gain, 0)) for c in rivals)
        return min(kept, default=(self._trip.cycles, -np.inf))

    def _best(self, options: Iterable[_Option], rivals: Sequence[PathCure] = ()) -> list[PathCure]:
        """The best of the options, as a list of at most one cure."""
        best: list[PathCure] = []
        for promise, writer, buffer in sorted(options, key=lambda o: o.promise)[:_MOST_TRIED]:
            self._on_step()
            bar = self._bar([*rivals, *best])
            if (*promise[:2], max(promise[2], 0)) >= bar:
                break
            cure = self._applied(writer, buffer)
            if self._bar([cure]) < bar and _keeps_all_sound(cure):
                best = [cure]
        return best

    def _applied(self, writer: Writer | None, buffer: LdsBuffer | None) -> PathCure:
        trip, views = self._trip, {}
        changes: dict[str, dict[str, Any]] = defaultdict(dict)
        for stage in trip.feeders if writer else ():
            changes[stage.name]["layout"] = _dealt(stage, writer).layout
        if buffer:
            views = {name: replace(v, scheme=buffer.scheme) for name, v in self._views.items()}
            for name, view in (views | {trip.name: buffer}).items():
                changes[name]["descriptor"] = view.descriptor
        after = LdsTrip(trip.path.with_changes(changes), trip.name)
        return PathCure(trip, after, writer, buffer, views)


def _keeps_all_sound(cure: PathCure) -> bool:
    def of_load(layout: Layout) -> set[str]:
        return serious_codes(check_window(layout, check_distribution(layout), Operation.LOAD))

    present = cure.before.load and cure.before.load.layout
    if cure.writer and present and of_load(cure.writer.layout) - of_load(present):
        return False
    return is_sound(cure.before, cure.after)


def _dealt(stage: Stage, writer: Writer | None) -> Stage:
    assert stage.layout
    if writer is None:
        return stage
    return replace(stage, layout=replace(stage.layout, encoding=writer.layout.encoding))


def _least_cycles(write: Accesses) -> int:
    phases = len(rule_of(write).phases)
    return write.num_waves * len(write.transfer.origins) * write.issues_per_window * phases


def _is_padded(buffer: LdsBuffer | None) -> bool:
    return buffer is not None and isinstance(buffer.scheme, Padding)


def _view(packed: LdsBuffer, written: TensorDescriptor, read: Stage) -> LdsBuffer | None:
    """The same memory in the reader's shape, if it lists the elements in the writer's order."""
    assert read.descriptor
    lengths = read.descriptor.lengths
    if read.descriptor == written:
        return packed
    if prod(lengths) != prod(packed.tile):
        return None
    offsets = _in_order(written, packed.along)
    alongs = reversed(range(len(lengths)))
    matching = (x for x in alongs if np.array_equal(_in_order(read.descriptor, x), offsets))
    return next((replace(packed, tile=lengths, along=x) for x in matching), None)


def _in_order(descriptor: TensorDescriptor, along: int) -> Ints:
    offsets = descriptor.calculate_offset(np.moveaxis(np.indices(descriptor.lengths), 0, -1))
    return offsets.transpose(memory_order(offsets.ndim, along)).ravel()
