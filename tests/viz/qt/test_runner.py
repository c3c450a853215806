"""The runner by itself: what it passes on, on which thread, and what it drops."""

import threading

import pytest

from cktile_engine.findings import InputError
from cktile_gpu import GpuError
from tests.support import needs_qt

pytestmark = needs_qt
PATIENCE = 20


@pytest.fixture
def runner(qapp):
    from cktile_viz.qt.state.runner import Runner

    runner = Runner()
    runner.heard = []
    runner.reported.connect(lambda item: runner.heard.append(("report", item)))
    runner.finished.connect(runner.heard.append)
    yield runner
    runner.close()


def until_idle(runner):
    """Waits for the thread, and passes nothing on."""
    is_idle = threading.Event()
    runner.clean_up(is_idle.set)
    assert is_idle.wait(PATIENCE)


def test_jobs_run_in_turn_on_another_thread_and_are_heard_on_this_one(runner, qtbot):
    here, heard_on = threading.get_ident(), []
    runner.finished.connect(lambda _: heard_on.append(threading.get_ident()))
    runner.start(lambda report: report(0.5))
    runner.start(lambda _: threading.get_ident() != here)
    assert runner.is_running
    qtbot.waitUntil(lambda: not runner.is_running)
    assert runner.heard == [("report", 0.5), None, True]
    assert heard_on == [here, here]


def test_an_answer_that_is_already_on_its_way_is_dropped(runner, qtbot):
    runner.start(lambda report: report("early") or "late")
    until_idle(runner)
    runner.stop()
    assert not runner.is_running
    runner.start(lambda _: "wanted")
    qtbot.waitUntil(lambda: not runner.is_running)
    assert runner.heard == ["wanted"]


def test_a_stopped_job_ends_at_its_next_report_and_a_waiting_one_never_starts(runner, qapp):
    has_begun, may_go_on, steps = threading.Event(), threading.Event(), []

    def job(report):
        has_begun.set()
        may_go_on.wait(PATIENCE)
        report("too late")
        steps.append("went on")

    runner.start(job)
    runner.start(lambda _: steps.append("started"))
    runner.clean_up(lambda: steps.append("cleaned up"))
    assert has_begun.wait(PATIENCE)
    runner.stop()
    may_go_on.set()
    until_idle(runner)
    qapp.processEvents()
    assert (steps, runner.heard) == (["cleaned up"], [])


def test_waiting_passes_the_answer_on_at_once_and_only_once(runner, qapp):
    runner.wait()
    runner.start(lambda _: "answer")
    runner.wait()
    assert runner.heard == ["answer"]
    until_idle(runner)
    qapp.processEvents()
    assert runner.heard == ["answer"]


@pytest.mark.parametrize(
    ("raised", "said"),
    [
        (InputError("too wide"), "too wide"),
        (GpuError("no card"), "no card"),
        (MemoryError(), "there is not enough memory for that"),
        (KeyError(3), "a fault in cktile-viz stopped this: KeyError(3)"),
    ],
)
def test_a_failure_takes_the_place_of_the_answer_and_the_next_job_runs(runner, raised, said):
    def job(report):
        raise raised

    runner.start(job)
    runner.start(lambda _: "next")
    runner.wait()
    assert isinstance(runner.heard[0], Exception)
    assert list(map(str, runner.heard)) == [said, "next"]


def test_a_closed_runner_says_nothing_more_and_starts_nothing(runner, qapp):
    runner.start(lambda _: "before")
    runner.close()
    runner.start(lambda _: "after")
    qapp.processEvents()
    assert (runner.is_running, runner.heard) == (False, [])
