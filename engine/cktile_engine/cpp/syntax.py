"""Expression trees. Types are expressions too: `sequence<1, 2>` and `a + b` share one grammar."""

from __future__ import annotations

from dataclasses import dataclass

from cktile_engine.cpp.blocks import Block
from cktile_engine.cpp.stream import Code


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
