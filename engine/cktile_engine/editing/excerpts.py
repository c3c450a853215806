"""The statements of a source on which one of its encodings depends.

They are found by C++'s rules of scope, on the tokens that the user sees. Whoever copies them must
still read the copy back, since this knows nothing of overloads or of base classes.
"""

from collections.abc import Iterator
from itertools import pairwise

from cktile_engine.cpp.reader import Entry, Reading
from cktile_engine.cpp.text.tokens import TokenKind
from cktile_engine.editing.lengths import scope_of, statement_start
from cktile_engine.editing.sequences import parse_list
from cktile_engine.editing.text import Text

_DECLARERS = {"constexpr", "const", "static", "inline", "using"}


class Excerpt:
    def __init__(self, source: str, reading: Reading, entry: Entry) -> None:
        self.text, self._entry, self._dead = Text(source), entry, reading.dead_spans
        self.expression = self.text.tokens_in(entry.expression or entry.span)
        self._body = self.text.tokens_in(entry.function) if entry.function else range(0)
        self.conditions = dict(self._conditions())
        """The `if constexpr` conditions of the encoding's function, and whether each holds."""
        self.definitions = self._definitions([self.expression, *self.conditions])
        self.assertions: list[range] = []  # which are chosen by the names found so far
        self.assertions = list(self._assertions())
        self.definitions = self._definitions([self.expression, *self.conditions, *self.assertions])

    @property
    def has_a_name_twice(self) -> bool:
        """One definition hides another then, and a single scope cannot hold both."""
        names = self._defined_names()
        return len(set(names)) < len(names)

    @property
    def crosses_a_directive(self) -> bool:
        """Whether an `#if` has left out some of the text around the encoding."""
        start, end = self._entry.function or (0, len(self.text.source))
        return any(start <= span.start < end for span in self._dead)

    @property
    def free_names(self) -> set[str]:
        """The names that the excerpt uses and does not define."""
        pieces = self.expression, *self.conditions, *self.assertions, *self.definitions
        used = {self.text.word(at) for piece in pieces for at in piece if self._is_unqualified(at)}
        return used - set(self._defined_names())

    def formals_around(self) -> Iterator[range]:
        """The parameters of the templates that the encoding is in, the innermost first."""
        at = self.expression.start
        while at >= 0:
            yield from formals_at(self.text, statement_start(self.text, at))
            at = min(scope_of(self.text, at).start, at) - 2  # the last token before the brace

    def written(self, tokens: range) -> str:
        """Without comments, and with the source's line breaks."""
        breaks = (at for at in tokens[1:] if self.text.tokens[at].starts_line)
        lines = pairwise([tokens.start, *breaks, tokens.stop])
        return "\n    ".join(self.text.spelling(range(*line)) for line in lines)

    def _conditions(self) -> Iterator[tuple[range, bool]]:
        text = self.text
        for at in text.occurrences["if"]:
            if at in self._body and text.word(at + 1) == "constexpr" and self._is_in_sight(at):
                end = _closer(text, at + 2, ")")
                arm = range(text.tokens[end].end, text.tokens[end + 2].end)
                taken = (won for span, won in self._entry.branches.items() if span.start in arm)
                if (holds := next(taken, None)) is not None:
                    yield range(at + 3, end), holds

    def _assertions(self) -> Iterator[range]:
        """Those of its function, and any others that are only about the names that it uses."""
        text, known = self.text, self.free_names | {*self._defined_names(), "static_assert"}
        for at in filter(self._is_in_sight, text.occurrences["static_assert"]):
            statement = range(at, _closer(text, at, ";") + 1)
            names = {text.word(each) for each in statement if self._is_unqualified(each)}
            is_an_arm = text.word(at - 1) in (")", "else")
            if not is_an_arm and (at in self._body or names <= known):
                yield statement

    def _definitions(self, users: list[range]) -> list[range]:
        text = self.text
        found, pending = set[range](), [at for user in users for at in user]
        while pending:
            if not self._is_unqualified(use := pending.pop()):
                continue
            visible = [
                at
                for at in text.occurrences[text.word(use)]
                if text.word(at + 1) == "="
                and text.word(statement_start(text, at)) in _DECLARERS
                and use in scope_of(text, at)
                and self._is_in_sight(at)
            ]
            # A struct's member may be defined below the function that uses it.
            if at := max(visible, key=lambda at: (at <= use, at), default=None):
                statement = range(statement_start(text, at), _closer(text, at, ";") + 1)
                if statement not in found and self.expression.start not in statement:
                    found.add(statement)
                    pending += statement
        return sorted(found, key=lambda each: (-len(scope_of(text, each.start)), each.start))

    def _defined_names(self) -> list[str]:
        text = self.text
        equals = (at for each in self.definitions for at in each if text.word(at) == "=")
        return [text.word(at - 1) for at in equals if self._is_in_sight(at)]

    def _is_in_sight(self, at: int) -> bool:
        """Whether this token is live, and in a scope that holds the encoding."""
        place = self.text.tokens[at].start
        is_dead = any(span.start <= place < span.end for span in self._dead)
        return not is_dead and self.expression.start in scope_of(self.text, at)

    def _is_unqualified(self, at: int) -> bool:
        before = self.text.word(at - 1 - (self.text.word(at - 1) == "template"))
        return self.text.tokens[at].kind is TokenKind.NAME and before not in ("::", ".", "->")


def formals_at(text: Text, first: int) -> tuple[range, ...]:
    """The parameters of the `template <...>` at this token, if there is one."""
    found = parse_list(text, first, {}) if text.word(first) == "template" else None
    return found.items if found else ()


def formal_name(text: Text, formal: range) -> str:
    words = text.words_in(formal)
    return words[words.index("=") - 1] if "=" in words else words[-1]


def _closer(text: Text, start: int, mark: str) -> int:
    """The first such mark outside all brackets that open from here on, or else the last token."""
    depth = 0
    for at in range(start, len(text.words)):
        depth += (text.word(at) in ("(", "{")) - (text.word(at) in (")", "}"))
        if depth <= 0 and text.word(at) == mark:
            return at
    return len(text.words) - 1
