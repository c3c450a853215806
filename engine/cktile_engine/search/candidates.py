"""The encodings that `suggest` chooses among.

Each X is split into at most a repeat, a wave and a lane digit, in any order, and the contiguous X
ends in the vector. Encodings that differ only in the order of registers, the numbering of waves,
dims of length 1, or a vector narrower than the same elements allow, are one candidate.

>>> [each.encoding().hs for each in candidates((256,), along=0, widest=2, lanes=64, waves=1)]
[((2, 64, 2),), ((64, 2, 2),), ((4, 64, 1),)]
"""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import cache
from itertools import islice, permutations, product
from math import gcd, prod
from typing import NamedTuple

from cktile_engine.access.strided import StridedAccesses
from cktile_engine.hardware.dtypes import DataType
from cktile_engine.tile.algebra import assemble, make_embed_tile_distribution_encoding
from cktile_engine.tile.digits import divisors, memory_order
from cktile_engine.tile.encoding import DimId, Encoding, SourceInt
from cktile_engine.tile.validation import CK_MAX_P_AND_Y_DIMS

MAX_CANDIDATES = 100_000


class Digit(StrEnum):
    REPEAT = "repeat"
    WAVE = "wave"
    LANE = "lane"
    VECTOR = "vector"


Row = tuple[tuple[Digit, int], ...]  # the digits of one list, slowest first


class Candidate(NamedTuple):
    """An encoding in a form that is cheap to make by the thousand."""

    rows: tuple[Row, ...]  # by major
    majors: tuple[int, ...]  # the order of the wave and repeat digits, slowest first
    lane_majors: tuple[int, ...]

    def encoding(self) -> Encoding:
        def having(part: Digit, majors: Sequence[int]) -> list[DimId]:
            return [
                DimId(major, minor)
                for major in majors
                for minor, (owner, _) in enumerate(self.rows[major])
                if owner is part
            ]

        rs, *hs = ([length for _, length in row] for row in self.rows)
        ps = having(Digit.WAVE, self.majors), having(Digit.LANE, self.lane_majors)
        return assemble(
            [rs, *(row or [1] for row in hs)],
            [parts for parts in ps if parts],
            having(Digit.REPEAT, self.majors) + having(Digit.VECTOR, self.majors),
        )

    def shares(self, major: int) -> dict[Digit, int]:
        """How much of this list each kind of digit takes."""
        return dict.fromkeys(Digit, 1) | dict(self.rows[major])

    def pattern(self, strides: Sequence[int], start: int, dtype: DataType) -> StridedAccesses:
        """The candidate's global loads, computed without building a layout. `start` is in bytes."""
        steps: dict[Digit, dict[int, tuple[int, int]]] = {part: {} for part in Digit}
        for major in self.majors:
            stride = strides[major - 1] if major else 0
            for part, length in reversed(self.rows[major]):
                steps[part][major] = length, dtype.bytes_of(stride)
                stride *= length
        ((vector, _),) = steps[Digit.VECTOR].values()
        return StridedAccesses(
            width=dtype.bytes_of(vector),
            start=start,
            lanes=tuple(steps[Digit.LANE][major] for major in self.lane_majors),
            waves=tuple(steps[Digit.WAVE].values()),
            repeats=tuple(steps[Digit.REPEAT].values()),
        )


