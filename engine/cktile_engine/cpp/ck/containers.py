"""CK's sequences, tuples and arrays: their members, and the functions that make and fold them."""

from collections.abc import Callable, Iterable
from functools import partial, reduce

from cktile_engine.cpp.ck.calls import Handler, LibraryCall, type_trait
from cktile_engine.cpp.evaluation import arithmetic
from cktile_engine.cpp.evaluation.arithmetic import Int
from cktile_engine.cpp.evaluation.errors import gather
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.values import (
    VOID,
    Builtin,
    Lazy,
    LibraryType,
    Seq,
    Tup,
    Value,
    as_value,
    checked_index,
)
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.findings import Span

_Items = tuple[int, ...]


def member(owner: Seq | Tup, call: LibraryCall) -> Value | None:
    """`call` holds the member's template arguments."""
    name = call.name.text
    if name in ("size", "type"):
        return Int(len(owner.items)) if name == "size" else owner
    if name in ("at", "get"):
        return call.method(lambda c: c.evaluator.subscript(owner, c.exactly(1)[0], c.span))
    if name in ("front", "back"):
        end = 0 if name == "front" else len(owner.items) - 1
        return as_value(owner.items[checked_index(end, owner, call.span)])
    if isinstance(owner, Seq) and name in ("sum", "product"):
        call.evaluator.spend(len(owner.items), call.name.code)
        combine = partial(arithmetic.binary, "+" if name == "sum" else "*", span=call.span)
        return reduce(combine, (Int(int(each)) for each in owner.items), Int(int(name != "sum")))
    if isinstance(owner, Seq) and name == "transform":
        return call.method(lambda c: _mapped(c, c.exactly(1)[0], owner.items))
    if isinstance(owner, Seq) and name in _EDITS:
        call.evaluator.spend(len(owner.items), call.name.code)
        return call.method(lambda c: Seq(_EDITS[name](owner, _flat(c), c.span)))
    return None


def _picked(owner: Seq, places: Iterable[int], span: Span) -> _Items:
    return tuple(owner.items[checked_index(place, owner, span)] for place in places)


def _modified(owner: Seq, arguments: _Items, span: Span) -> _Items:
    if len(arguments) != 2:
        raise CppError("arguments", "modify takes an index and a value", span)
    place = checked_index(arguments[0], owner, span)
    return (*owner.items[:place], arguments[1], *owner.items[place + 1 :])


def _scattered(owner: Seq, places: _Items, span: Span) -> _Items:
    if sorted(places) != list(range(len(owner.items))):
        raise CppError("arguments", f"{list(places)} is no new order of this sequence", span)
    return _picked(owner, sorted(range(len(places)), key=places.__getitem__), span)


_EDITS: dict[str, Callable[[Seq, _Items, Span], _Items]] = {
    "reverse": lambda owner, arguments, span: owner.items[::-1],
    "pop_front": lambda owner, arguments, span: owner.items[1:],
    "pop_back": lambda owner, arguments, span: owner.items[:-1],
    "push_front": lambda owner, arguments, span: arguments + owner.items,
    "push_back": lambda owner, arguments, span: owner.items + arguments,
    "extract": _picked,
    "reorder_new_to_old": _picked,
    "reorder_old_to_new": _scattered,
    "modify": _modified,
}


def _flat(call: LibraryCall, wanted: Wanted = Wanted.NUMBER) -> _Items:
    """The numbers in these arguments, each a number, a sequence or a tuple of numbers."""

    def numbers(argument: Lazy) -> _Items:
        value = call.evaluator.resolve(argument, wanted)
        if isinstance(value, Tup):
            return call.with_arguments(argument.holding(value.items)).indices()
        return value.items if isinstance(value, Seq) else call.with_arguments((argument,)).indices()

    parts = gather(partial(numbers, each) for each in call.arguments)
    call.evaluator.spend(sum(map(len, parts)), call.name.code)
    return tuple(number for part in parts for number in part)


def _joined(call: LibraryCall) -> Seq:
    return Seq(_flat(call, Wanted.SEQUENCE))


