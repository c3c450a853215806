"""Findings about a layout's loads and stores: their instructions, cache lines and LDS banks."""

from collections.abc import Iterator
from dataclasses import replace

from cktile_engine.access.accesses import Accesses
from cktile_engine.analysis.banks import bank_map, lds_cost
from cktile_engine.analysis.coalescing import Coalescing, coalescing
from cktile_engine.findings import Finding, note, warning
from cktile_engine.hardware.memory_instructions import Support
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES
from cktile_engine.layout import Layout
from cktile_engine.tile.encoding import Dim, Role
from cktile_engine.tile.hazards import check_packs, check_vector, last_h
from cktile_engine.wording import a_or_an, doubts_text, listing, sentence, size

# Rows of half a line are everyday in GEMM loads, and the next step along K uses the other half.
_TOLERATED_EXCESS = 2
_MOST_SLOTS = 1 << 16  # conflicts are counted at every keystroke; a larger tile hardly fits in LDS


def check_instructions(layout: Layout, *used: Accesses) -> Iterator[Finding]:
    """What CK and the compiler make of the global vector, in the layout's load, store or both."""
    loads, tensor, vector = layout.loads, layout.tensor, layout.vector_bytes
    along, piece = tensor.contiguous_dim, loads.bytes_per_lane
    is_stored = all(not each.transfer.operation.reads for each in used)
    moves = layout.stores if is_stored else loads
    merged_into = moves.instruction if moves.merged_ys else None
    for found in check_vector(
        layout.placement, vector, along, tensor.vector_length_assumed, merged_into
    ):
        of_stores = found.message.replace("Loads", "Stores").replace("their loads", "them")
        yield replace(found, message=of_stores) if is_stored else found
    last, length = last_h(layout.encoding, along), layout.traversal.scalar_per_vector
    if last is None or not layout.placement.moves_whole_packs:
        return
    if piece >= vector:
        if refused := _refused(*used):
            message = (
                f"CK of November 2025 does not compile a global {refused} of {layout.dtype.name}"
            )
            fix = "Move it as another type of the same size, or through a plain pointer."
            is_needed = is_stored or loads.support is Support.REFUSES
            yield (warning if is_needed else note)("type-refused", message, fix=fix)
        return
    widest = layout.dtype.widest_vector
    cure = f"Guarantee a vector length of at most {widest}, the width of one instruction."
    if any(each.support is Support.DROPS for each in used):
        yield warning(
            "store-emits-nothing",
            f"NOTHING IS STORED: CK compiles a global store of {length} × {layout.dtype.name} "
            "without an error and to no instruction at all. Only loads work with this vector",
            last.span,
            cure,
        )
    refused = _refused(*used)
    if refused and length.bit_count() == 1:  # the `odd-vector` finding covers the other lengths
        message = f"CK does not compile a global {refused} of {length} × {layout.dtype.name}"
        yield warning("vector-refused", message, last.span, cure)
    if loads.support is Support.MOVES and layout.dtype.bits != 6:
        why = (
            f"no load is wider than {WIDEST_ACCESS_BYTES} B"
            if piece == WIDEST_ACCESS_BYTES
            else "no wider piece is aligned"
        )
        yield note(
            "vector-split",
            f"Each {vector} B vector is split into {vector // piece} pieces of {piece} B, "
            f"since {why}",
            last.span,
        )


def check_lds(layout: Layout) -> Iterator[Finding]:
    """Findings about the LDS accesses, if the user has chosen a buffer."""
    if not layout.lds_problem and (layout.lds or layout.settings.lds_strides):
        yield from check_lds_vector(layout.lds_reads(), layout.lds_writes)
        yield from check_banks(layout.lds_writes)


def check_lds_vector(*both: Accesses) -> Iterator[Finding]:
    transfer = both[0].transfer
    if found := list(check_packs(transfer.placement)):
        yield from (replace(each, message=f"In LDS: {each.message}") for each in found)
    elif transfer.buffer.dtype.name == "e8m0" and _refused(*both):
        message = "CK of November 2025 does not compile an LDS view of e8m0"
        yield warning("type-refused", message, fix="Keep the scales in LDS as uint8.")
    elif (length := transfer.traversal.scalar_per_vector) > 1 and (refused := _refused(*both)):
        yield warning(
            "lds-vector-refused",
            f"CK does not compile an LDS {refused} of {length} × {transfer.buffer.dtype.name}",
            fix=f"Let the descriptor guarantee a power of two, of up to {WIDEST_ACCESS_BYTES} B.",
        )


