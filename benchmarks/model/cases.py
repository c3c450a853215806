"""Seeded layouts for `sm_90`. The tuning set and the held-out sets share no tile shape."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod
from random import Random
from typing import NamedTuple

from cktile_engine import Layout, Settings
from cktile_engine.access.lds_schemes import LdsBuffer, Scheme
from cktile_engine.analysis.coalescing import coalescing
from cktile_engine.hardware.dtypes import get_dtype
from cktile_engine.search.candidates import Candidate, Digit, candidates
from cktile_engine.search.requests import Request
from cktile_engine.search.swizzle import paddings, xor_swizzles

TARGET, LANES = "sm_90", 32
LDS_BYTES = 48 << 10
Tile = tuple[int, ...]
TUNING_TILES: list[Tile] = [
    *((64, 64), (128, 32), (32, 128), (16, 256), (128, 128), (64, 16), (16, 32), (8, 64)),
    *((48, 64), (64, 96), (256, 16), (4, 512), (2048,), (2, 32, 64), (128, 8), (32, 32)),
]
HELD_OUT_TILES: list[Tile] = [
    *((128, 64), (64, 32), (32, 64), (64, 128), (8, 512), (256, 32), (16, 64), (32, 16)),
    *((96, 32), (32, 160), (2, 1024), (4096,), (4, 16, 32), (512, 8), (16, 128), (24, 48)),
]
_DTYPES = ("fp8", "fp16", "fp16", "fp32", "fp32", "fp64")
_THREADS = (32, 64, 128, 128, 256, 256, 512, 1024)
_REGISTERS_PER_BLOCK, _REGISTERS_PER_LANE, _SPARE_REGISTERS = 65536, 255, 32


class Task(NamedTuple):
    """What `suggest` is asked."""

    tile: Tile
    dtype: str
    threads: int
    contiguous_dim: int | None = None
    ragged: int = 0  # elements by which the tensor's rows are longer than 4096

    @property
    def settings(self) -> Settings:
        lengths = (*self.tile[:-1], 4096 + self.ragged) if self.ragged else None
        return Settings(self.dtype, TARGET, contiguous_dim=self.contiguous_dim, lengths=lengths)

    def layouts(self, seed: int) -> list[Layout]:
        """All its candidates, shuffled."""
        sample = Request(self.tile, self.threads, self.settings).sample
        widest, along = sample.instruction_bytes // sample.dtype.size, sample.tensor.contiguous_dim
        every = list(candidates(self.tile, along, widest, LANES, self.threads // LANES))
        Random(seed).shuffle(every)
        return [Layout(plan.encoding(), self.settings) for plan in every]


TUNING_TASKS = [
    Task((64, 64), "fp16", 256),
    Task((128, 32), "fp16", 128),
    Task((32, 128), "fp32", 256),
    Task((16, 256), "fp32", 128),
    Task((128, 128), "fp16", 256),
    Task((64, 96), "fp16", 128),
    Task((256, 16), "fp32", 256),
    Task((4, 512), "fp64", 128),
    Task((128, 128), "fp8", 256, 0),
    Task((48, 64), "fp32", 64),
]
AWKWARD_TUNING_TASKS = [  # where no layout fills its lines
    Task((256, 16), "fp16", 64),
    Task((256, 16), "fp16", 256),
    Task((128, 8), "fp32", 64),
    Task((128, 8), "fp16", 32),
    Task((64, 16), "fp16", 32),
    Task((128, 32), "fp16", 64),
    Task((128, 32), "fp8", 128),
    Task((64, 64), "fp16", 256, ragged=8),
    Task((64, 64), "fp16", 64, ragged=16),
    Task((64, 64), "fp32", 128, ragged=4),
    Task((128, 128), "fp16", 256, ragged=8),
    Task((128, 128), "fp16", 512, ragged=4),
    Task((128, 32), "fp16", 128, ragged=8),
    Task((16, 256), "fp32", 128, ragged=4),
]
HELD_OUT_TASKS = [
    Task((256, 128), "fp16", 256),
    Task((128, 64), "bf16", 256),
    Task((64, 32), "fp32", 128),
    Task((64, 128), "fp8", 128),
    Task((256, 32), "fp16", 256),
    Task((8, 512), "fp32", 256),
    Task((32, 160), "fp16", 128),
    Task((128, 64), "fp32", 512, 0),
    Task((4, 16, 32), "fp64", 128),
    Task((96, 32), "int32", 64),
    Task((512, 8), "fp32", 256),
    Task((64, 128), "fp16", 256, ragged=8),
]


def varied(tiles: Sequence[Tile], number: int, seed: int) -> list[Layout]:
    """Good and bad layouts of every type, on aligned, misaligned and transposed tensors."""
    random, found = Random(seed), dict[Layout, None]()
    while len(found) < number:
        layout = _draw(random, random.choice(tiles))
        if layout and _fits_registers(layout):
            found[layout] = None
    return list(found)


def near_the_top(task: Task, number: int, seed: int) -> list[Layout]:
    """Well-coalesced layouts, for the small effects that decide among them."""
    counted = ((each, coalescing(each)) for each in task.layouts(seed) if each.vector_bytes >= 4)
    return [layout for layout, c in counted if c.lines <= 2 * c.fewest_lines][:number]


def best_of_each_width(task: Task, number: int, seed: int) -> list[Layout]:
    by_width: dict[int, list[Layout]] = {}
    for layout in sorted(task.layouts(seed), key=lambda each: coalescing(each).lines):
        by_width.setdefault(layout.vector_bytes, []).append(layout)
    return [each for some in by_width.values() for each in some[:number] if _fits_registers(each)]


def buffered(number: int, seed: int) -> Iterator[tuple[Layout, Scheme | None]]:
    """Layouts in packed, padded and swizzled LDS. In some, lanes hold copies."""
    random = Random(seed)
    while number:
        layout = _draw(random, random.choice(HELD_OUT_TILES), lane_copies=(1, 1, 1, 2, 4))
        if layout is None:
            continue
        buffer = LdsBuffer(layout.encoding.x_lengths, layout.tensor.contiguous_dim, layout.dtype)
        kind = random.choice([None, paddings, xor_swizzles])
        vector = min(layout.vector_bytes, 16) // layout.dtype.size
        scheme = random.choice([*kind(buffer, vector, layout.target)] or [None]) if kind else None
        if replace(buffer, scheme=scheme).n_bytes <= LDS_BYTES:
            number -= 1
            yield layout, scheme


def in_buffer(layout: Layout, scheme: Scheme | None) -> Layout:
    tile, along = layout.encoding.x_lengths, layout.tensor.contiguous_dim
    return replace(layout, lds=LdsBuffer(tile, along, layout.dtype, scheme).descriptor)


def _draw(random: Random, tile: Tile, lane_copies: Sequence[int] = (1,)) -> Layout | None:
    dtype, threads = random.choice(_DTYPES), random.choice(_THREADS)
    along = random.choice([len(tile) - 1] * 4 + [max(len(tile) - 2, 0)])
    width = random.choice([1, 2, 4, 4, 8, 8, 16, 16, 16, 16, 32])
    vector, rest = divmod(width, get_dtype(dtype).size)
    copies = random.choice([1] * 9 + [2]), random.choice(lane_copies)
    waves, lanes = threads // LANES // copies[0], LANES // copies[1]
    if rest or not waves or tile[along] % vector or prod(tile) % (waves * lanes * vector):
        return None
    choices = [
        plan
        for plan in candidates(tile, along, vector, lanes, waves)
        if plan.rows[along + 1][-1][1] == vector
    ]
    # Left to chance, nearly every layout would be a bad one.
    along_memory = [plan for plan in choices if _leads_with_lanes(plan, along)]
    plan = random.choice(along_memory if along_memory and random.random() < 0.6 else choices)
    rs = tuple(each for each in zip((Digit.WAVE, Digit.LANE), copies, strict=True) if each[1] > 1)
    lane_majors = list(plan.lane_majors)
    if copies[1] > 1:
        lane_majors.insert(random.randint(0, len(lane_majors)), 0)
    plan = Candidate((rs, *plan.rows[1:]), plan.majors, tuple(lane_majors))
    return Layout(plan.encoding(), _tensor(random, tile, along, dtype, vector))


def _tensor(random: Random, tile: Tile, along: int, dtype: str, vector: int) -> Settings:
    lengths, origin = list(tile), [0] * len(tile)
    lengths[along] *= -(-4096 // tile[along])
    match random.choice(["wide"] * 6 + ["packed", "ragged", "ragged", "shifted"]):
        case "packed":
            lengths[along] = tile[along]
        case "ragged":
            lengths[along] += vector * random.choice([1, 2, 3, 4, 8])
        case "shifted":
            origin[along] = vector * random.choice([1, 2, 3])
            lengths[along] += 128
    return Settings(
        dtype,
        TARGET,
        contiguous_dim=along,
        lengths=tuple(lengths),
        origin=tuple(origin),
        vector_length=vector,
    )


def _leads_with_lanes(plan: Candidate, along: int) -> bool:
    return [part for part, _ in plan.rows[along + 1][-2:-1]] == [Digit.LANE]


def _fits_registers(layout: Layout) -> bool:
    """A spilling kernel measures the compiler."""
    pieces = layout.encoding.thread_buffer_size * layout.dtype.size // layout.instruction_bytes
    most = min(_REGISTERS_PER_BLOCK // layout.encoding.num_threads, _REGISTERS_PER_LANE)
    return pieces * -(-layout.instruction_bytes // 4) <= most - _SPARE_REGISTERS
