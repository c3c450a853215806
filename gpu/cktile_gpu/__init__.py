"""Running a layout as a real kernel: placement, bandwidth and ISA, each in a worker process."""

from cktile_gpu.client import Worker
from cktile_gpu.errors import BackendMissing, Cancelled, ConnectionLost, GpuError, RemoteUnavailable
from cktile_gpu.messages import (
    BenchReport,
    CompileReport,
    Evaluation,
    JudgeReport,
    Snippet,
    Toolchain,
    VerifyReport,
)
from cktile_gpu.remote import ssh_hosts

__all__ = [
    "BackendMissing",
    "BenchReport",
    "Cancelled",
    "CompileReport",
    "ConnectionLost",
    "Evaluation",
    "GpuError",
    "JudgeReport",
    "RemoteUnavailable",
    "Snippet",
    "Toolchain",
    "VerifyReport",
    "Worker",
    "ssh_hosts",
]
