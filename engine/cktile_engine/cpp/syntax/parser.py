"""A Pratt parser for constant expressions and the types in them.

C++ needs to know what a name is to read the `<` after it. A known template opens arguments and a
known variable is compared; for any other name, arguments are tried first.
"""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import partial, reduce

from cktile_engine import limits
from cktile_engine.cpp.syntax import tree
from cktile_engine.cpp.syntax.outline import Outline
from cktile_engine.cpp.syntax.stream import INTEGER_WORDS, TokenRange
from cktile_engine.cpp.syntax.tree import Name, Node
from cktile_engine.cpp.text import stack
from cktile_engine.cpp.text.errors import CppError, Unsupported, too_deep
from cktile_engine.cpp.text.tokens import TokenKind

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_POWER = {mark: power for power, level in enumerate(_LEVELS, 1) for mark in level.split()}
_ACCESS = ("public", "protected", "private", "virtual")
_NOISE = (*_ACCESS, "typename", "template", "struct", "class", "enum", "::")
_CV = ("const", "volatile")
_QUALIFIERS = (*_CV, "&", "&&")
_SPECIFIERS = ("static", "inline", "constexpr", "consteval", "constinit", "extern", "mutable")
_NOT_MODELLED = ("new", "delete", "throw", "alignof", "noexcept", "typeid", "nullptr")
ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "|=", "^=")
_ENDS_A_TYPE = (",", ">", ")", ";", "...", "")
_LONGEST_CAST = 5  # in tokens
_SHALLOW = 4  # levels, for which the stack always has room
_CLOSERS = {"(": ")", "{": "}", "[": "]", "<": ">"}

_Arguments = tuple[tuple[Node, ...], int]


def _integer_type(words: Iterable[str]) -> str:
    """
    >>> _integer_type(["long", "unsigned", "int"]), _integer_type(["signed"])
    ('unsigned long', 'int')
    """
    ordered = sorted(words, key=INTEGER_WORDS.index)
    dropped = ("int",) if "char" in ordered else ("int", "signed")
    return " ".join(word for word in ordered if word not in dropped) or "int"


@dataclass
class ParseCache:
    """What has been parsed of one stream. Any number of parsers may share it."""

    whole: dict[TokenRange, Node] = field(default_factory=dict)
    types: dict[TokenRange, tree.QualifiedType] = field(default_factory=dict)
    angles: dict[int, _Arguments | None] = field(default_factory=dict)  # each is tried only once


