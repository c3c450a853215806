"""The result of one check, and the text that describes its mismatches."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np

from cktile_engine.tile.digits import Ints
from cktile_engine.tile.encoding import Encoding
from cktile_engine.wording import count, point
from cktile_gpu.reports import ELSEWHERE, NOTHING, Mismatch, Observed, Op
from cktile_gpu.verify.kernel_run import KernelRun


@dataclass(frozen=True)
class CheckResult:
    checked: int
    mismatches: int
    as_predicted: bool
    elements: Ints
    observed: tuple[Observed, ...]
    examples: Iterable[Mismatch]  # lazy, since few are wanted

    def with_escapes(self, op: Op, escapes: int) -> Self:
        if not escapes:
            return self
        message = (
            f"{count(escapes, 'access', 'accesses')} went past the guard bands or had a "
            "misaligned address"
        )
        examples = chain(self.examples, [Mismatch(op, None, message)])
        mismatches = self.mismatches + escapes
        return replace(self, mismatches=mismatches, as_predicted=False, examples=examples)


class Namer:
    """Turns the names of places in the tensor back into elements of the tile."""

    def __init__(self, run: KernelRun) -> None:
        self._run, self._encoding = run, run.case.layout.encoding
        self.elements = run.case.layout.distribution.elements.ravel()

    def elements_of(self, names: Ints) -> Ints:
        if not names.size:
            return names
        known, first = np.unique(self._run.meant, return_index=True)
        at = np.minimum(np.searchsorted(known, names), len(known) - 1)
        elements = np.where(known[at] == names, self.elements[first[at]], ELSEWHERE)
        return np.where(names == 0, NOTHING, elements)

    def observed(self, wrong: Ints, found: Ints) -> Observed:
        """For the layout's own slots. `found` has a name for each wrong one."""
        meant = self._run.meant[wrong]
        expected = np.where(meant == 0, NOTHING, self.elements[wrong])
        # Elements may share a place, and then the slot's own is the one to name.
        elements = np.where(found == meant, expected, self.elements_of(found))
        numbers = (tuple(each.tolist()) for each in (wrong, expected, elements))
        return Observed(self._run.op, next(numbers), next(numbers), next(numbers), self._run.moves)

    def mismatch(self, element: int | None, message: str) -> Mismatch:
        moves = self._run.moves
        when = f"after {count(moves, 'move')}, " if moves else ""
        index = None if element is None else self.index(element)
        return Mismatch(self._run.op, index, when + message)

    def index(self, element: int) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(element, self._encoding.x_lengths)))

    def place(self, name: int) -> str:
        (element,) = self.elements_of(np.array([name]))
        if element >= 0:
            return point(self.index(element))
        if element == NOTHING:
            return "nothing"
        if not 0 < name <= self._run.span.length:
            return "a value from nowhere in the tensor"
        return f"offset {self._run.span.first + name - 1}, which belongs to no element of the tile"

    def register(self, slot: int, encoding: Encoding | None = None) -> str:
        encoding = encoding or self._encoding
        if not 0 <= slot < encoding.num_threads * encoding.thread_buffer_size:
            return "no register"
        thread, register = divmod(int(slot), encoding.thread_buffer_size)
        wave, lane = divmod(thread, encoding.num_lanes)
        return f"wave {wave}, lane {lane}, register {register}"
