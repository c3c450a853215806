"""Templates: deduction, specializations, overloads and packs.

Deduction and the choice of a specialization or an overload all match a pattern against arguments.
A match ranks each argument by how closely the pattern pins it down, and the winner must be at least
as close as every rival on every argument.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import takewhile
from typing import TypeVar

from msgspec import structs

from cktile_engine.cpp.evaluation import arithmetic, objects, sameness
from cktile_engine.cpp.evaluation.arithmetic import BOOL, INT, LONG, SIZE, Int, Scalar, Wrapper
from cktile_engine.cpp.evaluation.conversions import type_of
from cktile_engine.cpp.evaluation.errors import (
    SubstitutionFailure,
    Undecided,
)
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.program import SpecializationIndex
from cktile_engine.cpp.evaluation.values import (
    REFERENCES,
    VOID,
    Bindings,
    Container,
    Frame,
    Function,
    Known,
    Lazy,
    Open,
    Pack,
    Scope,
    Seq,
    Tup,
    Value,
    bare,
    bind,
    describe,
    open_name,
    qualified,
    qualifiers_of,
)
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import UNSURE, Block, BlockKind, Declaration, Formal, Name, Node
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.findings import Span

T = TypeVar("T")
_Ranks = list[float]
_BY_AN_ELLIPSIS, _BY_A_FUNCTION, _CONVERTED, _PROMOTED = -5.0, -4.0, -3.0, -2.0
_IN_PACK, _ANYTHING, _SHAPED, _EXACT = -1.0, 0.0, 1.0, 2.0
_STEPS_PER_SPECIALIZATION = 8
_FEW_SPECIALIZATIONS = 8  # so few are quicker to try than to index
_CONSTANTS = ("number", "long_number", "constant", "bool_constant", "integral_constant")
CONSTANT_TYPES = {"number": INT, "Number": INT, "long_number": LONG, "bool_constant": BOOL}
_CONTAINERS = ("sequence", "index_sequence", "tuple", "pair", "array")


# Matching patterns


class _NoMatch(Exception):
    pass


class _Matcher:
    """Binds a template's parameters so that its patterns equal the arguments."""

    def __init__(self, evaluator: Evaluator, frame: Frame, *, is_call: bool = False) -> None:
        assert frame.bindings is not None
        self._evaluator, self._frame, self._is_call = evaluator, frame, is_call
        self._explicit = set(frame.bindings)
        self._constrained_autos = 0
        self.is_of_a_base = False  # the pattern matched a base of the argument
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
        if not sameness.all_same(self._evaluator, defaults, rest):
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
            if formal.type.is_empty:
                return ranks + [_BY_AN_ELLIPSIS] * len(arguments[index:])
            try:
                pattern = self._evaluator.parser.parse_type(formal.type)
            except CppError:
                raise Unsupported("the type of this parameter", stream.span(formal.type)) from None
            if pattern.type is None and index < len(arguments):
                self._constrain_auto(formal, arguments[index])
            if formal.is_pack:
                return ranks + self.match_pack(pattern, arguments[index:])
            if index < len(arguments):
                ranks.append(self.match(pattern, arguments[index]))
        return ranks

    def _constrain_auto(self, formal: Formal, argument: Lazy) -> None:
        """For a parameter `Concept auto name`."""
        evaluator, code = self._evaluator, formal.type
        start = code.start + (evaluator.stream.texts[code.start] == "const")
        if not (concept := TokenRange(start, evaluator.stream.find("auto", code))).is_empty:
            kind = Known(concept, type_of(evaluator.resolve(argument, Wanted.TYPE)))
            if not evaluator.holds(
                tree.constrained(evaluator.parser.parse(concept), kind), self._frame
            ):
                raise _NoMatch
            self._constrained_autos += 1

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
        if isinstance(pattern, tree.QualifiedType):
            return self._match_qualified(pattern, argument)
        if not self._mentioned(pattern):
            return self._concrete(pattern, argument)
        if isinstance(pattern, Name) and pattern.owner is None and pattern.arguments is None:
            deduced = self._as_formal(self._formals[pattern.text], argument)
            if pattern.text not in self._bound:
                self._bound[pattern.text] = deduced
                return _ANYTHING
            if self._is_call and pattern.text in self._explicit:
                return min(self._concrete(pattern, argument), _ANYTHING)
            argument = deduced
        elif isinstance(pattern, Name):
            inner = _Matcher(self._evaluator, self._frame)
            if (ranks := inner._match_parts(pattern, argument, self._is_call)) is not None:
                self._non_deduced += inner._non_deduced
                if not self._is_call:
                    self._without(frozenset(), argument, exactly=True)
                if inner.is_of_a_base:
                    return _CONVERTED + 1 / 2
                return _SHAPED + (sum(ranks) / len(ranks) - _PROMOTED) / 8
            if self._is_call:
                raise Unsupported("the type of this parameter", self._evaluator.span(pattern))
        self._non_deduced.append((pattern, argument))
        return _SHAPED

    def _match_qualified(self, pattern: tree.QualifiedType, argument: Lazy) -> float:
        marks, inner = pattern.qualifiers, pattern.type
        if inner is None:
            return _ANYTHING
        if not self._is_call:
            is_exact = not (isinstance(inner, Name) and inner.text in self._formals)
            rest = self._without(marks, argument, exactly=is_exact)
            return self.match(inner, rest) + len(marks) / 16
        name = inner.text if isinstance(inner, Name) and inner.text not in self._bound else ""
        rank = self.match(inner, argument)
        # `T&` takes over the argument's const, and `T&&` whether it is a variable.
        deduced = self._bound.get(name)
        is_temporary = isinstance(argument.node, tree.Literal | tree.Binary) or (
            isinstance(argument.node, tree.Call) and argument.node.braced
        )
        if (
            isinstance(deduced, Lazy)
            and marks & REFERENCES
            and "const" not in marks
            and not is_temporary
        ):
            unsure = qualified(self._evaluator.force(deduced), [UNSURE])
            (self._bound[name],) = deduced.holding([unsure])
        return rank

    def _without(self, marks: frozenset[str], argument: Lazy, *, exactly: bool) -> Lazy:
        """The argument's type, minus the qualifiers that the pattern has matched."""
        value, has = self._evaluator.force_type(argument), self._evaluator.qualifiers(argument)
        if has != qualifiers_of(value):
            value = self._evaluator.resolve(argument, Wanted.TYPE)
        if UNSURE in has:
            raise sameness.unsure_qualifiers(self._evaluator, argument)
        if not marks <= has or (has - marks) & REFERENCES or (exactly and has != marks):
            raise _NoMatch
        return argument.holding([qualified(bare(value), has - marks)])[0]

    def check(self) -> _Ranks:
        """Tests what had to wait for the deductions, and ranks a constrained template higher."""
        evaluator, frame = self._evaluator, self._frame
        for pattern, argument in self._non_deduced:
            if not sameness.same(evaluator, Lazy(pattern, frame.probe()), argument):
                raise _NoMatch
        for name, formal in self._formals.items():
            if not (formal.default or formal.is_pack or name in self._bound):
                raise _NoMatch
        formals = frame.block.template
        for formal in formals:
            self._check_kind(formal)
        if unmet_constraint(evaluator, frame) or not all(map(self._is_well_formed, self._places())):
            raise _NoMatch
        return [
            self._constrained_autos
            + sum(each.is_constraint or each.has_concept for each in formals)
        ]

    def _check_kind(self, formal: Formal) -> None:
        """A number is no argument for a type parameter, nor a type for a number."""
        evaluator, argument = self._evaluator, self._bound.get(formal.name)
        if not isinstance(argument, Lazy) or (self._is_call and formal.name not in self._explicit):
            return
        value = evaluator.force(argument)
        if isinstance(value, Int) and formal.is_type and not value.is_constant and self._is_call:
            raise _NoMatch
        if isinstance(value, Scalar | Scope | Seq | Tup) and not formal.is_type:
            if isinstance(objects.declared_type(evaluator, formal.type, self._frame), Open | Scope):
                what = f"the parameter {formal.name}, whose concept or type is not known"
                raise Unsupported(what, evaluator.stream.span(formal.type))
            raise _NoMatch

    def _places(self) -> Iterator[Node]:
        """The types in the template's head that depend on its parameters."""
        block, parser = self._frame.block, self._evaluator.parser
        formals = [each for each in block.template if not each.is_constraint and not each.is_pack]
        types = [each.type for each in formals if not each.is_type]
        types += [
            each.type for each in block.parameters[len(self._frame.arguments) :] if not each.is_pack
        ]
        texts = self._evaluator.stream.texts
        for code in (*types, block.returns):
            if code and not self._formals.keys().isdisjoint(texts[slice(*code)]):
                yield from filter(None, [parser.parse_type(code).type])
        for each in formals:
            if each.default and each.name not in self._bound:
                yield parser.parse(each.default)

    def _is_well_formed(self, node: Node) -> bool:
        is_parameter = isinstance(node, Name) and node.text in self._formals and not node.owner
        return is_parameter or self._evaluator.exists(Lazy(node, self._frame))

    def _mentioned(self, pattern: Node) -> list[str]:
        texts = self._evaluator.stream.texts[slice(*pattern.code)]
        return [name for name in self._formals if name in texts]

    def _as_formal(self, formal: Formal, argument: Lazy) -> Lazy:
        if self._is_call and formal.is_type:
            value = self._evaluator.force_type(argument)
            if (kind := type_of(bare(value))) is not value:
                return Lazy(Known(argument.node.code, kind), argument.frame)
        return argument

    def _concrete(self, pattern: Node, argument: Lazy) -> float:
        evaluator, wanted = self._evaluator, Lazy(pattern, self._frame)
        if not self._is_call:
            if not sameness.same(evaluator, wanted, argument):
                raise _NoMatch
            return _EXACT
        kind = objects.as_scalar(evaluator, evaluator.force(wanted))
        is_number = isinstance(kind, Int) or (isinstance(kind, Scalar) and kind.is_integer)
        value = evaluator.resolve(argument, Wanted.NUMBER if is_number else Wanted.TYPE)
        if isinstance(kind, Scalar) and isinstance(value, Int | Scalar):
            if type_of(value) == kind:
                return _EXACT
            if kind.underlying and not isinstance(evaluator.force(argument), Open):
                raise _NoMatch  # nothing converts to an enum
            if not isinstance(value, Int):
                return _CONVERTED
            if value.is_constant:
                return _BY_A_FUNCTION + (value.type == kind) / 2
            promoted = arithmetic.result_type("+", value.type, value.type)
            return _PROMOTED if kind in (promoted, value.type.underlying) else _CONVERTED
        if isinstance(kind, Int) and isinstance(value, Int):
            return self._constant(kind, value, argument)
        for distance, each in enumerate(objects.ancestors(evaluator, type_of(value))):
            if sameness.same_unqualified(
                evaluator, wanted, argument.holding([each])[0], Wanted.TYPE
            ):
                return _CONVERTED + 1 / (1 + distance) if distance else _EXACT
            self._refuse_conversion(each, kind, argument)
        raise _NoMatch

    def _constant(self, kind: Int, value: Int, argument: Lazy) -> float:
        is_given = isinstance(self._evaluator.force(argument), Open)  # a bare number may be meant
        wrapper = value.wrapper and value.wrapper.base
        if value != kind or not (is_given or (wrapper, value.type) == (kind.wrapper, kind.type)):
            raise _NoMatch
        return _EXACT

    def _refuse_conversion(self, value: Value, kind: Value, argument: Lazy) -> None:
        """Raise `Unsupported` if an argument of another type might convert to the wanted one."""
        has_function = (
            isinstance(value, Scope) and tree.CONVERSION in value.frame.block.declarations
        )
        has_constructor = isinstance(kind, Scope) and kind.frame.block.is_opaque
        is_number = isinstance(value, Int) and isinstance(kind, Scalar)  # a trait's base
        if has_function or has_constructor or is_number:
            what = f"whether this converts to {describe(kind)}"
            raise Unsupported(what, self._evaluator.span(argument.node))

    def _match_parts(self, pattern: Name, argument: Lazy, is_call: bool) -> _Ranks | None:
        """Matches the argument's own template arguments, if the pattern deduces from them."""
        evaluator, text = self._evaluator, pattern.text
        if pattern.arguments is None or (pattern.owner and self._mentioned(pattern.owner)):
            return None
        is_std, span = evaluator.stream.texts[pattern.at - 2] == "std", evaluator.span(pattern)
        homes = evaluator.outline.scopes_of.get(text, ())
        declared = [each for home in homes for each in home.declarations.get(text, ())]
        if text in _CONSTANTS:
            of_ck = (
                Wrapper.CK_INTEGRAL if text == "integral_constant" and not is_call else Wrapper.CK
            )
            wrapper = Wrapper.STD if is_std else of_ck
            return self._match_constant(pattern, argument, wrapper, is_call)
        if text in _CONTAINERS and (text in ("sequence", "tuple") or not declared):
            return self._match_container("std::" * is_std + text, pattern.arguments, argument)
        if text not in self._formals and any(each.block for each in declared):
            return self._match_struct(pattern, argument, is_call)
        # An alias that computes its type deduces nothing. Any other is the template that it names.
        computing = {"void", "typename", "decltype", *evaluator.library.aliases}
        meanings = [evaluator.stream.texts[slice(*d.value)] for d in declared if d.value] or [
            [text]
        ]
        if any(map(computing.isdisjoint, meanings)):
            raise Unsupported(f"what {text} deduces", span)
        return None

    def _match_container(self, name: str, patterns: tuple[Node, ...], argument: Lazy) -> _Ranks:
        items: tuple[Value | int, ...]
        match type_of(self._evaluator.resolve(argument, Wanted.SEQUENCE)):
            case Seq(items=items, is_std=is_std) if (
                name == ("sequence", "std::index_sequence")[is_std]
            ):
                pass
            case Tup(items=items, kind=kind) if name == kind.value:
                items = (*items[:1], Int(len(items))) if kind.is_array else items
                size = patterns[-1] if kind is Container.STD_ARRAY and patterns else None
                formal = self._formals.get(size.text) if isinstance(size, Name) else None
                if formal and objects.declared_type(
                    self._evaluator, formal.type, self._frame
                ) not in (None, SIZE):
                    raise _NoMatch  # a size deduces only a parameter of its own type
            case _:
                raise _NoMatch
        return self.match_all(patterns, argument.holding(items))

    def _match_struct(self, pattern: Name, argument: Lazy, is_call: bool) -> _Ranks:
        evaluator, text = self._evaluator, pattern.text
        value = evaluator.resolve(argument, Wanted.TYPE)
        primary = evaluator.evaluate(structs.replace(pattern, arguments=None), self._frame)
        home = primary.frame.block.parent if isinstance(primary, Scope) else None
        for each in objects.ancestors(evaluator, value) if is_call else [value]:
            frame = each.frame if isinstance(each, Scope) else None
            if (
                frame
                and frame.parent
                and frame.block.name == text
                and home in (None, frame.block.parent)
            ):
                self.is_of_a_base = each is not value
                return self.match_instance(
                    pattern.arguments or (), frame.arguments, text, frame.parent
                )
        raise _NoMatch

    def _match_constant(
        self, pattern: Name, argument: Lazy, wrapper: Wrapper, is_call: bool
    ) -> _Ranks:
        value = self._evaluator.force(argument)
        patterns = pattern.arguments or ()
        if isinstance(value, Open):
            return self.match_all(patterns[-1:], (argument,))
        if isinstance(value, Scope) and is_call:
            value = objects.as_number(self._evaluator, value, argument)
        if not isinstance(value, Int):
            raise _NoMatch
        wanted = CONSTANT_TYPES.get(pattern.text, value.type)
        if (
            value.wrapper.base if is_call and value.wrapper else value.wrapper
        ) is not wrapper or wanted != value.type:
            raise _NoMatch
        parts = (value.type, replace(value, wrapper=None))
        return self.match_all(patterns, argument.holding(parts[-len(patterns) :]))


