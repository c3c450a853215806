"""Building a layout's copy kernel for its target, without a card, and reading the result."""

import re
from collections import Counter

from cktile_engine.layout import Layout
from cktile_gpu.backends import NO_CUDA_EXTRA, NO_HIP_PYTHON, optional_import
from cktile_gpu.errors import BackendMissing, GpuError
from cktile_gpu.kernels import COPY_KERNEL, kernel_notes, kernel_source
from cktile_gpu.messages import CompileReport

_NO_ISA_EXTRA = 'the isa extra is not installed; run pip install ".[isa]" in the clone'


def compile_layout(layout: Layout) -> CompileReport:
    return _for_amd(layout) if layout.target.is_amd else _for_nvidia(layout)


def _for_amd(layout: Layout) -> CompileReport:
    with optional_import(NO_HIP_PYTHON):
        from cktile_gpu.backends import hip
    compiler, arch = hip.compiler_name(), layout.target.name
    with optional_import(_NO_ISA_EXTRA):
        from rocm.comgr import comgr
    isa_name = f"amdgcn-amd-amdhsa--{arch}"
    if isa_name not in comgr.get_isa_names():  # hiprtc would crash on it
        raise BackendMissing(f"the installed ROCm does not know {arch}; a newer one is needed")
    code = hip.compile_source(kernel_source(layout, placement=False), arch)
    kernels = comgr.parse_code_obj_metadata(code, len(code))["amdhsa.kernels"]
    kernel = next(each for each in kernels if each[".name"] == COPY_KERNEL)
    listing = comgr.disassemble_code_obj_function(code, isa_name, COPY_KERNEL)
    return CompileReport(
        target=arch,
        compiler=compiler,
        language="AMDGPU ISA",
        vgprs=int(kernel[".vgpr_count"]),
        scratch_bytes=int(kernel[".private_segment_fixed_size"]),
        instructions=count_mnemonics(r"^\s*([a-z]\w+)", listing),
        notes=kernel_notes(layout),
    )


def _for_nvidia(layout: Layout) -> CompileReport:
    with optional_import(NO_CUDA_EXTRA):
        from cktile_gpu.backends import cuda
    # Register use is in the assembler's log, which a build served from NVRTC's cache lacks.
    source = kernel_source(layout, placement=False)
    compiled = cuda.compile_source(source, layout.target.name, "--ptxas-options=-v", "--no-cache")
    usage = re.search(
        rf"properties for {COPY_KERNEL}\b.*?(\d+) bytes stack frame.*?Used (\d+) registers",
        compiled.log,
        re.DOTALL,
    )
    body = re.search(rf"\.entry {COPY_KERNEL}\(.*?^\{{(.*?)^\}}", compiled.ptx, re.DOTALL | re.M)
    if usage is None or body is None:
        raise GpuError(f"NVRTC's output does not describe {COPY_KERNEL}")
    return CompileReport(
        target=layout.target.name,
        compiler=cuda.compiler_name(),
        language="PTX",
        vgprs=int(usage[2]),
        scratch_bytes=int(usage[1]),
        instructions=count_mnemonics(r"^\s*(?:@\S+\s+)?([a-z][\w.:]+)[\s;]", body[1]),
        notes=kernel_notes(layout),
    )


def count_mnemonics(mnemonic: str, listing: str) -> dict[str, int]:
    return dict(Counter(re.findall(mnemonic, listing, re.MULTILINE)).most_common())
