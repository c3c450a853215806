"""The C++ forms that give an encoding: spelled out, embedded, reduced or shuffled."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from cktile_engine.cpp.parameters import Wanted
from cktile_engine.cpp.scopes import Lazy
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.cpp.uses import Use
from cktile_engine.cpp.values import Seq, Tup, Value, describe
from cktile_engine.findings import InputError, Span
from cktile_engine.tile import algebra
from cktile_engine.tile.encoding import FIELDS, NESTED_FIELDS, Encoding

SPELLED = "tile_distribution_encoding"
_TITLES = ("R lengths", "H lengths", "P major", "P minor", "Y major", "Y minor")


def spelled(use: Use) -> Encoding:
    use.note_site()
    if len(use.arguments) != len(FIELDS):
        raise _wrong_count(use)
    fields = zip(use.arguments, _TITLES, FIELDS, strict=True)
    parts: list[Any] = use.evaluator.every(
        partial(_tuple if field in NESTED_FIELDS else _sequence, use, argument, title)
        for argument, title, field in fields
    )
    return Encoding(**dict(zip(FIELDS, parts, strict=True)), span=_own_span(use))


def embed(use: Use) -> Encoding:
    use.note_site()
    outer, inner = use.exactly(2)
    halves = use.evaluator.every([partial(_outer_half, use, outer), partial(_encoding, use, inner)])
    return _composed(use, partial(algebra.make_embed_tile_distribution_encoding, *halves))


def reduce(use: Use) -> Encoding:
    def run(encoding: Encoding, dims: tuple[int, ...]) -> Encoding:
        doubts = algebra.check_reduce(encoding)
        use.evaluator.trace.findings += (replace(doubt, span=_own_span(use)) for doubt in doubts)
        return algebra.reduce_dims(encoding, dims)

    return _with_sequence(use, run, "The dims to reduce")


def shuffle(use: Use) -> Encoding:
    return _with_sequence(use, algebra.tile_distribution_encoding_shuffle, "The new order")


TEMPLATES = {SPELLED: spelled, "tile_distribution_encoding_shuffle_t": shuffle}
FUNCTIONS = {
    "make_embed_tile_distribution_encoding": embed,
    "make_reduce_tile_distribution_encoding": reduce,
}


# Members of a 2D pattern, in CK's newer and older spellings, and whether each is the shuffled form.
PATTERN_CALLS = {
    "make_2d_static_tile_distribution": False,
    "make_shuffled_2d_static_tile_distribution": True,
    "Make2DStaticTileDistribution": False,
    "MakeShuffled2DStaticTileDistribution": True,
}


def from_pattern(use: Use, encoding: Encoding) -> Encoding:
    use.note_site()
    return _composed(use, lambda: encoding)


def _with_sequence(
    use: Use, operation: Callable[[Encoding, tuple[int, ...]], Encoding], title: str
) -> Encoding:
    use.note_site()
    encoding, numbers = use.exactly(2)
    tasks: list[Callable[[], Any]] = [
        partial(_encoding, use, encoding),
        partial(_sequence, use, numbers, title),
    ]
    return _composed(use, partial(operation, *use.evaluator.every(tasks)))


def _own_span(use: Use) -> Span:
    return use.evaluator.stream.span_at(use.name.at)


def _composed(use: Use, operation: Callable[[], Encoding]) -> Encoding:
    try:
        result = operation()
    except InputError as refusal:
        raise CppError("cannot-compose", f"{use.name.text} fails: {refusal}", use.span) from None
    return Encoding(**{field: getattr(result, field) for field in FIELDS}, span=_own_span(use))


def _outer_half(use: Use, argument: Lazy) -> Encoding:
    trace = use.evaluator.trace
    before, trace.in_outer_half = trace.in_outer_half, True
    try:
        return _encoding(use, argument)
    finally:
        trace.in_outer_half = before


def _encoding(use: Use, argument: Lazy) -> Encoding:
    value = use.evaluator.known(argument, Wanted.ENCODING)
    if not isinstance(value, Encoding):
        raise use.evaluator.mismatch(argument, "an encoding", value)
    return value


def _sequence(use: Use, argument: Lazy, title: str) -> tuple[int, ...]:
    return _items(use, use.evaluator.force(argument), argument, f"{title} must be a sequence")


def _tuple(use: Use, argument: Lazy, title: str) -> list[tuple[int, ...]]:
    value = use.evaluator.known(argument, Wanted.SEQUENCE)
    rule = f"{title} must be a tuple of sequences"
    if not isinstance(value, Tup):
        fix = "Wrap it in tuple<...>." if isinstance(value, Seq) else None
        span = use.evaluator.span(argument.node)
        raise CppError("wrong-kind", f"{rule}, not {describe(value)}", span, fix)
    return use.evaluator.every(partial(_items, use, item, argument, rule) for item in value.items)


def _items(use: Use, value: Value, argument: Lazy, rule: str) -> tuple[int, ...]:
    value = use.evaluator.settled(value, Wanted.SEQUENCE)
    if not isinstance(value, Seq):
        span = use.evaluator.span(argument.node)
        raise CppError("wrong-kind", f"{rule}, but {describe(value)} stands there", span)
    return value.items


def _wrong_count(use: Use) -> CppError:
    message = f"{SPELLED} has {len(use.arguments)} arguments where {len(FIELDS)} are needed"
    texts = use.evaluator.stream.texts
    if len(use.arguments) == len(FIELDS) - 1 and texts[use.arguments[0].node.code.start] == "tuple":
        fix = "Start with sequence<> if nothing is replicated."
        return CppError("arguments", f"{message}; the R lengths are missing", _own_span(use), fix)
    return CppError("arguments", message, _own_span(use), f"They are: {', '.join(_TITLES)}.")
