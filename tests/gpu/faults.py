"""A real worker whose kernel template has a fault planted in it."""

import sys

from cktile_gpu import Worker, kernels, worker

FAULTS = {
    "two lanes swapped": (
        "const int lane = threadIdx.x % kWaveSize;",
        "int lane = threadIdx.x % kWaveSize; lane = lane == 3 ? 5 : lane == 5 ? 3 : lane;",
    ),
    "a register moved": (
        "registers[d + i * kVectorRegisterStep]",
        "registers[(d + i < 2 ? 1 - (d + i) : d + i)]",
    ),
    "a wrong stride": (
        "offset += coordinate * tensor_stride(x);",
        "offset += coordinate * (tensor_stride(x) > 1 ? tensor_stride(x) - 256 : 1);",
    ),
    "the other order": ("else if (kSnake)", "else if (!kSnake)"),
    "a block skipped": ("unsigned rest = blockIdx.x;", "unsigned rest = blockIdx.x | 1;"),
    "bad syntax": ("struct Walk {", "struct Walk {; oops"),
    "a wild write": (
        "Element registers[kRegisters];",
        "Element registers[kRegisters]; *(volatile int*)8 = 1;",
    ),
    "an endless loop": (
        "Element registers[kRegisters];",
        "Element registers[kRegisters]; for (volatile int on = 1; on;);",
    ),
}


def faulty_worker(fault, **options):
    return Worker([sys.executable, __file__, fault], **options)


if __name__ == "__main__":
    old, new = FAULTS[sys.argv[1]]
    read = kernels.kernel_file
    assert old in read("tile.hip"), "the fault no longer fits the kernel"
    kernels.kernel_file = lambda name: read(name).replace(old, new)
    worker.serve()
