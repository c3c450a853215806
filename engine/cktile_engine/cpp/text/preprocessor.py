"""`#if` and macros. An expanded token keeps the place of the macro's use."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cktile_engine import limits
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.cpp.text.tokens import Token, TokenKind, tokenize
from cktile_engine.findings import Span

_STARTS_ANOTHER_ARM = ("elif", "elifdef", "elifndef", "else")
_CHARACTERS_PER_TOKEN = 64
_ENDS_AN_ARM = (*_STARTS_ANOTHER_ARM, "endif")


@dataclass(frozen=True)
class _Macro:
    body: list[Token]
    parameters: list[str] | None = None


@dataclass
class _Branch:
    taken: bool
    settled: bool  # an earlier arm was taken, or the whole `#if` is dead
    winner: Span | None = None  # the directive of the arm that was taken


class DeadRegion(NamedTuple):
    span: Span  # between its two directives
    tokens: list[Token]
    directive: Span  # the one that decided
    holds: bool  # whether that is an earlier arm's, which won


class Preprocessor:
    def __init__(
        self,
        predefined: Iterable[str],
        given: Callable[[str], str | None],
        is_true: Callable[[list[Token], Token], bool],
    ) -> None:
        """`given` has the user's values, and `is_true` evaluates the numbers after an `#if`."""
        self._macros = {name: _Macro(tokenize("1")) for name in predefined}
        self._given = given
        self._is_true = is_true
        self._branches: list[_Branch] = []
        self._budget = limits.MAX_MACRO_TOKENS

    def run(self, tokens: list[Token]) -> tuple[list[Token], list[DeadRegion]]:
        """The live tokens, expanded, and the dead branches."""
        self._budget += len(tokens)
        live: list[Token] = []
        dead: list[DeadRegion] = []
        depth = 0  # of the `#if` whose dead arm this is in
        for is_directive, stretch in _stretches(tokens):
            if not is_directive and self._is_live:
                live += self._expand(stretch, frozenset(), 0)
                continue
            here = Span(stretch[0].start, stretch[-1].end)
            is_next_arm = is_directive and len(stretch) > 1 and stretch[1].text in _ENDS_AN_ARM
            if depth and is_next_arm and depth == len(self._branches):
                dead[-1], depth = _reaching(dead[-1], here.start), 0
            elif depth:
                dead[-1] = _reaching(dead[-1], here.end)
                dead[-1].tokens.extend(() if is_directive else stretch)
            if is_directive:
                self._obey(stretch[1:])
            if not depth and self._branches:
                branch = self._branches[-1]
                if branch.taken:
                    branch.winner = branch.winner or here
                else:
                    depth, start = len(self._branches), Span(here.end, here.end)
                    dead.append(DeadRegion(start, [], branch.winner or here, bool(branch.winner)))
        return live, dead

    @property
    def _is_live(self) -> bool:
        return not self._branches or self._branches[-1].taken

    def _obey(self, line: list[Token]) -> None:
        if not line:
            return
        word, rest = line[0].text, line[1:]
        if word in ("if", "ifdef", "ifndef"):
            taken = self._is_live and self._holds(line[0], rest)
            self._branches.append(_Branch(taken, settled=taken or not self._is_live))
        elif word in _STARTS_ANOTHER_ARM and self._branches:
            branch = self._branches[-1]
            branch.taken = not branch.settled and (word == "else" or self._holds(line[0], rest))
            branch.settled |= branch.taken
        elif word == "endif" and self._branches:
            self._branches.pop()
        elif word == "define" and rest and self._is_live:
            self._macros[rest[0].text] = _definition(rest)
        elif word == "undef" and rest and self._is_live:
            self._macros.pop(rest[0].text, None)

    def _holds(self, directive: Token, condition: list[Token]) -> bool:
        if directive.text.endswith("def") and condition:
            return self._is_defined(condition[0].text) == directive.text.endswith("ifdef")
        expanded = self._expand(list(self._answer_defined(condition)), frozenset(), 0)
        numbers: list[Token] = []
        index = 0
        while index < len(expanded):
            token = expanded[index]
            index += 1
            if token.kind is not TokenKind.NAME or token.text in ("true", "false"):
                numbers.append(token)
                continue
            numbers += _placed_at(token, token, tokenize(self._given(token.text) or "0"))
            if call := _arguments(expanded, index):  # such as __has_builtin(...)
                index = call[1]
        return self._is_true(numbers, directive)

    def _is_defined(self, name: str) -> bool:
        return name in self._macros or self._given(name) is not None

    def _answer_defined(self, condition: list[Token]) -> Iterator[Token]:
        tokens = iter(condition)
        for token in tokens:
            if token.text != "defined":
                yield token
                continue
            name = next(tokens, token)
            if name.text == "(":
                name, _ = next(tokens, token), next(tokens, None)
            yield token._replace(kind=TokenKind.NUMBER, text=str(int(self._is_defined(name.text))))

    @stack.recursive
    def _expand(self, tokens: list[Token], active: frozenset[str], depth: int) -> list[Token]:
        result: list[Token] = []
        index = 0
        while index < len(tokens):
            token = tokens[index]
            index += 1
            macro = self._macros.get(token.text)
            if macro is None or token.text in active:
                result.append(token)
                continue
            self._spend(1, depth, token)
            body = macro.body
            if macro.parameters is not None:
                if (call := _arguments(tokens, index)) is None:
                    result.append(token)
                    continue
                arguments, index = call
                body = self._substitute(macro, arguments, active, depth + 1, token)
            self._spend(_weight(body), depth, token)
            body = _placed_at(token, tokens[index - 1], body)
            result += self._expand(body, active | {token.text}, depth + 1)
        return result

    def _substitute(
        self,
        macro: _Macro,
        arguments: list[list[Token]],
        active: frozenset[str],
        depth: int,
        use: Token,
    ) -> list[Token]:
        names = macro.parameters or []
        values = dict(zip(names, arguments, strict=False))
        if "..." in names:
            comma = use._replace(kind=TokenKind.MARK, text=",")
            rest = arguments[names.index("...") :]
            values["__VA_ARGS__"] = [token for part in rest for token in (comma, *part)][1:]
        texts = ["", *(token.text for token in macro.body), ""]
        body: list[Token] = []
        for before, token, after in zip(texts, macro.body, texts[2:], strict=False):
            if token.text == "##":
                continue
            value = values.get(token.text, [token])
            if token.text in values and "##" not in (before, after):
                value = self._expand(value, active, depth)
            if before == "##" and body and value:
                value = [*tokenize(body.pop().text + value[0].text), *value[1:]]
            self._spend(_weight(value), depth, use)
            body += value
        return body

    def _spend(self, tokens: int, depth: int, at: Token) -> None:
        self._budget -= tokens
        if self._budget < 0:
            limit = f"grow the text past the limit of {limits.MAX_MACRO_TOKENS} more tokens"
        elif depth > limits.MAX_NESTING:
            limit = f"nest deeper than the limit of {limits.MAX_NESTING}"
        else:
            return
        raise CppError("limit", f"Macros {limit}", at.span)


