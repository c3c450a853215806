import pytest

from cktile_engine import Document
from cktile_viz.gallery import gallery_document
from tests.support import qt_problem


@pytest.fixture
def open_window(request, monkeypatch):
    if problem := qt_problem():
        pytest.skip(problem)
    from tests.viz.qt.driver import Driver

    # A busy machine must not turn a small source into one that is read only after a pause.
    monkeypatch.setattr("cktile_viz.qt.workspace._INSTANT_SECONDS", float("inf"))
    qtbot = request.getfixturevalue("qtbot")

    def build(source=None, worker=None):
        return Driver(qtbot, Document(source) if source else gallery_document("gemm-a"), worker)

    return build


@pytest.fixture
def app(open_window):
    return open_window()
