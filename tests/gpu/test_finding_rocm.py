"""Where ROCm's libraries are found, and what is said if HIP cannot be used."""

import os
import shutil
from pathlib import Path

import pytest

from cktile_engine import Layout
from cktile_gpu import BackendMissing
from tests.support import GEMM_A, needs_compiler, needs_hip_python

pytestmark = [needs_compiler, needs_hip_python]


@pytest.mark.parametrize("found_by", ["PATH", "ROCM_PATH"])
def test_a_rocm_that_pip_has_installed_for_another_python_is_found(
    own_worker, rocm_stand_in, monkeypatch, tmp_path, found_by
):
    core = tmp_path / "lib/python3.10/site-packages/_rocm_sdk_core"
    (core / "lib").mkdir(parents=True)
    shutil.copy(Path(rocm_stand_in("host"), "lib/libamdhip64.so"), core / "lib/libamdhip64.so.7")
    (core / "lib/libhiprtc.so.7").symlink_to("libamdhip64.so.7")
    monkeypatch.delenv("ROCM_PATH", raising=False)
    if found_by == "PATH":
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    else:
        monkeypatch.setenv("ROCM_PATH", str(core))
    report = own_worker.verify(Layout(GEMM_A), "hip")
    assert (report.passed, report.device) == (True, "CPU (HIP stand-in)")


def test_falling_back_on_the_cpu_says_why(own_worker, monkeypatch, tmp_path):
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    notes = " ".join(own_worker.verify(Layout(GEMM_A)).notes)
    assert "the hip back end does not work here: ROCm cannot be loaded" in notes
    assert own_worker.verify(Layout(GEMM_A), "host").notes == ()


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ("absent", "there is no .*kfd, so the amdgpu driver is not loaded"),
        ("forbidden", "no permission to use .*kfd; join its group"),
        ("hidden", "no card is visible with HIP_VISIBLE_DEVICES='9'"),
        ("empty", "no card is visible; a container needs"),
    ],
)
def test_each_reason_for_finding_no_card_is_told_apart(monkeypatch, tmp_path, state, words):
    from cktile_gpu.backends import hip

    def no_device(*_):
        raise hip.DriverError("hipSetDevice", "hipErrorNoDevice")

    monkeypatch.setattr(hip, "_call", no_device)
    monkeypatch.setattr(hip, "_DRIVER", tmp_path / "kfd")
    monkeypatch.setattr(os, "access", lambda *_: state != "forbidden")  # root may open anything
    for name in hip._CHOOSERS:
        monkeypatch.delenv(name, raising=False)
    if state != "absent":
        (tmp_path / "kfd").touch()
    if state == "hidden":
        monkeypatch.setenv("HIP_VISIBLE_DEVICES", "9")
    with pytest.raises(BackendMissing, match=words):
        hip.HipBackend()
