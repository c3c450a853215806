"""The memory and the launches of a data path's kernel.

To see where elements go, each is filled with a number that names it. A small type cannot hold the
whole number, so the kernel runs once for each of its digits, with that digit all over the element.
A digit is 8 bits, or 4 in a path with a packed type.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from cktile_engine.hardware.dtypes import DataType
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.tile.digits import Ints
from cktile_gpu import paths
from cktile_gpu.backends.base import Backend, Launch, holding
from cktile_gpu.kernels import SYMBOLS
from cktile_gpu.reports import Kernel
from cktile_gpu.storage import stored, values_in
from cktile_gpu.verify.kernel_run import Allocation, Array

NOWHERE = np.iinfo(np.int64).min  # in place of an LDS address, for a register that is masked
TORN = -1  # in place of a name, for an element whose bits came from several
_WORD_BYTES = 4
_STAGING_BYTES = 16  # for each thread
ByStage = Mapping[str, Array]


class Outcome(NamedTuple):
    registers: ByStage  # [window][thread][register], as the stage has filled them
    places: ByStage  # in that shape: the bit of LDS that each went to or came from
    tensors: ByStage  # of the stores, over their spans


class PathRun:
    def __init__(self, path: DataPath, backend: Backend, launch: Launch) -> None:
        self.path, self._backend, self._launch = path, backend, launch
        self.real_stages: list[str] = []  # for which the card ran its own instruction
        self.spans = {
            stage.name: Allocation.around(stage.layout.placement, stage.layout.dtype)
            for stage in path
            if stage.layout and stage.role.in_global_memory
        }

    def follow_names(self, registers: ByStage) -> Outcome:
        """Runs each link on its own, from these ids or from a tensor that is numbered from 1."""
        tensors = {
            name: np.arange(1, span.length + 1, dtype=np.uint32)
            for name, span in self.spans.items()
            if self.path[name].role is not StageRole.GLOBAL_STORE
        }
        most = max(int(names.max()) for names in (*registers.values(), *tensors.values()))
        width = 4 if any(_dtype(stage).bits < 8 for stage in self.path) else 8
        shifts, outcomes, digit = range(0, most.bit_length(), width), [], (1 << width) - 1

        def all_over(digits: Array) -> Array:
            return digits.astype(np.uint64) * np.uint64((2**64 - 1) // digit)

        for shift in shifts:
            spread = [
                {name: all_over(names >> shift & digit) for name, names in each.items()}
                for each in (registers, tensors)
            ]
            outcomes.append(self.launch(*spread, is_chained=False))

        def gathered(name: str, passes: list[ByStage]) -> Ints:
            mask = np.uint64((1 << _dtype(self.path[name]).bits) - 1)
            names, is_torn = np.zeros(passes[0][name].shape, np.int64), np.False_
            for shift, found in zip(shifts, (each[name] for each in passes), strict=True):
                names |= (digits := found & digit).astype(np.int64) << shift
                is_torn |= found & mask != all_over(digits) & mask
            return np.where(is_torn, TORN, names)

        filled, places, images = map(list, zip(*outcomes, strict=True))
        return Outcome(
            {name: gathered(name, filled) for name in filled[0]},
            places[0],
            {name: gathered(name, images) for name in images[0]},
        )

    def launch(self, registers: ByStage, tensors: ByStage, *, is_chained: bool) -> Outcome:
        """Missing inputs are 0.

        If `is_chained`, each stage reads the previous stage's real output.
        """
        backend, stages = self._backend, list(self.path)
        ends = np.cumsum([paths.count_registers(stage) for stage in stages])
        cells, places = np.zeros(ends[-1], np.uint64), np.full(ends[-1], NOWHERE)

        def by_stage(flat: Array) -> ByStage:
            parts = zip(stages, np.split(flat, ends[:-1]), strict=True)
            return {s.name: part.reshape(-1, *s.held.elements.shape) for s, part in parts}

        for name, part in by_stage(cells).items():
            part[:] = registers.get(name, 0)
        with ExitStack() as stack:

            def hold(array: Array) -> int:
                return stack.enter_context(holding(backend, array))

            memories, outputs = np.zeros((len(stages), 3), np.int64), {}
            for memory, stage in zip(memories, stages, strict=True):
                if span := self.spans.get(stage.name):
                    dtype = _dtype(stage)
                    data = stored(tensors.get(stage.name, np.zeros(span.length, np.uint8)), dtype)
                    address = hold(np.pad(data.ravel(), (0, _WORD_BYTES)))  # bits are set by words
                    memory[:] = address, dtype.bytes_of(span.first), data.nbytes
                    if stage.role is StageRole.GLOBAL_STORE:
                        outputs[stage.name] = data, address
            given = hold(cells)
            filled, at = given if is_chained else hold(np.zeros_like(cells)), hold(places)
            threads, lds_bytes = paths.count_threads(self.path), paths.lds_bytes(self.path)
            flags = hold(are_real := np.zeros(len(stages), np.int32))
            staging = hold(np.zeros(threads * _STAGING_BYTES, np.uint8))
            arguments = [given, filled, at, lds_bytes, hold(memories), flags, staging]
            self._launch(SYMBOLS[Kernel.PATH], 1, threads, arguments, lds_bytes)
            for array, address in (
                (cells, filled),
                (places, at),
                (are_real, flags),
                *outputs.values(),
            ):
                backend.download(array, address)
        self.real_stages = [stages[number].name for number in np.flatnonzero(are_real)]
        images = {
            name: values_in(data, _dtype(self.path[name])) for name, (data, _) in outputs.items()
        }
        return Outcome(by_stage(cells), by_stage(places), images)


def _dtype(stage: Stage) -> DataType:
    assert stage.layout
    return stage.layout.dtype
