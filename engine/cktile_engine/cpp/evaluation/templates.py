"""Templates: equality of arguments, deduction, specializations, overloads and packs.

Deduction and the choice of a specialization or an overload all match a pattern against arguments.
A match ranks each argument by how closely the pattern pins it down, and the winner must be at least
as close as every rival on every argument.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import takewhile
from typing import TYPE_CHECKING, TypeVar

from cktile_engine.cpp.evaluation import arithmetic
from cktile_engine.cpp.evaluation.arithmetic import BOOL, Int, Scalar
from cktile_engine.cpp.evaluation.errors import SubstitutionFailure, Undecided, gather
from cktile_engine.cpp.evaluation.open_names import LAYOUT_TAGS, Wanted, normal_name
from cktile_engine.cpp.evaluation.program import SpecializationIndex
from cktile_engine.cpp.evaluation.values import (
    Bindings,
    Frame,
    Function,
    Known,
    Lazy,
    Open,
    Pack,
    Scope,
    Seq,
    Tag,
    Tup,
    Value,
    bind,
    open_name,
)
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import Block, Declaration, Formal, Name, Node
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.findings import Span

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluation.evaluator import Evaluator


T = TypeVar("T")
_Ranks = list[float]
_CONVERTED, _IN_PACK, _ANYTHING, _SHAPED, _EXACT = -2.0, -1.0, 0.0, 1.0, 2.0
_STEPS_PER_SPECIALIZATION = 8
_STEPS_PER_COMPARISON = 8
_FEW_SPECIALIZATIONS = 8  # so few are quicker to try than to index
_QUALIFIERS = {"const", "volatile", "&", "&&"}
_CONSTANTS = ("number", "constant", "bool_constant", "integral_constant")
# A name like this is taken for an enumerator of another file. A wrong guess only changes what is
# asked for first: if the user gives a number, the enumerator's own number is asked for too.
_ENUMERATOR = re.compile(
    r"(\w*(?:Enum|_enum|Kind|Scheduler|Mode|Type|Number|Order|Pattern|Specialization))::(\w+)"
)


# Whether two types or values are the same


def same(evaluator: Evaluator, first: Lazy, second: Lazy, wanted: Wanted = Wanted.TYPE) -> bool:
    evaluator.spend(_STEPS_PER_COMPARISON, first.node.code)
    a, b = evaluator.force_all((first, second))
    if isinstance(a, Open) and isinstance(b, Open) and a.resolved == b.resolved and not a.reason:
        return True
    if number := next((each for each in (a, b) if isinstance(each, Int)), None):
        wanted = Wanted.BOOL if number.type is BOOL else Wanted.NUMBER
    a, b = comparands(evaluator, first, second, wanted)
    span = evaluator.span(first.node)
    if isinstance(a, Scope) and isinstance(b, Scope):
        return evaluator.nested(span, partial(_same_instance, evaluator, a.frame, b.frame))
    if isinstance(a, Tup) and isinstance(b, Tup):
        return all_same(evaluator, first.holding(a.items), first.holding(b.items))
    for one, other in ((a, b), (b, a)):
        if isinstance(one, Int) and isinstance(other, Scalar) and not one.is_constant:
            raise Unsupported("a comparison with the type of a variable", span)
    return a == b


@stack.recursive
def all_same(evaluator: Evaluator, left: Sequence[Lazy], right: Sequence[Lazy]) -> bool:
    return len(left) == len(right) and all(
        same(evaluator, a, b) for a, b in zip(left, right, strict=True)
    )


def _same_instance(evaluator: Evaluator, a: Frame | None, b: Frame | None) -> bool:
    while a and b and a is not b:
        if a.block is not b.block:
            return False
        if (a.bindings is None) != (b.bindings is None):
            span = evaluator.stream.span_at(a.block.start)
            raise Unsupported(f"a comparison of {a.block.name} with its own template", span)
        if not all_same(evaluator, a.arguments, b.arguments):
            return False
        a, b = a.parent, b.parent
    return True


def comparands(evaluator: Evaluator, first: Lazy, second: Lazy, wanted: Wanted) -> list[Value]:
    """Two values to compare. An enumerator from another file needs no number for that."""
    pair = first, second
    values = gather(partial(_comparand, evaluator, *two, wanted) for two in (pair, pair[::-1]))
    if not any(isinstance(value, Open) for value in values):
        return values
    if any(isinstance(value, Tag) for value in values):
        return [Tag(v.resolved.rpartition("::")[2]) if isinstance(v, Open) else v for v in values]
    return gather(partial(evaluator.substitute, value, wanted) for value in values)


def _comparand(evaluator: Evaluator, this: Lazy, other: Lazy, wanted: Wanted) -> Value:
    value = evaluator.force(this)
    if not isinstance(value, Open) or _enumerator(evaluator, this):
        return value
    last_word = evaluator.stream.texts[other.node.code.end - 1]
    choice = last_word if last_word in LAYOUT_TAGS else _enumerator(evaluator, other)
    return evaluator.substitute(value, Wanted.TYPE if choice else wanted, choice)


def _enumerator(evaluator: Evaluator, lazy: Lazy) -> str | None:
    if not isinstance(lazy.node, Name) or lazy.node.owner is None:
        return None
    match = _ENUMERATOR.fullmatch(normal_name(evaluator.stream.spelling(lazy.node.code)))
    if not match or lazy.frame.declaring(match[1]):
        return None
    return match[0] if evaluator.parameters.lacks(evaluator.force(lazy)) else None


# Matching patterns


class _NoMatch(Exception):
    pass


class _Matcher:
    """Binds a template's parameters so that its patterns equal the arguments."""

    def __init__(self, evaluator: Evaluator, frame: Frame, *, is_call: bool = False) -> None:
        assert frame.bindings is not None
        self._evaluator, self._frame, self._is_call = evaluator, frame, is_call
        self._bound = frame.bindings
        self._formals = {each.name: each for each in frame.block.template if each.name}
        self._non_deduced: list[tuple[Node, Lazy]] = []  # patterns from which nothing is deduced

    def match_instance(
        self, patterns: tuple[Node, ...], arguments: tuple[Lazy, ...], name: str, home: Frame
    ) -> _Ranks:
        """The patterns may leave out the last arguments, which must then be the defaults."""
        written, rest = arguments[: len(patterns)], arguments[len(patterns) :]
        if not rest or (patterns and isinstance(patterns[-1], tree.Expansion)):
            return self.match_all(patterns, arguments)
        *ranks, last = self.match_all(patterns, written)
        defaults = with_defaults(self._evaluator, name, written, home)[len(written) :]
        if not all_same(self._evaluator, defaults, rest):
            raise _NoMatch
        return [*ranks, *[_EXACT] * len(rest), last]

    @stack.recursive
    def match_all(self, patterns: tuple[Node, ...], arguments: tuple[Lazy, ...]) -> _Ranks:
        last = patterns[-1] if patterns else None
        single = patterns[:-1] if isinstance(last, tree.Expansion) else patterns
        rest = arguments[len(single) :]
        if len(arguments) < len(single) or (rest and not isinstance(last, tree.Expansion)):
            raise _NoMatch
        ranks = list(map(self.match, single, arguments))
        if isinstance(last, tree.Expansion):
            ranks += self.match_pack(last.pattern, rest)
        return [*ranks, _IN_PACK if isinstance(last, tree.Expansion) else _ANYTHING]

    def match_parameters(self, only: str | None = None) -> _Ranks:
        """Matches a call's arguments, or only those whose declared type mentions this name."""
        stream, arguments = self._evaluator.stream, self._frame.arguments
        ranks: _Ranks = []
        for index, formal in enumerate(self._frame.block.parameters[: len(arguments) + 1]):
            if only and only not in stream.texts[slice(*formal.type)]:
                continue
            try:
                pattern = self._evaluator.parser.parse(formal.type)
            except CppError:
                raise Unsupported("the type of this parameter", stream.span(formal.type)) from None
            if formal.is_pack:
                return ranks + self.match_pack(pattern, arguments[index:])
            if index < len(arguments):
                ranks.append(self.match(pattern, arguments[index]))
        return ranks

    def match_pack(self, pattern: Node, arguments: tuple[Lazy, ...]) -> _Ranks:
        packs = [name for name in self._mentioned(pattern) if self._formals[name].is_pack]
        found: list[Bindings] = []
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
                self._non_deduced += inner._non_deduced
                return _SHAPED + (sum(ranks) / len(ranks) - _CONVERTED) / 8
        self._non_deduced.append((pattern, argument))
        return _SHAPED

    def check(self) -> _Ranks:
        """Tests what had to wait for the deductions, and ranks a constrained template higher."""
        evaluator, frame, parser = self._evaluator, self._frame, self._evaluator.parser
        for pattern, argument in self._non_deduced:
            if not same(evaluator, Lazy(pattern, frame), argument):
                raise _NoMatch
        formals = frame.block.template
        if any(
            not (each.default or each.is_pack or name in self._bound)
            for name, each in self._formals.items()
        ):
            raise _NoMatch
        places = [frame.block.returns, *(c for each in formals for c in (each.type, each.default))]
        for at in (at for code in places if code for at in range(*code)):
            if evaluator.stream.texts[at : at + 2] in (["enable_if_t", "<"], ["enable_if", "<"]):
                conditions = parser.parse_arguments(at + 1)[:1]
                if not all(evaluator.holds(condition, frame) for condition in conditions):
                    raise _NoMatch
        constraints = [each.type for each in formals if each.is_constraint]
        if not all(evaluator.holds(parser.parse(code), frame) for code in constraints):
            raise _NoMatch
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
            value = evaluator.resolve(argument, Wanted.NUMBER if kind.is_integer else Wanted.TYPE)
            if isinstance(value, Int):
                return _EXACT if value.type == kind and not value.is_constant else _CONVERTED
            if isinstance(value, Scalar):
                return _EXACT if value == kind else _CONVERTED
        if not same(evaluator, wanted, argument):
            raise _NoMatch
        return _EXACT

    def _match_parts(self, pattern: Name, argument: Lazy) -> _Ranks | None:
        """Matches the argument's own template arguments, if the pattern deduces from them."""
        evaluator, text = self._evaluator, pattern.text
        if pattern.arguments is None or (pattern.owner and self._mentioned(pattern.owner)):
            return None
        if text in _CONSTANTS:
            if not isinstance(evaluator.force(argument), Int | Open):
                raise _NoMatch
            return self.match_all(pattern.arguments[-1:], (argument,))
        if text in ("sequence", "tuple"):
            value = evaluator.resolve(argument, Wanted.SEQUENCE)
            if not isinstance(value, Seq | Tup) or isinstance(value, Seq) != (text == "sequence"):
                raise _NoMatch
            return self.match_all(pattern.arguments, argument.holding(value.items))
        homes = evaluator.outline.scopes_of.get(text, ())
        if not any(each.block for home in homes for each in home.declarations[text]):
            return None
        value = evaluator.resolve(argument, Wanted.TYPE)
        if not (isinstance(value, Scope) and value.frame.block.name == text):
            raise _NoMatch
        instance = value.frame
        assert instance.parent
        return self.match_instance(pattern.arguments, instance.arguments, text, instance.parent)


