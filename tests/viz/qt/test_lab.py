import os
import shlex

from cktile_gpu.client import LOCAL_WORKER
from cktile_gpu.reports import BackendName
from tests.gpu.faults import faulty_worker
from tests.gpu.sshd import needs_sshd, running_sshd
from tests.support import needs_compiler, needs_hip_python, needs_rocm

pytestmark = needs_compiler


def lab_of(app):
    app.window.jobs.use(BackendName.HOST)
    app.press("F8")
    return app.dialog()


def test_observed_placement_stands_beside_the_predicted_with_the_differences_marked(open_window):
    app = open_window(worker=faulty_worker("two lanes swapped"))
    page = lab_of(app).placement
    app.click_on(page.run)
    app.wait_for_gpu()
    predicted, observed = (view.figure.colours for view in (page.predicted, page.observed))
    assert (observed[8, 24], observed[8, 40]) == (predicted[8, 40], predicted[8, 24])
    assert (observed != predicted).sum() == page.observed.figure.picture.wrong.sum() == 128
    assert page.observed.figure.picture.layout.encoding.h_dims(0)[0].name == "M0"
    app.heatmap = page.observed
    app.hover(8, 24)
    assert "predicted: wave 1, lane 3," in page.pointed.text()
    assert "observed: wave 1, lane 5," in page.pointed.text()
    assert any(colour.lightness() > 245 for colour in app.colours_in(8, 24, (1, 2)))  # its cross


def test_the_crosses_go_with_the_report_that_had_them(open_window, cli, tmp_path):
    app = open_window(worker=faulty_worker("two lanes swapped"))
    page = lab_of(app).placement
    app.click_on(page.run)
    app.wait_for_gpu()
    report = cli("verify", "gallery:gemm-a", "--backend", "host", "--json").out
    (tmp_path / "passed.json").write_text(report)
    app.window.files.open(str(tmp_path / "passed.json"))
    app.heatmap = page.observed
    assert not any(colour.lightness() > 245 for colour in app.colours_in(8, 24, (1, 2)))


def test_a_cross_lies_on_the_wrong_element_and_not_on_the_start_of_its_vector(app):
    app.window.jobs.use(BackendName.HOST)
    app.workspace.set_settings(strides=(8192, 2), vector_stride=1)
    app.press("F5")
    app.wait_for_gpu()
    whitest = [max(each.lightness() for each in app.colours_in(0, x, (1, 1))) for x in (0, 1)]
    assert whitest[0] < 245 <= whitest[1]


def test_a_straddled_edge_is_named_beside_the_verdict(app):
    app.window.jobs.use(BackendName.HOST)
    app.workspace.set_settings(lengths=(128, 60), vector_length=8, pad=True)
    app.press("F5")
    app.wait_for_gpu()
    assert "The data is still wrong" in app.text(app.window.docks.gpu.results)


def test_every_operation_that_applies_can_be_verified_with_progress(open_window):
    app = open_window()
    app.workspace.set_settings(target="gfx950")
    lab, steps = lab_of(app), []
    app.window.jobs.progressed.connect(lambda fraction, words: steps.append(fraction))
    for box in lab.placement.ops.values():
        box.setChecked(True)
    app.click_on(lab.placement.run)
    app.wait_for_gpu()
    assert "for the load, store, update, LDS round trip and async load" in app.text(
        lab.placement.verdict
    )
    assert steps == sorted(steps) and len(steps) > 4
    app.workspace.set_settings(dtype="int8")
    assert "atomic" in lab.placement.ops["update"].toolTip()


def test_results_outlast_undo_and_are_saved_with_the_document(open_window, tmp_path):
    app = open_window()
    app.window.jobs.use(BackendName.HOST)
    app.fill("kM", "128")
    app.press("F5")
    app.wait_for_gpu()
    app.press("Ctrl+Z")
    assert "Stale" in app.text(app.window.docks.gpu.results)
    app.press("Ctrl+Y")
    assert app.window.files.save_to(tmp_path / "a.cktile")
    again = open_window(file=tmp_path / "a.cktile")
    said = again.text(again.window.docks.gpu.results)
    assert ("all 8192 registers" in said, "Stale" in said) == (True, False)


def test_a_report_made_elsewhere_opens(app, cli, tmp_path):
    report = cli("verify", "gallery:wmma-a", "--backend", "host", "--json").out
    (tmp_path / "report.json").write_text(report)
    app.window.files.open(str(tmp_path / "report.json"))
    page = app.dialog().placement
    assert page.observed.figure.colours.shape == (16, 16)
    assert "Stale" in app.text(page.verdict)
    (tmp_path / "cut.json").write_text(report[:200])
    app.window.files.open(str(tmp_path / "cut.json"))
    app.qtbot.waitUntil(lambda: "not a report" in getattr(app.dialog(), "text", str)())


@needs_hip_python
def test_a_pinned_run_stays_on_the_chart_beside_a_sweep(open_window, monkeypatch, rocm_stand_in):
    from tests.viz.qt.driver import Qt

    monkeypatch.setenv("ROCM_PATH", rocm_stand_in("host"))
    app = open_window()
    app.press("F8")
    page = app.dialog().bandwidth
    for over in ("", "", "kM=16,32,128"):
        page.over.setText(over)
        page.run.click()
        app.wait_for_gpu()
        if len(page.rows) == 2 and not over:
            page.pins.item(0).setCheckState(Qt.CheckState.Checked)
            app.qtbot.waitUntil(lambda: app.workspace.snapshot.document.runs[0].pinned)
    names = [row.name for row in page.rows]
    assert names[1:] == ["kM=32", "kM=128", "[2r, 4w, 8l] × [8l, 8r] fp16 (open)"]
    assert "kM=16" in app.window.statusBar().currentMessage()
    assert "Left out" in app.text(page.details)


@needs_rocm
def test_the_kernel_page_shows_source_isa_and_occupancy_for_any_target(app):
    lab = lab_of(app)
    lab.pages.setCurrentWidget(page := lab.kernel)
    app.wait_for_gpu()
    assert "__global__" in page.source.toPlainText()
    assert "buffer_load_dwordx4" in page.listing.toPlainText()
    assert "waves per SIMD" in app.text(page.usage)
    page.target.setCurrentText("gfx1100")
    app.click_on(page.run)
    app.wait_for_gpu()
    assert "buffer_load_b128" in page.listing.toPlainText()


@needs_sshd
def test_a_server_can_be_named_and_a_refusal_is_explained(app, tmp_path, monkeypatch):
    gpu = app.window.docks.gpu
    with running_sshd(tmp_path) as programs:
        monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
        monkeypatch.setenv("CKTILE_REMOTE_COMMAND", shlex.join(LOCAL_WORKER))
        for host, words in (("refusing", "refused"), ("card", "Placement verified")):
            app.type_into(gpu.host.lineEdit(), host)
            app.press("Return", "F5")
            app.wait_for_gpu()
            assert words in app.text(gpu.results)
        assert "at card" in app.text(gpu.results)
        assert app.window.preferences.read().host == "card"
        app.type_into(gpu.command, "no-such-worker")
        app.press("Return", "F5")
        app.wait_for_gpu()
        assert "not installed on card" in app.text(gpu.results)
        for host, command in (("other", ""), ("card", "no-such-worker")):
            gpu.use_host(host)
            assert gpu.command.text() == command
        app.window.jobs.shut_down()
