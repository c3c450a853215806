"""Finds each place where the source makes an encoding or a descriptor, and evaluates it."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

from cktile_engine.catalogue.patterns import Raking
from cktile_engine.cpp.ck import library, tensor_descriptor, tile_distribution
from cktile_engine.cpp.ck.warp_gemm import warp_gemm_of
from cktile_engine.cpp.evaluation import conditions, statements
from cktile_engine.cpp.evaluation.arithmetic import INT, SCALARS, Scalar
from cktile_engine.cpp.evaluation.errors import Undecided
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.expressions import Interpreter
from cktile_engine.cpp.evaluation.open_names import LAYOUT_TAGS, Parameter, Parameters, Wanted
from cktile_engine.cpp.evaluation.program import BuiltFrom, Program
from cktile_engine.cpp.evaluation.values import Lazy, Tag, Tup
from cktile_engine.cpp.macro_doubts import MacroDoubt
from cktile_engine.cpp.parameters import TILE_DTYPE
from cktile_engine.cpp.syntax.stream import TokenRange, TokenStream
from cktile_engine.cpp.syntax.tree import Block, BlockKind, If, Node, Return
from cktile_engine.cpp.text.errors import CppError, did_you_mean
from cktile_engine.cpp.text.tokens import Token
from cktile_engine.findings import Finding, Span, error, note, warning
from cktile_engine.hardware.dtypes import DTYPES, DTYPES_BY_SPELLING, DataType
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.encoding import Encoding

ENCODING_WORDS = {
    *tile_distribution.TEMPLATES,
    *tile_distribution.FUNCTIONS,
    *tile_distribution.PATTERN_CALLS,
}
DESCRIPTOR_WORDS = {*tensor_descriptor.DESCRIPTORS}
_MAKES_AN_LDS_DESCRIPTOR = re.compile(r"(?i)make\w*(lds|smem)\w*desc\w*")
AN_ENTRY = "an encoding or a descriptor"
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
    is_part: bool = False  # only a building block of another encoding; no function returns it
    is_outer: bool = False  # as the outer half of an embed
    is_discarded: bool = False  # its function returns another of its encodings
    branches: Mapping[Span, bool] = field(default_factory=dict, compare=False)
    """The decided `if constexpr` arms of its function and of those called: True if it won."""
    why_dead: str = ""  # the condition that rules it out
    is_secondary: bool = False  # it only names an instance or a member, beside a spelled encoding
    dtype: str | None = None  # the one data type that its lengths depend on
    unchecked: tuple[Finding, ...] = ()  # the assertions that wait for names it does not ask for
    expression: Span | None = field(default=None, compare=False)  # all of what `span` is a word of

    @property
    def title(self) -> str:
        """The entry's name, plus its local name inside a function."""
        return self.name if self.declares in ("", self.name) else f"{self.name}: {self.declares}"

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters if parameter.is_missing)


class Occurrence(NamedTuple):
    """Where an entry stands in the outline."""

    at: int
    block: Block
    declares: str
    statement: TokenRange
    forwarded: TokenRange | None = (
        None  # what a `return` or a definition gives, if that is the entry
    )

    @property
    def name(self) -> str:
        """The function that it is in, or else the name that it is given."""
        return self.function.name if self.function else self.declares or "encoding"

    @property
    def function(self) -> Block | None:
        blocks = reversed(self.block.ancestry())
        return next((b for b in blocks if b.kind is BlockKind.FUNCTION and b.name), None)


def occurrence_tokens(tokens: list[Token], words: set[str]) -> list[int]:
    return [at for at, token in enumerate(tokens) if token.text in words and _is_use(tokens, at)]


def _is_use(tokens: list[Token], at: int) -> bool:
    text = tokens[at].text
    if text in tile_distribution.PATTERN_CALLS or text == tile_distribution.TRANSPOSED:
        return at > 1 and tokens[at - 1].text == "::"
    opener = "<" if text in tile_distribution.TEMPLATES else "("
    if at + 1 == len(tokens) or tokens[at + 1].text != opener:
        return False
    return at == 0 or tokens[at - 1].text not in ("struct", "class", "auto")  # CK's own definitions


def find_occurrences(program: Program, words: set[str]) -> list[Occurrence]:
    tokens = program.stream.tokens
    places = {
        at: Occurrence(at, program.outline.file, "", TokenRange(at, at + 1))
        for at in occurrence_tokens(tokens, words)
    }
    positions = list(places)
    for code, block, name in program.outline.statement_ranges:
        for at in positions[bisect_left(positions, code.start) : bisect_left(positions, code.end)]:
            places[at] = Occurrence(at, block, name or places[at].declares, code)
    return list(places.values())


