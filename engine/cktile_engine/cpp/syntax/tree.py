"""The syntax tree.

Scopes, declarations and statements come from the outline, and hold their expressions as ranges of
tokens. The parser turns such a range into nodes when its value is needed. Types are expressions
too: `sequence<1, 2>` and `a + b` share one grammar.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from msgspec import Struct, structs

from cktile_engine.cpp.syntax.stream import TokenRange
from cktile_engine.cpp.text import stack

_EXPRESSIONS_PER_STATEMENT = 4  # most of them define a constant
CONVERSION = "operator type"  # the name of every conversion function
UNSURE = "?"  # among a type's qualifiers: it may have any of them


class BlockKind(Enum):
    NAMESPACE = auto()  # the file too
    STRUCT = auto()
    FUNCTION = auto()
    BODY = auto()


LOCAL = (BlockKind.FUNCTION, BlockKind.BODY)


class Formal(Struct, frozen=True):
    """A parameter of a template or a function."""

    name: str
    at: int
    type: TokenRange
    default: TokenRange | None
    is_pack: bool = False
    is_type: bool = False
    is_constraint: bool = False  # no parameter, but the `requires` clause that follows them
    has_concept: bool = False  # its `type` is a concept that the argument must satisfy


@dataclass(eq=False)
class Block:
    kind: BlockKind
    parent: Block | None
    start: int
    end: int
    name: str = ""
    template: tuple[Formal, ...] = ()
    parameters: tuple[Formal, ...] = ()
    bases: list[TokenRange] = field(default_factory=list)  # `using namespace` too
    specifiers: TokenRange | None = None  # all that stands before a function's name
    returns: TokenRange | None = None  # its specifiers, or the type after its `->`
    base_type: TokenRange | None = None  # an enum's
    guard: If | None = None  # the `if constexpr` that this is an arm of
    declarations: dict[str, list[Declaration]] = field(default_factory=dict)
    specializations: dict[str, list[Declaration]] = field(default_factory=dict)
    """All specializations.

    `declarations` has only the first per name, as there may be thousands.
    """
    statements: list[Statement] = field(default_factory=list)
    assertions: list[TokenRange] = field(default_factory=list)
    expressions: list[TokenRange] = field(default_factory=list)
    pattern: int | None = None  # the `<` of a function's explicit specialization
    fields: list[Declaration] = field(default_factory=list)  # a struct's, in order
    is_enum: bool = False
    is_defined: bool = True  # False for a function without a body
    is_deleted: bool = False
    is_specialization: bool = False  # a function after `template <>`
    is_opaque: bool = False  # a union, or a struct with bit-fields or a constructor
    has_hidden_base: bool = False  # a private or protected one
    is_imperative: bool = False  # a function that may assign, so that order matters

    @cached_property
    def early_returns(self) -> list[If]:
        """The branches here that hold a `return`."""
        return [each for each in self.statements if isinstance(each, If) and may_return(each)]

    @cached_property
    def size(self) -> int:
        """The number of statements, including those in its branches."""
        total, pending = 0, [self]
        while pending:
            block = pending.pop()
            total += len(block.statements) + len(block.assertions)
            total += len(block.expressions) // _EXPRESSIONS_PER_STATEMENT
            for each in block.statements:
                inner = (each.then, each.otherwise) if isinstance(each, If) else [each]
                pending += (arm for arm in inner if isinstance(arm, Block))
        return total

    def ancestry(self) -> list[Block]:
        """The enclosing blocks, from the file down to this one."""
        blocks = [self]
        while blocks[-1].parent:
            blocks.append(blocks[-1].parent)
        return blocks[::-1]


class Declaration(Struct, frozen=True, eq=False):
    """A variable, alias or enumerator has a `value`; a struct, namespace or function a `block`."""

    name: str
    at: int
    value: TokenRange | None = None
    type: TokenRange | None = None  # of a variable
    template: tuple[Formal, ...] | None = None
    block: Block | None = None
    increment: int = 0  # how far an enumerator lies past the last explicit one
    pattern: int | None = None  # the `<` of a specialization's arguments
    extent: TokenRange | None = None  # of an array
    element: int | None = None  # which of a structured binding it is
    is_import: bool = False  # `using Base::name;`
    enum: Block | None = None  # of an enumerator
    is_field: bool = False  # a data member that is not static

    @property
    def is_function(self) -> bool:
        return self.block is not None and self.block.kind is BlockKind.FUNCTION

    @property
    def is_type(self) -> bool:
        return not (self.type or self.enum or self.is_function)

    @property
    def may_be_overloaded(self) -> bool:
        return self.is_function or self.template is not None


class If(Struct, frozen=True):
    condition: TokenRange
    then: Block
    otherwise: Block | None
    is_constexpr: bool


class Return(Struct, frozen=True):
    at: int
    value: TokenRange


class ExprStatement(Struct, frozen=True):
    code: TokenRange


class Loop(Struct, frozen=True):
    condition: TokenRange
    step: TokenRange
    body: Block
    tests_first: bool = True


class Unmodelled(Struct, frozen=True):
    """A statement that the reader knows it cannot run."""

    what: str
    at: int


class RangeLoop(Struct, frozen=True):
    variable: Declaration
    items: TokenRange
    body: Block


class Switch(Struct, frozen=True):
    value: TokenRange
    body: Block


class Label(Struct, frozen=True):
    value: TokenRange | None  # None for `default`


class Jump(Enum):
    BREAK = "break"
    CONTINUE = "continue"


Template = tuple[Formal, ...] | None
_Control = If | Loop | RangeLoop | Switch | Label | Jump | Return
Statement = _Control | ExprStatement | Unmodelled | Declaration | Block


@stack.recursive
def may_return(statement: Statement | None) -> bool:
    if isinstance(statement, If):
        return may_return(statement.then) or may_return(statement.otherwise)
    if isinstance(statement, Block):
        return any(map(may_return, statement.statements))
    return isinstance(statement, Return)


class Node(Struct, frozen=True, eq=False):
    code: TokenRange


class Literal(Node, frozen=True):
    text: str


class Name(Node, frozen=True):
    """`text<arguments>`, or `owner::text<arguments>` and `owner.text<arguments>`."""

    owner: Node | None
    text: str
    at: int  # the token of `text`
    arguments: tuple[Node, ...] | None


def identifier(text: str, at: int) -> Name:
    """The token at this position as a name by itself."""
    return Name(TokenRange(at, at + 1), None, text, at, None)


def constrained(concept: Node, kind: Node) -> Node:
    """`Concept<...>` with this type as its first argument."""
    if not isinstance(concept, Name):
        return concept
    return structs.replace(concept, arguments=(kind, *(concept.arguments or ())))


class QualifiedType(Node, frozen=True):
    """`const T&` and its like. `auto` is the type None."""

    type: Node | None
    qualifiers: frozenset[str]


class Requires(Node, frozen=True):
    """`requires(T t) { expression; typename Type; requires condition; }`"""

    parameters: tuple[tuple[Formal, Node], ...]  # each with its type
    requirements: tuple[tuple[Node, bool], ...]  # each with whether it must also be true


class Call(Node, frozen=True):
    """`callee(arguments)` or `callee{arguments}`; a bare `{...}` has no callee."""

    callee: Node | None
    arguments: tuple[Node, ...]
    braced: bool = False


class Subscript(Node, frozen=True):
    owner: Node
    index: Node


class Unary(Node, frozen=True):
    operator: str
    operand: Node


class Binary(Node, frozen=True):
    operator: str
    left: Node
    right: Node


class Ternary(Node, frozen=True):
    condition: Node
    then: Node
    otherwise: Node


class Lambda(Node, frozen=True):
    block: Block


class Assignment(Node, frozen=True):
    """`target = value`, `target += value` and their like; `++` and `--` have no value."""

    operator: str
    target: Node
    value: Node | None
    gives_old: bool = False


class Expansion(Node, frozen=True):
    """`pattern...`, in a list of arguments."""

    pattern: Node


class Fold(Node, frozen=True):
    """`(left op ... op right)`, where either side may be missing."""

    operator: str
    left: Node | None
    right: Node | None
