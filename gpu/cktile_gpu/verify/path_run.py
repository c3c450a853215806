"""The memory and the launches of a data path's kernel.

To see where elements go, each is filled with a number that names it. A byte is all that every type
can hold, so the kernel runs once for each byte of the names, with that byte all over the element.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.tile.digits import Ints
from cktile_gpu import paths
from cktile_gpu.backends.base import Backend, Launch, holding
from cktile_gpu.kernels import SYMBOLS
from cktile_gpu.reports import Kernel
from cktile_gpu.verify.kernel_run import Allocation, Array

NOWHERE = np.iinfo(np.int64).min  # in place of an LDS address, for a register that is masked
TORN = -1  # in place of a name, for an element whose bytes came from several
_EVERY_BYTE = np.uint64(0x0101010101010101)
ByStage = Mapping[str, Array]


class Outcome(NamedTuple):
    registers: ByStage  # [window][thread][register], as the stage has filled them
    places: ByStage  # in that shape: the byte of LDS that each went to or came from
    tensors: ByStage  # of the stores, over their spans


class PathRun:
    def __init__(self, path: DataPath, backend: Backend, launch: Launch) -> None:
        self.path, self._backend, self._launch = path, backend, launch
        self.spans = {
            stage.name: Allocation.around(stage.layout.placement, stage.layout.dtype)
            for stage in path
            if stage.layout and stage.role.in_global_memory
        }

    def follow_names(self, registers: ByStage) -> Outcome:
        """Every link starts from these names, or from a tensor whose places count from 1."""
        tensors = {
            name: np.arange(1, span.length + 1, dtype=np.uint32)
            for name, span in self.spans.items()
            if self.path[name].role is not StageRole.GLOBAL_STORE
        }
        most = max(int(names.max()) for names in (*registers.values(), *tensors.values()))
        shifts, outcomes = range(0, most.bit_length(), 8), []
        for shift in shifts:
            spread = [
                {name: _spread(names >> shift & 0xFF) for name, names in each.items()}
                for each in (registers, tensors)
            ]
            outcomes.append(self.launch(*spread, is_chained=False))

        def gathered(name: str, passes: list[ByStage]) -> Ints:
            mask = np.uint64((1 << 8 * _size(self.path[name])) - 1)
            names, is_torn = np.zeros(passes[0][name].shape, np.int64), np.False_
            for shift, found in zip(shifts, (each[name] for each in passes), strict=True):
                names |= (digits := found & 0xFF).astype(np.int64) << shift
                is_torn |= found & mask != _spread(digits) & mask
            return np.where(is_torn, TORN, names)

        filled, places, stored = map(list, zip(*outcomes, strict=True))
        return Outcome(
            {name: gathered(name, filled) for name in filled[0]},
            places[0],
            {name: gathered(name, stored) for name in stored[0]},
        )

    def launch(self, registers: ByStage, tensors: ByStage, *, is_chained: bool) -> Outcome:
        """What is not given is 0. If `is_chained`, a stage takes what the one before has filled."""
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

            memories, stored = np.zeros((len(stages), 3), np.int64), {}
            for memory, stage in zip(memories, stages, strict=True):
                if span := self.spans.get(stage.name):
                    data = np.zeros(span.length, f"u{_size(stage)}")
                    data[:] = tensors.get(stage.name, 0)
                    memory[:] = (address := hold(data)), span.first * data.itemsize, data.nbytes
                    if stage.role is StageRole.GLOBAL_STORE:
                        stored[stage.name] = data, address
            given = hold(cells)
            filled, at = given if is_chained else hold(np.zeros_like(cells)), hold(places)
            threads, lds_bytes = paths.count_threads(self.path), paths.lds_bytes(self.path)
            arguments = [given, filled, at, lds_bytes, hold(memories)]
            self._launch(SYMBOLS[Kernel.PATH], 1, threads, arguments, lds_bytes)
            for array, address in ((cells, filled), (places, at), *stored.values()):
                backend.download(array, address)
        images = {name: data for name, (data, _) in stored.items()}
        return Outcome(by_stage(cells), by_stage(places), images)


def _size(stage: Stage) -> int:
    assert stage.layout
    return stage.layout.dtype.size


def _spread(digits: Array) -> Array:
    return digits.astype(np.uint64) * _EVERY_BYTE
