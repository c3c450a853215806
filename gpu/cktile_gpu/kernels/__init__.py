"""The HIP source of a case's kernels, put together from the templates in this folder."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import accumulate, chain
from typing import Any, NamedTuple

import jinja2

from cktile_engine.access.accesses import Accesses
from cktile_engine.access.lowering import in_aligned_pieces
from cktile_engine.access.transfer import Buffer
from cktile_engine.catalogue.matrix_instructions import Matrix, f8f6f4_format
from cktile_engine.findings import InputError
from cktile_engine.hardware.memory_instructions import WIDEST_GLOBAL_STORE_BYTES, Space, Support
from cktile_engine.hardware.targets import MAX_BLOCK_THREADS, WIDEST_ACCESS_BYTES
from cktile_engine.layout import Layout
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.multiply import instruction_of
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.traversal import Order
from cktile_gpu import paths
from cktile_gpu.atomic_adds import ATOMIC_ADDS
from cktile_gpu.case import Case, Packing
from cktile_gpu.refusals import require_buildable, wave_fault
from cktile_gpu.reports import Kernel
from cktile_gpu.specs import DescriptorSpec
from cktile_gpu.storage import values_per_unit

CHECKSUMS = 4096  # words that the read-only kernel's check spreads its atomics over
LDS_ROUND = 8  # repeats of an instruction, unrolled
LDS_THREADS = MAX_BLOCK_THREADS
ONE_BANK_STRIDE = 512  # in bytes: a multiple of the width of up to 128 banks
PLAIN_THREADS = 256
PLAIN_BLOCK_BYTES = PLAIN_THREADS * WIDEST_ACCESS_BYTES
_LDS_TIMER = {"lds_round": LDS_ROUND, "lds_threads": LDS_THREADS, "ballast_stride": 64}
_SHARED = ("prelude.hip", "distribution.hip", "window.hip")
_COMMON = (*_SHARED, "global_memory.hip", "layout.hip")
_BYTES_ONLY = dict.fromkeys(("element_bytes", "lds_element_bytes", "pack", "packed_size"), 1)
_TIMED = (Kernel.COPY, Kernel.READ, Kernel.WRITE)


class _Recipe(NamedTuple):
    symbol: str
    templates: tuple[str, ...]


_RECIPES = {
    Kernel.COPY: _Recipe("copy_tiles", ("bandwidth.hip",)),
    Kernel.READ: _Recipe("read_tiles", ("bandwidth.hip",)),
    Kernel.WRITE: _Recipe("write_tiles", ("bandwidth.hip",)),
    Kernel.LDS_WRITE: _Recipe("time_lds_writes", ("buffer.hip", "lds_timer.hip", "lds_cycles.hip")),
    Kernel.LDS_READ: _Recipe("time_lds_reads", ("buffer.hip", "lds_timer.hip", "lds_cycles.hip")),
    Kernel.LOAD: _Recipe("load_tile", ("guarded.hip", "load.hip")),
    Kernel.STORE: _Recipe("store_tile", ("guarded.hip", "store.hip")),
    Kernel.UPDATE: _Recipe("update_tile", ("guarded.hip", "update.hip")),
    Kernel.LDS: _Recipe("through_lds", ("guarded.hip", "buffer.hip", "through_lds.hip")),
    Kernel.ASYNC: _Recipe("async_load_tile", ("guarded.hip", "instructions.hip", "async_load.hip")),
    Kernel.PATH: _Recipe(
        "follow_path", ("instructions.hip", "path.hip", "multiply.hip", "stages.hip")
    ),
}
SYMBOLS = {kernel: recipe.symbol for kernel, recipe in _RECIPES.items()}
COPY_KERNEL = SYMBOLS[Kernel.COPY]


def kernel_file(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def render(name: str, **values: object) -> str:
    return _environment().get_template(name).render(values)


def kernel_source(case: Case | Layout, kernels: Iterable[Kernel] = _TIMED) -> str:
    """The source of the kernels.

    Only encodings, transforms and alignments are filled in. The kernels compute coordinates and
    offsets themselves, so that they check the engine independently.
    """
    case, kernels = Case.of(case), list(kernels)
    for kernel in kernels:
        require_buildable(case, kernel)
    if Kernel.PATH in kernels:
        if len(kernels) > 1:
            raise InputError("the kernel of a path is built by itself")
        return _path_source(case.stages)
    names = dict.fromkeys(chain(_COMMON, *(_RECIPES[kernel].templates for kernel in kernels)))
    layout, linear = case.layout, case.layout.settings.linear_dims
    # The timed kernels move whole tiles only, and so need no masks.
    descriptor = layout.tensor.descriptor if "bandwidth.hip" in names else case.descriptor
    unit = values_per_unit(layout.dtype)
    values: dict[str, Any] = {
        "dtype": layout.dtype.name,
        "add": ATOMIC_ADDS.get(layout.dtype.name),
        "element_bytes": layout.dtype.bytes_of(unit),
        "lds_element_bytes": layout.dtype.in_lds.bytes_of(unit),
        "widest_store": WIDEST_GLOBAL_STORE_BYTES.get(layout.dtype.name, WIDEST_ACCESS_BYTES),
        "pack": unit,
        "packed_size": layout.dtype.packed_size,
        "wave_size": layout.target.wave_size,
        "layout": _tables(layout.encoding, layout.settings.order),
        "tensor": DescriptorSpec.of(descriptor),
        "linear": linear and list(map(int, linear)),
        "alignment": case.piece_length // unit,
        "origin": layout.tensor.origin,
        "moves": case.moves,
    }
    if "bandwidth.hip" in names:
        values |= {
            "packing": Packing.of(layout),
            "checksums": CHECKSUMS,
            "is_padded": case.descriptor.has_padding,
            "plain_threads": PLAIN_THREADS,
            "contiguous_dim": layout.tensor.contiguous_dim,
            "lengths": layout.tensor.lengths,
        }
    if "buffer.hip" in names:
        reader = case.reader or layout
        values |= {
            "reader": _tables(reader.encoding, reader.settings.order),
            "buffer": DescriptorSpec.of(case.lds_write.descriptor),
            "write_alignment": case.lds_piece_length(is_read=False) // unit,
            "read_alignment": case.lds_piece_length(is_read=True) // unit,
        }
    if "lds_cycles.hip" in names:
        values |= {
            "write_bytes": _timed_bytes(case.lds_accesses(is_read=False)),
            "read_bytes": _timed_bytes(case.lds_accesses(is_read=True)),
            "one_bank_stride": ONE_BANK_STRIDE,
            "patterns": (),
            **_LDS_TIMER,
        }
    if "async_load.hip" in names:
        values["issues"] = DescriptorSpec.of(case.issues)
    return "\n".join(render(name, **values) for name in names)


def pattern_timer_source(patterns: Iterable[tuple[str, int, bool]]) -> str:
    """A kernel for each name, width and direction, which times the addresses that it is given."""
    values = {"dtype": "any type", "wave_size": 1, "origin": [0], "patterns": list(patterns)}
    names = "prelude.hip", "lds_timer.hip"
    return "\n".join(render(name, **values, **_BYTES_ONLY, **_LDS_TIMER) for name in names)


def uses_buffers(arch: str) -> bool:
    """Whether global_memory.hip uses buffer instructions on this architecture, as CK does."""
    return re.fullmatch(r"gfx([89]\w\w|1[01]\w\w|120[01])", arch) is not None


def launch_shape(case: Case, kernel: Kernel, card_wave: int) -> tuple[int, int]:
    """A block's threads, and the bytes of LDS that it asks for."""
    layout = case.layout
    threads = layout.encoding.num_threads
    if kernel in _TIMED:
        return threads * Packing.of(layout).groups, 0
    if kernel is Kernel.PATH:
        return paths.count_threads(case.stages), paths.lds_bytes(case.stages)
    if kernel is Kernel.ASYNC:
        return threads, Buffer(Space.LDS, case.issues, layout.dtype).n_bytes
    if kernel is Kernel.LDS:
        return max(threads, (case.reader or layout).encoding.num_threads), case.lds_bytes
    if kernel in (Kernel.LDS_WRITE, Kernel.LDS_READ):
        return LDS_THREADS, max(case.lds_bytes, ONE_BANK_STRIDE * card_wave)
    return threads, 0


