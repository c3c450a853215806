"""The standalone program of `export --format hip`."""

import subprocess

import pytest

from cktile_engine import InputError, Layout, Settings
from cktile_gpu import Toolchain
from cktile_gpu.program import export_program
from cktile_gpu.real_ck.toolchain import find_compiler
from tests.support import GEMM_A, gallery_layout, needs_nvidia, needs_real_ck

# The toolchain for the real CK is a clang with HIP's headers, or hipcc.
LAYOUT = Layout(GEMM_A, Settings("fp8", lengths=(200, 1000), strides=(1002, 1), origin=(3, 4)))


@needs_real_ck
@pytest.mark.parametrize(
    ("side", "words"),
    [("--cuda-device-only", "global_load_ushort"), ("--cuda-host-only", "hipLaunchKernel")],
)
def test_clang_builds_both_sides_with_hip_s_own_headers(tmp_path, side, words):
    (tmp_path / "tile.hip").write_text(export_program(LAYOUT))
    command = [*find_compiler(Toolchain()).for_target("gfx942"), "-std=c++17", "-O3", side, "-S"]
    subprocess.run([*command, "tile.hip", "-o", "tile.s"], cwd=tmp_path, check=True)
    assert words in (tmp_path / "tile.s").read_text()


@needs_nvidia
@pytest.mark.parametrize(
    ("layout", "fault", "status"),
    [
        (LAYOUT, ("", ""), 0),
        (gallery_layout("layernorm-gamma"), ("", ""), 0),
        (LAYOUT, ("window_origin(), threadIdx.x);", "window_origin(), threadIdx.x ^ 1);"), 1),
        (LAYOUT, ("(blockIdx.x * kRounds", "((blockIdx.x | 1) * kRounds"), 1),
    ],
)
def test_on_a_card_it_passes_unless_a_fault_is_planted(tmp_path, layout, fault, status):
    (tmp_path / "tile.hip").write_text(export_program(layout).replace(*fault))
    command = ["nvcc", "-O3", "-std=c++17", "-arch=native", "-x", "cu", "tile.hip", "-o", "tile"]
    subprocess.run(command, cwd=tmp_path, check=True)
    run = subprocess.run([tmp_path / "tile"], capture_output=True, text=True, check=False)
    assert run.returncode == status, run.stdout
    assert status or ("0 mismatches" in run.stdout and "write only" in run.stdout)


@pytest.mark.parametrize(
    "settings", [Settings(lengths=(50, 64), pad=True), Settings(target="gfx1100")]
)
def test_a_layout_that_cannot_be_timed_gets_no_program(settings):
    with pytest.raises(InputError, match="cannot be measured"):
        export_program(Layout(GEMM_A, settings))
