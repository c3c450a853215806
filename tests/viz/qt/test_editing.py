from cktile_engine import read_source
from tests.support import SAMPLES, spell


def test_typing_redraws_the_tile(app):
    before = app.colour(8, 1)
    app.retype("kThreads / (M2 * K0)", "1")
    assert app.layout.encoding.p_lengths == (1, 64)
    assert "1 wave × 64 lanes" in app.text(app.window.docks.summary.text)
    # Row 8 was wave 1's, and now belongs to the thread that holds row 0.
    assert app.colour(8, 1) == app.colour(0, 1) != before


def test_a_half_typed_edit_keeps_the_picture_marked_stale_and_shows_the_error(app):
    good, bright = app.layout, app.colour(0, 1)
    app.retype("kK / K1", "kK / ")
    assert app.workspace.snapshot.is_stale
    assert app.layout.encoding.x_lengths[0] == good.encoding.x_lengths[0]
    assert "Stale" in app.window.tile.status.text()
    assert app.colour(0, 1).lightness() < bright.lightness()
    assert app.text(app.window.docks.source.error).startswith("Line 3: Expected a value")
    assert [each.cursor.selectedText() for each in app.editor.extraSelections()] == [";"]
    assert set(app.window.docks.parameters.fields) == {"DataType", "kK", "kThreads", "kM"}
    assert not app.window.commands["verify"].isEnabled()

    app.retype("kK / ", "kK / K1")
    assert app.layout == good
    assert app.colour(0, 1) == bright
    assert not app.window.docks.source.error.isVisible()


def test_underlines_stay_in_place_after_an_emoji(open_window):
    app = open_window("// 🙂🙂\n" + (SAMPLES / "error_division_gives_zero.hpp").read_text())
    assert [each.cursor.selectedText() for each in app.editor.extraSelections()] == ["kSteps"]


def test_a_dim_s_name_has_its_owner_s_colour_and_comments_span_lines(app):
    def colour_of(word):
        cursor = app.editor.document().find(word)
        place = cursor.selectionStart() - cursor.block().position()
        ranges = cursor.block().layout().formats()
        (found,) = (r for r in ranges if r.start <= place < r.start + r.length)
        return found.format.foreground().color().name()

    assert colour_of("M2") == colour_of("K0") != colour_of("M1") != colour_of("M0")
    app.paste("/* first\nsecond */ constexpr")
    assert colour_of("second") == colour_of("first") != colour_of("constexpr")


def test_a_paste_asks_for_its_open_names_and_draws_once_they_are_filled(app):
    app.paste((SAMPLES / "call_sizeof_free_type.hpp").read_text())
    assert list(app.window.docks.parameters.fields) == ["Problem::KeyType", "Problem::kHeadDim"]
    app.fill("Problem::KeyType", "fp8")
    app.fill("Problem::kHeadDim", "128")
    assert app.layout.encoding.hs == ((3, 4, 8), (8, 16))
    app.press("Up")
    assert app.layout.encoding.x_lengths[1] == 256


def test_the_selectors_change_the_layout(app):
    toolbar = app.window.toolbar
    app.choose(toolbar.dtype, "fp32")
    assert app.layout.traversal.scalar_per_vector == 4
    app.choose(toolbar.target, "gfx1201")
    assert app.layout.encoding.p_lengths == (8, 32)
    app.choose(toolbar.order, "row-major")
    assert "row-major order" in app.text(app.window.docks.summary.text)
    app.choose(toolbar.contiguous, "column-major")
    assert app.layout.traversal.scalar_per_vector == 1


def test_one_undo_stack_covers_text_parameters_settings_and_chips(app):
    workspace = app.workspace
    states = [workspace.snapshot.document]
    for change in (
        lambda: app.retype("16 /", "8 /"),
        lambda: app.fill("kM", "128"),
        lambda: app.choose(app.window.toolbar.order, "row-major"),
        lambda: app.drop(app.chip("Y", "M0"), "P0", 0),
    ):
        change()
        states.append(workspace.snapshot.document)
    app.editor.setFocus()
    for state in reversed(states[:-1]):
        app.press("Ctrl+Z")
        assert workspace.snapshot.document == state
        assert app.editor.toPlainText() == state.source
    app.press("Ctrl+Shift+Z", "Ctrl+Shift+Z")
    assert app.window.docks.parameters.fields["kM"].currentText() == "128"


