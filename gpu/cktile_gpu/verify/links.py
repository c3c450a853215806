"""Runs a case's data path, and adds the result of each link between stages to the report."""

from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from cktile_engine.findings import InputError, Severity, has_errors
from cktile_engine.hardware.memory_instructions import Support
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import StageRole
from cktile_engine.tile.validation import check_encoding
from cktile_engine.wording import listing
from cktile_gpu import paths
from cktile_gpu.backends.base import Backend
from cktile_gpu.case import Case
from cktile_gpu.kernels import kernel_source
from cktile_gpu.messages import OnProgress
from cktile_gpu.refusals import wave_fault
from cktile_gpu.reports import Kernel, LinkReport, Op, VerifyReport
from cktile_gpu.specs import LayoutSpec
from cktile_gpu.verify.arrivals import Arrivals
from cktile_gpu.verify.path_run import PathRun
from cktile_gpu.verify.products import Products

_OPS = {
    StageRole.GLOBAL_LOAD: Op.LOAD,
    StageRole.GLOBAL_STORE: Op.STORE,
    StageRole.LDS_WRITE: Op.LDS,
    StageRole.DIRECT_TO_LDS: Op.ASYNC,
    StageRole.LDS_READ: Op.LDS,
    StageRole.TRANSPOSING_READ: Op.LDS,
}
_EMULATED = (StageRole.DIRECT_TO_LDS, StageRole.TRANSPOSING_READ, StageRole.MULTIPLY)
_OBSERVABLE = {
    "wrong-arrival",
    "lds-unwritten",
    "lds-written-twice",
    "buffers-overlap",
    "k-mismatch",
    "scale-mismatch",
    "accumulator-mismatch",
}


def with_links(
    plain: VerifyReport | None, case: Case, backend: Backend, progress: OnProgress
) -> VerifyReport:
    """`plain` is the report on the layout's own operations, if any were asked for."""
    path, device = case.stages, backend.device
    links = _follow(case, backend, progress)
    mismatches = sum(link.mismatches for link in links)
    as_predicted = all(link.as_predicted for link in links)
    faults = list(_faults(path))
    ops = [_OPS[stage.role] for stage in path if stage.role in _OPS]
    counted = () if plain and Op.LDS in plain.ops else links  # or else it was the same trip
    notes = *(plain.notes if plain else ()), *_notes(path, links), *faults
    touching = (
        s.layout.placement.valid.any() for s in path if s.layout and s.role.in_global_memory
    )
    return VerifyReport(
        name=case.name,
        backend=device.backend,
        device=device.name,
        arch=device.arch,
        ops=tuple(dict.fromkeys(chain(plain.ops if plain else (), ops))) or (Op.LOAD,),
        passed=as_predicted and not (mismatches or faults) and (plain is None or plain.passed),
        as_predicted=as_predicted and (plain is None or plain.as_predicted),
        checked=(plain.checked if plain else 0) + sum(link.checked for link in counted),
        mismatches=(plain.mismatches if plain else 0) + sum(link.mismatches for link in counted)
        or mismatches,
        examples=plain.examples if plain else (),
        elements=plain.elements if plain else (),
        observed=plain.observed if plain else (),
        notes=tuple(dict.fromkeys(notes)),
        touches_memory=plain.touches_memory if plain else all(touching),
        links=links,
        layout=LayoutSpec.of(case),
    )


def _follow(case: Case, backend: Backend, progress: OnProgress) -> tuple[LinkReport, ...]:
    path = case.stages
    if not any(paths.schedule(path)):
        raise InputError("no stage of this path has an input that fits, so there is nothing to run")
    progress(0.0, "Compiling the path")
    with backend.load(kernel_source(case, [Kernel.PATH])) as launch:
        progress(0.5, "Following the elements")
        run = PathRun(path, backend, launch)
        arrivals, products, links = Arrivals(run), None, dict[str, LinkReport]()
        for stage in path:
            if stage.role is not StageRole.MULTIPLY:
                links[stage.name] = arrivals.report(stage)
            elif predicted := path.arrival(stage.name):
                progress(0.8, "Multiplying")
                products = products or Products(run)
                before = path.upstream(stage.name) - {stage.name}
                is_fed_right = not any(links[name].mismatches for name in before)
                links[stage.name] = products.report(stage, predicted, is_fed_right=is_fed_right)
            else:
                links[stage.name] = LinkReport(stage=stage.name)
    for name in run.real_stages:
        links[name] = replace(links[name], instruction=paths.real_instruction(path, path[name]))
    return tuple(links.values())


def _notes(path: DataPath, links: tuple[LinkReport, ...]) -> Iterator[str]:
    if surprises := [link.stage for link in links if not link.as_predicted]:
        yield f"The kernel and the engine disagree about {listing(surprises)}."
    elif any(link.mismatches for link in links):
        yield "The kernel did what CK is predicted to do, but that is not what the path describes."
    if real := [f"{link.instruction} for {link.stage}" for link in links if link.instruction]:
        yield f"The card's own instructions ran: {listing(real)}."
    stood_in = (path[link.stage].role for link in links if not link.instruction)
    roles = dict.fromkeys(role for role in stood_in if role in _EMULATED)
    if emulated := [f"the {role.label}" for role in roles]:
        yield f"Ordinary instructions ran for {listing(emulated)}, emulating the hardware's."
    for stage in path:
        if stage.accesses and stage.accesses.support is Support.DROPS:
            yield f"Only cktile-viz's test kernel can do this: CK emits nothing for {stage.name}."


def _faults(path: DataPath) -> Iterator[str]:
    """Faults of the path itself, which fail the check even if every element arrived."""
    for stage in path:
        assert stage.layout
        if has_errors(check_encoding(stage.layout.encoding)):
            yield f"The encoding of {stage.name} has an error."
        if fault := wave_fault(stage.layout):
            yield fault
        for finding in path.findings(stage.name):
            if finding.severity is Severity.ERROR and finding.code not in _OBSERVABLE:
                yield f"{finding.message}."
