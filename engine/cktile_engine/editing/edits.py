"""What a user can do to an encoding, seen as a board of rows with one chip for each dim.

The X and R rows hold the dims themselves, and the P and Y rows their uses:

>>> encoding = Encoding([], [[2], [2, 3]], [[1, 2]], [[0, 0]], [2], [1])
>>> for row in rows_of(encoding):
...     print(row.kind, row.index, [encoding.names[dim] for dim in dims_in(encoding, row)])
X 0 ['H1.0']
X 1 ['H2.0', 'H2.1']
R 0 []
P 0 ['H1.0', 'H2.0']
Y 0 ['H2.1']
"""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from cktile_engine.tile.encoding import DimId, Encoding


class RowKind(StrEnum):
    X = "X"
    R = "R"
    P = "P"
    Y = "Y"


class Row(NamedTuple):
    kind: RowKind
    index: int = 0  # type: ignore[assignment]  # hides tuple.index, which a row has no use for

    @property
    def is_owner(self) -> bool:
        return self.kind in (RowKind.P, RowKind.Y)


NEW_WAVE = Row(RowKind.P, -1)
"""A wave dim that is not there yet, in front of the lane dim."""


class Move(Struct, frozen=True):
    """To an X or R row the dim itself moves and keeps its owner; to a P or Y row it changes owner.

    `position` counts the row as it is before the move. `claim` picks one use of a dim that has
    several; without it, they all give way to the new one.
    """

    dim: DimId
    to: Row
    position: int
    claim: int | None = None


class Release(Struct, frozen=True):
    """Drops one use, by its index in `Encoding.claims`. The dim stays."""

    claim: int


class Split(Struct, frozen=True):
    """Into `length / inner` and `inner`, side by side everywhere, so that no element moves."""

    dim: DimId
    inner: int


class Merge(Struct, frozen=True):
    """With the next dim of its row. The result has this dim's owner, unless this dim is idle."""

    dim: DimId


class Resize(Struct, frozen=True):
    dim: DimId
    length: int


class Rename(Struct, frozen=True):
    dim: DimId
    name: str


class Add(Struct, frozen=True):
    """A dim in an X or R row. It goes first in its owner, so that what is there keeps its place."""

    row: Row
    position: int
    length: int
    owner: Row | None = None


class Remove(Struct, frozen=True):
    dim: DimId


class AddX(Struct, frozen=True):
    """An X dim of length 1."""

    position: int


class RemoveX(Struct, frozen=True):
    x: int


Edit = Move | Release | Split | Merge | Resize | Rename | Add | Remove | AddX | RemoveX


def rows_of(encoding: Encoding) -> list[Row]:
    return [
        *(Row(RowKind.X, x) for x in range(len(encoding.hs))),
        Row(RowKind.R),
        *(Row(RowKind.P, p) for p in range(len(encoding.ps))),
        Row(RowKind.Y),
    ]


def dims_in(encoding: Encoding, row: Row) -> tuple[DimId, ...]:
    if row.kind is RowKind.Y:
        return encoding.ys
    if row.kind is RowKind.P:
        return () if row == NEW_WAVE else encoding.ps[row.index]
    major = major_of(row)
    return tuple(DimId(major, minor) for minor in range(len(encoding.rhs[major])))


def major_of(row: Row) -> int:
    """Of an X or R row."""
    return row.index + 1 if row.kind is RowKind.X else 0
