"""Choosing among specializations and overloads, and deducing template arguments.

All three match a pattern against arguments. A match ranks each argument by how closely the pattern
pins it down, and the winner must be at least as close as every rival on every argument.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING, TypeVar

from cktile_engine.cpp import identity
from cktile_engine.cpp.parameters import Wanted
from cktile_engine.cpp.scopes import Bound, Frame, Lazy, Pack, bind
from cktile_engine.cpp.syntax.stream import Code
from cktile_engine.cpp.syntax.tree import Block, Declaration, Expansion, Formal, Name, Node
from cktile_engine.cpp.text.errors import CppError, SubstitutionFailure, Unsupported
from cktile_engine.cpp.values import Function, Int, Known, Open, Scalar, Scope, Seq, Tup, Value
from cktile_engine.findings import Span

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator


T = TypeVar("T")
_Ranks = list[float]
_CONVERTED, _IN_PACK, _ANYTHING, _SHAPED, _EXACT = -2.0, -1.0, 0.0, 1.0, 2.0
_STEPS_PER_SPECIALIZATION = 8
_QUALIFIERS = {"const", "volatile", "&", "&&"}
_CONSTANTS = ("number", "constant", "bool_constant", "integral_constant")


class _Mismatch(Exception):
    pass


class _Matcher:
    """Binds a template's parameters so that its patterns equal the arguments."""

    def __init__(self, evaluator: Evaluator, frame: Frame, *, is_call: bool = False) -> None:
        assert frame.arguments is not None
        self._evaluator, self._frame, self._is_call = evaluator, frame, is_call
        self._bound = frame.arguments
        self._formals = {each.name: each for each in frame.block.template if each.name}
        self._later: list[tuple[Node, Lazy]] = []  # patterns from which nothing is deduced

    def match_instance(
        self, patterns: tuple[Node, ...], arguments: tuple[Lazy, ...], name: str, home: Frame
    ) -> _Ranks:
        """The patterns may leave out the last arguments, which must then be the defaults."""
        written, rest = arguments[: len(patterns)], arguments[len(patterns) :]
        if not rest or (patterns and isinstance(patterns[-1], Expansion)):
            return self.match_all(patterns, arguments)
        *ranks, last = self.match_all(patterns, written)
        defaults = with_defaults(self._evaluator, name, written, home)[len(written) :]
        if not identity.all_same(self._evaluator, defaults, rest):
            raise _Mismatch
        return [*ranks, *[_EXACT] * len(rest), last]

    def match_all(self, patterns: tuple[Node, ...], arguments: tuple[Lazy, ...]) -> _Ranks:
        last = patterns[-1] if patterns else None
        single = patterns[:-1] if isinstance(last, Expansion) else patterns
        rest = arguments[len(single) :]
        if len(arguments) < len(single) or (rest and not isinstance(last, Expansion)):
            raise _Mismatch
        ranks = list(map(self.match, single, arguments))
        if isinstance(last, Expansion):
            ranks += self.match_pack(last.pattern, rest)
        return [*ranks, _IN_PACK if isinstance(last, Expansion) else _ANYTHING]

    def match_pack(self, pattern: Node, arguments: tuple[Lazy, ...]) -> _Ranks:
        packs = [name for name in self._mentioned(pattern) if self._formals[name].is_pack]
        found: list[Bound] = []
        for argument in arguments:
            for name in packs:
                self._bound.pop(name, None)
            self.match(pattern, argument)
            found.append(dict(self._bound))
        for name in packs:
            items = (each.get(name) for each in found)
            self._bound[name] = Pack(tuple(item for item in items if isinstance(item, Lazy)))
        return [_IN_PACK] * len(arguments)

    def match(self, pattern: Node, argument: Lazy) -> float:
        if not self._mentioned(pattern):
            return self._concrete(pattern, argument)
        if isinstance(pattern, Name) and pattern.owner is None and pattern.arguments is None:
            if pattern.text not in self._bound:
                self._bound[pattern.text] = self._as_formal(self._formals[pattern.text], argument)
                return _ANYTHING
            if self._is_call:
                return _ANYTHING  # given explicitly, and the argument is converted to it
        elif isinstance(pattern, Name):
            inner = _Matcher(self._evaluator, self._frame)
            if (ranks := inner._match_parts(pattern, argument)) is not None:
                self._later += inner._later
                return _SHAPED + (sum(ranks) / len(ranks) - _CONVERTED) / 8
        self._later.append((pattern, argument))
        return _SHAPED

    def check(self) -> _Ranks:
        """Tests what had to wait for the deductions, and ranks a constrained template higher."""
        evaluator, frame, parser = self._evaluator, self._frame, self._evaluator.program.parser
        for pattern, argument in self._later:
            if not identity.same(evaluator, Lazy(pattern, frame), argument):
                raise _Mismatch
        formals = frame.block.template
        if any(
            not (each.default or each.is_pack or name in self._bound)
            for name, each in self._formals.items()
        ):
            raise _Mismatch
        places = [frame.block.returns, *(c for each in formals for c in (each.type, each.default))]
        for at in (at for code in places if code for at in range(*code)):
            if evaluator.stream.texts[at : at + 2] in (["enable_if_t", "<"], ["enable_if", "<"]):
                conditions = parser.parse_arguments(at + 1)[:1]
                if not all(evaluator.holds(condition, frame) for condition in conditions):
                    raise _Mismatch
        constraints = [each.type for each in formals if each.is_constraint]
        if not all(evaluator.holds(parser.parse(code), frame) for code in constraints):
            raise _Mismatch
        return [len(constraints)]

    def _mentioned(self, pattern: Node) -> list[str]:
        texts = self._evaluator.stream.texts[slice(*pattern.code)]
        return [name for name in self._formals if name in texts]

    def _as_formal(self, formal: Formal, argument: Lazy) -> Lazy:
        if self._is_call and formal.is_type:
            value = self._evaluator.force(argument)
            if isinstance(value, Int) and not value.is_constant:
                return Lazy(Known(argument.node.code, value.type), argument.frame)
        return argument

    def _concrete(self, pattern: Node, argument: Lazy) -> float:
        evaluator, wanted = self._evaluator, Lazy(pattern, self._frame)
        if self._is_call and evaluator.stream.spelling(pattern.code) == "auto":
            return _ANYTHING
        if self._is_call and isinstance(kind := evaluator.force(wanted), Scalar):
            value = evaluator.known(argument, Wanted.NUMBER if kind.is_integer else Wanted.TYPE)
            if isinstance(value, Int):
                return _EXACT if value.type == kind and not value.is_constant else _CONVERTED
            if isinstance(value, Scalar):
                return _EXACT if value == kind else _CONVERTED
        if not identity.same(evaluator, wanted, argument):
            raise _Mismatch
        return _EXACT

    def _match_parts(self, pattern: Name, argument: Lazy) -> _Ranks | None:
        """Matches the argument's own template arguments, if the pattern deduces from them."""
        evaluator, text = self._evaluator, pattern.text
        if pattern.arguments is None or (pattern.owner and self._mentioned(pattern.owner)):
            return None
        if text in _CONSTANTS:
            if not isinstance(evaluator.force(argument), Int | Open):
                raise _Mismatch
            return self.match_all(pattern.arguments[-1:], (argument,))
        if text in ("sequence", "tuple"):
            value = evaluator.known(argument, Wanted.SEQUENCE)
            if not isinstance(value, Seq | Tup) or isinstance(value, Seq) != (text == "sequence"):
                raise _Mismatch
            items = (Lazy(Known(argument.node.code, item), argument.frame) for item in value.items)
            return self.match_all(pattern.arguments, tuple(items))
        homes = evaluator.program.outline.homes.get(text, ())
        if not any(each.block for home in homes for each in home.declarations[text]):
            return None
        value = evaluator.known(argument, Wanted.TYPE)
        if not (isinstance(value, Scope) and value.frame.block.name == text):
            raise _Mismatch
        assert value.frame.parent
        return self.match_instance(pattern.arguments, value.frame.given, text, value.frame.parent)


