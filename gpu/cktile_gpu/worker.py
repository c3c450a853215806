"""The process that compiles and runs kernels, so that a crash or a hang costs only one job."""

import os
import sys

import msgspec

from cktile_engine.findings import InputError
from cktile_gpu.backends import open_backend, open_card
from cktile_gpu.bench import bench
from cktile_gpu.errors import BackendMissing, GpuError
from cktile_gpu.isa import compile_layout
from cktile_gpu.messages import (
    BenchJob,
    CompileJob,
    EvaluateJob,
    Evaluations,
    Failure,
    Job,
    JudgeJob,
    JudgeReports,
    ProbeJob,
    Reply,
    VerifyJob,
)
from cktile_gpu.real_ck.evaluate import evaluate
from cktile_gpu.real_ck.judge import judge
from cktile_gpu.verify import verify


def answer(line: bytes) -> Reply:
    try:
        return _do(msgspec.json.decode(line, type=Job))
    except (InputError, msgspec.DecodeError) as refusal:
        return Failure("input", str(refusal))
    except BackendMissing as missing:
        return Failure("missing", str(missing))
    except GpuError as failure:
        return Failure("failed", str(failure))


def _do(job: Job) -> Reply:
    match job:
        case VerifyJob():
            return verify(job.layout.build(), open_backend(job.backend), job.ops)
        case BenchJob():
            return bench([layout.build() for layout in job.layouts], open_card(job.backend))
        case CompileJob():
            return compile_layout(job.layout.build())
        case JudgeJob():
            return JudgeReports(judge(job.snippets, job.toolchain))
        case EvaluateJob():
            return Evaluations(evaluate(job.source, job.expressions, job.toolchain, job.target))
        case ProbeJob():
            return open_backend(job.backend).device


def serve() -> None:
    # Drivers and compilers print, so the replies get standard output to themselves.
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as replies:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        for line in sys.stdin.buffer:
            replies.write(msgspec.json.encode(answer(line)) + b"\n")
            replies.flush()


if __name__ == "__main__":
    serve()
