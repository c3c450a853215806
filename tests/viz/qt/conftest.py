import pytest

from cktile_engine import Document
from cktile_viz.gallery import gallery_document
from tests.support import qt_problem


@pytest.fixture
def open_window(request):
    if problem := qt_problem():
        pytest.skip(problem)
    from tests.viz.qt.driver import Driver

    qtbot = request.getfixturevalue("qtbot")

    def build(source=None, worker=None):
        return Driver(qtbot, Document(source) if source else gallery_document("gemm-a"), worker)

    return build


@pytest.fixture
def app(open_window):
    return open_window()
