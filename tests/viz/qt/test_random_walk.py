"""Whatever a user does, nothing raises, and the window shows what a fresh one would.

For a longer search: `CKTILE_WALK=100:140x500` takes 500 steps from each of the seeds 100 to 139.
"""

import os
import re
import traceback

import numpy as np
import pytest

from cktile_engine import InputError, resolve, resolve_path
from cktile_viz.pictures.lds_view import LdsPicture
from cktile_viz.pictures.path_view import PathPicture
from cktile_viz.pictures.stage_views import layout_on_show, misread_write
from cktile_viz.pictures.views import PICTURES, View

FIRST, END, STEPS = map(int, re.split("[:x]", os.environ.get("CKTILE_WALK", "0:2x220")))
STARTS = "gemm-a", "batched-fp8", "gemm-path", "attention-path", "replicated", "mfma-c"
STEPS_PER_FRESH_WINDOW = 60


def fresh_picture(app, view):
    snapshot, selection = app.workspace.snapshot, app.workspace.selection
    layout = snapshot.layout if snapshot.is_stale else resolve(snapshot.document).layout
    if snapshot.path and not snapshot.is_stale:
        stage = resolve_path(snapshot.whole_document).path[snapshot.stage.name]
        layout = layout and layout_on_show(layout, stage)
    try:
        lds = snapshot.lds_accesses if view is View.BANKS else None
        picture = layout and PICTURES[view](layout, selection.plane, selection.replica, lds)
        return picture and (picture.colours, picture.legend) and picture
    except InputError:
        return None


def check_lds(app, canvas):
    try:
        snapshot = app.workspace.snapshot
        accesses = snapshot.lds_accesses
        due = accesses and LdsPicture(accesses, misread_write(snapshot.path, snapshot.stage))
    except InputError:
        due = None
    assert (canvas.figure is None) == (due is None), "lds has or lacks a picture wrongly"
    if due:
        step, total = canvas.position()
        assert (total, canvas.figure.picture.legend[1]) == (due.num_steps, due.legend[1])
        assert np.array_equal(canvas.figure.picture.held, due.held)
        assert canvas.figure.phase.addresses == due.phase(step).addresses


def check_pictures(app):
    for pane in app.window.tile.panes:
        if pane.view is View.LDS and not pane.isHidden():
            check_lds(app, pane.lds)
        if pane.view in PICTURES and not pane.isHidden():
            figure, due = pane.heatmap.figure, fresh_picture(app, pane.view)
            assert (figure is None) == (due is None), f"{pane.view} has or lacks a picture wrongly"
            if due:
                assert type(figure.picture) is type(due)
                assert figure.picture.grid == due.grid
                assert np.array_equal(figure.picture.colours, due.colours)
                if not app.workspace.selection.marks:
                    assert np.array_equal(figure.colours, due.colours)
                assert figure.picture.legend[1] == due.legend[1]


def check_state(app):
    snapshot, selection = app.workspace.snapshot, app.workspace.selection
    assert app.editor.toPlainText().split() == snapshot.edited_text.split()
    assert app.window.tab_bar.bar.currentIndex() == snapshot.tab_index
    for pick in filter(None, (selection.pinned, selection.hovered)):
        assert pick.problem(snapshot.layout) is None
    if selection.marks:
        assert selection.marks.elements.shape == snapshot.layout.encoding.x_lengths
    if snapshot.path:
        fresh = PathPicture.of(resolve_path(snapshot.whole_document))
        assert app.window.strip.cards.figure.picture == fresh


def check_that_no_panel_is_behind(app):
    docks = app.window.docks
    for panel in (docks.summary, docks.inspector, docks.analysis):
        shown, shown_markup = app.text(panel.text), panel.text.text()
        panel.redraw()
        # A question that cannot be answered leaves its complaint until the next change.
        is_complaint = panel is docks.inspector and "<table" not in shown_markup
        assert is_complaint or app.text(panel.text) == shown, panel.objectName()


def readings(app):
    docks = app.window.docks
    return {
        "summary": app.text(docks.summary.text),
        "findings": docks.findings.windowTitle(),
        "chips": app.chips(),
        "memory": [field.placeholderText() for field in docks.memory.fields.values()],
        "parameters": sorted(docks.parameters.fields),
    }


def check_against_a_fresh_window(app, open_window):
    from cktile_viz.qt.state.tab import Tab

    if app.workspace.has_layout():
        fresh = open_window(size=(900, 600))
        fresh.workspace.show(Tab.of(app.workspace.snapshot.whole_document))
        fresh.workspace.settle()
        assert readings(app) == readings(fresh)
        fresh.window.close()


@pytest.fixture
def faults(monkeypatch, open_window):
    """Of slots and paints, and of jobs on other threads, which the window only puts into words."""
    from cktile_viz.qt.state.gpu_jobs import GpuJobs
    from cktile_viz.qt.state.runner import Runner

    found, post = [], Runner._post

    def watch(runner, number, item, *, is_last):
        if isinstance(item, RuntimeError) and item.__cause__:
            found.append(item.__cause__)
        post(runner, number, item, is_last=is_last)

    monkeypatch.setattr(Runner, "_post", watch)
    monkeypatch.setattr(GpuJobs, "submit_reporting", lambda *_: None)  # each would take seconds
    monkeypatch.setattr("sys.excepthook", lambda kind, fault, trace: found.append(fault))
    # Each edit is an undo step of its own, however fast the machine is.
    monkeypatch.setattr("cktile_viz.qt.state.tab._TYPING_PAUSE_SECONDS", -1)
    return found


@pytest.mark.slow
@pytest.mark.qt_no_exception_capture
@pytest.mark.timeout(120 + STEPS)
@pytest.mark.parametrize("seed", range(FIRST, END))
def test_a_random_walk(open_window, faults, seed):
    from tests.viz.qt.walk import Walker

    app = open_window(file=f"gallery:{STARTS[seed % len(STARTS)]}", size=(1300, 900))
    walker = Walker(app, seed)
    for step in range(1, STEPS + 1):
        try:
            walker.step()
            check_pictures(app)
            check_state(app)
            check_that_no_panel_is_behind(app)
            if step % STEPS_PER_FRESH_WINDOW == 0:
                check_against_a_fresh_window(app, open_window)
        except Exception as fault:
            faults.append(fault)
        if faults:
            report = [*walker.steps, "", *traceback.format_exception(faults[0])]
            pytest.fail("\n".join(line.rstrip() for line in report), pytrace=False)
    assert walker.own_commands == [], "the walk is too short to reach its share of the commands"
