"""CK's `tile_distribution_encoding`: who owns each digit of a tile coordinate.

Every tile axis X is written in mixed radix, and its digits are the H dims. An R dim is a digit
of no axis, so it makes copies. Each digit goes to a P dim (wave or lane) or to a Y dim (register),
which name it by (major, minor): major 0 is the R list, and major k the H list of X dim k - 1.

Below, the lane takes the rows and the high digit of the columns, and a register the low digit:

>>> encoding = Encoding([], [[2], [2, 3]], [[1, 2]], [[0, 0]], [2], [1])
>>> encoding.x_lengths, encoding.p_lengths, encoding.y_lengths
((2, 6), (4,), (3,))
>>> [(dim.name, dim.owner) for dim in encoding.dims.values()]
[('H1.0', 'P0'), ('H2.0', 'P0'), ('H2.1', 'Y0')]
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from cktile_engine.findings import Span

if TYPE_CHECKING:
    from cktile_engine.tile.detail import EncodingDetail

FIELDS = ("rs", "hs", "ps_major", "ps_minor", "ys_major", "ys_minor")
FIELD_TITLES = ("R lengths", "H lengths", "P major", "P minor", "Y major", "Y minor")
NESTED_FIELDS = ("hs", "ps_major", "ps_minor")


class SourceInt(int):
    """A number that remembers how the source wrote it, so that messages can say `K1`."""

    name: str | None
    span: Span | None
    cause: str | None  # the division that rounded it down, if one did

    def __new__(
        cls, value: int, name: str | None = None, span: Span | None = None, cause: str | None = None
    ) -> Self:
        number = super().__new__(cls, value)
        number.name, number.span, number.cause = name, span, cause
        return number


def sourced(number: int) -> SourceInt:
    return number if isinstance(number, SourceInt) else SourceInt(number)


class DimId(NamedTuple):
    major: int
    minor: int


class Role(StrEnum):
    WAVE = "wave"
    LANE = "lane"
    REGISTER = "register"
    UNUSED = "unused"


class Claim(NamedTuple):
    """One entry of the P or Y sequences, which is one digit of the thread or register number."""

    owner: str  # "P0", "Y1"
    role: Role
    dim: DimId


@dataclass(frozen=True)
class Dim:
    """One R or H dim."""

    id: DimId
    length: int
    name: str
    span: Span | None
    step: int  # how far one step of this digit moves along its X; 0 for an R
    claim: int | None  # which of `Encoding.claims` drives it
    owner: str | None
    role: Role
    label: str  # its name as pictures and messages show it

    @property
    def x(self) -> int | None:
        return self.id.major - 1 if self.id.major else None


@dataclass(frozen=True, init=False)
class Encoding:
    """CK's six sequences. They are not validated here; `check_encoding` reports what is wrong."""

    rs: tuple[int, ...]
    hs: tuple[tuple[int, ...], ...]
    ps_major: tuple[tuple[int, ...], ...]
    ps_minor: tuple[tuple[int, ...], ...]
    ys_major: tuple[int, ...]
    ys_minor: tuple[int, ...]
    span: Span | None = field(compare=False, repr=False)
    is_wave_level: bool = field(compare=False, repr=False)
    """Whether a single P dim is the wave rather than the lane, as CK of 2026 allows."""

    def __init__(
        self,
        rs: Sequence[int],
        hs: Sequence[Sequence[int]],
        ps_major: Sequence[Sequence[int]],
        ps_minor: Sequence[Sequence[int]],
        ys_major: Sequence[int],
        ys_minor: Sequence[int],
        span: Span | None = None,
        is_wave_level: bool = False,
    ) -> None:
        vars(self).update(
            rs=tuple(rs),
            hs=tuple(map(tuple, hs)),
            ps_major=tuple(map(tuple, ps_major)),
            ps_minor=tuple(map(tuple, ps_minor)),
            ys_major=tuple(ys_major),
            ys_minor=tuple(ys_minor),
            span=span,
            is_wave_level=is_wave_level,
        )

    def to_dict(self) -> dict[str, Any]:
        """The six fields as plain lists; `Encoding(**fields)` is the inverse."""
        return {
            name: [list(map(int, part)) for part in getattr(self, name)]
            if name in NESTED_FIELDS
            else list(map(int, getattr(self, name)))
            for name in FIELDS
        }

    @property
    def rhs(self) -> tuple[tuple[int, ...], ...]:
        """The lengths by major."""
        return (self.rs, *self.hs)

    @cached_property
    def ps(self) -> tuple[tuple[DimId, ...], ...]:
        pairs = zip(self.ps_major, self.ps_minor, strict=True)
        return tuple(tuple(map(DimId, majors, minors)) for majors, minors in pairs)

    @cached_property
    def ys(self) -> tuple[DimId, ...]:
        return tuple(map(DimId, self.ys_major, self.ys_minor))

    @property
    def detail(self) -> "EncodingDetail":
        from cktile_engine.tile.detail import EncodingDetail  # it is built on this module

        return EncodingDetail(self)

    def length_of(self, dim: DimId) -> int:
        return int(self.rhs[dim.major][dim.minor])

    @cached_property
    def x_lengths(self) -> tuple[int, ...]:
        return tuple(int(prod(lengths)) for lengths in self.hs)

    @cached_property
    def p_lengths(self) -> tuple[int, ...]:
        return tuple(prod(map(self.length_of, parts)) for parts in self.ps)

    @cached_property
    def y_lengths(self) -> tuple[int, ...]:
        return tuple(map(self.length_of, self.ys))

    @property
    def num_threads(self) -> int:
        return prod(self.p_lengths)

    @property
    def has_lane_dim(self) -> bool:
        return len(self.ps) > self.is_wave_level

    def with_lanes(self, wave_size: int) -> "Encoding":
        """Add lanes to a wave-level encoding. All lanes of a wave get the wave's coordinates."""
        if self.has_lane_dim or not self.ps:
            return self
        return replace(
            self,
            rs=(*self.rs, SourceInt(wave_size, "lanes")),
            ps_major=(*self.ps_major, (0,)),
            ps_minor=(*self.ps_minor, (len(self.rs),)),
        )

    @property
    def num_lanes(self) -> int:
        return self.p_lengths[-1] if self.has_lane_dim else 1

    @property
    def num_waves(self) -> int:
        return prod(self.p_lengths[:-1] if self.has_lane_dim else self.p_lengths)

    @property
    def thread_buffer_size(self) -> int:
        return prod(self.y_lengths)

    @cached_property
    def claims(self) -> tuple[Claim, ...]:
        """The digits of `thread * thread_buffer_size + register`, most significant first."""
        lane = len(self.ps) - 1 if self.has_lane_dim else None
        of_threads = [
            Claim(f"P{p}", Role.LANE if p == lane else Role.WAVE, dim)
            for p, parts in enumerate(self.ps)
            for dim in parts
        ]
        return (*of_threads, *(Claim(f"Y{y}", Role.REGISTER, dim) for y, dim in enumerate(self.ys)))

    @cached_property
    def dims(self) -> dict[DimId, Dim]:
        """Every R and H dim, in source order."""
        winners = self._winning_claims()
        dims = {}
        for dim, name in self.names.items():
            lengths = self.rhs[dim.major]
            winner = winners.get(dim)
            dims[dim] = Dim(
                id=dim,
                length=self.length_of(dim),
                name=name,
                span=sourced(lengths[dim.minor]).span,
                step=int(prod(lengths[dim.minor + 1 :])) if dim.major else 0,
                claim=winner,
                owner=None if winner is None else self.claims[winner].owner,
                role=Role.UNUSED if winner is None else self.claims[winner].role,
                label=self.labels[dim],
            )
        return dims

    def h_dims(self, x: int) -> list[Dim]:
        return [dim for dim in self.dims.values() if dim.x == x]

    @cached_property
    def names(self) -> dict[DimId, str]:
        """The user's name for each dim, or `R0` and `H<major>.<minor>` where there is none."""
        given = {
            DimId(major, minor): sourced(length).name
            for major, lengths in enumerate(self.rhs)
            for minor, length in enumerate(lengths)
        }
        uses = Counter(given.values())
        names = {}
        for dim, name in given.items():
            place = f"H{dim.major}.{dim.minor}" if dim.major else f"R{dim.minor}"
            names[dim] = place if name is None else name if uses[name] == 1 else f"{name} ({place})"
        return names

    @cached_property
    def labels(self) -> dict[DimId, str]:
        """The dims' names for display, changed where they could be mistaken for an X, Y or P dim.

        CK's 2D patterns call their H dims X0, X1, Y0 and so on, so those get their C++ scope.
        """
        scope = "Pattern::" if {"X0", "X1", "Y1", "Y2"} <= {*self.names.values()} else "::"
        return {dim: re.sub(r"^(?=[XYP]\d+\b)", scope, name) for dim, name in self.names.items()}

    def _winning_claims(self) -> dict[DimId, int]:
        # CK's adaptor assigns the Ys in order and then the Ps from last to first, and the last
        # assignment stays: P beats Y, the earlier P wins, the later Y wins.
        def moment(index: int) -> tuple[bool, int, int]:
            claim = self.claims[index]
            is_p = claim.role is not Role.REGISTER
            return is_p, -int(claim.owner[1:]) if is_p else 0, index

        return {self.claims[i].dim: i for i in sorted(range(len(self.claims)), key=moment)}

    @cached_property
    def span_lengths(self) -> tuple[tuple[int, ...], ...]:
        """Per X dim, the lengths of its Y-owned H dims, in H order."""
        spans = []
        for major in range(1, len(self.hs) + 1):
            owned = [dim for dim in self.ys if dim.major == major]
            lengths = [self.length_of(dim) for dim in sorted(set(owned))]
            # CK counts an H that two Ys use twice, but fills it in once.
            spans.append((*lengths, *[-1] * (len(owned) - len(lengths))))
        return tuple(spans)
