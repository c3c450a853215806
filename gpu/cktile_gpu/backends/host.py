"""The CPU back end: the system's C++ compiler builds the kernel, and threads run one by one."""

import ctypes
import os
import platform
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cktile_gpu.backends.base import Launch, run_compiler
from cktile_gpu.backends.code_cache import cached
from cktile_gpu.errors import BackendMissing, CompileError, GpuError, how_it_ended
from cktile_gpu.kernels import kernel_file
from cktile_gpu.messages import Device
from cktile_gpu.reports import BackendName

_ALIGNMENT = 16
_LDS_BYTES = 256 << 10  # as in host_prelude.h
_FLAGS = ("-std=c++17", "-O1", "-w", "-fno-strict-aliasing", "-shared", "-fPIC", "-x", "c++")


class HostBackend:
    def __init__(self) -> None:
        self._compiler = shlex.split(os.environ.get("CXX") or "c++")
        if shutil.which(self._compiler[0]) is None:
            raise BackendMissing(
                f"there is no C++ compiler named {self._compiler[0]}; install g++, or set CXX"
            )
        name = "CPU, thread by thread (no GPU)"
        self.device = Device(BackendName.HOST, name, platform.machine(), max_lds_bytes=_LDS_BYTES)

    @contextmanager
    def load(self, source: str) -> Iterator[Launch]:
        source = kernel_file("host_prelude.h") + source
        command = *self._compiler, *_FLAGS
        key = self._version, self.device.arch, *command, source
        code = cached(partial(_compile, command, source), *key)
        with TemporaryDirectory() as folder:
            path = Path(folder, "tile.so")
            path.write_bytes(code)
            library = ctypes.CDLL(str(path))

            def launch(
                kernel: str, blocks: int, threads: int, arguments: Sequence[int], lds_bytes: int = 0
            ) -> None:
                packed = (ctypes.c_int64 * len(arguments))(*arguments)
                library.launch_on_host(library[kernel], blocks, threads, packed, len(arguments))

            yield launch

    @cached_property
    def _version(self) -> str:
        return run_compiler([*self._compiler, "--version"]).stdout

    @contextmanager
    def allocate(self, n_bytes: int) -> Iterator[int]:
        memory = np.empty(n_bytes + _ALIGNMENT, np.uint8)
        yield memory.ctypes.data + -memory.ctypes.data % _ALIGNMENT

    def upload(self, address: int, data: NDArray[Any]) -> None:
        ctypes.memmove(address, data.ctypes.data, data.nbytes)

    def download(self, data: NDArray[Any], address: int) -> None:
        ctypes.memmove(data.ctypes.data, address, data.nbytes)


def _compile(command: Sequence[str], source: str) -> bytes:
    with TemporaryDirectory() as folder:
        path = Path(folder, "tile.so")
        built = run_compiler([*command, "-", "-o", str(path)], source)
        if built.returncode < 0:
            raise GpuError(f"the compiler {command[0]} {how_it_ended(built.returncode)}")
        if built.returncode:
            raise CompileError(command[0], built.stderr)
        return path.read_bytes()
