"""The values of constants and variables, and which variables may have changed unseen."""

from cktile_engine.cpp.evaluation import objects
from cktile_engine.cpp.evaluation.arithmetic import BOOL, INT, SCALARS, Int, Scalar
from cktile_engine.cpp.evaluation.conversions import NO_ITEMS, converted
from cktile_engine.cpp.evaluation.errors import (
    Undecided,
    reason_for,
    value_or_raise,
)
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.program import SharedConstant
from cktile_engine.cpp.evaluation.values import (
    REFERENCES,
    VOID,
    Container,
    Frame,
    Function,
    Known,
    Lazy,
    Open,
    Scope,
    Tup,
    Value,
    Variables,
    bare,
    open_name,
    qualified,
    qualifiers_of,
    through,
)
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.parser import ASSIGNMENTS
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import LOCAL, UNSURE, Declaration, Node
from cktile_engine.cpp.text.errors import CppError, Unsupported

_INCREMENTS = {"++", "--"}


def variable(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> Value:
    """The value that a variable starts with, in a function that runs in order."""
    value = initial_value(evaluator, declaration, scope.uncached())
    named = evaluator.stream.texts[slice(*declaration.value or (0, 0))]
    is_reference = qualifiers_of(value) & {UNSURE, *REFERENCES}
    if is_reference and any(name in named for _, name in changeable(evaluator, scope)):
        span = evaluator.stream.span_at(declaration.at)
        raise Unsupported(f"{declaration.name}, a reference to a variable", span)
    return through(value, declaration.name)


def changeable(evaluator: Evaluator, frame: Frame) -> list[tuple[Variables, str]]:
    """The visible non-const numeric variables, and the lambdas that can see them."""
    found = []
    for scope in frame.enclosing() if frame.may_change else ():
        if (variables := scope.variables) is None or scope.block.kind not in LOCAL:
            continue
        for formal in scope.block.parameters:
            if "const" not in evaluator.stream.texts[slice(*formal.type)]:
                found.append((variables, formal.name))
        for name, value in variables.items():
            if not isinstance(value, Exception):
                is_data = isinstance(bare(value), Int | Tup | Scope | Open)
                if isinstance(bare(value), Function) or (
                    is_data and "const" not in qualifiers_of(value)
                ):
                    found.append((variables, name))
    return found


def forget(evaluator: Evaluator, code: TokenRange, frame: Frame) -> None:
    """Invalidate the variables if skipped code names one, since it may have changed any of them."""
    at_risk = changeable(evaluator, frame)
    if not {name for _, name in at_risk}.isdisjoint(evaluator.stream.texts[slice(*code)]):
        span = evaluator.stream.span(code)
        for variables, name in at_risk:
            if isinstance(old := variables.get(name, VOID), Exception) or not isinstance(
                bare(old), Function
            ):
                what = f"what line {span.line_in(evaluator.stream.source)} does to {name}"
                variables[name] = Unsupported(what, span)


def constant(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> Value:
    """A number that is defined outside all templates is worked out once for all encodings.

    Each encoding has its own evaluator, to learn which open names it alone asks for. Such a
    constant gets one too, and whoever uses the constant takes over its open names and its trace.
    """
    if not _is_shared(evaluator, declaration, scope):
        return _own_constant(evaluator, declaration, scope)
    outcome, parameters, trace = _shared(evaluator, declaration, scope)
    here = TokenRange(declaration.at, declaration.at)
    evaluator.spend(len(parameters.asked) + len(trace.findings), here)
    evaluator.parameters.absorb(parameters)
    if isinstance(outcome, Undecided) and outcome.names & evaluator.parameters.answered:
        return _own_constant(evaluator, declaration, scope)  # this one knows an alias of the name
    evaluator.trace.absorb(trace)
    return value_or_raise(outcome)


def _own_constant(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> Value:
    specifiers = evaluator.stream.texts[slice(*declaration.type)] if declaration.type else ["const"]
    try:
        if {"const", "constexpr"}.isdisjoint(specifiers) and not declaration.is_field:
            _require_unchanged(evaluator, declaration, scope)
        value = initial_value(evaluator, declaration, scope)
    except Unsupported as failure:
        span = evaluator.stream.span_at(declaration.at)
        return open_name(declaration.name, span, reason_for(failure))
    code, number = declaration.value, bare(value)
    is_shown = declaration.type and isinstance(number, Int) and scope.is_generic
    if is_shown and code and not isinstance(evaluator.parser.parse(code), tree.Literal):
        assert isinstance(number, Int)
        evaluator.trace.constants.own[evaluator.stream.span(code)] = number.value
    return through(value, declaration.name)


def _is_shared(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> bool:
    """Only numbers are shared, since other values may hold the frames of one evaluator."""
    if not (declaration.type and declaration.value) or declaration.extent:
        return False
    return evaluator.stream.texts[declaration.type.end - 1] in SCALARS and not any(
        each.block.template or each.block.parameters or each.variables is not None
        for each in scope.enclosing()
    )


def _shared(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> SharedConstant:
    kept = evaluator.program.shared
    if declaration in kept:
        if (found := kept[declaration]) is None:
            raise evaluator.program.cycle(evaluator.stream.span_at(declaration.at))
        return found
    own, kept[declaration] = evaluator.fork(), None
    outcome: Value | CppError | Undecided
    try:
        outcome = _own_constant(own, declaration, own.generic_frame(scope.block))
    except (CppError, Undecided) as failure:
        outcome = failure.with_traceback(None)
    finally:
        del kept[declaration]
    found = SharedConstant(outcome, own.parameters, own.trace)
    # Whether a limit is reached depends on who asks.
    if not (isinstance(outcome, CppError) and outcome.finding.code == "limit"):
        kept[declaration] = found
    return found


def initial_value(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> Value:
    stream, specifiers = evaluator.stream, declaration.type
    node = evaluator.parser.parse(declaration.value) if declaration.value else None
    span = stream.span_at(declaration.at)
    if declaration.enum:
        number = evaluator.number(Lazy(node, scope)) if node else Int(0)
        kind = objects.as_scalar(evaluator, Scope(Frame(declaration.enum, scope)))
        value = converted(Int(number.value + declaration.increment), kind, span)
        if value != Int(number.value + declaration.increment):
            raise Unsupported(f"the type of {declaration.name}, which is too large for int", span)
        return value
    if specifiers is None:
        if node is None:
            raise Unsupported(f"the type {declaration.name}", span)
        return evaluator.typed(node, scope)
    if declaration.extent:
        value = _array(evaluator, declaration, node, scope)
    elif node is None:
        # `constexpr Encoding e;` has its whole meaning in its type.
        if isinstance(objects.declared_type(evaluator, specifiers, scope), Scalar | None):
            raise Unsupported(f"{declaration.name}, which is given no value", span)
        value = objects.as_declared(evaluator, NO_ITEMS, specifiers, scope)
    elif declaration.element is not None:
        index = Lazy(Known(node.code, declaration.element), scope)
        whole = evaluator.resolve(Lazy(node, scope), Wanted.SEQUENCE)
        item = bare(evaluator.subscript(whole, index, evaluator.span(node)))
        value = objects.as_declared(evaluator, item, specifiers, scope)
    elif declaration.name in evaluator.outline.concepts:
        return Int(int(evaluator.holds(node, scope)), BOOL)
    else:
        value = objects.initialized(evaluator, node, specifiers, scope)
    return qualified(value, ["const"]) if "constexpr" in stream.texts[slice(*specifiers)] else value


def _array(evaluator: Evaluator, array: Declaration, node: Node | None, scope: Frame) -> Value:
    stream, span = evaluator.stream, evaluator.stream.span_at(array.at)
    value = evaluator.evaluate(node, scope) if node else NO_ITEMS
    kind = objects.declared_type(evaluator, array.type, scope) or INT
    brackets = [array.at + 1]
    while stream.texts[stream.after(brackets[-1])] == "[":
        brackets.append(stream.after(brackets[-1]))
    for extent in map(stream.inside, reversed(brackets)):
        size = len(value.items) if isinstance(value, Tup) else 0
        if not extent.is_empty:
            size = evaluator.number(Lazy(evaluator.parser.parse(extent), scope)).value
        evaluator.spend(size * (len(kind.items) if isinstance(kind, Tup) else 1), extent)
        kind = Tup((kind,) * size, Container.C_ARRAY)
    return converted(value, kind, span)


def _require_unchanged(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> None:
    name = declaration.name
    later = evaluator.stream.texts[declaration.at + 2 : scope.block.end]
    evaluator.spend(len(later) // 10, TokenRange(declaration.at, declaration.at))
    if any(text == name and _is_changed(later, at) for at, text in enumerate(later)):
        span = evaluator.stream.span_at(declaration.at)
        raise Unsupported(f"{name}, which is assigned more than once", span)


def _is_changed(texts: list[str], at: int) -> bool:
    # `>>=` is three tokens, since each `>` may close a template's arguments.
    is_assigned = any("".join(texts[at + 1 : at + 1 + width]) in ASSIGNMENTS for width in (1, 3))
    return is_assigned or not _INCREMENTS.isdisjoint(texts[max(at - 1, 0) : at + 2])
