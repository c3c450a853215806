"""How an open name is spelled where it is used."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from cktile_engine.cpp.errors import CppError, Undecided
from cktile_engine.cpp.scopes import Frame
from cktile_engine.cpp.stream import Code
from cktile_engine.cpp.syntax import Name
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
        return owner.extended(spelling, span)
    filled = (
        _filled_in(evaluator, at, frame) if evaluator.stream.is_name(at) else texts[at]
        for at in range(*suffix)
        if texts[at] not in ("typename", "template")
    )
    arguments = "".join(filled).lstrip(")")
    evaluator.spend(len(arguments) // 10, suffix)  # a recursive template can double it each time
    return owner.extended(spelling, span, arguments)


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
