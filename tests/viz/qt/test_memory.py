def at_the_edge(app):
    app.press("Ctrl+9")
    for name, text in (("lengths", "100, 100"), ("origin", "64, 64"), ("vector_length", "8")):
        app.type_into(app.window.docks.memory.fields[name], text)
    return app.tensor


def colours_near(app, row, column):
    image, at = app.tensor.grab().toImage(), app.on_tensor(row, column)
    return {image.pixelColor(at.x() + dx, at.y()).name() for dx in range(-4, 5)}


def test_the_memory_panel_sets_the_tensor_and_the_view_marks_the_edge(app):
    red, yellow, dark = "#e5383b", "#ffe14d", "#101216"
    at_the_edge(app)
    assert app.window.docks.memory.fields["strides"].placeholderText() == "100, 1"
    assert yellow in colours_near(app, 70, 102)
    assert red in colours_near(app, 70, 115)
    app.window.docks.memory.pad.setFocus()
    app.press("Space")
    assert yellow in colours_near(app, 70, 102)
    assert dark in colours_near(app, 70, 115)
    assert not {red, yellow, dark} & colours_near(app, 70, 80)
    assert "straddle" in app.text(app.window.docks.findings.text)


def test_the_window_steps_by_tiles_or_elements(app):
    at_the_edge(app).setFocus()
    app.press("Up", "Left", "Shift+Down")
    assert app.layout.tensor.origin == (1, 0)
    assert app.window.docks.memory.fields["origin"].text() == "1, 0"


def test_a_drag_keeps_vectors_aligned_and_is_one_undo_step(app):
    view = at_the_edge(app)
    app.workspace.set_settings(pad=True)
    app.slide(view, app.on_tensor(70.5, 70.5), app.on_tensor(65.5, 49.5))
    assert app.layout.tensor.origin == (59, 40)
    app.press("Ctrl+Z")
    assert app.layout.tensor.origin == (64, 64)
    corner = app.on_tensor(30, 30, camera=0)
    app.slide(view, corner, corner)
    assert app.layout.tensor.origin == (0, 0)


def test_a_few_straddling_elements_of_a_long_tile_show_and_zoom_makes_them_wide(app):
    app.window.files.open("gallery:layernorm-gamma")
    app.workspace.set_settings(lengths=(1003,), origin=(896,), pad=True, vector_length=8)
    app.press("Ctrl+9")
    assert "#ffe14d" in colours_near(app, 0.5, 1005)
    app.tensor.zoom(100, app.on_tensor(0.5, 1005).toPointF())
    assert app.on_tensor(0, 1008).x() - app.on_tensor(0, 1003).x() > 50


def test_bad_numbers_are_explained_and_reset_clears_them(app):
    app.press("Ctrl+9")
    memory = app.window.docks.memory
    app.type_into(memory.fields["lengths"], "64")
    assert "must be 2 numbers" in app.text(memory.problem)
    app.type_into(memory.fields["strides"], "wide")
    assert "whole numbers" in app.text(memory.problem)
    app.click_on(memory.reset)
    assert not app.workspace.snapshot.is_stale
    assert not memory.problem.isVisible()


def test_tiles_of_one_and_three_dims_step_too(app):
    for name, origin in (("layernorm-gamma", (2048,)), ("batched-fp8", (4, 16, 128))):
        app.window.files.open(f"gallery:{name}")
        app.press("Ctrl+1", "Ctrl+9", "Right", "Down", "PgDown")
        assert app.layout.tensor.origin == origin
        assert not app.tensor.grab().isNull()


def test_a_right_click_leaves_the_window_where_it_is(app):
    from tests.viz.qt.driver import NO_KEYS, Qt, QTest

    view = at_the_edge(app)
    QTest.mouseClick(view, Qt.MouseButton.RightButton, NO_KEYS, app.on_tensor(30, 30, camera=0))
    assert app.layout.tensor.origin == (64, 64)
