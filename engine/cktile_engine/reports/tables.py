"""Tables as CSV: a layout's whole map, with a row of numbers for each register, and a sweep."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cktile_engine.layout import Layout
from cktile_engine.tile.digits import Ints

_ROWS_PER_PIECE = 1 << 12


def csv_pieces(layout: Layout) -> Iterator[str]:
    """The map in runs of whole lines, so that the largest one never has to be held at once."""
    encoding, traversal, placement = layout.encoding, layout.traversal, layout.placement
    axes = np.eye(len(encoding.hs), dtype=np.int64).tolist()
    parts = zip(*map(layout.distribution.parts, axes), strict=True)
    of_threads, of_registers = map(np.stack, parts)  # `[x][thread]` and `[x][register]`
    xs = ",".join(f"x{x}" for x in range(len(axes)))
    dtype, is_packed = layout.dtype, layout.dtype.packed_size > 1
    in_memory = ",byte,bit" * is_packed
    yield f"thread,wave,lane,register,access,place_in_vector,{xs},offset,valid{in_memory}\n"
    total = encoding.num_threads * encoding.thread_buffer_size
    for start in range(0, total, _ROWS_PER_PIECE):
        slots = np.arange(start, min(start + _ROWS_PER_PIECE, total))
        thread, register = np.divmod(slots, encoding.thread_buffer_size)
        access, place = traversal.access_of_register[register], traversal.place_in_vector[register]
        own, first = of_threads[:, thread], of_registers[:, traversal.registers[access, 0]]
        starts = (own + first).T
        offsets = placement.truncated(placement.offsets_of(starts, first.T)) + place
        yield _lines(
            thread,
            *np.divmod(thread, encoding.num_lanes),
            register,
            access,
            place,
            *(own + of_registers[:, register]),
            offsets,
            placement.descriptor.is_valid(starts + placement.origin).astype(np.int64),
            *(np.divmod(dtype.bit_of(offsets), 8) if is_packed else ()),
        )


def _lines(*columns: Ints) -> str:
    """Format all rows at once, digit by digit, which is much faster than number by number.

    >>> _lines(np.array([0, 10]), np.array([-305, 7]))
    '0,-305\\n10,7\\n'
    """
    characters = []  # `[place][row]`, with 0 where a row has none
    for column in columns:
        rest, digits = np.abs(column), list[Ints]()
        while not digits or rest.any():
            tens = rest // 10
            digits.append((rest - 10 * tens + ord("0")) * (rest > 0 if digits else 1))
            rest = tens
        characters += [(column < 0) * ord("-"), *reversed(digits), np.full(len(column), ord(","))]
    table = np.array(characters, np.uint8)
    table[-1] = ord("\n")
    return table.T.tobytes().translate(None, b"\0").decode()


def table_csv(rows: Iterable[Sequence[str]]) -> str:
    """A table as CSV, escaped so that a spreadsheet does not run any cell as a formula.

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
