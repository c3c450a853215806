"""Edits on the encoding alone. Dims are objects here, and get their majors and minors last.

Everything remembers where it came from, so that the text can follow with the least change.

>>> rows = Encoding([], [[8], [8, 16]], [[1, 2]], [[0, 0]], [2], [1])
>>> split = edited(rows, Split(DimId(2, 0), 2))
>>> split.hs, split.ps_minor, split.ys_minor
(((8,), (4, 2, 16)), ((0, 0, 1),), (2,))
"""

import re
from dataclasses import dataclass
from itertools import count
from typing import Generic, TypeVar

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
    major_of,
    rows_of,
)
from cktile_engine.findings import InputError
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.encoding import DimId, Encoding, SourceInt
from cktile_engine.tile.validation import (
    CK_MAX_P_AND_Y_DIMS,
    blocking_errors,
    require,
    structural_errors,
)

T = TypeVar("T")


@dataclass(eq=False)
class Digit:
    """An R or H dim."""

    length: int
    origin: DimId | None = None


@dataclass(eq=False)
class Use:
    digit: Digit
    origin: int | None = None  # in `Encoding.claims`


@dataclass(eq=False)
class Group(Generic[T]):
    """One sequence."""

    items: list[T]
    origin: int | None = None  # its place in its tuple


def edited(encoding: Encoding, edit: Edit) -> Encoding:
    return Draft(encoding, edit).encoding


