"""Cures and suggestions as plain data, under the keys that `--json` promises."""

from dataclasses import asdict
from typing import Any

from cktile_engine.analysis.buffers import LdsBuffer
from cktile_engine.analysis.swizzle import Cure, Cures
from cktile_engine.exports.lds_descriptor import export_lds_descriptor
from cktile_engine.exports.report import lds_cost_report


def cures_report(cures: Cures, function: str) -> dict[str, Any]:
    return {
        "present": {
            "write": lds_cost_report(cures.write),
            "read": lds_cost_report(cures.read),
            "bytes": cures.n_bytes,
        },
        "padding": _cure_report(cures.padding, function),
        "xor": _cure_report(cures.xor, function),
        "best": "xor" if cures.best is cures.xor else "padding",
        "verdict": cures.verdict,
        "doubts": cures.doubts,
    }


def _cure_report(cure: Cure, function: str) -> dict[str, Any]:
    return _buffer_report(cure.buffer, function) | {
        "free": cure.is_free,
        "fits": cure.fits,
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
