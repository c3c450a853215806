import random

import numpy as np
import pytest

from cktile_engine import Layout, resolve
from cktile_engine.editing.edits import Split
from cktile_viz.pictures.views import OwnerPicture


def dense(text):
    return "".join(text.split())


def test_dragging_a_chip_to_another_owner_rewrites_only_the_majors_and_minors(app):
    before = app.editor.toPlainText()
    app.drop(app.chip("X0", "M0"), "P0", 0)
    assert (app.chips()["P0"], app.chips()["Y"]) == ("M0 M1", "K1")
    text = app.editor.toPlainText()
    assert text.splitlines()[:10] == before.splitlines()[:10]
    assert dense(text).endswith("sequence<0,1>,sequence<2,0>>,sequence<2>,sequence<1>>;")
    assert app.colour(32, 1) != app.colour(0, 1)
    app.press("Ctrl+Z")
    assert app.editor.toPlainText() == before
    assert app.colour(32, 1) == app.colour(0, 1)


def test_dragging_reorders_within_an_x_and_within_an_owner(app):
    app.drop(app.chip("X0", "M0"), "X0", 3)
    assert "sequence<M1, M2, M0>" in app.editor.toPlainText()
    assert app.layout.distribution.owners((1, 0)) == [(0, 8)]
    app.drop(app.chip("P1", "K0"), "P1", 0)
    assert app.layout.distribution.owners((0, 8)) == [(8, 0)]


def test_a_drop_outside_the_rows_or_after_escape_changes_nothing(app):
    from tests.viz.qt.driver import LEFT, NO_KEYS, QPoint, QTest

    before = app.workspace.snapshot.document
    app.slide(app.board, app.chip("X0", "M0"), QPoint(200, -50))
    QTest.mousePress(app.board, LEFT, NO_KEYS, app.chip("X0", "M0"))
    QTest.mouseMove(app.board, app.chip("P1", "K0"))
    app.press("Esc")
    QTest.mouseRelease(app.board, LEFT, NO_KEYS, app.chip("P1", "K0"))
    assert app.workspace.snapshot.document == before


@pytest.mark.parametrize(
    ("keys", "row", "chips"),
    [
        ("W", "P0", "M0 M1"),
        ("L", "P1", "M0 M2 K0"),
        ("Right R", "Y", "M0 M1 K1"),
        ("Shift+Right Shift+Right", "X0", "M1 M2 M0"),
        ("Shift+Down", "X1", "M0 K0 K1"),
        ("Up Shift+Right", "Y", "K1 M0"),
        ("Up Shift+Up Shift+Up", "P0", "M0 M1"),
        ("Del", "X0", "M1 M2"),
        ("Up Del", "Y", "K1"),
        ("A", "X0", "H1.0 M0 M1 M2"),
        ("Down M", "X1", "H2.0"),
        ("X", "X2", "K0 K1"),
        ("Shift+Del", "X0", "K0 K1"),
    ],
)
@pytest.mark.slow
def test_every_edit_has_keys(app, keys, row, chips):
    app.press("Alt+2", *keys.split())
    assert app.chips()[row] == chips


def test_resizing_edits_what_is_behind_the_length(open_window):
    app = open_window(file="gallery:mfma-c")
    app.press("Alt+2", "+")
    assert "constexpr index_t MGroup = 8;" in app.editor.toPlainText()
    app.press("Return")
    app.type_into(app.dialog().focusWidget(), "3")
    app.press("Return")
    assert app.layout.encoding.x_lengths == (24, 32)
    app.back()
    app.press("-")
    assert "no whole half" in app.window.statusBar().currentMessage()


def test_the_context_menu_splits_and_merges_without_moving_an_element(app):
    from PySide6.QtGui import QContextMenuEvent

    from tests.viz.qt.driver import NO_KEYS, QApplication, Qt, QTest

    def choose(name, at):
        QTest.mouseClick(app.board, Qt.MouseButton.RightButton, NO_KEYS, at)
        QApplication.sendEvent(app.board, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, at, at))
        menu, action = app.window.docks.structure.menu, app.window.docks.structure.commands[name]
        QTest.mouseClick(
            menu, Qt.MouseButton.LeftButton, NO_KEYS, menu.actionGeometry(action).center()
        )

    text, owners = app.editor.toPlainText(), app.heatmap.figure.colours
    choose("split", app.chip("X1", "K0"))
    app.dialog()
    app.press("Return")
    assert app.layout.encoding.hs[1] == (4, 2, 8)
    assert (app.heatmap.figure.colours == owners).all()
    app.back()
    choose("merge", app.shelf("X1").chips[0].rect.center().toPoint())
    assert app.editor.toPlainText() == text


