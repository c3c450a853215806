"""Traces where the elements of a data path really went, and compares that with the engine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from math import prod

import numpy as np
from msgspec.structs import replace as amended

from cktile_engine.findings import Severity
from cktile_engine.path.arrival import Arrival, Verdict, WrongRegister
from cktile_engine.path.links import first_wrong_text
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.tile.digits import Ints, Mask, packed_strides
from cktile_engine.wording import count, listing, size
from cktile_gpu import paths
from cktile_gpu.reports import NOTHING, LinkReport
from cktile_gpu.verify.kernel_run import names_of
from cktile_gpu.verify.path_run import NOWHERE, PathRun

_MOST_PERMUTED_DIMS = 4


@dataclass(frozen=True, eq=False)
class Meaning:
    """Which element of its source each register of a stage should hold."""

    source: Stage
    stage: Stage
    axes: tuple[int, ...]  # the source's X dims, in the order that the stage has them

    @cached_property
    def coords(self) -> Ints:
        """`[window][thread][register][x]`, in the source's tile or beyond it."""
        stage, tile = self.stage, self.source.held.encoding.x_lengths
        coords = stage.held.coords + stage.held_origins[:, None, None]
        if paths.reshapes(self.source, stage):
            lengths = [tile[x] for x in self.axes]
            numbers = coords @ np.array(packed_strides(stage.held_area), np.int64)
            coords = numbers[..., None] // np.array(packed_strides(lengths), np.int64)
            coords[..., 1:] %= np.array(lengths[1:], int)
        return np.asarray(coords[..., np.argsort(self.axes)])

    @cached_property
    def elements(self) -> Ints:
        """Row-major in the source's tile. One more than the last stands for all beyond it."""
        tile = self.source.held.encoding.x_lengths
        is_inside = (self.coords < tile).all(axis=-1)
        return np.where(is_inside, self.coords @ packed_strides(tile), prod(tile))

    def others(self) -> Iterator["Meaning"]:
        """The other orders of the dims that the two shapes allow."""
        tile = self.source.held.encoding.x_lengths
        is_free = paths.reshapes(self.source, self.stage)
        for axes in permutations(range(len(tile))) if len(tile) <= _MOST_PERMUTED_DIMS else ():
            if axes != self.axes and (
                is_free or tuple(tile[x] for x in axes) == self.stage.held_area
            ):
                yield replace(self, axes=axes)


