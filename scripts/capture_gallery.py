"""Captures the gallery's real kernels again. It needs the toolchain that `.ci/run` sets up."""

from msgspec.structs import replace

from cktile_engine.document.storage import SUFFIX, write_document
from cktile_gpu import Toolchain, Worker
from cktile_viz import gallery

_KERNELS = {
    "gemm-kernel": (
        "GEMM kernel",
        "CK's 256 x 128 x 32 GEMM, as the compiler built it. Both of its LDS writes are 2-way.",
    ),
    "attention-kernel": (
        "Attention kernel",
        "CK's attention for a head dim of 128, as the compiler built it. S feeds P in registers.",
    ),
}


def main() -> None:
    with Worker() as worker:
        for name, (title, about) in _KERNELS.items():
            source = gallery.source_of(name)
            (document,) = worker.capture(source, Toolchain())
            assert document.capture
            # Nothing of this machine is kept.
            capture = replace(document.capture, source=source.name, ck_include="", checksums="")
            document = replace(document, title=title, about=about, capture=capture)
            source.with_name(name + SUFFIX).write_bytes(write_document(document))


if __name__ == "__main__":
    main()
