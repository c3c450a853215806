"""Data paths in the window: building one, moving along it, curing it, and keeping it."""

import pytest
from PySide6.QtTest import QTest

from cktile_engine.document.storage import write_document
from cktile_engine.editing.gemm_path import gemm_path
from cktile_engine.editing.path_steps import set_inputs
from cktile_viz.picks import ElementPick, SlotPick
from cktile_viz.pictures.views import View
from cktile_viz.qt.exchange.view import ExchangeCanvas
from cktile_viz.qt.heatmap.cells import cell_rect
from tests.support import needs_compiler
from tests.viz.qt.driver import LEFT, NO_KEYS

pytestmark = pytest.mark.slow


@pytest.fixture
def gemm(open_window):
    return open_window(file="gallery:gemm-path")


def click_card(app, name):
    cards = app.window.strip.cards
    QTest.mouseClick(cards, LEFT, NO_KEYS, cards.figure.rect_of(name).center().toPoint())


def verdicts(app):
    return {name: card.answer.verdict for name, card in app.window.strip.cards.figure.cards.items()}


def add(app, keys, **choices):
    app.press(keys)
    dialog = app.dialog()
    for field, text in choices.items():
        box = getattr(dialog, field)
        app.choose(box, next(t for t in map(box.itemText, range(box.count())) if text in t))
    app.click_on(dialog.ok)
    app.back()


def tabs_of(app):
    tabs = app.window.tile.first.tabs
    return " ".join(map(tabs.tabText, range(tabs.count())))


def test_a_layout_grows_into_a_gemm_and_undo_takes_it_back(app):
    assert not app.window.strip.isVisible()
    add(app, "Ctrl+Alt+W", buffer="XOR")
    cards = app.window.strip.cards
    app.qtbot.waitUntil(lambda: cards.visibleRegion().boundingRect() == cards.rect())
    add(app, "Ctrl+Alt+R")
    add(app, "Ctrl+Alt+M")
    add(app, "Ctrl+Alt+S", way="through LDS")
    path = app.workspace.snapshot.path
    assert (len(path), path.verdict, verdicts(app)["multiply"]) == (11, "same", "A and B pair up")
    app.press(*["Ctrl+Z"] * 4)
    assert not (app.window.strip.isVisible() or app.workspace.tab.has_edits)


def test_a_reader_from_another_tab_is_saved_with_its_conflict(open_window, tmp_path):
    app = open_window(file="gallery:mfma-a")
    app.workspace.set_source(app.workspace.snapshot.document.source + "// mine")
    app.window.files.open("gallery:gemm-a")
    add(app, "Ctrl+Alt+R", reader="(MFMA")
    assert verdicts(app) == {"load": "whole lines", "write": "no conflict", "read": "16-way"}
    app.answer("Save", text=str(tmp_path / "trip.cktile"), after="Ctrl+S")
    again = open_window(file=tmp_path / "trip.cktile")
    assert (verdicts(again), again.workspace.snapshot.stage.name) == (verdicts(app), "read")


def test_new_makes_a_whole_gemm_and_says_why_a_shape_does_not_work(app):
    app.press("Ctrl+N")
    dialog = app.dialog()
    app.choose(dialog.kind, "a whole GEMM, from the loads to the store")
    app.choose(dialog.dtype, "bf16")
    app.type_into(dialog.block, "96 x 128 x 32")
    assert "M = 96 is not a multiple of 64" in app.text(dialog.path.verdict)
    app.type_into(dialog.block, "128 x 128 x 32")
    app.press("Return")
    path = app.workspace.snapshot.path
    assert (path.verdict, path["multiply"].warp_gemm.types[0]) == ("same", "bf16")


def test_a_stage_is_renamed_moved_into_its_neighbour_s_buffer_and_removed(gemm):
    click_card(gemm, "B write")
    gemm.press("Ctrl+Alt+E")
    dialog = gemm.dialog()
    gemm.type_into(dialog.name, "<b>weights")
    gemm.type_into(dialog.base, "8192")
    assert "wrong at A read and <b>weights" in gemm.text(dialog.preview.verdict)
    gemm.click_on(dialog.ok)
    assert verdicts(gemm)["<b>weights"] == "buffers overlap"
    gemm.window.commands["path_remove"].trigger()
    assert "<b>weights" not in verdicts(gemm)
    assert verdicts(gemm)["A read"] == "no conflict"


