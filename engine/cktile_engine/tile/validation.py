"""Everything that can be wrong with an encoding on its own, checked in one place."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import prod

from cktile_engine import limits
from cktile_engine.findings import Finding, InputError, Span, error, warning, worst_first
from cktile_engine.tile.encoding import Claim, Dim, DimId, Encoding, sourced
from cktile_engine.wording import count, listing, shape

CK_MAX_P_AND_Y_DIMS = 10


def check_encoding(encoding: Encoding, *, outer: bool = False) -> tuple[Finding, ...]:
    """All findings, worst first. The `outer` half of an embed may have any P dims."""
    if broken := structural_errors(encoding):
        return broken
    found = [*_length_errors(encoding), *_refused_ys(encoding), *_ownership(encoding)]
    found += _rounded_lengths(encoding)
    if not outer:
        found += _refused_as_distribution(encoding)
    return worst_first(found)


def structural_errors(encoding: Encoding) -> tuple[Finding, ...]:
    """Errors that make the sequences meaningless, so that not even lengths can be computed."""
    return shape_errors(encoding) or tuple(_dangling(encoding))


def shape_errors(encoding: Encoding) -> tuple[Finding, ...]:
    """Errors that prevent pairing the majors with the minors."""
    return tuple(_too_many_dims(encoding)) or tuple(_unpaired(encoding))


def blocking_errors(encoding: Encoding) -> tuple[Finding, ...]:
    """Errors that prevent computing the tile. With any other finding, CK's result can be shown."""
    return structural_errors(encoding) or tuple(_length_errors(encoding))


def require(errors: tuple[Finding, ...]) -> None:
    if errors:
        raise InputError(errors[0].message)


def require_tile(lengths: Sequence[int]) -> None:
    """Validate a tile shape that has no encoding yet."""
    if not 1 <= len(lengths) <= limits.MAX_X_DIMS or min(lengths) < 1:
        raise InputError(f"a tile is 1 to {limits.MAX_X_DIMS} lengths, each at least 1")
    if prod(lengths) > limits.MAX_ELEMENTS:
        raise InputError(f"{shape(lengths)} elements are over the limit of 2^22")


def _too_many_dims(encoding: Encoding) -> Iterator[Finding]:
    for number, limit, what in (
        (len(encoding.hs), limits.MAX_X_DIMS, "X dims"),
        (sum(map(len, encoding.rhs)), limits.MAX_RH_DIMS, "R and H dims"),
        (
            sum(len(majors) or 1 for majors in encoding.ps_major) + len(encoding.ys_major),
            limits.MAX_RH_DIMS,
            "P and Y entries",
        ),
    ):
        if number > limit:
            yield error("limit", f"{number} {what} are over the limit of {limit}", encoding.span)


def _unpaired(encoding: Encoding) -> Iterator[Finding]:
    if len(encoding.ps_major) != len(encoding.ps_minor):
        yield error(
            "major-minor-mismatch",
            f"P major has {count(len(encoding.ps_major), 'sequence')} "
            f"and P minor has {len(encoding.ps_minor)}",
            encoding.span,
            "Give both one sequence per P dim.",
        )
        return
    names = [f"P{p}" for p in range(len(encoding.ps_major))]
    for name, majors, minors in zip(
        [*names, "Y"],
        [*encoding.ps_major, encoding.ys_major],
        [*encoding.ps_minor, encoding.ys_minor],
        strict=True,
    ):
        if len(majors) != len(minors):
            yield error(
                "major-minor-mismatch",
                f"{name} major has {count(len(majors), 'entry', 'entries')} "
                f"and {name} minor has {len(minors)}",
                sourced(max(majors, minors, key=len)[-1]).span or encoding.span,
                "Give every major a minor.",
            )


def _dangling(encoding: Encoding) -> Iterator[Finding]:
    for owner, _, (major, minor) in encoding.claims:
        if not 0 <= major <= len(encoding.hs):
            yield error(
                "major-out-of-range",
                f"{owner} has major {major}, but with {count(len(encoding.hs), 'X dim')} "
                f"the last major is {len(encoding.hs)}",
                sourced(major).span or encoding.span,
                "Major 0 is R, and major k is X dim k − 1.",
            )
        elif not 0 <= minor < len(encoding.rhs[major]):
            names = [name for dim, name in encoding.labels.items() if dim.major == major]
            has = f"only {count(len(names), 'dim')} ({', '.join(names)})" if names else "no dims"
            yield error(
                "minor-out-of-range",
                f"{owner} has minor {minor}, but major {major} has {has}",
                sourced(minor).span or encoding.span,
                "Minors count from 0.",
            )


