from cktile_gpu.reports import BackendName
from tests.gpu.faults import faulty_worker
from tests.support import needs_compiler, needs_hip_python, needs_real_ck, spell

pytestmark = needs_compiler


def on_host(open_window, fault=None):
    app = open_window(worker=faulty_worker(fault) if fault else None)
    app.window.jobs.use(BackendName.HOST)
    return app


def results(app):
    return app.text(app.window.docks.gpu.results)


def test_verify_passes_then_goes_stale_with_the_next_edit(open_window):
    app = on_host(open_window)
    app.press("F5")
    app.wait_for_gpu()
    assert "verified: all 4096 registers" in results(app)
    assert "no GPU" in results(app)
    assert not app.window.commands["measure"].isEnabled()
    assert "Measure needs a GPU" in results(app)
    app.fill("kM", "128")
    assert "Stale" in results(app)


def test_mismatches_show_on_the_heatmap(open_window):
    app = on_host(open_window, "two lanes swapped")
    app.press("F5")
    app.wait_for_gpu()
    assert "128 elements misplaced" in results(app)
    red = [column for column in range(7, 64, 8) if app.colour(8, column).red() > 200]
    assert red == [3 * 8 + 7, 5 * 8 + 7]


def test_the_window_keeps_working_during_a_hung_job_which_cancel_ends(open_window):
    app = on_host(open_window, "an endless loop")
    app.press("F5")
    app.qtbot.wait(1500)
    app.fill("kM", "128")
    assert app.layout.encoding.x_lengths == (128, 64)
    assert app.window.docks.gpu.state.progress.isVisible()
    app.click_on(app.window.docks.gpu.state.cancel)
    assert app.window.commands["verify"].isEnabled()


def test_a_crash_is_reported_and_closing_ends_a_running_job(open_window):
    app = on_host(open_window, "a wild write")
    app.press("F5")
    app.wait_for_gpu()
    assert "Segmentation fault" in results(app)

    app = on_host(open_window, "an endless loop")
    app.press("F5")
    assert app.window.close()


def test_a_fault_of_our_own_ends_the_job_with_a_message(open_window, monkeypatch):
    monkeypatch.setattr("cktile_gpu.Worker.verify", lambda *_, **__: 1 // 0)
    app = on_host(open_window)
    app.press("F5")
    app.wait_for_gpu()
    assert "ZeroDivisionError" in results(app)
    assert app.window.commands["verify"].isEnabled()


@needs_hip_python
def test_measure_shows_the_layout_beside_the_copy(open_window, monkeypatch, rocm_stand_in):
    monkeypatch.setenv("ROCM_PATH", rocm_stand_in("host"))
    app = open_window()
    app.press("F6")
    app.wait_for_gpu()
    for words in ("This layout:", "Device copy:", "CPU (HIP stand-in)"):
        assert words in results(app)


@needs_real_ck
def test_the_real_ck_judges_the_layout_and_fills_in_what_the_reader_cannot(open_window):
    source = "constexpr int kRows = 1.5 * 4;\n" + spell("", "kRows, 64", "1", "1", "1", "0")
    app = open_window(source)
    app.press("F7")
    dialog = app.dialog()
    assert dialog.expression.text() == "kRows"
    app.click_on(dialog.evaluate)
    app.wait_for_gpu()
    assert app.layout.encoding.x_lengths == (384,)
    app.click_on(dialog.check)
    app.wait_for_gpu()
    for words in ("CK agrees", "Nothing ran on a GPU", "buffer_load"):
        assert words in dialog.report.toPlainText()


def test_a_wholly_masked_window_gets_no_tick(open_window):
    app = on_host(open_window)
    app.workspace.set_settings(pad=True, lengths=(50, 64), origin=(64, 0))
    app.press("F5")
    app.wait_for_gpu()
    assert results(app).startswith("▲ Placement not tested")
    assert "makes no memory access" in results(app)
