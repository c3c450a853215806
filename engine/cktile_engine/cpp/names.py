"""What an unqualified name means, and what a declaration evaluates to."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

from cktile_engine.cpp import arithmetic, library
from cktile_engine.cpp.blocks import Block, BlockKind, Declaration, Formal
from cktile_engine.cpp.errors import Unsupported
from cktile_engine.cpp.parameters import Wanted
from cktile_engine.cpp.scopes import Frame, Lazy, bind
from cktile_engine.cpp.stream import Code
from cktile_engine.cpp.syntax import Call, Literal, Name
from cktile_engine.cpp.values import (
    BOOL,
    SCALARS,
    Function,
    Int,
    Open,
    Scalar,
    Scope,
    Value,
    open_name,
)
from cktile_engine.findings import warning

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator

_SPECIFIERS = ("static", "inline", "constexpr", "const", "std", "ck_tile", "::")
_CHANGES = ("=", "+=", "-=", "*=", "/=", "%=", "<<=", "&=", "|=", "^=", "++", "--")


def look_up(evaluator: Evaluator, name: Name, frame: Frame) -> Value:
    frames = frame.outward()
    if evaluator.stream.texts[name.at - 1] == "::":
        frames = frames[-1:]
    for scope in frames:
        if (found := find_in(evaluator, scope, name, frame, before=name.at)) is not None:
            return found
    if (found := library.look_up(evaluator, name, frame)) is not None:
        return found
    # Pasted pieces need not be in order, so a later declaration beats none at all.
    later = [d for d in frames[-1].declared(name.text) if not _defines(d, name)]
    if later:
        return _declared(evaluator, later[:1], frames[-1], name, frame)
    return open_name(evaluator.stream.spelling(name.code), evaluator.span(name))


def find_in(
    evaluator: Evaluator, scope: Frame, name: Name, user: Frame, before: int | None = None
) -> Value | None:
    """The name in this scope or its bases. `user` is where its template arguments are read."""
    declarations = [d for d in scope.declared(name.text, before) if not _defines(d, name)]
    if declarations:
        return _declared(evaluator, declarations, scope, name, user)
    if formal := scope.formal(name.text):
        value = _argument(evaluator, scope, formal)
        if isinstance(value, Open) and name.arguments is not None:
            suffix = evaluator.stream.spelling(Code(name.at + 1, name.code.end))
            return value.extended(suffix, evaluator.span(name))
        return value
    # The names in a list of bases are not themselves inherited.
    in_head = scope.block.kind is BlockKind.STRUCT and name.at < scope.block.start
    for base in [] if in_head and before else bases(evaluator, scope, before):
        if isinstance(base, Scope):
            search = partial(find_in, evaluator, base.frame, name, user)
            if (inherited := evaluator.nested(evaluator.span(name), search)) is not None:
                return inherited
    return None


def bases(evaluator: Evaluator, scope: Frame, used_at: int | None = None) -> list[Value]:
    found = []
    for code in scope.block.bases:
        if used_at is None or code.end <= used_at:
            with suppress(Unsupported):  # then its members stay open names
                found.append(evaluator.force(Lazy(evaluator.program.parser.parse(code), scope)))
    return found


def scalar_named(evaluator: Evaluator, code: Code) -> Scalar | None:
    """The integer type that ends these specifiers, if they end in one."""
    words = [word for word in evaluator.stream.texts[slice(*code)] if word not in _SPECIFIERS]
    for first in (-3, -2, -1):
        kind = SCALARS.get(" ".join(words[first:]))
        if kind is not None:
            return kind
    return None


def as_declared(value: Value, kind: Scalar | None, evaluator: Evaluator, at: int) -> Value:
    if kind is None or not isinstance(value, Int):
        return value
    span = evaluator.stream.tokens[at].span
    if not kind.is_integer:
        raise Unsupported("floating-point arithmetic", span)
    return arithmetic.convert(value, kind)


def _defines(declaration: Declaration, name: Name) -> bool:
    """Whether the name is part of this very definition, and so means an outer one."""
    code = declaration.value
    return code is not None and declaration.template is None and code.start <= name.at < code.end


def _argument(evaluator: Evaluator, scope: Frame, formal: Formal) -> Value:
    stream = evaluator.stream
    name = open_name(formal.name, stream.tokens[formal.at].span)
    kind = scalar_named(evaluator, formal.type)
    if scope.arguments is not None and formal.name in scope.arguments:
        value = evaluator.force(scope.arguments[formal.name])
    elif formal.default is None:
        if scope.arguments is not None:
            raise Unsupported(f"how {formal.name} is deduced", name.span)
        return name
    else:
        if scope.arguments is None:
            wanted = Wanted.BOOL if kind is BOOL else Wanted.NUMBER if kind else Wanted.TYPE
            evaluator.parameters.offer(name, wanted, stream.spelling(formal.default))
            if evaluator.parameters.is_given(name):
                return name
        value = evaluator.force(Lazy(evaluator.program.parser.parse(formal.default), scope))
    if isinstance(value, Open):
        return value.through(formal.name)
    return as_declared(value, kind, evaluator, formal.at)


def _declared(
    evaluator: Evaluator, declarations: list[Declaration], scope: Frame, name: Name, user: Frame
) -> Value:
    declaration = declarations[-1]
    block, template = declaration.block, declaration.template
    arguments = tuple(Lazy(argument, user) for argument in name.arguments or ())
    span = evaluator.stream.tokens[declaration.at].span
    if any(other.is_specialization for other in scope.declared(name.text)):
        reason = f"The reader cannot follow the specializations of {name.text}"
        return open_name(evaluator.stream.spelling(name.code), evaluator.span(name), reason)
    if block and block.kind is BlockKind.FUNCTION:
        return Function(tuple(d.block for d in declarations if d.block), scope, arguments)
    if template is not None and name.arguments is not None:
        block = block or Block(BlockKind.BODY, scope.block, 0, 0, template=template)
        instance = Frame(block, scope, bind(template, arguments))
        if declaration.block:
            return Scope(instance)
        return evaluator.nested(span, lambda: _initial_value(evaluator, declaration, instance))
    if block:
        # Inside a template, its bare name means the instantiation at hand.
        own = next((frame for frame in user.outward() if frame.block is block), None)
        if own:
            return Scope(own)
        return evaluator.once(scope, declaration, span, lambda: Scope(Frame(block, scope)))
    if declaration.type and len(declarations) > 1 and declarations[-2].type:
        message = f"{name.text} is defined again here, which C++ refuses; this definition is used"
        evaluator.trace.findings.append(warning("redefinition", message, span))
    return evaluator.once(
        scope, declaration, span, lambda: _constant(evaluator, declaration, scope)
    )


def _constant(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> Value:
    try:
        value = _initial_value(evaluator, declaration, scope)
    except Unsupported as failure:
        span = evaluator.stream.tokens[declaration.at].span
        return open_name(declaration.name, span, str(failure))
    if isinstance(value, Open):
        value = value.through(declaration.name)
    code = declaration.value
    if code and declaration.type and scope.is_generic:
        is_literal = isinstance(evaluator.program.parser.parse(code), Literal)
        if isinstance(value, Int) and not is_literal:
            evaluator.trace.constants[evaluator.stream.span(code)] = value.value
    return value


def _initial_value(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> Value:
    if declaration.value is None:
        return Int(declaration.increment)
    parse = evaluator.program.parser.parse
    node = parse(declaration.value)
    if declaration.increment:
        return Int(evaluator.number(Lazy(node, scope)).value + declaration.increment)
    if declaration.type is None:
        return evaluator.value(node, scope)
    texts, specifiers = evaluator.stream.texts, declaration.type
    if isinstance(node, Call) and node.callee is None and not node.arguments:
        # `constexpr Encoding e{};` has its whole meaning in its type.
        words = range(*specifiers)
        first = next((i for i in words if texts[i] not in _SPECIFIERS), specifiers.end)
        kind = evaluator.value(parse(Code(first, specifiers.end)), scope)
        return Int(0, kind) if isinstance(kind, Scalar) else kind
    if not {"const", "constexpr"} & set(texts[slice(*specifiers)]):
        _require_unchanged(evaluator, declaration, scope.block)
    value = evaluator.value(node, scope)
    return as_declared(value, scalar_named(evaluator, specifiers), evaluator, declaration.at)


def _require_unchanged(evaluator: Evaluator, declaration: Declaration, block: Block) -> None:
    name = declaration.name
    later = evaluator.stream.texts[declaration.at + 2 : block.end]
    evaluator.program.steps += len(later) // 10
    for first, second in pairwise(later):
        if (first == name and second in _CHANGES) or (second == name and first in ("++", "--")):
            span = evaluator.stream.tokens[declaration.at].span
            raise Unsupported(f"{name}, which is assigned more than once", span)
