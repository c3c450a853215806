"""Nothing that the user or another program wrote is lost without a question."""

import json

import msgspec
import pytest

from cktile_engine.document import Choice, Run
from cktile_engine.document.storage import write_document
from cktile_viz.gallery import gallery_document
from cktile_viz.sources import open_document

EXAMPLE = gallery_document("gemm-a")
DATA = b"# my note\n" + write_document(EXAMPLE)
THEIRS = DATA.replace(b"kK = 64", b"kK = 32")
MISTYPED = DATA.replace(b"title", b"titel")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.cktile").write_bytes(DATA)
    return tmp_path / "a.cktile"


@pytest.fixture
def answers(monkeypatch, open_window):
    """Each is the title of a question with the button to press, and all must be used."""
    from PySide6.QtWidgets import QMessageBox

    waiting = []

    def reply(box):
        assert waiting, box.text()
        title, button, *meanwhile = waiting.pop(0)
        assert box.windowTitle() == title
        for act in meanwhile:
            act()
        next(each for each in box.buttons() if each.text().replace("&", "") == button).click()

    monkeypatch.setattr(QMessageBox, "exec", reply)
    yield waiting
    assert waiting == []


@pytest.fixture
def edited(open_window, file):
    app = open_window(file=file)
    app.workspace.set_parameter("kM", "128")
    return app


def rows_in(path):
    return open_document(str(path)).parameters["kM"]


@pytest.mark.parametrize("theirs", [THEIRS, MISTYPED, b"", b"\0"], ids=range(4))
def test_a_save_asks_about_a_changed_file_and_can_keep_both(edited, file, answers, theirs):
    file.write_bytes(theirs)
    file.with_stem("a-2").write_text("taken")
    answers += [("Changed on disk", "Cancel"), ("Changed on disk", "Keep Both")]
    assert [edited.window.files.save() for _ in range(2)] == [False, True]
    assert (file.read_bytes(), rows_in(file.with_stem("a-3"))) == (theirs, 128)
    assert edited.window.windowTitle() == "a-3.cktile – cktile-viz"


def test_overwriting_asks_again_if_the_file_changes_under_the_question(edited, file, answers):
    file.write_bytes(THEIRS)
    answers.append(("Changed on disk", "Overwrite", lambda: file.write_bytes(MISTYPED)))
    answers.append(("Changed on disk", "Overwrite"))
    assert edited.window.files.save()
    assert file.read_bytes() == DATA.replace(b"kM = 64", b"kM = 128")


def test_quitting_checks_the_file_of_a_tab_in_the_background(edited, file, answers):
    edited.window.files.add_blank()
    file.write_bytes(THEIRS)
    answers += [("Unsaved edits", "Save"), ("Changed on disk", "Cancel")]
    assert (edited.window.close(), file.read_bytes()) == (False, THEIRS)


def test_two_windows_on_one_file_through_a_link(edited, open_window, file, answers):
    (link := file.with_stem("link")).symlink_to(file)
    other = open_window(file=link)
    other.workspace.set_parameter("kM", "32")
    assert other.window.files.save()
    answers.append(("Changed on disk", "Cancel"))
    assert not edited.window.files.save_to(link)
    assert (link.is_symlink(), rows_in(file)) == (True, 32)


def test_a_link_to_a_header_is_not_written_through(edited, file):
    (header := file.with_name("a.hpp")).write_text("// mine")
    (link := file.with_stem("link")).symlink_to(header)
    assert (edited.window.files.save_to(link), header.read_text()) == (False, "// mine")


def test_a_comment_added_elsewhere_survives_save_and_save_as(edited, file, answers):
    file.write_bytes(DATA + b"# theirs\n")
    assert edited.window.files.save()
    assert edited.window.files.save_to(copy := file.with_stem("b"))
    wanted = DATA.replace(b"kM = 64", b"kM = 128") + b"# theirs\n"
    assert file.read_bytes() == copy.read_bytes() == wanted


@pytest.mark.parametrize("name", ["a.cktile", "a.hpp"])
def test_bytes_that_are_not_utf_8_are_mentioned_first(open_window, file, answers, name):
    data = (DATA if name == file.name else EXAMPLE.source.encode()).replace(b"rows", b"r\xf6ws")
    file.with_name(name).write_bytes(data)
    files, before = open_window(file=file.with_name(name)).window.files, file.read_bytes()
    answers += [("Save with a loss?", "Cancel"), ("Save with a loss?", "Save Anyway")]
    assert (files.save_to(file), file.read_bytes()) == (False, before)
    assert [files.save_to(file), files.save()] == [True, True]


def test_a_deleted_file_is_marked_and_asked_about(open_window, file, answers):
    app = open_window(file=file)
    app.window.files.add_blank()
    file.unlink()
    app.qtbot.waitUntil(lambda: app.window.tab_bar.bar.tabText(0) == "a.cktile •")
    answers.append(("Unsaved edits", "Save"))
    app.window.files.close(0)
    assert file.read_bytes() == DATA


