import pytest


@pytest.mark.parametrize(
    ("keys", "name", "x_lengths", "y_lengths"),
    [
        ("Ctrl+H", "ATileShuffled", (64, 64), (8, 2)),
        ("Ctrl+E", "ATileEmbedded", (128, 128), (2, 2, 2, 8)),
        ("Ctrl+R", "ATileReduced", (64,), (2,)),
        ("Ctrl+Shift+T", "ATileSlice", (32, 64), (1, 8)),
    ],
)
@pytest.mark.slow
def test_each_operation_writes_its_result_into_the_source(app, keys, name, x_lengths, y_lengths):
    before = app.editor.toPlainText()
    app.press(keys)
    assert name in app.dialog().preview.toPlainText()
    app.press("Return")
    assert app.editor.toPlainText().startswith(before.rstrip())
    assert f"using {name} =" in app.editor.toPlainText()
    assert (app.layout.encoding.x_lengths, app.layout.encoding.y_lengths) == (x_lengths, y_lengths)
    app.window.commands["undo"].trigger()
    assert app.editor.toPlainText() == before


def test_a_dragged_rectangle_grows_to_a_right_slice(app):
    app.window.files.open("gallery:rmsnorm")
    app.press("Ctrl+T")
    app.slide(app.heatmap, app.at(60, 100), app.at(40, 70))
    assert app.dialog().ranges.text() == "32:64, 64:128"
    app.press("Return")
    assert app.layout.encoding.x_lengths == (32, 64)


def test_a_slice_that_cannot_be_is_explained_and_not_written(app):
    before = app.editor.toPlainText()
    app.press("Ctrl+Shift+T")
    dialog = app.dialog()
    app.type_into(dialog.ranges, "0:8, :")
    app.press("Return")
    assert "M1, which belongs to the wave" in app.text(dialog.verdict)
    assert app.editor.toPlainText() == before
    dialog.reject()


def test_one_of_the_source_s_encodings_embeds_in_another(app):
    app.window.files.open("gallery:gemm-a-registers")
    whole = app.layout.encoding
    app.choose(app.window.docks.source.picker, "AWarp  (line 14, a part)")
    app.press("Ctrl+E")
    app.choose(app.dialog().partner, "inside Grid (line 6)")
    app.press("Return")
    assert app.workspace.snapshot.resolution.entry.name == "AWarpEmbedded"
    assert app.layout.encoding == whole


def test_a_result_is_not_written_over_a_source_that_has_been_reloaded(app):
    app.press("Ctrl+H")
    dialog = app.dialog()
    app.workspace.set_source(newer := app.workspace.snapshot.document.source + "// newer")
    app.press("Return")
    assert "changed on disk" in app.text(dialog.verdict)
    assert app.workspace.snapshot.document.source == newer
