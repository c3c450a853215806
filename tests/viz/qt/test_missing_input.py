"""In the window, an answer with a missing input is absent or marked."""

import pytest
from msgspec.structs import replace

from cktile_engine.document import Choice
from cktile_engine.document.storage import write_document
from cktile_engine.findings import InputError
from cktile_viz.gallery import gallery_document
from cktile_viz.pictures.views import View

LDS = """constexpr auto MakeLds()
{
    return make_naive_tensor_descriptor(make_tuple(64, 64), make_tuple(64 + kPad, 1), 8, 1);
}
"""


def analysis(app):
    app.window.docks.analysis.reveal()
    app.qtbot.waitUntil(lambda: "Coalescing" in app.text(app.window.docks.analysis.text))
    return app.text(app.window.docks.analysis.text)


def test_a_descriptor_with_an_open_name_has_no_banks(app):
    app.window.tile.first.show_view(View.BANKS)
    app.workspace.set_source(app.workspace.tab.document.source + LDS)
    app.workspace.choose_lds(Choice("MakeLds"))
    assert app.heatmap.figure is None
    assert "LDS not known, since the LDS descriptor MakeLds needs kPad" in analysis(app)
    app.window.jobs.verify()
    app.wait_for_gpu()
    assert "needs kPad" in str(app.window.jobs.failure)
    app.fill("kPad", "8")
    assert (app.heatmap.figure is not None, "LDS write" in analysis(app)) == (True, True)


def test_a_stale_layout_is_marked_and_not_compared(app):
    app.press("Ctrl+Shift+D")
    dialog = app.dialog()
    app.workspace.set_parameter("kM", "")
    assert app.window.docks.analysis.windowTitle() == "Analysis (stale)"
    assert (dialog.a.figure, dialog.comparison) == (None, None)


def test_a_reader_in_another_tab_follows_its_file_until_it_is_closed(open_window, tmp_path):
    example, file = gallery_document("gemm-a"), tmp_path / "reader.cktile"
    file.write_bytes(write_document(example))
    app = open_window(file=file)
    workspace, reader = app.workspace, app.workspace.tab
    app.window.files.open("gallery:gemm-a")
    workspace.choose_partner(reader.as_partner())
    file.write_bytes(write_document(replace(example, parameters={})))
    app.qtbot.waitUntil(lambda: workspace.snapshot.partner.layout is None)
    with pytest.raises(InputError, match="has no tile yet"):
        workspace.snapshot.partner.reader()
    app.window.files.close(0)
    assert workspace.snapshot.partner.reader() is None
