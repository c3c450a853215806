"""Mixed-radix arithmetic over whole arrays, which every mapping here reduces to."""

from collections.abc import Iterable, Sequence
from math import isqrt, prod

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
    # From the last digit up, so that each step adds to long rows rather than to many short ones.
    for radix, weight in reversed(list(digits)):
        if radix != 1:
            sums = np.add.outer(np.arange(radix) * weight, sums).ravel()
    return sums


def divisors(number: int) -> list[int]:
    """
    >>> divisors(12)
    [1, 2, 3, 4, 6, 12]
    """
    small = [each for each in range(1, isqrt(number) + 1) if number % each == 0]
    return sorted({*small, *(number // each for each in small)})


def memory_order(num_dims: int, contiguous_dim: int) -> list[int]:
    return [*(x for x in range(num_dims) if x != contiguous_dim), contiguous_dim]


def inverse_permutation(order: Ints) -> Ints:
    """Where each number stands in `order`, which is read row by row.

    >>> inverse_permutation(np.array([[0, 2], [3, 1]])).tolist()
    [0, 3, 1, 2]
    """
    places = np.empty(order.size, np.int64)
    places[order.ravel()] = np.arange(order.size)
    return places
