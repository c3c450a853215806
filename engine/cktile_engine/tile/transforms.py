"""CK's coordinate transforms: each maps upper (visible) indices to lower ones, nearer memory."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd, prod
from typing import ClassVar, NamedTuple

import numpy as np

from cktile_engine.tile.digits import Ints, Mask, packed_strides

UNKNOWN = -1


class Guarantee(NamedTuple):
    """What is promised of a dim: runs of `length` indices lie `stride` elements apart."""

    length: int = UNKNOWN
    stride: int = UNKNOWN


class Transform(ABC):
    is_affine: ClassVar[bool] = True
    keeps_guarantees: ClassVar[bool] = False

    @property
    @abstractmethod
    def upper_lengths(self) -> tuple[int, ...]: ...

    @property
    def num_lower(self) -> int:
        return 1

    def fits(self, lower_lengths: Sequence[int]) -> bool:
        """Whether it stays within the dims below it. CK never checks."""
        return True

    @abstractmethod
    def lower_index(self, upper: Sequence[Ints]) -> list[Ints]: ...

    def is_valid(self, upper: Sequence[Ints]) -> Mask:
        """Only padding checks anything."""
        return np.ones((), bool)

    def upper_guarantees(self, lower: Sequence[Guarantee]) -> list[Guarantee]:
        """CK's `calculate_upper_dimension_safe_vector_length_strides`."""
        return list(lower) if self.keeps_guarantees else [Guarantee()] * len(self.upper_lengths)

    def upper_extents(self, lower: Sequence[range]) -> list[range]:
        """Per upper dim, the indices that are not padding."""
        return [range(length) for length in self.upper_lengths]


@dataclass(frozen=True)
class PassThrough(Transform):
    length: int
    keeps_guarantees = True

    @property
    def upper_lengths(self) -> tuple[int, ...]:
        return (self.length,)

    def fits(self, lower_lengths: Sequence[int]) -> bool:
        return self.length <= lower_lengths[0]

    def lower_index(self, upper: Sequence[Ints]) -> list[Ints]:
        return list(upper)

    def upper_extents(self, lower: Sequence[range]) -> list[range]:
        return [range(lower[0].start, min(lower[0].stop, self.length))]


@dataclass(frozen=True)
class RightPad(PassThrough):
    right: int

    @property
    def upper_lengths(self) -> tuple[int, ...]:
        return (self.length + self.right,)

    def is_valid(self, upper: Sequence[Ints]) -> Mask:
        return upper[0] < self.length  # a negative index passes, as in CK


@dataclass(frozen=True)
class Pad(Transform):
    length: int
    left: int
    right: int

    @property
    def upper_lengths(self) -> tuple[int, ...]:
        return (self.left + self.length + self.right,)

    def fits(self, lower_lengths: Sequence[int]) -> bool:
        return self.length <= lower_lengths[0]

    def lower_index(self, upper: Sequence[Ints]) -> list[Ints]:
        return [upper[0] - self.left]

    def is_valid(self, upper: Sequence[Ints]) -> Mask:
        return (upper[0] >= self.left) & (upper[0] < self.left + self.length)

    def upper_extents(self, lower: Sequence[range]) -> list[range]:
        return [range(lower[0].start + self.left, min(lower[0].stop, self.length) + self.left)]


@dataclass(frozen=True)
class _WithLengths(Transform, ABC):
    lengths: Sequence[int]

    @property
    def upper_lengths(self) -> tuple[int, ...]:
        return tuple(self.lengths)


@dataclass(frozen=True)
class Embed(_WithLengths):
    coefficients: Sequence[int]

    def lower_index(self, upper: Sequence[Ints]) -> list[Ints]:
        return [_dot(upper, self.coefficients)]


@dataclass(frozen=True)
class Unmerge(_WithLengths):
    static: bool = True  # whether the lengths are compile-time constants

    def fits(self, lower_lengths: Sequence[int]) -> bool:
        return prod(self.lengths) <= lower_lengths[0]

    def lower_index(self, upper: Sequence[Ints]) -> list[Ints]:
        return [_dot(upper, packed_strides(self.lengths))]

    def upper_guarantees(self, lower: Sequence[Guarantee]) -> list[Guarantee]:
        length, stride = lower[0]
        if self.static and length != UNKNOWN:
            length = gcd(length, self.lengths[-1])
        return [*[Guarantee()] * (len(self.lengths) - 1), Guarantee(length, stride)]


@dataclass(frozen=True)
class Merge(_WithLengths):
    """Both of CK's forms. As there, the leading dim takes whatever is left over."""

    is_affine = False

    @property
    def upper_lengths(self) -> tuple[int, ...]:
        return (prod(self.lengths),)

    @property
    def num_lower(self) -> int:
        return len(self.lengths)

    def fits(self, lower_lengths: Sequence[int]) -> bool:
        return bool(np.less_equal(self.lengths, lower_lengths).all())

    def lower_index(self, upper: Sequence[Ints]) -> list[Ints]:
        rest, lower = upper[0], []
        for stride in packed_strides(self.lengths):
            remainder = np.fmod(rest, stride)
            lower.append((rest - remainder) // stride)
            rest = remainder
        return lower

    def upper_guarantees(self, lower: Sequence[Guarantee]) -> list[Guarantee]:
        return [lower[-1]]


@dataclass(frozen=True)
class Xor(_WithLengths):
    is_affine = False
    keeps_guarantees = True

    @property
    def num_lower(self) -> int:
        return 2

    def fits(self, lower_lengths: Sequence[int]) -> bool:
        return bool(np.less_equal(self.lengths, lower_lengths).all())

    def lower_index(self, upper: Sequence[Ints]) -> list[Ints]:
        return [upper[0], upper[1] ^ np.fmod(upper[0], self.lengths[1])]


@dataclass(frozen=True)
class Replicate(_WithLengths):
    @property
    def num_lower(self) -> int:
        return 0

    def lower_index(self, upper: Sequence[Ints]) -> list[Ints]:
        return []


@dataclass(frozen=True)
class Freeze(Transform):
    index: int

    @property
    def upper_lengths(self) -> tuple[int, ...]:
        return ()

    def fits(self, lower_lengths: Sequence[int]) -> bool:
        return 0 <= self.index < lower_lengths[0]

    def lower_index(self, upper: Sequence[Ints]) -> list[Ints]:
        return [np.asarray(self.index, np.int64)]


@dataclass(frozen=True)
class Slice(Transform):
    length: int
    begin: int
    end: int

    @property
    def upper_lengths(self) -> tuple[int, ...]:
        return (self.end - self.begin,)

    def fits(self, lower_lengths: Sequence[int]) -> bool:
        return self.begin >= 0 and self.end <= lower_lengths[0]

    def lower_index(self, upper: Sequence[Ints]) -> list[Ints]:
        return [upper[0] + self.begin]


def offset(length: int, distance: int) -> Slice:
    """CK's `offset` maps indices as a slice that starts there does."""
    return Slice(length, distance, distance + length)


def _dot(indices: Sequence[Ints], weights: Sequence[int]) -> Ints:
    terms = (index * weight for index, weight in zip(indices, weights, strict=True))
    return sum(terms, np.zeros((), np.int64))
