"""CK's `tile_distribution_encoding::detail`: tables derived from an encoding.

Where CK pads a table to a rectangle, the rows here keep their own lengths. "Uniformed" means
flattened: all H dims, or all R and H dims, numbered in one run.

>>> detail = EncodingDetail(Encoding([3], [[1, 4, 32], [8, 2]], [[1, 0]], [[1, 0]], [2, 1], [1, 2]))
>>> detail.get_rh_dim_lengths_prefix_sum(), detail.get_uniformed_idx_y_to_rh()
((0, 1, 4, 6), (5, 3))
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import prod
from typing import NamedTuple

from cktile_engine.tile.encoding import DimId, Encoding
from cktile_engine.tile.validation import require, structural_errors

Row = tuple[int, ...]
Table = tuple[Row, ...]
NONE = -1


class SortedInfo(NamedTuple):
    dims: Row
    maps: Row  # where each of `dims` stood before sorting
    prefix_sum: Row  # where each bin starts among `dims`


@dataclass(frozen=True)
class EncodingDetail:
    encoding: Encoding

    def __post_init__(self) -> None:
        require(structural_errors(self.encoding))

    @property
    def ndim_rh_major(self) -> int:
        return len(self.encoding.rhs)

    @property
    def ndim_span_major(self) -> int:
        return len(self.encoding.hs)

    @property
    def ndims_rhs_minor(self) -> Row:
        return tuple(map(len, self.encoding.rhs))

    @property
    def max_ndim_rh_minor(self) -> int:
        return max(self.ndims_rhs_minor)

    @property
    def rhs_lengthss(self) -> Table:
        return self.encoding.rhs

    @property
    def ys_lengths(self) -> Row:
        return self.encoding.y_lengths

    @property
    def rhs_major_minor_to_ys(self) -> Table:
        y_of = {dim: y for y, dim in enumerate(self.encoding.ys)}
        return tuple(
            tuple(y_of.get(DimId(major, minor), NONE) for minor in range(size))
            for major, size in enumerate(self.ndims_rhs_minor)
        )

    @property
    def ndims_span_minor(self) -> Row:
        return tuple(map(len, self.encoding.span_lengths))

    ndims_distributed_spans_minor = ndims_span_minor

    @property
    def max_ndim_span_minor(self) -> int:
        return max(self.ndims_span_minor, default=0)

    @property
    def rhs_major_minor_to_span_minor(self) -> Table:
        return tuple(
            tuple(
                NONE if y == NONE else sum(earlier != NONE for earlier in ys[:minor])
                for minor, y in enumerate(ys)
            )
            for ys in self.rhs_major_minor_to_ys
        )

    @property
    def ys_to_span_major(self) -> Row:
        return tuple(dim.major - 1 for dim in self.encoding.ys)

    @property
    def ys_to_span_minor(self) -> Row:
        table = self.rhs_major_minor_to_span_minor
        return tuple(table[major][minor] for major, minor in self.encoding.ys)

    @property
    def distributed_spans_lengthss(self) -> Table:
        return self.encoding.span_lengths

    @property
    def does_p_own_r(self) -> tuple[tuple[bool, ...], ...]:
        rs = [DimId(0, r) for r in range(len(self.encoding.rs))]
        return tuple(tuple(r in parts for r in rs) for parts in self.encoding.ps)

    @property
    def ps_over_rs_derivative(self) -> Table:
        """`[p][r]`: how far P advances when that R does by one; 0 if P does not own it."""
        length_of = self.encoding.length_of
        return tuple(
            tuple(
                prod(map(length_of, parts[parts.index(DimId(0, r)) + 1 :])) if owns else 0
                for r, owns in enumerate(owned)
            )
            for parts, owned in zip(self.encoding.ps, self.does_p_own_r, strict=True)
        )

    def get_uniformed_h_dim_lengths(self) -> Row:
        """How many H dims each X has."""
        return self.ndims_rhs_minor[1:]

    def get_uniformed_rh_dim_lengths(self) -> Row:
        return self.ndims_rhs_minor

    def get_uniformed_p_dim_lengths_over_h(self) -> Row:
        """Per X, the product of its P-owned H dims."""
        owned = [dim for parts in self.encoding.ps for dim in parts]
        return tuple(
            prod(self.encoding.length_of(dim) for dim in owned if dim.major == major)
            for major in range(1, self.ndim_rh_major)
        )

    def get_h_dim_lengths_prefix_sum(self) -> Row:
        return tuple(accumulate(self.get_uniformed_h_dim_lengths(), initial=0))

    def get_rh_dim_lengths_prefix_sum(self) -> Row:
        return tuple(accumulate(self.ndims_rhs_minor, initial=0))

    def get_uniformed_idx_p_to_h(self) -> Row:
        """The flat index of each dim that a P owns. Despite CK's name, R dims are counted too."""
        return self._flat([dim for parts in self.encoding.ps for dim in parts])

    def get_uniformed_idx_y_to_rh(self) -> Row:
        return self._flat(self.encoding.ys)

    def get_uniformed_idx_y_to_h(self) -> Row:
        return tuple(index - len(self.encoding.rs) for index in self.get_uniformed_idx_y_to_rh())

    def get_y_to_h_masks(self) -> Table:
        return tuple(tuple(int(y != NONE) for y in ys) for ys in self.rhs_major_minor_to_ys[1:])

    @staticmethod
    def get_sorted_info(indices: Sequence[int], bin_starts: Sequence[int]) -> SortedInfo:
        """Sort dims into bins.

        Unlike CK, this counts an empty bin and a last bin of one correctly.
        """
        dims = tuple(sorted(set(indices)))
        return SortedInfo(
            dims,
            tuple(map(indices.index, dims)),
            tuple(sum(dim < start for dim in dims) for start in bin_starts),
        )

    def get_sorted_y_to_h_info(self) -> SortedInfo:
        indices = self.get_uniformed_idx_y_to_h()
        return self.get_sorted_info(indices, self.get_h_dim_lengths_prefix_sum())

    def _flat(self, dims: Sequence[DimId]) -> Row:
        starts = self.get_rh_dim_lengths_prefix_sum()
        return tuple(starts[major] + minor for major, minor in dims)
