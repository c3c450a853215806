"""CK's sequences, tuples and arrays: their members, and the functions that make and fold them."""

from collections.abc import Callable, Iterable
from functools import partial, reduce

from cktile_engine.cpp.ck.invocation import Handler, Use, typed
from cktile_engine.cpp.evaluation import arithmetic
from cktile_engine.cpp.evaluation.arithmetic import Int
from cktile_engine.cpp.evaluation.errors import gather
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.values import (
    VOID,
    Lazy,
    Members,
    Native,
    Seq,
    Tup,
    Value,
    as_value,
    checked_index,
)
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.findings import Span

_Items = tuple[int, ...]


def member(owner: Seq | Tup, use: Use) -> Value | None:
    """`use` holds the member's template arguments."""
    name = use.name.text
    if name in ("size", "type"):
        return Int(len(owner.items)) if name == "size" else owner
    if name in ("at", "get"):
        return use.method(lambda call: call.evaluator.item(owner, call.exactly(1)[0], call.span))
    if name in ("front", "back"):
        end = 0 if name == "front" else len(owner.items) - 1
        return as_value(owner.items[checked_index(end, owner, use.span)])
    if isinstance(owner, Seq) and name in ("sum", "product"):
        use.evaluator.spend(len(owner.items), use.name.code)
        combine = partial(arithmetic.binary, "+" if name == "sum" else "*", span=use.span)
        return reduce(combine, (Int(int(each)) for each in owner.items), Int(int(name != "sum")))
    if isinstance(owner, Seq) and name == "transform":
        return use.method(lambda call: _mapped(call, call.exactly(1)[0], owner.items))
    if isinstance(owner, Seq) and name in _EDITS:
        use.evaluator.spend(len(owner.items), use.name.code)
        return use.method(lambda call: Seq(_EDITS[name](owner, _flat(call), call.span)))
    return None


def _picked(owner: Seq, places: Iterable[int], span: Span) -> _Items:
    return tuple(owner.items[checked_index(place, owner, span)] for place in places)


def _modified(owner: Seq, given: _Items, span: Span) -> _Items:
    if len(given) != 2:
        raise CppError("arguments", "modify takes an index and a value", span)
    place = checked_index(given[0], owner, span)
    return (*owner.items[:place], given[1], *owner.items[place + 1 :])


def _scattered(owner: Seq, places: _Items, span: Span) -> _Items:
    if sorted(places) != list(range(len(owner.items))):
        raise CppError("arguments", f"{list(places)} is no new order of this sequence", span)
    return _picked(owner, sorted(range(len(places)), key=places.__getitem__), span)


_EDITS: dict[str, Callable[[Seq, _Items, Span], _Items]] = {
    "reverse": lambda owner, given, span: owner.items[::-1],
    "pop_front": lambda owner, given, span: owner.items[1:],
    "pop_back": lambda owner, given, span: owner.items[:-1],
    "push_front": lambda owner, given, span: given + owner.items,
    "push_back": lambda owner, given, span: owner.items + given,
    "extract": _picked,
    "reorder_new_to_old": _picked,
    "reorder_old_to_new": _scattered,
    "modify": _modified,
}


def _flat(use: Use, wanted: Wanted = Wanted.NUMBER) -> _Items:
    """The numbers in these arguments, each a number, a sequence or a tuple of numbers."""

    def numbers(argument: Lazy) -> _Items:
        value = use.evaluator.known(argument, wanted)
        if isinstance(value, Tup):
            return use.given(argument.holding(value.items)).indices()
        return value.items if isinstance(value, Seq) else use.given((argument,)).indices()

    parts = gather(partial(numbers, each) for each in use.arguments)
    use.evaluator.spend(sum(map(len, parts)), use.name.code)
    return tuple(number for part in parts for number in part)


def _joined(use: Use) -> Seq:
    return Seq(_flat(use, Wanted.SEQUENCE))


