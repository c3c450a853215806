"""Seeded random data paths, about half of them wrong. The kernel must find what the engine says."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from random import Random

from benchmarks.random_cases import random_buffer, random_encoding
from cktile_engine import DataPath, Encoding, InputError, Layout, Order, Settings, Stage, StageRole
from cktile_engine.access.wave_blocks import WaveBlocks
from cktile_engine.catalogue.matrix_instructions import F8F6F4_TYPES
from cktile_engine.document import resolve_path
from cktile_engine.editing.gemm_operands import TensorOrder
from cktile_engine.editing.gemm_path import gemm_path
from cktile_engine.editing.path_fitting import warp_gemms_for
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.hardware.transposing_reads import transposing_read_of
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.descriptor import TensorDescriptor, transpose_tensor_descriptor
from cktile_engine.tile.encoding import DimId
from cktile_engine.tile.transposing import window_for_transposing_read
from cktile_gpu import Case, Kernel
from cktile_gpu.refusals import require_buildable

_LENGTHS = 8, 16, 32, 64
_DIRECT_VECTORS = [("fp16", 2), ("fp16", 8), ("fp32", 3), ("pk_fp4", 32), ("pk_fp6x16", 16)]
_SCALED = [
    ("WarpGemmMfma_f32_16x16x128_f8f6f4", "gfx950", 16, 128),
    ("WarpGemmMfma_f32_32x32x64_f8f6f4", "gfx950", 32, 64),
    ("WarpGemmWmma_f32_16x16x128_f8f6f4", "gfx1250", 16, 128),
]
_MOST_LDS_BYTES = 48 << 10  # which every card gives a block


def random_path(seed: int) -> Case:
    """The kinds take turns. A draw that is refused, or has a link that does not fit, is redrawn."""
    kind = KINDS[seed % len(KINDS)]
    for attempt in count():
        try:
            path = kind(Random(f"{seed} {attempt}"))
            case = Case.of_path(path)
            require_buildable(case, Kernel.PATH)
        except InputError:
            continue
        is_whole = all(path.arrival(each.name) for each in path if each.inputs)
        if is_whole and path.lds_bytes <= _MOST_LDS_BYTES:
            return replace(case, name=f"seed {seed}, {kind.__name__}")
    raise AssertionError


def through_lds(rng: Random) -> DataPath:
    """The reader sees the buffer as it is written, transposed, or through another descriptor."""
    load = _load(rng)
    tile, written = load.encoding.x_lengths, _buffer(rng, load)
    view = rng.choice([written, transpose_tensor_descriptor(written, [1, 0]), _buffer(rng, load)])
    part = tuple(n // rng.choice([1, 1, 2]) for n in view.lengths)
    reader = replace(
        load,
        encoding=random_encoding(rng, part, rng.randrange(len(tile)), 64, load.dtype.packed_size),
    )
    return DataPath(
        [
            Stage("load", StageRole.GLOBAL_LOAD, load),
            Stage("write", StageRole.LDS_WRITE, load, ("load",), written),
            Stage("read", StageRole.LDS_READ, reader, ("write",), view),
            Stage("store", StageRole.GLOBAL_STORE, reader, ("read",)),
        ]
    )


def two_buffers(rng: Random) -> DataPath:
    a, b = _load(rng), _load(rng)
    base = rng.choice([None, a.lds_buffer.n_bytes // 32 * 16])
    return DataPath(
        stage
        for name, layout, at in (("a", a, None), ("b", b, base))
        for stage in (
            Stage(name, StageRole.GLOBAL_LOAD, layout),
            Stage(f"{name} write", StageRole.LDS_WRITE, layout, (name,), base=at),
            Stage(f"{name} read", StageRole.LDS_READ, layout, (f"{name} write",)),
        )
    )


def in_registers(rng: Random) -> DataPath:
    load = _load(rng)
    old = load.encoding
    shuffled = assemble(old.rhs, old.ps, rng.sample(old.ys, len(old.ys)))
    step = replace(load, encoding=rng.choice([shuffled, _reordered(rng, old)]))
    return DataPath(
        [
            Stage("load", StageRole.GLOBAL_LOAD, load),
            Stage("step", StageRole.REGISTERS, step, ("load",)),
        ]
    )


def direct_to_lds(rng: Random) -> DataPath:
    rows, lanes, waves = rng.choice([1, 2, 4]), rng.choice([4, 8, 16]), rng.choice([1, 2, 4])
    dtype, vector = rng.choice(_DIRECT_VECTORS)
    hs = [[rows, waves, 64 // lanes], [lanes, vector]]
    in_a_row = Encoding([], hs, [[1], [1, 2]], [[1], [2, 0]], [1, 2], [0, 1])
    plain = Settings(dtype, "gfx950", Order.ROW_MAJOR)
    swizzle = rng.choice([None, (rng.choice([1, 2]), rng.choice([2, 4]), vector)])
    settings = Settings(dtype, "gfx950", plain.order, vector_length=vector, swizzle=swizzle)
    load = Layout(rng.choice([in_a_row, in_a_row, _reordered(rng, in_a_row)]), settings)
    reader = Layout(random_encoding(rng, in_a_row.x_lengths, 1, 64, load.dtype.packed_size), plain)
    buffer, view = rng.choice([load.lds_buffer.descriptor, _buffer(rng, load)]), None
    if rng.random() < 0.6 and load.traversal.scalar_per_vector == vector:
        gap = rng.choice([0, load.dtype.widest_vector])
        blocks = WaveBlocks(load.encoding, vector, load.dtype.in_lds, 1, gap, swizzle=load.swizzle)
        buffer, view = rng.choice([blocks.raw, blocks.written]), blocks.read
    return DataPath(
        [
            Stage("load", StageRole.DIRECT_TO_LDS, load, (), buffer),
            Stage("read", StageRole.LDS_READ, reader, ("load",), view),
        ]
    )


def transposing_read(rng: Random) -> DataPath:
    dtype = rng.choice(["fp16", "bf16", "fp8", "pk_fp4", "pk_fp4"])
    target = TARGETS[rng.choice(["gfx950", "gfx950", "gfx1250"])]
    read, lanes = transposing_read_of(target.name, DTYPES[dtype]), target.wave_size
    side = rng.choice(read.groups[-2:])
    hs = [[side], [rng.choice([1, 2, 4]), lanes // side, read.run]]
    window = window_for_transposing_read(Encoding([], hs, [[2, 1]], [[1, 0]], [2, 2], [0, 2]), read)
    settings = Settings(dtype, target.name)
    load = Layout(
        random_encoding(rng, window.x_lengths, 1, lanes, DTYPES[dtype].packed_size), settings
    )
    return DataPath(
        [
            Stage("load", StageRole.GLOBAL_LOAD, load),
            Stage("write", StageRole.LDS_WRITE, load, ("load",), _buffer(rng, load)),
            Stage("read", StageRole.TRANSPOSING_READ, Layout(window, settings), ("write",)),
        ]
    )


def gemm(rng: Random) -> DataPath:
    """Half of them have the digits of an operand, or of the accumulator, in another order."""
    target = rng.choice(["gfx942", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250"])
    name = rng.choice(warp_gemms_for(rng.choice(["fp16", "bf16", "fp8"]), target) or [""])
    tile, waves = (64, rng.choice([64, 128]), rng.choice([32, 64])), rng.choice([(2, 2), (1, 2)])
    path = resolve_path(gemm_path(tile, waves, name, target)).path
    spoilt = path[rng.choice(["A read", "B read", "multiply"])]
    assert spoilt.layout
    layout = replace(spoilt.layout, encoding=_reordered(rng, spoilt.layout.encoding))
    changed = path.with_changes({spoilt.name: {"layout": layout}})
    return rng.choice([path, DataPath(each for each in changed if not each.name.startswith("C "))])


def scaled_gemm(rng: Random) -> DataPath:
    """An f8f6f4 multiply of any two types. Half of them have an input's digits in another order."""
    name, target, side, k = rng.choice(_SCALED)
    types = ", ".join(
        DTYPES[rng.choice(F8F6F4_TYPES[:3] + F8F6F4_TYPES[-1:])].ck_names[0] for _ in "AB"
    )
    document = gemm_path(
        (2 * side, 2 * side, k * rng.choice([1, 2])),
        rng.choice([(1, 2), (2, 1)]),
        f"{name}<{types}>",
        target,
        orders=[rng.choice(list(TensorOrder)) for _ in "AB"],
        direct=rng.random() < 0.3,
        scales=rng.random() < 0.8,
        epilogue=False,
    )
    path = resolve_path(document).path
    spoilt = rng.choice(path.sources("multiply"))
    assert spoilt.layout
    layout = replace(spoilt.layout, encoding=_reordered(rng, spoilt.layout.encoding))
    return rng.choice([path, *[path.with_changes({spoilt.name: {"layout": layout}})] * 3])


