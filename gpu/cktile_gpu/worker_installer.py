"""Installs the worker on the machine that runs this file, under `~/.local/share/cktile-viz`.

`cktile-viz setup --remote` pipes it into the server's `python3`, followed by a call of `install`.
That Python may be as old as 3.8, so the file uses only what that has.
"""

from __future__ import annotations

import base64
import io
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

_OLDEST_PYTHON = (3, 11)
_DESCRIBE = "import sys; print('%d.%d' % sys.version_info[:2], sys._base_executable)"


def install(packages: str, requirements: list[str], for_nvidia: list[str]) -> None:
    """`packages` is a zip file in base 64. The last line that is printed is the worker's path."""
    home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "cktile-viz")
    version, python = _python(home)
    shutil.rmtree(new := home / "new worker", ignore_errors=True)
    zipfile.ZipFile(io.BytesIO(base64.b64decode(packages))).extractall(new)
    if wanted := requirements + for_nvidia * Path("/dev/nvidiactl").exists():
        _pip(new, "--python-version", version, "--only-binary=:all:", *wanted)
    # Remove the old worker only once the new one is installed.
    shutil.rmtree(home / "worker", ignore_errors=True)
    new.rename(home / "worker")
    folder = Path(sysconfig.get_path("scripts"))  # where pip would put a program
    if not os.access(folder, os.W_OK):
        (folder := Path.home() / ".local/bin").mkdir(parents=True, exist_ok=True)
    (launcher := folder / "cktile-worker").unlink(missing_ok=True)  # it may be pipx's link
    start = shlex.join([f"PYTHONPATH={home / 'worker'}", python, "-P", "-s", "-m"])
    launcher.write_text(f'#!/bin/sh\nexec env {start} cktile_gpu.worker "$@"\n')
    launcher.chmod(0o755)
    print(launcher)


def _python(home: Path) -> tuple[str, str]:
    """The version and path of a Python that is new enough.

    If necessary, uv finds or fetches one.
    """
    if sys.version_info >= _OLDEST_PYTHON:
        return "{}.{}".format(*sys.version_info), sys.executable
    _pip(home / "uv", "--upgrade", "uv")
    wanted = ">={}.{},<3.15".format(*_OLDEST_PYTHON)
    command = [str(home / "uv/bin/uv"), "run", "--no-project", "--python", wanted, "python"]
    environment = {**os.environ, "UV_PYTHON_INSTALL_DIR": str(home / "python")}
    version, _, path = _run([*command, "-c", _DESCRIBE], environment).strip().partition(" ")
    return version, path


def _pip(target: Path, *arguments: str) -> None:
    _run([sys.executable, "-m", "pip", "install", "--quiet", "--target", str(target), *arguments])


def _run(command: list[str], environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    )
    if done.returncode:
        sys.exit(f"{shlex.join(command[:4])} failed; its message is above")
    return done.stdout.decode()
