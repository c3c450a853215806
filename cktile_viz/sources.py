"""What FILE may be: a path, `gallery:NAME` or `-`, with an optional `:LINE`."""

import io
import re
import stat
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cktile_engine import limits
from cktile_engine.document import Document
from cktile_engine.document.storage import read_document
from cktile_engine.findings import InputError
from cktile_viz import gallery

WithOptions = Callable[[Document], Document]  # lays the command line's options over a document


def split_line(spec: str) -> tuple[str, int | None]:
    match = re.fullmatch(r"(.+):([0-9]{1,9})", spec)
    return (match[1], int(match[2])) if match else (spec, None)


def path_of(name: str) -> Path | None:
    return None if name == "-" or name.startswith(gallery.PREFIX) else Path(name).absolute()


def open_document(name: str) -> Document:
    if name.startswith(gallery.PREFIX):
        return gallery.gallery_document(name.removeprefix(gallery.PREFIX))
    try:
        if name == "-" and sys.stdin is None:
            raise InputError("standard input is closed")
        if name == "-":
            return read_document(sys.stdin.buffer)
        with Path(name).open("rb") as file:
            return read_document(file, name)
    except OSError as failure:
        raise InputError(f"cannot read {name}: {failure.strerror}") from None
    except InputError as refusal:
        raise InputError(f"{name}: {refusal}") from None


def launches_a_kernel(source: str) -> bool:
    """Guesses from the text whether a source launches a kernel. Only a compiler can be sure."""
    return bool(re.search(r"\b(__global__|launch_kernel|make_kernel|kentry)\b|<<<", source))


class FileVersion(NamedTuple):
    """What a file held at one moment."""

    data: bytes = b""
    document: Document | None = None
    problem: str = ""  # why there is no document


MISSING = FileVersion(problem="it does not exist")


def version_in(data: bytes, path: Path) -> FileVersion:
    try:
        return FileVersion(data, read_document(io.BytesIO(data), path.name))
    except InputError as refusal:
        return FileVersion(data, problem=str(refusal))


def present_version(path: Path, known: FileVersion) -> FileVersion:
    """Reads the file. Versions are compared by content, since a checkout can set any date."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # a pipe can be read only once
            return MISSING if path.is_dir() else known
        with path.open("rb") as file:
            data = file.read(limits.MAX_SOURCE_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return MISSING
    except OSError as failure:
        return FileVersion(problem=failure.strerror or str(failure))
    return known if data and data == known.data else version_in(data, path)
