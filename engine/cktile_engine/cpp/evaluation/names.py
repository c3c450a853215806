"""What a name means: which declaration it refers to, and the value that the declaration gives it.

A name that neither the source nor the library declares is an open name, and so is one whose
definition the reader cannot follow.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING

from msgspec import structs

from cktile_engine.cpp.evaluation import arithmetic, templates
from cktile_engine.cpp.evaluation.arithmetic import BOOL, SCALARS, Int, Scalar
from cktile_engine.cpp.evaluation.errors import NoMember, Undecided, reason_for, value_or_raise
from cktile_engine.cpp.evaluation.open_names import Wanted
from cktile_engine.cpp.evaluation.program import SharedConstant
from cktile_engine.cpp.evaluation.values import (
    LIBRARY_NAMESPACE,
    LIBRARY_NAMESPACE_NAMES,
    Frame,
    Function,
    Known,
    Lazy,
    LibraryType,
    Open,
    Pack,
    Scope,
    Tag,
    Tup,
    Value,
    bind,
    describe,
    open_name,
)
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.parser import ASSIGNMENTS
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import Block, BlockKind, Declaration, Formal, Name, Node
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.findings import Span, warning

if TYPE_CHECKING:
    from cktile_engine.cpp.evaluation.evaluator import Evaluator


_DECLARATIONS_PER_STEP = 8
_SPECIFIERS = ("static", "inline", "constexpr", "const", "std", "ck_tile", "::")
_INCREMENTS = {"++", "--"}


# Unqualified names


def look_up(evaluator: Evaluator, name: Name, frame: Frame) -> Value:
    frames = frame.enclosing()
    if evaluator.stream.texts[name.at - 1] == "::":
        frames = frames[-1:]
    for scope in frames:
        if (found := find_in(evaluator, scope, name, frame, before=name.at)) is not None:
            return found
    if (found := evaluator.library.look_up(evaluator, name, frame)) is not None:
        return found
    # Pasted pieces need not be in order, so a later declaration beats none at all.
    if later := next((d for d in frames[-1].declared(name.text) if not _encloses(d, name)), None):
        return _declared(evaluator, [later], frames[-1], name, frame)
    return evaluator.open_name(name.code, frame)


def find_in(
    evaluator: Evaluator, scope: Frame, name: Name, user: Frame, before: int | None = None
) -> Value | None:
    """The name in this scope or its bases. `user` is where its template arguments are read."""
    if scope.variables and name.text in scope.variables:
        return value_or_raise(scope.variables[name.text])
    if name.text in scope.block.declarations:
        visible = scope.declared(name.text, before)
        evaluator.spend(len(visible) // _DECLARATIONS_PER_STEP, name.code)
        visible = [d for d in visible if before is None or not _encloses(d, name)]
        # CK's own headers define these, and so does a reproducer that does without them.
        is_ck = name.text in evaluator.library.reserved and scope.block.kind is BlockKind.NAMESPACE
        if visible and not (is_ck and visible[0].template is not None):
            return _declared(evaluator, visible, scope, name, user)
    if formal := scope.formal(name.text):
        value = _argument(evaluator, scope, formal)
        if isinstance(value, Open) and name.arguments is not None:
            suffix = TokenRange(name.at + 1, name.code.end)
            return evaluator.speller.extend(value, suffix, user, evaluator.span(name))
        if isinstance(value, Scope) and name.arguments is not None and value.frame.parent:
            # A template that was passed as an argument.
            named = structs.replace(name, text=value.frame.block.name)
            return find_in(evaluator, value.frame.parent, named, user)
        return value
    if not scope.block.bases:
        return None
    # The names in a list of bases are not themselves inherited.
    in_head = scope.block.kind is BlockKind.STRUCT and name.at < scope.block.start
    for base in [] if in_head and before else _bases(evaluator, scope, before):
        inherited = None
        if isinstance(base, Scope):
            search = partial(find_in, evaluator, base.frame, name, user)
            inherited = evaluator.nested(evaluator.span(name), search)
            if inherited is not None and before and scope.block.kind is not BlockKind.STRUCT:
                inherited = _hiding(evaluator, scope, base.frame, name, user) or inherited
        # A namespace of layout tags would answer to any name.
        elif not (isinstance(base, LibraryType) and base.find is Tag):
            inherited = evaluator.library.member(evaluator, base, name, user)
        if inherited is not None:
            return inherited
    return None


def _hiding(
    evaluator: Evaluator, scope: Frame, namespace: Frame, name: Name, user: Frame
) -> Value | None:
    """`using namespace` puts its names into the nearest scope that holds both, and no nearer."""
    around = namespace.block.ancestry()
    between = takewhile(lambda frame: frame.block not in around, scope.enclosing()[1:])
    return next(filter(None, (find_in(evaluator, f, name, user, name.at) for f in between)), None)


@stack.recursive
def _is_complete(evaluator: Evaluator, scope: Frame) -> bool:
    """Whether the source shows every member of this struct, inherited ones included."""
    block, found = scope.block, _bases(evaluator, scope)
    if block.kind is not BlockKind.STRUCT or evaluator.stream.texts[block.end - 1] != "}":
        return False
    return len(found) == len(block.bases) and all(
        isinstance(base, Int) or (isinstance(base, Scope) and _is_complete(evaluator, base.frame))
        for base in found
    )


def _bases(evaluator: Evaluator, scope: Frame, used_at: int | None = None) -> list[Value]:
    """`used_at` is an unqualified name's place. C++ looks for that in no dependent base."""
    found, texts = [], evaluator.stream.texts
    for code in scope.block.bases:
        evaluator.spend(1, code)
        is_dependent = any(each.name in texts[slice(*code)] for each in scope.block.template)
        if used_at is None or (code.end <= used_at and not is_dependent):
            with suppress(Unsupported):  # then its members stay open names
                found.append(evaluator.force(Lazy(evaluator.parser.parse(code), scope)))
    return found