def test_a_composed_layout_offers_to_expand(open_window):
    app = open_window(file="gallery:gemm-a-registers")
    composed = app.layout.encoding
    app.press("Alt+2", "+")
    assert "expand" in app.window.statusBar().currentMessage()
    app.click_on(app.window.docks.structure.expand)
    assert app.layout.encoding == composed
    assert not app.window.docks.structure.notice.isVisible()
    app.press("+")
    assert app.layout.encoding.x_lengths[0] == 2 * composed.x_lengths[0]


def test_a_new_layout_starts_from_a_shape_or_the_catalogue(app):
    app.press("Ctrl+N")
    dialog = app.dialog()
    app.type_into(dialog.lengths, "96 x")
    assert "whole numbers" in app.text(dialog.verdict)
    app.type_into(dialog.lengths, "96 x 64")
    app.choose(dialog.dtype, "bf16")
    app.press_in(dialog.lengths, "Return")
    assert (app.layout.encoding.x_lengths, app.layout.encoding.num_threads) == ((96, 64), 256)
    assert (app.layout.dtype.name, app.layout.vector_bytes) == ("bf16", 16)
    app.back()
    app.press("Ctrl+N")
    dialog = app.dialog()
    app.choose(dialog.kind, "a warp GEMM's operand")
    app.choose(dialog.operand, "C")
    app.press("Return")
    assert app.layout.encoding.hs == ((4, 2, 4), (32,))
    assert len(app.workspace.tabs) == 2


@pytest.mark.slow
def test_a_thousand_random_edits_undos_and_redos_leave_text_chips_and_picture_in_agreement(app):
    rng, workspace, board = random.Random(5), app.workspace, app.board
    keys = [
        "W",
        "L",
        "R",
        "M",
        "A",
        "+",
        "-",
        "-",
        "Del",
        "X",
        "Shift+Del",
        "Shift+Left",
        "Shift+Up",
    ]
    history, now, changes = [workspace.snapshot.document], 0, 0
    expected = {}  # undo, redo and refused edits come back to the same documents
    app.press("Alt+2")
    while changes < 1000:
        encoding = board.encoding
        chip = rng.choice([chip for shelf in board.shelves for chip in shelf.chips])
        is_large = (
            max(np.prod(encoding.x_lengths), encoding.num_threads * encoding.thread_buffer_size)
            > 1 << 14
        )
        move = (
            "undo"
            if is_large or len(encoding.dims) > 12
            else rng.choice(["undo", "redo", *["drag", "key"] * 2, "split"])
        )
        if move in ("undo", "redo"):
            app.press("Ctrl+Z" if move == "undo" else "Ctrl+Y")
            before, now = now, max(now - 1, 0) if move == "undo" else min(now + 1, len(history) - 1)
            changes += before != now
        else:
            board.place = chip.place
            if move == "drag":
                shelf = rng.choice(board.shelves)
                gap = shelf.gap(rng.randint(0, len(shelf.chips))).center().toPoint()
                app.slide(board, chip.rect.center().toPoint(), gap)
            elif move == "key":
                app.press(rng.choice(keys))
            else:
                app.window.docks.structure.apply(Split(chip.dim, 2))
            if workspace.snapshot.document != history[now]:
                history[now + 1 :], now, changes = (
                    [workspace.snapshot.document],
                    now + 1,
                    changes + 1,
                )

        assert workspace.snapshot.document == history[now]
        assert app.editor.toPlainText() == workspace.snapshot.document.source
        assert workspace.snapshot.document.source.startswith("// 16 bytes per lane along K")
        if (key := repr(history[now])) not in expected:
            fresh = resolve(history[now]).entry.encoding
            expected[key] = fresh, OwnerPicture(Layout(fresh)).colours
        fresh, colours = expected[key]
        rows = [[chip.dim for chip in shelf.chips] for shelf in board.shelves if shelf.chips]
        hs = [[dim.id for dim in fresh.h_dims(x)] for x in range(len(fresh.hs))]
        rs = [dim for dim in fresh.dims if dim.major == 0]
        assert rows == [list(row) for row in (*hs, rs, *fresh.ps, fresh.ys) if row]
        assert board.encoding == fresh
        assert np.array_equal(app.heatmap.figure.colours, colours)
        if changes % 50 == 0:
            app.press("Esc")
            drawn, at = app.picture(), app.heatmap.figure.viewport
            corner = drawn.pixel(int(at.x.start) + 1, int(at.y.start) + 1)
            assert corner in app.heatmap.figure.colours[:9, :9]
