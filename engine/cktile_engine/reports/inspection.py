"""Readings, layouts and comparisons as plain data, under the keys that `--json` promises."""

from dataclasses import asdict
from typing import Any, NamedTuple

from cktile_engine.access.accesses import Accesses
from cktile_engine.analysis.banks import BankMap, LdsCost, bank_map, lds_cost
from cktile_engine.analysis.coalescing import Coalescing, coalescing, line_map
from cktile_engine.analysis.comparison import Comparison
from cktile_engine.analysis.matrix_operands import MatrixOperands, matrix_operands
from cktile_engine.analysis.reduction import ReductionCost, reduction_costs
from cktile_engine.cpp.reader import Entry
from cktile_engine.document import PathResolution, Resolution
from cktile_engine.findings import Finding
from cktile_engine.layout import Layout
from cktile_engine.path.arrival import Arrival
from cktile_engine.path.stage import StageRole
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.validation import structural_errors


def finding_report(finding: Finding, source: str | None) -> dict[str, Any]:
    span = finding.span
    return {
        "severity": finding.severity.value,
        "code": finding.code,
        "message": finding.message,
        "fix": finding.fix,
        "line": span.line_in(source) if span and source else None,
        "column": span.column_in(source) if span and source else None,
    }


def entry_report(entry: Entry, findings: tuple[Finding, ...], source: str) -> dict[str, Any]:
    return {
        "name": entry.name,
        "line": entry.line,
        "live": entry.live,
        "needs": list(entry.needs),
        "encoding": entry.encoding.to_dict() if entry.encoding else None,
        "findings": [finding_report(finding, source) for finding in findings],
    }


def descriptor_report(entry: Entry, source: str) -> dict[str, Any]:
    report, made = entry_report(entry, entry.findings, source), entry.descriptor
    del report["encoding"]
    report["descriptor"] = made and {
        "lengths": made.lengths,
        "element_space_size": made.element_space_size,
        "vector_lengths": [each.length for each in made.guarantees],
        "vector_strides": [each.stride for each in made.guarantees],
    }
    return report


def inspection_report(
    resolution: Resolution, resolved: PathResolution | None = None, *, arrays: bool = False
) -> dict[str, Any]:
    """Every field that can be computed, however broken the layout is.

    `resolved` is the data path whose stage on show this is. `lds` and `arrival` are then about the
    trip through LDS that the stage is part of, or leads to.
    """
    entry, source = resolution.entry, resolution.document.source
    report: dict[str, Any] = entry_report(entry, (), source) if entry else {"encoding": None}
    if entry and entry.encoding and not structural_errors(entry.encoding):
        report |= _encoding_fields(entry.encoding)
    if layout := resolution.layout:
        seen = _seen_in_path(resolved, layout) if resolved else _seen_alone(layout)
        report |= _layout_fields(layout, seen)
        if arrays:
            report["coords"] = layout.distribution.coords.tolist()
            report["valid"] = seen.own.transfer.placement.valid.tolist()
            report["offsets"] = seen.own.transfer.placement.offsets.tolist()
            report["lines"] = line_map(layout).line_of.tolist()
            in_lds = seen.own if seen.own is seen.read else seen.write
            report["banks"] = in_lds and bank_map(in_lds).bank_of.tolist()
    return report | {"findings": findings_report(resolution)}


def arrival_report(arrival: Arrival | None) -> dict[str, Any] | None:
    if arrival is None:
        return None
    first = arrival.first and asdict(arrival.first)
    return {"verdict": arrival.verdict, "wrong": arrival.wrong, "first": first}


class _Seen(NamedTuple):
    own: Accesses  # whose vector and order are reported
    write: Accesses | None = None
    read: Accesses | None = None
    strides: tuple[int, ...] | None = None
    arrival: Arrival | None = None


def _seen_alone(layout: Layout) -> _Seen:
    if layout.lds_problem:
        return _Seen(layout.loads)
    return _Seen(layout.loads, layout.lds_writes, layout.lds_reads(), _lds_strides(layout))


def _seen_in_path(resolved: PathResolution, layout: Layout) -> _Seen:
    path, name = resolved.path, resolved.document.spec().name
    stage, (write, read) = path[name], path.lds_trip(name)
    own = stage.accesses if stage.role.num_inputs and stage.accesses else layout.loads
    is_its_own = stage.role in (StageRole.MULTIPLY, StageRole.REGISTERS) or read is None
    arrival = path.arrival(read.name if read and not is_its_own else name)
    if write and write.layout and read is None and not write.layout.lds_problem:
        return _seen_alone(write.layout)._replace(own=own, write=write.accesses, arrival=arrival)
    strides = _lds_strides(write.layout) if write and write.layout and write.accesses else None
    writes, reads = (each.accesses if each else None for each in (write, read))
    return _Seen(own, writes, reads, strides, arrival)


