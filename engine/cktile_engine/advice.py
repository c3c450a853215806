"""Whether a layout is good for memory and LDS, and which would be better. See docs/analyses.md."""

from cktile_engine.analysis.bandwidth import copy_time
from cktile_engine.analysis.banks import Collision
from cktile_engine.analysis.buffers import LdsBuffer, Padding, XorSwizzle
from cktile_engine.analysis.coalescing import Coalescing, LineMap, coalescing, line_map
from cktile_engine.analysis.lds import (
    BankMap,
    LdsCost,
    lds_read_cost,
    lds_read_map,
    lds_write_cost,
    lds_write_map,
)
from cktile_engine.analysis.suggest import (
    Operand,
    Request,
    SearchCancelled,
    Suggestion,
    Suggestions,
    suggest,
)
from cktile_engine.analysis.swizzle import Cure, Cures, find_cures
from cktile_engine.exports.lds_descriptor import export_lds_descriptor, with_lds_buffer

__all__ = [
    "BankMap",
    "Coalescing",
    "Collision",
    "Cure",
    "Cures",
    "LdsBuffer",
    "LdsCost",
    "LineMap",
    "Operand",
    "Padding",
    "Request",
    "SearchCancelled",
    "Suggestion",
    "Suggestions",
    "XorSwizzle",
    "coalescing",
    "copy_time",
    "export_lds_descriptor",
    "find_cures",
    "lds_read_cost",
    "lds_read_map",
    "lds_write_cost",
    "lds_write_map",
    "line_map",
    "suggest",
    "with_lds_buffer",
]
