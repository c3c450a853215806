import subprocess
import sys

import pytest

from cktile_engine import Layout, Settings
from cktile_gpu import BackendMissing, Kernel
from cktile_gpu.kernels import kernel_source
from cktile_viz.gallery import FAIL_TO_VERIFY, gallery_names
from tests.support import GEMM_A, ROCM, gallery_layout, needs_nvrtc, needs_rocm

AMD_TARGETS = ["gfx90a", "gfx942", "gfx1100", "gfx1201"]
BUILD = """
import sys
from cktile_gpu.backends import hip
sys.stdout.buffer.write(hip.compile_source(sys.stdin.read(), sys.argv[1]))
"""


def memory_instructions(report):
    starts = ("global_", "flat_", "buffer_", "scratch_", "ds_", "ld.global", "st.global")
    return {name: n for name, n in report.instructions.items() if name.startswith(starts)}


@needs_rocm
@pytest.mark.parametrize("target", AMD_TARGETS)
@pytest.mark.parametrize("name", ["gemm-a", "attention-v", "batched-fp8", "mfma-c"])
def test_hiprtc_builds_every_kernel(target, name):
    source = kernel_source(
        Layout(gallery_layout(name).encoding, Settings(target=target)),
        [Kernel.COPY, Kernel.LOAD, Kernel.STORE],
    )
    code = subprocess.check_output([sys.executable, "-c", BUILD, target], input=source.encode())
    assert code.startswith(b"\x7fELF")
    for word in (target, "load_tile", "store_tile", "copy_tiles", "fill_pattern"):
        assert word.encode() in code


@needs_rocm
@pytest.mark.parametrize(
    ("vector", "instructions"),
    [
        (8, {"global_load_dwordx4": 2, "global_store_dwordx4": 2}),
        (2, {"global_load_dword": 8, "global_store_dword": 8}),
        (1, {"global_load_ushort": 16, "global_store_short": 16}),
    ],
)
def test_on_gfx942_each_fp16_vector_is_one_load_of_its_own_width(worker, vector, instructions):
    report = worker.compile(Layout(GEMM_A, Settings(vector_length=vector)))
    assert memory_instructions(report) == instructions
    assert report.scratch_bytes == 0
    assert report.vgprs >= 8


@needs_rocm
@pytest.mark.parametrize("target", AMD_TARGETS)
def test_the_report_is_for_the_target_asked_for(worker, target):
    load = "global_load_dwordx4" if target.startswith("gfx9") else "global_load_b128"
    assert worker.compile(Layout(GEMM_A, Settings(target=target))).instructions[load] == 2


@needs_rocm
def test_a_target_that_this_rocm_may_not_know_does_not_crash_it(worker):
    try:
        assert worker.compile(Layout(GEMM_A, Settings(target="gfx950"))).target == "gfx950"
    except BackendMissing as missing:
        assert "does not know gfx950" in str(missing)


@needs_rocm
def test_the_real_runtime_either_finds_a_card_or_says_so(worker, monkeypatch):
    # conda-forge's runtime needs its own libstdc++, and numpy would load the system's first.
    if (newer := ROCM / "lib/libstdc++.so.6").exists():
        monkeypatch.setenv("LD_PRELOAD", str(newer))
    try:
        assert worker.probe("hip").arch.startswith("gfx")
    except BackendMissing as missing:
        assert "ROCm finds no AMD card" in str(missing)


@needs_nvrtc
def test_a_second_build_for_nvidia_reports_the_same(worker):
    layout = Layout(GEMM_A, Settings(target="sm_90"))
    assert worker.compile(layout) == worker.compile(layout)


@needs_nvrtc
@pytest.mark.parametrize("name", [name for name in gallery_names() if name not in FAIL_TO_VERIFY])
def test_nvrtc_keeps_one_load_and_one_store_per_access(worker, name):
    layout = gallery_layout(name)
    on_nvidia = Settings(layout.dtype.name, "sm_90", contiguous_dim=layout.tensor.contiguous_dim)
    report = worker.compile(Layout(layout.encoding, on_nvidia))
    assert list(memory_instructions(report).values()) == [layout.traversal.num_access] * 2
    assert report.scratch_bytes == 0
