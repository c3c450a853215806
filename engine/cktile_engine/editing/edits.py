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

from cktile_engine.tile.encoding import DimId, Encoding, Role

OWNER_TITLES = {Role.WAVE: "the wave", Role.LANE: "the lane", Role.REGISTER: "the registers"}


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
    """Move a dim. A move to an X or R row keeps its owner; a move to a P or Y row changes it.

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
    """Split a dim into adjacent dims of `length / inner` and `inner`. No element moves."""

    dim: DimId
    inner: int


class Merge(Struct, frozen=True):
    """Merge a dim with the next in its row. The result keeps this dim's owner, if it has one."""

    dim: DimId


class Resize(Struct, frozen=True):
    dim: DimId
    length: int


class Rename(Struct, frozen=True):
    dim: DimId
    name: str


class Add(Struct, frozen=True):
    """Add a dim to an X or R row. It goes first in its owner, so existing elements stay put."""

    row: Row
    position: int
    length: int
    owner: Row | None = None


class Remove(Struct, frozen=True):
    dim: DimId


class AddX(Struct, frozen=True):
    """Add an X dim of length 1."""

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


def row_of(encoding: Encoding, role: Role) -> Row:
    """An owner's row, or `NEW_WAVE` for a P dim that is not there."""
    if role is Role.REGISTER:
        return Row(RowKind.Y)
    p = len(encoding.ps) - (1 if role is Role.LANE else 2)
    return Row(RowKind.P, p) if p >= 0 else NEW_WAVE


def dims_in(encoding: Encoding, row: Row) -> tuple[DimId, ...]:
    if row.kind is RowKind.Y:
        return encoding.ys
    if row.kind is RowKind.P:
        return () if row == NEW_WAVE else encoding.ps[row.index]
    major = major_of(row)
    return tuple(DimId(major, minor) for minor in range(len(encoding.rhs[major])))


def major_of(row: Row) -> int:
    """The major of an X or R row."""
    return row.index + 1 if row.kind is RowKind.X else 0


def describe_edit(encoding: Encoding, edit: Edit) -> str:
    """Describe an edit for a menu, even one that would be refused and is shown greyed out.

    >>> rows = Encoding([], [[8], [8, 16]], [[1, 2]], [[0, 0]], [2], [1])
    >>> describe_edit(rows, Move(DimId(2, 1), Row(RowKind.P, 0), 0))
    'Give H2.1 to the lane'
    """
    names = encoding.labels
    match edit:
        case Move():
            return _describe_move(encoding, edit)
        case Release(claim):
            use = encoding.claims[claim]
            return f"Take {names[use.dim]} from {OWNER_TITLES[use.role]}"
        case Split(dim, inner):
            return f"Split {names[dim]} into {encoding.length_of(dim) // max(inner, 1)} × {inner}"
        case Merge(dim):
            following = names.get(DimId(dim.major, dim.minor + 1), "the next dim")
            return f"Merge {names[dim]} with {following}"
        case Resize(dim, length):
            return f"Resize {names[dim]} to {length}"
        case Rename(dim, name):
            return f"Rename {names[dim]} to {name}"
        case Add(row, _, length, owner):
            whose = f" for {_row_title(encoding, owner)}" if owner else ""
            return f"Add a dim of {length} to {_row_title(encoding, row)}{whose}"
        case Remove(dim):
            return f"Remove {names[dim]}"
        case AddX(position) if position < len(encoding.hs):
            return f"Add an X dim before X{position}"
        case AddX(position):
            return f"Add an X dim after X{position - 1}"
        case RemoveX(x):
            return f"Remove X{x}"


def _describe_move(encoding: Encoding, move: Move) -> str:
    name, row = encoding.labels[move.dim], _row_title(encoding, move.to)
    dims = dims_in(encoding, move.to) if move.to in rows_of(encoding) else ()
    if move.dim not in dims:
        return f"{'Give' if move.to.is_owner else 'Move'} {name} to {row}"
    following = [dim for dim in dims[move.position :] if dim != move.dim]
    place = f"before {encoding.labels[following[0]]}" if following else "last"
    return f"Put {name} {place} in {row}"


def _row_title(encoding: Encoding, row: Row) -> str:
    if row == NEW_WAVE:
        return "a new wave dim"
    if row.kind is RowKind.P:
        return OWNER_TITLES[Role.LANE if row.index == len(encoding.ps) - 1 else Role.WAVE]
    titles = {RowKind.X: f"X{row.index}", RowKind.R: "R", RowKind.Y: OWNER_TITLES[Role.REGISTER]}
    return titles[row.kind]
