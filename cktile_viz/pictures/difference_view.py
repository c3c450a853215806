"""A heatmap of how far each element must move to reach its owner in another layout."""

from math import gcd

import numpy as np

from cktile_engine.analysis.comparison import NEED_TITLES, Comparison, Need
from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Ints
from cktile_viz.pictures import palette
from cktile_viz.pictures.grid import Axis
from cktile_viz.pictures.palette import Colours
from cktile_viz.pictures.picture import Legend, Swatch, TilePicture

_SIGNS = "", "=", "r", "L", "W", "✕"  # by `Need`, so that colour is not all that tells them apart


class DifferencePicture(TilePicture):
    title = about = "Difference"
    names_registers = False

    def __init__(self, a: Layout, comparison: Comparison) -> None:
        super().__init__(a)
        self._needs = comparison.needs
        colours = [palette.GREY, *palette.ordered(4).tolist(), palette.MISMATCH]
        self._colours = np.array(colours, np.uint32)

    def label(self, slot: int, style: int) -> str:
        return _SIGNS[int(self._needs.flat[self.layout.distribution.elements.flat[slot]])]

    def _block_along(self, axis: Axis) -> int:
        """As much of a vector as has one verdict everywhere."""
        cells = self.arrange(self._needs)
        cells = cells if axis is self.grid.rows else cells.T
        changes = np.flatnonzero((cells[1:] != cells[:-1]).any(axis=1)) + 1
        return gcd(super()._block_along(axis), *changes.tolist())

    def _colour(self, slots: Ints) -> Colours:
        return self._colours.take(self.arrange(self._needs))

    def _legend(self) -> Legend:
        counts = np.bincount(self._needs.ravel(), minlength=len(Need))
        return [
            Swatch(f"{sign} {counts[need]} {NEED_TITLES[need]}".strip(), self._colours[[need]])
            for need, sign in zip(Need, _SIGNS, strict=True)
            if counts[need]
        ], []
