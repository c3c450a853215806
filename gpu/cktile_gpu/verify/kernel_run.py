"""The memory and the launches of one operation at one position of the window.

Each element is filled with a number that identifies its offset, its *name*, so a wrong value tells
where it came from. Name 0 means "nothing". An 8- or 16-bit type cannot hold a whole name, so the
kernel runs several times, with a few bits of it each time.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cktile_engine.findings import InputError
from cktile_engine.hardware.dtypes import DataType
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.placement import Bounds, Placement
from cktile_engine.wording import size
from cktile_gpu.backends.base import Backend, Card, Launch, holding, require_block
from cktile_gpu.case import Case
from cktile_gpu.kernels import SYMBOLS, launch_shape
from cktile_gpu.reports import Kernel, Op
from cktile_gpu.storage import number_type, stored, values_in, values_per_unit

MAX_SPAN_ELEMENTS = 1 << 26
GUARD_ELEMENTS = 256
Array = NDArray[Any]


class Allocation(NamedTuple):
    """The stretch of the tensor that is allocated: the window, between two guard bands."""

    first: int
    length: int

    @classmethod
    def around(cls, placement: Placement, dtype: DataType) -> Self:
        made = placement.bounds != Bounds.MASKED
        offsets = np.append(placement.accessed_offsets[made], meant_offsets(placement)[made])
        low, high = (int(offsets.min()), int(offsets.max())) if offsets.size else (0, 0)
        first = (low // GUARD_ELEMENTS - 1) * GUARD_ELEMENTS
        if (length := high + 1 + GUARD_ELEMENTS - first) > MAX_SPAN_ELEMENTS:
            raise InputError(
                f"the window spans {size(dtype.bytes_of(length))} of the tensor, "
                "over the limit of 2^26 elements for verifying"
            )
        return cls(first, length + -length % dtype.packed_size)


def meant_offsets(placement: Placement) -> Ints:
    """Where each register's own element lies. Outside the tensor, CK's behaviour is the rule."""
    inside = placement.bounds == Bounds.INSIDE
    return np.where(inside, placement.element_offsets, placement.accessed_offsets)


def names_of(placement: Placement, first: int = 0) -> tuple[Ints, Ints]:
    """Two `[slot]` arrays: the name of the element that the layout intends, and of the one CK
    accesses.
    """
    masked = placement.bounds == Bounds.MASKED
    meant, accessed = (
        np.where(masked, 0, offsets - first + 1).ravel()
        for offsets in (meant_offsets(placement), placement.accessed_offsets)
    )
    return meant, accessed


def require_room(
    case: Case, backend: Backend, ops: Sequence[Op], spans: Sequence[Allocation]
) -> None:
    device, dtype = backend.device, case.layout.dtype
    for op in ops:
        require_block(device, *launch_shape(case, Kernel(op), device.wave_size))
    slots = case.layout.distribution.elements.size
    if Op.LDS in ops:
        slots = max(slots, sum(read.distribution.elements.size for read in case.lds_reads))
    needed = dtype.bytes_of(max(span.length for span in spans) + slots) + 4 * slots
    if isinstance(backend, Card) and needed > (free := backend.free_bytes()):
        raise InputError(f"verifying needs {size(needed)}, but the card has {size(free)} free")


@dataclass(eq=False)
class KernelRun:
    case: Case
    op: Op
    moves: int
    span: Allocation
    _backend: Backend
    _launch: Launch
    _stack: ExitStack

    def __post_init__(self) -> None:
        self.placement = self.case.placements[self.moves]
        self.meant, self.accessed = names_of(self.placement, self.span.first)
        self.dtype = self.case.layout.dtype
        self.bits = number_type(self.dtype)
        self._escapes = self._stack.enter_context(holding(self._backend, np.zeros(2, np.int32)))
        self._addresses: list[int] = []
        self._launches = 0

    def launch(self, tensor: Array, *others: Array) -> None:
        """Launches the operation's kernel on these arrays, which it changes in place."""
        given, backend, unit = (tensor, *others), self._backend, values_per_unit(self.dtype)
        is_packed = [unit > 1 and each.dtype == self.bits for each in given]
        arrays = [stored(a, self.dtype) if p else a for a, p in zip(given, is_packed, strict=True)]
        self._addresses = self._addresses or [
            self._stack.enter_context(backend.allocate(array.nbytes)) for array in arrays
        ]
        for address, array in zip(self._addresses, arrays, strict=True):
            backend.upload(address, array)
        kernel = Kernel(self.op)
        threads, lds_bytes = launch_shape(self.case, kernel, backend.device.wave_size)
        arguments = [
            self._addresses[0],
            *(each // unit for each in self.span),
            self.moves,
            self._escapes,
        ]
        self._launch(SYMBOLS[kernel], 1, threads, [*arguments, *self._addresses[1:]], lds_bytes)
        self._launches += 1
        for address, array in zip(self._addresses, arrays, strict=True):
            backend.download(array, address)
        for values, array in compress(zip(given, arrays, strict=True), is_packed):
            values[:] = values_in(array, self.dtype)[: len(values)]

    def escapes(self) -> int:
        """How many accesses of a launch were misaligned or went past the guard bands."""
        return -(-self._counters()[0] // self._launches)

    def has_loaded_directly(self) -> bool:
        return bool(self._counters()[1])

    def _counters(self) -> list[int]:
        counters = np.zeros(2, np.int32)
        self._backend.download(counters, self._escapes)
        return list(map(int, counters))

    def read_tensor(self, outputs: int, launch: Callable[[Array, Array], None]) -> Ints:
        """Fills the tensor with names, runs `launch(tensor, out)`, and returns those in `out`."""

        def fetch(digits: Array) -> Array:
            # Not blank, so that what the kernel never writes cannot pass for a masked element.
            out = np.full(outputs, np.iinfo(self.bits).max, self.bits)
            launch(digits.astype(self.bits), out)
            return out

        names = np.arange(1, self.span.length + 1, dtype=np.uint32)
        return in_digits(names, self.dtype.bits, fetch)


def in_digits(names: Array, bits: int, move: Callable[[Array], Array]) -> Ints:
    shifts = range(0, max(int(names.max()).bit_length(), 1), bits)
    mask = (1 << min(bits, 32)) - 1
    moved = (move(names >> shift & mask).astype(np.int64) << shift for shift in shifts)
    return sum(moved, np.zeros(1, np.int64))
