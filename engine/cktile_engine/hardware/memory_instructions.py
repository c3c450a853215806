"""The names of the loads and stores, and the vectors for which CK has one."""

import re
from collections import Counter
from collections.abc import Mapping
from enum import Enum, StrEnum
from typing import NamedTuple

from cktile_engine.hardware.dtypes import DataType
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES, Isa


class Space(StrEnum):
    GLOBAL = "global"
    LDS = "lds"


class Operation(StrEnum):
    LOAD = "load"
    STORE = "store"
    ASYNC_LOAD = "async_load"  # from global memory straight into LDS; its buffer is the LDS one
    LOAD_TRANSPOSE = "load_transpose"

    @property
    def reads(self) -> bool:
        """Whether the operation reads its buffer rather than writing it."""
        return self in (Operation.LOAD, Operation.LOAD_TRANSPOSE)


class LdsPairing(Enum):
    """One LDS instruction can make two accesses of 4 or 8 bytes, at constant offsets."""

    NEAR = "2", "_2addr"  # the offsets count accesses
    FAR = "2st64", "_2addr_stride64"  # they count steps of 64 accesses


MAX_PAIR_OFFSET = 255
FAR_PAIR_STEP = 64
TRIPLE_BYTES = 12  # the one width of an LDS instruction that is no power of two


class Support(Enum):
    """What CK of November 2025 does with a vector."""

    MOVES = "moves"
    REFUSES = "refuses"  # a static_assert fails
    DROPS = "drops"  # it passes the static_assert, but no branch handles it


# By type, in elements: the longest vector whose global load compiles, the longest whose store
# does, and the longest for which `amd_buffer_store_impl` has a branch.
_LONGEST = {
    "fp64": (8, 2, 2),
    "fp32": (16, 16, 8),
    "int32": (16, 4, 4),
    "fp16": (32, 16, 8),
    "bf16": (32, 16, 8),
    "int16": (0, 0, 0),
    "e8m0": (16, 0, 0),
    "pk_fp4": (32, 0, 0),
    "pk_int4": (64, 0, 0),
}
_LONGEST_OF_OTHERS = 16, 16, 16
_LONGEST_INT8_LDS_STORE = 16
# `amd_buffer_store_impl` splits these itself.
WIDEST_GLOBAL_STORE_BYTES = {"bf16": 8}


def ck_support(space: Space, operation: Operation, dtype: DataType, length: int) -> Support:
    """
    >>> from cktile_engine.hardware.dtypes import DTYPES
    >>> [ck_support(Space.GLOBAL, Operation.STORE, DTYPES["fp16"], n).value for n in (8, 16, 32)]
    ['moves', 'drops', 'refuses']
    """
    is_odd, is_load = length.bit_count() > 1, operation is Operation.LOAD
    if space is Space.LDS:
        is_long = is_odd or length > _LONGEST_INT8_LDS_STORE * dtype.packed_size
        is_refused = is_odd if is_load else dtype.name in ("int8", "pk_int4") and is_long
        is_refused |= dtype.name == "e8m0"  # an LDS view of it does not compile
        return Support.REFUSES if is_refused else Support.MOVES
    load, store, handled = _LONGEST.get(dtype.name, _LONGEST_OF_OTHERS)
    if is_odd or length > (load if is_load else store):
        return Support.REFUSES
    return Support.MOVES if is_load or length <= handled else Support.DROPS


def direct_lane_bytes(vector_bytes: int) -> int:
    """How far apart a direct-to-LDS load puts its lanes. After 12 bytes it skips 4."""
    return WIDEST_ACCESS_BYTES if vector_bytes == TRIPLE_BYTES else vector_bytes


def mnemonic(
    isa: Isa, space: Space, operation: Operation, n_bytes: int, pairing: LdsPairing | None = None
) -> str:
    """
    >>> [mnemonic(isa, Space.GLOBAL, Operation.LOAD, 16) for isa in Isa]
    ['buffer_load_dwordx4', 'buffer_load_b128', 'LDG.E.128']
    >>> mnemonic(Isa.CDNA, Space.LDS, Operation.LOAD, 8, LdsPairing.FAR)
    'ds_read2st64_b64'
    """
    if operation is Operation.ASYNC_LOAD:
        return f"{mnemonic(isa, Space.GLOBAL, Operation.LOAD, n_bytes)} lds"
    is_load, bits = operation is Operation.LOAD, 8 * n_bytes
    if isa is Isa.NVIDIA:
        stem = ("LD" if is_load else "ST") + ("S" if space is Space.LDS else "G.E")
        return stem + {1: ".U8", 2: ".U16", 4: ""}.get(n_bytes, f".{bits}")
    size = f"u{bits}" if is_load and n_bytes < 4 else f"b{bits}"
    if space is Space.LDS:
        verb = operation if isa is Isa.RDNA else "read" if is_load else "write"
        return f"ds_{verb}{pairing.value[isa is Isa.RDNA] if pairing else ''}_{size}"
    if isa is Isa.CDNA:
        size = {1: "byte", 2: "short", 4: "dword"}.get(n_bytes, f"dwordx{n_bytes // 4}")
        size = f"u{size}" if is_load and n_bytes < 4 else size
    return f"buffer_{operation}_{size}"


class Moved(NamedTuple):
    """What one lane of an AMD instruction moves."""

    space: Space | None  # None for a flat instruction, which can reach both
    operation: Operation
    bytes_per_access: int
    accesses: int = 1


_MNEMONIC = re.compile(
    r"(?P<unit>buffer|global|flat|ds)_(?P<verb>load|store|read|write|atomic|pk_add|add|max|min)"
    r"(?P<pair>2|_2addr)?(?P<size>\w*?)(?:_d16(?:_hi)?)?(?P<direct> lds)?"
)
_SIZES = {"byte": 1, "short": 2, "dword": 4, "pk_add": 4}


def moved_by(name: str) -> Moved | None:
    """What a memory instruction moves, or None for other instructions. Atomics count as stores.

    >>> [moved_by(name)[2:] for name in ("buffer_load_dwordx4", "ds_write2st64_b32", "ds_read_u16")]
    [(16, 1), (4, 2), (2, 1)]
    """
    if not (found := _MNEMONIC.fullmatch(name)):
        return None
    text = (
        "pk_add" if "pk_add" in name else re.sub(r"^(st|_stride)64|_tr\d*_b\d+", "", found["size"])
    )
    bits, times = re.search(r"_[biuf](\d+)", text), re.search(r"x(\d)$", text)
    unit = next((size for word, size in _SIZES.items() if word in text), 4)
    n_bytes = int(bits[1]) // 8 if bits else unit * int(times[1] if times else 1)
    operation = Operation.LOAD if found["verb"] in ("load", "read") else Operation.STORE
    if found["direct"] or "_lds_" in name:
        operation = Operation.ASYNC_LOAD
    elif "_tr" in name:
        operation = Operation.LOAD_TRANSPOSE
    space = {"ds": Space.LDS, "flat": None}.get(found["unit"], Space.GLOBAL)
    return Moved(space, operation, n_bytes, 2 if found["pair"] else 1)


def main_instruction(counts: Mapping[str, int]) -> str | None:
    """The most frequent instruction of the width that moves the most bytes."""
    moves = {name: moved for name in counts if (moved := moved_by(name))}
    by_width = Counter[int]()
    for name, moved in moves.items():
        by_width[moved.bytes_per_access] += counts[name] * moved.bytes_per_access * moved.accesses
    return max(moves, key=lambda n: (by_width[moves[n].bytes_per_access], counts[n]), default=None)
