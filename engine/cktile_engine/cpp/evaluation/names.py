"""What a name means: which declaration it refers to, and the value that the declaration gives it.

A name that neither the source nor the library declares is an open name, and so is one whose
definition the reader cannot follow.
"""

from dataclasses import replace
from functools import partial
from itertools import takewhile

from msgspec import structs

from cktile_engine.cpp.evaluation import objects, templates, variables
from cktile_engine.cpp.evaluation.arithmetic import BOOL, Int, Scalar
from cktile_engine.cpp.evaluation.errors import (
    NoMember,
    SubstitutionFailure,
    reason_for,
    value_or_raise,
)
from cktile_engine.cpp.evaluation.evaluator import Evaluator
from cktile_engine.cpp.evaluation.open_names import LAYOUT_TAGS, Wanted
from cktile_engine.cpp.evaluation.values import (
    LIBRARY_NAMESPACE,
    LIBRARY_NAMESPACE_NAMES,
    REFERENCES,
    Builtin,
    Frame,
    Function,
    Known,
    Lazy,
    LibraryType,
    Open,
    Pack,
    Scope,
    Seq,
    Tag,
    Tup,
    Value,
    bare,
    bind,
    describe,
    open_name,
    qualifiers_of,
    through,
)
from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.syntax.tree import UNSURE, Block, BlockKind, Declaration, Formal, Name
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError, Unsupported
from cktile_engine.findings import Span, warning

_DECLARATIONS_PER_STEP = 8


# Unqualified names


