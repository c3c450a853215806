"""Parameter packs: `Is...`, `sizeof...(Is)` and folds."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

from cktile_engine.cpp import arithmetic, templates
from cktile_engine.cpp.parameters import Wanted
from cktile_engine.cpp.scopes import Frame, Lazy, Pack
from cktile_engine.cpp.syntax.tree import Binary, Expansion, Fold, Formal, Name, Node
from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.cpp.values import Known, Seq, Tup, Value, open_name

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator


def spread(evaluator: Evaluator, nodes: tuple[Node, ...] | None, frame: Frame) -> tuple[Lazy, ...]:
    """A list of arguments, with its packs expanded."""
    arguments: list[Lazy] = []
    for node in nodes or ():
        if isinstance(node, Expansion):
            arguments += expand(evaluator, node.pattern, frame)
        else:
            arguments.append(Lazy(node, frame))
    return tuple(arguments)


def expand(evaluator: Evaluator, pattern: Node, frame: Frame) -> tuple[Lazy, ...]:
    packs = {
        formal: _items(evaluator, formal, scope, pattern)
        for formal, scope in _packs_in(evaluator, pattern, frame)
    }
    if len({len(items) for items in packs.values()}) != 1:
        raise Unsupported("this '...', which has no pack of one size", evaluator.span(pattern))
    evaluator.spend(sum(map(len, packs.values())), pattern.code)
    if isinstance(pattern, Name) and pattern.owner is None and pattern.arguments is None:
        return next(iter(packs.values()))  # the very arguments, which keep their names
    single = tuple(replace(formal, is_pack=False) for formal in packs)
    names = [formal.name for formal in packs]
    return tuple(
        Lazy(pattern, frame.binding(single, dict(zip(names, items, strict=True))))
        for items in zip(*packs.values(), strict=True)
    )


def fold(evaluator: Evaluator, node: Fold, frame: Frame) -> Value:
    operands: list[Lazy] = []
    for side in filter(None, (node.left, node.right)):
        has_pack = _packs_in(evaluator, side, frame)
        operands += expand(evaluator, side, frame) if has_pack else [Lazy(side, frame)]
    known: list[Node] = [Known(node.code, number) for number in evaluator.numbers(operands)]
    if not known:
        if node.operator not in ("&&", "||"):
            raise CppError("arguments", "This fold has an empty pack", evaluator.span(node))
        return arithmetic.truth(node.operator == "&&")
    if node.left and _packs_in(evaluator, node.left, frame):
        whole = reduce(lambda b, a: Binary(node.code, node.operator, a, b), reversed(known))
    else:
        whole = reduce(lambda a, b: Binary(node.code, node.operator, a, b), known)
    return evaluator.value(whole, frame)


def _packs_in(evaluator: Evaluator, node: Node, frame: Frame) -> list[tuple[Formal, Frame]]:
    texts, found = evaluator.stream.texts, {}
    for at in range(*node.code):
        is_counted = at > node.code.start + 1 and texts[at - 2 : at] == ["...", "("]
        if texts[at - 1] in ("::", ".") or texts[at + 1 : node.code.end][:1] == ["..."]:
            continue
        if evaluator.stream.is_name(at) and not is_counted:
            scope = next((each for each in frame.outward() if each.formal(texts[at])), None)
            if scope and (formal := scope.formal(texts[at])) and formal.is_pack:
                found[formal] = scope
    return list(found.items())


def _items(evaluator: Evaluator, formal: Formal, scope: Frame, use: Node) -> tuple[Lazy, ...]:
    if scope.arguments is None:
        name = open_name(formal.name, evaluator.stream.span_at(formal.at))
        value = evaluator.settled(name, Wanted.SEQUENCE)
        items = value.items if isinstance(value, Seq | Tup) else (value,)
        return tuple(Lazy(Known(use.code, item), scope) for item in items)
    pack = templates.argument_for(evaluator, scope, formal)
    return pack.items if isinstance(pack, Pack) else ()
