"""The lines that a worker writes: a greeting, then progress and one reply for each job."""

from typing import BinaryIO

import msgspec

__version__ = "0.1.0"  # of the whole distribution: pyproject.toml reads it here
# Raise it whenever a job or a reply changes in shape or in meaning. A test notices the former.
PROTOCOL = 1
# A server's shell may print anything, with or without a newline, so our lines carry a mark.
MARK = b"@cktile-worker "
NOT_FOR_A_TERMINAL = "cktile-viz starts this worker itself, through ssh: give it --remote HOST."


class Greeting(msgspec.Struct, frozen=True):
    """The worker's first line. Its format must stay readable by every version."""

    version: str
    group: int = 0  # the process group of the jobs and their compilers
    folder: str = ""  # their temporary files
    protocol: int = 0


def write(stream: BinaryIO, message: msgspec.Struct) -> None:
    stream.write(MARK + msgspec.json.encode(message) + b"\n")
    stream.flush()


def payload(line: bytes) -> bytes:
    """The message in a line. Empty if the line is not the worker's, or was cut short."""
    return line.partition(MARK)[2] if line.endswith(b"\n") else b""
