"""Finding the scopes and declarations of a source, without parsing any expression.

Headers hold much that has nothing to do with layouts, and pastes are fragments, so nothing here
fails. What is not recognised becomes a statement, which is refused if a function that holds it has
to run. Expressions are parsed when a value is needed.
"""

from collections.abc import Callable

from msgspec import structs

from cktile_engine import limits
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.stream import INTEGER_WORDS, TokenRange, TokenStream
from cktile_engine.cpp.syntax.tree import LOCAL, Block, BlockKind, Declaration, Formal, Template
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import too_deep

_TYPE_PARAMETERS = ("typename", "class", "template")
_ENDS_A_TYPE = (">", "&", "&&", "*", ")")
_ACCESS = ("public", "protected", "private")
_STARTS_A_TYPE = ("struct", "class", "union", "enum")
_STD_CONCEPTS = ("integral", "signed_integral", "unsigned_integral", "floating_point", "same_as")


def _completed(prototype: Block, definition: Block) -> Block:
    """The definition takes the prototype's place, and keeps its default arguments."""

    def with_defaults(early: tuple[Formal, ...], late: tuple[Formal, ...]) -> tuple[Formal, ...]:
        return tuple(
            structs.replace(b, default=b.default or a.default)
            for a, b in zip(early, late, strict=True)
        )

    definition.template = with_defaults(prototype.template, definition.template)
    definition.parameters = with_defaults(prototype.parameters, definition.parameters)
    vars(prototype).update(vars(definition))
    return prototype


