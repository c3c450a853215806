"""The constants behind the lengths: finding, declaring and deleting their definitions.

This only proposes. What a name really means is for the reader to say, when it reads the result.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cktile_engine.editing.text import Patch, Text

_SPECIFIERS = ("constexpr", "const", "static", "inline")
_STATEMENT_ENDS = ("", ";", "{", "}", ":")


@dataclass(frozen=True)
class Constant:
    name: int
    value: range
    statement: range | None  # None for a macro, an enumerator or a template's default
    scope: range


def definitions(text: Text, use: int) -> list[Constant]:
    """Of the name at this token, the likeliest first."""
    found = [each for at in text.occurrences[text.word(use)] if (each := _defined_at(text, at))]
    found = [each for each in found if use not in each.value]
    # `Shape::kM` and an inherited name are defined outside the scopes around their use.
    return sorted(
        found, key=lambda each: (use not in each.scope, each.name > use, abs(use - each.name))
    )


def plain_constant(text: Text, expression: range) -> Constant | None:
    """The statement that defines this expression, if that is one name and visible here."""
    found = definitions(text, expression.start) if len(expression) == 1 else []
    is_plain = found and found[0].statement and expression.start in found[0].scope
    return found[0] if is_plain else None


def mentions(text: Text, constant: Constant) -> list[int]:
    """Without members of the same name, as in `kM = Problem::kM`."""
    return [
        at
        for at in text.occurrences[text.word(constant.name)]
        if at in constant.scope and text.word(at - 1) not in ("::", ".", "->")
    ]


def may_be_used_from_outside(text: Text, constant: Constant) -> bool:
    """As `Policy::K1`. A function's locals cannot be."""
    places = text.occurrences[text.word(constant.name)]
    is_qualified = any(text.word(at - 1) == "::" and at not in constant.scope for at in places)
    return is_qualified and _is_in_struct(text, constant.name)


def declare_after(text: Text, statement: range, values: Sequence[tuple[str, str]]) -> Patch:
    """New constants on the next lines, with this declaration's type and margin."""
    equals = text.words.index("=", statement.start)
    specifiers = text.spelling(range(statement.start, equals - 1))
    declarations = [f"{specifiers} {name} = {value};" for name, value in values]
    start, end = text.span(statement)
    if text.word(statement.stop) and not text.tokens[statement.stop].starts_line:
        return Patch(end, end, "".join(f" {each}" for each in declarations))
    end, margin = text.line_end(end), text.margin(start)
    return Patch(end, end, "".join(f"{text.newline}{margin}{each}" for each in declarations))


def declare_before(text: Text, use: int, name: str, value: str) -> Iterator[Patch]:
    """Ways to declare a constant for the statement that this token is in, the neatest first."""
    first = _statement_start(text, use)
    if text.word(first) == "template" and set(re.findall(r"[A-Za-z_]\w*", value)) & set(
        text.words[first:use]
    ):
        return  # an alias template's parameters mean nothing outside it
    if text.word(first - 1) == ";":
        previous = range(_statement_start(text, first - 1), first)
        words = text.words[previous.start : previous.stop]
        if "=" in words and "constexpr" in words and {"index_t", "int"} & {*words[:6]}:
            yield declare_after(text, previous, [(name, value)])
    start = text.tokens[first].start
    kind = "ck_tile::index_t" if text.word(use - 1) == "::" else "index_t"
    specifiers = "static constexpr" if _is_in_struct(text, first) else "constexpr"
    yield Patch(
        start, start, f"{specifiers} {kind} {name} = {value};{text.newline}{text.margin(start)}"
    )


def delete(text: Text, constant: Constant) -> list[Patch]:
    """Its line, if it has that to itself."""
    if (
        not constant.statement
        or "," in text.words[constant.statement.start : constant.statement.stop]
    ):
        return []
    start, end = text.span(constant.statement)
    line_start, line_end = text.line_start(start), text.line_end(end)
    if not line_start or (text.source[line_start:start] + text.source[end:line_end]).strip():
        return []
    return [Patch(line_start - len(text.newline), line_end)]


def _defined_at(text: Text, name: int) -> Constant | None:
    if text.word(name - 1) == "define":
        end = name + 1
        while text.word(end) and not text.tokens[end].starts_line:
            end += 1
        return Constant(name, range(name + 1, end), None, range(name, len(text.words)))
    if text.word(name + 1) != "=" or text.word(name - 1) in ("using", ".", "->", ";"):
        return None
    end, depth = name + 2, 0
    while (word := text.word(end)) not in ("", ";") and (depth or word not in (",", ">", ")", "}")):
        depth += (word in ("(", "{", "<")) - (word in (")", "}", ">"))
        end += 1
    first = _statement_start(text, name)
    is_statement = text.word(first) in _SPECIFIERS and ";" in text.words[end:]
    is_statement &= not {"(", "<"} & set(text.words[first : text.words.index("=", first)])
    statement = range(first, text.words.index(";", end) + 1) if is_statement else None
    return Constant(name, range(name + 2, end), statement, _scope(text, name))


def _statement_start(text: Text, at: int) -> int:
    first = at
    while text.word(first - 1) not in _STATEMENT_ENDS or _is_braces_of_a_value(text, first - 1):
        first -= 1
    # Directives have no semicolon.
    while text.word(first) == "#" and first < at:
        first += 1
        while first < at and not text.tokens[first].starts_line:
            first += 1
    return first


def _is_braces_of_a_value(text: Text, at: int) -> bool:
    opener = at - (text.word(at) == "}")
    return text.words[opener : opener + 2] == ["{", "}"] and text.word(opener - 1) != ")"


def _scope(text: Text, at: int) -> range:
    """The tokens between the braces around this one."""
    ends = []
    for step, deeper, out in ((-1, "}", "{"), (1, "{", "}")):
        end, depth = at, 0
        while (word := text.word(end)) and (depth or word != out):
            depth += (word == deeper) - (word == out)
            end += step
        ends.append(end)
    return range(ends[0] + 1, ends[1])


def _is_in_struct(text: Text, at: int) -> bool:
    opener = _scope(text, at).start - 1
    first = opener
    while text.word(first - 1) not in ("", ";", "{", "}"):
        first -= 1
    head = set(text.words[first:opener])
    return bool(head & {"struct", "class"}) and "(" not in head
