"""Encodings made from encodings. Dims keep their names through all of these."""

from collections.abc import Iterable, Mapping, Sequence

from cktile_engine.findings import Finding, InputError, announce, warning
from cktile_engine.tile.encoding import DimId, Encoding
from cktile_engine.tile.validation import require, structural_errors
from cktile_engine.wording import count


def make_embed_tile_distribution_encoding(outer: Encoding, inner: Encoding) -> Encoding:
    """A grid of inner tiles: the outer dims come first in every list."""
    require(structural_errors(outer) + structural_errors(inner))
    if len(outer.hs) != len(inner.hs):
        raise InputError(
            f"the outer encoding has {count(len(outer.hs), 'X dim')} "
            f"and the inner one has {len(inner.hs)}"
        )

    def shifted(dims: Iterable[DimId]) -> list[DimId]:
        return [DimId(major, len(outer.rhs[major]) + minor) for major, minor in dims]

    return assemble(
        [first + second for first, second in zip(outer.rhs, inner.rhs, strict=True)],
        [*outer.ps, *map(shifted, inner.ps)],
        [*outer.ys, *shifted(inner.ys)],
    )


def make_reduce_tile_distribution_encoding(encoding: Encoding, dims: Sequence[int]) -> Encoding:
    reduced = reduce_dims(encoding, dims)
    announce(check_reduce(encoding))
    return reduced


def reduce_dims(encoding: Encoding, dims: Sequence[int]) -> Encoding:
    """The encoding after reducing these X dims: their Ys go, and their other Hs become Rs."""
    require(structural_errors(encoding))
    if len(set(dims)) != len(dims) or not all(0 <= x < len(encoding.hs) for x in dims):
        raise InputError(
            f"the dims to reduce must differ and lie in 0 to {len(encoding.hs) - 1}, "
            f"but are {list(map(int, dims))}"
        )
    rhs: list[list[int]] = [[]]
    moved: dict[DimId, DimId] = {}
    for major, lengths in enumerate(encoding.rhs):
        is_reduced = major - 1 in dims
        if major and not is_reduced:
            rhs.append([])
        new_major = 0 if is_reduced else len(rhs) - 1
        for minor, length in enumerate(lengths):
            if not (is_reduced and (major, minor) in encoding.ys):
                moved[DimId(major, minor)] = DimId(new_major, len(rhs[new_major]))
                rhs[new_major].append(length)
    if shared := [dim for parts in encoding.ps for dim in parts if dim not in moved]:
        raise InputError(f"{encoding.labels[shared[0]]} is used by both a P and a reduced Y")
    return assemble(
        rhs,
        [[moved[dim] for dim in parts] for parts in encoding.ps],
        [moved[dim] for dim in encoding.ys if dim in moved],
    )


def check_reduce(encoding: Encoding) -> tuple[Finding, ...]:
    longest = max(map(len, encoding.rhs))
    return tuple(
        warning(
            "ck-refuses-reduce",
            f"CK's reduce does not compile, because P{p} has {len(parts)} parts and the longest "
            f"R or H list only {longest}",
            fix="Spell the reduced encoding out instead.",
        )
        for p, parts in enumerate(encoding.ps)
        if len(parts) > longest
    )


def tile_distribution_encoding_shuffle(encoding: Encoding, order: Sequence[int]) -> Encoding:
    """New Y i is old Y `order[i]`."""
    require(structural_errors(encoding))
    if not all(0 <= y < len(encoding.ys) for y in order):
        raise InputError(
            f"a shuffle of {count(len(encoding.ys), 'Y dim')} cannot name {list(map(int, order))}"
        )
    return assemble(encoding.rhs, encoding.ps, [encoding.ys[y] for y in order])


def from_roles(
    lengths: Mapping[str, int],
    rhs: Sequence[Sequence[str]],
    ps: Sequence[Sequence[str]],
    ys: Sequence[str],
) -> Encoding:
    """Like `assemble`, with every dim given by name."""
    ids = {name: DimId(i, j) for i, names in enumerate(rhs) for j, name in enumerate(names)}
    return assemble(
        [[lengths[name] for name in names] for names in rhs],
        [[ids[name] for name in names] for names in ps],
        [ids[name] for name in ys],
    )


def assemble(
    rhs: Sequence[Sequence[int]], ps: Sequence[Sequence[DimId]], ys: Sequence[DimId]
) -> Encoding:
    """An encoding from its lengths by major and the dims of each owner."""
    return Encoding(
        rhs[0],
        rhs[1:],
        [[dim.major for dim in parts] for parts in ps],
        [[dim.minor for dim in parts] for parts in ps],
        [dim.major for dim in ys],
        [dim.minor for dim in ys],
    )
