"""The parts of CK and the standard library that layouts are written with."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cktile_engine.cpp import arithmetic, catalogued, descriptors, encodings
from cktile_engine.cpp.errors import CppError, Unsupported
from cktile_engine.cpp.parameters import Wanted
from cktile_engine.cpp.scopes import Frame, Lazy
from cktile_engine.cpp.syntax import Name
from cktile_engine.cpp.uses import Use
from cktile_engine.cpp.values import (
    SCALARS,
    Int,
    Members,
    Native,
    Scalar,
    Seq,
    Tag,
    Tup,
    Value,
    describe,
)
from cktile_engine.findings import Span

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator

NAMESPACE = "namespace"
_NAMESPACES = ("ck_tile", "std", "detail")
_Handler = Callable[[Use], Value]


def look_up(evaluator: Evaluator, name: Name, frame: Frame) -> Value | None:
    text = name.text
    if text in _FUNCTIONS:
        return Native(lambda given, span: _FUNCTIONS[text](Use(evaluator, name, given, span)))
    arguments = tuple(Lazy(argument, frame) for argument in name.arguments or ())
    use = Use(evaluator, name, arguments, evaluator.span(name))
    if text.startswith("WarpGemm"):
        return catalogued.warp_gemm(use)
    if name.arguments is not None:
        return TEMPLATES[text](use) if text in TEMPLATES else None
    if text in _NAMESPACES:
        return Members(NAMESPACE, lambda member: None)
    if text == "tensor_layout":
        return Members(text, lambda family: Members(family, Tag))
    if text == "warpSize":
        return Int(evaluator.program.target.wave_size)
    return SCALARS.get(text) or catalogued.ENUMS.get(text)


def cast(evaluator: Evaluator, kind: Value, argument: Lazy, span: Span) -> Int:
    if not (isinstance(kind, Scalar) and kind.is_integer):
        raise Unsupported(f"a conversion to {describe(kind)}", span)
    return arithmetic.convert(evaluator.number(argument), kind)


def _static_cast(use: Use) -> Value:
    def run(arguments: tuple[Lazy, ...], span: Span) -> Value:
        (operand,) = Use(use.evaluator, use.name, arguments, span).exactly(1)
        return cast(
            use.evaluator, use.evaluator.known(use.exactly(1)[0], Wanted.TYPE), operand, span
        )

    return Native(run)


def _itself(use: Use) -> Value:
    return use.evaluator.force(use.exactly(1)[0])


def _tuple(use: Use) -> Value:
    force = use.evaluator.force
    return Tup(tuple(use.evaluator.every(partial(force, item) for item in use.arguments)))


def _conditional(use: Use) -> Value:
    condition, then, otherwise = use.exactly(3)
    return use.evaluator.force(then if use.evaluator.holds(*condition) else otherwise)


def _is_same(use: Use) -> Value:
    if "const" in use.evaluator.stream.texts[slice(*use.name.code)]:
        raise Unsupported("a comparison of const types", use.span)
    known = use.evaluator.known
    first, second = use.evaluator.every(partial(known, x, Wanted.TYPE) for x in use.exactly(2))
    return arithmetic.truth(first == second)


def _numeric_traits(use: Use) -> Value:
    (argument,) = use.exactly(1)
    kind = use.evaluator.known(argument, Wanted.TYPE)
    if not isinstance(kind, Scalar):
        raise use.evaluator.mismatch(argument, "a data type such as fp16", kind)
    return Members("numeric_traits", {"PackedSize": Int(kind.packed)}.get)


def _with_type_member(handler: _Handler) -> _Handler:
    return lambda use: Members(use.name.text, lambda name: handler(use) if name == "type" else None)


def _choose(pick: Callable[..., Int]) -> _Handler:
    def run(use: Use) -> Value:
        if not use.arguments:
            raise CppError("arguments", f"{use.name.text} needs an argument", use.span)
        return pick(use.evaluator.numbers(use.arguments), key=lambda number: number.value)

    return run


def _of_two(formula: Callable[[Callable[[str, Int, Int], Int], Int, Int], Int]) -> _Handler:
    def run(use: Use) -> Value:
        first, second = use.evaluator.numbers(use.exactly(2))
        return formula(partial(arithmetic.binary, span=use.span), first, second)

    return run


def _divide_up(do: Callable[[str, Int, Int], Int], a: Int, b: Int) -> Int:
    return replace(do("/", do("-", do("+", a, b), Int(1)), b), cause=None)


TEMPLATES: dict[str, _Handler] = {
    **encodings.TEMPLATES,
    # CK's examples and comments shorten `sequence` like this.
    **dict.fromkeys(("sequence", "seq", "S"), lambda use: Seq(use.indices())),
    **dict.fromkeys(("number", "constant", "bool_constant", "long_number"), _itself),
    **dict.fromkeys(("remove_cvref_t", "remove_cv_t", "remove_reference_t", "decay_t"), _itself),
    "tile_distribution_encoding_pattern_2d": catalogued.pattern,
    "TileDistributionEncodingPattern2D": catalogued.pattern,
    "tuple": _tuple,
    "integral_constant": lambda use: use.evaluator.force(use.exactly(2)[1]),
    "static_cast": _static_cast,
    "conditional_t": _conditional,
    "conditional": _with_type_member(_conditional),
    "is_same_v": _is_same,
    "is_same": _is_same,
    "numeric_traits": _numeric_traits,
}
_FUNCTIONS: dict[str, _Handler] = {
    **encodings.FUNCTIONS,
    **descriptors.FUNCTIONS,
    "get_n_lds_banks": lambda use: Int(use.evaluator.program.target.lds_reads[16].banks),
    "get_n_words_per_128b": lambda use: Int(4),
    "decltype": _itself,
    "make_static_tile_distribution": _itself,
    "make_tuple": _tuple,
    "get_warp_size": lambda use: Int(use.evaluator.program.target.wave_size),
    "min": _choose(min),
    "max": _choose(max),
    "gcd": _of_two(lambda do, a, b: Int(math.gcd(a.value, b.value), a.type)),
    "lcm": _of_two(lambda do, a, b: do("/", do("*", a, b), Int(math.gcd(a.value, b.value)))),
    "integer_divide_floor": _of_two(lambda do, a, b: do("/", a, b)),
    "integer_divide_ceil": _of_two(_divide_up),
    "integer_least_multiple": _of_two(lambda do, a, b: do("*", b, _divide_up(do, a, b))),
}
NAMES = (*TEMPLATES, *_FUNCTIONS)
