"""Watching the jobs from a second process, which a kernel can neither crash nor hang.

When standard input closes or the jobs' process dies, the supervisor ends their compilers, removes
their files and says what happened. Device memory goes back with the process that held it.
"""

import faulthandler
import os
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import BinaryIO, NoReturn

from cktile_gpu import protocol
from cktile_gpu.errors import how_it_ended, last_words
from cktile_gpu.messages import Failure

Work = Callable[[BinaryIO, BinaryIO], None]  # takes the jobs' stream and the replies'
# What a crashed worker was doing, by the back-end function in its stack trace. A GPU reports a
# fault only when it is next waited for.
_DOING = {
    "compile_source": " while compiling",
    **dict.fromkeys(("launch", "download", "milliseconds"), " while running a kernel"),
}


def supervise(work: Work) -> None:
    """Forks and runs `work` in the child. Call it before loading a driver: none survives a fork."""
    # Drivers and compilers print, so the replies get standard output to themselves.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if sys.platform == "win32":  # which cannot fork
        protocol.write(replies, _greeting())
        work(sys.stdin.buffer, replies)
        return

    endings: SimpleQueue[int | Failure] = SimpleQueue()  # the child's status, or why it must stop
    stopped = Failure("failed", "the worker process was told to stop")
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: endings.put(stopped))
    folder = Path(tempfile.mkdtemp(prefix="cktile-viz-"))
    jobs, to_jobs = os.pipe()
    lifeline, held = os.pipe()
    if (child := os.fork()) == 0:
        os.close(to_jobs)
        os.close(held)
        _be_the_child(work, jobs, replies, lifeline, folder)
    os.close(jobs)
    with suppress(OSError):  # both do it, so that the group exists whichever runs first
        os.setpgid(child, child)
    with suppress(OSError):  # the client may be gone
        protocol.write(replies, _greeting(child, str(folder)))

    def relay() -> None:
        with suppress(OSError), os.fdopen(to_jobs, "wb") as pipe:
            while data := os.read(0, 1 << 16):
                pipe.write(data)
                pipe.flush()
            endings.put(Failure("no input", "the worker's standard input was closed"))

    def wait() -> None:
        endings.put(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

    waiter = Thread(target=wait)
    waiter.start()
    Thread(target=relay, daemon=True).start()
    status = endings.get()
    with suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    waiter.join()
    failure = Failure("failed", _cause(status, folder)) if isinstance(status, int) else status
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError), replies:  # the client may be gone
        replies.write(b"\n")  # in case the child died within a line
        protocol.write(replies, failure)


def _greeting(group: int = 0, folder: str = "") -> protocol.Greeting:
    return protocol.Greeting(protocol.__version__, group, folder, protocol.PROTOCOL)


def _be_the_child(
    work: Work, jobs: int, replies: BinaryIO, lifeline: int, folder: Path
) -> NoReturn:
    def follow_the_supervisor() -> None:
        os.read(lifeline, 1)  # returns only if it was killed outright
        shutil.rmtree(folder, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)

    try:
        os.setpgid(0, 0)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, signal.SIG_DFL)
        log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(log, 1)
        os.dup2(log, 2)
        faulthandler.enable(os.open(folder / "stack", os.O_WRONLY | os.O_CREAT), all_threads=False)
        os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
        follower = Thread(target=follow_the_supervisor)
        follower.start()
        work(os.fdopen(jobs, "rb"), replies)
        follower.join()  # the jobs have ended, so the supervisor is ending us, or is dead
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _cause(status: int, folder: Path) -> str:
    def read(name: str) -> str:
        with suppress(OSError):
            return (folder / name).read_text(errors="replace")
        return ""

    stack = read("stack")
    doing = next((words for name, words in _DOING.items() if f" in {name}\n" in stack), "")
    return f"the worker process {how_it_ended(status)}{doing}{last_words(read('log'))}"
