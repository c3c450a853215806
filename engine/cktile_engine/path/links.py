"""What a stage gets from its inputs, and the findings that say why when that is wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cktile_engine.access.transfer import DirectTransfer, fits_in
from cktile_engine.analysis.memory_checks import check_banks, check_lds_vector
from cktile_engine.findings import Finding, error, note, warning
from cktile_engine.hardware.memory_instructions import Support
from cktile_engine.hardware.targets import Target
from cktile_engine.hardware.transposing_reads import TRANSPOSING_READS
from cktile_engine.path.arrival import (
    NOTHING,
    Arrival,
    WrongRegister,
    in_registers,
    through_lds,
    written_places,
)
from cktile_engine.path.multiply import check_multiply
from cktile_engine.path.scales import check_scales
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.hazards import check_packs
from cktile_engine.tile.traversal import plan_traversal
from cktile_engine.wording import a_or_an, count, doubts_text, listing, point, shape, size

_MOST_SLOTS_CHECKED = 1 << 18  # a larger tile does not fit in any LDS


@dataclass(frozen=True, eq=False)
class Link:
    """The link into one stage.

    It has no arrival if there is no input, or if findings prevent one.
    """

    arrival: Arrival | None = None
    findings: tuple[Finding, ...] = ()


def follow(stage: Stage, sources: Sequence[Stage], lost: Ints | None = None) -> Link:
    """Trace the elements into a stage whose inputs all exist and have suitable roles.

    `lost` are the addresses at which another buffer has overwritten the one that it reads.
    """
    if stage.role is StageRole.MULTIPLY:
        arrival, findings = check_multiply(sources[0], sources[1], stage)
        if arrival and sources[2:]:
            fault, about_scales = check_scales(list(sources[:2]), list(sources[2:]), stage)
            findings += about_scales
            arrival = fault if about_scales and not arrival.wrong else arrival
        return Link(arrival, tuple(findings))
    (source,) = sources
    return (
        _from_lds(source, stage, lost) if stage.role.reads_lds else _from_registers(source, stage)
    )


def check_lds_stage(stage: Stage) -> Iterator[Finding]:
    """Findings about a stage's own LDS accesses, regardless of its neighbours."""
    if (accesses := stage.accesses) is None or not stage.role.in_lds:
        return
    if stage.role in (StageRole.LDS_WRITE, StageRole.LDS_READ):
        yield from check_lds_vector(accesses)
    elif isinstance(accesses.transfer, DirectTransfer):
        yield from _check_direct(stage, accesses.transfer)
    else:
        yield from _check_transposing(stage)
    encoding = stage.held.encoding
    if (
        stage.role.writes_lds
        and encoding.num_threads * encoding.thread_buffer_size <= _MOST_SLOTS_CHECKED
    ):
        yield from _written_twice(stage)
    yield from check_banks(accesses)


def _from_lds(writer: Stage, reader: Stage, lost: Ints | None) -> Link:
    assert writer.layout
    assert reader.layout
    if writer.accesses is None or reader.accesses is None:
        return Link()
    if (written := writer.layout.dtype.name) != (read := reader.layout.dtype.name):
        message = f"{writer.name} writes {written}, but {reader.name} reads the buffer as {read}"
        return Link(None, (error("link-misfit", message, fix="Give both the same data type."),))
    arrival = through_lds(writer, reader, lost)
    if lost is not None and arrival.first:
        fix = f"Another buffer overwrites a part of {writer.name}'s. Move the two apart."
        return Link(arrival, (_wrong_elements(reader, arrival, arrival.first, fix),))
    return Link(arrival, tuple(_lds_findings(writer, reader, arrival)))