class Outline:
    def __init__(self, stream: TokenStream) -> None:
        self.stream = stream
        self._texts = stream.texts
        self._depth = 0
        self._switches: list[Block] = []  # the bodies of those that are being read
        self._control: dict[str, Callable[[Block, int, int], int]] = {
            "{": self._compound,
            "[": self._expression_statement,
            "if": self._if,
            "for": self._for,
            "while": self._while,
            "do": self._do,
            "switch": self._switch,
            "return": self._return,
            "static_assert": self._static_assert,
            **dict.fromkeys(("case", "default"), self._label),
            **dict.fromkeys(("break", "continue"), self._jump),
        }
        self._declarers: dict[str, Callable[[Block, int, int, Template], int]] = {
            "template": self._template,
            "namespace": self._namespace,
            "enum": self._enum,
            "using": self._using,
            "typedef": self._typedef,
            "extern": self._extern,
            **dict.fromkeys(("struct", "class", "union"), self._struct),
        }
        self.file = Block(BlockKind.NAMESPACE, None, 0, stream.size)
        self.lambdas: dict[int, Block] = {}  # by the place of their `[`
        self.variables: set[str] = set()
        self.templates: set[str] = set()
        self.types: set[str] = set()  # the aliases and type parameters
        self.concepts: set[str] = set(_STD_CONCEPTS)
        self.operators: set[str] = set()  # as `operator<`, by the first character of their marks
        self.virtuals: set[str] = set()
        self.friends: set[str] = set()
        self.from_std: set[str] = set()  # what `using` brings in, which may be the `namespace`
        self.guided: set[str] = set()  # the templates that have deduction guides
        self.hidden: set[Declaration] = set()  # the private and protected members
        self._is_public: dict[Block, bool] = {}  # at the place that a struct has been read to
        self._prototypes: dict[object, Block] = {}
        self.scopes_of: dict[str, list[Block]] = {}  # the namespaces and structs declaring a name
        self.specialized_members: set[str] = set()  # defined apart, as `Owner<char>::name`
        self.functions: list[Block] = []
        self.statement_ranges: list[tuple[TokenRange, Block, str]] = []
        """The code of each statement, with its block and the name it declares, outer ones first."""
        self._fill(self.file, TokenRange(0, stream.size))

    def _fill(self, block: Block, code: TokenRange) -> None:
        index = code.start
        while index < code.end:
            index = max(self._statement(block, index, code.end), index + 1)

    @stack.recursive
    def _statement(self, block: Block, at: int, end: int, template: Template = None) -> int:
        text = self._texts[at]
        if at >= end:
            return end
        if text in (";", "}", ")", "else"):
            return at + 1
        if text == "inline" and self._texts[at + 1] == "namespace":
            return at + 1
        if text in _ACCESS and self._texts[at + 1] == ":":
            self._is_public[block] = text == "public"
            return at + 2
        if text in ("constexpr", "const", "static") and self._texts[at + 1] in _STARTS_A_TYPE:
            return at + 1
        self._depth += 1
        if self._depth > limits.MAX_NESTING:
            raise too_deep(self.stream.span_at(at))
        if text in self._control:
            after = self._control[text](block, at, end)
        else:
            after = self._declarers.get(text, self._declaration)(block, at, end, template)
        self._depth -= 1
        return min(after, end)

    def _open(self, kind: BlockKind, parent: Block, brace: int, name: str = "") -> Block:
        return Block(kind, parent, brace, self.stream.after(brace), name)

    def _declare(self, block: Block, declaration: Declaration) -> None:
        if not self._is_public.get(block, True):
            self.hidden.add(declaration)
        if declaration.pattern is not None:
            rivals = block.specializations.setdefault(declaration.name, [])
            rivals.append(declaration)
            if len(rivals) > 1:
                return
        block.declarations.setdefault(declaration.name, []).append(declaration)
        if block.kind in (BlockKind.NAMESPACE, BlockKind.STRUCT):
            self.scopes_of.setdefault(declaration.name, []).append(block)
        elif declaration.type and "constexpr" not in self._texts[slice(*declaration.type)]:
            block.statements.append(declaration)
            # A call may change what it is given, and so may a struct's own functions.
            kinds = self.scopes_of.get(self._texts[declaration.type.end - 1], ())
            if kinds or not {"(", "&"}.isdisjoint(self._texts[slice(*declaration.value or (0, 0))]):
                self._mark_imperative(block)
        if declaration.template is not None:
            self.templates.add(declaration.name)
        elif declaration.type is not None:
            self.variables.add(declaration.name)
        elif declaration.value and declaration.is_type and not declaration.is_import:
            self.types.add(declaration.name)

    def _mark_imperative(self, block: Block | None) -> None:
        while block and not block.is_imperative and block.kind in LOCAL:
            block.is_imperative, block = True, block.parent

    # Declarations

    def _template(self, block: Block, at: int, end: int, template: Template) -> int:
        after = self.stream.after_angles(at + 1, end) if self._texts[at + 1] == "<" else None
        if after is None:
            return at + 1
        formals = self.formals(TokenRange(at + 2, after - 1))
        if self._texts[after] == "requires":
            formals += (self._constraint(after, end),)
            after = formals[-1].type.end
        return self._statement(block, after, end, formals)

    def _constraint(self, at: int, end: int) -> Formal:
        clause = TokenRange(at + 1, self.stream.constraint_end(at, end))
        return Formal("", at, clause, None, is_constraint=True)

    def formals(self, code: TokenRange) -> tuple[Formal, ...]:
        stream, texts, found = self.stream, self._texts, []
        for part in stream.split(code):
            if stream.spelling(part) == "void":
                continue
            equals = stream.find("=", part)
            while equals < part.end and stream.is_at_least(equals - 1):
                equals = stream.find("=", TokenRange(equals + 1, part.end))
            last = max(equals - 1, part.start)
            has_type = texts[part.start : last] not in ([], ["const"]) and texts[last] not in (
                *INTEGER_WORDS,
                "auto",
                "const",
            )
            is_named = has_type and stream.is_name(last) and texts[last - 1] != "::"
            end = last if is_named else equals
            is_pack = texts[end - 1] == "..."
            kind = TokenRange(part.start, end - is_pack)
            # `typename T::Index n` is a number.
            is_type = texts[part.start] in _TYPE_PARAMETERS and "::" not in texts[slice(*kind)]
            default = TokenRange(equals + 1, part.end) if equals < part.end else None
            name = texts[last] if is_named else ""
            has_concept = texts[stream.find("<", kind) - 1] in self.concepts
            is_type |= has_concept
            found.append(Formal(name, last, kind, default, is_pack, is_type, False, has_concept))
            (self.types if is_type else self.variables).add(name)
        return tuple(found)

    def _namespace(self, block: Block, at: int, end: int, template: Template) -> int:
        brace = at + 1
        while self.stream.is_name(brace) or self._texts[brace] == "::":
            brace += 1
        if self._texts[brace] == "=":
            return self._using(block, at, end, None)
        if self._texts[brace] != "{":
            return brace
        for name in self.stream.spelling(TokenRange(at + 1, brace)).split("::"):
            is_ck = name == "ck_tile" and block is self.file
            if is_ck or not name or self._texts[at - 1] == "inline":
                continue
            earlier = block.declarations.get(name, [Declaration(name, at)])[0].block
            if earlier is None:
                earlier = self._open(BlockKind.NAMESPACE, block, brace, name)
                self._declare(block, Declaration(name, at, block=earlier))
            block = earlier
        self._fill(block, self.stream.inside(brace))
        return self.stream.after(brace)

    def _extern(self, block: Block, at: int, end: int, template: Template) -> int:
        if self._texts[at + 2] != "{" or not self._texts[at + 1].startswith('"'):
            return self._declaration(block, at, end, template)
        self._fill(block, self.stream.inside(at + 2))
        return self.stream.after(at + 2)

    def _struct(self, block: Block, at: int, end: int, template: Template) -> int:
        if (body := self.stream.type_body(at, end)) is None:
            if template and self._texts[at + 2] == ";":  # its defaults serve its specializations
                self._declare(block, Declaration(self._texts[at + 1], at, template=template))
            return at + 1
        colon, brace = body
        texts, last = self._texts, colon - 1 - (self._texts[colon - 1] == "final")
        name_at = self.stream.template_name(last)
        name, (home, is_apart) = texts[name_at], self._owner_scope(block, name_at)
        struct = self._open(BlockKind.STRUCT, home, brace, name)
        struct.template, struct.is_opaque = template or (), texts[at] == "union"
        struct.bases = self.stream.split(TokenRange(colon + 1, brace))
        default = "private" if texts[at] == "class" else "public"
        accesses = (texts[b.start] if texts[b.start] in _ACCESS else default for b in struct.bases)
        struct.has_hidden_base = any(access != "public" for access in accesses)
        self._is_public[struct] = default == "public"
        self.statement_ranges.append((TokenRange(at, brace), home, name))
        if not is_apart:
            pattern = name_at + 1 if name_at < last else None
            declared = Declaration(name, at, template=template, block=struct, pattern=pattern)
            self._declare(home, declared)
        self._fill(struct, self.stream.inside(brace))
        if self.stream.is_name(struct.end) and texts[struct.end + 1] in (";", "=", "{"):
            # An object that is declared with its type. It gets no value, but hides outer names.
            self._declare(block, Declaration(texts[struct.end], at, type=TokenRange(at, at)))
        return struct.end

    def _enum(self, block: Block, at: int, end: int, template: Template) -> int:
        if (body := self.stream.type_body(at, end)) is None:
            return at + 1
        colon, brace = body
        members = self._open(BlockKind.STRUCT, block, brace, self._texts[colon - 1])
        self._declare(block, Declaration(members.name, at, block=members))
        members.is_enum = True
        members.base_type = TokenRange(colon + 1, brace) if colon < brace else None
        value, increment = None, 0
        for part in self.stream.split(self.stream.inside(brace), at_names=True):
            if self._texts[part.start + 1] == "=":
                value, increment = TokenRange(part.start + 2, part.end), 0
            name = self._texts[part.start]
            member = Declaration(name, part.start, value, increment=increment, enum=members)
            self._declare(members, member)
            if self._texts[at + 1] not in ("class", "struct"):
                self._declare(block, member)
            increment += 1
        return members.end

    def _using(self, block: Block, at: int, end: int, template: Template) -> int:
        stop = self.stream.statement_end(at + 1, end)
        name = ""
        if "std" in self._texts[at + 1 : at + 3] and self._texts[at + 2] != "=":
            self.from_std.add(self._texts[at + 1 if self._texts[stop - 1] == "std" else stop - 1])
        if self._texts[at + 1] in ("namespace", "enum"):
            block.bases.append(TokenRange(at + 2, stop))
        elif self._texts[at + 2] == "=":
            name = self._texts[at + 1]
            value = TokenRange(at + 3, stop)
            self._declare(block, Declaration(name, at + 1, value, template=template))
        elif self._texts[stop - 2] == "::":
            imported = Declaration(
                self._texts[stop - 1], at, TokenRange(at + 1, stop), is_import=True
            )
            self._declare(block, imported)
        return self._expression(block, TokenRange(at, stop), name, template)

    def _typedef(self, block: Block, at: int, end: int, template: Template) -> int:
        texts, stop = self._texts, self.stream.statement_end(at + 1, end)
        name = texts[stop - 1]
        if texts[at + 1] in _STARTS_A_TYPE and (body := self.stream.type_body(at + 1, stop)):
            self._statement(block, at + 1, stop - 1)
            made = block.declarations.get(texts[body[0] - 1], [Declaration(name, at)])[-1].block
            block.declarations.pop(name, None)
            self._declare(block, Declaration(name, at, block=made))
            return stop
        first, *others = self.stream.split(TokenRange(at + 1, stop)) or [TokenRange(at, stop)]
        for part in (first, *others):
            last = self.stream.declarator_end(part.start, part.end)[0]
            is_plain = part is first and last == part.end - 1
            value = TokenRange(at + 1, last) if is_plain else None
            self._declare(block, Declaration(texts[last], last, value))
        return self._expression(block, TokenRange(at, stop), name)

    def _declaration(self, block: Block, at: int, end: int, template: Template) -> int:
        stream, texts = self.stream, self._texts
        name, index = stream.declarator_end(at, stream.head_end(at + 1, end))
        if block.kind is BlockKind.STRUCT:
            is_constructor = texts[index] == "(" and texts[name] == block.name  # or its destructor
            block.is_opaque |= is_constructor
            if "virtual" in texts[at:name]:
                self.virtuals.add(texts[name])
        if texts[index] == "(" and (brace := stream.function_body(index, end)):
            return self._named_function(block, TokenRange(at, name), index, brace, template)
        stop = self.stream.statement_end(index, end)
        if name == at and texts[index] == "(" and texts[stream.after(index)] == "->":
            self.guided.add(texts[name])
        if texts[name] in ("auto", "&", "&&") and texts[name + 1] == "[" and texts[index] == "=":
            for place, part in enumerate(stream.split(stream.inside(name + 1))):
                value, kind = TokenRange(index + 1, stop), TokenRange(at, name + 1)
                bound = Declaration(texts[part.start], part.start, value, kind, element=place)
                self._declare(block, bound)
            return self._expression(block, TokenRange(index + 1, stop))
        if (cut := min(stream.find(mark, TokenRange(at, index)) for mark in ",:")) < index:
            block.is_opaque |= texts[cut] == ":"  # a bit-field
            if "<" not in texts[at:cut]:
                name, index = stream.declarator_end(at, cut)
        start = stream.name_start(name) if texts[name - 1] == "::" else name
        is_typed = start > at and (stream.is_name(start - 1) or texts[start - 1] in _ENDS_A_TYPE)
        if is_typed and stream.is_name(name) and not stream.may_assign(TokenRange(at, start)):
            if texts[at] == "friend" and texts[index] != "(":
                return stop
            if texts[at] == "concept":
                self.concepts.add(texts[name])
            if self._is_variable(block, name, index):
                home, is_apart = self._owner_scope(block, name)
                is_field = block.kind is BlockKind.STRUCT and "static" not in texts[at:name]
                pattern = name + 1 if template is not None and texts[name + 1] == "<" else None
                kind = TokenRange(at, start)
                variable = Declaration(
                    texts[name], name, None, kind, template, pattern=pattern, is_field=is_field
                )
                return stop if is_apart else self._variables(home, variable, index, stop)
            if texts[index] == "(" and block.kind not in LOCAL and texts[stop] == ";":
                return self._named_function(block, TokenRange(at, name), index, stop, template)
        return self._expression_statement(block, at, stop)

    def _expression_statement(self, block: Block, at: int, end: int) -> int:
        stop = self.stream.statement_end(self.stream.after(at), end)
        block.statements.append(tree.ExprStatement(TokenRange(at, stop)))
        self._mark_imperative(block)
        return self._expression(block, TokenRange(at, stop))

    def _named_function(
        self, block: Block, head: TokenRange, paren: int, body: int, template: Template
    ) -> int:
        """`head` ends at its name, and `body` is its `{`, or the `;` of a prototype."""
        texts, name = self._texts, head.end
        title = "operator" + texts[name + 1] if texts[name] == "operator" else texts[name]
        title = "operator()" if title == "operator(" else title
        if texts[name] == "operator":
            self.operators.add(title[: len("operator+")])
            title = tree.CONVERSION if self.stream.is_name(name + 1) else title
        home, is_apart = self._owner_scope(block, name)
        if texts[head.start] == "friend" and home.parent:
            self.friends.add(title)  # only its arguments find it
            is_apart = True
        function = self._function(home, paren, body, title)
        function.template = (*(template or ()), *function.template)
        function.specifiers = TokenRange(head.start, max(self.stream.name_start(name), head.start))
        function.returns = function.returns or function.specifiers
        function.pattern = name + 1 if template is not None and texts[name + 1] == "<" else None
        function.is_specialization, function.is_defined = template == (), texts[body] == "{"
        function.is_deleted = texts[body - 1] == "delete"
        types = [self.stream.spelling(each.type) for each in function.parameters]
        signature = home, title, len(function.template), function.pattern, *types
        if prototype := self._prototypes.pop(signature, None):
            function = _completed(prototype, function)
        elif not is_apart:
            self._declare(home, Declaration(title, head.start, template=template, block=function))
        if function.is_defined:
            self.functions.append(function)
            self._fill(function, self.stream.inside(body))
        else:
            self._prototypes[signature] = function
        return self.stream.after(body)

    def _owner_scope(self, block: Block, name: int) -> tuple[Block, bool]:
        """The scope that `Owner::name` is defined for, wherever the definition appears.

        The flag is for a member of a template, which is then refused wherever it is used.
        """
        texts, home = self._texts, block
        at = self.stream.name_start(name) if texts[name - 1] == "::" else name
        while at < name:
            scopes = reversed(home.ancestry()) if home is block else [home]
            owner = next((d[0] for s in scopes if (d := s.declarations.get(texts[at]))), None)
            if owner and owner.value and not owner.template:  # an alias
                meant = texts[owner.value.end - 1]
                homes = self.scopes_of.get(meant, ())
                owner = homes[0].declarations[meant][0] if len(homes) == 1 else owner
            if owner and (owner.block is None or owner.block.template):
                self.specialized_members.add(texts[name])
                return owner.block or block, True
            home = owner.block if owner and owner.block else home
            at = self.stream.find("::", TokenRange(at, name)) + 1
        return home, False

    def _is_variable(self, block: Block, name: int, index: int) -> bool:
        mark = self._texts[index]
        if self._texts[name + 1] == "<" and block.kind in LOCAL:
            return False
        if mark == "(":  # elsewhere, `int n(k);` may well declare a function
            first = self._texts[index + 1]
            is_variable = first in self.variables and first not in self.types
            is_value = is_variable or not (
                self.stream.is_name(index + 1) or first in (")", "...", "::")
            )
            return block.kind in LOCAL or (is_value and block.kind is not BlockKind.STRUCT)
        # In a namespace, what has no initializer gets its value somewhere else.
        is_constant = self._texts[self.stream.name_start(name - 1) - 1] == "constexpr"
        is_bare = block.kind is not BlockKind.NAMESPACE or is_constant
        return mark in ("=", "{") or (mark in (";", ",", ":") and is_bare)

    def _variables(self, block: Block, variable: Declaration, index: int, stop: int) -> int:
        """Declare one or more variables. `index` is where the first initializer starts."""
        texts, common = self._texts, variable.type
        parts = self.stream.split(TokenRange(index, stop), at_names=True)
        for place, part in enumerate(parts or [TokenRange(stop, stop)]):
            if place:
                name, index = self.stream.declarator_end(part.start, part.end)
                # A `*` or `&` of its own stands in for the type, and is refused.
                kind = common if name == part.start else TokenRange(part.start, name)
                variable = structs.replace(variable, name=texts[name], at=name, type=kind)
            name, has_equals = variable.at, texts[index] == "="
            extent = self.stream.inside(name + 1) if texts[name + 1] == "[" else None
            value = TokenRange(index + has_equals, part.end) if index < part.end else None
            variable = structs.replace(variable, value=value, extent=extent)
            self._declare(block, variable)
            if variable.is_field:
                block.fields.append(variable)
            whole = TokenRange(part.start if place or not common else common.start, part.end)
            self._expression(block, whole, variable.name, variable.template, value)
        return stop + (texts[stop] == ";")

    def _function(self, parent: Block, paren: int | None, brace: int, name: str) -> Block:
        stream, function = self.stream, self._open(BlockKind.FUNCTION, parent, brace, name)
        if paren is not None:
            function.parameters = self.formals(stream.inside(paren))
            self.statement_ranges.append((TokenRange(paren, brace), parent, name))
            clause = stream.find("requires", TokenRange(paren, brace))
            if clause < brace:
                function.template = (self._constraint(clause, brace),)
            if (arrow := stream.find("->", TokenRange(paren, clause))) < clause:
                end = clause - (self._texts[clause - 1] in ("override", "final"))
                function.returns = TokenRange(arrow + 1, end)
        return function

    # Control flow

    def _arm(self, parent: Block, at: int, end: int) -> Block:
        arm = Block(BlockKind.BODY, parent, at, end)
        arm.end = self._statement(arm, at, end)
        return arm

    def _head(self, block: Block, paren: int) -> tuple[TokenRange, int]:
        """The contents of a statement's parentheses, and the next token.

        The text may be cut off.
        """
        if self._texts[paren] != "(":
            return TokenRange(paren, paren), paren
        inside = self.stream.inside(paren)
        self._refuse_declaration(block, inside)
        self._expression(block, inside)
        return inside, self.stream.after(paren)

    def _refuse_declaration(self, block: Block, condition: TokenRange) -> None:
        stream = self.stream
        equals, semicolon = stream.find("=", condition), stream.find(";", condition)
        is_declared = equals < condition.end and all(map(stream.is_name, (equals - 2, equals - 1)))
        if is_declared or semicolon < condition.end:
            block.statements.append(
                tree.Unmodelled("a declaration in a condition", condition.start)
            )

    def _compound(self, block: Block, at: int, end: int) -> int:
        body = self._open(BlockKind.BODY, block, at)
        block.statements.append(body)
        self._fill(body, self.stream.inside(at))
        return body.end

    def _if(self, block: Block, at: int, end: int) -> int:
        stream = self.stream
        is_constexpr = stream.texts[at + 1] == "constexpr"
        paren = at + 1 + is_constexpr
        if stream.texts[paren] != "(":
            block.statements.append(tree.Unmodelled("this form of if", at))
            return paren
        condition = stream.inside(paren)
        if (semicolon := stream.find(";", condition)) < condition.end:
            scope = Block(BlockKind.BODY, block, at, end)
            block.statements.append(scope)
            self._fill(scope, TokenRange(condition.start, semicolon))
            block, condition = scope, TokenRange(semicolon + 1, condition.end)
        self._refuse_declaration(block, condition)
        self._expression(block, condition)
        then = self._arm(block, stream.after(paren), end)
        has_else = then.end < end and stream.texts[then.end] == "else"
        otherwise = self._arm(block, then.end + 1, end) if has_else else None
        branch = tree.If(condition, then, otherwise, is_constexpr)
        for arm in (then, otherwise):
            if arm and is_constexpr:
                arm.guard = branch
        block.statements.append(branch)
        if block.start == at and semicolon < stream.inside(paren).end:
            block.end = (otherwise or then).end
        return (otherwise or then).end

    def _for(self, block: Block, at: int, end: int) -> int:
        stream = self.stream
        if stream.texts[at + 1] != "(":
            return at + 1
        self._mark_imperative(block)
        head, scope = stream.inside(at + 1), Block(BlockKind.BODY, block, at, end)
        block.statements.append(scope)
        first = stream.find(";", head)
        second = stream.find(";", TokenRange(first + 1, head.end))
        if first < head.end:
            self._fill(scope, TokenRange(head.start, first))
            head = TokenRange(first + 1, head.end)
        if second == head.end:
            colon = stream.find(":", head)
            items = TokenRange(min(colon + 1, head.end), head.end)
            self._expression(scope, items)
            kind = TokenRange(head.start, colon - 1)
            variable = Declaration(stream.texts[colon - 1], items.end, type=kind)
            self._declare(scope, variable)
            body = self._arm(scope, stream.after(at + 1), end)
            scope.statements.append(tree.RangeLoop(variable, items, body))
        else:
            self._expression(scope, head)
            body = self._arm(scope, stream.after(at + 1), end)
            step = TokenRange(min(second + 1, head.end), head.end)
            scope.statements.append(tree.Loop(TokenRange(first + 1, second), step, body))
        scope.end = body.end
        return body.end

    def _while(self, block: Block, at: int, end: int) -> int:
        self._mark_imperative(block)
        condition, after = self._head(block, at + 1)
        body = self._arm(block, after, end)
        block.statements.append(tree.Loop(condition, TokenRange(at, at), body))
        return body.end

    def _do(self, block: Block, at: int, end: int) -> int:
        self._mark_imperative(block)
        body = self._arm(block, at + 1, end)
        if self._texts[body.end] != "while":
            return body.end
        condition, after = self._head(block, body.end + 1)
        block.statements.append(tree.Loop(condition, TokenRange(at, at), body, tests_first=False))
        return after

    def _switch(self, block: Block, at: int, end: int) -> int:
        value, brace = self._head(block, at + 1)
        if self._texts[brace] != "{":
            block.statements.append(tree.Unmodelled("a switch without braces", at))
            return brace
        body = self._open(BlockKind.BODY, block, brace)
        self._switches.append(body)
        self._fill(body, self.stream.inside(brace))
        self._switches.pop()
        block.statements.append(tree.Switch(value, body))
        return body.end

    def _label(self, block: Block, at: int, end: int) -> int:
        colon = self.stream.next_of((":", ";"), at)
        is_label = colon < end and self._texts[colon] == ":"
        if not is_label or self.stream.statement_end(at + 1, colon) < colon:
            return at + 1
        is_plain = {"?", "..."}.isdisjoint(self._texts[at:colon])
        if (
            self._switches
            and (outer := self._switches[-1].parent)
            and not (is_plain and block is self._switches[-1])
        ):
            outer.statements.append(tree.Unmodelled("this case label", at))
        block.statements.append(tree.Label(TokenRange(at + 1, colon) if colon > at + 1 else None))
        return colon + 1

    def _jump(self, block: Block, at: int, end: int) -> int:
        block.statements.append(tree.Jump(self._texts[at]))
        return at + 1 + (self._texts[at + 1] == ";")

    def _return(self, block: Block, at: int, end: int) -> int:
        value = TokenRange(at + 1, self.stream.statement_end(at + 1, end))
        block.statements.append(tree.Return(at, value))
        return self._expression(block, value)

    def _static_assert(self, block: Block, at: int, end: int) -> int:
        if self._texts[at + 1] == "(":
            block.assertions.append(self.stream.inside(at + 1))
        return self._expression(block, TokenRange(at, self.stream.statement_end(at + 1, end)))

    # Expressions

    def _expression(
        self,
        block: Block,
        code: TokenRange,
        name: str = "",
        template: Template = None,
        value: TokenRange | None = None,
    ) -> int:
        """Notes whose code this is, outlines its lambdas, and returns the next statement.

        If the code declares a name, `value` is its initializer.
        """
        if block.kind in LOCAL:
            block.expressions.append(code)
            run = value if name else code
            is_constant = name and "constexpr" in self._texts[code.start : code.start + 2]
            if run and not (block.is_imperative or is_constant) and self.stream.may_assign(run):
                self._mark_imperative(block)
        if template:
            block = Block(BlockKind.BODY, block, *code, template=template)
        self.statement_ranges.append((code, block, name))
        index = code.start
        while index < code.end:
            index = self._lambda(block, index, code.end) if self._texts[index] == "[" else index + 1
        return code.end + (self._texts[code.end] == ";")

    def _lambda(self, block: Block, at: int, end: int) -> int:
        after = self.stream.after(at)
        if self.stream.is_name(at - 1) and self._texts[at - 1] != "return":
            return at + 1  # a subscript
        template: tuple[Formal, ...] = ()
        if self._texts[after] == "<" and (closed := self.stream.after_angles(after, end)):
            template, after = self.formals(TokenRange(after + 1, closed - 1)), closed
        paren = after if self._texts[after] == "(" else None
        brace = self.stream.function_body(at if paren is None else paren, end)
        if brace is None:
            return at + 1
        function = self.lambdas[at] = self._function(block, paren, brace, "")
        function.template = (*template, *function.template)
        self._fill(function, self.stream.inside(brace))
        return function.end
