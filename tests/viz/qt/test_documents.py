"""Tabs, files on disk, and what is remembered."""

import threading

import pytest
from msgspec.structs import replace

from cktile_engine import Document
from cktile_viz.colours import THEMES
from cktile_viz.sources import open_document
from tests.support import SAMPLES

HEADER = """// one
template <typename Problem>
constexpr auto MakeTile()
{
    constexpr index_t K1 = 16 / sizeof(half_t);
    if constexpr(Problem::kRows > 8)
        return tile_distribution_encoding<sequence<>, tuple<sequence<Problem::kRows / 8, 8>,
            sequence<8, K1>>, tuple<sequence<1, 2>>, tuple<sequence<1, 0>>, sequence<1, 2>,
            sequence<0, 1>>{};
    else
        return "dead";
}
constexpr auto MakeLds()
{
    return make_naive_tensor_descriptor(make_tuple(64, 64), make_tuple(64 + kPad, 1), 8, 1);
}
"""


@pytest.fixture
def header(tmp_path):
    (tmp_path / "policy.hpp").write_text(HEADER)
    return tmp_path / "policy.hpp"


def tabs(app):
    bar = app.window.tab_bar.bar
    return [bar.tabText(index) for index in range(bar.count())]


def test_each_tab_has_its_own_text_picture_and_undo(app, header):
    app.retype("16 /", "8 /")
    app.window.files.open("gallery:wmma-a")
    app.window.files.open("gallery:mfma-a")
    assert tabs(app) == ["GEMM A load •", "MFMA 32x32x8, operand A"]
    assert not app.window.commands["undo"].isEnabled()
    app.press("Ctrl+Tab")
    assert app.layout.vector_bytes == 8
    app.press("Ctrl+Z")
    assert (app.layout.vector_bytes, tabs(app)[0]) == (16, "GEMM A load")
    app.press("Ctrl+W", "Ctrl+W")
    assert (app.editor.toPlainText(), app.heatmap.figure) == ("", None)


def test_a_saved_document_opens_as_it_was_and_is_in_the_recent_files(app, tmp_path):
    app.retype("// 16 bytes", "// \\ ''' \"\"\" 16 bytes")
    app.choose(app.window.toolbar.contiguous, "column-major")
    app.answer("Save", text=str(tmp_path / "a"), after="Ctrl+S")
    assert app.window.windowTitle() == "a.cktile – cktile-viz"
    app.fill("kM", "32")
    typed = app.workspace.snapshot.document
    edited = replace(typed, parameters=typed.parameters | {"kM": 32})
    app.press("Ctrl+S", "Ctrl+W")
    recent = app.window.files.recent
    recent.aboutToShow.emit()
    recent.actions()[0].trigger()
    assert app.workspace.snapshot.document == edited
    assert not app.window.files.save_to(tmp_path / "missing" / "a.cktile")
    assert app.workspace.tab.path == tmp_path / "a.cktile"


def test_closing_unsaved_edits_asks_and_never_writes_the_header(open_window, header):
    app = open_window(file=header)
    app.retype("one", "two")
    app.answer("Cancel", after="Ctrl+W")
    assert (app.question, tabs(app)) == ("Unsaved edits", ["policy.hpp •"])
    app.answer("Save", text=str(header.with_name("other.hpp")), after="Ctrl+S")
    assert "// two" in open_document(f"{header.with_name('other.hpp')}.cktile").source
    app.retype("two", "three")
    app.answer("Discard", after="Ctrl+W")
    assert (tabs(app), header.read_text()) == (["Untitled"], HEADER)


def test_a_header_shows_values_branches_and_descriptors_and_remembers_them(open_window, header):
    app = open_window(file=header)
    app.fill("Problem::kRows", "64")
    assert app.highlighted() == ['return "dead";']
    assert app.editor.colour_beside(7) == THEMES["dark"].good
    app.choose(app.window.docks.source.lds, "LDS: MakeLds  (line 15)")
    app.fill("kPad", "8")
    assert app.layout.lds_descriptor.calculate_offset([1, 0]) == 72
    assert "LDS write" in app.text(app.window.docks.summary.text)
    before = app.workspace.snapshot.document
    assert app.window.close()
    assert open_window(file=header).workspace.snapshot.document == before


def test_a_changed_file_reloads_and_asks_first_if_there_are_edits(open_window, header):
    def replace_file(word):
        header.with_suffix(".new").write_text(HEADER.replace("one", word))
        header.with_suffix(".new").replace(header)

    app = open_window(file=header)
    source = app.window.docks.source
    app.fill("Problem::kRows", "64")
    replace_file("two")
    app.qtbot.waitUntil(lambda: "two" in app.editor.toPlainText())
    assert app.layout.encoding.x_lengths == (64, 64)
    app.retype("two", "mine")
    header.write_text(HEADER.replace("one", "three"))
    app.qtbot.waitUntil(source.notice.isVisible)
    app.click_on(source.keep)
    assert "mine" in app.editor.toPlainText()
    replace_file("four")
    app.qtbot.waitUntil(source.notice.isVisible)
    app.click_on(source.reload)
    assert ("four" in app.editor.toPlainText(), tabs(app)) == (True, ["policy.hpp"])
    app.press("Ctrl+Z")
    assert "mine" in app.editor.toPlainText()


