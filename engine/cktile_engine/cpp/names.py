"""What an unqualified name means: which declaration, parameter or inherited member."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING

from msgspec import structs

from cktile_engine.cpp import declarations, library, members, packs, specializations, templates
from cktile_engine.cpp.conversions import as_declared, scalar_named
from cktile_engine.cpp.parameters import Wanted
from cktile_engine.cpp.scopes import Frame, Lazy, Pack, bind
from cktile_engine.cpp.spelling import extend, unknown
from cktile_engine.cpp.syntax.stream import Code
from cktile_engine.cpp.syntax.tree import BlockKind, Declaration, Formal, Name
from cktile_engine.cpp.text.errors import Undetectable, Unsupported
from cktile_engine.cpp.values import (
    BOOL,
    Function,
    Int,
    Members,
    Open,
    Scope,
    Tag,
    Value,
    open_name,
)
from cktile_engine.findings import warning

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluator import Evaluator


_DECLARATIONS_PER_STEP = 8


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
    if later := next((d for d in frames[-1].declared(name.text) if not _defines(d, name)), None):
        return _declared(evaluator, [later], frames[-1], name, frame)
    return unknown(evaluator, name.code, frame)


def find_in(
    evaluator: Evaluator, scope: Frame, name: Name, user: Frame, before: int | None = None
) -> Value | None:
    """The name in this scope or its bases. `user` is where its template arguments are read."""
    if scope.variables and name.text in scope.variables:
        if isinstance(current := scope.variables[name.text], Exception):
            raise current.with_traceback(None)
        return current
    if name.text in scope.block.declarations:
        visible = scope.declared(name.text, before)
        evaluator.spend(len(visible) // _DECLARATIONS_PER_STEP, name.code)
        visible = [d for d in visible if before is None or not _defines(d, name)]
        # CK's own headers define these, and so does a reproducer that does without them.
        is_ours = name.text in library.CORE and scope.block.kind is BlockKind.NAMESPACE
        if visible and not (is_ours and visible[0].template is not None):
            return _declared(evaluator, visible, scope, name, user)
    if formal := scope.formal(name.text):
        value = _argument(evaluator, scope, formal)
        if isinstance(value, Open) and name.arguments is not None:
            suffix = Code(name.at + 1, name.code.end)
            return extend(evaluator, value, suffix, user, evaluator.span(name))
        if isinstance(value, Scope) and name.arguments is not None and value.frame.parent:
            # A template that was passed as an argument.
            named = structs.replace(name, text=value.frame.block.name)
            return find_in(evaluator, value.frame.parent, named, user)
        return value
    if not scope.block.bases:
        return None
    # The names in a list of bases are not themselves inherited.
    in_head = scope.block.kind is BlockKind.STRUCT and name.at < scope.block.start
    for base in [] if in_head and before else bases(evaluator, scope, before):
        inherited = None
        if isinstance(base, Scope):
            search = partial(find_in, evaluator, base.frame, name, user)
            inherited = evaluator.nested(evaluator.span(name), search)
            if inherited is not None and before and scope.block.kind is not BlockKind.STRUCT:
                inherited = _nearer(evaluator, scope, base.frame, name, user) or inherited
        # A namespace of layout tags would answer to any name.
        elif not (isinstance(base, Members) and base.find is Tag):
            inherited = members.built_in(evaluator, base, name, user)
        if inherited is not None:
            return inherited
    return None


def _nearer(
    evaluator: Evaluator, scope: Frame, namespace: Frame, name: Name, user: Frame
) -> Value | None:
    """`using namespace` puts its names into the nearest scope that holds both, and no nearer."""
    around = namespace.block.ancestry()
    between = takewhile(lambda frame: frame.block not in around, scope.outward()[1:])
    return next(filter(None, (find_in(evaluator, f, name, user, name.at) for f in between)), None)


def is_complete(evaluator: Evaluator, scope: Frame) -> bool:
    """Whether the source shows every member of this struct, inherited ones included."""
    block, found = scope.block, bases(evaluator, scope)
    if block.kind is not BlockKind.STRUCT or evaluator.stream.texts[block.end - 1] != "}":
        return False
    return len(found) == len(block.bases) and all(
        isinstance(base, Int) or (isinstance(base, Scope) and is_complete(evaluator, base.frame))
        for base in found
    )


def bases(evaluator: Evaluator, scope: Frame, used_at: int | None = None) -> list[Value]:
    """`used_at` is an unqualified name's place. C++ looks for that in no dependent base."""
    found, texts = [], evaluator.stream.texts
    for code in scope.block.bases:
        evaluator.spend(1, code)
        is_dependent = any(each.name in texts[slice(*code)] for each in scope.block.template)
        if used_at is None or (code.end <= used_at and not is_dependent):
            with suppress(Unsupported):  # then its members stay open names
                found.append(evaluator.force(Lazy(evaluator.program.parser.parse(code), scope)))
    return found


def _defines(declaration: Declaration, name: Name) -> bool:
    """Whether the name is part of this very definition, and so means an outer one."""
    code = declaration.value
    return code is not None and declaration.template is None and code.start <= name.at < code.end


