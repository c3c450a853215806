"""Findings that need more than the encoding: the target, the type and the tensor."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cktile_engine.analysis.memory_checks import check_coalescing, check_instructions, check_lds
from cktile_engine.findings import Finding, Severity, has_errors, warning, worst_first
from cktile_engine.hardware.memory_instructions import Operation
from cktile_engine.hardware.targets import MAX_BLOCK_THREADS
from cktile_engine.layout import Layout, strides_overlap
from cktile_engine.limits import MAX_INDEX
from cktile_engine.tile.digits import Mask
from cktile_engine.tile.hazards import check_placement, check_replicas
from cktile_engine.tile.validation import check_encoding
from cktile_engine.wording import a_or_an, count, point, shape


def check_layout(layout: Layout, *, outer: bool = False) -> tuple[Finding, ...]:
    """Every finding about the layout, its encoding's included, worst first."""
    found = check_distribution(layout, outer=outer)
    if not outer:
        found = check_window(layout, found, Operation.LOAD, Operation.STORE)
        if not (layout.encoding.is_wave_level or has_errors(found)):
            found += check_lds(layout)
    return worst_first(found)


def check_distribution(layout: Layout, *, outer: bool = False) -> list[Finding]:
    """The findings that do not depend on the memory that the tile is moved to or from."""
    found = [
        replace(finding, elements=layout.distribution.holes)
        if finding.code == "h-unused"
        else finding
        for finding in check_encoding(layout.encoding, outer=outer)
    ]
    if not outer:
        found += check_threads(layout)
        found += () if layout.encoding.is_wave_level else _registers(layout)
    return found


def check_window(layout: Layout, so_far: list[Finding], *operations: Operation) -> list[Finding]:
    """Add the findings about the global window. Performance findings are omitted after an error."""
    found = [*so_far, *_strides(layout), *check_placement(layout.placement)]
    if layout.encoding.is_wave_level:  # a wave's box goes straight to LDS
        return found
    if Operation.STORE in operations and not has_errors(found):
        # Only a note here, since most replicated layouts are only ever loaded.
        found += (replace(f, severity=Severity.NOTE) for f in check_replicas(layout.placement))
    used = (layout.loads if each.reads else layout.stores for each in operations)
    found += check_instructions(layout, *used)
    if not has_errors(found):
        found += check_coalescing(layout, store=Operation.LOAD not in operations)
    return found


def check_threads(layout: Layout) -> Iterator[Finding]:
    encoding, target = layout.encoding, layout.target
    if encoding.ps and encoding.num_lanes != target.wave_size:
        parts = [encoding.dims[dim] for dim in encoding.ps[-1]]
        found = wave_mismatch(layout) if len(encoding.ps) <= 2 else None
        finding = warning(
            "lane-not-wave-size",
            f"The lane dim P{len(encoding.ps) - 1} = {' × '.join(d.label for d in parts) or 1} "
            f"is {encoding.num_lanes}, "
            f"but {a_or_an(target.name)} wave has {target.wave_size} lanes"
            + (
                f". {consequence(layout, found)}"
                if found and (found.past or found.missed.any())
                else ""
            ),
            parts[0].span if parts else encoding.span,
            "Derive one of its lengths from get_warp_size(), or choose another target.",
        )
        yield replace(finding, elements=found.missed if found and found.missed.any() else None)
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
            f"Each thread's elements fill {layout.num_vgprs} registers, but "
            f"{a_or_an(layout.target.name)} lane has {layout.target.registers_per_lane}, "
            "so they will spill",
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
            fix="Choose lengths that fit the strides, unless you mean to broadcast.",
        )
    if (last := tensor.descriptor.element_space_size - 1) > MAX_INDEX:
        yield warning(
            "offset-overflow",
            f"The tensor's offsets reach {last}, but CK computes them as 32-bit index_t",
            fix="Move the base pointer and describe a smaller tensor.",
        )


class WaveMismatch(NamedTuple):
    missed: Mask  # in the tile's shape
    past: int  # registers whose element lies outside the tile


def wave_mismatch(layout: Layout) -> WaveMismatch:
    """Which elements a block misses or overruns when its lane dim is not the wave size.

    CK takes wave = thread / W and lane = thread % W, and a P's leading digit takes what is left.
    """
    encoding, distribution = layout.encoding, layout.distribution
    waves, lanes = np.divmod(np.arange(encoding.num_threads), layout.target.wave_size)
    digits = {}
    for parts, rest in zip(reversed(encoding.ps), (lanes, waves), strict=False):
        for dim in reversed(parts[1:]):
            rest, digits[dim] = np.divmod(rest, encoding.length_of(dim))
        digits |= dict.fromkeys(parts[:1], rest)
    starts = np.zeros((len(lanes), len(encoding.hs)), np.int64)
    for dim, digit in digits.items():
        if (x := encoding.dims[dim].x) is not None:
            starts[:, x] += digit * encoding.dims[dim].step
    coords = starts[:, None] + distribution.coords[0]
    inside = (coords < encoding.x_lengths).all(axis=-1)
    missed = ~distribution.holes
    missed[tuple(coords[inside].T)] = False
    return WaveMismatch(missed, int((~inside).sum()))


def consequence(layout: Layout, found: WaveMismatch) -> str:
    encoding, wave_size = layout.encoding, layout.target.wave_size
    text = (
        f"With its {encoding.num_threads} threads, {int(found.missed.sum())} of the "
        f"{count(found.missed.size, 'element')} are never loaded"
    )
    if not found.past:
        return text
    who = "waves" if encoding.num_lanes > wave_size else "lanes"
    return f"{text}, and the extra {who} run past the tile, by {count(found.past, 'element')}"
