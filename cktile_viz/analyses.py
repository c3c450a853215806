"""Whether a layout is good, in words."""

from collections.abc import Callable

from cktile_engine.analysis.coalescing import coalescing
from cktile_engine.analysis.lds import (
    BankMap,
    LdsCost,
    lds_read_cost,
    lds_read_map,
    lds_write_cost,
    lds_write_map,
)
from cktile_engine.analysis.matrix_operands import matrix_operands
from cktile_engine.analysis.reduction import reduction_costs
from cktile_engine.analysis.swizzle import Cure, Cures
from cktile_engine.exports.phrases import coalescing_text, collisions_text
from cktile_engine.layout import Layout
from cktile_engine.wording import sentence, size
from cktile_viz.describe import Rows, lds_text


def analysis_rows(layout: Layout, reader: Layout | None = None) -> Rows:
    """`reader` is the layout that reads this one from LDS, if it is another."""
    read = _lds(lds_read_cost(layout, reader), lambda: lds_read_map(layout, reader))
    return [
        ("Coalescing", coalescing_text(coalescing(layout))),
        ("LDS write", _lds(lds_write_cost(layout), lambda: lds_write_map(layout))),
        ("LDS read", read),
        ("Matrix operand", "\n".join(matrix_operands(layout).sentences)),
        *(
            (f"Reduce X{cost.x}", "\n".join([cost.sentence, cost.left, *cost.notes]))
            for cost in reduction_costs(layout)
        ),
    ]


def _lds(cost: LdsCost, find_banks: Callable[[], BankMap]) -> str:
    if cost.ways == 1:
        return lds_text(cost)
    banks = find_banks()
    return f"{lds_text(cost)}\n{collisions_text(banks, *banks.worst)}"


def cure_rows(cures: Cures) -> list[tuple[str, ...]]:
    """Under the titles write, read, LDS and buffer."""
    now = "Now", _ways(cures.write), _ways(cures.read), size(cures.n_bytes), ""
    return [now, ("Padding", *_cells(cures.padding)), ("XOR", *_cells(cures.xor))]


def _cells(cure: Cure) -> tuple[str, str, str, str]:
    buffer = cure.buffer
    space = size(buffer.n_bytes) + f" (+{size(buffer.extra_bytes)})" * bool(buffer.extra_bytes)
    idle = "none is needed" if cure.is_free else "none helps"
    what = sentence(buffer.summary if buffer.scheme else idle)
    return _ways(cure.write), _ways(cure.read), space + ", too large" * (not cure.fits), what


def _ways(cost: LdsCost) -> str:
    return f"{f'{cost.ways}-way' if cost.ways > 1 else 'free'} at {cost.bytes_per_lane} B"