def _lds_strides(layout: Layout) -> tuple[int, ...] | None:
    return None if layout.lds else layout.lds_strides


def findings_report(resolution: Resolution) -> list[dict[str, Any]]:
    return [finding_report(each, resolution.document.file_text) for each in resolution.findings]


def coalescing_report(layout: Layout) -> dict[str, Any]:
    """The load's figures, and under `store` the store's."""
    return _figures(coalescing(layout)) | {"store": _figures(coalescing(layout, store=True))}


def _figures(found: Coalescing) -> dict[str, Any]:
    fields = asdict(found)
    del fields["cache"]
    return fields | {
        "line_bytes": found.cache.line_bytes,
        "sector_bytes": found.cache.sector_bytes,
        "lines_per_instruction": found.lines_per_instruction,
        "sectors_per_instruction": found.sectors_per_instruction,
        "line_use": found.line_use,
        "sector_use": found.sector_use,
        "confirmed": found.confirmed,
    }


def lds_cost_report(cost: LdsCost) -> dict[str, Any]:
    newer = cost.with_clang22 and lds_cost_report(cost.with_clang22)
    return asdict(cost) | {"confirmed": cost.confirmed, "with_clang22": newer}


def _worst_access(banks: BankMap) -> dict[str, Any]:
    wave, access = banks.worst
    collisions = [asdict(each) for each in banks.collisions(wave, access)]
    return {"origin": banks.origin, "wave": wave, "access": access, "collisions": collisions}


def _encoding_fields(encoding: Encoding) -> dict[str, Any]:
    return {
        "x_lengths": encoding.x_lengths,
        "p_lengths": encoding.p_lengths,
        "y_lengths": encoding.y_lengths,
        "thread_buffer_size": encoding.thread_buffer_size,
        "span_lengths": encoding.span_lengths,
        "dims": [
            {
                "name": dim.name,
                "major": dim.id.major,
                "minor": dim.id.minor,
                "length": dim.length,
                "owner": dim.owner,
                "role": dim.role.value,
            }
            for dim in encoding.dims.values()
        ],
    }


def _layout_fields(layout: Layout, seen: _Seen) -> dict[str, Any]:
    traversal = seen.own.transfer.traversal
    return {
        "dtype": layout.dtype.name,
        "target": layout.target.name,
        "order": traversal.order.value,
        "tensor": asdict(layout.tensor),
        "replicas": layout.distribution.num_replicas,
        "holes": int(layout.distribution.holes.sum()),
        "elements": {
            kind.name.lower(): number for kind, number in layout.placement.census().items()
        },
        "vector_dim_y": traversal.vector_dim_y,
        "scalar_per_vector": traversal.scalar_per_vector,
        "instruction_bytes": seen.own.bytes_per_lane,
        "num_access": traversal.num_access,
        "access_ys": traversal.access_ys.tolist(),
        "matrix": matrix_report(matrix_operands(layout)),
        "reductions": [reduction_report(cost) for cost in reduction_costs(layout)],
        "coalescing": coalescing_report(layout),
        "lds": _lds_fields(seen) if seen.write or seen.read else None,
        "arrival": arrival_report(seen.arrival),
    }


def _lds_fields(seen: _Seen) -> dict[str, Any]:
    sides = {"write": seen.write, "read": seen.read}
    return {"strides": seen.strides} | {
        side: each and lds_cost_report(lds_cost(each)) | _worst_access(bank_map(each))
        for side, each in sides.items()
    }


def comparison_report(found: Comparison, *, arrays: bool = False) -> dict[str, Any]:
    example, other = found.example, found.if_transposed
    report = {
        "verdict": found.verdict,
        "sentence": found.sentence,
        **asdict(found.pairing),
        "elements": {need.name.lower(): number for need, number in found.counts.items()},
        "permutation": None if found.permutation is None else found.permutation.tolist(),
        "example": example
        and {
            **vars(example),
            "source": example.source and example.source._asdict(),
            "destination": example.destination._asdict(),
        },
        "notes": found.notes,
        "if_transposed": other and comparison_report(other, arrays=arrays),
    }
    return report | {"needs": found.needs.tolist()} if arrays else report


def matrix_report(found: MatrixOperands) -> dict[str, Any]:
    return {"valid": found.is_valid, **asdict(found)}


def reduction_report(cost: ReductionCost) -> dict[str, Any]:
    return vars(cost) | {"encoding": cost.encoding and cost.encoding.to_dict()}
