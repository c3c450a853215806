"""Finds and evaluates every encoding and descriptor in C++ text. Start at `read_source`.

>>> source = '''
... constexpr index_t kLanes = get_warp_size();
... using Row = tile_distribution_encoding<sequence<>, tuple<sequence<kLanes, kVec>>,
...     tuple<sequence<1>>, tuple<sequence<0>>, sequence<1>, sequence<1>>;'''
>>> read_source(source).entries[0].needs
('kVec',)
>>> read_source(source, {"kVec": "4"}).entries[0].encoding.hs
((64, 4),)
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple, TypeVar

from cktile_engine import limits
from cktile_engine.cpp.ck import library
from cktile_engine.cpp.derived import find_derived, is_news, twin_of
from cktile_engine.cpp.entries import (
    DESCRIPTOR_WORDS,
    ENCODING_WORDS,
    Entry,
    EntryEvaluator,
    Occurrence,
    blank_entry,
    find_forwarders,
    find_occurrences,
    occurrence_tokens,
)
from cktile_engine.cpp.evaluation.arithmetic import Int
from cktile_engine.cpp.evaluation.errors import value_or_raise
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.open_names import (
    Aliases,
    Consulted,
    Parameter,
    Parameters,
    Wanted,
)
from cktile_engine.cpp.evaluation.program import BuiltFrom, Program
from cktile_engine.cpp.evaluation.values import Value
from cktile_engine.cpp.macro_doubts import MacroDoubt, macro_doubt
from cktile_engine.cpp.parameters import evaluate_condition, read_value
from cktile_engine.cpp.syntax.outline import Outline
from cktile_engine.cpp.syntax.parser import ParseCache
from cktile_engine.cpp.syntax.stream import TokenRange, TokenStream
from cktile_engine.cpp.syntax.tree import Block
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError, too_deep
from cktile_engine.cpp.text.macros import predefined
from cktile_engine.cpp.text.paste import blank_non_code, refuse_conflict
from cktile_engine.cpp.text.preprocessor import DeadRegion, Preprocessor
from cktile_engine.cpp.text.tokens import Token, refuse_floods, tokenize
from cktile_engine.cpp.uses import find_uses
from cktile_engine.findings import Finding, InputError, Span, warning, worst_first
from cktile_engine.hardware.dtypes import get_dtype
from cktile_engine.hardware.targets import Target, get_target
from cktile_engine.tile.validation import check_encoding
from cktile_engine.wording import size

_Values = frozenset[tuple[str, str]]
_SOURCES_KEPT = 8
_MOST_DOUBTS = 64  # about macros, of which every entry looks at each
_DIRECTIVE = re.compile(r"#(?:\\[ \t]*\r?\n|.)*+")
__all__ = ["Entry", "Reading", "check_size", "read_source"]

T = TypeVar("T")


class CachedEntry(NamedTuple):
    consulted: Consulted
    entry: Entry
    built_from: BuiltFrom
    exhausts: bool  # it ran past the limit on steps


@dataclass(frozen=True)
class TranslationUnit:
    """A parsed source, cached between readings. A race between threads at worst repeats work."""

    outline: Outline
    dead: list[DeadRegion]
    findings: tuple[Finding, ...]
    macros: tuple[Parameter, ...]  # the given values that an `#if` used
    doubts: tuple[MacroDoubt, ...]
    aliases: Aliases
    cache: ParseCache = field(default_factory=ParseCache)
    entries: dict[tuple[int, str, Wanted], CachedEntry] = field(default_factory=dict)
    """The latest for each occurrence and data type."""


def translation_unit(source: str, target: Target, given: Mapping[str, str]) -> TranslationUnit:
    words, defaults = _words_in_directives(source), predefined(target).defaults
    values = frozenset(
        (name, text)
        for name, text in given.items()
        if name in words or (name in defaults and name in source)
    )
    if isinstance(unit := _unit_or_refusal(source, target, values), Finding):
        raise CppError(unit.code, unit.message, unit.span, unit.fix)
    return unit


@lru_cache(maxsize=_SOURCES_KEPT)
def _words_in_directives(source: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", " ".join(_DIRECTIVE.findall(source))))


@lru_cache(maxsize=_SOURCES_KEPT)
def _unit_or_refusal(source: str, target: Target, values: _Values) -> TranslationUnit | Finding:
    """Parse a source. Errors are cached too, so that a sweep does not repeat them for each case."""
    try:
        return _preprocess(source, target, values)
    except CppError as failure:
        return failure.finding


def _preprocess(source: str, target: Target, values: _Values) -> TranslationUnit:
    refuse_floods(source)
    refuse_conflict(source)
    given, macros = dict(values), {}

    def given_macro(name: str) -> str | None:
        if name in given:
            macros[name] = Parameter(name, Wanted.NUMBER, None, key=name)
        return given.get(name)

    def is_true(condition: list[Token]) -> bool:
        return evaluate_condition(condition, source, target) != Int(0)

    preprocessor = Preprocessor(predefined(target), given_macro, is_true)
    live, dead = preprocessor.run(tokenize(blank_non_code(source)))
    outline = Outline(TokenStream(live, source))
    findings = tuple(preprocessor.findings[:_MOST_DOUBTS])
    doubts = tuple(macro_doubt(guess, outline) for guess in preprocessor.guesses[:_MOST_DOUBTS])
    return TranslationUnit(
        outline,
        dead,
        findings,
        tuple(macros.values()),
        doubts,
        Aliases(source),
    )


@dataclass(frozen=True)
class Reading:
    entries: tuple[Entry, ...]
    findings: tuple[Finding, ...] = ()  # about the file as a whole
    macros: tuple[Parameter, ...] = ()  # the given values that an `#if` used
    find_descriptors: Callable[[], tuple[Entry, ...]] = field(default=tuple, compare=False)
    dead_spans: tuple[Span, ...] = ()  # what `#if` leaves out, between the directives
    find_final_descriptors: Callable[[], tuple[Entry, ...]] | None = field(
        default=None, compare=False
    )

    @cached_property
    def descriptors(self) -> tuple[Entry, ...]:
        """Every step of every descriptor chain, evaluated lazily.

        All but the last are marked parts.
        """
        return _with_room(self.find_descriptors)

    @cached_property
    def final_descriptors(self) -> tuple[Entry, ...]:
        """Like `descriptors`, but faster: a function's intermediate steps are left unevaluated."""
        return _with_room(self.find_final_descriptors or self.find_descriptors)


