import json
import re
import subprocess
import sys

import pytest

from benchmarks.lds_on_card import cases as lds_cases
from cktile_engine import InputError, Layout, Settings
from cktile_gpu import BackendMissing, Case, Kernel, LayoutSpec, Op
from cktile_gpu.case import Packing
from cktile_gpu.kernels import SYMBOLS, kernel_source
from cktile_viz.gallery import FAIL_TO_VERIFY, gallery_names
from tests.gpu.test_operations import SWIZZLED
from tests.support import GEMM_A, ROCM, gallery_layout, needs_nvrtc, needs_rocm

AMD_TARGETS = ["gfx90a", "gfx942", "gfx1100", "gfx1201"]
BUILD = """
import json, sys
from cktile_gpu.backends import hip
for source in json.load(sys.stdin):
    print(hip.compile_source(source, sys.argv[1]).hex())
"""


def memory_instructions(report):
    starts = ("global_", "flat_", "buffer_", "scratch_", "ds_", "ld.global", "st.global")
    return {name: n for name, n in report.instructions.items() if name.startswith(starts)}


@needs_rocm
@pytest.mark.parametrize("target", AMD_TARGETS)
def test_hiprtc_builds_every_kernel(target):
    # Between them: both kinds of atomic add, a chain with masks, and a walk too long to unroll.
    swizzled = Case(Layout(GEMM_A, Settings("bf16", target), SWIZZLED.layout.lds), SWIZZLED.reader)
    linear = Settings(
        "fp32", target, lengths=(50, 64), pad=True, vector_length=1, linear_dims=(0, 1)
    )
    masked = Case(Layout(gallery_layout("rmsnorm").encoding, linear), moves=((1, 0),))
    checks = list(map(Kernel, Op))
    sums = [(Case(Layout(GEMM_A, Settings(t, target))), [Kernel.UPDATE]) for t in ("fp64", "fp8")]
    builds = (
        (swizzled, [each for each in Kernel if each is not Kernel.PATH]),
        (masked, checks),
        *sums,
    )
    sources = json.dumps([kernel_source(*build) for build in builds])
    out = subprocess.check_output([sys.executable, "-c", BUILD, target], input=sources, text=True)
    for (_, kernels), code in zip(builds, map(bytes.fromhex, out.split()), strict=True):
        assert code.startswith(b"\x7fELF")
        for word in (target, *(SYMBOLS[kernel] for kernel in kernels)):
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
    layout = Layout(GEMM_A, Settings(vector_length=vector))
    report = worker.compile(layout)
    assert memory_instructions(report) == instructions
    assert report.scratch_bytes == 0
    assert report.vgprs >= 8
    load, store = instructions.items()
    assert memory_instructions(worker.compile(layout, "read")) == dict([load], global_atomic_add=1)
    assert memory_instructions(worker.compile(layout, "write")) == dict([store])


@needs_rocm
@needs_nvrtc
@pytest.mark.parametrize(("case", "bits"), list(zip(lds_cases()[2::3], (32, 64, 128), strict=True)))
def test_the_lds_timing_repeats_one_instruction_of_the_layout_s_width(worker, case, bits):
    in_ptx = {32: "u32", 64: "v2.u32", 128: "v4.u32"}[bits]
    for kernel, amd, nvidia in (("lds-read", "read", "ld"), ("lds-write", "write", "st")):
        for arch, name in (
            ("gfx942", f"ds_{amd}_b{bits}"),
            ("sm_90", f"{nvidia}.volatile.shared.{in_ptx}"),
        ):
            counts = worker.compile(case, kernel, arch).instructions
            in_lds = {
                key: n for key, n in counts.items() if re.search("^ds_|^(ld|st).*shared", key)
            }
            assert in_lds == {name: 16}


@needs_rocm
def test_the_report_has_the_source_the_listing_and_what_the_kernel_uses(worker):
    report = worker.compile(SWIZZLED, "lds")
    assert "through_lds" in report.source
    assert "ds_read_b128" in report.listing
    assert (report.threads, report.lds_bytes) == (256, 8192)
    assert (report.occupancy.waves_per_simd, report.occupancy.most_waves_per_simd) == (8, 8)
    assert report.layout == LayoutSpec.of(SWIZZLED)


@needs_rocm
def test_any_target_that_rocm_knows_is_built_for(worker):
    report = worker.compile(Layout(GEMM_A), arch="gfx1030")
    assert {"gfx1030", *AMD_TARGETS} <= set(report.known_targets)
    assert "gfx700" not in report.known_targets
    assert (report.target, report.occupancy) == ("gfx1030", None)
    assert report.instructions["global_load_dwordx4"] == 2
    with pytest.raises(BackendMissing, match="does not know gfx9999"):
        worker.compile(Layout(GEMM_A), arch="gfx9999")
    with pytest.raises(InputError, match="named like"):
        worker.compile(Layout(GEMM_A), arch="-o x")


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
def test_a_second_build_for_nvidia_reports_the_same(worker, monkeypatch):
    monkeypatch.setenv("CKTILE_CACHE_DIR", "")
    layout = Layout(GEMM_A, Settings(target="sm_90"))
    assert worker.compile(layout) == worker.compile(layout)


@needs_nvrtc
def test_nvrtc_keeps_one_instruction_of_the_vector_s_width_per_access(worker):
    for name in (name for name in gallery_names() if name not in FAIL_TO_VERIFY):
        layout = gallery_layout(name)
        due = Packing.of(layout).rounds * layout.traversal.num_access
        for kernel, directions in (("copy", 2), ("read", 1), ("write", 1)):
            report = worker.compile(layout, kernel, "sm_90")
            moves = memory_instructions(report)
            assert list(moves.values()) == [due] * directions, (name, kernel)
            for mnemonic in moves:
                lanes, bits = re.search(r"(?:\.v(\d))?\.[a-z](\d+)$", mnemonic).groups(1)
                assert int(lanes) * int(bits) == 8 * layout.instruction_bytes, (name, kernel)
            assert report.scratch_bytes == 0, (name, kernel)
