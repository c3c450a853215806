"""`evaluate`: has the compiler evaluate a C++ expression against CK's headers."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cktile_engine.document.storage import SUFFIX
from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import TARGETS, get_target
from cktile_gpu.messages import Toolchain
from cktile_viz import gallery
from cktile_viz.cli import output
from cktile_viz.cli.ending import Status
from cktile_viz.cli.job_options import (
    CkInclude,
    Command,
    CompilerName,
    HipInclude,
    Host,
    Includes,
    open_worker,
)
from cktile_viz.cli.options import Json
from cktile_viz.sources import open_document

_AMD_TARGETS = ", ".join(name for name, target in TARGETS.items() if target.is_amd)


def evaluate(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="C++ that compiles after ck_tile/core.hpp, or - for standard input.",
        ),
    ],
    expression: Annotated[
        str,
        typer.Argument(
            metavar="EXPR",
            help="A C++ type or expression that gives an encoding, a distribution or a number.",
        ),
    ],
    target: Annotated[str, typer.Option(help=f"{_AMD_TARGETS}.")] = "gfx942",
    ck_include: CkInclude = None,
    compiler: CompilerName = None,
    hip_include: HipInclude = None,
    includes: Includes = None,
    remote: Host = None,
    remote_command: Command = None,
    as_json: Json = False,
) -> None:
    """Have the compiler evaluate an expression against real CK, and print it as C++."""
    toolchain = Toolchain(ck_include, compiler, hip_include, tuple(includes or ()))
    with open_worker(remote, remote_command) as worker:
        source = _source(file, is_reachable=remote is None)
        result = worker.evaluate(source, expression, toolchain, get_target(target).name)
    if as_json:
        output.print_json(result)
    elif result.text:
        sys.stdout.write(f"{result.text.rstrip()}\n")
    if result.error:
        output.say(output.plain("error: ", "bold red"), result.error, stderr=True)
        raise typer.Exit(Status.FAILED)


def _source(file: str, *, is_reachable: bool) -> str:
    document = open_document(file)
    source = document.source
    for finding in document.read().findings:
        if finding.code == "limit":  # such nesting crashes the compiler
            raise InputError(f"{file}: {finding.message}")
    path = Path(file).absolute()
    if file.startswith(gallery.PREFIX) or path.suffix.lower() in (SUFFIX, ".json"):
        return source
    # #include the file where possible, so that its own includes and `#pragma once` work. Its text
    # is pasted instead for a pipe, a remote compiler, or a path that would break the directive.
    is_spellable = not {'"', "\n"} & set(str(path))
    can_include = is_reachable and is_spellable and file != "-" and path.is_file()
    return f'#include "{path}"' if can_include else source
