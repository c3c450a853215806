"""One snapshot after each change, which the views may be handed in any order."""

import dataclasses
import random
import threading

import pytest

from cktile_engine import Document
from cktile_viz.gallery import gallery_document
from cktile_viz.picks import ElementPick
from tests.support import SAMPLES, needs_qt

pytestmark = needs_qt


@pytest.fixture
def bench(qapp):
    """A workspace without a window, and the snapshots that it has published."""
    from cktile_viz.qt.state.tab import Tab
    from cktile_viz.qt.state.workspace import Workspace

    drawn = []
    workspace = Workspace(drawn.append)
    workspace.show(Tab.of(gallery_document("gemm-a")))
    yield workspace, drawn
    workspace.shut_down()


def test_each_change_gives_one_snapshot_which_later_changes_leave_alone(bench):
    from cktile_viz.qt.state.snapshot import News

    workspace, drawn = bench
    workspace.edit(Document("using Broken = tile_distribution_encoding<"))
    workspace.choose_partner_document(gallery_document("mfma-a"))
    first, broken, partnered = drawn
    assert [each.news for each in drawn] == [News.TAB | News.FIRST_READ, News.NONE, News.PARTNER]
    assert workspace.snapshot.news == News.NONE
    assert (first.is_stale, first.can_undo, first.tab.title) == (False, False, "GEMM A load")
    assert (broken.is_stale, broken.can_undo, broken.tab.title) == (True, True, "Untitled •")
    assert broken.layout is first.layout
    assert broken.partner.reader() is None
    assert partnered.partner.reader().encoding.x_lengths == (32, 8)
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.layout = None


def test_the_selection_fits_before_anyone_is_told(bench, monkeypatch):
    workspace, _ = bench
    pins = []
    workspace.selection.pin(ElementPick((60, 3)))
    monkeypatch.setattr(workspace, "_draw", lambda _: pins.append(workspace.selection.pinned))
    workspace.set_settings(dtype="fp32")
    workspace.edit(gallery_document("mfma-a"))
    assert pins == [ElementPick((60, 3)), None]


def test_an_edit_made_while_drawing_is_drawn_afterwards(bench, monkeypatch):
    workspace, _ = bench
    finished = []

    def draw(snapshot):
        workspace.set_settings(dtype="fp8")
        finished.append(snapshot.layout.dtype.name)

    monkeypatch.setattr(workspace, "_draw", draw)
    workspace.set_settings(dtype="fp32")
    assert finished == ["fp32", "fp8"]


def test_a_reading_is_dropped_with_its_tab_and_keeps_a_run_that_came_meanwhile(bench, monkeypatch):
    from cktile_engine.document import Run
    from cktile_viz.qt.state.tab import Tab

    workspace, drawn = bench
    small, may_read, read = workspace.tab, threading.Event(), Document.read
    monkeypatch.setattr(Document, "read", lambda *given: may_read.wait(20) and read(*given))
    large = Tab.of(Document((SAMPLES / "literal_alias.hpp").read_text() + "// more\n" * 5000))
    workspace.show(large)
    workspace.show(small)
    workspace.show(large)
    workspace.keep_runs(large, (Run("{}"),))
    assert [each.is_reading for each in drawn[1:]] == [True, False, True, True]
    may_read.set()
    workspace.settle()
    assert [each.is_reading for each in drawn[5:]] == [False]
    assert drawn[-1].layout != drawn[0].layout == small.layout
    assert drawn[-1].document.runs == (Run("{}"),)


def tour(app):
    """Pauses after each change, with two panes, the analysis and three dialogs on show."""
    workspace, files = app.workspace, app.window.files
    for name in ("banks", "split", "analysis", "compare", "help", "lab"):
        app.window.commands[name].trigger()
    app.back()
    workspace.selection.pin(ElementPick((3, 1)))
    yield workspace.choose_partner_document(gallery_document("mfma-a"))
    yield workspace.set_settings(dtype="fp32")
    yield workspace.set_source(workspace.snapshot.document.source.replace("kK / K1", "kK / "))
    yield files.open("gallery:batched-fp8")
    workspace.selection.pin(ElementPick((3, 1, 70)))
    yield files.add_unsaved(Document((SAMPLES / "embed_warp_gemm.hpp").read_text()))
    yield workspace.step_tab(1)
    yield workspace.undo()
    yield workspace.set_settings(lengths=(5,))


def test_the_window_is_the_same_in_whatever_order_the_views_are_drawn(open_window, monkeypatch):
    from tests.viz.qt.driver import QApplication, QDialog

    def pictures(reorder):
        app = open_window()
        window, views = app.window, app.window.views
        window.views = lambda: reorder(views())
        app.editor.setCursorWidth(0)  # it blinks
        for _ in tour(app):
            dialogs = window.findChildren(QDialog)
            dialogs[0].runner.wait()
            window.statusBar().clearMessage()
            for _ in range(3):  # the docks settle in several rounds
                QApplication.processEvents()
            yield [each.grab().toImage() for each in (window, *dialogs)]
        assert len(dialogs) == 3
        window.dialogs.close_all()

    monkeypatch.setattr("cktile_viz.qt.panels.findings._PAUSE_MILLISECONDS", 10**6)
    open_window()  # the first is built before the style sheet, so it differs from later ones
    expected, rng = list(pictures(list)), random.Random(1)
    for reorder in (reversed, lambda views: rng.sample(views, len(views))):
        steps = enumerate(zip(pictures(reorder), expected, strict=True))
        assert [step for step, (seen, wanted) in steps if seen != wanted] == []


def test_a_fault_in_one_view_does_not_stop_the_others(app, qtbot, monkeypatch):
    monkeypatch.setattr(app.window.toolbar, "draw", lambda _: 1 // 0)
    with qtbot.captureExceptions() as faults:
        app.workspace.set_source("// other")
    assert [kind for kind, *_ in faults] == [ZeroDivisionError]
    assert app.editor.toPlainText() == "// other"
