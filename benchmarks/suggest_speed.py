"""How long the analyses take on a keystroke, and `suggest` and `swizzle` on a click."""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cktile_engine import Encoding, Layout, Settings, resolve
from cktile_engine.analysis import bandwidth, traffic
from cktile_engine.analysis.coalescing import coalescing, line_map
from cktile_engine.analysis.lds import lds_read_cost, lds_read_map, lds_write_cost
from cktile_engine.analysis.suggest import Request, suggest
from cktile_engine.analysis.swizzle import find_cures
from cktile_engine.editing import new_layout

TARGET_SECONDS = 1.0
READER = Layout(Encoding([], [[16], [4, 8]], [[2, 1]], [[0, 0]], [2], [1]))


def milliseconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def lds_costs(layout: Layout) -> object:
    return lds_write_cost(layout), lds_read_cost(layout)


def on_a_new_layout(analysis: Callable[[Layout], object], layout: Layout) -> None:
    analysis(replace(layout))


def search(request: Request) -> object:
    """From cold, up to the words and the text of every suggestion."""
    traffic._count_requests.cache_clear()
    bandwidth._overhang.cache_clear()
    return [(each.reason, each.document) for each in suggest(request).candidates]


def main() -> int:
    for tile in ((256, 128), (1024, 1024)):
        packed = resolve(new_layout(tile, "fp16", 256, "gfx942")).layout
        assert packed
        swizzled = replace(packed, lds=find_cures(packed, READER).xor.buffer.descriptor)
        rows: dict[str, tuple[Callable[[Layout], object], Layout]] = {
            "coalescing": (coalescing, packed),
            "LDS costs": (lds_costs, packed),
            "LDS costs through an XOR": (lds_costs, swizzled),
            "line map": (line_map, packed),
            "bank map": (lds_read_map, packed),
            "swizzle": (partial(find_cures, reader=READER), packed),
        }
        for name, row in rows.items():
            taken = milliseconds(partial(on_a_new_layout, *row), 7)
            print(f"{tile[0]:4} × {tile[1]:<4} {name:25} {taken:7.2f} ms")
    requests = {
        "on gfx942": Request((256, 128), 256),
        "on sm_90": Request((256, 128), 256, Settings(target="sm_90")),
        "on gfx942, with a reader": Request((256, 128), 256, partner=READER),
    }
    times = [milliseconds(partial(search, request), 3) for request in requests.values()]
    for name, taken in zip(requests, times, strict=True):
        print(f"suggest 256 × 128 {name}: {taken:.0f} ms")
    print(f"The target is {TARGET_SECONDS:g} s")
    return int(max(times) > 1e3 * TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
