"""NVIDIA cards, through the CUDA driver and NVRTC, which compiles the HIP source unchanged."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, NamedTuple

import msgspec
from cuda.bindings import driver, nvrtc
from numpy.typing import NDArray

from cktile_gpu.backends import NO_CUDA_EXTRA
from cktile_gpu.backends.base import Launch, owned
from cktile_gpu.backends.code_cache import cached
from cktile_gpu.errors import BackendMissing, CompileError, DriverError, GpuError
from cktile_gpu.messages import Device
from cktile_gpu.reports import BackendName

_NAME_BYTES = 256
_DEFAULT_STREAM = 0


class Compiled(NamedTuple):
    cubin: bytes
    ptx: str
    log: str


def _call(function: Callable[..., tuple[Any, ...]], *arguments: object) -> Any:
    try:
        status, *results = function(*arguments)
    except RuntimeError as failure:
        if function.__name__.startswith("nvrtc"):
            raise BackendMissing(f"NVRTC cannot be loaded, so {NO_CUDA_EXTRA}") from failure
        raise BackendMissing("NVIDIA's driver is not installed") from failure
    if int(status) != 0:
        raise DriverError(function.__name__, status.name)
    return results[0] if len(results) == 1 else results


def compiler_name() -> str:
    return "NVRTC {}.{}".format(*_call(nvrtc.nvrtcVersion))


def known_archs() -> tuple[str, ...]:
    return tuple(f"sm_{number}" for number in _call(nvrtc.nvrtcGetSupportedArchs))


def compile_source(source: str, arch: str, *more_options: str) -> Compiled:
    """Needs no card."""
    options = f"--gpu-architecture={arch}", "-std=c++17", *more_options

    def build() -> bytes:
        return msgspec.msgpack.encode(_compile(source, options))

    return msgspec.msgpack.decode(cached(build, compiler_name(), *options, source), type=Compiled)


def _compile(source: str, options: Sequence[str]) -> Compiled:
    program = _call(nvrtc.nvrtcCreateProgram, source.encode(), b"tile.hip", 0, [], [])

    def fetch(get_size: Callable[..., Any], get: Callable[..., Any]) -> bytes:
        data = bytes(_call(get_size, program))
        _call(get, program, data)
        return data

    with owned(program, partial(_call, nvrtc.nvrtcDestroyProgram)):
        encoded = [option.encode() for option in options]
        (status,) = nvrtc.nvrtcCompileProgram(program, len(encoded), encoded)
        text = fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
        log = text.rstrip(b"\0").decode(errors="replace")
        if int(status) != 0:
            raise CompileError("NVRTC", log or status.name)
        ptx = fetch(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX).rstrip(b"\0").decode()
        return Compiled(fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN), ptx, log)


class CudaBackend:
    def __init__(self) -> None:
        try:
            _call(driver.cuInit, 0)
            card = _call(driver.cuDeviceGet, 0)
        except GpuError as failure:
            raise BackendMissing(f"no NVIDIA card is usable: {failure}") from None
        _call(driver.cuCtxSetCurrent, _call(driver.cuDevicePrimaryCtxRetain, card))

        def attribute(name: str) -> int:
            which = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
            return int(_call(driver.cuDeviceGetAttribute, which, card))

        name = _call(driver.cuDeviceGetName, _NAME_BYTES, card).partition(b"\0")[0].decode()
        arch = f"sm_{attribute('COMPUTE_CAPABILITY_MAJOR')}{attribute('COMPUTE_CAPABILITY_MINOR')}"
        self.device = Device(
            BackendName.CUDA,
            name,
            arch,
            attribute("L2_CACHE_SIZE"),
            attribute("WARP_SIZE"),
            attribute("MAX_THREADS_PER_BLOCK"),
            attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
            compiler_name(),
        )

    @contextmanager
    def load(self, source: str) -> Iterator[Launch]:
        module = _call(driver.cuModuleLoadData, compile_source(source, self.device.arch).cubin)

        def launch(
            kernel: str, blocks: int, threads: int, arguments: Sequence[int], lds_bytes: int = 0
        ) -> None:
            function = _call(driver.cuModuleGetFunction, module, kernel.encode())
            if lds_bytes:  # more than 48 KiB has to be asked for
                most = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
                _call(driver.cuFuncSetAttribute, function, most, lds_bytes)
            typed = tuple(arguments), (ctypes.c_longlong,) * len(arguments)
            shape = blocks, 1, 1, threads, 1, 1
            _call(driver.cuLaunchKernel, function, *shape, lds_bytes, _DEFAULT_STREAM, typed, 0)

        with owned(module, partial(_call, driver.cuModuleUnload)):
            yield launch

    def allocate(self, n_bytes: int) -> AbstractContextManager[int]:
        n_bytes = max(n_bytes, 1)  # the driver refuses to allocate 0 bytes
        return owned(int(_call(driver.cuMemAlloc, n_bytes)), partial(_call, driver.cuMemFree))

    def upload(self, address: int, data: NDArray[Any]) -> None:
        _call(driver.cuMemcpyHtoD, address, data.ctypes.data, data.nbytes)

    def download(self, data: NDArray[Any], address: int) -> None:
        _call(driver.cuCtxSynchronize)
        _call(driver.cuMemcpyDtoH, data.ctypes.data, address, data.nbytes)

    def free_bytes(self) -> int:
        return int(_call(driver.cuMemGetInfo)[0])

    def copy(self, target: int, source: int, n_bytes: int) -> None:
        _call(driver.cuMemcpyDtoDAsync, target, source, n_bytes, _DEFAULT_STREAM)

    def event(self) -> AbstractContextManager[object]:
        return owned(_call(driver.cuEventCreate, 0), partial(_call, driver.cuEventDestroy))

    def record(self, event: object) -> None:
        _call(driver.cuEventRecord, event, _DEFAULT_STREAM)

    def milliseconds(self, start: object, stop: object) -> float:
        _call(driver.cuEventSynchronize, stop)
        return float(_call(driver.cuEventElapsedTime, start, stop))
