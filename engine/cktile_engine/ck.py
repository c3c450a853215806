"""CK Tile under its own names, for scripts and notebooks. docs/ck-api.md maps the headers to it.

>>> import numpy as np
>>> from cktile_engine import ck
>>> encoding = ck.tile_distribution_encoding([], [[2], [2, 2]], [[1, 2]], [[0, 0]], [2], [1])
>>> view = ck.make_naive_tensor_view_packed(np.arange(32).reshape(4, 8))
>>> window = ck.make_tile_window(view, (2, 4), (1, 4), ck.make_static_tile_distribution(encoding))
>>> ck.load_tile(window).thread_buffer.tolist()
[[12, 13], [14, 15], [20, 21], [22, 23]]
"""

from cktile_engine.findings import FindingWarning, InputError
from cktile_engine.tile import transforms
from cktile_engine.tile.algebra import (
    make_embed_tile_distribution_encoding,
    make_reduce_tile_distribution_encoding,
    tile_distribution_encoding_shuffle,
)
from cktile_engine.tile.descriptor import (
    TensorDescriptor,
    make_naive_tensor_descriptor,
    make_naive_tensor_descriptor_packed,
    transform_tensor_descriptor,
)
from cktile_engine.tile.detail import EncodingDetail
from cktile_engine.tile.distributed_tensor import (
    StaticDistributedTensor,
    get_x_indices_from_distributed_indices,
    get_y_indices_from_distributed_indices,
    get_y_unpacks_from_x_unpacks,
    is_similar_distributed_tensor,
    make_static_distributed_tensor,
    set_tile_if,
    sweep_tile,
    sweep_tile_span,
)
from cktile_engine.tile.distribution import TileDistribution
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.operations import (
    async_load_tile,
    async_load_tile_raw,
    get_slice_tile,
    load_tile,
    load_tile_raw,
    make_tile_window,
    make_tile_window_linear,
    make_tile_window_raw,
    move_tile_window,
    set_slice_tile,
    store_tile,
    store_tile_raw,
    update_tile,
    update_tile_raw,
)
from cktile_engine.tile.slicing import slice_distribution_from_x
from cktile_engine.tile.view import (
    TensorView,
    make_naive_tensor_view,
    make_naive_tensor_view_packed,
    make_tensor_view,
    pad_tensor_view,
    transform_tensor_view,
)
from cktile_engine.tile.windows import (
    TileWindowLinear,
    TileWindowWithStaticDistribution,
    TileWindowWithStaticLengths,
)

tile_distribution_encoding = Encoding
make_static_tile_distribution = TileDistribution
make_pass_through_transform = transforms.PassThrough
make_pad_transform = transforms.Pad
make_right_pad_transform = transforms.RightPad
make_merge_transform = transforms.Merge
make_unmerge_transform = transforms.Unmerge
make_embed_transform = transforms.Embed
make_xor_transform = transforms.Xor
make_freeze_transform = transforms.Freeze
make_slice_transform = transforms.Slice
make_replicate_transform = transforms.Replicate

__all__ = [
    "EncodingDetail",
    "FindingWarning",
    "InputError",
    "StaticDistributedTensor",
    "TensorDescriptor",
    "TensorView",
    "TileWindowLinear",
    "TileWindowWithStaticDistribution",
    "TileWindowWithStaticLengths",
    "async_load_tile",
    "async_load_tile_raw",
    "get_slice_tile",
    "get_x_indices_from_distributed_indices",
    "get_y_indices_from_distributed_indices",
    "get_y_unpacks_from_x_unpacks",
    "is_similar_distributed_tensor",
    "load_tile",
    "load_tile_raw",
    "make_embed_tile_distribution_encoding",
    "make_embed_transform",
    "make_freeze_transform",
    "make_merge_transform",
    "make_naive_tensor_descriptor",
    "make_naive_tensor_descriptor_packed",
    "make_naive_tensor_view",
    "make_naive_tensor_view_packed",
    "make_pad_transform",
    "make_pass_through_transform",
    "make_reduce_tile_distribution_encoding",
    "make_replicate_transform",
    "make_right_pad_transform",
    "make_slice_transform",
    "make_static_distributed_tensor",
    "make_static_tile_distribution",
    "make_tensor_view",
    "make_tile_window",
    "make_tile_window_linear",
    "make_tile_window_raw",
    "make_unmerge_transform",
    "make_xor_transform",
    "move_tile_window",
    "pad_tensor_view",
    "set_slice_tile",
    "set_tile_if",
    "slice_distribution_from_x",
    "store_tile",
    "store_tile_raw",
    "sweep_tile",
    "sweep_tile_span",
    "tile_distribution_encoding",
    "tile_distribution_encoding_shuffle",
    "transform_tensor_descriptor",
    "transform_tensor_view",
    "update_tile",
    "update_tile_raw",
]
