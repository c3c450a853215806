"""Running the compiler on a real kernel, as `cktile_engine.capture` needs it.

The C++ is compiled once, to IR. The two versions of that IR then go through the optimiser side by
side, under the very options that the compiler's driver would have given it.
"""

import re
import shlex
import subprocess
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from cktile_engine import capture as reading
from cktile_engine.capture.ir import NotUnderstood
from cktile_engine.capture.kernels import CompiledFile
from cktile_engine.capture.rewriting import numbered_by_location
from cktile_engine.document import Document
from cktile_engine.document.captured import Capture, checksum
from cktile_engine.findings import InputError
from cktile_engine.layout import Settings
from cktile_engine.wording import size
from cktile_gpu import protocol
from cktile_gpu.backends import code_cache
from cktile_gpu.backends.base import run_compiler
from cktile_gpu.errors import GpuError, how_it_ended, last_words
from cktile_gpu.messages import CaptureJob, CaptureNews, OnProgress
from cktile_gpu.real_ck.compile_commands import build_command
from cktile_gpu.real_ck.toolchain import Compiler, device_library, find_compiler, require_amd
from cktile_gpu.real_ck.unit import failure_of, read_errors

MOST_SECONDS = 1800  # for one run of the compiler
MOST_IR_BYTES = 1 << 30
_PRELUDE = Path(__file__).parent / "templates" / "capture_prelude.h"
TO_IR = ("-g", "-gsimple-template-names", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm")
# Of the front end's own options, these say what to read and write. The first ones take a value.
_ABOUT_FILES = (
    "-o",
    "-x",
    "-mlink-builtin-bitcode",
    "-mlink-bitcode-file",
    "-dependency-file",
    "-MT",
)
_ABOUT_OUTPUT = re.compile(r"-S|-emit-llvm|-disable-llvm-passes|-sys-header-deps")
_PROBED = ("-O2", "-mllvm", "-inline-threshold=1000000", "-emit-llvm")
_TYPICAL_SECONDS = 20  # of a front end, which reports no progress


class _Cached(msgspec.Struct):
    checksums: dict[str, str]
    documents: tuple[Document, ...]


def capture(
    job: CaptureJob, progress: OnProgress, tell: Callable[[CaptureNews], None]
) -> tuple[Document, ...]:
    """Gives a document for each kernel. `tell` receives the command, then the paths without ISA."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        source = _source_of(job, folder / "sent")
        compiler, target, command = _command_for(job, source)
        tell(CaptureNews(command=shlex.join(command)))
        key = repr(command).replace(name, ""), repr(job.files), compiler.name, _our_version()
        with suppress(msgspec.DecodeError):
            kept = msgspec.json.decode(code_cache.recall(*key) or b"", type=_Cached)
            if all(checksum(Path(path)) == then for path, then in kept.checksums.items()):
                return kept.documents
        run = _Run(compiler, target, command, source, folder, progress)
        try:
            documents = run.all_steps(tell)
        except NotUnderstood as failure:
            raise GpuError(f"the output of {compiler.name} is not understood: {failure}") from None
        lasting = [each for each in run.files_read() if not each.is_relative_to(folder)]
        if all(each.stat().st_mtime < run.started for each in lasting):
            sums = {str(each): checksum(each) for each in lasting}
            code_cache.keep(msgspec.json.encode(_Cached(sums, documents)), *key)
        return documents


def _source_of(job: CaptureJob, spare: Path) -> Path:
    """The source to compile: this machine's own, unless the files sent with the job differ."""
    source = Path(job.source).expanduser().absolute()
    if all(
        checksum(Path(path)) == f"{zlib.crc32(text.encode()):08x}"
        for path, text in job.files.items()
    ):
        if not source.is_file():
            raise InputError(f"cannot read {job.source}: there is no such file")
        return source

    def copy_of(path: str) -> Path:
        return spare.joinpath(*(part for part in Path(path).parts if part not in ("/", "..")))

    for path, text in job.files.items():
        copy_of(path).parent.mkdir(parents=True, exist_ok=True)
        copy_of(path).write_text(text, "utf-8")
    return copy_of(job.source)


def _command_for(job: CaptureJob, source: Path) -> tuple[Compiler, str, list[str]]:
    built = build_command(source, job.compile_commands)
    require_amd(target := job.target or (built and built.target) or Settings().target)
    flags = built.flags if built else ("-DNDEBUG",)
    # A compile_commands.json that the user did not name must not choose the program that runs.
    preferred = built.compiler if built and job.compile_commands else None
    folders = [*job.toolchain.includes, *(each for each in flags if Path(each).is_absolute())]
    compiler = find_compiler(
        job.toolchain, source=source, folders=folders, preferred=preferred, targets=[target]
    )
    command = [each for each in compiler.for_target(target) if each != "-nogpulib"]
    if not compiler.has_device_library:
        found = device_library(compiler, target)
        without = ["-nogpulib", "-DCKTILE_VIZ_NO_DEVICE_LIBRARY"]
        command += [f"--rocm-device-lib-path={found}"] if found else without
    command += ["-ferror-limit=1", "-include", str(_PRELUDE), "-O3", *flags]
    command += (f"-D{each}" for each in job.defines)
    return compiler, target, [*command, "--cuda-device-only", *TO_IR, "-x", "hip", str(source)]


@dataclass
class _Run:
    compiler: Compiler
    target: str
    command: Sequence[str]
    source: Path
    folder: Path
    progress: OnProgress

    def __post_init__(self) -> None:
        self.started = time.time()

    def all_steps(self, tell: Callable[[CaptureNews], None]) -> tuple[Document, ...]:
        with ExitStack() as self._running:
            # Clang 22 does not pass -MD on to a compile for the device alone.
            listing = (
                "-sys-header-deps",
                "-MT",
                "kernel",
                "-dependency-file",
                str(self.folder / "read"),
            )
            outputs = [word for each in listing for word in ("-Xclang", each)]
            outputs += ["-o", str(self.folder / "front")]
            front_end = self._start("front", [*self.command, *outputs])
            self._back_end = self._options_of_the_back_end()
            self._wait(front_end, "front", 0, 0.75, f"Compiling {self.source.name}")
            if (n_bytes := (self.folder / "front").stat().st_size) > MOST_IR_BYTES:
                raise InputError(
                    f"{self.source.name} compiles to {size(n_bytes)} of IR, which is over the "
                    f"limit of {size(MOST_IR_BYTES)}; capture a file that launches fewer kernels"
                )
            self.progress(0.75, "Finding the tile operations")
            compiled = CompiledFile(self._text("front"), self._origin())
            if not compiled.kernels:
                raise InputError(
                    f"{self.source.name} instantiates no kernel. A kernel template is compiled "
                    "only where it is launched, for example by ck_tile::launch_kernel"
                )
            probed = self._compile("probed", compiled.rewriter.probed(), *_PROBED)
            real = self._compile("optimised", compiled.rewriter.labelled(), "-emit-llvm")
            compiled.prepare()
            self._wait(probed, "probed", 0.8, 0.9, "Following the tiles")
            tell(
                CaptureNews(
                    documents=_with_tiles(compiled.paths(self._text("probed")), self.source)
                )
            )
            self._wait(real, "optimised", 0.9, 1, "Choosing the instructions")
            optimised = self._text("optimised")
            numbered = numbered_by_location(optimised)
            code = self._compile("assembly", numbered, "-S", "-disable-llvm-passes")
            self._wait(code, "assembly", 0.98, 1, "Choosing the instructions")
            return tuple(compiled.with_instructions(optimised, self._text("assembly")))

    def files_read(self) -> list[Path]:
        rule = self._text("read").partition(": ")[2]
        names = re.findall(r"(?:\\.|[^\s\\])+", rule.replace("\\\n", " "))
        unescaped = (re.sub(r"\\(.)|\$(\$)", r"\1\2", each) for each in names)
        return [Path(each).absolute() for each in dict.fromkeys(unescaped)]

    def _origin(self) -> Capture:
        """Records where a capture came from. The checksums leave out system headers."""
        origin = Capture(
            "", str(self.source), self.compiler.name, self.target, str(self.compiler.ck_include)
        )
        pairs = zip(self.command, self.command[1:], strict=False)
        folders = [each[2:] or after for each, after in pairs if each.startswith("-I")]
        system: list[Path] = [Path("/usr"), _PRELUDE.parent, *self.compiler.system_folders]
        own = (
            str(path.resolve() if ".." in path.parts else path)
            for path in self.files_read()
            if any(map(path.is_relative_to, folders)) or not any(map(path.is_relative_to, system))
        )
        return msgspec.structs.replace(origin, checksums=origin.checksums_of(own))

    def _options_of_the_back_end(self) -> list[str]:
        listing = run_compiler([*self.command, "-###"]).stderr
        jobs = (shlex.split(line) for line in listing.splitlines() if '"-cc1"' in line)
        words, kept = iter(next(jobs, [])), list[str]()
        for word in words:
            if word in _ABOUT_FILES:
                list(islice(words, 2 if word == "-x" else 1))  # the source follows its language
            elif not _ABOUT_OUTPUT.fullmatch(word):
                kept.append(word)
        return kept

    def _compile(self, name: str, ir: str, *options: str) -> "subprocess.Popen[bytes]":
        if not self._back_end:
            raise NotUnderstood("it does not list its commands when given -###")
        (given := self.folder / f"{name}.ll").write_text(ir, "utf-8", "surrogateescape")
        files = "-o", str(self.folder / name), "-x", "ir", str(given)
        return self._start(name, [*self._back_end, *options, *files])

    def _start(self, name: str, command: Sequence[str]) -> "subprocess.Popen[bytes]":
        with (self.folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._running.enter_context(process)
        self._running.callback(process.kill)
        return process

    def _wait(
        self, process: "subprocess.Popen[bytes]", name: str, start: float, end: float, words: str
    ) -> None:
        for seconds in range(MOST_SECONDS):
            self.progress(start + (end - start) * seconds / (seconds + _TYPICAL_SECONDS / 2), words)
            with suppress(subprocess.TimeoutExpired):
                status = process.wait(1)
                break
        else:
            raise GpuError(f"the compiler did not finish within {MOST_SECONDS // 60} minutes")
        if status == 0:
            return
        log = self._text(f"{name}.log")
        if name == "front":
            raise self._compile_error(log, status)
        if first := next(read_errors(log, self.compiler), None):
            raise GpuError(f"{self.compiler.name} failed on the kernel's IR: {first[1]}")
        raise GpuError(f"{self.compiler.name} {how_it_ended(status)}{last_words(log)}")

    def _compile_error(self, log: str, status: int) -> GpuError:
        """For an error deep in CK, also names the line of the user's source that led to it."""
        first = next(read_errors(log, self.compiler), None)
        if first is None or not re.match(r"[^ ].*:\d+: ", first[1]):
            message = first[1] if first else f"it {how_it_ended(status)}{last_words(log)}"
            return failure_of(self.compiler, self.target, message, self.source.name)
        own = re.findall(rf"{re.escape(str(self.source))}:(\d+):\d+: note: in ", log)
        message = first[1].replace(f"{self.source.parent}/", "")
        is_own = message.startswith(f"{self.source.name}:") or not own
        return GpuError(
            message if is_own else f"{message} (asked for by {self.source.name}:{own[0]})"
        )

    def _text(self, name: str) -> str:
        return (self.folder / name).read_text("utf-8", "surrogateescape")


def _with_tiles(documents: Iterable[Document], source: Path) -> tuple[Document, ...]:
    found = tuple(documents)
    if not any(each.stages or (each.capture and each.capture.unread) for each in found):
        names = ", ".join(each.title for each in found)
        raise InputError(
            f"no kernel of {source.name} moves or multiplies a CK tile, so there is no data path "
            f"to show (it has {names})"
        )
    return found


def _our_version() -> str:
    """Identifies this build, since two clones with one version number may capture differently."""
    files = sorted(Path(reading.__file__).parent.glob("*.py"))
    return f"{protocol.__version__} {protocol.PROTOCOL}" + "".join(map(checksum, files))
