"""Running a layout's operations, and comparing what happens with what the engine predicts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice, product

import numpy as np

from cktile_engine.findings import Severity, has_errors
from cktile_engine.layout import Layout
from cktile_engine.tile.hazards import check_placement
from cktile_engine.tile.validation import check_encoding
from cktile_gpu.backends.base import Backend, require_block
from cktile_gpu.case import Case
from cktile_gpu.kernels import kernel_notes, kernel_source, launch_shape
from cktile_gpu.messages import OnProgress
from cktile_gpu.refusals import require_buildable, require_verifiable, usual_ops, wave_fault
from cktile_gpu.reports import Kernel, Mismatch, Op, VerifyReport, op_names
from cktile_gpu.specs import LayoutSpec
from cktile_gpu.verify import lds, windows
from cktile_gpu.verify.blind_spots import blind_spots, touches_memory
from cktile_gpu.verify.kernel_run import Allocation, KernelRun, require_room
from cktile_gpu.verify.links import with_links
from cktile_gpu.verify.results import CheckResult

_EXAMPLES_PER_OP = 5
_CHECKS: dict[Op, Callable[[KernelRun], CheckResult]] = {
    Op.LOAD: windows.load,
    Op.STORE: windows.store,
    Op.UPDATE: windows.update,
    Op.LDS: lds.round_trip,
    Op.ASYNC: lds.async_load,
}


def verify(
    subject: Case | Layout,
    backend: Backend,
    ops: Sequence[Op] = (),
    progress: OnProgress = lambda fraction, words: None,
) -> VerifyReport:
    case = Case.of(subject)
    ops = tuple(dict.fromkeys(ops)) or usual_ops(case)
    if case.path is None:
        return _verify_ops(case, backend, ops, progress)
    require_buildable(case, Kernel.PATH)
    require_block(backend.device, *launch_shape(case, Kernel.PATH, backend.device.wave_size))
    return with_links(
        _verify_ops(case, backend, ops, progress) if ops else None, case, backend, progress
    )


def _verify_ops(
    case: Case, backend: Backend, ops: tuple[Op, ...], progress: OnProgress
) -> VerifyReport:
    for op in ops:
        require_verifiable(case, op)
    spans = [Allocation.around(placement, case.layout.dtype) for placement in case.placements]
    require_room(case, backend, ops, spans)
    if Op.ASYNC in ops:
        lds.async_places(case)  # refuses vectors that do not fit
    steps = list(product(ops, range(len(spans))))
    results: dict[Op, list[CheckResult]] = {op: [] for op in ops}
    progress(0.0, "Compiling")
    how = dict[Op, str]()
    with backend.load(kernel_source(case, map(Kernel, ops))) as launch:
        for done, (op, moves) in enumerate(steps):
            progress((1 + done / len(steps)) / 2, f"Checking the {op_names([op])}")
            with ExitStack() as stack:
                run = KernelRun(case, op, moves, spans[moves], backend, launch, stack)
                results[op].append(_CHECKS[op](run).with_escapes(op, run.escapes()))
                if op is Op.ASYNC:
                    ran = (
                        "The card's own instruction"
                        if run.has_loaded_directly()
                        else "Ordinary instructions"
                    )
                    how[op] = f"{ran} ran for the direct-to-LDS load."
    if Op.ASYNC in ops and (case.layout.lds or case.layout.settings.lds_strides):
        how[Op.ASYNC] += (
            " It was checked in its raw form, and not with the LDS buffer that was given. "
            "For that, use --lds-write async."
        )
    every = list(chain(*results.values()))
    mismatches = sum(result.mismatches for result in every)
    as_predicted = all(result.as_predicted for result in every)
    faults = list(_faults(case, ops))
    causes = _causes(case, bool(mismatches) and as_predicted)
    return VerifyReport(
        name=case.name,
        backend=backend.device.backend,
        device=backend.device.name,
        arch=backend.device.arch,
        ops=ops,
        passed=not (mismatches or faults or wave_fault(case.layout)),
        as_predicted=as_predicted,
        checked=sum(result.checked for result in every),
        mismatches=mismatches,
        examples=tuple(chain(*map(_examples, results.values()))),
        elements=tuple(np.unique(np.concatenate([each.elements for each in every])).tolist()),
        observed=tuple(seen for result in every for seen in result.observed if seen.slots),
        notes=(
            *causes,
            *blind_spots(case, ops),
            *kernel_notes(case, backend.device.arch),
            *how.values(),
            *faults,
        ),
        touches_memory=touches_memory(case),
        layout=LayoutSpec.of(case),
    )


def _examples(results: list[CheckResult]) -> Iterator[Mismatch]:
    return islice(chain(*(result.examples for result in results)), _EXAMPLES_PER_OP)


def _faults(case: Case, ops: Sequence[Op]) -> Iterator[str]:
    """Faults of the layout itself, which fail the check even if the kernel ran as predicted."""
    if has_errors(check_encoding(case.layout.encoding)):
        yield "The encoding itself has an error."
    if case.reader and Op.LDS in ops:
        if has_errors(check_encoding(case.reader.encoding)):
            yield "The reader's encoding has an error."
        if (lanes := case.reader.encoding.num_lanes) != case.layout.target.wave_size:
            yield f"The reader's lane dim is {lanes}, which is not the target's wave size."
        if case.layout.distribution.holes.any():
            yield "The writer leaves holes in the tile, which the reader finds unwritten."


def _causes(case: Case, is_foreseen: bool) -> Iterator[str]:
    found = (each for placement in case.placements for each in check_placement(placement))
    serious = dict.fromkeys((f.code, f.message) for f in found if f.severity is not Severity.NOTE)
    if is_foreseen:
        yield (
            "The kernel did what CK is predicted to do, but that is not what the layout describes."
        )
    for code, message in serious:
        if is_foreseen:
            yield f"{message}."
        elif code == "vector-straddles-edge":  # no register is misplaced, and yet it does harm
            yield f"The data is still wrong, as it is in CK. {message}."
        elif code == "window-overrun":
            yield f"Outside the tensor there is no right element, only what CK does. {message}."
