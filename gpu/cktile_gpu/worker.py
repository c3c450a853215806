"""The process that compiles and runs kernels, so that a crash or a hang costs only one job."""

import sys
from collections.abc import Callable
from functools import partial
from itertools import chain, repeat
from typing import BinaryIO

import msgspec

from cktile_engine.findings import InputError
from cktile_gpu import protocol
from cktile_gpu.backends import open_backend, open_card, why_no_card
from cktile_gpu.bench import bench
from cktile_gpu.calibration import calibrate
from cktile_gpu.errors import BackendMissing, GpuError, last_words
from cktile_gpu.isa import compile_case
from cktile_gpu.messages import (
    BenchJob,
    CalibrateJob,
    CaptureJob,
    CaptureNews,
    Captures,
    CompileJob,
    EvaluateJob,
    Evaluations,
    Failure,
    Job,
    JudgeJob,
    JudgeReports,
    ProbeJob,
    Progress,
    Reply,
    VerifyJob,
)
from cktile_gpu.real_ck.capture import capture
from cktile_gpu.real_ck.evaluate import evaluate
from cktile_gpu.real_ck.judge import judge
from cktile_gpu.reports import BackendName
from cktile_gpu.specs import LayoutSpec
from cktile_gpu.supervisor import supervise
from cktile_gpu.verify import verify


def answer(line: bytes, tell: Callable[[Progress | CaptureNews], None]) -> Reply:
    try:
        return _do(msgspec.json.decode(line, type=Job), tell)
    except (InputError, msgspec.DecodeError) as refusal:
        return Failure("input", str(refusal))
    except BackendMissing as missing:
        return Failure("missing", str(missing))
    except GpuError as failure:
        return Failure("failed", str(failure))
    except MemoryError as failure:
        return Failure("failed", f"the host is out of memory{last_words(str(failure))}")
    except OSError as failure:  # a full disk, or no memory to start a compiler with
        return Failure("failed", f"the system refused the job: {failure}")


def _do(job: Job, tell: Callable[[Progress | CaptureNews], None]) -> Reply:
    """Runs one job.

    A long job calls `progress(0.5, "Timing")`. Each call reaches `Worker.on_progress`, and restarts
    the client's timeout.
    """

    def progress(fraction: float, words: str) -> None:
        tell(Progress(float(fraction), words))

    match job:
        case VerifyJob():
            case = job.layout.build_case(job.name)
            report = verify(case, open_backend(job.backend), job.ops, progress)
            if job.backend is BackendName.AUTO and report.backend is BackendName.HOST:
                return msgspec.structs.replace(report, notes=(*report.notes, *why_no_card()))
            return report
        case BenchJob():
            names = chain(job.names, repeat(""))
            cases = list(map(LayoutSpec.build_case, job.layouts, names))
            return bench(cases, open_card(job.backend), job.measures, progress)
        case CompileJob():
            return compile_case(job.layout.build_case(job.name), job.kernel, job.arch, job.compiler)
        case JudgeJob():
            return JudgeReports(judge(job.snippets, job.toolchain))
        case EvaluateJob():
            return Evaluations(evaluate(job.source, job.expressions, job.toolchain, job.target))
        case CaptureJob():
            return Captures(capture(job, progress, tell))
        case CalibrateJob():
            return calibrate(open_card(job.backend), progress)
        case ProbeJob():
            return open_backend(job.backend).device


def _work(jobs: BinaryIO, replies: BinaryIO) -> None:
    for line in jobs:
        protocol.write(replies, answer(line, partial(protocol.write, replies)))


def serve() -> None:
    """`cktile-worker`: answers jobs until standard input closes, and then ends even mid-job."""
    if sys.argv[1:2] in (["-h"], ["--help"]) or sys.stdin.isatty():
        print(protocol.NOT_FOR_A_TERMINAL)
        print(f"Version {protocol.__version__}, protocol {protocol.PROTOCOL}")
        return
    supervise(_work)


if __name__ == "__main__":
    serve()
