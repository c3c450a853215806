"""Is it coalesced, does it conflict, can it feed that one, what breaks it, and what is better."""

import pkgutil
import threading

import pytest

from cktile_engine import Document, advice
from cktile_engine.analysis.coalescing import coalescing
from cktile_engine.document import Choice
from cktile_engine.findings import InputError
from cktile_viz.gallery import gallery_document
from cktile_viz.picks import ElementPick
from tests.support import needs_compiler, needs_hip_python, spell

pytestmark = pytest.mark.slow


def choose_partner(app, box, title):
    app.click_on(box)
    box.view().setCurrentIndex(box.model().index(box.findText(title), 0))
    app.press_in(box.view(), "Return")


def wait(app, dialog):
    app.qtbot.waitUntil(lambda: not dialog.runner.is_running, timeout=30_000)


def cells(table, column):
    return [table.topLevelItem(row).text(column) for row in range(table.topLevelItemCount())]


def test_the_lines_view_follows_playback(open_window):
    app = open_window(file="gallery:one-row-per-lane")
    assert "64 lines per load, 12% used" in app.text(app.window.docks.summary.text)
    app.press("Ctrl+5", "Ctrl+]")
    assert "wave 0: 64 lines, 64 sectors, 12% used" in app.text(app.window.docks.inspector.text)
    assert app.colour(0, 1) == app.colour(8, 1) != app.colour(1, 1)


def test_a_conflict_shows_on_the_banks_and_its_cure_is_written_into_the_source(open_window):
    def conflicts():
        picture = app.heatmap.figure.picture
        return sum("×" in picture.label(slot, 0) for slot in picture.slots.flat)

    app = open_window(file="gallery:attention-q")
    app.press("Ctrl+6", "Ctrl+I")
    before, cures = conflicts(), app.window.docks.cures
    assert before and "-way" in app.text(app.window.docks.analysis.text)
    assert "meet in banks" in app.ask("3, 1")
    app.press("Ctrl+B")
    app.qtbot.waitUntil(lambda: bool(cures.cards), timeout=30_000)
    app.click_on(cures.cards[0].show_code)
    dialog = app.dialog()
    app.click_on(dialog.copy)
    assert "make_naive_tensor_descriptor" in app.clipboard()
    app.back()
    app.click_on(cures.cards[0].try_it)
    assert "LdsBlockDescriptor" in app.editor.toPlainText()
    assert (conflicts(), app.workspace.snapshot.path) == (0, None)
    app.press("Ctrl+Z")
    assert conflicts() == before


def test_the_analysis_names_the_instruction_and_the_cost_of_a_reduction(open_window):
    app = open_window(file="gallery:mfma-c")
    app.press("Ctrl+I")
    analysis = app.window.docks.analysis
    assert "Reduce X1 across 32 lanes ▸" in app.text(analysis.text)
    assert "shuffles" not in app.text(analysis.text)
    for title in ("Matrix operand", "Reduce X1"):
        analysis.text.link_chosen.emit(title)
    said = app.text(analysis.text)
    assert "v_mfma_f32_32x32x8_f16" in said
    assert "5 shuffles across 32 lanes" in said


def test_compare_follows_the_edits_and_links_the_pictures(app):
    app.window.files.add_blank()
    app.window.files.open("gallery:gemm-a")
    app.press("Ctrl+Shift+D")
    dialog = app.dialog()
    choose_partner(app, dialog.chooser, "tab: GEMM A load")
    verdicts = []
    for name, row in (("K1", "Y"), ("K0", "P1"), ("M0", "X0")):
        app.drop(app.chip(row, name), row, 0 if row != "X0" else 3)
        wait(app, dialog)
        verdicts.append(dialog.comparison.verdict)
    assert verdicts == ["registers", "lanes", "lds"]
    assert "only through LDS" in app.text(dialog.verdict)
    assert len(set(dialog.difference.figure.colours.ravel().tolist())) > 1
    app.workspace.selection.hover(ElementPick((10, 43)))
    assert "B: wave 1, lane 21, register 3" in app.text(dialog.state)


def test_compare_follows_a_renamed_dim(app):
    app.press("Ctrl+Shift+D")
    dialog = app.dialog()
    app.workspace.set_source(app.workspace.snapshot.document.source.replace("K1", "KVector"))
    wait(app, dialog)
    for view in (dialog.a, dialog.b):
        assert "KVector" in view.figure.picture.layout.encoding.names.values()


def test_a_sweep_lists_what_breaks_and_a_click_opens_that_case(app):
    app.press("Ctrl+Shift+W")
    dialog = app.dialog()
    app.type_into(dialog.fields["kM"], "16..64")
    app.type_into(dialog.fields["target"], "gfx942, gfx1201")
    app.press("Return")
    wait(app, dialog)
    assert cells(dialog.table, 0) == [*"✕✕✓✓✓✓"]
    assert cells(dialog.table, 9)[0].startswith("M0 is 0")
    table = dialog.table
    at = table.visualItemRect(table.topLevelItem(3)).center()
    app.workspace.set_source(app.workspace.snapshot.document.source + "// since the sweep")
    app.slide(table.viewport(), at, at)
    assert (app.layout.encoding.x_lengths, app.layout.target.name) == ((32, 64), "gfx1201")
    assert app.editor.toPlainText().endswith("// since the sweep")