def unmet_constraint(evaluator: Evaluator, frame: Frame) -> TokenRange | None:
    """The `requires` clause, concept or `enable_if` that this instance does not satisfy."""
    block, texts = frame.block, evaluator.stream.texts
    heads = [
        block.returns,
        *(code for each in block.template for code in (each.type, each.default)),
    ]
    for at in (at for code in heads if code for at in range(*code)):
        if texts[at] in ("enable_if_t", "enable_if") and texts[at + 1] == "<":
            for condition in evaluator.parser.parse_arguments(at + 1)[:1]:
                if not evaluator.holds(condition, frame.probe()):
                    return condition.code
    for formal in block.template:
        if formal.is_constraint or formal.has_concept:
            condition = evaluator.parser.parse(formal.type)
            if formal.has_concept:
                condition = tree.constrained(condition, tree.identifier(formal.name, formal.at))
            try:
                if not evaluator.holds(condition, frame.probe()):
                    return formal.type
            except SubstitutionFailure:
                if "||" in evaluator.stream.texts[slice(*formal.type)]:
                    span = evaluator.stream.span(formal.type)
                    raise Unsupported("a disjunction with an ill-formed side", span) from None
                return formal.type
    return None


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
        frame = scope.binding(option.template or (), bound)
        matcher = _Matcher(evaluator, frame)
        with suppress(_NoMatch, SubstitutionFailure):
            patterns = evaluator.parser.parse_arguments(option.pattern)
            ranks = matcher.match_instance(patterns, arguments, option.name, scope)
            primary = scope.declared(option.name)[0].template or ()
            if not sameness.same_auto_types(
                evaluator, primary, [Lazy(x, frame) for x in patterns], arguments
            ):
                continue
            matches.append(((option, bound), ranks + matcher.check()))
    if not matches:
        return None
    span = evaluator.stream.span_at(option.at)
    return _best_match(matches, f"specialization of {option.name}", span)


