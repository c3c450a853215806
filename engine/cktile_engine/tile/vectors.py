"""Why a window's vector is as wide as it is."""

from collections.abc import Iterator
from functools import partial

from cktile_engine.findings import Finding, note, warning
from cktile_engine.hardware.targets import WIDEST_ACCESS_BYTES
from cktile_engine.tile.encoding import Dim, Encoding, Role
from cktile_engine.tile.placement import Placement
from cktile_engine.tile.transforms import UNKNOWN
from cktile_engine.wording import count


def check_vector(
    placement: Placement,
    n_bytes: int,
    along: int | None = None,
    assumed: bool = False,
    merged_into: str | None = None,
) -> Iterator[Finding]:
    """For a vector of `n_bytes`, whose loads the compiler may have merged into a wider instruction.

    `along` is the dim that the guarantees describe, and `assumed` whether we chose them.
    """
    guarantees, width = placement.descriptor.guarantees, placement.traversal.scalar_per_vector
    if along is None:
        promised = (x for x, each in enumerate(guarantees) if each != (UNKNOWN, UNKNOWN))
        along = next(promised, len(guarantees) - 1)
    if (last := last_h(placement.distribution.encoding, along)) is None:
        return
    if width & (width - 1):
        yield warning(
            "odd-vector",
            f"The vector has {width} elements, and CK's buffer loads from global memory "
            "compile only for powers of two",
            last.span,
            "Promise a power of two as the view's vector length.",
        )
    if n_bytes < WIDEST_ACCESS_BYTES:
        loads = "Loads are scalar" if width == 1 else f"Vectors have only {count(width, 'element')}"
        cause = _cause(placement, along, last, assumed)
        if merged_into:
            loads = f"CK's vectors have only {count(width, 'element')}"
            cause += f". The compiler merges their loads into {merged_into}"
        yield note(
            "narrow-vector",
            f"{loads} ({n_bytes} of {WIDEST_ACCESS_BYTES} B): {cause}",
            last.span,
            _other_contiguous_dim(placement, along),
        )


def misalignments(placement: Placement, along: int, width: int) -> list[str]:
    """The facts about the tensor that vectors of this width do not divide."""
    steps = placement.descriptor.steps_at(placement.origin)
    facts = [(f"the length of X{along}", len(placement.descriptor.extents[along]))]
    facts += [(f"the origin along X{along}", placement.origin[along])]
    facts += [(f"the stride of X{x}", step) for x, step in enumerate(steps) if x != along]
    return [f"{what} is {number}" for what, number in facts if number % width]


def last_h(encoding: Encoding, x: int) -> Dim | None:
    return next(reversed(encoding.h_dims(x)), None)


def register_run(encoding: Encoding, x: int) -> int:
    """The longest vector that this X could have."""
    last = last_h(encoding, x)
    return last.length if last and last.role is Role.REGISTER else 1


def _cause(placement: Placement, along: int, last: Dim, assumed: bool) -> str:
    length, stride = placement.descriptor.guarantees[along]
    where = f"{last.name}, the last H of the contiguous dim X{along},"
    if last.id not in placement.distribution.encoding.ys:
        return f"{where} belongs to {f'the {last.role}' if last.owner else 'nothing'}, not a Y"
    if last.length == placement.traversal.scalar_per_vector:
        return f"{where} is {last.length}"
    if stride != 1:
        return f"the view does not guarantee stride 1 along X{along}"
    if length == UNKNOWN:
        return "the view guarantees no vector length"
    limits = misalignments(placement, along, 2 * length) if assumed else []
    because = f", all that can be assumed when {' and '.join(limits)}" if limits else ""
    return f"{last.name} is {last.length} and the view guarantees {length}{because}"


def _other_contiguous_dim(placement: Placement, along: int) -> str | None:
    reach = partial(register_run, placement.distribution.encoding)
    steps = placement.descriptor.steps_at(placement.origin)
    best = max(range(len(steps)), key=lambda x: (reach(x), x == along))
    meant = f"The layout looks meant for a contiguous X{best}, where a Y has {reach(best)} in a row"
    if 1 in steps and steps[best] != 1 and best == along and reach(best) > 1:
        return f"{meant}, but it is X{steps.index(1)} that has stride 1."
    return f"{meant}." if best != along else None
