"""What expressions evaluate to, and the frames in which they are evaluated.

A type and an object of that type are one value, so `sequence<1>` and `sequence<1>{}` are equal.
A frame is a block of the outline together with the arguments of one instantiation or call.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct, structs

from cktile_engine.cpp.evaluation.arithmetic import Int, Scalar, binary
from cktile_engine.cpp.syntax.tree import LOCAL, Block, BlockKind, Declaration, Formal, Node
from cktile_engine.cpp.text.errors import CppError
from cktile_engine.findings import Span
from cktile_engine.tile.descriptor import TensorDescriptor
from cktile_engine.tile.encoding import Encoding, sourced
from cktile_engine.tile.transforms import Transform
from cktile_engine.wording import count

REFERENCES = frozenset(("&", "&&"))


class Seq(Struct, frozen=True):
    items: tuple[int, ...]
    is_std: bool = False  # `std::index_sequence`


class Container(Enum):
    TUPLE = "tuple"
    ARRAY = "array"
    THREAD_BUFFER = "thread_buffer, an array"
    STD_TUPLE = "std::tuple"
    STD_PAIR = "std::pair"
    STD_ARRAY = "std::array"
    C_ARRAY = "array in brackets"
    BRACES = "list in braces"

    @property
    def is_array(self) -> bool:
        return "array" in self.value


class Tup(Struct, frozen=True):
    """A tuple. When it stands for a type, its items are types too."""

    items: tuple[Value, ...]
    kind: Container = Container.TUPLE


@dataclass(frozen=True)
class Tag:
    """A type known only by its name, such as `RowMajor`, or such an enumerator."""

    name: str
    qualifiers: tuple[str, ...] = field(default=(), compare=False)  # as the user wrote them
    arguments: tuple[Value, ...] | None = None


VOID = Tag("void")


class Qualified(Struct, frozen=True):
    """A const or reference type, or a variable of one. Only a comparison of types sees this."""

    value: Value
    qualifiers: frozenset[str]


class Scope(Struct, frozen=True):
    """A struct or namespace of the source."""

    frame: Frame


@dataclass(frozen=True)
class LibraryType:
    """A struct or namespace of CK or the standard library."""

    name: str
    find: Callable[[str], Value | None] = field(compare=False)
    arguments: object = None  # what tells two instances of one template apart


LIBRARY_NAMESPACE = LibraryType("namespace", lambda member: None)
LIBRARY_NAMESPACE_NAMES = ("ck_tile", "std", "detail", "impl")


class Distribution(Encoding):
    """The result of `make_static_tile_distribution`. It never equals a bare encoding."""


class Function(Struct, frozen=True):
    overloads: tuple[Block, ...]
    frame: Frame
    template_arguments: tuple[Lazy, ...] = ()


class Builtin(Struct, frozen=True):
    """A function that the reader knows itself. It takes the arguments and the call's place."""

    run: Callable[[tuple[Lazy, ...], Span], Value]


class Open(Struct, frozen=True):
    """A name that the source does not define. Its members and calls are open too."""

    name: str  # as the source spells it where it is used
    prefix: str  # what its members' names start with: the alias that last led here
    resolved: str  # with aliases expanded
    aliases: tuple[str, ...]  # the constants and aliases that it has passed through
    span: Span
    reason: str | None = None  # what the reader could not follow, if the source does define it
    is_filled: bool = False  # `resolved` has one instantiation's arguments in it
    conversions: tuple[Scalar, ...] = ()  # the declared types that it has passed through

    def through(self, name: str) -> Open:
        return structs.replace(self, prefix=name, aliases=(*self.aliases, name))

    def extended(self, suffix: str, span: Span, filled: str | None = None) -> Open:
        """`filled` is the suffix with the arguments of the instantiation at hand put in."""
        name, is_filled = self.prefix + suffix, filled not in (None, suffix)
        aliases = tuple(alias + suffix for alias in (self.name, *self.aliases))
        if is_filled:
            aliases += (self.resolved + suffix,)
        resolved, is_filled = self.resolved + (filled or suffix), is_filled or self.is_filled
        return Open(name, name, resolved, aliases, span, self.reason, is_filled)


def open_name(name: str, span: Span, reason: str | None = None) -> Open:
    return Open(name, name, name, (), span, reason)


_TileValue = Encoding | TensorDescriptor | Transform
_Callable = Function | Builtin
_Type = Scalar | Tag | Scope | LibraryType | Qualified
Value = Int | Seq | Tup | Open | _Type | _Callable | _TileValue


def bare(value: Value) -> Value:
    return value.value if type(value) is Qualified else value


def qualifiers_of(value: Value) -> frozenset[str]:
    return value.qualifiers if type(value) is Qualified else frozenset()


def qualified(value: Value, added: Iterable[str]) -> Value:
    """A reference takes no `const`, and `&` wins over `&&`."""
    had, added = qualifiers_of(value), frozenset(added)
    if not added:
        return value
    marks = had | (added & REFERENCES if had & REFERENCES else added)
    return Qualified(bare(value), marks - {"&&"} if "&" in marks else marks)


def through(value: Value, name: str) -> Value:
    """An open name remembers the constants and aliases that it passes through."""
    inner = bare(value)
    return qualified(inner.through(name), qualifiers_of(value)) if type(inner) is Open else value


def describe(value: Value) -> str:
    match value:
        case Int():
            return f"the number {value.value}"
        case Scalar() | Tag() | LibraryType():
            return f"the type {value.name}"
        case Seq():
            return "a bare sequence"
        case Tup():
            return "an array" if value.kind.is_array else "a tuple"
        case Encoding():
            return "an encoding"
        case TensorDescriptor():
            return "a descriptor"
        case Transform():
            return "a transform"
        case Scope():
            return f"the type {value.frame.block.name}"
        case Open():
            return value.name
    return "a function"