def _weight(tokens: list[Token]) -> int:
    """A long token counts as several, since `##` can double one each time."""
    return sum(1 + len(token.text) // _CHARACTERS_PER_TOKEN for token in tokens)


def _reaching(region: DeadRegion, end: int) -> DeadRegion:
    return region._replace(span=Span(region.span.start, end))


def _stretches(tokens: list[Token]) -> Iterator[tuple[bool, list[Token]]]:
    """Each directive, and each run of code between two."""
    start, is_directive = 0, False
    for index, token in enumerate(tokens):
        if token.starts_line and (is_directive or token.text == "#"):
            yield is_directive, tokens[start:index]
            start, is_directive = index, token.text == "#"
    yield is_directive, tokens[start:]


def _definition(line: list[Token]) -> _Macro:
    if len(line) > 1 and line[1].start == line[0].end and (call := _arguments(line, 1)):
        parameters, end = call
        return _Macro(line[end:], [part[-1].text for part in parameters if part])
    return _Macro(line[1:])


def _arguments(tokens: list[Token], start: int) -> tuple[list[list[Token]], int] | None:
    """The arguments of the call that opens at `start`, and where it ends."""
    if start >= len(tokens) or tokens[start].text != "(":
        return None
    arguments: list[list[Token]] = [[]]
    depth = 1
    for index in range(start + 1, len(tokens)):
        token = tokens[index]
        depth += (token.text == "(") - (token.text == ")")
        if depth == 0:
            return arguments, index + 1
        if depth == 1 and token.text == ",":
            arguments.append([])
        else:
            arguments[-1].append(token)
    raise CppError("syntax", "This '(' of a macro is never closed", tokens[start].span)


def _placed_at(first: Token, last: Token, body: list[Token]) -> list[Token]:
    return [Token(token.kind, token.text, first.start, last.end) for token in body]
