"""Has the compiler evaluate a C++ expression to an encoding or a number."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import partial
from itertools import islice

from cktile_engine.codegen.encoding import export_ck
from cktile_engine.cpp.reader import check_size
from cktile_engine.findings import InputError
from cktile_engine.tile.encoding import Encoding
from cktile_gpu.messages import Evaluation, Toolchain
from cktile_gpu.real_ck.toolchain import Compiler, find_compiler, require_amd
from cktile_gpu.real_ck.unit import Part, assemble, read_record, render

_NO_VALUE = (
    "the expression is not an encoding, something that has a tile distribution, or a whole number"
)


class Kind(IntEnum):
    """The first number of an expression's record."""

    OTHER = 0
    ENCODING = 1
    SIGNED = 2
    UNSIGNED = 3
    BOOL = 4
    NEEDS_VALUE = 5  # a plain number, of which its type says nothing


def evaluate(
    source: str, expressions: Sequence[str], toolchain: Toolchain, target: str
) -> tuple[Evaluation, ...]:
    check_size(len(source.encode()))
    require_amd(target)
    if not all(map(str.strip, expressions)):
        raise InputError("the expression is empty")
    compiler = find_compiler(toolchain, targets=[target])
    # Types come first, since an expression may be a type, or a call that is not constexpr.
    records = _records(compiler, target, source, expressions, by_value=False)
    plain = [each for each, record in records.items() if record == [Kind.NEEDS_VALUE]]
    if plain:
        records |= _records(compiler, target, source, plain, by_value=True)
    return tuple(_evaluation(each, target, compiler, records[each]) for each in expressions)


def _records(
    compiler: Compiler, target: str, source: str, expressions: Sequence[str], *, by_value: bool
) -> dict[str, list[int] | str]:
    """For each expression, its record or the compiler's error."""
    # By the time that values are asked for, the source is known to compile by itself.
    given = Part("source", source, is_wanted=not by_value)
    case = partial(render, "expression_case.hip", by_value=by_value)
    parts = [
        Part("expression", case(n=n, expression=each.strip().rstrip(";")), given)
        for n, each in enumerate(expressions)
    ]
    prelude = render("expression.hip", Kind=Kind)
    assembly, errors = assemble(compiler, target, prelude, [given, *parts])
    if given in errors:  # an unclosed brace, say, shows in the expressions first
        return dict.fromkeys(expressions, errors[given])
    return {
        expression: errors.get(part) or read_record(assembly, f"cktile_viz_value_{n}")
        for n, (expression, part) in enumerate(zip(expressions, parts, strict=True))
    }


def _evaluation(
    expression: str, target: str, compiler: Compiler, record: list[int] | str
) -> Evaluation:
    result = partial(Evaluation, expression, target, compiler.name)
    match record:
        case str():
            return result(error=record)
        case [Kind.ENCODING, *numbers]:
            encoding = _encoding(iter(numbers))
            return result(text=export_ck(encoding), encoding=encoding.to_dict())
        case [Kind.BOOL, value]:
            return result(text="true" if value else "false", number=bool(value))
        case [Kind.SIGNED | Kind.UNSIGNED as kind, value]:
            number = value % 2**64 if kind == Kind.UNSIGNED else value
            return result(text=str(number), number=number)
    return result(error=_NO_VALUE)


def _encoding(numbers: Iterator[int]) -> Encoding:
    """Decodes an encoding from a record, in which each sequence and tuple follows its size."""

    def sequence() -> list[int]:
        return list(islice(numbers, next(numbers)))

    def sequences() -> list[list[int]]:
        return [sequence() for _ in range(next(numbers))]

    return Encoding(sequence(), sequences(), sequences(), sequences(), sequence(), sequence())
