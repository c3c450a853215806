"""How an open name is spelled where it is used."""

from __future__ import annotations

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from cktile_engine import limits
from cktile_engine.cpp.parameters import normal_name
from cktile_engine.cpp.scopes import Frame
from cktile_engine.cpp.syntax.stream import Code
from cktile_engine.cpp.syntax.tree import Name
from cktile_engine.cpp.text.errors import CppError, Undecided
from cktile_engine.cpp.values import Int, Open, Scalar, Tag, open_name
from cktile_engine.findings import Span

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator


def unknown(evaluator: Evaluator, code: Code, frame: Frame, reason: str | None = None) -> Open:
    """The open name that this code spells."""
    span = evaluator.stream.span(code)
    first = open_name(evaluator.stream.spelling(Code(code.start, code.start + 1)), span, reason)
    if code.end - code.start <= 1:
        return first
    return extend(evaluator, first, Code(code.start + 1, code.end), frame, span)


def extend(evaluator: Evaluator, owner: Open, suffix: Code, frame: Frame, span: Span) -> Open:
    """`Outside<N>` is another name in each instantiation, so it resolves with N's value there."""
    texts, spelling = evaluator.stream.texts, evaluator.stream.spelling(suffix).lstrip(")")
    if frame.is_generic:
        return _unaliased(evaluator, owner.extended(spelling, span), suffix, frame)
    filled = (
        _filled_in(evaluator, at, frame) if evaluator.stream.is_name(at) else texts[at]
        for at in range(*suffix)
        if texts[at] not in ("typename", "template")
    )
    arguments = "".join(filled).lstrip(")")
    evaluator.spend(len(arguments) // 10, suffix)  # a recursive template can double it each time
    return _unaliased(evaluator, owner.extended(spelling, span, arguments), suffix, frame)


def _unaliased(evaluator: Evaluator, name: Open, suffix: Code, frame: Frame) -> Open:
    """`F<Alias>` and `F<remove_cvref_t<Problem::T>>` both resolve to `F<Problem::T>`."""
    texts = evaluator.stream.texts
    if name.is_filled or "<" not in texts[slice(*suffix)]:
        return name
    resolved = plain = normal_name(name.resolved)
    for at in range(*suffix):
        text = texts[at]
        if not evaluator.stream.is_name(at) or texts[at - 1] not in ("<", ",", "typename"):
            continue
        last = next((found[-1] for s in frame.outward() if (found := s.declared(text, at))), None)
        if last and last.value and not last.type and last.template is None and last.value.end <= at:
            with suppress(CppError, Undecided):
                meant = evaluator.value(Name(Code(at, at + 1), None, text, at, None), frame)
                if isinstance(meant, Open):
                    target = normal_name(meant.resolved).replace("\\", "\\\\")
                    resolved = re.sub(rf"(?<=[<,]){re.escape(text)}\b", target, resolved)
                    evaluator.spend(len(resolved) // 10, suffix)
    resolved = re.sub(r"(?<=[<,])remove_cvref_t<([\w:]+)>", r"\1", resolved)
    if resolved == plain:
        return name
    # A value may have been given under an alias that only another function declares.
    others = (
        resolved.replace(meant, alias)
        for alias, meant in _member_aliases(evaluator.stream.source)
        if f"<{meant}" in resolved or f",{meant}" in resolved
    )
    return replace(name, resolved=resolved, aliases=(*name.aliases, name.resolved, *others))


@lru_cache(maxsize=4)
def _member_aliases(source: str) -> tuple[tuple[str, str], ...]:
    """Each alias of a plain member type, unless it has two meanings in the source."""
    meanings = defaultdict(set)
    for alias, value in re.findall(r"\busing\s+(\w+)\s*=([^;]{1,200});", source):
        meanings[alias].add(re.sub(r"^remove_cvref_t<([\w:]+)>$", r"\1", normal_name(value)))
    sole = ((alias, min(values)) for alias, values in meanings.items() if len(values) == 1)
    members = (pair for pair in sole if re.fullmatch(r"\w+(::\w+)+", pair[1]))
    return tuple(islice(members, limits.MAX_OPEN_NAMES))


def _filled_in(evaluator: Evaluator, at: int, frame: Frame) -> str:
    texts = evaluator.stream.texts
    text = texts[at]
    if texts[at - 1] in ("::", ".", "template") or texts[at + 1] in ("<", "("):
        return text
    home = next((s for s in frame.outward() if s.formal(text) or s.declared(text, at)), None)
    if home is None or home.is_generic:
        return text
    is_formal = not home.declared(text, at)
    if not is_formal and home.variables is None:
        value_code = home.declared(text, at)[-1].value or Code(0, 0)
        if evaluator.program.outline.variables.isdisjoint(texts[slice(*value_code)]):
            return text  # the same in every instantiation, as `I0 = number<0>{}` is
    with suppress(CppError, Undecided):
        match evaluator.value(Name(Code(at, at + 1), None, text, at, None), frame):
            case Int(value=number):
                return str(number)
            case Scalar(name=name) | Tag(name=name):
                return name
            case Open(resolved=name) if is_formal:
                return name
    return text
