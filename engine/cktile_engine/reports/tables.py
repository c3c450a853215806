"""Tables as CSV: a layout's whole map, with a row of numbers for each register, and a sweep."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

import numpy as np

from cktile_engine.layout import Layout


def export_csv(layout: Layout) -> str:
    encoding, traversal = layout.encoding, layout.traversal
    thread, register = np.indices(layout.distribution.elements.shape)
    columns = {
        "thread": thread,
        "wave": thread // encoding.num_lanes,
        "lane": thread % encoding.num_lanes,
        "register": register,
        "access": traversal.access_of_register[register],
        "place_in_vector": traversal.place_in_vector[register],
        **{f"x{x}": layout.distribution.coords[..., x] for x in range(len(encoding.hs))},
        "offset": layout.placement.accessed_offsets,
        "valid": layout.placement.valid[:, traversal.access_of_register],
    }
    rows, text = np.stack([column.ravel() for column in columns.values()], axis=-1), io.StringIO()
    np.savetxt(text, rows, "%d", ",", header=",".join(columns), comments="")
    return text.getvalue()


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
