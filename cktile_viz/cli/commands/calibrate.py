"""`calibrate`: measures the GPU's LDS banking rules, and runs a self-test of every operation."""

import platform
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated

import msgspec
import typer

from cktile_engine.document import resolve_path
from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import TARGETS
from cktile_engine.layout import Layout, Settings
from cktile_engine.tile.encoding import Encoding
from cktile_gpu import Case, GpuError, Op, Worker, protocol
from cktile_gpu.calibration import phases_text
from cktile_gpu.reports import BackendName, Calibration, MeasuredRule
from cktile_viz import calibrations, describe
from cktile_viz.cli import output
from cktile_viz.cli.checks import Check, attempt
from cktile_viz.cli.ending import Status
from cktile_viz.cli.job_options import Backend, Command, Host, open_worker
from cktile_viz.cli.options import Json
from cktile_viz.gallery import gallery_document

_WAVE_OF_PAIRS = Encoding([], [[4, 4, 2], [32, 2]], [[1], [1, 2]], [[1], [2, 0]], [1, 2], [0, 1])
_COALESCED = Encoding([], [[2, 4, 8], [8, 8]], [[1], [1, 2]], [[1], [2, 0]], [1, 2], [0, 1])
_PATHS = ("gemm-path", "transposing-path", "mx-fp4-path")


def calibrate(
    backend: Backend = BackendName.AUTO,
    keep: Annotated[
        bool,
        typer.Option(
            "--keep", help="Save the measured rules, and use them for this target from now on."
        ),
    ] = False,
    forget: Annotated[
        bool,
        typer.Option(
            "--forget",
            help="Delete all saved calibrations and use the built-in rules. Measures nothing.",
        ),
    ] = False,
    remote: Host = None,
    remote_command: Command = None,
    as_json: Json = False,
) -> None:
    """Measure the card's LDS banks and lane phases, and test every operation on it."""
    if forget:
        if keep:
            raise InputError("give --keep or --forget, not both")
        calibrations.kept_file().unlink(missing_ok=True)
        output.say("All targets use the built-in rules.", stderr=as_json)
        if as_json:
            output.print_json({"rules": [], "differences": []})
        return
    if keep:
        calibrations.kept()  # a damaged file is refused before anything is measured
    with open_worker(remote, remote_command) as worker:
        found = worker.calibrate(backend)
        checks = [attempt(*each) for each in _self_tests(worker, found.backend)]
    if as_json:
        tests = [check._asdict() for check in checks]
        output.print_json(msgspec.to_builtins(found) | {"self_test": tests, "about": _about(found)})
    else:
        _print(found, checks)
    n_sound = sum(each.is_sound for each in found.rules)
    if keep and n_sound and found.arch in TARGETS:
        calibrations.keep(found)
        where = f"for {found.arch}, in {calibrations.kept_file()}"
        output.say(f"Kept {n_sound} of {len(found.rules)} rules {where}.", stderr=as_json)
    elif keep:
        why = f"{found.arch} is not one of the targets" if n_sound else "no rule was found"
        output.say(f"Nothing was kept, because {why}.", stderr=as_json)
    elif found.arch in TARGETS and not as_json:
        output.say(f"With --keep, answers for {found.arch} use the measured rules.")
    if n_sound < len(found.rules) or not all(check.ok for check in checks):
        raise typer.Exit(Status.FAILED)


def _self_tests(worker: Worker, backend: str) -> Iterator[tuple[str, Callable[[], str]]]:
    def verified(case: Case, *ops: Op) -> str:
        report = worker.verify(case, backend, ops)
        if not report.passed:
            raise GpuError(" ".join([describe.verdict(report), *report.notes]))
        return " ".join([f"{report.checked} registers are right.", *report.notes])

    def measured() -> str:
        (result,) = worker.bench([Layout(_COALESCED)], backend).results
        return f"{result.gb_per_s:.0f} GB/s, {result.fraction_of_copy:.3f} of the device copy."

    # The rows are misaligned and the window straddles an edge, as in the hardest real cases.
    edge = Settings(lengths=(30, 48), strides=(50, 1), vector_length=2, pad=True)
    for op in Op:
        yield op, partial(verified, Case(Layout(_WAVE_OF_PAIRS, edge)), op)
    for name in _PATHS:
        yield name, partial(verified, Case.of_path(resolve_path(gallery_document(name)).path))
    yield "bandwidth", measured


def _about(found: Calibration) -> str:
    return (
        f"cktile-viz {protocol.__version__} with Python {platform.python_version()}, on "
        f"{found.device} ({found.arch}) through the {found.backend} back end and {found.compiler}"
    )


def _print(found: Calibration, checks: list[Check]) -> None:
    output.say(f"{_about(found)}\n")
    output.print_rows(map(_row, found.rules), ("LDS", "banks", "predicts", "lanes served together"))
    if found.arch not in TARGETS:
        output.say(f"\nThere are no built-in rules for {found.arch} to compare with.")
    else:
        output.say(
            "\n" + "\n".join(found.differences or ["All of this matches the built-in rules."])
        )
    output.say("")
    rows = ((name, "passed" if ok else "FAILED", detail) for name, ok, detail in checks)
    output.print_rows(rows, ("self-test", "", ""))
    output.say("\nIf you report a bug, please paste all of the above.")


def _row(rule: MeasuredRule) -> tuple[str, ...]:
    lanes = rule.problem or phases_text(rule.phases)
    lanes += ", twice as many if they ask in pairs" * rule.merges_pairs
    banks = str(rule.banks) if rule.is_sound else "not found"
    return f"{rule.direction} {rule.bytes_per_lane} B", banks, f"{rule.agreement:.0%}", lanes
