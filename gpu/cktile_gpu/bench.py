"""Bandwidth: each layout copies a large tensor, beside the driver's own copy in the same run."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np

from cktile_engine.analysis.checks import check_layout
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.wording import size
from cktile_gpu.backends.base import Card, Launch, time_on_device
from cktile_gpu.errors import GpuError
from cktile_gpu.kernels import COPY_KERNEL, kernel_notes, kernel_source
from cktile_gpu.messages import Bandwidth, BenchReport

WARM_UPS = 5
REPEATS = 30
CACHE_MULTIPLE = 4
_PREFERRED_BYTES = 1 << 30  # long enough that a launch's ramp and tail do not show
_BATCH_ALIGNMENT = 256
_MAX_GRID_THREADS = (1 << 32) - 1  # HIP's limit
_HELPER_GRID = 1024, 256
_UNSAFE = (
    "lane-not-wave-size",
    "false-stride-guarantee",
    "window-overrun",
    "vector-straddles-edge",
    "masked",
    "overlapping-strides",
    "h-used-twice",
)


@dataclass(frozen=True)
class _Plan:
    """The layout's tensor, repeated until enough bytes are read."""

    blocks: int
    batch_stride: int
    allocated_elements: int
    copied_elements: int


def require_measurable(layout: Layout) -> None:
    """The copy kernel checks no bounds, so it must be known to stay inside its tensor."""
    for finding in check_layout(layout):
        if finding.code in _UNSAFE:
            raise InputError(f"this layout is not measured. {finding.message}")


def bench(layouts: Sequence[Layout], card: Card) -> BenchReport:
    for layout in layouts:
        require_measurable(layout)
    sources = [kernel_source(layout, placement=False) for layout in layouts]
    cache, free = card.device.last_level_cache_bytes, card.free_bytes()
    wanted = max(CACHE_MULTIPLE * cache, min(_PREFERRED_BYTES, free // 8))
    wanted += -wanted % _BATCH_ALIGNMENT
    plans = [_plan(layout, wanted, free) for layout in layouts]
    n_bytes = max(
        plan.allocated_elements * layout.dtype.size
        for plan, layout in zip(plans, layouts, strict=True)
    )
    results = []
    with card.allocate(n_bytes) as source, card.allocate(n_bytes) as target:
        for layout, plan, text in zip(layouts, plans, sources, strict=True):
            with card.load(text) as launch:
                fill = [source, target, n_bytes // 8, secrets.randbits(48)]
                launch("fill_random", *_HELPER_GRID, fill)
                shape = plan.blocks, layout.encoding.num_threads
                copy = partial(launch, COPY_KERNEL, *shape, [source, target, plan.batch_stride])
                read = plan.copied_elements * layout.dtype.size
                results.append((*_measure(card, copy, read), read, kernel_notes(layout)))
                _check_copy(card, launch, source, target, plan)
        own, own_spread = _measure(card, partial(card.copy, target, source, wanted), wanted)
    return BenchReport(
        backend=card.device.backend,
        device=card.device.name,
        copy_gb_per_s=own,
        copy_spread=own_spread,
        last_level_cache_bytes=cache,
        repeats=REPEATS,
        results=tuple(
            Bandwidth(speed, spread, speed / own, read, notes)
            for speed, spread, read, notes in results
        ),
    )


def _plan(layout: Layout, wanted_bytes: int, free_bytes: int) -> _Plan:
    tensor, element_bytes = layout.tensor, layout.dtype.size
    room = zip(tensor.lengths, tensor.origin, layout.encoding.x_lengths, strict=True)
    tiles = prod((length - start) // tile for length, start, tile in room)
    copied = tiles * layout.distribution.num_held
    batches = -(-wanted_bytes // (copied * element_bytes))
    stride = tensor.descriptor.element_space_size
    stride += -stride % (_BATCH_ALIGNMENT // element_bytes)
    if (needed := 2 * batches * stride * element_bytes) > free_bytes:
        raise InputError(
            f"measuring needs {size(needed)}, but the card has {size(free_bytes)} free"
        )
    if batches * tiles * max(layout.encoding.num_threads, 2) > _MAX_GRID_THREADS:
        raise InputError("the tile is so small that its copies are over the limit of one launch")
    return _Plan(batches * tiles, stride, batches * stride, batches * copied)


def _measure(card: Card, copy: Callable[[], None], bytes_read: int) -> tuple[float, float]:
    """The median in GB/s, and the spread."""
    seconds = np.array(time_on_device(card, copy, WARM_UPS, REPEATS))
    low, median, high = np.percentile(2 * bytes_read / seconds / 1e9, [25, 50, 75])
    return float(median), float((high - low) / median)


def _check_copy(card: Card, launch: Launch, source: int, target: int, plan: _Plan) -> None:
    counts = np.empty((prod(_HELPER_GRID), 2), np.int64)
    with card.allocate(counts.nbytes) as address:
        launch("count_copied", *_HELPER_GRID, [source, target, address, plan.allocated_elements])
        card.download(counts, address)
    copied, damaged = counts.sum(axis=0)
    if copied != plan.copied_elements or damaged:
        raise GpuError(
            f"the timed kernel copied {copied} elements where {plan.copied_elements} were due "
            f"and damaged {damaged}, so its time means nothing"
        )
