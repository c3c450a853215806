"""The LDS buffers that a direct-to-LDS load can really fill.

One instruction of one wave writes a *block*: its lanes' vectors, one after the other. All that a
kernel can choose is where each block starts, and which element of the tensor each lane fetches.
Here 4 lanes write blocks of 8 elements, with a gap of 2 after each:

>>> from cktile_engine.hardware.dtypes import get_dtype
>>> rows = Encoding([], [[2, 2], [2, 2]], [[1, 2]], [[1, 0]], [1, 2], [0, 1])
>>> blocks = WaveBlocks(rows, 2, get_dtype("fp16"), gap=2)
>>> [blocks.written.offset_at([row, 0]) for row in range(4)]
[0, 4, 10, 14]
"""

from dataclasses import dataclass
from functools import cached_property
from math import gcd, prod

from cktile_engine.access.lds_schemes import GlobalSwizzle
from cktile_engine.hardware.dtypes import DataType
from cktile_engine.hardware.memory_instructions import direct_lane_bytes
from cktile_engine.tile.descriptor import (
    TensorDescriptor,
    make_naive_tensor_descriptor,
    transform_tensor_descriptor,
)
from cktile_engine.tile.digits import memory_order
from cktile_engine.tile.encoding import Encoding, Role
from cktile_engine.tile.transforms import Merge
from cktile_engine.wording import size


@dataclass(frozen=True)
class WaveBlocks:
    """An LDS buffer of per-wave blocks.

    The encoding must have no copies or holes, and its vector must be the last H of X dim `along`.
    """

    encoding: Encoding
    vector: int
    dtype: DataType
    along: int = 1
    gap: int = 0  # elements after each block
    by_wave: bool = False  # order the blocks by wave first, rather than by instruction
    swizzle: GlobalSwizzle | None = None

    @property
    def summary(self) -> str:
        parts = [f"blocks of {size(self.dtype.bytes_of(self._block))}, one for each wave's load"]
        parts += [f"{size(self.dtype.bytes_of(self.gap))} of padding after each"] * bool(self.gap)
        parts += [f"{self.swizzle}, in the global view"] * bool(self.swizzle)
        return ", and ".join(parts)

    @cached_property
    def raw(self) -> TensorDescriptor:
        """The descriptor for `async_load_raw`: issues × waves × lanes."""
        issues, waves = self.encoding.thread_buffer_size // self.vector, self.encoding.num_waves
        pitch = self._block + self.gap
        strides = [pitch, issues * pitch] if self.by_wave else [waves * pitch, pitch]
        return make_naive_tensor_descriptor([issues, waves, self._block], [*strides, 1])

    @cached_property
    def written(self) -> TensorDescriptor:
        """The descriptor for `async_load`: in the tile's shape, without the swizzle."""
        xs = memory_order(len(self.encoding.hs), self.along)
        digits = [self._digits(x) for x in xs]
        lengths, strides = zip(*(each for row in digits for each in row), strict=True)
        vector = gcd(self.dtype.widest_vector, lengths[-1], *strides[:-1])
        naive = make_naive_tensor_descriptor(lengths, strides, vector, 1)
        places = iter(range(len(lengths)))
        merges = [Merge(tuple(length for length, _ in row)) for row in digits]
        lower = [[next(places) for _ in row] for row in digits]
        return transform_tensor_descriptor(naive, merges, lower, [[x] for x in xs])

    @cached_property
    def read(self) -> TensorDescriptor:
        """The descriptor through which a reader finds each element of the tile."""
        return self.swizzle.applied_to(self.written, self.along) if self.swizzle else self.written

    @property
    def _spacing(self) -> int:
        return self.dtype.elements_in(direct_lane_bytes(self.vector * self.dtype.bits // 8))

    @property
    def _block(self) -> int:
        return self.encoding.num_lanes * self._spacing

    def _digits(self, x: int) -> list[tuple[int, int]]:
        """Lengths and strides, slowest first. Digits that continue each other are joined."""
        encoding, (per_issue, per_wave, _) = self.encoding, self.raw.steps_at([0, 0, 0])
        units = {Role.REGISTER: per_issue, Role.WAVE: per_wave, Role.LANE: self._spacing}
        lengths = {dim.id: int(dim.length) for dim in encoding.dims.values()}
        lengths[encoding.h_dims(self.along)[-1].id] //= self.vector
        found = [(self.vector, 1)] if x == self.along else [(1, 0)]
        for dim in reversed(encoding.h_dims(x)):
            if lengths[dim.id] > 1 and dim.claim is not None and dim.role:
                faster = (c for c in encoding.claims[dim.claim + 1 :] if c.role is dim.role)
                stride = units[dim.role] * prod(lengths[claim.dim] for claim in faster)
                length, below = found[0]
                if length == 1 or length * below == stride:
                    found[0] = length * lengths[dim.id], below if length > 1 else stride
                else:
                    found.insert(0, (lengths[dim.id], stride))
        return found
