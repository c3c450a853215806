"""Runs layouts as real kernels in a worker process, to check placement, bandwidth and ISA."""

from cktile_gpu.case import Case
from cktile_gpu.client import Worker
from cktile_gpu.errors import BackendMissing, Cancelled, ConnectionLost, GpuError, RemoteUnavailable
from cktile_gpu.messages import Evaluation, JudgeReport, Snippet, Toolchain
from cktile_gpu.reports import (
    BenchReport,
    Calibration,
    CompileReport,
    Kernel,
    Measure,
    Op,
    VerifyReport,
    read_report,
)
from cktile_gpu.specs import LayoutSpec

__all__ = [
    "BackendMissing",
    "BenchReport",
    "Calibration",
    "Cancelled",
    "Case",
    "CompileReport",
    "ConnectionLost",
    "Evaluation",
    "GpuError",
    "JudgeReport",
    "Kernel",
    "LayoutSpec",
    "Measure",
    "Op",
    "RemoteUnavailable",
    "Snippet",
    "Toolchain",
    "VerifyReport",
    "Worker",
    "read_report",
]
