"""The results of `suggest`: the reasons for each ranking, and conversion to a document."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import prod

import msgspec

from cktile_engine.access.strided import StridedAccesses
from cktile_engine.analysis.bandwidth import contiguous_run
from cktile_engine.analysis.banks import LdsCost
from cktile_engine.analysis.coalescing import Coalescing, coalescing
from cktile_engine.analysis.reduction import reduction_cost
from cktile_engine.codegen.encoding import export_ck
from cktile_engine.document import Document, Resolution, resolve
from cktile_engine.editing.additions import add_to_source, with_lds_buffer
from cktile_engine.editing.formulas import adopted_formulas, axis_names, write_with_formulas
from cktile_engine.editing.transformations import Transformed
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES
from cktile_engine.layout import Layout
from cktile_engine.search.partners import LdsRoundTrip
from cktile_engine.search.requests import Operand, Request
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.encoding import Dim, Encoding, Role, SourceInt, sourced
from cktile_engine.wording import a_or_an, count, listing, mean_count, sentence, size


@dataclass(frozen=True)
class Suggestion:
    request: Request
    layout: Layout  # with the trip's buffer, if there is one
    cost: float  # lower is better; 1 is a copy at the card's own speed
    trip: LdsRoundTrip | None

    @cached_property
    def coalescing(self) -> Coalescing:
        return coalescing(self.layout)

    @cached_property
    def reason(self) -> str:
        sentences = [_loads(self.layout, self.coalescing), _neighbours(self.layout.encoding)]
        sentences += _burdens(self.layout, self.request.operand)
        if (x := self.request.reduce) is not None:
            steps = reduction_cost(self.layout, x).sentence.replace("Nothing to combine", "no step")
            sentences.append(f"reducing X{x} takes {re.sub(r' [(].*?[)]', '', steps)}")
        if self.trip:
            sentences.append(_through_lds(self.trip))
        return " ".join(f"{sentence(text)}." for text in sentences)

    @cached_property
    def document(self) -> Document:
        """A new document, whose lengths are named and follow the tile's."""
        encoding, settings = self.layout.encoding, self.layout.settings
        if operand := self.request.operand:
            remark = f"// Operand {operand.which} of\n// {operand.gemm}.\n"
            document = Document(remark + export_ck(encoding, f"{operand.which}Block"), {}, settings)
        else:
            rank, along = len(encoding.hs), self.layout.tensor.contiguous_dim
            axes = axis_names(rank)
            remark = f"Suggested for {self.layout.dtype.name} on {self.layout.target.name}."
            document = Document(*write_with_formulas(encoding, axes, along, remark), settings)
        return self._with_buffer(document)

    @cached_property
    def named_encoding(self) -> Encoding:
        """The encoding, with the names that `document` gives its lengths."""
        entry = resolve(self.document).entry
        assert entry and entry.encoding
        rhs = [[SourceInt(n, sourced(n).name) for n in row] for row in entry.encoding.rhs]
        return assemble(rhs, entry.encoding.ps, entry.encoding.ys)

    def added_to(self, resolution: Resolution) -> Document:
        """The user's document, with this encoding added beside the current one and selected."""
        result = Transformed(self.named_encoding, "Suggested", "as suggest would write it")
        formulas = adopted_formulas(resolution, result.encoding, self.layout.tensor.contiguous_dim)
        # An operand's lengths are its instruction's, and follow neither the tile nor the wave.
        document = add_to_source(resolution, result, () if self.request.operand else formulas)
        return self._with_buffer(msgspec.structs.replace(document, settings=self.layout.settings))

    def _with_buffer(self, document: Document) -> Document:
        buffer = self.trip.buffer if self.trip else None
        return with_lds_buffer(document, buffer) if buffer and buffer.scheme else document


@dataclass(frozen=True)
class Suggestions:
    candidates: tuple[Suggestion, ...]  # the best first
    considered: int
    is_complete: bool  # false if the search stopped at its limit
    doubts: tuple[str, ...]  # the unconfirmed facts that the order rests on
    by_block_size: tuple[Suggestion, ...] = ()  # the best of each, if the search chose among them

    @property
    def block_sizes_text(self) -> str:
        """Which vectors each block size allows."""
        widths: dict[int, list[int]] = {}
        for each in self.by_block_size:
            widths.setdefault(each.layout.instruction_bytes, []).append(
                each.layout.encoding.num_threads
            )
        facts = (
            f"{listing(map(str, sorted(sizes)))} threads load {width} B at a time"
            for width, sizes in sorted(widths.items(), reverse=True)
        )
        return f"Blocks of {'; '.join(facts)}." if len(widths) > 1 else ""


def _through_lds(trip: LdsRoundTrip) -> str:
    where = "the given buffer"
    if trip.buffer:
        where = f"LDS with {trip.buffer.summary}" if trip.buffer.scheme else "packed LDS"
    return f"in {where}, the write {_fares(trip.write)} and the read {_fares(trip.read)}"


def _loads(layout: Layout, found: Coalescing) -> str:
    pattern = StridedAccesses.of(layout.loads)
    run, others = contiguous_run(pattern.width, pattern.lanes)
    runs = count(prod(length for length, apart in others if apart), "run")
    lines = mean_count(found.lines_per_instruction, "line")
    used = "all used" if found.line_use == 1 else f"{found.line_use:.0%} used"
    loads = count(prod(length for length, _ in pattern.repeats), "load")
    return (
        f"{loads} of {pattern.width} B per thread; "
        f"a wave takes {runs} of {size(run)} at a time, in {lines}, {used}"
    )


def _neighbours(encoding: Encoding) -> str:
    lane = encoding.dims[encoding.ps[-1][-1]]
    waves = [dim for dim in encoding.dims.values() if dim.role is Role.WAVE and dim.length > 1]
    text = f"neighbouring lanes {_step(lane)}"
    return f"{text}, and waves {listing(map(_step, waves))}" if waves else text


def _step(dim: Dim) -> str:
    return "hold copies" if dim.x is None else f"step by {dim.step} along X{dim.x}"


def _burdens(layout: Layout, operand: Operand | None) -> Iterator[str]:
    if (copies := prod(layout.encoding.rs)) > 1:
        why = "as the GEMM's grid needs" if operand else "since the threads do not divide the tile"
        yield f"each element is loaded {copies} times, {why}"
    if layout.instruction_bytes < WIDEST_ACCESS_BYTES and operand:
        yield f"operand {operand.which} and the tensor allow no wider vector"
    if layout.num_vgprs > layout.target.registers_per_lane:
        yield f"its {layout.num_vgprs} registers per thread will spill"


def _fares(cost: LdsCost) -> str:
    conflict = f"has {a_or_an(str(cost.ways))}-way conflict" if cost.ways > 1 else "is free"
    return f"of {cost.bytes_per_lane} B {conflict}"
