"""Compiles exported layouts against CK, and compares CK's answers with the engine's.

The window's traits and the kernel are read from assembly for the target. Coordinates, offsets and
masks come from a CPU program that calls CK, because computing them at compile time would take 2 ms
per register.
"""

import os
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from cktile_engine.findings import InputError, has_errors
from cktile_engine.hardware.memory_instructions import Support
from cktile_engine.hardware.targets import MAX_BLOCK_THREADS
from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.traversal import Order, Traversal
from cktile_engine.tile.validation import check_encoding
from cktile_engine.wording import point, shape
from cktile_gpu.errors import GpuError
from cktile_gpu.messages import CkKernel, CkOrder, CkWindow, JudgeReport, Snippet, Toolchain
from cktile_gpu.real_ck.toolchain import Compiler, Limits, find_compiler, require_amd
from cktile_gpu.real_ck.unit import HOST, Part, assemble, build, read_kernel, read_record, render
from cktile_gpu.refusals import wave_fault

_EXAMPLES = 5
# CK instantiates templates for each access and each register, so these bound the compile time.
MAX_ACCESSES = 512
MAX_REGISTERS = 2048
MAX_ACCESS_INDICES = 2048
# An export cannot recurse forever, so it gets higher compiler limits than a user's source.
_UNROLLING = Limits(template_depth=8192, constexpr_steps=100_000_000)
_BATCH = 12  # enough to outweigh reading CK's headers, and few enough to share among cores


@dataclass(frozen=True)
class Walk:
    vector_dim_y: int
    scalar_per_vector: int
    access_ys: Ints  # [access][y]


@dataclass(frozen=True)
class Answers:
    """What is `None` did not compile, and `error` says why."""

    coords: NDArray[np.int32] | None  # [thread][register][x]
    walk: Walk | None
    kernel: CkKernel | None
    error: str | None
    places: NDArray[np.int32] | None = None  # [thread][register]: the offset, and if it is valid


def verdict(layout: Layout, answers: Answers, compiler: Compiler) -> JudgeReport:
    slots, examples = _misplaced(layout, answers.coords)
    strays, about_strays = _misaddressed(layout, None if len(slots) else answers.places)
    window, differences = None, []
    if walk := answers.walk:
        order = _order(layout.traversal, walk)
        window = CkWindow(walk.vector_dim_y, walk.scalar_per_vector, len(walk.access_ys), order)
        differences = _window_differences(layout.traversal, walk, order)
    faults = [fault] if (fault := wave_fault(layout)) else []
    if has_errors(check_encoding(layout.encoding)):
        faults.append("The encoding itself has an error.")
    emitted = answers.kernel.instructions if answers.kernel else ["store"]
    if layout.stores.support is Support.DROPS and not any("store" in name for name in emitted):
        faults.append("CK compiled the store of this vector to nothing, so the kernel is empty.")
    slots, examples = np.append(slots, strays), examples + about_strays
    mismatches = len(slots) + len(differences)
    return JudgeReport(
        device=f"none (compiled for {layout.target.name}, not run on a GPU)",
        target=layout.target.name,
        compiler=compiler.name,
        ck_include=str(compiler.ck_include),
        passed=not (mismatches or faults or answers.error),
        checked=0 if answers.coords is None else layout.distribution.elements.size,
        accesses_checked=0 if answers.places is None else layout.placement.offsets.size,
        mismatches=mismatches,
        examples=(*differences, *examples),
        elements=tuple(np.unique(layout.distribution.elements.ravel()[slots]).tolist()),
        error=answers.error,
        window=window,
        kernel=answers.kernel,
        notes=(*faults, *_order_notes(layout.traversal.order, window)),
    )


