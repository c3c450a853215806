"""What a compiler said about a real kernel. A document keeps it, so that it opens without one.

These are results only. Nothing here chooses a compiler, a flag or a host.
"""

import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from cktile_engine.tile.traversal import Order

RUN_TIME_STRIDES = "the lengths and strides are run-time values"
_CK_FOLDER = "ck_tile/"
_LARGEST_SOURCE = 16 << 20
Counts = dict[str, int]  # by mnemonic


class _Facts(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Frame(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    file: str  # from CK's include folder or from the source's own, if it lies in one of them
    line: int
    function: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Site(_Facts, frozen=True):
    stack: tuple[Frame, ...]  # innermost first, without the frames in CK's core
    calls: int = 1  # after unrolling
    calls_in_loop: int = 0


class Maker(_Facts, frozen=True):
    """The policy function that made an encoding or a descriptor."""

    at: Frame
    policy: str = ""  # the class through which the kernel calls it, if another can take its place
    values: dict[str, int] = {}  # of its constants, as far as the compiler has kept them
    lines: tuple[int, ...] = ()  # of those constants, since a dead branch may have their names too


class CompiledStage(_Facts, frozen=True):
    op: str
    sites: tuple[Site, ...] = ()  # none for a cast or a slice, which is no call
    fingerprint: str = ""  # the stage's fingerprint when compiled, to detect later edits
    instructions: Counts = {}
    is_partly_used: bool = False  # so the compiler has narrowed its vectors to what is needed
    window: tuple[int, ...] = ()
    order: Order | None = None
    array: str = ""  # the `__shared__` array
    array_start: int = 0  # where the document has that array
    array_bytes: int = 0  # 0 if the launch decides
    bases: tuple[int, ...] = ()  # within it; a double buffer has two
    unwritten_bytes: int = 0  # that one call of a read takes from where no write has been
    layout_from: Maker | None = None
    buffer_from: Maker | None = None
    assumed: tuple[str, ...] = ()

    @property
    def calls(self) -> int:
        return sum(site.calls for site in self.sites)

    @property
    def calls_in_loop(self) -> int:
        return sum(site.calls_in_loop for site in self.sites)

    def in_real_loop(self) -> "CompiledStage":
        """A copy with repeated calls marked as in a loop, which the probed kernel may unroll."""
        sites = (replace(s, calls_in_loop=s.calls) if s.calls > 1 else s for s in self.sites)
        return self if self.calls_in_loop else replace(self, sites=tuple(sites))


class Unread(_Facts, frozen=True):
    """An access that the kernel makes, and that could not be turned into a stage."""

    op: str
    reason: str
    sites: tuple[Site, ...]
    instructions: Counts = {}


class Stray(_Facts, frozen=True):
    """Memory or matrix instructions that belong to no stage."""

    instruction: str
    count: int
    at: Frame | None = None
    in_loop: bool = False
    is_spill: bool = False


class Resources(_Facts, frozen=True):
    vgprs: int  # with the AGPRs
    agprs: int
    sgprs: int
    spilled_vgprs: int
    spilled_sgprs: int
    most_threads: int  # by its launch bounds
    scratch_bytes: int
    lds_bytes: int
    instructions: Counts  # without those that spill


class Capture(_Facts, frozen=True):
    kernel: str
    source: str
    compiler: str
    target: str
    ck_include: str = ""
    host: str = ""  # where the files are, if not on the machine that asked
    resources: Resources | None = None  # None until the instructions are known
    unread: tuple[Unread, ...] = ()
    strays: tuple[Stray, ...] = ()
    notes: tuple[str, ...] = ()
    checksums: str = ""  # a line for each file that the compiler read, but for the system's

    def short_name(self, path: str) -> str:
        for folder in filter(None, (self.ck_include, str(Path(self.source).parent))):
            if Path(path).is_relative_to(folder):
                return str(Path(path).relative_to(folder))
        return path

    def path_of(self, file: str) -> Path:
        is_cks = file.startswith(_CK_FOLDER) and self.ck_include
        return Path(self.ck_include if is_cks else Path(self.source).parent, file)

    def checksums_of(self, paths: Iterable[str]) -> str:
        return "".join(f"{checksum(Path(each))} {self.short_name(each)}\n" for each in paths)

    def changed_files(self, only: str | None = None) -> list[str]:
        """The source files changed since the capture.

        Empty if the source is not on this machine.
        """
        if not (Path(self.source).is_absolute() and checksum(Path(self.source))):
            return []
        recorded = (line.partition(" ") for line in self.checksums.splitlines())
        now = (
            (file, then, checksum(self.path_of(file)))
            for then, _, file in recorded
            if only in (None, file)
        )
        return [file for file, then, found in now if found != then and (found or not self.host)]


def source_text(path: Path) -> str | None:
    """Read a source file defensively: a document's path may be a pipe, a device or a huge file."""
    with suppress(OSError, ValueError):
        if path.is_file() and 0 < path.stat().st_size <= _LARGEST_SOURCE:
            return path.read_text("utf-8-sig", "replace")
    return None


def checksum(path: Path) -> str:
    text = source_text(path)
    return "" if text is None else f"{zlib.crc32(text.encode()):08x}"


def function_text(source: str, line: int) -> str:
    """A function's text, from the given line to its closing brace."""
    rest, depth = "\n".join(source.split("\n")[line - 1 :]), 0
    for token in re.finditer(r"//.*|[{}]", rest):
        depth += (token[0] == "{") - (token[0] == "}")
        if token[0] == "}" and not depth and not rest.startswith((")", ","), token.end()):
            return rest[: token.end()]
    return rest
