"""Finds each place where the source makes an encoding or a descriptor, and evaluates it."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

from cktile_engine.catalogue.patterns import Raking
from cktile_engine.cpp.ck import library, tensor_descriptor, tile_distribution
from cktile_engine.cpp.ck.warp_gemm import warp_gemm_of
from cktile_engine.cpp.evaluation import conditions
from cktile_engine.cpp.evaluation.arithmetic import Scalar
from cktile_engine.cpp.evaluation.errors import Undecided
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.open_names import LAYOUT_TAGS, Parameter, Parameters, Wanted
from cktile_engine.cpp.evaluation.program import Program
from cktile_engine.cpp.evaluation.values import Lazy, Tag
from cktile_engine.cpp.syntax.outline import Outline
from cktile_engine.cpp.syntax.stream import Code
from cktile_engine.cpp.syntax.tree import Block, BlockKind, If, Node, Return
from cktile_engine.cpp.text.errors import CppError, did_you_mean
from cktile_engine.cpp.text.tokens import Token
from cktile_engine.dtypes import DTYPES_BY_SPELLING, DataType
from cktile_engine.findings import Finding, Span, error, note, warning
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.encoding import Encoding

ENCODING_WORDS = {
    *tile_distribution.TEMPLATES,
    *tile_distribution.FUNCTIONS,
    *tile_distribution.PATTERN_CALLS,
}
DESCRIPTOR_WORDS = {*tensor_descriptor.DESCRIPTORS}
_MAKES_AN_LDS_DESCRIPTOR = re.compile(r"(?i)make\w*(lds|smem)\w*desc\w*")
_MOST_NAMES = 2000
_MOST_COMPARISONS = 5000  # for a whole source, after which no more names are suggested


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


class Site(NamedTuple):
    """Where an entry stands in the outline."""

    at: int
    block: Block
    declares: str
    statement: Code
    forwarded: Code | None = None  # what a `return` gives, if that is the site

    @property
    def name(self) -> str:
        """The function that it is in, or else the name that it is given."""
        return self.function.name if self.function else self.declares or "encoding"

    @property
    def function(self) -> Block | None:
        blocks = reversed(self.block.ancestry())
        return next((b for b in blocks if b.kind is BlockKind.FUNCTION and b.name), None)


def site_tokens(tokens: list[Token], words: set[str]) -> list[int]:
    return [at for at, token in enumerate(tokens) if token.text in words and _is_use(tokens, at)]


def _is_use(tokens: list[Token], at: int) -> bool:
    text = tokens[at].text
    if text in tile_distribution.PATTERN_CALLS:
        return at > 1 and tokens[at - 1].text == "::"
    opener = "<" if text in tile_distribution.TEMPLATES else "("
    if at + 1 == len(tokens) or tokens[at + 1].text != opener:
        return False
    return at == 0 or tokens[at - 1].text not in ("struct", "class", "auto")  # CK's own definitions


def find_sites(program: Program, words: set[str]) -> list[Site]:
    tokens = program.stream.tokens
    sites = {
        at: Site(at, program.outline.file, "", Code(at, at + 1))
        for at in site_tokens(tokens, words)
    }
    places = list(sites)
    for code, block, name in program.outline.stretches:
        for at in places[bisect_left(places, code.start) : bisect_left(places, code.end)]:
            sites[at] = Site(at, block, name or sites[at].declares, code)
    return list(sites.values())


def find_forwarders(program: Program, sites: list[Site]) -> list[Site]:
    """The returns of the `Make...Lds...Descriptor` functions that leave the work to another."""
    # Some functions with such a name give a distribution.
    spelled = {site.function for site in (*sites, *find_sites(program, ENCODING_WORDS))}
    return [
        Site(statement.at, block, "", Code(statement.at, statement.value.end), statement.value)
        for function in program.outline.functions
        if function not in spelled and _MAKES_AN_LDS_DESCRIPTOR.fullmatch(function.name)
        for block, statement in _returns(function)
    ]


def _returns(block: Block) -> Iterator[tuple[Block, Return]]:
    for statement in block.statements:
        if isinstance(statement, Return):
            yield block, statement
        inner = (statement.then, statement.otherwise) if isinstance(statement, If) else [statement]
        for each in inner:
            if isinstance(each, Block):
                yield from _returns(each)


class Slips:
    """Suggests the known name that an unknown one may be a misspelling of."""

    def __init__(self, outline: Outline) -> None:
        self._variables = outline.variables
        self._answers: dict[str, str | None] = {}
        self._comparisons = 0

    def fix_for(self, word: str) -> str | None:
        if not word.isidentifier() or word in self._variables or word in library.NAMES:
            return None
        if word not in self._answers and self._comparisons < _MOST_COMPARISONS:
            known = (*library.NAMES, *islice(self._variables, _MOST_NAMES))
            # Comparing is slow, and a typo leaves one end of the name as it was.
            alike = [each for each in known if each[:2] == word[:2] or each[-2:] == word[-2:]]
            self._comparisons += len(alike) + 1
            self._answers[word] = did_you_mean(word, alike, cutoff=0.85)
        return self._answers.get(word)


def blank_entry(source: str, name: str, span: Span, **fields: Any) -> Entry:
    """An entry that has not been evaluated, but for these fields."""
    entry = Entry(name, 0, span.line_in(source), span, span, None, None, (), (), {})
    return replace(entry, **fields)


def evaluate_site(
    program: Program, site: Site, parameters: Parameters, dtype: DataType, slips: Slips
) -> tuple[Entry, Mapping[int, bool]]:
    """The entry, and the tokens of those that it is built from, as `Trace.built_from` has them."""
    program.renew_steps()
    evaluator, answered = Evaluator(program, library.LIBRARY, parameters), parameters.answered
    frame = evaluator.generic_frame(site.block)
    live, value, why_dead, missing = None, None, "", frozenset[str]()
    findings: list[Finding] = []
    try:
        why_dead = conditions.why_dead(evaluator, frame, site.at)
        live = not why_dead
        if live:
            evaluator.trace.sites.clear()
            whole = Lazy(_parse_site(evaluator, site), frame)
            value = evaluator.known(whole, Wanted.TYPE if site.forwarded else Wanted.ENCODING)
            if not isinstance(value, Encoding | TensorDescriptor):
                raise evaluator.mismatch(whole, "an encoding or a descriptor", value)
    except CppError as failure:
        findings.append(failure.finding)
    except Undecided as undecided:
        missing = undecided.names
        # A name was met before the alias under which it is given, and now `parameters` knows.
        if missing & (parameters.answered - answered):
            return evaluate_site(program, site, parameters, dtype, slips)
    asked = {k: each for k, each in parameters.asked.items() if k in missing or not each.is_missing}
    built_from = {at: outer for at, outer in evaluator.trace.sites.items() if at != site.at}
    other_size = _other_size(parameters, dtype)
    findings += (_ask_for(each, slips) for each in _in_order(asked) if each.is_missing)
    findings += (*evaluator.trace.findings, *_unknown_types(program, parameters))
    scopes = conditions.check_scopes(evaluator, frame, is_live=bool(live))
    entry = blank_entry(
        program.stream.source,
        site.name,
        program.stream.span_at(site.at),
        live=live,
        encoding=value if isinstance(value, Encoding) else None,
        descriptor=value if isinstance(value, TensorDescriptor) else None,
        findings=(*findings, *scopes.findings, *other_size),
        parameters=_in_order(asked | scopes.used),
        constants=scopes.constants,
        branches=scopes.branches,
        why_dead=why_dead,
    )
    return entry, built_from


def returned_by(program: Program, function: Block, parameters: Parameters) -> Encoding | None:
    """The encoding that the function returns, if that can be worked out."""
    program.renew_steps()
    evaluator = Evaluator(program, library.LIBRARY, parameters)
    with suppress(CppError, Undecided):
        result = evaluator.execute(evaluator.generic_frame(function))
        return result if isinstance(result, Encoding) else None
    return None


def _in_order(asked: Mapping[str, Parameter]) -> tuple[Parameter, ...]:
    return tuple(sorted(asked.values(), key=lambda each: each.span or (0, 0)))


def _parse_site(evaluator: Evaluator, site: Site) -> Node:
    """The steps are spent first, so that an endless argument list is refused without parsing."""
    stream, parser, at = evaluator.stream, evaluator.parser, site.at
    here = Code(at, at + 1)
    evaluator.spend(1, here)
    is_template, code = stream.texts[at] in tile_distribution.TEMPLATES, site.forwarded
    if not code and stream.texts[at] in tile_distribution.PATTERN_CALLS:
        code = Code(stream.qualifier_start(at), stream.after(at + 1))
    if code:
        evaluator.spend(code.end - code.start, here)
        return parser.parse(code)
    end = stream.after_angles(at + 1, stream.size) if is_template else stream.after(at + 1)
    evaluator.spend((end or at) - at, here)
    return parser.parse_use(at, is_call=not is_template)


def _unknown_types(program: Program, parameters: Parameters) -> Iterator[Finding]:
    for name, value in parameters.values.items():
        if not isinstance(value, Tag) or value.name in (*LAYOUT_TAGS, *Raking, "void"):
            continue
        # Another enumerator of an enum that the source names is not a typo.
        if all(word not in program.stream.words for word in (value.name, *value.qualifiers[-1:])):
            yield warning(
                "unknown-type",
                f"{name} is {value.name}, a type that is unknown and equals none in the source",
                fix=did_you_mean(value.name, [*LAYOUT_TAGS, *DTYPES_BY_SPELLING]),
            )


def _other_size(parameters: Parameters, dtype: DataType) -> list[Finding]:
    sizes = {name: v.size for name, v in parameters.values.items() if isinstance(v, Scalar)}
    if not sizes or dtype.size in sizes.values():
        return []
    name, n_bytes = next(iter(sizes.items()))
    shown = f"the tile is shown and run as {dtype.name}, which has {dtype.size} B"
    fix = f"Change the tile's type, or set {name} to dtype, which follows it."
    return [note("type-differs", f"{name} has {n_bytes} B, but {shown}", fix=fix)]


def _ask_for(parameter: Parameter, slips: Slips) -> Finding:
    name = parameter.name
    if parameter.reason:
        message = f"{parameter.reason}, so {name} is unknown"
        return error("unsupported", message, parameter.span, f"Give {name} a value yourself.")
    fix = slips.fix_for(re.split(r"[<(]", name)[0])
    if gemm := warp_gemm_of(name):
        fix = f"Or set {gemm} to one of CK's warp GEMMs, which gives all of its members."
    is_enumerator = parameter.choices and parameter.choices[0] not in LAYOUT_TAGS
    kind = f"an enumerator such as {parameter.choices[0]}" if is_enumerator else parameter.kind
    return error("open-name", f"{name} needs a value ({kind})", parameter.span, fix)