def find_forwarders(program: Program, places: list[Occurrence]) -> list[Occurrence]:
    """The returns of `Make...Lds...Descriptor` functions that forward to another function."""
    # Some functions with such a name give a distribution.
    spelled = {place.function for place in (*places, *find_occurrences(program, ENCODING_WORDS))}
    return [
        Occurrence(each.at, block, "", TokenRange(each.at, each.value.end), each.value)
        for function in program.outline.functions
        if function not in spelled and _MAKES_AN_LDS_DESCRIPTOR.fullmatch(function.name)
        for block, each in returns_in(function)
    ]


def returns_in(block: Block) -> Iterator[tuple[Block, Return]]:
    for statement in block.statements:
        if isinstance(statement, Return):
            yield block, statement
        inner = (statement.then, statement.otherwise) if isinstance(statement, If) else [statement]
        for each in inner:
            if isinstance(each, Block):
                yield from returns_in(each)


def blank_entry(source: str, name: str, span: Span, **fields: Any) -> Entry:
    """An entry that has not been evaluated, but for these fields."""
    entry = Entry(name, 0, span.line_in(source), span, span, None, None, (), (), {})
    return replace(entry, **fields)


class EntryEvaluator:
    """Evaluates the entries of one program, each with an evaluator of its own."""

    def __init__(self, program: Program, dtype: DataType, doubts: Sequence[MacroDoubt]) -> None:
        self.program, self._dtype, self._doubts = program, dtype, doubts
        self._corrections: dict[str, str | None] = {}
        self._comparisons = 0

    def evaluate(
        self, place: Occurrence, parameters: Parameters, wanted: Wanted
    ) -> tuple[Entry, BuiltFrom]:
        evaluator, answered = self.start(parameters), parameters.answered
        frame = evaluator.generic_frame(place.block)
        live, value, why_dead, missing = None, None, "", frozenset[str]()
        findings: list[Finding] = []
        expression = None
        try:
            why_dead = conditions.why_dead(evaluator, frame, place.at)
            live = not why_dead
            if live:
                evaluator.trace.built_from.clear()
                node = _parse_occurrence(evaluator, place)
                whole, expression = Lazy(node, frame), evaluator.stream.span(node.code)
                value = evaluator.resolve(whole, wanted)
                if not isinstance(value, Encoding | TensorDescriptor):
                    raise evaluator.mismatch(whole, AN_ENTRY, value)
        except CppError as failure:
            findings.append(failure.finding)
        except Undecided as undecided:
            missing = undecided.names
            # A name was met before the alias under which it has a value, so try again.
            if missing & (parameters.answered - answered):
                return self.evaluate(place, parameters, wanted)
        asked = {k: v for k, v in parameters.asked.items() if k in missing or not v.is_missing}
        built_from = {at: v for at, v in evaluator.trace.built_from.items() if at != place.at}
        types = _types_used(evaluator)
        findings += (self._ask_for(each) for each in _in_order(asked) if each.is_missing)
        findings += (*evaluator.trace.findings, *_unknown_types(evaluator.stream, parameters))
        span = evaluator.stream.span_at(place.at)
        for doubt in self._doubts:
            if doubt.concerns(span, frame, evaluator.trace):
                findings.append(doubt.finding)
                asked[doubt.parameter.name] = doubt.parameter
                value = None if doubt.parameter.is_missing else value
        has_value = isinstance(value, Encoding | TensorDescriptor)
        scopes = conditions.check_scopes(evaluator, frame, is_live=bool(live), has_value=has_value)
        entry = blank_entry(
            evaluator.stream.source,
            place.name,
            span,
            live=live,
            encoding=tile_distribution.recast(value) if isinstance(value, Encoding) else None,
            descriptor=value if isinstance(value, TensorDescriptor) else None,
            findings=(*findings, *scopes.findings, *_other_size(types, self._dtype)),
            dtype=_only_dtype(types, parameters),
            unchecked=tuple(scopes.unchecked),
            parameters=_in_order(asked | scopes.used),
            constants=scopes.constants,
            branches=scopes.branches,
            why_dead=why_dead,
            expression=expression,
        )
        return entry, built_from

    def returned_by(self, function: Block, parameters: Parameters) -> Encoding | None:
        """The encoding that the function returns, if that can be worked out."""
        evaluator = self.start(parameters)
        with suppress(CppError, Undecided):
            result = statements.execute(evaluator, evaluator.generic_frame(function))
            return result if isinstance(result, Encoding) else None
        return None

    def start(self, parameters: Parameters) -> Evaluator:
        self.program.renew_steps()
        return Interpreter(self.program, library.LIBRARY, parameters)

    def _ask_for(self, parameter: Parameter) -> Finding:
        name = parameter.name
        if parameter.reason:
            message = f"{parameter.reason}, so {name} is unknown"
            return error("unsupported", message, parameter.span, f"Give {name} a value yourself.")
        fix = self._correction(re.split(r"[<(]", name)[0])
        if gemm := warp_gemm_of(name):
            fix = f"Or set {gemm} to one of CK's warp GEMMs, which gives all of its members."
        is_enumerator = parameter.choices and parameter.choices[0] not in LAYOUT_TAGS
        kind = f"an enumerator such as {parameter.choices[0]}" if is_enumerator else parameter.kind
        return error("open-name", f"{name} needs a value ({kind})", parameter.span, fix)

    def _correction(self, word: str) -> str | None:
        """Suggests the known name that this one may be a misspelling of."""
        variables = self.program.outline.variables
        if not word.isidentifier() or word in variables or word in library.NAMES:
            return None
        if word not in self._corrections and self._comparisons < _MOST_COMPARISONS:
            known = (*library.NAMES, *islice(variables, _MOST_NAMES))
            # Comparing is slow, and a typo leaves one end of the name as it was.
            alike = [each for each in known if each[:2] == word[:2] or each[-2:] == word[-2:]]
            self._comparisons += len(alike) + 1
            self._corrections[word] = did_you_mean(word, alike, cutoff=0.85)
        return self._corrections.get(word)


