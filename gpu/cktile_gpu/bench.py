"""Measures bandwidth: each layout copies a large tensor, and is compared with a plain copy."""

import secrets
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np
from msgspec.structs import asdict

from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES
from cktile_engine.layout import Layout
from cktile_engine.wording import size
from cktile_gpu.backends.base import Card, Launch, holding, require_block, time_on_device
from cktile_gpu.case import Case, Packing
from cktile_gpu.errors import GpuError
from cktile_gpu.kernels import (
    CHECKSUMS,
    PLAIN_BLOCK_BYTES,
    PLAIN_THREADS,
    SYMBOLS,
    kernel_notes,
    kernel_source,
    launch_shape,
    timing_notes,
    uses_buffers,
)
from cktile_gpu.lds_cycles import UselessClock, require_timeable, time_lds
from cktile_gpu.messages import OnProgress
from cktile_gpu.refusals import require_measurable
from cktile_gpu.reports import Bandwidth, BenchReport, Kernel, LdsTiming, Measure, Rate
from cktile_gpu.specs import LayoutSpec
from cktile_gpu.storage import values_per_unit

WARM_UPS = 3
REPEATS = 30
LEAST_REPEATS = 7
CACHE_MULTIPLE = 4
PREFERRED_CACHE_MULTIPLE = 16  # so that what the last run left in the cache hardly counts
PREFERRED_BYTES = 1 << 30  # long enough that a launch's ramp and tail do not show
HELPER_GRID = 1024, 256
_SECONDS_PER_FIGURE = 0.1
_BATCH_ALIGNMENT = 256
_SPARE_BYTES = 4 << 20  # for the code and the checks
_MAX_GRID_THREADS = (1 << 32) - 1  # HIP's limit
_BUFFER_BYTES = 1 << 31
_ALL_ONES = (1 << 32) - 1


@dataclass(frozen=True)
class TensorCover:
    """The layout's tensor, repeated until enough bytes are read. A pack counts as one element."""

    blocks: int
    tiles_per_batch: int
    batch_stride: int
    allocated_elements: int
    moved_elements: int