def test_each_stage_has_the_views_and_the_answers_of_its_role(gemm):
    analysis = gemm.window.docks.analysis.text
    assert tabs_of(gemm) == "Owner Order Vectors Registers Lines Banks LDS Tensor"
    assert "Coalescing" in gemm.text(analysis)
    assert not any(word in gemm.text(analysis) for word in ("Reduce", "operand", "LDS"))
    click_card(gemm, "A read")
    assert tabs_of(gemm) == "Owner Order Vectors Registers Banks LDS Multiply"
    assert "Coalescing" not in gemm.text(analysis)
    assert not gemm.window.docks.memory.pad.isEnabled()
    gemm.press("Ctrl+7")
    click_card(gemm, "C slice")
    gemm.press("Ctrl+5")
    assert "does not touch global memory" in gemm.window.statusBar().currentMessage()
    click_card(gemm, "multiply")
    assert (tabs_of(gemm), gemm.window.tile.first.view) == ("Owner Registers Multiply", "multiply")
    click_card(gemm, "B write")
    assert gemm.window.tile.first.view is View.LDS


def test_the_vectors_of_an_lds_stage_are_those_in_lds(open_window):
    app = open_window(file="gallery:transpose-path")
    app.press("Ctrl+3")
    widths = []
    for name in ("read", "store"):
        click_card(app, name)
        widths.append(app.heatmap.figure.picture.legend[1][0])
    assert widths == ["1 × fp32 = 4 B", "4 × fp32 = 16 B"]


def test_a_pinned_element_shows_at_every_step(gemm):
    said = gemm.ask("4, 8")
    for words in ("byte 304, bank 12", "waves 0–1, lane 36, register 0", "goes into row 4"):
        assert words in said
    assert "B load" not in gemm.window.strip.cards.marked
    assert len(gemm.window.strip.cards.marked["A read"]) == 1
    selection = gemm.workspace.selection
    gemm.click_link(gemm.window.docks.inspector.text, "goes into")
    assert (gemm.workspace.snapshot.stage.name, selection.pinned) == ("multiply", None)
    assert selection.marks.elements.sum(axis=1).nonzero()[0].tolist() == [4]
    click_card(gemm, "A read")
    assert (selection.pinned, selection.marks) == (ElementPick((4, 8)), None)
    gemm.press("Esc")
    assert not (selection.journey or gemm.window.strip.cards.marked)


def test_a_pinned_lane_stays_from_stage_to_stage(gemm):
    gemm.ask("wave 1 lane 5 register 3")
    gemm.press("Alt+Right")
    assert gemm.workspace.selection.pinned == SlotPick(1, 5)


def test_the_multiply_shows_the_instruction_s_lanes_and_a_click_pins(gemm):
    click_card(gemm, "multiply")
    gemm.press("Ctrl+8")
    canvas = gemm.window.tile.first.multiply
    a, b, c = canvas.figure.picture.matrices
    # AMD's ISA: lane 32 * (k // 8) + m has A, and lane 32 * (m // 4 % 2) + n has C.
    assert "lane 36, register 0" in a.describe(4, 8)
    assert b.describe(8, 7).startswith("B (7, 8): wave 0, lane 39")
    assert "lane 39, register 0" in c.describe(4, 7)
    at = cell_rect(canvas.figure.viewports[b], 8, 7).center().toPoint()
    QTest.mouseClick(canvas, LEFT, NO_KEYS, at)
    assert (gemm.workspace.snapshot.stage.name, gemm.window.tile.first.view) == (
        "B read",
        "multiply",
    )
    assert "goes into column 7" in gemm.text(gemm.window.docks.inspector.text)
    assert b"<svg" in canvas.export(as_svg=True)
    gemm.click_on(canvas.scope)
    assert canvas.figure.span == (256, 128, 32)


