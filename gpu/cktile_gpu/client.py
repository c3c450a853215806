"""Sending jobs to a worker process, which is started on demand and replaced after any fault."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, TypeVar

import msgspec

from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_gpu.errors import BackendMissing, Cancelled, GpuError
from cktile_gpu.messages import (
    BackendName,
    BenchJob,
    BenchReport,
    CompileJob,
    CompileReport,
    Device,
    EvaluateJob,
    Evaluation,
    Evaluations,
    Failure,
    Job,
    JudgeJob,
    JudgeReport,
    JudgeReports,
    LayoutSpec,
    OnProgress,
    Op,
    ProbeJob,
    Progress,
    Reply,
    Snippet,
    Toolchain,
    VerifyJob,
    VerifyReport,
)

R = TypeVar("R")
# -P keeps the current folder, which may hold anyone's files, off the worker's import path.
LOCAL_WORKER = (sys.executable, "-P", "-m", "cktile_gpu.worker")
SECONDS_PER_LAYOUT = 120.0


class Worker:
    """One job at a time. `cancel` may be called from another thread."""

    def __init__(
        self, command: Sequence[str] = LOCAL_WORKER, timeout: float = SECONDS_PER_LAYOUT
    ) -> None:
        self._command = command
        self._timeout = timeout
        self._child: _Child | None = None
        self.on_progress: OnProgress | None = None  # called on the thread that runs the job

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def verify(
        self, layout: Layout, backend: str = "auto", ops: Sequence[str] = tuple(Op)
    ) -> VerifyReport:
        job = VerifyJob(LayoutSpec.of(layout), BackendName(backend), tuple(map(Op, ops)))
        return self._run(job, VerifyReport)

    def bench(self, layouts: Sequence[Layout], backend: str = "auto") -> BenchReport:
        job = BenchJob(tuple(map(LayoutSpec.of, layouts)), BackendName(backend))
        return self._run(job, BenchReport, len(layouts))

    def compile(self, layout: Layout) -> CompileReport:
        return self._run(CompileJob(LayoutSpec.of(layout)), CompileReport)

    def judge(self, layout: Layout, toolchain: Toolchain) -> JudgeReport:
        """Compiles the layout's export against real CK, and compares. No GPU takes part."""
        return self.judge_all([Snippet.of(layout)], toolchain)[0]

    def judge_all(
        self, snippets: Sequence[Snippet], toolchain: Toolchain
    ) -> tuple[JudgeReport, ...]:
        """Faster than one by one, since CK's headers are read once for many."""
        job = JudgeJob(tuple(snippets), toolchain)
        # The most that CK is asked to unroll takes about one layout's time by itself.
        return self._run(job, JudgeReports, len(snippets) + 1).reports

    def evaluate(
        self, source: str, expression: str, toolchain: Toolchain, target: str = "gfx942"
    ) -> Evaluation:
        """Compiles the source, and gives the encoding or number that the expression stands for."""
        return self.evaluate_all(source, [expression], toolchain, target)[0]

    def evaluate_all(
        self, source: str, expressions: Sequence[str], toolchain: Toolchain, target: str = "gfx942"
    ) -> tuple[Evaluation, ...]:
        job = EvaluateJob(source, tuple(expressions), toolchain, target)
        return self._run(job, Evaluations).results

    def probe(self, backend: str = "auto") -> Device:
        return self._run(ProbeJob(BackendName(backend)), Device)

    def cancel(self) -> None:
        if child := self._child:
            child.kill(Cancelled("cancelled"))

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            child.dispose()

    def _run(self, job: Job, report: type[R], layouts: int = 1) -> R:
        if self._child and not self._child.is_alive:
            self.close()
        child = self._child = self._child or _Child(self._command)
        try:
            child.send(job)
            while isinstance(reply := child.receive(self._timeout * layouts), Progress):
                if self.on_progress:
                    self.on_progress(reply.fraction, reply.words)
        except BaseException:
            self.close()
            raise
        if isinstance(reply, report):
            return reply
        assert isinstance(reply, Failure)
        if reply.kind == "failed":
            self.close()  # a fault can leave the card's context unusable
        errors = {"input": InputError, "missing": BackendMissing, "failed": GpuError}
        raise errors[reply.kind](reply.message)


class _Child:
    def __init__(self, command: Sequence[str]) -> None:
        # The folder is ours, so that a killed worker leaves no files behind.
        self._folder = TemporaryDirectory(prefix="cktile-viz-")
        self._log = Path(self._folder.name, "stderr")
        self._killed_for: GpuError | None = None
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | {"TMPDIR": self._folder.name},
                start_new_session=True,  # so that its compiler is killed with it
            )

    @property
    def is_alive(self) -> bool:
        return self._killed_for is None and self._process.poll() is None

    def send(self, job: Job) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(msgspec.json.encode(job) + b"\n")
            self._process.stdin.flush()

    def receive(self, timeout: float) -> Reply | Progress:
        assert self._process.stdout
        hung = GpuError(f"the job gave no answer within {timeout:g} s and was stopped")
        watchdog = threading.Timer(timeout, self.kill, [hung])
        watchdog.start()
        try:
            if (line := self._process.stdout.readline()).endswith(b"\n"):
                reply: Reply | Progress = msgspec.json.decode(line, type=Reply | Progress)
                return reply
            status = self._process.wait()
        finally:
            watchdog.cancel()
        raise self._killed_for or GpuError(self._cause_of_death(status))

    def kill(self, reason: GpuError | None = None) -> None:
        self._killed_for = self._killed_for or reason
        if sys.platform == "win32":
            self._process.kill()
        elif self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def dispose(self) -> None:
        self.kill()
        with suppress(BrokenPipeError), self._process:  # closes the pipes and waits
            pass
        self._folder.cleanup()

    def _cause_of_death(self, status: int) -> str:
        how = f"was killed ({signal.strsignal(-status)})" if status < 0 else f"exited with {status}"
        last_words = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
        return f"the worker process {how}" + (f": {last_words[:300]}" if last_words else "")
