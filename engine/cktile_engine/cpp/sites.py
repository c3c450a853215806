"""Evaluating one place where the source spells out or composes an encoding or a descriptor."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from cktile_engine.catalogue.patterns import Raking
from cktile_engine.cpp.ck import library, tensor_descriptor, tile_distribution
from cktile_engine.cpp.ck.warp_gemm import warp_gemm_of
from cktile_engine.cpp.evaluation import conditions
from cktile_engine.cpp.evaluation.conditions import Surroundings
from cktile_engine.cpp.evaluation.errors import Undecided
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.open_names import LAYOUT_TAGS, Parameter, Parameters, Wanted
from cktile_engine.cpp.evaluation.program import Program
from cktile_engine.cpp.evaluation.values import Lazy, Scalar, Tag
from cktile_engine.cpp.syntax.outline import Outline
from cktile_engine.cpp.syntax.stream import Code
from cktile_engine.cpp.syntax.tree import Block, BlockKind, If, Node, Return
from cktile_engine.cpp.text.errors import CppError, did_you_mean
from cktile_engine.cpp.text.tokens import Token
from cktile_engine.dtypes import DTYPES_BY_SPELLING
from cktile_engine.findings import Finding, Span, error, warning
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.encoding import Encoding

_MAKES_AN_LDS_DESCRIPTOR = re.compile(r"(?i)make\w*(lds|smem)\w*desc\w*")
_MOST_NAMES = 2000
_MOST_COMPARISONS = 5000  # for a whole source: one with more than that is not short of hints


class Site(NamedTuple):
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


@dataclass(frozen=True)
class Outcome:
    live: bool | None
    value: Encoding | TensorDescriptor | None
    findings: tuple[Finding, ...]
    parameters: tuple[Parameter, ...]
    constants: Mapping[Span, int]
    type_sizes: Mapping[str, int]  # of the type parameters that were given
    built_from: Mapping[int, bool]  # other sites, and whether each is an embed's outer half
    branches: Mapping[Span, bool] = field(default_factory=dict)
    why_dead: str = ""


ENCODING_WORDS = {
    *tile_distribution.TEMPLATES,
    *tile_distribution.FUNCTIONS,
    *tile_distribution.PATTERN_CALLS,
}
DESCRIPTOR_WORDS = {*tensor_descriptor.DESCRIPTORS}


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


def evaluate_site(
    program: Program, site: Site, parameters: Parameters, surroundings: Surroundings, slips: Slips
) -> Outcome:
    program.renew_steps()
    evaluator, answered = Evaluator(program, library.LIBRARY, parameters), parameters.answered
    frame = evaluator.generic_frame(site.block)
    live, result, why_dead, missing = None, None, "", frozenset[str]()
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
            result = value
    except CppError as failure:
        findings.append(failure.finding)
    except Undecided as undecided:
        missing = undecided.names
        # A name was met before the alias under which it is given, and now `parameters` knows.
        if missing & (parameters.answered - answered):
            return evaluate_site(program, site, parameters, surroundings, slips)
    asked = {k: each for k, each in parameters.asked.items() if k in missing or not each.is_missing}
    built_from = {at: outer for at, outer in evaluator.trace.sites.items() if at != site.at}
    sizes = {name: v.size for name, v in parameters.values.items() if isinstance(v, Scalar)}
    findings += (_ask_for(each, slips) for each in _in_order(asked) if each.is_missing)
    findings += (*evaluator.trace.findings, *_unknown_types(program, parameters))
    survey = surroundings.survey(evaluator, frame, is_live=bool(live))
    return Outcome(
        live=live,
        value=result,
        findings=(*findings, *survey.findings),
        parameters=_in_order(asked | survey.used),
        constants=survey.constants,
        type_sizes=sizes,
        built_from=built_from,
        branches=survey.branches,
        why_dead=why_dead,
    )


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


def _parse_site(evaluator: Evaluator, site: Site) -> Node:
    """Parsing is paid for first, so that an endless argument list is refused without it."""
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


def _ask_for(parameter: Parameter, slips: Slips) -> Finding:
    name = parameter.name
    if parameter.reason:
        fix: str | None = f"Give {name} a value yourself."
        return error(
            "unsupported", f"{parameter.reason}, so {name} is unknown", parameter.span, fix
        )
    fix = slips.fix_for(re.split(r"[<(]", name)[0])
    if gemm := warp_gemm_of(name):
        fix = f"Or set {gemm} to one of CK's warp GEMMs, which gives all of its members."
    is_enumerator = parameter.choices and parameter.choices[0] not in LAYOUT_TAGS
    kind = f"an enumerator such as {parameter.choices[0]}" if is_enumerator else parameter.kind
    return error("open-name", f"{name} needs a value ({kind})", parameter.span, fix)
