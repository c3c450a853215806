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

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
STAMP = VENV / "installed"
DISPLAY = runpy.run_path(str(ROOT / "cktile_viz" / "display.py"))


def install_system_packages(packages: list[str]) -> bool:
    """With root or a sudo that asks no password. Otherwise it prints the command."""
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
    pip = [str(VENV / "bin" / "python"), "-m", "pip", "--disable-pip-version-check", "--quiet"]
    if subprocess.run([*pip, "install", "-e", requirement], cwd=ROOT, check=False).returncode:
        sys.exit("pip could not install cktile-viz; its message is above.")
    STAMP.write_text(" ".join([digest, *sorted(extras)]))


def _succeeds(command: list[str]) -> bool:
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 (this is what says so)
        sys.exit("cktile-viz needs Python 3.11 or later; choose one with make PYTHON=python3.11")
    update_environment({*sys.argv[1:], *hardware_extras()})
    libraries = DISPLAY["missing_libraries"](window=DISPLAY["has_display"]())
    # What cannot be installed is not fatal: all but the drawing works without it.
    install_system_packages(libraries + DISPLAY["missing_fonts"]())


if __name__ == "__main__":
    main()
