"""CK's sequences, tuples and arrays: their members, and the functions that make and fold them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, reduce

from cktile_engine.cpp.ck.calls import Handler, LibraryCall, once_known, type_trait
from cktile_engine.cpp.evaluation import arithmetic, functions, objects
from cktile_engine.cpp.evaluation.arithmetic import INT, SIZE, Int, Scalar, constant
from cktile_engine.cpp.evaluation.conversions import converted, type_of
from cktile_engine.cpp.evaluation.errors import gather
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.values import (
    VOID,
    Builtin,
    Container,
    Lazy,
    LibraryType,
    Seq,
    Tup,
    Value,
    as_value,
    bare,
    checked_index,
    qualified,
    qualifiers_of,
)
from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.findings import Span

_Items = tuple[int, ...]
OPERATORS = {"multiplies": "*", "plus": "+", "minus": "-", "maximize": ">", "minimize": "<"}


def member(owner: Seq | Tup, call: LibraryCall) -> Value | None:
    """`call` holds the member's template arguments."""
    name = call.name.text
    is_std = owner.is_std if isinstance(owner, Seq) else owner.kind.value.startswith("std")
    if name == "size":
        is_tuple = isinstance(owner, Tup) and owner.kind is Container.TUPLE
        return Int(len(owner.items), SIZE if is_std or is_tuple else INT)
    if name == "type" and not is_std:
        return owner
    if isinstance(owner, Seq) and name in ("value_type", "is_static"):
        return arithmetic.truth(True) if name == "is_static" else SIZE if is_std else INT
    if name in ("at", "get"):
        # An index among the template arguments is a constant.
        call = call.with_arguments(
            tuple(
                i
                for x in call.arguments
                for i in x.holding([constant(call.evaluator.number(x).value)])
            )
        )
        return call.method(lambda c: c.evaluator.subscript(owner, c.exactly(1)[0], c.span))
    if name in ("front", "back") or (name in ("first", "second") and is_std):
        end = 0 if name in ("front", "first") else len(owner.items) - 1
        item = as_value(owner.items[checked_index(end, owner, call.span)])
        return (
            replace(item, wrapper=arithmetic.Wrapper.CK)
            if isinstance(owner, Seq) and isinstance(item, Int)
            else item
        )
    if isinstance(owner, Seq) and name in ("sum", "product"):
        call.evaluator.spend(len(owner.items), call.name.code)
        combine = partial(arithmetic.binary, "+" if name == "sum" else "*", span=call.span)
        return reduce(combine, (Int(int(each)) for each in owner.items), Int(int(name != "sum")))
    if isinstance(owner, Seq) and name == "transform":
        return call.method(lambda c: _mapped(c, c.exactly(1)[0], map(Int, owner.items)))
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
        raise CppError(
            "arguments", f"{list(places)} is not a permutation of this sequence's indices", span
        )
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


def _results(call: LibraryCall, function: Lazy, numbers: Iterable[Int]) -> list[Value]:
    indices = function.holding(numbers)
    return gather(
        partial(functions.apply, call.evaluator, function, (i,), call.span) for i in indices
    )


def _mapped(call: LibraryCall, function: Lazy, numbers: Iterable[Int]) -> Seq:
    results = function.holding(_results(call, function, numbers))
    return Seq(call.with_arguments(results).indices())


def _generated(call: LibraryCall) -> tuple[Lazy, Iterable[Int]]:
    function, size = call.exactly(2)
    return function, map(constant, _range(call, 0, call.evaluator.number(size).value))


def _static_for(call: LibraryCall) -> Value:
    def run(arguments: tuple[Lazy, ...], span: Span) -> Value:
        if not arguments:
            return loop  # the braces that construct it
        start, stop, step = _numbers(call, 3)
        numbers = _range(call, start, stop, step)
        if start + step * len(numbers) != stop:
            message = f"static_for does not reach {stop} from {start} in steps of {step}"
            raise CppError("static-assert", message, call.span)
        for number in numbers:
            _results(call, arguments[0], [constant(number)])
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
    *element, size = call.exactly(1 if call.name.text == "multi_index" else 2)
    kind = call.evaluator.force_type(element[0]) if element else INT
    items = (kind,) * len(_range(call, 0, call.evaluator.number(size).value))
    if call.name.text == "thread_buffer":
        return Tup(items, Container.THREAD_BUFFER)
    return Tup(items, Container.STD_ARRAY if call.is_std else Container.ARRAY)


def _tuple_kind(call: LibraryCall) -> Container:
    is_pair = "pair" in call.name.text
    return (
        Container.STD_PAIR if is_pair else Container.STD_TUPLE if call.is_std else Container.TUPLE
    )


def _tuple_type(call: LibraryCall) -> Tup:
    items = gather(partial(call.evaluator.force_type, each) for each in call.arguments)
    return Tup(tuple(items), _tuple_kind(call))


def _tuple(call: LibraryCall) -> Tup:
    return Tup(tuple(call.evaluator.force_all(call.arguments)), _tuple_kind(call))


def _made_array(call: LibraryCall) -> Tup:
    items = call.evaluator.force_all(call.arguments)
    if call.name.text == "make_multi_index":
        items = [converted(item, INT, call.span) for item in items]
    elif len({type_of(item) for item in items if isinstance(item, Int)}) > 1:
        raise Unsupported("the common type of this array's items", call.span)
    return Tup(tuple(items), Container.ARRAY)