# Overloads and deduction


def overload_for(
    evaluator: Evaluator,
    function: Function,
    arguments: tuple[Lazy, ...],
    span: Span,
    *,
    is_probe: bool = False,
) -> Frame:
    """Choose an overload and return its call frame. A lone candidate is checked only if probed."""
    name, explicit = function.overloads[0].name or "the lambda", function.template_arguments
    fitting = [each for each in function.overloads if _takes(each.parameters, len(arguments))]
    frames = [
        Frame(block, function.frame, _bind_call(block, explicit, arguments), arguments)
        for block in fitting
        if block.pattern is None and _takes(block.template, len(explicit), may_deduce=True)
    ]
    special = [each for each in function.overloads if each.is_specialization]
    uses_defaults = any(len(each.block.parameters) > len(arguments) for each in frames)
    is_unmatched = any(uses_defaults or (explicit and each.pattern is None) for each in special)
    is_ambiguous = sum(bool(each.block.template) for each in frames) > 1
    if is_unmatched or (is_ambiguous and any(each.pattern is not None for each in special)):
        raise Unsupported(f"which template this specialization of {name} belongs to", span)
    if len(frames) > 1 or is_probe:
        matches = []
        for frame in frames:
            with suppress(_NoMatch, SubstitutionFailure):
                matches.append((frame, _rank_call(evaluator, frame)))
        frames = [_best_match(matches, f"overload of {name}", span)] if matches else []
    for block in fitting if not frames or frames[0].block.template else ():
        if block.pattern is not None and _is_specialized(evaluator, block, frames, function):
            return Frame(block, function.frame, bind(block.parameters, arguments), arguments)
    if is_probe and (not frames or frames[0].block.is_deleted):
        raise SubstitutionFailure(f"The call of {name}", span)
    if frames and frames[0].block.is_deleted:
        raise CppError("static-assert", f"This overload of {name} is deleted", span)
    if not frames:
        # Another overload may well be in another file.
        raise Unsupported(f"this call of {name}, whose arguments fit no definition here", span)
    return frames[0]


