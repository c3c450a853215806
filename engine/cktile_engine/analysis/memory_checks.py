"""The finding for a layout whose instructions touch far more cache lines than they fill."""

from collections.abc import Iterator

from cktile_engine.analysis.coalescing import Coalescing, coalescing
from cktile_engine.findings import Finding, note
from cktile_engine.layout import Layout
from cktile_engine.targets import WIDEST_ACCESS_BYTES
from cktile_engine.tile.encoding import Dim, Role
from cktile_engine.wording import doubts_text, sentence, size

# Rows of half a line are everyday in GEMM loads, and the next step along K uses the other half.
_TOLERATED_EXCESS = 2


def check_coalescing(layout: Layout) -> Iterator[Finding]:
    """Only a note, since a matrix operand's layout may never meet global memory."""
    found = coalescing(layout)
    if found.lines <= _TOLERATED_EXCESS * found.fewest_lines:
        return
    culprit = _first_jump(layout)
    cause = (
        f": {culprit.name} puts lanes {size(_bytes_apart(layout, culprit))} apart"
        if culprit
        else ""
    )
    yield note(
        "uncoalesced",
        f"A wave's load touches {found.lines_per_instruction:.3g} cache lines where "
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
    return 0 if dim.x is None else dim.step * layout.tensor.strides[dim.x] * layout.dtype.size


def _cure(layout: Layout, found: Coalescing) -> str:
    along, strides = layout.tensor.contiguous_dim, layout.tensor.strides
    row = layout.encoding.x_lengths[along] * layout.dtype.size
    if strides[along] != 1:
        return f"X{along} is taken for the contiguous dim, but its stride is {strides[along]}."
    if row * _TOLERATED_EXCESS < found.cache.line_bytes:
        return f"The tile is only {size(row)} along X{along}; widen it towards a whole line."
    if causes := list(_tensor_causes(layout, found)):
        cure = "Pad the rows in memory, so that the view can guarantee more."
        return f"{sentence(', and '.join(causes))}. {cure}"
    if layout.vector_bytes > layout.instruction_bytes:
        return f"Shorten the vector to {layout.instruction_bytes} B, and give the rest to lanes."
    return f"Give lanes the H just above the vector along X{along}, or go through LDS."


def _tensor_causes(layout: Layout, found: Coalescing) -> Iterator[str]:
    """What is left to blame when the lanes do have the H just above the vector."""
    dims = [dim for dim in layout.encoding.h_dims(layout.tensor.contiguous_dim) if dim.length > 1]
    run = dims.pop().length if dims and dims[-1].role is Role.REGISTER else 1
    held, width = run * layout.dtype.size, layout.instruction_bytes
    if not dims or dims[-1].role is not Role.LANE or held > WIDEST_ACCESS_BYTES:
        return
    if width < held:
        yield f"the vector is narrowed to {width} B of the {held} B that a lane holds in a row"
    line = found.cache.line_bytes
    pitches = (stride * layout.dtype.size for stride in layout.tensor.other_strides)
    if pitch := next((each for each in pitches if each % line), None):
        yield f"the row pitch of {size(pitch)} is not whole lines of {size(line)}"
