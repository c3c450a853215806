"""A real worker whose kernel templates have a fault planted in them."""

import sys

from cktile_gpu import Worker, kernels, worker

LOAD_STARTS = "const GlobalWindow window = global_window(moves);"
FAULTS = {
    "two lanes swapped": (
        "guarded.hip",
        "(window_origin(), threadIdx.x);",
        "(window_origin(), threadIdx.x ^ 6 * (threadIdx.x % 64 == 3 || threadIdx.x % 64 == 5));",
    ),
    "a register moved": ("window.hip", "return {d, step,", "return {d ^ kVector, step,"),
    "a wrong stride": (
        "constants.jinja",
        "{{ c.coefficients[loop.index0] }};",
        "{{ c.coefficients[loop.index0] % 4096 or 4096 - 256 }};",
    ),
    "the other order": ("window.hip", "else if (kSnake)", "else if (!kSnake)"),
    "no masks": ("window.hip", "kPack), place.valid};", "kPack), true};"),
    "no move": ("window.hip", "start = start + step;", ""),
    "a write past the window": (
        "guarded.hip",
        "view().write(in_view(place), piece);",
        "view().write(in_view(place), piece), data[count - 1] = 1;",
    ),
    "a write past the guard": (
        "store.hip",
        "store(global_window(moves),",
        "Global{tensor, first, count, escapes}.admits({first + count, threadIdx.x == 0}, 1);"
        "store(global_window(moves),",
    ),
    "an overwrite": (
        "update.hip",
        "atomicAdd(reinterpret_cast<{{ add.cpp }}*>(to), same_bits<{{ add.cpp }}>(values[0]));",
        "*to = values[0];",
    ),
    "one replica adds": (
        "update.hip",
        "const Global memory",
        "if (threadIdx.x >= 64) return; const Global memory",
    ),
    "no xor": ("constants.jinja", " ^ ({{ up[0] }} % {{ c.lengths[1] }})", ""),
    "a reader that stays": ("through_lds.hip", "read_origin(position)", "read_origin(0)"),
    "waves for issues": (
        "async_load.hip",
        "run_start<Issues>(turn.access, threadIdx.x / kWaveSize)",
        "run_start<Issues>(threadIdx.x / kWaveSize, turn.access)",
    ),
    "no base": ("stages.hip", "kBase = {{ stage.base }}", "kBase = 0"),
    "a read from the wrong wave": (
        "path.hip",
        "fetch<S>(block, cell_of<S>(window, threadIdx.x, turn",
        "fetch<S>(block, cell_of<S>(window, threadIdx.x ^ 128, turn",
    ),
    "an operand's neighbour": (
        "multiply.hip",
        "lane0 + of_b[place / S::kRunB % groups]",
        "lane0 + (of_b[place / S::kRunB % groups] ^ 1)",
    ),
    "one slice for all": (
        "path.hip",
        "wanted = origin_of<S>(window) +",
        "wanted = origin_of<S>(0) +",
    ),
    "a direct load without lanes": ("path.hip", "run + lane * spacing", "run + lane / 2 * spacing"),
    "no exchange": ("path.hip", "asked.offset, column % run", "asked.offset, row"),
    "the other nibble": ("path.hip", "S::kIsHighFirst ?", "!S::kIsHighFirst ?"),
    "one scale for all": ("multiply.hip", "lanes == 64 ? place / 32 : 0", "0"),
    "a block skipped": ("bandwidth.hip", "(blockIdx.x * kSteps", "((blockIdx.x | 1) * kSteps"),
    "a read skipped": (
        "bandwidth.hip",
        "sum += sum_of(grains",
        "if (place.offset) sum += sum_of(grains",
    ),
    "a write skipped": (
        "bandwidth.hip",
        "GlobalView(target + base).write(place, same",
        "if (place.offset) GlobalView(target + base).write(place, same",
    ),
    "a plain copy of a part": ("bandwidth.hip", "Offset(blockIdx.x) * {{", "(blockIdx.x | 1) * {{"),
    "bad syntax": ("window.hip", "struct Walk {", "struct Walk {; oops"),
    "a wild write": ("load.hip", LOAD_STARTS, LOAD_STARTS + " *(volatile int*)8 = 1;"),
    "an endless loop": ("load.hip", LOAD_STARTS, LOAD_STARTS + " for (volatile int on = 1; on;);"),
}


def faulty_worker(fault, **options):
    return Worker([sys.executable, __file__, fault], **options)


if __name__ == "__main__":
    template, old, new = FAULTS[sys.argv[1]]
    read = kernels.kernel_file
    assert old in read(template), "the fault no longer fits the kernel"
    kernels.kernel_file = lambda name: read(name).replace(old, new if name == template else old)
    worker.serve()
