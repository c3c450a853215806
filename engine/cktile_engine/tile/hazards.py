"""Findings about a window: what it does silently wrong, and why its vector is no wider."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from cktile_engine.findings import Finding, Span, note, warning
from cktile_engine.hardware.memory_instructions import TRIPLE_BYTES
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES
from cktile_engine.tile.digits import Mask
from cktile_engine.tile.encoding import Dim, Encoding, Role
from cktile_engine.tile.placement import Bounds, Placement
from cktile_engine.tile.transforms import UNKNOWN
from cktile_engine.tile.view import MemoryOperation, TensorView
from cktile_engine.wording import count, listing, point, shape

# The vectors that CK's `amd_buffer_atomic_add_impl` and `atomic_add_g` accept, by numpy's names.
_ATOMIC_WIDTHS = {
    "float64": (1, 2),
    "float32": (1, 2, 4),
    "int32": (1, 2, 4),
    "uint32": (1,),
    "float16": (2, 4, 8),
    "bfloat16": (2, 4, 8),
    **dict.fromkeys(
        ("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"), (4, 8, 16)
    ),
}


def check_placement(placement: Placement) -> Iterator[Finding]:
    yield from list(check_packs(placement)) or _wrong_elements(placement)
    yield from _edges(placement)


def check_packs(placement: Placement) -> Iterator[Finding]:
    """Check packed types, since CK divides by PackedSize and ignores any remainder."""
    if (size := placement.packed_size) == 1:
        return
    encoding, traversal = placement.distribution.encoding, placement.traversal
    span = _vector_span(placement) if encoding.ys else None
    if not placement.moves_whole_packs:
        width = traversal.scalar_per_vector
        yield warning(
            "vector-splits-pack",
            f"A vector of {count(width, 'element')} is not whole packs of {size}. CK rounds it "
            f"down to {count(width // size, 'pack')}, and does not compile the access",
            span,
            f"The view guarantees no whole pack. Make its rows contiguous along the last Y, and "
            f"their stride a multiple of {size}."
            if encoding.y_lengths[-1:] and encoding.y_lengths[-1] % size == 0
            else f"Give the contiguous dim a last H that is a multiple of {size} and belongs to "
            "the last Y.",
        )
    elif traversal.registers[0, 1] != 1:
        name = encoding.labels[encoding.ys[traversal.vector_dim_y]]
        yield warning(
            "pack-not-last-y",
            f"The packs lie along {name}, which is not the last Y. CK treats every {size} "
            "registers in a row as one pack, so packs overwrite each other",
            span,
            f"Make {name} the last Y.",
        )
    elif (is_cut := (placement.offsets % size != 0) & placement.valid).any():
        offset = int(placement.offsets[is_cut][0])
        finding = warning(
            "offset-splits-pack",
            f"{count(int(is_cut.sum()), 'vector')} of {is_cut.size} start inside a pack of {size}. "
            f"CK rounds the offset down, so the one at {offset} is taken from "
            f"{offset - offset % size}",
            span,
            f"Make the strides and the origin multiples of {size}.",
        )
        yield _about(finding, placement, is_cut[:, traversal.access_of_register])


def check_update(placement: Placement, view: TensorView) -> Iterator[Finding]:
    dtype = view.memory.dtype.name
    if view.operation is MemoryOperation.SET:
        yield warning(
            "update-overwrites",
            "The view's memory operation is 'set', so update overwrites instead of adding",
            fix="Make the view with atomic_add.",
        )
        return
    yield from check_replicas(placement)
    width, widths = placement.traversal.scalar_per_vector, _ATOMIC_WIDTHS.get(dtype, ())
    if view.operation is MemoryOperation.ATOMIC_ADD and width not in widths:
        yield warning(
            "no-atomic-add",
            f"CK has no atomic add for {width} × {dtype}",
            fix=f"It has one for vectors of {listing(map(str, widths), 'or')}."
            if widths
            else f"It has one for {listing(_ATOMIC_WIDTHS)}.",
        )


def check_store(placement: Placement) -> Iterator[Finding]:
    inside = placement.bounds == Bounds.INSIDE
    places, elements = placement.element_offsets[inside], placement.distribution.elements[inside]
    if len(np.unique(places)) < len(np.unique(elements)):
        yield warning(
            "overlapping-strides",
            "Elements of the window share memory, so their stores race",
            fix="Make each stride at least the span of the dims with smaller strides.",
        )


def check_replicas(placement: Placement) -> Iterator[Finding]:
    if (replicas := placement.distribution.num_replicas) > 1:
        yield warning(
            "update-per-replica",
            f"Every element has {replicas} owners, so an update adds it {replicas} times",
            fix="Update from one replica only, or through a distribution without copies.",
        )


def _wrong_elements(placement: Placement) -> Iterator[Finding]:
    descriptor, traversal = placement.descriptor, placement.traversal
    width, encoding = traversal.scalar_per_vector, placement.distribution.encoding
    if placement.linear_dims is not None:
        true_offsets = placement.element_offsets[:, traversal.registers[:, 0]]
        if (astray := (placement.offsets != true_offsets) & placement.valid).any():
            finding = warning(
                "false-linear-dim",
                "Along a linear dim CK steps by the tile's width, which is not the tensor's stride",
                fix="Give linear_dims with only the dim of stride 1 set; the default is the last.",
            )
            yield _about(finding, placement, astray[:, traversal.access_of_register])
            return
    if width == 1:
        return
    x = encoding.ys[traversal.vector_dim_y].major - 1
    steps = descriptor.steps_at(placement.origin)
    if not descriptor.is_affine or steps[x] != 1:
        astray = placement.accessed_offsets != placement.element_offsets
        if (astray := astray & (placement.bounds == Bounds.INSIDE)).any():
            truth = f"the stride is {steps[x]}" if steps[x] != 1 else "a transform breaks the run"
            finding = warning(
                "false-stride-guarantee",
                f"The view promises stride 1 along X{x}, but {truth}: "
                "CK believes it and moves the wrong elements",
                _vector_span(placement),
                "Drop the guarantee, or make the dim with stride 1 the contiguous one.",
            )
            yield _about(finding, placement, astray)
            return
    if broken := misalignments(placement, x, width):
        yield warning(
            "false-alignment-guarantee",
            f"The view promises aligned vectors of {width} elements, but {' and '.join(broken)}"
            + _edge_forecast(placement, x),
            _vector_span(placement),
            "Promise a shorter vector, or pad the rows in memory.",
        )


def straddling_origin(placement: Placement) -> tuple[int, ...] | None:
    """Where the window, moved on by whole tiles, will have vectors across the tensor's edge."""
    encoding, traversal = placement.distribution.encoding, placement.traversal
    if traversal.scalar_per_vector == 1:
        return None
    x, origin = encoding.ys[traversal.vector_dim_y].major - 1, placement.origin
    left, tile = placement.descriptor.extents[x].stop - origin[x], encoding.x_lengths[x]
    if left <= tile or left % traversal.scalar_per_vector == 0:
        return None
    return (*origin[:x], origin[x] + left // tile * tile, *origin[x + 1 :])


def _edge_forecast(placement: Placement, x: int) -> str:
    if (origin := straddling_origin(placement)) is None:
        return ""
    past = (
        origin[x] - placement.descriptor.extents[x].stop
    ) % placement.traversal.scalar_per_vector
    return (
        f". In the edge tile, at {point(origin)}, each row's last vector will straddle the edge by "
        f"{count(past, 'element')}, which even a padded view reads from or writes over what follows"
    )


def _edges(placement: Placement) -> Iterator[Finding]:
    if placement.is_plainly_inside:
        return
    bounds, distribution = placement.bounds, placement.distribution
    tensor = f"the {shape(map(len, placement.descriptor.extents))} tensor"

    def number_of(kind: Bounds) -> str:
        return count(placement.census()[kind], "element")

    if (straddling := bounds == Bounds.STRADDLING).any():
        finding = warning(
            "vector-straddles-edge",
            f"Vectors of {placement.traversal.scalar_per_vector} straddle the edge of {tensor}. CK "
            f"checks only their first element, so {number_of(Bounds.STRADDLING)} past the edge "
            "are read from or written over what follows in memory",
            _vector_span(placement),
            "Promise a vector length that divides the tensor's length and the origin.",
        )
        yield _about(finding, placement, straddling)
    strays = len(placement.stray_offsets)
    if (overrun := bounds == Bounds.OVERRUN).any():
        is_negative = min(placement.origin) < 0
        ends = np.add(placement.origin, distribution.encoding.x_lengths)
        beyond = [
            f"X{x}" for x, real in enumerate(placement.descriptor.extents) if ends[x] > real.stop
        ]
        worse = f"; it even leaves the allocation, with {count(strays, 'offset')}" if strays else ""
        finding = warning(
            "window-overrun",
            f"The {shape(distribution.encoding.x_lengths)} window at {point(placement.origin)} "
            f"leaves {tensor}, and nothing masks the {number_of(Bounds.OVERRUN)} outside" + worse,
            fix="Padding does not mask a negative origin, so move the window."
            if is_negative
            else f"Pad the view along {' and '.join(beyond) or 'that dim'}, or move the window.",
        )
        yield _about(finding, placement, overrun)
    elif strays and not straddling.any():
        finding = warning(
            "leaves-allocation",
            f"The descriptor sends {count(strays, 'offset')} outside the allocation, "
            f"such as {placement.stray_offsets[-1]}",
            fix="Check each transform's lengths; those of an xor must be powers of two.",
        )
        yield _about(
            finding, placement, np.isin(placement.accessed_offsets, placement.stray_offsets)
        )
    if (masked := bounds == Bounds.MASKED).any():
        message = f"The padding masks {number_of(Bounds.MASKED)}: loads give 0 and stores skip them"
        yield _about(note("masked", message), placement, masked)


def _about(finding: Finding, placement: Placement, registers: Mask) -> Finding:
    return replace(finding, elements=placement.distribution.in_tile(registers, False))


def _vector_span(placement: Placement) -> Span | None:
    encoding = placement.distribution.encoding
    return encoding.dims[encoding.ys[placement.traversal.vector_dim_y]].span


def check_vector(
    placement: Placement,
    n_bytes: int,
    along: int | None = None,
    assumed: bool = False,
    merged_into: str | None = None,
) -> Iterator[Finding]:
    """Explain a narrow vector of `n_bytes`, whose loads the compiler may have merged.

    `along` is the dim that the guarantees describe, and `assumed` whether we chose them.
    """
    guarantees, width = placement.descriptor.guarantees, placement.traversal.scalar_per_vector
    if along is None:
        promised = (x for x, each in enumerate(guarantees) if each != (UNKNOWN, UNKNOWN))
        along = next(promised, len(guarantees) - 1)
    if (last := last_h(placement.distribution.encoding, along)) is None:
        return
    if not placement.moves_whole_packs:
        return
    if width & (width - 1):
        yield warning(
            "odd-vector",
            f"The vector has {width} elements, and CK's buffer loads from global memory "
            "compile only for powers of two",
            last.span,
            "Promise a power of two as the view's vector length.",
        )
    if n_bytes < WIDEST_ACCESS_BYTES and (n_bytes, width) != (TRIPLE_BYTES, placement.packed_size):
        loads = "Loads are scalar" if width == 1 else f"Vectors have only {count(width, 'element')}"
        cause = _cause(placement, along, last, assumed)
        if merged_into:
            loads = f"CK's vectors have only {count(width, 'element')}"
            cause += f". The compiler merges their loads into {merged_into}"
        yield note(
            "narrow-vector",
            f"{loads} ({n_bytes} of {WIDEST_ACCESS_BYTES} B): {cause}",
            last.span,
            _other_contiguous_dim(placement, along),
        )


def misalignments(placement: Placement, along: int, width: int) -> list[str]:
    """The properties of the tensor that are not multiples of this vector width."""
    steps = placement.descriptor.steps_at(placement.origin)
    facts = [(f"the length of X{along}", len(placement.descriptor.extents[along]))]
    facts += [(f"the origin along X{along}", placement.origin[along])]
    facts += [(f"the stride of X{x}", step) for x, step in enumerate(steps) if x != along]
    return [f"{what} is {number}" for what, number in facts if number % width]


def last_h(encoding: Encoding, x: int) -> Dim | None:
    return next(reversed(encoding.h_dims(x)), None)


def register_run(encoding: Encoding, x: int) -> int:
    """The longest vector that this X could have."""
    last = last_h(encoding, x)
    return last.length if last and last.role is Role.REGISTER else 1


def _cause(placement: Placement, along: int, last: Dim, assumed: bool) -> str:
    length, stride = placement.descriptor.guarantees[along]
    where = f"{last.label}, the last H of the contiguous dim X{along},"
    if last.id not in placement.distribution.encoding.ys:
        return f"{where} belongs to {f'the {last.role}' if last.owner else 'nothing'}, not a Y"
    if last.length == placement.traversal.scalar_per_vector:
        return f"{where} is {last.length}"
    if stride != 1:
        return f"the view does not guarantee stride 1 along X{along}"
    if length == UNKNOWN:
        return "the view guarantees no vector length"
    limits = misalignments(placement, along, 2 * length) if assumed else []
    because = f", all that can be assumed when {' and '.join(limits)}" if limits else ""
    return f"{last.label} is {last.length} and the view guarantees {length}{because}"


def _other_contiguous_dim(placement: Placement, along: int) -> str | None:
    reach = partial(register_run, placement.distribution.encoding)
    steps = placement.descriptor.steps_at(placement.origin)
    best = max(range(len(steps)), key=lambda x: (reach(x), x == along))
    meant = f"The layout looks meant for a contiguous X{best}, where a Y has {reach(best)} in a row"
    if 1 in steps and steps[best] != 1 and best == along and reach(best) > 1:
        return f"{meant}, but it is X{steps.index(1)} that has stride 1."
    return f"{meant}." if best != along else None
