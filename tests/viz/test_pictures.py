import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cktile_engine import Layout, Settings
from cktile_viz.describe import element_rows
from cktile_viz.pictures import palette
from cktile_viz.pictures.viewport import Ruling, Viewport
from cktile_viz.pictures.views import PICTURES, OwnerPicture, View
from tests.support import GEMM_A, encodings, gallery_layout


@given(encodings(), st.sampled_from(View), st.data())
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


def test_replicas_are_all_named():
    picture = OwnerPicture(gallery_layout("wmma-a"))
    assert [picture.label(int(picture.slots[3, 0]), style) for style in (0, 1)] == ["L3,19", "3 ×2"]
    held_by = dict(element_rows(picture.layout, (3, 5)))["Held by"]
    assert held_by == "wave 0, lane 3, register 5\nwave 0, lane 19, register 5"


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
