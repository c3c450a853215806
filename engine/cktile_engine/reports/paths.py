"""A data path as plain data, under the keys that `--json` promises."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from cktile_engine.document import PathResolution
from cktile_engine.hardware.memory_instructions import Space
from cktile_engine.path.stage import Stage
from cktile_engine.reports.inspection import arrival_report, finding_report


def path_report(resolved: PathResolution, file: str) -> dict[str, Any]:
    """Nothing was compiled, so what only a compiler knows is `None`."""
    path = resolved.path
    instructions = Counter[str]()
    for found in filter(None, (path.instructions(stage.name) for stage in path)):
        instructions[found.mnemonic] += found.number
    stages = [_stage_report(resolved, stage, file) for stage in path]
    kernel = {
        "name": resolved.document.title or file,
        "target": resolved.document.settings.target,
        "threads": max((s.layout.encoding.num_threads for s in path if s.layout), default=None),
        "vgprs": None,
        "lds_bytes": path.lds_bytes,
        "scratch_bytes": None,
        "instructions": dict(instructions),
        "arrival": path.verdict,
        "stages": stages,
    }
    findings = [each | {"stage": stage["name"]} for stage in stages for each in stage["findings"]]
    return {"kernels": [kernel], "findings": findings}


def _stage_report(resolved: PathResolution, stage: Stage, file: str) -> dict[str, Any]:
    path, name, accesses = resolved.path, stage.name, stage.accesses
    own, instructions = resolved.stage(name), path.instructions(name)
    space = (
        Space.LDS if stage.role.in_lds else Space.GLOBAL if stage.role.in_global_memory else None
    )
    report: dict[str, Any] = {
        "name": name,
        "role": stage.role,
        "inputs": stage.inputs,
        "op": stage.role.op,
        "space": space or "vgpr",
        "dtype": own.layout.dtype.name if own.layout else own.document.settings.dtype,
        "encoding": own.encoding and own.encoding.to_dict(),
        "scalar_per_vector": accesses and accesses.transfer.traversal.scalar_per_vector,
        "bytes_per_lane": accesses and accesses.bytes_per_lane,
        "instruction": instructions and instructions.mnemonic,
        "file": file,
        "source": resolved.source_of(name),
        "line": own.entry and own.entry.line,
        "calls": path.repeats(name) * len(stage.origins) if stage.layout else None,
        "in_loop": None,
        "arrival": arrival_report(path.arrival(name)),
        "findings": [
            finding_report(each, own.document.source) for each in resolved.own_findings(name)
        ],
    }
    if stage.role.in_global_memory:
        report["used"] = stage.coalescing and stage.coalescing.used
    if stage.role.in_lds:
        cost, buffer = stage.lds_cost, stage.buffer
        report |= {"ways": cost and cost.ways, "base_bytes": buffer and buffer.base}
        report |= {"buffer_bytes": buffer and buffer.n_bytes, "lds": cost and asdict(cost)}
    return report
