"""A, B and the accumulator of a multiply, arranged so that rows and columns line up.

              B, turned: K × N
    A: M × K  C: M × N

An element of C lies level with the row of A, and under the column of B, that it is made from.
"""

from functools import cached_property

import numpy as np

from cktile_engine.findings import InputError
from cktile_engine.layout import Layout, Settings
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.journey import Spot, Stop
from cktile_engine.path.multiply import gemm_title, operand_extent
from cktile_engine.path.stage import Stage, StageRole
from cktile_engine.tile.algebra import assemble
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.encoding import DimId, Encoding
from cktile_engine.wording import count, listing, point, shape
from cktile_viz.picks import SlotPick
from cktile_viz.pictures.grid import Plane
from cktile_viz.pictures.picture import LABEL_STYLES, Legend
from cktile_viz.pictures.views import OwnerPicture

M, N, K = range(3)
_AXES = {"A": (M, K), "B": (K, N), "C": (M, N)}  # down and across


class _LanePicture(OwnerPicture):
    """Omits the replica count: operands are always replicated, and it would hide the lanes."""

    def label(self, slot: int, style: int) -> str:
        return super().label(slot, LABEL_STYLES - 1)


class Matrix:
    """One of the three, with all the windows of its stage that go into the multiply."""

    def __init__(self, letter: str, stage: Stage) -> None:
        if stage.layout is None:
            raise InputError(f"{stage.name} has no layout; see its findings")
        if (rank := len(stage.held.encoding.hs)) != 2:
            raise InputError(f"{stage.name} has {count(rank, 'X dim')}, and a matrix has 2")
        self.letter, self.stage, self.axes = letter, stage, _AXES[letter]
        self._extent = operand_extent(stage)
        self._turn = slice(None, None, -1 if letter == "B" else 1)
        settings = Settings(stage.layout.dtype.name, stage.layout.target.name)
        layout = Layout(_over_windows(stage.held.encoding, self._extent), settings)
        self.picture = _LanePicture(layout, Plane((1, 0) if letter == "B" else (0, 1), (0, 0)))

    @property
    def caption(self) -> str:
        dims = " × ".join("MNK"[axis] for axis in self.axes)
        return f"{self.letter}, {dims} = {shape(self._extent[self._turn])}: {self.stage.name}"

    def spot_at(self, row: int, column: int) -> Spot:
        stage, cell = self.stage, np.array((row, column)[self._turn])
        inside = cell % stage.held.encoding.x_lengths
        window = int((stage.held_origins == cell - inside).all(axis=1).argmax())
        is_turned = stage.role is StageRole.TRANSPOSING_READ
        return Spot(stage.name, tuple(inside[:: -1 if is_turned else 1].tolist()), window)

    def describe(self, row: int, column: int) -> str:
        pick = self.picture.pick_at(row, column)
        if (owner := pick.owner(self.picture.layout)) is None:
            return f"{self.letter} {point(pick.element)} is held by nobody"
        where = SlotPick(owner.wave, owner.lane, owner.register).title(self.picture.layout)
        return f"{self.letter} {point(pick.element)}: {where}"

    def cells_of(self, stop: Stop) -> Ints:
        """`[cell][row, column]`."""
        return np.asarray((stop.coords % self._extent)[:, self._turn])


class MultiplyPicture:
    title = "Multiply"
    about = "A, B and the accumulator together, with the lanes that hold them"

    def __init__(self, path: DataPath, product: Stage) -> None:
        if len(inputs := path.sources(product.name)) < 2 or product.warp_gemm is None:
            raise InputError(f"{product.name} needs two operands and a warp GEMM")
        self.stages, self._scales = (*inputs, product), inputs[2:]
        self.matrices = a, b, c = list(map(Matrix, "ABC", (*inputs[:2], product)))
        self.name = gemm_title(gemm := product.warp_gemm)
        self.warp_tile = gemm.m, gemm.n, gemm.k
        longest_k = max(a.picture.grid.shape[1], b.picture.grid.shape[0])
        self.lengths = *c.picture.grid.shape, longest_k

    @cached_property
    def legend(self) -> Legend:
        *operands, product = self.matrices
        swatches, remarks = product.picture.legend
        waves = product.stage.held.encoding.num_waves
        for matrix in operands:
            if matrix.stage.held.encoding.num_waves < waves:
                remarks = [*remarks, f"every wave reads {matrix.letter} for itself"]
            elif (copies := matrix.stage.held.num_replicas) > 1:
                remarks = [*remarks, f"the first of {copies} copies of {matrix.letter}"]
        scales = listing(each.name for each in self._scales) if self._scales else ""
        return swatches, [
            *remarks,
            *[f"every 32 along K share a scale, from {scales}"] * bool(scales),
        ]


def _over_windows(encoding: Encoding, extent: tuple[int, ...]) -> Encoding:
    """With the window's positions as the outermost registers."""
    if extent == encoding.x_lengths:
        return encoding

    def shifted(dims: tuple[DimId, ...]) -> list[DimId]:
        return [DimId(major, minor + (major > 0)) for major, minor in dims]

    sides = zip(extent, encoding.x_lengths, encoding.hs, strict=True)
    rhs = [encoding.rs, *([whole // part, *digits] for whole, part, digits in sides)]
    ys = [DimId(1, 0), DimId(2, 0), *shifted(encoding.ys)]
    return assemble(rhs, list(map(shifted, encoding.ps)), ys)
