"""Checks that a path's multiplies give the plain matrix product, using exact integers.

The first run gives every multiply correct operands, which tests the multiply alone. In the second,
the operands come from the tensors through all the earlier stages.
"""

from math import prod

import numpy as np
from msgspec.structs import replace

from cktile_engine.catalogue.matrix_instructions import SCALE_BLOCK
from cktile_engine.path.arrival import Arrival
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.wording import count
from cktile_gpu.reports import NOTHING, LinkReport
from cktile_gpu.verify.arrivals import Meaning, elements_of, judged, look_up, wrong_text
from cktile_gpu.verify.kernel_run import Array, names_of
from cktile_gpu.verify.path_run import ByStage, PathRun

_WIDE = 1 << 24  # so that no two elements of a product are equal, and each tells where it belongs
_SPOIL_SUMS = ("k-mismatch", "scale-mismatch")


class Products:
    def __init__(self, run: PathRun) -> None:
        self._run, self._path, self._random = run, run.path, np.random.default_rng(0)
        self._given = {stage.name: self._draw(stage, _WIDE) for stage in run.path}
        self._alone = run.launch(self._given, {}, is_chained=False).registers
        self._due: dict[str, Array] = {}
        small = 1 << min(8, *(stage.layout.dtype.bits for stage in run.path if stage.layout))
        tensors, unfed = dict[str, Array](), dict[str, Array]()
        for stage in run.path:
            if stage.layout and stage.role.num_inputs == 0:
                span = run.spans[stage.name]
                tensor = tensors[stage.name] = self._random.integers(
                    1, small, span.length, np.uint8
                )
                meant = names_of(stage.layout.placement, span.first)[0]
                due = np.where(meant == 0, 0, tensor[meant - 1]).astype(np.uint64)
                self._due[stage.name] = due.reshape(1, *stage.held.elements.shape)
            elif arrival := run.path.arrival(stage.name):
                self._due[stage.name] = self._passed_on(stage, arrival)
            else:
                self._due[stage.name] = unfed[stage.name] = self._draw(stage, small)
        self._chained = run.launch(unfed, tensors, is_chained=True).registers

    def report(self, stage: Stage, predicted: Arrival, *, is_fed_right: bool) -> LinkReport:
        product, found = self._product(stage, self._given).ravel(), self._alone[stage.name]
        got = look_up(found, product, np.arange(product.size))
        is_wrong = found != product[stage.held.elements]
        link = judged(stage, stage, is_wrong, stage.held.coords[None], got)
        # The engine counts these faults in an operand's registers, and here they spoil whole sums.
        pairs_wrongly = any(f.code in _SPOIL_SUMS for f in self._path.findings(stage.name))
        agrees = link.verdict is predicted.verdict and (got == NOTHING).any() == pairs_wrongly
        agrees &= pairs_wrongly or link.wrong == predicted.wrong
        differs = self._chained[stage.name] != self._due[stage.name]
        faults = wrong_text(link, "a sum that is nowhere in the product")
        if wrong_products := int(differs.sum()):
            at = np.unravel_index(differs.argmax(), differs.shape)
            due, made = self._due[stage.name][at], self._chained[stage.name][at]
            faults += (
                f"along the whole path, {count(wrong_products, 'register')} of the accumulator "
                f"differ from the plain matrix product, the first with {made} instead of {due}",
            )
        return replace(
            link,
            as_predicted=bool(agrees and not (wrong_products and is_fed_right and not link.wrong)),
            wrong_products=wrong_products,
            elements=elements_of(stage, differs, link),
            faults=faults,
        )

    def _draw(self, stage: Stage, limit: int) -> Array:
        tile = self._random.integers(1, limit, stage.held_area, np.uint64)
        return np.asarray(tile[_indices(stage)])

    def _passed_on(self, stage: Stage, arrival: Arrival) -> Array:
        """What the stage's registers should hold. LDS keeps only the bits that its type has."""
        assert stage.layout
        if stage.role is StageRole.MULTIPLY:
            return np.asarray(self._product(stage, self._due)[_indices(stage)])
        (source,) = self._path.sources(stage.name)
        tile = np.zeros(prod(source.held.encoding.x_lengths) + 1, np.uint64)
        tile[source.elements] = self._due[source.name][0]
        if stage.role.reads_lds:
            tile &= np.uint64((1 << stage.layout.dtype.bits) - 1)
        return tile[Meaning(source, stage, arrival.axes).elements]

    def _product(self, stage: Stage, registers: ByStage) -> Array:
        """The expected product.

        As in the kernel, the shorter operand repeats along K, times 2, 3, ...
        """
        given = [_matrix(each, registers[each.name]) for each in self._path.sources(stage.name)]
        operands = given[:2]
        for operand, scales in zip(operands, given[2:], strict=False):
            operand *= 1 + (scales & 1).repeat(SCALE_BLOCK, axis=1)  # a factor of 1 or 2
        k = max(each.shape[1] for each in operands)
        a, b = (
            np.kron(np.arange(1, k // each.shape[1] + 1, dtype=np.uint64), each)
            for each in operands
        )
        return np.asarray(a @ b.T)


def _indices(stage: Stage) -> tuple[Array, ...]:
    """`[x][window][thread][register]`, in the stage's area."""
    return tuple(np.moveaxis(stage.held.coords + stage.held_origins[:, None, None], -1, 0))


def _matrix(operand: Stage, registers: Array) -> Array:
    matrix = np.zeros(operand.covered, np.uint64)
    matrix[_indices(operand)] = registers
    rows, k = operand.covered if operand.role.reads_lds else operand.held.encoding.x_lengths
    return matrix[:rows, :k]
