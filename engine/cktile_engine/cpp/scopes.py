"""Frames: the blocks of the outline, each with the arguments of one instantiation or call."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, field
from typing import NamedTuple

from cktile_engine.cpp.blocks import Block, BlockKind, Declaration, Formal
from cktile_engine.cpp.syntax import Node
from cktile_engine.cpp.values import Value

Outcome = Value | Exception | None  # None while it is being worked out


class Lazy(NamedTuple):
    """An argument, evaluated when first needed, so that unused ones ask for no names."""

    node: Node
    frame: Frame


@dataclass(eq=False)
class Frame:
    """Without `arguments`, a frame is generic: its parameters are open names."""

    block: Block
    parent: Frame | None
    arguments: dict[str, Lazy] | None = None
    outcomes: dict[object, Outcome] = field(default_factory=dict)

    @property
    def is_generic(self) -> bool:
        return self.arguments is None and (self.parent is None or self.parent.is_generic)

    def formal(self, name: str) -> Formal | None:
        formals = (*self.block.parameters, *self.block.template)
        return next((formal for formal in formals if formal.name == name), None)

    def declared(self, name: str, before: int | None = None) -> list[Declaration]:
        """This block's declarations of the name; in a struct, later ones count too."""
        declarations = self.block.declarations.get(name, [])
        if before is None or self.block.kind is BlockKind.STRUCT:
            return declarations
        return declarations[: bisect_left(declarations, before, key=lambda found: found.at)]

    def outward(self) -> list[Frame]:
        frames = [self]
        while frames[-1].parent is not None:
            frames.append(frames[-1].parent)
        return frames


def generic_frame(block: Block) -> Frame:
    return Frame(block, generic_frame(block.parent) if block.parent else None)


def bind(formals: tuple[Formal, ...], arguments: tuple[Lazy, ...]) -> dict[str, Lazy]:
    return {formal.name: argument for formal, argument in zip(formals, arguments, strict=False)}
