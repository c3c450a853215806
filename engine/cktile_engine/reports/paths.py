"""A data path as plain data, under the keys that `--json` promises."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import msgspec

from cktile_engine.document import Document, PathResolution
from cktile_engine.document.captured import CompiledStage, Frame, Maker, Site
from cktile_engine.hardware.memory_instructions import Space
from cktile_engine.path.changes import Change, changes
from cktile_engine.path.stage import Stage
from cktile_engine.reports.inspection import arrival_report, finding_report
from cktile_engine.reports.kernel import (
    Concern,
    assumptions,
    capture_concerns,
    count_threads,
    occupancy_of,
    ranked,
)


def path_report(resolved: PathResolution, file: str) -> dict[str, Any]:
    """Report a data path. Fields that need a compiler are `None` unless the path was captured."""
    path = resolved.path
    instructions = Counter[str]()
    for found in filter(None, (path.instructions(stage.name) for stage in path)):
        instructions[found.mnemonic] += found.number
    kernel = _kernel_report(resolved.document, file, path.lds_bytes, dict(instructions)) | {
        "threads": count_threads(path),
        "occupancy": msgspec.to_builtins(occupancy_of(resolved)),
        "arrival": path.verdict,
        "stages": [_stage_report(resolved, stage, file) for stage in path],
    }
    texts = {stage.name: resolved.stage(stage.name).document.source for stage in path}
    findings = [_concern_report(each, texts.get(each.stage or "")) for each in ranked(resolved)]
    return {"kernels": [kernel], "findings": findings}


def stageless_report(document: Document, file: str) -> dict[str, Any]:
    """Report a captured kernel that has no tile accesses, or none that could be read."""
    rest: dict[str, Any] = dict.fromkeys(("threads", "occupancy", "arrival")) | {"stages": []}
    findings = [_concern_report(each, None) for each in capture_concerns(document.capture)]
    return {"kernels": [_kernel_report(document, file, 0, {}) | rest], "findings": findings}


def path_changes(before: PathResolution, after: PathResolution) -> list[Change]:
    """Compare two paths. Two unedited captures are also compared as whole kernels."""
    both = before, after
    findings = [{s.name: each.own_findings(s.name) for s in each.path} for each in both]
    totals = [
        {key: getattr(used, key) for key in ("vgprs", "lds_bytes", "scratch_bytes")}
        | {"waves_per_simd": (found := occupancy_of(each)) and found.waves_per_simd}
        for each in both
        if each.document.capture and (used := each.document.capture.resources)
        if all(stage.is_as_compiled for stage in each.path)
    ]
    return changes(before.path, after.path, findings, totals if len(totals) == len(both) else None)


def _concern_report(concern: Concern, source: str | None) -> dict[str, Any]:
    return finding_report(concern.finding, source) | {"stage": concern.stage}


def _kernel_report(
    document: Document, file: str, lds_bytes: int, instructions: dict[str, int]
) -> dict[str, Any]:
    report = {
        "name": document.title or file,
        "target": document.settings.target,
        "vgprs": None,
        "lds_bytes": lds_bytes,
        "scratch_bytes": None,
        "instructions": instructions,
    }
    if (capture := document.capture) is None:
        return report
    unread = (
        {"op": each.op, "reason": each.reason, "instructions": each.instructions}
        | _sites_report(each.sites)
        for each in capture.unread
    )
    strays = (
        msgspec.structs.asdict(each) | {"at": _frame_report(each.at)} for each in capture.strays
    )
    return (
        report
        | (msgspec.structs.asdict(capture.resources) if capture.resources else {})
        | {"name": capture.kernel, "source": capture.source, "compiler": capture.compiler}
        | {"unread": list(unread), "strays": list(strays)}
    )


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
    if gemm := stage.warp_gemm:
        report |= {"accumulator": report["encoding"], "encoding": gemm.c.to_dict()}
    if stage.role.in_global_memory:
        report["used"] = stage.coalescing and stage.coalescing.used
    if stage.role.in_lds:
        cost, buffer = stage.lds_cost, stage.buffer
        report |= {"ways": cost and cost.ways, "base_bytes": buffer and buffer.base}
        report |= {"buffer_bytes": buffer and buffer.n_bytes, "lds": cost and asdict(cost)}
    if facts := resolved.document.spec(name).compiled:
        report |= _compiled_report(stage, facts) | {"assumed": list(assumptions(resolved, name))}
    return report


def _compiled_report(stage: Stage, facts: CompiledStage) -> dict[str, Any]:
    report = _sites_report(facts.sites) | {
        "op": facts.op,
        "as_compiled": stage.is_as_compiled,
        "instructions": facts.instructions,
        "window": facts.window or None,
        "order": facts.order,
        "layout_from": _maker_report(facts.layout_from),
        "buffer_from": _maker_report(facts.buffer_from),
    }
    if stage.role.in_lds and stage.buffer:
        report |= {"array": facts.array, "base_bytes": stage.buffer.base - facts.array_start}
        report["bases"] = facts.bases
    return report


def _sites_report(sites: Sequence[Site]) -> dict[str, Any]:
    first = next((each.stack[0] for each in sites if each.stack), None)
    return {
        "file": first and first.file,
        "line": first and first.line,
        "calls": sum(each.calls for each in sites),
        "in_loop": any(each.calls_in_loop for each in sites),
        "sites": [
            msgspec.structs.asdict(each) | {"stack": list(map(_frame_report, each.stack))}
            for each in sites
        ],
    }


def _frame_report(frame: Frame | None) -> dict[str, Any] | None:
    return msgspec.structs.asdict(frame) if frame else None


def _maker_report(maker: Maker | None) -> dict[str, Any] | None:
    return msgspec.structs.asdict(maker.at) | {"values": maker.values} if maker else None
