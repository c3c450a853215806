"""The example layouts and data paths that ship as `.cktile` documents."""

from importlib.resources import files
from pathlib import Path

from cktile_engine.document import Document
from cktile_engine.document.storage import SUFFIX, read_document
from cktile_engine.findings import InputError

PREFIX = "gallery:"
FIRST = "gemm-a"
MISTAKES = {
    "mistake-hole": "h-unused",
    "mistake-used-twice": "h-used-twice",
    "mistake-wave64-on-wave32": "lane-not-wave-size",
    "mistake-lost-vector": "narrow-vector",
    "mistake-path": "wrong-arrival",
}
"""The examples that are wrong on purpose, with the code of the finding that each one shows."""

FAIL_TO_VERIFY = ("mistake-used-twice", "mistake-wave64-on-wave32")
"""The other mistakes load less or more slowly than was meant, but what they load is in place."""

_FOLDER = files("cktile_assets") / "gallery"
_SOURCES = {"gemm-kernel": "gemm.cpp", "attention-kernel": "attention.cpp"}
# The names under each title, in teaching order.
SECTIONS = {
    "GEMM loads": (
        FIRST,
        "gemm-a-column-major",
        "gemm-a-wave32",
        "gemm-b-thread-raked",
        "gemm-b-warp-raked",
    ),
    "Real kernels": tuple(_SOURCES),
    "Data paths": ("gemm-path", "attention-path", "transpose-path"),
    "MI350": ("mx-fp4-path", "transposing-path"),
    "Copies, norms and other shapes": (
        "replicated",
        "layernorm-gamma",
        "rmsnorm",
        "transpose",
        "batched-fp8",
    ),
    "Matrix cores": (
        "mfma-a",
        "mfma-b",
        "mfma-c",
        "wmma-a",
        "wmma-a-gfx12",
        "gemm-a-registers",
        "gemm-c-block",
    ),
    "Attention": (
        "attention-q",
        "attention-k-96",
        "attention-v",
        "attention-s",
        "attention-p",
        "attention-row-max",
    ),
    "Mistakes": (*MISTAKES, "one-row-per-lane"),
}


def gallery_names() -> list[str]:
    return [name for names in SECTIONS.values() for name in names]


def layout_names() -> list[str]:
    """Without the data paths."""
    return [name for name in gallery_names() if not name.endswith(("-path", "-kernel"))]


def source_of(name: str) -> Path:
    """The C++ that one of the real kernels was captured from."""
    if (file := _SOURCES.get(name.removeprefix(PREFIX))) is None:
        raise InputError(f"{name} has no C++ to compile; only {' and '.join(_SOURCES)} have")
    return Path(str(_FOLDER / file))


def source_path(source: str) -> str:
    """The gallery's own captures name their sources without a folder."""
    return str(_FOLDER / source) if source in _SOURCES.values() else source


def name_of(document: Document) -> str:
    """As `gallery:NAME`, if it is one of the examples."""
    for name in gallery_names() if document.title else ():
        is_named_so = document.title in (_FOLDER / f"{name}{SUFFIX}").read_text("utf-8")
        if is_named_so and gallery_document(name).source == document.source:
            return PREFIX + name
    return ""


def gallery_document(name: str) -> Document:
    if name not in gallery_names():
        raise InputError(f"the gallery has no {name!r}; it has {', '.join(gallery_names())}")
    with (_FOLDER / f"{name}{SUFFIX}").open("rb") as file:
        return read_document(file, SUFFIX)