class Parser:
    def __init__(
        self, outline: Outline, templates: Container[str], types: Container[str], cache: ParseCache
    ) -> None:
        """`templates` and `types` name those that are known without a declaration."""
        self._stream = outline.stream
        self._outline = outline
        self._templates, self._types = templates, types
        self._at = self._end = self._depth = 0
        self._parsed, self._angles, self._declared = cache.whole, cache.angles, cache.types

    def parse(self, code: TokenRange) -> Node:
        """The expression that fills this code."""
        if code not in self._parsed:
            self._start(code)
            node = self._sequence()
            if self._peek() == "__attribute__":
                raise Unsupported("this attribute", self._stream.span_at(self._at))
            if self._peek():
                raise self._unexpected("';' or an operator")
            self._parsed[code] = node
        return self._parsed[code]

    def parse_type(self, code: TokenRange) -> tree.QualifiedType:
        """The type among a declaration's specifiers, which may start with any macros."""
        if code not in self._declared:
            stream, texts, end = self._stream, self._stream.texts, code.end
            while end > code.start and texts[end - 1] in (*_QUALIFIERS, *_SPECIFIERS):
                end -= 1
            start = max(stream.name_start(end - 1), code.start) if end > code.start else end
            around = texts[code.start : start] + texts[end : code.end]
            qualifiers = frozenset(word for word in around if word in _QUALIFIERS)
            node: Node | None = None
            if texts[end - 1] in INTEGER_WORDS:
                words = (w for w in (*around, texts[start]) if w in INTEGER_WORDS)
                node = Name(TokenRange(start, end), None, _integer_type(words), start, None)
            elif texts[start:end] == ["decltype", "(", "auto", ")"]:
                qualifiers = frozenset([tree.UNSURE])
            elif "long" in around or (start == end and qualifiers) or not stream.is_name(start):
                raise Unsupported(f"the type {stream.written(code)[:60]}", stream.span(code))
            elif start < end and texts[start] != "auto":
                node = self.parse(TokenRange(start, end))
            self._declared[code] = tree.QualifiedType(code, node, qualifiers)
        return self._declared[code]

    def parse_first(self, code: TokenRange) -> Node:
        """The expression that starts this code."""
        self._start(code)
        return self._expression(in_angles=False)

    def parse_use(self, at: int, *, is_call: bool) -> Node:
        """The name at this token with its arguments, whatever surrounds it."""
        self._start(TokenRange(at, self._stream.size))
        name = self._name(None, at)
        return self._call(name, at) if is_call else name

    def parse_arguments(self, opener: int) -> tuple[Node, ...]:
        """The template arguments that this `<` opens."""
        self._start(TokenRange(opener, self._stream.size))
        return self._list()

    def _start(self, code: TokenRange) -> None:
        self._at, self._end, self._depth = code.start, code.end, 0

    def _peek(self, ahead: int = 0) -> str:
        index = self._at + ahead
        return self._stream.texts[index] if index < self._end else ""

    def _is_ahead(self, first: str, *rest: str) -> bool:
        if self._peek() != first:
            return False
        return all(self._peek(i) == t for i, t in enumerate(rest, 1))

    def _from(self, start: int) -> TokenRange:
        return TokenRange(start, self._at)

    def _sequence(self) -> Node:
        start, node = self._at, self._expression(in_angles=False)
        while self._peek() == ",":
            self._at += 1
            right = self._expression(in_angles=False)
            node = tree.Binary(self._from(start), ",", node, right)
        return node

    def _expression(self, in_angles: bool) -> Node:
        if self._depth > _SHALLOW and stack.is_low():
            return stack.in_new_thread(self._expression, in_angles)
        start = self._at
        node = self._binary(0, in_angles)
        mark, width = (">>=", 3) if self._is_ahead(">", ">", "=") else (self._peek(), 1)
        if mark in ASSIGNMENTS and not in_angles:
            self._descend()
            self._at += width
            value = self._expression(in_angles)
            self._depth -= 1
            return tree.Assignment(self._from(start), mark, node, value)
        if mark != "?":
            return node
        self._descend()
        self._at += 1
        then = node if self._peek() == ":" else self._expression(in_angles=False)
        if self._peek() != ":":
            raise self._unexpected("the ':' of a conditional")
        self._at += 1
        otherwise = self._expression(in_angles)
        self._depth -= 1
        return tree.Ternary(self._from(start), node, then, otherwise)

    def _binary(self, weaker: int, in_angles: bool) -> Node:
        start = self._at
        node = self._unary()
        while True:
            operator, width = self._peek(), 1
            if operator == ">":
                is_closer = in_angles and not self._stream.is_at_least(self._at)
                if is_closer or self._is_ahead(">", ">", "="):
                    return node
                if self._peek(1) in (">", "="):
                    operator, width = operator + self._peek(1), 2
            if self._is_ahead("<=", ">"):
                raise Unsupported("the operator <=>", self._stream.span_at(self._at))
            if _POWER.get(operator, 0) <= weaker:
                return node
            self._at += width
            right = self._binary(_POWER[operator], in_angles)
            node = tree.Binary(self._from(start), operator, node, right)

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > limits.MAX_NESTING:
            raise too_deep(self._stream.span_at(self._at))

    def _unary(self) -> Node:
        if self._depth > _SHALLOW and stack.is_low():
            return stack.in_new_thread(self._unary)
        self._descend()
        first = self._at
        qualifiers: set[str] = set()
        while (text := self._peek()) in _NOISE or text in _CV:
            qualifiers.update({text} & {*_CV})
            self._at += 1
        start, before = self._at, self._stream.texts[self._at - 1]
        node: Node
        if text in ("-", "+", "!", "~", "sizeof"):
            self._at += 1
            if text == "sizeof" and self._peek() == "...":
                text, self._at = "sizeof...", self._at + 1
            is_bracketed = text.startswith("sizeof") and self._peek() == "("
            operand = self._primary() if is_bracketed else self._unary()
            node = tree.Unary(self._from(start), text, operand)
        elif text in ("++", "--"):
            self._at += 1
            operand = self._unary()
            node = tree.Assignment(self._from(start), text, operand, None)
        elif text in ("*", "&") and self._stream.is_name(start + 1) and before not in _POWER:
            # After another operator, a `*` is more likely a typo than a pointer.
            raise Unsupported("a pointer", self._stream.span_at(start))
        elif text in _NOT_MODELLED or self._is_ahead("*", "("):
            raise Unsupported("a pointer" if text == "*" else text, self._stream.span_at(start))
        elif text == "(" and self._is_cast(start):
            kind = self._primary()
            operand = self._unary()
            node = tree.Call(self._from(start), kind, (operand,))
        else:
            node = self._postfix(self._primary(), start)
        while self._peek() in _CV or (self._peek() in ("&", "&&", "*") and self._ends_type(node)):
            if self._peek() == "*":
                raise Unsupported("a pointer", self._stream.span_at(self._at))
            qualifiers.add(self._peek())
            self._at += 1
        self._depth -= 1
        if qualifiers:
            return tree.QualifiedType(self._from(first), node, frozenset(qualifiers))
        return node

    def _is_cast(self, paren: int) -> bool:
        inside = self._stream.inside(paren)
        if inside.end - inside.start > _LONGEST_CAST:
            return False
        texts = self._stream.texts[slice(*inside)]
        words = [word for word in texts if word not in ("ck_tile", "std", "::", "const")]
        follower = self._stream.texts[inside.end + 1] if inside.end + 1 < self._end else ""
        if not words or follower in (*_ENDS_A_TYPE, "{", "::"):
            return False
        is_type = words[0] in self._types or words[0] in self._outline.types or words == ["void"]
        if len(words) == 1 and is_type:
            return words[0] not in self._outline.variables
        return all(word in INTEGER_WORDS for word in words)

    def _fold(self, start: int) -> tree.Fold | None:
        inside, texts = self._stream.inside(start), self._stream.texts
        dots = self._stream.find("...", inside)
        mark = texts[dots + 1] if dots == inside.start else texts[dots - 1]
        is_listed = mark == "," and texts[dots - 1] != "," and dots > inside.start
        if dots == inside.end or (mark not in _POWER and mark != ",") or is_listed:
            return None
        if mark == ">":
            raise Unsupported("a fold over > or >>", self._stream.span_at(dots))
        self._at += 1
        left = self._unary() if dots > inside.start else None
        self._at = dots + 2
        right = self._unary() if self._at < inside.end else None
        self._at = self._stream.after(start)
        return tree.Fold(self._from(start), mark, left, right)

    def _primary(self) -> Node:
        start, text = self._at, self._peek()
        kind = self._stream.tokens[start].kind if text else TokenKind.MARK
        if kind in (TokenKind.NUMBER, TokenKind.TEXT) or text in ("true", "false"):
            self._at += 1
            return tree.Literal(self._from(start), text)
        if text in INTEGER_WORDS:
            while self._peek() in INTEGER_WORDS:
                self._at += 1
            if self._peek() == "double":
                raise Unsupported("long double", self._stream.span_at(start))
            words = _integer_type(self._stream.texts[start : self._at])
            return Name(self._from(start), None, words, start, None)
        if text == "requires":
            return self._requirement(start)
        if text == "this" and self._peek(1) == "->":
            self._at += 2 + (self._peek(2) == "template")
            return self._name(tree.identifier(text, start), start)
        if kind is TokenKind.NAME:
            return self._name(None, start)
        if text == "(":
            if fold := self._fold(start):
                return fold
            inside = self._list()
            code = self._from(start)
            if not inside:
                span = self._stream.span(code)
                raise CppError("syntax", "Expected a value between these parentheses", span)
            return reduce(partial(tree.Binary, code, ","), inside)
        if text == "{":
            return self._call(None, start)
        if text == "[" and (block := self._outline.lambdas.get(start)):
            self._at = block.end
            return tree.Lambda(self._from(start), block)
        if text == "[" and self._stream.texts[self._stream.after(start)] in ("(", "{"):
            raise Unsupported("a lambda in this place", self._stream.span_at(start))
        raise self._unexpected("a value or a type")

    def _requirement(self, start: int) -> tree.Requires:
        stream, parameters, requirements = self._stream, [], []
        self._at += 1
        if self._peek() == "(":
            brace, end = stream.after(self._at), self._end
            for formal in self._outline.formals(stream.inside(self._at)):
                parameters.append((formal, self.parse_type(formal.type)))
            self._at, self._end = brace, end
        if self._peek() != "{":
            raise self._unexpected("the '{' of a requires expression")
        self._at += 1
        while self._peek() != "}":
            is_condition = self._peek() == "requires"
            self._at += is_condition
            if self._peek() == "{":
                requirements += self._compound_requirement()
            else:
                requirements.append((self._expression(in_angles=False), is_condition))
            if self._peek() != ";":
                raise Unsupported("this requirement", stream.span_at(self._at - 1))
            self._at += 1
        self._at += 1
        return tree.Requires(self._from(start), tuple(parameters), tuple(requirements))

    def _compound_requirement(self) -> list[tuple[Node, bool]]:
        """`{ expression } -> Concept<...>` puts the expression's type before the arguments."""
        start, inside = self._at, self._list()
        if len(inside) != 1 or self._peek() != "->":
            return [(each, False) for each in inside]
        self._at += 1
        kind: Node = tree.Unary(self._from(start), "decltype", inside[0])
        if isinstance(inside[0], Name):  # it counts as if it stood in parentheses
            kind = tree.QualifiedType(kind.code, kind, frozenset([tree.UNSURE]))
        return [(inside[0], False), (tree.constrained(self._unary(), kind), True)]

    def _postfix(self, node: Node, start: int) -> Node:
        for _ in range(limits.MAX_NESTING):
            text = self._peek()
            if text in ("::", "."):
                self._at += 1 + (self._peek(1) == "template")
                if not (self._peek() and self._stream.is_name(self._at)):
                    raise self._unexpected(f"a name after '{text}'")
                node = self._name(node, start)
            elif text in ("(", "{"):
                node = self._call(node, start)
            elif text == "[":
                if len(index := self._list()) != 1:
                    raise self._unexpected("one index before this")
                node = tree.Subscript(self._from(start), node, index[0])
            elif text in ("++", "--"):
                self._at += 1
                node = tree.Assignment(self._from(start), text, node, None, gives_old=True)
            elif text == "->":
                raise Unsupported("a pointer", self._stream.span_at(self._at))
            else:
                return node
        raise too_deep(self._stream.span(node.code))

    def _ends_type(self, node: Node) -> bool:
        is_named = isinstance(node, Name) and node.text not in self._outline.variables
        is_type = is_named or self._stream.texts[node.code.start] == "decltype"
        return is_type and self._peek(1) in (*_ENDS_A_TYPE, "const")

    def _call(self, callee: Node | None, start: int) -> tree.Call:
        braced = self._peek() == "{"
        arguments = self._list()
        return tree.Call(self._from(start), callee, arguments, braced)

    def _name(self, owner: Node | None, start: int) -> Name:
        at, text = self._at, self._peek()
        self._at += 1
        if text == "operator" and self._is_ahead("(", ")"):
            text, self._at = "operator()", self._at + 2
        arguments = self._template_arguments(text) if self._peek() == "<" else None
        return Name(self._from(start), owner, text, at, arguments)

    def _template_arguments(self, name: str) -> tuple[Node, ...] | None:
        opener, depth = self._at, self._depth
        is_template = name in self._templates or name in self._outline.templates
        is_variable = name in self._outline.variables
        if self._stream.texts[opener - 2] == "template" or (is_template and not is_variable):
            return self._list()
        if is_variable and not is_template:
            return None
        if opener not in self._angles:
            try:
                arguments = self._list()
                # In `a < b && c > d`, what follows the `>` shows that it was no bracket.
                kind = self._stream.tokens[self._at].kind
                is_operand = self._peek() not in ("", "const") and kind is not TokenKind.MARK
                self._angles[opener] = None if is_operand else (arguments, self._at)
            except CppError as failure:
                if failure.finding.code == "limit":
                    raise
                self._angles[opener] = None
        parsed, self._at = self._angles[opener] or (None, opener)
        self._depth = depth
        return parsed

    def _list(self) -> tuple[Node, ...]:
        opener, closer = self._at, _CLOSERS[self._peek()]
        self._at += 1
        items: list[Node] = []
        while self._peek() != closer:
            if self._peek() in ("", ";", ")", "}", "]") or (items and self._peek() == "{"):
                raise self._never_closed(opener)
            if items:
                if self._peek() != ",":
                    raise self._unexpected(f"',' or '{closer}'")
                self._at += 1
                if self._peek() == closer == "}":
                    break
            start = self._at
            if self._peek() == "." and closer == "}":
                raise Unsupported("a designated initializer", self._stream.span_at(start))
            items.append(self._expression(in_angles=closer == ">"))
            if self._peek() == "...":
                self._at += 1
                items[-1] = tree.Expansion(self._from(start), items[-1])
        self._at += 1
        return tuple(items)

    def _never_closed(self, opener: int) -> CppError:
        stream = self._stream
        is_named = stream.is_name(opener - 1)
        span = stream.span(TokenRange(opener - is_named, opener + 1))
        owner = f" of {stream.texts[opener - 1]}" if is_named else ""
        return CppError(
            "unclosed",
            f"The '{stream.texts[opener]}'{owner} on line {span.line_in(stream.source)} "
            "is never closed",
            span,
            f"Add a '{_CLOSERS[stream.texts[opener]]}'.",
        )

    def _unexpected(self, wanted: str) -> CppError:
        token = self._stream.tokens[self._at - (self._at >= self._stream.size)]
        found = self._stream.texts[self._at]
        found = f"'{found[:40]}'" if found else "the end of the text"
        return CppError("syntax", f"Expected {wanted}, but found {found}", token.span)
