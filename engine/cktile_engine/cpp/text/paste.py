"""Blanks out whatever is not C++ in a paste.

That covers markdown, quoting, line numbers, diff marks, and the words around a type in a compiler's
message or in the output of CK's `print`. Characters are replaced and never moved, so a position in
the result is the same position in the user's text.
"""

import html
import re
from itertools import pairwise

from cktile_engine.cpp.text.errors import CppError
from cktile_engine.findings import Span

_SUBJECT = re.compile(r"distribution_encoding|[dD]istributionEncoding|tensor_descriptor")
_INVISIBLE = re.compile(r"(\x1b\[[0-9;]*[mK]|\ufeff)")
# Of a comment whose start was cut off. One inside a string, or in `2*/*n*/3`, ends nothing.
_END_OF_A_COMMENT = re.compile(
    r"""(?:R"(\w*)\((?s:.*?)(?:\)\1"|\Z)|"(?:\\.|[^"\\\n])*+"|[^/*]|/(?![/*])|\*(?!/))*+\*/(?![*/])"""
)
_CONFLICT = re.compile(r"(?m)^[ \t]*+(<{7}(?= |\r?$)|={7}(?=\r?$))")
_BLAME = re.compile(r"\^?[0-9a-f]{7,40} [^()]{0,300}\([^()]{1,200} \d+\)")
_ESCAPED = re.compile(r"(?:&(?:lt|gt|amp|quot|nbsp|#39);=?)++")
_FENCE = re.compile(r"\s*(?:```[^`]*|~~~+\w*\s*)$")
_QUOTE = re.compile(r"(?:> ?)++")
_BLOCK_COMMENT = re.compile(r"(?s)/\*.*?(?:\*/|\Z)")
_HUNK = re.compile(r"\s*@@ -\d+(,\d+)? \+\d+(,\d+)? @@")
_DIFF_HEADER = re.compile(r"diff |index |--- |\+\+\+ |\s*@@ |\\ No newline")
# No expression goes on like this after a `+` or a `-`.
_MARKED_CODE = re.compile(
    r"(\s*)[+-]\s*(?:(?:constexpr|static|const|using|return|template|if|else)\b|//|#|[{}]\s*$"
    r"|(?:ck_tile::)?(?:(?:sequence|seq|tuple|tile_distribution_encoding)<|make_\w+\())"
)
# "12 ", "12 | ", "12:" and grep's "file.hpp:12:" or "file.hpp-12-"; never the "12," of a sequence.
_LINE_NUMBER = re.compile(
    r"(?P<file>(?:[A-Z]:)?[\w./\\+-]{1,300}?\.[a-z]\w{0,3}[:-])?\s*+(?P<number>\d{1,7}+)"
    r"(?P<mark>\s*[|│→]|:(?:\d+:)?|-|\.(?=\s)|(?=[\sA-Za-z_{}#/]|$))"
)
_FILE_NAME = re.compile(r"[\w./\\+-]{1,300}?\.(?:hpp|h|cpp|hip|cu|cuh|inc)(?::(?!:)|-)")
_GREP_GAP = "--"
_DIAGNOSTIC = re.compile(
    r"\s*(?:\S+:(?:\d+:){0,2} +(?:(?:fatal )?error|warning|note|required (?:from|by)|In [a-z]+)\b"
    r"|In file included from |\S*error:)"
)
_ECHO = re.compile(r"\s*\d* \|(?: |$)")
_CARET = re.compile(r"[\s~|]*\^[\s~]*$")
_TYPE_START = re.compile(r"\btile_distribution_encoding<")
_PRINTED = re.compile(
    r"(tile_distribution_encoding)\{(\s*NDimX:[^{}]{0,200}?)"
    r"(rs_lengths_:(?:(?!NDimX).){0,20000}?ys_to_rhs_minor_:\s*(?:sequence<[^<>]*>|\w+\{[^{}]*\}))"
    r"(.)",
    re.DOTALL,
)
_OLD_LIST = re.compile(r"(sequence|tuple|array)\{size: \d+, data: \[")


