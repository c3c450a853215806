"""Finding a HIP compiler and the headers, and the flags that go with them."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import TARGETS, get_target
from cktile_gpu.backends.base import run_compiler
from cktile_gpu.errors import HAS_CLI, BackendMissing
from cktile_gpu.messages import Toolchain

_OR_SET_UP = ", or run cktile-viz setup" if HAS_CLI else ""
_GET_CK = (
    "point --ck-include or CK_ROOT at a clone of github.com/ROCm/composable_kernel "
    f"or at ROCm's include folder{_OR_SET_UP}"
)
_GET_COMPILER = (
    "install ROCm's hipcc or clang 19 or later, "
    f"or name one with --compiler or CKTILE_COMPILER{_OR_SET_UP}"
)
GET_NEWER = "name a newer clang with --compiler or CKTILE_COMPILER" + (
    ", or fetch clang 22 with cktile-viz setup --target gfx950" if HAS_CLI else ""
)
_GET_HIP = (
    "install ROCm's HIP headers (hip-dev), "
    f"or name their folder with --hip-include or CKTILE_HIP_INCLUDE{_OR_SET_UP}"
)
CK_HEADER = "ck_tile/core.hpp"
HIP_HEADER = "hip/hip_runtime.h"
_CK_IN_A_PROJECT = (
    "",
    "include",
    *(f"{folder}/composable_kernel/include" for folder in (".", "3rdparty", "third_party")),
)
_FLAGS = (
    *("--driver-mode=g++", "-std=c++20", "-w", "-fno-color-diagnostics"),
    # Print every error with its full instantiation trace, which shows the case that caused it.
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
    system_folders: tuple[Path, ...] = ()  # the compiler's own, and HIP's
    hip_include: Path | None = None  # unless the compiler brings its own

    def for_target(self, target: str) -> list[str]:
        # Clang 22 has dropped a macro that older HIP headers need.
        wave = f"-D__AMDGCN_WAVEFRONT_SIZE={get_target(target).wave_size}"
        return [
            *self.command,
            *[wave] * (not self.has_device_library),
            f"-ftemplate-depth={self.limits.template_depth}",
            f"-fconstexpr-steps={self.limits.constexpr_steps}",
            f"--offload-arch={target}",
        ]


def require_amd(target: str) -> None:
    if not get_target(target).is_amd:
        raise InputError(f"CK compiles for AMD targets only, not for {target}")


def set_up_folder() -> Path:
    """Where `cktile-viz setup` puts what it fetches: in `ck`, `hip` and `clang`."""
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")  # noqa: PTH111
    return Path(data, "cktile-viz", "toolchain")


def find_compiler(
    toolchain: Toolchain,
    limits: Limits = _CLANGS_OWN,
    *,
    source: Path | None = None,
    folders: Sequence[str] = (),
    preferred: str | None = None,
    targets: Sequence[str] = (),
) -> Compiler:
    """A source's own CK comes first: in its include `folders`, or in the tree that it lies in.

    The `preferred` compiler, from the source's build, is taken if this machine has it.
    """
    nearby = [*map(Path, folders), *(source.parents if source else ())]
    ck = find_ck(toolchain.ck_include, nearby)
    is_there = preferred and re.search("clang|hipcc", preferred) and shutil.which(preferred)
    program = find_program(toolchain.compiler or (preferred if is_there else None), targets)
    version, hip = clang_name(program), None
    command = [program, *_FLAGS, f"-I{ck}"]
    command += (f"-I{Path(folder).expanduser().resolve()}" for folder in toolchain.includes)
    is_hipcc, system = Path(program).name.startswith("hipcc"), [Path(_rocm())]
    if not is_hipcc:
        # What clang would add for itself if it found a whole ROCm, which it need not have.
        hip, own = (
            find_hip(toolchain.hip_include),
            Path(_ask(program, "-print-resource-dir").strip()),
        )
        wrappers = own / "include/cuda_wrappers"
        command += ["-nogpulib", "-nogpuinc", "-isystem", str(wrappers), "-idirafter", str(hip)]
        command += ["-include", "__clang_hip_runtime_wrapper.h"]
        system += [hip, own, Path(program).parent.parent]
    name = f"hipcc ({version})" if is_hipcc else version
    return Compiler(name, tuple(command), ck, is_hipcc, limits, tuple(system), hip)


def clang_name(program: str) -> str:
    version = re.search(r"^.*clang version [\d.]+", _ask(program, "--version"), re.MULTILINE)
    if version is None:
        raise BackendMissing(f"{program} is neither hipcc nor clang; {_GET_COMPILER}")
    return version[0]


def bare_command(program: str, target: str) -> list[str]:
    """The command to compile device code without ROCm's headers or libraries."""
    flags = "-xhip", "--cuda-device-only", "-nogpulib", "-nogpuinc"
    return [program, *flags, f"--offload-arch={target}"]


