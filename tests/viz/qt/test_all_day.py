"""What a window that stays open needs: room on a small screen, Find, and its tabs back."""

import numpy as np
import pytest

from cktile_engine import Order
from cktile_viz.gallery import gallery_document
from cktile_viz.pictures.views import View
from tests.support import spell

LAPTOP = 1358, 728
LONG_NAME = "std::tuple_element_t<number<0>{},remove_cvref_t<Problem::AsLayoutTuple>>"


def settle(app):
    app.qtbot.wait(80)


@pytest.mark.parametrize("name", ["gemm-a", "gemm-kernel", "attention-kernel"])
def test_a_laptops_screen_has_room_for_the_source_the_tools_and_the_slider(open_window, name):
    app = open_window(file=f"gallery:{name}", size=LAPTOP)
    settle(app)
    window, bar = app.window, app.window.toolbar
    assert window.size().toTuple() == LAPTOP
    assert app.editor.viewport().height() // app.editor.fontMetrics().height() >= 12
    assert window.tile.playback.slider.width() >= 90
    last = bar.widgetForAction(window.commands["measure"])
    assert last.isVisible()
    assert last.geometry().right() <= bar.width()


def test_a_folded_panel_gives_its_room_away_opens_when_wanted_and_is_remembered(open_window):
    app = open_window(size=LAPTOP)
    docks = app.window.docks
    settle(app)
    before = docks.inspector.height()
    app.click_on(docks.folds.arrows[docks.findings])
    settle(app)
    assert docks.gpu.is_folded
    assert docks.findings.height() < 10
    assert docks.inspector.height() > before + 50
    app.window.close()
    app = open_window(size=LAPTOP)
    assert app.window.docks.findings.is_folded
    app.press("Alt+5")
    settle(app)
    assert app.window.docks.findings.height() > 100


def test_a_side_of_panels_can_be_put_away(app):
    width = app.window.tile.width()
    app.press("F9")
    settle(app)
    assert app.window.tile.width() > width + 300
    app.press("F9")
    assert app.editor.isVisible()


def test_find_steps_through_the_matches_and_follows_edits(app):
    bar, source = app.window.docks.source.find_bar, app.editor.source
    app.press("Ctrl+F")
    app.editor.moveCursor(app.editor.textCursor().MoveOperation.Start)
    app.type_into(bar.field, "k1")
    assert (bar.count.text(), app.editor.textCursor().selectedText()) == ("1 of 3", "K1")
    app.press("Shift+Return")
    assert app.editor.textCursor().selectionStart() == source.rindex("K1")
    app.press("F3")
    assert app.editor.textCursor().selectionStart() == source.index("K1")
    app.retype("// 16 bytes", "// K1 bytes")
    assert bar.count.text() == "4 found"
    app.type_into(bar.field, ":3")
    assert app.editor.textCursor().blockNumber() == 2
    app.type_into(bar.field, "(")
    app.press("Esc")
    assert (bar.isVisible(), app.editor.hasFocus(), app.highlighted()) == (False, True, [])


def test_the_tabs_come_back_and_a_file_that_has_gone_is_named(open_window, tmp_path):
    files = [tmp_path / f"{name}.hpp" for name in "abc"]
    for file in files:
        file.write_text(spell("", "64, 4", "1", "0", "1", "1"))
    app = open_window(file=files[0])
    for file in files[1:]:
        app.window.files.open(str(file))
    app.window.close()
    files[1].unlink()
    app = open_window(file=files[0])
    assert [tab.name for tab in app.workspace.tabs] == ["a.hpp", "c.hpp"]
    assert app.workspace.tab.name == "a.hpp"
    assert "b.hpp" in app.window.statusBar().currentMessage()
    app.press("Ctrl+Tab")
    assert app.layout.encoding.x_lengths == (256,)


