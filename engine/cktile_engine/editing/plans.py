"""Several edits towards one end, tried out on the encoding before any text is touched."""

from dataclasses import dataclass
from math import gcd

from cktile_engine.document import Document, Resolution, resolve
from cktile_engine.editing.apply import NeedsExpansion, apply_edit, expand
from cktile_engine.editing.draft import edited
from cktile_engine.editing.edits import NEW_WAVE, Edit, Move, Remove, Row, RowKind, Split, dims_in
from cktile_engine.findings import InputError
from cktile_engine.tile.encoding import DimId, Encoding, Role


@dataclass(frozen=True)
class EditPlan:
    """A step that cannot be taken raises `InputError`.

    >>> wide = EditPlan(Encoding([], [[16], [8, 8]], [[1, 2]], [[0, 0]], [2], [1]))
    >>> wide.shift(2, Role.LANE, Role.WAVE).encoding.p_lengths
    (2, 64)
    """

    encoding: Encoding  # after the edits
    edits: tuple[Edit, ...] = ()

    def then(self, edit: Edit) -> "EditPlan":
        return EditPlan(edited(self.encoding, edit), (*self.edits, edit))

    def row(self, role: Role) -> Row:
        if role is Role.REGISTER:
            return Row(RowKind.Y)
        p = len(self.encoding.ps) - (1 if role is Role.LANE else 2)
        if p < 0 and role is Role.LANE:
            raise InputError("there is no lane dim")
        return Row(RowKind.P, p) if p >= 0 else NEW_WAVE

    def dims_of(self, role: Role) -> tuple[DimId, ...]:
        return dims_in(self.encoding, self.row(role))

    def give(self, dim: DimId, role: Role, position: int | None = None) -> "EditPlan":
        """Last, unless a position is given."""
        place = len(self.dims_of(role)) if position is None else position
        return self.then(Move(dim, self.row(role), place))

    def cut(self, dim: DimId, factor: int, *, inner: bool) -> tuple["EditPlan", DimId]:
        """With the dim's inner or outer part of this length as a dim of its own."""
        length = self.encoding.length_of(dim)
        if factor == length:
            return self, dim
        split = self.then(Split(dim, factor if inner else length // factor))
        return split, DimId(dim.major, dim.minor + inner)

    def shift(self, factor: int, source: Role, to: Role) -> "EditPlan":
        """Between the wave and the lane every thread keeps its number and its elements."""
        plan, inner = self, (source, to) == (Role.WAVE, Role.LANE)
        while factor > 1:
            dims = plan.dims_of(source)[:: -1 if inner else 1]
            parts = ((dim, gcd(plan.encoding.length_of(dim), factor)) for dim in dims)
            dim, part = next((pair for pair in parts if pair[1] > 1), (None, 1))
            if dim is None:
                raise InputError(f"the {source} has no factor of {factor}")
            plan, dim = plan.cut(dim, part, inner=inner)
            if dim.major == 0 and to is Role.REGISTER:
                plan = plan.then(Remove(dim))  # one thread has no use for copies
            else:
                plan = plan.give(dim, to, None if to is Role.WAVE else 0)
            factor //= part
        return plan

    def written_into(self, resolution: Resolution) -> Document:
        """A composed layout is expanded first."""
        for edit in self.edits:
            try:
                done = apply_edit(resolution, edit)
            except NeedsExpansion:
                done = apply_edit(resolve(expand(resolution)), edit)
            resolution = resolve(done.document, done.reading)
        return resolution.document