def test_try_cures_the_write_and_undo_brings_the_conflict_back(gemm):
    click_card(gemm, "A write")
    cures = gemm.window.docks.cures
    gemm.qtbot.waitUntil(lambda: bool(cures.cards), timeout=30_000)
    assert [card.title for card in cures.cards] == ["Load A warp-raked", "Pad the rows"]
    gemm.click_on(cures.cards[0].try_it)
    assert (verdicts(gemm)["A write"], verdicts(gemm)["B write"]) == ("no conflict", "2-way")
    assert not cures.cards[0].isEnabled()
    gemm.press("Ctrl+Z")
    assert verdicts(gemm)["A write"] == "2-way"


def test_the_buffer_s_own_text_is_edited_in_the_source_panel(gemm):
    click_card(gemm, "A write")
    assert "MakeALds" in gemm.editor.toPlainText()
    gemm.retype("gcd(16 / kSize", "gcd(8 / kSize")
    assert gemm.workspace.snapshot.path.instructions("A write").mnemonic == "ds_write_b64"
    gemm.retype("kFit);", "kFat);")
    assert verdicts(gemm)["B read"] == "no conflict"
    assert gemm.window.docks.parameters.fields["kFat"].property("missing")
    gemm.window.docks.source.texts.setCurrentIndex(0)
    assert "using ALoad" in gemm.editor.toPlainText()


def test_a_wrong_read_is_drawn_on_what_was_really_written(open_window):
    app = open_window(file="gallery:mistake-path")
    app.press("Ctrl+7")
    picture = app.window.tile.first.lds.figure.picture
    # In line 1 the XOR exchanges the first two packs, so byte 144 holds (2, 0) and not (2, 8).
    assert (picture.element_at(144), divmod(picture.drawn.flat[144], 32)) == ((2, 8), (2, 0))
    assert app.text(app.window.docks.analysis.text).startswith("Arrival ✕ wrong")


@needs_compiler
def test_verify_runs_the_whole_path_and_shows_the_stage_that_fails(open_window):
    app = open_window(file="gallery:mistake-path")
    app.window.jobs.use("host")
    click_card(app, "A load")
    app.press("F5")
    app.wait_for_gpu()
    results = app.window.docks.gpu.results
    assert "Path differs: something is wrong at A read" in app.text(results)
    assert app.workspace.snapshot.stage.name == "A read"
    assert app.workspace.selection.marks.are_mismatches
    click_card(app, "A load")
    assert "Stale" not in app.text(results)
    app.fill("kM", "256")
    assert "Stale" in app.text(results)


@needs_compiler
def test_a_link_that_is_made_after_a_verify_makes_it_stale(gemm):
    click_card(gemm, "A write")
    gemm.workspace.edit_whole(set_inputs(gemm.workspace.tab.document, []))
    gemm.window.jobs.use("host")
    gemm.press("F5")
    gemm.wait_for_gpu()
    results = gemm.window.docks.gpu.results
    assert "only in part" in gemm.text(results) and "Stale" not in gemm.text(results)
    gemm.workspace.edit_whole(gemm.workspace.tab.document.with_stage("A write", inputs=("A load",)))
    assert "Stale" in gemm.text(results)


def test_the_exchange_follows_an_element_from_the_lane_that_fetches_it(open_window):
    app = open_window(file="gallery:transposing-path")
    click_card(app, "B read")
    app.window.tile.show_view(View.EXCHANGE)
    canvas = app.window.findChild(ExchangeCanvas)
    app.workspace.selection.pin(ElementPick((1, 5)))
    assert canvas.explain(ElementPick((1, 5))) == [("Goes to", "lane 5, register 1")]
    assert "element 1 of the runs of lanes 1, 5, 9 and 13" in canvas.picture.verdict(0, 5)
    app.workspace.selection.pin(ElementPick((1, 21)))
    assert canvas.picture.group(canvas.slider.value()).first_lane == 16


def test_a_multiply_is_given_scales(open_window, tmp_path):
    document = gemm_path((64, 64, 128), (2, 2), "WarpGemmMfma_f32_16x16x128_fp8_fp8", "gfx950")
    (file := tmp_path / "fp8.cktile").write_bytes(write_document(document))
    app = open_window(file=str(file))
    click_card(app, "multiply")
    app.window.commands["path_scales"].trigger()
    app.click_on(app.dialog().ok)
    app.back()
    assert verdicts(app)["multiply"] == "A and B pair up, with their scales"
