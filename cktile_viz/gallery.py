"""The example layouts that ship as `.cktile` documents."""

from importlib.resources import files

from cktile_engine.document import SUFFIX, Document, read_document
from cktile_engine.findings import InputError

PREFIX = "gallery:"
FIRST = "gemm-a"
_FOLDER = files("cktile_assets") / "gallery"


def gallery_names() -> list[str]:
    names = (file.name.removesuffix(SUFFIX) for file in _FOLDER.iterdir())
    return sorted(names, key=lambda name: (not name.startswith("gemm"), name))


def gallery_document(name: str) -> Document:
    if name not in gallery_names():
        raise InputError(f"the gallery has no {name!r}; it has {', '.join(gallery_names())}")
    with (_FOLDER / f"{name}{SUFFIX}").open("rb") as file:
        return read_document(file, SUFFIX)
