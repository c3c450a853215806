"""Finding a HIP compiler and the headers, and the flags that go with them."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import get_target
from cktile_gpu.backends.base import run_compiler
from cktile_gpu.errors import BackendMissing
from cktile_gpu.messages import Toolchain

_GET_CK = (
    "give --ck-include, or set CK_ROOT, to a clone of github.com/ROCm/composable_kernel "
    "or to ROCm's include folder"
)
_GET_COMPILER = (
    "install ROCm's hipcc or clang 19 or later, or name one with --compiler or CKTILE_COMPILER"
)
_GET_HIP = (
    "install ROCm's HIP headers (hip-dev), "
    "or name their folder with --hip-include or CKTILE_HIP_INCLUDE"
)
_CK_HEADER = "ck_tile/core.hpp"
_HIP_HEADER = "hip/hip_runtime.h"
_FLAGS = (
    *("--driver-mode=g++", "-std=c++20", "-w", "-fno-color-diagnostics"),
    # Every error with its whole trail and nothing else, to tell whose it is.
    *("-fno-caret-diagnostics", "-ferror-limit=0", "-fdiagnostics-show-note-include-stack"),
    *("-ftemplate-backtrace-limit=0", "-fconstexpr-backtrace-limit=0"),
    "-fbracket-depth=8192",  # CK's static_for is a fold
)


class Limits(NamedTuple):
    """How far the compiler follows a recursion or a loop."""

    template_depth: int
    constexpr_steps: int


# CK is built with these. Under higher ones, an endless recursion takes minutes to fail.
_CLANGS_OWN = Limits(template_depth=1024, constexpr_steps=1 << 20)


@dataclass(frozen=True)
class Compiler:
    name: str
    command: tuple[str, ...]
    ck_include: Path
    has_device_library: bool
    limits: Limits

    def for_target(self, target: str) -> list[str]:
        return [
            *self.command,
            f"-ftemplate-depth={self.limits.template_depth}",
            f"-fconstexpr-steps={self.limits.constexpr_steps}",
            f"--offload-arch={target}",
        ]


def require_amd(target: str) -> None:
    if not get_target(target).is_amd:
        raise InputError(f"CK compiles for AMD targets only, not for {target}")


def find_compiler(toolchain: Toolchain, limits: Limits = _CLANGS_OWN) -> Compiler:
    ck = _ck_include(toolchain.ck_include or os.environ.get("CK_ROOT"))
    program = _program(toolchain.compiler or os.environ.get("CKTILE_COMPILER"))
    version = re.search(r"^.*clang version [\d.]+", _ask(program, "--version"), re.MULTILINE)
    if version is None:
        raise BackendMissing(f"{program} is neither hipcc nor clang; {_GET_COMPILER}")
    command = [program, *_FLAGS, f"-I{ck}"]
    command += (f"-I{Path(folder).expanduser().resolve()}" for folder in toolchain.includes)
    is_hipcc = Path(program).name.startswith("hipcc")
    if not is_hipcc:
        # What clang would add for itself if it found a whole ROCm, which it need not have.
        hip = _hip_include(toolchain.hip_include or os.environ.get("CKTILE_HIP_INCLUDE"))
        wrappers = Path(_ask(program, "-print-resource-dir").strip(), "include/cuda_wrappers")
        command += ["-nogpulib", "-nogpuinc", "-isystem", str(wrappers), "-idirafter", str(hip)]
        command += ["-include", "__clang_hip_runtime_wrapper.h"]
    name = f"hipcc ({version[0]})" if is_hipcc else version[0]
    return Compiler(name, tuple(command), ck, has_device_library=is_hipcc, limits=limits)


def _ck_include(given: str | None) -> Path:
    if not given:
        raise BackendMissing(f"CK's headers are needed; {_GET_CK}")
    if found := _include_folder(given, _CK_HEADER):
        return found
    raise BackendMissing(f"{given} does not hold CK's {_CK_HEADER}; {_GET_CK}")


def _hip_include(given: str | None) -> Path:
    places = [given] if given else [_rocm(), "/usr/include"]
    for place in places:
        if found := _include_folder(place, _HIP_HEADER):
            return found
    raise BackendMissing(
        f"clang needs {_HIP_HEADER}, which is not in {' or '.join(places)}; {_GET_HIP}"
    )


def _include_folder(given: str, header: str) -> Path | None:
    """From a project's root, its include folder, or the library's own folder in that."""
    folder = Path(given).expanduser().resolve()
    nearby = (folder, folder / "include", folder.parent) if folder.is_dir() else ()
    return next((each for each in nearby if (each / header).is_file()), None)


def _program(given: str | None) -> str:
    if given:
        if found := shutil.which(Path(given).expanduser()):
            return str(found)
        raise BackendMissing(f"there is no compiler named {given}; {_GET_COMPILER}")
    # A distribution's plain clang++ is often older than a numbered one beside it.
    numbered = [
        path for folder in os.get_exec_path() for path in Path(folder).glob("clang++-[0-9][0-9]")
    ]
    newest_first = sorted((path.name for path in numbered), reverse=True)
    for name in ("hipcc", f"{_rocm()}/bin/hipcc", "amdclang++", *newest_first, "clang++"):
        if found := shutil.which(name):
            return found
    raise BackendMissing(f"there is no hipcc or clang++ on PATH; {_GET_COMPILER}")


def _rocm() -> str:
    return os.environ.get("ROCM_PATH") or "/opt/rocm"


def _ask(program: str, flag: str) -> str:
    try:
        return run_compiler([program, flag]).stdout
    except OSError as failure:
        raise BackendMissing(f"{program} does not start: {failure.strerror}") from None
