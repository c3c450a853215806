"""C++'s integers: truncation, promotion, unsigned wrap-around, and overflow as an error."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from msgspec import Struct, structs

from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.findings import Span
from cktile_engine.hardware.dtypes import DTYPES

_LITERAL = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]*)(u?l{0,2}u?)")
_LONGEST_LITERAL = 70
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


class Scalar(Struct, frozen=True):
    """An arithmetic type."""

    name: str
    size: int
    is_integer: bool = False
    is_signed: bool = True
    packed: int = 1  # `numeric_traits<T>::PackedSize`
    element: "Scalar | None" = None  # of a vector
    length: int = 1  # of a vector
    underlying: "Scalar | None" = None  # of an enum


def _integer(bits: int, signed: bool) -> Scalar:
    return Scalar(f"{'' if signed else 'u'}int{bits}", bits // 8, True, signed)


BOOL = Scalar("bool", 1, True, False)
INT, UNSIGNED = _integer(32, True), _integer(32, False)
LONG, SIZE = _integer(64, True), _integer(64, False)
_LONG_LONGS = (
    structs.replace(LONG, name="long long"),
    structs.replace(SIZE, name="unsigned long long"),
)
SCALARS = {
    **{
        name: Scalar(each.name, each.size, packed=each.packed_size)
        for each in DTYPES.values()
        for name in each.ck_names
    },
    **{f"int{bits}_t": _integer(bits, True) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": _integer(bits, False) for bits in (8, 16, 32, 64)},
    **dict.fromkeys(("int", "index_t"), INT),
    **dict.fromkeys(("long", "long_index_t", "ptrdiff_t"), LONG),
    **dict.fromkeys(("size_t", "unsigned long"), SIZE),
    **{each.name: each for each in _LONG_LONGS},
    "unsigned": UNSIGNED,
    "char": structs.replace(_integer(8, True), name="char"),
    "signed char": _integer(8, True),
    "unsigned char": _integer(8, False),
    "short": _integer(16, True),
    "unsigned short": _integer(16, False),
    "bool": BOOL,
}


class Wrapper(Enum):
    """The kind of class whose type holds a number."""

    CK = auto()  # `constant`, as in `number<4>`. Operators on two of these give another.
    STD = auto()  # `std::integral_constant`
    TRAIT = auto()  # a class that derives from std's
    CK_INTEGRAL = auto()  # CK's `integral_constant`, which derives from its `constant`

    @property
    def base(self) -> "Wrapper":
        return {Wrapper.TRAIT: Wrapper.STD, Wrapper.CK_INTEGRAL: Wrapper.CK}.get(self, self)


_OF_CK = (Wrapper.CK, Wrapper.CK_INTEGRAL)


@dataclass(frozen=True)
class Int:
    value: int
    type: Scalar = field(default=INT, compare=False)
    cause: str | None = field(default=None, compare=False)  # why it is 0, or was rounded down
    wrapper: Wrapper | None = field(default=None, compare=False)

    @property
    def is_constant(self) -> bool:
        return self.wrapper is not None


_SMALL = {str(number): Int(number) for number in range(257)}  # nearly all that are met


def constant(value: int) -> Int:
    """CK's `number<value>{}`."""
    return Int(value, wrapper=Wrapper.CK)


def truth(value: object) -> Int:
    return Int(int(bool(value)), BOOL)


def literal(text: str, span: Span, *, is_in_directive: bool = False) -> Int:
    """Evaluate an integer literal. In an `#if`, all arithmetic has 64 bits."""
    if is_in_directive and text[0].isdigit() and "l" not in text.lower():
        text += "l"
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
    for kind in ((INT, UNSIGNED, LONG, SIZE), (LONG, SIZE), _LONG_LONGS)[suffix.count("l")]:
        allowed = "u" not in suffix if kind.is_signed else "u" in suffix or not is_plain_decimal
        if allowed and wrap(value, kind) == value:
            return Int(value, kind)
    raise CppError("overflow", f"{text[:40]} is over the limit of 64 bits", span)


def wrap(value: int, kind: Scalar) -> int:
    if (kind.underlying or kind) is BOOL:
        return int(value != 0)
    half = 1 << (8 * kind.size - 1) if kind.is_signed else 0
    return (value + half) % (1 << 8 * kind.size) - half


def convert(number: Int, kind: Scalar) -> Int:
    value = wrap(number.value, kind)
    is_lost = number.value and not value
    cause = f"{number.value} is over the limit of {8 * kind.size} bits" if is_lost else number.cause
    return Int(value, kind, cause)


def result_type(mark: str, left: Scalar, right: Scalar) -> Scalar:
    """The type of an operator's result. `:` stands for the two arms of a conditional."""
    if mark in _COMPARISONS or mark in ("&&", "||", "!"):
        return BOOL
    if mark == "," or (mark == ":" and left == right):
        return right
    a, b = _promoted(left), _promoted(right)
    if a is b or mark in ("<<", ">>"):
        return a
    kind = max(a, b, key=lambda each: (each.size, not each.is_signed))
    return _LONG_LONGS[not kind.is_signed] if a in _LONG_LONGS or b in _LONG_LONGS else kind


def specimen(mark: str, left: Int, right: Int) -> Int:
    """An arbitrary number with the operator's result type."""
    plain = right if left.is_constant else left
    if mark == ":" and left.is_constant != right.is_constant and not plain.type.underlying:
        return plain  # a class converts to the other arm's type
    return _wrapped_like(Int(0, result_type(mark, left.type, right.type)), left, right)


def unary(mark: str, number: Int, span: Span) -> Int:
    value = {"-": -number.value, "+": number.value, "~": ~number.value, "!": not number.value}[mark]
    kind = result_type(mark, number.type, number.type)
    return _wrapped_like(_checked(int(value), kind, f"{mark}{number.value}", span), number, number)


def binary(mark: str, left: Int, right: Int, span: Span) -> Int:
    """
    >>> [binary(mark, Int(-7), Int(2), Span(0, 0)).value for mark in "/%"]
    [-3, -1]
    """
    return _wrapped_like(_binary(mark, left, right, span), left, right)


def _wrapped_like(result: Int, left: Int, right: Int) -> Int:
    is_constant = left.wrapper in _OF_CK and right.wrapper in _OF_CK
    return replace(result, wrapper=Wrapper.CK) if is_constant else result


def _binary(mark: str, left: Int, right: Int, span: Span) -> Int:
    if mark in ("<<", ">>"):
        return _shift(mark, left, right.value, span)
    if mark in ("&&", "||"):
        return truth((all if mark == "&&" else any)((left.value, right.value)))
    kind = result_type("+", left.type, right.type)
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
            lost = f": {a % b} of {a} are not covered" if 0 < b < a else ""
            return Int(value, kind, f"{written} truncates{lost}")
        if mark == "/" and left.cause:
            return Int(value, kind, left.cause)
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
    return INT if kind.size < INT.size else kind.underlying or kind


def _checked(value: int, kind: Scalar, written: str, span: Span) -> Int:
    wrapped = wrap(value, kind)
    if kind.is_signed and wrapped != value:
        raise CppError("overflow", f"{written} is over the limit of {8 * kind.size} bits", span)
    return Int(wrapped, kind)
