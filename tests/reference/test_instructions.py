"""The lowering against what clang 19 and clang 22 made of real CK's loads and stores."""

import json

import pytest

from benchmarks.same_instructions import layout_of
from cktile_engine.hardware.memory_instructions import Support
from tests.reference.rows import FOLDER, each_row

AGREEMENT = 0.95


def lowered(row):
    layout, is_load = layout_of(row), row["op"] == "load"
    if row["space"] == "lds":
        return layout.lds_reads() if is_load else layout.lds_writes
    return layout.loads if is_load else layout.stores


def width(accesses):
    return {Support.REFUSES: None, Support.DROPS: 0}.get(accesses.support, accesses.bytes_per_lane)


def rows_of(name):
    return list(map(json.loads, (FOLDER / f"{name}.jsonl").read_text().splitlines()))


@pytest.mark.parametrize(
    "name", ["instructions", pytest.param("random_instructions", marks=pytest.mark.slow)]
)
def test_widths_and_mnemonics_are_a_compiler_s_and_every_miss_is_marked(name):
    rows, widths, newer_widths, mnemonics = rows_of(name), 0, 0, 0
    for row in rows:
        accesses = lowered(row)
        newer = row.get("bytes_per_lane_clang22")
        older = row.get("bytes_per_lane", newer)
        widths += width(accesses) in (older, newer)
        newer_widths += width(accesses.with_newer_clang or accesses) == newer
        emitted = {**(row.get("isa") or {}), **(row.get("isa_clang22") or {})}
        mnemonics += accesses.instruction in (emitted or [None])
        assert accesses.doubt or width(accesses) == older, row["id"]
    assert min(widths, newer_widths, mnemonics) >= AGREEMENT * len(rows)


@each_row("vector_instructions")
def test_ck_refuses_and_drops_the_vectors_that_we_say(row):
    accesses = lowered(row)
    due = Support.REFUSES if row["isa"] is None else Support.MOVES if row["isa"] else Support.DROPS
    assert accesses.support is due
    assert accesses.doubt or width(accesses) == row["bytes_per_lane"]


@each_row("instructions")
def test_the_vector_is_ck_s(row):
    assert lowered(row).transfer.traversal.scalar_per_vector == row["ck_vector"]