def _length_errors(encoding: Encoding) -> Iterator[Finding]:
    empty = [dim for dim in encoding.dims.values() if dim.length <= 0]
    for dim in empty:
        cause = sourced(encoding.rhs[dim.id.major][dim.id.minor]).cause
        yield error(
            "zero-length" if dim.length == 0 else "negative-length",
            f"{_title(encoding, dim)} is {dim.length}" + (f" because {cause}" if cause else ""),
            dim.span or encoding.span,
            "Every length must be at least 1.",
        )
    if not encoding.hs:
        yield error("no-x", "The tile has no X dims", encoding.span)
    if empty:
        return
    slots = (encoding.num_threads, encoding.thread_buffer_size)
    for lengths, what in ((encoding.x_lengths, "elements"), (slots, "threads × registers")):
        if prod(lengths) > limits.MAX_ELEMENTS:
            yield error(
                "limit",
                f"{shape(lengths)} {what} are over the limit of 2^22 ({limits.MAX_ELEMENTS})",
                encoding.span,
            )
            return


def _rounded_lengths(encoding: Encoding) -> Iterator[Finding]:
    for dim in encoding.dims.values():
        cause = sourced(encoding.rhs[dim.id.major][dim.id.minor]).cause
        if cause and dim.length > 0:
            yield warning(
                "truncated-length",
                f"{_title(encoding, dim)} is {dim.length} because {cause}",
                dim.span,
                "The tile is then smaller than was asked for. Choose lengths that divide.",
            )


def _refused_ys(encoding: Encoding) -> Iterator[Finding]:
    for y, dim in enumerate(encoding.ys):
        if dim.major == 0:
            yield error(
                "y-points-at-r",
                f"Y{y} points at R (major 0), which CK refuses",
                sourced(dim.major).span or encoding.span,
                "The majors of X dims start at 1.",
            )


def _refused_as_distribution(encoding: Encoding) -> Iterator[Finding]:
    at = encoding.span
    if not encoding.ys:
        yield error("no-y", "There is no Y dim, which CK refuses", at, "Give a Y an H of length 1.")
    if not encoding.ps:
        yield warning(
            "no-p", "There is no P dim, so CK takes this only as an embed's outer half", at
        )
    if len(encoding.ps) > 2:
        yield error(
            "too-many-p",
            f"There are {len(encoding.ps)} P dims; CK takes one (lane) or two (wave, lane)",
            at,
        )
    for p, parts in enumerate(encoding.ps):
        if not parts:
            yield error("empty-p", f"P{p} is empty, which CK refuses", at, "Give it an R of 1.")
    if (total := len(encoding.ps) + len(encoding.ys)) > CK_MAX_P_AND_Y_DIMS:
        yield error(
            "too-many-dims",
            f"There are {total} P and Y dims together; CK takes at most {CK_MAX_P_AND_Y_DIMS}",
            at,
        )
    for x, lengths in enumerate(encoding.hs):
        if not lengths:
            yield error("empty-x", f"X{x} has no H dims", at, "Give it an H of length 1.")


def _ownership(encoding: Encoding) -> Iterator[Finding]:
    users: dict[DimId, list[Claim]] = defaultdict(list)
    for claim in encoding.claims:
        users[claim.dim].append(claim)
    for dim in encoding.dims.values():
        if len(users[dim.id]) > 1:
            yield _used_twice(encoding, dim, users[dim.id])
        elif not users[dim.id] and dim.length > 1:
            yield _unused(encoding, dim)


def _used_twice(encoding: Encoding, dim: Dim, users: list[Claim]) -> Finding:
    owners = list(dict.fromkeys(claim.owner for claim in users))
    if len(owners) == 1:
        uses = f"more than once by {owners[0]}"
    else:
        uses = f"by {'both ' if len(owners) == 2 else ''}{listing(owners)}"
    message = f"{_title(encoding, dim)} is used {uses}"
    ignored = next((claim for claim in users if claim.owner != dim.owner), users[0])
    at: Span | None = sourced(ignored.dim.minor).span or encoding.span
    if dim.x is None:
        return warning("r-used-twice", message, at, "Give each of them an R dim of its own.")
    fix = f"CK follows {dim.owner} alone, so the same elements are loaded again. Keep one use."
    return error("h-used-twice", message, at, fix)


def _unused(encoding: Encoding, dim: Dim) -> Finding:
    message = f"{_title(encoding, dim)}, of length {dim.length}, is used by no P or Y"
    at = dim.span or encoding.span
    if dim.x is None:
        return warning("r-unused", f"{message}, so it makes no copies", at, "Give it to a P.")
    return warning(
        "h-unused",
        f"{message}, so {dim.length - 1} of every {dim.length} elements are never loaded",
        at,
        f"Give (major {dim.id.major}, minor {dim.id.minor}) to a P or a Y.",
    )


def _title(encoding: Encoding, dim: Dim) -> str:
    major, minor = dim.id
    is_named = sourced(encoding.rhs[major][minor]).name is not None
    return dim.label if is_named else f"{dim.label} (major {major}, minor {minor})"
