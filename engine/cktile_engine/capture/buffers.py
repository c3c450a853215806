"""Where a step's buffer lies in LDS. The kernel's `__shared__` arrays are laid end to end."""

from typing import NamedTuple

import numpy as np

from cktile_engine.capture.calls import shared_array
from cktile_engine.capture.ir import Module
from cktile_engine.capture.lds_contents import InLds
from cktile_engine.capture.steps import Step
from cktile_engine.capture.tile_types import Window
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES
from cktile_engine.tile.distribution import TileDistribution


class SharedArray(NamedTuple):
    name: str
    start: int
    n_bytes: int  # 0 if the launch decides


class LdsPlace(NamedTuple):
    array: SharedArray
    bases: tuple[int, ...]  # in bytes, within the array
    area: tuple[int, ...] | None  # that a read's window is moved over, if that is known
    is_moved: bool  # whether a window's origin has gone into the bases
    doubt: str  # why the addresses may be wrong
    corner: tuple[int, ...] | None = None  # in the written tile, of a read that starts elsewhere


class Lds:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._arrays: dict[str, SharedArray] = {}

    def place_of(self, step: Step) -> LdsPlace:
        """Locate a call's buffer.

        The window's origin is folded into the base, as a stage has none.
        """
        state, root, writer = step.calls[0].lds_state, step.places[0].root, None
        assert state
        assert step.role
        origins, area = [[each or 0 for each in lds.origin] for lds in step.lds], None
        if step.operation.op == "async_load_raw":  # which ignores them
            origins = [[0] * len(each) for each in origins]
        if step.role.reads_lds:  # its stage moves the window over the tile by itself
            corner, (writer,) = np.min(origins, axis=0), step.inputs or [None]
            if all(None not in each.origin for each in step.lds):
                area = tuple((np.ptp(origins, axis=0) + step.tile.encoding.x_lengths).tolist())
            origins = [corner.tolist()] * len(origins)
        shifts = [_shift(*each, state.window) for each in zip(step.lds, origins, strict=True)]
        bases = {
            (place.offset or 0) + (shift or 0)
            for lds, shift in zip(step.lds, shifts, strict=True)
            for place in lds.places
            if place.root == root
        }
        if writer and _is_same_buffer(step, writer):  # so its windows are within the written tile
            written = self.place_of(writer)
            corner_seen = None if written.is_moved or not any(origins[0]) else tuple(origins[0])
            doubt = _doubt(step, state.window, [0])
            return written._replace(area=area, doubt=doubt, corner=corner_seen)
        doubt = _doubt(step, state.window, shifts)
        return LdsPlace(
            self._array(root), tuple(sorted(bases)), area, any(map(any, origins)), doubt
        )

    def _array(self, root: str) -> SharedArray:
        if root not in self._arrays:
            variable = shared_array(self._module, root)
            kind = variable and variable.type_of()
            end = max((each.start + each.n_bytes for each in self._arrays.values()), default=0)
            self._arrays[root] = SharedArray(
                variable.name if variable else "",
                end + -end % WIDEST_ACCESS_BYTES,
                kind.number("size") // 8 if kind else 0,
            )
        return self._arrays[root]


def _is_same_buffer(read: Step, write: Step) -> bool:
    mine, theirs = (each.lds[0].described.descriptor for each in (read, write))
    return mine == theirs and set(read.places) == set(write.places)


def _shift(lds: InLds, origin: list[int], window: Window) -> int | None:
    """The offset that an origin adds to every element, or None if it differs between elements."""
    if not any(origin):
        return 0
    descriptor = lds.described.descriptor
    left = np.maximum(np.subtract(descriptor.lengths, origin), 1).tolist()
    index = np.moveaxis(np.indices(left), 0, -1)
    moves = descriptor.calculate_offset(index + origin) - descriptor.calculate_offset(index)
    return window.bytes_of(int(moves.min())) if moves.min() == moves.max() else None


def _doubt(step: Step, window: Window, shifts: list[int | None]) -> str:
    if any(window.linear_dims or ()) and not _steps_alike(step, window):
        return (
            "a linear window steps wrongly through this swizzle, or through strides of plain ints"
        )
    if any(each.offset is None or not each.root.startswith("@") for each in step.places):
        return "its place in LDS is chosen at run time"
    if step.role and step.role.writes_lds and any(None in each.origin for each in step.lds):
        return "its window's origin is a run-time value"
    return (
        "its window starts in the middle of a swizzle period"
        if all(each is None for each in shifts)
        else ""
    )


def _steps_alike(step: Step, window: Window) -> bool:
    """Whether all threads take the same steps, as a linear window assumes."""
    descriptor, coords = (
        step.lds[0].described.descriptor,
        TileDistribution(step.tile.encoding).coords,
    )
    offsets = descriptor.calculate_offset(coords)
    is_in_the_type = len(window.fields) <= len(window.origin)
    return is_in_the_type and bool((offsets - offsets[:, :1] == offsets[0] - offsets[0, 0]).all())