def _best_match(matches: list[tuple[T, _Ranks]], what: str, span: Span) -> T:
    def beats(ours: _Ranks, theirs: _Ranks) -> bool:
        # The last rank, for constraints, only breaks ties.
        pairs = zip(ours[:-1], theirs[:-1], strict=False)
        return all(a >= b for a, b in pairs) and ours > theirs

    for choice, ranks in matches:
        if all(other is ranks or beats(ranks, other) for _, other in matches):
            return choice
    raise Unsupported(f"which {what} is meant", span)


# Specializations


def with_defaults(
    evaluator: Evaluator, name: str, arguments: tuple[Lazy, ...], scope: Frame
) -> tuple[Lazy, ...]:
    """Any declaration of the primary template may bring some of the defaults."""
    for primary in scope.declared(name):
        formals = (primary.template or ()) if primary.pattern is None else ()
        frame = scope.binding(formals, bind(formals, arguments))
        for formal in takewhile(lambda each: each.default, formals[len(arguments) :]):
            assert formal.default
            arguments += (Lazy(evaluator.parser.parse(formal.default), frame),)
    return arguments


def candidates(
    evaluator: Evaluator, options: list[Declaration], arguments: tuple[Lazy, ...]
) -> Iterator[Declaration]:
    """Leaves out the specializations whose plain numbers differ from the arguments."""
    if len(options) <= _FEW_SPECIALIZATIONS:
        yield from options
        return
    indexes = evaluator.program.indexes
    if options[0] not in indexes:
        indexes[options[0]] = _index(evaluator, options)
    for places, rows in indexes[options[0]].items():
        evaluator.spend(1, TokenRange(options[0].at, options[0].at))
        if places and places[-1] >= len(arguments):
            continue
        try:
            numbers = tuple(evaluator.number(arguments[place]).value for place in places)
        except (CppError, Undecided):
            # Matching tells whether it matters: an earlier argument may rule these out.
            yield from (option for row in rows.values() for option in row)
        else:
            yield from rows.get(numbers, ())


