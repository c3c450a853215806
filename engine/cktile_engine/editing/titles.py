"""Edits in the user's words, for menus, the status line and undo."""

from cktile_engine.editing.edits import (
    NEW_WAVE,
    Add,
    AddX,
    Edit,
    Merge,
    Move,
    Release,
    Remove,
    RemoveX,
    Rename,
    Resize,
    Row,
    RowKind,
    Split,
    dims_in,
    rows_of,
)
from cktile_engine.tile.encoding import DimId, Encoding, Role

OWNER_TITLES = {Role.WAVE: "the wave", Role.LANE: "the lane", Role.REGISTER: "the registers"}


def describe_edit(encoding: Encoding, edit: Edit) -> str:
    """It also has words for an edit that would be refused, since a menu shows those greyed.

    >>> rows = Encoding([], [[8], [8, 16]], [[1, 2]], [[0, 0]], [2], [1])
    >>> describe_edit(rows, Move(DimId(2, 1), Row(RowKind.P, 0), 0))
    'Give H2.1 to the lane'
    """
    names = encoding.names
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
    name, row = encoding.names[move.dim], _row_title(encoding, move.to)
    dims = dims_in(encoding, move.to) if move.to in rows_of(encoding) else ()
    if move.dim not in dims:
        return f"{'Give' if move.to.is_owner else 'Move'} {name} to {row}"
    following = [dim for dim in dims[move.position :] if dim != move.dim]
    place = f"before {encoding.names[following[0]]}" if following else "last"
    return f"Put {name} {place} in {row}"


def _row_title(encoding: Encoding, row: Row) -> str:
    if row == NEW_WAVE:
        return "a new wave dim"
    if row.kind is RowKind.P:
        return OWNER_TITLES[Role.LANE if row.index == len(encoding.ps) - 1 else Role.WAVE]
    return {RowKind.X: f"X{row.index}", RowKind.R: "R", RowKind.Y: OWNER_TITLES[Role.REGISTER]}[
        row.kind
    ]