def refuse_unseen_overloads(
    evaluator: Evaluator, function: Function, arguments: tuple[Lazy, ...], span: Span
) -> None:
    """Refuse a call for which argument-dependent lookup may find an overload declared later."""
    name, home = function.overloads[0].name, function.frame.block
    if home.kind is not BlockKind.NAMESPACE:
        return
    unseen = [
        scope
        for scope in evaluator.outline.scopes_of.get(name, ())
        for each in scope.declarations[name]
        if scope.kind is BlockKind.NAMESPACE
        and each.block not in function.overloads
        and each.is_function
    ]
    is_friend = name in evaluator.outline.friends
    for value in evaluator.force_all(arguments) if unseen or is_friend else ():
        for each in objects.ancestors(evaluator, value):
            if isinstance(each, Scope):
                around = [b for b in each.frame.block.ancestry() if b.kind is BlockKind.NAMESPACE]
                is_found = is_friend or around[-1] in unseen or bool(each.frame.arguments)
            else:
                is_found = isinstance(each, Int) and each.type.underlying is not None
            if is_found:
                raise Unsupported(f"which {name} its arguments find", span)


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


def _rank_call(evaluator: Evaluator, frame: Frame) -> _Ranks:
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
    return sameness.all_same(
        evaluator, [Lazy(each, function.frame) for each in patterns], arguments
    )


# Parameter packs


def expand(evaluator: Evaluator, pattern: Node, frame: Frame) -> tuple[Lazy, ...]:
    packs = {
        formal: _items(evaluator, formal, scope, pattern)
        for formal, scope in _packs_in(evaluator, pattern, frame)
    }
    if len({len(items) for items in packs.values()}) != 1:
        raise Unsupported(
            "this '...', whose packs are missing or differ in size", evaluator.span(pattern)
        )
    evaluator.spend(sum(map(len, packs.values())), pattern.code)
    if isinstance(pattern, Name) and pattern.owner is None and pattern.arguments is None:
        return next(iter(packs.values()))  # the very arguments, which keep their names
    single = tuple(structs.replace(formal, is_pack=False) for formal in packs)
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
    if node.operator == ",":
        for each in operands[:-1]:
            evaluator.discard(each)
        return evaluator.force(operands[-1]) if operands else VOID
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
