"""The lines that a worker writes: a greeting, then progress and one reply for each job."""

import zlib
from pathlib import Path
from typing import BinaryIO

import msgspec

from cktile_engine.layout import Settings
from cktile_gpu import messages, reports, specs

__version__ = "0.1.0"  # of the whole distribution: pyproject.toml reads it here
# A server's shell may print anything, with or without a newline, so our lines carry a mark.
MARK = b"@cktile-worker "


class Greeting(msgspec.Struct, frozen=True):
    """Every version must be able to read every other's."""

    version: str
    group: int = 0  # the process group of the jobs and their compilers
    folder: str = ""  # their temporary files


def version() -> str:
    """With a digest of the messages, since two clones may differ under one release number."""
    files = (messages.__file__, reports.__file__, specs.__file__)
    texts = (Path(file).read_text("utf-8") for file in files)
    shapes = "".join([*texts, *Settings.__struct_fields__])
    return f"{__version__}+{zlib.crc32(shapes.encode()):08x}"


def write(stream: BinaryIO, message: msgspec.Struct) -> None:
    stream.write(MARK + msgspec.json.encode(message) + b"\n")
    stream.flush()


def payload(line: bytes) -> bytes:
    """Empty for noise, and for a line that was cut short."""
    return line.partition(MARK)[2] if line.endswith(b"\n") else b""