@pytest.mark.parametrize("theirs", [b"", MISTYPED, b"<<<<<<< HEAD\n" + DATA], ids=range(3))
def test_a_broken_file_is_marked_and_asked_about(open_window, file, answers, theirs):
    app = open_window(file=file)
    file.write_bytes(theirs)
    app.qtbot.waitUntil(lambda: "•" in app.window.windowTitle())
    answers.append(("Unsaved edits", "Cancel"))
    assert not app.window.close()
    answers += [("Unsaved edits", "Save"), ("Changed on disk", "Keep Both")]
    assert app.window.close()
    assert (file.read_bytes(), file.with_stem("a-2").read_bytes()) == (theirs, DATA)


def test_a_file_that_comes_back_is_checked_like_any_other(edited, file, answers):
    file.unlink()
    notice = edited.window.docks.source.notice
    edited.qtbot.waitUntil(lambda: "deleted" in notice.label.text())
    file.write_bytes(THEIRS)
    answers.append(("Changed on disk", "Cancel"))
    assert (edited.window.files.save(), file.read_bytes()) == (False, THEIRS)


@pytest.mark.parametrize("is_older", [False, True])
def test_a_recovered_tab_still_knows_what_it_read(open_window, file, answers, is_older):
    folder = open_window().window.preferences.folder / "recovery"
    folder.mkdir()
    mine = msgspec.structs.replace(EXAMPLE, title="Mine")
    copy = {"document": mine, "saved": EXAMPLE, "path": str(file)}
    copy |= {} if is_older else {"original": DATA}
    (folder / "killed.json").write_bytes(msgspec.json.encode([copy]))
    file.write_bytes(THEIRS)
    answers.append(("Changed on disk", "Keep Both"))
    assert open_window().window.files.save()
    kept = file.with_stem("a-2").read_bytes()
    assert (file.read_bytes(), b"Mine" in kept, b"my note" in kept) == (THEIRS, True, not is_older)


def test_an_example_with_other_parameters_is_unsaved(app, answers):
    app.fill("kM", "128")
    answers.append(("Unsaved edits", "Cancel"))
    assert (app.window.close(), app.workspace.snapshot.tab.title) == (False, "GEMM A load •")
    app.fill("kM", "64")
    assert not app.workspace.tab.is_unsaved
    app.workspace.keep_runs(app.workspace.tab, (Run("{}", pinned=True),))
    assert app.workspace.tab.is_unsaved


def test_each_window_remembers_only_what_was_changed_in_it(open_window, tmp_path):
    (header := tmp_path / "a.hpp").write_text(EXAMPLE.source)
    first, second, idle = (open_window(file=header) for _ in range(3))
    first.workspace.set_parameter("kM", "128")
    first.workspace.set_settings(dtype="fp8")
    second.workspace.set_parameter("kK", "32")
    second.workspace.set_settings(pad=True)
    assert all(app.window.close() for app in (first, second, idle))
    document = open_window(file=header).workspace.tab.document
    assert document.parameters == {"kM": "128", "kK": "32"}
    assert (document.settings.dtype, document.settings.pad) == ("fp8", True)


@pytest.fixture
def two(open_window, tmp_path):
    other = EXAMPLE.source[EXAMPLE.source.index("using") :].replace("ATile", "BTile")
    (header := tmp_path / "two.hpp").write_text(EXAMPLE.source + other.replace("M0,", "1,"))
    app = open_window(file=header)
    app.workspace.edit(
        msgspec.structs.replace(app.workspace.tab.document, parameters=EXAMPLE.parameters)
    )
    return app


def test_the_encoding_on_show_is_the_one_that_is_saved(two, file, cli):
    assert two.window.files.save_to(file)
    assert json.loads(cli("inspect", file, "--json").out)["name"] == "ATile"
    assert not two.workspace.tab.is_unsaved


def test_a_typo_leaves_the_picture_stale_and_the_choice_alone(two):
    before, source = two.layout, two.window.docks.source
    two.retype("_encoding", "_encodin")
    assert (two.workspace.snapshot.is_stale, two.layout) == (True, before)
    assert "ATile, is not in the source" in two.text(source.error)
    assert (source.picker.isVisible(), source.picker.currentIndex()) == (True, -1)
    two.retype("_encodin", "_encoding")
    two.retype("ATile", "Load")
    assert (two.workspace.tab.document.encoding, two.layout) == (Choice("Load"), before)


def test_a_map_that_cannot_be_finished_leaves_the_old_file(app, tmp_path, monkeypatch):
    def until_full(layout):
        yield "thread"
        raise OSError(28, "No space left on device")

    (old := tmp_path / "map.csv").write_text("before")
    monkeypatch.setattr("cktile_viz.qt.exports.csv_pieces", until_full)
    monkeypatch.setattr(app.window.files, "ask_where", lambda *_: old)
    app.window.exports.save_map()
    assert "No space left" in app.dialog().text()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


def test_typing_cutting_and_pasting_leave_unusual_spaces_as_they_are(open_window):
    source = "// a\u00a0b\u2028c\u2029d \U0001f600 note\n" + EXAMPLE.source
    app = open_window(source)
    app.retype("note", "x")
    wanted = source.replace("note", "x", 1)
    assert app.workspace.tab.document.source == wanted
    app.press("Ctrl+A", "Ctrl+X")
    assert (app.clipboard(), app.workspace.tab.document.source) == (wanted, "")
    app.press("Ctrl+V")
    assert app.workspace.tab.document.source == wanted
    assert app.editor.blockCount() == wanted.count("\n") + 1
