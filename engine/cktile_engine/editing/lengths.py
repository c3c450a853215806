"""How to write the lengths that an edit changes, so that they keep following the user's names.

This only proposes. What a name really means is for the reader to say, when it reads the result.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from msgspec import Struct

from cktile_engine.cpp.parameters import Parameter, normal_name
from cktile_engine.cpp.text.tokens import TokenKind
from cktile_engine.editing.edits import Edit, Merge, Rename, Resize, Split
from cktile_engine.editing.text import Patch, Text
from cktile_engine.findings import InputError
from cktile_engine.tile.encoding import DimId, Encoding

_SPECIFIERS = ("constexpr", "const", "static", "inline")
_STATEMENT_ENDS = ("", ";", "{", "}", ":")
_LONGEST_CHAIN_OF_ALIASES = 16
_LOOSER_THAN_A_PRODUCT = re.compile(r"[-+?&|^=]|<<|>>| [<>] ")
# C++'s keywords, and the names of CK's that an edit may write.
_RESERVED = re.compile(
    "alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|char|char8_t|char16_t"
    "|char32_t|class|co_await|co_return|co_yield|compl|concept|const|const_cast|consteval|constexpr"
    "|constinit|continue|decltype|default|delete|do|double|dynamic_cast|else|enum|explicit|export"
    "|extern|false|float|for|friend|goto|if|inline|int|long|mutable|namespace|new|noexcept|not"
    "|not_eq|nullptr|operator|or|or_eq|private|protected|public|register|reinterpret_cast|requires"
    "|return|short|signed|sizeof|static|static_assert|static_cast|struct|switch|template|this"
    "|thread_local|throw|true|try|typedef|typeid|typename|union|unsigned|using|virtual|void"
    "|volatile|wchar_t|while|xor|xor_eq|index_t|number"
)


class Constant(Struct, frozen=True):
    name: int
    value: range
    statement: range | None  # None for a macro, an enumerator or a template's default
    scope: range


def definitions(text: Text, use: int) -> list[Constant]:
    """The definitions of the name at this token, the most likely first."""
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
    """The uses of a name, except members with the same name, as in `kM = Problem::kM`."""
    return [
        at
        for at in text.occurrences[text.word(constant.name)]
        if at in constant.scope and text.word(at - 1) not in ("::", ".", "->")
    ]


def may_be_used_from_outside(text: Text, constant: Constant) -> bool:
    """Whether other code can name the constant, as in `Policy::K1`. Locals cannot be named."""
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
    first = statement_start(text, use)
    names = set(re.findall(r"[A-Za-z_]\w*", value))
    if text.word(first) == "template" and names & set(text.words[first:use]):
        return  # an alias template's parameters mean nothing outside it
    if text.word(first - 1) == ";":
        previous = range(statement_start(text, first - 1), first)
        words = text.words_in(previous)
        if "=" in words and "constexpr" in words and {"index_t", "int"} & {*words[:6]}:
            yield declare_after(text, previous, [(name, value)])
    start = text.tokens[first].start
    kind = "ck_tile::index_t" if text.word(use - 1) == "::" else "index_t"
    specifiers = "static constexpr" if _is_in_struct(text, first) else "constexpr"
    declaration = f"{specifiers} {kind} {name} = {value};"
    yield Patch(start, start, declaration + text.newline + text.margin(start))


def delete_definition(text: Text, constant: Constant) -> list[Patch]:
    """Delete a definition, and its line if nothing else is on it."""
    if not constant.statement or "," in text.words_in(constant.statement):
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
    first = statement_start(text, name)
    is_statement = text.word(first) in _SPECIFIERS and ";" in text.words[end:]
    is_statement &= not {"(", "<"} & set(text.words[first : text.words.index("=", first)])
    statement = range(first, text.words.index(";", end) + 1) if is_statement else None
    return Constant(name, range(name + 2, end), statement, scope_of(text, name))


def statement_start(text: Text, at: int) -> int:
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


def scope_of(text: Text, at: int) -> range:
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
    opener = scope_of(text, at).start - 1
    first = opener
    while text.word(first - 1) not in ("", ";", "{", "}"):
        first -= 1
    head = set(text.words[first:opener])
    return bool(head & {"struct", "class"}) and "(" not in head


class Proposal(Struct, frozen=True):
    """One way to write an edit's lengths. It counts only if the result reads back right."""

    texts: tuple[str, ...] = ()  # for the dim concerned and those after it
    patches: Sequence[Patch] = ()  # outside the sequences
    parameters: Mapping[str, int] = {}
    is_at_the_root: bool = False  # the sequences stay, and derived lengths follow


def proposals(
    text: Text, encoding: Encoding, edit: Edit, parameters: Sequence[Parameter]
) -> Iterator[Proposal]:
    """Ways to write an edit's lengths, best first. The last one writes plain numbers."""

    def written(dim: DimId) -> range:
        span = encoding.dims[dim].span
        tokens = text.tokens_in(span) if span else range(0)
        return tokens if tokens and text.span(tokens) == span else range(0)

    taken = {*text.words, *(parameter.name for parameter in parameters)}
    match edit:
        case Rename(dim, name):
            yield from _renames(text, encoding, written(dim), encoding.length_of(dim), name)
            return
        case Resize(dim, length) if written(dim):
            yield from _resizes(text, written(dim), length, parameters)
            yield from _named_beside(text, written(dim), length, taken)
        case Split(dim, inner) if written(dim):
            yield from _splits(text, written(dim), inner, taken)
        case Merge(dim) if written(dim) and (after := written(DimId(dim.major, dim.minor + 1))):
            yield from _merges(text, written(dim), after)
    yield Proposal()