def _lds_findings(writer: Stage, reader: Stage, arrival: Arrival) -> Iterator[Finding]:
    assert arrival.slots is not None
    assert arrival.is_wrong is not None
    assert reader.accesses
    if arrival.first:
        fix = "Read the buffer through the same descriptor that it was written through."
        if reader.base != writer.base:
            fix = f"It reads from byte {reader.base} on, but the write's base is {writer.base}."
        elif writer.layout and writer.layout.swizzle:
            fix = f"The reader's descriptor must undo the global swizzle: {writer.layout.swizzle}."
        elif reader.descriptor is writer.descriptor:
            fix = "Look at the findings of the write, and at what the descriptor guarantees."
        yield _wrong_elements(reader, arrival, arrival.first, fix)
    if (is_unwritten := arrival.slots == NOTHING).any():
        _, thread, register = np.unravel_index(is_unwritten.argmax(), is_unwritten.shape)
        wave, lane = divmod(int(thread), reader.held.encoding.num_lanes)
        finding = error(
            "lds-unwritten",
            f"{count(int(is_unwritten.sum()), 'register')} of {reader.name} would be filled from "
            f"places that {writer.name} never writes, starting with register {register} of "
            f"lane {lane} in wave {wave}",
            fix="Check both descriptors' strides, and that the writer's tile covers the reader's.",
        )
        yield replace(finding, elements=reader.elements_in(is_unwritten))
    elif not arrival.wrong and reader.covered != reader.held_area:
        yield warning(
            "lds-unread",
            f"Whole windows of {shape(reader.held.encoding.x_lengths)} cover only "
            f"{shape(reader.covered)} of the {shape(reader.held_area)} tile. The rest is not read",
            fix="Make the reader's lengths divide the tile's.",
        )


def _from_registers(source: Stage, stage: Stage) -> Link:
    have, want = source.held.encoding, stage.held.encoding
    if have.num_threads != want.num_threads:
        message = (
            f"{stage.name} has {want.num_threads} threads, but {source.name} has {have.num_threads}"
        )
        return Link(None, (error("link-misfit", message, fix="Give both the same block size."),))
    if stage.area is None:
        message = (
            f"The {shape(want.x_lengths)} tile of {stage.name} is neither the "
            f"{shape(have.x_lengths)} tile of {source.name} nor a slice of it"
        )
        return Link(
            None,
            (error("link-misfit", message, fix="Make its lengths divide those of its input."),),
        )
    arrival = in_registers(source, stage)
    fix = "Registers cannot move between threads. Give both the same lanes and waves, or use LDS."
    found = [_wrong_elements(stage, arrival, arrival.first, fix)] if arrival.first else []
    return Link(arrival, tuple(found))


def first_wrong_text(first: WrongRegister) -> str:
    at = f", with the window at {point(first.origin)}," if any(first.origin) else ""
    got = point(first.got) if first.got else "no element of the tile"
    return (
        f"register {first.register} of lane {first.lane} in wave {first.wave}{at} "
        f"wants {point(first.wanted)} and gets {got}"
    )


def _wrong_elements(stage: Stage, arrival: Arrival, first: WrongRegister, fix: str) -> Finding:
    assert arrival.is_wrong is not None
    finding = error(
        "wrong-arrival",
        f"The wrong element arrives in {arrival.wrong} of the {arrival.is_wrong.size} registers of "
        f"{stage.name}. The first: {first_wrong_text(first)}",
        fix=fix,
    )
    return replace(finding, elements=stage.elements_in(arrival.is_wrong))


def _check_transposing(stage: Stage) -> Iterator[Finding]:
    assert stage.accesses
    assert stage.buffer
    accesses, read, dtype = stage.accesses, stage.exchange, stage.buffer.dtype
    if accesses.support is not Support.MOVES and accesses.target.is_amd:
        message = f"{accesses.target.name} has no transposing LDS read. CK compiles it to zeros"
        yield error(
            "no-such-instruction", message, fix=f"Choose {listing(TRANSPOSING_READS, 'or')}."
        )
    window = accesses.transfer
    own = plan_traversal(
        window.distribution.encoding, stage.buffer.descriptor.guarantees, window.order
    )
    if own.scalar_per_vector != read.run:
        yield warning(
            "lds-vector-refused",
            f"Each lane of a transposing read fetches {read.run} elements in a row along X1, but "
            f"the descriptor guarantees it {own.scalar_per_vector}. CK does not compile that",
            fix=f"Make X1 the contiguous dim in LDS, and guarantee a vector length of {read.run}.",
        )
    elif accesses.is_misaligned:
        yield warning(
            "transposing-read-misaligned",
            f"A transposing read needs addresses that are multiples of {read.n_bytes} B, and "
            f"these are aligned to only {accesses.alignment} B (unconfirmed)",
            fix=f"Make the buffer's base and strides multiples of {read.n_bytes} B.",
        )
    yield from check_packs(window.placement)
    if read.doubt:
        message = f"The transposing read of {dtype.name} needs CK of 2026"
        yield note("needs-newer-ck", message + doubts_text([read.doubt]))


