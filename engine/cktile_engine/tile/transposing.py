"""The two encodings of a transposing LDS read: its window's, and that of the registers it fills.

A group of G lanes reads `run` rows of G elements, a run in each lane, and each lane then gets one
column. Below, the registers are an MFMA operand of 32 × 16, so the window is 16 × 32.

>>> operand = Encoding([], [[32], [2, 2, 4]], [[2, 1]], [[1, 0]], [2, 2], [0, 2])
>>> window = window_for_transposing_read(operand, run=4)
>>> window.hs, delivered_by_transposing_read(window, run=4) == operand
(((2, 2, 4), (2, 4, 4)), True)
"""

from typing import NamedTuple

from cktile_engine.findings import InputError
from cktile_engine.hardware.memory_instructions import EXCHANGING_LANES
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.encoding import DimId, Encoding
from cktile_engine.tile.validation import require, structural_errors

_GROUPS = (64, 32, 16)  # in the order that CK tries them


class _Core(NamedTuple):
    """The last H lengths of both X dims, and which of them end the lane dim."""

    hs: tuple[tuple[int, ...], tuple[int, ...]]
    lane: tuple[DimId, ...]


def _cores(group: int, run: int) -> tuple[_Core, _Core]:
    """Of the window, and of the registers."""
    columns = (group // EXCHANGING_LANES, EXCHANGING_LANES // run, run)
    window = _Core(((run,), columns), (DimId(2, 0), DimId(1, 0), DimId(2, 1)))
    return window, _Core(((group,), (run,)), (DimId(1, 0),))


def delivered_by_transposing_read(window: Encoding, run: int) -> Encoding:
    """CK's `OutputTileDistributionTraits`. `run` is the number of elements in 8 bytes."""
    return _exchanged(window, [_cores(group, run) for group in _GROUPS])


def window_for_transposing_read(registers: Encoding, run: int) -> Encoding:
    """CK's `InputTileDistributionTraits`."""
    return _exchanged(registers, [_cores(group, run)[::-1] for group in _GROUPS])


def _exchanged(encoding: Encoding, options: list[tuple[_Core, _Core]]) -> Encoding:
    require(structural_errors(encoding))
    if len(encoding.hs) != 2 or not (encoding.ps and encoding.ys):
        raise InputError("a transposing read needs two X dims, a P dim and a Y dim")
    fitting = (pair for pair in options if all(map(_ends_with, encoding.hs, pair[0].hs)))
    if (pair := next(fitting, None)) is None:
        ends = " or ".join(f"{list(old.hs[0])} and {list(old.hs[1])}" for old, _ in options)
        raise InputError(f"the H lengths of X0 and X1 must end in {ends}")
    old, new = pair
    outer = [h[: len(h) - len(end)] for h, end in zip(encoding.hs, old.hs, strict=True)]
    if not _ends_with(encoding.ps[-1], lane := _shifted(old.lane, outer)):
        wanted = ", ".join(encoding.names[dim] for dim in lane)
        raise InputError(f"the last P dim must end in {wanted}")
    if encoding.ys[-1] != (last := DimId(2, len(encoding.hs[1]) - 1)):
        raise InputError(f"the last Y dim must be {encoding.names[last]}")
    outer.reverse()
    hs = [(*start, *end) for start, end in zip(outer, new.hs, strict=True)]
    ps = [_turned(parts) for parts in encoding.ps]
    ps[-1] = ps[-1][: -len(lane)] + _shifted(new.lane, outer)
    ys = (*_turned(encoding.ys[:-1]), DimId(2, len(hs[1]) - 1))
    return assemble([encoding.rs, *hs], ps, ys)


def _ends_with(whole: tuple[object, ...], end: tuple[object, ...]) -> bool:
    return whole[-len(end) :] == end


def _shifted(dims: tuple[DimId, ...], outer: list[tuple[int, ...]]) -> tuple[DimId, ...]:
    return tuple(DimId(major, minor + len(outer[major - 1])) for major, minor in dims)


def _turned(dims: tuple[DimId, ...]) -> tuple[DimId, ...]:
    return tuple(DimId(3 - major if major else 0, minor) for major, minor in dims)