def look_up(evaluator: Evaluator, name: Name, frame: Frame) -> Value:
    frames = frame.enclosing()
    if name.text == "this":
        structs_around = (Scope(each) for each in frames if each.block.kind is BlockKind.STRUCT)
        return next(structs_around, None) or evaluator.open_name(name.code, frame)
    if evaluator.stream.texts[name.at - 1] == "::":
        frames = frames[-1:]
    for scope in frames:
        block = scope.block
        if not (
            name.text in block.declarations or block.template or block.parameters or block.bases
        ):
            continue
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
    text, block = name.text, scope.block
    if (
        scope.variables
        and text in scope.variables
        and (scope.declared(text, before) or scope.formal(text))
    ):
        return value_or_raise(scope.variables[text])
    if text in block.declarations:
        visible = scope.declared(text, before)
        evaluator.spend(len(visible) // _DECLARATIONS_PER_STEP, name.code)
        visible = [d for d in visible if before is None or not _encloses(d, name)]
        # CK's own headers define these, and so does a reproducer that does without them.
        is_ck = text in evaluator.library.reserved and block.kind is BlockKind.NAMESPACE
        if visible and not (is_ck and block.name in ("", "ck") and visible[0].template is not None):
            found = _declared(evaluator, visible, scope, name, user)
            if isinstance(found, Function) and block.bases and block.kind is not BlockKind.STRUCT:
                _refuse_rivals(
                    evaluator, found, _inherited(evaluator, scope, name, user, before), name
                )
            return found
    is_apart = text in evaluator.outline.specialized_members and block.kind is BlockKind.STRUCT
    if is_apart and block.template and text in evaluator.stream.texts[block.start : block.end]:
        raise Unsupported(f"{text}, which is defined outside its template", evaluator.span(name))
    formal = scope.formal(text)
    # A member of a base hides even a parameter of the struct's template.
    may_inherit = block.bases and (not formal or block.kind is BlockKind.STRUCT)
    if may_inherit and (inherited := _inherited(evaluator, scope, name, user, before)) is not None:
        return inherited
    if not formal:
        return None
    value = scope.numbers.get(formal.at) or _argument(evaluator, scope, formal)
    if name.arguments is None:
        return value
    if isinstance(value, Open):
        suffix = TokenRange(name.at + 1, name.code.end)
        return evaluator.speller.extend(value, suffix, user, evaluator.span(name))
    # A template that was passed as an argument.
    passed = (scope.bindings or {}).get(text)
    if not isinstance(passed, Lazy) or not isinstance(passed.node, Name):
        raise Unsupported(f"the template {text}", evaluator.span(name))
    known = (
        Known(name.code, evaluator.force_type(x))
        for x in evaluator.expand_packs(name.arguments, user)
    )
    home = passed.frame.probe() if user.is_probe else passed.frame
    return evaluator.typed(structs.replace(passed.node, arguments=tuple(known)), home)


def _inherited(
    evaluator: Evaluator, scope: Frame, name: Name, user: Frame, before: int | None
) -> Value | None:
    """Look a name up in a struct's bases, or in the namespaces that a scope uses."""
    is_struct, first = scope.block.kind is BlockKind.STRUCT, None
    # The names in a list of bases are not themselves inherited.
    in_head = is_struct and before and name.at < scope.block.start
    for base in [] if in_head else objects.bases(evaluator, scope, before):
        found = None
        if isinstance(base, Scope):
            search = partial(find_in, evaluator, base.frame, name, user)
            is_its_name = is_struct and name.text == base.frame.block.name and not name.arguments
            found = base if is_its_name else evaluator.nested(evaluator.span(name), search)
            if found is not None and before and not (is_struct or name.owner):
                found = _hiding(evaluator, scope, base.frame, name, user) or found
        # A namespace of layout tags would answer to any name.
        elif not (isinstance(base, LibraryType) and base.find is Tag):
            found = evaluator.library.member(evaluator, base, name, user)
        if first is not None:
            _refuse_rivals(evaluator, first, found, name)
        first = found if first is None else first
    return first


def _refuse_rivals(evaluator: Evaluator, found: Value, rival: Value | None, name: Name) -> None:
    if rival is not None and bare(rival) != bare(found):
        raise Unsupported(f"{name.text}, which several scopes declare", evaluator.span(name))


def _hiding(
    evaluator: Evaluator, scope: Frame, namespace: Frame, name: Name, user: Frame
) -> Value | None:
    """`using namespace` puts its names into the nearest scope that holds both, and no nearer."""
    around = namespace.block.ancestry()
    between = takewhile(lambda frame: frame.block not in around, scope.enclosing()[1:])
    return next(filter(None, (find_in(evaluator, f, name, user, name.at) for f in between)), None)


@stack.recursive
def _certainly_lacks(evaluator: Evaluator, scope: Frame, text: str) -> bool:
    """Whether the source shows all of this struct and its bases, and none declares the name."""
    block, texts, found = scope.block, evaluator.stream.texts, objects.bases(evaluator, scope)
    if block.kind is not BlockKind.STRUCT or texts[block.end - 1] != "}":
        return False
    return len(found) == len(block.bases) and all(
        (isinstance(base, Int) and text not in ("value_type", "is_static"))
        or (isinstance(base, Scope) and _certainly_lacks(evaluator, base.frame, text))
        for base in found
    )


def _encloses(declaration: Declaration, name: Name) -> bool:
    """Whether the name is part of this very definition, and so means an outer one."""
    code = declaration.value
    return code is not None and declaration.template is None and code.start <= name.at < code.end


def _argument(evaluator: Evaluator, scope: Frame, formal: Formal) -> Value:
    stream = evaluator.stream
    name = open_name(formal.name, stream.span_at(formal.at))
    argument = None if scope.bindings is None else templates.argument_for(evaluator, scope, formal)
    if isinstance(argument, Pack) or formal.is_pack:
        raise Unsupported(f"the pack {formal.name} without its '...'", name.span)
    if argument:
        value = evaluator.force_type(argument) if formal.is_type else evaluator.force(argument)
        if isinstance(value, Int) and formal in scope.block.template and not formal.is_type:
            is_auto = evaluator.stream.spelling(formal.type) == "auto"
            value = value if is_auto else replace(value, wrapper=None)
    elif formal.default is None:
        if scope.bindings is not None:
            raise Unsupported(f"how {formal.name} is deduced", name.span)
        return name
    else:
        if scope.bindings is None:
            # The enumerators of a 2D pattern are known by name, as types are.
            is_named = formal.is_type or "tile_distribution_pattern" in stream.spelling(formal.type)
            is_bool = stream.spelling(formal.type) == "bool"
            wanted = Wanted.BOOL if is_bool else Wanted.TYPE if is_named else Wanted.NUMBER
            evaluator.parameters.offer(name, wanted, stream.spelling(formal.default))
            if evaluator.parameters.is_given(name):
                return name
        value = evaluator.force_type(Lazy(evaluator.parser.parse(formal.default), scope))
    value = through(value, formal.name)
    if not formal.is_type:
        value = objects.as_declared(evaluator, bare(value), formal.type, scope)
    if argument and type(value) is Int and not scope.may_change:
        scope.numbers[formal.at] = value
    return value


def _declared(
    evaluator: Evaluator, visible: list[Declaration], scope: Frame, name: Name, user: Frame
) -> Value:
    if scope.block.template and name.text in evaluator.outline.specialized_members:
        what = f"{name.text}, which is defined outside its template"
        raise Unsupported(what, evaluator.span(name))
    if len(visible) > 1 and any(each.is_import for each in visible):
        imports = (_imported(evaluator, d, scope, name, user) for d in visible if d.is_import)
        span = evaluator.span(name)
        is_repeated = len({evaluator.stream.spelling(d.value or name.code) for d in visible}) == 1
        if not is_repeated and evaluator.nested(
            span, lambda: any(isinstance(each, Function | Builtin) for each in imports)
        ):
            raise Unsupported(f"the overloads of {name.text} from several scopes", span)
    if any(each.is_function for each in visible):
        if name.text in evaluator.outline.virtuals and not name.owner:
            raise Unsupported(f"which override of {name.text} is called", evaluator.span(name))
        arguments = evaluator.expand_packs(name.arguments, user)
        templated = [d for d in visible if d.template is not None and name.arguments is not None]
        return Function(tuple(d.block for d in templated or visible if d.block), scope, arguments)
    declaration = visible[-1]
    block, span = declaration.block, evaluator.stream.span_at(declaration.at)
    if declaration.is_import:
        return evaluator.nested(span, partial(_imported, evaluator, declaration, scope, name, user))
    if declaration.template is not None and name.arguments is not None:
        return evaluator.instantiated(span, partial(_instantiate, evaluator, scope, name, user))
    # Inside a template, its bare name means the instantiation at hand.
    for frame in user.enclosing():
        if frame.block.name == name.text and frame.block.parent is scope.block and frame.parent:
            return Scope(frame)
    if block:
        return evaluator.memoized(scope, declaration, span, lambda: Scope(Frame(block, scope)))
    is_bare_member = scope.block.kind is BlockKind.STRUCT and not declaration.enum
    if declaration.template is not None or (is_bare_member and declaration.value is None):
        texts = evaluator.stream.texts[slice(*declaration.type or (0, 0))]
        if "constexpr" not in texts or declaration.template is not None:
            if user.is_probe and declaration.type and declaration.template is None:
                return objects.declared_type(evaluator, declaration.type, scope) or Int(0)
            return evaluator.open_name(name.code, user)
    enum, code = declaration.enum, declaration.value
    if enum and code and not (enum.base_type or declaration.increment) and name.at < enum.end:
        # Until its enum is complete, an enumerator has the type of its initializer.
        return evaluator.force(Lazy(evaluator.parser.parse(code), scope))
    if declaration.is_field and scope.block.is_opaque:
        raise Unsupported(f"how {scope.block.name} is constructed", evaluator.span(name))
    if declaration.type and len(visible) > 1 and visible[-2].type:
        message = f"{name.text} is defined again here, which C++ refuses; this definition is used"
        evaluator.trace.findings.append(warning("redefinition", message, span))
    work = partial(variables.constant, evaluator, declaration, scope)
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
    for each in arguments if user.is_probe else ():
        evaluator.force(each)  # even an argument that is never used must be well formed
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
        if written and evaluator.stream.texts[name.code.end] == "::":
            if user.is_probe:
                raise SubstitutionFailure(evaluator.stream.written(name.code), evaluator.span(name))
            evaluator.trace.undefined.append(name)
        return evaluator.open_name(name.code, user)
    declaration, bound = found or (defined[-1], bind(defined[-1].template or (), arguments))
    if declaration.block:
        return Scope(Frame(declaration.block, scope, bound, arguments))
    is_concept = name.text in evaluator.outline.concepts
    is_probe = is_concept or (user.is_probe and declaration.is_type)
    frame = scope.binding(declaration.template or (), bound, is_probe=is_probe)
    try:
        return variables.initial_value(evaluator, declaration, frame)
    except SubstitutionFailure:
        # In a disjunction, only the operand that is ill formed counts as false.
        if not is_concept:
            raise
        if "||" in evaluator.stream.texts[slice(*declaration.value or (0, 0))]:
            return evaluator.open_name(
                name.code, user, "The reader cannot follow a concept with an ill-formed side of ||"
            )
        return Int(0, BOOL)
    except Unsupported as failure:
        return evaluator.open_name(name.code, user, reason_for(failure))


# Qualified names


def member(evaluator: Evaluator, owner: Value, name: Name, frame: Frame) -> Value:
    is_scoped = frame.is_probe and "::" in evaluator.stream.texts[name.at - 2 : name.at]
    if is_scoped and qualifiers_of(owner) & REFERENCES:  # a reference has no members
        raise SubstitutionFailure(evaluator.stream.written(name.code), evaluator.span(name))
    if is_scoped and UNSURE in qualifiers_of(owner):
        raise Unsupported("whether this type is a reference", evaluator.span(name))
    is_called = frame.is_probe and not is_scoped and evaluator.stream.texts[name.code.end] == "("
    if is_called and "const" in qualifiers_of(owner) and isinstance(bare(owner), Scope):
        raise Unsupported(f"whether {name.text} is a const method", evaluator.span(name))
    if not isinstance(owner := bare(owner), Open):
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
        if owner.frame.block.kind is BlockKind.STRUCT:
            evaluator.trace.instances[owner.frame] = None
            if frame.is_probe:
                _probe_member(evaluator, owner.frame, name)
        # What a namespace declares further down counts only if nothing else does.
        is_namespace = owner.frame.block.kind is BlockKind.NAMESPACE
        found = find_in(evaluator, owner.frame, name, frame, name.at) if is_namespace else None
        found = found or find_in(evaluator, owner.frame, name, frame)
        if found is None and owner.frame.block.name in LIBRARY_NAMESPACE_NAMES:
            found = evaluator.library.look_up(evaluator, name, frame)
        # A namespace goes on in other files, a struct in its bases, and a paste may be cut off.
        if found is None and frame.is_probe and _certainly_lacks(evaluator, owner.frame, name.text):
            raise SubstitutionFailure(evaluator.stream.written(name.code), evaluator.span(name))
        home = owner.frame.block
        if (
            found is None
            and home.parent
            and home.name in home.parent.specializations
            and _certainly_lacks(evaluator, owner.frame, name.text)
        ):
            evaluator.trace.undefined.append(name)
        return found or evaluator.open_name(name.code, frame)
    if (found := evaluator.library.member(evaluator, owner, name, frame)) is not None:
        return found
    has_none = isinstance(owner, Seq) or (isinstance(owner, Scalar) and owner.packed == 1)
    if frame.is_probe and (
        has_none or (isinstance(owner, Tag) and owner.name in LAYOUT_TAGS and name.text != "name")
    ):
        raise SubstitutionFailure(evaluator.stream.written(name.code), evaluator.span(name))
    raise NoMember(f"the member {name.text} of {describe(owner)}", evaluator.span(name))


@stack.recursive
def _probe_member(evaluator: Evaluator, struct: Frame, name: Name) -> None:
    """Check that a member exists, is accessible, and is a type if one is required."""
    stream, span = evaluator.stream, evaluator.span(name)
    if not (declared := struct.declared(name.text)):
        for base in objects.bases(evaluator, struct):
            if isinstance(base, Scope):
                _probe_member(evaluator, base.frame, name)
    if declared[-1] in evaluator.outline.hidden if declared else struct.block.has_hidden_base:
        raise Unsupported(f"whether {name.text} is accessible here", span)
    if not declared or declared[-1].is_import or stream.texts[name.code.end] == "::":
        return
    is_through_object = stream.texts[name.at - 1] == "."
    specifiers = declared[-1].block and declared[-1].block.specifiers
    needs_object = specifiers and "static" not in stream.texts[slice(*specifiers)]
    is_called_variable = stream.texts[name.code.end] == "(" and declared[-1].type
    if is_called_variable:
        raise Unsupported(f"whether {name.text} can be called here", span)
    is_no_template = name.arguments is not None and all(d.template is None for d in declared)
    if is_no_template or (needs_object and len(declared) == 1 and not is_through_object):
        raise SubstitutionFailure(stream.written(name.code), span)
    is_dependent = stream.texts[name.code.start] in evaluator.outline.types
    wants_type = stream.texts[name.code.start - 1] == "typename"
    if is_dependent and wants_type != declared[-1].is_type:
        raise SubstitutionFailure(stream.written(name.code), span)


@stack.recursive
def declared_as(evaluator: Evaluator, value: Value, span: Span) -> Value:
    """What the source declares under the name that the user gave, if it declares any."""
    if isinstance(value, Tup):
        items = (declared_as(evaluator, item, span) for item in value.items)
        return structs.replace(value, items=tuple(items))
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
    return value if isinstance(bare(meant), Open) else bare(meant)


def _is_named_by(home: Block, qualifiers: tuple[str, ...]) -> bool:
    path = home.ancestry()
    if any(block.template or block.kind is BlockKind.FUNCTION for block in path):
        return False
    return not qualifiers or tuple(block.name for block in path[-len(qualifiers) :]) == qualifiers
