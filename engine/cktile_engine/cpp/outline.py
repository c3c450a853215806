"""Finding the scopes and declarations of a source, without parsing any expression.

Headers hold much that has nothing to do with layouts, and pastes are fragments, so nothing here
fails: what is not recognised is stepped over. Expressions are parsed when a value is needed.
"""

from collections.abc import Callable

from cktile_engine import limits
from cktile_engine.cpp.blocks import Block, BlockKind, Declaration, Formal, If, Opaque, Return
from cktile_engine.cpp.stream import Code, Stream, too_deep

_NOT_A_FUNCTION = ("decltype", "alignas", "__attribute__", "__launch_bounds__", "sizeof")
_FUNCTION_SUFFIXES = ("const", "constexpr", "mutable", "noexcept", "override", "final", "&", "&&")
_STARTS_A_STATEMENT = ("constexpr", "using", "typedef", "static_assert", "return", "struct")
_TRANSPARENT_NAMESPACES = ("", "ck_tile")

Template = tuple[Formal, ...] | None


class Outline:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._texts = stream.texts
        self._depth = 0
        self._handlers: dict[str, Callable[[Block, int, int, Template], int]] = {
            "{": self._body,
            "template": self._template,
            "namespace": self._namespace,
            "enum": self._enum,
            "using": self._using,
            "typedef": self._typedef,
            "if": self._if,
            "return": self._return,
            "static_assert": self._static_assert,
            **dict.fromkeys(("struct", "class", "union"), self._struct),
            **dict.fromkeys(("for", "while", "switch", "do"), self._loop),
        }
        self.file = Block(BlockKind.NAMESPACE, None, 0, stream.size)
        self.lambdas: dict[int, Block] = {}  # by the place of their `[`
        self.variables: set[str] = set()
        self.templates: set[str] = set()
        self.stretches: list[tuple[Code, Block, str]] = []
        """The code of each statement, with its block and the name it declares, outer ones first."""
        self._fill(self.file, Code(0, stream.size))

    def _fill(self, block: Block, code: Code) -> None:
        index = code.start
        while index < code.end:
            index = max(self._statement(block, index, code.end), index + 1)

    def _statement(self, block: Block, at: int, end: int, template: Template = None) -> int:
        text = self._texts[at]
        if at >= end:
            return end
        if text in (";", "}", ")", "else"):
            return at + 1
        if text in ("public", "protected", "private") and self._texts[at + 1] == ":":
            return at + 2
        self._depth += 1
        if self._depth > limits.MAX_NESTING:
            raise too_deep(self._stream.tokens[at].span)
        after = self._handlers.get(text, self._declaration)(block, at, end, template)
        self._depth -= 1
        return min(after, end)

    def _open(self, kind: BlockKind, parent: Block, brace: int, name: str = "") -> Block:
        return Block(kind, parent, brace, self._stream.after(brace), name)

    def _declare(self, block: Block, declaration: Declaration) -> None:
        block.declarations.setdefault(declaration.name, []).append(declaration)
        if declaration.template is not None:
            self.templates.add(declaration.name)
        elif declaration.type is not None:
            self.variables.add(declaration.name)

    def _body(self, block: Block, at: int, end: int, template: Template) -> int:
        body = self._open(BlockKind.BODY, block, at)
        block.statements.append(body)
        self._fill(body, self._stream.inside(at))
        return body.end

    def _template(self, block: Block, at: int, end: int, template: Template) -> int:
        after = self._stream.after_angles(at + 1, end) if self._texts[at + 1] == "<" else None
        if after is None:
            return at + 1
        return self._statement(block, after, end, self._formals(Code(at + 2, after - 1)))

    def _formals(self, code: Code) -> tuple[Formal, ...]:
        formals = []
        for part in self._stream.split(code):
            equals = self._stream.find("=", part)
            last = max(equals - 1, part.start)
            is_named = last > part.start and self._stream.is_name(last)
            default = Code(equals + 1, part.end) if equals < part.end else None
            name = self._texts[last] if is_named else ""
            formals.append(Formal(name, last, Code(part.start, last), default))
            if self._texts[part.start] not in ("typename", "class", "template"):
                self.variables.add(name)
        return tuple(formals)

    def _namespace(self, block: Block, at: int, end: int, template: Template) -> int:
        brace = at + 1
        while self._stream.is_name(brace) or self._texts[brace] == "::":
            brace += 1
        if self._texts[brace] != "{":
            return brace
        for name in self._stream.spelling(Code(at + 1, brace)).split("::"):
            if name in _TRANSPARENT_NAMESPACES:
                continue
            earlier = block.declarations.get(name, [Declaration(name, at)])[0].block
            if earlier is None:
                earlier = self._open(BlockKind.NAMESPACE, block, brace, name)
                self._declare(block, Declaration(name, at, block=earlier))
            block = earlier
        self._fill(block, self._stream.inside(brace))
        return self._stream.after(brace)

    def _type_body(self, at: int, end: int) -> tuple[int, int] | None:
        """The `:` and the `{` of the struct or enum that starts here, if it has a body."""
        colon, index = None, at
        while index < end and self._texts[index] not in (";", "=", "{"):
            if self._texts[index] == "<":
                index = self._stream.after_angles(index, end) or end
                continue
            if self._texts[index] == ":" and colon is None:
                colon = index
            index = self._stream.after(index)
        return (colon or index, index) if index < end and self._texts[index] == "{" else None

    def _struct(self, block: Block, at: int, end: int, template: Template) -> int:
        if (body := self._type_body(at, end)) is None:
            return at + 1
        colon, brace = body
        name_end = self._stream.find("<", Code(at, colon))
        name = self._texts[name_end - 1 - (self._texts[name_end - 1] == "final")]
        struct = self._open(BlockKind.STRUCT, block, brace, name)
        struct.template = template or ()
        struct.bases = self._stream.split(Code(colon + 1, brace))
        self.stretches.append((Code(at, brace), block, name))
        special = name_end < colon
        self._declare(
            block, Declaration(name, at, template=template, block=struct, is_specialization=special)
        )
        self._fill(struct, self._stream.inside(brace))
        return struct.end

    def _enum(self, block: Block, at: int, end: int, template: Template) -> int:
        if (body := self._type_body(at, end)) is None:
            return at + 1
        colon, brace = body
        members = self._open(BlockKind.STRUCT, block, brace, self._texts[colon - 1])
        self._declare(block, Declaration(members.name, at, block=members))
        value, increment = None, 0
        for part in self._stream.split(self._stream.inside(brace)):
            if self._texts[part.start + 1] == "=":
                value, increment = Code(part.start + 2, part.end), 0
            member = Declaration(self._texts[part.start], part.start, value, increment=increment)
            self._declare(members, member)
            if self._texts[at + 1] not in ("class", "struct"):
                self._declare(block, member)
            increment += 1
        return members.end

    def _using(self, block: Block, at: int, end: int, template: Template) -> int:
        stop = self._statement_end(at + 1, end)
        name = ""
        if self._texts[at + 1] == "namespace":
            block.bases.append(Code(at + 2, stop))
        elif self._texts[at + 2] == "=":
            name = self._texts[at + 1]
            self._declare(block, Declaration(name, at + 1, Code(at + 3, stop), template=template))
        return self._expression(block, Code(at, stop), name, template)

    def _typedef(self, block: Block, at: int, end: int, template: Template) -> int:
        stop = self._statement_end(at + 1, end)
        name = self._texts[stop - 1]
        self._declare(block, Declaration(name, stop - 1, Code(at + 1, stop - 1)))
        return self._expression(block, Code(at, stop), name)

    def _if(self, block: Block, at: int, end: int, template: Template) -> int:
        is_constexpr = self._texts[at + 1] == "constexpr"
        paren = at + 1 + is_constexpr
        if self._texts[paren] != "(":
            return paren
        condition = self._stream.inside(paren)
        self._expression(block, condition)
        then = self._arm(block, self._stream.after(paren), end)
        has_else = then.end < end and self._texts[then.end] == "else"
        otherwise = self._arm(block, then.end + 1, end) if has_else else None
        branch = If(at, condition, then, otherwise, is_constexpr)
        for arm in (then, otherwise):
            if arm and is_constexpr:
                arm.guard = branch
        block.statements.append(branch)
        return (otherwise or then).end

    def _arm(self, parent: Block, at: int, end: int) -> Block:
        arm = Block(BlockKind.BODY, parent, at, end)
        arm.end = self._statement(arm, at, end)
        return arm

    def _loop(self, block: Block, at: int, end: int, template: Template) -> int:
        block.statements.append(Opaque(at))
        body = self._stream.after(at + 1) if self._texts[at + 1] == "(" else at + 1
        self._expression(block, Code(at, body))
        return self._arm(block, body, end).end

    def _return(self, block: Block, at: int, end: int, template: Template) -> int:
        value = Code(at + 1, self._statement_end(at + 1, end))
        block.statements.append(Return(at, value))
        return self._expression(block, value)

    def _static_assert(self, block: Block, at: int, end: int, template: Template) -> int:
        if self._texts[at + 1] == "(":
            block.assertions.append(self._stream.inside(at + 1))
        return self._expression(block, Code(at, self._statement_end(at + 1, end)))

    def _declaration(self, block: Block, at: int, end: int, template: Template) -> int:
        stop = self._statement_end(at + 1, end, functions=False)
        index = self._declarator_end(at, stop)
        if template is not None and self._texts[index - 1] == ">":
            name = self._texts[self._stream.find("<", Code(at, index)) - 1]
            self._declare(block, Declaration(name, at, template=template, is_specialization=True))
        if self._texts[index] == "(" and (brace := self._function_body(index, end)) is not None:
            function = self._function(block, index, brace, self._texts[index - 1])
            function.template, function.returns = template or (), Code(at, index - 1)
            self._declare(block, Declaration(function.name, at, template=template, block=function))
            self._fill(function, self._stream.inside(brace))
            return function.end
        stop = self._statement_end(index, end)
        is_typed = index - 1 > at and self._texts[index - 2] not in ("::", ".", "->")
        if self._texts[index] in ("=", "{") and is_typed and self._stream.is_name(index - 1):
            return self._variables(block, Code(at, index - 1), stop, template)
        block.statements.append(Opaque(at))
        return self._expression(block, Code(at, stop))

    def _declarator_end(self, at: int, stop: int) -> int:
        """The `=`, `(` or `{` that follows the declared name."""
        index = at
        while index < stop and self._texts[index] not in ("=", "{"):
            text = self._texts[index]
            if text == "operator":
                return self._stream.find("(", Code(min(index + 2, stop), stop))
            if text == "(" and self._texts[index - 1] not in _NOT_A_FUNCTION:
                break
            if text == "<":
                index = self._stream.after_angles(index, stop) or stop
            else:
                index = self._stream.after(index)
        return min(index, stop)

    def _variables(self, block: Block, kind: Code, stop: int, template: Template) -> int:
        name, index = kind.end, kind.end + 1
        while name < stop:
            # `, name =` cannot occur among template arguments, so it starts the next variable.
            is_next = self._texts[index] == "," and self._texts[index + 2] == "="
            if index < stop and not is_next:
                index = self._stream.after(index)
                continue
            is_braced = self._texts[name + 1] == "{"
            value = Code(name + 1 if is_braced else name + 2, min(index, stop))
            self._declare(block, Declaration(self._texts[name], name, value, kind, template))
            first = kind.start if name == kind.end else name
            self._expression(block, Code(first, value.end), self._texts[name], template)
            name, index = index + 1, index + 2
        return stop + (self._texts[stop] == ";")

    def _function_body(self, paren: int, end: int) -> int | None:
        index = self._stream.after(paren)
        while index < end and self._texts[index] in (*_FUNCTION_SUFFIXES, *_NOT_A_FUNCTION):
            index += 1
            if self._texts[index] == "(":
                index = self._stream.after(index)
        has_initializers = self._texts[index] == ":"
        if has_initializers or self._texts[index] in ("->", "requires"):
            while index < end and self._texts[index] != ";":
                is_member = has_initializers and self._texts[index - 1] not in (")", "}", "...")
                if self._texts[index] == "{" and not is_member:
                    break
                index = self._stream.after(index)
        return index if index < end and self._texts[index] == "{" else None

    def _function(self, parent: Block, paren: int | None, brace: int, name: str) -> Block:
        function = self._open(BlockKind.FUNCTION, parent, brace, name)
        if paren is not None:
            function.parameters = self._formals(self._stream.inside(paren))
            self.stretches.append((Code(paren, brace), parent, name))
        return function

    def _statement_end(self, at: int, end: int, functions: bool = True) -> int:
        """The `;`, or where the next statement plainly starts if it is missing."""
        index = at
        while index < end and self._texts[index] != ";":
            if functions:
                starts_line = self._stream.tokens[index].starts_line
                if starts_line and self._texts[index] in _STARTS_A_STATEMENT:
                    break
            elif self._texts[index] == "{":
                break
            index = self._stream.after(index)
        return min(index, end)

    def _expression(
        self, block: Block, code: Code, name: str = "", template: Template = None
    ) -> int:
        """Notes whose code this is, outlines its lambdas, and returns the next statement."""
        if template:
            block = Block(BlockKind.BODY, block, *code, template=template)
        self.stretches.append((code, block, name))
        index = code.start
        while index < code.end:
            index = self._lambda(block, index, code.end) if self._texts[index] == "[" else index + 1
        return code.end + (self._texts[code.end] == ";")

    def _lambda(self, block: Block, at: int, end: int) -> int:
        after = self._stream.after(at)
        paren = after if self._texts[after] == "(" else None
        brace = self._function_body(at if paren is None else paren, end)
        is_subscript = self._stream.is_name(at - 1) and self._texts[at - 1] != "return"
        if brace is None or is_subscript:
            return at + 1
        function = self.lambdas[at] = self._function(block, paren, brace, "")
        self._fill(function, self._stream.inside(brace))
        return function.end
