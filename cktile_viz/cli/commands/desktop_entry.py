"""`desktop-entry`: adds cktile-viz to the Linux desktop's application menu."""

import os
import re
import sys
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from cktile_engine.findings import InputError
from cktile_viz.cli import output
from cktile_viz.cli.options import Json

_ASSETS = files("cktile_assets")


def desktop_entry(
    remove: Annotated[bool, typer.Option("--remove", help="Remove the menu entry.")] = False,
    as_json: Json = False,
) -> None:
    """Add cktile-viz to your desktop's menu of applications."""
    if sys.platform in ("win32", "darwin"):
        raise InputError("desktop entries are for Linux desktops")
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    contents = {
        data / "icons/hicolor/scalable/apps/cktile-viz.svg": _asset("icons/app.svg"),
        data / "applications/cktile-viz.desktop": _entry(),
    }
    for path, text in contents.items():
        try:
            if remove:
                path.unlink(missing_ok=True)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, "utf-8", "surrogateescape")
        except OSError as failure:
            verb = "remove" if remove else "write"
            raise InputError(f"cannot {verb} {path}: {failure.strerror}") from None
    if as_json:
        output.print_json({"files": list(map(str, contents))})
    else:
        output.say("\n".join(f"{'Removed' if remove else 'Wrote'} {path}" for path in contents))


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text("utf-8")


def _entry() -> str:
    """Names this Python by its full path, since the desktop's PATH lacks virtual environments."""
    # The specification escapes once for the quotes, and again for the value.
    quoted = re.sub(r'["`$\\]', r"\\\g<0>", sys.executable).replace("\\", "\\\\")
    command = f'Exec="{quoted.replace("%", "%%")}" -P -m cktile_viz'
    return _asset("cktile-viz.desktop").replace("Exec=cktile-viz", command)
