"""The source as tokens, for finding what to change, and patches, for changing only that."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from cktile_engine.cpp.text.paste import blank_non_code
from cktile_engine.cpp.text.tokens import TokenKind, tokenize
from cktile_engine.findings import Span


class Patch(NamedTuple):
    start: int
    end: int
    text: str = ""


def patched(source: str, patches: Iterable[Patch]) -> str:
    """
    >>> patched("a, b", [Patch(3, 4, "c"), Patch(0, 0, "z, ")])
    'z, a, c'
    """
    pieces, done = list[str](), 0
    for start, end, text in sorted(patches, key=lambda patch: patch[:2]):
        pieces += source[done:start], text
        done = max(done, end)
    return "".join(pieces) + source[done:]


class Text:
    """The source's tokens as the user sees them, with macros unexpanded.

    A `range` counts tokens.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        self.newline = "\r\n" if "\r\n" in source else "\n"
        self._code = blank_non_code(source)
        self.tokens = tokenize(self._code)
        self.words = [token.text for token in self.tokens]
        self.occurrences: dict[str, list[int]] = defaultdict(list)
        for at, token in enumerate(self.tokens):
            if token.kind is TokenKind.NAME:
                self.occurrences[token.text].append(at)

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def token_at(self, position: int) -> int:
        """The first token that starts at or after this position."""
        return bisect_left(self.tokens, position, key=lambda token: token.start)

    def tokens_in(self, span: Span) -> range:
        return range(self.token_at(span.start), self.token_at(span.end))

    def words_in(self, tokens: range) -> list[str]:
        return self.words[tokens.start : tokens.stop]

    def span(self, tokens: range) -> Span:
        return Span(self.tokens[tokens[0]].start, self.tokens[tokens[-1]].end)

    def spelling(self, tokens: range) -> str:
        """The code on one line, without comments, line numbers or diff marks."""
        return "".join(
            f" {self.words[at]}"
            if at > tokens.start and self.tokens[at - 1].end < self.tokens[at].start
            else self.words[at]
            for at in tokens
        )

    def line_start(self, position: int) -> int:
        return self.source.rfind("\n", 0, position) + 1

    def line_end(self, position: int) -> int:
        """The position just before the line break."""
        end = self.source.find("\n", position)
        return len(self.source) if end < 0 else end - self.source.endswith("\r", 0, end)

    def margin(self, position: int) -> str:
        """Blanks that reach from the start of the line to here."""
        return re.sub(r"\S", " ", self._code[self.line_start(position) : position])

    def is_marked(self, position: int) -> bool:
        """Whether this line was pasted with a line number or a diff's mark."""
        line = slice(self.line_start(position), self.line_end(position))
        return self.source[line] != self._code[line]

    def remark_after(self, position: int) -> Span | None:
        """The `//` comment that ends this line."""
        end = self.line_end(position)
        code_end = max(position, self.tokens[self.token_at(end) - 1].end)
        start = self.source.find("//", code_end, end)
        return None if start < 0 else Span(start, end)

    def realigned(self, patches: Iterable[Patch]) -> list[Patch]:
        """Add patches that keep a column of `//` comments aligned, where there is room."""
        result = list(patches)
        for start in {self.line_start(patch.start) for patch in result}:
            remark, end = self.remark_after(start), self.line_end(start)
            above = self.line_start(max(start - 1, 0))
            neighbours = {above, end + len(self.newline)} - {start}
            if not remark or remark.start - start not in map(self._remark_column, neighbours):
                continue
            code = self.source[start : remark.start].rstrip(" ")
            on_line = [each for each in result if each.end >= start and each.start < remark.start]
            if all(start <= each.start <= each.end <= start + len(code) for each in on_line):
                now = patched(code, (Patch(a - start, b - start, new) for a, b, new in on_line))
                padding = " " * max(remark.start - start - len(now.rpartition("\n")[2]), 1)
                result.append(Patch(start + len(code), remark.start, padding))
        return result

    def _remark_column(self, line_start: int) -> int | None:
        remark = self.remark_after(line_start)
        return remark.start - line_start if remark else None

    def is_only_code(self, span: Span) -> bool:
        """Whether the range holds only tokens and whitespace, so that it is safe to delete."""
        code = "".join(self.words_in(self.tokens_in(span)))
        return "".join(self.source[span.start : span.end].split()) == "".join(code.split())

    def erase(self, span: Span) -> list[Patch]:
        """Delete the tokens, but keep comments, line numbers and the old side of a diff."""
        if self.is_only_code(span):
            return [Patch(*span)]
        patches = []
        for at in self.tokens_in(span):
            start, end = self.tokens[at].span
            rest = self.source[end : span.end]
            patches.append(Patch(start, span.end - len(rest.lstrip(" \t"))))
        return patches
