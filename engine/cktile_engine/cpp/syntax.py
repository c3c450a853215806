"""Expression trees. Types are expressions too: `sequence<1, 2>` and `a + b` share one grammar."""

from __future__ import annotations

from dataclasses import dataclass

from cktile_engine.cpp.blocks import Block
from cktile_engine.cpp.stream import Code
from cktile_engine.cpp.values import Value


@dataclass(frozen=True, eq=False, slots=True)
class Node:
    code: Code


@dataclass(frozen=True, eq=False, slots=True)
class Literal(Node):
    text: str


@dataclass(frozen=True, eq=False, slots=True)
class Name(Node):
    """`text<arguments>`, or `owner::text<arguments>` and `owner.text<arguments>`."""

    owner: Node | None
    text: str
    at: int  # the token of `text`
    arguments: tuple[Node, ...] | None


@dataclass(frozen=True, eq=False, slots=True)
class Call(Node):
    """`callee(arguments)` or `callee{arguments}`; a bare `{...}` has no callee."""

    callee: Node | None
    arguments: tuple[Node, ...]
    braced: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class Subscript(Node):
    owner: Node
    index: Node


@dataclass(frozen=True, eq=False, slots=True)
class Unary(Node):
    operator: str
    operand: Node


@dataclass(frozen=True, eq=False, slots=True)
class Binary(Node):
    operator: str
    left: Node
    right: Node


@dataclass(frozen=True, eq=False, slots=True)
class Ternary(Node):
    condition: Node
    then: Node
    otherwise: Node


@dataclass(frozen=True, eq=False, slots=True)
class Lambda(Node):
    block: Block


@dataclass(frozen=True, eq=False, slots=True)
class Assignment(Node):
    """`target = value`, `target += value` and their like; `++` and `--` have no value."""

    operator: str
    target: Node
    value: Node | None
    gives_old: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class Expansion(Node):
    """`pattern...`, in a list of arguments."""

    pattern: Node


@dataclass(frozen=True, eq=False, slots=True)
class Fold(Node):
    """`(left op ... op right)`, where either side may be missing."""

    operator: str
    left: Node | None
    right: Node | None


@dataclass(frozen=True, eq=False, slots=True)
class Known(Node):
    """A value that is worked out already, where an argument is expected."""

    value: Value | int  # a plain number is a sequence's, and may know its name
