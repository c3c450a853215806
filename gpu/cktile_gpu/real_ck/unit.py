"""Compiles many cases as one translation unit, without letting one failure stop the others.

Each part of a unit starts with its own `#line`. An error deep in CK is traced back through its
instantiations to the part that caused it, and the unit is compiled again without that part.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jinja2

from cktile_gpu.backends.base import run_compiler
from cktile_gpu.errors import BackendMissing, GpuError
from cktile_gpu.messages import CkKernel
from cktile_gpu.real_ck.toolchain import GET_NEWER, Compiler

_DEVICE = ("--cuda-device-only", "-O3", "-S")
HOST = ("--cuda-host-only", "-O1", "-no-hip-rt")
_MAX_LOG_LENGTH = 800
_UNKNOWN_TARGET = re.compile(r"invalid target ID|unsupported HIP gpu architecture")
_MAX_LENGTH = 400
_ERROR = re.compile(r"(?P<place>.*?)(?::\d+)?: (?:fatal )?error: (?P<message>.*)")
_REASON = re.compile(r"(?P<place>.*?)(?::\d+)?: note: (?!in |while |expanded )(?P<message>.*)")
_TRAIL = re.compile(r": note: .*(requested here|required here|in call to|while substituting)")
_PART = re.compile(r"(?:In file included from )?[a-z]+#(\d+):")
_OWN_VARIABLE = "constexpr variable 'cktile_viz_"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("cktile_gpu.real_ck"),
    undefined=jinja2.StrictUndefined,
    keep_trailing_newline=True,
)


@dataclass(frozen=True, eq=False)
class Part:
    title: str  # one word, which stands for the file in its errors
    text: str
    needs: "Part | None" = None  # an earlier part that this one depends on
    is_wanted: bool = True  # or else it is not worth compiling once all the others have failed


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def build(
    compiler: Compiler,
    target: str,
    mode: Sequence[str],
    prelude: str,
    parts: Sequence[Part],
    output: Path,
) -> dict[Part, str]:
    """Compiles the parts into `output`, and returns the errors of those that had to be left out."""
    source = output.with_suffix(".hip")
    command = [*compiler.for_target(target), *mode, "-x", "hip", str(source), "-o", str(output)]
    errors: dict[Part, str] = {}
    while _has_work(parts, errors):
        present = {index: part for index, part in enumerate(parts) if part not in errors}
        texts = [f'#line 1 "{part.title}#{n}"\n{part.text}\n\n' for n, part in present.items()]
        source.write_text("".join([prelude, *texts]), "utf-8")
        run = run_compiler(command)
        if run.returncode == 0:
            break
        found = list(read_errors(run.stderr, compiler))
        if found and found[0][0] is None:
            needed = _parts_needed_to_fail(command, source, prelude, texts)
            found[0] = [None, *present, None][needed], found[0][1]
        if not found or found[0][0] not in present:
            log = run.stderr.strip() or f"no message, and status {run.returncode}"
            headers = f"the headers in {compiler.ck_include}"
            raise failure_of(compiler, target, found[0][1] if found else log, headers)
        firsts = dict(reversed(found))
        for index, part in present.items():
            inherited = errors.get(part.needs) if part.needs else None
            if message := inherited or firsts.get(index):
                errors[part] = message
    return errors


def _parts_needed_to_fail(
    command: Sequence[str], source: Path, prelude: str, texts: Sequence[str]
) -> int:
    """Finds the parts behind an error whose trace ends inside CK, as deferred instantiations do."""

    def fails(number: int) -> bool:
        source.write_text("".join([prelude, *texts[:number]]), "utf-8")
        return run_compiler([*command, "-fsyntax-only"]).returncode != 0

    return bisect_left(range(len(texts) + 1), True, key=fails)


def assemble(
    compiler: Compiler, target: str, prelude: str, parts: Sequence[Part]
) -> tuple[str, dict[Part, str]]:
    """The target's assembly, and the errors of the parts that it lacks."""
    with TemporaryDirectory() as folder:
        output = Path(folder, "device.s")
        errors = build(compiler, target, _DEVICE, prelude, parts, output)
        return output.read_text("utf-8", "replace") if _has_work(parts, errors) else "", errors


def _has_work(parts: Sequence[Part], errors: dict[Part, str]) -> bool:
    return any(part.is_wanted and part not in errors for part in parts)


