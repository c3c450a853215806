"""Whether a wave's registers fall into fragments that one matrix instruction takes.

An element's index along an X is a part from the lane plus a part from the register, and the
registers are a product over the X dims. So each axis can be judged alone, on one wave.

An instruction does not know which k it is given, only which lanes share one. So an axis that
differs from the instruction's still fits in another order if it groups the lanes alike:

    lane            0-31    32-63
    instruction    k 0-3    k 4-7
    layout         k 0-7    k 8-15     two fragments, in another order
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import takewhile
from math import prod
from typing import NamedTuple

import numpy as np

from cktile_engine.tile.digits import Ints, weighted_digits
from cktile_engine.tile.encoding import Encoding, Role


class Fit(StrEnum):
    EXACT = "exact"
    K_ORDER = "k-order"  # valid if A and B have K in the same order
    ROW_ORDER = "row-order"  # valid if C has its rows or columns in the order of A and B


@dataclass(frozen=True, eq=False)
class Axis:
    """One X dim, as one wave holds it."""

    encoding: Encoding
    x: int

    @cached_property
    def lanes(self) -> tuple[int, ...]:
        """Each lane's first index."""
        return tuple(weighted_digits(self._digits(Role.LANE)).tolist())

    @cached_property
    def leaders(self) -> tuple[int, ...]:
        """For each lane, the first that has the same indices."""
        return tuple(map(self.lanes.index, self.lanes))

    @cached_property
    def offsets(self) -> Ints:
        """What the registers add to a lane's first index, ascending and each once."""
        digits = (digit for digit in self._digits(Role.REGISTER) if digit[1])
        return weighted_digits(sorted(digits, key=lambda digit: -digit[1]))

    @cached_property
    def registers(self) -> Ints:
        """What each register adds, in the registers' order."""
        return weighted_digits(self._digits(Role.REGISTER))

    @cached_property
    def run(self) -> int:
        """How many registers in a row differ along this axis only."""
        digits = (digit for digit in reversed(self._digits(Role.REGISTER)) if digit[0] > 1)
        return prod(length for length, _ in takewhile(lambda digit: digit[1], digits))

    def tiles(self, wanted: "Axis") -> bool:
        if self.lanes != wanted.lanes or len(self.offsets) % len(wanted.offsets):
            return False
        side = wanted.encoding.x_lengths[wanted.x]
        fragments = self.offsets.reshape(-1, len(wanted.offsets))
        return bool((fragments - fragments[:, :1] // side * side == wanted.offsets).all())

    def tiles_in_some_order(self, wanted: "Axis") -> bool:
        return self.leaders == wanted.leaders and len(self.offsets) % len(wanted.offsets) == 0

    def _digits(self, role: Role) -> list[tuple[int, int]]:
        dims = ((i, self.encoding.dims[claim.dim]) for i, claim in enumerate(self.encoding.claims))
        return [
            (dim.length, dim.step if dim.x == self.x and dim.claim == index else 0)
            for index, dim in dims
            if self.encoding.claims[index].role is role
        ]


class Plane(NamedTuple):
    """The rows and then K for an A or B, and the rows and then the columns for a C."""

    rows: Axis
    columns: Axis

    @staticmethod
    def of(encoding: Encoding) -> "Plane":
        """The last two X dims; any before them are batches."""
        return Plane(*(Axis(encoding, x) for x in range(len(encoding.hs))[-2:]))

    @property
    def transposed(self) -> "Plane":
        return Plane(self.columns, self.rows)


class Break(NamedTuple):
    lane: int
    held: tuple[int, int]  # the lane's first element, in the plane's order
    wanted: tuple[int, int] | None  # in its place; None if the lane's registers are at fault
    lanes_right: int


def fit_of(held: Plane, wanted: Plane, *, has_k: bool) -> tuple[Fit, bool] | None:
    """How it fits, and whether each fragment's registers are in a row and in order."""
    pairs = list(zip(held, wanted, strict=True))
    if not all(mine.tiles_in_some_order(theirs) for mine, theirs in pairs):
        return None
    # Lanes may be permuted, as CK's swizzles do. Spreading them out is valid too, but then so many
    # plain loads would be operands that the answer would say nothing.
    mine, theirs = pairs[0 if has_k else 1]
    if set(mine.lanes) != set(theirs.lanes):
        return None
    rows_fit, columns_fit = (mine.tiles(theirs) for mine, theirs in pairs)
    size = len(wanted.rows.registers)
    is_in_a_row = (held.columns if has_k else held.rows).run % size == 0
    if rows_fit and columns_fit:
        if all(np.array_equal(mine.registers[:size], theirs.registers) for mine, theirs in pairs):
            return Fit.EXACT, True
        return (Fit.K_ORDER, True) if has_k and is_in_a_row else (Fit.EXACT, False)
    return Fit.K_ORDER if rows_fit and has_k else Fit.ROW_ORDER, is_in_a_row


def first_break(held: Plane, wanted: Plane, *, has_k: bool) -> Break:
    """For a plane that fits neither exactly nor up to the order of K."""
    columns = wanted.columns.lanes
    if has_k:
        # Any k will do that is shared with the right lanes.
        groups = zip(held.columns.leaders, wanted.columns.leaders, strict=True)
        columns = tuple(
            held.columns.lanes[theirs] if mine == theirs or theirs < lane else columns[lane]
            for lane, (mine, theirs) in enumerate(groups)
        )
    starts = list(zip(held.rows.lanes, held.columns.lanes, strict=True))
    right = list(zip(wanted.rows.lanes, columns, strict=True))
    wrong = [lane for lane, start in enumerate(starts) if start != right[lane]]
    if not wrong:
        return Break(0, starts[0], None, len(starts))
    return Break(wrong[0], starts[wrong[0]], right[wrong[0]], len(starts) - len(wrong))
