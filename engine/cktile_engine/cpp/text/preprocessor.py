"""`#if` and macros. An expanded token keeps the place of the macro's use."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct, structs

from cktile_engine import limits
from cktile_engine.cpp.text import macros, stack
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.cpp.text.tokens import Token, TokenKind, tokenize
from cktile_engine.findings import Finding, Span, error

UNDEFINED = "undefined"
"""The value that a user gives a macro to leave it undefined."""
_STARTS_ANOTHER_ARM = ("elif", "elifdef", "elifndef", "else")
_CHARACTERS_PER_TOKEN = 64
_TRIAL_VALUES = ("0", "1", "2", "1000000000")  # for a macro whose value is not known
_MOST_TRIED = 2  # such macros in one condition; with more, all are taken to matter
_ENDS_AN_ARM = (*_STARTS_ANOTHER_ARM, "endif")


class _Macro(Struct, frozen=True):
    body: list[Token]
    parameters: list[str] | None = None
    is_variadic: bool = False  # its last parameter takes all further arguments


class _Branch(Struct):
    taken: bool
    settled: bool  # an earlier arm was taken, or the whole `#if` is dead
    start: int
    winner: Span | None = None  # the directive of the arm that was taken
    unknown: list[Token] = []  # the macros that its conditions depend on


class Guess(NamedTuple):
    """An `#if` that depends on an unknown macro, which is assumed to be undefined."""

    macro: Token
    group: Span  # from the `#if` to its `#endif`


class DeadRegion(NamedTuple):
    span: Span  # between its two directives
    tokens: list[Token]
    directive: Span  # the one that decided
    holds: bool  # whether that is an earlier arm's, which won


class Preprocessor:
    def __init__(
        self,
        predefined: macros.Predefined,
        given: Callable[[str], str | None],
        is_true: Callable[[list[Token]], bool],
    ) -> None:
        """`given` has the user's values, and `is_true` evaluates the numbers after an `#if`."""
        self._predefined, self._given, self._is_true = predefined, given, is_true
        self._macros: dict[str, _Macro] = {}
        self._pushed: dict[str, list[_Macro | None]] = {}
        self._own: set[str] = set()  # those that the text defines or undefines somewhere
        self._branches: list[_Branch] = []
        self._budget = limits.MAX_MACRO_TOKENS
        self.guesses: list[Guess] = []
        self.findings: list[Finding] = []

    def run(self, tokens: list[Token]) -> tuple[list[Token], list[DeadRegion]]:
        """The live tokens, expanded, and the dead branches."""
        self._budget += len(tokens)
        stretches = list(_stretches(tokens))
        lines = (line for is_directive, line in stretches if is_directive and len(line) > 2)
        self._own = {line[2].text for line in lines if line[1].text in ("define", "undef")}
        built_in, defaults = self._predefined
        self._define(built_in | {k: v for k, v in defaults.items() if k not in self._own})
        live: list[Token] = []
        dead: list[DeadRegion] = []
        depth = 0  # of the `#if` whose dead arm this is in
        for is_directive, stretch in stretches:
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
                self._obey(stretch[1:], here)
            if not depth and self._branches:
                branch = self._branches[-1]
                if branch.taken:
                    branch.winner = branch.winner or here
                else:
                    depth, start = len(self._branches), Span(here.end, here.end)
                    dead.append(DeadRegion(start, [], branch.winner or here, bool(branch.winner)))
        while self._branches:
            self._close_group(tokens[-1].end)
        return live, dead

    @property
    def _is_live(self) -> bool:
        return not self._branches or self._branches[-1].taken

    def _obey(self, line: list[Token], here: Span) -> None:
        if not line:
            return
        word, rest = line[0].text, line[1:]
        if word in ("if", "ifdef", "ifndef"):
            was_live, branch = self._is_live, _Branch(False, True, here.start)
            self._branches.append(branch)
            if was_live:
                branch.taken = branch.settled = self._holds(line)
        elif word in _STARTS_ANOTHER_ARM and self._branches:
            branch = self._branches[-1]
            branch.taken = not branch.settled and (word == "else" or self._holds(line))
            branch.settled |= branch.taken
        elif word == "endif" and self._branches:
            self._close_group(here.end)
        elif not self._is_live:
            return
        elif word == "define" and rest:
            self._macros[rest[0].text] = _definition(rest)
        elif word == "undef" and rest:
            self._macros.pop(rest[0].text, None)
        elif word == "error":
            written = " ".join(token.text for token in rest)[:200]
            message = f"The compiler would stop at #error {written}".strip()
            self.findings.append(error("static-assert", message, here))
        elif word == "include" and any("ck_tile" in token.text for token in rest):
            self._define(self._predefined.defaults)
        elif word == "pragma" and len(rest) > 2:
            self._push_or_pop(rest[0].text, rest[2].text.strip('"'))

    def _close_group(self, end: int) -> None:
        branch = self._branches.pop()
        self.guesses += (Guess(macro, Span(branch.start, end)) for macro in branch.unknown)

    def _define(self, values: dict[str, str]) -> None:
        for name, value in values.items():
            if name not in self._macros and self._given(name) is None:
                self._macros[name] = _Macro([Token(TokenKind.NUMBER, value, 0, 0)])

    def _push_or_pop(self, pragma: str, name: str) -> None:
        if pragma == "push_macro":
            self._pushed.setdefault(name, []).append(self._macros.get(name))
        elif pragma == "pop_macro" and self._pushed.get(name):
            self._macros.pop(name, None)
            if earlier := self._pushed[name].pop():
                self._macros[name] = earlier

    def _holds(self, line: list[Token]) -> bool:
        directive, condition = line[0], line[1:]
        if directive.text.endswith("def") and condition:
            test = "defined" if directive.text.endswith("ifdef") else "!defined"
            condition = [*_placed_at(directive, directive, tokenize(test)), condition[0]]
        # A macro may hold a `defined`, whose name must not be expanded.
        condition = [
            t for each in self._answer_queries(condition) for t in self._with_defined(each)
        ]
        expanded = self._expand(list(self._answer_queries(condition)), frozenset(), 0)
        numbers = list(self._with_given(list(self._answer_queries(expanded))))
        names = (t for t in numbers if t.kind is TokenKind.NAME and t.text not in ("true", "false"))
        unknown = {token.text: token for token in names}

        def holds_with(values: Iterable[str]) -> bool | CppError:
            guessed = dict(zip(unknown, values, strict=True))
            self._spend(len(numbers) * bool(guessed), 0, directive)
            try:
                return self._is_true(
                    [_number(t, guessed[t.text]) if t.text in guessed else t for t in numbers]
                )
            except CppError as failure:
                return failure

        holds = holds_with(["0"] * len(unknown))
        trials = product(_TRIAL_VALUES, repeat=len(unknown)) if unknown else ()
        is_compared = any(token.text in ("==", "!=") for token in numbers)  # with any number
        if is_compared or len(unknown) > _MOST_TRIED or any(holds_with(x) != holds for x in trials):
            self._branches[-1].unknown += unknown.values()
        if isinstance(holds, CppError):
            message = f"This #{directive.text} cannot be evaluated. {holds}"
            self.findings.append(error("preprocessor", message, directive.span))
        return holds is True

    def _with_defined(self, token: Token) -> list[Token]:
        macro = self._macros.get(token.text)
        if macro and macro.parameters is None and any(t.text == "defined" for t in macro.body):
            return _placed_at(token, token, macro.body)
        return [token]

    def _is_unknown(self, name: str) -> bool:
        is_known = name in self._macros or name in self._own or self._given(name) is not None
        return not (is_known or macros.is_of_another_build(name))

    def _is_defined(self, name: str) -> bool:
        return name in self._macros or self._given(name) not in (None, UNDEFINED)

    def _answer_queries(self, tokens: list[Token]) -> Iterator[Token]:
        """Answers `defined` and `__has_include`. What cannot be answered becomes a bare name."""
        index = 0
        while index < len(tokens):
            token = tokens[index]
            index += 1
            call = (
                _arguments(tokens, index) if token.text.startswith(("defined", "__has_")) else None
            )
            if token.text == "defined" and (
                asked := call[0][0] if call else tokens[index : index + 1]
            ):
                index = call[1] if call else index + 1
                name = asked[0].text
                yield asked[0] if self._is_unknown(name) else _truth(token, self._is_defined(name))
            elif call:
                written, index = "".join(each.text for each in call[0][0]), call[1]
                query = structs.replace(token, text=f"{token.text}({written})")
                yield _truth(token, True) if macros.is_always_found(written) else query
            else:
                yield token

    def _with_given(self, tokens: list[Token]) -> Iterator[Token]:
        """Puts in the user's values, and 0 for each name that is known to be no macro."""
        index = 0
        while index < len(tokens):
            token = tokens[index]
            index += 1
            if token.kind is not TokenKind.NAME or token.text in ("true", "false"):
                yield token
                continue
            if call := _arguments(tokens, index):
                index = call[1]
            if (value := self._given(token.text.partition("(")[0])) is not None:
                yield from _placed_at(token, token, tokenize("0" if value == UNDEFINED else value))
            else:
                yield token if self._is_unknown(token.text) else _truth(token, False)

    @stack.recursive
    def _expand(self, tokens: list[Token], active: frozenset[str], depth: int) -> list[Token]:
        if self._macros.keys().isdisjoint(map(attrgetter("text"), tokens)):
            return list(tokens)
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
            # The expansion may end in the name of a macro whose arguments follow it.
            last = self._macros.get(result[-1].text) if result and body else None
            is_called = last and last is not macro and last.parameters is not None
            if is_called and (call := _arguments(tokens, index)):
                called, index = [result.pop(), *tokens[index : call[1]]], call[1]
                result += self._expand(called, active, depth + 1)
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
        if macro.is_variadic:
            comma = structs.replace(use, kind=TokenKind.MARK, text=",")
            rest = arguments[len(names) - 1 :]
            values[names[-1]] = [token for part in rest for token in (comma, *part)][1:]
        has_options = macro.is_variadic and any(t.text == "__VA_OPT__" for t in macro.body)
        has_more = has_options and bool(self._expand(values[names[-1]], active, depth))
        written = _with_options(macro.body, keep=has_more)
        texts = ["", *(token.text for token in written), ""]
        body: list[Token] = []
        is_left_empty = False  # of a `##`
        for before, token, after in zip(texts, written, texts[2:], strict=False):
            if token.text in ("#", "##"):
                continue
            value = values.get(token.text, [token])
            if before == "#":
                value = [structs.replace(use, kind=TokenKind.TEXT, text='"..."')]
            elif token.text in values and "##" not in (before, after):
                value = self._expand(value, active, depth)
            if before == "##" and body and body[-1].text == ",":  # it goes if nothing follows
                body = body if value else body[:-1]
            elif before == "##" and body and value and not is_left_empty:
                value = [*tokenize(body.pop().text + value[0].text), *value[1:]]
            is_left_empty = not value and (is_left_empty or before != "##")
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


def _number(place: Token, text: str) -> Token:
    return structs.replace(place, kind=TokenKind.NUMBER, text=text)


def _truth(place: Token, holds: bool) -> Token:
    return _number(place, str(int(holds)))


def _with_options(body: list[Token], *, keep: bool) -> list[Token]:
    """Keeps or drops what each `__VA_OPT__(...)` holds."""
    result, index = [], 0
    while index < len(body):
        call = _arguments(body, index + 1) if body[index].text == "__VA_OPT__" else None
        result += [body[index]] if call is None else body[index + 2 : call[1] - 1] * keep
        index = call[1] if call else index + 1
    return result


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
        names = [part[0].text.replace("...", "__VA_ARGS__") for part in parameters if part]
        return _Macro(line[end:], names, bool(names) and line[end - 2].text == "...")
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