def kernel_notes(case: Case, arch: str) -> tuple[str, ...]:
    """Notes on where the kernel for this GPU has to deviate from the layout."""
    notes = []
    vector, piece = case.transfer.vector_bytes, case.layout.dtype.bytes_of(case.piece_length)
    if uses_buffers(arch):
        piece = vector
    if piece < vector:
        notes.append(
            f"Each {vector} B vector was split into {vector // piece} aligned pieces of {piece} B."
        )
    if not case.view:
        notes += _what_ck_would_do(case.layout, piece)
    if fault := wave_fault(case.layout):
        notes.append(fault)
    return tuple(notes)


def _what_ck_would_do(layout: Layout, piece: int) -> Iterator[str]:
    loads = layout.loads
    if loads.instruction and piece < min(layout.vector_bytes, loads.bytes_per_lane):
        yield f"CK would use wider pieces, with {loads.instruction}."
    for real in (loads, layout.stores):
        if real.instruction is None:
            what = "emits nothing for" if real.support is Support.DROPS else "does not compile"
            yield (
                f"Only cktile-viz's test kernel can do this: CK {what} the "
                f"{real.transfer.operation}."
            )


def timing_notes(case: Case, arch: str, *, with_lds: bool) -> Iterator[str]:
    """Notes on timed instructions whose width differs from those that CK would use."""
    layout = case.layout
    piece = layout.dtype.bytes_of(case.piece_length)
    timed = {"global load": (layout.loads, piece), "global store": (layout.stores, piece)}
    if uses_buffers(arch):
        timed.clear()
    for is_read in (False, True) if with_lds else ():
        accesses = case.lds_accesses(is_read=is_read)
        timed["LDS read" if is_read else "LDS write"] = accesses, _timed_bytes(accesses)
    if layout.swizzle:
        yield "The global swizzle was left out of the timing. It moves no lane to another row."
    for what, (real, width) in timed.items():
        if real.instruction and real.bytes_per_lane != width:
            yield (
                f"The {what} was timed at {width} B per lane, but with CK on "
                f"{layout.target.name} it is {real.instruction}, of {real.bytes_per_lane} B."
            )