class Arrivals:
    """One run in which every element of every stage is filled with a unique id, its *name*."""

    def __init__(self, run: PathRun) -> None:
        self._run, self._path = run, run.path
        self._first_names, names, following = dict[str, int](), {}, 1
        for stage in self._path:
            self._first_names[stage.name] = following
            names[stage.name] = stage.elements + following
            following += stage.held.first_slots.size
            if stage.role is StageRole.GLOBAL_STORE:
                names[stage.name] = self._signatures(stage).reshape(stage.held.elements.shape)
        self._found, self._places, self._tensors = run.follow_names(names)

    def report(self, stage: Stage) -> LinkReport:
        """For any stage but a multiply."""
        if stage.role.num_inputs == 0:
            link = self._loaded(stage)
        elif predicted := self._path.arrival(stage.name):
            link = self._arrived(stage, predicted)
        else:
            link = LinkReport(stage=stage.name)
        if stage.role.writes_lds:
            return self._with_write(link, stage)
        return self._with_store(link, stage) if stage.role is StageRole.GLOBAL_STORE else link

    def _loaded(self, stage: Stage) -> LinkReport:
        found, (meant, accessed) = self._found[stage.name], self._tensor_names(stage)
        is_wrong = found != meant.reshape(found.shape)
        got = np.full(found.shape, NOTHING)
        if is_wrong.any():
            got.flat[:] = look_up(found.ravel(), meant, stage.held.elements.ravel())
            got[found == 0] = NOTHING
        link = judged(stage, stage, is_wrong, stage.held.coords[None], got)
        return amended(
            link,
            as_predicted=np.array_equal(found.ravel(), accessed),
            faults=wrong_text(link),
        )

    def _arrived(self, stage: Stage, predicted: Arrival) -> LinkReport:
        assert predicted.slots is not None
        (source,) = self._path.sources(stage.name)
        got = self._found[stage.name] - self._first_names[source.name]
        got[(got < 0) | (got >= source.held.first_slots.size)] = NOTHING
        is_raced = is_lost = np.zeros(got.shape, bool)
        if stage.role.reads_lds:
            places, written = self._places[stage.name], self._places[source.name]
            if source.layout and source.layout.dtype.bits == 6:
                # Bits that straddle another buffer's bytes can form a valid id by chance.
                beside = [self._bytes(b).ravel() for b in paths.buffers_beside(self._path, source)]
                is_shared = np.isin(places // 8, np.concatenate([np.empty(0, int), *beside]))
                got[is_shared & (got != Meaning(source, stage, predicted.axes).elements)] = NOTHING
            raced, lowest, highest = self._races(source)
            is_raced = np.isin(places, raced)
            is_lost = (got == NOTHING) & np.isin(places, written[written != NOWHERE]) & ~is_raced
        meaning = Meaning(source, stage, predicted.axes)
        if not np.array_equal(got, meaning.elements):
            meaning = next((m for m in meaning.others() if (got == m.elements).all()), meaning)
        if is_raced.any():  # a race is a fault even if the right element won this time
            at = np.searchsorted(raced, places[is_raced])
            is_wanted = lowest[at] == meaning.elements[is_raced]
            got[is_raced] = np.where(is_wanted, highest[at], lowest[at])
        link = judged(stage, source, got != meaning.elements, meaning.coords, got, meaning.axes)
        foreseen = np.append(source.elements, NOTHING)[predicted.slots]
        agrees = (link.verdict, link.wrong, link.first) == (
            predicted.verdict,
            predicted.wrong,
            predicted.first,
        )
        unwritten, lost = int((got == NOTHING).sum() - is_lost.sum()), int(is_lost.sum())
        faults = wrong_text(link)
        if unwritten and stage.role.reads_lds:
            faults += (f"{count(unwritten, 'register')} read what {source.name} never wrote",)
        if lost:
            faults += (f"{count(lost, 'register')} read what another buffer had overwritten",)
        return amended(
            link,
            as_predicted=agrees and np.array_equal(got, foreseen),
            unwritten=unwritten,
            overwritten=lost,
            faults=faults,
        )

    def _with_write(self, link: LinkReport, stage: Stage) -> LinkReport:
        """Also compares the addresses, since a write and a read can be wrong in the same way."""
        assert stage.accesses
        places, active = self._places[stage.name], stage.accesses.of_registers[1]
        raced, own = self._races(stage)[0], self._bytes(stage)
        order = [each.name for each in self._path]
        shared = {
            other.name: both
            for other in paths.buffers_beside(self._path, stage)
            if order.index(other.name) < order.index(stage.name)
            if len(both := np.intersect1d(own, self._bytes(other)))
        }
        overlap = np.unique(np.concatenate([raced[:0], *shared.values()]))
        faults = link.faults
        if len(raced):
            where = f"{count(len(raced), 'place')}, from byte {raced[0] // 8} on"
            faults += (f"different elements were written to the same place, in {where}",)
        if shared:
            what = f"{size(len(overlap))} with {listing(shared)}"
            faults += (f"its buffer shares {what}, from byte {overlap[0]} on",)
        foreseen = self._has_error(stage, "lds-written-twice"), self._overlaps(stage)
        return amended(
            link,
            as_predicted=link.as_predicted
            and np.array_equal(places, np.where(active, stage.accesses.bits_of_registers, NOWHERE))
            and foreseen == (bool(len(raced)), bool(shared)),
            written_twice=len(raced),
            overlap_bytes=len(overlap),
            elements=elements_of(
                stage, np.isin(places, raced) | np.isin(places // 8, overlap), link
            ),
            faults=faults,
        )

    def _with_store(self, link: LinkReport, stage: Stage) -> LinkReport:
        image, (meant, accessed) = self._tensors[stage.name], self._tensor_names(stage)
        is_wrong = (image[meant - 1] != self._signatures(stage)) & (meant != 0)
        strays = np.setdiff1d(np.flatnonzero(image), meant - 1)
        foreseen = np.zeros(len(image) + 1, np.int64)
        foreseen[accessed] = accessed
        misstored = len(np.unique(meant[is_wrong])) + len(strays)
        fault = f"the store left {count(misstored, 'place')} of its tensor wrong"
        return amended(
            link,
            as_predicted=link.as_predicted and np.array_equal(image, foreseen[1:]),
            misstored=misstored,
            elements=elements_of(stage, is_wrong.reshape(1, *stage.held.elements.shape), link),
            faults=link.faults + (fault,) * bool(misstored),
        )

    def _tensor_names(self, stage: Stage) -> tuple[Ints, Ints]:
        assert stage.layout
        return names_of(stage.layout.placement, self._run.spans[stage.name].first)

    def _signatures(self, store: Stage) -> Ints:
        """The ids to write.

        Registers that share an address race for it, so they write the same id.
        """
        accessed = self._tensor_names(store)[1]
        return np.where(accessed == 0, self._run.spans[store.name].length + 1, accessed)

    def _races(self, writer: Stage) -> tuple[Ints, Ints, Ints]:
        """The places that got different elements, each with the lowest and the highest of them."""
        places, elements = self._places[writer.name].ravel(), writer.elements.ravel()
        order = np.lexsort((elements, places))
        places, firsts, counts = np.unique(places[order], return_index=True, return_counts=True)
        lowest, highest = elements[order[firsts]], elements[order[firsts + counts - 1]]
        is_raced = (lowest != highest) & (places != NOWHERE)
        return places[is_raced], lowest[is_raced], highest[is_raced]

    def _bytes(self, writer: Stage) -> Ints:
        assert writer.layout
        places = self._places[writer.name]
        written, bits = places[places != NOWHERE], writer.layout.dtype.bits
        return np.asarray(np.add.outer(written, np.arange(0, bits, 8)) // 8)

    def _overlaps(self, writer: Stage) -> bool:
        return self._has_error(writer, "buffers-overlap")

    def _has_error(self, stage: Stage, code: str) -> bool:
        findings = self._path.findings(stage.name)
        return any(each.code == code and each.severity is Severity.ERROR for each in findings)


def judged(
    stage: Stage, source: Stage, is_wrong: Mask, wanted: Ints, got: Ints, axes: Sequence[int] = ()
) -> LinkReport:
    """`wanted` has coordinates in the source's tile, and `got` row-major places or `NOTHING`."""
    verdict, first = Verdict.SAME if list(axes) == sorted(axes) else Verdict.TRANSPOSED, None
    if is_wrong.any():
        at = window, thread, register = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
        found = np.unravel_index(max(got[at], 0), source.held.encoding.x_lengths)
        verdict = Verdict.WRONG
        first = WrongRegister(
            int(thread),
            *divmod(int(thread), stage.held.encoding.num_lanes),
            int(register),
            tuple(wanted[at].tolist()),
            None if got[at] == NOTHING else tuple(map(int, found)),
            tuple(stage.origins[window].tolist()),
        )
    return LinkReport(
        stage=stage.name,
        verdict=verdict,
        wrong=int(is_wrong.sum()),
        first=first,
        checked=is_wrong.size,
        elements=elements_of(stage, is_wrong),
    )


def elements_of(
    stage: Stage, of_registers: Mask, also: LinkReport | None = None
) -> tuple[int, ...]:
    """From `[window][thread][register]` to row-major places in the tile of the stage's layout."""
    marked = stage.elements_in(of_registers)
    marked.flat[list(also.elements if also else ())] = True
    return tuple(np.flatnonzero(marked).tolist())


def look_up(keys: Ints, known: Ints, values: Ints) -> Ints:
    """For each key the value of the first known one that equals it, or `NOTHING`."""
    known, first = np.unique(known, return_index=True)
    at = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[at] == keys, values[first[at]], NOTHING)


def wrong_text(link: LinkReport, nothing: str = "") -> tuple[str, ...]:
    if link.first is None:
        return ()
    first = first_wrong_text(link.first)
    if nothing and link.first.got is None:
        first = f"{first.partition(' and gets ')[0]} and gets {nothing}"
    return (f"{link.wrong} of {count(link.checked, 'register')} are wrong; {first}",)
