"""What a sweep runs over: `NAME=VALUE,VALUE`, as people type it.

>>> parse_axis("kM = 32..128, 192").values
('32', '64', '128', '192')
>>> parse_axis("Warps=sequence<2, 2>,sequence<4, 1>").values
('sequence<2, 2>', 'sequence<4, 1>')
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

from cktile_engine.cpp.parameters import normal_name
from cktile_engine.dtypes import DTYPES, get_dtype
from cktile_engine.findings import InputError
from cktile_engine.targets import TARGETS, get_target
from cktile_engine.wording import shape

MAX_CASES = 4096
SETTING_AXES = {"dtype": tuple(DTYPES), "target": tuple(TARGETS)}
_RANGE = re.compile(r"(-?[0-9]{1,10})\s*\.\.\s*(-?[0-9]{1,10})(?:\s*\+\s*([0-9]{1,10}))?")


@dataclass(frozen=True)
class SweepAxis:
    name: str  # `dtype`, `target`, or an open name
    values: tuple[str, ...]


def parse_axis(text: str) -> SweepAxis:
    name, equals, values = text.partition("=")
    if not (name.strip() and equals):
        raise InputError(f"a sweep is over NAME=VALUE,VALUE, not {text[:60]!r}")
    return make_axis(name, values)


def make_axis(name: str, values_text: str) -> SweepAxis:
    """`32..256` doubles, `32..256+32` counts in steps, and `all` is every type or target."""
    name = name.strip()
    values: list[str] = []
    for item in _items(name, values_text):
        if item == "all" and name in SETTING_AXES:
            values += SETTING_AXES[name]
        elif name in SETTING_AXES:
            values.append((get_dtype(item) if name == "dtype" else get_target(item)).name)
        else:
            values += map(str, _range(item)) if ".." in item else [item]
        _check_cases([len(values)])
    return SweepAxis(name, tuple(dict.fromkeys(values)))


def count_cases(axes: Sequence[SweepAxis]) -> int:
    """Raises `InputError` for axes that cannot be swept together."""
    names = [normal_name(axis.name) for axis in axes]
    for axis, name in zip(axes, names, strict=True):
        if names.count(name) > 1:
            raise InputError(f"{axis.name} is swept twice; give all its values in one list")
    return _check_cases([len(axis.values) for axis in axes])


def _check_cases(lengths: Sequence[int]) -> int:
    if prod(lengths) > MAX_CASES:
        raise InputError(f"{shape(lengths)} cases are over the limit of {MAX_CASES}")
    return prod(lengths)


def _items(name: str, text: str) -> Iterator[str]:
    closers: list[str] = []
    cuts = [-1]
    for mark in re.finditer(r"<<|[<>()\[\]{},]", text):
        # Within parentheses, as in C++, < and > compare.
        if mark[0] in "([{" or (mark[0] == "<" and ")" not in closers[-1:]):
            closers.append({"(": ")", "[": "]", "{": "}", "<": ">"}[mark[0]])
        elif [mark[0]] == closers[-1:]:
            closers.pop()
        elif mark[0] == "," and not closers:
            cuts.append(mark.start())
    if closers:
        raise InputError(f"the values of {name} lack a closing {closers[-1]}")
    for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True):
        if not (item := text[start + 1 : end].strip()):
            raise InputError(f"{name} has an empty value")
        yield item


def _range(text: str) -> Sequence[int]:
    if not (match := _RANGE.fullmatch(text)):
        raise InputError(f"a range is FIRST..LAST or FIRST..LAST+STEP, not {text[:60]!r}")
    first, last = int(match[1]), int(match[2])
    if first > last:
        raise InputError(f"the range {text} runs backwards")
    if match[3] is None:
        if first < 1:
            raise InputError(f"{text} doubles, so it starts at 1 or more; {text}+1 counts by ones")
        return [first << doublings for doublings in range((last // first).bit_length())]
    if int(match[3]) == 0:
        raise InputError(f"the range {text} has a step of 0")
    numbers = range(first, last + 1, int(match[3]))
    _check_cases([len(numbers)])
    return numbers
