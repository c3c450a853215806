"""Running a layout as a real kernel: placement, bandwidth and ISA, each in a worker process."""

from cktile_gpu.client import Worker
from cktile_gpu.errors import BackendMissing, Cancelled, GpuError
from cktile_gpu.messages import (
    BenchReport,
    CompileReport,
    Evaluation,
    JudgeReport,
    Snippet,
    Toolchain,
    VerifyReport,
)

__all__ = [
    "BackendMissing",
    "BenchReport",
    "Cancelled",
    "CompileReport",
    "Evaluation",
    "GpuError",
    "JudgeReport",
    "Snippet",
    "Toolchain",
    "VerifyReport",
    "Worker",
]
