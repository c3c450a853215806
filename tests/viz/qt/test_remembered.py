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
    assert app.window.files.save_to(file := header.with_suffix(".cktile"))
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
    assert app.window.files.save_to(file := source.with_suffix(".cktile"))
    assert app.workspace.tab.original.document == open_document(str(file))