def _index(evaluator: Evaluator, options: list[Declaration]) -> SpecializationIndex:
    index: SpecializationIndex = defaultdict(dict)
    for option in options:
        assert option.pattern is not None
        numbers = {}
        with suppress(CppError):
            for place, node in enumerate(evaluator.parser.parse_arguments(option.pattern)):
                if isinstance(node, tree.Literal) and node.text[0].isdigit():
                    numbers[place] = arithmetic.literal(node.text, evaluator.span(node)).value
        index[tuple(numbers)].setdefault(tuple(numbers.values()), []).append(option)
    return index


def specialization_for(
    evaluator: Evaluator, options: Iterable[Declaration], arguments: tuple[Lazy, ...], scope: Frame
) -> tuple[Declaration, Bindings] | None:
    matches = []
    for option in options:
        assert option.pattern is not None
        evaluator.spend(_STEPS_PER_SPECIALIZATION, TokenRange(option.at, option.at))
        bound: Bindings = {}
        matcher = _Matcher(evaluator, scope.binding(option.template or (), bound))
        with suppress(_NoMatch, SubstitutionFailure):
            patterns = evaluator.parser.parse_arguments(option.pattern)
            _refuse_qualifiers(evaluator, patterns)
            ranks = matcher.match_instance(patterns, arguments, option.name, scope)
            matches.append(((option, bound), ranks + matcher.check()))
    if not matches:
        return None
    span = evaluator.stream.span_at(option.at)
    return _best_match(matches, f"specialization of {option.name}", span)


