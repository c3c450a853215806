"""The types in a compiler's messages and in the output of CK's `print`, left where they stand."""

import re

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


def types_in_diagnostics(lines: list[str]) -> list[str]:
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


def printed_as_types(text: str) -> str:
    """
    >>> fields = "rs_lengths_: sequence{size: 2, data: [4 2 ]}, ys_to_rhs_minor_: sequence<1>, }"
    >>> "".join(printed_as_types("tile_distribution_encoding{NDimX: 1, " + fields).split())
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