def _in_order(asked: Mapping[str, Parameter]) -> tuple[Parameter, ...]:
    return tuple(sorted(asked.values(), key=lambda each: each.span or (0, 0)))


def _parse_occurrence(evaluator: Evaluator, place: Occurrence) -> Node:
    """Parse an occurrence, charging its steps first so that a huge one is refused unparsed."""
    stream, parser, at = evaluator.stream, evaluator.parser, place.at
    here = TokenRange(at, at + 1)
    evaluator.spend(1, here)
    is_template, code = stream.texts[at] in tile_distribution.TEMPLATES, place.forwarded
    if not code and stream.texts[at] in tile_distribution.PATTERN_CALLS:
        code = TokenRange(stream.name_start(at), stream.after(at + 1))
    if code:
        evaluator.spend(code.end - code.start, here)
        return parser.parse(code)
    end = stream.after_angles(at + 1, stream.size) if is_template else stream.after(at + 1)
    evaluator.spend((end or at) - at, here)
    return parser.parse_use(at, is_call=not is_template)


def _unknown_types(stream: TokenStream, parameters: Parameters) -> Iterator[Finding]:
    given = parameters.values.items()
    for name, value in ((n, x) for n, v in given for x in (v.items if isinstance(v, Tup) else [v])):
        if not isinstance(value, Tag) or value.name in (*LAYOUT_TAGS, *Raking, "void"):
            continue
        # Another enumerator of an enum that the source names is not a typo.
        if all(word not in stream.words for word in (value.name, *value.qualifiers[-1:])):
            yield warning(
                "unknown-type",
                f"{name} is {value.name}, an unknown type that matches no type in the source",
                fix=did_you_mean(value.name, [*LAYOUT_TAGS, *DTYPES_BY_SPELLING]),
            )


def _types_used(evaluator: Evaluator) -> dict[str, Scalar]:
    """The element types that were given or whose size was taken, by their names in the source."""
    given = evaluator.parameters.values.items()
    types = {name: value for name, value in given if isinstance(value, Scalar)}
    for kind, name in evaluator.trace.sized.items():
        # `sizeof(int32_t)` stands for a register or a bank, and not for an element.
        is_word = kind.is_integer and kind.size >= INT.size and name.rpartition("::")[2] in SCALARS
        if not (is_word or kind.element or kind in types.values()):
            types[name] = kind
    return types


def _only_dtype(types: Mapping[str, Scalar], parameters: Parameters) -> str | None:
    answers = (answer[1].strip() for answer in parameters.consulted.values() if answer)
    names = {kind.name for kind in types.values()}
    return (
        names.pop()
        if len(names) == 1 and names <= {*DTYPES} and TILE_DTYPE not in answers
        else None
    )


def _other_size(types: Mapping[str, Scalar], dtype: DataType) -> list[Finding]:
    sizes = {(kind.size, kind.packed) for kind in types.values()}
    if not types or (dtype.size, dtype.packed_size) in sizes:
        return []
    name, kind = next(iter(types.items()))
    theirs, ours = (
        f"{packed} elements in {size} B" if packed > 1 else f"{size} B"
        for size, packed in ((kind.size, kind.packed), (dtype.size, dtype.packed_size))
    )
    shown = f"the tile is shown and run as {dtype.name}, which has {ours}"
    fix = "Change the tile's type, if that is what the tile holds."
    return [note("type-differs", f"{name} has {theirs}, but {shown}", fix=fix)]
