"""Comparing CK's answers with the engine's."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np
from numpy.typing import NDArray

from cktile_engine.findings import has_errors
from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.traversal import Order, Traversal
from cktile_engine.tile.validation import check_encoding
from cktile_engine.wording import point, shape
from cktile_gpu.messages import CkKernel, CkOrder, CkWindow, JudgeReport
from cktile_gpu.real_ck.toolchain import Compiler
from cktile_gpu.refusals import wave_fault

_EXAMPLES = 5


@dataclass(frozen=True)
class Walk:
    vector_dim_y: int
    scalar_per_vector: int
    access_ys: Ints  # [access][y]


@dataclass(frozen=True)
class Answers:
    """What is `None` did not compile, and `error` says why."""

    coords: NDArray[np.int32] | None  # [thread][register][x]
    walk: Walk | None
    kernel: CkKernel | None
    error: str | None


def verdict(layout: Layout, answers: Answers, compiler: Compiler) -> JudgeReport:
    slots, examples = _misplaced(layout, answers.coords)
    window, differences = None, []
    if walk := answers.walk:
        order = _order(layout.traversal, walk)
        window = CkWindow(walk.vector_dim_y, walk.scalar_per_vector, len(walk.access_ys), order)
        differences = _window_differences(layout.traversal, walk, order)
    faults = [fault] if (fault := wave_fault(layout)) else []
    if has_errors(check_encoding(layout.encoding)):
        faults.append("The encoding itself has an error.")
    mismatches = len(slots) + len(differences)
    return JudgeReport(
        device=f"none (compiled for {layout.target.name}, not run on a GPU)",
        target=layout.target.name,
        compiler=compiler.name,
        ck_include=str(compiler.ck_include),
        passed=not (mismatches or faults or answers.error),
        checked=0 if answers.coords is None else layout.distribution.elements.size,
        mismatches=mismatches,
        examples=(*differences, *examples),
        elements=tuple(np.unique(layout.distribution.elements.ravel()[slots]).tolist()),
        error=answers.error,
        window=window,
        kernel=answers.kernel,
        notes=(*faults, *_order_notes(layout.traversal.order, window)),
    )


def _misplaced(layout: Layout, theirs: NDArray[np.int32] | None) -> tuple[Ints, list[str]]:
    """The slots where CK holds another element, and the first few in words."""
    ours = layout.distribution.coords
    if theirs is None:
        return np.empty(0, np.int64), []
    if theirs.shape != ours.shape:
        sizes = f"{shape(theirs.shape)} in CK, not {shape(ours.shape)}"
        return np.arange(prod(ours.shape[:2])), [f"threads × registers × X dims are {sizes}"]
    slots = np.flatnonzero((theirs != ours).any(axis=-1))
    examples = []
    for slot in slots[:_EXAMPLES].tolist():
        thread, register = divmod(slot, layout.encoding.thread_buffer_size)
        wave, lane = divmod(thread, layout.encoding.num_lanes)
        examples.append(
            f"wave {wave}, lane {lane}, register {register} holds "
            f"{point(theirs[thread, register])} in CK, not {point(ours[thread, register])}"
        )
    return slots, examples


def _order(ours: Traversal, walk: Walk) -> CkOrder:
    """Judged with CK's own vector, so that a wrong width is not also called a wrong order."""
    theirs = replace(ours, vector_dim_y=walk.vector_dim_y, scalar_per_vector=walk.scalar_per_vector)
    fitting = [
        CkOrder(order)
        for order in Order
        if np.array_equal(replace(theirs, order=order).access_ys, walk.access_ys)
    ]
    if len(fitting) == 1:
        return fitting[0]
    return CkOrder.EITHER if fitting else CkOrder.NEITHER


def _window_differences(ours: Traversal, walk: Walk, order: CkOrder) -> list[str]:
    differences = []
    if (walk.vector_dim_y, walk.scalar_per_vector) != (ours.vector_dim_y, ours.scalar_per_vector):
        differences.append(
            f"the vector is {walk.scalar_per_vector} along Y{walk.vector_dim_y} in CK, "
            f"not {ours.scalar_per_vector} along Y{ours.vector_dim_y}"
        )
    if order is CkOrder.NEITHER:
        starts = ", ".join(map(point, walk.access_ys[: 2 * _EXAMPLES]))
        differences.append(f"CK's accesses are neither a snake nor row-major: they begin {starts}")
    return differences


def _order_notes(chosen: Order, window: CkWindow | None) -> list[str]:
    if window is None or window.order in (CkOrder(chosen), CkOrder.EITHER, CkOrder.NEITHER):
        return []
    return [
        f"This CK's access order is {window.order}, but the layout is set to {chosen}. Every "
        f"element lands in the same register either way; choose {window.order} to see CK's order."
    ]
