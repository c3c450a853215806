"""What is remembered of a header is what the user chose, for the text that is on disk."""

import json
import shutil
from pathlib import Path

import pytest

from cktile_engine import resolve
from cktile_engine.document import Choice
from cktile_engine.editing.fixes import quick_fixes
from cktile_viz.sources import open_document

FAULTS = Path(__file__).parents[1] / "faults"


@pytest.fixture
def header(tmp_path):
    return Path(shutil.copy(FAULTS / "type_in_source.hpp", tmp_path))


def dtype_in(app):
    return app.layout.dtype.name


def test_a_saved_header_behaves_as_the_reopened_document(open_window, header):
    app = open_window(file=header)
    app.workspace.set_settings(pad=True)
    file = header.with_suffix(".cktile")
    assert app.window.files.save_to(file)
    assert app.workspace.snapshot.resolution.document == open_document(str(file))
    file.write_bytes(commented := file.read_bytes() + b"# theirs\n")
    app.qtbot.waitUntil(lambda: app.workspace.tab.original.data == commented)
    assert "Reloaded" not in app.window.statusBar().currentMessage()
    app.workspace.undo()
    app.retype("float", "double")
    assert (dtype_in(app), app.workspace.tab.on_disk) == ("fp32", None)


def test_saved_json_behaves_as_the_reopened_document(open_window, cli, tmp_path):
    cli("export", "gallery:gemm-a", "--format", "json", "-o", source := tmp_path / "a.json")
    app = open_window(file=source)
    file = source.with_suffix(".cktile")
    assert app.window.files.save_to(file)
    assert app.workspace.tab.original.document == open_document(str(file))


def test_a_type_that_nobody_chose_is_not_remembered(open_window, header):
    app = open_window(file=header)
    app.workspace.set_settings(pad=True)
    assert (dtype_in(app), app.window.close()) == ("fp32", True)
    header.write_text(header.read_text().replace("float", "double"))
    assert dtype_in(open_window(file=header)) == "fp64"


@pytest.mark.parametrize("picks", [["fp16"], ["fp32"], ["bf16", "fp32"]])
def test_any_pick_in_the_type_box_is_a_lasting_choice(open_window, header, picks):
    app = open_window(file=header)
    for pick in picks:
        app.window.toolbar.dtype.textActivated.emit(pick)
    header.write_text(header.read_text().replace("float", "double"))
    app.qtbot.waitUntil(lambda: "double" in app.editor.source)
    assert (dtype_in(app), app.window.close()) == (picks[-1], True)
    again = open_window(file=header)
    again.window.toolbar.dtype.textActivated.emit("fp16")
    assert dtype_in(again) == "fp16"
    again.workspace.undo()
    assert dtype_in(again) == picks[-1]


def test_a_quick_fix_chooses_the_type(header):
    found = resolve(open_document(str(header)).with_settings(dtype="bf16"))
    (finding,) = (each for each in found.findings if each.code == "type-differs")
    fixed = quick_fixes(found, finding)[0].apply()
    assert (fixed.settings.dtype, fixed.follows_source_type) == ("fp32", False)


def with_released_settings(app, headers):
    from PySide6.QtCore import QSettings

    blank = {"source": "", "parameters": {}, "settings": {}, "encoding": None, "lds": None}
    stored = {str(path): blank | {"title": "", "about": ""} | own for path, own in headers.items()}
    file = QSettings(str(app.window.preferences.folder / "window.ini"), QSettings.Format.IniFormat)
    file.setValue("remembered", json.dumps({"headers": stored}))
    file.sync()


@pytest.mark.parametrize(("settings", "dtype"), [({}, "fp32"), ({"dtype": "fp8"}, "fp8")])
def test_released_settings_load_under_any_spelling(app, open_window, header, settings, dtype):
    (link := header.with_stem("link")).symlink_to(header)
    with_released_settings(app, {link: {"settings": settings | {"pad": True}}})
    opened = open_window(file=header)
    assert (dtype_in(opened), opened.layout.settings.pad) == (dtype, True)
    opened.workspace.set_settings(pad=False)
    assert opened.window.close()
    for path in (link, header.parent / ".." / header.parent.name / header.name):
        again = open_window(file=path)
        assert (dtype_in(again), again.layout.settings.pad) == (dtype, False)


def test_a_choice_in_discarded_text_is_not_remembered(open_window, tmp_path):
    header = Path(shutil.copy(FAULTS / "warp_gemm_member.hpp", tmp_path))
    app = open_window(file=header)
    app.press("Ctrl+Shift+E")
    assert app.workspace.tab.document.encoding == Choice("AExpanded")
    app.workspace.choose_lds(Choice("MakeLds"))
    app.answer("Discard", after="Ctrl+W")
    recalled = app.window.preferences.recall(header, open_document(str(header)))
    assert (recalled.encoding, recalled.lds) == (None, None)


@pytest.mark.parametrize("padding", [0, 20_000], ids=["at once", "in the background"])
@pytest.mark.parametrize("key", ["encoding", "lds"])
def test_a_remembered_choice_that_the_header_lacks_goes(app, open_window, header, key, padding):
    header.write_text(header.read_text() + "\n" * padding)
    with_released_settings(app, {header: {key: {"name": "Gone", "ordinal": 0}}})
    opened = open_window(file=header)
    opened.workspace.settle()
    assert (dtype_in(opened), opened.layout.lds_problem or None) == ("fp32", None)
    assert opened.window.close()
    recalled = app.window.preferences.recall(header, open_document(str(header)))
    assert getattr(recalled, key) is None
