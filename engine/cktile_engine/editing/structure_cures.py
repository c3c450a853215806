"""Cures that edit the encoding. They only propose; `quick_fixes` keeps those that work."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import gcd, prod

from cktile_engine.document import Document, Resolution, resolve
from cktile_engine.editing.apply import NeedsExpansion, apply_edit, expand
from cktile_engine.editing.draft import edited
from cktile_engine.editing.edits import (
    OWNER_TITLES,
    Add,
    Edit,
    Merge,
    Move,
    Release,
    Remove,
    Row,
    RowKind,
    Split,
    dims_in,
    row_of,
)
from cktile_engine.findings import Finding, InputError
from cktile_engine.hardware.targets import MAX_BLOCK_THREADS
from cktile_engine.layout import Layout
from cktile_engine.tile.encoding import Dim, DimId, Encoding, Role
from cktile_engine.wording import listing

Cures = Iterator[tuple[str, Callable[[], "EditPlan"]]]


@dataclass(frozen=True)
class EditPlan:
    """A sequence of edits and their result. An impossible step raises `InputError`.

    >>> wide = EditPlan(Encoding([], [[16], [8, 8]], [[1, 2]], [[0, 0]], [2], [1]))
    >>> wide.shift(2, Role.LANE, Role.WAVE).encoding.p_lengths
    (2, 64)
    """

    encoding: Encoding  # after the edits
    edits: tuple[Edit, ...] = ()

    def then(self, edit: Edit) -> "EditPlan":
        return EditPlan(edited(self.encoding, edit), (*self.edits, edit))

    def row(self, role: Role) -> Row:
        if role is Role.LANE and not self.encoding.ps:
            raise InputError("there is no lane dim")
        return row_of(self.encoding, role)

    def dims_of(self, role: Role) -> tuple[DimId, ...]:
        return dims_in(self.encoding, self.row(role))

    def give(self, dim: DimId, role: Role, position: int | None = None) -> "EditPlan":
        """Give a dim to an owner, in last place unless a position is given."""
        place = len(self.dims_of(role)) if position is None else position
        return self.then(Move(dim, self.row(role), place))

    def cut(self, dim: DimId, factor: int, *, inner: bool) -> tuple["EditPlan", DimId]:
        """Split off the dim's inner or outer part of this length as a separate dim."""
        length = self.encoding.length_of(dim)
        if factor == length:
            return self, dim
        split = self.then(Split(dim, factor if inner else length // factor))
        return split, DimId(dim.major, dim.minor + inner)

    def shift(self, factor: int, source: Role, to: Role) -> "EditPlan":
        """Move a factor between owners. Between wave and lane, every thread keeps its elements."""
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
        """Apply the edits to the document, expanding a composed layout first."""
        for edit in self.edits:
            try:
                done = apply_edit(resolution, edit)
            except NeedsExpansion:
                done = apply_edit(resolve(expand(resolution)), edit)
            resolution = resolve(done.document, done.reading)
        return resolution.document


def structure_cures(layout: Layout, finding: Finding) -> Cures:
    plan, encoding = EditPlan(layout.encoding), layout.encoding
    match finding.code:
        case "h-unused" | "r-unused" if dim := _subject(encoding, finding):
            yield from _unused(plan, dim)
        case "h-used-twice" | "r-used-twice" if dim := _subject(encoding, finding):
            yield from _used_twice(plan, dim)
        case "y-points-at-r" | "no-y" | "empty-p" | "empty-x":
            yield from _refused(plan, finding)
        case "lane-not-wave-size":
            yield from _fit_wave(plan, layout.target.wave_size)
        case "too-many-threads":
            factor = _least_factor(encoding.num_waves, encoding.num_threads, MAX_BLOCK_THREADS)
            yield from _shifts(plan, factor, (Role.WAVE, Role.REGISTER))
        case "too-many-registers":
            most = layout.target.registers_per_lane
            factor = _least_factor(encoding.thread_buffer_size, layout.num_vgprs, most)
            yield from _shifts(plan, factor, (Role.REGISTER, Role.WAVE))
        case "narrow-vector":
            width = layout.dtype.widest_vector
            yield from _widen(plan, layout.tensor.contiguous_dim, width)
        case "uncoalesced":
            yield from _close_ranks(plan, layout.tensor.contiguous_dim)


def _subject(encoding: Encoding, finding: Finding) -> Dim | None:
    """The dim that a finding is about, whose name starts the message."""
    dims = encoding.dims.values()
    named = (dim for dim in dims if finding.message.startswith((f"{dim.label} ", f"{dim.label},")))
    return max(named, key=lambda dim: len(dim.label), default=None)


def _unused(plan: EditPlan, dim: Dim) -> Cures:
    yield from _repointings(plan, meant=dim.id)
    if dim.x is not None:
        in_order = sum(y < dim.id for y in plan.encoding.ys)
        give = partial(plan.give, dim.id, Role.REGISTER, in_order)
        yield f"Give {dim.label} to the registers", give
    for role in (Role.LANE, Role.WAVE):
        yield f"Give {dim.label} to {OWNER_TITLES[role]}", partial(plan.give, dim.id, role, 0)
    shrinks = ", which shrinks the tile" if dim.x is not None else ""
    yield f"Remove {dim.label}{shrinks}", partial(plan.then, Remove(dim.id))


def _used_twice(plan: EditPlan, dim: Dim) -> Cures:
    def keep(kept: int) -> EditPlan:
        result = plan
        for use in reversed(uses):
            result = result if use == kept else result.then(Release(use))
        return result

    yield from _repointings(plan, doubled=dim.id)
    uses = [use for use, claim in enumerate(plan.encoding.claims) if claim.dim == dim.id]
    for use in sorted(uses, key=lambda use: use != dim.claim):  # CK's own choice first
        claim = plan.encoding.claims[use]
        title = f"Leave {dim.label} to {claim.owner} alone, in {OWNER_TITLES[claim.role]}"
        yield title, partial(keep, use)


def _repointings(plan: EditPlan, doubled: DimId | None = None, meant: DimId | None = None) -> Cures:
    """One dim used twice and another never is most often a single wrong minor."""
    encoding = plan.encoding

    def repoint(use: int, to: DimId) -> EditPlan:
        role = encoding.claims[use].role
        position = sum(claim.role is role for claim in encoding.claims[:use])
        return plan.give(to, role, position).then(Release(use + 1))

    idle = [dim for dim in encoding.dims.values() if not dim.owner and meant in (None, dim.id)]
    for use, claim in enumerate(encoding.claims):
        if encoding.dims[claim.dim].claim != use and doubled in (None, claim.dim):
            for dim in (dim for dim in idle if dim.length > 1):
                title = (
                    f"Point {claim.owner} at {dim.label} instead of {encoding.labels[claim.dim]}"
                )
                yield title, partial(repoint, use, dim.id)


def _refused(plan: EditPlan, finding: Finding) -> Cures:
    encoding, number = plan.encoding, re.match(r"[PXY](\d+)", finding.message)
    index = int(number[1]) if number else 0
    edit: Add | Release
    match finding.code:
        case "y-points-at-r":
            title, edit = f"Remove Y{index}", Release(sum(map(len, encoding.ps)) + index)
        case "empty-p":
            title = f"Give P{index} an R of length 1"
            edit = Add(Row(RowKind.R), len(encoding.rs), 1, Row(RowKind.P, index))
        case "empty-x":
            title, edit = f"Give X{index} an H of length 1", Add(Row(RowKind.X, index), 0, 1)
        case _:
            title, edit = "Add a Y of length 1", Add(Row(RowKind.X), 0, 1, Row(RowKind.Y))
    yield title, partial(plan.then, edit)


def _fit_wave(plan: EditPlan, wave_size: int) -> Cures:
    lanes = plan.encoding.num_lanes
    if lanes % wave_size == 0:
        ways = (Role.LANE, Role.WAVE), (Role.LANE, Role.REGISTER)
        yield from _shifts(plan, lanes // wave_size, *ways)
    elif wave_size % lanes == 0:
        factor = wave_size // lanes
        yield from _shifts(plan, factor, (Role.WAVE, Role.LANE), (Role.REGISTER, Role.LANE))
        copies = Add(Row(RowKind.R), len(plan.encoding.rs), factor, plan.row(Role.LANE))
        yield f"Fill the wave with {factor} copies", partial(plan.then, copies)


def _shifts(plan: EditPlan, factor: int, *ways: tuple[Role, Role]) -> Cures:
    for source, to in ways:
        title = f"Move a factor of {factor} from {OWNER_TITLES[source]} to {OWNER_TITLES[to]}"
        yield title, partial(plan.shift, factor, source, to)


def _least_factor(of: int, number: int, limit: int) -> int:
    least = -(-number // limit)
    return next((n for n in range(least, min(of, MAX_BLOCK_THREADS * least) + 1) if of % n == 0), 1)


def _widen(plan: EditPlan, x: int, width: int) -> Cures:
    encoding = plan.encoding
    own = _in_registers(encoding, x)
    if chosen := _enough(own, width):
        names = listing(dim.label for dim in chosen)
        title = f"Merge {names} at the end of X{x}" if chosen[1:] else f"Put {names} last in X{x}"
        yield title, partial(_gather, plan, x, width)
    lacking = width // gcd(width, prod(dim.length for dim in own))
    spare = [d for d in encoding.dims.values() if d.role is Role.REGISTER and d.x not in (x, None)]
    # Of several wave dims, which CK refuses, a plan edits only the last.
    owners = [f"P{p}" for p in range(len(encoding.ps))][-2:]
    shared = [d for d in reversed(encoding.h_dims(x)) if d.owner in owners]
    trades = [(gcd(lacking, y.length, p.length), y, p) for p in shared for y in spare]
    if trades and (trade := max(trades, key=lambda each: each[0]))[0] > 1:
        factor, y, p = trade
        theirs = f"{OWNER_TITLES[p.role]}'s {p.label}"
        title = f"Trade a factor of {factor} in {y.label} for one of {theirs}"
        yield title, lambda: _gather(_trade(plan, factor, y, p), x, width)


def _close_ranks(plan: EditPlan, x: int) -> Cures:
    """Move the lane dims next to the vector, where they touch the fewest cache lines."""
    dims = plan.encoding.h_dims(x)
    if lanes := [dim for dim in dims if dim.role is Role.LANE and dim.length > 1]:
        has_vector = dims[-1].role is Role.REGISTER
        place = f"right before {dims[-1].label}" if has_vector else "last"
        title = f"Put {listing(dim.label for dim in lanes)} {place} in X{x}"
        yield title, partial(_line_up, plan, x, lanes, len(dims) - has_vector)


def _line_up(plan: EditPlan, x: int, dims: list[Dim], end: int) -> EditPlan:
    """Move these dims of an X, in order, so that they end at this position."""
    if [dim.id.minor for dim in dims] != list(range(end - len(dims), end)):
        for moved, dim in enumerate(dims):
            plan = plan.then(Move(DimId(x + 1, dim.id.minor - moved), Row(RowKind.X, x), end))
    return plan


def _in_registers(encoding: Encoding, x: int) -> list[Dim]:
    return [dim for dim in encoding.h_dims(x) if dim.role is Role.REGISTER and dim.length > 1]


def _enough(dims: list[Dim], width: int) -> list[Dim]:
    """The shortest suffix of these dims that makes the widest vector."""
    reach = gcd(width, prod(dim.length for dim in dims))
    ways = [*([dim] for dim in reversed(dims)), *(dims[n:] for n in reversed(range(len(dims))))]
    return next((way for way in ways if prod(dim.length for dim in way) % reach == 0), [])


def _gather(plan: EditPlan, x: int, width: int) -> EditPlan:
    """Merge Y dims into the last H, since CK vectorises only that one and never fuses two Ys."""
    chosen, end = _enough(_in_registers(plan.encoding, x), width), len(plan.encoding.hs[x])
    plan = _line_up(plan, x, chosen, end)
    for _ in chosen[1:]:
        plan = plan.then(Merge(DimId(x + 1, end - len(chosen))))
    return plan


def _trade(plan: EditPlan, factor: int, y: Dim, p: Dim) -> EditPlan:
    plan, for_threads = plan.cut(y.id, factor, inner=True)
    plan, for_registers = plan.cut(p.id, factor, inner=True)
    # The rest of that dim moves down a place, so that neighbouring threads stay neighbours.
    place = plan.dims_of(p.role).index(for_registers) - (for_registers != p.id)
    return plan.give(for_threads, p.role, place).give(for_registers, Role.REGISTER)
