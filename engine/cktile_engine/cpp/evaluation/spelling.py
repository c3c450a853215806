"""How an open name is spelled, so that the user can set it under any of its spellings."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from cktile_engine import limits
from cktile_engine.cpp.evaluation.arithmetic import Int, Scalar
from cktile_engine.cpp.evaluation.errors import Undecided
from cktile_engine.cpp.evaluation.open_names import normal_name
from cktile_engine.cpp.evaluation.program import Program
from cktile_engine.cpp.evaluation.values import Frame, Open, Tag, Value, open_name
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import Name, identifier
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.findings import Span


class Speller(NamedTuple):
    program: Program
    evaluate: Callable[[Name, Frame], Value]  # for the identifiers among a name's arguments

    def spell(self, code: TokenRange, frame: Frame, reason: str | None) -> Open:
        """The open name that this code spells."""
        stream = self.program.stream
        span = stream.span(code)
        first = open_name(stream.spelling(TokenRange(code.start, code.start + 1)), span, reason)
        if code.end - code.start <= 1:
            return first
        return self.extend(first, TokenRange(code.start + 1, code.end), frame, span)

    def extend(self, owner: Open, suffix: TokenRange, frame: Frame, span: Span) -> Open:
        """`Outside<N>` is another name in each instantiation, so N's value is put into it."""
        stream = self.program.stream
        texts, spelling = stream.texts, stream.spelling(suffix).lstrip(")")
        if frame.is_generic:
            return self._unaliased(owner.extended(spelling, span), suffix, frame)
        filled = (
            self._filled_in(at, frame) if stream.is_name(at) else texts[at]
            for at in range(*suffix)
            if texts[at] not in ("typename", "template")
        )
        arguments = "".join(filled).lstrip(")")
        self.program.spend(len(arguments) // 10, suffix)  # recursion can double it each time
        return self._unaliased(owner.extended(spelling, span, arguments), suffix, frame)

    def _unaliased(self, name: Open, suffix: TokenRange, frame: Frame) -> Open:
        """`F<Alias>` and `F<remove_cvref_t<Problem::T>>` both resolve to `F<Problem::T>`."""
        texts = self.program.stream.texts
        if name.is_filled or "<" not in texts[slice(*suffix)]:
            return name
        resolved = plain = normal_name(name.resolved)
        for at in range(*suffix):
            text = texts[at]
            if not self.program.stream.is_name(at) or texts[at - 1] not in ("<", ",", "typename"):
                continue
            last = next((ds[-1] for s in frame.enclosing() if (ds := s.declared(text, at))), None)
            is_alias = last and not last.type and last.template is None
            if last and is_alias and last.value and last.value.end <= at:
                with suppress(CppError, Undecided):
                    meant = self.evaluate(identifier(text, at), frame)
                    if isinstance(meant, Open):
                        target = normal_name(meant.resolved).replace("\\", "\\\\")
                        resolved = re.sub(rf"(?<=[<,]){re.escape(text)}\b", target, resolved)
                        self.program.spend(len(resolved) // 10, suffix)
        resolved = re.sub(r"(?<=[<,])remove_cvref_t<([\w:]+)>", r"\1", resolved)
        if resolved == plain:
            return name
        # A value may have been given under an alias that only another function declares.
        others = (
            resolved.replace(meant, alias)
            for alias, meant in _member_aliases(self.program.stream.source)
            if f"<{meant}" in resolved or f",{meant}" in resolved
        )
        return replace(name, resolved=resolved, aliases=(*name.aliases, name.resolved, *others))

    def _filled_in(self, at: int, frame: Frame) -> str:
        texts = self.program.stream.texts
        text = texts[at]
        if texts[at - 1] in ("::", ".", "template") or texts[at + 1] in ("<", "("):
            return text
        home = frame.declaring(text, at)
        if home is None or home.is_generic:
            return text
        is_formal = not home.declared(text, at)
        if not is_formal and home.variables is None:
            value_code = home.declared(text, at)[-1].value or TokenRange(0, 0)
            if self.program.outline.variables.isdisjoint(texts[slice(*value_code)]):
                return text  # the same in every instantiation, as `I0 = number<0>{}` is
        with suppress(CppError, Undecided):
            match self.evaluate(identifier(text, at), frame):
                case Int(value=number):
                    return str(number)
                case Scalar(name=name) | Tag(name=name):
                    return name
                case Open(resolved=name) if is_formal:
                    return name
        return text


@lru_cache(maxsize=4)
def _member_aliases(source: str) -> tuple[tuple[str, str], ...]:
    """Each alias of a plain member type, unless it has two meanings in the source."""
    meanings = defaultdict(set)
    for alias, value in re.findall(r"\busing\s+(\w+)\s*=([^;]{1,200});", source):
        meanings[alias].add(re.sub(r"^remove_cvref_t<([\w:]+)>$", r"\1", normal_name(value)))
    sole = ((alias, min(values)) for alias, values in meanings.items() if len(values) == 1)
    members = (pair for pair in sole if re.fullmatch(r"\w+(::\w+)+", pair[1]))
    return tuple(islice(members, limits.MAX_OPEN_NAMES))
