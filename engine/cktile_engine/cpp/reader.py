"""Every encoding in a piece of C++.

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
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from cktile_engine import limits
from cktile_engine.cpp.ck import library
from cktile_engine.cpp.evaluation.conditions import Surroundings
from cktile_engine.cpp.evaluation.errors import value_or_raise
from cktile_engine.cpp.evaluation.open_names import Parameter, Parameters
from cktile_engine.cpp.evaluation.program import Program
from cktile_engine.cpp.evaluation.values import Value
from cktile_engine.cpp.parameters import read_given
from cktile_engine.cpp.prepared import Kept, prepare
from cktile_engine.cpp.sites import (
    DESCRIPTOR_WORDS,
    ENCODING_WORDS,
    Outcome,
    Site,
    Slips,
    evaluate_site,
    find_forwarders,
    find_sites,
    returned_by,
    site_tokens,
)
from cktile_engine.cpp.syntax.stream import Code
from cktile_engine.cpp.syntax.tree import Block
from cktile_engine.cpp.text.errors import CppError, too_deep
from cktile_engine.dtypes import DataType, get_dtype
from cktile_engine.findings import Finding, InputError, Span, note, worst_first
from cktile_engine.targets import Target, get_target
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.validation import check_encoding
from cktile_engine.wording import size

_PYTHON_FRAMES_PER_LEVEL = 60


@dataclass(frozen=True)
class Entry:
    """One place where an encoding or a descriptor is spelled out or composed."""

    name: str
    ordinal: int  # among the entries of this name
    line: int
    span: Span
    statement: Span
    live: bool | None  # None while the branch that it is in is undecided
    encoding: Encoding | None
    findings: tuple[Finding, ...]
    parameters: tuple[Parameter, ...]
    constants: Mapping[Span, int] = field(compare=False)  # by the place of their definitions
    descriptor: TensorDescriptor | None = None  # in place of the encoding
    declares: str = ""
    function: Span | None = None  # the body of the function that it is in
    is_part: bool = False  # another encoding is built from it, and no function returns it
    is_outer: bool = False  # as the outer half of an embed
    is_discarded: bool = False  # its function returns another of its encodings
    branches: Mapping[Span, bool] = field(default_factory=dict, compare=False)
    """The decided `if constexpr` arms of its function and of those called: True if it won."""
    why_dead: str = ""  # the condition that rules it out

    @property
    def title(self) -> str:
        """With the name that it is given inside a function."""
        return self.name if self.declares in ("", self.name) else f"{self.name}: {self.declares}"

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters if parameter.is_missing)


@dataclass(frozen=True)
class Reading:
    entries: tuple[Entry, ...]
    findings: tuple[Finding, ...] = ()  # about the file as a whole
    macros: tuple[Parameter, ...] = ()  # the given values that an `#if` used
    find_descriptors: Callable[[], tuple[Entry, ...]] = field(default=tuple, compare=False)
    dead_spans: tuple[Span, ...] = ()  # what `#if` leaves out, between the directives

    @cached_property
    def descriptors(self) -> tuple[Entry, ...]:
        """Every step of every chain, worked out only when asked for. The last is no `is_part`."""
        return self.find_descriptors()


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
    """`parameters` holds C++ text for the open names. `line` leaves out all other entries.

    Any thread may call this at any time.
    """
    for text in (source, *(parameters or {}).values()):
        check_size(len(text))
    # The reader recurses, and its own nesting limit is the one that should speak.
    frames = _PYTHON_FRAMES_PER_LEVEL * limits.MAX_NESTING
    sys.setrecursionlimit(max(sys.getrecursionlimit(), frames))
    try:
        return _Reader(source, parameters or {}, get_target(target), get_dtype(dtype), line).read()
    except CppError as failure:
        return Reading((), (failure.finding,))
    except RecursionError:
        return Reading((), (too_deep(None).finding,))


class _Reader:
    def __init__(
        self,
        source: str,
        given: Mapping[str, str],
        target: Target,
        dtype: DataType,
        line: int | None,
    ) -> None:
        self._source = source
        self._given = dict(given)  # descriptors are read later, when the caller's may have changed
        self._target = target
        self._dtype = dtype
        self._line = line
        self._values: dict[str, Value | CppError] = {}
        self._prepared = prepare(source, target, given)

    def read(self) -> Reading:
        prepared, program = self._prepared, self._program()
        entries = self._entries(program, find_sites(program, ENCODING_WORDS), ENCODING_WORDS)
        spans = tuple(region.span for region in prepared.dead)
        return Reading(entries, prepared.findings, prepared.macros, self._descriptors, spans)

    def _program(self) -> Program:
        return Program(
            self._prepared.outline, self._target, library.TEMPLATES, self._prepared.trees
        )

    def _is_wanted(self, span: Span) -> bool:
        return self._line in (None, span.line_in(self._source))

    def _descriptors(self) -> tuple[Entry, ...]:
        program = self._program()
        sites = find_sites(program, DESCRIPTOR_WORDS)
        sites += find_forwarders(program, sites)
        entries = self._entries(program, sites, DESCRIPTOR_WORDS)
        return tuple(entry for entry in entries if entry.encoding is None)

    def _entries(self, program: Program, sites: list[Site], words: set[str]) -> tuple[Entry, ...]:
        tokens, is_descriptor = program.stream.tokens, words is DESCRIPTOR_WORDS
        sites = [site for site in sites if self._is_wanted(tokens[site.at].span)]
        surroundings, slips = Surroundings(), Slips(program.outline)
        outcomes = [self._evaluate(program, site, surroundings, slips) for site in sites]
        functions = {site.at: site.function for site in sites}
        parts: set[int] = set()
        outers: set[int] = set()
        for site, outcome in zip(sites, outcomes, strict=True):
            for at, outer in outcome.built_from.items():
                # What a function returns is a whole, whoever else builds on it.
                home = functions.get(at)
                if home is functions[site.at] or not (home or is_descriptor):
                    parts.add(at)
                if outer:
                    outers.add(at)
        returned = {} if is_descriptor else self._returned(program, sites, outcomes)
        entries = list(self._dead_entries(words, "descriptor" if is_descriptor else "encoding"))
        for site, outcome in zip(sites, outcomes, strict=True):
            span, statement = tokens[site.at].span, program.stream.span(site.statement)
            entry = self._entry(site.name, span, statement, outcome, site.at in outers)
            is_part, body = site.at in parts and not returned.get(span), functions[site.at]
            entries.append(
                replace(
                    entry,
                    declares=site.declares,
                    function=program.stream.span(Code(body.start, body.end)) if body else None,
                    is_part=is_part,
                    is_discarded=returned.get(span) is False and not is_part,
                )
            )
        counters: dict[str, Iterator[int]] = defaultdict(itertools.count)
        entries.sort(key=lambda entry: entry.span)
        return tuple(replace(entry, ordinal=next(counters[entry.name])) for entry in entries)

    def _evaluate(
        self, program: Program, site: Site, surroundings: Surroundings, slips: Slips
    ) -> Outcome:
        parameters, key = Parameters(self._given, self._read_value), (site.at, self._dtype.name)
        earlier = self._prepared.outcomes.get(key)
        if earlier and parameters.agrees_with(earlier.consulted):
            if earlier.exhausts:
                program.steps = program.step_limit + 1
            return earlier.outcome
        had_steps = not program.is_exhausted
        try:
            outcome = evaluate_site(program, site, parameters, surroundings, slips)
        except RecursionError:
            finding = too_deep(program.stream.span_at(site.at)).finding
            return Outcome(None, None, (finding,), (), {}, {}, {})
        # Past the whole source's limit, the outcome depends on what the other sites have spent.
        is_its_own = had_steps and not (program.is_exhausted and program.is_on_last_steps)
        if parameters.is_recorded and is_its_own:
            self._prepared.outcomes[key] = Kept(parameters.consulted, outcome, program.is_exhausted)
        return outcome

    def _read_value(self, text: str) -> Value:
        """A value that runs into a limit does so once, however many encodings use it."""
        if text not in self._values:
            try:
                self._values[text] = read_given(text, self._target, self._dtype)
            except CppError as failure:
                self._values[text] = failure
        return value_or_raise(self._values[text])

    def _dead_entries(self, words: set[str], name: str) -> Iterator[Entry]:
        for region in self._prepared.dead:
            directive = " ".join(self._source[slice(*region.directive)].split())
            why = f"{directive} is {str(region.holds).lower()}"
            outcome = Outcome(False, None, (), (), {}, {}, {}, why_dead=why)
            spans = (region.tokens[at].span for at in site_tokens(region.tokens, words))
            for span in filter(self._is_wanted, spans):
                yield self._entry(name, span, span, outcome, False)

    def _returned(
        self, program: Program, sites: list[Site], outcomes: list[Outcome]
    ) -> dict[Span, bool]:
        """In each function that has several live encodings, whether it returns this one."""
        live: dict[Block, set[Span]] = defaultdict(set)
        for site, outcome in zip(sites, outcomes, strict=True):
            if outcome.live and site.function:
                live[site.function].add(program.stream.span_at(site.at))
        verdicts: dict[Span, bool] = {}
        for function, spans in live.items():
            parameters = Parameters(self._given, self._read_value)
            returned = returned_by(program, function, parameters) if len(spans) > 1 else None
            if returned and returned.span in spans:
                verdicts |= {span: span == returned.span for span in spans}
        return verdicts

    def _entry(
        self,
        name: str,
        span: Span,
        statement: Span,
        outcome: Outcome,
        outer: bool,
    ) -> Entry:
        findings = [*outcome.findings, *self._other_types(outcome)]
        encoding = outcome.value if isinstance(outcome.value, Encoding) else None
        if encoding:
            findings += check_encoding(encoding, outer=outer)
        return Entry(
            name=name,
            ordinal=0,
            line=span.line_in(self._source),
            span=span,
            statement=statement,
            live=outcome.live,
            encoding=encoding,
            descriptor=outcome.value if isinstance(outcome.value, TensorDescriptor) else None,
            findings=worst_first(findings),
            parameters=outcome.parameters,
            constants=outcome.constants,
            is_outer=outer,
            branches=outcome.branches,
            why_dead=outcome.why_dead,
        )

    def _other_types(self, outcome: Outcome) -> list[Finding]:
        sizes, dtype = outcome.type_sizes, self._dtype
        if not sizes or dtype.size in sizes.values():
            return []
        name, n_bytes = next(iter(sizes.items()))
        return [
            note(
                "type-differs",
                f"{name} has {n_bytes} B, but the tile is shown and run as {dtype.name}, "
                f"which has {dtype.size} B",
                fix=f"Change the tile's type, or set {name} to dtype, which follows it.",
            )
        ]
