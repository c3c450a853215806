"""Open names (used but not defined by the source), and parsing the values that users give them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Annotated

import msgspec
from msgspec import structs

from cktile_engine import limits
from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES, WarpGemm
from cktile_engine.cpp.ck import library
from cktile_engine.cpp.ck.warp_gemm import warp_gemm_of
from cktile_engine.cpp.evaluation.arithmetic import SCALARS
from cktile_engine.cpp.evaluation.errors import Undecided
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.expressions import Interpreter
from cktile_engine.cpp.evaluation.open_names import LAYOUT_TAGS as LAYOUT_TAGS
from cktile_engine.cpp.evaluation.open_names import Aliases, Parameters
from cktile_engine.cpp.evaluation.open_names import Parameter as Parameter
from cktile_engine.cpp.evaluation.open_names import Wanted as Wanted
from cktile_engine.cpp.evaluation.open_names import normal_name as normal_name
from cktile_engine.cpp.evaluation.program import Program
from cktile_engine.cpp.evaluation.values import (
    Builtin,
    Function,
    LibraryType,
    Open,
    Qualified,
    Seq,
    Tag,
    Tup,
    Value,
    qualified,
)
from cktile_engine.cpp.syntax.outline import Outline
from cktile_engine.cpp.syntax.parser import ParseCache
from cktile_engine.cpp.syntax.stream import TokenRange, TokenStream
from cktile_engine.cpp.syntax.tree import Call, Name, Node, QualifiedType
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError, did_you_mean
from cktile_engine.cpp.text.tokens import Token, tokenize
from cktile_engine.findings import InputError
from cktile_engine.hardware.dtypes import DTYPES_BY_SPELLING, DataType
from cktile_engine.hardware.targets import Target
from cktile_engine.tile.encoding import Encoding

TILE_DTYPE = "dtype"
"""Given as the value of a type parameter, it stands for the tile's data type."""
_VALUES_KEPT = 64
_OWN_NAMES = {name: each for name, each in DTYPES_BY_SPELLING.items() if name not in each.ck_names}
ASKS_FOR_A_VALUE = ("open-name", "unsupported")  # codes of the findings that ask for a parameter
_MOST_NUMBERS = 16 * limits.MAX_RH_DIMS  # a smaller excess is shown as a finding
_Indices = list[Annotated[int, msgspec.Meta(ge=-limits.MAX_INDEX, le=limits.MAX_INDEX)]]


def with_warp_gemms_merged(parameters: Sequence[Parameter]) -> tuple[Parameter, ...]:
    """One parameter for each open warp GEMM, in place of its missing members."""
    gemms = {warp_gemm_of(each.name) for each in parameters if each.is_missing}
    gemms -= {each.name for each in parameters}  # given already, and it lacks these members
    merged = {}
    for each in parameters:
        gemm = next((name for name in gemms if name and each.name.startswith(f"{name}::")), None)
        shown = Parameter(gemm, Wanted.WARP_GEMM, each.span) if gemm and each.is_missing else each
        merged[shown.name] = shown
    return tuple(merged.values())


class _EncodingJson(msgspec.Struct, forbid_unknown_fields=True):
    rs: _Indices
    hs: list[_Indices]
    ps_major: list[_Indices]
    ps_minor: list[_Indices]
    ys_major: _Indices
    ys_minor: _Indices


def encoding_from_json(text: str) -> Encoding:
    if text.count(",") > _MOST_NUMBERS:
        raise InputError(
            f"the encoding is over the limit of {limits.MAX_X_DIMS} X dims, "
            f"or of {limits.MAX_RH_DIMS} R and H dims"
        )
    try:
        fields = msgspec.json.decode(text, type=_EncodingJson, strict=False)  # 4.0 is 4
    except msgspec.DecodeError as failure:
        raise InputError(f"not an encoding in JSON: {str(failure)[:300]}") from None
    return Encoding(**msgspec.structs.asdict(fields))


@lru_cache(maxsize=_VALUES_KEPT)  # the stages of a path share most of theirs
def read_value(text: str, target: Target, dtype: DataType) -> Value:
    """A number, `true`, a type, a sequence or an encoding, written as C++."""
    text = text.strip()
    if text.startswith("{"):
        try:
            return encoding_from_json(text)
        except InputError as failure:
            raise CppError("syntax", f"It is {failure}", None) from None
    if named := dtype if text == TILE_DTYPE else _OWN_NAMES.get(text):
        return SCALARS[named.ck_names[0]]
    return _value_or_type(*_prepare(tokenize(text), text, target))


def read_warp_gemm(text: str, target: Target, dtype: DataType) -> WarpGemm:
    """One of CK's names, or a `WarpGemmDispatcher` with its arguments."""
    try:
        value = read_value(text, target, dtype)
    except CppError as failure:
        raise InputError(failure.finding.message) from None
    if isinstance(value, LibraryType) and isinstance(value.arguments, WarpGemm):
        return value.arguments
    hint = did_you_mean(text, WARP_GEMM_NAMES)
    raise InputError(f"{text[:80]!r} is not one of CK's warp GEMMs. {hint or ''}".rstrip(". "))


def evaluate_condition(tokens: list[Token], source: str, target: Target) -> Value:
    """Evaluate the condition of an `#if`, whose macros have already been replaced by numbers."""
    evaluator, node = _prepare(tokens, source, target)
    evaluator.program.is_directive = True
    return _evaluate(evaluator, node)


def _prepare(tokens: list[Token], source: str, target: Target) -> tuple[Evaluator, Node]:
    program = Program(Outline(TokenStream(tokens, source)), target, library.TEMPLATES, ParseCache())
    node = program.parser.parse(TokenRange(0, len(tokens)))
    return Interpreter(program, library.LIBRARY, Parameters({}, Tag, Aliases(""))), node


def _evaluate(evaluator: Evaluator, node: Node) -> Value:
    try:
        return evaluator.evaluate(node, evaluator.file)
    except Undecided as undecided:
        unknown = evaluator.parameters.asked[min(undecided.names)]
        raise CppError("syntax", f"{unknown.name} is not defined", unknown.span) from None


@stack.recursive
def _value_or_type(evaluator: Evaluator, node: Node) -> Value:
    if isinstance(node, QualifiedType):
        assert node.type
        return qualified(_value_or_type(evaluator, node.type), node.qualifiers)
    value = _evaluate(evaluator, node)
    name = node.callee if isinstance(node, Call) and not node.arguments else node
    if isinstance(value, Open) and isinstance(name, Name) and name.arguments is not None:
        # The source may define this template.
        tag = _tag(evaluator.stream.spelling(TokenRange(name.code.start, name.at + 1)))
        arguments = tuple(_value_or_type(evaluator, each) for each in name.arguments)
        return replace(tag, arguments=arguments)
    return _without_spans(value)


def _tag(spelling: str) -> Tag:
    *qualifiers, name = normal_name(spelling).removeprefix("::").split("::")
    return Tag(name, tuple(qualifiers))


@stack.recursive
def _without_spans(value: Value) -> Value:
    """Drops the spans, which point into the user's value and not into the source."""
    match value:
        case Qualified():
            return qualified(_without_spans(value.value), value.qualifiers)
        case Open():
            return _tag(value.name)
        case Encoding():
            return Encoding(**value.to_dict())
        case Seq():
            return Seq(tuple(map(int, value.items)))
        case Tup():
            return structs.replace(value, items=tuple(map(_without_spans, value.items)))
        case Function() | Builtin():
            raise CppError("syntax", "It is a function", None)
    return value