def knows(program: str, target: str) -> bool:
    return run_compiler([*bare_command(program, target), "-fsyntax-only", "-"]).returncode == 0


def device_library(compiler: Compiler, target: str) -> Path | None:
    """The folder of ROCm's bitcode for the target, for a compiler that does not bring its own."""
    name = f"oclc_isa_version_{target.removeprefix('gfx')}.bc"
    roots = [*compiler.system_folders, set_up_folder() / "clang"]
    folders = (root / lib / "amdgcn/bitcode" for root in roots for lib in ("", "lib"))
    return next((each for each in folders if (each / name).is_file()), None)


def find_ck(given: str | None, nearby: Sequence[Path] = ()) -> Path:
    places = (folder / within for folder in nearby for within in _CK_IN_A_PROJECT)
    own = next((each.resolve() for each in places if (each / CK_HEADER).is_file()), None)
    if given := given or (None if own else os.environ.get("CK_ROOT")):
        if found := _include_folder(given, CK_HEADER):
            return found
        raise BackendMissing(f"{given} does not hold CK's {CK_HEADER}; {_GET_CK}")
    installed = (
        _include_folder(str(each), CK_HEADER) for each in (_rocm(), set_up_folder() / "ck")
    )
    if found := own or next(filter(None, installed), None):
        return found
    raise BackendMissing(f"CK's headers are needed; {_GET_CK}")


def find_hip(given: str | None) -> Path:
    given = given or os.environ.get("CKTILE_HIP_INCLUDE")
    # Debian's own are too old for CK, so those that were fetched come before them.
    places = [given] if given else [_rocm(), str(set_up_folder() / "hip"), "/usr/include"]
    for place in places:
        if found := _include_folder(place, HIP_HEADER):
            return found
    raise BackendMissing(f"clang needs {HIP_HEADER}, which is not in {places[0]}; {_GET_HIP}")


def _include_folder(given: str, header: str) -> Path | None:
    """From a project's root, its include folder, or the library's own folder in that."""
    folder = Path(given).expanduser().resolve()
    nearby = (folder, folder / "include", folder.parent) if folder.is_dir() else ()
    return next((each for each in nearby if (each / header).is_file()), None)


def find_program(given: str | None, targets: Sequence[str] = ()) -> str:
    """The named compiler, or else the first one found that supports the targets."""
    if given := given or os.environ.get("CKTILE_COMPILER"):
        if found := shutil.which(Path(given).expanduser()):
            return str(found)
        raise BackendMissing(f"there is no compiler named {given}; {_GET_COMPILER}")
    # A distribution's plain clang++ is often older than a numbered one beside it.
    numbered = [
        path for folder in os.get_exec_path() for path in Path(folder).glob("clang++-[0-9][0-9]")
    ]
    newest_first = sorted((path.name for path in numbered), reverse=True)
    fetched = str(set_up_folder() / "clang/bin/clang++")
    names = "hipcc", f"{_rocm()}/bin/hipcc", "amdclang++", fetched, *newest_first, "clang++"
    if programs := list(filter(None, map(shutil.which, names))):
        recent = {
            name for name in targets if name not in TARGETS or TARGETS[name].needs_newer_clang
        }
        able = (each for each in programs if all(knows(each, target) for target in recent))
        return next(able, programs[0])
    raise BackendMissing(f"there is no hipcc or clang++ on PATH; {_GET_COMPILER}")


def _rocm() -> str:
    return os.environ.get("ROCM_PATH") or "/opt/rocm"


def _ask(program: str, flag: str) -> str:
    try:
        return run_compiler([program, flag]).stdout
    except OSError as failure:
        raise BackendMissing(f"{program} does not start: {failure.strerror}") from None
