"""Findings that need more than the encoding: the target, the type and the tensor."""

from collections.abc import Iterator
from dataclasses import replace

from cktile_engine.findings import Finding, Severity, Span, has_errors, note, warning, worst_first
from cktile_engine.layout import Layout, strides_overlap
from cktile_engine.limits import MAX_INDEX
from cktile_engine.targets import MAX_BLOCK_THREADS, WIDEST_ACCESS_BYTES
from cktile_engine.tile.encoding import Dim, Encoding, Role
from cktile_engine.tile.hazards import check_placement, check_replicas
from cktile_engine.tile.transforms import UNKNOWN
from cktile_engine.tile.validation import check_encoding
from cktile_engine.wording import count, point, shape


def check_layout(layout: Layout, *, outer: bool = False) -> tuple[Finding, ...]:
    """Every finding about the layout, its encoding's included, worst first."""
    found = [
        replace(finding, elements=layout.distribution.holes)
        if finding.code == "h-unused"
        else finding
        for finding in check_encoding(layout.encoding, outer=outer)
    ]
    if not outer:
        found += check_threads(layout)
        found += _registers(layout)
        found += _strides(layout)
        found += check_placement(layout.placement)
        if not has_errors(found):
            # Only a note here, since most replicated layouts are only ever loaded.
            found += (replace(f, severity=Severity.NOTE) for f in check_replicas(layout.placement))
        found += _vector_shape(layout)
        found += _narrow_vector(layout)
    return worst_first(found)


def check_threads(layout: Layout) -> Iterator[Finding]:
    encoding, target = layout.encoding, layout.target
    if encoding.ps and encoding.num_lanes != target.wave_size:
        parts = [encoding.dims[dim] for dim in encoding.ps[-1]]
        yield warning(
            "lane-not-wave-size",
            f"The lane dim P{len(encoding.ps) - 1} = {' × '.join(d.name for d in parts) or 1} "
            f"is {encoding.num_lanes}, but a {target.name} wave has {target.wave_size} lanes",
            parts[0].span if parts else encoding.span,
            "Derive one of its lengths from get_warp_size(), or choose another target.",
        )
    if encoding.num_threads > MAX_BLOCK_THREADS:
        yield warning(
            "too-many-threads",
            f"The layout needs {encoding.num_threads} threads, "
            f"but a block has at most {MAX_BLOCK_THREADS}",
            encoding.span,
            "Move a factor from the waves to a Y.",
        )


def _registers(layout: Layout) -> Iterator[Finding]:
    if layout.num_vgprs > layout.target.registers_per_lane:
        yield warning(
            "too-many-registers",
            f"Each thread's elements fill {layout.num_vgprs} registers, but a "
            f"{layout.target.name} lane has {layout.target.registers_per_lane}, so they will spill",
            layout.encoding.span,
            "Use more waves or a smaller tile.",
        )


def _strides(layout: Layout) -> Iterator[Finding]:
    tensor = layout.tensor
    if strides_overlap(tensor.lengths, tensor.strides):
        yield warning(
            "overlapping-strides",
            f"The strides {point(tensor.strides)} make elements of the {shape(tensor.lengths)} "
            "tensor overlap, so stores would race",
            fix="Give lengths that fit the strides, unless a broadcast is meant.",
        )
    if (last := tensor.descriptor.element_space_size - 1) > MAX_INDEX:
        yield warning(
            "offset-overflow",
            f"The tensor's offsets reach {last}, but CK computes them as 32-bit index_t",
            fix="Move the base pointer and describe a smaller tensor.",
        )


def _vector_shape(layout: Layout) -> Iterator[Finding]:
    width, piece = layout.traversal.scalar_per_vector, layout.instruction_bytes
    if width & (width - 1):
        yield warning(
            "odd-vector",
            f"The vector has {width} elements, and CK's buffer loads from global memory "
            "compile only for powers of two",
            _last_h_span(layout),
            "Promise a power of two as the view's vector length.",
        )
    if piece < layout.vector_bytes:
        why = (
            f"no load is wider than {WIDEST_ACCESS_BYTES} B"
            if piece == WIDEST_ACCESS_BYTES
            else "no wider piece is aligned"
        )
        yield note(
            "vector-split",
            f"Each {layout.vector_bytes} B vector is split into "
            f"{layout.vector_bytes // piece} pieces of {piece} B, since {why}",
            _last_h_span(layout),
        )


def _narrow_vector(layout: Layout) -> Iterator[Finding]:
    encoding, tensor = layout.encoding, layout.tensor
    last = _last_h(encoding, tensor.contiguous_dim)
    if last is None or layout.vector_bytes >= WIDEST_ACCESS_BYTES:
        return
    width = layout.traversal.scalar_per_vector
    where = f"{last.name}, the last H of the contiguous dim X{last.x},"
    if last.id not in encoding.ys:
        cause = f"{where} belongs to {f'the {last.role}' if last.owner else 'nothing'}, not a Y"
    elif last.length == width:
        cause = f"{where} is {last.length}"
    elif tensor.vector_stride != 1:
        cause = f"the view does not guarantee stride 1 along X{last.x}"
    elif tensor.vector_length == UNKNOWN:
        cause = "the view guarantees no vector length"
    else:
        cause = f"{last.name} is {last.length} and the view guarantees {tensor.vector_length}"
    loads = "Loads are scalar" if width == 1 else f"Vectors have only {count(width, 'element')}"
    yield note(
        "narrow-vector",
        f"{loads} ({layout.vector_bytes} of {WIDEST_ACCESS_BYTES} B): {cause}",
        last.span,
        _better_contiguous_dim(layout, last),
    )


def _better_contiguous_dim(layout: Layout, current: Dim) -> str | None:
    best = current.length if current.role is Role.REGISTER else 1
    hint = None
    for x in range(len(layout.encoding.hs)):
        last = _last_h(layout.encoding, x)
        if last and last.role is Role.REGISTER and last.length > best:
            best = last.length
            hint = f"The layout looks meant for a contiguous X{x}, where {last.name} is {best}."
    return hint


def _last_h(encoding: Encoding, x: int) -> Dim | None:
    return next(reversed(encoding.h_dims(x)), None)


def _last_h_span(layout: Layout) -> Span | None:
    last = _last_h(layout.encoding, layout.tensor.contiguous_dim)
    return last.span if last else None