def _refuse_qualifiers(evaluator: Evaluator, patterns: tuple[Node, ...]) -> None:
    """Values do not keep them, so `const T` and `T&` would match every type."""
    texts = evaluator.stream.texts
    for pattern in patterns:
        if {texts[pattern.code.start - 1], texts[pattern.code.end]} & _QUALIFIERS:
            what = "a specialization for const or reference types"
            raise Unsupported(what, evaluator.span(pattern))


# Overloads and deduction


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
            with suppress(_NoMatch, SubstitutionFailure):
                matches.append((frame, _rank_call(evaluator, frame, explicit)))
        frames = [_best_match(matches, f"overload of {name}", span)] if matches else []
    for block in fitting:
        if block.pattern is not None and _is_specialized(evaluator, block, frames, function):
            return Frame(block, function.frame, bind(block.parameters, arguments), arguments)
    if not frames:
        # Another overload may well be in another file.
        raise Unsupported(f"this call of {name}, whose arguments fit no definition here", span)
    return frames[0]


def argument_for(evaluator: Evaluator, frame: Frame, formal: Formal) -> Lazy | Pack | None:
    """What a call or an instantiation binds the parameter to. Deduction waits until now."""
    assert frame.bindings is not None
    if formal.name not in frame.bindings and frame.block.parameters:
        with suppress(_NoMatch):
            _Matcher(evaluator, frame, is_call=True).match_parameters(only=formal.name)
    return frame.bindings.get(formal.name)


def _bind_call(block: Block, explicit: tuple[Lazy, ...], arguments: tuple[Lazy, ...]) -> Bindings:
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
            raise _NoMatch
        if isinstance(value, Scalar | Scope | Seq | Tup) and not formal.is_type:
            raise _NoMatch
    for formal, argument in zip(frame.block.parameters, frame.arguments, strict=False):
        if set(evaluator.stream.texts[slice(*formal.type)][:3]) & set(_CONSTANTS):
            number: Value = evaluator.resolve(argument, Wanted.NUMBER)
            if isinstance(number, Int) and not number.is_constant:
                raise _NoMatch
    matcher = _Matcher(evaluator, frame, is_call=True)
    return matcher.match_parameters() + matcher.check()


