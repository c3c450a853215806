"""The kernels' code for gfx950: what clang 22 makes of it, and what it does against a stand-in."""

import re
import subprocess
import sys

import pytest

from benchmarks.paths_on_card import is_agreed
from benchmarks.random_paths import KINDS, random_path
from cktile_engine import Encoding, InputError, Layout, Settings, resolve_path
from cktile_engine.editing.gemm_path import gemm_path
from cktile_gpu import Case, Kernel, Toolchain, Worker
from cktile_gpu.kernels import kernel_source
from cktile_gpu.real_ck.toolchain import find_compiler
from tests.support import CLANG_22, ROOT, needs_clang_22, needs_compiler

F8F6F4 = "WarpGemmMfma_f32_16x16x128_f8f6f4"


def gemm(name, side, k, **options):
    document = gemm_path((side, side, k), (1, 1), name, "gfx950", epilogue=False, **options)
    return Case.of_path(resolve_path(document).path)


def rows_of(dtype, vector, target="gfx950"):
    rows = Encoding([], [[2, 16], [4, vector]], [[1, 2]], [[1, 0]], [1, 2], [0, 1])
    return Layout(rows, Settings(dtype, target))


PATHS = {
    "16 bits": (
        lambda: gemm("WarpGemmMfmaF16F16F32M32N32K16", 32, 16, orders=["row"] * 2, direct=True),
        {"global_load_lds_dwordx4", "ds_read_b64_tr_b16"},
    ),
    "8 and 4 bits": (
        lambda: gemm(f"{F8F6F4}<fp8_t, pk_fp4_t>", 16, 128, orders=["column", "row"]),
        {"ds_read_b64_tr_b8", "ds_read_b64_tr_b4", "v_mfma_scale_f32_16x16x128_f8f6f4"},
    ),
    "6 bits": (
        lambda: gemm("WarpGemmMfma_f32_32x32x64_f8f6f4<pk_fp6x16_t, bf8_t>", 32, 64, direct=True),
        {"global_load_lds_dwordx3", "global_load_lds_dwordx4", "v_mfma_scale_f32_32x32x64_f8f6f4"},
    ),
}
DIRECT_LOADS = [("fp16", 2, "dword"), ("pk_fp6x16", 16, "dwordx3"), ("pk_fp4", 32, "dwordx4")]


def instructions_in(source):
    command = find_compiler(Toolchain(compiler=CLANG_22)).for_target("gfx950")
    command += ["-xhip", "--cuda-device-only", "-O1", "-include", "hip/hip_runtime.h"]
    assembly = subprocess.check_output([*command, "-S", "-o-", "-"], input=source, text=True)
    return set(re.findall(r"global_load_lds_\w+|ds_read\w+_tr_\w+|v_mfma\w+", assembly))


@pytest.fixture(scope="module")
def stand_in():
    with Worker([sys.executable, str(ROOT / "tests/gpu/stand_in/gfx950.py")]) as worker:
        yield worker


@needs_clang_22
@pytest.mark.parametrize("name", PATHS)
def test_a_path_compiles_to_the_real_instructions(name):
    make, instructions = PATHS[name]
    assert instructions_in(kernel_source(make(), [Kernel.PATH])) == instructions


@needs_clang_22
@pytest.mark.parametrize(("dtype", "vector", "width"), DIRECT_LOADS)
def test_so_does_a_direct_load(dtype, vector, width):
    source = kernel_source(rows_of(dtype, vector), [Kernel.ASYNC])
    assert instructions_in(source) == {f"global_load_lds_{width}"}


@needs_compiler
@pytest.mark.parametrize("name", PATHS)
def test_a_report_says_which_instructions_ran(worker, stand_in, name):
    make, instructions = PATHS[name]
    real, ordinary = (each.verify(make(), "host") for each in (stand_in, worker))
    assert (real.passed, ordinary.passed) == (True, True)
    assert {link.instruction for link in real.links} == {None, *instructions}
    assert {link.instruction for link in ordinary.links} == {None}
    assert any("Ordinary instructions" in note for note in ordinary.notes)
    assert any("The card's own instructions ran" in note for note in real.notes)


@needs_compiler
@pytest.mark.parametrize(("dtype", "vector"), [each[:2] for each in DIRECT_LOADS])
def test_a_direct_load_lands_where_the_engine_says(stand_in, dtype, vector):
    report = stand_in.verify(rows_of(dtype, vector), "host", ["async"])
    assert report.passed
    assert "The card's own instruction ran for the direct-to-LDS load." in report.notes


@needs_compiler
@pytest.mark.parametrize("kind", ["direct_to_lds", "transposing_read"])
def test_random_paths_do_as_the_engine_says_with_the_real_instructions(stand_in, kind):
    first = [each.__name__ for each in KINDS].index(kind)
    for case in map(random_path, range(first, 3 * len(KINDS), len(KINDS))):
        assert is_agreed(case, stand_in.verify(case, "host")), case.name


def test_a_width_that_the_target_lacks_is_refused(worker):
    with pytest.raises(InputError, match="gfx942 moves 4 B per lane, but the vector is 16 B"):
        worker.verify(rows_of("fp16", 8, "gfx942"), "host", ["async"])
