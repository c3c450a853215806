"""What no reference row covers, worked by hand from the code of CK's headers.

The tile is 4 × 4 over 2 waves of 2 lanes. Wave w holds rows w and w + 2, and lane l the vector of
columns 2 l and 2 l + 1. Memory holds 1, 2, 3, ...
"""

import numpy as np
import pytest

from cktile_engine import Encoding, FindingWarning, InputError, TileDistribution, ck
from tests.support import heard

TILE = 4, 4
PS = [[1], [2]], [[1], [0]]
ROWS = TileDistribution(Encoding([], [[2, 2], [2, 2]], *PS, [1, 2], [0, 1]))
VECTOR_FIRST = TileDistribution(Encoding([], [[2, 2], [2, 2]], *PS, [2, 1], [1, 0]))


def view_of(rows=4, columns=4, pad=False, dtype=np.int32, operation="set"):
    memory = np.arange(1, rows * columns + 1, dtype=dtype).reshape(rows, columns)
    view = ck.make_naive_tensor_view(memory, (rows, columns), (columns, 1), 2, 1, operation)
    return ck.pad_tensor_view(view, TILE) if pad else view


def filled(value, distribution=ROWS, dtype=np.int32):
    return ck.make_static_distributed_tensor(dtype, distribution, value)


def lds_window(strides, size=24):
    view = ck.make_naive_tensor_view(np.full(size, -1, np.int32), (2, 2, 4), strides)
    return ck.make_tile_window(view, (2, 2, 4), (0, 0, 0))


def test_every_form_of_make_tile_window():
    view = view_of(8, 8)
    plain = ck.make_tile_window(view, TILE, (4, 0))
    elsewhere = ck.make_tile_window(plain, (0, 4))
    assert (plain.origin, elsewhere.origin, elsewhere.lengths) == ((4, 0), (0, 4), TILE)
    windows = [
        ck.make_tile_window(view, TILE, (0, 2), ROWS),
        ck.make_tile_window(plain, (4, 4), ROWS),
        ck.make_tile_window(plain, ROWS),
        ck.make_tile_window_raw(elsewhere, ROWS),
        ck.make_tile_window_linear(elsewhere, ROWS),
    ]
    assert [ck.load_tile(each).thread_buffer[0, 0] for each in windows] == [3, 37, 33, 5, 5]
    assert windows[0].get_num_of_access() == 2
    assert windows[0].get_window_adaptor_ys_safe_vector_length_strides() == ((-1, -1), (2, 1))
    with pytest.raises(InputError, match="lengths and an origin"):
        ck.make_tile_window(view, TILE)
    with pytest.warns(FindingWarning, match="4 × 8, but its distribution 4 × 4"):
        ck.make_tile_window(view, (4, 8), (0, 0), ROWS)


@pytest.mark.parametrize("store", [ck.store_tile, ck.store_tile_raw])
@pytest.mark.parametrize(
    "make",
    [
        lambda view: ck.make_tile_window(view, TILE, (0, 4)),
        lambda view: ck.make_tile_window(view, TILE, (0, 4), ROWS),
        lambda view: ck.make_tile_window_linear(view, TILE, (0, 4), ROWS),
    ],
)
def test_all_three_kinds_of_window_store_and_skip_the_padding(store, make):
    view = view_of(2, 6, pad=True)
    store(make(view), filled([-1, -2, -3, -4]))
    assert view.memory.tolist() == [[1, 2, 3, 4, -1, -2], [7, 8, 9, 10, -1, -2]]


def test_a_load_zeroes_masked_registers_and_a_raw_load_leaves_them():
    window, tensor = ck.make_tile_window(view_of(2, 4, pad=True), TILE, (0, 0), ROWS), filled(9)
    ck.load_tile_raw(tensor, window)
    assert tensor.thread_buffer[3].tolist() == [7, 8, 9, 9]
    assert window.load(tensor).thread_buffer[3].tolist() == [7, 8, 0, 0]


def test_a_raw_load_needs_the_vector_in_adjacent_registers():
    window = ck.make_tile_window(view_of(), TILE, (0, 0), VECTOR_FIRST)
    assert window.load().thread_buffer[0].tolist() == [1, 9, 2, 10]
    with pytest.raises(InputError, match=r"make H2\.1 the last Y"):
        window.load_raw(filled(0, VECTOR_FIRST))


def test_async_load_places_by_issue_wave_and_lane():
    lds = lds_window(strides=(12, 5, 1))
    ck.async_load_tile(lds, ck.make_tile_window(view_of(), TILE, (0, 0), ROWS))
    assert lds.view.memory.reshape(2, 12).tolist() == [
        [1, 2, 3, 4, -1, 5, 6, 7, 8, -1, -1, -1],
        [9, 10, 11, 12, -1, 13, 14, 15, 16, -1, -1, -1],
    ]


