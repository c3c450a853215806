"""Plans how one block runs a data path: which stages take part, their order, and their LDS.

A document lists A's write and read before B's. A real kernel writes both and then reads both, and
only in that order do overlapping buffers corrupt each other. So the stages run in *rounds*, one for
each multiply and a last one for the rest. Within a round, all writes come before the reads.
"""

from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from math import prod
from typing import NamedTuple

from cktile_engine.access.transfer import fits_in
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import Stage, StageRole

_RACES = {"lds-written-twice", "buffers-overlap"}


class Action(StrEnum):
    """The functions of kernels/path.hip."""

    GLOBAL_LOAD = "global_load"
    GLOBAL_STORE = "global_store"
    LDS_WRITE = "lds_write"
    LDS_READ = "lds_read"
    DIRECT_TO_LDS = "direct_to_lds"
    TRANSPOSING_READ = "transposing_read"
    TAKE = "take"
    MULTIPLY = "multiply"


class Step(NamedTuple):
    action: Action
    stages: tuple[Stage, ...]  # its own, and then those whose registers it reads


def schedule(path: DataPath) -> Iterator[Step]:
    rounds, depths = _rounds(path), dict[str, int]()
    for stage in path:
        before = depths if stage.reuses else [each.name for each in path.sources(stage.name)]
        near = (name for name in before if rounds[name] == rounds[stage.name])
        depths[stage.name] = max(map(depths.__getitem__, near), default=0) + stage.role.reads_lds
    for stage in sorted(path, key=lambda s: (rounds[s.name], depths[s.name], not s.role.reads_lds)):
        role = stage.role
        if role.num_inputs == 0:
            yield Step(Action.GLOBAL_LOAD, (stage,))
        elif path.arrival(stage.name) and role.reads_lds:
            yield Step(Action[role.name], (stage,))
        elif path.arrival(stage.name):
            action = Action.MULTIPLY if role is StageRole.MULTIPLY else Action.TAKE
            yield Step(action, (stage, *path.sources(stage.name)))
        if not role.fills_registers:
            yield Step(Action[role.name], (stage,))


def buffers_beside(path: DataPath, writer: Stage) -> list[Stage]:
    """The other stages whose buffers are in use together with this one's."""
    rounds, before = _rounds(path), path.upstream(writer.name)
    return [
        other
        for other in path
        if other.role.writes_lds and rounds[other.name] == rounds[writer.name]
        if other.name not in before and writer.name not in path.upstream(other.name)
        if not max(writer, other, key=lambda each: list(rounds).index(each.name)).reuses
    ]


def trip_of(path: DataPath, name: str) -> DataPath:
    """The stage, its LDS write and read, and what feeds them, back to a load or a multiply.

    Any other buffer that may overwrite theirs is included, without its input.
    """
    fed, ends = set[str](), set[str]()
    waiting = [each for each in (path[name], *path.lds_trip(name)) if each]
    while waiting:
        stage = waiting.pop()
        if stage.role is StageRole.MULTIPLY and stage.name != name:
            ends.add(stage.name)
        elif stage.name not in fed:
            fed.add(stage.name)
            waiting += path.sources(stage.name)
    for writer in (path[each] for each in fed if path[each].role.writes_lds):
        ends.update(s.name for s in buffers_beside(path, writer) if _may_overlap(s, writer))
    kept = (stage for stage in path if stage.name in fed | ends)
    return DataPath((s if s.name in fed else replace(s, inputs=()) for s in kept), path)


def stage_that_moves(path: DataPath, name: str) -> Stage:
    """The stage whose layout the global-memory kernels use. For an LDS trip, its load or write."""
    own, write = path[name], path.lds_trip(name)[0]
    if write is None or own.role.in_global_memory:
        return own
    loads = (each for each in path.sources(write.name) if each.role is StageRole.GLOBAL_LOAD)
    return next((each for each in (*loads, write) if each.layout), own)


def count_threads(path: DataPath) -> int:
    return max(stage.held.encoding.num_threads for stage in path)


def count_registers(stage: Stage) -> int:
    """The stage's registers, summed over all its threads and windows."""
    encoding = stage.held.encoding
    windows = prod(stage.covered) // prod(encoding.x_lengths)
    return windows * encoding.num_threads * encoding.thread_buffer_size


def lds_bytes(path: DataPath) -> int:
    """The LDS to allocate, with room for a direct load whose lanes run past their descriptor."""
    writes = (stage.accesses for stage in path if stage.role.writes_lds)
    ends = (int((w.addresses * w.active).max()) + w.bytes_per_lane for w in writes if w)
    return -(-max([path.lds_bytes, *ends]) // 4) * 4  # the kernel sets bits by words


def is_raw(stage: Stage) -> bool:
    """Whether its descriptor is issues × waves × lanes, and not in the tile's shape."""
    if stage.role is not StageRole.DIRECT_TO_LDS or stage.descriptor is None:
        return False
    return not fits_in(stage.held.encoding.x_lengths, stage.descriptor.lengths)


def real_instruction(path: DataPath, stage: Stage) -> str | None:
    """The gfx950 instruction to run for the stage, or None if it must be emulated.

    It is emulated where its result would be undefined: if it is misaligned, masked or in a race.
    """
    if (made := path.instructions(stage.name)) is None or stage.held.encoding.num_lanes != 64:
        return None
    if gemm := stage.warp_gemm:
        is_f8f6f4 = made.mnemonic.endswith("f8f6f4") and not gemm.transposed
        return made.mnemonic.replace("mfma_f32", "mfma_scale_f32") if is_f8f6f4 else None
    if stage.role not in (StageRole.DIRECT_TO_LDS, StageRole.TRANSPOSING_READ):
        return None
    accesses, codes = stage.accesses, {each.code for each in path.findings(stage.name)}
    assert accesses
    if accesses.is_misaligned or not accesses.active.all() or codes & _RACES:
        return None
    return made.mnemonic.replace("buffer_load", "global_load_lds").removesuffix(" lds")


def reshapes(source: Stage, stage: Stage) -> bool:
    """Whether their elements correspond in row-major order, and not by their coordinates."""
    tile, area = source.held.encoding.x_lengths, stage.held_area
    return sorted(tile) != sorted(area) and (prod(tile) == prod(area) or len(tile) != len(area))


def _rounds(path: DataPath) -> dict[str, int]:
    multiplies = [path.upstream(s.name) for s in path if s.role is StageRole.MULTIPLY]
    rounds: dict[str, int] = {}
    for stage in path:
        # A buffer that feeds two multiplies is read for both before its memory is used again.
        leaders = path.sources(stage.name) if stage.role.reads_lds else []
        name = (leaders or [stage])[0].name
        fed = (number for number, names in enumerate(multiplies) if name in names)
        rounds[stage.name] = next(fed, len(multiplies))
    return rounds


def _may_overlap(one: Stage, other: Stage) -> bool:
    a, b = one.buffer, other.buffer
    return bool(a and b and a.base < b.base + b.n_bytes and b.base < a.base + a.n_bytes)