def _encloses(declaration: Declaration, name: Name) -> bool:
    """Whether the name is part of this very definition, and so means an outer one."""
    code = declaration.value
    return code is not None and declaration.template is None and code.start <= name.at < code.end


def _argument(evaluator: Evaluator, scope: Frame, formal: Formal) -> Value:
    stream = evaluator.stream
    name = open_name(formal.name, stream.span_at(formal.at))
    kind = _scalar_named(evaluator, formal.type)
    argument = None if scope.bindings is None else templates.argument_for(evaluator, scope, formal)
    if isinstance(argument, Pack) or formal.is_pack:
        raise Unsupported(f"the pack {formal.name} without its '...'", name.span)
    if argument:
        value = evaluator.force(argument)
        if isinstance(value, Int) and formal in scope.block.template and not formal.is_type:
            value = replace(value, is_constant=False)
    elif formal.default is None:
        if scope.bindings is not None:
            raise Unsupported(f"how {formal.name} is deduced", name.span)
        return name
    else:
        if scope.bindings is None:
            # The enumerators of a 2D pattern are known by name, as types are.
            is_named = formal.is_type or "tile_distribution_pattern" in stream.spelling(formal.type)
            wanted = Wanted.BOOL if kind is BOOL else Wanted.TYPE if is_named else Wanted.NUMBER
            evaluator.parameters.offer(name, wanted, stream.spelling(formal.default))
            if evaluator.parameters.is_given(name):
                return name
        value = evaluator.force(Lazy(evaluator.parser.parse(formal.default), scope))
    if isinstance(value, Open):
        value = value.through(formal.name)
    return value if formal.is_type else as_declared(evaluator, value, formal.type, scope)


def _declared(
    evaluator: Evaluator, visible: list[Declaration], scope: Frame, name: Name, user: Frame
) -> Value:
    if scope.block.template and name.text in evaluator.outline.specialized_members:
        raise Unsupported(f"{name.text}, which is specialized by itself", evaluator.span(name))
    if any(each.block and each.block.kind is BlockKind.FUNCTION for each in visible):
        imports = (_imported(evaluator, d, scope, name, user) for d in visible if d.is_import)
        span = evaluator.span(name)
        if evaluator.nested(span, lambda: any(isinstance(each, Function) for each in imports)):
            raise Unsupported(f"the overloads of {name.text} from several scopes", span)
        arguments = evaluator.expand_packs(name.arguments, user)
        return Function(tuple(d.block for d in visible if d.block), scope, arguments)
    declaration = visible[-1]
    block, span = declaration.block, evaluator.stream.span_at(declaration.at)
    if declaration.is_import:
        return evaluator.nested(span, partial(_imported, evaluator, declaration, scope, name, user))
    if declaration.template is not None and name.arguments is not None:
        return evaluator.instantiated(span, partial(_instantiate, evaluator, scope, name, user))
    # Inside a template, its bare name means the instantiation at hand.
    for frame in user.enclosing():
        if frame.block.name == name.text and frame.block.parent is scope.block:
            return Scope(frame)
    if block:
        return evaluator.memoized(scope, declaration, span, lambda: Scope(Frame(block, scope)))
    if declaration.template is not None and declaration.value is None:
        return evaluator.open_name(name.code, user)
    if declaration.type and len(visible) > 1 and visible[-2].type:
        message = f"{name.text} is defined again here, which C++ refuses; this definition is used"
        evaluator.trace.findings.append(warning("redefinition", message, span))
    work = partial(_constant, evaluator, declaration, scope)
    return evaluator.memoized(scope, declaration, span, work)