def _check_direct(stage: Stage, transfer: DirectTransfer) -> Iterator[Finding]:
    assert stage.accesses
    if fault := direct_width_fault(stage.accesses.target, transfer.vector_bytes):
        yield fault
    if not transfer.is_raw:
        yield from _lanes_apart(stage, transfer)
    if (dtype := transfer.buffer.dtype).packed_size > 1:
        yield warning(
            "async-offset-not-packed",
            f"CK of November 2025 does not divide the LDS offset of a direct load by PackedSize, "
            f"so it puts {dtype.name} at {dtype.packed_size} times the offsets shown here",
            fix="Use CK of 2026, or load the bytes through views of an unpacked type.",
        )


def direct_width_fault(target: Target, n_bytes: int) -> Finding | None:
    """None also for a card that CK does not compile for, where only the rule is followed."""
    if n_bytes in (widths := target.direct_to_lds_bytes) or not target.is_amd:
        return None
    if not widths:
        message = f"{target.name} has no direct-to-LDS load that puts a wave's lanes in a row"
        return error("no-such-instruction", message, fix="Load into registers, and write those.")
    return error(
        "no-such-instruction",
        f"A direct-to-LDS load on {target.name} moves {listing(map(str, widths), 'or')} B per "
        f"lane, but the vector is {size(n_bytes)}. CK does not compile that",
        fix="Change the length of the vector's H, or the vector length that the view guarantees.",
    )


def _lanes_apart(stage: Stage, transfer: DirectTransfer) -> Iterator[Finding]:
    """Find lanes that the descriptor does not place consecutively, which CK does not check."""
    described, real = transfer.described_vectors[0], transfer.vectors()[0][0]
    if (differs := described != real).any():
        access, thread = np.unravel_index(differs.argmax(), differs.shape)
        wave, lane = divmod(int(thread), stage.held.encoding.num_lanes)
        meant, lands = (
            transfer.buffer.addresses(each[access, thread]) for each in (described, real)
        )
        yield warning(
            "async-lds-ignored",
            f"A direct-to-LDS load puts a wave's lanes one after the other, whatever the "
            f"descriptor says: lane {lane} of wave {wave} lands at byte {lands}, not {meant}",
            fix="Pad only between the blocks that whole waves write, or swizzle the global side.",
        )


def _written_twice(stage: Stage) -> Iterator[Finding]:
    bits, slots = written_places(stage)
    ordered = np.sort(bits)
    if not (ordered[1:] == ordered[:-1]).any():
        return
    elements = stage.elements.ravel()[slots]
    order = np.lexsort((elements, bits))
    elements, is_same_place = elements[order], ordered[1:] == ordered[:-1]
    if not len(clashes := np.flatnonzero(is_same_place & (elements[1:] != elements[:-1]))):
        yield note(
            "lds-written-twice",
            f"Every element has {stage.held.num_replicas} owners, and each of them writes it",
            fix="The data is correct, but a layout without copies would need fewer writes.",
        )
        return
    lengths, at = stage.held.encoding.x_lengths, clashes[0]
    first, second = (point(np.unravel_index(each, lengths)) for each in elements[at : at + 2])
    marked = np.zeros(lengths, bool)
    marked.ravel()[elements[np.append(clashes, clashes + 1)]] = True
    finding = error(
        "lds-written-twice",
        f"Different elements are written to the same place, in "
        f"{count(len(np.unique(ordered[clashes])), 'place')}: both {first} and {second} go to "
        f"byte {ordered[at] // 8}",
        fix="Check the descriptor's strides, and the lengths of its XOR.",
    )
    yield replace(finding, elements=marked)


def misfit_in_buffer(stage: Stage, lengths: Sequence[int]) -> Finding:
    assert stage.layout
    tile = stage.layout.encoding.x_lengths
    fix = "Give it a descriptor of its own shape, over the same memory."
    if fits_in(tile[::-1], lengths):
        fix = "To read the tile transposed, give it a descriptor with the dims exchanged."
    if stage.role is StageRole.DIRECT_TO_LDS:
        fix = "The descriptor must have the tile's shape, or be issues × waves × lanes."
    who = "reader's" if stage.role.reads_lds else "writer's"
    return error(
        "link-misfit", f"The {who} {shape(tile)} tile does not fit in {shape(lengths)}", fix=fix
    )


def wrong_kind_of_input(stage: Stage, source: Stage) -> Finding | None:
    if source.role.can_feed(stage.role):
        return None
    needs = "a stage that writes LDS" if stage.role.reads_lds else "a stage that fills registers"
    return error(
        "link-misfit",
        f"{stage.name} takes its tile from {source.name}, which is {a_or_an(source.role.label)}, "
        f"but needs {needs}",
    )
