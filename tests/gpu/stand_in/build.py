"""Builds a stand-in for ROCm that the real hip-python loads: `build.py host|cuda FOLDER`.

Point ROCM_PATH at the folder. Neither kind is a run on AMD hardware.
"""

import subprocess
import sys
from importlib.resources import files
from pathlib import Path


def build_stand_in(kind, folder):
    if kind == "cuda":
        from cuda.pathfinder import load_nvidia_dynamic_lib

        define = f'-DNVRTC="{load_nvidia_dynamic_lib("nvrtc").abs_path}"'
    else:
        prelude = Path(folder, "prelude.h")
        parts = (
            files("cktile_gpu.kernels") / "host_prelude.h",
            Path(__file__).with_name("buffers.h"),
        )
        prelude.write_text("".join(part.read_text() for part in parts))
        define = f'-DPRELUDE="{prelude}"'
    library = Path(folder, "lib/libamdhip64.so")
    library.parent.mkdir(parents=True)
    source = Path(__file__).with_name(f"on_{kind}.cpp")
    flags = ["-std=c++17", "-shared", "-fPIC", define]
    subprocess.run(["c++", *flags, source, "-o", library, "-ldl"], check=True)
    library.with_name("libhiprtc.so").symlink_to(library.name)
    return folder


if __name__ == "__main__":
    build_stand_in(*sys.argv[1:])
