"""Slicing a distribution: which registers hold a rectangle of the tile, and in what encoding.

A slice moves no data between threads, so every thread must keep the same registers. That holds
exactly when each X is cut only among the Y-owned H dims that lead it. CK accepts other cuts too and
returns other elements; those are refused here. Where a right slice exists it is returned, with a
finding if CK's own would differ.

>>> encoding = Encoding([], [[4, 8], [8, 2]], [[1, 2]], [[1, 0]], [1, 2], [0, 1])
>>> part = slice_distribution_from_x(encoding, [8, 0], [24, -1])
>>> part.encoding.hs, part.y_origins, part.y_lengths
(((2, 8), (8, 2)), (1, 0), (2, 2))
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from math import gcd, prod

import numpy as np

from cktile_engine.findings import Finding, InputError, has_errors, warning
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.digits import Ints, packed_strides
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.encoding import Dim, Encoding, Role
from cktile_engine.tile.validation import check_encoding, require
from cktile_engine.wording import count

TO_THE_END = -1


@dataclass(frozen=True)
class TileSlice:
    encoding: Encoding
    begins: tuple[int, ...]
    y_origins: tuple[int, ...] | None  # None if the registers are not one box of the Ys
    findings: tuple[Finding, ...]
    registers: Ints = field(compare=False, repr=False)  # of the whole, for each of the slice's

    @property
    def y_lengths(self) -> tuple[int, ...]:
        return self.encoding.y_lengths


def slice_steps(encoding: Encoding) -> tuple[int, ...]:
    """Per X, what a slice's begin and end must be multiples of."""
    return tuple(
        length // prod(dim.length for dim in _leading(encoding, x))
        for x, length in enumerate(encoding.x_lengths)
    )


def slice_distribution_from_x(
    encoding: Encoding, begins: Sequence[int], ends: Sequence[int]
) -> TileSlice:
    findings = check_encoding(encoding, outer=True)
    require(findings if has_errors(findings) else ())
    if not len(begins) == len(ends) == len(encoding.hs):
        raise InputError(f"a slice of this tile needs {count(len(encoding.hs), 'range')}")
    hs = [
        _sliced_hs(encoding, x, *bounds) for x, bounds in enumerate(zip(begins, ends, strict=True))
    ]
    sliced = assemble([encoding.rs, *hs], encoding.ps, encoding.ys)
    # What holds for thread 0 holds for all, since no P-owned digit changes.
    strides = packed_strides(encoding.x_lengths)
    wanted = TileDistribution(sliced).project(strides)[0] + np.dot(begins, strides)
    registers = TileDistribution(encoding).first_slots.take(wanted)
    origins = _box_origin(encoding, sliced, registers)
    doubt = next(_why_ck_differs(encoding, sliced, origins), None)
    return TileSlice(sliced, tuple(begins), origins, (doubt,) if doubt else (), registers)


def _leading(encoding: Encoding, x: int) -> list[Dim]:
    return list(takewhile(lambda d: d.role is Role.REGISTER or d.length == 1, encoding.h_dims(x)))


def _sliced_hs(encoding: Encoding, x: int, begin: int, end: int) -> list[int]:
    length, step, leading = encoding.x_lengths[x], slice_steps(encoding)[x], _leading(encoding, x)
    end = length if end == TO_THE_END else end
    if not 0 <= begin < end <= length:
        raise InputError(f"{begin}:{end} is empty or outside X{x}, which has {length} elements")
    if begin % step or end % step:
        blocker = encoding.h_dims(x)[len(leading)]
        owner = f"the {blocker.role}" if blocker.owner else "nothing"
        cure = "leave it whole" if step == length else f"cut at multiples of {step}"
        raise InputError(
            f"{begin}:{end} cuts X{x} in or after {blocker.label}, which belongs to {owner}, so no "
            f"set of registers holds it (CK refuses, or returns other elements); {cure}"
        )
    hs = list(encoding.hs[x])
    for dim, kept in zip(leading, _share((end - begin) // step, leading), strict=True):
        hs[dim.id.minor] = hs[dim.id.minor] if kept == dim.length else kept  # whole ones stay named
    return hs


def _share(steps: int, dims: list[Dim]) -> list[int]:
    """Lengths for these dims that multiply to `steps`, filling the last ones first."""
    lengths: list[int] = []
    for index, dim in reversed(list(enumerate(dims))):
        is_outermost = all(outer.length == 1 for outer in dims[:index])
        takes_the_rest = steps <= dim.length or (is_outermost and dim.length > 1)
        lengths.insert(0, steps if takes_the_rest else gcd(steps, dim.length))
        steps //= lengths[0]
    return lengths


def _box_origin(whole: Encoding, sliced: Encoding, registers: Ints) -> tuple[int, ...] | None:
    if not whole.ys:
        return ()
    ys = np.stack(np.unravel_index(registers, whole.y_lengths), axis=-1)
    box = np.stack(np.unravel_index(np.arange(len(registers)), sliced.y_lengths), axis=-1)
    return tuple(ys[0].tolist()) if (ys - ys[0] == box).all() else None


def _why_ck_differs(
    whole: Encoding, sliced: Encoding, origins: tuple[int, ...] | None
) -> Iterator[Finding]:
    by_hand = "Copy the registers one by one."
    if origins is not None:
        by_hand = (
            f"Use get_y_sliced_thread_data with sequence<{', '.join(map(str, origins))}> "
            f"and sequence<{', '.join(map(str, sliced.y_lengths))}>."
        )

    def refused(why: str) -> Finding:
        return warning("ck-refuses-slice", f"CK's get_slice_tile refuses this: {why}", fix=by_hand)

    def wrong(why: str) -> Finding:
        message = f"CK's get_slice_tile returns other elements: {why}"
        return warning("ck-slice-differs", message, fix=by_hand)

    for x, (spans, kept) in enumerate(zip(whole.span_lengths, sliced.span_lengths, strict=True)):
        first = next(iter(whole.h_dims(x)), None)
        if first is None:
            yield refused(f"X{x} has no H dims")
        elif prod(spans) % prod(kept):
            yield refused(f"each thread keeps {prod(kept)} of its {prod(spans)} along X{x}")
        elif spans == kept and first.role is not Role.REGISTER:
            yield refused(
                f"X{x} is left whole, and its first H, {first.label}, is not owned by a Y"
            )
    lengths = zip(whole.y_lengths, sliced.y_lengths, strict=True)
    if origins is None or any(length % kept for length, kept in lengths):
        yield wrong("the slice is not aligned to the Y dims")
    if len(whole.hs) > 1 and len(whole.span_lengths[-1]) == 1:
        # CK then leaves that Y uncut, and writes its new length over that of the Y before.
        before, last = sliced.span_lengths[-2][-1:], sliced.span_lengths[-1]
        if last != whole.span_lengths[-1] or before != last:
            yield wrong("it has a defect when the last X has exactly one Y")
