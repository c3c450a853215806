import gc
import os

import pytest
from hypothesis import is_hypothesis_test, settings

from tests.gpu.stand_in.build import build_stand_in
from tests.support import NEEDS_A_GPU, needs_a_toolchain, qt_problem

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["PYTEST_QT_API"] = "pyside6"
# The tests start hundreds of Python processes. Each would otherwise start BLAS threads that it
# never uses and, in many container images, compile our modules all over again.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
gc.set_threshold(20_000)  # as the command line does
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

if qt_problem() is None:
    pytest_plugins = ["pytestqt.plugin"]


def pytest_addoption(parser):
    parser.addoption(
        "--fail-on-skip", action="store_true", help=f'fail on any skip but "{NEEDS_A_GPU}"'
    )


def pytest_itemcollected(item):
    is_property = is_hypothesis_test(getattr(item, "function", None))
    if (is_property or needs_a_toolchain(item)) and not item.get_closest_marker("quick"):
        item.add_marker("slow")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk through all of Qt and every test


def pytest_sessionfinish(session):
    # xdist's controller hears of every skip, and its exit status is the one that counts.
    if "PYTEST_XDIST_WORKER" in os.environ or not session.config.getoption("--fail-on-skip"):
        return
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    for report in reporter.stats.get("skipped", []):
        if report.longrepr[2] != f"Skipped: {NEEDS_A_GPU}":
            reporter.write_line(f"\nmust not be skipped: {report.nodeid}: {report.longrepr[2]}")
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def cache_apart_from_the_users(tmp_path_factory):
    """One cache for the whole run, so that a kernel that many tests use is compiled once."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CKTILE_CACHE_DIR", str(folder / "kernels"))
        patch.setenv("XDG_CONFIG_HOME", str(folder / "settings"))  # with its kept calibrations
        yield


@pytest.fixture(scope="session")
def rocm_stand_in(tmp_path_factory):
    built = {}

    def folder(kind):
        if kind not in built:
            built[kind] = str(build_stand_in(kind, tmp_path_factory.mktemp(kind)))
        return built[kind]

    return folder
