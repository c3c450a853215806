"""Captures the six kernels that have answers, and CK's own examples, and counts what is read.

Usage: python -m benchmarks.capture_census [NAME ...], with the toolchain of `.ci/run`. It takes
about 20 minutes. The files for gfx950 are left out unless CLANG_22 names that compiler.
"""

import os
import sys
from collections import Counter
from pathlib import Path

from benchmarks.kernel_answers import FOLDER, KERNELS, differences
from cktile_engine import Document, InputError, resolve_path
from cktile_engine.findings import Severity
from cktile_engine.reports.paths import path_report
from cktile_gpu import GpuError, Toolchain, Worker

EXAMPLES = {
    "01_fmha/instances/fmha_fwd_v3_d128_fp16_nmask.cpp": "gfx950",
    **dict.fromkeys(
        [
            "04_img2col/image_to_column.cpp",
            "05_reduce/reduce.cpp",
            "09_topk_softmax/topk_softmax_api.cpp",
            "10_rmsnorm2d/example_rmsnorm2d_fwd.cpp",
            "11_add_rmsnorm2d_rdquant/example_add_rmsnorm2d_rdquant_fwd.cpp",
            "12_smoothquant/example_smoothquant.cpp",
            "14_moe_smoothquant/instances/moe_smoothquant_bf16_n1024_instance.cpp",
            "15_fused_moe/instances/fused_moegemm_fp16_m32.cpp",
            "19_gemm_multi_d/gemm_multi_d_fp16.cpp",
            "20_grouped_convolution/grouped_convolution_forward_bias_clamp.cpp",
            "21_elementwise/elementwise_example_transpose.cpp",
            "22_gemm_multi_abd/gemm_multi_abd_fp16.cpp",
            "36_pooling/pool3d.cpp",
            "39_copy/copy_basic.cpp",
        ],
        "gfx942",
    ),
    "35_batched_transpose/batched_transpose_api.cpp": "gfx950",
}


def counts_of(document: Document) -> Counter[str]:
    assert document.capture
    found = Counter(kernels=1, unread=len(document.capture.unread))
    if document.stages:
        resolved = resolve_path(document)
        found["read"] = sum(bool(s.compiled and s.compiled.sites) for s in document.stages)
        linked = [each.name for each in resolved.path if each.role.num_inputs]
        found["followed"] = sum(resolved.path.arrival(name) is not None for name in linked)
        found["open"] = len(linked) - found["followed"]
        found["errors"] = sum(each.severity is Severity.ERROR for each in resolved.findings)
    return found


def main(wanted: list[str]) -> int:
    examples = Path(os.environ["CK_ROOT"], "example/ck_tile")
    files = {FOLDER / f"{name}.cpp": row["target"] for name, row in KERNELS.items()}
    files |= {examples / name: target for name, target in EXAMPLES.items()}
    totals, failures = Counter[str](), 0
    with Worker() as worker:
        for file, target in files.items():
            compiler = os.environ.get("CLANG_22") if target == "gfx950" else None
            if (target == "gfx950" and not compiler) or not any(w in str(file) for w in wanted):
                continue
            try:
                found = worker.capture(
                    file, Toolchain(None, compiler, None, (str(file.parents[1]),)), target
                )
            except (GpuError, InputError) as failure:
                print(f"{file.name}: {failure}")
                failures += 1
                continue
            counts = sum(map(counts_of, found), Counter[str]())
            faults = []
            if file.parent == FOLDER:
                faults = list(
                    differences(file.stem, path_report(resolve_path(found[0]), "")["kernels"][0])
                )
            else:
                totals += counts
            print(
                f"{file.name}: {dict(counts)}",
                *(each[:200] for each in faults),
                sep="\n  ",
                flush=True,
            )
            failures += len(faults) + counts["errors"]
    print(f"CK's examples: {dict(totals)}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or [""]))