def test_async_load_follows_the_access_order():
    four_issues = TileDistribution(Encoding([], [[2], [2, 2]], [[2]], [[1]], [1, 2], [0, 0]))
    for order, expected in (("snake", [1, 3, 7, 5]), ("row-major", [1, 3, 5, 7])):
        lds = ck.make_naive_tensor_view_packed(np.zeros((4, 1, 2), np.int32))
        window = ck.make_tile_window(view_of(2, 4), (2, 4), (0, 0), four_issues, order=order)
        window.async_load(ck.make_tile_window(lds, (4, 1, 2), (0, 0, 0)))
        assert lds.memory[:, 0, 0].tolist() == expected


def test_async_load_zeroes_the_padding_and_its_raw_form_ignores_it():
    window = ck.make_tile_window(view_of(4, 2, pad=True), TILE, (0, 0), ROWS)
    lds = lds_window(strides=(8, 4, 1))
    ck.async_load_tile(lds, window)
    assert lds.view.memory[:4].tolist() == [1, 2, 0, 0]
    with heard() as codes:
        ck.async_load_tile_raw(lds, window)
    assert (lds.view.memory[:4].tolist(), codes) == ([1, 2, 3, 4], ["padding-ignored"])


def test_async_load_checks_its_lds_window():
    window = ck.make_tile_window(view_of(), TILE, (0, 0), ROWS)
    with pytest.warns(FindingWarning, match="needs 2 × 2 × 4"):
        window.async_load(lds_window(strides=(8, 2, 1)))
    with pytest.raises(InputError, match="issues × waves × lanes"):
        window.async_load_raw(ck.make_tile_window(view_of(), TILE, (0, 0)))


@pytest.mark.parametrize("update", [ck.update_tile, ck.update_tile_raw])
@pytest.mark.parametrize(
    ("operation", "dtype", "copies", "first", "codes"),
    [
        ("atomic_add", np.float16, 1, 11, []),
        ("set", np.int32, 1, 10, ["update-overwrites"]),
        ("atomic_add", np.int32, 3, 31, ["update-per-replica"]),
        ("atomic_add", np.int8, 1, 11, ["no-atomic-add"]),
    ],
)
def test_update(update, operation, dtype, copies, first, codes):
    copied = Encoding([copies], [[2, 2], [2, 2]], [[0, 1], [2]], [[0, 1], [0]], [1, 2], [0, 1])
    view = view_of(dtype=dtype, operation=operation)
    with heard() as raised:
        update(ck.make_tile_window(view, TILE, (0, 0)), filled(10, TileDistribution(copied), dtype))
    assert (view.memory[0, 0], raised) == (first, codes)


@pytest.mark.parametrize(
    ("dtype", "width", "compiles"),
    [
        (np.float64, 2, True),
        (np.float64, 4, False),
        (np.uint32, 1, True),
        (np.float32, 4, True),
        (np.float32, 8, False),
        (np.float16, 1, False),
        (np.float16, 16, False),
    ],
)
def test_an_atomic_add_takes_the_vectors_that_ck_asserts(dtype, width, compiles):
    row = TileDistribution(Encoding([], [[2, width]], [[1]], [[0]], [1], [1]))
    view = ck.make_naive_tensor_view_packed(np.zeros(2 * width, dtype), operation="atomic_add")
    with heard() as raised:
        ck.update_tile(ck.make_tile_window(view, [2 * width], [0]), filled(1, row, dtype))
    assert raised == ([] if compiles else ["no-atomic-add"])


def test_a_pad_of_part_of_a_dim_masks_the_rest_as_a_right_pad_does():
    def bounds(pad):
        each = [[0], [1]]
        view = ck.transform_tensor_view(
            view_of(), [pad, ck.make_pass_through_transform(4)], each, each
        )
        return ck.make_tile_window(view, TILE, (0, 0), ROWS).placement.bounds.tolist()

    assert bounds(ck.make_pad_transform(3, 0, 1)) == bounds(ck.make_right_pad_transform(3, 1))


def test_a_slice_of_a_window_replaces_its_origin():
    window = ck.make_tile_window(view_of(8, 8), (8, 8), (0, 0))
    part = ck.get_slice_tile(window, (4, 2), (8, 6))
    assert ck.make_tile_window(part, ROWS).load().thread_buffer[0, 0] == 35
    window.move((1, 0))
    with pytest.warns(FindingWarning, match=r"origin \(1, 0\) is lost"):
        assert ck.get_slice_tile(window, (4, 2), (8, 6)).origin == (4, 2)


def test_a_window_can_be_pointed_at_other_memory():
    window = ck.make_tile_window(view_of(), TILE, (0, 0), ROWS)
    window.set_bottom_tensor_view_data_ptr(np.full(16, 5, np.int32))
    assert (window.load().thread_buffer == 5).all()


def test_a_straddling_store_overwrites_the_next_row_and_names_the_elements():
    view = view_of(3, 3, pad=True)
    with pytest.warns(FindingWarning) as caught:
        ck.store_tile(ck.make_tile_window(view, TILE, (2, 0)), filled(0))
    finding = next(w.message.finding for w in caught if "straddle" in w.message.finding.code)
    assert np.argwhere(finding.elements).tolist() == [[0, 3]]
    assert {each.filename for each in caught} == {__file__}


