"""What a call does, whether it names a function, a lambda, a type or an open name."""

from contextlib import suppress
from dataclasses import replace

from cktile_engine.cpp.evaluation import names, objects, statements, templates, variables
from cktile_engine.cpp.evaluation.arithmetic import Int, Scalar
from cktile_engine.cpp.evaluation.conversions import converted, type_of
from cktile_engine.cpp.evaluation.errors import (
    Undecided,
    Undetectable,
    reason_for,
)
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.values import (
    REFERENCES,
    VOID,
    Builtin,
    Container,
    Frame,
    Function,
    Lazy,
    Open,
    Scope,
    Tup,
    Value,
    bare,
    describe,
    qualifiers_of,
)
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import Name, Node
from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.findings import Span

_STEPS_PER_MATCH = 24  # choosing an overload takes about as long as this many operations


def call(evaluator: Evaluator, node: tree.Call, frame: Frame) -> Value:
    span = evaluator.span(node)
    callee = evaluator.known_or_typed(node.callee, frame) if node.callee else None
    if callee and frame.is_probe and node.braced and qualifiers_of(callee) & REFERENCES:
        raise Unsupported("whether a reference can be constructed", span)
    callee = callee and bare(callee)
    # `Encoding()` constructs a type that the user has given.
    if isinstance(callee, Open) and node.callee:
        if not node.arguments and (node.braced or evaluator.parameters.is_given(callee)):
            return callee
        variables.forget(evaluator, node.code, frame)
        suffix = TokenRange(node.callee.code.end, node.code.end)
        return evaluator.speller.extend(callee, suffix, frame, span)
    arguments = evaluator.expand_packs(node.arguments, frame)
    if callee is None:
        return Tup(tuple(evaluator.force_all(arguments)), Container.BRACES)
    if isinstance(callee, Function) and frame.may_change:
        _evaluate_now(evaluator, arguments)
    written = node.callee.text if isinstance(node.callee, Name) else None
    if isinstance(callee, Scope) and not node.braced and written != callee.frame.block.name:
        callee = _call_operator(evaluator, callee, node) or callee
    match callee := objects.as_scalar(evaluator, callee):
        case Scope(frame=Frame(block=block)) if (
            (block.is_opaque or block.fields) and frame.is_probe and not arguments
        ):
            raise Unsupported(f"whether {block.name} can be constructed this way", span)
        case Scope():
            return objects.construct(evaluator, callee, evaluator.force_all(arguments), span)
        case Builtin():
            return callee.run(arguments, span)
        case Function():
            if isinstance(node.callee, Name) and not node.callee.owner:
                templates.refuse_unseen_overloads(evaluator, callee, arguments, span)
            try:
                return _invoke(evaluator, callee, arguments, span, is_probe=frame.is_probe)
            except Unsupported as failure:
                variables.forget(evaluator, node.code, frame)
                return evaluator.open_name(node.code, frame, reason_for(failure))
        case Scalar():
            return (
                objects.cast(evaluator, callee, arguments[0], span) if arguments else Int(0, callee)
            )
        case Tup() if _is_element(callee, node):
            return evaluator.subscript(callee, arguments[0], span)
        case Tup():
            items = Tup(tuple(evaluator.force_all(arguments)), Container.BRACES)
            # A library function may give a tuple in place of itself, which is no type.
            is_type = arguments or callee == type_of(callee)
            return converted(items, callee, span) if is_type else callee
    if arguments and callee is VOID:
        return objects.cast(evaluator, callee, arguments[0], span)
    if arguments:
        raise Unsupported(f"{describe(callee)} called with arguments", span)
    is_object = isinstance(node.callee, tree.Call) or written in evaluator.outline.variables
    if isinstance(callee, Int) and is_object and not node.braced:
        return replace(callee, wrapper=None)  # a constant's call operator gives its number
    return callee