def with_defaults(
    evaluator: Evaluator, name: str, arguments: tuple[Lazy, ...], scope: Frame
) -> tuple[Lazy, ...]:
    """Any declaration of the primary template may bring some of the defaults."""
    for primary in scope.declared(name):
        formals = (primary.template or ()) if primary.pattern is None else ()
        frame = scope.binding(formals, bind(formals, arguments))
        for formal in takewhile(lambda each: each.default, formals[len(arguments) :]):
            assert formal.default
            arguments += (Lazy(evaluator.program.parser.parse(formal.default), frame),)
    return arguments


def specialization_for(
    evaluator: Evaluator, options: Iterable[Declaration], arguments: tuple[Lazy, ...], scope: Frame
) -> tuple[Declaration, Bound] | None:
    matches = []
    for option in options:
        assert option.pattern is not None
        evaluator.spend(_STEPS_PER_SPECIALIZATION, Code(option.at, option.at))
        bound: Bound = {}
        matcher = _Matcher(evaluator, scope.binding(option.template or (), bound))
        with suppress(_Mismatch, SubstitutionFailure):
            patterns = evaluator.program.parser.parse_arguments(option.pattern)
            _refuse_qualifiers(evaluator, patterns)
            ranks = (
                matcher.match_instance(patterns, arguments, option.name, scope) + matcher.check()
            )
            matches.append(((option, bound), ranks))
    if not matches:
        return None
    span = evaluator.stream.span_at(option.at)
    return _closest(matches, f"specialization of {option.name}", span)