_TOO_DEEP = Reading((), (too_deep(None).finding,))  # made now, since then the stack may be full


def check_size(n_bytes: int) -> None:
    if n_bytes > limits.MAX_SOURCE_BYTES:
        raise InputError(f"the source is over the limit of {size(limits.MAX_SOURCE_BYTES)}")


def read_source(
    source: str,
    parameters: Mapping[str, str] | None = None,
    target: str = "gfx942",
    dtype: str = "fp16",
    *,
    line: int | None = None,
) -> Reading:
    """Read the encodings in C++ text.

    `parameters` maps open names to C++ text, and `line` selects only the entries at that line.

    Any thread may call this at any time, and from any depth of its stack.
    """
    for text in (source, *(parameters or {}).values()):
        check_size(len(text))
    try:
        return _with_room(lambda: _Reader(source, parameters or {}, target, dtype, line).read())
    except CppError as failure:
        return Reading((), (failure.finding,))
    except RecursionError:
        return _TOO_DEEP


def _with_room(work: Callable[[], T]) -> T:
    """Run on a fresh thread if the stack is already deep, which is cheaper than switching later."""
    return stack.in_new_thread(work) if stack.is_low(share=0.1) else stack.in_one_piece(work)


def _with_checks_of(wrapper: Entry, entry: Entry) -> Entry:
    """Add the assertions of the functions that forward the encoding."""
    failures = (each for each in wrapper.findings if each.code == "static-assert")
    return replace(
        entry, findings=(*entry.findings, *failures), unchecked=entry.unchecked + wrapper.unchecked
    )


