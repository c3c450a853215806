import pytest

from cktile_engine import Document
from cktile_viz.sources import open_document, path_of
from tests.support import qt_problem


@pytest.fixture
def open_window(request, monkeypatch, tmp_path_factory):
    if problem := qt_problem():
        pytest.skip(problem)
    from cktile_viz.qt.state.tab import Tab
    from tests.viz.qt.driver import Driver

    # A busy machine must not turn a small source into one that is read only after a pause.
    for limit in ("_INSTANT_SECONDS", "_INSTANT_PATH_SECONDS"):
        monkeypatch.setattr(f"cktile_viz.qt.state.workspace.{limit}", float("inf"))
    # Nor may a message leave the status bar before the test has read it.
    monkeypatch.setattr("cktile_viz.qt.main_window._MESSAGE_MILLISECONDS", 0)
    qtbot = request.getfixturevalue("qtbot")
    # As in a real start. A sheet left by an earlier test would move the docks by a pixel.
    (qapp := request.getfixturevalue("qapp")).setStyleSheet("")

    folder = tmp_path_factory.mktemp("preferences")
    opened = []  # qtbot holds windows weakly, and one collected while it shows calls dead slots

    def build(source=None, worker=None, file="gallery:gemm-a", size=(1600, 1000), **start):
        document = Document(source) if source else open_document(str(file))
        opened.append(
            Driver(qtbot, Tab.of(document, path_of(str(file))), worker, folder, size, **start)
        )
        return opened[-1]

    yield build
    # The offscreen clipboard outlives Python, and crashes at exit if it holds an object of ours.
    qapp.clipboard().clear()


@pytest.fixture
def app(open_window):
    return open_window()
