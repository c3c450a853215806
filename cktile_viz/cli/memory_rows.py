"""The rows of `inspect` about global memory and LDS."""

from cktile_engine.analysis.coalescing import coalescing
from cktile_engine.analysis.lds import lds_read_map, lds_write_map
from cktile_engine.exports.phrases import coalescing_text, collisions_text
from cktile_engine.layout import Layout
from cktile_viz import describe


def memory_rows(layout: Layout, reader: Layout | None) -> describe.Rows:
    rows = [("Coalescing", coalescing_text(coalescing(layout)))]
    maps = lds_write_map(layout), lds_read_map(layout, reader)
    for (title, text), banks in zip(describe.lds_rows(layout, reader), maps, strict=True):
        rows.append((title, f"{text}\n{collisions_text(banks, *banks.worst)}".rstrip()))
    return rows
