"""The top-level help and options of `cktile-viz`."""

from typing import Annotated

import typer

from cktile_gpu.protocol import __version__


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"cktile-viz {__version__}")
        raise typer.Exit


def overview(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """See, verify and measure CK Tile layouts. Without a command, FILE opens in the window."""
