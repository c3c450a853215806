"""Where a direct-to-LDS load puts its vectors.

CK takes only the strides of issues and waves from the LDS descriptor. The hardware lays the lanes'
vectors side by side, and the LDS window's origin plays no part.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from cktile_engine.findings import Finding, InputError, announce, warning
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.view import Array, TensorView
from cktile_engine.wording import point, shape

_START = 0, 0, 0


def place_in_lds(vectors: Array, lanes: int, lds: TensorView, origin: Sequence[int]) -> None:
    """`vectors` is `[thread][access][element]`."""
    if len(lds.descriptor.lengths) != len(_START):
        raise InputError("the LDS window must be issues × waves × lanes")
    if lds.memory.dtype != vectors.dtype:
        raise InputError(f"the LDS is {lds.memory.dtype}, but the view {vectors.dtype}")
    per_issue, per_wave, _ = lds.descriptor.steps_at(_START)
    thread, issue, element = np.ix_(*map(np.arange, vectors.shape))
    wave, lane = np.divmod(thread, lanes)
    offsets = lds.descriptor.calculate_offset(_START) + issue * per_issue + wave * per_wave
    offsets = offsets + lane * vectors.shape[2] + element
    announce(_doubts(offsets, lanes, lds, origin))
    lds.write(offsets, vectors)


def _doubts(offsets: Ints, lanes: int, lds: TensorView, origin: Sequence[int]) -> Iterator[Finding]:
    threads, issues, width = offsets.shape
    if offsets.max() >= lds.memory.size or len(np.unique(offsets)) < offsets.size:
        needed = issues, threads // lanes, lanes * width
        yield warning(
            "async-lds-too-small",
            f"The load needs {shape(needed)} elements of LDS, and they overlap or overrun",
            fix="Give each wave of each issue a run of lanes × vector elements.",
        )
    if any(origin):
        yield warning(
            "async-lds-ignored",
            f"CK ignores the LDS window's origin, {point(origin)}",
            fix="Choose the buffer with set_bottom_tensor_view_data_ptr.",
        )
    # The last dim counts either elements or whole lanes.
    if (step := lds.descriptor.steps_at(_START)[2]) not in (1, width):
        yield warning(
            "async-lds-ignored",
            f"The hardware packs the lanes, and ignores the LDS window's last stride of {step}",
            fix="Pad between waves instead.",
        )