def _range(call: LibraryCall, start: int, stop: int, step: int = 1) -> _Items:
    if step == 0:
        raise CppError("arguments", f"{call.name.text} has a step of 0", call.span)
    call.evaluator.spend(abs((stop - start) // step), call.name.code)
    return tuple(range(start, stop, step))


def _numbers(call: LibraryCall, number: int) -> list[int]:
    return [each.value for each in call.evaluator.numbers(call.exactly(number))]


def _results(call: LibraryCall, function: Lazy, numbers: _Items) -> list[Value]:
    indices = function.holding(Int(number, is_constant=True) for number in numbers)
    return gather(partial(call.evaluator.apply, function, (i,), call.span) for i in indices)


def _mapped(call: LibraryCall, function: Lazy, numbers: _Items) -> Seq:
    results = function.holding(_results(call, function, numbers))
    return Seq(call.with_arguments(results).indices())


def _generated(call: LibraryCall) -> tuple[Lazy, _Items]:
    function, size = call.exactly(2)
    return function, _range(call, 0, call.evaluator.number(size).value)


def _static_for(call: LibraryCall) -> Value:
    def run(arguments: tuple[Lazy, ...], span: Span) -> Value:
        if not arguments:
            return loop  # the braces that construct it
        for number in _range(call, *_numbers(call, 3)):
            _results(call, arguments[0], (number,))
        return VOID

    loop = Builtin(run)
    return loop


def _arithmetic_sequence(call: LibraryCall) -> Seq:
    start, stop, step = _numbers(call, 3)
    # CK rounds the count down, so the last number may be a whole step short of the end.
    return Seq(_range(call, start, stop, step)[: (stop - start) // step])


def _uniform(call: LibraryCall) -> Seq:
    size, value = _numbers(call, 2)
    return Seq((value,) * len(_range(call, 0, size)))


def _array(call: LibraryCall) -> Tup:
    size = call.evaluator.number(call.exactly(2)[1]).value
    return Tup((Int(0),) * len(_range(call, 0, size)))


def _tuple(call: LibraryCall) -> Tup:
    return Tup(tuple(call.evaluator.force_all(call.arguments)))


def _concatenated(call: LibraryCall) -> Value:
    evaluator = call.evaluator
    parts = gather(partial(evaluator.resolve, x, Wanted.SEQUENCE) for x in call.arguments)
    if not all(isinstance(part, Tup) for part in parts):
        return _joined(call)
    items = tuple(item for part in parts if isinstance(part, Tup) for item in part.items)
    evaluator.spend(len(items), call.name.code)
    return Tup(items)


def _reduced(call: LibraryCall) -> Value:
    whole, function, first = call.exactly(3)
    numbers = whole.holding(_flat(call.with_arguments((whole,)), Wanted.SEQUENCE))

    def step(total: Lazy, number: Lazy) -> Lazy:
        return whole.holding([call.evaluator.apply(function, (total, number), call.span)])[0]

    return call.evaluator.force(reduce(step, numbers, first))


def _element(call: LibraryCall) -> Value | None:
    """If the tuple is an open name, the user is asked for this element and not for all of it."""
    index, whole = call.exactly(2)
    if call.evaluator.parameters.lacks(call.evaluator.force(whole)):
        return None
    return call.evaluator.subscript(container(call, whole), index, call.span)


def container(call: LibraryCall, argument: Lazy) -> Seq | Tup:
    value = call.evaluator.resolve(argument, Wanted.SEQUENCE)
    if not isinstance(value, Seq | Tup):
        raise call.evaluator.mismatch(argument, "a tuple", value)
    return value


def _size(call: LibraryCall) -> Int:
    return Int(len(container(call, call.exactly(1)[0]).items))


def operator_object(name: str, call: LibraryCall) -> Builtin | None:
    """`multiplies{}` and its like, which folds are given."""

    def run(arguments: tuple[Lazy, ...], span: Span) -> Value:
        if not arguments:
            return made
        a, b = call.evaluator.numbers(call.with_arguments(arguments).exactly(2))
        if name in ("maximize", "minimize"):
            return (max if name == "maximize" else min)(a, b, key=lambda each: each.value)
        return arithmetic.binary({"multiplies": "*", "plus": "+"}[name], a, b, span)

    made = Builtin(run)
    return made if name in ("multiplies", "plus", "maximize", "minimize") else None


TEMPLATES: dict[str, Handler] = {
    # CK's examples and comments shorten `sequence`, and its older half capitalizes it.
    **dict.fromkeys(("sequence", "seq", "S", "Sequence"), lambda call: Seq(call.indices())),
    **dict.fromkeys(("tuple", "Tuple", "pair"), _tuple),
    **type_trait("sequence_merge", _joined),
    **type_trait("uniform_sequence_gen", _uniform),
    **type_trait("arithmetic_sequence_gen", _arithmetic_sequence),
    **type_trait("sequence_reverse", lambda call: Seq(_joined(call).items[::-1])),
    **dict.fromkeys(("tuple_size", "tuple_size_v"), _size),
    "tuple_element_t": _element,
    "tuple_element": lambda c: (x := _element(c)) and LibraryType(c.name.text, {"type": x}.get),
    "make_index_sequence": lambda call: Seq(_range(call, 0, *_numbers(call, 1))),
    "array": _array,
    "static_for": _static_for,
}
FUNCTIONS: dict[str, Handler] = {
    **dict.fromkeys(("make_tuple", "make_pair", "make_array", "make_multi_index"), _tuple),
    **dict.fromkeys(("merge_sequences", "to_sequence"), _joined),
    **dict.fromkeys(("container_concat", "concat_tuple", "tuple_cat"), _concatenated),
    **dict.fromkeys(("reduce_on_sequence", "container_reduce"), _reduced),
    **dict.fromkeys(
        ("generate_sequence", "generate_sequence_v2"), lambda call: _mapped(call, *_generated(call))
    ),
    "generate_tuple": lambda call: Tup(tuple(_results(call, *_generated(call)))),
    "make_sequence": lambda call: Seq(call.indices()),
    "get": _element,
}
