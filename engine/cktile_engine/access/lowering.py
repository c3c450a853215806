"""Predicts the instructions that CK and the compiler emit for a transfer, and their width.

CK moves one vector per access, in pieces of up to 16 bytes, and never splits one for being
misaligned. LLVM then merges accesses that it can see are neighbours. docs/analyses.md has the
rules as a table, and how often they agree with real compilers.

Here each lane holds 8 halves in a row, but the descriptors guarantee no vector:

>>> from cktile_engine import Encoding, Layout, Settings, ck
>>> rows = Encoding([], [[64], [8]], [[1]], [[0]], [2], [0])
>>> lds = ck.make_naive_tensor_descriptor([64, 8], [8, 1])
>>> layout = Layout(rows, Settings(vector_length=-1), lds)
>>> layout.loads.instruction, layout.lds_writes.instruction
('buffer_load_ushort', 'ds_write_b128')
"""

from collections.abc import Container
from dataclasses import replace
from math import gcd

import numpy as np

from cktile_engine.access.accesses import Accesses
from cktile_engine.access.transfer import Transfer
from cktile_engine.hardware.memory_instructions import (
    TRIPLE_BYTES,
    WIDEST_GLOBAL_STORE_BYTES,
    Operation,
    Space,
    Support,
    ck_support,
    moved_by,
)
from cktile_engine.hardware.targets import REGISTER_BYTES, WIDEST_ACCESS_BYTES, Target
from cktile_engine.hardware.transposing_reads import TRANSPOSING_READS, transposing_read
from cktile_engine.tile.transforms import Guarantee


def lower(transfer: Transfer, target: Target) -> Accesses:
    if transfer.operation is Operation.ASYNC_LOAD:
        return _direct_to_lds(transfer, target)
    if transfer.operation is Operation.LOAD_TRANSPOSE:
        return _transposing(transfer, target)
    if whole := _in_odd_packs(transfer, target):
        return whole
    if not target.is_amd:
        return in_aligned_vectors(transfer, target)
    buffer, length = transfer.buffer, transfer.traversal.scalar_per_vector
    support = ck_support(buffer.space, transfer.operation, buffer.dtype, length)
    piece = gcd(transfer.vector_bytes, WIDEST_ACCESS_BYTES)
    unmerged = Accesses(transfer, target, piece, support=support)
    if support is not Support.MOVES:
        return unmerged
    if (buffer.dtype.name, buffer.space, transfer.operation) == ("uint8", Space.GLOBAL, "load"):
        unmerged = replace(
            unmerged, doubt="that you use clang 20 or later, which CK needs for this"
        )
    return _in_lds(unmerged) if buffer.space is Space.LDS else _in_global_memory(unmerged)


def as_compiled(predicted: Accesses, instruction: str | None) -> Accesses:
    """Lower to the width of the instruction that a compiler chose, if it suits this transfer."""
    transfer, moved = predicted.transfer, moved_by(instruction) if instruction else None
    if moved is None or moved.operation is not transfer.operation:
        return predicted
    width, real = moved.bytes_per_access, replace(predicted, compiled=instruction)
    if transfer.operation is Operation.LOAD_TRANSPOSE or _in_odd_packs(transfer, real.target):
        return real
    if width == predicted.bytes_per_lane:
        return replace(real, with_newer_clang=None, doubt=None)
    unmerged = Accesses(transfer, predicted.target, transfer.vector_bytes, compiled=instruction)
    merged, run = _merged(unmerged, range(len(transfer.strides)))
    if width >= transfer.buffer.dtype.size and run % width == 0:
        found = _at_width(merged, width)
        if not found.merged_ys or _is_contiguous(found):
            return found
    return replace(predicted, doubt=f"which elements the compiler has put in each {instruction}")