def test_a_large_header_is_read_while_the_window_goes_on(app, header, monkeypatch):
    read, may_read = Document.read, threading.Event()
    monkeypatch.setattr(Document, "read", lambda self: may_read.wait(20) and read(self))
    header.write_text(HEADER + "// more\n" * 5000)
    app.window.files.open(str(header))
    assert app.window.tile.status.text() == "Reading…"
    app.retype("Problem::kRows > 8", "true")
    app.retype("Problem::kRows / 8", "4")
    may_read.set()
    app.qtbot.waitUntil(lambda: app.layout is not None)
    assert app.layout.encoding.x_lengths == (32, 64)


@pytest.mark.filterwarnings("ignore:.*QDragEnterEvent:DeprecationWarning")
def test_dropped_files_and_text_open_in_tabs(app, header):
    from PySide6.QtCore import QMimeData, QUrl
    from PySide6.QtGui import QDragEnterEvent, QDropEvent

    from tests.viz.qt.driver import LEFT, NO_KEYS, QApplication, QPoint, Qt

    files, text = QMimeData(), QMimeData()
    files.setUrls([QUrl.fromLocalFile(header)])
    text.setText((SAMPLES / "literal_alias.hpp").read_text())
    for data, at in ((files, QPoint(200, 200)), (text, QPoint(800, 300))):
        for kind in (QDragEnterEvent, QDropEvent):
            event = kind(at, Qt.DropAction.CopyAction, data, LEFT, NO_KEYS)
            QApplication.sendEvent(app.window.windowHandle(), event)
    assert tabs(app) == ["policy.hpp", "Untitled •"]


def test_the_docks_and_the_theme_are_remembered(open_window):
    from tests.viz.qt.driver import Qt

    app = open_window()
    assert app.picture().pixelColor(1, 1).name() == THEMES["dark"].panel
    app.window.commands["theme_light"].trigger()
    assert app.picture().pixelColor(1, 1).name() == THEMES["light"].panel
    app.window.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, app.window.docks.gpu)
    app.window.docks.summary.toggleViewAction().trigger()
    app.window.close()
    again = open_window()
    window = again.window
    assert again.picture().pixelColor(1, 1).name() == THEMES["light"].panel
    assert window.dockWidgetArea(window.docks.gpu) is Qt.DockWidgetArea.BottomDockWidgetArea
    assert not window.docks.summary.isVisible()
    window.commands["reset"].trigger()
    assert window.docks.summary.isVisible()


def test_the_theme_follows_the_system(app, monkeypatch):
    from tests.viz.qt.driver import QApplication, Qt

    hints = QApplication.styleHints()
    monkeypatch.setattr(type(hints), "colorScheme", lambda _: Qt.ColorScheme.Light)
    hints.colorSchemeChanged.emit(Qt.ColorScheme.Light)
    assert app.picture().pixelColor(1, 1).name() == THEMES["light"].panel


def test_all_fits_a_small_screen(open_window):
    app = open_window(file="gallery:batched-fp8", size=(1358, 700))
    app.press("Ctrl+\\")
    assert app.window.size().toTuple() == (1358, 700)
    toolbar = app.window.toolbar
    assert toolbar.widgetForAction(app.window.commands["measure"]).isVisible()
    assert app.editor.height() > 200


def test_tab_goes_from_field_to_field_as_a_header_asks_for_more(open_window, header):
    from tests.viz.qt.driver import QApplication, QTest

    header.write_text(HEADER.replace("16 /", "kBytes /").replace("Problem::kRows > 8", "kWide"))
    app = open_window(file=header)
    app.press("Alt+4")
    for value in ("true", "16", "32"):
        QTest.keyClicks(QApplication.focusWidget(), value)
        app.press("Tab")
    assert list(app.window.docks.parameters.fields) == ["kWide", "kBytes", "Problem::kRows"]
    assert app.layout.encoding.x_lengths == (32, 64)
    assert app.heatmap.hasFocus()


def test_a_question_and_a_playback_end_with_their_tab(app):
    app.fill("kM", "128")
    app.ask("access 1")
    app.window.files.add_blank()
    assert app.window.docks.inspector.question.text() == ""
    app.window.files.open("gallery:gemm-a")
    app.press("Ctrl+Space")
    assert app.window.tile.playback.is_playing
    app.press("Ctrl+Tab")
    assert app.workspace.selection.pinned.access == 1
    assert not app.window.tile.playback.is_playing


def test_a_file_that_the_added_suffix_names_is_replaced_only_after_a_question(app, tmp_path):
    from tests.viz.qt.driver import QApplication, QTimer

    def answer(title):
        box = QApplication.activeModalWidget()
        if box and box.windowTitle() == "Replace the file?":
            next(each for each in box.buttons() if title in each.text()).click()

    (older := tmp_path / "tile.v2.cktile").write_text("older")
    for title, is_kept in (("Cancel", True), ("Replace", False)):
        timer = QTimer(interval=20)
        timer.timeout.connect(lambda title=title: answer(title))
        timer.start()
        app.answer("Save", text=str(tmp_path / "tile.v2"), after="Ctrl+Shift+S")
        timer.stop()
        assert (older.read_text() == "older") == is_kept


def test_the_theme_reaches_the_pictures_of_an_open_dialog(app):
    app.press("Ctrl+Shift+D")
    dialog = app.dialog()
    app.window.commands["theme_light"].trigger()
    app.heatmap = dialog.a
    assert app.picture().pixelColor(1, 1).name() == THEMES["light"].panel
