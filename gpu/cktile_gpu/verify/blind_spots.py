"""Notes on what a check could not have detected, so that a pass is not over-read."""

from collections.abc import Iterator, Sequence

from cktile_engine.layout import strides_overlap
from cktile_engine.wording import count, point
from cktile_gpu.case import Case
from cktile_gpu.reports import Op, op_names


def touches_memory(case: Case) -> bool:
    return any(placement.valid.any() for placement in case.placements)


def blind_spots(case: Case, ops: Sequence[Op]) -> Iterator[str]:
    for moves, placement in enumerate(case.placements):
        if not placement.valid.any():
            when = f"After {count(moves, 'move')}, the" if moves else "The"
            yield (
                f"{when} window at {point(placement.origin)} is wholly masked and makes no memory "
                f"access. There, the {op_names(ops)} cannot show a misplaced element."
            )
    if Op.LDS in ops and not case.lds_write.valid.any():
        yield "The LDS descriptor masks the whole tile, so nothing was written to LDS."
    tensor = case.layout.tensor
    if case.view is None and strides_overlap(tensor.lengths, tensor.strides):
        yield (
            "The strides give several elements the same offset, so a mix-up among those cannot "
            "be detected."
        )
