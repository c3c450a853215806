"""Cures and suggestions as plain data, under the keys that `--json` promises."""

from dataclasses import asdict
from typing import Any

from cktile_engine.access.lds_schemes import LdsBuffer
from cktile_engine.codegen.encoding import export_ck
from cktile_engine.codegen.lds_descriptor import export_lds_descriptor
from cktile_engine.document import resolve
from cktile_engine.editing.templated import export_formulas
from cktile_engine.reports.cures import cure_title, doubts_of, effect_text, verdict_text
from cktile_engine.reports.inspection import coalescing_report, lds_cost_report
from cktile_engine.search.document_cures import WrittenCure
from cktile_engine.search.suggestion import Suggestion, Suggestions
from cktile_engine.search.swizzle import Cure, Cures
from cktile_engine.search.trips import LdsTrip, PathCures


def cures_report(
    found: PathCures[WrittenCure], buffers: Cures | None, function: str
) -> dict[str, Any]:
    """Report cures. `buffers` are the best for the current writer; `function` names their code."""
    report = {
        "stage": found.present.name,
        "trip": _trip_report(found.present),
        "cures": [_path_cure_report(cure) for cure in found.cures],
        **dict.fromkeys(("present", "padding", "xor", "best")),
        "verdict": verdict_text(found),
        "doubts": doubts_of(found),
    }
    if buffers is None:
        return report
    # Keep the verdict on the buffers, unless a cure of another kind does better.
    best, first = buffers.best, next(iter(found.cures), None)
    is_perfect = best.is_free and best.fits and not best.buffer.extra_bytes
    is_other = first and (first.writer or first.buffer != best.buffer)
    is_outdone = (is_other and not is_perfect) or len(found.present.reads) > 1
    return report | {
        "present": {
            "write": lds_cost_report(buffers.write),
            "read": lds_cost_report(buffers.read),
            "bytes": buffers.n_bytes,
        },
        "padding": _cure_report(buffers, buffers.padding, function),
        "xor": _cure_report(buffers, buffers.xor, function),
        "best": "xor" if best is buffers.xor else "padding",
        "verdict": report["verdict"] if is_outdone else buffers.verdict,
        "doubts": buffers.doubts,
    }


def _path_cure_report(cure: WrittenCure) -> dict[str, Any]:
    writer, buffer = cure.writer, cure.buffer
    return _trip_report(cure.after) | {
        "title": cure_title(cure),
        "effect": effect_text(cure),
        "writer": writer
        and {"encoding": writer.layout.encoding.to_dict(), "raking": writer.raking},
        "buffer": buffer and _scheme_report(buffer),
        "blocks": cure.blocks
        and {
            "summary": cure.blocks.summary,
            "gap": cure.blocks.gap,
            "swizzle": cure.blocks.swizzle,
        },
        "extra_bytes": cure.extra_bytes,
        "code": cure.code,
    }


def _trip_report(trip: LdsTrip) -> dict[str, Any]:
    load, is_known = trip.load and trip.load.layout, len(trip.costs) == len(trip.stages)
    costs = {s.name: s.lds_cost and lds_cost_report(s.lds_cost) for s in trip.stages}
    return {
        "write": costs.pop(trip.name),
        "reads": costs,
        "cycles": trip.cycles if is_known else None,
        "free": is_known and not trip.conflict_cycles,
        "lds_bytes": trip.path.lds_bytes,
        "blocks_per_cu": trip.blocks if is_known else None,
        "coalescing": load and coalescing_report(load),
    }


def suggestions_report(found: Suggestions, *, formulas: bool = False) -> dict[str, Any]:
    return {
        "candidates": [_suggestion_report(each, formulas) for each in found.candidates],
        "considered": found.considered,
        "complete": found.is_complete,
        "doubts": found.doubts,
        "block_sizes": [
            {
                "threads": each.layout.encoding.num_threads,
                "bytes_per_lane": each.layout.instruction_bytes,
                "cost": each.cost,
            }
            for each in found.by_block_size
        ],
    }


def suggestion_code(suggestion: Suggestion, *, formulas: bool = False) -> str:
    """The encoding, and the LDS descriptor if it needs one. Without `formulas` they stand alone."""
    code, trip = export_ck(suggestion.named_encoding, "Tile"), suggestion.trip
    code = export_formulas(resolve(suggestion.document)) if formulas else code
    if trip and trip.buffer and trip.buffer.scheme:
        code += f"\n{export_lds_descriptor(trip.buffer)}"
    return code


def _suggestion_report(suggestion: Suggestion, formulas: bool) -> dict[str, Any]:
    trip = suggestion.trip
    return {
        "encoding": suggestion.layout.encoding.to_dict(),
        "cost": suggestion.cost,
        "reason": suggestion.reason,
        "threads": suggestion.layout.encoding.num_threads,
        "text": suggestion_code(suggestion, formulas=formulas),
        "scalar_per_vector": suggestion.layout.traversal.scalar_per_vector,
        "coalescing": coalescing_report(suggestion.layout),
        "lds": trip
        and {
            "buffer": trip.buffer and _buffer_report(trip.buffer, "MakeLdsBlockDescriptor"),
            "write": lds_cost_report(trip.write),
            "read": lds_cost_report(trip.read),
        },
    }


def _cure_report(cures: Cures, cure: Cure, function: str) -> dict[str, Any]:
    return _buffer_report(cure.buffer, function) | {
        "free": cure.is_free,
        "fits": cure.fits,
        "helps": cures.is_helped_by(cure),
        "write": lds_cost_report(cure.write),
        "read": lds_cost_report(cure.read),
    }


def _buffer_report(buffer: LdsBuffer, function: str) -> dict[str, Any]:
    return _scheme_report(buffer) | {"code": export_lds_descriptor(buffer, function)}


def _scheme_report(buffer: LdsBuffer) -> dict[str, Any]:
    return {
        "summary": buffer.summary,
        "scheme": asdict(buffer.scheme) if buffer.scheme else None,
        "strides": buffer.strides,
        "bytes": buffer.n_bytes,
        "extra_bytes": buffer.extra_bytes,
    }
