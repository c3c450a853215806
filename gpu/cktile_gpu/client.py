"""Sending jobs to a worker process, which is started on demand and replaced after any fault."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import Self, TypeVar

import msgspec

from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_gpu.case import Case
from cktile_gpu.connection import Connection
from cktile_gpu.errors import BackendMissing, GpuError
from cktile_gpu.messages import (
    BenchJob,
    CompileJob,
    Device,
    EvaluateJob,
    Evaluation,
    Evaluations,
    Failure,
    Job,
    JudgeJob,
    JudgeReport,
    JudgeReports,
    OnProgress,
    ProbeJob,
    Progress,
    Snippet,
    Toolchain,
    VerifyJob,
)
from cktile_gpu.remote import Remote
from cktile_gpu.reports import (
    BackendName,
    BenchReport,
    CompileReport,
    Kernel,
    Measure,
    Op,
    VerifyReport,
)
from cktile_gpu.specs import LayoutSpec

R = TypeVar("R", bound=msgspec.Struct)
# -P keeps the current folder, which may hold anyone's files, off the worker's import path.
LOCAL_WORKER = (sys.executable, "-P", "-m", "cktile_gpu.worker")
SECONDS_PER_LAYOUT = 120.0


class Worker:
    """One job at a time. `cancel` and `close` may be called from another thread."""

    def __init__(
        self, command: Sequence[str] = LOCAL_WORKER, timeout: float = SECONDS_PER_LAYOUT
    ) -> None:
        self._command = command
        self._timeout = timeout
        self._remote: Remote | None = None
        self._connection: Connection | None = None
        self._replacing = Lock()  # so that a cancel cannot fall between two connections
        self.on_progress: OnProgress | None = None  # called on the thread that runs the job

    @classmethod
    def remote(
        cls, host: str, command: str | None = None, timeout: float = SECONDS_PER_LAYOUT
    ) -> Self:
        """Runs on `host` through ssh, from the first job on. `command` is for the shell there."""
        remote = Remote(host, command)
        worker = cls(remote.ssh_command(), timeout)
        worker._remote = remote
        return worker

    @property
    def host(self) -> str | None:
        return self._remote.host if self._remote else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def verify(
        self, layout: Layout | Case, backend: str = "auto", ops: Sequence[str] = ()
    ) -> VerifyReport:
        """Without `ops`: the load, the store, and the trips to LDS that the case describes."""
        spec, name = LayoutSpec.of(layout), Case.of(layout).name
        job = VerifyJob(spec, BackendName(backend), tuple(map(Op, ops)), name)
        return self._run(job, VerifyReport)

    def bench(
        self,
        layouts: Sequence[Layout | Case],
        backend: str = "auto",
        measures: Sequence[str] = tuple(Measure),
    ) -> BenchReport:
        specs, names = map(LayoutSpec.of, layouts), (Case.of(each).name for each in layouts)
        wanted = tuple(map(Measure, measures))
        job = BenchJob(tuple(specs), BackendName(backend), wanted, tuple(names))
        return self._run(job, BenchReport, max(len(layouts), 1))

    def compile(self, layout: Layout | Case, kernel: str = "copy", arch: str = "") -> CompileReport:
        """`arch` is any of a report's `known_targets`, in place of the layout's target."""
        job = CompileJob(LayoutSpec.of(layout), Kernel(kernel), arch, Case.of(layout).name)
        return self._run(job, CompileReport)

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

    def start(self) -> None:
        """Starts the worker now, which the first job would otherwise do."""
        with self._connected():
            pass

    def cancel(self) -> None:
        with self._replacing:
            if self._connection:
                self._connection.cancel()

    def close(self) -> None:
        with self._replacing:
            connection, self._connection = self._connection, None
        if connection:
            connection.close()

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        with self._replacing:
            if self._connection and not self._connection.is_usable:
                self._connection.close()
                self._connection = None
            connection = self._connection or Connection(self._command, self._remote)
            self._connection = connection
        try:
            connection.await_greeting()
            yield connection
        except msgspec.DecodeError as failure:
            connection.close()
            raise GpuError(f"the worker's answer cannot be read: {failure}") from None
        except BaseException:
            connection.close()
            raise

    def _run(self, job: Job, report: type[R], layouts: int = 1) -> R:
        timeout, step = self._timeout * layouts, ""
        where = f"on {self.host}: " if self.host else ""
        with self._connected() as connection:
            connection.send(job)
            while isinstance(reply := connection.receive(timeout), Progress):
                step = f" (last step: {reply.words})"
                if self.on_progress:
                    self.on_progress(reply.fraction, reply.words)
            if reply is None:
                hung = f"the job gave no answer within {timeout:g} s and was stopped"
                raise GpuError(where + hung + step)
        if isinstance(reply, report):
            return self._remote.named_in(reply) if self._remote else reply
        assert isinstance(reply, Failure)
        if reply.kind == "failed":
            connection.close()  # a fault can leave the card's context unusable
        errors = {"input": InputError, "missing": BackendMissing, "failed": GpuError}
        raise errors[reply.kind](where + reply.message)