def as_value(item: Value | int) -> Value:
    """A sequence holds plain numbers, and every other container holds values."""
    return Int(int(item), cause=sourced(item).cause) if isinstance(item, int) else item


def elementwise(mark: str, left: Value, right: Value, span: Span) -> Seq | None:
    """Arithmetic on two sequences, or on a sequence and a number."""
    operands = [each for each in (left, right) if isinstance(each, Seq | Int)]
    sizes = {len(each.items) for each in operands if isinstance(each, Seq)}
    if len(operands) != 2 or len(sizes) != 1 or mark not in "+-*/%":
        return None
    (size,) = sizes
    a, b = ([x] * size if isinstance(x, Int) else list(map(Int, x.items)) for x in operands)
    return Seq(tuple(binary(mark, x, y, span).value for x, y in zip(a, b, strict=True)))


def checked_index(position: int, owner: Seq | Tup, span: Span) -> int:
    if not 0 <= position < len(owner.items):
        size = count(len(owner.items), "entry", "entries")
        raise CppError("index-out-of-range", f"Index {position} is outside a list of {size}", span)
    return position


class Known(Node, frozen=True):
    """A value that is worked out already, where an argument is expected."""

    value: Value | int  # a plain number is a sequence's, and may know its name


class Lazy(NamedTuple):
    """An argument, evaluated when first needed, so that unused ones ask for no names."""

    node: Node
    frame: Frame

    def holding(self, values: Iterable[Value | int]) -> tuple[Lazy, ...]:
        """Wrap these values as arguments whose errors point at this argument."""
        return tuple(Lazy(Known(self.node.code, value), self.frame) for value in values)


class Pack(Struct, frozen=True):
    items: tuple[Lazy, ...]


Bindings = dict[str, Lazy | Pack]
Variables = dict[str, Value | Exception]
_LATEST = 3  # of a name that is defined again and again: the one in hand, and two before it
_PLACE = attrgetter("at")
_NOTHING = Block(BlockKind.BODY, None, 0, 0)


class Frame(Struct, eq=False):
    """A block and its bound parameters. Without `bindings`, the parameters are open names."""

    block: Block
    parent: Frame | None
    bindings: Bindings | None = None
    arguments: tuple[Lazy, ...] = ()  # a call's arguments, or a struct's template arguments
    variables: Variables | None = None  # while statements run in order
    outcomes: dict[object, Value | Exception | None] = {}
    """Values and failures, by node or declaration. None while one is being worked out."""
    children: dict[Block, Frame] = {}  # kept while nothing can change
    is_probe: bool = False  # here a missing member rules a template out, and is no error
    numbers: dict[int, Int] = {}  # the arguments that have been converted, by their formals' tokens

    def inner(self, block: Block) -> Frame:
        if self.variables is not None:
            return Frame(block, self, variables={})
        if block not in self.children:
            self.children[block] = Frame(block, self)
        return self.children[block]

    def uncached(self) -> Frame:
        """A frame for one evaluation. While variables change, no earlier result may be reused."""
        return self if self.variables is None else Frame(_NOTHING, self)

    def probe(self) -> Frame:
        return Frame(_NOTHING, self, is_probe=True)

    @property
    def may_change(self) -> bool:
        """Whether a variable that is visible here may get another value."""
        frame: Frame | None = self
        while frame and frame.block.kind in LOCAL:
            if frame.variables is not None:
                return True
            frame = frame.parent
        return False

    def binding(
        self, formals: tuple[Formal, ...], bindings: Bindings, *, is_probe: bool = False
    ) -> Frame:
        """A scope that holds nothing but these parameters."""
        block = Block(BlockKind.BODY, self.block, 0, 0, template=formals)
        return Frame(block, self, bindings, is_probe=is_probe or self.is_probe)

    @property
    def is_generic(self) -> bool:
        frame = self
        while frame.bindings is None and frame.parent:
            frame = frame.parent
        return frame.bindings is None

    def formal(self, name: str) -> Formal | None:
        for formals in (self.block.parameters, self.block.template):
            for formal in formals:
                if formal.name == name:
                    return formal
        return None

    def declared(self, name: str, before: int | None = None) -> list[Declaration]:
        """This block's declarations of the name; in a struct, later ones count too."""
        declarations = self.block.declarations.get(name, [])
        if not declarations or before is None or self.block.kind is BlockKind.STRUCT:
            return declarations
        end = bisect_left(declarations, before, key=_PLACE)
        if end <= _LATEST or declarations[end - 1].may_be_overloaded:
            return declarations[:end]
        return declarations[end - _LATEST : end]

    def declaring(self, name: str, before: int | None = None) -> Frame | None:
        """The nearest frame that has a parameter or a declaration of this name."""
        frames = (s for s in self.enclosing() if s.formal(name) or s.declared(name, before))
        return next(frames, None)

    def enclosing(self) -> list[Frame]:
        frames, frame = [self], self.parent
        while frame is not None:
            frames.append(frame)
            frame = frame.parent
        return frames


def bind(formals: tuple[Formal, ...], arguments: tuple[Lazy, ...]) -> Bindings:
    bound: Bindings = {}
    for index, formal in enumerate(formals):
        if formal.is_pack:
            return bound | {formal.name: Pack(arguments[index:])}
        if index < len(arguments) and formal.name:
            bound[formal.name] = arguments[index]
    return bound