def _marked(
    stream: TokenStream,
    evaluated: Mapping[Occurrence, Entry],
    sources: Mapping[Occurrence, BuiltFrom],
    spelled: set[Occurrence],
    returned: Mapping[Span, bool],
    is_descriptor: bool,
) -> list[Entry]:
    """Mark how the entries depend on each other."""
    places = {place.at: place for place in evaluated}
    parts, outers, stand_ins = set[int](), set[int](), set[Occurrence]()
    for place, built_from in sources.items():
        for at, is_outer in built_from.items():
            origin = places.get(at)
            home = origin and origin.function
            if place in spelled:
                # What a function returns is a whole, whoever else builds on it.
                is_part = home is place.function or not (home or is_descriptor)
            else:
                # An instance stands in for a template that has no value by itself.
                is_part = bool(origin and evaluated[origin].needs and not evaluated[place].needs)
                stand_ins.update([place] * is_part)
                if (
                    origin
                    and home
                    and home is place.function
                    and stream.texts[place.at] != "return"
                ):
                    is_part = True
            parts.update([at] * is_part)
            outers.update([at] * is_outer)
    makers = {place.function for place in spelled}
    returning = {
        p.function for p, e in evaluated.items() if stream.texts[p.at] == "return" and e.live
    }
    entries = []
    for place, entry in evaluated.items():
        is_part = place.at in parts and not returned.get(entry.span)
        is_outer, body = place.at in outers, place.function
        is_replaced = not is_descriptor and place in spelled and body in returning
        faults = check_encoding(entry.encoding, outer=is_outer) if entry.encoding else ()
        encoding = entry.encoding
        if encoding and (place not in spelled or encoding.is_wave_level):
            # Editing the spelled sequences would change other instances too, or what P means.
            encoding = replace(encoding, span=None if place in spelled else entry.span)
        marked = replace(
            entry,
            encoding=encoding,
            statement=stream.span(place.statement),
            findings=worst_first([*entry.findings, *faults]),
            declares=place.declares,
            function=stream.span(TokenRange(body.start, body.end)) if body else None,
            is_part=is_part,
            is_outer=is_outer,
            is_discarded=(is_replaced or returned.get(entry.span) is False) and not is_part,
            is_secondary=not (place in spelled or place in stand_ins or (body and body in makers)),
        )
        entries.append(marked)
    return entries


