"""The HIP source of a layout."""

from functools import cache
from importlib.resources import files
from itertools import accumulate, chain

import jinja2

from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.targets import MAX_BLOCK_THREADS
from cktile_engine.tile.traversal import Order
from cktile_engine.wording import size

COPY_KERNEL = "copy_tiles"
MAX_THREAD_BYTES = 16 << 10


def kernel_file(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def kernel_source(layout: Layout, *, placement: bool = True, bandwidth: bool = True) -> str:
    """Only the layout's inputs go in, never anything that the engine derived from them."""
    encoding, tensor = layout.encoding, layout.tensor
    _require_launchable(layout)
    return _template().render(
        placement=placement,
        bandwidth=bandwidth,
        dtype=layout.dtype.name,
        element_bytes=layout.dtype.size,
        wave_size=layout.target.wave_size,
        snake=layout.settings.order == Order.SNAKE,
        rh_begin=list(accumulate(map(len, encoding.rhs), initial=0)),
        rh_length=list(chain(*encoding.rhs)),
        p_begin=list(accumulate(map(len, encoding.ps_major), initial=0)),
        p_major=list(chain(*encoding.ps_major)),
        p_minor=list(chain(*encoding.ps_minor)),
        y_major=encoding.ys_major,
        y_minor=encoding.ys_minor,
        contiguous_dim=tensor.contiguous_dim,
        vector_length=tensor.vector_length,
        vector_stride=tensor.vector_stride,
        lengths=tensor.lengths,
        strides=tensor.strides,
        origin=tensor.origin,
    )


def kernel_notes(layout: Layout) -> tuple[str, ...]:
    """Where the kernel has to depart from what the layout says."""
    notes = []
    if layout.instruction_bytes < layout.vector_bytes:
        pieces = layout.vector_bytes // layout.instruction_bytes
        notes.append(
            f"Each {layout.vector_bytes} B vector was split into {pieces} aligned pieces "
            f"of {layout.instruction_bytes} B."
        )
    if fault := wave_fault(layout):
        notes.append(fault)
    return tuple(notes)


def wave_fault(layout: Layout) -> str | None:
    lanes, target = layout.encoding.num_lanes, layout.target
    if lanes == target.wave_size:
        return None
    return (
        f"The lane dim is {lanes}, but a {target.name} wave has {target.wave_size} lanes, "
        "so the hardware does not number the threads as the picture does."
    )


def _require_launchable(layout: Layout) -> None:
    threads = layout.encoding.num_threads
    if threads > MAX_BLOCK_THREADS:
        raise InputError(f"{threads} threads are over a block's limit of {MAX_BLOCK_THREADS}")
    if (held := layout.encoding.thread_buffer_size * layout.dtype.size) > MAX_THREAD_BYTES:
        raise InputError(
            f"{size(held)} per thread is over a kernel's limit of {size(MAX_THREAD_BYTES)}"
        )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    return environment.from_string(kernel_file("tile.hip"))
