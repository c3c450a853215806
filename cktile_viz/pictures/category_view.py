"""A heatmap of a verdict on each element, such as what it takes to reach another layout."""

from collections.abc import Mapping
from math import gcd
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cktile_engine.analysis.comparison import NEED_TITLES, Comparison, Need
from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Ints
from cktile_viz.pictures import palette
from cktile_viz.pictures.grid import Axis
from cktile_viz.pictures.palette import Colours
from cktile_viz.pictures.picture import Swatch, TilePicture


class Category(NamedTuple):
    title: str
    sign: str  # so that colour is not all that tells them apart
    colour: int


class CategoryPicture(TilePicture):
    title = about = "Difference"

    def __init__(
        self, layout: Layout, verdicts: NDArray[np.uint8], kinds: Mapping[int, Category]
    ) -> None:
        super().__init__(layout)
        self._verdicts, self._kinds = verdicts, kinds

    def label(self, slot: int, style: int) -> str:
        return self._kinds[
            int(self._verdicts.flat[self.layout.distribution.elements.flat[slot]])
        ].sign

    def cell_labels(self, slot: int, style: int) -> tuple[str, ...]:
        return (self.label(slot, style),)

    def _block_along(self, axis: Axis) -> int:
        """As much of a vector as has one verdict everywhere."""
        cells = self.arrange(self._verdicts)
        cells = cells if axis is self.grid.rows else cells.T
        changes = np.flatnonzero((cells[1:] != cells[:-1]).any(axis=1)) + 1
        return gcd(super()._block_along(axis), *changes.tolist())

    def _colour(self, slots: Ints) -> Colours:
        colours = np.zeros(max(self._kinds) + 1, np.uint32)
        colours[list(self._kinds)] = [kind.colour for kind in self._kinds.values()]
        return colours.take(self.arrange(self._verdicts))

    def _legend(self) -> tuple[list[Swatch], list[str]]:
        counts = np.bincount(self._verdicts.ravel(), minlength=max(self._kinds) + 1)
        return [
            Swatch(
                f"{kind.sign} {counts[key]} {kind.title}".strip(),
                np.array([kind.colour], np.uint32),
            )
            for key, kind in self._kinds.items()
            if counts[key]
        ], []


def difference_picture(a: Layout, comparison: Comparison) -> CategoryPicture:
    colours = [palette.GREY, *palette.ordered(4).tolist(), palette.MISMATCH]
    kinds = zip(Need, ("", "=", "r", "L", "W", "✕"), colours, strict=True)
    return CategoryPicture(
        a,
        comparison.needs,
        {need: Category(NEED_TITLES[need], sign, colour) for need, sign, colour in kinds},
    )