def _range(use: Use, start: int, stop: int, step: int = 1) -> _Items:
    if step == 0:
        raise CppError("arguments", f"{use.name.text} has a step of 0", use.span)
    numbers = range(start, stop, step)
    use.evaluator.spend(abs((stop - start) // step), use.name.code)
    return tuple(numbers)


def _numbers(use: Use, number: int) -> list[int]:
    return [each.value for each in use.evaluator.numbers(use.exactly(number))]


def _results(use: Use, function: Lazy, numbers: _Items) -> list[Value]:
    indices = function.holding(Int(number, is_constant=True) for number in numbers)
    return gather(partial(use.evaluator.apply, function, (i,), use.span) for i in indices)


def _mapped(use: Use, function: Lazy, numbers: _Items) -> Seq:
    results = function.holding(_results(use, function, numbers))
    return Seq(use.given(results).indices())


def _generated(use: Use) -> tuple[Lazy, _Items]:
    function, size = use.exactly(2)
    return function, _range(use, 0, use.evaluator.number(size).value)


def _static_for(use: Use) -> Value:
    def run(arguments: tuple[Lazy, ...], span: Span) -> Value:
        if not arguments:
            return loop  # the braces that construct it
        for number in _range(use, *_numbers(use, 3)):
            _results(use, arguments[0], (number,))
        return VOID

    loop = Native(run)
    return loop


def _arithmetic_sequence(use: Use) -> Seq:
    start, stop, step = _numbers(use, 3)
    # CK rounds the count down, so the last number may be a whole step short of the end.
    return Seq(_range(use, start, stop, step)[: (stop - start) // step])


def _uniform(use: Use) -> Seq:
    size, value = _numbers(use, 2)
    return Seq((value,) * len(_range(use, 0, size)))


def _array(use: Use) -> Tup:
    size = use.evaluator.number(use.exactly(2)[1]).value
    return Tup((Int(0),) * len(_range(use, 0, size)))


def _tuple(use: Use) -> Tup:
    return Tup(tuple(use.evaluator.force_all(use.arguments)))


def _concatenated(use: Use) -> Value:
    evaluator = use.evaluator
    parts = gather(partial(evaluator.known, x, Wanted.SEQUENCE) for x in use.arguments)
    if not all(isinstance(part, Tup) for part in parts):
        return _joined(use)
    items = tuple(item for part in parts if isinstance(part, Tup) for item in part.items)
    evaluator.spend(len(items), use.name.code)
    return Tup(items)


def _reduced(use: Use) -> Value:
    whole, function, first = use.exactly(3)
    numbers = whole.holding(_flat(use.given((whole,)), Wanted.SEQUENCE))

    def step(total: Lazy, number: Lazy) -> Lazy:
        return whole.holding([use.evaluator.apply(function, (total, number), use.span)])[0]

    return use.evaluator.force(reduce(step, numbers, first))


def _element(use: Use) -> Value | None:
    """Of an open tuple, the element is asked for and not the whole."""
    index, whole = use.exactly(2)
    if use.evaluator.parameters.lacks(use.evaluator.force(whole)):
        return None
    return use.evaluator.item(container(use, whole), index, use.span)


def container(use: Use, argument: Lazy) -> Seq | Tup:
    value = use.evaluator.known(argument, Wanted.SEQUENCE)
    if not isinstance(value, Seq | Tup):
        raise use.evaluator.mismatch(argument, "a tuple", value)
    return value


def _size(use: Use) -> Int:
    return Int(len(container(use, use.exactly(1)[0]).items))


def operator_object(name: str, use: Use) -> Native | None:
    """`multiplies{}` and its like, which folds are given."""

    def run(arguments: tuple[Lazy, ...], span: Span) -> Value:
        if not arguments:
            return made
        a, b = use.evaluator.numbers(use.given(arguments).exactly(2))
        if name in ("maximize", "minimize"):
            return (max if name == "maximize" else min)(a, b, key=lambda each: each.value)
        return arithmetic.binary({"multiplies": "*", "plus": "+"}[name], a, b, span)

    made = Native(run)
    return made if name in ("multiplies", "plus", "maximize", "minimize") else None


TEMPLATES: dict[str, Handler] = {
    # CK's examples and comments shorten `sequence`, and its older half capitalizes it.
    **dict.fromkeys(("sequence", "seq", "S", "Sequence"), lambda use: Seq(use.indices())),
    **dict.fromkeys(("tuple", "Tuple", "pair"), _tuple),
    **typed("sequence_merge", _joined),
    **typed("uniform_sequence_gen", _uniform),
    **typed("arithmetic_sequence_gen", _arithmetic_sequence),
    **typed("sequence_reverse", lambda use: Seq(_joined(use).items[::-1])),
    **dict.fromkeys(("tuple_size", "tuple_size_v"), _size),
    "tuple_element_t": _element,
    "tuple_element": lambda use: (x := _element(use)) and Members(use.name.text, {"type": x}.get),
    "make_index_sequence": lambda use: Seq(_range(use, 0, *_numbers(use, 1))),
    "array": _array,
    "static_for": _static_for,
}
FUNCTIONS: dict[str, Handler] = {
    **dict.fromkeys(("make_tuple", "make_pair", "make_array", "make_multi_index"), _tuple),
    **dict.fromkeys(("merge_sequences", "to_sequence"), _joined),
    **dict.fromkeys(("container_concat", "concat_tuple", "tuple_cat"), _concatenated),
    **dict.fromkeys(("reduce_on_sequence", "container_reduce"), _reduced),
    **dict.fromkeys(
        ("generate_sequence", "generate_sequence_v2"), lambda use: _mapped(use, *_generated(use))
    ),
    "generate_tuple": lambda use: Tup(tuple(_results(use, *_generated(use)))),
    "make_sequence": lambda use: Seq(use.indices()),
    "get": _element,
}
