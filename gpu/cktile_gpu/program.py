"""Exports a layout as a standalone program for hipcc or nvcc, which checks and times it."""

from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.wording import shape
from cktile_gpu import bench
from cktile_gpu.kernels import PLAIN_BLOCK_BYTES, PLAIN_THREADS, kernel_source, render
from cktile_gpu.refusals import require_measurable, wave_fault
from cktile_gpu.reports import Kernel
from cktile_gpu.verify.kernel_run import Allocation


def export_program(layout: Layout) -> str:
    try:
        require_measurable(layout)
    except InputError as refusal:
        raise InputError(f"the exported program also times the layout, but {refusal}") from None
    if fault := wave_fault(layout):
        raise InputError(f"the program could never pass. {fault}")
    if layout.dtype.bits == 6 or layout.swizzle:
        raise InputError(
            "the exported program supports neither 6-bit types nor a swizzle; use verify and bench"
        )
    distribution, tensor, pack = layout.distribution, layout.tensor, layout.dtype.packed_size
    of_threads, of_registers = distribution.parts(tensor.strides)
    head = render(
        "program_head.hip",
        tile=shape(layout.encoding.x_lengths).replace("×", "x"),
        dtype=layout.dtype.name,
        threads=layout.encoding.num_threads,
    )
    main = render(
        "program.hip",
        thread_offsets=((of_threads + tensor.origin_offset) // pack).tolist(),
        register_offsets=(of_registers[::pack] // pack).tolist(),
        span=Allocation(*(n // pack for n in Allocation.around(layout.placement, layout.dtype))),
        held=distribution.num_held // pack,
        replicas=distribution.num_replicas,
        plan=bench.plan_cover(layout, bench.PREFERRED_BYTES),
        repeats=bench.REPEATS,
        cache_multiple=bench.CACHE_MULTIPLE,
        preferred_multiple=bench.PREFERRED_CACHE_MULTIPLE,
        plain_threads=PLAIN_THREADS,
        plain_block_bytes=PLAIN_BLOCK_BYTES,
        preferred_bytes=bench.PREFERRED_BYTES,
        cache_bytes=layout.target.last_level_cache_bytes,
    )
    return "\n".join([head, kernel_source(layout, [Kernel.LOAD, Kernel.STORE, Kernel.COPY]), main])