def _misplaced(layout: Layout, theirs: NDArray[np.int32] | None) -> tuple[Ints, list[str]]:
    """The slots where CK holds another element, and the first few in words."""
    ours = layout.distribution.coords
    if theirs is None:
        return np.empty(0, np.int64), []
    if theirs.shape != ours.shape:
        sizes = f"{shape(theirs.shape)} in CK, not {shape(ours.shape)}"
        return np.arange(prod(ours.shape[:2])), [f"threads × registers × X dims are {sizes}"]
    slots = np.flatnonzero((theirs != ours).any(axis=-1))
    examples = []
    for slot in slots[:_EXAMPLES].tolist():
        thread, register = divmod(slot, layout.encoding.thread_buffer_size)
        wave, lane = divmod(thread, layout.encoding.num_lanes)
        examples.append(
            f"wave {wave}, lane {lane}, register {register} holds "
            f"{point(theirs[thread, register])} in CK, not {point(ours[thread, register])}"
        )
    return slots, examples


def _misaddressed(layout: Layout, theirs: NDArray[np.int32] | None) -> tuple[Ints, list[str]]:
    """The first slot of each access whose mask or offset is different in CK."""
    if theirs is None:
        return np.empty(0, np.int64), []
    ours, firsts = layout.placement, layout.traversal.registers[:, 0]
    offsets, valid = theirs[:, firsts, 0], theirs[:, firsts, 1] != 0
    wrong = np.argwhere((valid != ours.valid) | (valid & (offsets != ours.offsets)))
    examples = []
    for at in map(tuple, wrong[:_EXAMPLES].tolist()):
        wave, lane = divmod(at[0], layout.encoding.num_lanes)
        in_ck, here = (
            f"at offset {offset[at]}" if is_made[at] else "masked"
            for offset, is_made in ((offsets, valid), (ours.offsets, ours.valid))
        )
        examples.append(f"wave {wave}, lane {lane}, access {at[1]} is {in_ck} in CK, not {here}")
    return wrong[:, 0] * theirs.shape[1] + firsts[wrong[:, 1]], examples


def _order(ours: Traversal, walk: Walk) -> CkOrder:
    """CK's access order. It uses CK's vector width, so that a wrong width is reported only once."""
    theirs = replace(ours, vector_dim_y=walk.vector_dim_y, scalar_per_vector=walk.scalar_per_vector)
    fitting = [
        CkOrder(order)
        for order in Order
        if np.array_equal(replace(theirs, order=order).access_ys, walk.access_ys)
    ]
    if len(fitting) == 1:
        return fitting[0]
    return CkOrder.EITHER if fitting else CkOrder.NEITHER


def _window_differences(ours: Traversal, walk: Walk, order: CkOrder) -> list[str]:
    differences = []
    if (walk.vector_dim_y, walk.scalar_per_vector) != (ours.vector_dim_y, ours.scalar_per_vector):
        differences.append(
            f"the vector is {walk.scalar_per_vector} along Y{walk.vector_dim_y} in CK, "
            f"not {ours.scalar_per_vector} along Y{ours.vector_dim_y}"
        )
    if order is CkOrder.NEITHER:
        starts = ", ".join(map(point, walk.access_ys[: 2 * _EXAMPLES]))
        differences.append(f"CK's accesses are neither a snake nor row-major: they begin {starts}")
    return differences


def _order_notes(chosen: Order, window: CkWindow | None) -> list[str]:
    if window is None or window.order in (CkOrder(chosen), CkOrder.EITHER, CkOrder.NEITHER):
        return []
    return [
        f"This CK's access order is {window.order}, but the layout is set to {chosen}. Every "
        f"element lands in the same register either way; choose {window.order} to see CK's order."
    ]


def judge(snippets: Sequence[Snippet], toolchain: Toolchain) -> tuple[JudgeReport, ...]:
    if not snippets:
        return ()
    layouts = [snippet.layout.build() for snippet in snippets]
    for layout in layouts:
        _require_compilable(layout)
    compiler = find_compiler(toolchain, _UNROLLING, targets=[each.target.name for each in layouts])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        on_targets = [
            pool.submit(_windows, compiler, target, {n: snippets[n] for n in batch})
            for target, batch in _batches(layouts)
        ]
        on_host = pool.submit(_coordinates, compiler, layouts[0].target.name, snippets)
        windows = {n: window for found in on_targets for n, window in found.result().items()}
    reports = []
    for n, (layout, on_cpu) in enumerate(zip(layouts, on_host.result(), strict=True)):
        walk, kernel, error = windows[n]
        answers = replace(on_cpu, walk=walk, kernel=kernel, error=error or on_cpu.error)
        reports.append(verdict(layout, answers, compiler))
    return tuple(reports)


