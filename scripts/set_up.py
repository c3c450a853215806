"""Brings `.venv` and Qt's system libraries up to date. The arguments are extras to install.

This runs before anything is installed, so it uses the standard library only.
"""

import ctypes.util
import hashlib
import importlib.util
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
STAMP = VENV / "installed"
TOOLCHAINS = ROOT / ".toolchains"
CK_WHEEL = "amd-aiter==0.1.7.post2.dev18"
CK_ROOT = TOOLCHAINS / "aiter_meta/3rdparty/composable_kernel"
DISPLAY = runpy.run_path(str(ROOT / "cktile_viz" / "display.py"))


def install_system_packages(packages: list[str]) -> bool:
    """Installs them as root or with passwordless sudo. Otherwise it prints the command to run."""
    if not packages:
        return True
    prefix = [] if os.geteuid() == 0 else ["sudo", "-n"]
    apt = [*prefix, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    if shutil.which("apt-get") and shutil.which(apt[0]) and _succeeds([*prefix, "true"]):
        print(f"Installing {' '.join(packages)} ...", file=sys.stderr)
        _succeeds([*apt, "update"])  # one broken source should not stop the rest
        if _succeeds([*apt, "install", "-y", "--no-install-recommends", *packages]):
            return True
    command = DISPLAY["install_command"](packages)
    print(f"System packages are missing. On Debian or Ubuntu, run:\n  {command}", file=sys.stderr)
    return False


def hardware_extras() -> set[str]:
    extras = set()
    if ctypes.util.find_library("cuda") or shutil.which("nvidia-smi"):
        extras.add("cuda")
    if Path(os.environ.get("ROCM_PATH") or "/opt/rocm").is_dir():
        extras.add("isa")
    return extras


def update_environment(extras: set[str]) -> None:
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = STAMP.read_text().split() if STAMP.exists() else []
    if {digest, *extras} <= set(stamp):
        return
    extras |= set(stamp[1:])
    if not (VENV / "bin" / "pip").exists():
        # Debian ships this part of the standard library apart.
        package = "python{}.{}-venv".format(*sys.version_info)
        if not (importlib.util.find_spec("ensurepip") or install_system_packages([package])):
            sys.exit(1)
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
    requirement = f".[{','.join(sorted(extras))}]" if extras else "."
    print(f"Installing {requirement} into .venv ...", file=sys.stderr)
    _pip("install", "-e", requirement)
    STAMP.write_text(" ".join([digest, *sorted(extras)]))


def fetch_ck_headers() -> None:
    """Takes CK's headers from AMD's own wheel, which avoids cloning all of CK."""
    if "CK_ROOT" in os.environ or (CK_ROOT / "example").is_dir():
        return
    print(f"Fetching CK's headers into {TOOLCHAINS.name} ...", file=sys.stderr)
    with TemporaryDirectory() as folder:
        _pip("download", "--no-deps", "--dest", folder, CK_WHEEL)
        with ZipFile(next(Path(folder).iterdir())) as wheel:
            root = CK_ROOT.relative_to(TOOLCHAINS)
            wanted = f"{root}/include/", f"{root}/example/ck_tile/"
            wheel.extractall(TOOLCHAINS, (n for n in wheel.namelist() if n.startswith(wanted)))


def _pip(*arguments: str) -> None:
    pip = [str(VENV / "bin" / "python"), "-m", "pip", "--disable-pip-version-check", "--quiet"]
    if subprocess.run([*pip, *arguments], cwd=ROOT, stdout=sys.stderr, check=False).returncode:
        sys.exit(f"pip could not {arguments[0]} {arguments[-1]}; its message is above.")


def _succeeds(command: list[str]) -> bool:
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 (this is what says so)
        sys.exit("cktile-viz needs Python 3.11 or later; choose one with make PYTHON=python3.11")
    update_environment({*sys.argv[1:], *hardware_extras()})
    if "bench" in sys.argv:
        fetch_ck_headers()
    libraries = DISPLAY["missing_libraries"](window=DISPLAY["has_display"]())
    # A missing system package is not fatal: everything but drawing works without it.
    install_system_packages(libraries + DISPLAY["missing_fonts"]())


if __name__ == "__main__":
    main()
