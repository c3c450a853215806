"""AMD cards, through hip-python and hiprtc."""

import ctypes
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from rocm.bindings import hip, hiprtc

from cktile_engine.hardware.targets import TARGETS
from cktile_gpu.backends.base import Launch, owned
from cktile_gpu.backends.code_cache import cached
from cktile_gpu.backends.rocm_libraries import help_the_bindings
from cktile_gpu.errors import BackendMissing, CompileError, DriverError, GpuError
from cktile_gpu.messages import Device
from cktile_gpu.reports import BackendName

ROCM_HINT = (
    "install ROCm 6 or later, and set ROCM_PATH unless it is in /opt/rocm or in a Python on PATH"
)
_DRIVER = Path("/dev/kfd")
_CHOOSERS = ("HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
_MAX_WORK_ITEMS = 2**32  # hipModuleLaunchKernel's limit; CUDA has none like it

help_the_bindings()


def _call(function: Callable[..., tuple[Any, ...]], *arguments: object) -> Any:
    """Every binding returns a status and then its results."""
    try:
        status, *results = function(*arguments)
    except RuntimeError as failure:  # the bindings open their library at the first call
        reason = str(failure).rpartition("': b")[2].strip("'\"")
        raise BackendMissing(f"ROCm cannot be loaded ({reason}); {ROCM_HINT}") from None
    if int(status) != 0:
        raise DriverError(function.__name__, status.name)
    return results[0] if len(results) == 1 else results


def compiler_name() -> str:
    return "hiprtc {}.{}".format(*_call(hiprtc.hiprtcVersion))


def compile_source(source: str, arch: str) -> bytes:
    """Needs no card."""
    options = f"--offload-arch={arch}", "-O3", "-std=c++17"
    version = compiler_name(), _library_stamp()
    return cached(partial(_compile, source, options), *version, *options, source)


def _library() -> Path:
    loaded = re.search(rb"/.*/libhiprtc\.so.*", Path("/proc/self/maps").read_bytes())
    usual = Path(os.environ.get("ROCM_PATH") or "/opt/rocm", "lib/libhiprtc.so")
    return Path(os.fsdecode(loaded[0])) if loaded else usual.resolve()


def _library_stamp() -> str:
    """Identifies the loaded hiprtc by its file, since ROCm releases share one hiprtcVersion."""
    with suppress(OSError):
        path = _library()
        return f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}"
    return f"unknown to process {os.getpid()}"


def _compile(source: str, options: Sequence[str]) -> bytes:
    program = _call(hiprtc.hiprtcCreateProgram, source.encode(), b"tile.hip", 0, [], [])
    with owned(program, _destroy_program):
        encoded = [option.encode() for option in options]
        (status,) = hiprtc.hiprtcCompileProgram(program, len(encoded), encoded)
        if int(status) != 0:
            log = bytearray(_call(hiprtc.hiprtcGetProgramLogSize, program) + 1)
            _call(hiprtc.hiprtcGetProgramLog, program, log)
            raise CompileError("hiprtc", log.rstrip(b"\0").decode(errors="replace") or status.name)
        code = bytearray(_call(hiprtc.hiprtcGetCodeSize, program))
        _call(hiprtc.hiprtcGetCode, program, code)
        return bytes(code)


def _destroy_program(program: Any) -> None:
    # Unlike the other calls, this one takes the handle's address.
    handle = ctypes.c_void_p(int(program))
    _call(hiprtc.hiprtcDestroyProgram, ctypes.addressof(handle))


def _fault_of_driver() -> str | None:
    if not _DRIVER.exists():
        return (
            f"there is no {_DRIVER}, so the amdgpu driver is not loaded, or this container was "
            "started without --device /dev/kfd --device /dev/dri"
        )
    for device in (_DRIVER, *sorted(_DRIVER.parent.glob("dri/renderD*"))[:1]):
        if not os.access(device, os.R_OK | os.W_OK):
            return (
                f"you have no permission to use {device}; join its group, number "
                f"{device.stat().st_gid}, or give a container --group-add with that number"
            )
    return None