def bench(
    subjects: Sequence[Case | Layout],
    card: Card,
    measures: Collection[Measure] = tuple(Measure),
    progress: OnProgress = lambda fraction, words: None,
) -> BenchReport:
    cases, device = list(map(Case.of, subjects)), card.device
    if not cases:
        raise InputError("there is no layout to measure")
    for case in cases:
        require_measurable(case)
        require_block(device, *launch_shape(case, Kernel.COPY, device.wave_size))
    free, cache = card.free_bytes(), device.last_level_cache_bytes
    preferred = max(PREFERRED_BYTES, PREFERRED_CACHE_MULTIPLE * cache)
    wanted = max(CACHE_MULTIPLE * cache, min(preferred, free // 8))
    wanted += -wanted % PLAIN_BLOCK_BYTES
    covers = [plan_cover(case.layout, wanted) for case in cases]
    planned = list(zip(cases, covers, strict=True))
    for case, cover in planned if uses_buffers(device.arch) else ():
        _require_one_buffer(case.layout, cover)
    n_bytes = max(_bytes_of(case.layout, cover.allocated_elements) for case, cover in planned)
    if (needed := 2 * n_bytes + _SPARE_BYTES) > free:
        raise InputError(f"measuring needs {size(needed)}, but the card has {size(free)} free")
    results, steps = [], 2 * len(cases)
    with card.allocate(n_bytes) as source, card.allocate(n_bytes) as target:
        copies: tuple[Rate, ...] = ()
        for index, (case, cover) in enumerate(planned):
            name = case.name or "the layout"
            progress(2 * index / steps, f"Compiling {name}")
            notes = list(kernel_notes(case, device.arch))
            with_lds = Measure.LDS in measures and _lds_fits(case, card, notes)
            notes += timing_notes(case, device.arch, with_lds=with_lds)
            kernels = [Kernel.COPY, Kernel.LDS_READ] if with_lds else [Kernel.COPY]
            with card.load(kernel_source(case, kernels)) as launch:
                progress((2 * index + 1) / steps, f"Timing {name}")
                run = _Run(card, launch, case, cover, source, target)
                # Time the plain copies after the source is filled, since zeros can copy faster than
                # data.
                copies = copies or run.yardsticks(wanted)
                own = max(copies, key=lambda rate: rate.gb_per_s)
                copy, checksum = run.copy(own)
                lds = _time_lds(card, launch, case, measures, notes) if with_lds else (None, None)
                results.append(
                    Bandwidth(
                        name=case.name,
                        **asdict(copy),
                        bytes_read=run.moved_bytes,
                        tiles_per_block=Packing.of(case.layout).tiles,
                        read=run.read(own, checksum) if Measure.READ in measures else None,
                        write=run.write(own) if Measure.WRITE in measures else None,
                        lds_write=lds[0],
                        lds_read=lds[1],
                        notes=tuple(notes),
                        layout=LayoutSpec.of(case),
                    )
                )
    remarks = []
    if wanted < PREFERRED_CACHE_MULTIPLE * cache:
        remarks.append(
            f"Too little memory is free to move more than {size(wanted)}, which is "
            f"{wanted // cache} times the last-level cache. Cache hits may raise all figures."
        )
    return BenchReport(
        backend=device.backend,
        device=device.name,
        arch=device.arch,
        copy_gb_per_s=own.gb_per_s,
        driver_copy_gb_per_s=copies[0].gb_per_s,
        plain_copy_gb_per_s=copies[1].gb_per_s,
        notes=tuple(remarks),
        copy_spread=own.spread,
        last_level_cache_bytes=device.last_level_cache_bytes,
        repeats=own.repeats,
        results=tuple(results),
    )


def plan_cover(layout: Layout, wanted_bytes: int) -> TensorCover:
    tensor, dtype, packing = layout.tensor, layout.dtype, Packing.of(layout)
    room = zip(tensor.lengths, tensor.origin, layout.encoding.x_lengths, strict=True)
    tiles_per_batch = prod(max((length - start) // tile, 1) for length, start, tile in room)
    per_block = packing.tiles * layout.distribution.num_held
    blocks = -(-wanted_bytes // dtype.bytes_of(per_block))
    threads = packing.groups * layout.encoding.num_threads
    if blocks * max(threads, 2 * packing.tiles) > _MAX_GRID_THREADS:
        raise InputError("the tile is so small that its copies are over the limit of one launch")
    stride = tensor.descriptor.element_space_size
    stride += -stride % (dtype.widest_vector * _BATCH_ALIGNMENT // WIDEST_ACCESS_BYTES)
    batches = -(-blocks * packing.tiles // tiles_per_batch)
    counts = (n // values_per_unit(dtype) for n in (stride, batches * stride, blocks * per_block))
    return TensorCover(blocks, tiles_per_batch, *counts)


def _require_one_buffer(layout: Layout, cover: TensorCover) -> None:
    """Refuses a block whose tiles span more memory than one buffer instruction can address."""
    tensors = -(-(Packing.of(layout).groups - 1) // cover.tiles_per_batch) + 1
    if (n_bytes := _bytes_of(layout, tensors * cover.batch_stride)) > _BUFFER_BYTES:
        raise InputError(
            f"a block would reach over {size(n_bytes)}, but a buffer instruction reaches only "
            f"{size(_BUFFER_BYTES)}; give the tensor smaller lengths"
        )


def _bytes_of(layout: Layout, elements: int) -> int:
    return layout.dtype.bytes_of(elements * values_per_unit(layout.dtype))


def _lds_fits(case: Case, card: Card, notes: list[str]) -> bool:
    """Whether the tile fits in LDS. If not, its bandwidth is still measured."""
    try:
        require_timeable(case, card.device)
    except InputError as refusal:
        notes.append(f"LDS was not timed: {refusal}.")
        return False
    return True


def _time_lds(
    card: Card, launch: Launch, case: Case, measures: Collection[Measure], notes: list[str]
) -> tuple[LdsTiming | None, ...]:
    """Times the LDS write and read. A clock that does not work spoils no other measurement."""
    try:
        return tuple(time_lds(card, launch, case, is_read=each) for each in (False, True))
    except UselessClock as failure:
        if set(measures) == {Measure.LDS}:
            raise
        notes.append(f"LDS was not timed: {failure}.")
        return None, None


def _rate(card: Card, work: Callable[[], None], n_bytes: int, own: Rate | None = None) -> Rate:
    (trial,) = time_on_device(card, work, 1, 1)
    repeats = min(max(int(_SECONDS_PER_FIGURE / trial), LEAST_REPEATS), REPEATS)
    seconds = np.array(time_on_device(card, work, WARM_UPS if repeats == REPEATS else 1, repeats))
    low, median, high = np.percentile(n_bytes / seconds / 1e9, [25, 50, 75]).tolist()
    return Rate(median, (high - low) / median, median / own.gb_per_s if own else 1.0, repeats)


class _Run:
    """One layout's timed kernels. A time is reported only if the kernel's output is correct."""

    def __init__(
        self, card: Card, launch: Launch, case: Case, cover: TensorCover, source: int, target: int
    ) -> None:
        self._card, self._launch, self._cover = card, launch, cover
        self._source, self._target, self._seed = source, target, secrets.randbits(32)
        self._threads = launch_shape(case, Kernel.COPY, card.device.wave_size)[0]
        self._replicas = case.layout.distribution.num_replicas
        self.moved_bytes = _bytes_of(case.layout, cover.moved_elements)
        self._element_bytes = _bytes_of(case.layout, 1)
        self._fill(source, flip=0)

    def yardsticks(self, n_bytes: int) -> tuple[Rate, Rate]:
        """Times the baselines: the driver's copy and a plain kernel's, which can be faster."""
        by_driver = partial(self._card.copy, self._target, self._source, n_bytes)
        grid = n_bytes // PLAIN_BLOCK_BYTES, PLAIN_THREADS
        plainly = partial(self._launch, "copy_plainly", *grid, [self._source, self._target])
        self._fill(self._target, flip=_ALL_ONES)
        plain = _rate(self._card, plainly, 2 * n_bytes)
        whole_grains = n_bytes // (self._element_bytes * WIDEST_ACCESS_BYTES) * WIDEST_ACCESS_BYTES
        self._check_target("plain copy", whole_grains, among=whole_grains)
        return _rate(self._card, by_driver, 2 * n_bytes), plain

    def copy(self, own: Rate) -> tuple[Rate, int]:
        """Also gives the checksum of what was copied."""
        self._fill(self._target, flip=_ALL_ONES)
        work = self._work(Kernel.COPY, self._source, self._target, self._cover.batch_stride)
        return _rate(self._card, work, 2 * self.moved_bytes, own), self._check_target("copy")

    def write(self, own: Rate) -> Rate:
        self._fill(self._target, flip=_ALL_ONES)
        work = self._work(Kernel.WRITE, self._target, self._cover.batch_stride, self._seed)
        rate = _rate(self._card, work, self.moved_bytes, own)
        self._check_target("write")
        return rate

    def read(self, own: Rate, checksum: int) -> Rate:
        sums = np.zeros(CHECKSUMS, np.uint32)
        with holding(self._card, sums) as address:
            work = partial(self._work, Kernel.READ, self._source, address, self._cover.batch_stride)
            work(0)()
            self._card.download(sums, address)
            if (int(sums.sum()) - checksum * self._replicas) & _ALL_ONES:
                raise GpuError(
                    "the timed read did not sum the elements that were due, "
                    "so its time means nothing"
                )
            return _rate(self._card, work(_ALL_ONES), self.moved_bytes, own)

    def _work(self, kernel: Kernel, *arguments: int) -> Callable[[], None]:
        return partial(self._launch, SYMBOLS[kernel], self._cover.blocks, self._threads, arguments)

    def _fill(self, address: int, flip: int) -> None:
        arguments = [address, self._cover.allocated_elements, self._seed, flip]
        self._launch("fill_pattern", *HELPER_GRID, arguments)

    def _check_target(self, what: str, due: int = 0, among: int = 0) -> int:
        totals, due = np.zeros(3, np.uint64), due or self._cover.moved_elements
        with holding(self._card, totals) as address:
            arguments = [self._target, among or self._cover.allocated_elements, self._seed, address]
            self._launch("tally_pattern", *HELPER_GRID, arguments)
            self._card.download(totals, address)
        written, damaged, checksum = map(int, totals)
        if written != due or damaged:
            raise GpuError(
                f"the timed {what} wrote {written} elements where {due} were due "
                f"and damaged {damaged}, so its time means nothing"
            )
        return checksum