class Draft:
    def __init__(self, encoding: Encoding, edit: Edit | None = None) -> None:
        require(structural_errors(encoding))
        self.before = encoding
        self._digits = {dim: Digit(encoding.rhs[dim[0]][dim[1]], dim) for dim in encoding.dims}
        self.rhs = [
            Group([each for dim, each in self._digits.items() if dim.major == major], major - 1)
            for major in range(len(encoding.rhs))
        ]
        claims = count()
        *self.ps, self.ys = (
            Group([Use(self._digits[dim], next(claims)) for dim in parts], p)
            for p, parts in enumerate([*encoding.ps, encoding.ys])
        )
        self._uses = [use for owner in self._owners for use in owner.items]
        self.focus: Digit | None = None
        if edit:
            self._apply(edit)
            self._fill_what_was_emptied()
            self._check(edit)

    @property
    def ids(self) -> dict[Digit, DimId]:
        return {
            digit: DimId(major, minor)
            for major, row in enumerate(self.rhs)
            for minor, digit in enumerate(row.items)
        }

    @property
    def encoding(self) -> Encoding:
        ids = self.ids
        *ps, ys = ([ids[use.digit] for use in owner.items] for owner in self._owners)
        return assemble([[digit.length for digit in row.items] for row in self.rhs], ps, ys)

    @property
    def _owners(self) -> list[Group[Use]]:
        return [*self.ps, self.ys]

    def _apply(self, edit: Edit) -> None:
        match edit:
            case Move(dim, to, position, claim) if to.is_owner:
                self._give(self._take_up(dim), self._owner(to), position, claim)
            case Move(dim, to, position):
                self._move(self._take_up(dim), self._row(to), position)
            case Release(claim):
                self.focus = self._use(claim).digit
                self._drop([self._use(claim)])
            case Split(dim, inner):
                self._split(self._take_up(dim), dim, inner)
            case Merge(dim):
                self._merge(self._take_up(dim), dim)
            case Resize(dim, length):
                self._take_up(dim).length = _positive(length)
            case Rename(dim, name):
                digit = self._take_up(dim)
                digit.length = SourceInt(digit.length, _identifier(name))
            case Add(row, position, length, owner):
                self.focus = Digit(_positive(length))
                _insert(self._row(row), position, self.focus)
                if owner:
                    self._give(self.focus, self._owner(owner), 0)
            case Remove(dim):
                self._remove(self._take_up(dim))
                rest = self.rhs[dim.major].items
                self.focus = rest[min(dim.minor, len(rest) - 1)] if rest else None
            case AddX(position):
                self._add_x(position)
            case RemoveX(x):
                self._remove_x(self._row(Row(RowKind.X, x)))

    def _take_up(self, dim: DimId) -> Digit:
        if dim not in self._digits:
            raise InputError(f"there is no dim with major {dim.major} and minor {dim.minor}")
        self.focus = self._digits[dim]
        return self.focus

    def _use(self, claim: int) -> Use:
        if not 0 <= claim < len(self._uses):
            raise InputError(f"the P and Y dims have no entry {claim}")
        return self._uses[claim]

    def _row(self, row: Row) -> Group[Digit]:
        if row.is_owner or row not in rows_of(self.before):
            raise InputError(f"{row.kind}{row.index} is not one of this layout's X or R rows")
        return self.rhs[major_of(row)]

    def _owner(self, row: Row) -> Group[Use]:
        if row == NEW_WAVE:
            if len(self.ps) > 1:
                raise InputError("there is a wave dim already, and CK takes no third P dim")
            self.ps.insert(0, Group([]))
            return self.ps[0]
        if not row.is_owner or row not in rows_of(self.before):
            raise InputError(f"{row.kind}{row.index} is not one of this layout's P or Y rows")
        return self.ys if row.kind is RowKind.Y else self.ps[row.index]

    def _uses_of(self, digit: Digit) -> list[Use]:
        return [use for owner in self._owners for use in owner.items if use.digit is digit]

    def _drop(self, uses: list[Use]) -> None:
        for owner in self._owners:
            owner.items = [use for use in owner.items if use not in uses]

    def _name(self, digit: Digit) -> str:
        return self.before.labels[digit.origin] if digit.origin else "the new dim"

    def _give(self, digit: Digit, to: Group[Use], position: int, claim: int | None = None) -> None:
        if to is self.ys and digit in self.rhs[0].items:
            raise InputError(f"{self._name(digit)} is an R dim, and CK lets no Y point at R")
        old = self._uses_of(digit) if claim is None else [self._use(claim)]
        if any(use.digit is not digit for use in old):
            raise InputError(f"entry {claim} of the P and Y dims is not {self._name(digit)}")
        _insert(to, position, Use(digit, old[0].origin if old else None))
        self._drop(old)

    def _move(self, digit: Digit, to: Group[Digit], position: int) -> None:
        home = next(row for row in self.rhs if digit in row.items)
        if to is self.rhs[0] and any(use.digit is digit for use in self.ys.items):
            raise InputError(
                f"CK lets no Y point at R, so give {self._name(digit)} to the wave or lane first"
            )
        at = home.items.index(digit)
        _insert(to, position, digit)
        del home.items[at + (to is home and position <= at)]

    def _split(self, outer: Digit, dim: DimId, length: int) -> None:
        if _positive(length) > outer.length or outer.length % length:
            raise InputError(f"{length} does not divide {self._name(outer)}, {outer.length}")
        inner = Digit(length)
        outer.length //= length
        self.rhs[dim.major].items.insert(dim.minor + 1, inner)
        for owner in self._owners:
            for use in [use for use in owner.items if use.digit is outer]:
                owner.items.insert(owner.items.index(use) + 1, Use(inner))

    def _merge(self, outer: Digit, dim: DimId) -> None:
        inner = self._digits.get(DimId(dim.major, dim.minor + 1))
        if inner is None:
            raise InputError(f"{self._name(outer)} is last in its row, so nothing follows it")
        is_idle = not self._uses_of(outer) or (outer.length == 1 and inner.length != 1)
        if is_idle and (heirs := self._uses_of(inner)):
            self._drop(self._uses_of(outer))
            for use in heirs:
                use.digit = outer
        outer.length *= inner.length
        self._remove(inner)

    def _remove(self, digit: Digit) -> None:
        self._drop(self._uses_of(digit))
        for row in self.rhs:
            row.items = [each for each in row.items if each is not digit]

    def _add_x(self, position: int) -> None:
        if not 0 <= position < len(self.rhs):
            raise InputError(f"a new X dim goes at 0 to {len(self.rhs) - 1}, not {position}")
        self.focus = Digit(1)
        self.rhs.insert(position + 1, Group([self.focus]))
        if len(self.ps) + len(self.ys.items) < CK_MAX_P_AND_Y_DIMS:
            self._give(self.focus, self.ys, 0)

    def _remove_x(self, row: Group[Digit]) -> None:
        if len(self.rhs) == 2:
            raise InputError("a tile needs at least one X dim")
        for digit in row.items:
            self._remove(digit)
        self.rhs.remove(row)

    def _fill_what_was_emptied(self) -> None:
        """Put a dim of length 1 into any X, P or Y left empty, since CK refuses empty ones."""
        for row in self.rhs[1:]:
            if not row.items and row.origin is not None and self.before.hs[row.origin]:
                row.items.append(Digit(1))
        self.ps = [p for p in self.ps if p.items or p is self.ps[-1]]
        if self.before.ps and self.before.ps[-1] and not self.ps[-1].items:
            self.ps[-1].items.append(Use(self._spare(self.rhs[:1])))
        if self.before.ys and not self.ys.items:
            self.ys.items.append(Use(self._spare(self.rhs[1:])))

    def _spare(self, rows: list[Group[Digit]]) -> Digit:
        for digit in (digit for row in rows for digit in row.items):
            if digit.length == 1 and not self._uses_of(digit):
                return digit
        rows[-1].items.append(Digit(1))
        return rows[-1].items[-1]

    def _check(self, edit: Edit) -> None:
        before, after = self.before, self.encoding
        if isinstance(edit, Remove | Release) and after == before:
            raise InputError("CK refuses an empty X, lane or Y, so this dim of length 1 must stay")
        total = len(after.ps) + len(after.ys)
        if total > max(CK_MAX_P_AND_Y_DIMS, len(before.ps) + len(before.ys)):
            raise InputError(f"CK takes at most {CK_MAX_P_AND_Y_DIMS} P and Y dims together")
        require(structural_errors(after) if blocking_errors(before) else blocking_errors(after))


def _insert(group: Group[T], position: int, item: T) -> None:
    if not 0 <= position <= len(group.items):
        raise InputError(f"that row has positions 0 to {len(group.items)}, not {position}")
    group.items.insert(position, item)


def _positive(length: int) -> int:
    if length < 1:
        raise InputError(f"a length must be at least 1, not {length}")
    return length


def _identifier(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise InputError(f"{name[:60]!r} is not a C++ name")
    return name