def _why_no_card(failure: DriverError) -> str:
    choices = [f"{name}={os.environ[name]!r}" for name in _CHOOSERS if name in os.environ]
    hidden = f"no card is visible with {' and '.join(choices)}"
    unseen = "no card is visible; a container needs --device /dev/dri, and a Slurm job --gpus"
    return _fault_of_driver() or f"{hidden if choices else unseen} ({failure})"


class HipBackend:
    def __init__(self) -> None:
        try:
            _call(hip.hipSetDevice, 0)
        except DriverError as failure:
            raise BackendMissing(f"ROCm finds no AMD card: {_why_no_card(failure)}") from None
        except BackendMissing as missing:
            also = f".\nAlso, {fault}" if (fault := _fault_of_driver()) else ""
            raise BackendMissing(f"{missing}{also}") from None
        properties = _call(hip.hipGetDeviceProperties, 0)
        self._arch = str(properties.gcnArchName)  # with its features: gfx942:sramecc+:xnack-
        name = self._arch.partition(":")[0]
        # HIP reports the L2, but newer cards have a larger cache behind it.
        behind_l2 = TARGETS[name].last_level_cache_bytes if name in TARGETS else 0
        cache = max(properties.l2CacheSize, behind_l2)
        self.device = Device(
            BackendName.HIP,
            str(properties.name),
            name,
            cache,
            int(properties.warpSize),
            int(properties.maxThreadsPerBlock),
            int(properties.sharedMemPerBlock),
            f"{compiler_name()} ({_library().name})",
        )

    @contextmanager
    def load(self, source: str) -> Iterator[Launch]:
        code = compile_source(source, self._arch)
        module = _call(hip.hipModuleLoadData, code)

        def launch(
            kernel: str, blocks: int, threads: int, arguments: Sequence[int], lds_bytes: int = 0
        ) -> None:
            if blocks * threads >= _MAX_WORK_ITEMS:
                raise GpuError(f"HIP cannot launch {blocks} blocks of {threads} threads at once")
            function = _call(hip.hipModuleGetFunction, module, kernel.encode())
            packed = tuple(map(ctypes.c_int64, arguments))
            shape = blocks, 1, 1, threads, 1, 1
            # HIP takes the arguments in `extra`, the last place, and not in `kernelParams`.
            _call(hip.hipModuleLaunchKernel, function, *shape, lds_bytes, None, None, packed)

        with owned(module, partial(_call, hip.hipModuleUnload)):
            yield launch

    def allocate(self, n_bytes: int) -> AbstractContextManager[int]:
        n_bytes = max(n_bytes, 1)  # the binding returns None for 0 bytes
        return owned(int(_call(hip.hipMalloc, n_bytes)), partial(_call, hip.hipFree))

    def upload(self, address: int, data: NDArray[Any]) -> None:
        _call(hip.hipMemcpyHtoD, address, data.ctypes.data, data.nbytes)

    def download(self, data: NDArray[Any], address: int) -> None:
        _call(hip.hipDeviceSynchronize)
        _call(hip.hipMemcpyDtoH, data.ctypes.data, address, data.nbytes)

    def free_bytes(self) -> int:
        return int(_call(hip.hipMemGetInfo)[0])

    def copy(self, target: int, source: int, n_bytes: int) -> None:
        _call(hip.hipMemcpyDtoDAsync, target, source, n_bytes, None)

    def event(self) -> AbstractContextManager[object]:
        return owned(_call(hip.hipEventCreate), partial(_call, hip.hipEventDestroy))

    def record(self, event: object) -> None:
        _call(hip.hipEventRecord, event, None)

    def milliseconds(self, start: object, stop: object) -> float:
        _call(hip.hipEventSynchronize, stop)
        return float(_call(hip.hipEventElapsedTime, start, stop))
