"""The options that choose a job's back end, machine, compiler and CK headers."""

from typing import Annotated

import typer

from cktile_engine.findings import InputError
from cktile_gpu.client import Worker
from cktile_gpu.remote import COMMAND_VARIABLE
from cktile_gpu.reports import BackendName
from cktile_viz.cli.options import options_in

ABOUT_BACKENDS = "Where kernels run: hip on an AMD GPU, cuda on an NVIDIA GPU, host on the CPU."
Backend = Annotated[BackendName, typer.Option(help=ABOUT_BACKENDS)]

_remote = options_in("Remote card")
_WORKER = f"${COMMAND_VARIABLE}, or cktile-worker"
Host = Annotated[str | None, _remote("The ssh host to use instead of this machine.", False, "HOST")]
Command = Annotated[
    str | None,
    _remote("The shell command that starts the worker on that host.", _WORKER, "COMMAND"),
]

_ck = options_in("Real CK")
_COMPILER, _HIP = "$CKTILE_COMPILER, or from PATH", "$CKTILE_HIP_INCLUDE, or ROCm's"
CkInclude = Annotated[str | None, _ck("CK's root or include folder.", "$CK_ROOT", "DIR")]
CompilerName = Annotated[
    str | None, _ck("The hipcc or clang++ to compile with.", _COMPILER, "PROGRAM")
]
HipInclude = Annotated[
    str | None, _ck("The folder of HIP's headers, which a plain clang needs.", _HIP, "DIR")
]
Includes = Annotated[
    list[str] | None, _ck("An extra include folder. Repeatable.", False, "DIR", "-I")
]
Defines = Annotated[
    list[str] | None, _ck("A macro to define. Repeatable.", False, "NAME[=VALUE]", "-D")
]
CompileCommands = Annotated[
    str | None, _ck("The build's compile_commands.json.", "above FILE, or in build/", "PATH")
]
Isa = Annotated[
    bool, _ck("Print the assembly of the kernel that CK compiles to.", False, None, "--isa")
]


def open_worker(host: str | None, command: str | None) -> Worker:
    if host is not None:
        return Worker.remote(host, command)
    if command is not None:
        raise InputError("--remote-command goes with --remote")
    return Worker()