def overload_for(
    evaluator: Evaluator, function: Function, arguments: tuple[Lazy, ...], span: Span
) -> Frame:
    """The frame in which the call runs."""
    name, explicit = function.overloads[0].name or "the lambda", function.template_arguments
    fitting = [each for each in function.overloads if _takes(each.parameters, len(arguments))]
    frames = [
        Frame(block, function.frame, _bind_call(block, explicit, arguments), arguments)
        for block in fitting
        if block.pattern is None and _takes(block.template, len(explicit), may_deduce=True)
    ]
    if len(frames) > 1:
        matches = []
        for frame in frames:
            with suppress(_Mismatch, SubstitutionFailure):
                matches.append((frame, _rank_call(evaluator, frame, explicit)))
        frames = [_closest(matches, f"overload of {name}", span)] if matches else []
    for block in fitting:
        if block.pattern is not None and _is_specialized(evaluator, block, frames, function):
            return Frame(block, function.frame, bind(block.parameters, arguments), arguments)
    if not frames:
        # Another overload may well be in another file.
        raise Unsupported(f"this call of {name}, whose arguments fit no definition here", span)
    return frames[0]


def argument_for(evaluator: Evaluator, frame: Frame, formal: Formal) -> Lazy | Pack | None:
    """What a call or an instantiation binds the parameter to. Deduction waits until now."""
    assert frame.arguments is not None
    if formal.name not in frame.arguments and frame.block.parameters:
        with suppress(_Mismatch):
            _match_parameters(
                evaluator, _Matcher(evaluator, frame, is_call=True), frame, formal.name
            )
    return frame.arguments.get(formal.name)


def _refuse_qualifiers(evaluator: Evaluator, patterns: tuple[Node, ...]) -> None:
    """Values do not keep them, so `const T` and `T&` would match every type."""
    texts = evaluator.stream.texts
    for pattern in patterns:
        if {texts[pattern.code.start - 1], texts[pattern.code.end]} & _QUALIFIERS:
            what = "a specialization for const or reference types"
            raise Unsupported(what, evaluator.span(pattern))


