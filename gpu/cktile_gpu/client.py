"""Sending jobs to a worker process, which is started on demand and replaced after any fault."""

import os
import shutil
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryFile
from threading import Lock, Thread
from typing import Self, TypeVar

import msgspec

from cktile_engine.document import Document
from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_gpu import protocol
from cktile_gpu.case import Case
from cktile_gpu.errors import (
    BackendMissing,
    Cancelled,
    GpuError,
    RemoteUnavailable,
    how_it_ended,
    last_words,
)
from cktile_gpu.messages import (
    BenchJob,
    CalibrateJob,
    CaptureJob,
    CaptureNews,
    Captures,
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
    Reply,
    Snippet,
    Toolchain,
    VerifyJob,
)
from cktile_gpu.protocol import Greeting
from cktile_gpu.remote import Remote, as_seen_here, files_beside
from cktile_gpu.reports import (
    BackendName,
    BenchReport,
    Calibration,
    CompileReport,
    Kernel,
    Measure,
    Op,
    VerifyReport,
)
from cktile_gpu.specs import LayoutSpec

SECONDS_TO_START = 120.0  # a cluster's scheduler may stand between ssh and the worker
_SECONDS_TO_END = 5.0
_NOISE_LINES = 5
_Message = Reply | Progress | CaptureNews
_REPLIES: msgspec.json.Decoder[_Message] = msgspec.json.Decoder(_Message)
R = TypeVar("R", bound=msgspec.Struct)
# -P keeps the current folder, which may hold anyone's files, off the worker's import path.
LOCAL_WORKER = (sys.executable, "-P", "-m", "cktile_gpu.worker")
SECONDS_PER_LAYOUT = 120.0


class Connection:
    """The pipes to one worker process. `cancel` and `close` may be called from any thread."""

    def __init__(self, command: Sequence[str], remote: Remote | None) -> None:
        self._remote = remote
        self._greeting: Greeting | None = None
        self._lines: SimpleQueue[bytes] = SimpleQueue()  # an empty line marks the end of the output
        # Recent lines that were not from the worker.
        self._noise: deque[bytes] = deque(maxlen=_NOISE_LINES)
        self._cancelled = False
        self._closing = Lock()
        # An unnamed file, so that a killed client leaves nothing behind.
        self._log = TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                start_new_session=True,  # away from the terminal, its prompts and its Ctrl+C
            )
        except OSError as failure:
            self._log.close()
            if remote and isinstance(failure, FileNotFoundError):
                raise remote.lack_of_ssh() from None
            raise GpuError(f"{command[0]} does not start: {failure.strerror}") from None
        Thread(target=self._read, name="worker replies", daemon=True).start()

    @property
    def is_usable(self) -> bool:
        """Whether the worker can take a job. Any output between jobs means that it is exiting."""
        return not self._cancelled and self._lines.empty() and self._process.poll() is None

    def await_greeting(self) -> None:
        if self._greeting:
            return
        try:
            self._greeting = msgspec.json.decode(self._next(SECONDS_TO_START), type=Greeting)
        except Empty:
            late = f"did not start within {SECONDS_TO_START:g} s"
            if self._remote:
                raise RemoteUnavailable(f"the worker on {self._remote.host} {late}") from None
            raise GpuError(f"the worker process {late}") from None
        if self._remote:
            self._remote.require_protocol(self._greeting)

    def send(self, job: Job) -> None:
        assert self._process.stdin
        line = msgspec.json.encode(job) + b"\n"
        with suppress(OSError, ValueError):  # it has ended or been closed, as `receive` will say
            self._process.stdin.write(line)
            self._process.stdin.flush()

    def receive(self, timeout: float) -> _Message | None:
        """The next message, or None on a timeout."""
        with suppress(Empty):
            line = self._next(timeout)
            if self._remote and line.startswith(b'{"version"'):
                raise RemoteUnavailable(
                    f"the remote command on {self._remote.host} starts several workers; "
                    "srun needs --ntasks=1"
                )
            return _REPLIES.decode(line)
        return None

    def cancel(self) -> None:
        """Signals the worker without waiting.

        Its supervisor cleans up, as it does when ssh ends.
        """
        self._cancelled = True
        self._lines.put(b"")
        if sys.platform == "win32":
            self._process.terminate()
        elif self._process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGTERM)

    def close(self) -> None:
        assert self._process.stdin
        self.cancel()
        with self._closing:
            if self._log.closed:
                return
            was_killed = self._wait() < 0
            with suppress(OSError):
                self._process.stdin.close()
            self._log.close()
            if was_killed and self._greeting and self._greeting.group and not self._remote:
                # The supervisor had no time to do this itself.
                with suppress(ProcessLookupError):
                    os.killpg(self._greeting.group, signal.SIGKILL)
                shutil.rmtree(self._greeting.folder, ignore_errors=True)

    def _read(self) -> None:
        # On a thread, because a shared ssh connection can hold the pipe open after our ssh ends.
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if payload := protocol.payload(line):
                    self._lines.put(payload)
                else:
                    self._noise.append(line)
        self._lines.put(b"")

    def _next(self, timeout: float) -> bytes:
        line = self._lines.get(timeout=timeout)
        with self._closing:
            if self._cancelled:
                raise Cancelled("cancelled")
            if not line:
                raise self._cause_of_end()
        return line

    def _wait(self) -> int:
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(_SECONDS_TO_END)
        self._process.kill()
        return self._process.wait()

    def _cause_of_end(self) -> GpuError:
        status = self._wait()
        self._log.seek(0)
        log = self._log.read().decode(errors="replace")
        if self._remote is None:
            return GpuError(f"the worker process {how_it_ended(status)}{last_words(log)}")
        if self._greeting:
            return self._remote.why_it_ended(status, log)
        # With a terminal, everything comes on standard output.
        return self._remote.why_it_never_started(
            status, b"".join(self._noise).decode(errors="replace") + log
        )


