"""Finding a ROCm that pip has installed, for this Python or for another.

It has no `libamdhip64.so`, only `libamdhip64.so.7`. hip-python finds that through the `rocm_sdk`
module, which an environment of our own does not have, so a stand-in for the module is supplied.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

_PREFIXES = ("~/.local", "/usr/local", "/opt/venv")  # beside those on PATH, which ssh keeps short


def help_the_bindings() -> None:
    """Lets hip-python find a pip-installed ROCm. Call it before hip-python loads a library."""
    if "rocm_sdk" in sys.modules or find_spec("rocm_sdk"):
        return
    folder = next((each for each in _folders() if _libraries(each, "amdhip64")), None)
    if folder and not (folder / "libamdhip64.so").exists():
        sys.modules["rocm_sdk"] = module = ModuleType("rocm_sdk")
        vars(module)["find_libraries"] = lambda name: _libraries(folder, name)


def _folders() -> list[Path]:
    if chosen := os.environ.get("ROCM_PATH") or os.environ.get("ROCM_HOME"):
        return [Path(chosen, "lib")]
    prefixes = [*map(os.path.dirname, os.get_exec_path()), *map(os.path.expanduser, _PREFIXES)]
    pattern = "lib*/python3*/*-packages/_rocm_sdk_core/lib"
    return [Path("/opt/rocm/lib"), *(lib for each in prefixes for lib in Path(each).glob(pattern))]


def _libraries(folder: Path, name: str) -> list[Path]:
    return sorted(folder.glob(f"lib{name}.so*"))
