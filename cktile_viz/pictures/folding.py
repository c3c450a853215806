"""Fitting rows that lie far apart into one view, by folding some of those between them.

>>> [(band.rows, band.is_fold) for band in folded([0, 50], 100, top=0, room=130, height=20)]
[(range(0, 2), False), (range(2, 49), True), (range(49, 52), False), (range(52, 100), True)]
"""

from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cktile_engine.tile.digits import Ints

FOLD_HEIGHT = 14
_LEGIBLE_ROW = 15  # folds get thin before rows get lower than this


class Band(NamedTuple):
    """Rows that follow one another on screen, or the fold that stands for them."""

    rows: range
    top: float
    bottom: float
    is_fold: bool = False

    @property
    def row_height(self) -> float:
        return (self.bottom - self.top) / len(self.rows)

    def top_of(self, row: int) -> float:
        return self.top + (row - self.rows.start) * self.row_height


def folded(
    wanted: Collection[int], total: int, top: float, room: float, height: float
) -> list[Band]:
    """The wanted rows, with as many of their neighbours as fit. They shrink if none does."""
    distances = np.abs(np.subtract.outer(np.arange(total), list(wanted))).min(axis=1)
    reaches = range(int(room / height), 0, -1)
    fitting = (n for n in reaches if np.dot(_census(distances, n), (height, FOLD_HEIGHT)) <= room)
    reach = next(fitting, 0)
    rows, folds = _census(distances, reach)
    fold_height = float(np.clip((room - rows * _LEGIBLE_ROW) / max(folds, 1), 1, FOLD_HEIGHT))
    fold_height = min(fold_height, room / (rows + folds))
    height = min(height, (room - folds * fold_height) / rows)
    bands, is_fold = [], distances > reach
    for first, end in pairwise([0, *(np.flatnonzero(np.diff(is_fold)) + 1).tolist(), total]):
        bottom = top + (fold_height if is_fold[first] else (end - first) * height)
        bands.append(Band(range(first, end), top, bottom, bool(is_fold[first])))
        top = bottom
    return bands


def _census(distances: Ints, reach: int) -> tuple[int, int]:
    """How many rows and how many folds there would be."""
    is_fold = distances > reach
    return int((~is_fold).sum()), int((np.diff(is_fold, prepend=False) & is_fold).sum())
