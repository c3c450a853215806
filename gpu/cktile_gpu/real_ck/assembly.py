"""Reading constants and kernels back from AMDGPU assembly."""

import re

from cktile_gpu.errors import GpuError
from cktile_gpu.isa import count_mnemonics
from cktile_gpu.messages import CkKernel


def read_record(assembly: str, symbol: str) -> list[int]:
    """The numbers in a `Record` of templates/record.hip, which starts with their count."""
    data = _find(rf"^{symbol}:(.*?)^\s*\.size\s", assembly, symbol)
    numbers: list[int] = []
    for directive, value in re.findall(r"^\s*\.(quad|zero)\s+(-?\d+)", data, re.MULTILINE):
        numbers += [int(value)] if directive == "quad" else [0] * (int(value) // 8)
    return numbers[1 : 1 + numbers[0]]


def read_kernel(assembly: str, symbol: str) -> CkKernel:
    body = _find(rf"^{symbol}:(.*?)^(?:\s*\.section|\.Lfunc_end)", assembly, symbol)
    lines = (line.partition(";")[0].rstrip() for line in body.splitlines())
    listing = "".join(f"{line.expandtabs(4)}\n" for line in lines if line)

    def usage(key: str) -> int:
        # The metadata's keys are sorted, and these all follow the kernel's name.
        return int(_find(rf"^\s*\.name:\s+{symbol}$.*?\.{key}:\s+(\d+)", assembly, symbol))

    return CkKernel(
        vgprs=usage("vgpr_count"),
        sgprs=usage("sgpr_count"),
        scratch_bytes=usage("private_segment_fixed_size"),
        instructions=count_mnemonics(r"^ +([a-z]\w+)", listing),
        listing=listing,
    )


def _find(pattern: str, assembly: str, symbol: str) -> str:
    if match := re.search(pattern, assembly, re.MULTILINE | re.DOTALL):
        return match[1]
    raise GpuError(f"the compiler's output does not describe {symbol}")
