"""CK's integer helpers, and what it knows of the target at compile time."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from cktile_engine.cpp.ck.calls import Handler, LibraryCall
from cktile_engine.cpp.evaluation import arithmetic
from cktile_engine.cpp.evaluation.arithmetic import INT, Int, constant
from cktile_engine.cpp.syntax.tree import Call, Lambda
from cktile_engine.cpp.text.errors import CppError, Unsupported

_Operate = Callable[[str, Int, Int], Int]
_Formula = Callable[[_Operate, Int, Int], Int]


def _of_several(formula: _Formula, fewest: int = 2) -> Handler:
    def run(call: LibraryCall) -> Int:
        arguments = call.arguments
        braces = arguments[0].node if len(arguments) == 1 else None
        if isinstance(braces, Call) and not braces.callee:  # max({a, b})
            arguments = call.evaluator.expand_packs(braces.arguments, arguments[0].frame)
        if len(arguments) < fewest:
            call.exactly(fewest)
        if isinstance(arguments[-1].node, Lambda):
            raise Unsupported(f"{call.name.text} with a custom comparator", call.span)
        operate = partial(arithmetic.binary, span=call.span)
        return reduce(partial(formula, operate), call.evaluator.numbers(arguments))

    return run


def _of_two(formula: _Formula) -> Handler:
    return lambda call: _of_several(formula)(call.with_arguments(call.exactly(2)))


def _of_one(formula: Callable[[int], Int], least: int) -> Handler:
    def run(call: LibraryCall) -> Int:
        number = call.evaluator.number(call.exactly(1)[0])
        if not least <= number.value <= 1 << 30:
            message = f"{call.name.text} takes {least} to 2^30, not {number.value}"
            raise CppError("overflow", message, call.span)
        result = formula(number.value)
        if call.name.text == "abs":
            return arithmetic.convert(result, arithmetic.result_type("+", number.type, INT))
        is_constant = call.name.text == "next_power_of_two" and (
            number.wrapper or call.name.arguments
        )
        return constant(result.value) if is_constant else result

    return run


def _divide_up(do: _Operate, a: Int, b: Int) -> Int:
    return replace(do("/", do("-", do("+", a, b), constant(1)), b), cause=None)


def _gcd(do: _Operate, a: Int, b: Int) -> Int:
    value = math.gcd(*(arithmetic.wrap(each.value, INT) for each in (a, b)))
    return constant(value) if a.is_constant and b.is_constant else Int(value)


def _common(ours: _Formula, theirs: Callable[[int, int], int]) -> Handler:
    """`std`'s gcd and lcm have the common type of their arguments, and are never negative."""

    def in_std(do: _Operate, a: Int, b: Int) -> Int:
        kind = arithmetic.result_type(":", a.type, b.type)
        return arithmetic.convert(Int(theirs(a.value, b.value)), kind)

    return lambda call: _of_several(in_std if call.is_std else ours)(call)


def _extreme(mark: str, do: _Operate, a: Int, b: Int) -> Int:
    """On a tie, a quotient that was rounded down is really the larger."""
    kind = INT if a.is_constant or b.is_constant else arithmetic.result_type(":", a.type, b.type)
    a, b = arithmetic.convert(a, kind), arithmetic.convert(b, kind)
    pick = max if mark == ">" else min
    return pick(a, b, key=lambda each: (each.value, each.cause is not None))


def _clamp(call: LibraryCall) -> Int:
    number, low, high = call.evaluator.numbers(call.exactly(3))
    operate = partial(arithmetic.binary, span=call.span)
    clamped = _extreme("<", operate, _extreme(">", operate, number, low), high)
    return replace(clamped, wrapper=number.wrapper)


def _wave_size(call: LibraryCall) -> Int:
    return Int(call.evaluator.program.target.wave_size)


def _lds_bytes(call: LibraryCall) -> Int | None:
    target = call.evaluator.program.target
    return Int(target.lds_bytes) if target.is_amd else None


FUNCTIONS: dict[str, Handler] = {
    "get_warp_size": _wave_size,
    "__builtin_amdgcn_wavefrontsize": _wave_size,
    "get_smem_capacity": _lds_bytes,
    "get_n_lds_banks": lambda call: Int(call.evaluator.program.target.lds_reads[16].banks),
    "get_n_words_per_128b": lambda call: Int(4),
    "DS_READ_TR_SIZE": lambda call: Int(8),
    "min": _of_several(partial(_extreme, "<"), fewest=1),
    "max": _of_several(partial(_extreme, ">"), fewest=1),
    "clamp": _clamp,
    "gcd": _common(_gcd, math.gcd),
    "lcm": _common(lambda do, a, b: do("/", do("*", a, b), _gcd(do, a, b)), math.lcm),
    "integer_divide_floor": _of_two(lambda do, a, b: do("/", a, b)),
    "integer_divide_ceil": _of_two(_divide_up),
    "integer_least_multiple": _of_two(lambda do, a, b: do("*", b, _divide_up(do, a, b))),
    "abs": _of_one(lambda n: Int(abs(n)), least=-(1 << 30)),
    "next_power_of_two": _of_one(lambda n: Int(1 << (n - 1).bit_length()), least=2),
    "integer_log2_floor": _of_one(lambda n: Int(n.bit_length() - 1), least=1),
    "is_power_of_two_integer": _of_one(lambda n: arithmetic.truth(n.bit_count() == 1), least=1),
}
