"""Where in LDS a step's buffer lies. A document has one LDS, so the arrays follow each other."""

from typing import NamedTuple

import numpy as np

from cktile_engine.capture.calls import shared_array
from cktile_engine.capture.ir import Module
from cktile_engine.capture.steps import InLds, Step
from cktile_engine.capture.tile_types import Window
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES


class SharedArray(NamedTuple):
    name: str
    start: int
    n_bytes: int  # 0 if the launch decides


class LdsPlace(NamedTuple):
    array: SharedArray
    bases: tuple[int, ...]  # in bytes, within the array
    doubt: str  # why its addresses may be others


class Lds:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._arrays: dict[str, SharedArray] = {}

    def place_of(self, step: Step) -> LdsPlace:
        """A window's origin is added to its base, since that is all that a stage has."""
        state, root = step.calls[0].lds_state, step.places[0].root
        assert state
        assert step.role
        origins = [[each or 0 for each in lds.origin] for lds in step.lds]
        if step.role.reads_lds:  # its stage moves the window over the tile by itself
            origins = [np.min(origins, axis=0).tolist()] * len(origins)
        if step.operation.op == "async_load_raw":
            origins = [[0] * len(each) for each in origins]
        shifts = [_shift(*each, state.window) for each in zip(step.lds, origins, strict=True)]
        bases = {
            (place.offset or 0) + (shift or 0)
            for lds, shift in zip(step.lds, shifts, strict=True)
            for place in lds.places
            if place.root == root
        }
        return LdsPlace(self._array(root), tuple(sorted(bases)), _doubt(step, state.window, shifts))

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


def _shift(lds: InLds, origin: list[int], window: Window) -> int | None:
    """None if the origin moves some elements further than others."""
    if not any(origin):
        return 0
    descriptor = lds.described.descriptor
    left = np.maximum(np.subtract(descriptor.lengths, origin), 1).tolist()
    index = np.moveaxis(np.indices(left), 0, -1)
    moves = descriptor.calculate_offset(index + origin) - descriptor.calculate_offset(index)
    return window.bytes_of(int(moves.min())) if moves.min() == moves.max() else None


def _doubt(step: Step, window: Window, shifts: list[int | None]) -> str:
    has_fields = len(window.fields) > len(window.origin)
    if any(window.linear_dims or ()) and (
        has_fields or not step.lds[0].described.descriptor.is_affine
    ):
        return (
            "a linear window takes wrong steps through a swizzle, or through strides of plain ints"
        )
    if any(each.offset is None or not each.root.startswith("@") for each in step.places):
        return "its place in LDS is chosen at run time"
    if step.role and step.role.writes_lds and any(None in each.origin for each in step.lds):
        return "its window's origin is a run-time value"
    return "its window starts within a swizzle" if all(each is None for each in shifts) else ""
