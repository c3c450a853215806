"""From a layout's threads to the waves that the hardware runs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def in_waves(of_threads: NDArray[Any], wave_size: int, idle: int) -> NDArray[Any]:
    """`[...][thread]` as `[...][wave][lane]`. Lanes past the last thread get `idle`.

    >>> in_waves(np.arange(3), 2, idle=-1).tolist()
    [[0, 1], [2, -1]]
    """
    *others, threads = of_threads.shape
    if spare := -threads % wave_size:
        filler = np.full((*others, spare), idle, of_threads.dtype)
        of_threads = np.concatenate([of_threads, filler], axis=-1)
    return of_threads.reshape(*others, -1, wave_size)
