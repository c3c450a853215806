"""LDS buffers that spread a tile over the banks. Each rearranges the packed tile's offsets.

Padding leaves a gap after every run of elements. A swizzle XORs a pack's place with its run's:

>>> Padding(run=4, gap=2).offsets(np.arange(8)).tolist()
[0, 1, 2, 3, 6, 7, 8, 9]
>>> XorSwizzle(run=4, packs=2, pack=2).offsets(np.arange(8)).tolist()
[0, 1, 2, 3, 6, 7, 4, 5]
"""

from dataclasses import dataclass
from functools import cached_property
from math import gcd, prod
from typing import NamedTuple

import numpy as np

from cktile_engine.hardware.dtypes import DataType
from cktile_engine.tile.descriptor import (
    TensorDescriptor,
    make_naive_tensor_descriptor,
    transform_tensor_descriptor,
    transpose_tensor_descriptor,
)
from cktile_engine.tile.digits import Ints, memory_order, packed_strides
from cktile_engine.tile.transforms import Merge, PassThrough, Unmerge, Xor
from cktile_engine.wording import count, size


@dataclass(frozen=True)
class Padding:
    run: int
    gap: int

    def offsets(self, packed: Ints) -> Ints:
        return packed + packed // self.run * self.gap

    def packed(self, offsets: Ints) -> Ints:
        return offsets - offsets // (self.run + self.gap) * self.gap


@dataclass(frozen=True)
class XorSwizzle:
    run: int  # elements that share one key, which is the run's number
    packs: int  # how many change places with one another: a power of two
    pack: int  # elements that stay together

    def offsets(self, packed: Ints) -> Ints:
        return np.asarray(packed ^ (packed // self.run % self.packs * self.pack))

    def packed(self, offsets: Ints) -> Ints:
        return self.offsets(offsets)


Scheme = Padding | XorSwizzle


class GlobalSwizzle(NamedTuple):
    """An XOR in the view of a global tensor: a lane that asks for one pack fetches another.

    A direct-to-LDS load cannot choose where a lane's data lands, so this is how it fills an
    `XorSwizzle` buffer. Packs change places within their row.
    """

    rows: int  # that share one key
    packs: int
    pack: int

    def applied_to(self, tensor: TensorDescriptor, along: int) -> TensorDescriptor:
        """Apply the swizzle to a 2D descriptor whose contiguous dim is `along`."""
        down = tensor.lengths[1 - along] // (self.packs * self.rows), self.packs, self.rows
        across = tensor.lengths[along] // (self.packs * self.pack), self.packs, self.pack
        xs, digits, keys = (
            [[1 - along], [along]],
            [[0, 1, 2], [3, 4, 5]],
            [[1, 4], [0], [2], [3], [5]],
        )
        split = transform_tensor_descriptor(tensor, [Unmerge(down), Unmerge(across)], xs, digits)
        kept = map(PassThrough, (*down[::2], *across[::2]))
        mixed = transform_tensor_descriptor(split, [Xor((self.packs,) * 2), *kept], keys, keys)
        return transform_tensor_descriptor(mixed, [Merge(down), Merge(across)], digits, xs)

    def __str__(self) -> str:
        rows = count(self.rows, "row").removeprefix("1 ")
        return f"an XOR over {self.packs} packs of {self.pack}, whose key steps every {rows}"


@dataclass(frozen=True)
class LdsBuffer:
    """A tile in LDS, with X dim `along` contiguous. Without a scheme it is packed."""

    tile: tuple[int, ...]
    along: int
    dtype: DataType
    scheme: Scheme | None = None

    @property
    def stored(self) -> list[int]:
        """The X dims, outermost first."""
        return memory_order(len(self.tile), self.along)

    @property
    def stored_lengths(self) -> list[int]:
        return [self.tile[x] for x in self.stored]

    @property
    def n_bytes(self) -> int:
        """The size that CK allocates, which has no padding after the last run."""
        total, scheme = prod(self.tile), self.scheme
        gaps = (total // scheme.run - 1) * scheme.gap if isinstance(scheme, Padding) else 0
        return self.dtype.bytes_of(total + gaps)

    @property
    def extra_bytes(self) -> int:
        return self.n_bytes - self.dtype.bytes_of(prod(self.tile))

    @property
    def strides(self) -> tuple[int, ...] | None:
        """The stride of each X dim, if strides alone describe the buffer."""
        strides, scheme = packed_strides(self.stored_lengths), self.scheme
        if isinstance(scheme, Padding) and scheme.run in strides[:-1] and scheme.run > 1:
            strides = tuple(scheme.offsets(np.array(strides)).tolist())
        elif scheme:
            return None
        return tuple(strides[self.stored.index(x)] for x in range(len(self.tile)))

    @property
    def vector_length(self) -> int:
        """The vector length that the buffer's descriptor can guarantee."""
        widest = gcd(self.dtype.widest_vector, self.tile[self.along])
        if isinstance(self.scheme, Padding):
            return gcd(widest, self.scheme.run, self.scheme.gap)
        return gcd(widest, self.scheme.pack) if self.scheme else widest

    @cached_property
    def descriptor(self) -> TensorDescriptor:
        if strides := self.strides:
            naive = self._naive(self.stored_lengths, [strides[x] for x in self.stored])
            is_turned = self.stored != sorted(self.stored)
            return transpose_tensor_descriptor(naive, self.stored) if is_turned else naive
        runs = self._runs()
        flat = transform_tensor_descriptor(
            runs, [Merge(runs.lengths)], [range(len(runs.lengths))], [[0]]
        )
        tile = Unmerge(tuple(self.stored_lengths))
        return transform_tensor_descriptor(flat, [tile], [[0]], [self.stored])

    @property
    def summary(self) -> str:
        scheme, bytes_of = self.scheme, self.dtype.bytes_of
        if scheme is None:
            return "packed"
        rows, rest = divmod(scheme.run, self.tile[self.along])
        run = size(bytes_of(scheme.run)) if rest else count(rows, "row").removeprefix("1 ")
        if isinstance(scheme, Padding):
            return f"{size(bytes_of(scheme.gap))} of padding after every {run}"
        packs = f"{scheme.packs} packs of {size(bytes_of(scheme.pack))}"
        return f"an XOR over {packs}, whose key steps every {run}"

    def _runs(self) -> TensorDescriptor:
        scheme = self.scheme
        assert scheme is not None
        runs = prod(self.tile) // scheme.run
        if isinstance(scheme, Padding):
            return self._naive([runs, scheme.run], [scheme.run + scheme.gap, 1])
        groups = scheme.run // (scheme.packs * scheme.pack)
        lengths = [runs, groups, scheme.packs, scheme.pack]
        places = [[0, 2], [1], [3]]
        return transform_tensor_descriptor(
            self._naive(lengths, list(packed_strides(lengths))),
            [Xor((runs, scheme.packs)), PassThrough(groups), PassThrough(scheme.pack)],
            places,
            places,
        )

    def _naive(self, lengths: list[int], strides: list[int]) -> TensorDescriptor:
        return make_naive_tensor_descriptor(lengths, strides, self.vector_length, 1)