def _timed_bytes(accesses: Accesses) -> int:
    return in_aligned_pieces(accesses, accesses.target).bytes_per_lane


def _path_source(path: DataPath) -> str:
    """Stages are numbered, and tiles with fewer X dims than others get more, of length 1."""
    numbers = {stage.name: number for number, stage in enumerate(path)}
    layouts = [stage.layout for stage in path if stage.layout]
    rank = max(len(layout.encoding.hs) for layout in layouts)
    values = {
        "dtype": "every type, value by value",
        **_BYTES_ONLY,
        "wave_size": layouts[0].target.wave_size,
        "origin": [0] * rank,
        "threads": paths.count_threads(path),
        "stages": [_stage_values(path, stage, rank) for stage in path],
        "steps": [
            (step.action, [numbers[stage.name] for stage in step.stages])
            for step in paths.schedule(path)
        ],
    }
    names = *_SHARED, *_RECIPES[Kernel.PATH].templates
    return "\n".join(render(name, **values) for name in names)


def _stage_values(path: DataPath, stage: Stage, rank: int) -> dict[str, Any]:
    assert stage.layout
    layout, role, gemm = stage.layout, stage.role, stage.warp_gemm
    linear, arrival = layout.settings.linear_dims, path.arrival(stage.name)
    axes = arrival.axes if arrival else ()
    encodings = {"Layout": layout.encoding, "Held": stage.held.encoding}
    if gemm and arrival:
        encodings |= {"WarpA": gemm.a, "WarpB": gemm.b, "WarpC": gemm.c}

    def filled(numbers: Sequence[int], filler: int) -> list[int]:
        return [*map(int, numbers), *[filler] * (rank - len(numbers))]

    return {
        "encodings": {n: _tables(e, layout.settings.order, rank) for n, e in encodings.items()},
        "tensor": role.in_global_memory and DescriptorSpec.of(layout.placement.descriptor),
        "linear": linear and filled(linear, 1),
        "origin": filled(layout.tensor.origin, 0),
        "buffer": role.in_lds and stage.descriptor and DescriptorSpec.of(stage.descriptor),
        "base": stage.base or 0,
        "numbers": dict(_stage_numbers(stage)),
        "area": filled(stage.area or layout.encoding.x_lengths, 1),
        "axes": [*axes, *range(len(axes), rank)],
        "flags": {
            "Reshapes": bool(axes) and paths.reshapes(path.sources(stage.name)[0], stage),
            "ReadsLds": role.reads_lds,
            "IsTurned": role is StageRole.TRANSPOSING_READ,
            "IsRaw": paths.is_raw(stage),
            "IsHighFirst": layout.dtype.is_high_first,
            "IsForGfx1250": layout.target.name == "gfx1250",
            "MayBeReal": paths.real_instruction(path, stage) is not None,
        },
    }


def _stage_numbers(stage: Stage) -> Iterator[tuple[str, int]]:
    assert stage.layout
    dtype, gemm = stage.layout.dtype, stage.warp_gemm
    yield from {"Bits": dtype.bits, "PackedSize": dtype.packed_size}.items()
    yield from {"Bytes": dtype.size, "LdsBytes": dtype.in_lds.size}.items()
    if stage.role is StageRole.TRANSPOSING_READ:
        yield "Run", stage.exchange.run
    if gemm is None:
        return
    instruction = instruction_of(gemm, stage.layout.target.name)
    if not (instruction and instruction.has_scales):
        yield from dict.fromkeys(("Slots", "RunA", "RunB"), 1).items()
        return
    yield "Slots", instruction.k // gemm.k_lanes
    for which, name in zip("AB", gemm.types, strict=False):
        yield f"Run{which}", instruction.for_type(name).encodings(Matrix.A)[0].y_lengths[-1]
        yield f"Format{which}", f8f6f4_format(name)


def _tables(encoding: Encoding, order: Order, rank: int = 0) -> dict[str, Any]:
    rhs = *encoding.rhs, *[()] * (rank - len(encoding.hs))
    return {
        "snake": order == Order.SNAKE,
        "rh_begin": list(accumulate(map(len, rhs), initial=0)),
        "rh_length": list(chain(*encoding.rhs)),
        "p_begin": list(accumulate(map(len, encoding.ps_major), initial=0)),
        "p_major": list(chain(*encoding.ps_major)),
        "p_minor": list(chain(*encoding.ps_minor)),
        "y_major": encoding.ys_major,
        "y_minor": encoding.ys_minor,
    }


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(kernel_file),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    environment.filters["dim_at"] = lambda dim, level: f"level{level}[{dim}]"
    return environment