def _imported(
    evaluator: Evaluator, declaration: Declaration, scope: Frame, name: Name, user: Frame
) -> Value:
    assert declaration.value
    path = evaluator.parser.parse(declaration.value)
    owner = evaluator.evaluate(path.owner, scope) if isinstance(path, Name) and path.owner else None
    if isinstance(owner, Open):
        here = evaluator.open_name(name.code, user)
        there = owner.extended(f"::{evaluator.stream.spelling(name.code)}", here.span)
        return structs.replace(here, aliases=(*here.aliases, there.name, there.resolved))
    if owner is None or (owner is LIBRARY_NAMESPACE and scope.parent is None):
        found = evaluator.library.look_up(evaluator, name, user)
        return found or evaluator.open_name(name.code, user)
    return _member_of(evaluator, owner, name, user)


def _instantiate(evaluator: Evaluator, scope: Frame, name: Name, user: Frame) -> Value:
    # A specialization counts wherever it stands, since it precedes the instantiation.
    primaries = [each for each in scope.declared(name.text) if each.pattern is None]
    arguments = evaluator.expand_packs(name.arguments, user)
    arguments = templates.with_defaults(evaluator, name.text, arguments, scope)
    found = None
    if written := scope.block.specializations.get(name.text):
        options = templates.candidates(evaluator, written, arguments)
        try:
            found = templates.specialization_for(evaluator, options, arguments, scope)
        except Unsupported as failure:
            return evaluator.open_name(name.code, user, reason_for(failure))
    defined = [each for each in primaries if each.block or each.value]
    if found is None and not defined:
        return evaluator.open_name(name.code, user)
    declaration, bound = found or (defined[-1], bind(defined[-1].template or (), arguments))
    if declaration.block:
        return Scope(Frame(declaration.block, scope, bound, arguments))
    frame = scope.binding(declaration.template or (), bound)
    try:
        return _initial_value(evaluator, declaration, frame)
    except Unsupported as failure:
        return evaluator.open_name(name.code, user, reason_for(failure))


# Qualified names


def member(evaluator: Evaluator, owner: Value, name: Name, frame: Frame) -> Value:
    if not isinstance(owner, Open):
        return _member_of(evaluator, owner, name, frame)
    assert name.owner is not None
    suffix = TokenRange(name.owner.code.end, name.code.end)
    extended = evaluator.speller.extend(owner, suffix, frame, evaluator.span(name))
    if evaluator.parameters.is_given(extended) or not evaluator.parameters.is_given(owner):
        return extended
    # Ask for the owner under the name that its members use: `WarpGemm`, and not the aliased type.
    shown = structs.replace(owner, name=owner.prefix, aliases=(owner.name, *owner.aliases))
    given = evaluator.substitute(shown, Wanted.TYPE)
    if isinstance(given, Tag):
        evaluator.library.check_type(given, owner, extended)
        return extended  # a type from another file
    try:
        return _member_of(evaluator, given, name, frame)
    except NoMember:
        return extended  # the library lacks it, so it is asked for by itself


def _member_of(evaluator: Evaluator, owner: Value, name: Name, frame: Frame) -> Value:
    if owner is LIBRARY_NAMESPACE:
        # The file may itself be in namespace ck_tile.
        bare = Name(TokenRange(name.at, name.code.end), None, name.text, name.at, name.arguments)
        is_std = evaluator.stream.texts[name.at - 2] == "std"
        found = evaluator.library.look_up(evaluator, bare, frame) if is_std else None
        found = found or find_in(evaluator, evaluator.file, bare, frame, before=name.at)
        found = found or evaluator.library.look_up(evaluator, bare, frame)
        return found or evaluator.open_name(name.code, frame)
    if isinstance(owner, Scope):
        found = find_in(evaluator, owner.frame, name, frame)
        if found is None and owner.frame.block.name in LIBRARY_NAMESPACE_NAMES:
            found = evaluator.library.look_up(evaluator, name, frame)
        # A namespace goes on in other files, a struct in its bases, and a paste may be cut off.
        if found is None:
            missing = evaluator.open_name(name.code, frame)
            found = structs.replace(missing, is_absent=_is_complete(evaluator, owner.frame))
        return found
    if (found := evaluator.library.member(evaluator, owner, name, frame)) is None:
        raise NoMember(f"the member {name.text} of {describe(owner)}", evaluator.span(name))
    return found


