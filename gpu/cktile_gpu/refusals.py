"""The checks before any launch, which say why a case cannot be built, verified or measured."""

from collections.abc import Iterable

import numpy as np

from cktile_engine.analysis.checks import check_layout
from cktile_engine.findings import InputError
from cktile_engine.hardware.dtypes import DataType
from cktile_engine.hardware.targets import MAX_BLOCK_THREADS
from cktile_engine.layout import Layout
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.links import direct_width_fault
from cktile_engine.tile.hazards import check_packs
from cktile_engine.tile.placement import Placement
from cktile_engine.wording import a_or_an, count, listing, point, size
from cktile_gpu.atomic_adds import ATOMIC_ADDS
from cktile_gpu.case import Case
from cktile_gpu.paths import count_registers
from cktile_gpu.reports import Kernel, Op
from cktile_gpu.specs import PathStage

MAX_THREAD_BYTES = 16 << 10
MAX_PATH_REGISTERS = 1 << 22
_UNSAFE = (
    "lane-not-wave-size",
    "false-stride-guarantee",
    "false-linear-dim",
    "window-overrun",
    "vector-straddles-edge",
    "masked",
    "offset-splits-pack",
    "overlapping-strides",
    "h-used-twice",
)


def usual_ops(case: Case) -> tuple[Op, ...]:
    """The default operations: load, store and any other that the case describes.

    None for a path.
    """
    if case.path:
        return ()
    has_buffer = case.reader or case.layout.lds or case.layout.settings.lds_strides
    wanted = {Op.LOAD: True, Op.STORE: True, Op.LDS: has_buffer, Op.ASYNC: case.async_lds}
    return tuple(op for op, is_wanted in wanted.items() if is_wanted)


def why_not(subject: Case | Layout, op: Op) -> str | None:
    """Why no card can verify this operation, or None."""
    try:
        require_verifiable(Case.of(subject), op)
    except InputError as refusal:
        return str(refusal)
    return None


def wave_fault(layout: Layout) -> str | None:
    lanes, target = layout.encoding.num_lanes, layout.target
    if lanes == target.wave_size:
        return None
    return (
        f"The lane dim is {lanes}, but {a_or_an(target.name)} wave has {target.wave_size} lanes, "
        "so the hardware numbers the threads differently from the encoding."
    )


def require_buildable(case: Case, kernel: Kernel) -> None:
    if kernel is Kernel.PATH:
        _require_followable(case.stages)
        return
    _require_block(case.layout, case.layout.dtype)
    _require_whole_packs(case.placements[0])
    if kernel in (Kernel.LDS, Kernel.LDS_READ, Kernel.LDS_WRITE):
        if case.path and case.layout.lds is None:
            raise InputError("this stage has no plain write and read through one LDS descriptor")
        if case.reader:
            _require_block(case.reader, case.layout.dtype)
        _require_whole_packs(case.lds_write, case.lds_reads[0])
    if kernel in (Kernel.LDS_READ, Kernel.LDS_WRITE) and case.layout.dtype.bits == 6:
        raise InputError("the LDS timer has no instruction of 12 B, which a 6-bit type needs")
    if kernel is Kernel.ASYNC and (
        fault := direct_width_fault(case.layout.target, case.transfer.vector_bytes)
    ):
        raise InputError(f"the layout does not fit an async load. {fault.message}")
    pack = case.layout.dtype.packed_size
    if kernel is Kernel.ASYNC and case.lane_spacing < case.transfer.traversal.scalar_per_vector:
        raise InputError(
            f"an async load has no place for the spare bytes of {case.layout.dtype.name}"
        )
    if kernel is Kernel.ASYNC and any(step % pack for step in case.issues.steps_at([0, 0, 0])[:2]):
        raise InputError(f"an async load's issues and waves must lie whole packs of {pack} apart")
    if kernel is Kernel.UPDATE:
        _require_atomic_add(case)
    if case.view and kernel in (Kernel.COPY, Kernel.READ, Kernel.WRITE):
        raise InputError("the timed kernels take a tensor with strides, and no descriptor chain")