def _argument(evaluator: Evaluator, scope: Frame, formal: Formal) -> Value:
    stream = evaluator.stream
    name = open_name(formal.name, stream.span_at(formal.at))
    kind = scalar_named(evaluator, formal.type)
    argument = None if scope.arguments is None else templates.argument_for(evaluator, scope, formal)
    if isinstance(argument, Pack) or formal.is_pack:
        raise Unsupported(f"the pack {formal.name} without its '...'", name.span)
    if argument:
        value = evaluator.force(argument)
        if isinstance(value, Int) and formal in scope.block.template and not formal.is_type:
            value = replace(value, is_constant=False)
    elif formal.default is None:
        if scope.arguments is not None:
            raise Unsupported(f"how {formal.name} is deduced", name.span)
        return name
    else:
        if scope.arguments is None:
            # The enumerators of a 2D pattern are known by name, as types are.
            is_named = formal.is_type or "tile_distribution_pattern" in stream.spelling(formal.type)
            wanted = Wanted.BOOL if kind is BOOL else Wanted.TYPE if is_named else Wanted.NUMBER
            evaluator.parameters.offer(name, wanted, stream.spelling(formal.default))
            if evaluator.parameters.is_given(name):
                return name
        value = evaluator.force(Lazy(evaluator.program.parser.parse(formal.default), scope))
    if isinstance(value, Open):
        value = value.through(formal.name)
    return value if formal.is_type else as_declared(evaluator, value, formal.type, scope)


def _declared(
    evaluator: Evaluator, visible: list[Declaration], scope: Frame, name: Name, user: Frame
) -> Value:
    if scope.block.template and name.text in evaluator.program.outline.specialized_members:
        raise Unsupported(f"{name.text}, which is specialized by itself", evaluator.span(name))
    if any(each.block and each.block.kind is BlockKind.FUNCTION for each in visible):
        imports = (_imported(evaluator, d, scope, name, user) for d in visible if d.is_import)
        span = evaluator.span(name)
        if evaluator.nested(span, lambda: any(isinstance(each, Function) for each in imports)):
            raise Unsupported(f"the overloads of {name.text} from several scopes", span)
        arguments = packs.spread(evaluator, name.arguments, user)
        return Function(tuple(d.block for d in visible if d.block), scope, arguments)
    declaration = visible[-1]
    block, span = declaration.block, evaluator.stream.span_at(declaration.at)
    if declaration.is_import:
        return evaluator.nested(span, partial(_imported, evaluator, declaration, scope, name, user))
    if declaration.template is not None and name.arguments is not None:
        return evaluator.instantiated(span, partial(_instance, evaluator, scope, name, user))
    # Inside a template, its bare name means the instantiation at hand.
    for frame in user.outward():
        if frame.block.name == name.text and frame.block.parent is scope.block:
            return Scope(frame)
    if block:
        return evaluator.once(scope, declaration, span, lambda: Scope(Frame(block, scope)))
    if declaration.template is not None and declaration.value is None:
        return unknown(evaluator, name.code, user)
    if declaration.type and len(visible) > 1 and visible[-2].type:
        message = f"{name.text} is defined again here, which C++ refuses; this definition is used"
        evaluator.trace.findings.append(warning("redefinition", message, span))
    return declarations.constant(evaluator, declaration, scope)


def _imported(
    evaluator: Evaluator, declaration: Declaration, scope: Frame, name: Name, user: Frame
) -> Value:
    assert declaration.value
    path = evaluator.program.parser.parse(declaration.value)
    if not (isinstance(path, Name) and path.owner):
        return library.look_up(evaluator, name, user) or unknown(evaluator, name.code, user)
    owner = evaluator.value(path.owner, scope)
    if isinstance(owner, Open):
        here, suffix = unknown(evaluator, name.code, user), evaluator.stream.spelling(name.code)
        there = owner.extended(f"::{suffix}", here.span)
        return replace(here, aliases=(*here.aliases, there.name, there.resolved))
    if isinstance(owner, Members) and owner.name == library.NAMESPACE and scope.parent is None:
        return library.look_up(evaluator, name, user) or unknown(evaluator, name.code, user)
    return members.of_known(evaluator, owner, name, user)


def _instance(evaluator: Evaluator, scope: Frame, name: Name, user: Frame) -> Value:
    # A specialization counts wherever it stands, since it precedes the instantiation.
    primaries = [each for each in scope.declared(name.text) if each.pattern is None]
    arguments = packs.spread(evaluator, name.arguments, user)
    arguments = templates.with_defaults(evaluator, name.text, arguments, scope)
    found = None
    if written := scope.block.specializations.get(name.text):
        options = specializations.possible(evaluator, written, arguments)
        try:
            found = templates.specialization_for(evaluator, options, arguments, scope)
        except Unsupported as failure:
            reason = None if isinstance(failure, Undetectable) else str(failure)
            return unknown(evaluator, name.code, user, reason)
    defined = [each for each in primaries if each.block or each.value]
    if found is None and not defined:
        return unknown(evaluator, name.code, user)
    declaration, bound = found or (defined[-1], bind(defined[-1].template or (), arguments))
    if declaration.block:
        return Scope(Frame(declaration.block, scope, bound, arguments))
    try:
        return declarations.initial_value(
            evaluator, declaration, scope.binding(declaration.template or (), bound)
        )
    except Undetectable:
        return unknown(evaluator, name.code, user)
    except Unsupported as failure:
        return unknown(evaluator, name.code, user, str(failure))