@stack.recursive
def declared_as(evaluator: Evaluator, value: Value, span: Span) -> Value:
    """What the source declares under the name that the user gave, if it declares any."""
    if isinstance(value, Tup):
        return Tup(tuple(declared_as(evaluator, item, span) for item in value.items))
    if not isinstance(value, Tag):
        return value
    homes = {
        home.declarations[value.name][0]: home
        for home in evaluator.outline.scopes_of.get(value.name, ())
        if _is_named_by(home, value.qualifiers)
    }
    at_top = [home for home in homes.values() if home.parent is None]
    found = at_top or list(homes.values())
    if len(found) > 1:
        options = " or ".join(f"{home.name}::{value.name}" for home in found[:4])
        message = f"The source has several {value.name}"
        raise CppError("bad-parameter", message, span, f"Write {options}.")
    if not found:
        return value
    end = TokenRange(evaluator.stream.size, evaluator.stream.size)
    known = (Known(end, declared_as(evaluator, each, span)) for each in value.arguments or ())
    arguments = None if value.arguments is None else tuple(known)
    scope, name = evaluator.generic_frame(found[0]), Name(end, None, value.name, end.end, arguments)
    meant = evaluator.memoized(
        scope, value, span, lambda: find_in(evaluator, scope, name, scope) or value
    )
    return value if isinstance(meant, Open) else meant


def _is_named_by(home: Block, qualifiers: tuple[str, ...]) -> bool:
    path = home.ancestry()
    if any(block.template or block.kind is BlockKind.FUNCTION for block in path):
        return False
    return not qualifiers or tuple(block.name for block in path[-len(qualifiers) :]) == qualifiers


# Constants and variables