def require_verifiable(case: Case, op: Op) -> None:
    require_buildable(case, Kernel(op))
    _require_inside(case.placements, "the tensor's allocation")
    if op is Op.LDS:
        require_inside_lds(case)
        write = case.lds_write
        made = write.valid[:, write.traversal.access_of_register]
        elements = write.distribution.elements[made]
        if len(np.unique(write.element_offsets[made])) < len(np.unique(elements)):
            raise InputError(
                "the LDS descriptor gives two elements the same offset, so they would race"
            )


def require_inside_lds(case: Case) -> None:
    _require_inside([case.lds_write, *case.lds_reads], "the LDS buffer")


def require_measurable(subject: Case | Layout) -> None:
    """The timed kernels check no bounds, so they must be known to stay inside their tensor."""
    case = Case.of(subject)
    require_buildable(case, Kernel.COPY)
    for finding in check_layout(case.layout):
        if finding.code in _UNSAFE:
            raise InputError(f"this layout cannot be measured. {finding.message}")
    if case.layout.placement.stray_offsets.size:
        raise InputError("this layout cannot be measured, since it leaves the tensor's allocation")


def _require_block(layout: Layout, dtype: DataType) -> None:
    threads = layout.encoding.num_threads
    if threads > MAX_BLOCK_THREADS:
        raise InputError(f"{threads} threads are over a block's limit of {MAX_BLOCK_THREADS}")
    if (held := dtype.bytes_of(layout.encoding.thread_buffer_size)) > MAX_THREAD_BYTES:
        raise InputError(
            f"{size(held)} per thread is over a kernel's limit of {size(MAX_THREAD_BYTES)}"
        )


def _require_whole_packs(*placements: Placement) -> None:
    for finding in (each for placement in placements for each in check_packs(placement)):
        if finding.code != "offset-splits-pack":  # which the kernels do as CK does
            raise InputError(f"the kernels move whole packs only. {finding.message}")


def _require_followable(path: DataPath) -> None:
    PathStage.all_of(path)  # refuses a stage without a layout or a buffer
    if (registers := sum(map(count_registers, path))) > MAX_PATH_REGISTERS:
        raise InputError(f"the path has {registers} registers, over the limit of 2^22")
    for stage in path:
        assert stage.layout
        try:
            _require_block(stage.layout, stage.layout.dtype)
            if stage.role.in_global_memory:
                _require_inside([stage.layout.placement], "the tensor's allocation")
                _require_whole_packs(stage.layout.placement)
            elif stage.accesses:
                _require_whole_packs(stage.accesses.transfer.placement)
            if len(stage.origins) > 1 and (
                stage.role.writes_lds or stage.role.in_global_memory or stage.warp_gemm
            ):
                raise InputError("only an LDS read or a step in registers can be moved")
        except InputError as refusal:
            raise InputError(f"{stage.name}: {refusal}") from None


def _require_atomic_add(case: Case) -> None:
    dtype, vector = case.layout.dtype.name, case.placements[0].traversal.scalar_per_vector
    if (kind := ATOMIC_ADDS.get(dtype)) is None or vector % kind.per_add:
        others = f"has one for {listing(ATOMIC_ADDS)}"
        has = f"takes {dtype} {kind.per_add} at a time" if kind else others
        raise InputError(
            f"CK has no atomic add for {vector} × {dtype}, so there is no update to run; it {has}"
        )
    if case.piece_length < kind.per_add:
        raise InputError(f"an atomic add takes aligned words of {dtype}, and these are misaligned")


def _require_inside(placements: Iterable[Placement], what: str) -> None:
    for placement in placements:
        if len(strays := placement.stray_offsets):
            raise InputError(
                f"the window at {point(placement.origin)} leaves {what} of "
                f"{count(placement.descriptor.element_space_size, 'element')} with "
                f"{count(len(strays), 'offset')}, such as {strays[-1]}, so it is not run"
            )