def in_aligned_vectors(transfer: Transfer, target: Target) -> Accesses:
    """Lower to aligned vectors, as our test kernels do, since some GPUs fault on misalignment."""
    if whole := _in_odd_packs(transfer, target):
        return whole
    whole = Accesses(transfer, target, gcd(transfer.vector_bytes, WIDEST_ACCESS_BYTES))
    buffer, pitches = transfer.buffer, list[int]()
    if buffer.space is Space.GLOBAL and buffer.descriptor.is_plain:
        # A kernel's other tiles are in other rows, even if this one is a single row.
        along = _vector_x(transfer)
        pitches += (stride for x, stride in enumerate(transfer.strides) if x != along)
    width = gcd(whole.bytes_per_lane, whole.alignment, *map(buffer.dtype.bytes_of, pitches))
    return whole if width == whole.bytes_per_lane else Accesses(transfer, target, width)


def in_aligned_pieces(accesses: Accesses, target: Target) -> Accesses:
    """Regroup the accesses into another target's waves, splitting them until they are aligned."""
    if whole := _in_odd_packs(accesses.transfer, target):
        return whole
    width = gcd(accesses.bytes_per_lane, accesses.alignment)
    return _at_width(replace(accesses, target=target, support=Support.MOVES, compiled=None), width)


def _in_odd_packs(transfer: Transfer, target: Target) -> Accesses | None:
    """For a vector that splits a pack, and for 6-bit types, which move 12 bytes at a time."""
    dtype = transfer.buffer.dtype
    if transfer.traversal.scalar_per_vector % dtype.packed_size:
        return Accesses(transfer, target, 1, support=Support.REFUSES)
    return Accesses(transfer, target, TRIPLE_BYTES, doubt=dtype.doubt) if dtype.bits == 6 else None


def _direct_to_lds(transfer: Transfer, target: Target) -> Accesses:
    vector, odd = transfer.vector_bytes, _in_odd_packs(transfer, target)
    if vector in target.direct_to_lds_bytes:
        return odd or Accesses(transfer, target, vector)
    pieces = odd or Accesses(transfer, target, gcd(vector, WIDEST_ACCESS_BYTES))
    return replace(pieces, support=Support.REFUSES)


def _transposing(transfer: Transfer, target: Target) -> Accesses:
    """Each lane fetches a run in a row, whatever the descriptor says about its other elements."""
    buffer = transfer.buffer
    read = transposing_read(target.name, buffer.dtype.bits)
    descriptor = replace(buffer.descriptor, guarantees=(Guarantee(), Guarantee(read.run, 1)))
    return Accesses(
        replace(transfer, buffer=replace(buffer, descriptor=descriptor)),
        target,
        read.n_bytes,
        support=Support.MOVES if target.name in TRANSPOSING_READS else Support.REFUSES,
        doubt=f"that a transposing read is served like a plain read of {read.n_bytes} B",
    )


def _in_global_memory(unmerged: Accesses) -> Accesses:
    transfer = unmerged.transfer
    if transfer.operation is Operation.STORE:
        widest = WIDEST_GLOBAL_STORE_BYTES.get(transfer.buffer.dtype.name, WIDEST_ACCESS_BYTES)
        if widest < unmerged.bytes_per_lane:
            return _at_width(unmerged, widest)
        if transfer.buffer.descriptor.has_padding:  # each store's mask goes into its own offset
            return unmerged
    can_merge = REGISTER_BYTES <= unmerged.bytes_per_lane < WIDEST_ACCESS_BYTES
    if not (can_merge and transfer.buffer.descriptor.is_affine):
        return unmerged
    # The other strides are run-time values, so the compiler cannot see that two rows meet.
    merged, run = _merged(unmerged, [x for x, stride in enumerate(transfer.strides) if stride == 1])
    if run == TRIPLE_BYTES:
        return replace(merged, bytes_per_lane=run)
    return replace(
        _at_width(merged, merged.bytes_per_lane), doubt=merged.doubt or _ragged(merged, run)
    )