def _is_element(callee: Tup, node: tree.Call) -> bool:
    """CK's arrays and tuples take an index in parentheses, too."""
    return len(node.arguments) == 1 and not node.braced and callee != type_of(callee)


def declared_result(evaluator: Evaluator, node: Node, frame: Frame) -> Value | None:
    """A number of the call's declared type, without running or instantiating the body."""
    if not (isinstance(node, tree.Call) and isinstance(node.callee, Name)):
        return None
    callee = evaluator.force(Lazy(node.callee, frame))
    if not isinstance(callee, Function) or not any(each.returns for each in callee.overloads):
        return None
    evaluator.spend(_STEPS_PER_MATCH, node.code)
    arguments, span = evaluator.expand_packs(node.arguments, frame), evaluator.span(node)
    with suppress(Unsupported):  # the call itself will say why
        called = templates.overload_for(evaluator, callee, arguments, span, is_probe=frame.is_probe)
        kind = objects.declared_type(evaluator, called.block.returns, called)
        if kind is VOID:
            return kind
        if isinstance(kind, Scalar):
            return objects.as_declared(evaluator, Int(0, kind), called.block.returns, called)
    return None


def _evaluate_now(evaluator: Evaluator, arguments: tuple[Lazy, ...]) -> None:
    """An argument must see its variables before the function or another argument sets them."""
    for argument in arguments:
        try:
            evaluator.force(argument)
        except (CppError, Undecided):
            variables.forget(evaluator, argument.node.code, argument.frame)


def closure(evaluator: Evaluator, node: tree.Lambda, frame: Frame) -> Function:
    """The body reads variables when it is called, so a captured copy would be wrong."""
    stream = evaluator.stream
    parts = stream.split(stream.inside(node.code.start))
    captures = [stream.texts[slice(*part)] for part in parts]
    if any("=" in capture[1:] for capture in captures):
        raise Unsupported("a capture with an initializer", evaluator.span(node))
    is_copying = any(capture[:1] not in (["&"], ["this"]) for capture in captures)
    if is_copying and variables.changeable(evaluator, frame):
        raise Unsupported("a copy of variables that may change", evaluator.span(node))
    return Function((node.block,), frame)


def apply(evaluator: Evaluator, callee: Lazy, arguments: tuple[Lazy, ...], span: Span) -> Value:
    """Calls a lambda or a function object that was handed to the library."""
    function: Value | None = evaluator.force(callee)
    if isinstance(function, Scope):
        function = _call_operator(evaluator, function, callee.node)
    if isinstance(function, Builtin):
        return function.run(arguments, span)
    if not isinstance(function, Function):
        raise Unsupported(f"a call of {evaluator.stream.spelling(callee.node.code)[:60]}", span)
    return bare(_invoke(evaluator, function, arguments, span))


def _invoke(
    evaluator: Evaluator,
    function: Function,
    arguments: tuple[Lazy, ...],
    span: Span,
    *,
    is_probe: bool = False,
) -> Value:
    def work() -> Value:
        frame = templates.overload_for(evaluator, function, arguments, span, is_probe=is_probe)
        block, title = frame.block, frame.block.name or "the lambda"
        if not block.is_defined:
            if is_probe and (kind := objects.declared_type(evaluator, block.returns, frame)):
                return kind
            raise Undetectable(f"{title}, which is defined in another file", span)
        evaluator.trace.instances[frame] = None
        result = statements.execute(evaluator, frame)
        if (
            result is None
            and block.returns
            and "void" in evaluator.stream.texts[slice(*block.returns)]
        ):
            return VOID
        if result is None and not block.is_imperative and not block.assertions:
            raise Unsupported(f"{title}, which returns nothing here", span)
        return result or VOID

    return evaluator.instantiated(span, work)


def _call_operator(evaluator: Evaluator, owner: Scope, at: Node) -> Value | None:
    name = Name(at.code, None, "operator()", at.code.start, None)
    return names.find_in(evaluator, owner.frame, name, owner.frame)
