import json
import re
import subprocess
import sys

import pytest

from benchmarks.lds_on_card import cases as lds_cases
from benchmarks.same_instructions import layout_of, our_widths, recorded_rows, widths
from cktile_engine import InputError, Layout, Settings
from cktile_gpu import BackendMissing, Case, Kernel, LayoutSpec, Op
from cktile_gpu.case import Packing
from cktile_gpu.kernels import LDS_ROUND, SYMBOLS, kernel_file, kernel_source, pattern_timer_source
from cktile_gpu.real_ck.toolchain import bare_command
from cktile_gpu.real_ck.unit import read_kernel
from cktile_gpu.refusals import why_not
from cktile_viz.gallery import FAIL_TO_VERIFY, gallery_names
from tests.gpu.test_operations import SWIZZLED
from tests.support import (
    CLANG_22,
    GEMM_A,
    ROCM,
    gallery_layout,
    needs_clang_22,
    needs_nvrtc,
    needs_rocm,
    sample_of,
)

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
    checks = [Kernel(op) for op in Op if not why_not(masked, op)]
    sums = [(Case(Layout(GEMM_A, Settings(t, target))), [Kernel.UPDATE]) for t in ("fp64", "fp8")]
    builds = (
        (swizzled, [each for each in Kernel if each not in (Kernel.PATH, Kernel.ASYNC)]),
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
def test_a_misaligned_vector_is_whole_on_amd_as_in_ck(worker):
    layout = Layout(GEMM_A, Settings(strides=(4097, 1), vector_length=8))
    load, store = {"buffer_load_dwordx4": 2}, {"buffer_store_dwordx4": 2}
    report = worker.compile(layout)
    assert (memory_instructions(report), report.notes) == (load | store, ())
    assert memory_instructions(worker.compile(layout, "read")) == load | {"global_atomic_add": 1}
    assert memory_instructions(worker.compile(layout, "write")) == store
    for kernel, instructions in (("load", load), ("store", store)):
        assert instructions.items() <= worker.compile(layout, kernel).instructions.items()


@needs_nvrtc
def test_on_nvidia_it_is_split_and_a_note_says_so(worker):
    layout = Layout(GEMM_A, Settings(strides=(4097, 1), vector_length=8))
    assert "split into 8 aligned pieces of 2 B" in worker.compile(layout, arch="sm_90").notes[0]


@needs_rocm
@pytest.mark.parametrize("row", sample_of(recorded_rows()[3::12], 2), ids=lambda row: row["id"])
def test_the_loads_and_stores_are_real_ck_s_with_run_time_strides_and_masks(worker, row):
    assert our_widths(worker, layout_of(row))[row["op"]] == widths(row["isa"], row["op"])


@needs_rocm
@needs_nvrtc
def test_the_lds_timing_repeats_one_instruction_of_the_layout_s_width(worker):
    case = lds_cases()[-1]
    for kernel, amd, nvidia in (("lds-read", "read", "ld"), ("lds-write", "write", "st")):
        assert worker.compile(case, kernel, "gfx942").instructions[f"ds_{amd}_b128"] == LDS_ROUND
        listing = worker.compile(case, kernel, "sm_90").listing
        assert listing.count(f"{nvidia}.volatile.shared.v4.u32") == LDS_ROUND


@needs_clang_22
@pytest.mark.parametrize("target", ["gfx942", "gfx950", "gfx1201"])
def test_no_timed_lds_instruction_waits_for_the_one_before(target):
    kinds = [(f"k{w}{int(r)}", w, r) for w in (1, 2, 4, 8, 12, 16) for r in (True, False)]
    source = kernel_file("clang_prelude.h") + pattern_timer_source(kinds)
    command = [*bare_command(CLANG_22, target), "-O3", "-w", "-S", "-o-", "-"]
    assembly = subprocess.check_output(command, input=source, text=True)
    for name, width, is_read in kinds:
        assert_timed_back_to_back(read_kernel(assembly, name).listing, width, is_read)


@needs_rocm
@pytest.mark.parametrize("target", AMD_TARGETS)
def test_nor_does_it_with_hiprtc(worker, target):
    assert_timed_back_to_back(worker.compile(lds_cases()[-1], "lds-read", target).listing, 16, True)


def assert_timed_back_to_back(listing, width, is_read):
    found = re.findall(r"ds_\w+|(?:lgkm|ds)cnt\b", listing)
    first = next(at for at, word in enumerate(found) if word.startswith("ds_"))
    ballast, own = found[first : first + 2]
    assert found[first : first + 2 * LDS_ROUND] == [ballast, own] * LDS_ROUND
    assert sum(word.startswith("ds_") for word in found) == 2 * LDS_ROUND
    assert re.fullmatch(rf"ds_{'(read|load)' if is_read else '(write|store)'}_[bu]{8 * width}", own)


@needs_rocm
def test_the_report_has_the_source_the_listing_and_what_the_kernel_uses(worker):
    report = worker.compile(SWIZZLED, "lds", "gfx942")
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
    assert report.instructions["buffer_load_dwordx4"] == 2
    with pytest.raises(BackendMissing, match="does not know gfx9999"):
        worker.compile(Layout(GEMM_A), arch="gfx9999")
    with pytest.raises(InputError, match="named like"):
        worker.compile(Layout(GEMM_A), arch="-o x")


@needs_rocm
@pytest.mark.parametrize("target", AMD_TARGETS)
def test_the_report_is_for_the_target_asked_for(worker, target):
    load = "buffer_load_dwordx4" if target.startswith("gfx9") else "buffer_load_b128"
    assert worker.compile(Layout(GEMM_A, Settings(target=target))).instructions[load] == 2


@needs_clang_22
@pytest.mark.parametrize(
    ("dtype", "atomic"),
    [("fp32", "add_f32"), ("fp16", "pk_add_f16"), ("bf16", "pk_add_bf16"), ("int32", "add")],
)
def test_clang_builds_for_a_target_that_hiprtc_lacks_with_ck_s_atomics(
    own_worker, monkeypatch, tmp_path, dtype, atomic
):
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    report = own_worker.compile(Layout(GEMM_A, Settings(dtype, "gfx950")), "update", "", CLANG_22)
    assert report.instructions[f"buffer_atomic_{atomic}"] == (16 if "32" in dtype else 8)
    assert "clang version 22" in report.compiler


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
    for name in sample_of((name for name in gallery_names() if name not in FAIL_TO_VERIFY), 3):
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
