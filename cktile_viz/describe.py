"""Layouts, elements and GPU results in words, the same in the window and in the terminal."""

from collections.abc import Sequence

import numpy as np

from cktile_engine.analysis.lds import LdsCost
from cktile_engine.layout import Layout
from cktile_engine.tile.encoding import Dim, Encoding
from cktile_engine.tile.placement import Fate
from cktile_engine.tile.transforms import UNKNOWN
from cktile_engine.wording import count, listing, point, shape, size
from cktile_gpu.messages import VerifyReport

Rows = list[tuple[str, str]]
FATES = {
    Fate.MASKED: "masked: loads give 0, stores skip",
    Fate.STRADDLING: "straddling: past the edge, in a vector that starts inside",
    Fate.OVERRUN: "overrun: outside the tensor and unchecked",
}
_MOST_OWNERS_LISTED = 16


def summary_rows(layout: Layout) -> Rows:
    encoding, traversal, tensor = layout.encoding, layout.traversal, layout.tensor
    n_bytes = int(np.prod(encoding.x_lengths)) * layout.dtype.size
    vector = f"{traversal.scalar_per_vector} × {layout.dtype.name} = {layout.vector_bytes} B"
    if traversal.scalar_per_vector > 1:
        vector += f", along {encoding.names[encoding.ys[traversal.vector_dim_y]]}"
    promise = "none" if tensor.vector_length == UNKNOWN else str(tensor.vector_length)
    held = count(encoding.thread_buffer_size, "element")
    return [
        ("Tile", f"{shape(encoding.x_lengths)} {layout.dtype.name}, {size(n_bytes)}"),
        ("Threads", f"{count(encoding.num_waves, 'wave')} × {count(encoding.num_lanes, 'lane')}"),
        ("Per thread", f"{held}, {count(layout.num_vgprs, 'VGPR')}"),
        ("Vector", vector),
        ("Accesses", f"{traversal.num_access} per thread, {traversal.order} order"),
        ("Owners", _coverage(layout)),
        ("Tensor", f"{shape(tensor.lengths)}, strides {point(tensor.strides)}"),
        ("Guarantee", f"vector {promise}{' (assumed)' * tensor.vector_length_assumed}"),
        ("Window", f"at {point(tensor.origin)}{', padded' * tensor.pad}"),
    ]


def structure(encoding: Encoding) -> list[tuple[str, list[Dim]]]:
    """Which dims make up each axis, and which each owner has."""
    groups = [(f"X{x}", encoding.h_dims(x)) for x in range(len(encoding.hs))]
    if copies := [dim for dim in encoding.dims.values() if dim.x is None and dim.length > 1]:
        groups.append(("R copies", copies))
    for p, parts in enumerate(encoding.ps):
        role = "lanes" if p == len(encoding.ps) - 1 else "waves"
        groups.append((f"P{p} {role}", [encoding.dims[dim] for dim in parts]))
    return [*groups, ("Y registers", [encoding.dims[dim] for dim in encoding.ys])]


def structure_rows(layout: Layout) -> Rows:
    return [
        (title, ", ".join(f"{dim.name} = {dim.length}" for dim in dims))
        for title, dims in structure(layout.encoding)
    ]


def element_rows(layout: Layout, element: Sequence[int]) -> Rows:
    distribution, traversal = layout.distribution, layout.traversal
    first, registers = (
        int(distribution.first_slots[tuple(element)]),
        layout.encoding.thread_buffer_size,
    )
    rows: Rows = []
    if first < 0:
        rows.append(("Held by", "nobody: this element is never loaded"))
    else:
        steps = distribution.replica_steps[:_MOST_OWNERS_LISTED].tolist()
        owners = [divmod(first + step, registers) for step in steps]
        lines = [f"{thread_name(layout, thread)}, register {d}" for thread, d in owners]
        if more := distribution.num_replicas - len(owners):
            lines.append(f"and {more} more")
        rows.append(("Held by", "\n".join(lines)))
        access = traversal.access_of_register[first % registers]
        place = traversal.place_in_vector[first % registers]
        if fate := Fate(int(layout.placement.fates.flat[first])):
            rows.append(("Edge", FATES[fate]))
        rows.append(("Access", f"{access}, element {place} of its vector"))
    for x, index in enumerate(element):
        rows.append((f"X{x}", _in_digits(index, layout.encoding.h_dims(x))))
    offset = int(layout.tensor.descriptor.calculate_offset(np.add(element, layout.tensor.origin)))
    if any(layout.tensor.origin):
        rows.append(("In the tensor", point(np.add(element, layout.tensor.origin))))
    return [*rows, ("Offset", f"{offset}, byte {offset * layout.dtype.size}")]


def thread_name(layout: Layout, thread: int) -> str:
    wave, lane = divmod(thread, layout.encoding.num_lanes)
    return f"wave {wave}, lane {lane}"


def lds_text(cost: LdsCost) -> str:
    conflict = f"{cost.ways}-way conflict, {count(cost.conflict_cycles, 'extra cycle')}"
    doubt = "" if cost.confirmed else " (the target's phases are unconfirmed)"
    return (
        f"{conflict if cost.ways > 1 else 'no conflict'} at {cost.bytes_per_lane} B per lane{doubt}"
    )


def verdict(report: VerifyReport) -> str:
    ops, registers = listing(report.ops), report.checked // len(report.ops)
    if report.passed:
        return f"Placement verified: all {registers} registers, in the {ops}"
    if report.mismatches:
        return f"Placement differs: {count(len(report.elements), 'element')} misplaced by the {ops}"
    return "Not a pass, although the kernel did what the picture shows"


def _coverage(layout: Layout) -> str:
    distribution = layout.distribution
    holes = distribution.first_slots.size - distribution.num_held
    each = f"{distribution.num_replicas} per element"
    return f"{each}, but none for {holes}" if holes else each


def _in_digits(index: int, dims: Sequence[Dim]) -> str:
    digits = [(dim, index // dim.step % dim.length) for dim in dims if dim.length > 1]
    terms = " + ".join(
        f"{digit}·{dim.step}" if dim.step > 1 else str(digit) for dim, digit in digits
    )
    names = ", ".join(f"{dim.name}={digit}" for dim, digit in digits)
    return f"{index} = {terms}\n{names}" if len(digits) > 1 else names or str(index)
