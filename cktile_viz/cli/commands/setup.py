"""`setup`: fetches a compiler and CK's headers, or installs the worker on a server."""

import shlex
from typing import Annotated

import typer

from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import get_target
from cktile_gpu.real_ck.fetch import fetch_what_is_missing
from cktile_gpu.remote import Remote
from cktile_gpu.remote_setup import install_worker
from cktile_viz.cli import output
from cktile_viz.cli.job_options import Command, Host, open_worker


def setup(
    target: Annotated[
        str | None,
        typer.Option(help="Make sure that the compiler supports this target, such as gfx950."),
    ] = None,
    remote: Host = None,
    remote_command: Command = None,
) -> None:
    """Fetch the clang and the headers that capture needs, or install the worker on a server."""
    open_worker(remote, remote_command)  # refuses options that do not go together
    if remote is None:
        for line in fetch_what_is_missing(target and get_target(target).name):
            output.say(line)
        output.say("Now try: cktile-viz capture gallery:gemm-kernel")
        return
    if target:
        raise InputError("with --remote only the worker is installed, so --target has no use")
    output.say(f"Installing the worker on {remote}. This takes about a minute.")
    command = install_worker(Remote(remote, remote_command))
    with open_worker(remote, command) as worker:
        worker.start()
    output.say(
        f"Now try: cktile-viz doctor --remote {remote} --remote-command {shlex.quote(command)}"
    )
