"""CK's tensors and windows, as the debug metadata describes them.

A number that is no part of the type, such as a stride given as a plain `int`, is a `Field`: a place
in the object, whose value a probe asks the optimiser for.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from cktile_engine.capture.ir import Module, Node, NotUnderstood
from cktile_engine.hardware.dtypes import DTYPES
from cktile_engine.hardware.memory_instructions import Space
from cktile_engine.tile.digits import Ints
from cktile_engine.tile.encoding import Encoding
from cktile_engine.tile.transforms import Guarantee
from cktile_engine.tile.traversal import Order

WINDOW_CLASS = re.compile(r"tile_window_(?!base|with_tile_dstr_base)\w+|tile_scatter_gather")
TENSOR_CLASS = "static_distributed_tensor"
_SPACES = {1: Space.GLOBAL, 2: Space.LDS}  # by CK's address_space_enum
# The metadata has lost CK's aliases, so a type is known by what it is made of.
_DTYPES = {
    "double": "fp64",
    "float": "fp32",
    "_Float16": "fp16",
    "half_t": "fp16",
    "unsigned short": "bf16",
    "__bf16": "bf16",
    "bfloat16_t": "bf16",
    "_BitInt": "fp8",
    "float8_e4m3_t": "fp8",
    "unsigned _BitInt": "bf8",
    "float8_e5m2_t": "bf8",
    "int": "int32",
    "signed char": "int8",
    "char": "int8",
    "unsigned char": "uint8",
    "unsigned int": "uint32",
    "short": "int16",
    "long": "int64",
    "pk_int4_t": "pk_int4",
    "pk_float4_e2m1_t": "pk_fp4",
    "e8m0_bexp_t": "e8m0",
    "tf32_t": "tf32",
    "tfloat32_t": "tf32",
}


class Field(NamedTuple):
    offset: int  # in bytes, from the start of the window
    size: int


_Count = TypeVar("_Count", int, Ints)
Number = int | Field


@dataclass(frozen=True)
class Tile:
    """A `static_distributed_tensor`, or what a window moves."""

    dtype: str  # our name for it, or else the compiler's
    encoding: Encoding

    @staticmethod
    def of(tensor: Node) -> "Tile":
        return Tile(dtype_of(_type(tensor, 0)), encoding_of(distribution_of(tensor)))


class TransformType(NamedTuple):
    kind: str  # the name of CK's struct
    members: tuple[tuple[str, tuple[Number, ...]], ...]
    lower: tuple[int, ...]  # hidden dims, which CK numbers through the whole chain
    upper: tuple[int, ...]


class Chain(NamedTuple):
    """A `tensor_descriptor`."""

    transforms: tuple[TransformType, ...]
    top: tuple[int, ...]
    guarantees: tuple[Guarantee, ...]  # by hidden dim


class Vector(NamedTuple):
    length: int
    order: Order


@dataclass(frozen=True, eq=False)
class Window:
    kind: Node
    start: int = 0  # of this window, in the tuple of windows that is loaded together

    @cached_property
    def space(self) -> Space:
        number = self._buffer[0].arguments[0]
        if number not in _SPACES:
            raise NotUnderstood("its buffer is neither in global memory nor in LDS")
        return _SPACES[int(str(number))]

    @cached_property
    def element(self) -> Node:
        return _type(self._buffer[0], 1)

    def bytes_of(self, elements: _Count) -> _Count:
        if dtype := DTYPES.get(dtype_of(self.element)):
            return (dtype.in_lds if self.space is Space.LDS else dtype).bytes_of(elements)
        return elements * (self.element.number("size") // 8)

    @cached_property
    def distribution(self) -> Node:
        return _type(self.kind, 2)

    @cached_property
    def tile(self) -> Tile:
        return Tile(dtype_of(self.element), encoding_of(self.distribution))

    @cached_property
    def pointer(self) -> Field:
        kind, offset = member(*self._buffer, "p_data_")
        return Field(offset, kind.number("size") // 8)

    @cached_property
    def origin(self) -> tuple[Number, ...]:
        return numbers_in(*member(self.kind, self.start, "window_origin_"))

    @cached_property
    def lengths(self) -> tuple[Number, ...]:
        return numbers_in(*member(self.kind, self.start, "window_lengths_"))

    @cached_property
    def descriptor(self) -> tuple[Node, int]:
        return member(*self._view, "desc_")

    @cached_property
    def chain(self) -> Chain:
        kind = self.descriptor[0]
        dims = (map(_sequence, _items(_type(kind, index))) for index in (1, 2))
        objects = tuple_elements(*member(*self.descriptor, "transforms_"))
        transforms = tuple(
            TransformType(each.name, tuple(_constants(each, offset)), lower, upper)
            for (each, offset), lower, upper in zip(objects, *dims, strict=True)
        )
        guarantees = map(Guarantee, _sequence(_type(kind, 5)), _sequence(_type(kind, 6)))
        return Chain(transforms, _sequence(_type(kind, 3)), tuple(guarantees))

    @cached_property
    def linear_dims(self) -> tuple[int, ...] | None:
        return _sequence(_type(self.kind, 3)) if self.kind.name == "tile_window_linear" else None

    @property
    def is_gathered(self) -> bool:
        return self.kind.name == "tile_scatter_gather"

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        members = (numbers for each in self.chain.transforms for _, numbers in each.members)
        numbers = [*self.origin, *(number for each in members for number in each)]
        return tuple(each for each in numbers if isinstance(each, Field))

    @cached_property
    def _view(self) -> tuple[Node, int]:
        return member(self.kind, self.start, "bottom_tensor_view_")

    @cached_property
    def _buffer(self) -> tuple[Node, int]:
        return member(*self._view, "buf_")


def vectors_by_window(module: Module) -> dict[Node, Vector]:
    """Each window's vector, from the traits of the window or its base. Some raw loads have none."""
    found, orders = {}, dict[str, Order]()
    for constant in module.nodes_with('name: "ScalarPerVector"'):
        traits = constant.get("scope")
        if traits and (window := traits.get("scope")) and "extraData" in constant.fields:
            if traits.path not in orders:
                orders[traits.path] = _order_in(Path(traits.path))
            found[window] = Vector(constant.number("extraData"), orders[traits.path])
    return found


