from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cktile_engine import Encoding, InputError, Layout, Order, Settings, TileDistribution, ck
from cktile_engine.tile.slicing import slice_steps
from tests.support import GEMM_A, encodings, heard


@given(encodings())
def test_every_element_is_owned_once_per_replica(encoding):
    distribution = TileDistribution(encoding)
    counts = np.bincount(distribution.elements.ravel(), minlength=prod(encoding.x_lengths))
    assert set(counts) == {prod(encoding.rs)} == {distribution.num_replicas}


@given(encodings(), st.data())
@pytest.mark.quick
def test_owners_are_exactly_the_registers_that_hold_the_element(encoding, data):
    distribution = TileDistribution(encoding)
    element = [data.draw(st.integers(0, length - 1)) for length in encoding.x_lengths]
    holders = np.argwhere((distribution.coords == element).all(axis=-1)).tolist()
    assert [list(owner) for owner in distribution.owners(element)] == holders


@given(encodings(), st.sampled_from(Order), st.data())
def test_a_vector_is_consecutive_in_memory_whichever_dim_is_contiguous(encoding, order, data):
    along = data.draw(st.integers(0, len(encoding.hs) - 1))
    layout = Layout(encoding, Settings(order=order, contiguous_dim=along))
    registers = layout.traversal.registers
    assert sorted(registers.ravel()) == list(range(encoding.thread_buffer_size))
    loaded = layout.placement.offsets[..., None] + np.arange(registers.shape[1])
    assert (loaded == layout.placement.element_offsets[:, registers]).all()


@given(encodings())
def test_a_snake_changes_one_y_per_step(encoding):
    steps = np.diff(Layout(encoding).traversal.access_ys, axis=0)
    assert (np.count_nonzero(steps, axis=1) == 1).all()


def numbered_window(encoding, order, origin):
    lengths = [2 * length + 3 for length in encoding.x_lengths]
    memory = np.arange(prod(lengths)).reshape(lengths)
    view = ck.make_naive_tensor_view(memory, lengths, np.floor_divide(memory.strides, 8), 1, 1)
    tile = TileDistribution(encoding)
    return ck.make_tile_window(view, encoding.x_lengths, origin, tile, order=order)


def origins(encoding):
    return st.tuples(*(st.integers(0, length) for length in encoding.x_lengths))


@given(encodings(), st.sampled_from(Order), st.data())
def test_load_then_store_is_the_identity_on_the_window_and_touches_nothing_else(
    encoding, order, data
):
    # Whole tiles and an origin on one, so that the packed view's wide vectors are aligned.
    tile = encoding.x_lengths
    origin = [length * data.draw(st.integers(0, 1)) for length in tile]
    source = np.arange(1, 1 + prod(tile) * 2 ** len(tile)).reshape(np.multiply(tile, 2))
    target, expected = np.zeros_like(source), np.zeros_like(source)
    windows = [
        ck.make_tile_window(
            ck.make_naive_tensor_view_packed(memory),
            tile,
            origin,
            TileDistribution(encoding),
            order=order,
        )
        for memory in (source, target)
    ]
    with heard() as codes:
        loaded = ck.load_tile(windows[0])
        ck.store_tile(windows[1], loaded)
    assert set(codes) <= {"odd-vector"}
    box = tuple(slice(start, start + length) for start, length in zip(origin, tile, strict=True))
    expected[box] = source[box]
    assert (loaded.to_tile() == source[box]).all()
    assert (target == expected).all()


@given(encodings(), st.sampled_from(Order), st.data())
def test_moving_equals_setting_the_origin(encoding, order, data):
    start, stop, end = (data.draw(origins(encoding)) for _ in range(3))
    moved, placed = (numbered_window(encoding, order, start) for _ in range(2))
    moved.load()
    ck.move_tile_window(moved, np.subtract(stop, start))
    ck.move_tile_window(moved, np.subtract(end, stop))
    placed.set_window_origin(end)
    assert (moved.load().thread_buffer == placed.load().thread_buffer).all()
    assert moved.load().to_tile().flat[0] == moved.view.memory[end]


@given(encodings(), st.data())
def test_a_slice_holds_the_elements_it_names_and_setting_it_changes_only_those(encoding, data):
    tile = np.arange(1, 1 + prod(encoding.x_lengths)).reshape(encoding.x_lengths)
    whole = ck.StaticDistributedTensor.from_tile(TileDistribution(encoding), tile)
    cuts = [
        sorted(data.draw(st.permutations(range(0, length + 1, step)))[:2])
        for length, step in zip(encoding.x_lengths, slice_steps(encoding), strict=True)
    ]
    (begins, ends), box = zip(*cuts, strict=True), tuple(slice(*cut) for cut in cuts)
    with heard():
        part = ck.get_slice_tile(whole, begins, ends)
        assert (part.thread_buffer == tile[box].take(part.distribution.elements)).all()
        part.thread_buffer[...] *= -1
        ck.set_slice_tile(whole, part, begins, ends)
    tile[box] *= -1
    assert (whole.thread_buffer == tile.take(whole.distribution.elements)).all()


def test_attention_v_gets_its_vector_only_through_a_transposing_view():
    # Real CK gives this policy 8 through the transposing view and 2 without.
    v = Encoding([1], [[16, 8], [4, 1, 4, 2]], [[2], [2, 1, 2]], [[0], [1, 0, 2]], [2, 1], [3, 1])
    assert Layout(v, Settings(contiguous_dim=0)).traversal.scalar_per_vector == 8
    assert Layout(v).traversal.scalar_per_vector == 2


@pytest.mark.parametrize("element", [(64, 0), (0, -1), (1,)])
def test_asking_for_an_element_outside_the_tile_is_refused(element):
    with pytest.raises(InputError, match="not in the 64 × 64 tile"):
        TileDistribution(GEMM_A).owners(element)
