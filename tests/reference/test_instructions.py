"""The lowering against what clang 19 and clang 22 made of real CK's loads and stores."""

import json
from itertools import pairwise

import pytest

from cktile_engine import Document, resolve
from cktile_engine.document import Choice
from cktile_engine.hardware.memory_instructions import Support
from cktile_viz.cli.options import LayoutOptions
from tests.reference.rows import FOLDER, each_row

AGREEMENT = 0.95


def lowered(row):
    flags = row.get("options", [])
    given = {
        flag[2:].replace("-", "_"): int(value) if "vector" in flag else value
        for flag, value in pairwise(flags)
        if flag.startswith("--")
    }
    options = LayoutOptions(dtype=row["dtype"], target=row["target"], pad="--pad" in flags, **given)
    is_lds, is_load = row["space"] == "lds", row["op"] == "load"
    document = Document(row["source"], lds=Choice("MakeLds") if is_lds else None)
    layout = resolve(options.apply(document)).layout
    if is_lds:
        return layout.lds_reads() if is_load else layout.lds_writes
    return layout.loads if is_load else layout.stores


def width(accesses):
    return {Support.REFUSES: None, Support.DROPS: 0}.get(accesses.support, accesses.bytes_per_lane)


def rows_of(name):
    return list(map(json.loads, (FOLDER / f"{name}.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("name", ["instructions"])
def test_widths_and_mnemonics_are_the_compiler_s_and_a_miss_is_marked(name):
    rows, widths, mnemonics = rows_of(name), 0, 0
    for row in rows:
        accesses = lowered(row)
        suffix = "_clang22" if accesses.target.needs_newer_clang else ""
        is_right = width(accesses) == row[f"bytes_per_lane{suffix}"]
        widths += is_right
        mnemonics += accesses.instruction in (row[f"isa{suffix}"] or [None])
        newer = width(accesses.with_newer_clang or accesses)
        assert accesses.doubt or (is_right and newer == row.get("bytes_per_lane_clang22")), row[
            "id"
        ]
    assert widths >= AGREEMENT * len(rows)
    assert mnemonics >= AGREEMENT * len(rows)


@each_row("instructions")
def test_the_vector_is_ck_s(row):
    assert lowered(row).transfer.traversal.scalar_per_vector == row["ck_vector"]
