"""What FILE may be: a path, `gallery:NAME` or `-`, with an optional `:LINE`."""

import re
import sys
from pathlib import Path

from cktile_engine.document import Document
from cktile_engine.document.storage import read_document
from cktile_engine.findings import InputError
from cktile_viz import gallery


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
