"""The finding for a chosen LDS buffer whose write has bank conflicts."""

from collections.abc import Iterator
from dataclasses import replace

from cktile_engine.analysis.lds import lds_write_cost, lds_write_map
from cktile_engine.findings import Finding, note
from cktile_engine.layout import Layout
from cktile_engine.wording import doubts_text

_MOST_SLOTS = 1 << 16  # it runs at every keystroke; a larger tile hardly fits in LDS


def check_lds_write(layout: Layout) -> Iterator[Finding]:
    """Only a note, since a write's conflict may be the price of a free read."""
    slots = layout.encoding.num_threads * layout.encoding.thread_buffer_size
    if not (layout.lds or layout.settings.lds_strides) or slots > _MOST_SLOTS:
        return
    if (cost := lds_write_cost(layout)).ways <= 1:
        return
    finding = note(
        "lds-conflict",
        f"The {cost.bytes_per_lane} B write to the chosen LDS buffer has a {cost.ways}-way bank "
        f"conflict, in {cost.total_conflict_cycles} of its {cost.total_cycles} cycles"
        f"{doubts_text(cost.doubts)}",
        fix="Let swizzle search for a padding or an XOR that frees it.",
    )
    conflicts = lds_write_map(layout).in_conflict
    yield replace(finding, elements=layout.distribution.in_tile(conflicts, False))
