"""Cures and suggestions as plain data, under the keys that `--json` promises."""

from dataclasses import asdict
from typing import Any

from cktile_engine.access.lds_schemes import LdsBuffer
from cktile_engine.codegen.encoding import export_ck
from cktile_engine.codegen.lds_descriptor import export_lds_descriptor
from cktile_engine.reports.inspection import coalescing_report, lds_cost_report
from cktile_engine.search.suggestion import Suggestion, Suggestions
from cktile_engine.search.swizzle import Cure, Cures


def cures_report(cures: Cures, function: str) -> dict[str, Any]:
    return {
        "present": {
            "write": lds_cost_report(cures.write),
            "read": lds_cost_report(cures.read),
            "bytes": cures.n_bytes,
        },
        "padding": _cure_report(cures, cures.padding, function),
        "xor": _cure_report(cures, cures.xor, function),
        "best": "xor" if cures.best is cures.xor else "padding",
        "verdict": cures.verdict,
        "doubts": cures.doubts,
    }


def suggestions_report(found: Suggestions) -> dict[str, Any]:
    return {
        "candidates": [_suggestion_report(each) for each in found.candidates],
        "considered": found.considered,
        "complete": found.is_complete,
        "doubts": found.doubts,
    }


def suggestion_code(suggestion: Suggestion) -> str:
    """C++ that stands alone: the encoding, and the LDS descriptor if it needs one."""
    code, trip = export_ck(suggestion.named_encoding, "Tile"), suggestion.trip
    if trip and trip.buffer and trip.buffer.scheme:
        code += f"\n{export_lds_descriptor(trip.buffer)}"
    return code


def _suggestion_report(suggestion: Suggestion) -> dict[str, Any]:
    trip = suggestion.trip
    return {
        "encoding": suggestion.layout.encoding.to_dict(),
        "cost": suggestion.cost,
        "reason": suggestion.reason,
        "text": suggestion_code(suggestion),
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
    return {
        "summary": buffer.summary,
        "scheme": asdict(buffer.scheme) if buffer.scheme else None,
        "strides": buffer.strides,
        "bytes": buffer.n_bytes,
        "extra_bytes": buffer.extra_bytes,
        "code": export_lds_descriptor(buffer, function),
    }
