"""The outline of a source: its scopes, and what each declares and does."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from cktile_engine.cpp.stream import Code


class BlockKind(Enum):
    NAMESPACE = auto()  # the file too
    STRUCT = auto()
    FUNCTION = auto()
    BODY = auto()


@dataclass(frozen=True)
class Formal:
    """A parameter of a template or a function."""

    name: str
    at: int
    type: Code
    default: Code | None


@dataclass(eq=False)
class Block:
    kind: BlockKind
    parent: Block | None
    start: int
    end: int
    name: str = ""
    template: tuple[Formal, ...] = ()
    parameters: tuple[Formal, ...] = ()
    bases: list[Code] = field(default_factory=list)  # `using namespace` too
    returns: Code | None = None  # a function's specifiers and return type
    guard: If | None = None  # the `if constexpr` that this is an arm of
    declarations: dict[str, list[Declaration]] = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list)
    assertions: list[Code] = field(default_factory=list)

    def ancestry(self) -> list[Block]:
        """From the file down to this block."""
        return [*(self.parent.ancestry() if self.parent else []), self]


@dataclass(frozen=True, eq=False)
class Declaration:
    """A variable, alias or enumerator has a `value`; a struct, namespace or function a `block`."""

    name: str
    at: int
    value: Code | None = None
    type: Code | None = None  # of a variable
    template: tuple[Formal, ...] | None = None
    block: Block | None = None
    increment: int = 0  # how far an enumerator lies past the last explicit one
    is_specialization: bool = False


@dataclass(frozen=True)
class If:
    at: int
    condition: Code
    then: Block
    otherwise: Block | None
    is_constexpr: bool


@dataclass(frozen=True)
class Return:
    at: int
    value: Code


@dataclass(frozen=True)
class Opaque:
    """A loop or an expression statement, which the reader does not run."""

    at: int


Statement = If | Return | Opaque | Block
