"""One selection, shown by the source, the chips, the rulers and every view."""

from xml.etree import ElementTree

import pytest

from cktile_engine.reports.tables import csv_pieces
from cktile_viz.picks import DimPick, ElementPick, SlotPick

K0 = 2, 0


def on_ruler(app, column, band=0):
    at = app.at(0, column)
    at.setY(int(app.heatmap.figure.viewport.y.start) - 32 + 19 * band)
    return at


@pytest.mark.parametrize("place", ["definition", "minor", "chip"])
def test_pointing_at_a_dim_anywhere_shows_it_everywhere(app, place):
    chips, rulers = app.board.grab().toImage(), app.picture().copy(0, 0, 600, 60)
    if place == "chip":
        app.point_at(app.board, app.chip("P1", "K0"))
    else:
        app.point_at(
            app.editor.viewport(), app.in_source("K0 =" if place == "definition" else "0>>")
        )
    assert app.workspace.selection.hovered == DimPick(K0)
    assert sorted(set(app.highlighted())) == ["0", "2", "K0"]
    assert [app.is_lit(0, column) for column in (1, 9, 17, 25)] == [True, False, True, False]
    assert app.board.grab().toImage() != chips
    assert app.picture().copy(0, 0, 600, 60) != rulers
    assert "8 along X1" in app.text(app.window.docks.inspector.text)


def test_a_ruler_s_box_lights_that_value_and_a_click_keeps_it(app):
    app.slide(app.heatmap, on_ruler(app, 43), on_ruler(app, 43))
    assert app.workspace.selection.pinned == DimPick(K0, 5)
    assert [app.is_lit(3, column) for column in (33, 41, 49)] == [False, True, False]
    assert app.editor.textCursor().blockNumber() == 9


@pytest.mark.parametrize(
    ("question", "lit", "dark"),
    [
        ("wave 1, lane 21", [(10, 41), (42, 46)], [(10, 33), (2, 41)]),
        ("wave 2", [(16, 1), (55, 62)], [(15, 1), (24, 1)]),
        ("lane 0", [(8, 1), (56, 1)], [(9, 1), (8, 9)]),
        ("r9", [(32, 1), (63, 57)], [(32, 2), (0, 1)]),
        ("access 0", [(31, 1)], [(32, 1)]),
    ],
)
def test_a_question_selects_threads_and_registers(app, question, lit, dark):
    assert app.ask(question).startswith("Holds")
    assert [app.is_lit(*cell) for cell in lit + dark] == [True] * len(lit) + [False] * len(dark)


def test_the_inspector_s_answers_lead_to_each_other(app):
    assert "wave 1, lane 21, register 3" in app.ask("10, 43")
    app.click_link(app.window.docks.inspector.text, "lane 21")
    assert app.workspace.selection.pinned == SlotPick(1, 21)
    assert {"M1", "M2", "K0"} <= set(app.highlighted())
    app.click_link(app.window.docks.inspector.text, "(42, 40")
    assert app.workspace.selection.pinned == ElementPick((42, 40))
    assert "the last is 3" in app.ask("wave 4")


def test_the_mouse_selects_a_lane_a_wave_and_an_access(app):
    from tests.viz.qt.driver import LEFT, NO_KEYS, QPoint, QTest

    selection, viewport = app.workspace.selection, app.heatmap.figure.viewport
    QTest.mouseDClick(app.heatmap, LEFT, NO_KEYS, app.at(10, 43))
    assert selection.pinned == SlotPick(1, 21)
    swatch = QPoint(int(viewport.x.start) + 9, int(viewport.y.end) + 17)
    app.slide(app.heatmap, swatch, swatch)
    assert selection.pinned == SlotPick(0)
    app.heatmap.customContextMenuRequested.emit(app.at(42, 43))
    menu = app.window.tile.menu
    (action,) = (each for each in menu.actions() if each.text() == "Select access 1")
    QTest.mouseClick(menu, LEFT, NO_KEYS, menu.actionGeometry(action).center())
    assert selection.pinned == SlotPick(access=1)


@pytest.mark.slow
def test_playback_steps_and_runs_for_all_a_wave_or_a_lane(app):
    playback, selection = app.window.tile.playback, app.workspace.selection
    app.fill("kM", "128")
    app.click(10, 43)
    app.press("Ctrl+]", "Ctrl+]")
    assert (app.is_lit(33, 1), app.is_lit(1, 1), app.is_lit(65, 1)) == (True, False, False)
    assert app.colour(1, 1).lightness() > app.colour(65, 1).lightness()  # the trail
    app.choose(playback.scope, "wave 1, lane 21")
    assert selection.pinned == SlotPick(1, 21, access=1)
    app.choose(playback.scope, "wave 1")
    app.click_on(playback.play)
    app.qtbot.waitUntil(lambda: selection.pinned == SlotPick(1, access=3))
    app.press("Esc")
    assert not playback.is_playing


