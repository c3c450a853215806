"""The types that CK can add atomically.

The checks add only small integers, which these types hold exactly, so nothing is rounded.
"""

from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

_WORD_BYTES = 4
_INTEGER_BITS = 30


class AtomicAdd(NamedTuple):
    numpy_name: str  # by name, so that the window starts without loading ml_dtypes
    cpp: str | None = None  # the C++ type, if every GPU has an `atomicAdd` for it

    @property
    def dtype(self) -> np.dtype[Any]:
        scalar: type[np.generic] = resolve_name(self.numpy_name)
        return np.dtype(scalar)

    @property
    def per_add(self) -> int:
        """How many values one atomic add covers.

        8- and 16-bit floats are added a word at a time.
        """
        return max(_WORD_BYTES // self.dtype.itemsize, 1)

    @property
    def finfo(self) -> Any:
        return resolve_name("ml_dtypes:finfo")(self.dtype)

    @property
    def exact_bits(self) -> int:
        """How many bits of an index can be added to a small number without rounding."""
        return _INTEGER_BITS if self.dtype.kind == "i" else min(self.finfo.nmant, _INTEGER_BITS)


ATOMIC_ADDS = {
    "fp64": AtomicAdd("numpy:float64", "double"),
    "fp32": AtomicAdd("numpy:float32", "float"),
    "int32": AtomicAdd("numpy:int32", "int"),
    "fp16": AtomicAdd("numpy:float16"),
    "bf16": AtomicAdd("ml_dtypes:bfloat16"),
    "fp8": AtomicAdd("ml_dtypes:float8_e4m3fn"),
    "bf8": AtomicAdd("ml_dtypes:float8_e5m2"),
}
