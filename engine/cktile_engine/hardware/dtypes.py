"""The element types a tile can hold, under our names and CK's."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES

_Count = TypeVar("_Count", int, NDArray[np.int64])


@dataclass(frozen=True)
class DataType:
    """An element type. As in CK, `size` bytes of storage hold a *pack* of `packed_size` elements.

    Lengths, offsets and vectors all count elements, and are turned into bytes last.

    >>> fp4, int4 = DTYPES["pk_fp4"], DTYPES["pk_int4"]
    >>> fp4.bytes_of(32), fp4.elements_in(16), fp4.bit_of(3), int4.bit_of(3)
    (16, 32, 12, 8)
    """

    name: str
    size: int
    ck_names: tuple[str, ...]
    packed_size: int = 1
    spare_bytes: int = 0  # at the end of a pack, which hold no element
    is_high_first: bool = False  # a pack's first element is in its high bits
    doubt: str | None = None  # what is unconfirmed about it

    @property
    def bits(self) -> int:
        """The number of bits in one element."""
        return 8 * (self.size - self.spare_bytes) // self.packed_size

    @property
    def widest_vector(self) -> int:
        """The longest useful vector: what one instruction can move, and at least one pack."""
        fitting = self.elements_in(WIDEST_ACCESS_BYTES)
        return max(1 << fitting.bit_length() - 1, self.packed_size)

    @cached_property
    def in_lds(self) -> "DataType":
        """The type as stored in LDS, where CK pads a 12-byte pack to 16 as a direct load does."""
        return replace(self, size=16, spare_bytes=4) if self.size == 12 else self

    def bytes_of(self, elements: _Count) -> _Count:
        """The size of that many elements, or the address of a vector at that offset."""
        n_bytes = elements * self.size
        return n_bytes if self.packed_size == 1 else n_bytes // self.packed_size

    def elements_in(self, n_bytes: _Count) -> _Count:
        return n_bytes * self.packed_size // self.size

    def bit_of(self, offset: _Count) -> _Count:
        """Where the element at that offset starts, counted from the lowest bit of byte 0."""
        pack, place = offset // self.packed_size, offset % self.packed_size
        place = self.packed_size - 1 - place if self.is_high_first else place
        return 8 * self.size * pack + self.bits * place

    def place_in_byte(self, bit: int) -> str:
        """Of a packed element that starts at that bit."""
        bit %= 8
        return f"{'high' if bit else 'low'} nibble" if self.bits == 4 else f"from bit {bit}"


def _six_bits(name: str, size: int, packed_size: int, spare_bytes: int = 0) -> DataType:
    doubt = f"how CK stores and moves {name}, which changed several times in 2026"
    return DataType(name, size, (f"{name}_t",), packed_size, spare_bytes, doubt=doubt)


DTYPES = {
    dtype.name: dtype
    for dtype in (
        DataType("fp64", 8, ("double", "fp64_t")),
        DataType("fp32", 4, ("float", "fp32_t")),
        DataType("fp16", 2, ("half_t", "fp16_t", "_Float16", "half")),
        DataType("bf16", 2, ("bf16_t", "bfloat16_t")),
        DataType("fp8", 1, ("fp8_t",)),
        DataType("bf8", 1, ("bf8_t",)),
        DataType("int32", 4, ("int32_t", "int", "index_t")),
        DataType("int8", 1, ("int8_t",)),
        DataType("tf32", 4, ("tf32_t",)),
        DataType("int16", 2, ("int16_t",)),
        DataType("uint8", 1, ("uint8_t",)),
        DataType("e8m0", 1, ("e8m0_t", "e8m0_bexp_t")),
        DataType("pk_fp4", 1, ("pk_fp4_t", "pk_float4_e2m1_t"), 2),
        DataType("pk_int4", 1, ("pk_int4_t",), 2, is_high_first=True),
        *(_six_bits(f"pk_{kind}6x16", 12, 16) for kind in ("fp", "bf")),
        *(_six_bits(f"pk_{kind}6x32", 24, 32) for kind in ("fp", "bf")),
        *(_six_bits(f"pk_{kind}6", 16, 16, spare_bytes=4) for kind in ("fp", "bf")),
    )
}
DTYPES_BY_SPELLING = {
    spelling: dtype for dtype in DTYPES.values() for spelling in (dtype.name, *dtype.ck_names)
} | {"fp4": DTYPES["pk_fp4"], "int4": DTYPES["pk_int4"]}
SCALE_DTYPES = ("e8m0", "uint8")  # CK's kernels hold a scale's byte as either


def get_dtype(spelling: str) -> DataType:
    """
    >>> get_dtype("ck_tile::half_t").name
    'fp16'
    """
    found = DTYPES_BY_SPELLING.get(spelling.rpartition("::")[2].strip())
    if found is None:
        raise InputError(f"unknown data type {spelling!r}; choose from {', '.join(DTYPES)}")
    return found
