"""Where the parts of a declaration start and end, judged by its tokens alone."""

from cktile_engine.cpp.blocks import Formal
from cktile_engine.cpp.stream import Code, Stream

_NOT_A_FUNCTION = ("decltype", "alignas", "__attribute__", "__launch_bounds__", "sizeof")
_FUNCTION_SUFFIXES = ("const", "constexpr", "mutable", "noexcept", "override", "final", "&", "&&")
_STARTS_A_STATEMENT = frozenset(
    ("constexpr", "static", "using", "typedef", "static_assert", "return", "struct", "template")
)
_STARTS_A_TYPE = ("struct", "class", "union", "enum")
_STARTS_A_TYPE_PARAMETER = ("typename", "class", "template")


def formals(stream: Stream, code: Code) -> tuple[Formal, ...]:
    texts, found = stream.texts, []
    for part in stream.split(code):
        if stream.spelling(part) == "void":
            continue
        equals = stream.find("=", part)
        while equals < part.end and stream.is_at_least(equals - 1):
            equals = stream.find("=", Code(equals + 1, part.end))
        last = max(equals - 1, part.start)
        is_named = last > part.start and stream.is_name(last)
        is_named = is_named and texts[last - 1] != "::" and texts[part.start : last] != ["const"]
        end = last if is_named else equals
        is_pack = texts[end - 1] == "..."
        kind = Code(part.start, end - is_pack)
        # `typename T::Index n` is a number.
        is_type = texts[part.start] in _STARTS_A_TYPE_PARAMETER and "::" not in texts[slice(*kind)]
        default = Code(equals + 1, part.end) if equals < part.end else None
        found.append(Formal(texts[last] if is_named else "", last, kind, default, is_pack, is_type))
    return tuple(found)


def constraint_end(stream: Stream, at: int, end: int) -> int:
    """The end of the `requires` clause that starts here."""
    texts, index = stream.texts, at
    while index < end and texts[index] in ("requires", "&&", "||", "::"):
        index += 1
        if texts[index] != "requires":
            index = stream.after(index)
        while index < end and texts[index] == "<":
            index = stream.after_angles(index, end) or end
        if texts[index] == "{":
            index = stream.after(index)
    return min(index, end)


def type_body(stream: Stream, at: int, end: int) -> tuple[int, int] | None:
    """The `:` and the `{` of the struct or enum that starts here, if it has a body."""
    texts, colon, index = stream.texts, None, at
    while index < end and texts[index] not in (";", "=", "{"):
        if texts[index] == "<":
            index = stream.after_angles(index, end) or end
            continue
        if index > at + 1 and texts[index] in _STARTS_A_TYPE:
            return None
        if texts[index] == ":" and colon is None:
            colon = index
        index = stream.after(index)
    return (colon or index, index) if index < end and texts[index] == "{" else None


def declarator_end(stream: Stream, at: int, stop: int) -> tuple[int, int]:
    """The declared name, and the `=`, `(` or `{` after it and its arguments or extent."""
    texts, name, index = stream.texts, at, at
    while index < stop and texts[index] not in ("=", "{"):
        text = texts[index]
        if text == "operator":
            return index, stream.find("(", Code(min(index + 2, stop), stop))
        if text == "(" and texts[index - 1] not in _NOT_A_FUNCTION:
            break
        if text not in ("<", "["):
            name = index
        index = (stream.after_angles(index, stop) or stop) if text == "<" else stream.after(index)
    return name, min(index, stop)


def function_body(stream: Stream, paren: int, end: int) -> int | None:
    texts, index = stream.texts, stream.after(paren)
    while index < end and (texts[index] in _FUNCTION_SUFFIXES or texts[index] in _NOT_A_FUNCTION):
        index += 1
        if texts[index] == "(":
            index = stream.after(index)
    has_initializers = texts[index] == ":"
    if has_initializers or texts[index] in ("->", "requires"):
        while (index := head_end(stream, index, end)) < end and texts[index] == "{":
            if not has_initializers or texts[index - 1] in (")", "}", "..."):
                break
            index = stream.after(index)
    return index if index < end and texts[index] == "{" else None


def head_end(stream: Stream, at: int, end: int) -> int:
    """The first `;` or `{` outside brackets."""
    return min(stream.next_of((";", "{"), at), end)


def statement_end(stream: Stream, at: int, end: int) -> int:
    """The `;`, or where the next statement plainly starts if it is missing."""
    texts, index = stream.texts, at
    while index < end and texts[index] != ";":
        is_start = texts[index] in _STARTS_A_STATEMENT and stream.tokens[index].starts_line
        if is_start and texts[index - 1] not in ("::", ".", "->"):
            break
        index = stream.after(index)
    return min(index, end)
