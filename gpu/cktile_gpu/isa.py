"""Compiles one of a layout's kernels without a GPU, and reads its resource use and ISA."""

import re
from functools import partial
from typing import NamedTuple

import msgspec

from cktile_engine.findings import InputError
from cktile_engine.hardware.occupancy import occupancy
from cktile_engine.hardware.targets import TARGETS
from cktile_gpu.backends import NO_CUDA_EXTRA, NO_HIP_PYTHON, optional_import
from cktile_gpu.backends.base import run_compiler
from cktile_gpu.case import Case
from cktile_gpu.errors import BackendMissing, CompileError, GpuError, missing_extra
from cktile_gpu.kernels import SYMBOLS, kernel_file, kernel_notes, kernel_source, launch_shape
from cktile_gpu.real_ck.toolchain import GET_NEWER, bare_command, clang_name, find_program, knows
from cktile_gpu.real_ck.unit import count_mnemonics, read_kernel
from cktile_gpu.reports import CompileReport, Kernel
from cktile_gpu.specs import LayoutSpec

_NO_ISA_EXTRA = missing_extra("isa")
_ISA_PREFIX = "amdgcn-amd-amdhsa--"
_TOO_OLD = r"gfx[67]\d\d"


class _Built(NamedTuple):
    """The fields of a `CompileReport` that come from the compiler."""

    compiler: str
    language: str
    vgprs: int
    sgprs: int | None
    scratch_bytes: int
    lds_bytes: int  # static only, without the launch's dynamic LDS
    instructions: dict[str, int]
    listing: str
    known_targets: tuple[str, ...]


def compile_case(
    case: Case, kernel: Kernel = Kernel.COPY, arch: str = "", clang: str | None = None
) -> CompileReport:
    """`arch` may be any that the compiler knows. The layout's target still gives the wave size."""
    target = case.layout.target
    arch = arch or target.name
    if not re.fullmatch(r"gfx[0-9a-f]+|sm_\d+", arch):
        raise InputError(f"an architecture is named like gfx1030 or sm_80, not {arch[:40]!r}")
    source = kernel_source(case, [kernel])
    build = partial(_for_amd, clang=clang) if arch.startswith("gfx") else _for_nvidia
    built = build(source, SYMBOLS[kernel], arch)
    threads, lds_bytes = launch_shape(case, kernel, TARGETS.get(arch, target).wave_size)
    built = built._replace(lds_bytes=built.lds_bytes + lds_bytes)
    return CompileReport(
        **built._asdict(),
        name=case.name,
        target=arch,
        kernel=kernel,
        threads=threads,
        occupancy=occupancy(arch, built.vgprs, threads, built.lds_bytes),
        source=source,
        notes=() if kernel is Kernel.PATH else kernel_notes(case, arch),
        layout=LayoutSpec.of(case),
    )


def _for_amd(source: str, symbol: str, arch: str, clang: str | None) -> _Built:
    if clang:
        return _by_clang(source, symbol, arch, find_program(clang))
    try:
        return _by_hiprtc(source, symbol, arch)
    except BackendMissing as without_hiprtc:
        try:
            return _by_clang(source, symbol, arch, find_program(None, [arch]))
        except BackendMissing as without_clang:
            raise BackendMissing(f"{without_hiprtc}, and {without_clang}") from None


def _by_clang(source: str, symbol: str, arch: str, program: str) -> _Built:
    name = clang_name(program)
    if not knows(program, arch):
        raise BackendMissing(f"{name} does not know {arch}; {GET_NEWER}")
    command = [*bare_command(program, arch), "-std=c++17", "-O3", "-w", "-S", "-o", "-", "-"]
    built = run_compiler(command, kernel_file("clang_prelude.h") + source)
    if built.returncode:
        raise CompileError(name, built.stderr)
    kernel = msgspec.structs.asdict(read_kernel(built.stdout, symbol))
    return _Built(name, "AMDGPU ISA", lds_bytes=0, known_targets=(arch,), **kernel)


def _by_hiprtc(source: str, symbol: str, arch: str) -> _Built:
    with optional_import(NO_HIP_PYTHON):
        from cktile_gpu.backends import hip
    compiler = hip.compiler_name()
    with optional_import(_NO_ISA_EXTRA):
        from rocm.comgr import comgr
    names = (name.removeprefix(_ISA_PREFIX) for name in comgr.get_isa_names())
    if re.fullmatch(_TOO_OLD, arch):
        raise InputError(
            f"LLVM cannot disassemble for {arch}; the oldest architecture that it supports "
            "is gfx801"
        )
    usable = (name for name in names if re.fullmatch(f"(?!{_TOO_OLD})gfx[0-9a-f]+", name))
    known = tuple(sorted(usable, key=lambda name: name not in TARGETS))
    if arch not in known:  # hiprtc would crash on it
        raise BackendMissing(f"the installed ROCm does not know {arch}")
    code = hip.compile_source(source, arch)
    kernels = comgr.parse_code_obj_metadata(code, len(code))["amdhsa.kernels"]
    kernel = next(each for each in kernels if each[".name"] == symbol)
    listing = comgr.disassemble_code_obj_function(code, _ISA_PREFIX + arch, symbol)
    return _Built(
        compiler,
        "AMDGPU ISA",
        vgprs=int(kernel[".vgpr_count"]),
        sgprs=int(kernel[".sgpr_count"]),
        scratch_bytes=int(kernel[".private_segment_fixed_size"]),
        lds_bytes=int(kernel[".group_segment_fixed_size"]),
        instructions=count_mnemonics(r"^\s*([a-z]\w+)", listing),
        listing=listing,
        known_targets=known,
    )


def _for_nvidia(source: str, symbol: str, arch: str) -> _Built:
    with optional_import(NO_CUDA_EXTRA):
        from cktile_gpu.backends import cuda
    if arch not in (known := cuda.known_archs()):
        raise BackendMissing(f"{cuda.compiler_name()} does not know {arch}")
    # Register use is in the assembler's log, which a build served from NVRTC's own cache lacks.
    compiled = cuda.compile_source(source, arch, "--ptxas-options=-v", "--no-cache")
    usage = re.search(
        rf"properties for {symbol}\b.*?(\d+) bytes stack frame.*?Used (\d+) registers([^\n]*)",
        compiled.log,
        re.DOTALL,
    )
    body = re.search(rf"\.entry {symbol}\(.*?^\{{\n(.*?)^\}}", compiled.ptx, re.DOTALL | re.M)
    if usage is None or body is None:
        raise GpuError(f"NVRTC's output does not describe {symbol}")
    shared = re.search(r"(\d+) bytes smem", usage[3])
    return _Built(
        cuda.compiler_name(),
        "PTX",
        vgprs=int(usage[2]),
        sgprs=None,
        scratch_bytes=int(usage[1]),
        lds_bytes=int(shared[1]) if shared else 0,
        instructions=count_mnemonics(r"^\s*(?:@\S+\s+)?([a-z][\w.:]+)[\s;]", body[1]),
        listing=body[1],
        known_targets=known,
    )
