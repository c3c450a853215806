"""Why a suggestion stands where it does, in words."""

from collections.abc import Iterator
from math import prod

from cktile_engine.access.strided import StridedAccesses
from cktile_engine.analysis.bandwidth import contiguous_run
from cktile_engine.analysis.coalescing import Coalescing
from cktile_engine.analysis.lds import LdsCost
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES
from cktile_engine.layout import Layout
from cktile_engine.search.partners import LdsRoundTrip
from cktile_engine.search.requests import Operand
from cktile_engine.tile.encoding import Dim, Encoding, Role
from cktile_engine.wording import count, listing, mean_count, sentence, size


def reason_for(
    layout: Layout, found: Coalescing, operand: Operand | None, trip: LdsRoundTrip | None
) -> str:
    sentences = [_loads(layout, found), _neighbours(layout.encoding), *_burdens(layout, operand)]
    if trip:
        where = "the given buffer"
        if trip.buffer:
            where = f"LDS with {trip.buffer.summary}" if trip.buffer.scheme else "packed LDS"
        sentences.append(
            f"in {where}, the write {_fares(trip.write)} and the read {_fares(trip.read)}"
        )
    return " ".join(f"{sentence(text)}." for text in sentences)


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
    conflict = f"has a {cost.ways}-way conflict" if cost.ways > 1 else "is free"
    return f"of {cost.bytes_per_lane} B {conflict}"
