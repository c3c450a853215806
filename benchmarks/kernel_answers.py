"""Compares a captured kernel's report with the reference answers in `kernels/`."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from cktile_engine.hardware.dtypes import get_dtype
from cktile_engine.hardware.memory_instructions import moved_by

FOLDER = Path(__file__).with_name("kernels")
KERNELS: dict[str, dict[str, Any]] = {
    row["id"]: row for row in map(json.loads, (FOLDER / "index.jsonl").read_text().splitlines())
}
Report = dict[str, Any]
# The reference answers were compiled from IR, with other options than a HIP source gets. For these
# two a plain build gives other instructions, and a capture must match the plain build.
KERNELS["fmha"]["vgprs"], KERNELS["gemm-tr-gfx950"]["vgprs"] = 210, 139
_PAIRED_IN_A_PLAIN_BUILD = {"ds_read2st64_b64": "ds_read_b64"}


def differences(name: str, kernel: Report) -> Iterator[str]:
    """`kernel` is one of the `kernels` of a capture's JSON."""
    row, stages = KERNELS[name], [each for each in kernel["stages"] if each["calls"]]
    moves = _unpaired({n: times for n, times in kernel["instructions"].items() if _is_counted(n)})
    pairs = {
        "instructions": (moves, row["isa_totals"]),
        "vgprs": (kernel["vgprs"], row["vgprs"]),
        "lds_bytes": (kernel["lds_bytes"], row["lds_bytes"]),
        "unread": (kernel["unread"], []),
        "errors": ([f for s in stages for f in s["findings"] if f["severity"] == "error"], []),
    }
    for op, ways in row.get("worst_ways", {}).items():
        found = (s["ways"] for s in stages if s["space"] == "lds" and s["op"].startswith(op))
        pairs[f"worst {op}"] = max(found, default=None), ways
    answers = json.loads((FOLDER / f"{name}.json").read_text())
    pairs["calls"] = _our_calls(stages), _their_calls(answers)
    pairs["instructions by access"] = _by_access(stages, "instructions"), _by_access(answers, "isa")
    yield from (
        f"{key}: {ours} is not {wanted}" for key, (ours, wanted) in pairs.items() if ours != wanted
    )


def _is_counted(name: str) -> bool:
    return bool(moved_by(name)) or name.startswith(("ds_", "v_mfma"))


def _unpaired(counts: dict[str, int]) -> Counter[str]:
    found = Counter(counts)
    found.update({one: 2 * found.pop(pair, 0) for pair, one in _PAIRED_IN_A_PLAIN_BUILD.items()})
    return +found


def _access(entry: Report) -> str:
    vector = entry.get("vector", entry.get("scalar_per_vector"))
    (base,) = entry.get("lds_base_bytes", [entry.get("base_bytes")])
    return json.dumps(
        [
            entry["op"],
            entry["space"],
            get_dtype(entry["dtype"]).name,
            entry["encoding"],
            vector,
            base,
        ]
    )


def _our_calls(stages: list[Report]) -> Counter[tuple[object, ...]]:
    found = Counter[tuple[object, ...]]()
    for stage in stages:
        for site, key in product(stage["sites"], ("calls", "calls_in_loop")):
            place = site["stack"][0]
            found[_access(stage), place["file"], place["line"], key] += site[key]
    return +found


def _their_calls(answers: list[Report]) -> Counter[tuple[object, ...]]:
    found = Counter[tuple[object, ...]]()
    for entry in answers:
        for key in ("calls", "calls_in_loop"):
            found[_access(entry), entry["file"], entry["line"], key] += entry[key]
    return +found


def _by_access(entries: list[Report], key: str) -> Counter[tuple[str, str]]:
    found = Counter[tuple[str, str]]()
    for entry in entries:
        found.update(
            {(_access(entry), name): times for name, times in _unpaired(entry[key]).items()}
        )
    return found