def blank_non_code(source: str) -> str:
    """
    >>> blank_non_code("7 a\\n8 b\\n9 c").split()
    ['a', 'b', 'c']
    """
    # Colour codes would hide the shape of a line, so it is cleaned without them.
    pieces = _INVISIBLE.split(source)
    cleaned, start = _clean("".join(pieces[::2])), 0
    for index, piece in enumerate(pieces):
        pieces[index] = " " * len(piece) if index % 2 else cleaned[start : start + len(piece)]
        start += 0 if index % 2 else len(piece)
    return "".join(pieces)


def refuse_conflict(source: str) -> None:
    """Refuse text with merge conflict markers, since both sides would be read as code."""
    match = _CONFLICT.search(source) and _CONFLICT.search(
        _BLOCK_COMMENT.sub(lambda c: _spaces(c[0]), source)
    )
    # A row of `=` alone may underline a heading.
    if match and ("<" in match[1] or "\n>>>>>>> " in source):
        raise CppError(
            "merge-conflict",
            "The text has the conflict markers of an unfinished merge (<<<<<<<, =======, >>>>>>>)",
            Span(*match.span(1)),
            "Keep one side of the conflict, and delete the markers.",
        )


def _clean(source: str) -> str:
    if match := _END_OF_A_COMMENT.match(source):
        source = _spaces(match[0]) + source[match.end() :]
    if "distribution_encoding&lt;" in source or "number&lt;" in source:
        source = _ESCAPED.sub(lambda run: html.unescape(run[0]).ljust(len(run[0])), source)
    lines = _types_in_diagnostics(_keep_fenced(_drop_common(_QUOTE, source.split("\n"))))
    # A web page's diff numbers both of its sides.
    bare = _drop_line_numbers(_drop_line_numbers(lines))
    bare = _drop_common(_BLAME, _drop_common(_FILE_NAME, bare))
    return _printed_as_types("\n".join(_keep_new_side(bare, is_shifted=bare != lines)))


def _blank(line: str, end: int | None = None) -> str:
    return line[len(line) if end is None else end :].rjust(len(line))


def _filled(lines: list[str]) -> int:
    return sum(line.strip() not in ("", _GREP_GAP) for line in lines)


def _drop_prefixes(lines: list[str], ends: list[int]) -> list[str]:
    return [
        _blank(line, None if line.strip() == _GREP_GAP else end)
        for line, end in zip(lines, ends, strict=True)
    ]


def _drop_common(prefix: re.Pattern[str], lines: list[str]) -> list[str]:
    ends = [match.end() if (match := prefix.match(line)) else 0 for line in lines]
    return _drop_prefixes(lines, ends) if 4 * sum(map(bool, ends)) >= 3 * _filled(lines) else lines


def _keep_fenced(lines: list[str]) -> list[str]:
    fences = [index for index, line in enumerate(lines) if _FENCE.match(line)]
    before = "\n".join(lines[: fences[0]]) if fences else ""
    if not fences or before.rfind("/*") > before.rfind("*/"):  # in a header's own comment
        return lines
    kept, inside = [], False
    for line in lines:
        is_fence = _FENCE.match(line) is not None
        inside ^= is_fence
        kept.append(line if inside and not is_fence else _blank(line))
    if any(map(_SUBJECT.search, kept)):
        return kept
    return [_blank(line) if _FENCE.match(line) else line for line in lines]


def _keep_new_side(lines: list[str], *, is_shifted: bool) -> list[str]:
    """Keep only the new side of a diff. Its marks may follow line numbers."""
    code = _BLOCK_COMMENT.sub("", "\n".join(lines)).split("\n")  # a comment may hold a list
    columns = [len(match[1]) for match in map(_MARKED_CODE.match, code) if match]
    column = max(columns, default=0) if is_shifted else 0
    # A sum may go on in two such lines as well, but then the first ends in a name or a number.
    is_replaced = any(
        a.startswith("-  ") and b.startswith("+  ") and a.rstrip()[-1] in ",;<>(){}"
        for a, b in pairwise(lines)
    )
    if not (column in columns or is_replaced or any(map(_HUNK.match, lines))):
        return lines
    kept = []
    for line in lines:
        start = line[: column + 1].lstrip()
        is_gone = start.startswith("-") or _DIFF_HEADER.match(line)
        kept.append(
            _blank(line, None if is_gone else line.find("+") + 1 if start[:1] == "+" else 0)
        )
    # A bullet in a list removes nothing.
    if any(map(_SUBJECT.search, kept)) or any(map(_HUNK.match, lines)):
        return kept
    return lines