def _resizes(
    text: Text, expression: range, length: int, parameters: Sequence[Parameter]
) -> Iterator[Proposal]:
    pending, seen = [expression], set[range]()
    while pending and len(seen) < _LONGEST_CHAIN_OF_ALIASES:
        expression = _unwrapped(text, pending.pop())
        if not expression or expression in seen:
            continue
        seen.add(expression)
        if _is_literal(text, expression):
            patch = Patch(*text.span(expression), str(length))
            yield Proposal(patches=[patch], is_at_the_root=True)
            continue
        spelling = normal_name(text.spelling(expression))
        for parameter in parameters:
            if spelling in (normal_name(parameter.name), normal_name(parameter.key or "")):
                key = parameter.key or parameter.name
                yield Proposal(parameters={key: length}, is_at_the_root=True)
        if re.fullmatch(r"(\w*::)*\w+", spelling):
            found = definitions(text, expression[-1])
            visible = [each for each in found if expression[-1] in each.scope]
            is_member = len(expression) > 1
            pending += (each.value for each in reversed(found if is_member else visible or found))


def _named_beside(
    text: Text, expression: range, length: int, taken: set[str]
) -> Iterator[Proposal]:
    """A constant for this sequence alone, so that the dim keeps a name."""
    if (constant := plain_constant(text, expression)) and constant.statement:
        names = (f"{text.spelling(expression)}b{n if n > 1 else ''}" for n in count(1))
        name = next(name for name in names if name not in taken)
        declaration = declare_after(text, constant.statement, [(name, str(length))])
        yield Proposal((name,), [declaration])


def _splits(text: Text, expression: range, inner: int, taken: set[str]) -> Iterator[Proposal]:
    if _is_literal(text, _unwrapped(text, expression)):
        return
    whole = text.spelling(expression)
    if not _LOOSER_THAN_A_PRODUCT.search(whole) and " * " in whole:
        outer, _, last = whole.rpartition(" * ")  # undoes a merge
        if outer.count("(") == outer.count(")") and not {"/", "%"} & set(last):
            yield Proposal((outer, last))
    if (constant := plain_constant(text, expression)) and constant.statement:
        stems = (f"{whole}_{number}" if number > 1 else whole for number in count(1))
        endings = ("a", "b") if whole[-1].isdigit() else ("0", "1")
        pairs = ((stem + endings[0], stem + endings[1]) for stem in stems)
        high, low = next(pair for pair in pairs if taken.isdisjoint(pair))
        values = [(low, str(inner)), (high, f"{whole} / {low}")]
        yield Proposal((high, low), [declare_after(text, constant.statement, values)])
    yield Proposal((f"{_as_factor(whole)} / {inner}", str(inner)))


def _merges(text: Text, outer: range, inner: range) -> Iterator[Proposal]:
    high, low = text.spelling(outer), text.spelling(inner)
    if all(_is_literal(text, _unwrapped(text, each)) for each in (outer, inner)):
        return
    if "1" in (high, low):
        yield Proposal((low if high == "1" else high,))
    # Undoing a split gives the old text back.
    if high.endswith(f" / {low}"):
        yield Proposal((high.removesuffix(f" / {low}"),))
    quotient, divisor = (plain_constant(text, each) for each in (outer, inner))
    whole, _, by = text.spelling(quotient.value).partition(" / ") if quotient else ("", "", "")
    if quotient and divisor and by == low and high.startswith(whole) and low.startswith(whole):
        are_unused = [len(text.occurrences[name]) for name in (high, low)] == [2, 3]
        lines = [*delete_definition(text, quotient), *delete_definition(text, divisor)]
        yield Proposal((whole,), lines if are_unused and len(lines) == 2 else ())
    yield Proposal((f"{_as_factor(high)} * {_as_factor(low, is_last=True)}",))


def _renames(
    text: Text, encoding: Encoding, expression: range, length: int, name: str
) -> Iterator[Proposal]:
    if expression and text.spelling(expression) == name:
        yield Proposal()
        return
    if _RESERVED.fullmatch(name) or text.occurrences[name]:
        raise InputError(f"{name} already means something in this source")
    constant = plain_constant(text, expression)
    if constant and not may_be_used_from_outside(text, constant):
        places = mentions(text, constant)
        patches = [Patch(*text.tokens[at].span, name) for at in places]
        yield Proposal(patches=patches, is_at_the_root=True)
    assert encoding.span is not None
    use, value = text.token_at(encoding.span.start), text.spelling(expression) or str(length)
    for patch in declare_before(text, use, name, value):
        yield Proposal((name,), [patch])


def _unwrapped(text: Text, expression: range) -> range:
    """`number<N>{}`, `N.value` and `(N)` are all N."""
    words = text.words_in(expression)
    if words[:2] == ["ck_tile", "::"]:
        return _unwrapped(text, expression[2:])
    if words[:2] == ["number", "<"] and words[-3:] == [">", "{", "}"]:
        return _unwrapped(text, expression[2:-3])
    if words[-2:] in ([".", "value"], ["::", "value"]) and len(words) == 3:
        return expression[:1]
    return expression[1:2] if len(words) == 3 and words[::2] == ["(", ")"] else expression


def _is_literal(text: Text, expression: range) -> bool:
    return len(expression) == 1 and text.tokens[expression.start].kind is TokenKind.NUMBER


def _as_factor(expression: str, *, is_last: bool = False) -> str:
    """
    >>> _as_factor("a + b"), _as_factor("a / b"), _as_factor("a / b", is_last=True)
    ('(a + b)', 'a / b', '(a / b)')
    """
    divides = is_last and {"/", "%"} & set(expression)
    return f"({expression})" if divides or _LOOSER_THAN_A_PRODUCT.search(expression) else expression
