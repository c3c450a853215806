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
    OnProgress,
    ProbeJob,
    Progress,
    Reply,
    VerifyJob,
)
from cktile_gpu.real_ck.evaluate import evaluate
from cktile_gpu.real_ck.judge import judge
from cktile_gpu.verify import verify


def answer(line: bytes, progress: OnProgress) -> Reply:
    try:
        return _do(msgspec.json.decode(line, type=Job), progress)
    except (InputError, msgspec.DecodeError) as refusal:
        return Failure("input", str(refusal))
    except BackendMissing as missing:
        return Failure("missing", str(missing))
    except GpuError as failure:
        return Failure("failed", str(failure))


def _do(job: Job, progress: OnProgress) -> Reply:
    """Hand `progress` to any job of several steps, to call as `progress(0.5, "Timing")`.

    Each call reaches `Worker.on_progress`, and restarts the client's wait for a hang.
    """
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

        def send(message: Reply | Progress) -> None:
            replies.write(msgspec.json.encode(message) + b"\n")
            replies.flush()

        for line in sys.stdin.buffer:
            send(answer(line, lambda fraction, words: send(Progress(float(fraction), words))))


if __name__ == "__main__":
    serve()
