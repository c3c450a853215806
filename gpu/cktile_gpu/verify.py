"""Running a layout's load and store, and comparing what happens with what the engine predicts.

Values name places. A small type cannot hold a whole place, so the kernel runs once per digit of
it, in base 2^bits, and the digits are put together again. Place 0 stands for "nothing".
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cktile_engine.findings import InputError, has_errors
from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.validation import check_encoding
from cktile_engine.wording import point, size
from cktile_gpu.backends.base import Backend, Launch
from cktile_gpu.kernels import kernel_notes, kernel_source, wave_fault
from cktile_gpu.messages import Mismatch, Op, VerifyReport

MAX_SPAN_ELEMENTS = 1 << 26
_MARGIN = 64  # elements on both sides of the window, so that a stray access is seen
_EXAMPLES_PER_OP = 5


@dataclass(frozen=True)
class _Comparison:
    mismatches: int
    elements: Ints
    examples: Iterator[Mismatch]


def verify(layout: Layout, backend: Backend, ops: Sequence[Op] = tuple(Op)) -> VerifyReport:
    source = kernel_source(layout, bandwidth=False)
    with ExitStack() as stack:
        run = _Run(layout, backend, stack, source)
        comparisons = [run.load() if op is Op.LOAD else run.store() for op in ops]
    mismatches = sum(comparison.mismatches for comparison in comparisons)
    errors = has_errors(check_encoding(layout.encoding))
    examples = (one for each in comparisons for one in islice(each.examples, _EXAMPLES_PER_OP))
    return VerifyReport(
        backend=backend.device.backend,
        device=backend.device.name,
        ops=tuple(ops),
        passed=mismatches == 0 and wave_fault(layout) is None and not errors,
        checked=len(ops) * run.expected.size,
        mismatches=mismatches,
        examples=tuple(examples),
        elements=tuple(np.unique(np.concatenate([c.elements for c in comparisons])).tolist()),
        notes=(*kernel_notes(layout), *["The encoding itself has an error."] * errors),
    )


class _Run:
    """Only the stretch of the tensor around the window is allocated."""

    def __init__(self, layout: Layout, backend: Backend, stack: ExitStack, source: str) -> None:
        self._layout, self._backend = layout, backend
        if not layout.placement.valid.all():
            raise InputError("the kernel has no masks, so it cannot run a window on the padding")
        offsets = layout.placement.element_offsets.ravel()
        if offsets.min() < 0 or offsets.max() >= layout.tensor.descriptor.element_space_size:
            raise InputError("the window leaves the tensor's allocation, so it is not run")
        self._first = (int(offsets.min()) // _MARGIN - 1) * _MARGIN
        self._count = int(offsets.max()) + 1 + _MARGIN - self._first
        self._bits = np.dtype(f"u{layout.dtype.size}")
        if self._count > MAX_SPAN_ELEMENTS:
            raise InputError(
                f"the window spans {size(self._count * self._bits.itemsize)} of the tensor, "
                "over the limit of 2^26 elements for verifying"
            )
        self.expected = offsets - self._first + 1
        self._elements = layout.distribution.elements.ravel()
        self._launch: Launch = stack.enter_context(backend.load(source))
        self._tensor, self._registers, self._turns = (
            stack.enter_context(backend.allocate(n_bytes))
            for n_bytes in (
                self._count * self._bits.itemsize,
                offsets.size * self._bits.itemsize,
                offsets.size * 4,
            )
        )

    def load(self) -> _Comparison:
        def load_digits(tensor: NDArray[Any]) -> NDArray[Any]:
            dump = np.zeros(self.expected.size, self._bits)
            self._run("load_tile", tensor, dump, self._turns)
            self._backend.download(dump, self._registers)
            return dump

        turns = np.full(self.expected.size, -1, np.int32)
        self._backend.upload(self._turns, turns)
        observed = self._in_digits(np.arange(1, self._count + 1, dtype=np.uint32), load_digits)
        self._backend.download(turns, self._turns)
        due = np.tile(self._layout.traversal.access_of_register, self._layout.encoding.num_threads)
        wrong = np.flatnonzero((observed != self.expected) | (turns != due))

        def explain(slot: int) -> Mismatch:
            element = self._element(slot)
            if observed[slot] == self.expected[slot]:
                what = f"is loaded by access {turns[slot]}, not {due[slot]}"
            else:
                what = f"should hold {point(element)}, but holds {self._place(observed[slot])}"
            return Mismatch(Op.LOAD, element, f"{self._register(slot)} {what}")

        return _Comparison(len(wrong), self._elements[wrong], map(explain, map(int, wrong)))

    def store(self) -> _Comparison:
        def store_digits(contents: NDArray[Any]) -> NDArray[Any]:
            tensor = np.zeros(self._count, self._bits)
            self._run("store_tile", tensor, contents)
            self._backend.download(tensor, self._tensor)
            return tensor

        # Registers that share a place race for it, so they all carry the name of the first.
        _, first, shared = np.unique(self.expected, return_index=True, return_inverse=True)
        names = first[shared] + 1
        observed = self._in_digits(names.astype(np.uint32), store_digits)
        found = observed[self.expected - 1]
        wrong = np.flatnonzero(found != names)
        observed[self.expected - 1] = 0
        strays = np.flatnonzero(observed)

        def explain() -> Iterator[Mismatch]:
            for slot in map(int, wrong):
                element = self._element(slot)
                what = f"{self._register(slot)}, but came from {self._register(found[slot] - 1)}"
                yield Mismatch(Op.STORE, element, f"{point(element)} should come from {what}")
            for index in map(int, strays):
                writer = self._register(observed[index] - 1)
                yield Mismatch(Op.STORE, None, f"{writer} wrote to {self._place(index + 1)}")

        return _Comparison(len(wrong) + len(strays), self._elements[wrong], explain())

    def _run(self, kernel: str, tensor: NDArray[Any], registers: NDArray[Any], *more: int) -> None:
        self._backend.upload(self._tensor, tensor)
        self._backend.upload(self._registers, registers)
        arguments = [self._tensor, self._registers, *more, self._first, self._count]
        self._launch(kernel, 1, self._layout.encoding.num_threads, arguments)

    def _in_digits(
        self, names: NDArray[np.uint32], move: Callable[[NDArray[Any]], NDArray[Any]]
    ) -> Ints:
        shifts = range(0, int(names.max()).bit_length(), 8 * self._bits.itemsize)
        moved = (move((names >> s).astype(self._bits)).astype(np.int64) << s for s in shifts)
        return sum(moved, np.zeros(1, np.int64))

    def _element(self, slot: int) -> tuple[int, ...]:
        index = np.unravel_index(self._elements[slot], self._layout.encoding.x_lengths)
        return tuple(map(int, index))

    def _place(self, name: int) -> str:
        if name == 0:
            return "nothing, having read outside the window"
        slots = np.flatnonzero(self.expected == name)
        offset = self._first + name - 1
        return (
            point(self._element(slots[0])) if len(slots) else f"offset {offset}, which is no one's"
        )

    def _register(self, slot: int) -> str:
        encoding = self._layout.encoding
        if not 0 <= slot < self.expected.size:
            return "no register"
        thread, register = divmod(int(slot), encoding.thread_buffer_size)
        wave, lane = divmod(thread, encoding.num_lanes)
        return f"wave {wave}, lane {lane}, register {register}"
