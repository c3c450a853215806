"""Views that are turned, are resized, or come back to another layout."""

from itertools import permutations, product

import pytest

from cktile_viz.picks import ElementPick, SlotPick
from cktile_viz.pictures.grid import Plane
from cktile_viz.pictures.palette import WAVE_HUES, shades
from cktile_viz.pictures.views import PICTURES, View
from tests.support import spell


def test_the_order_view_turns_to_x0_across(open_window):
    app = open_window(file="gallery:batched-fp8")
    app.window.tile.show_view(View.ORDER)
    before, lengths = app.picture(), app.layout.encoding.x_lengths
    app.choose(app.window.tile.choices.across, "X0 across")
    assert app.heatmap.figure.picture.grid.shape == (lengths[1] * lengths[2], lengths[0])
    assert app.picture() != before


@pytest.mark.parametrize("view", PICTURES)
def test_every_view_draws_every_plane(open_window, view):
    app = open_window(file="gallery:batched-fp8")
    app.window.tile.show_view(view)
    for shown in (*permutations(range(3)), *permutations(range(3), 2)):
        app.workspace.selection.show_plane(plane := Plane(shown, (0, 0, 0)))
        assert app.heatmap.figure.picture.plane == plane


def test_a_pinned_access_outlasts_a_visit_to_a_tab_with_fewer(open_window):
    app = open_window(file="gallery:one-row-per-lane")
    app.window.files.add_blank()
    app.window.files.open("gallery:mfma-a")
    app.press("Ctrl+Tab", "Ctrl+\\")
    for pane in app.window.tile.panes:
        pane.show_view(View.LINES)
    assert "64 lines" in app.ask("access 7")
    app.press("Ctrl+Tab", "Ctrl+Tab")
    assert app.workspace.selection.pinned == SlotPick(access=7)
    assert "64 lines" in app.text(app.window.docks.inspector.text)


def test_the_chips_settle_at_every_size_of_their_dock(app, qapp):
    """Near a width where they wrap, the scroll bar and their height depend on each other."""
    dock, heights = app.window.docks.structure, set()
    dock.setParent(None)
    app.qtbot.addWidget(dock)
    dock.show()
    for size in product(range(200, 300, 6), range(230, 310, 6)):
        dock.resize(218, 301)
        for _ in range(3):
            qapp.processEvents()
            dock.resize(*size)
        heights.add(app.board.minimumHeight())
        assert app.board.shelves[-1].rect.width() == app.board.width()
    assert len(heights) > 1


@pytest.mark.parametrize("is_tall", [False, True])
@pytest.mark.parametrize("length", [4096, 1 << 15, 1 << 16])
def test_a_very_long_side_is_drawn_whole_and_close_up(open_window, is_tall, length):
    long = f"4, {length // 4}"
    x, hs = (1, f"{long} | 64") if is_tall else (2, f"64 | {long}")
    app = open_window(spell("", hs, f"{x} | {3 - x}", "0 | 0", str(x), "1"))
    cell = (length * 7 // 8, 20)[:: 1 if is_tall else -1]  # the last wave's lane 20
    for zoom in (1, 1e6):
        app.workspace.selection.pin(ElementPick(cell))
        app.window.tile.zoom(zoom)
        app.workspace.selection.clear()
        middle, image = app.at(*cell), app.picture()
        near = product(range(middle.x() - 8, middle.x() + 9), range(middle.y() - 8, middle.y() + 9))
        assert shades(WAVE_HUES[3], 64)[20] in {image.pixel(*at) for at in near}


def test_the_editor_settles_at_sizes_where_its_text_just_fits(app, qapp):
    """There, each of its scroll bars makes the other necessary."""
    editor = app.editor
    editor.setParent(None)
    app.qtbot.addWidget(editor)
    editor.show()
    for size in product(range(370, 440, 6), range(190, 260, 6)):
        for each in ((166, 262), size):
            editor.resize(*each)
            qapp.processEvents()
        assert editor.viewportMargins().left() == editor.gutter.width()
