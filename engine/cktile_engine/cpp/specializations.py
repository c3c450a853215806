"""Narrowing a template's specializations down, so that a long table is not tried row by row."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from cktile_engine.cpp import arithmetic
from cktile_engine.cpp.scopes import Lazy
from cktile_engine.cpp.syntax.stream import Code
from cktile_engine.cpp.syntax.tree import Declaration, Literal
from cktile_engine.cpp.text.errors import CppError, Undecided

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator


_Places = tuple[int, ...]
Index = dict[_Places, dict[tuple[int, ...], list[Declaration]]]
"""By the places at which a pattern has plain numbers, and then by those numbers."""

_FEW = 8  # which are quicker tried than indexed


def possible(
    evaluator: Evaluator, options: list[Declaration], arguments: tuple[Lazy, ...]
) -> Iterator[Declaration]:
    """All but those that have another number than the arguments somewhere."""
    if len(options) <= _FEW:
        yield from options
        return
    indexes = evaluator.program.indexes
    if options[0] not in indexes:
        indexes[options[0]] = _index(evaluator, options)
    for places, rows in indexes[options[0]].items():
        evaluator.spend(1, Code(options[0].at, options[0].at))
        if places and places[-1] >= len(arguments):
            continue
        try:
            numbers = tuple(evaluator.number(arguments[place]).value for place in places)
        except (CppError, Undecided):
            # Matching tells whether it matters: an earlier argument may rule these out.
            yield from (option for row in rows.values() for option in row)
        else:
            yield from rows.get(numbers, ())


def _index(evaluator: Evaluator, options: list[Declaration]) -> Index:
    index: Index = defaultdict(dict)
    for option in options:
        assert option.pattern is not None
        numbers = {}
        with suppress(CppError):
            for place, node in enumerate(evaluator.program.parser.parse_arguments(option.pattern)):
                if isinstance(node, Literal) and node.text[0].isdigit():
                    numbers[place] = arithmetic.literal(node.text, evaluator.span(node)).value
        index[tuple(numbers)].setdefault(tuple(numbers.values()), []).append(option)
    return index
