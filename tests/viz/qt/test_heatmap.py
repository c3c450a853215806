from itertools import pairwise
from xml.etree import ElementTree

import pytest

from cktile_viz.gallery import layout_names
from tests.support import SAMPLES, needs_qt


def is_ink(colour):
    return colour.lightness() < 60


def test_hue_is_the_wave_and_lightness_the_lane_on_a_tile_that_is_not_square(app):
    app.fill("kM", "32")
    first, last, next_wave = app.colour(0, 1), app.colour(7, 62), app.colour(8, 1)
    assert abs(first.hue() - last.hue()) < 15 < abs(first.hue() - next_wave.hue())
    assert first.lightness() > last.lightness() + 60


def test_hover_and_click_fill_the_inspector(app):
    inspector = app.window.docks.inspector
    app.hover(10, 43)
    assert inspector.heading.text() == "INSPECTOR  element (10, 43)"
    for words in (
        "wave 1, lane 21, register 3",
        "10 = 0·32 + 1·8 + 2 (M0, M1, M2)",
        "41003, byte 82006",
    ):
        assert words in app.text(inspector.text)
    app.click(10, 43)
    app.press("Right", "Down")
    assert inspector.heading.text() == "INSPECTOR  element (11, 44), pinned"
    app.press("Esc")
    assert inspector.heading.text() == "INSPECTOR"


def test_a_pin_outside_a_shrunken_tile_is_dropped(app):
    app.click(60, 3)
    app.fill("kM", "32")
    assert app.workspace.selection.pinned is None


def test_labels_appear_when_zooming_makes_room_and_dragging_pans(app):
    app.fill("kM", "256")
    assert not any(map(is_ink, app.colours_in(0, 0, (1, 8))))
    app.wheel(0, 0, 7)
    assert any(map(is_ink, app.colours_in(0, 0, (1, 8))))

    before = app.at(12, 4)
    app.drag(12, 4, 0, -100)
    assert app.at(12, 4).y() == pytest.approx(before.y() - 100, abs=1)
    assert app.workspace.selection.pinned is None
    app.press("Ctrl+0")
    assert app.heatmap.figure.viewport.y.visible() == range(256)


def test_the_order_view_draws_the_pinned_thread_s_path(app):
    def is_crossed(column):
        return any(colour.name() == "#ffffff" for colour in app.colours_in(20, column, (1, 3)))

    app.press("Ctrl+2")
    assert app.colour(3, 62) == app.colour(30, 9) != app.colour(33, 9)
    assert (is_crossed(0), is_crossed(40)) == (True, False)
    app.click(10, 43)
    assert (is_crossed(0), is_crossed(40)) == (False, True)


def test_the_vector_view_repeats_with_the_vector_s_width(app):
    app.press("Ctrl+3")
    assert app.colour(0, 0) == app.colour(0, 16) != app.colour(0, 8)
    app.choose(app.window.toolbar.dtype, "fp32")
    assert app.colour(0, 0) == app.colour(0, 8) != app.colour(0, 4)


def test_holes_are_hatched_and_their_finding_points_at_them(open_window):
    app = open_window((SAMPLES / "warning_h_unused.hpp").read_text())
    hole = app.colours_in(40, 0, (2, 2))
    assert len({colour.name() for colour in hole}) > 1
    assert max(colour.lightness() for colour in hole) < 120 < app.colour(0, 0).lightness()
    app.hover(40, 0)
    assert "never loaded" in app.text(app.window.docks.inspector.text)
    app.click_link(app.window.docks.findings.text, "is used by no")
    assert app.editor.textCursor().selectedText() == "2"
    assert app.window.tile.status.text().startswith("1024 elements")


@pytest.mark.slow
def test_every_view_of_every_gallery_layout_paints(app):
    for name in layout_names():
        app.window.files.open(f"gallery:{name}")
        pictures = []
        for key in "123456":
            app.press(f"Ctrl+{key}")
            pictures.append(app.picture())
        assert all(a != b for a, b in pairwise(pictures)), name


@needs_qt
@pytest.mark.parametrize("view", ["owner", "order", "vectors", "registers", "lines", "banks"])
def test_render_writes_a_png_and_a_true_vector_svg(qapp, cli, tmp_path, view):
    from PySide6.QtGui import QImage

    for name in ("a.png", "a.svg"):
        assert cli("render", "gallery:gemm-a", "--view", view, "-o", tmp_path / name).status == 0
    png, svg = QImage(str(tmp_path / "a.png")), ElementTree.parse(tmp_path / "a.svg")
    assert len({png.pixel(png.width() // 2, y) for y in range(png.height())}) > 3
    assert not svg.findall(".//{*}image")
    assert len(svg.findall(".//{*}rect")) >= 64
    assert any("M1=3" in text.text for text in svg.findall(".//{*}text"))


@needs_qt
def test_render_names_a_folder_that_it_cannot_write_to(qapp, cli, tmp_path):
    run = cli("render", "gallery:gemm-a", "-o", tmp_path / "missing" / "a.png")
    assert run.status == 2
    assert "No such file" in run.err
