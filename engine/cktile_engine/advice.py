"""Public API to analyse a layout and search for better ones. docs/python.md has examples."""

from cktile_engine.analysis.banks import lds_read_cost, lds_read_map, lds_write_cost, lds_write_map
from cktile_engine.analysis.coalescing import coalescing, line_map
from cktile_engine.analysis.comparison import compare
from cktile_engine.analysis.matrix_operands import matrix_operands
from cktile_engine.analysis.reduction import reduction_costs
from cktile_engine.codegen.lds_descriptor import export_lds_descriptor
from cktile_engine.editing.additions import with_lds_buffer
from cktile_engine.editing.fixes import quick_fixes
from cktile_engine.editing.gemm_path import gemm_path
from cktile_engine.editing.templated import export_formulas
from cktile_engine.reports.gemm_kernel import export_kernel
from cktile_engine.search.cures import path_cures
from cktile_engine.search.document_cures import document_cures
from cktile_engine.search.requests import Operand, Request
from cktile_engine.search.solve import with_conflicts_cured
from cktile_engine.search.suggest import SearchCancelled, suggest
from cktile_engine.search.sweep import Sweep, parse_axis
from cktile_engine.search.swizzle import find_cures

__all__ = [
    "Operand",
    "Request",
    "SearchCancelled",
    "Sweep",
    "coalescing",
    "compare",
    "document_cures",
    "export_formulas",
    "export_kernel",
    "export_lds_descriptor",
    "find_cures",
    "gemm_path",
    "lds_read_cost",
    "lds_read_map",
    "lds_write_cost",
    "lds_write_map",
    "line_map",
    "matrix_operands",
    "parse_axis",
    "path_cures",
    "quick_fixes",
    "reduction_costs",
    "suggest",
    "with_conflicts_cured",
    "with_lds_buffer",
]
