import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cktile_engine import Encoding, Layout, Settings
from cktile_viz.picks import SlotPick
from cktile_viz.pictures import palette
from cktile_viz.pictures.grid import Plane
from cktile_viz.pictures.viewport import Ruling, Viewport
from cktile_viz.pictures.views import PICTURES, OwnerPicture, View
from tests.support import GEMM_A, encodings, gallery_layout


@given(encodings(), st.sampled_from(list(PICTURES)), st.data())
def test_a_block_never_spans_two_owners_or_outside_the_owner_view_two_accesses(
    encoding, view, data
):
    along = data.draw(st.integers(0, len(encoding.hs) - 1))
    layout = Layout(encoding, Settings(contiguous_dim=along))
    picture = PICTURES[view](layout)
    threads, registers = np.divmod(picture.slots, encoding.thread_buffer_size)
    keys = (
        [threads]
        if view is View.OWNER
        else [threads, layout.traversal.access_of_register[registers]]
    )
    down, across = picture.block
    for key in keys:
        assert (key[::down, ::across].repeat(down, 0).repeat(across, 1) == key).all()
    assert picture.colours.shape == picture.grid.shape


def test_each_of_256_threads_has_a_colour_of_its_own():
    assert len(np.unique(OwnerPicture(Layout(GEMM_A)).colours)) == 256


def test_a_cell_counts_its_replicas_and_names_the_chosen_one():
    for replica, labels in enumerate((["L3 ×2", "3 ×2"], ["L19 ×2", "19 ×2"])):
        picture = OwnerPicture(gallery_layout("wmma-a"), replica=replica)
        assert [picture.label(int(picture.slots[3, 0]), style) for style in (0, 1)] == labels


@given(encodings(), st.sampled_from(list(PICTURES)), st.data())
def test_in_any_plane_a_cell_leads_to_its_element_and_back(encoding, view, data):
    layout, rank = Layout(encoding), len(encoding.hs)
    shown = data.draw(st.permutations(range(rank)))[: data.draw(st.integers(min(2, rank), rank))]
    at = tuple(data.draw(st.integers(0, n - 1)) for n in encoding.x_lengths)
    replica = data.draw(st.integers(0, layout.distribution.num_replicas - 1))
    picture = PICTURES[view](layout, Plane(tuple(shown), at), replica)
    cell = [data.draw(st.integers(0, n - 1)) for n in picture.grid.shape]
    pick, slot = picture.pick_at(*cell), int(picture.slots[*cell])
    assert picture.cells_of(pick)[0].tolist() == cell
    assert pick.owner(layout) == SlotPick.of(layout, slot)
    coords = layout.distribution.coords.reshape(-1, rank)
    assert tuple(coords[slot]) == pick.element
    assert picture.light(pick.owner(layout)).argmax() == np.ravel_multi_index(
        cell, picture.grid.shape
    )


@pytest.mark.parametrize("hs", [[2, 4, 64, 8], [4096], [3, 1000], [64, 1], [1]])
def test_a_1d_tile_wraps_into_rows_in_its_own_order(hs):
    picture = OwnerPicture(
        Layout(Encoding([], [hs], [[1]], [[0]], [1] * len(hs[1:]), range(1, len(hs))))
    )
    rows, columns = picture.grid.shape
    assert rows / 8 <= columns <= 32 * rows
    assert picture.pick_at(rows - 1, 0).element == ((rows - 1) * columns,)
    assert picture.grid.rows.label(rows - 1) == str((rows - 1) * columns)


def test_labels_take_the_colour_with_more_contrast():
    colours = [0xFFFFFFFF, 0xFF000000, 0xFF0000FF, 0xFF00FF00]
    assert palette.wants_dark_text(colours).tolist() == [True, False, False, True]


def test_zoom_keeps_the_cell_under_the_pointer_and_grows_the_short_side_first():
    fitted = Viewport(Ruling(32, 50, 640), Ruling(256, 40, 512))
    zoomed = fitted.zoomed(4, 300, 301)
    assert zoomed.cell_at(300, 301) == fitted.cell_at(300, 301)
    assert (zoomed.x.size, zoomed.y.size) == (20, 8)
    assert zoomed.zoomed(1 / 100, 300, 301) == fitted


def test_panning_stops_at_the_tile_s_edge():
    zoomed = Viewport(Ruling(64, 0, 640), Ruling(64, 0, 640)).zoomed(2, 0, 0)
    far = zoomed.panned(-1e6, 1e6)
    assert (far.x.cell(640), far.y.cell(0)) == pytest.approx((64, 0))