def _order_in(header: Path) -> Order:
    """Read the traversal order from CK's header, since it leaves no trace in the metadata."""
    text = header.read_text("utf-8", "replace") if header.is_file() else ""
    is_straight = re.search(r"space_filling_curve<[^;]*,\s*false\b", text)
    return Order.ROW_MAJOR if is_straight else Order.SNAKE


def dtype_of(element: Node) -> str:
    name = element.name.partition("(")[0]
    if name.startswith(("pk_f6", "pk_fp6")) and element.arguments:  # a length, and perhaps a kind
        length, *kind = element.arguments
        return f"pk_{'bf' if kind == [1] else 'fp'}6x{length}"
    return _DTYPES.get(name, name or "an unnamed type")


def distribution_of(tensor: Node) -> Node:
    return _type(tensor, 1)


def encoding_of(distribution: Node) -> Encoding:
    """The encoding of a `tile_distribution` type, or of an encoding type."""
    kind = distribution if distribution.name.endswith("encoding") else _type(distribution, 2)
    rs, ys_major, ys_minor = (_sequence(_type(kind, index)) for index in (0, 4, 5))
    hs, ps_major, ps_minor = (list(map(_sequence, _items(_type(kind, i)))) for i in (1, 2, 3))
    return Encoding(rs, hs, ps_major, ps_minor, ys_major, ys_minor)


def member(owner: Node, start: int, name: str) -> tuple[Node, int]:
    """A member's type and offset, given that its owner starts at `start`."""
    for found, kind, offset in owner.members():
        if found == name:
            return kind, start + offset
    raise NotUnderstood(f"{owner.name} has no member {name}")


def tuple_elements(kind: Node, start: int) -> list[tuple[Node, int]]:
    """CK's tuple has a base for each element, and stores no empty one."""
    holders = [
        (base + offset, holder)
        for _, inner, base in kind.parts("inheritance")
        for _, holder, offset in inner.parts("inheritance")
    ]
    if len(holders) != len(kind.arguments):
        raise NotUnderstood("a tuple does not have one base class per element")
    return [(item, start + at) for item, (at, _) in zip(_items(kind), holders, strict=True)]


def numbers_in(kind: Node, start: int) -> tuple[Number, ...]:
    if kind.kind == "DIBasicType":
        return (Field(start, kind.number("size") // 8),)
    if kind.name in ("constant", "integral_constant", "sequence"):
        return _sequence(kind)
    if kind.name == "tuple":
        return tuple(n for each in tuple_elements(kind, start) for n in numbers_in(*each))
    if kind.name == "array" and isinstance(length := kind.arguments[1], int):
        item = _type(kind, 0)
        size = item.number("size") // 8
        return tuple(n for i in range(length) for n in numbers_in(item, start + i * size))
    raise NotUnderstood(f"{kind.name} holds no numbers")


def _constants(transform: Node, start: int) -> Iterator[tuple[str, tuple[Number, ...]]]:
    for name, kind, offset in transform.members():
        if not name.endswith(("_scan_", "_divisor_", "adaptor_")):  # they follow from the others
            yield name.rstrip("_"), numbers_in(kind, start + offset)


def _type(template: Node, index: int) -> Node:
    found = template.arguments[index : index + 1]
    if not (found and isinstance(found[0], Node)):
        raise NotUnderstood(f"{template.name} has unexpected template arguments")
    return found[0]


def _items(kind: Node) -> list[Node]:
    return [_type(kind, index) for index in range(len(kind.arguments))]


def _sequence(kind: Node) -> tuple[int, ...]:
    return tuple(each for each in kind.arguments if isinstance(each, int))