def test_the_picker_chooses_among_several_and_survives_an_edit(open_window):
    app = open_window((SAMPLES / "several_in_one_header.hpp").read_text())
    app.choose(app.window.docks.source.picker, "MakeScaleLayout  (line 52)")
    app.retype("#pragma once", "")
    app.press("Return", "Return")
    assert app.layout.encoding.x_lengths == (256,)


def test_copy_puts_the_edited_layout_on_the_clipboard_under_its_names(app):
    app.fill("kM", "256")
    app.press("Ctrl+Shift+C")
    assert "constexpr index_t M2 = get_warp_size() / K0;" in app.clipboard()
    app.window.commands["copy_values"].trigger()
    assert "constexpr index_t M0 = 8;" in app.clipboard()
    assert read_source(app.clipboard()).entries[0].encoding == app.layout.encoding
    for command, words in (
        ("numbers", "<8, 4, 8>"),
        ("function", "MakeATileWindow"),
        ("template", "template <typename DataType, index_t kK,"),
        ("map", "lane,"),
    ):
        app.window.commands[f"copy_{command}"].trigger()
        assert words in app.clipboard()


def test_a_linear_window_is_not_copied_as_a_plain_one(app):
    app.workspace.set_settings(linear_dims=(0, 1))
    app.window.commands["copy_function"].trigger()
    assert "cannot make a linear one" in app.window.statusBar().currentMessage()


def test_the_gallery_opens_a_layout(app):
    app.press("Ctrl+L")
    assert app.dialog().list.count() > 20
    app.press("Down", "Return")
    assert app.workspace.snapshot.document.title == "GEMM A load, column-major"
    assert app.window.toolbar.contiguous.currentText() == "column-major"


def test_an_unreadable_file_changes_nothing(app):
    before = app.workspace.snapshot.document
    app.window.files.open("no-such-file")
    assert app.workspace.snapshot.document == before


def test_markup_in_the_source_stays_text(app):
    app.retype("using ATile", 'static_assert(0, "<b>x</b>"); using ATile')
    assert "<b>x</b>" in app.text(app.window.docks.findings.text)


def test_a_slow_source_is_read_after_a_pause_or_before_a_command(open_window, monkeypatch):
    monkeypatch.setattr("cktile_viz.qt.state.workspace._INSTANT_SECONDS", 0)
    app = open_window()
    app.retype("kM /", "256 /")
    assert app.layout.encoding.x_lengths == (64, 64)
    app.press("Ctrl+Shift+C")
    assert "Tile 256 x 64" in app.clipboard()
    app.retype("256 /", "128 /")
    app.qtbot.waitUntil(lambda: app.layout.encoding.x_lengths == (128, 64))


def test_an_error_in_another_encoding_is_underlined_too(app):
    app.editor.appendPlainText("using B = tile_distribution_encoding<sequence<")
    assert app.highlighted() == ["sequence<"]


def test_an_open_warp_gemm_is_one_searchable_field(open_window):
    app = open_window((SAMPLES / "embed_warp_gemm.hpp").read_text())
    sizes = {
        "choice.at<1>()": "2",
        "choice.at<2>()": "4",
        "Problem::kRows": "96",
        "Problem::kCols": "320",
    }
    assert set(app.window.docks.parameters.fields) == {*sizes, "Mma"}
    for name, value in sizes.items():
        app.fill(name, value)
    app.fill("Mma", "fp16 16x16x16")
    search = app.window.docks.parameters.fields["Mma"].lineEdit().completer()
    assert search.popup().model().index(0, 0).data() == "WarpGemmMfmaF16F16F32M16N16K16"
    for key in ("Down", "Return"):
        app.press_in(search.popup(), key)
    assert app.layout.encoding.x_lengths == (96, 320)


def test_the_tile_takes_the_type_that_its_parameter_is_given(open_window):
    source = "template <typename T> struct P {\n%s\n};"
    app = open_window(source % spell("", "64, 16 / sizeof(T)", "1", "0", "1", "1"))
    app.fill("T", "float")
    assert (app.layout.dtype.name, app.layout.encoding.x_lengths) == ("fp32", (256,))


def test_a_slip_is_marked_in_one_place_in_the_editor_and_in_the_list(open_window, cli, tmp_path):
    source = spell("", "16 | 4, 8", "1, 2", "0, \n1", "2", "1").replace("1>>", "1\n>>")
    (tmp_path / "a.hpp").write_text(source)
    marks = open_window(source).editor._notes.severities
    assert [line for line, severity in marks.items() if severity == "error"] == [2]
    assert "a.hpp:2:1: error" in cli("list", tmp_path / "a.hpp").out
