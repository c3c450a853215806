"""The reports of verify, bench and compile. Each includes the inputs that produced it."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from cktile_engine.findings import InputError
from cktile_engine.hardware.occupancy import Occupancy
from cktile_engine.path.arrival import Verdict, WrongRegister
from cktile_engine.wording import listing
from cktile_gpu.specs import LayoutSpec

NOTHING = -1  # in place of an element: masked, or never read or written
ELSEWHERE = -2  # memory that is no element of the tile
Positive = Annotated[float, Meta(gt=0)]


class BackendName(StrEnum):
    AUTO = "auto"
    HIP = "hip"
    CUDA = "cuda"
    HOST = "host"


class Op(StrEnum):
    LOAD = "load"
    STORE = "store"
    UPDATE = "update"
    LDS = "lds"
    ASYNC = "async"


def op_names(ops: Iterable[Op]) -> str:
    """The operations as nouns for a sentence, such as "load and async load"."""
    nouns = {Op.LDS: "LDS round trip", Op.ASYNC: "async load"}
    return listing([nouns.get(op, op) for op in ops])


class Measure(StrEnum):
    """What `bench` can time besides the copy, which is always timed."""

    READ = "read"
    WRITE = "write"
    LDS = "lds"


class Kernel(StrEnum):
    """The generated kernels: five for `bench`, one for each `Op`, and one for a data path."""

    COPY = "copy"
    READ = "read"
    WRITE = "write"
    LDS_WRITE = "lds-write"
    LDS_READ = "lds-read"
    LOAD = "load"
    STORE = "store"
    UPDATE = "update"
    LDS = "lds"
    ASYNC = "async"
    PATH = "path"


class Mismatch(Struct, frozen=True):
    op: Op
    element: tuple[int, ...] | None  # None for an access outside the tile
    message: str


class Observed(Struct, frozen=True):
    """The slots that went wrong in one operation. All the others did as predicted.

    A slot is `thread * thread_buffer_size + register`. Elements are row-major places in the
    layout's tile, `NOTHING` or `ELSEWHERE`. `found` is what the slot loaded, or where it stored or
    added; for a write to LDS, it is what lay in the slot's place there. It equals `expected` if
    only the access order or the number of additions is wrong.
    """

    op: Op
    slots: tuple[int, ...]
    expected: tuple[int, ...]
    found: tuple[int, ...]
    moves: int = 0  # how many the window had made
    by_reader: bool = False  # the slots are the reader's, and recur for each of its positions


class LinkReport(Struct, frozen=True, kw_only=True):
    """What the kernel found at one stage of a data path, when given correct inputs.

    For a load, the input is its tensor. For a multiply, the registers are its accumulator's.
    """

    stage: str
    verdict: Verdict | None = None  # None for a stage without an input that fits
    wrong: int = 0  # registers
    first: WrongRegister | None = None
    checked: int = 0
    as_predicted: bool = True
    unwritten: int = 0  # registers read from LDS that was never written
    overwritten: int = 0  # registers read from LDS that another buffer had overwritten
    written_twice: int = 0  # LDS addresses that were written with different elements
    overlap_bytes: int = 0  # shared with an earlier buffer that is still in use
    misstored: int = 0  # places of the tensor that a store missed, or should have left alone
    wrong_products: int = 0  # accumulator registers, when the operands come along the whole path
    elements: tuple[int, ...] = ()  # the row-major places in the stage's tile that are concerned
    faults: tuple[str, ...] = ()  # all of the above, in words
    instruction: str | None = None  # the hardware instruction that ran; None if emulated

    @property
    def mismatches(self) -> int:
        in_memory = self.written_twice + self.overlap_bytes + self.misstored
        return max(self.wrong, self.wrong_products) + in_memory


class VerifyReport(Struct, frozen=True, tag=True, kw_only=True):
    name: str = ""
    backend: BackendName
    device: str
    arch: str
    ops: Annotated[tuple[Op, ...], Meta(min_length=1)]
    passed: bool
    as_predicted: bool  # the kernel matched the engine, even if the layout itself is faulty
    checked: int  # registers, summed over the operations and the window's positions
    mismatches: int
    examples: tuple[Mismatch, ...]
    elements: tuple[int, ...]  # the row-major places in the tile that have a mismatch
    observed: tuple[Observed, ...]
    notes: tuple[str, ...]
    touches_memory: bool = True  # False if the window was fully masked at every position
    links: tuple[LinkReport, ...] = ()  # one for each stage, if the case has a path
    layout: LayoutSpec

    @property
    def is_complete(self) -> bool:
        """Whether every stage was checked."""
        return self.touches_memory and all(link.verdict for link in self.links)


class Rate(Struct, frozen=True):
    """Bytes moved one way, counting each element once however many threads hold it."""

    gb_per_s: Positive  # the median
    spread: float  # the interquartile range, over the median
    fraction_of_copy: float  # of the device copy's bytes read plus written, so it may pass 1
    repeats: int


class LdsTiming(Struct, frozen=True):
    """The cycles for which an instruction keeps the banks busy, with the card's own waves."""

    bytes_per_lane: int
    cycles: float  # of the slowest instruction
    mean_cycles: float
    free_cycles: float  # of an instruction of this width whose lanes lie side by side
    ways: float  # `cycles / free_cycles`: the slowest instruction's ways, averaged over its phases
    instructions: int  # that were timed
    predicted_ways: int | None  # the engine's worst phase for this card, if it knows the card
    predicted_mean_cycles: float | None


