"""What changed between two data paths, stage by stage, and whether for better or worse."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from cktile_engine.findings import Finding, Severity
from cktile_engine.path.arrival import Verdict
from cktile_engine.path.data_path import DataPath
from cktile_engine.path.stage import Stage


class Effect(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    CHANGED = "changed"


@dataclass(frozen=True)
class Change:
    stage: str | None  # its name in the later path; None for the path as a whole
    what: str  # the key that the report on a path has for it, or "stage" or "finding"
    before: Any
    after: Any
    effect: Effect


# How good a value is. A fact without such a measure only changes.
_MERITS: dict[str, Callable[[Any], float]] = {
    "arrival": lambda verdict: verdict is not Verdict.WRONG,
    "ways": lambda ways: -ways,
    "bytes_per_lane": float,
    "used": float,
    "scratch_bytes": lambda n_bytes: -n_bytes,
    "waves_per_simd": float,
}


def changes(
    before: DataPath,
    after: DataPath,
    findings: Sequence[Mapping[str, Sequence[Finding]]] | None = None,
    totals: Sequence[dict[str, Any]] | None = None,
) -> list[Change]:
    """List what changed between two paths. Stages are paired by name, then by role and order.

    `findings` are those of both paths by stage, if they are more than the paths know themselves.
    `totals` are what a compiler has said about both kernels as a whole.
    """
    old, new = findings or [{s.name: p.findings(s.name) for s in p} for p in (before, after)]
    pairs, found = _pairs(before, after), list[Change]()
    for stage in after:
        if (was := pairs.get(stage.name)) is None:
            found.append(Change(stage.name, "stage", None, stage.role, Effect.CHANGED))
        else:
            found += _differences(stage.name, _facts(before, was), _facts(after, stage))
        found += _findings(stage.name, old[was.name] if was else (), new[stage.name])
    kept = {stage.name for stage in pairs.values()}
    found += (
        Change(s.name, "stage", s.role, None, Effect.CHANGED) for s in before if s.name not in kept
    )
    totals = totals or [{"lds_bytes": each.lds_bytes} for each in (before, after)]
    return [*found, *_differences(None, *totals)]


def _pairs(before: DataPath, after: DataPath) -> dict[str, Stage]:
    left = {stage.name: stage for stage in before}
    pairs = {stage.name: left.pop(stage.name) for stage in after if stage.name in left}
    for stage in after:
        alike = (name for name, each in left.items() if each.role is stage.role)
        if stage.name not in pairs and (name := next(alike, None)):
            pairs[stage.name] = left.pop(name)
    return pairs


def _facts(path: DataPath, stage: Stage) -> dict[str, Any]:
    layout, arrival, work = stage.layout, path.arrival(stage.name), path.instructions(stage.name)
    return {
        "role": stage.role,
        "dtype": layout and layout.dtype.name,
        "encoding": layout and layout.encoding.to_dict(),
        "instruction": work and f"{work.number} × {work.mnemonic}",
        "bytes_per_lane": stage.accesses and stage.accesses.bytes_per_lane,
        "used": stage.coalescing and stage.coalescing.used,
        "ways": stage.lds_cost and stage.lds_cost.ways,
        "buffer_bytes": stage.buffer.n_bytes if stage.buffer and stage.role.writes_lds else None,
        "base_bytes": stage.base if stage.role.writes_lds else None,
        "arrival": arrival and arrival.verdict,
    }


def _differences(name: str | None, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    for what in (each for each in new if old[each] != new[each]):
        is_ranked = what in _MERITS and None not in (old[what], new[what])
        gain = _MERITS[what](new[what]) - _MERITS[what](old[what]) if is_ranked else 0
        effect = Effect.BETTER if gain > 0 else Effect.WORSE if gain < 0 else Effect.CHANGED
        yield Change(name, what, old[what], new[what], effect)


def _findings(name: str, old: Sequence[Finding], new: Sequence[Finding]) -> Iterator[Change]:
    was, now = (
        {f.code: None for f in each if f.severity is not Severity.NOTE} for each in (old, new)
    )
    yield from (
        Change(name, "finding", code, None, Effect.BETTER) for code in was if code not in now
    )
    yield from (
        Change(name, "finding", None, code, Effect.WORSE) for code in now if code not in was
    )