def _is_specialized(
    evaluator: Evaluator, block: Block, primaries: list[Frame], function: Function
) -> bool:
    assert block.pattern is not None
    patterns = evaluator.parser.parse_arguments(block.pattern)
    arguments = list(function.template_arguments)
    for frame in primaries:
        for formal in frame.block.template[len(arguments) : len(patterns)]:
            if isinstance(found := argument_for(evaluator, frame, formal), Lazy):
                arguments.append(found)
            elif formal.default:
                arguments.append(Lazy(evaluator.parser.parse(formal.default), frame))
        if len(arguments) > len(patterns) or not patterns:
            span = evaluator.stream.span_at(block.pattern)
            raise Unsupported(f"this specialization of {block.name}", span)
    return all_same(evaluator, [Lazy(each, function.frame) for each in patterns], arguments)


# Parameter packs


def expand(evaluator: Evaluator, pattern: Node, frame: Frame) -> tuple[Lazy, ...]:
    packs = {
        formal: _items(evaluator, formal, scope, pattern)
        for formal, scope in _packs_in(evaluator, pattern, frame)
    }
    if len({len(items) for items in packs.values()}) != 1:
        raise Unsupported("this '...', which has no pack of one size", evaluator.span(pattern))
    evaluator.spend(sum(map(len, packs.values())), pattern.code)
    if isinstance(pattern, Name) and pattern.owner is None and pattern.arguments is None:
        return next(iter(packs.values()))  # the very arguments, which keep their names
    single = tuple(replace(formal, is_pack=False) for formal in packs)
    names = [formal.name for formal in packs]
    return tuple(
        Lazy(pattern, frame.binding(single, dict(zip(names, items, strict=True))))
        for items in zip(*packs.values(), strict=True)
    )


def fold(evaluator: Evaluator, node: tree.Fold, frame: Frame) -> Value:
    operands: list[Lazy] = []
    for side in filter(None, (node.left, node.right)):
        has_pack = _packs_in(evaluator, side, frame)
        operands += expand(evaluator, side, frame) if has_pack else [Lazy(side, frame)]
    known: list[Node] = [Known(node.code, number) for number in evaluator.numbers(operands)]
    if not known:
        if node.operator not in ("&&", "||"):
            raise CppError("arguments", "This fold has an empty pack", evaluator.span(node))
        return arithmetic.truth(node.operator == "&&")
    if node.left and _packs_in(evaluator, node.left, frame):
        whole = reduce(lambda b, a: tree.Binary(node.code, node.operator, a, b), reversed(known))
    else:
        whole = reduce(lambda a, b: tree.Binary(node.code, node.operator, a, b), known)
    return evaluator.evaluate(whole, frame)


def _packs_in(evaluator: Evaluator, node: Node, frame: Frame) -> list[tuple[Formal, Frame]]:
    texts, found = evaluator.stream.texts, {}
    for at in range(*node.code):
        is_counted = at > node.code.start + 1 and texts[at - 2 : at] == ["...", "("]
        if texts[at - 1] in ("::", ".") or texts[at + 1 : node.code.end][:1] == ["..."]:
            continue
        if evaluator.stream.is_name(at) and not is_counted:
            scope = next((each for each in frame.enclosing() if each.formal(texts[at])), None)
            if scope and (formal := scope.formal(texts[at])) and formal.is_pack:
                found[formal] = scope
    return list(found.items())


def _items(evaluator: Evaluator, formal: Formal, scope: Frame, use: Node) -> tuple[Lazy, ...]:
    if scope.bindings is None:
        name = open_name(formal.name, evaluator.stream.span_at(formal.at))
        value = evaluator.substitute(name, Wanted.SEQUENCE)
        return Lazy(use, scope).holding(value.items if isinstance(value, Seq | Tup) else [value])
    pack = argument_for(evaluator, scope, formal)
    return pack.items if isinstance(pack, Pack) else ()
