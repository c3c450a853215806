from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cktile_engine import Encoding, InputError, Layout, Order, Settings, TileDistribution
from tests.support import GEMM_A, encodings


@given(encodings())
def test_every_element_is_owned_once_per_replica(encoding):
    distribution = TileDistribution(encoding)
    counts = np.bincount(distribution.elements.ravel(), minlength=prod(encoding.x_lengths))
    assert set(counts) == {prod(encoding.rs)} == {distribution.num_replicas}


@given(encodings(), st.data())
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


def test_attention_v_gets_its_vector_only_through_a_transposing_view():
    # Real CK gives this policy 8 through the transposing view and 2 without.
    v = Encoding([1], [[16, 8], [4, 1, 4, 2]], [[2], [2, 1, 2]], [[0], [1, 0, 2]], [2, 1], [3, 1])
    assert Layout(v, Settings(contiguous_dim=0)).traversal.scalar_per_vector == 8
    assert Layout(v).traversal.scalar_per_vector == 2


@pytest.mark.parametrize("element", [(64, 0), (0, -1), (1,)])
def test_asking_for_an_element_outside_the_tile_is_refused(element):
    with pytest.raises(InputError, match="not in the 64 × 64 tile"):
        TileDistribution(GEMM_A).owners(element)