def test_a_start_without_a_file_shows_the_stage_that_was_on_show(open_window):
    app = open_window(file="gallery:gemm-path")
    app.workspace.show_stage("B read")
    app.window.close()
    app = open_window(is_asked_for=False)
    assert [tab.document.title for tab in app.workspace.tabs] == [
        gallery_document("gemm-path").title
    ]
    assert app.workspace.snapshot.stage.name == "B read"


def test_the_access_order_is_remembered_but_a_document_keeps_its_own(open_window, cli, tmp_path):
    cli("export", "gallery:gemm-a", "--format", "cktile", "-o", tmp_path / "own.cktile")
    app = open_window()
    app.choose(app.window.toolbar.order, "row-major")
    app = open_window(file="gallery:rmsnorm")
    assert app.layout.settings.order is Order.ROW_MAJOR
    assert not app.workspace.tab.has_edits
    app.window.files.open(str(tmp_path / "own.cktile"))
    assert app.layout.settings.order is Order.SNAKE


def test_parameters_are_named_in_full_keep_their_places_and_show_what_is_missing(open_window):
    names = [f"Problem::BlockGemmShape::k{letter}" for letter in "ABCDEFGHIJ"]
    length = f"(kWide ? kMore : 1) * {' * '.join(names)} * sizeof({LONG_NAME})"
    app = open_window(spell("", f"64, {length}", "1", "0", "1", "1"), size=LAPTOP)
    panel = app.window.docks.parameters
    app.workspace.set_parameter("kWide", "true")
    order = list(panel.fields)
    assert panel.fields[LONG_NAME].label.text().replace("\u200b", "") == LONG_NAME
    for name, value in [("kWide", "false"), ("kWide", "true"), *((name, "1") for name in names)]:
        app.workspace.set_parameter(name, value)
    app.workspace.set_parameter("kMore", "1")
    app.editor.setFocus()
    settle(app)
    assert list(panel.fields) == order
    assert panel.heading.text() == "PARAMETERS · 1 MISSING"
    assert not panel.fields[LONG_NAME].visibleRegion().isEmpty()


def test_rows_that_are_thinner_than_a_pixel_make_no_stripes(app):
    """Four waves take turns row by row, so every band of rows holds the same colours."""
    app.workspace.set_parameter("kK", "512")
    app.workspace.set_parameter("kM", "2048")
    column = [each.getRgb()[:3] for each in app.colours_in(0, 100, (1800, 3))]
    assert len(column) > 500
    assert np.ptp(column, axis=0).max() < 30


def test_a_patterns_names_are_not_shown_as_x_and_y_dims(open_window):
    app = open_window(file="gallery:gemm-kernel")
    app.press("F1")
    text = " ".join(app.dialog().page.toPlainText().split())
    assert "32 = Pattern::X0 4 × Pattern::X1 8" in text
    assert "4 waves = Pattern::Y0 4" in text


def test_a_conflict_in_the_kernel_panel_leads_to_the_lds_view(open_window):
    app = open_window(file="gallery:gemm-kernel")
    settle(app)
    app.click_link(app.window.docks.kernel.text, "B LDS write")
    assert (app.workspace.snapshot.stage.name, app.window.tile.first.view) == (
        "B LDS write",
        View.LDS,
    )


def test_attention_says_that_s_becomes_p_without_lds(open_window):
    app = open_window(file="gallery:attention-kernel")
    app.workspace.show_stage("QK slice")
    settle(app)
    assert "own elements of QK multiply, so no LDS" in app.text(app.window.docks.analysis.text)


def test_a_new_fp4_gemm_gets_a_target_and_a_depth_that_suit_it(app):
    app.press("Ctrl+N")
    dialog = app.dialog()
    app.choose(dialog.kind, dialog.kind.itemText(dialog.kind.count() - 1))
    dialog.dtype.setCurrentText("pk_fp4")
    dialog.dtype.activated.emit(dialog.dtype.currentIndex())
    assert (dialog.target.currentText(), dialog.block.text()) == ("gfx950", "256 x 128 x 128")
    app.press("Return")
    assert app.workspace.snapshot.path.verdict == "same"
