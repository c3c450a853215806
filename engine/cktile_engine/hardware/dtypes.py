"""The element types a tile can hold, under our names and CK's."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from cktile_engine.findings import InputError

_Count = TypeVar("_Count", int, NDArray[np.int64])


@dataclass(frozen=True)
class DataType:
    """As CK counts: `size` bytes of storage hold `packed_size` elements.

    >>> fp4 = DataType("fp4", 1, ("pk_fp4_t",), packed_size=2)
    >>> fp4.bytes_of(32), fp4.elements_in(16)
    (16, 32)
    """

    name: str
    size: int
    ck_names: tuple[str, ...]
    packed_size: int = 1

    def bytes_of(self, elements: _Count) -> _Count:
        """The size of that many elements, or the byte in which the element at that offset lies."""
        return (elements if self.packed_size == 1 else elements // self.packed_size) * self.size

    def elements_in(self, n_bytes: _Count) -> _Count:
        return n_bytes // self.size * self.packed_size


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
    )
}
DTYPES_BY_SPELLING = {
    spelling: dtype for dtype in DTYPES.values() for spelling in (dtype.name, *dtype.ck_names)
}


def get_dtype(spelling: str) -> DataType:
    """
    >>> get_dtype("ck_tile::half_t").name
    'fp16'
    """
    found = DTYPES_BY_SPELLING.get(spelling.rpartition("::")[2].strip())
    if found is None:
        raise InputError(f"unknown data type {spelling!r}; choose from {', '.join(DTYPES)}")
    return found
