"""Blanking out what is not C++ in a paste: markdown, diff marks, line numbers and `print`'s labels.

Nothing moves, so every place in the result is the same place in the user's text.
"""

import re
from itertools import pairwise

_FENCE = re.compile(r"\s*(```|~~~)")
_HUNK = re.compile(r"@@ -\d+(,\d+)? \+\d+(,\d+)? @@")
_DIFF_HEADER = re.compile(r"diff |index |--- |\+\+\+ |@@ |\\ No newline")
# "12 ", "12 | ", "12:" and grep's "file.hpp:12:" or "file.hpp-12-"; never the "12," of a sequence.
_LINE_NUMBER = re.compile(r"(?:[\w./-]+\.\w+[:-])?\s*(\d{1,7})(?:\s*\||[:-]|(?=\s|$))")
_PRINTED = re.compile(
    r"(tile_distribution_encoding)\{(NDimX:[^{}]{0,80}?)"
    r"(rs_lengths_:[^{}]*?ys_to_rhs_minor_:\s*sequence<[^<>]*>)[,}]"
)
_FEWEST_NUMBERED_LINES = 3


def blank_surroundings(source: str) -> str:
    """
    >>> blank_surroundings("7 a\\n8 b\\n9 c").split()
    ['a', 'b', 'c']
    """
    lines = source.split("\n")
    for clean in (_keep_fenced, _keep_new_side, _drop_line_numbers):
        lines = clean(lines)
    return _PRINTED.sub(_as_a_type, "\n".join(lines))


def _as_a_type(printed: re.Match[str]) -> str:
    """What CK's `print` writes for an encoding, turned into the type of the same length."""
    name, sizes, fields = printed.groups()
    unlabelled = re.sub(r"\w+_:", lambda label: " " * len(label[0]), fields)
    return f"{name}<{re.sub(r'.', ' ', sizes)}{unlabelled}>"


def _blank(line: str, end: int | None = None) -> str:
    return line[len(line) if end is None else end :].rjust(len(line))


def _keep_fenced(lines: list[str]) -> list[str]:
    kept, inside = [], False
    for line in lines:
        is_fence = _FENCE.match(line) is not None
        inside ^= is_fence
        kept.append(line if inside and not is_fence else _blank(line))
    # A fence in a header's own comments surrounds no encoding.
    return kept if any("tile_distribution_encoding" in line for line in kept) else lines


def _keep_new_side(lines: list[str]) -> list[str]:
    if not any(_HUNK.match(line) for line in lines):
        return lines
    return [
        _blank(line)
        if line.startswith("-") or _DIFF_HEADER.match(line)
        else _blank(line, int(line.startswith("+")))
        for line in lines
    ]


def _drop_line_numbers(lines: list[str]) -> list[str]:
    matches = [_LINE_NUMBER.match(line) for line in lines]
    numbers = [int(match[1]) for match in matches if match]
    in_order = sum(after == before + 1 for before, after in pairwise(numbers)) + 1
    if in_order < max(_FEWEST_NUMBERED_LINES, sum(bool(line.strip()) for line in lines) / 2):
        return lines
    return [
        _blank(line, match.end() if match else 0)
        for line, match in zip(lines, matches, strict=True)
    ]
