"""The jobs that a worker takes and the reports that it gives, one JSON object per line."""

from enum import StrEnum
from typing import Any, Literal, Self

from msgspec import Struct

from cktile_engine.layout import Layout, Settings
from cktile_engine.tile.encoding import Encoding


class BackendName(StrEnum):
    AUTO = "auto"
    HIP = "hip"
    CUDA = "cuda"
    HOST = "host"


class Op(StrEnum):
    LOAD = "load"
    STORE = "store"


class LayoutSpec(Struct, frozen=True):
    """A layout as numbers. The user's names stay behind, so none can reach a kernel."""

    encoding: dict[str, Any]
    settings: Settings

    @classmethod
    def of(cls, layout: Layout) -> Self:
        return cls(layout.encoding.to_dict(), layout.settings)

    def build(self) -> Layout:
        return Layout(Encoding(**self.encoding), self.settings)


class VerifyJob(Struct, frozen=True, tag=True):
    layout: LayoutSpec
    backend: BackendName = BackendName.AUTO
    ops: tuple[Op, ...] = tuple(Op)


class BenchJob(Struct, frozen=True, tag=True):
    layouts: tuple[LayoutSpec, ...]
    backend: BackendName = BackendName.AUTO


class CompileJob(Struct, frozen=True, tag=True):
    layout: LayoutSpec


class ProbeJob(Struct, frozen=True, tag=True):
    backend: BackendName


class Mismatch(Struct, frozen=True):
    op: Op
    element: tuple[int, ...] | None  # None for a write outside the tile
    message: str


class VerifyReport(Struct, frozen=True, tag=True):
    backend: BackendName
    device: str
    ops: tuple[Op, ...]
    passed: bool
    checked: int  # registers, summed over the operations
    mismatches: int
    examples: tuple[Mismatch, ...]
    elements: tuple[int, ...]  # the row-major places in the tile that have a mismatch
    notes: tuple[str, ...]


class Bandwidth(Struct, frozen=True):
    """Bytes read plus bytes written, counting each element once however many threads hold it."""

    gb_per_s: float  # the median
    spread: float  # the interquartile range, over the median
    fraction_of_copy: float
    bytes_read: int
    notes: tuple[str, ...] = ()


class BenchReport(Struct, frozen=True, tag=True):
    backend: BackendName
    device: str
    copy_gb_per_s: float
    copy_spread: float
    last_level_cache_bytes: int
    repeats: int
    results: tuple[Bandwidth, ...]


class CompileReport(Struct, frozen=True, tag=True):
    target: str
    compiler: str
    language: str  # of the instructions
    vgprs: int
    scratch_bytes: int
    instructions: dict[str, int]
    notes: tuple[str, ...]


class Device(Struct, frozen=True, tag=True):
    backend: BackendName
    name: str
    arch: str
    last_level_cache_bytes: int = 0


class Failure(Struct, frozen=True, tag=True):
    kind: Literal["input", "missing", "failed"]
    message: str


Job = VerifyJob | BenchJob | CompileJob | ProbeJob
Reply = VerifyReport | BenchReport | CompileReport | Device | Failure
