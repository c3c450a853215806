"""The LDS view in the real window. Addresses and lanes are worked out by hand."""

from xml.etree import ElementTree

import pytest

from cktile_viz.picks import ElementPick, SlotPick
from tests.support import ROOT, needs_qt, spell

# Four lanes write each row of 64 B, and the next four the row that lies 256 B further on.
RAKED = spell("1", "4, 16, 4 | 4, 8", "1 | 1, 2", "0 | 1, 0", "1, 2", "2, 1")


@pytest.fixture
def lds(open_window):
    app = open_window(RAKED)
    app.press("Ctrl+7")
    app.canvas = app.window.tile.first.lds
    return app


def cell(app, address):
    return app.canvas.figure.rect_of(address, 16).center().toPoint()


def click(app, at, *, twice=False):
    from PySide6.QtTest import QTest

    from tests.viz.qt.driver import LEFT, NO_KEYS

    (QTest.mouseDClick if twice else QTest.mouseClick)(app.canvas, LEFT, NO_KEYS, at)


def place(app):
    phase = app.canvas.figure.phase
    return phase.wave, phase.issue, phase.number


def exported_texts(app):
    svg = ElementTree.fromstring(app.canvas.export(as_svg=True))
    return [text.text for text in svg.findall(".//{*}text")]


def test_pinning_a_lane_shows_whom_it_collides_with(lds):
    def colours():
        image = lds.canvas.grab().toImage()
        corners = (lds.canvas.figure.rect_of(at, 16).topLeft().toPoint() for at in (0, 16))
        return [image.pixel(at.x() + 6, at.y() + 6) for at in corners]

    lane_0, lane_1 = colours()
    click(lds, cell(lds, 256 + 16))
    assert lds.workspace.selection.pinned == ElementPick((4, 8))
    assert [colours()[0] == lane_0, colours()[1] == lane_1] == [False, True]
    said = lds.text(lds.window.docks.inspector.text)
    assert "byte 272, bank 4" in said
    assert "lane 5 collides with lane 1 in banks 4–7" in said
    assert "Lane 5 collides with lane 1 in banks 4–7." in exported_texts(lds)


def test_it_follows_what_is_selected_elsewhere(lds):
    lds.ask("wave 2 lane 21 r8")
    assert (place(lds), lds.canvas.pointers().lane) == ((2, 1, 2), 21)
    assert lds.canvas.figure.rect_of((128 + 5 * 4 + 1) * 64 + 16, 16)
    assert lds.window.tile.playback.slider.value() == 2 * 32 + 8 + 2
    lds.workspace.selection.hover(ElementPick((1, 0)))
    assert (place(lds), lds.canvas.pointers().hovered) == ((2, 1, 2), 64)
    lds.press("Ctrl+1")
    lds.ask("255, 0")
    lds.press("Ctrl+7")
    assert place(lds) == (3, 3, 7)


def test_pointing_and_the_keys_select(lds):
    selection = lds.workspace.selection
    lds.point_at(lds.canvas, cell(lds, 128 + 48))
    assert (selection.hovered, place(lds)) == (ElementPick((2, 24)), (0, 0, 0))
    lds.press("Right", "Right", "Down")
    assert (selection.pinned, place(lds)) == (ElementPick((2, 8)), (0, 2, 0))
    click(lds, cell(lds, 128 + 16), twice=True)
    assert selection.pinned == SlotPick(0, 1)


def test_the_arrows_skip_padding(lds):
    lds.workspace.set_settings(lds_strides=(40, 1))
    lds.ask("0, 24")
    lds.press("Alt+3", "Right")
    assert lds.workspace.selection.pinned == ElementPick((1, 0))


def test_the_slider_and_play_step_through_the_phases(lds):
    playback = lds.window.tile.playback
    assert playback.slider.maximum() == 4 * 4 * 8 - 1
    lds.press("Ctrl+]", "PgDown")
    assert place(lds) == (0, 0, 2)
    lds.press("Ctrl+[", "Ctrl+[", "Ctrl+[")
    assert place(lds) == (3, 3, 7)
    lds.click_on(playback.play)
    lds.qtbot.waitUntil(lambda: 0 < playback.slider.value() < 127)
    lds.press("Ctrl+1")
    assert (playback.is_playing, playback.slider.maximum()) == (False, 3)


def test_it_opens_at_the_worst_phase_and_stays_through_an_edit_that_moves_nothing(open_window):
    # A phase is 128 B, so only one that spans the gap between two rows wraps round the banks.
    app = open_window(spell("", "4 | 24, 4", "1, 2", "0, 0", "2", "1"))
    app.workspace.set_settings(lds_strides=(100, 1))
    app.press("Ctrl+7")
    app.canvas = app.window.tile.first.lds
    assert (place(app), app.canvas.figure.phase.ways) == ((0, 0, 1), 2)
    app.press("PgDown")
    app.workspace.set_source(app.workspace.tab.document.source + "// a remark")
    assert place(app) == (0, 0, 2)


def test_lanes_far_apart_all_show_until_the_view_is_scrolled(lds):
    def shown():
        figure = lds.canvas.figure
        rects = (figure.rect_of(at, 16) for at in figure.phase.addresses.values())
        return sum(bool(rect and lds.canvas.rect().contains(rect.toRect())) for rect in rects)

    lds.workspace.set_settings(lds_strides=(1024, 1))
    assert shown() == 8
    fold = next(band for band in lds.canvas.figure.bands if band.is_fold)
    at = cell(lds, 0)
    at.setY(int(fold.top + 3))
    click(lds, at)
    assert shown() == 4
    lds.press("Ctrl+0")
    assert shown() == 8


def test_an_unusable_buffer_gives_its_reason_in_place_of_the_picture(lds):
    lds.workspace.set_settings(lds_strides=(1 << 20, 1))
    assert lds.canvas.figure is None
    assert "too much to draw" in lds.canvas.refusal
    assert not lds.window.tile.playback.isEnabled()
    lds.workspace.undo()
    assert lds.canvas.figure and lds.window.tile.playback.isEnabled()


def test_it_shows_the_stage_that_is_on_show(open_window):
    app = open_window(file=ROOT / "tests/engine/path/gemm.cktile")
    app.press("Ctrl+7")
    canvas = app.window.tile.first.lds
    for stage, operation, tile in (("A read", "load", (256, 32)), ("C write", "store", (64, 64))):
        app.workspace.show_stage(stage)
        picture = canvas.figure.picture
        assert (picture.accesses.transfer.operation, picture.lengths) == (operation, tile)
    app.workspace.show_stage("multiply")
    assert app.window.tile.first.page is not canvas


@needs_qt
def test_render_writes_a_png_and_a_true_vector_svg(qapp, cli, tmp_path):
    from PySide6.QtGui import QImage

    for name in ("a.png", "a.svg"):
        arguments = "--view", "lds", "--reader", "gallery:mfma-a", "-o", tmp_path / name
        assert cli("render", "gallery:gemm-a", *arguments).status == 0
    png, svg = QImage(str(tmp_path / "a.png")), ElementTree.parse(tmp_path / "a.svg")
    assert len({png.pixel(x, png.height() // 2 + 5) for x in range(png.width())}) > 8
    assert not svg.findall(".//{*}image")
    assert len(svg.findall(".//{*}rect")) >= 64 * 8
    texts = [text.text for text in svg.findall(".//{*}text")]
    assert {"×16", "63, 60", "ds_read_b64"} <= set(texts)
