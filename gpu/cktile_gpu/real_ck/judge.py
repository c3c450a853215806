"""Getting CK's own answers for exported snippets.

The window's traits and the kernel come from assembly for the target. The coordinates come from a
program for the CPU that calls CK's adaptor: as constants they would take 2 ms per register.
"""

import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from cktile_engine.findings import InputError
from cktile_engine.layout import Layout
from cktile_engine.targets import MAX_BLOCK_THREADS
from cktile_gpu.errors import GpuError
from cktile_gpu.messages import CkKernel, JudgeReport, Snippet, Toolchain
from cktile_gpu.real_ck.assembly import read_kernel, read_record
from cktile_gpu.real_ck.toolchain import Compiler, find_compiler, require_amd
from cktile_gpu.real_ck.unit import DEVICE, HOST, Part, build, render
from cktile_gpu.real_ck.verdict import Answers, Walk, verdict

# CK instantiates templates for each access and each register, so these bound the compile time.
MAX_ACCESSES = 512
MAX_REGISTERS = 2048

Cases = dict[int, Snippet]


def judge(snippets: Sequence[Snippet], toolchain: Toolchain) -> tuple[JudgeReport, ...]:
    layouts = [snippet.layout.build() for snippet in snippets]
    for layout in layouts:
        _require_compilable(layout)
    compiler = find_compiler(toolchain)
    answers: dict[int, Answers] = {}
    for target in dict.fromkeys(layout.target.name for layout in layouts):
        cases = {n: snippets[n] for n, each in enumerate(layouts) if each.target.name == target}
        answers |= _ask(compiler, target, cases)
    return tuple(verdict(layout, answers[n], compiler) for n, layout in enumerate(layouts))


def _require_compilable(layout: Layout) -> None:
    require_amd(layout.target.name)
    for number, limit, what in (
        (layout.encoding.thread_buffer_size, MAX_REGISTERS, "elements"),
        (layout.traversal.num_access, MAX_ACCESSES, "accesses"),
    ):
        if number > limit:
            raise InputError(
                f"{number} {what} per thread are over the limit of {limit} for compiling with CK"
            )


def _ask(compiler: Compiler, target: str, cases: Cases) -> dict[int, Answers]:
    with TemporaryDirectory() as folder, ThreadPoolExecutor(1) as pool:
        on_host = pool.submit(_coordinates, compiler, target, cases, Path(folder))
        windows = _windows(compiler, target, cases, Path(folder))
        coordinates = on_host.result()
    answers = {}
    for n in cases:
        (coords, host_error), (walk, kernel, error) = coordinates[n], windows[n]
        answers[n] = Answers(coords, walk, kernel, error or host_error)
    return answers


def _coordinates(
    compiler: Compiler, target: str, cases: Cases, folder: Path
) -> dict[int, tuple[NDArray[np.int32] | None, str | None]]:
    parts, dumps = [], {}
    for n, snippet in cases.items():
        exported = _exported(n, snippet.distribution)
        dumps[n] = Part("coordinates", render("coordinates_case.hip", n=n), exported)
        parts += [exported, dumps[n]]
    built = build(compiler, target, HOST, render("coordinates.hip"), parts, folder / "host")
    if any(dump not in built.errors for dump in dumps.values()):
        status = subprocess.run([built.output], cwd=folder, check=False).returncode
        if status:
            raise GpuError(f"the program that lists CK's coordinates ended with status {status}")

    def read(n: int) -> NDArray[np.int32]:
        numbers = np.fromfile(folder / f"coordinates_{n}", np.int32)
        return numbers[3:].reshape(numbers[:3])

    return {
        n: (None if dump in built.errors else read(n), built.errors.get(dump))
        for n, dump in dumps.items()
    }


def _windows(
    compiler: Compiler, target: str, cases: Cases, folder: Path
) -> dict[int, tuple[Walk | None, CkKernel | None, str | None]]:
    parts, asked = [], {}
    for n, snippet in cases.items():
        layout = snippet.layout.build()
        exported = _exported(n, f"{snippet.distribution}\n{snippet.window}")
        values = {
            "n": n,
            "dtype": layout.dtype.ck_names[0],
            "threads": min(layout.encoding.num_threads, MAX_BLOCK_THREADS),
        }
        walk = Part("window", render("window_case.hip", **values), exported)
        kernel = Part("kernel", render("kernel_case.hip", **values), walk)
        parts += [exported, walk, kernel]
        asked[n] = walk, kernel
    prelude = render("window.hip", has_device_library=compiler.has_device_library)
    built = build(compiler, target, DEVICE, prelude, parts, folder / "device.s")
    assembly = built.output.read_text("utf-8") if len(built.errors) < len(parts) else ""
    return {
        n: (
            None if walk in built.errors else _walk(read_record(assembly, f"walk_{n}")),
            None if kernel in built.errors else read_kernel(assembly, f"copy_tile_{n}"),
            built.errors.get(kernel),
        )
        for n, (walk, kernel) in asked.items()
    }


def _exported(n: int, text: str) -> Part:
    # The text starts on line 1, so that an error's line is that of `export --function`.
    return Part("export", f"namespace ck_tile::case_{n} {{ {text}}}")


def _walk(numbers: list[int]) -> Walk:
    vector_dim_y, scalar_per_vector, num_access, *starts = numbers
    return Walk(vector_dim_y, scalar_per_vector, np.array(starts).reshape(num_access, -1))