def variable(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> Value:
    """The value that a variable starts with, in a function that runs in order."""
    value = _initial_value(evaluator, declaration, scope.uncached())
    return value.through(declaration.name) if isinstance(value, Open) else value


def _constant(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> Value:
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
        if "const" not in specifiers and "constexpr" not in specifiers:
            _require_unchanged(evaluator, declaration, scope)
        value = _initial_value(evaluator, declaration, scope)
    except Unsupported as failure:
        span = evaluator.stream.span_at(declaration.at)
        return open_name(declaration.name, span, reason_for(failure))
    if isinstance(value, Open):
        value = value.through(declaration.name)
    code = declaration.value
    if code and declaration.type and scope.is_generic:
        is_literal = isinstance(evaluator.parser.parse(code), tree.Literal)
        if isinstance(value, Int) and not is_literal:
            evaluator.trace.constants.own[evaluator.stream.span(code)] = value.value
    return value


def _is_shared(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> bool:
    """Only numbers are shared, since other values may hold the frames of one evaluator."""
    if not (declaration.type and declaration.value) or declaration.extent:
        return False
    return _scalar_named(evaluator, declaration.type) is not None and not any(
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


def _initial_value(evaluator: Evaluator, declaration: Declaration, scope: Frame) -> Value:
    parse, specifiers = evaluator.parser.parse, declaration.type
    node = parse(declaration.value) if declaration.value else None
    if specifiers is None:
        if node and not declaration.increment:
            return evaluator.evaluate(node, scope)
        first = evaluator.number(Lazy(node, scope)).value if node else 0
        return Int(first + declaration.increment)
    if declaration.extent:
        return _array(evaluator, declaration.extent, node, scope)
    if node is None or (isinstance(node, tree.Call) and node.callee is None and not node.arguments):
        # `constexpr Encoding e{};` has its whole meaning in its type.
        texts, span = evaluator.stream.texts, evaluator.stream.span_at(declaration.at)
        first = next((i for i in range(*specifiers) if texts[i] not in _SPECIFIERS), specifiers.end)
        kind = evaluator.evaluate(parse(TokenRange(first, specifiers.end)), scope)
        if isinstance(kind, Scalar) and node is None:
            raise Unsupported(f"{declaration.name}, which is given no value", span)
        if isinstance(kind, Scope):
            return construct(evaluator, kind, (), span)
        return Int(0, kind) if isinstance(kind, Scalar) else kind
    if declaration.element is not None:
        index = Lazy(Known(node.code, declaration.element), scope)
        whole = evaluator.resolve(Lazy(node, scope), Wanted.SEQUENCE)
        return evaluator.subscript(whole, index, evaluator.span(node))
    return initialized(evaluator, node, specifiers, scope)


def _array(evaluator: Evaluator, extent: TokenRange, node: Node | None, scope: Frame) -> Tup:
    written = evaluator.expand_packs(node.arguments, scope) if isinstance(node, tree.Call) else ()
    items = evaluator.force_all(written)
    size = len(items)
    if not extent.is_empty:
        size = evaluator.number(Lazy(evaluator.parser.parse(extent), scope)).value
    evaluator.spend(size, extent)
    return Tup((*items, *[Int(0)] * (size - len(items))))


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


# What a declared type does to a value


def _scalar_named(evaluator: Evaluator, code: TokenRange) -> Scalar | None:
    """The built-in type that ends these specifiers, if they end in one."""
    words = [word for word in evaluator.stream.texts[slice(*code)] if word not in _SPECIFIERS]
    return next(filter(None, (SCALARS.get(" ".join(words[i:])) for i in (-3, -2, -1))), None)


def _type_named(evaluator: Evaluator, code: TokenRange | None, frame: Frame) -> Value | None:
    """The type that ends these specifiers: a built-in one, an alias, a parameter or a struct."""
    if code is None or code.is_empty:
        return None
    at, texts = code.end - 1, evaluator.stream.texts
    if texts[at] == "auto" or not evaluator.stream.is_name(at):
        return None
    if (kind := _scalar_named(evaluator, code)) or texts[at - 1] == "::":
        return kind
    name = tree.identifier(texts[at], at)
    return evaluator.evaluate(name, frame) if frame.declaring(name.text, at) else None


def initialized(evaluator: Evaluator, node: Node, kind: TokenRange | None, frame: Frame) -> Value:
    """The value that a variable or a result of this type takes from the expression."""
    if isinstance(node, tree.Call) and node.callee is None:
        struct = _type_named(evaluator, kind, frame)
        if isinstance(struct, Scope):
            arguments = evaluator.expand_packs(node.arguments, frame)
            return construct(evaluator, struct, arguments, evaluator.span(node))
    return as_declared(evaluator, evaluator.evaluate(node, frame), kind, frame)


def as_declared(evaluator: Evaluator, value: Value, code: TokenRange | None, frame: Frame) -> Value:
    if code is None or not isinstance(value, Int | Open):
        return value
    # An open value may be anything, so a type that is still to be deduced from it says nothing.
    is_open = isinstance(value, Open)
    kind = _scalar_named(evaluator, code) if is_open else _type_named(evaluator, code, frame)
    if not isinstance(kind, Scalar):
        return value
    if not kind.is_integer:
        if isinstance(value, Int) and value.type == kind:
            return value  # `half_t{}`, passed on for its type
        raise Unsupported("floating-point arithmetic", evaluator.stream.span(code))
    if isinstance(value, Open):
        return structs.replace(value, conversions=(*value.conversions, kind))
    return arithmetic.convert(value, kind)


def construct(
    evaluator: Evaluator, struct: Scope, arguments: tuple[Lazy, ...], span: Span
) -> Value:
    frame, block = struct.frame, struct.frame.block
    if block.is_enum:
        return evaluator.number(arguments[0]) if arguments else Int(0)
    if block.fields and block.name in block.declarations:
        raise Unsupported(f"the constructor of {block.name}", span)
    if not arguments:
        return struct
    if block.kind is not BlockKind.STRUCT or block.bases or len(arguments) > len(block.fields):
        raise Unsupported(f"the type {block.name} called with arguments", span)
    values = evaluator.force_all(arguments)
    if isinstance(values[0], Scope) and values[0].frame.block is block:
        return values[0]
    fields: dict[str, Value | Exception] = {
        field.name: as_declared(evaluator, value, field.type, frame)
        for field, value in zip(block.fields, values, strict=False)
    }
    return Scope(replace(frame, variables=fields, outcomes={}))