def _in_lds(unmerged: Accesses) -> Accesses:
    descriptor, vector = unmerged.transfer.buffer.descriptor, unmerged.transfer.vector_bytes
    if vector.bit_count() > 1:
        width = vector if vector == TRIPLE_BYTES else unmerged.bytes_per_lane
        padding = f"how the compiler stores {vector} B, which it may pad to a power of two"
        return replace(unmerged, bytes_per_lane=width, doubt=padding)
    if vector >= WIDEST_ACCESS_BYTES:
        return unmerged
    merged, run = _merged(unmerged, range(len(descriptor.lengths)))
    merged = _at_width(merged, merged.bytes_per_lane)
    is_chain = descriptor.has_padding or not descriptor.is_affine
    while is_chain and merged.merged_ys and not _is_contiguous(merged):
        merged = _at_width(merged, merged.bytes_per_lane // 2)
    is_newer_only, is_narrow = unmerged.target.needs_newer_clang, vector < REGISTER_BYTES
    doubt = _ragged(merged, run) if (is_narrow or is_newer_only) and not is_chain else None
    if is_newer_only and is_chain and (unmerged.transfer.buffer.dtype.name, vector) == ("int8", 8):
        doubt = "that clang 22 keeps 8 B of int8 together through this descriptor"
    if not merged.merged_ys:
        return replace(unmerged, doubt=doubt) if doubt else unmerged
    aligned = _at_width(merged, max(gcd(merged.bytes_per_lane, merged.alignment), vector))
    if is_chain:
        older, newer = unmerged, unmerged if descriptor.has_padding else aligned
        doubt = "how far the compiler merges neighbouring accesses through this descriptor"
    elif merged.bytes_per_lane <= REGISTER_BYTES:
        older = newer = aligned
        if merged.is_misaligned or not is_newer_only:
            doubt = doubt or "whether the compiler merges such short runs in your kernel"
    else:
        # Clang 19 does not know the alignment yet when it merges, and so goes by the sizes alone.
        older = merged if is_narrow else unmerged
        newer = aligned if aligned.bytes_per_lane >= REGISTER_BYTES else merged
    if is_newer_only or newer.bytes_per_lane == older.bytes_per_lane:
        return replace(newer, doubt=doubt)
    return replace(older, with_newer_clang=newer, doubt=doubt)


def _merged(unmerged: Accesses, xs: Container[int]) -> tuple[Accesses, int]:
    """A thread's accesses, joined where Ys of these X dims make a run, and the bytes of the run."""
    transfer = unmerged.transfer
    encoding, traversal = transfer.distribution.encoding, transfer.traversal
    run, steps = traversal.scalar_per_vector, []
    for y, dim in enumerate(map(encoding.dims.__getitem__, encoding.ys)):
        within = run if y == traversal.vector_dim_y else 1
        if dim.x is not None and dim.x in xs and dim.owner == f"Y{y}" and dim.length > within:
            steps.append((dim.step * within * transfer.strides[dim.x], dim.length // within, y))
    ys = [traversal.vector_dim_y] if run > 1 else []
    for apart, length, y in sorted(steps):
        if apart == run:
            run, ys = run * length, ys if y in ys else [y, *ys]
    n_bytes = transfer.buffer.dtype.bytes_of(run)
    width = gcd(n_bytes, WIDEST_ACCESS_BYTES)
    return replace(unmerged, bytes_per_lane=width, merged_ys=tuple(ys)), n_bytes


def _ragged(merged: Accesses, run: int) -> str | None:
    """A caveat for runs split unevenly (24 B as 16 + 8), since all our issues have one width."""
    if merged.bytes_per_lane in (run, WIDEST_ACCESS_BYTES):
        return None
    return f"how the compiler moves a lane's run of {run} B, which may be in fewer, wider pieces"


def _at_width(accesses: Accesses, width: int) -> Accesses:
    ys = accesses.merged_ys if width > accesses.transfer.vector_bytes else ()
    return replace(accesses, bytes_per_lane=width, merged_ys=ys, with_newer_clang=None)


def _is_contiguous(merged: Accesses) -> bool:
    """Whether the contiguity seen at the origin holds for every lane and issue."""
    placement = merged.transfer.placement
    length = placement.traversal.scalar_per_vector
    accesses = placement.traversal.access_of_register[merged.registers[:, ::length]]
    return bool((np.diff(placement.offsets[:, accesses]) == length).all())


def _vector_x(transfer: Transfer) -> int | None:
    encoding = transfer.distribution.encoding
    return encoding.dims[encoding.ys[transfer.traversal.vector_dim_y]].x if encoding.ys else None
