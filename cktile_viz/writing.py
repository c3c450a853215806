"""Writing a file so that a failure leaves the old one whole."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

# These may lead to a regular file, but one that the shell holds open and that must stay in place.
_OPEN_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/[^/]+)/fd/\d+")


def write_atomically(path: Path, data: bytes | Iterable[bytes]) -> str | None:
    """Writes the file, and returns what went wrong, if anything.

    Pipes and devices are written directly.
    """
    pieces = [data] if isinstance(data, bytes) else data
    try:
        if _is_stream(path):
            with path.open("wb") as stream:
                stream.writelines(pieces)
        else:
            _replace(Path(os.path.realpath(path)), pieces)
    except BrokenPipeError:  # the pipe's reader has quit, which has its own exit status
        raise
    except OSError as failure:
        return f"cannot write {path}: {failure.strerror}"
    return None


def _is_stream(path: Path) -> bool:
    is_special = path.exists() and not path.is_file()
    return is_special or bool(_OPEN_DESCRIPTOR.fullmatch(str(path.absolute())))


def _replace(path: Path, pieces: Iterable[bytes]) -> None:
    if exists := os.path.lexists(path):
        os.close(os.open(path, os.O_WRONLY))  # renaming would not respect a read-only file
    new = path.with_name(f".cktile-viz-{os.urandom(6).hex()}.tmp")
    file = new.open("xb")
    try:
        with file:
            if exists:
                shutil.copymode(path, new)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        new.replace(path)
    finally:
        new.unlink(missing_ok=True)
