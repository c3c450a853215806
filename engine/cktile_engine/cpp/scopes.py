"""Frames: the blocks of the outline, each with the arguments of one instantiation or call."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, field
from typing import NamedTuple

from cktile_engine.cpp.syntax.tree import Block, BlockKind, Declaration, Formal, Node
from cktile_engine.cpp.values import Value


class Lazy(NamedTuple):
    """An argument, evaluated when first needed, so that unused ones ask for no names."""

    node: Node
    frame: Frame


@dataclass(frozen=True)
class Pack:
    items: tuple[Lazy, ...]


Bound = dict[str, Lazy | Pack]
_LATEST = 3  # of a name that is defined again and again: the one in hand, and two before it
_NOTHING = Block(BlockKind.BODY, None, 0, 0)


@dataclass(eq=False)
class Frame:
    """Without `arguments`, a frame is generic: its parameters are open names."""

    block: Block
    parent: Frame | None
    arguments: Bound | None = None
    given: tuple[Lazy, ...] = ()  # a call's arguments, or a struct's template arguments
    variables: dict[str, Value | Exception] | None = None  # while statements run in order
    outcomes: dict[object, Value | Exception | None] = field(default_factory=dict)
    """None while it is being worked out."""

    def inner(self, block: Block) -> Frame:
        return Frame(block, self, variables=None if self.variables is None else {})

    def forgetful(self) -> Frame:
        """Where to evaluate once: while variables change, no earlier result may be reused."""
        return self if self.variables is None else Frame(_NOTHING, self)

    def binding(self, formals: tuple[Formal, ...], arguments: Bound) -> Frame:
        """A scope that holds nothing but these parameters."""
        return Frame(Block(BlockKind.BODY, self.block, 0, 0, template=formals), self, arguments)

    @property
    def is_generic(self) -> bool:
        return self.arguments is None and (self.parent is None or self.parent.is_generic)

    def formal(self, name: str) -> Formal | None:
        for formals in (self.block.parameters, self.block.template):
            for formal in formals:
                if formal.name == name:
                    return formal
        return None

    def declared(self, name: str, before: int | None = None) -> list[Declaration]:
        """This block's declarations of the name; in a struct, later ones count too."""
        declarations = self.block.declarations.get(name, [])
        if before is None or self.block.kind is BlockKind.STRUCT:
            return declarations
        end = bisect_left(declarations, before, key=lambda found: found.at)
        if end <= _LATEST or declarations[end - 1].may_be_overloaded:
            return declarations[:end]
        return declarations[end - _LATEST : end]

    def outward(self) -> list[Frame]:
        frames = [self]
        while frames[-1].parent is not None:
            frames.append(frames[-1].parent)
        return frames


def bind(formals: tuple[Formal, ...], arguments: tuple[Lazy, ...]) -> Bound:
    bound: Bound = {}
    for index, formal in enumerate(formals):
        if formal.is_pack:
            return bound | {formal.name: Pack(arguments[index:])}
        if index < len(arguments):
            bound[formal.name] = arguments[index]
    return bound