class Bandwidth(Struct, frozen=True, kw_only=True):
    """One layout's figures. Those of a `Rate` are the copy's, in bytes read plus bytes written."""

    name: str = ""
    gb_per_s: Positive
    spread: float
    fraction_of_copy: float
    repeats: int
    bytes_read: int
    tiles_per_block: int
    read: Rate | None = None
    write: Rate | None = None
    lds_write: LdsTiming | None = None
    lds_read: LdsTiming | None = None
    notes: tuple[str, ...] = ()
    layout: LayoutSpec


class BenchReport(Struct, frozen=True, tag=True, kw_only=True):
    backend: BackendName
    device: str
    arch: str
    copy_gb_per_s: Positive  # the baseline: the faster of the next two
    driver_copy_gb_per_s: float | None = None
    plain_copy_gb_per_s: float | None = None  # of a kernel of ours that has no layout
    notes: tuple[str, ...] = ()
    copy_spread: float
    last_level_cache_bytes: int
    repeats: int  # of the device copy; a slow layout gets fewer
    results: Annotated[tuple[Bandwidth, ...], Meta(min_length=1)]


class MeasuredRule(Struct, frozen=True, kw_only=True):
    direction: Literal["read", "write"]
    bytes_per_lane: int
    banks: int = 0
    phases: tuple[tuple[int, ...], ...] = ()  # the lanes that are served together
    merges_pairs: bool = False  # two phases become one if lanes ask for addresses in pairs
    shares_words: bool = False  # lanes that ask for the same word do not conflict
    agreement: float = 0  # the fraction of random instructions whose cycles it predicts
    is_sound: bool = False  # whether the agreement is high enough to use the rule
    problem: str | None = None  # why it could not be timed at all


class Calibration(Struct, frozen=True, tag=True, kw_only=True):
    backend: BackendName
    device: str
    arch: str
    compiler: str
    rules: tuple[MeasuredRule, ...]
    differences: tuple[str, ...]  # from the built-in rules, in words


class CompileReport(Struct, frozen=True, tag=True, kw_only=True):
    name: str = ""
    target: str
    compiler: str
    kernel: Kernel
    language: str  # of the instructions
    threads: int
    vgprs: int  # AGPRs included
    sgprs: int | None  # None on NVIDIA
    scratch_bytes: int
    lds_bytes: int
    occupancy: Occupancy | None  # None for a target whose register file is not on record
    instructions: dict[str, int]
    source: str
    listing: str
    known_targets: tuple[str, ...]  # all that this compiler builds for
    notes: tuple[str, ...]
    layout: LayoutSpec


def read_report(data: bytes) -> VerifyReport | BenchReport:
    """Reads the output of `verify --json` or `bench --json`, checking its layouts and indices."""
    try:
        report: VerifyReport | BenchReport = msgspec.json.decode(
            data.removeprefix(b"\xef\xbb\xbf"), type=VerifyReport | BenchReport
        )
        if isinstance(report, VerifyReport):
            _require_fitting(report)
        else:
            for result in report.results:
                result.layout.build_case()
    except (msgspec.DecodeError, InputError, RecursionError, UnicodeError) as failure:
        raise InputError(
            f"this is not a report from verify --json or bench --json: {failure}"
        ) from None
    return report


def _require_fitting(report: VerifyReport) -> None:
    case = report.layout.build_case()
    tile = case.layout.distribution.first_slots.size
    fits = all(0 <= element < tile for element in report.elements)
    for seen in report.observed:
        encoding = (case.reader if seen.by_reader and case.reader else case.layout).encoding
        slots = encoding.num_threads * encoding.thread_buffer_size
        fits &= len(seen.slots) == len(seen.expected) == len(seen.found)
        fits &= all(0 <= slot < slots for slot in seen.slots)
        fits &= all(ELSEWHERE <= element < tile for element in (*seen.expected, *seen.found))
    for link in report.links:
        size = case.stages[link.stage].held.first_slots.size
        fits &= all(0 <= element < size for element in link.elements)
    if not fits:
        raise InputError("its mismatches lie outside its layout")
