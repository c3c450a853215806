"""The jobs that a worker takes and the reports that it gives, one JSON object per line."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, Literal, Self

from msgspec import Struct

from cktile_engine.codegen.encoding import spell_functions
from cktile_engine.document import Document
from cktile_engine.hardware.targets import MAX_BLOCK_THREADS
from cktile_engine.layout import Layout
from cktile_gpu.reports import (
    BackendName,
    BenchReport,
    Calibration,
    CompileReport,
    Kernel,
    Measure,
    Op,
    VerifyReport,
)
from cktile_gpu.specs import LayoutSpec


class Toolchain(Struct, frozen=True):
    """Paths on the worker's machine, from flags or settings and never from a document.

    What is `None` comes from the environment, as docs/real-ck.md lists.
    """

    ck_include: str | None = None
    compiler: str | None = None
    hip_include: str | None = None
    includes: tuple[str, ...] = ()  # further folders, for a source's own headers


class Snippet(Struct, frozen=True):
    """A layout and its exported C++, which is the text that is compiled against CK."""

    layout: LayoutSpec
    distribution: str
    window: str

    @classmethod
    def of(cls, layout: Layout) -> Self:
        return cls(LayoutSpec.of(layout), *spell_functions(layout))


class VerifyJob(Struct, frozen=True, tag=True):
    layout: LayoutSpec
    backend: BackendName = BackendName.AUTO
    ops: tuple[Op, ...] = ()  # empty for the default operations
    name: str = ""


class BenchJob(Struct, frozen=True, tag=True):
    layouts: tuple[LayoutSpec, ...]
    backend: BackendName = BackendName.AUTO
    measures: tuple[Measure, ...] = tuple(Measure)
    names: tuple[str, ...] = ()


class CompileJob(Struct, frozen=True, tag=True):
    layout: LayoutSpec
    kernel: Kernel = Kernel.COPY
    arch: str = ""  # empty for the layout's target
    name: str = ""
    compiler: str | None = None  # a clang, in place of hiprtc


class CalibrateJob(Struct, frozen=True, tag=True):
    backend: BackendName


class ProbeJob(Struct, frozen=True, tag=True):
    backend: BackendName


class JudgeJob(Struct, frozen=True, tag=True):
    snippets: tuple[Snippet, ...]
    toolchain: Toolchain


class EvaluateJob(Struct, frozen=True, tag=True):
    source: str
    expressions: tuple[str, ...]
    toolchain: Toolchain
    target: str


class CaptureJob(Struct, frozen=True, tag=True):
    source: str  # its path
    toolchain: Toolchain
    target: str | None = None  # by default from compile_commands.json, or the default target
    defines: tuple[str, ...] = ()
    compile_commands: str | None = None
    files: dict[str, str] = {}  # by path: the source and its own headers, for another machine


class CaptureNews(Struct, frozen=True, tag=True):
    """Sent before a capture's reply: first the command, and then the paths without instructions."""

    command: str = ""
    documents: tuple[Document, ...] = ()


class Captures(Struct, frozen=True, tag=True):
    documents: tuple[Document, ...]


class CkOrder(StrEnum):
    SNAKE = "snake"
    ROW_MAJOR = "row-major"
    EITHER = "indistinguishable"  # snake and row-major are the same for this layout
    NEITHER = "neither"


class CkWindow(Struct, frozen=True):
    vector_dim_y: int
    scalar_per_vector: int
    num_access: int
    order: CkOrder


class CkKernel(Struct, frozen=True):
    """`store_tile(to, load_tile(from))`, as the compiler built it."""

    vgprs: int
    sgprs: int
    scratch_bytes: int
    instructions: dict[str, int]
    listing: str


class JudgeReport(Struct, frozen=True, kw_only=True):
    backend: Literal["ck"] = "ck"
    device: str  # states that no GPU was used
    target: str
    compiler: str
    ck_include: str
    passed: bool
    checked: int  # registers
    accesses_checked: int = 0  # whose offset and mask were compared, over all threads
    mismatches: int  # wrong registers and accesses, plus one each for the vector and the order
    examples: tuple[str, ...]
    elements: tuple[int, ...]  # the row-major places in the tile that have a mismatch
    error: str | None  # the compiler's first error, if CK rejects the layout
    window: CkWindow | None  # None if CK refuses it
    kernel: CkKernel | None  # None if CK rejects the layout
    notes: tuple[str, ...]


class JudgeReports(Struct, frozen=True, tag=True):
    reports: tuple[JudgeReport, ...]


class Evaluation(Struct, frozen=True):
    """Exactly one of `encoding`, `number` and `error` is set."""

    expression: str
    target: str
    compiler: str
    text: str | None = None  # the value as C++
    encoding: dict[str, Any] | None = None  # the six fields
    number: int | bool | None = None
    error: str | None = None


class Evaluations(Struct, frozen=True, tag=True):
    results: tuple[Evaluation, ...]


class Device(Struct, frozen=True, tag=True):
    backend: BackendName
    name: str
    arch: str
    last_level_cache_bytes: int = 0
    wave_size: int = 1
    max_threads: int = MAX_BLOCK_THREADS  # of a block
    max_lds_bytes: int = 0  # of a block
    compiler: str = ""


class Progress(Struct, frozen=True, tag=True):
    """Sent any number of times before a job's reply."""

    fraction: float  # of the whole job, from 0 to 1
    words: str  # what is starting now, such as "Compiling"


OnProgress = Callable[[float, str], None]


class Failure(Struct, frozen=True, tag=True):
    kind: Literal["input", "missing", "failed", "no input"]
    message: str


Job = (
    VerifyJob
    | BenchJob
    | CompileJob
    | ProbeJob
    | JudgeJob
    | EvaluateJob
    | CaptureJob
    | CalibrateJob
)
Reply = (
    VerifyReport
    | BenchReport
    | CompileReport
    | JudgeReports
    | Evaluations
    | Captures
    | Calibration
    | Device
    | Failure
)