def test_a_fault_in_a_search_ends_it_with_a_message(app):
    app.press("Ctrl+Shift+W")
    dialog = app.dialog()
    dialog.runner.start(lambda _: 1 // 0)
    wait(app, dialog)
    assert "ZeroDivisionError" in app.text(dialog.state)


def test_the_reader_takes_the_target_of_the_layout_that_it_reads(app):
    app.workspace.choose_partner_document(gallery_document("gemm-a"))
    app.workspace.set_settings(target="gfx1201")
    assert app.workspace.snapshot.partner.reader().encoding.num_lanes == 32


def test_suggest_repairs_a_slow_layout(open_window):
    app = open_window(file="gallery:one-row-per-lane")
    tile = app.layout.encoding.x_lengths
    app.press("Ctrl+J")
    dialog = app.dialog()
    app.type_into(dialog.threads, "100")
    assert "whole waves" in app.text(dialog.state)
    app.type_into(dialog.threads, "256")
    wait(app, dialog)
    assert "more than number 1" in app.text(dialog.state)
    app.click_on(dialog.apply)
    assert (app.layout.encoding.x_lengths, coalescing(app.layout).used) == (tile, 1)


@needs_compiler
@needs_hip_python
def test_suggest_measures_its_leaders(open_window, monkeypatch, rocm_stand_in):
    monkeypatch.setenv("ROCM_PATH", rocm_stand_in("host"))
    monkeypatch.setattr("cktile_viz.qt.dialogs.suggest._MEASURED", 2)
    app = open_window()
    app.press("Ctrl+J")
    dialog = app.dialog()
    wait(app, dialog)
    app.click_on(dialog.measure)
    app.wait_for_gpu()
    assert [bool(each) for each in cells(dialog.table, 5)[:3]] == [True, True, False]
    assert "HIP stand-in" in app.text(dialog.state)


def test_a_quick_fix_cures_its_finding(open_window):
    app = open_window(file="gallery:mistake-hole")
    findings = app.window.docks.findings.text
    app.qtbot.waitUntil(lambda: "→" in findings.toPlainText())
    app.click_link(findings, "→ ")
    assert not app.layout.distribution.holes.any()


def test_the_summary_makes_room_for_an_lds_buffer(app):
    buffer = advice.find_cures(app.layout).xor.buffer
    app.workspace.edit(advice.with_lds_buffer(app.workspace.snapshot.document, buffer))
    summary = app.window.docks.summary.text
    assert "LDS write" in app.text(summary)
    app.qtbot.waitUntil(lambda: summary.verticalScrollBar().maximum() == 0)


def with_a_blank_tab(app):
    from cktile_viz.qt.state.snapshot import partners_for

    app.window.files.add_blank()
    app.press("Ctrl+Tab")
    offers = partners_for(app.workspace.tabs, app.workspace.tab)
    return next(offer for offer in offers if offer.title == "tab: Untitled")


def test_a_view_that_has_no_picture_is_not_exported(app):
    app.workspace.choose_lds(Choice("Missing"))
    app.press("Ctrl+6")
    for name in ("copy_png", "copy_svg", "png", "svg"):
        app.window.statusBar().clearMessage()
        app.window.commands[name].trigger()
        assert "no picture" in app.window.statusBar().currentMessage()


def test_a_late_answer_does_not_replace_a_refusal(app, monkeypatch):
    name, may_end, answers = "cktile_viz.qt.dialogs.compare.compare", threading.Event(), []
    real = pkgutil.resolve_name(name)
    monkeypatch.setattr(name, lambda *layouts: may_end.wait(20) and real(*layouts))
    blank = with_a_blank_tab(app)
    app.press("Ctrl+Shift+D")
    dialog = app.dialog()
    dialog.runner.finished.connect(answers.append)
    app.workspace.choose_partner(blank)
    may_end.set()
    dialog.runner.start(lambda _: InputError("a later job"))
    wait(app, dialog)
    assert list(map(str, answers)) == ["a later job"]


def test_the_plain_tile_is_offered_as_the_cure_of_a_bad_buffer(app):
    app.workspace.edit(Document(spell("", "64 | 8", "1", "0", "2", "0")))
    app.workspace.set_settings(lds_strides=(64, 1))
    app.press("Ctrl+B")
    cures = app.window.docks.cures
    app.qtbot.waitUntil(lambda: bool(cures.cards), timeout=30_000)
    app.click_on(next(c for c in cures.cards if c.title == "Use the plain packed tile").try_it)
    assert app.layout.lds.element_space_size == 64 * 8


def test_one_line_is_singular(open_window):
    app = open_window(spell("", "64, 1", "1", "0", "1", "1"))
    assert "1 line per load" in app.text(app.window.docks.summary.text)
