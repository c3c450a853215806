"""Worked by hand on a 4 × 6 tile whose element (r, c) holds 10 r + c.

Thread t holds rows t and t + 2. Its Ys are (column's low digit, row's high digit, column's high).
"""

import numpy as np
import pytest

from cktile_engine import Encoding, InputError, TileDistribution, ck
from tests.support import heard

TILE = 10 * np.arange(4)[:, None] + np.arange(6)
DISTRIBUTION = TileDistribution(Encoding([], [[2, 2], [3, 2]], [[1]], [[1]], [2, 1, 2], [1, 0, 0]))


@pytest.fixture
def tensor():
    return ck.StaticDistributedTensor.from_tile(DISTRIBUTION, TILE)


def test_the_buffer_is_in_y_order_and_a_sweep_in_x_order(tensor):
    assert tensor.thread_buffer[1].tolist() == [10, 12, 14, 30, 32, 34, 11, 13, 15, 31, 33, 35]
    assert tensor.get_distributed_spans() == ((2,), (3, 2))
    swept = [tensor[indices][1] for indices in ck.sweep_tile(tensor)]
    assert swept == [10, 11, 12, 13, 14, 15, 30, 31, 32, 33, 34, 35]
    assert (tensor.get_num_of_dimension(), tensor.get_thread_buffer_size()) == (2, 12)


def test_distributed_indices_name_one_register_of_every_thread(tensor):
    indices = (1,), (2, 1)
    assert ck.get_y_indices_from_distributed_indices(DISTRIBUTION, indices) == (1, 1, 2)
    assert ck.get_x_indices_from_distributed_indices(DISTRIBUTION, indices).tolist() == [
        [2, 5],
        [3, 5],
    ]
    tensor[indices] = [-1, -2]
    assert tensor.to_tile()[:, 5].tolist() == [5, 15, -1, -2]
    for wrong in (((1,), (2,)), ((2,), (0, 0))):
        with pytest.raises(InputError):
            tensor[wrong]


def test_y_slices_are_read_and_written_packed(tensor):
    origins, lengths = (0, 1, 1), (2, 1, 2)
    assert tensor.get_y_sliced_thread_data(origins, lengths)[0].tolist() == [22, 24, 23, 25]
    tensor.set_y_sliced_thread_data(origins, lengths, [1, 2, 3, 4])
    assert tensor.to_tile()[2:].tolist() == [[20, 21, 1, 3, 2, 4], [30, 31, 1, 3, 2, 4]]
    with pytest.raises(InputError, match="does not lie in"):
        tensor.get_y_sliced_thread_data((0, 1, 2), lengths)


def test_set_tile_if_makes_a_causal_mask(tensor):
    ck.set_tile_if(tensor, 0, lambda x: x[1] > x[0])
    assert (tensor.to_tile() == np.tril(TILE)).all()


def test_similar_means_the_same_type_and_register_count(tensor):
    other = TileDistribution(Encoding([], [[5, 12]], [[1]], [[0]], [1], [1]))
    shorter = TileDistribution(Encoding([], [[2, 6]], [[1]], [[0]], [1], [1]))
    cases = [(TILE.dtype, other), (np.float32, other), (TILE.dtype, shorter)]
    tensors = [*(ck.make_static_distributed_tensor(*case) for case in cases), TILE]
    assert [ck.is_similar_distributed_tensor(tensor, each) for each in tensors] == [
        True,
        *[False] * 3,
    ]


def test_set_slice_tile_writes_the_registers_of_its_slice(tensor):
    part = ck.get_slice_tile(tensor, (2, 2), (4, 4))
    assert part.thread_buffer.tolist() == [[22, 23], [32, 33]]
    part.initialize(7)
    ck.set_slice_tile(tensor, part, (0, 4), (2, 6))
    assert tensor.to_tile()[:2].tolist() == [[0, 1, 2, 3, 7, 7], [10, 11, 12, 13, 7, 7]]
    with pytest.raises(InputError, match="slice's distribution"):
        ck.set_slice_tile(tensor, part, (0, 0), (4, 2))


def test_a_slice_that_ck_gets_wrong_is_right_and_says_so(tensor):
    with heard() as codes:
        part = ck.get_slice_tile(tensor, (0, 1), (4, 3))
    assert (part.to_tile() == TILE[:, 1:3]).all()
    assert codes == ["ck-slice-differs"]
    with pytest.raises(InputError, match=r"H1\.1, which belongs to the lane.*multiples of 2"):
        ck.get_slice_tile(tensor, (0, 0), (1, 6))
