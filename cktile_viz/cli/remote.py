"""Where a command's jobs run: on which back end, and here or on `--remote`."""

from typing import Annotated, Any

import typer

from cktile_engine.findings import InputError
from cktile_gpu.client import Worker
from cktile_gpu.remote import COMMAND_VARIABLE
from cktile_gpu.reports import BackendName

ABOUT_BACKENDS = "hip is for AMD cards, cuda for NVIDIA, host for the CPU."
Backend = Annotated[BackendName, typer.Option(help=ABOUT_BACKENDS)]


def _option(name: str, metavar: str, text: str, default: str | bool = False) -> Any:
    return typer.Option(
        name, metavar=metavar, help=text, show_default=default, rich_help_panel="Remote card"
    )


Host = Annotated[str | None, _option("--remote", "HOST", "Run there, through ssh.")]
Command = Annotated[
    str | None,
    _option(
        "--remote-command",
        "COMMAND",
        "What starts the worker there.",
        f"${COMMAND_VARIABLE}, or cktile-worker",
    ),
]


def open_worker(host: str | None, command: str | None) -> Worker:
    if host is not None:
        return Worker.remote(host, command)
    if command is not None:
        raise InputError("--remote-command goes with --remote")
    return Worker()
