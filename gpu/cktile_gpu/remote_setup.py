"""Installs this version of the worker on a server, or in a container there."""

import base64
import io
import os
import subprocess
import zipfile
from dataclasses import replace
from pathlib import Path

import cktile_engine
from cktile_engine.findings import InputError
from cktile_gpu import worker_installer
from cktile_gpu.errors import GpuError, RemoteUnavailable
from cktile_gpu.remote import COMMAND_VARIABLE, WORKER_AT_END, Remote

REQUIREMENTS = [
    *("hip-python[compiler]>=10", "Jinja2>=3.1", "ml_dtypes>=0.5", "msgspec>=0.19"),
    *("numpy>=2.0", "tomlkit>=0.13"),
]
FOR_NVIDIA = ["cuda-bindings>=13,<14", "nvidia-cuda-nvrtc>=13,<14"]


def install_worker(remote: Remote) -> str:
    """Installs the worker, and returns the command that starts it, keeping any docker or srun
    prefix.
    """
    given = remote.command or os.environ.get(COMMAND_VARIABLE) or "cktile-worker"
    if not WORKER_AT_END.search(given):
        raise InputError(
            "to install a worker, the remote command must end in cktile-worker, "
            "as 'docker exec -i NAME cktile-worker' does"
        )
    way_in = WORKER_AT_END.sub("", given)
    script = installer_script()
    command = replace(remote, command=f"{way_in}python3 -").ssh_command()
    try:
        done = subprocess.run(
            command, input=script, capture_output=True, text=True, errors="replace"
        )
    except FileNotFoundError:
        raise remote.lack_of_ssh() from None
    if failure := remote.why_no_way_in(done.returncode, done.stderr):
        raise failure
    if done.returncode:
        raise GpuError(f"installing on {remote.host} failed:\n{done.stderr.strip()[-2000:]}")
    if not (path := done.stdout.strip().rpartition("\n")[2]).endswith("cktile-worker"):
        raise RemoteUnavailable(remote.closed_input())
    return way_in + path


def installer_script() -> str:
    script = Path(worker_installer.__file__).read_text("utf-8")
    return f"{script}install({_packages()!r}, {REQUIREMENTS}, {FOR_NVIDIA})\n"


def _packages() -> str:
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for folder in (Path(cktile_engine.__file__).parent, Path(__file__).parent):
            for path in folder.rglob("*"):
                if path.is_file() and path.suffix != ".pyc":
                    archive.write(path, path.relative_to(folder.parent))
    return base64.b64encode(data.getvalue()).decode()
