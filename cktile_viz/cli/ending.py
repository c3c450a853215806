"""Exit statuses, and how a command ends on Ctrl+C, a closed pipe or a failed write."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from typing import NoReturn


class Status(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    MISSING = 3
    # What a shell reports for a program that SIGINT or SIGPIPE ended.
    INTERRUPTED = 130
    PIPE_CLOSED = 141


@contextmanager
def without_tracebacks() -> Iterator[None]:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # closed, as by `>&-`
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # not every console has `×`
    try:
        try:
            yield
        finally:
            sys.stdout.flush()  # at exit, a failure could no longer be handled
    except KeyboardInterrupt:
        sys.exit(Status.INTERRUPTED)
    except BrokenPipeError:
        _abandon_output(Status.PIPE_CLOSED)
    except SystemExit as stop:
        # typer and rich turn a closed pipe into status 1, which here means a failed check.
        if isinstance(stop.__context__, BrokenPipeError):
            _abandon_output(Status.PIPE_CLOSED)
        raise
    except OSError as failure:
        what = failure.filename or "cannot write the output"
        _abandon_output(Status.USAGE, f"{what}: {failure.strerror or failure}")
    except UnicodeEncodeError as failure:
        _abandon_output(Status.USAGE, f"{failure.object[:200]!r} is not UTF-8 text")
    except MemoryError:
        _abandon_output(Status.USAGE, "out of memory")


def _abandon_output(status: Status, message: str = "") -> NoReturn:
    with suppress(OSError):
        if message:
            print(f"error: {message}", file=sys.stderr, flush=True)
    for stream in (sys.__stdout__, sys.__stderr__):
        try:
            if stream:
                stream.flush()
        except OSError:  # Python would try once more at exit, and complain
            assert stream
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)