def test_other_silent_mistakes_are_heard():
    holed = TileDistribution(Encoding([], [[2, 2], [2, 2]], *PS, [2], [1]))
    aliased = ck.make_naive_tensor_view(np.zeros(16, np.int32), TILE, (2, 1))
    window, shifted = ck.make_tile_window(view_of(), TILE, (0, 0), ROWS), lds_window((8, 4, 1))
    shifted.move((1, 0, 0))
    too_long = [ck.make_pass_through_transform(4), ck.make_right_pad_transform(6, 2)]
    with heard() as codes:
        ck.make_tile_window(window, holed).load()
        ck.store_tile(ck.make_tile_window(aliased, TILE, (0, 0)), filled(0))
        ck.load_tile(filled(0, VECTOR_FIRST), window)
        window.async_load(shifted)
        ck.transform_tensor_view(window.view, too_long, [[0], [1]], [[0], [1]])
    assert codes == [
        "h-unused",
        "overlapping-strides",
        "distribution-differs",
        "async-lds-ignored",
        "transform-overruns",
    ]
    (note,) = ck.make_tile_window(aliased, TILE, (0, 0), ROWS).findings()
    assert "does not guarantee stride 1 along X1" in note.message


def test_an_xor_can_break_a_vector_or_leave_the_allocation():
    def codes_with_xor(view):
        xor = ck.make_xor_transform(view.descriptor.lengths)
        swizzled = ck.transform_tensor_view(view, [xor], [[0, 1]], [[0, 1]])
        with heard() as codes:
            ck.make_tile_window(swizzled, TILE, (2, 2), ROWS).load()
        return codes

    assert "false-stride-guarantee" in codes_with_xor(view_of(8, 8))
    scalar = ck.make_naive_tensor_view(np.zeros(36), (6, 6), (6, 1))
    assert codes_with_xor(scalar) == ["leaves-allocation"]


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda w: w.store(filled(0, dtype=np.float32)), "float32, but the view int32"),
        (lambda w: w.store(filled(0, VECTOR_FIRST)), "not the window's"),
        (lambda w: w.move((0, 1.9)), "whole numbers"),
        (lambda w: ck.store_tile(filled(0), w), "a window, and then"),
        (lambda w: ck.load_tile(ck.make_tile_window(w, (0, 0))), "has a distribution"),
        (lambda w: ck.make_tile_window(w, ROWS.encoding), "not the encoding"),
        (lambda w: ck.make_tile_window(w, ROWS, order="row_major"), "snake or row-major"),
        (lambda w: ck.pad_tensor_view(w.view, (0, 4)), "positive"),
        (lambda w: ck.make_naive_tensor_descriptor((2,), (1,), 0), "-1 for none"),
        (lambda w: w.move((1,)), "2 whole numbers"),
        (lambda w: ck.get_slice_tile(w, (0, 0), (2, 2)), "no distribution"),
        (lambda w: ck.make_naive_tensor_view_packed(np.zeros(3), (2, 2)), "spans 4"),
        (lambda w: ck.make_naive_tensor_view_packed(np.zeros((2, 3)).T), "contiguous"),
        (
            lambda w: ck.transform_tensor_view(
                w.view, [ck.make_merge_transform([4, 4])], [[0]], [[0]]
            ),
            "each",
        ),
    ],
)
def test_what_ck_would_not_compile_is_refused(attempt, words):
    with pytest.raises(InputError, match=words):
        attempt(ck.make_tile_window(view_of(), TILE, (0, 0), ROWS))


IN_A_ROW = ck.make_static_tile_distribution(
    Encoding([], [[2, 2], [2, 2]], [[1, 2]], [[1, 0]], [1, 2], [0, 1])
)


def test_async_load_into_a_window_of_the_tile_s_shape_starts_at_its_origin():
    window = ck.make_tile_window(view_of(4, 4), (4, 4), (0, 0), IN_A_ROW)
    lds = ck.make_naive_tensor_view_packed(np.zeros((8, 4), np.int32))
    ck.async_load_tile(ck.make_tile_window(lds, (4, 4), (4, 0)), window)
    assert lds.memory.ravel().tolist() == [0] * 16 + list(range(1, 17))


def test_async_load_puts_lanes_in_a_row_although_the_descriptor_pads_them():
    window = ck.make_tile_window(view_of(4, 4), (4, 4), (0, 0), IN_A_ROW)
    lds = ck.make_naive_tensor_view(np.zeros(24, np.int32), (4, 4), (6, 1))
    with heard() as codes:
        window.async_load(ck.make_tile_window(lds, (4, 4), (0, 0)))
    assert lds.memory.tolist() == [*range(1, 9), 0, 0, 0, 0, *range(9, 17), 0, 0, 0, 0]
    assert codes == ["async-lds-ignored"]
