"""A slip is one wrong number among the majors and minors. It often gives several findings at once.

Here the lane's second minor should be 0. H2.1 is then no longer used twice, H2.0 is used, and the
wave has its 64 lanes:

>>> slipped = Encoding([], [[16], [4, 8]], [[1, 2]], [[0, 1]], [2], [1])
>>> [(slip.title, slip.cured.num_lanes) for slip in find_slips(slipped, 64)]
[('Point P0 at H2.0 instead of H2.1', 64)]
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice

from cktile_engine.findings import Span
from cktile_engine.hardware.targets import MAX_BLOCK_THREADS, TARGETS
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.encoding import DimId, Encoding, Role, sourced
from cktile_engine.tile.validation import shape_errors, structural_errors

_WAVE_SIZES = {target.wave_size for target in TARGETS.values()}
_USUAL_WAVES = 1, 4
_MOST_SLIPS = 3
_MOST_TRIED = 32


@dataclass(frozen=True)
class Slip:
    encoding: Encoding
    claim: int  # in `Encoding.claims`
    meant: DimId  # it shares its major or its minor with what is written

    @property
    def written(self) -> DimId:
        return self.encoding.claims[self.claim].dim

    @property
    def right_number(self) -> int:
        return self.meant[self.written.major == self.meant.major]

    @property
    def span(self) -> Span | None:
        """Of the wrong number."""
        return sourced(self.written[self.written.major == self.meant.major]).span

    @property
    def title(self) -> str:
        names, (major, minor) = self.encoding.labels, self.written
        wrong = names.get(self.written, f"major {major}, minor {minor}")
        claims = self.encoding.claims
        owner = claims[self.claim].owner
        if claims.count(claims[self.claim]) > 1:
            owner = f"entry {sum(each.owner == owner for each in claims[: self.claim])} of {owner}"
        return f"Point {owner} at {names[self.meant]} instead of {wrong}"

    @cached_property
    def cured(self) -> Encoding:
        encoding, dims = self.encoding, [claim.dim for claim in self.encoding.claims]
        dims[self.claim] = self.meant
        rest = iter(dims)
        ps = [list(islice(rest, len(parts))) for parts in encoding.ps]
        return assemble(encoding.rhs, ps, list(rest))


def find_slips(encoding: Encoding, wave_size: int | None) -> list[Slip]:
    """The single-number fixes, most likely first.

    Omit `wave_size` for the outer half of an embed.
    """
    if shape_errors(encoding):
        return []
    tried = islice(_candidates(encoding), _MOST_TRIED)
    slips = [slip for slip in tried if not structural_errors(slip.cured)]
    if wave_size and _fills_a_wave(encoding, wave_size):
        slips = [slip for slip in slips if slip.cured.num_lanes in _WAVE_SIZES]
    slips = [slip for slip in slips if slip.cured.num_lanes == wave_size] or slips
    slips.reverse()  # among equals the later use, since CK follows a P rather than a Y
    return sorted(slips, key=lambda slip: _oddness(slip.cured, wave_size))[:_MOST_SLIPS]


def _candidates(encoding: Encoding) -> Iterator[Slip]:
    """A slip leaves the intended dim unused, and points at a missing, used or length-1 dim."""
    claims, uses = encoding.claims, Counter(claim.dim for claim in encoding.claims)
    idle = [dim for dim in encoding.labels if dim not in uses]
    missed = [dim for dim in idle if encoding.length_of(dim) > 1]
    suspects = [
        index
        for index, (_, role, dim) in enumerate(claims)
        if dim not in encoding.labels or not _may_own(role, dim)
    ] or [index for index, claim in enumerate(claims) if uses[claim.dim] > 1]
    if not suspects and missed:
        suspects = [i for i, claim in enumerate(claims) if encoding.length_of(claim.dim) == 1]
    for index in suspects:
        _, role, written = claims[index]
        for dim in missed or idle:
            if _may_own(role, dim) and (dim.major == written.major or dim.minor == written.minor):
                yield Slip(encoding, index, dim)


def _may_own(role: Role, dim: DimId) -> bool:
    return dim.major != 0 or role is not Role.REGISTER


def _fills_a_wave(encoding: Encoding, wave_size: int) -> bool:
    return not structural_errors(encoding) and encoding.num_lanes == wave_size


def _oddness(encoding: Encoding, wave_size: int | None) -> tuple[int, ...]:
    """Sort key: how unlike a hand-written encoding this is, with the strongest sign first."""
    return (
        bool(wave_size) and encoding.num_lanes not in _WAVE_SIZES,
        encoding.num_threads > MAX_BLOCK_THREADS,
        sum(dim.x is not None and dim.owner is None for dim in encoding.dims.values()),
        _disorder(encoding),
        bool(wave_size) and encoding.num_waves not in _USUAL_WAVES,
        DimId(len(encoding.hs), len(encoding.rhs[-1]) - 1) not in encoding.ys,  # the vector
        sum(first > then for first, then in combinations(encoding.ys, 2)),
    )


def _disorder(encoding: Encoding) -> int:
    """An owner mostly lists the dims of one X in order, and waves lie outside lanes."""
    threads = [dim for parts in encoding.ps for dim in parts]
    pairs = (*combinations(threads, 2), *combinations(encoding.ys, 2))
    return sum(first.major == then.major and first.minor > then.minor for first, then in pairs)
