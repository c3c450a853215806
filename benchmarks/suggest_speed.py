"""How long the analyses take on a keystroke, and `suggest` and `swizzle` on a click."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from benchmarks.figures import Figure, at_most, median_seconds, report
from cktile_engine import Encoding, Layout, Settings, resolve
from cktile_engine.analysis import bandwidth
from cktile_engine.analysis.banks import lds_read_cost, lds_read_map, lds_write_cost
from cktile_engine.analysis.coalescing import coalescing, line_map
from cktile_engine.editing.starters import new_layout
from cktile_engine.search.requests import Request
from cktile_engine.search.suggest import suggest
from cktile_engine.search.swizzle import find_cures
from cktile_engine.wording import shape

COALESCING_MILLISECONDS, SUGGEST_SECONDS = 1.0, 1.0
READER = Layout(Encoding([], [[16], [4, 8]], [[2, 1]], [[0, 0]], [2], [1]))


def lds_costs(layout: Layout) -> object:
    return lds_write_cost(layout), lds_read_cost(layout)


def milliseconds(analysis: Callable[[Layout], object], layout: Layout) -> float:
    """On a new layout each time, as after a keystroke."""
    return 1e3 * median_seconds(lambda: analysis(replace(layout)), 7)


def search(request: Request) -> object:
    """From cold, up to the words and the text of every suggestion."""
    bandwidth._count_requests.cache_clear()
    bandwidth._overhang.cache_clear()
    return [(each.reason, each.document) for each in suggest(request).candidates]


def figures() -> Iterator[Figure]:
    for tile in ((256, 128), (1024, 1024)):
        packed = resolve(new_layout(tile, "fp16", 256, "gfx942")).layout
        assert packed
        swizzled = replace(packed, lds=find_cures(packed, READER).xor.buffer.descriptor)
        others = {
            "LDS costs": milliseconds(lds_costs, packed),
            "through an XOR": milliseconds(lds_costs, swizzled),
            "line map": milliseconds(line_map, packed),
            "bank map": milliseconds(lds_read_map, packed),
            "swizzle": milliseconds(partial(find_cures, reader=READER), packed),
        }
        detail = ", ".join(f"{name} {taken:.2g}" for name, taken in others.items())
        taken = milliseconds(coalescing, packed)
        yield at_most(f"Coalescing of {shape(tile)}, ms", taken, COALESCING_MILLISECONDS, detail)
    requests = {
        "on gfx942": Request((256, 128), 256),
        "on sm_90": Request((256, 128), 256, Settings(target="sm_90")),
        "with an LDS reader": Request((256, 128), 256, partner=READER),
    }
    for name, request in requests.items():
        taken = median_seconds(partial(search, request), 3)
        yield at_most(f"Suggest for 256 × 128 {name}, s", taken, SUGGEST_SECONDS)


if __name__ == "__main__":
    report(figures())
