"""Our timed kernel's global loads and stores, beside those that real CK was compiled to.

Usage: python -m benchmarks.same_instructions, with hiprtc. It takes about three minutes.
"""

import json
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from cktile_engine import Document, Layout, resolve
from cktile_engine.document import Choice
from cktile_engine.hardware.memory_instructions import moved_by
from cktile_gpu import Worker
from cktile_gpu.case import Packing
from cktile_viz.cli.options import LayoutOptions

Row = dict[str, Any]
_RECORDS = Path(__file__).parent.parent / "tests/reference/data"


def recorded_rows() -> list[Row]:
    """The global accesses that `benchmarks.instructions` has compiled, with run-time strides."""
    files = sorted(_RECORDS.glob("*instructions.jsonl"))
    rows = (json.loads(line) for file in files for line in file.read_text().splitlines())
    return [row for row in rows if row["space"] == "global" and row.get("isa")]


def layout_of(row: Row) -> Layout:
    flags = row.get("options", [])
    given: dict[str, Any] = {
        flag[2:].replace("-", "_"): int(value) if "vector" in flag else value
        for flag, value in pairwise(flags)
        if flag.startswith("--")
    }
    options = LayoutOptions(dtype=row["dtype"], target=row["target"], pad="--pad" in flags, **given)
    document = Document(row["source"], lds=Choice("MakeLds") if row["space"] == "lds" else None)
    layout = resolve(options.apply(document)).layout
    assert layout
    return layout


def widths(instructions: Mapping[str, int], op: str, tiles: int = 1) -> dict[int, float]:
    """How many buffer loads or stores of each width one tile takes."""
    found = Counter[int]()
    for mnemonic, times in instructions.items():
        if mnemonic.startswith(f"buffer_{op}") and (moved := moved_by(mnemonic)):
            found[moved.bytes_per_access] += times
    return {width: times / tiles for width, times in found.items()}


def our_widths(worker: Worker, layout: Layout, clang: str | None = None) -> dict[str, Any]:
    instructions = worker.compile(layout, compiler=clang).instructions
    return {op: widths(instructions, op, Packing.of(layout).rounds) for op in ("load", "store")}


def main() -> None:
    rows, equal = recorded_rows(), 0
    with Worker() as worker:
        for row in rows:
            ours = our_widths(worker, layout_of(row))[row["op"]]
            if ours == (theirs := widths(row["isa"], row["op"])):
                equal += 1
            else:
                print(f"{row['id']}: ours {ours}, CK's {theirs}")
    print(f"{equal} of {len(rows)} have the same number of instructions of each width.")


if __name__ == "__main__":
    main()
