"""Compiles random loads and stores with real CK, and records the instructions of two compilers.

    python -m benchmarks.instructions clang++-19 clang++-22 --seeds 0 300 > instructions.jsonl

`tests/reference/test_instructions.py` compares the engine with files of this form.
"""

import argparse
import json
import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import Any

from benchmarks.instruction_cases import THREADS, random_case, vector_cases
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.hardware.targets import get_target
from cktile_gpu import GpuError, Toolchain
from cktile_gpu.real_ck.toolchain import find_compiler
from cktile_gpu.real_ck.unit import Part, assemble, read_kernel, render

_BATCH = 100
_WIDTHS = {"8": 1, "16": 2, "32": 4, "64": 8, "96": 12, "128": 16, "byte": 1, "short": 2}
_WIDTHS |= {"dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16}

# Registers come from and go to plain pointers, whose instructions are neither ds_ nor buffer_.
_KERNEL = """
namespace ck_tile::case_{n} {{
{source}
extern "C" __global__ __launch_bounds__({threads})
void access_{n}({T}* memory, {T}* registers, int rows, int columns, int pitch) {{
    constexpr auto distribution = make_static_tile_distribution(Tile{{}});
    constexpr auto lengths = make_tuple(number<distribution.get_lengths()[number<0>{{}}]>{{}},
                                        number<distribution.get_lengths()[number<1>{{}}]>{{}});
    {view}
    auto window = make_tile_window(view, lengths, {{0, 0}}, distribution);
    auto tile = make_static_distributed_tensor<{T}>(distribution);
    {before}
    static_for<0, tile.get_thread_buffer_size(), 1>{{}}([&](auto i) {{
        auto& outside = registers[i * {threads} + threadIdx.x];
        auto& inside = tile.get_thread_buffer()(i);
        {copy};
    }});
    {after}
}}
}}
"""
_LDS_VIEW = """
    constexpr index_t size = MakeLds().get_element_space_size() * sizeof({T});
    __shared__ __attribute__((aligned(16))) char bytes[size];
    auto* lds = reinterpret_cast<{T}*>(bytes); // a packed type has a constructor, which LDS forbids
    asm volatile("" : : "v"(&lds[0]) : "memory"); // or an array never written is optimised away
    auto view = make_tensor_view<address_space_enum::lds>(&lds[0], MakeLds());
"""
_GLOBAL_VIEW = """
    auto naive = make_naive_tensor_view<address_space_enum::global>(
        memory, make_tuple(rows, columns), make_tuple(pitch, 1), number<{0}>{{}}, number<{1}>{{}});
    auto view = {2};
"""


def kernel(n: int, case: dict[str, Any]) -> str:
    element, is_load = DTYPES[case["dtype"]].ck_names[0], case["op"] == "load"
    if options := case.get("options"):
        promise = (options[options.index(f"--vector-{key}") + 1] for key in ("length", "stride"))
        padded = "pad_tensor_view(naive, lengths, sequence<1, 1>{})"
        view = _GLOBAL_VIEW.format(*promise, padded if "--pad" in options else "naive")
    else:
        view = _LDS_VIEW.format(T=element)
    return _KERNEL.format(
        n=n,
        source=case["source"],
        threads=THREADS,
        T=element,
        view=view,
        before="tile = load_tile(window);" if is_load else "",
        copy="outside = inside" if is_load else "inside = outside",
        after="" if is_load else "store_tile(window, tile); block_sync_lds();",
    )


def compiled(cases: list[dict[str, Any]], program: str) -> list[dict[str, int] | None]:
    """Each case's memory instructions by mnemonic, or `None` where CK refuses it."""
    target, compiler = cases[0]["target"], find_compiler(Toolchain(compiler=program))
    # HIP 6.2's headers need a macro that clang 22 no longer defines.
    macro = f"-D__AMDGCN_WAVEFRONT_SIZE={get_target(target).wave_size}"
    compiler = replace(compiler, command=(*compiler.command, macro, "-DNDEBUG"))
    parts = [Part("case", kernel(n, case)) for n, case in enumerate(cases)]
    prelude = render("window.hip", has_device_library=compiler.has_device_library)
    try:
        assembly, errors = assemble(compiler, target, prelude, parts)
    except GpuError as failure:  # an assertion that clang traces back to no case
        if "static assertion" not in str(failure):
            raise
        half = len(cases) // 2
        return compiled(cases[:half], program) + compiled(cases[half:], program) if half else [None]

    def counts(n: int) -> dict[str, int]:
        found = read_kernel(assembly, f"access_{n}").listing
        return dict(
            Counter(re.findall(r"^ +((?:ds|buffer)_(?:read|write|load|store)\w+)", found, re.M))
        )

    return [None if part in errors else counts(n) for n, part in enumerate(parts)]


def bytes_per_lane(isa: dict[str, int]) -> int:
    """The width that moves most bytes. `ds_read2_b64` is two accesses of 8."""
    moved = Counter[int]()
    for mnemonic, times in isa.items():
        size = re.findall(r"_(?:[bui](\d+)|[us]?(byte|short|dword\w*?))(?=_|$)", mnemonic)[0]
        width = _WIDTHS["".join(size)]
        moved[width] += (
            width * times * (2 if re.search(r"(read|write|load_|store_)2", mnemonic) else 1)
        )
    return max(moved, key=lambda width: (moved[width], width), default=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clang19", help="or - for a target that it does not know")
    parser.add_argument("clang22")
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, _BATCH))
    parser.add_argument("--target", default="gfx942")
    parser.add_argument("--vectors", action="store_true", help="odd and long vectors instead")
    given = parser.parse_args()
    drawn = (random_case(seed, given.target) for seed in range(*given.seeds))
    pending = vector_cases(given.target) if given.vectors else drawn
    while cases := list(islice(pending, _BATCH)):
        for suffix, program in (("", given.clang19), ("_clang22", given.clang22)):
            # What CK refuses, it refuses under any compiler.
            wanted = [case for case in cases if case.get("isa", {}) is not None and program != "-"]
            for case, isa in zip(wanted, wanted and compiled(wanted, program), strict=True):
                case[f"isa{suffix}"] = isa
                case[f"bytes_per_lane{suffix}"] = None if isa is None else bytes_per_lane(isa)
        print(*map(json.dumps, cases), sep="\n", flush=True)


if __name__ == "__main__":
    main()