def test_the_register_view_is_threads_by_registers(app):
    app.press("Ctrl+4")
    app.click(85, 3)
    assert app.workspace.selection.pinned == ElementPick((10, 43))
    assert app.heatmap.figure.picture.label(85 * 16, 0) == "(10, 40–47)"


def test_two_views_zoom_together(app):
    app.press("Ctrl+\\")
    first, second = app.window.tile.panes
    app.wheel(42, 43, 8)
    middle = first.heatmap.sight().middle
    assert second.heatmap.sight().magnification == pytest.approx(
        first.heatmap.sight().magnification
    )
    thread = middle.owner(app.layout)
    assert thread.wave * 64 + thread.lane in second.heatmap.figure.viewport.y.visible()
    app.choose(second.chooser, "Vectors")
    app.drag(*middle.element, -40, -60)
    one, other = first.heatmap.figure.viewport, second.heatmap.figure.viewport
    assert (other.x.scroll, other.y.scroll) == (one.x.scroll, one.y.scroll) != (0, 0)
    app.press("Ctrl+0")
    assert second.heatmap.figure.viewport.y.visible() == range(64)


def test_the_replica_picker_shows_each_owner(open_window):
    app = open_window(file="gallery:layernorm-gamma")
    colours = [app.colour(0, 1)]
    for _ in range(3):
        app.press_in(app.window.tile.choices.replica.slider, "Right")
        colours.append(app.colour(0, 1))
    assert len({colour.hue() // 20 for colour in colours}) == 4
    assert (
        app.heatmap.figure.picture.label(int(app.heatmap.figure.picture.slots[0, 0]), 0)
        == "W3 L0 ×4"
    )


def test_a_3d_tile_has_a_choice_of_axes_and_a_slider(open_window):
    app = open_window(file="gallery:batched-fp8")
    choices, (batch, rows, columns) = app.window.tile.choices, app.layout.encoding.x_lengths
    assert app.heatmap.figure.colours.shape == (batch * rows, columns)
    app.choose(choices.down, "X2 down")
    assert app.heatmap.figure.colours.shape == (columns, rows)
    first = app.colour(1, 0)
    app.press_in(choices.held[0].slider, "Right")
    assert app.colour(1, 0) != first
    app.click(70, 3)
    assert app.workspace.selection.pinned == ElementPick((1, 3, 70))
    app.ask("3, 0, 0")
    assert choices.held[0].label.text() == "X0 at 3 (0–3)"


@pytest.mark.parametrize("keys", ["Ctrl+1", "Ctrl+4", "Ctrl+9"])
def test_any_view_copies_as_a_picture_or_as_true_vectors(app, keys):
    from tests.viz.qt.driver import QApplication

    app.press(keys, "Ctrl+Shift+P")
    assert QApplication.clipboard().image().width() > 400
    app.window.commands["copy_svg"].trigger()
    svg = ElementTree.fromstring(app.clipboard())
    assert not svg.findall(".//{*}image")
    assert len(svg.findall(".//{*}rect")) > 500
    texts = " ".join(text.text for text in svg.findall(".//{*}text"))
    assert ("masked" if keys == "Ctrl+9" else "M1=3") in texts
    QApplication.clipboard().clear()


def test_the_help_explains_the_open_layout_and_follows_it(app):
    app.press("F1")
    page = app.dialog().page

    def says(words):
        return words in " ".join(page.toPlainText().split())

    assert says("64 lanes = M2 8 × K0 8") and says("K0 is (2, 0)") and says("Give to the Lane")
    app.click_link(page, "M1")
    assert app.workspace.selection.pinned == DimPick((1, 1))
    app.window.files.open("gallery:wmma-a")
    assert says("each element has 2 owners")


def test_the_map_goes_to_the_clipboard_and_into_a_file(app, tmp_path, monkeypatch):
    monkeypatch.setattr(app.window.files, "ask_where", lambda *_: tmp_path / "map.csv")
    for name in ("copy_map", "csv"):
        app.window.commands[name].trigger()
    assert app.clipboard() == (tmp_path / "map.csv").read_text() == "".join(csv_pieces(app.layout))