def _drop_line_numbers(lines: list[str]) -> list[str]:
    matches = {i: match for i, line in enumerate(lines) if (match := _LINE_NUMBER.match(line))}
    # On lines of their own they are about half of the lines, and code may start with a number.
    alone = {i: match for i, match in matches.items() if not lines[i][match.end() :].strip()}
    if 2 * len(alone) > len(matches):
        matches = alone
    numbers = [int(match["number"]) for match in matches.values()]
    ends = [0] * len(lines)
    for place, (index, match) in enumerate(matches.items()):
        number, rest = numbers[place], lines[index][match.end() :]
        is_in_run = (
            number - 1 in numbers[max(place - 1, 0) : place]
            or number + 1 in numbers[place + 1 : place + 2]
        )
        is_in_run &= re.fullmatch(r"\s*[-+*/|&]\s*", rest) is None  # a term of a long sum
        is_never_code = match["mark"][:1] == ":" or re.match(r"\s+[A-Za-z_]", rest)
        if match["file"] or is_in_run or (is_never_code and match["mark"] != "-"):
            ends[index] = match.end()
    return _drop_prefixes(lines, ends) if 3 * sum(map(bool, ends)) > _filled(lines) else lines


def _types_in_diagnostics(lines: list[str]) -> list[str]:
    """Messages repeat a type and quote cut-off source, so only its first full spelling is kept."""
    seen: set[str] = set()
    kept = list(lines)
    is_quoting = False
    for index, line in enumerate(lines):
        if _DIAGNOSTIC.match(line):
            kept[index], is_quoting = _new_types(line, seen), True
        elif is_quoting and (_ECHO.match(line) or any(map(_CARET.match, lines[index : index + 2]))):
            kept[index] = " " * len(line)
        else:
            is_quoting = False
    return kept if seen else lines


def _printed_as_types(text: str) -> str:
    """
    >>> fields = "rs_lengths_: sequence{size: 2, data: [4 2 ]}, ys_to_rhs_minor_: sequence<1>, }"
    >>> "".join(_printed_as_types("tile_distribution_encoding{NDimX: 1, " + fields).split())
    'tile_distribution_encoding<sequence<4,2>,sequence<1>>}'
    """
    return _PRINTED.sub(_as_a_type, text)


def _new_types(line: str, seen: set[str]) -> str:
    kept, end = "", 0
    while match := _TYPE_START.search(line, end):
        depth, end = 1, match.end()
        while depth and end < len(line):
            depth += (line[end] == "<") - (line[end] == ">")
            end += 1
        written = line[match.start() : end]
        plain = re.sub(r"\s|ck_tile::", "", written)
        # gcc names the template's parameters, and clang leaves out what two types share.
        if plain not in seen and "RsLengths_" not in plain and "[" not in plain:
            seen.add(plain)
            kept = kept.ljust(match.start()) + written
    return kept.ljust(len(line))


def _spaces(text: str) -> str:
    return re.sub(r".", " ", text)


def _as_a_type(printed: re.Match[str]) -> str:
    name, sizes, fields, _ = printed.groups()
    fields = re.sub(r"\w+_:", lambda label: _spaces(label[0]), fields)
    # Older CK writes sequence{size: 2, data: [4 2 ]}.
    fields = _OLD_LIST.sub(
        lambda old: ("tuple<" if old[1] == "tuple" else "sequence<").ljust(len(old[0])), fields
    )
    fields = re.sub(r"(?<=\d) (?=\s*\d)|(?<=\]\}) (?=\s*\w)", ",", fields).replace("]}", "> ")
    return f"{name}<{_spaces(sizes)}{fields}>".ljust(len(printed[0]))
