"""C++ text as tokens that know where they came from."""

import re
from collections import Counter
from enum import Enum, auto

from msgspec import Struct

from cktile_engine import limits
from cktile_engine.cpp.text.errors import CppError, too_deep
from cktile_engine.findings import Span


class TokenKind(Enum):
    NAME = auto()
    NUMBER = auto()
    TEXT = auto()  # a string or character literal
    MARK = auto()


class Token(Struct, frozen=True, gc=False):
    kind: TokenKind
    text: str
    start: int
    end: int
    starts_line: bool = False

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


# Zero-width characters and colour codes count as space. `>` always stands alone, because only
# the parser can tell `>>` from two closing brackets. A character literal holds one character, so
# the quotes in a compiler's message do not swallow the type between them.
_TOKEN = re.compile(
    r"""
    [ \t]*+ (?:
      (?P<NEWLINE> \n | \r\n? )
    | (?P<SPACE> (?: [^\S\r\n] | [\u200b-\u200f\u2060\ufeff] | \\[ \t]*\r?\n | \x1b\[[0-9;]*[mK] )++
               | //(?: \\\r?\n | [^\r\n] )*+
               | /\*.*?(?: \*/ | \Z ) | \Z )
    | (?P<TEXT> R"(?P<fence>\w{0,16})\( .*? (?: \)(?P=fence)" | \Z )
              | "(?: \\. | [^"\\\n] )*+"?
              | '(?: \\[^\n]\w{0,8} | [^'\\\n] )' )
    | (?P<NUMBER> \.?[0-9](?: [eEpP][+-] | '?\w | \. | \\\r?\n(?=\w) )*+ )
    | (?P<NAME> [^\W0-9]\w*+ (?: \\\r?\n\w++ )*+ )
    | (?P<MARK> :: | -> | \.\.\. | <<=? | && | \|\| | \+\+ | -- | \#\# | [-+*/%&|^<=!]= | . )
    )
    """,
    re.VERBOSE | re.DOTALL,
)
_KINDS = {kind.name: kind for kind in TokenKind}
_WORD_OPERATORS = {
    **{"and": "&&", "or": "||", "not": "!", "not_eq": "!="},
    **{"bitand": "&", "bitor": "|", "xor": "^", "compl": "~"},
}
_BRACKETS = ("{}", "()", "[]", "<>")
_CHUNK = 1 << 14
# Far past the limit, because only the parser knows which `<` is a bracket.
_SURELY_TOO_DEEP = 10 * limits.MAX_NESTING


def tokenize(source: str) -> list[Token]:
    """
    >>> [token.text for token in tokenize("seq<seq<1'024>> /* x */ not y")]
    ['seq', '<', 'seq', '<', "1'024", '>', '>', '!', 'y']
    """
    tokens = []
    starts_line = True
    for match in _TOKEN.finditer(source):
        group = match.lastgroup or ""
        if group == "NEWLINE":
            starts_line = True
        elif group != "SPACE":
            kind, text = _KINDS[group], match[group]
            if "\n" in text and kind is not TokenKind.TEXT:
                text = re.sub(r"\\\r?\n", "", text)
            if text in _WORD_OPERATORS:
                kind, text = TokenKind.MARK, _WORD_OPERATORS[text]
            tokens.append(Token(kind, text, match.start(group), match.end(), starts_line))
            starts_line = False
            if len(tokens) % _CHUNK == 0:
                _refuse_a_flood(tokens)
    return tokens


def refuse_floods(source: str) -> None:
    """Reject absurd nesting before any per-line work. Balanced text costs only a bracket count."""
    if any(source.count(pair[0]) - source.count(pair[1]) > _CHUNK for pair in _BRACKETS):
        tokenize(source)


def _refuse_a_flood(tokens: list[Token]) -> None:
    """Megabytes of opening brackets would take seconds to reach the exact check."""
    counts = Counter(token.text for token in tokens[-_CHUNK:])
    braces, *others = (counts[pair[0]] - counts[pair[1]] for pair in _BRACKETS)
    # A `;` ends what a comparison or a cut-off line left open.
    if braces > _SURELY_TOO_DEEP or (sum(others) > _SURELY_TOO_DEEP and not counts[";"]):
        raise too_deep(tokens[-_CHUNK].span)
    if not counts[";"]:
        _refuse_an_endless_encoding(tokens)


def _refuse_an_endless_encoding(tokens: list[Token]) -> None:
    """Each of its tokens takes a step, so one that is still open this far on is past the limit."""
    far = len(tokens) - limits.MAX_EVALUATION_STEPS
    for at in reversed(range(max(far - _CHUNK, 0), far)):
        if tokens[at].text == "tile_distribution_encoding":
            counts = Counter(token.text for token in tokens[at:])
            if counts["<"] > counts[">"] and not counts[";"]:
                limit = f"the limit of {limits.MAX_EVALUATION_STEPS} steps"
                raise CppError("limit", f"This encoding's length is over {limit}", tokens[at].span)
            return
