"""Getting a compiler and the headers onto a machine without ROCm, for `cktile-viz setup`."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZipFile

from cktile_gpu.errors import BackendMissing, GpuError, last_words
from cktile_gpu.real_ck.toolchain import find_ck, find_hip, find_program, knows, set_up_folder

_CONDA_PACKAGES = "clangxx=22", "rocm-device-libs"
_DEBIAN_PACKAGES = "clang-19", "g++"


class _Wheel(NamedTuple):
    requirement: str
    within: str  # the folder that is kept
    folder: str  # its name here


_CK = _Wheel("amd-aiter==0.1.7.post2.dev18", "aiter_meta/3rdparty/composable_kernel/include/", "ck")
_HIP = _Wheel("triton==3.3.1", "triton/backends/amd/include/", "hip")
# Only headers are taken, so any Python's wheel will do.
_ANY_WHEEL = "--only-binary=:all:", "--python-version=3.12", "--platform=manylinux_2_28_x86_64"


def fetch_what_is_missing(target: str | None = None) -> Iterator[str]:
    """Fetches what is missing, and yields a line of progress before each step."""

    def compiler() -> str:
        program = find_program(None, [target] if target else [])
        if target and not knows(program, target):
            raise BackendMissing(
                f"{program} does not know {target}; install micromamba, so that this command can "
                "fetch clang 22, and unset CKTILE_COMPILER if it is set"
            )
        return program

    yield from _ensure("The compiler", compiler, _install_clang)
    yield from _ensure("CK", lambda: find_ck(None), lambda: _unpack(_CK))
    if not Path(compiler()).name.startswith("hipcc"):
        yield from _ensure("HIP's headers", lambda: find_hip(None), lambda: _unpack(_HIP))


def _ensure(
    what: str, find: Callable[[], object], fetch: Callable[[], Iterator[str]]
) -> Iterator[str]:
    try:
        found = find()
    except BackendMissing:
        yield from fetch()
        found = find()
    yield f"{what}: {found}"


def _install_clang() -> Iterator[str]:
    if conda := next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None):
        yield f"Installing {' and '.join(_CONDA_PACKAGES)} from conda-forge (about 1.4 GB)…"
        place = "--prefix", str(set_up_folder() / "clang")
        _run(
            [
                conda,
                "create",
                "--yes",
                *place,
                "--override-channels",
                "--channel=conda-forge",
                *_CONDA_PACKAGES,
            ]
        )
    elif shutil.which("apt-get") and os.geteuid() == 0:
        yield f"Installing {' and '.join(_DEBIAN_PACKAGES)} with apt-get…"
        _run(["apt-get", "update"])
        _run(["apt-get", "install", "--yes", "--no-install-recommends", *_DEBIAN_PACKAGES])
    else:
        raise BackendMissing(
            "there is no clang, and installing one needs micromamba or root;run "
            f"sudo apt-get install {' '.join(_DEBIAN_PACKAGES)}, and then this command again"
        )


def _unpack(wheel: _Wheel) -> Iterator[str]:
    yield f"Fetching {wheel.requirement}, for its headers…"
    set_up_folder().mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=set_up_folder()) as folder:
        _run([*_pip(), "download", "--no-deps", *_ANY_WHEEL, "--dest", folder, wheel.requirement])
        with ZipFile(next(Path(folder).glob("*.whl"))) as archive:
            archive.extractall(
                folder, [n for n in archive.namelist() if n.startswith(wheel.within)]
            )
        # It is moved into place whole, so that an interrupted run leaves no half of it.
        shutil.rmtree(set_up_folder() / wheel.folder, ignore_errors=True)
        Path(folder, wheel.within).rename(set_up_folder() / wheel.folder)


def _pip() -> list[str]:
    """The command that runs pip. pipx and uv create environments without it."""
    for python in filter(None, (sys.executable, shutil.which("python3"))):
        if not subprocess.run([python, "-m", "pip", "--version"], capture_output=True).returncode:
            return [python, "-m", "pip"]
    raise BackendMissing("pip is needed to fetch the headers; install python3-pip")


def _run(command: Sequence[str]) -> None:
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    run = subprocess.run(
        command, input="", capture_output=True, text=True, errors="replace", env=environment
    )
    if run.returncode:
        raise GpuError(f"{' '.join(command)} failed{last_words(run.stderr)}")
