"""Compiling many cases as one translation unit, so that one that fails costs only itself.

Each part of a unit starts with a `#line` of its own. An error deep in CK is traced through its
trail of instantiations to the part that caused it, and the unit is compiled again without it.
"""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jinja2

from cktile_gpu.errors import BackendMissing, GpuError
from cktile_gpu.real_ck.diagnostics import read_errors
from cktile_gpu.real_ck.toolchain import Compiler

_DEVICE = ("--cuda-device-only", "-O3", "-S")
HOST = ("--cuda-host-only", "-O1", "-no-hip-rt")
_MAX_LOG_LENGTH = 800
_UNKNOWN_TARGET = re.compile(r"invalid target ID|unsupported HIP gpu architecture")


@dataclass(frozen=True, eq=False)
class Part:
    title: str  # one word, which stands for the file in its errors
    text: str
    needs: "Part | None" = None  # an earlier part
    is_wanted: bool = True  # or else it is not worth compiling once all the others have failed


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def build(
    compiler: Compiler,
    target: str,
    mode: Sequence[str],
    prelude: str,
    parts: Sequence[Part],
    output: Path,
) -> dict[Part, str]:
    """The parts that failed, each with its error or its need's. The others are in `output`."""
    source = output.with_suffix(".hip")
    command = [*compiler.for_target(target), *mode, "-x", "hip", str(source), "-o", str(output)]
    errors: dict[Part, str] = {}
    while _has_work(parts, errors):
        present = {index: part for index, part in enumerate(parts) if part not in errors}
        texts = (f'#line 1 "{part.title}#{n}"\n{part.text}\n\n' for n, part in present.items())
        source.write_text("".join([prelude, *texts]), "utf-8")
        run = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,  # the worker's own carries its jobs
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if run.returncode == 0:
            break
        found = list(read_errors(run.stderr, compiler))
        if not found or found[0][0] not in present:
            log = run.stderr.strip() or f"no message, and status {run.returncode}"
            raise _failure(compiler, target, found[0][1] if found else log)
        firsts = dict(reversed(found))
        for index, part in present.items():
            inherited = errors.get(part.needs) if part.needs else None
            if message := inherited or firsts.get(index):
                errors[part] = message
    return errors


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


def _failure(compiler: Compiler, target: str, message: str) -> GpuError:
    """For an error that is no part's."""
    if _UNKNOWN_TARGET.search(message):
        return BackendMissing(f"{compiler.name} does not know {target}; a newer one is needed")
    return GpuError(
        f"{compiler.name} failed on the headers in {compiler.ck_include}: "
        f"{message[-_MAX_LOG_LENGTH:]}"
    )


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("cktile_gpu.real_ck"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
