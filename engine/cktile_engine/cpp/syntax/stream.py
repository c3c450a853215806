"""A list of tokens with its brackets paired.

It answers where a construct ends by looking at tokens alone, which is all that the outline needs.
"""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from cktile_engine import limits
from cktile_engine.cpp.text.errors import too_deep
from cktile_engine.cpp.text.tokens import Token, TokenKind
from cktile_engine.findings import Span

INTEGER_WORDS = ("unsigned", "signed", "long", "short", "int", "char")
_OPENERS = {")": "(", "]": "[", "}": "{"}
_MAY_HOLD_SEMICOLONS = ("for", "if", "constexpr", "switch")
_NOT_A_FUNCTION = ("decltype", "__attribute__", "sizeof")
_ATTRIBUTES = ("__attribute__", "alignas", "__launch_bounds__", "_Pragma")
_LONGEST_ATTRIBUTE = 64  # in tokens
_CHANGES = frozenset(("++", "--", "+=", "-=", "*=", "/=", "%=", "<<=", "&=", "|=", "^="))
_FUNCTION_SUFFIXES = ("const", "constexpr", "mutable", "noexcept", "override", "final", "&", "&&")
_STARTS_A_STATEMENT = frozenset(
    ("constexpr", "static", "using", "typedef", "static_assert", "return", "struct", "template")
)
_STARTS_A_TYPE = ("struct", "class", "union", "enum")
_LOOKAHEAD = 4
_LONG_SEARCH = 32


class TokenRange(NamedTuple):
    """The tokens from `start` up to `end`."""

    start: int
    end: int

    @property
    def is_empty(self) -> bool:
        return self.start >= self.end


def _without_attributes(tokens: list[Token]) -> list[Token]:
    """Drop attributes, except one that makes a vector type: no other affects a value."""
    texts = [token.text for token in tokens]
    starts = [
        at
        for at, (text, following) in enumerate(pairwise(texts))
        if (text in _ATTRIBUTES and following == "(") or text == following == "["
    ]
    kept: list[Token] = []
    resume = 0
    for start in starts:
        depth = 0
        for end in range(
            start + (texts[start] != "["), min(start + _LONGEST_ATTRIBUTE, len(texts))
        ):
            depth += (texts[end] in ("(", "[")) - (texts[end] in (")", "]"))
            if start < resume or "vector" in texts[end]:
                break
            if depth == 0:
                kept += tokens[resume:start]
                resume = end + 1
                break
    return kept + tokens[resume:]


