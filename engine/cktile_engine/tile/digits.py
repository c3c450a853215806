"""Mixed-radix arithmetic over whole arrays, which every mapping here reduces to."""

from collections.abc import Iterable, Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def packed_strides(lengths: Sequence[int]) -> tuple[int, ...]:
    """
    >>> packed_strides([2, 3, 4])
    (12, 4, 1)
    """
    return tuple(prod(lengths[i + 1 :]) for i in range(len(lengths)))


def weighted_digits(digits: Iterable[tuple[int, int]]) -> Ints:
    """The sum of digit × weight for every number with these (radix, weight) digits, in order.

    >>> weighted_digits([(2, 10), (3, 1)])
    array([ 0,  1,  2, 10, 11, 12])
    """
    sums = np.zeros(1, np.int64)
    for radix, weight in digits:
        if radix != 1:
            sums = np.add.outer(sums, np.arange(radix) * weight).ravel()
    return sums