class _Reader:
    def __init__(
        self, source: str, given: Mapping[str, str], target: str, dtype: str, line: int | None
    ) -> None:
        self._source, self._line = source, line
        self._target, self._dtype = get_target(target), get_dtype(dtype)
        self._given = dict(given)  # descriptors are read later, when the caller's may have changed
        self._values: dict[str, Value | CppError] = {}
        self._unit = translation_unit(source, self._target, given)

    def read(self) -> Reading:
        unit, program = self._unit, self._program()
        entries = self._entries(program, find_occurrences(program, ENCODING_WORDS), ENCODING_WORDS)
        spans = tuple(region.span for region in unit.dead)
        twice = (
            warning(
                "conflicting-values",
                f"{a} and {b} mean the same name, but were given different values",
            )
            for a, b in self._parameters().conflicts()
        )
        findings = (*unit.findings, *twice) if entries else unit.findings
        last_steps = partial(self._descriptors, skips_parts=True)
        return Reading(entries, findings, unit.macros, self._descriptors, spans, last_steps)

    def _program(self) -> Program:
        return Program(self._unit.outline, self._target, library.TEMPLATES, self._unit.cache)

    def _parameters(self) -> Parameters:
        return Parameters(self._given, self._read_value, self._unit.aliases)

    def _is_wanted(self, span: Span) -> bool:
        return self._line in (None, span.line_in(self._source))

    def _descriptors(self, *, skips_parts: bool = False) -> tuple[Entry, ...]:
        program = self._program()
        places = find_occurrences(program, DESCRIPTOR_WORDS)
        places += find_forwarders(program, places)
        entries = self._entries(program, places, DESCRIPTOR_WORDS, skips_parts)
        return tuple(entry for entry in entries if entry.encoding is None)

    def _entries(
        self, program: Program, places: list[Occurrence], words: set[str], skips_parts: bool = False
    ) -> tuple[Entry, ...]:
        """Evaluates each occurrence by itself, and then marks how they depend on each other."""
        stream, is_descriptor = program.stream, words is DESCRIPTOR_WORDS
        evaluator = EntryEvaluator(program, self._dtype, self._unit.doubts)
        wanted = Wanted.TYPE if is_descriptor else Wanted.ENCODING
        spelled = [place for place in places if self._is_wanted(stream.span_at(place.at))]
        evaluated: dict[Occurrence, Entry] = {}
        sources: dict[Occurrence, BuiltFrom] = {}
        parts = set[tuple[Block | None, int]]()
        for place in reversed(spelled) if skips_parts else spelled:
            if (place.function, place.at) in parts:
                span = stream.span_at(place.at)
                evaluated[place] = blank_entry(self._source, place.name, span, live=True)
                continue
            evaluated[place], sources[place] = self._evaluate(evaluator, place, wanted)
            if skips_parts and place.function and evaluated[place].live:
                parts |= {(place.function, at) for at in sources[place]}
        returned: dict[Span, bool] = {}
        if not is_descriptor:
            returned = self._returned(evaluator, evaluated)
            for place in find_derived(program, places):
                if self._is_wanted(stream.span_at(place.at)) and not program.is_exhausted:
                    entry, built_from = self._evaluate(evaluator, place, wanted)
                    if is_news(stream, place, entry, evaluated, built_from):
                        evaluated[place], sources[place] = entry, built_from
                    elif place.function and (twin := twin_of(entry, evaluated)):
                        evaluated[twin] = _with_checks_of(entry, evaluated[twin])
            self._note_uses(evaluator, evaluated)
        marked = _marked(stream, evaluated, sources, set(spelled), returned, is_descriptor)
        dead = self._dead_entries(words, "descriptor" if is_descriptor else "encoding")
        # A derived entry comes and goes with the parameters, so it must shift no other's ordinal.
        counters: dict[str, Iterator[int]] = defaultdict(itertools.count)
        in_order = sorted([*dead, *marked[: len(spelled)]], key=lambda entry: entry.span)
        counted = (
            replace(e, ordinal=next(counters[e.name])) for e in in_order + marked[len(spelled) :]
        )
        return tuple(sorted(counted, key=lambda entry: entry.span))

    def _note_uses(self, evaluator: EntryEvaluator, evaluated: dict[Occurrence, Entry]) -> None:
        def start() -> Evaluator:
            return evaluator.start(self._parameters())

        by_span: dict[Span | None, list[Occurrence]] = defaultdict(list)
        for place, entry in evaluated.items():
            if entry.encoding:
                by_span[entry.encoding.span].append(place)
        for use in find_uses(evaluator.program, start) if by_span else ():
            for place in by_span[use.encoding.span]:
                evaluated[place] = use.applied(evaluated[place])

    def _evaluate(
        self, evaluator: EntryEvaluator, place: Occurrence, wanted: Wanted
    ) -> tuple[Entry, BuiltFrom]:
        program, key = evaluator.program, (place.at, self._dtype.name, wanted)
        parameters = self._parameters()
        earlier = self._unit.entries.get(key)
        if earlier and parameters.agrees_with(earlier.consulted):
            if earlier.exhausts:
                program.steps = program.step_limit + 1
            return earlier.entry, earlier.built_from
        had_steps = not program.is_exhausted
        try:
            found = evaluator.evaluate(place, parameters, wanted)
        except RecursionError:
            span = program.stream.span_at(place.at)
            findings = (too_deep(span).finding,)
            return blank_entry(self._source, place.name, span, findings=findings), {}
        # Past the whole source's limit, the result depends on what the other entries have spent.
        is_its_own = had_steps and not (program.is_exhausted and program.is_on_last_steps)
        if parameters.is_recorded and is_its_own:
            cached = CachedEntry(parameters.consulted, *found, program.is_exhausted)
            self._unit.entries[key] = cached
        return found

    def _read_value(self, text: str) -> Value:
        """Parse a value once, so that one that hits a limit is not retried per encoding."""
        if text not in self._values:
            try:
                self._values[text] = read_value(text, self._target, self._dtype)
            except CppError as failure:
                self._values[text] = failure
        return value_or_raise(self._values[text])

    def _dead_entries(self, words: set[str], name: str) -> Iterator[Entry]:
        for region in self._unit.dead:
            directive = " ".join(self._source[slice(*region.directive)].split())
            why = f"{directive} is {str(region.holds).lower()}"
            spans = (region.tokens[at].span for at in occurrence_tokens(region.tokens, words))
            for span in filter(self._is_wanted, spans):
                yield blank_entry(self._source, name, span, live=False, why_dead=why)

    def _returned(
        self, evaluator: EntryEvaluator, evaluated: Mapping[Occurrence, Entry]
    ) -> dict[Span, bool]:
        """For each live encoding of a function that has several, whether it is returned."""
        live: dict[Block, set[Span]] = defaultdict(set)
        for place, entry in evaluated.items():
            if entry.live and place.function:
                live[place.function].add(entry.span)
        verdicts: dict[Span, bool] = {}
        known = {place.function for place, entry in evaluated.items() if entry.encoding}
        for function, spans in ((each, live[each]) for each in live if each in known):
            parameters = self._parameters()
            returned = evaluator.returned_by(function, parameters) if len(spans) > 1 else None
            if returned and returned.span in spans:
                verdicts |= {span: span == returned.span for span in spans}
        return verdicts
