"""Values that the user gives outside the source: to open names, or as an encoding in JSON."""

from typing import Annotated

import msgspec

from cktile_engine import limits
from cktile_engine.cpp.errors import CppError, Undecided
from cktile_engine.cpp.evaluator import Evaluator, Program
from cktile_engine.cpp.parameters import TILE_DTYPE, Parameters
from cktile_engine.cpp.scopes import Frame
from cktile_engine.cpp.stream import Code, Stream
from cktile_engine.cpp.tokens import Token, tokenize
from cktile_engine.cpp.values import SCALARS, Open, Seq, Tag, Tup, Value
from cktile_engine.dtypes import DTYPES, DataType
from cktile_engine.findings import InputError
from cktile_engine.targets import Target
from cktile_engine.tile.encoding import Encoding

_Indices = list[Annotated[int, msgspec.Meta(ge=-limits.MAX_INDEX, le=limits.MAX_INDEX)]]


class _Fields(msgspec.Struct, forbid_unknown_fields=True):
    rs: _Indices
    hs: list[_Indices]
    ps_major: list[_Indices]
    ps_minor: list[_Indices]
    ys_major: _Indices
    ys_minor: _Indices


def encoding_from_json(text: str) -> Encoding:
    try:
        return Encoding(**msgspec.structs.asdict(msgspec.json.decode(text, type=_Fields)))
    except msgspec.DecodeError as failure:
        raise InputError(f"not an encoding in JSON: {failure}") from None


def read_given(text: str, target: Target, dtype: DataType) -> Value:
    """A number, `true`, a type, a sequence or an encoding, written as C++."""
    text = text.strip()
    if text.startswith("{"):
        try:
            return encoding_from_json(text)
        except InputError as failure:
            raise CppError("syntax", f"It is {failure}", None) from None
    if named := dtype if text == TILE_DTYPE else DTYPES.get(text):
        return SCALARS[named.ck_names[0]]
    value = evaluate_alone(tokenize(text), text, target)
    if isinstance(value, Open):
        return Tag(value.name.rpartition("::")[2])
    # Places in this text are not places in the source.
    return Encoding(**value.to_dict()) if isinstance(value, Encoding) else _unplaced(value)


def evaluate_alone(tokens: list[Token], source: str, target: Target) -> Value:
    """An expression that may use the library and nothing else."""
    program = Program(Stream(tokens, source), target)
    parameters = Parameters({}, Tag)
    node = program.parser.parse(Code(0, len(tokens)))
    try:
        return Evaluator(program, parameters).value(node, Frame(program.outline.file, None))
    except Undecided:
        unknown = next(iter(parameters.asked.values()))
        raise CppError("syntax", f"{unknown.name} is not defined", unknown.span) from None


def _unplaced(value: Value) -> Value:
    if isinstance(value, Seq):
        return Seq(tuple(map(int, value.items)))
    return Tup(tuple(map(_unplaced, value.items))) if isinstance(value, Tup) else value
