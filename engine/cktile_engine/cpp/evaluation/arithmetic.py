"""C++ integer arithmetic: truncation, promotion, unsigned wrap-around, and overflow as an error."""

import operator
import re
from collections.abc import Callable

from cktile_engine.cpp.evaluation.values import (
    BOOL,
    INT,
    LONG,
    SIZE,
    UNSIGNED,
    Int,
    Scalar,
    Seq,
    Tup,
    Value,
)
from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.findings import Span
from cktile_engine.wording import count

_LITERAL = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]*)(u?l{0,2}u?)")
_LONGEST_LITERAL = 70
_SMALL = {str(number): Int(number) for number in range(257)}  # nearly all that are met
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


def truth(value: object) -> Int:
    return Int(int(bool(value)), BOOL)


def literal(text: str, span: Span) -> Int:
    if text in ("true", "false"):
        return truth(text == "true")
    if text in _SMALL:
        return _SMALL[text]
    match = _LITERAL.fullmatch(text.lower().replace("'", ""))
    if match is None:
        raise Unsupported(f"{text[:40]}, which is not an integer", span)
    digits, suffix = match[1][:_LONGEST_LITERAL], match[2]
    is_plain_decimal = digits[0] != "0"
    value = int(digits, 8 if digits.isdigit() and not is_plain_decimal else 0)
    for kind in (LONG, SIZE) if "l" in suffix else (INT, UNSIGNED, LONG, SIZE):
        allowed = "u" not in suffix if kind.is_signed else "u" in suffix or not is_plain_decimal
        if allowed and wrap(value, kind) == value:
            return Int(value, kind)
    raise CppError("overflow", f"{text[:40]} is over the limit of 64 bits", span)


def wrap(value: int, kind: Scalar) -> int:
    if kind is BOOL:
        return int(value != 0)
    half = 1 << (8 * kind.size - 1) if kind.is_signed else 0
    return (value + half) % (1 << 8 * kind.size) - half


def convert(number: Int, kind: Scalar) -> Int:
    value = wrap(number.value, kind)
    is_lost = number.value and not value
    cause = f"{number.value} is over the limit of {8 * kind.size} bits" if is_lost else number.cause
    return Int(value, kind, cause)


def unary(mark: str, number: Int, span: Span) -> Int:
    if mark == "!":
        return truth(not number.value)
    value = {"-": -number.value, "+": number.value, "~": ~number.value}[mark]
    return _checked(value, _promoted(number.type), f"{mark}{number.value}", span)


def binary(mark: str, left: Int, right: Int, span: Span) -> Int:
    """
    >>> [binary(mark, Int(-7), Int(2), Span(0, 0)).value for mark in "/%"]
    [-3, -1]
    """
    if mark in ("<<", ">>"):
        return _shift(mark, left, right.value, span)
    kind = max(_promoted(left.type), _promoted(right.type), key=lambda t: (t.size, not t.is_signed))
    a, b = wrap(left.value, kind), wrap(right.value, kind)
    if mark in _COMPARISONS:
        return truth(_COMPARISONS[mark](a, b))
    written = f"{a} {mark} {b}"
    if mark in _OPERATIONS:
        value = _OPERATIONS[mark](a, b)
    elif b == 0:
        raise CppError("division-by-zero", f"{written} divides by zero", span)
    else:
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        value = quotient if mark == "/" else a - quotient * b
        if mark == "/" and a % b:
            return Int(value, kind, f"{written} truncates")
    zeros = (operand.cause for operand in (left, right) if operand.value == value == 0)
    return Int(_checked(value, kind, written, span).value, kind, next(zeros, None))


def _shift(mark: str, number: Int, distance: int, span: Span) -> Int:
    kind = _promoted(number.type)
    if not 0 <= distance < 8 * kind.size:
        limit = f"the limit of 0 to {8 * kind.size - 1} bits"
        raise CppError("overflow", f"A shift by {distance} is outside {limit}", span)
    value = number.value << distance if mark == "<<" else number.value >> distance
    return Int(wrap(value, kind), kind)


def _promoted(kind: Scalar) -> Scalar:
    return INT if kind.size < INT.size else kind


def _checked(value: int, kind: Scalar, written: str, span: Span) -> Int:
    wrapped = wrap(value, kind)
    if kind.is_signed and wrapped != value:
        raise CppError("overflow", f"{written} is over the limit of {8 * kind.size} bits", span)
    return Int(wrapped, kind)


def elementwise(mark: str, left: Value, right: Value, span: Span) -> Seq | None:
    """Arithmetic on two sequences, or on a sequence and a number."""
    operands = [each for each in (left, right) if isinstance(each, Seq | Int)]
    sizes = {len(each.items) for each in operands if isinstance(each, Seq)}
    if len(operands) != 2 or len(sizes) != 1 or mark not in "+-*/%":
        return None
    (size,) = sizes
    a, b = ([x] * size if isinstance(x, Int) else list(map(Int, x.items)) for x in operands)
    return Seq(tuple(binary(mark, x, y, span).value for x, y in zip(a, b, strict=True)))


def checked_index(position: int, owner: Seq | Tup, span: Span) -> int:
    if not 0 <= position < len(owner.items):
        size = count(len(owner.items), "entry", "entries")
        raise CppError("index-out-of-range", f"Index {position} is outside a list of {size}", span)
    return position
