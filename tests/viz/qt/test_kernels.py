"""A captured kernel in the window. The compiler is a stand-in that answers from the gallery."""

import threading

import pytest
from msgspec.structs import replace

from cktile_engine import resolve_path
from cktile_engine.document.captured import Frame, Maker
from cktile_engine.search.document_cures import document_cures
from cktile_gpu import Cancelled, GpuError, Worker
from cktile_viz.gallery import gallery_document, source_of

GEMM = replace(gallery_document("gemm-kernel"), title="GemmKernel")


class Compiler(Worker):
    """It has the paths at once, and the instructions when it is told to go on."""

    def __init__(self, *documents):
        super().__init__()
        self.documents, self.asked, self.go_on = documents, [], threading.Event()
        self.is_cancelled = False

    def capture(self, source, toolchain, target, *, defines, on_command, on_paths, **_):
        self.asked.append((source, target, toolchain.includes, defines))
        on_command(f"clang++ {source}")
        if isinstance(self.documents[0], Exception):
            raise self.documents[0]
        on_paths([replace(d, capture=replace(d.capture, resources=None)) for d in self.documents])
        self.go_on.wait(60)
        if self.is_cancelled:
            raise Cancelled("cancelled")
        return self.documents

    def cancel(self):
        self.is_cancelled = True
        self.go_on.set()


def as_if_compiled(document, source):
    for stage in resolve_path(document).path:
        facts = replace(document.spec(stage.name).compiled, fingerprint=stage.fingerprint)
        document = document.with_stage(stage.name, compiled=facts)
    capture = replace(document.capture, source=str(source))
    return replace(
        document, capture=replace(capture, checksums=capture.checksums_of([str(source)]))
    )


@pytest.fixture
def source(tmp_path):
    (tmp_path / "gemm.cpp").write_text(source_of("gemm-kernel").read_text())
    return tmp_path / "gemm.cpp"


def asked_to_capture(open_window, qtbot, source, compiler):
    app = open_window(worker=compiler)
    app.window.files.open(str(source))
    qtbot.waitUntil(lambda: bool(app.window.findChildren(capture_dialog())))
    return app, app.window.findChildren(capture_dialog())[0]


def capture_dialog():
    from cktile_viz.qt.dialogs.capture import CaptureDialog

    return CaptureDialog


def wait_for_path(app, qtbot, is_complete):
    def has_come():
        snapshot = app.window.workspace.snapshot
        capture = snapshot.data_path and snapshot.data_path.document.capture
        return bool(capture) and (capture.resources is not None) == is_complete

    qtbot.waitUntil(has_come, timeout=30_000)


def test_opening_a_kernel_asks_first_and_shows_the_path_before_its_instructions(
    open_window, qtbot, source
):
    compiler = Compiler(as_if_compiled(GEMM, source))
    app, dialog = asked_to_capture(open_window, qtbot, source, compiler)
    assert compiler.asked == []
    dialog.flags.setText("-I inc '-DNAME=a b'")
    dialog.go.click()
    wait_for_path(app, qtbot, is_complete=False)
    assert compiler.asked == [(str(source), None, (str(source.parent / "inc"),), ["NAME=a b"])]
    assert "instructions not known yet" in app.window.strip.heading.about
    app.retype("thread_raked", "warp_raked")
    compiler.go_on.set()
    wait_for_path(app, qtbot, is_complete=True)
    assert "264 VGPRs" in app.window.strip.heading.about
    cards = app.window.strip.cards.figure.cards.values()
    assert [each.name for each in cards if each.is_what_if] == ["A load", "A LDS write"]
    assert [each.in_loop for each in cards] == [True] * 7 + [False] * 4
    app.window.workspace.undo()
    assert app.window.workspace.snapshot.whole_document == compiler.documents[0]


def test_recompiling_shows_what_changed_and_undo_goes_back(open_window, qtbot, source):
    compiler = Compiler(before := as_if_compiled(GEMM, source))
    compiler.go_on.set()
    app, dialog = asked_to_capture(open_window, qtbot, source, compiler)
    dialog.go.click()
    wait_for_path(app, qtbot, is_complete=True)
    source.write_text("// cured\n")
    notice = app.window.docks.source.about_kernel
    qtbot.waitUntil(lambda: notice.label.text() == "gemm.cpp has changed since the capture.")
    compiler.documents = (
        as_if_compiled(document_cures(before, "A LDS write").cures[0].document, source),
    )
    app.window.docks.source.recompile.click()
    qtbot.waitUntil(lambda: app.window.workspace.snapshot.changes is not None, timeout=30_000)
    app.window.workspace.settle()
    assert "A LDS write, ways: 2 → 1" in app.window.docks.kernel.text.text()
    assert not notice.isVisible()
    app.window.workspace.undo()
    assert app.window.workspace.snapshot.whole_document == before


def test_several_kernels_are_offered(open_window, qtbot, source):
    compiler = Compiler(GEMM, replace(gallery_document("attention-kernel"), title="FmhaFwdKernel"))
    compiler.go_on.set()
    app, dialog = asked_to_capture(open_window, qtbot, source, compiler)
    dialog.go.click()
    qtbot.waitUntil(lambda: dialog.kernels.count() == 2)
    dialog.kernels.setCurrentRow(1)
    dialog.go.click()
    wait_for_path(app, qtbot, is_complete=True)
    assert app.window.workspace.snapshot.tab.name == "FmhaFwdKernel"


def test_an_error_is_shown_with_the_command_and_bad_flags_start_nothing(open_window, qtbot, source):
    compiler = Compiler(GpuError("gemm.cpp:3: unknown type name 'x'"))
    _, dialog = asked_to_capture(open_window, qtbot, source, compiler)
    dialog.flags.setText("-O0")
    dialog.go.click()
    assert (compiler.asked, "neither -I" in dialog.log.toPlainText()) == ([], True)
    dialog.flags.clear()
    dialog.go.click()
    qtbot.waitUntil(lambda: dialog.log.toPlainText().startswith("gemm.cpp:3: unknown"))
    assert dialog.log.toPlainText().endswith(f"clang++ {source}")
    assert dialog.go.isEnabled()


def test_a_finding_leads_to_its_stage_and_a_stage_to_its_source(open_window):
    from cktile_viz.qt.dialogs.excerpt import ExcerptDialog

    app = open_window(file="gallery:gemm-kernel")
    app.window.workspace.settle()
    app.click_link(app.window.docks.kernel.text, "B LDS write")
    assert app.window.workspace.snapshot.stage.name == "B LDS write"
    assert "MakeBLdsBlockDescriptor" in app.window.docks.source.origin.text()
    app.window.docks.source.origin.linkActivated.emit("1")
    (dialog,) = app.window.findChildren(ExcerptDialog)
    assert dialog.places.currentItem().text().startswith("MakeBLdsBlockDescriptor")


def test_the_compilers_values_stand_beside_the_constants_of_the_live_branch(open_window):
    from cktile_viz.qt.dialogs.excerpt import with_values

    text = "if constexpr(a) {\n  int K = n;\n} else {\n  int K = 1;\n}"
    maker = Maker(Frame("policy.hpp", 1, "f"), values={"K": 8}, lines=(2,))
    assert with_values(text, maker) == text.replace("= n;", "= n;  // K = 8")


def test_no_two_commands_share_a_key(app):
    keys = [key.toString() for each in app.window.commands.values() for key in each.shortcuts()]
    assert [key for key in keys if key and keys.count(key) > 1] == []
