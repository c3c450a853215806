"""Expression trees. Types are expressions too: `sequence<1, 2>` and `a + b` share one grammar."""

from __future__ import annotations

from msgspec import Struct

from cktile_engine.cpp.blocks import Block
from cktile_engine.cpp.stream import Code
from cktile_engine.cpp.values import Value


class Node(Struct, frozen=True, eq=False):
    code: Code


class Literal(Node, frozen=True):
    text: str


class Name(Node, frozen=True):
    """`text<arguments>`, or `owner::text<arguments>` and `owner.text<arguments>`."""

    owner: Node | None
    text: str
    at: int  # the token of `text`
    arguments: tuple[Node, ...] | None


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


class Known(Node, frozen=True):
    """A value that is worked out already, where an argument is expected."""

    value: Value | int  # a plain number is a sequence's, and may know its name