KINDS: list[Callable[[Random], DataPath]] = [
    through_lds,
    two_buffers,
    in_registers,
    direct_to_lds,
    transposing_read,
    gemm,
    scaled_gemm,
]


def _load(rng: Random) -> Layout:
    tile, along = (rng.choice(_LENGTHS), rng.choice(_LENGTHS)), rng.randrange(2)
    settings = Settings(rng.choice(list(DTYPES)), "gfx942", rng.choice(list(Order)), along)
    return Layout(
        random_encoding(rng, tile, along, 64, DTYPES[settings.dtype].packed_size), settings
    )


def _buffer(rng: Random, layout: Layout) -> TensorDescriptor:
    return random_buffer(rng, layout, rng.choice([1, 1, 0])) or layout.lds_buffer.descriptor


def _reordered(rng: Random, encoding: Encoding) -> Encoding:
    """Every digit keeps its owner, but those of one X make up its index in another order."""
    major = rng.randint(1, len(encoding.hs))
    order = rng.sample(range(len(encoding.rhs[major])), len(encoding.rhs[major]))
    rhs = [[row[i] for i in order] if at == major else row for at, row in enumerate(encoding.rhs)]
    *ps, ys = (
        [DimId(major, order.index(dim.minor)) if dim.major == major else dim for dim in dims]
        for dims in (*encoding.ps, encoding.ys)
    )
    return assemble(rhs, ps, ys)