def check_banks(accesses: Accesses) -> Iterator[Finding]:
    distribution, width = accesses.transfer.distribution, accesses.bytes_per_lane
    verb, done, to = ("read", "read", "from")
    if not accesses.transfer.operation.reads:
        verb, done, to = "write", "written", "to"
    if newer := accesses.with_newer_clang:
        yield note(
            "compilers-differ",
            f"Clang 19 {verb}s LDS with {accesses.instruction}, and clang 22 "
            f"with {newer.instruction}. The figures are for clang 19",
            fix="They agree once CK's own vector covers a lane's run. Make the run one H, "
            "and let the descriptor guarantee it.",
        )
    if distribution.encoding.num_threads * distribution.encoding.thread_buffer_size > _MOST_SLOTS:
        return
    if accesses.is_misaligned:
        what = "base and strides" if accesses.transfer.buffer.base % width else "strides"
        yield note(
            "lds-misaligned",
            f"LDS is {done} {width} B at a time, at addresses that are aligned "
            f"to only {accesses.alignment} B. That may be slower than the bank model predicts",
            fix=f"Make the buffer's {what} multiples of {width} B.",
        )
    # Only a note, since a write's conflict may be the price of a free read.
    if (cost := lds_cost(accesses)).ways > 1:
        finding = note(
            "lds-conflict",
            f"The {width} B {verb} {to} LDS has "
            f"{a_or_an(str(cost.ways))}-way bank conflict, "
            f"in {cost.total_conflict_cycles} of its {cost.total_cycles} cycles"
            f"{doubts_text(cost.doubts)}",
            fix="The swizzle command and the Cures panel search for a way to remove it.",
        )
        conflicts = bank_map(accesses).in_conflict
        yield replace(finding, elements=distribution.in_tile(conflicts, False))


def _refused(*both: Accesses) -> str:
    operations = [each.transfer.operation for each in both if each.support is Support.REFUSES]
    return listing(operations, "or") if operations else ""


def check_coalescing(layout: Layout, *, store: bool = False) -> Iterator[Finding]:
    """Report poor coalescing as a note, since a matrix operand may never touch global memory."""
    found = coalescing(layout, store=store)
    if layout.loads.doubt or found.lines <= _TOLERATED_EXCESS * found.fewest_lines:
        return
    culprit = _first_jump(layout)
    cause = (
        f": {culprit.label} puts lanes {size(_bytes_apart(layout, culprit))} apart"
        if culprit
        else ""
    )
    yield note(
        "uncoalesced",
        f"A wave's {'store' if store else 'load'} touches "
        f"{found.lines_per_instruction:.3g} cache lines where "
        f"{found.fewest_lines / found.instructions:.3g} would do, and uses {found.line_use:.0%} "
        f"of their bytes{cause}{doubts_text(found.doubts)}",
        culprit.span if culprit else None,
        _cure(layout, found),
    )


def _first_jump(layout: Layout) -> Dim | None:
    """The lane digit of least stride that leaves a gap after the bytes of those below it."""
    encoding, run = layout.encoding, layout.instruction_bytes
    lanes = (encoding.dims[dim] for parts in encoding.ps[-1:] for dim in parts)
    for dim in sorted(lanes, key=lambda dim: _bytes_apart(layout, dim)):
        if dim.length > 1 and _bytes_apart(layout, dim) > run:
            return dim
        run = max(run, _bytes_apart(layout, dim) * dim.length)
    return None


def _bytes_apart(layout: Layout, dim: Dim) -> int:
    return 0 if dim.x is None else layout.dtype.bytes_of(dim.step * layout.tensor.strides[dim.x])


def _cure(layout: Layout, found: Coalescing) -> str:
    along, strides = layout.tensor.contiguous_dim, layout.tensor.strides
    row = layout.dtype.bytes_of(layout.encoding.x_lengths[along])
    if strides[along] != 1:
        return f"X{along} is set as the contiguous dim, but its stride is {strides[along]}."
    if row * _TOLERATED_EXCESS < found.cache.line_bytes:
        return f"The tile is only {size(row)} along X{along}; widen it towards a whole line."
    if causes := list(_tensor_causes(layout, found)):
        cure = "Pad the rows in memory, so that the view can guarantee more."
        return f"{sentence(', and '.join(causes))}. {cure}"
    if layout.vector_bytes > layout.instruction_bytes:
        return f"Shorten the vector to {layout.instruction_bytes} B, and give the rest to lanes."
    return f"Give lanes the H just above the vector along X{along}, or go through LDS."


def _tensor_causes(layout: Layout, found: Coalescing) -> Iterator[str]:
    """Causes in the tensor itself, for when the lanes already own the H just above the vector."""
    dims = [dim for dim in layout.encoding.h_dims(layout.tensor.contiguous_dim) if dim.length > 1]
    run = dims.pop().length if dims and dims[-1].role is Role.REGISTER else 1
    held, width = layout.dtype.bytes_of(run), layout.instruction_bytes
    if not dims or dims[-1].role is not Role.LANE or held > WIDEST_ACCESS_BYTES:
        return
    if width < held:
        yield f"the vector is narrowed to {width} B of the {held} B that a lane holds in a row"
    line = found.cache.line_bytes
    pitches = map(layout.dtype.bytes_of, layout.tensor.other_strides)
    if pitch := next((each for each in pitches if each % line), None):
        yield f"the row pitch of {size(pitch)} is not whole lines of {size(line)}"
