"""Comparisons, matrix operands, reductions and sweeps as plain data, and a sweep as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from cktile_engine.analysis.comparison import Comparison
from cktile_engine.analysis.matrix_operands import MatrixOperands
from cktile_engine.analysis.reduction import ReductionCost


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


def table_csv(rows: Iterable[Sequence[str]]) -> str:
    """A spreadsheet shows every cell as it is, and runs none as a formula.

    >>> print(table_csv([["=1+2", "-8", "a,b"]]), end="")
    '=1+2,-8,"a,b"
    """
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def _as_text(cell: str) -> str:
    cell = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", cell)
    is_formula = re.match(r"\s*[-+=@]", cell) and not re.fullmatch(r"-[0-9]+", cell)
    return f"'{cell}" if is_formula else cell
