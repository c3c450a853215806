"""One worker process, here or behind ssh, from its greeting to its end."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from tempfile import TemporaryFile
from threading import Lock, Thread

import msgspec

from cktile_gpu import protocol
from cktile_gpu.errors import Cancelled, GpuError, RemoteUnavailable, how_it_ended, last_words
from cktile_gpu.messages import Job, Progress, Reply
from cktile_gpu.protocol import Greeting
from cktile_gpu.remote import Remote

SECONDS_TO_START = 120.0  # a cluster's scheduler may stand between ssh and the worker
_SECONDS_TO_END = 5.0


class Connection:
    """`cancel` and `close` may be called from any thread."""

    def __init__(self, command: Sequence[str], remote: Remote | None) -> None:
        self._remote = remote
        self._greeting: Greeting | None = None
        self._lines: SimpleQueue[bytes] = SimpleQueue()  # an empty one is the end
        self._cancelled = False
        self._closing = Lock()
        # It has no name, so that a killed client leaves nothing behind.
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
                raise RemoteUnavailable(
                    f"there is no ssh on PATH to reach {remote.host} with; install OpenSSH's client"
                ) from None
            raise GpuError(f"{command[0]} does not start: {failure.strerror}") from None
        Thread(target=self._read, name="worker replies", daemon=True).start()

    @property
    def is_usable(self) -> bool:
        """Between jobs, a worker speaks only to say that it is ending."""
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
            self._remote.require_version(self._greeting.version)

    def send(self, job: Job) -> None:
        assert self._process.stdin
        line = msgspec.json.encode(job) + b"\n"
        with suppress(OSError, ValueError):  # it has ended or been closed, as `receive` will say
            self._process.stdin.write(line)
            self._process.stdin.flush()

    def receive(self, timeout: float) -> Reply | Progress | None:
        """None if nothing came in time."""
        try:
            reply: Reply | Progress = msgspec.json.decode(
                self._next(timeout), type=Reply | Progress
            )
        except Empty:
            return None
        return reply

    def cancel(self) -> None:
        """Does not wait. A supervisor cleans up on this signal, and a remote one when ssh goes."""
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
            for payload in filter(None, map(protocol.payload, lines)):
                self._lines.put(payload)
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
        return self._remote.why_it_never_started(status, log)
