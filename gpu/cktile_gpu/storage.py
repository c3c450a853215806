"""How values lie in a card's memory. numpy has one number for each, and a kernel has whole packs.

>>> from cktile_engine.hardware.dtypes import DTYPES
>>> [stored(np.array([1, 2]), DTYPES[name]).tobytes().hex() for name in ("pk_fp4", "pk_int4")]
['21', '12']
"""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cktile_engine.hardware.dtypes import DataType

_SIX_BIT_UNIT = 16  # values in the 12 bytes that one instruction moves


def values_per_unit(dtype: DataType) -> int:
    """The values in one `Element` of the kernels, which is the smallest unit that they address."""
    return min(dtype.packed_size, _SIX_BIT_UNIT)


def number_type(dtype: DataType) -> np.dtype[Any]:
    """The unsigned integer that holds one value's bits."""
    return np.dtype(f"u{-(-dtype.bits // 8)}")


def stored(values: NDArray[Any], dtype: DataType) -> NDArray[Any]:
    values = values.astype(number_type(dtype))
    if (pack := dtype.packed_size) == 1:
        return values
    packs = np.pad(values, (0, -len(values) % pack)).reshape(-1, pack)
    bits = np.zeros((len(packs), 8 * dtype.size), np.uint8)
    for place, bit in product(range(pack), range(dtype.bits)):
        bits[:, dtype.bit_of(place) + bit] = packs[:, place] >> bit & 1
    return np.packbits(bits, bitorder="little")


def values_in(memory: NDArray[Any], dtype: DataType) -> NDArray[Any]:
    if dtype.packed_size == 1:
        return memory
    bits = np.unpackbits(memory, bitorder="little").reshape(-1, 8 * dtype.size)
    places = np.add.outer(dtype.bit_of(np.arange(dtype.packed_size)), np.arange(dtype.bits))
    return np.packbits(bits[:, places], axis=-1, bitorder="little").ravel()