def _number_tuple(call: LibraryCall) -> Tup:
    numbers = _flat(call, Wanted.NUMBER if call.name.text == "number_tuple" else Wanted.SEQUENCE)
    return Tup(tuple(constant(int(number)) for number in numbers))


def _concatenated(call: LibraryCall) -> Value:
    evaluator = call.evaluator
    parts = gather(partial(evaluator.resolve, x, Wanted.SEQUENCE) for x in call.arguments)
    if not all(isinstance(part, Tup) for part in parts):
        return _joined(call)
    items = tuple(item for part in parts if isinstance(part, Tup) for item in part.items)
    evaluator.spend(len(items), call.name.code)
    return Tup(items, parts[0].kind if parts and isinstance(parts[0], Tup) else Container.TUPLE)


def _reduced(call: LibraryCall) -> Value:
    """`container_reduce` passes the item first, and `reduce_on_sequence` the total, as ints."""
    evaluator, is_plain = call.evaluator, call.name.text == "reduce_on_sequence"
    whole, function, total, *bounds = (
        call.arguments if 3 < len(call.arguments) <= 6 else call.exactly(3)
    )
    items = container(call, whole).items
    given = [each.value for each in evaluator.numbers(bounds)]
    start, stop, step = *given, *(0, len(items), 1)[len(given) :]
    for place in _range(call, start, stop, step):
        item = evaluator.subscript(
            container(call, whole), whole.holding([constant(place)])[0], call.span
        )
        pair = (*whole.holding([bare(item)]), total)
        if is_plain:
            pair = whole.holding(
                objects.cast(evaluator, INT, each, call.span) for each in reversed(pair)
            )
        (total,) = whole.holding([functions.apply(evaluator, function, pair, call.span)])
    return objects.cast(evaluator, INT, total, call.span) if is_plain else evaluator.force(total)


def _element(call: LibraryCall) -> Value | None:
    """If the tuple is an open name, the user is asked for this element and not for all of it."""
    index, whole = call.exactly(2)
    if call.evaluator.parameters.lacks(call.evaluator.force(whole)):
        return None
    if isinstance(call.evaluator.force(index), Scalar):
        raise Unsupported("an element that is chosen by its type", call.span)
    found = container(call, whole)
    if call.name.text == "get":
        return call.evaluator.subscript(found, index, call.span)
    item = found.items[checked_index(call.evaluator.number(index).value, found, call.span)]
    return qualified(as_value(item), qualifiers_of(call.evaluator.force_type(whole)))


def container(call: LibraryCall, argument: Lazy) -> Seq | Tup:
    value = call.evaluator.resolve(argument, Wanted.SEQUENCE)
    if not isinstance(value, Seq | Tup):
        raise call.evaluator.mismatch(argument, "a tuple", value)
    return value


def _size(call: LibraryCall) -> Int:
    wrapper = arithmetic.Wrapper.TRAIT if call.name.text == "tuple_size" else None
    return Int(len(container(call, call.exactly(1)[0]).items), SIZE, wrapper=wrapper)


def operator_object(call: LibraryCall) -> Builtin:
    """`multiplies{}` and its like, which folds are given. `call` holds the template arguments."""
    mark = OPERATORS[call.name.text]

    def run(arguments: tuple[Lazy, ...], span: Span) -> Value:
        if not arguments:
            return made
        a, b = call.evaluator.numbers(call.with_arguments(arguments).exactly(2))
        kinds = [
            each for each in call.evaluator.force_all(call.arguments) if isinstance(each, Scalar)
        ]
        if kinds:
            a, b = arithmetic.convert(a, kinds[0]), arithmetic.convert(b, kinds[-1])
        result = arithmetic.binary(mark, a, b, span)
        if mark in "<>":
            return a if result.value else b
        return arithmetic.convert(result, kinds[0]) if kinds and call.is_std else result

    made = Builtin(run)
    return made


TEMPLATES: dict[str, Handler] = {
    # CK's examples and comments shorten `sequence`, and its older half capitalizes it.
    **dict.fromkeys(("sequence", "seq", "S", "Sequence"), lambda call: Seq(call.indices())),
    **dict.fromkeys(("tuple", "Tuple", "pair"), _tuple_type),
    **type_trait("sequence_merge", _joined),
    **type_trait("uniform_sequence_gen", _uniform),
    **type_trait("arithmetic_sequence_gen", _arithmetic_sequence),
    **type_trait("sequence_reverse", lambda call: Seq(_joined(call).items[::-1])),
    **dict.fromkeys(("tuple_size", "tuple_size_v"), _size),
    "tuple_element_t": _element,
    "tuple_element": lambda c: (x := _element(c)) and LibraryType(c.name.text, {"type": x}.get),
    "array": _array,
    **dict.fromkeys(("thread_buffer", "multi_index"), once_known(_array)),
    "make_index_sequence": lambda call: Seq(_range(call, 0, *_numbers(call, 1)), call.is_std),
    "index_sequence": lambda call: Seq(call.indices(), is_std=True),
    "number_tuple": _number_tuple,
    "static_for": _static_for,
}
FUNCTIONS: dict[str, Handler] = {
    **dict.fromkeys(("make_tuple", "make_pair"), _tuple),
    **dict.fromkeys(("make_array", "make_multi_index"), _made_array),
    "to_number_tuple": _number_tuple,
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