def _bind_call(block: Block, explicit: tuple[Lazy, ...], arguments: tuple[Lazy, ...]) -> Bound:
    # An empty pack of template arguments may yet be deduced.
    bound = {k: v for k, v in bind(block.template, explicit).items() if v != Pack(())}
    return bound | bind(block.parameters, arguments)


def _takes(formals: tuple[Formal, ...], number: int, *, may_deduce: bool = False) -> bool:
    single = [each for each in formals if not (each.is_pack or each.is_constraint)]
    fewest = 0 if may_deduce else sum(each.default is None for each in single)
    return fewest <= number and (number <= len(single) or any(each.is_pack for each in formals))


def _rank_call(evaluator: Evaluator, frame: Frame, explicit: tuple[Lazy, ...]) -> _Ranks:
    for formal, argument in zip(frame.block.template, explicit, strict=False):
        value = evaluator.force(argument)
        if isinstance(value, Int) and formal.is_type and not value.is_constant:
            raise _Mismatch
        if isinstance(value, Scalar | Scope | Seq | Tup) and not formal.is_type:
            raise _Mismatch
    for formal, argument in zip(frame.block.parameters, frame.given, strict=False):
        if set(evaluator.stream.texts[slice(*formal.type)][:3]) & set(_CONSTANTS):
            number: Value = evaluator.known(argument, Wanted.NUMBER)
            if isinstance(number, Int) and not number.is_constant:
                raise _Mismatch
    matcher = _Matcher(evaluator, frame, is_call=True)
    return _match_parameters(evaluator, matcher, frame) + matcher.check()


def _match_parameters(
    evaluator: Evaluator, matcher: _Matcher, frame: Frame, only: str | None = None
) -> _Ranks:
    ranks: _Ranks = []
    for index, formal in enumerate(frame.block.parameters[: len(frame.given) + 1]):
        if only and only not in evaluator.stream.texts[slice(*formal.type)]:
            continue
        try:
            pattern = evaluator.program.parser.parse(formal.type)
        except CppError:
            span = evaluator.stream.span(formal.type)
            raise Unsupported("the type of this parameter", span) from None
        if formal.is_pack:
            return ranks + matcher.match_pack(pattern, frame.given[index:])
        if index < len(frame.given):
            ranks.append(matcher.match(pattern, frame.given[index]))
    return ranks


def _is_specialized(
    evaluator: Evaluator, block: Block, primaries: list[Frame], function: Function
) -> bool:
    assert block.pattern is not None
    patterns = evaluator.program.parser.parse_arguments(block.pattern)
    arguments = list(function.template_arguments)
    for frame in primaries:
        for formal in frame.block.template[len(arguments) : len(patterns)]:
            if isinstance(found := argument_for(evaluator, frame, formal), Lazy):
                arguments.append(found)
            elif formal.default:
                arguments.append(Lazy(evaluator.program.parser.parse(formal.default), frame))
        if len(arguments) > len(patterns) or not patterns:
            span = evaluator.stream.span_at(block.pattern)
            raise Unsupported(f"this specialization of {block.name}", span)
    return len(arguments) == len(patterns) and all(
        identity.same(evaluator, Lazy(pattern, function.frame), argument)
        for pattern, argument in zip(patterns, arguments, strict=True)
    )


def _closest(matches: list[tuple[T, _Ranks]], what: str, span: Span) -> T:
    def beats(ours: _Ranks, theirs: _Ranks) -> bool:
        # The last rank, for constraints, only breaks ties.
        pairs = zip(ours[:-1], theirs[:-1], strict=False)
        return all(a >= b for a, b in pairs) and ours > theirs

    for choice, ranks in matches:
        if all(other is ranks or beats(ranks, other) for _, other in matches):
            return choice
    raise Unsupported(f"which {what} is meant", span)