def failure_of(compiler: Compiler, target: str, message: str, what: str) -> GpuError:
    """The exception for a compile error that no part caused."""
    if _UNKNOWN_TARGET.search(message):
        return BackendMissing(f"{compiler.name} does not know {target}; {GET_NEWER}")
    if compiler.hip_include and re.search(
        rf"{re.escape(str(compiler.hip_include))}/hip/\S*:\d+: ", message
    ):
        return BackendMissing(
            f"{compiler.name} does not compile HIP's headers in {compiler.hip_include}; use "
            f"headers that match its version, or another compiler: {message[-_MAX_LOG_LENGTH:]}"
        )
    return GpuError(f"{compiler.name} failed on {what}: {message[-_MAX_LOG_LENGTH:]}")


def read_errors(log: str, compiler: Compiler) -> Iterator[tuple[int | None, str]]:
    """Each error, with the last part that its includes and its trail lead to.

    A part uses only earlier ones, so the last is the one that asked for what failed.
    """
    parts: set[int] = set()
    includers: set[int] = set()
    message, lacks_reason = "", False
    for line in log.replace(f"{compiler.ck_include}/", "").splitlines():
        if match := _PART.match(line):
            includers.add(int(match[1]))
        if line.startswith("In file included from"):
            continue
        here, includers = includers, set()
        if error := _ERROR.fullmatch(line):
            if message:
                yield max(parts, default=None), message
            parts, message = here, _worded(error, compiler)
            # Such an error leaves it to a note to say why, or which limit was reached.
            lacks_reason = "constant expression" in line
        elif _TRAIL.search(line):
            parts |= here
        elif lacks_reason and (note := _REASON.fullmatch(line)):
            reason, lacks_reason = _worded(note, compiler), False
            message = reason if _OWN_VARIABLE in message else f"{message} ({reason})"
    if message:
        yield max(parts, default=None), message


def _worded(diagnostic: re.Match[str], compiler: Compiler) -> str:
    place = re.sub(r"^([a-z]+)#\d+", r"\1", diagnostic["place"])
    message = diagnostic["message"].replace("ck_tile::", "")
    message = message.replace("step limit", f"step limit of {compiler.limits.constexpr_steps}")
    message = re.sub(r" due to requirement '.{160,}': ", ": ", message)
    if len(message) > _MAX_LENGTH:
        # The middle is spelled-out types.
        half = _MAX_LENGTH // 2
        message = f"{message[:half]} … {message[-half:]}"
    return f"{place}: {message}"


def read_record(assembly: str, symbol: str) -> list[int]:
    """The numbers in a `Record` of templates/record.hip, which starts with their count."""
    data = _find(rf"^{symbol}:(.*?)^\s*\.size\s", assembly, symbol)
    numbers: list[int] = []
    for directive, value in re.findall(r"^\s*\.(quad|zero)\s+(-?\d+)", data, re.MULTILINE):
        numbers += [int(value)] if directive == "quad" else [0] * (int(value) // 8)
    return numbers[1 : 1 + numbers[0]]


def read_kernel(assembly: str, symbol: str) -> CkKernel:
    body = _find(rf"^{symbol}:(.*?)^(?:\s*\.section|\.Lfunc_end)", assembly, symbol)
    lines = (line.partition(";")[0].rstrip() for line in body.splitlines())
    listing = "".join(f"{line.expandtabs(4)}\n" for line in lines if line)

    def usage(key: str) -> int:
        # The metadata's keys are sorted, and these all follow the kernel's name.
        return int(_find(rf"^\s*\.name:\s+{symbol}$.*?\.{key}:\s+(\d+)", assembly, symbol))

    return CkKernel(
        vgprs=usage("vgpr_count"),
        sgprs=usage("sgpr_count"),
        scratch_bytes=usage("private_segment_fixed_size"),
        instructions=count_mnemonics(r"^ +([a-z]\w+)", listing),
        listing=listing,
    )


def _find(pattern: str, assembly: str, symbol: str) -> str:
    if match := re.search(pattern, assembly, re.MULTILINE | re.DOTALL):
        return match[1]
    raise GpuError(f"the compiler's output does not describe {symbol}")


def count_mnemonics(mnemonic: str, listing: str) -> dict[str, int]:
    return dict(Counter(re.findall(mnemonic, listing, re.MULTILINE)).most_common())
