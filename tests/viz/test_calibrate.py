import msgspec
import pytest

from cktile_engine.hardware.targets import TARGETS
from cktile_gpu import Worker
from cktile_gpu.reports import BackendName
from cktile_viz import calibrations
from cktile_viz.cli.commands import calibrate
from tests.gpu.test_calibration import calibrated
from tests.support import needs_compiler

WAVE32 = "inspect", "gallery:gemm-a-wave32", "--lds-strides", "64,1", "--target", "gfx1201"


@pytest.fixture(autouse=True)
def own_targets(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setitem(TARGETS, "gfx1201", TARGETS["gfx1201"])


@pytest.fixture
def card(monkeypatch):
    """A simulated card for the timing, and the CPU for the self-test."""
    found = msgspec.structs.replace(calibrated(TARGETS["gfx1201"]), backend=BackendName.HOST)
    monkeypatch.setattr(Worker, "calibrate", lambda *_: found)
    monkeypatch.setattr(calibrate, "_PATHS", ())


def lds_line(cli):
    return next(line for line in cli(*WAVE32).out.splitlines() if line.startswith("LDS write"))


def test_without_a_card_it_exits_3(cli):
    run = cli("calibrate", "--backend", "host")
    assert (run.status, run.out, "needs a GPU" in run.err) == (3, "", True)


@needs_compiler
def test_the_report_has_the_rules_and_a_self_test_that_can_fail(cli, card):
    run = cli("calibrate", "--json")
    assert (len(run.json["rules"]), run.json["differences"]) == (12, [])
    outcomes = {each["name"]: each["ok"] for each in run.json["self_test"]}
    assert outcomes.pop("bandwidth") is False  # the CPU measures nothing
    assert (run.status, outcomes) == (
        1,
        dict.fromkeys(["load", "store", "update", "lds", "async"], True),
    )
    assert not calibrations.kept_file().exists()


@needs_compiler
def test_kept_rules_are_used_until_they_are_forgotten(cli, card):
    table = TARGETS["gfx1201"]
    assert "unconfirmed" in lds_line(cli)
    assert "read 16 B" in cli("calibrate", "--keep").out
    TARGETS["gfx1201"] = table  # as in the next process
    assert "(measured on your card)" in lds_line(cli)
    assert cli("calibrate", "--forget").status == 0
    TARGETS["gfx1201"] = table
    assert "unconfirmed" in lds_line(cli)


@pytest.mark.parametrize(("old", "new"), [("{", "["), ('"banks":32', '"banks":0'), ("[0,", "[7,")])
def test_a_damaged_calibration_is_named_and_the_table_is_used(cli, old, new):
    table = TARGETS["gfx1201"]
    calibrations.keep(calibrated(table))
    TARGETS["gfx1201"] = table
    calibrations.kept_file().write_text(calibrations.kept_file().read_text().replace(old, new))
    run = cli(*WAVE32)
    assert (run.status, "calibrate --forget" in run.err, "unconfirmed" in run.out) == (
        0,
        True,
        True,
    )


def test_a_run_that_finds_no_rule_leaves_the_kept_ones(cli):
    table = TARGETS["gfx1201"]
    calibrations.keep(calibrated(table))
    calibrations.keep(calibrated(table, noise=1.5))
    assert "(measured on your card)" in lds_line(cli)
