"""Whether a layout is good, in words."""

from cktile_engine.analysis.banks import LdsCost
from cktile_engine.analysis.coalescing import coalescing
from cktile_engine.analysis.matrix_operands import matrix_operands
from cktile_engine.analysis.reduction import reduction_costs
from cktile_engine.hardware.memory_instructions import Support
from cktile_engine.layout import Layout
from cktile_engine.reports.phrases import coalescing_text, lds_text
from cktile_engine.search.swizzle import Cure, Cures
from cktile_engine.wording import sentence, size
from cktile_viz.describe import Rows


def analysis_rows(layout: Layout, reader: Layout | None = None) -> Rows:
    """`reader` is the layout that reads this one from LDS, if it is another."""
    rows = [("Coalescing", coalescing_text(coalescing(layout)))]
    loads, stores = layout.loads, layout.stores
    if stores.bytes_per_lane != loads.bytes_per_lane or stores.support is Support.DROPS:
        rows.append(("Store coalescing", coalescing_text(coalescing(layout, store=True))))
    return [
        *rows,
        *_lds_rows(layout, reader),
        ("Matrix operand", "\n".join(matrix_operands(layout).sentences)),
        *(
            (f"Reduce X{cost.x}", "\n".join([cost.sentence, cost.left, *cost.notes]))
            for cost in reduction_costs(layout)
        ),
    ]


def _lds_rows(layout: Layout, reader: Layout | None) -> Rows:
    if layout.lds_problem:
        return [("LDS", f"not known, since {layout.lds_problem}")]
    return [
        ("LDS write", lds_text(layout.lds_writes, in_full=True)),
        ("LDS read", lds_text(layout.lds_reads(reader), in_full=True)),
    ]


def cure_rows(cures: Cures) -> list[tuple[str, ...]]:
    """Under the titles write, read, LDS and buffer."""
    now = "Now", _ways(cures.write), _ways(cures.read), size(cures.n_bytes), ""
    return [now, ("Padding", *_cells(cures, cures.padding)), ("XOR", *_cells(cures, cures.xor))]


def _cells(cures: Cures, cure: Cure) -> tuple[str, str, str, str]:
    buffer = cure.buffer
    space = size(buffer.n_bytes) + (f" (+{size(buffer.extra_bytes)})" if buffer.extra_bytes else "")
    space += "" if cure.fits else ", too large"
    return _ways(cure.write), _ways(cure.read), space, sentence(_what(cures, cure))


def _what(cures: Cures, cure: Cure) -> str:
    helps = cures.is_helped_by(cure)
    if cure.buffer.scheme:
        return cure.buffer.summary + ("" if helps else " (no better than now)")
    if helps:
        return "the plain packed tile, which is better than the present buffer"
    return "none is needed" if cure.is_free and not cures.has_conflicts else "none helps"


def _ways(cost: LdsCost) -> str:
    return f"{f'{cost.ways}-way' if cost.ways > 1 else 'free'} at {cost.bytes_per_lane} B"
