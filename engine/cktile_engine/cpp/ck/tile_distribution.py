"""`tile_distribution_encoding`: the forms that give one, its members, and tensors that use it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

from cktile_engine.catalogue.patterns import Pattern2D, Raking
from cktile_engine.cpp.ck.calls import LibraryCall
from cktile_engine.cpp.evaluation.arithmetic import Int, Scalar, constant
from cktile_engine.cpp.evaluation.errors import Undecided, gather
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.values import (
    Distribution,
    Lazy,
    LibraryType,
    Seq,
    Tag,
    Tup,
    Value,
    describe,
    qualified,
)
from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.findings import InputError, Span, note
from cktile_engine.hardware.transposing_reads import transposing_read
from cktile_engine.tile import algebra, transposing
from cktile_engine.tile.encoding import FIELD_TITLES, FIELDS, NESTED_FIELDS, Encoding
from cktile_engine.tile.validation import blocking_errors

_Tasks = list[Callable[[], Any]]
SPELLED = "tile_distribution_encoding"
# Members of a 2D pattern, in CK's newer and older spellings, and whether each is the shuffled form.
PATTERN_CALLS = {
    "make_2d_static_tile_distribution": False,
    "make_shuffled_2d_static_tile_distribution": True,
    "Make2DStaticTileDistribution": False,
    "MakeShuffled2DStaticTileDistribution": True,
}
TRANSPOSING_TRAITS = {
    "InputTileDistributionTraits": transposing.window_for_transposing_read,
    "OutputTileDistributionTraits": transposing.delivered_by_transposing_read,
}
TRANSPOSED = "TransposedDstrEncode"  # the member of both
_ENCODING_FIELDS = {
    "rs": ("RsLengths", "rs_lengths_", "NDimR", "get_num_of_dimension_r"),
    "hs": ("HsLengthss", "hs_lengthss_", "NDimX", "get_num_of_dimension_x"),
    "ps_major": ("Ps2RHssMajor", "ps_to_rhss_major_", "NDimP", "get_num_of_dimension_p"),
    "ps_minor": ("Ps2RHssMinor", "ps_to_rhss_minor_"),
    "ys_major": ("Ys2RHsMajor", "ys_to_rhs_major_", "NDimY", "get_num_of_dimension_y"),
    "ys_minor": ("Ys2RHsMinor", "ys_to_rhs_minor_"),
}


def spelled(call: LibraryCall) -> Encoding:
    call.record()
    if len(call.arguments) != len(FIELDS):
        raise _wrong_count(call)
    fields = zip(call.arguments, FIELD_TITLES, FIELDS, strict=True)
    parts: list[Any] = gather(
        partial(_tuple if field in NESTED_FIELDS else _sequence, call, argument, title)
        for argument, title, field in fields
    )
    return Encoding(**dict(zip(FIELDS, parts, strict=True)), span=_own_span(call))


def embed(call: LibraryCall) -> Encoding:
    call.record()
    outer, inner = call.exactly(2)
    halves = gather([partial(_outer_half, call, outer), partial(_encoding, call, inner)])
    return _composed(call, partial(algebra.make_embed_tile_distribution_encoding, *halves))


def reduce(call: LibraryCall) -> Encoding:
    def run(encoding: Encoding, dims: tuple[int, ...]) -> Encoding:
        doubts = algebra.check_reduce(encoding)
        call.evaluator.trace.findings += (replace(doubt, span=_own_span(call)) for doubt in doubts)
        return algebra.reduce_dims(encoding, dims)

    return _with_sequence(call, run, "The dims to reduce")


def shuffle(call: LibraryCall) -> Encoding:
    return _with_sequence(call, algebra.tile_distribution_encoding_shuffle, "The new order")


def pattern(call: LibraryCall) -> LibraryType:
    evaluator = call.evaluator
    if len(call.arguments) not in (5, 6):
        raise CppError("arguments", f"{call.name.text} takes 5 or 6 arguments", call.span)
    kind, sizes = call.arguments[4], (*call.arguments[:4], *call.arguments[5:])
    tasks: _Tasks = [
        partial(evaluator.numbers, sizes),
        partial(evaluator.resolve, kind, Wanted.TYPE),
    ]
    numbers, raking = gather(tasks)
    if not (isinstance(raking, Tag) and raking.name in list(Raking)):
        raise evaluator.mismatch(kind, "thread_raked, warp_raked or block_raked", raking)
    made = Pattern2D(Raking(raking.name), *(number.value for number in numbers))
    made = replace(made, wave_size=evaluator.program.target.wave_size)
    try:
        members: dict[str, Value] = {name: Int(length) for name, length in made.lengths.items()}
    except InputError as refusal:
        raise CppError("static-assert", f"The pattern does not fit: {refusal}", call.span) from None
    if made.is_wide:
        message = (
            f"A row has more vectors than a wave has lanes, so the pattern repeats "
            f"X2 = {made.lengths['X2']} times along it. That needs CK of mid-2026 or later"
        )
        fix = "In older CK this does not compile, or leaves part of every row unread."
        evaluator.trace.findings.append(note("needs-newer-ck", message, call.span, fix))
    members |= {name: made.encoding(shuffled=turned) for name, turned in PATTERN_CALLS.items()}
    return LibraryType(call.name.text, members.get, made)


def transposing_traits(call: LibraryCall) -> LibraryType:
    def transposed() -> Encoding:
        if len(call.arguments) > 2:
            raise Unsupported(f"{call.name.text} with a custom policy", call.span)
        encoding, dtype = call.exactly(2)
        tasks: _Tasks = [
            partial(_encoding, call, encoding),
            partial(call.evaluator.expect, dtype, Wanted.TYPE, Scalar, "a data type such as fp16"),
        ]
        given, kind = gather(tasks)
        bits, target = 8 * kind.size // kind.packed, call.evaluator.program.target.name
        try:
            read = transposing_read(target, bits)
        except InputError:
            raise Unsupported(f"a transposing read of {kind.name}", call.span) from None
        if bits < 8:
            message = f"Only CK of 2026 transposes {kind.name}. Older CK treats it as an 8-bit type"
            call.evaluator.trace.findings.append(note("needs-newer-ck", message, call.span))
        return _composed(call, partial(TRANSPOSING_TRAITS[call.name.text], given, read))

    return LibraryType(call.name.text, lambda name: transposed() if name == TRANSPOSED else None)


def distribution(call: LibraryCall) -> Value:
    """A second argument says whether whole waves own the boxes, which `cpp/uses.py` looks into."""
    encoding = call.evaluator.force(
        (call.arguments if len(call.arguments) == 2 else call.exactly(1))[0]
    )
    return recast(encoding, Distribution) if isinstance(encoding, Encoding) else encoding


def recast(encoding: Encoding, kind: type[Encoding] = Encoding) -> Encoding:
    return kind(**{field: getattr(encoding, field) for field in FIELDS}, span=encoding.span)


def from_pattern(call: LibraryCall, encoding: Encoding) -> Encoding:
    if call.name.arguments:
        raise Unsupported(f"{call.name.text} with template arguments", call.span)
    call.record()
    return _composed(call, lambda: encoding)


def member(encoding: Encoding, call: LibraryCall) -> Value | None:
    name = call.name.text
    if name == "DstrEncode":
        return recast(encoding)
    if name == "get_static_tile_distribution_encoding":
        return call.method(lambda _: recast(encoding))
    if name == "get_lengths":
        return _lengths(encoding)
    for field, spellings in _ENCODING_FIELDS.items():
        if name in spellings:
            items = getattr(encoding, field)
            if name.startswith(("NDim", "get_num")):
                return Int(len(items))
            value = Tup(tuple(map(Seq, items))) if field in NESTED_FIELDS else Seq(items)
            return qualified(value, ["const"] if name.endswith("_") else [])
    return None


def _lengths(encoding: Encoding) -> Tup | None:
    return None if blocking_errors(encoding) else Tup(tuple(map(constant, encoding.x_lengths)))


def tensor(encoding: Encoding, dtype: Value) -> LibraryType:
    """A `static_distributed_tensor`. Calling a member that is no function gives that member."""
    members = {"DataType": dtype}
    members |= dict.fromkeys(("get_tile_distribution", "StaticTileDistribution"), encoding)
    if lengths := _lengths(encoding):
        members["get_lengths"] = lengths
        if isinstance(dtype, Scalar):
            members["get_thread_buffer_size"] = Int(prod(encoding.y_lengths) // dtype.packed)
    return LibraryType("static_distributed_tensor", members.get, (encoding, dtype))


def distributed_tensor(call: LibraryCall) -> Value | None:
    """A distributed tensor is known if its distribution is; otherwise its members are asked for."""
    with suppress(Undecided):
        if len(call.arguments) == 2:
            dtype, distribution = map(call.evaluator.force, call.arguments)
            if isinstance(distribution, Encoding):
                return tensor(distribution, dtype)
    return None


def _with_sequence(
    call: LibraryCall, operation: Callable[[Encoding, tuple[int, ...]], Encoding], title: str
) -> Encoding:
    call.record()
    encoding, numbers = call.exactly(2)
    tasks: _Tasks = [partial(_encoding, call, encoding), partial(_sequence, call, numbers, title)]
    return _composed(call, partial(operation, *gather(tasks)))


def _own_span(call: LibraryCall) -> Span:
    return call.evaluator.stream.span_at(call.name.at)


def _composed(call: LibraryCall, operation: Callable[[], Encoding]) -> Encoding:
    try:
        result = operation()
    except InputError as refusal:
        raise call.refusal(refusal) from None
    return Encoding(**{field: getattr(result, field) for field in FIELDS}, span=_own_span(call))


def _outer_half(call: LibraryCall, argument: Lazy) -> Encoding:
    trace = call.evaluator.trace
    before, trace.in_outer_half = trace.in_outer_half, True
    try:
        return _encoding(call, argument)
    finally:
        trace.in_outer_half = before


def _encoding(call: LibraryCall, argument: Lazy) -> Encoding:
    return call.evaluator.expect(argument, Wanted.ENCODING, Encoding, "an encoding")


def _sequence(call: LibraryCall, argument: Lazy, title: str) -> tuple[int, ...]:
    return _items(call, call.evaluator.force(argument), argument, f"{title} must be a sequence")


def _tuple(call: LibraryCall, argument: Lazy, title: str) -> list[tuple[int, ...]]:
    value = call.evaluator.resolve(argument, Wanted.SEQUENCE)
    rule = f"{title} must be a tuple of sequences"
    if not isinstance(value, Tup):
        fix = "Wrap it in tuple<...>." if isinstance(value, Seq) else None
        span = call.evaluator.span(argument.node)
        raise CppError("wrong-kind", f"{rule}, not {describe(value)}", span, fix)
    return gather(partial(_items, call, item, argument, rule) for item in value.items)


def _items(call: LibraryCall, value: Value, argument: Lazy, rule: str) -> tuple[int, ...]:
    value = call.evaluator.substitute(value, Wanted.SEQUENCE)
    if not isinstance(value, Seq):
        span = call.evaluator.span(argument.node)
        raise CppError("wrong-kind", f"{rule}, but {describe(value)} stands there", span)
    return value.items


def _wrong_count(call: LibraryCall) -> CppError:
    message = f"{SPELLED} has {len(call.arguments)} arguments where {len(FIELDS)} are needed"
    texts = call.evaluator.stream.texts
    if (
        len(call.arguments) == len(FIELDS) - 1
        and texts[call.arguments[0].node.code.start] == "tuple"
    ):
        fix = "Start with sequence<> if nothing is replicated."
        return CppError("arguments", f"{message}; the R lengths are missing", _own_span(call), fix)
    return CppError("arguments", message, _own_span(call), f"They are: {', '.join(FIELD_TITLES)}.")


TEMPLATES = {SPELLED: spelled, "tile_distribution_encoding_shuffle_t": shuffle}
FUNCTIONS = {
    "make_embed_tile_distribution_encoding": embed,
    "make_reduce_tile_distribution_encoding": reduce,
}