class Worker:
    """Runs jobs one at a time. `cancel` and `close` may be called from another thread."""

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
        """Runs the case as a kernel.

        By default it checks the load, the store and any use of LDS.
        """
        spec, name = _spec_of(layout), Case.of(layout).name
        job = VerifyJob(spec, BackendName(backend), tuple(map(Op, ops)), name)
        return self._run(job, VerifyReport)

    def bench(
        self,
        layouts: Sequence[Layout | Case],
        backend: str = "auto",
        measures: Sequence[str] = tuple(Measure),
    ) -> BenchReport:
        specs, names = map(_spec_of, layouts), (Case.of(each).name for each in layouts)
        wanted = tuple(map(Measure, measures))
        job = BenchJob(tuple(specs), BackendName(backend), wanted, tuple(names))
        return self._run(job, BenchReport, max(len(layouts), 1))

    def compile(
        self,
        layout: Layout | Case,
        kernel: str = "copy",
        arch: str = "",
        compiler: str | None = None,
    ) -> CompileReport:
        """`arch` is any of a report's `known_targets`, in place of the layout's target.

        `compiler` names a clang, which then builds for an AMD target in place of hiprtc.
        """
        job = CompileJob(_spec_of(layout), Kernel(kernel), arch, Case.of(layout).name, compiler)
        return self._run(job, CompileReport)

    def calibrate(self, backend: str = "auto") -> Calibration:
        """Finds the card's LDS banks and lane phases by timing."""
        return self._run(CalibrateJob(BackendName(backend)), Calibration)

    def judge(self, layout: Layout, toolchain: Toolchain) -> JudgeReport:
        """Compiles the layout's export against real CK, and compares. No GPU takes part."""
        return self.judge_all([Snippet.of(layout)], toolchain)[0]

    def judge_all(
        self, snippets: Sequence[Snippet], toolchain: Toolchain
    ) -> tuple[JudgeReport, ...]:
        """Judges several layouts. It is faster than one by one, since they share a compile."""
        job = JudgeJob(tuple(snippets), toolchain)
        # Compiling the largest layout that is allowed takes about one timeout by itself.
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

    def capture(
        self,
        source: str | os.PathLike[str],
        toolchain: Toolchain,
        target: str | None = None,
        *,
        defines: Sequence[str] = (),
        compile_commands: str | None = None,
        on_command: Callable[[str], object] = lambda _: None,
        on_paths: Callable[[tuple[Document, ...]], object] = lambda _: None,
    ) -> tuple[Document, ...]:
        """Compiles the file, and gives a document with the data path of each kernel in it.

        `on_paths` gets them a little earlier, without their instructions. A remote worker is sent
        the file and the headers beside it, unless only the remote machine has a file of that name.
        """
        path = Path(source)
        files = files_beside(path.absolute()) if self._remote else {}
        name = str(path if self._remote and not files else path.absolute())
        job = CaptureJob(name, toolchain, target, tuple(defines), compile_commands, files)

        def placed(documents: Sequence[Document]) -> tuple[Document, ...]:
            return tuple(
                as_seen_here(each, self.host, name if files else None) for each in documents
            )

        def hear(news: CaptureNews) -> object:
            return on_command(news.command) if news.command else on_paths(placed(news.documents))

        return placed(self._run(job, Captures, hear=hear).documents)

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

    def _run(
        self,
        job: Job,
        report: type[R],
        layouts: int = 1,
        hear: Callable[[CaptureNews], object] = id,
    ) -> R:
        timeout, step = self._timeout * layouts, ""
        where = f"on {self.host}: " if self.host else ""
        with self._connected() as connection:
            connection.send(job)
            while isinstance(reply := connection.receive(timeout), Progress | CaptureNews):
                if isinstance(reply, CaptureNews):
                    hear(reply)
                    continue
                step = f" (last step: {reply.words})"
                if self.on_progress:
                    self.on_progress(reply.fraction, reply.words)
            if reply is None:
                hung = f"the job gave no answer within {timeout:g} s and was stopped"
                raise GpuError(where + hung + step)
        if isinstance(reply, report):
            return self._remote.named_in(reply) if self._remote else reply
        assert isinstance(reply, Failure)
        if reply.kind == "no input":
            raise RemoteUnavailable(self._remote.closed_input() if self._remote else reply.message)
        if reply.kind == "failed":
            connection.close()  # a fault can leave the card's context unusable
        errors = {"input": InputError, "missing": BackendMissing, "failed": GpuError}
        raise errors[reply.kind](where + reply.message)


def _spec_of(subject: Layout | Case) -> LayoutSpec:
    # Raise here, or the worker would silently use a packed buffer.
    Case.of(subject).layout.require_lds()
    return LayoutSpec.of(subject)
