"""CK's coordinate transforms: each maps upper (visible) indices to lower ones, nearer memory."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd
from typing import NamedTuple

import numpy as np

from cktile_engine.tile.digits import Ints, packed_strides

UNKNOWN = -1


class Guarantee(NamedTuple):
    """What is promised of a dim: runs of `length` indices lie `stride` elements apart."""

    length: int = UNKNOWN
    stride: int = UNKNOWN


class Transform(ABC):
    @property
    @abstractmethod
    def upper_lengths(self) -> tuple[int, ...]: ...

    @abstractmethod
    def lower_index(self, upper: Sequence[Ints]) -> list[Ints]: ...

    def upper_guarantees(self, lower: Sequence[Guarantee]) -> list[Guarantee]:
        """CK's `calculate_upper_dimension_safe_vector_length_strides`; most transforms erase."""
        return [Guarantee()] * len(self.upper_lengths)


@dataclass(frozen=True)
class PassThrough(Transform):
    length: int

    @property
    def upper_lengths(self) -> tuple[int, ...]:
        return (self.length,)

    def lower_index(self, upper: Sequence[Ints]) -> list[Ints]:
        return list(upper)

    def upper_guarantees(self, lower: Sequence[Guarantee]) -> list[Guarantee]:
        return list(lower)


@dataclass(frozen=True)
class Embed(Transform):
    lengths: tuple[int, ...]
    coefficients: tuple[int, ...]

    @property
    def upper_lengths(self) -> tuple[int, ...]:
        return self.lengths

    def lower_index(self, upper: Sequence[Ints]) -> list[Ints]:
        return [_dot(upper, self.coefficients)]


@dataclass(frozen=True)
class Unmerge(Transform):
    lengths: tuple[int, ...]
    static: bool = True  # whether the lengths are compile-time constants

    @property
    def upper_lengths(self) -> tuple[int, ...]:
        return self.lengths

    def lower_index(self, upper: Sequence[Ints]) -> list[Ints]:
        return [_dot(upper, packed_strides(self.lengths))]

    def upper_guarantees(self, lower: Sequence[Guarantee]) -> list[Guarantee]:
        length, stride = lower[0]
        if self.static and length != UNKNOWN:
            length = gcd(length, self.lengths[-1])
        return [*[Guarantee()] * (len(self.lengths) - 1), Guarantee(length, stride)]


def _dot(indices: Sequence[Ints], weights: Sequence[int]) -> Ints:
    terms = (index * weight for index, weight in zip(indices, weights, strict=True))
    return sum(terms, np.zeros((), np.int64))
