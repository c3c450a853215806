"""Worked by hand from the code of CK's header, on the examples in its comments."""

from cktile_engine import Encoding, ck

#                                 Y  P  Y    Y  P  Y  P  Y
DETAIL = ck.EncodingDetail(
    Encoding(
        [3],
        [[1, 4, 32], [1, 2, 8, 4, 4]],
        [[1, 0], [2, 2]],
        [[1, 0], [1, 3]],
        [2, 1, 2, 1, 2],
        [4, 2, 0, 0, 2],
    )
)


def test_sizes():
    assert (DETAIL.ndim_rh_major, DETAIL.ndim_span_major) == (3, 2)
    assert (DETAIL.max_ndim_rh_minor, DETAIL.max_ndim_span_minor) == (5, 3)
    assert DETAIL.rhs_lengthss == ((3,), (1, 4, 32), (1, 2, 8, 4, 4))
    assert DETAIL.ys_lengths == (4, 32, 1, 1, 8)


def test_spans():
    assert DETAIL.rhs_major_minor_to_ys == ((-1,), (3, -1, 1), (2, -1, 4, -1, 0))
    assert DETAIL.rhs_major_minor_to_span_minor == ((-1,), (0, -1, 1), (0, -1, 1, -1, 2))
    assert DETAIL.ndims_span_minor == DETAIL.ndims_distributed_spans_minor == (2, 3)
    assert DETAIL.ys_to_span_major == (1, 0, 1, 0, 1)
    assert DETAIL.ys_to_span_minor == (2, 1, 0, 0, 1)
    assert DETAIL.distributed_spans_lengthss == ((1, 32), (1, 8, 4))


def test_uniformed_helpers():
    assert DETAIL.get_uniformed_h_dim_lengths() == (3, 5)
    assert DETAIL.get_uniformed_rh_dim_lengths() == (1, 3, 5)
    assert DETAIL.get_uniformed_p_dim_lengths_over_h() == (4, 8)
    assert DETAIL.get_h_dim_lengths_prefix_sum() == (0, 3, 8)
    assert DETAIL.get_rh_dim_lengths_prefix_sum() == (0, 1, 4, 9)
    assert DETAIL.get_uniformed_idx_p_to_h() == (2, 0, 5, 7)
    assert DETAIL.get_uniformed_idx_y_to_rh() == (8, 3, 4, 1, 6)
    assert DETAIL.get_uniformed_idx_y_to_h() == (7, 2, 3, 0, 5)
    assert DETAIL.get_y_to_h_masks() == ((1, 0, 1), (1, 0, 1, 0, 1))


def test_sorted_helpers():
    assert DETAIL.get_sorted_y_to_h_info() == ((0, 2, 3, 5, 7), (3, 1, 2, 4, 0), (0, 2, 5))
    assert DETAIL.get_sorted_info([0, 2, 3, 5, 7], [0, 3, 6, 9]).prefix_sum == (0, 2, 4, 5)
