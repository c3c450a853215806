"""The types that CK can add atomically, and small whole numbers as their bits.

Only numbers that every step holds exactly are added, so nothing here rounds.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Native(NamedTuple):
    """A type that has an `atomicAdd` on every card."""

    cpp: str
    numpy: type[np.number[Any]]
    exact_bits: int  # a digit of this many bits, added to a small number, is still exact
    per_add: int = 1

    def encode(self, numbers: NDArray[Any]) -> NDArray[Any]:
        return numbers.astype(self.numpy)

    def decode(self, tensor: NDArray[Any]) -> NDArray[Any]:
        return tensor


class Packed(NamedTuple):
    """A short float, of which a word is added at a time. It is a float's upper bits, rescaled.

    >>> hex(SUMS["fp16"].encode(np.array([3]))[0]), hex(SUMS["fp8"].encode(np.array([3]))[0])
    ('0x4200', '0x44')
    """

    per_add: int
    exact_bits: int  # of its mantissa
    bias: int  # of its exponent

    @property
    def shift(self) -> int:
        return 23 - self.exact_bits

    @property
    def scale(self) -> int:
        """As a power of two."""
        return 127 - self.bias

    def encode(self, numbers: NDArray[Any]) -> NDArray[Any]:
        floats = np.ldexp(numbers.astype(np.float32), -self.scale)
        return (floats.view(np.uint32) >> self.shift).astype(f"u{4 // self.per_add}")

    def decode(self, tensor: NDArray[Any]) -> NDArray[Any]:
        floats: NDArray[np.float32] = (tensor.astype(np.uint32) << self.shift).view(np.float32)
        return np.ldexp(floats, self.scale)


SUMS: dict[str, Native | Packed] = {
    "fp64": Native("double", np.float64, 30),
    "fp32": Native("float", np.float32, 23),
    "int32": Native("int", np.int32, 30),
    "fp16": Packed(per_add=2, exact_bits=10, bias=15),
    "bf16": Packed(per_add=2, exact_bits=7, bias=127),
    "fp8": Packed(per_add=4, exact_bits=3, bias=7),
    "bf8": Packed(per_add=4, exact_bits=2, bias=15),
}