def _require_compilable(layout: Layout) -> None:
    require_amd(layout.target.name)
    accesses = layout.traversal.num_access
    for number, limit, what in (
        (layout.encoding.thread_buffer_size, MAX_REGISTERS, "elements"),
        (accesses, MAX_ACCESSES, "accesses"),
        (accesses * len(layout.encoding.ys), MAX_ACCESS_INDICES, "accesses × Y dims"),
    ):
        if number > limit:
            raise InputError(
                f"{number} {what} per thread are over the limit of {limit} for compiling with CK"
            )


def _batches(layouts: Sequence[Layout]) -> Iterator[tuple[str, list[int]]]:
    for target in dict.fromkeys(layout.target.name for layout in layouts):
        numbers = [n for n, layout in enumerate(layouts) if layout.target.name == target]
        for start in range(0, len(numbers), _BATCH):
            yield target, numbers[start : start + _BATCH]


def _coordinates(compiler: Compiler, target: str, snippets: Sequence[Snippet]) -> list[Answers]:
    """An export spells its lengths as numbers, so one program serves every target."""
    parts, dumps, places = [], [], []
    for n, snippet in enumerate(snippets):
        exported = _exported(n, snippet.distribution)
        dumps.append(Part("coordinates", render("coordinates_case.hip", n=n), exported))
        window = replace(_exported(n, snippet.window), needs=dumps[n])
        places.append(Part("places", render("places_case.hip", n=n), window))
        parts += [exported, dumps[n], window, places[n]]
    with TemporaryDirectory() as folder:
        program = Path(folder, "host")
        errors = build(compiler, target, HOST, render("coordinates.hip"), parts, program)
        is_built = any(dump not in errors for dump in dumps)
        if is_built and (status := subprocess.run([program], cwd=folder).returncode):
            raise GpuError(f"the program that lists CK's coordinates ended with status {status}")

        def read(part: Part, n: int) -> NDArray[np.int32] | None:
            return None if part in errors else _read(Path(folder, f"{part.title}_{n}"))

        return [
            Answers(read(dump, n), None, None, errors.get(placed), read(placed, n))
            for n, (dump, placed) in enumerate(zip(dumps, places, strict=True))
        ]


def _read(path: Path) -> NDArray[np.int32]:
    numbers = np.fromfile(path, np.int32)
    return numbers[3:].reshape(numbers[:3])


def _windows(
    compiler: Compiler, target: str, cases: dict[int, Snippet]
) -> dict[int, tuple[Walk | None, CkKernel | None, str | None]]:
    parts, asked = [], {}
    for n, snippet in cases.items():
        layout = snippet.layout.build()
        exported = _exported(n, f"{snippet.distribution}\n{snippet.window}")
        threads = min(layout.encoding.num_threads, MAX_BLOCK_THREADS)
        values = {"n": n, "dtype": layout.dtype.ck_names[0], "threads": threads}
        walk = Part("window", render("window_case.hip", **values), exported)
        kernel = Part("kernel", render("kernel_case.hip", **values), walk)
        parts += [exported, walk, kernel]
        asked[n] = walk, kernel
    prelude = render("window.hip", has_device_library=compiler.has_device_library)
    assembly, errors = assemble(compiler, target, prelude, parts)
    return {
        n: (
            None if walk in errors else _walk(read_record(assembly, f"walk_{n}")),
            None if kernel in errors else read_kernel(assembly, f"copy_tile_{n}"),
            errors.get(kernel),
        )
        for n, (walk, kernel) in asked.items()
    }


def _exported(n: int, text: str) -> Part:
    # The text starts on line 1, so that an error's line is that of `export --function`.
    return Part("export", f"namespace ck_tile::case_{n} {{ {text}}}")


def _walk(numbers: list[int]) -> Walk:
    vector_dim_y, scalar_per_vector, num_access, *starts = numbers
    return Walk(vector_dim_y, scalar_per_vector, np.array(starts).reshape(num_access, -1))