class TokenStream:
    """Tokens with paired brackets. Pastes are often cut off, so an unclosed one runs on."""

    def __init__(self, tokens: list[Token], source: str) -> None:
        self.source = source
        tokens = _without_attributes(tokens)
        self.size = len(tokens)
        last = tokens[-1].end if tokens else 0
        self.tokens = tokens + [Token(TokenKind.MARK, "", last, last)] * _LOOKAHEAD
        self.texts = [token.text for token in self.tokens]
        self._inside: dict[int, int] = {}
        self._unclosed: set[int] = set()
        self._spans: dict[TokenRange, Span] = {}
        self._found: dict[tuple[str, ...], dict[int, int]] = {}
        self._pair_brackets()

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(self.texts)

    def is_name(self, index: int) -> bool:
        return self.tokens[index].kind is TokenKind.NAME

    def is_at_least(self, index: int) -> bool:
        """Whether a `>=` starts here, which closes no angle bracket."""
        mark, following = self.tokens[index : index + 2]
        return (mark.text, following.text) == (">", "=") and mark.end == following.start

    def may_assign(self, code: TokenRange) -> bool:
        texts = self.texts
        if not _CHANGES.isdisjoint(texts[slice(*code)]):
            return True
        equals = (at for at in range(*code) if texts[at] == "=" and texts[at - 1] != "[")
        return any(not self.is_at_least(at - 1) or texts[at - 2] == ">" for at in equals)

    def angle_change(self, index: int) -> int:
        text = self.texts[index]
        return -(not self.is_at_least(index)) if text == ">" else int(text == "<")

    def inside(self, opener: int) -> TokenRange:
        return TokenRange(opener + 1, self._inside[opener])

    def after(self, index: int) -> int:
        """The next token, or the one after the group if a bracket opens here."""
        if index not in self._inside:
            return index + 1
        return self._inside[index] + (index not in self._unclosed)

    def after_angles(self, opener: int, end: int) -> int | None:
        """The token after the `>` that closes this `<`, if there is one."""
        depth, index = 0, opener
        while index < end and self.texts[index] != ";":
            depth += self.angle_change(index)
            index = self.after(index)
            if depth == 0:
                return index
            if depth > limits.MAX_NESTING:
                raise too_deep(self.tokens[opener].span)
        return None

    def name_start(self, last: int) -> int:
        """Where `A::B<...>::name<...>` starts, given its last token."""
        while True:
            at = self.template_name(last)
            is_keyed = self.texts[at - 1] == "template" and self.texts[at - 2] == "::"
            last = at - 2 - is_keyed
            if last < 0 or self.texts[last + 1] != "::":
                return at
            owner = self.template_name(last)
            if not self.is_name(owner) or self.texts[owner] in _STARTS_A_STATEMENT | {"const"}:
                return at

    def template_name(self, last: int) -> int:
        """The name before the brackets that close here, or this very token."""
        index, depth, texts = last, 0, self.texts
        while index > 0 and texts[index] != ";" and (depth or texts[index] in (">", ")")):
            depth -= self.angle_change(index)
            index = self._openers.get(index, index) - 1
            if depth > limits.MAX_NESTING:
                raise too_deep(self.tokens[last].span)
        return index

    @cached_property
    def _openers(self) -> dict[int, int]:
        return {end: start for start, end in self._inside.items() if start not in self._unclosed}

    def split(self, code: TokenRange, *, at_names: bool = False) -> list[TokenRange]:
        """The parts between the commas that are outside all brackets, angles included.

        `at_names` is for a list of definitions. There `, name =` starts a part even after a `<`,
        since it cannot occur among template arguments.
        """
        parts, start, depth, index = [], code.start, 0, code.start
        while index < code.end:
            text = self.texts[index]
            depth = max(depth + self.angle_change(index), 0)
            if text == "," and (depth == 0 or (at_names and self.texts[index + 2] in ("=", ";"))):
                parts.append(TokenRange(start, index))
                start, depth = index + 1, 0
            index = self.after(index)
        return [*parts, TokenRange(start, code.end)] if start < code.end else parts

    def find(self, text: str, code: TokenRange) -> int:
        """The first such token outside brackets, or the end."""
        index = code.start
        while index < code.end and self.texts[index] != text:
            index = self.after(index)
        return min(index, code.end)

    def next_of(self, marks: tuple[str, ...], at: int) -> int:
        """The first of these outside brackets, or the end of the stream.

        The results of long searches are kept. Otherwise a text without these marks would be
        searched to its end from every statement.
        """
        found, passed = self._found.setdefault(marks, {}), []
        while at < self.size and self.texts[at] not in marks and at not in found:
            passed.append(at)
            at = self.after(at)
        at = found.get(at, at)
        if len(passed) > _LONG_SEARCH:
            found.update(dict.fromkeys(passed, at))
        return at

    def head_end(self, at: int, end: int) -> int:
        """The first `;` or `{` outside brackets."""
        return min(self.next_of((";", "{"), at), end)

    def statement_end(self, at: int, end: int) -> int:
        """The `;`, or where the next statement plainly starts if it is missing."""
        texts, index = self.texts, at
        while index < end and texts[index] != ";":
            is_start = texts[index] in _STARTS_A_STATEMENT and self.tokens[index].starts_line
            if is_start and texts[index - 1] not in ("::", ".", "->"):
                break
            index = self.after(index)
        return min(index, end)

    def declarator_end(self, at: int, stop: int) -> tuple[int, int]:
        """The declared name, and the `=`, `(` or `{` after it and its arguments or extent."""
        texts, name, index = self.texts, at, at
        while index < stop and texts[index] not in ("=", "{"):
            text = texts[index]
            if text == "operator":
                return index, self.find("(", TokenRange(min(index + 2, stop), stop))
            if text == "(" and texts[index - 1] not in _NOT_A_FUNCTION:
                break
            if text == "__attribute__" and index > at:
                break
            if text not in ("<", "["):
                name = index
            index = (self.after_angles(index, stop) or stop) if text == "<" else self.after(index)
        return name, min(index, stop)

    def constraint_end(self, at: int, end: int) -> int:
        """The end of the `requires` clause that starts here."""
        texts, index = self.texts, at
        while index < end and texts[index] in ("requires", "&&", "||", "::"):
            index += 1
            if texts[index] != "requires":
                index = self.after(index)
            while index < end and texts[index] == "<":
                index = self.after_angles(index, end) or end
            if texts[index] == "{":
                index = self.after(index)
        return min(index, end)

    def type_body(self, at: int, end: int) -> tuple[int, int] | None:
        """The `:` and the `{` of the struct or enum that starts here, if it has a body."""
        texts, colon, index = self.texts, None, at
        while index < end and texts[index] not in (";", "=", "{"):
            if texts[index] == "<":
                index = self.after_angles(index, end) or end
                continue
            if index > at + 1 and texts[index] in _STARTS_A_TYPE:
                return None
            if texts[index] == ":" and colon is None:
                colon = index
            index = self.after(index)
        return (colon or index, index) if index < end and texts[index] == "{" else None

    def function_body(self, paren: int, end: int) -> int | None:
        """The `{` of the function whose parameters open at `paren`, if it has a body."""
        texts, index = self.texts, self.after(paren)
        while index < end and (
            texts[index] in _FUNCTION_SUFFIXES or texts[index] in _NOT_A_FUNCTION
        ):
            index += 1
            if texts[index] == "(":
                index = self.after(index)
        has_initializers = texts[index] == ":"
        if has_initializers or texts[index] in ("->", "requires"):
            while (index := self.head_end(index, end)) < end and texts[index] == "{":
                if not has_initializers or texts[index - 1] in (")", "}", "..."):
                    break
                index = self.after(index)
        return index if index < end and texts[index] == "{" else None

    def span(self, code: TokenRange) -> Span:
        if (span := self._spans.get(code)) is None:
            first, last = self.tokens[code.start], self.tokens[max(code.end - 1, code.start)]
            span = self._spans[code] = Span(first.start, max(last.end, first.end))
        return span

    def span_at(self, index: int) -> Span:
        return self.tokens[index].span

    def written(self, code: TokenRange) -> str:
        """The code as it stands in the source, on one line."""
        return " ".join(self.source[slice(*self.span(code))].split())

    def spelling(self, code: TokenRange) -> str:
        """The code without spaces, `typename` or `template`: the form in which names are set."""
        texts = self.texts[code.start : code.end]
        return "".join(text for text in texts if text not in ("typename", "template"))

    def _pair_brackets(self) -> None:
        stack: list[int] = []

        def abandon_parentheses(at: int) -> None:
            while stack and self.texts[stack[-1]] != "{":
                self._unclosed.add(stack[-1])
                self._inside[stack.pop()] = at

        for index, text in enumerate(self.texts):
            if text in ("(", "[", "{"):
                stack.append(index)
                if len(stack) > limits.MAX_NESTING:
                    raise too_deep(self.tokens[index].span)
            elif text in _OPENERS:
                if text == "}":
                    abandon_parentheses(index)
                if stack and self.texts[stack[-1]] == _OPENERS[text]:
                    self._inside[stack.pop()] = index
            elif text == ";" and stack and self.texts[stack[-1] - 1] not in _MAY_HOLD_SEMICOLONS:
                abandon_parentheses(index)
        self._unclosed.update(stack)
        self._inside.update(dict.fromkeys(stack, self.size))
