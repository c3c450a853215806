"""Finding the scopes and declarations of a source, without parsing any expression.

Headers hold much that has nothing to do with layouts, and pastes are fragments, so nothing here
fails: what is not recognised is stepped over. Expressions are parsed when a value is needed.
"""

from collections.abc import Callable

from msgspec import structs

from cktile_engine import limits
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.stream import TokenRange, TokenStream
from cktile_engine.cpp.syntax.tree import Block, BlockKind, Declaration, Formal, Template
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import too_deep

_TRANSPARENT_NAMESPACES = ("", "ck_tile")
_LOCAL = (BlockKind.FUNCTION, BlockKind.BODY)
_TYPE_PARAMETERS = ("typename", "class", "template")
_ENDS_A_TYPE = (">", "&", "&&", "*", ")")


class Outline:
    def __init__(self, stream: TokenStream) -> None:
        self.stream = stream
        self._texts = stream.texts
        self._depth = 0
        self._control: dict[str, Callable[[Block, int, int], int]] = {
            "{": self._compound,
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
            **dict.fromkeys(("struct", "class", "union"), self._struct),
        }
        self.file = Block(BlockKind.NAMESPACE, None, 0, stream.size)
        self.lambdas: dict[int, Block] = {}  # by the place of their `[`
        self.variables: set[str] = set()
        self.templates: set[str] = set()
        self.scopes_of: dict[str, list[Block]] = {}  # the namespaces and structs declaring a name
        self.specialized_members: set[str] = set()  # `template <> int Owner<char>::name`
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
        if text in ("public", "protected", "private") and self._texts[at + 1] == ":":
            return at + 2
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
        if declaration.template is not None:
            self.templates.add(declaration.name)
        elif declaration.type is not None:
            self.variables.add(declaration.name)

    def _mark_imperative(self, block: Block | None) -> None:
        while block and not block.is_imperative and block.kind in _LOCAL:
            block.is_imperative, block = True, block.parent

    # Declarations

    def _template(self, block: Block, at: int, end: int, template: Template) -> int:
        after = self.stream.after_angles(at + 1, end) if self._texts[at + 1] == "<" else None
        if after is None:
            return at + 1
        formals = self._formals(TokenRange(at + 2, after - 1))
        if self._texts[after] == "requires":
            formals += (self._constraint(after, end),)
            after = formals[-1].type.end
        return self._statement(block, after, end, formals)

    def _constraint(self, at: int, end: int) -> Formal:
        clause = TokenRange(at + 1, self.stream.constraint_end(at, end))
        return Formal("", at, clause, None, is_constraint=True)

    def _formals(self, code: TokenRange) -> tuple[Formal, ...]:
        stream, texts, found = self.stream, self._texts, []
        for part in stream.split(code):
            if stream.spelling(part) == "void":
                continue
            equals = stream.find("=", part)
            while equals < part.end and stream.is_at_least(equals - 1):
                equals = stream.find("=", TokenRange(equals + 1, part.end))
            last = max(equals - 1, part.start)
            has_type = texts[part.start : last] not in ([], ["const"])
            is_named = has_type and stream.is_name(last) and texts[last - 1] != "::"
            end = last if is_named else equals
            is_pack = texts[end - 1] == "..."
            kind = TokenRange(part.start, end - is_pack)
            # `typename T::Index n` is a number.
            is_type = texts[part.start] in _TYPE_PARAMETERS and "::" not in texts[slice(*kind)]
            default = TokenRange(equals + 1, part.end) if equals < part.end else None
            name = texts[last] if is_named else ""
            found.append(Formal(name, last, kind, default, is_pack, is_type))
        self.variables.update(formal.name for formal in found if not formal.is_type)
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
            if name in _TRANSPARENT_NAMESPACES or self._texts[at - 1] == "inline":
                continue
            earlier = block.declarations.get(name, [Declaration(name, at)])[0].block
            if earlier is None:
                earlier = self._open(BlockKind.NAMESPACE, block, brace, name)
                self._declare(block, Declaration(name, at, block=earlier))
            block = earlier
        self._fill(block, self.stream.inside(brace))
        return self.stream.after(brace)

    def _struct(self, block: Block, at: int, end: int, template: Template) -> int:
        if (body := self.stream.type_body(at, end)) is None:
            if template and self._texts[at + 2] == ";":  # its defaults serve its specializations
                self._declare(block, Declaration(self._texts[at + 1], at, template=template))
            return at + 1
        colon, brace = body
        name_end = self.stream.find("<", TokenRange(at, colon))
        name = self._texts[name_end - 1 - (self._texts[name_end - 1] == "final")]
        block = self._owner_scope(block, name_end - 1)
        struct = self._open(BlockKind.STRUCT, block, brace, name)
        struct.template = template or ()
        struct.bases = self.stream.split(TokenRange(colon + 1, brace))
        self.statement_ranges.append((TokenRange(at, brace), block, name))
        pattern = name_end if name_end < colon else None
        self._declare(
            block, Declaration(name, at, template=template, block=struct, pattern=pattern)
        )
        self._fill(struct, self.stream.inside(brace))
        return struct.end

    def _enum(self, block: Block, at: int, end: int, template: Template) -> int:
        if (body := self.stream.type_body(at, end)) is None:
            return at + 1
        colon, brace = body
        members = self._open(BlockKind.STRUCT, block, brace, self._texts[colon - 1])
        self._declare(block, Declaration(members.name, at, block=members))
        members.is_enum = True
        value, increment = None, 0
        for part in self.stream.split(self.stream.inside(brace)):
            if self._texts[part.start + 1] == "=":
                value, increment = TokenRange(part.start + 2, part.end), 0
            member = Declaration(self._texts[part.start], part.start, value, increment=increment)
            self._declare(members, member)
            if self._texts[at + 1] not in ("class", "struct"):
                self._declare(block, member)
            increment += 1
        return members.end

    def _using(self, block: Block, at: int, end: int, template: Template) -> int:
        stop = self.stream.statement_end(at + 1, end)
        name = ""
        if self._texts[at + 1] == "namespace":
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
        stop = self.stream.statement_end(at + 1, end)
        name = self._texts[stop - 1]
        if self._texts[at + 1 : at + 3] == ["struct", "{"]:
            struct = self._open(BlockKind.STRUCT, block, at + 2, name)
            self._declare(block, Declaration(name, at, block=struct))
            self._fill(struct, self.stream.inside(at + 2))
            return stop
        self._declare(block, Declaration(name, stop - 1, TokenRange(at + 1, stop - 1)))
        return self._expression(block, TokenRange(at, stop), name)

    def _declaration(self, block: Block, at: int, end: int, template: Template) -> int:
        stream, texts = self.stream, self._texts
        name, index = stream.declarator_end(at, stream.head_end(at + 1, end))
        pattern = name + 1 if template is not None and texts[name + 1] == "<" else None
        if template == () and texts[name - 2 : name] == [">", "::"]:
            self.specialized_members.add(texts[name])
        if texts[index] == "(" and (brace := stream.function_body(index, end)):
            title = "operator" + texts[name + 1] if texts[name] == "operator" else texts[name]
            if title == "operator(":
                title = "operator()"
            block = self._owner_scope(block, name)
            function = self._function(block, index, brace, title)
            function.template = (*(template or ()), *function.template)
            function.returns, function.pattern = TokenRange(at, name), pattern
            self._declare(block, Declaration(title, at, template=template, block=function))
            self.functions.append(function)
            self._fill(function, stream.inside(brace))
            return function.end
        stop = self.stream.statement_end(index, end)
        if texts[name] in ("auto", "&", "&&") and texts[name + 1] == "[" and texts[index] == "=":
            for place, part in enumerate(stream.split(stream.inside(name + 1))):
                value, kind = TokenRange(index + 1, stop), TokenRange(at, name + 1)
                bound = Declaration(texts[part.start], part.start, value, kind, element=place)
                self._declare(block, bound)
            return self._expression(block, TokenRange(at, stop))
        is_typed = name > at and (stream.is_name(name - 1) or texts[name - 1] in _ENDS_A_TYPE)
        variable = Declaration(texts[name], name, None, TokenRange(at, name), template)
        is_field = block.kind is BlockKind.STRUCT and "static" not in texts[at:name]
        if is_typed and is_field and texts[index] != "(":
            block.fields.append(variable)
        if is_typed and stream.is_name(name) and self._is_variable(block, name, index):
            return self._variables(block, structs.replace(variable, pattern=pattern), index, stop)
        block.statements.append(tree.ExprStatement(TokenRange(at, stop)))
        self._mark_imperative(block)
        return self._expression(block, TokenRange(at, stop))

    def _owner_scope(self, block: Block, name: int) -> Block:
        """`Owner::name` is defined for that struct or namespace, wherever it stands."""
        is_qualified = self._texts[name - 1] == "::"
        owners = block.declarations.get(self._texts[name - 2], ()) if is_qualified else ()
        return next((each.block for each in owners if each.block), block)

    def _is_variable(self, block: Block, name: int, index: int) -> bool:
        mark = self._texts[index]
        if self._texts[name + 1] == "<" and block.kind in _LOCAL:
            return False
        if mark == "(":  # elsewhere, `int n(k);` may well declare a function
            return block.kind in _LOCAL or self._texts[index + 1][:1].isdigit()
        # Outside a function, what has no initializer gets its value somewhere else.
        return mark in ("=", "{") or (mark == ";" and block.kind in _LOCAL)

    def _variables(self, block: Block, variable: Declaration, index: int, stop: int) -> int:
        """`index` is where its initializer starts. Further variables may follow it."""
        texts, first = self._texts, variable.type.start if variable.type else variable.at
        while variable.at < stop:
            start = index + (texts[index] == "=")
            # `, name =` cannot occur among template arguments, so it starts the next variable.
            while index < stop and not (texts[index] == "," and texts[index + 2] in ("=", ";")):
                index = self.stream.after(index)
            index, name = min(index, stop), variable.at
            extent = self.stream.inside(name + 1) if texts[name + 1] == "[" else None
            value = TokenRange(start, index) if start < index or texts[start - 1] == "=" else None
            self._declare(block, structs.replace(variable, value=value, extent=extent))
            self._expression(block, TokenRange(first, index), variable.name, variable.template)
            variable = structs.replace(variable, name=texts[index + 1], at=index + 1)
            first, index = index + 1, index + 2
        return stop + (texts[stop] == ";")

    def _function(self, parent: Block, paren: int | None, brace: int, name: str) -> Block:
        function = self._open(BlockKind.FUNCTION, parent, brace, name)
        if paren is not None:
            function.parameters = self._formals(self.stream.inside(paren))
            self.statement_ranges.append((TokenRange(paren, brace), parent, name))
            if (clause := self.stream.find("requires", TokenRange(paren, brace))) < brace:
                function.template = (self._constraint(clause, brace),)
        return function

    # Control flow

    def _arm(self, parent: Block, at: int, end: int) -> Block:
        arm = Block(BlockKind.BODY, parent, at, end)
        arm.end = self._statement(arm, at, end)
        return arm

    def _head(self, block: Block, paren: int) -> tuple[TokenRange, int]:
        """What the parentheses hold, and what follows them. They may have been cut off."""
        if self._texts[paren] != "(":
            return TokenRange(paren, paren), paren
        inside = self.stream.inside(paren)
        self._expression(block, inside)
        return inside, self.stream.after(paren)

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
            return paren
        condition = stream.inside(paren)
        if (semicolon := stream.find(";", condition)) < condition.end:
            scope = Block(BlockKind.BODY, block, at, end)
            block.statements.append(scope)
            self._fill(scope, TokenRange(condition.start, semicolon))
            block, condition = scope, TokenRange(semicolon + 1, condition.end)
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
        if first == head.end:
            colon = stream.find(":", head)
            items = TokenRange(min(colon + 1, head.end), head.end)
            self._expression(scope, items)
            body = self._arm(scope, stream.after(at + 1), end)
            self.variables.add(stream.texts[colon - 1])
            scope.statements.append(tree.RangeLoop(stream.texts[colon - 1], items, body))
        else:
            second = stream.find(";", TokenRange(first + 1, head.end))
            self._fill(scope, TokenRange(head.start, first))
            self._expression(scope, TokenRange(first + 1, head.end))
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
            return brace
        body = self._open(BlockKind.BODY, block, brace)
        block.statements.append(tree.Switch(value, body))
        self._fill(body, self.stream.inside(brace))
        return body.end

    def _label(self, block: Block, at: int, end: int) -> int:
        colon = self.stream.next_of((":", ";"), at)
        is_label = colon < end and self._texts[colon] == ":"
        if not is_label or self.stream.statement_end(at + 1, colon) < colon:
            return at + 1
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
        self, block: Block, code: TokenRange, name: str = "", template: Template = None
    ) -> int:
        """Notes whose code this is, outlines its lambdas, and returns the next statement."""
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
            template, after = self._formals(TokenRange(after + 1, closed - 1)), closed
        paren = after if self._texts[after] == "(" else None
        brace = self.stream.function_body(at if paren is None else paren, end)
        if brace is None:
            return at + 1
        function = self.lambdas[at] = self._function(block, paren, brace, "")
        function.template = (*template, *function.template)
        self._fill(function, self.stream.inside(brace))
        return function.end