def candidates(
    tile: Sequence[int], along: int, widest: int, lanes: int, waves: int, pack: int = 1
) -> Iterator[Candidate]:
    """Wide vectors and lanes along memory come first, so a search that is cut short loses least."""
    stored = memory_order(len(tile), along)
    majors = (0, *(x + 1 for x in stored))
    splits = _splits([tile[x] for x in stored], widest, lanes, waves, pack)
    for vector, shares in islice(splits, MAX_CANDIDATES):
        if sum(repeat > 1 for repeat, _, _ in shares) + 2 + (waves > 1) > CK_MAX_P_AND_Y_DIMS:
            continue
        options = [_orders(*share) for share in shares]
        options[0] = options[0][:1]  # the order of R dims means nothing
        options[-1] = tuple(
            (*row, (Digit.VECTOR, vector))
            for row in options[-1]
            # CK would take a wider vector from a repeat that lies just above this one.
            if not (row and row[-1][0] is Digit.REPEAT and gcd(row[-1][1], widest // vector) > 1)
        )
        spread = [major for major, share in zip(majors, shares, strict=True) if share[2] > 1]
        lane_orders = [
            (*(major for major in spread if major != fastest), fastest)
            for fastest in reversed(spread)
        ]
        by_major = [options[majors.index(major)] for major in range(len(majors))]
        for rows in product(*by_major):
            yield from (Candidate(rows, majors, order) for order in lane_orders)


def operand_encodings(
    tile: Sequence[int], warp: Encoding, waves: int, axes: str
) -> Iterator[Encoding]:
    """The warp's operand in every grid of repeats and waves that a block GEMM could give it.

    Waves never share out K. Those along the axis that the operand lacks hold copies.
    """
    grid = [length // part for length, part in zip(tile, warp.x_lengths, strict=True)]
    room = [waves if "K" in axes else 1, grid[0], 1 if "K" in axes else grid[1]]
    for copies, *shares in sorted(_shares(waves, room)):
        options = [_orders(n // share, share, 1) for n, share in zip(grid, shares, strict=True)]
        for rows in product(*options):
            named = [
                tuple((part, SourceInt(n, axis + _NAMES[part])) for part, n in row)
                for axis, row in zip(axes, rows, strict=True)
            ]
            rs: Row = ((Digit.WAVE, SourceInt(copies, "WaveCopies")),) if copies > 1 else ()
            outer = Candidate((rs, *named), (0, 1, 2), ()).encoding()
            hs = [lengths if row else () for lengths, row in zip(outer.hs, rows, strict=True)]
            outer = assemble([outer.rs, *hs], outer.ps, outer.ys)
            yield make_embed_tile_distribution_encoding(outer, warp)


_NAMES = {Digit.REPEAT: "Iter", Digit.WAVE: "Warp"}


def _splits(
    stored: list[int], widest: int, lanes: int, waves: int, pack: int
) -> Iterator[tuple[int, list[tuple[int, int, int]]]]:
    """A vector, and the (repeat, wave, lane) lengths of the copies and of each stored dim."""
    threads = lanes * waves
    copies = threads // gcd(threads, prod(stored) // pack)
    for vector in (pack * packs for packs in reversed(divisors(widest // pack))):
        room = [*stored[:-1], stored[-1] // vector]
        if threads // gcd(threads, prod(room)) > copies:
            continue  # copies waste whole loads, so a narrower vector is the lesser evil
        for lane_copies in divisors(gcd(copies, lanes)):
            wave_copies = copies // lane_copies
            if waves % wave_copies:
                continue
            for of_lanes in _shares(lanes // lane_copies, room):
                left = [n // share for n, share in zip(room, of_lanes, strict=True)]
                for of_waves in _shares(waves // wave_copies, left):
                    repeats = [n // share for n, share in zip(left, of_waves, strict=True)]
                    shares = zip(repeats, of_waves, of_lanes, strict=True)
                    yield vector, [(1, wave_copies, lane_copies), *shares]


def _shares(total: int, room: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Each way to write `total` as a product of divisors of `room`, largest last factor first."""
    if not room:
        yield ()
        return
    for last in reversed(divisors(gcd(total, room[-1]))):
        if prod(room[:-1]) % (total // last) == 0:
            yield from ((*others, last) for others in _shares(total // last, room[:-1]))


@cache
def _orders(repeat: int, wave: int, lane: int) -> tuple[Row, ...]:
    digits = (Digit.REPEAT, repeat), (Digit.WAVE, wave), (Digit.LANE, lane)
    return tuple(permutations(digit for digit in digits if digit[1] > 1))
