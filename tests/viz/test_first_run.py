import signal

from scripts import first_run


def test_a_step_that_crashes_fails_the_run(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(first_run.display, "has_display", lambda: False)
    monkeypatch.setattr(
        first_run, "cktile_viz", lambda step, *_: -signal.SIGSEGV * (step == "render")
    )
    assert first_run.main() != 0
