"""CK's `tile_window`: a distributed tile placed on a tensor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cktile_engine.findings import InputError
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.traversal import Order, Traversal, plan_traversal


@dataclass(frozen=True)
class TileWindow:
    descriptor: TensorDescriptor
    origin: tuple[int, ...]
    distribution: TileDistribution
    order: Order = Order.SNAKE

    def __post_init__(self) -> None:
        tile, tensor = len(self.distribution.encoding.hs), len(self.descriptor.lengths)
        if not tile == tensor == len(self.origin):
            raise InputError(
                f"the tile has {tile} dims, the tensor {tensor} and the origin {len(self.origin)}"
            )

    @cached_property
    def traversal(self) -> Traversal:
        return plan_traversal(self.distribution.encoding, self.descriptor.guarantees, self.order)

    @cached_property
    def offsets(self) -> Ints:
        """`[thread][access]`: the offset of each access's first element."""
        starts = self.distribution.coords[:, self.traversal.registers[:, 0]]
        return self.descriptor.calculate_offset(starts + np.array(self.origin))

    @cached_property
    def element_offsets(self) -> Ints:
        """`[thread][register]`: where the element that the register should hold lies."""
        return self.descriptor.calculate_offset(self.distribution.coords + np.array(self.origin))
