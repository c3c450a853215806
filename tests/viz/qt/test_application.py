"""The whole program in a process of its own, from its command line to its exit."""

import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from cktile_engine.document.storage import write_document
from cktile_viz.sources import open_document
from tests.support import needs_qt

pytestmark = needs_qt

PROGRAM = """
from PySide6.QtCore import QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from cktile_viz.cli import main
from cktile_viz.qt.main_window import MainWindow

def use():
    window = next(w for w in QApplication.topLevelWidgets() if isinstance(w, MainWindow))
    kept.append(window)
    {steps}

kept, start = [], MainWindow.start
MainWindow.start = lambda *given, **named: (start(*given, **named), QTimer.singleShot(0, use))
main()
"""


def run(tmp_path, steps, *arguments, stdin=""):
    env = os.environ | {"QT_QPA_PLATFORM": "offscreen", "XDG_CONFIG_HOME": str(tmp_path)}
    command = [sys.executable, "-c", PROGRAM.format(steps="; ".join(steps)), *arguments]
    done = subprocess.run(command, env=env, input=stdin, capture_output=True, text=True, timeout=50)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    return done.stdout


def test_it_ends_quietly_with_the_analysis_on_show_whether_or_not_it_is_closed(tmp_path):
    for ending in ("window.close()", "QApplication.exit()"):
        run(tmp_path / ending, ["window.docks.analysis.reveal()", "QTest.qWait(100)", ending])


def test_options_given_with_a_document_are_edits_of_it(tmp_path):
    (file := tmp_path / "a.cktile").write_bytes(write_document(open_document("gallery:gemm-a")))
    steps = [
        "QTest.qWait(500)",  # the watcher has looked at the file by then
        "print(window.workspace.snapshot.layout.dtype.name, window.workspace.tab.is_unsaved)",
        "window.files.save()",
        "window.close()",
    ]
    assert run(tmp_path, steps, file, "--dtype", "fp8") == "fp8 True\n"


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        (["link.cktile", "--dtype", "fp8"], "1 Mine fp8"),
        (["gallery:gemm-a", "--dtype", "fp8"], "2 GEMM A load fp8"),
        (["gallery:gemm-a"], "1 Mine fp16"),
    ],
)
def test_a_recovery_does_not_drop_the_options(tmp_path, monkeypatch, arguments, wanted):
    monkeypatch.chdir(tmp_path)
    saved = open_document("gallery:gemm-a")
    (file := tmp_path / "a.cktile").write_bytes(write_document(saved))
    file.with_stem("link").symlink_to(file)
    mine = msgspec.structs.replace(saved, title="Mine")
    (folder := tmp_path / "cktile-viz/recovery").mkdir(parents=True)
    copy = {"document": mine, "saved": saved, "path": str(file)}
    (folder / "killed.json").write_bytes(msgspec.json.encode([copy]))
    steps = [
        "shown = window.workspace.snapshot.document",
        "print(len(window.workspace.tabs), shown.title, shown.settings.dtype)",
        "QApplication.exit()",
    ]
    assert run(tmp_path, steps, *arguments) == f"{wanted}\n"


def test_a_path_that_qt_cannot_hold_is_refused(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    (file := tmp_path / "caf\udce9.hpp").write_text("")
    status, _, said = cli("open", file)
    gc.enable()  # only a window that opens turns it on again
    assert (status, said) == (2, "error: the window cannot open a file whose path is not UTF-8\n")


@pytest.mark.slow
def test_an_option_beats_what_is_remembered_even_if_it_names_the_default(tmp_path):
    (file := tmp_path / "a.hpp").write_text(open_document("gallery:gemm-a").source)
    steps = ["print(window.workspace.snapshot.document.settings.dtype)", "window.close()"]
    runs = (["--dtype", "fp8"], [], ["--dtype", "fp16"])
    assert [run(tmp_path, steps, file, *each) for each in runs] == ["fp8\n", "fp8\n", "fp16\n"]


@pytest.mark.slow
def test_an_option_that_names_the_default_type_is_remembered(tmp_path):
    file = shutil.copy(Path(__file__).parents[1] / "faults/type_in_source.hpp", tmp_path)
    steps = ["print(window.workspace.snapshot.layout.dtype.name)", "window.close()"]
    runs = ([], ["--dtype", "fp16"], [])
    assert [run(tmp_path, steps, file, *each) for each in runs] == ["fp32\n", "fp16\n", "fp16\n"]


def test_piped_text_outlasts_opening_another_file(tmp_path):
    steps = [
        "window.files.open('gallery:rmsnorm')",
        "print(window.workspace.tabs[0].document.source)",
        "QApplication.exit()",
    ]
    assert run(tmp_path, steps, "-", stdin="// mine") == "// mine\n"
